use std::collections::{BTreeMap, BTreeSet};

use super::container::{Directory, Source, tag};
use super::page::{Format, Page};
use crate::Voxel;
use crate::error::{Error, Result, damaged};

/// Named as tifffile names it: besides TZCYX, S is samples, R position, and Q and I are unlabelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub name: char,
    pub length: usize,
}

impl Axis {
    pub(crate) fn new(name: char, length: usize) -> Self {
        Self { name, length }
    }
}

/// One array: its pages, laid end to end, are its elements in C order.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub axes: Vec<Axis>,
    /// Never empty, and all of one format.
    pub pages: Vec<Page>,
    pub voxel: Option<Voxel>,
    /// An unlabelled axis is likely to be more than Z.
    pub needs_axes: bool,
    /// Its samples were called colour by a writer that was not told what they are.
    pub colour_is_guessed: bool,
    /// It is one of the arrays that a script wrote, and no image that a microscope declared.
    pub is_array: bool,
    /// How many slices a volume should have, if some are missing from this file.
    pub full_depth: Option<usize>,
    pub notes: Vec<String>,
}

impl Series {
    /// `outer` are the axes along which the pages lie. Those of length 1 are dropped.
    pub(crate) fn new(outer: impl IntoIterator<Item = Axis>, pages: Vec<Page>) -> Result<Self> {
        let format = pages.first().ok_or_else(|| damaged("it declares no planes"))?.format;
        if pages.iter().any(|page| page.format != format) {
            return Err(damaged("the planes of one image differ in size or type"));
        }
        Ok(Self {
            axes: outer.into_iter().filter(|axis| axis.length > 1).chain(format.axes()).collect(),
            pages,
            voxel: None,
            needs_axes: false,
            colour_is_guessed: false,
            is_array: false,
            full_depth: None,
            notes: Vec::new(),
        })
    }

    /// From pages that each have a place along the `declared` axes. The file may hold only some of
    /// the times, channels or positions, as one of a set or of a stopped recording does.
    pub(crate) fn from_places(
        declared: &[Axis],
        pages: BTreeMap<Vec<usize>, Page>,
    ) -> Result<Self> {
        let held = declared.iter().enumerate().map(|(index, axis)| {
            let places: BTreeSet<usize> = pages.keys().map(|place| place[index]).collect();
            Axis::new(axis.name, places.len())
        });
        let held: Vec<Axis> = held.collect();
        if elements(&held) != pages.len() {
            let why = format!("it holds {} of {} planes", pages.len(), elements(&held));
            return Err(Error::Truncated(why));
        }
        let mut series = Self::new(held.iter().copied(), pages.into_values().collect())?;
        for (Axis { name, length }, held) in declared.iter().zip(held) {
            if held.length < *length {
                let held = held.length;
                series.notes.push(format!("holds {held} of the {length} declared along {name}"));
                series.full_depth = series.full_depth.or((*name == 'Z').then_some(*length));
            }
        }
        Ok(series)
    }

    pub(crate) fn format(&self) -> Format {
        self.pages[0].format
    }
}

pub(crate) fn elements(axes: &[Axis]) -> usize {
    axes.iter().fold(1, |product, axis| product.saturating_mul(axis.length))
}

/// The first `count` pages. With a single directory, the rest follow its pixels.
pub(crate) fn pages(source: &Source, directories: &[Directory], count: usize) -> Result<Vec<Page>> {
    match directories {
        [only] => Page::new(source, only)?.and_followers(source, count),
        _ if directories.len() < count => Err(lacks_planes(count, directories.len())),
        _ => directories[..count].iter().map(|directory| Page::new(source, directory)).collect(),
    }
}

pub(crate) fn lacks_planes(declared: usize, held: usize) -> Error {
    Error::Truncated(format!("it declares {declared} planes, and holds {held}"))
}

/// For a file that says nothing of its pages: those of one format are one series.
pub(crate) fn by_format(source: &Source, directories: &[Directory]) -> Result<Vec<Series>> {
    const THUMBNAIL_OR_MASK: u64 = 0b101;
    let is_image = |directory: &&Directory| {
        let kind = directory.number(source, tag::SUBFILE_TYPE);
        !kind.is_ok_and(|kind| kind.unwrap_or(0) & THUMBNAIL_OR_MASK != 0)
    };
    let mut images: Vec<&Directory> = directories.iter().filter(is_image).collect();
    if images.is_empty() {
        images = directories.iter().collect();
    }
    let mut groups: Vec<Vec<Page>> = Vec::new();
    for directory in images {
        let page = Page::new(source, directory)?;
        match groups.iter_mut().find(|group| group[0].format == page.format) {
            Some(group) => group.push(page),
            None => groups.push(vec![page]),
        }
    }
    groups.into_iter().map(|pages| Series::new([Axis::new('I', pages.len())], pages)).collect()
}
