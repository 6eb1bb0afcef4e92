//! Series of a TIFF's pages.

use std::collections::{BTreeMap, BTreeSet};

use super::container::{Directory, Source, tag};
use super::page::Page;
use crate::error::{Error, Result, damaged};
use crate::series::{Axis, Planes, Series, elements};

impl Series {
    pub(crate) fn of_pages(
        outer: impl IntoIterator<Item = Axis>,
        pages: Vec<Page>,
    ) -> Result<Self> {
        let format = pages.first().ok_or_else(|| damaged("it declares no planes"))?.format;
        if pages.iter().any(|page| page.format != format) {
            return Err(damaged("the planes of one image differ in size or type"));
        }
        Ok(Self::new(outer, format, Planes::Pages(pages.into())))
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
        let first = pages.keys().next().cloned().unwrap_or_default();
        let mut series = Self::of_pages(held.iter().copied(), pages.into_values().collect())?;
        for ((Axis { name, length }, held), first) in declared.iter().zip(held).zip(first) {
            let held = held.length;
            if held >= *length {
                continue;
            }
            match name {
                'Z' => (series.origin.slice, series.full_depth) = (Some(first), Some(*length)),
                'T' => series.origin.time = Some(first),
                'C' => series.origin.channel = Some(first),
                _ => series.origin.position = Some(first),
            }
            // One time, channel or position a file is how a set is meant to be.
            if held > 1 && *name != 'Z' {
                series.notes.push(format!("holds {held} of the {length} declared along {name}"));
            }
        }
        Ok(series)
    }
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
    groups.into_iter().map(|pages| Series::of_pages([Axis::new('I', pages.len())], pages)).collect()
}
