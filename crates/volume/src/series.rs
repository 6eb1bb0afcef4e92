//! An array with named axes, whichever kind of file holds it.

use std::ops::Range;
use std::sync::Arc;

use crate::Voxel;
use crate::error::Result;
use crate::format::Format;
use crate::photo::Photo;
use crate::tiff::{self, Page};
use crate::zarr::{Slab, ZarrArray};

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

pub(crate) fn elements(axes: &[Axis]) -> usize {
    axes.iter().fold(1, |product, axis| product.saturating_mul(axis.length))
}

/// Where a file's first plane lies in a recording of several files, as far as its metadata says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub position: Option<usize>,
    pub time: Option<usize>,
    pub channel: Option<usize>,
    pub slice: Option<usize>,
}

/// One array: its planes, laid end to end, are its elements in C order.
#[derive(Clone)]
pub(crate) struct Series {
    pub axes: Vec<Axis>,
    pub format: Format,
    pub planes: Planes,
    pub voxel: Option<Voxel>,
    /// An unlabelled axis is likely to be more than Z.
    pub needs_axes: bool,
    /// Its samples were called colour by a writer that was not told what they are.
    pub colour_is_guessed: bool,
    /// It is one of the arrays that a script wrote, and no image that a microscope declared.
    pub is_array: bool,
    /// How many slices a volume should have, if some are missing from this file.
    pub full_depth: Option<usize>,
    pub origin: Origin,
    pub notes: Vec<String>,
}

impl Series {
    /// `outer` are the axes along which the planes lie. Those of length 1 are dropped.
    pub(crate) fn new(
        outer: impl IntoIterator<Item = Axis>,
        format: Format,
        planes: Planes,
    ) -> Self {
        Self {
            axes: outer.into_iter().filter(|axis| axis.length > 1).chain(format.axes()).collect(),
            format,
            planes,
            voxel: None,
            needs_axes: false,
            colour_is_guessed: false,
            is_array: false,
            full_depth: None,
            origin: Origin::default(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn plane_count(&self) -> usize {
        elements(&self.axes) / elements(&self.format.axes())
    }
}

#[derive(Clone)]
pub(crate) enum Planes {
    Pages(Arc<[Page]>),
    Photo(Arc<Photo>),
    Zarr(Arc<ZarrArray>),
}

/// Working memory that one thread keeps from plane to plane.
#[derive(Default)]
pub(crate) struct Buffers {
    tiff: tiff::Buffers,
    zarr: Slab,
}

impl Planes {
    /// Visits some rows of a plane from the top, each with its number, in this machine's byte order.
    /// `part` is the sample, where each is stored apart.
    pub(crate) fn read_rows(
        &self,
        (plane, part): (usize, usize),
        rows: &Range<usize>,
        buffers: &mut Buffers,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        match self {
            Self::Pages(pages) => pages[plane].read_rows(part, rows, &mut buffers.tiff, visit),
            Self::Photo(photo) => photo.read_rows(rows, visit),
            Self::Zarr(array) => array.read_rows(plane, rows, &mut buffers.zarr, visit),
        }
    }

    /// How many rows must be decoded together. `None` stands for the whole plane.
    pub(crate) fn rows_at_once(&self) -> Option<usize> {
        match self {
            Self::Pages(pages) => pages[0].is_plain().then_some(1),
            Self::Photo(_) => None,
            Self::Zarr(array) => Some(array.chunk_height()),
        }
    }
}
