//! What the pixels of a plane are, whichever kind of file holds them.

use crate::error::{Error, Result};
use crate::series::Axis;

/// Pixels in one plane: 8192×8192, well above any camera. A stitched mosaic is no frame.
const MOST_PIXELS: u64 = 1 << 26;
/// Bytes of decoded rows that are held at once: a strip, a row of tiles or a row of chunks.
pub(crate) const MOST_BAND_BYTES: u128 = 1 << 30;

pub(crate) fn check_plane_size(width: u64, height: u64) -> Result<()> {
    if width.saturating_mul(height) > MOST_PIXELS {
        let why = format!("a plane is {width}×{height}, and the limit is {MOST_PIXELS} pixels");
        return Err(Error::TooLarge(why));
    }
    Ok(())
}

/// The type of one sample once it is decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sample {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Sample {
    /// By numpy's name, which is Zarr's too.
    pub(crate) fn named(name: &str) -> Option<Self> {
        use Sample::*;
        let all = [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64];
        all.into_iter().find(|sample| sample.describe().0 == name)
    }

    /// numpy's name for it, and its size in bytes.
    pub(crate) fn describe(self) -> (&'static str, usize) {
        match self {
            Self::Bool => ("bool", 1),
            Self::U8 => ("uint8", 1),
            Self::U16 => ("uint16", 2),
            Self::U32 => ("uint32", 4),
            Self::U64 => ("uint64", 8),
            Self::I8 => ("int8", 1),
            Self::I16 => ("int16", 2),
            Self::I32 => ("int32", 4),
            Self::I64 => ("int64", 8),
            Self::F16 => ("float16", 2),
            Self::F32 => ("float32", 4),
            Self::F64 => ("float64", 8),
        }
    }
}

/// What the samples of a pixel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Colour {
    Grey,
    /// Grey, to be shown through a table: a palette, or white for zero.
    Mapped,
    Rgb,
    Other,
}

/// What the planes of one series have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    pub width: usize,
    pub height: usize,
    pub samples: usize,
    /// Each sample has a plane of its own.
    pub planar: bool,
    pub sample: Sample,
    pub colour: Colour,
}

impl Format {
    pub(crate) fn planes(&self) -> usize {
        if self.planar { self.samples } else { 1 }
    }

    /// Samples to a pixel in a stored row.
    pub(crate) fn stride(&self) -> usize {
        self.samples / self.planes()
    }

    pub(crate) fn axes(&self) -> Vec<Axis> {
        let mut axes = vec![Axis::new('Y', self.height), Axis::new('X', self.width)];
        if self.samples > 1 {
            axes.insert(if self.planar { 0 } else { 2 }, Axis::new('S', self.samples));
        }
        axes
    }
}
