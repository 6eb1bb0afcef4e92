//! The one pass over a volume, which gathers all that any view needs.
//!
//! The crop is known only once the pass is over, and the side projections of the three-view must
//! stay within it. So the pass keeps maxima by blocks of rows and of columns, and those projections
//! are put together afterwards from the blocks that the crop touches.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use crate::Volume;
use crate::error::Result;
use crate::level::Level;
use crate::tiff::Buffers;

/// Pixels. The blocks then take a sixteenth of the volume, and a side projection looks at most 31
/// pixels past the crop, which is all margin there.
const BLOCK: usize = 32;
/// Slices that make a thread worth its own copy of the top projection.
const LEAST_SLICES: usize = 8;

pub(crate) struct Plane<L> {
    pub width: usize,
    pub levels: Vec<L>,
}

/// Rows and columns of a plane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl<L: Level> Plane<L> {
    fn dark(width: usize, height: usize) -> Self {
        Self { width, levels: vec![L::DARKEST; width * height] }
    }

    #[inline(always)]
    fn row_mut(&mut self, y: usize) -> &mut [L] {
        &mut self.levels[y * self.width..][..self.width]
    }

    pub(crate) fn whole(&self) -> Window {
        Window { rows: 0..self.levels.len() / self.width, columns: 0..self.width }
    }

    pub(crate) fn rows<'a>(&'a self, window: &'a Window) -> impl Iterator<Item = &'a [L]> {
        window.rows.clone().map(|y| &self.levels[y * self.width..][window.columns.clone()])
    }
}

/// What is kept of one slice.
struct Slice<L> {
    /// For each block of rows, the maximum of each column.
    down: Plane<L>,
    /// For each row, the maximum of each block of columns.
    across: Plane<L>,
    whole: Option<Plane<L>>,
}

pub(crate) struct Projections<L> {
    /// The maximum along Z.
    pub top: Plane<L>,
    slices: Vec<Slice<L>>,
}

impl<L: Level> Projections<L> {
    /// The slices in `kept` are kept whole.
    pub(crate) fn gather(volume: &Volume, kept: &[usize]) -> Result<Self> {
        let depth = volume.slices.len();
        let threads = (depth / LEAST_SLICES).clamp(1, rayon::current_num_threads());
        let share = |thread: usize| depth * thread / threads..depth * (thread + 1) / threads;
        let parts =
            (0..threads).into_par_iter().map(|thread| Self::of_slices(volume, share(thread), kept));
        let mut parts = parts.collect::<Result<Vec<Self>>>()?;
        let mut all = parts.remove(0);
        for part in parts {
            brighten(&mut all.top.levels, &part.top.levels);
            all.slices.extend(part.slices);
        }
        Ok(all)
    }

    fn of_slices(volume: &Volume, range: Range<usize>, kept: &[usize]) -> Result<Self> {
        let [_, height, width] = volume.shape();
        let format = volume.series.format();
        let (stride, size) = (format.stride(), format.sample.describe().1);
        let (mut top, mut slices) = (Plane::dark(width, height), Vec::new());
        let (mut buffers, mut spare) = (Buffers::default(), Vec::new());
        for z in range {
            let mut slice = Slice {
                down: Plane::dark(width, height.div_ceil(BLOCK)),
                across: Plane::dark(width.div_ceil(BLOCK), height),
                whole: kept.contains(&z).then(|| Plane::dark(width, height)),
            };
            for layer in &volume.slices[z] {
                let first = volume.columns.start * stride + layer.sample % stride;
                let bytes = first * size..volume.columns.end * stride * size;
                let mut visit = |y: usize, row: &[u8]| {
                    let row = L::of_row(&row[bytes.clone()], format.sample, stride, &mut spare);
                    absorb(row, y, &mut top, &mut slice);
                };
                let page = &volume.series.pages[layer.page];
                page.read_rows(
                    &volume.tiff.source,
                    layer.sample / stride,
                    &mut buffers,
                    &mut visit,
                )?;
            }
            slices.push(slice);
        }
        Ok(Self { top, slices })
    }

    pub(crate) fn slice(&self, z: usize) -> &Plane<L> {
        self.slices[z].whole.as_ref().expect("a view asks for the slices that it draws")
    }

    /// The maximum along Y: a row for each slice.
    pub(crate) fn along_y(&self, window: &Window) -> Plane<L> {
        let blocks = Window { rows: blocks(&window.rows), columns: window.columns.clone() };
        let mut plane = Plane::dark(window.columns.len(), self.slices.len());
        for (z, slice) in self.slices.iter().enumerate() {
            slice.down.rows(&blocks).for_each(|row| brighten(plane.row_mut(z), row));
        }
        plane
    }

    /// The maximum along X: a column for each slice.
    pub(crate) fn along_x(&self, window: &Window) -> Plane<L> {
        let blocks = Window { rows: window.rows.clone(), columns: blocks(&window.columns) };
        let mut plane = Plane::dark(self.slices.len(), window.rows.len());
        for (z, slice) in self.slices.iter().enumerate() {
            for (y, row) in slice.across.rows(&blocks).enumerate() {
                plane.row_mut(y)[z] = brightest(row);
            }
        }
        plane
    }
}

fn blocks(pixels: &Range<usize>) -> Range<usize> {
    pixels.start / BLOCK..pixels.end.div_ceil(BLOCK)
}

/// Nearly all of the pass is spent here, so it is compiled for each width of vector.
#[multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn absorb<L: Level>(row: &[L], y: usize, top: &mut Plane<L>, slice: &mut Slice<L>) {
    brighten(top.row_mut(y), row);
    brighten(slice.down.row_mut(y / BLOCK), row);
    let (blocks, rest) = row.as_chunks::<BLOCK>();
    let across = slice.across.row_mut(y);
    for (most, block) in across.iter_mut().zip(blocks) {
        *most = most.brighter(brightest(block));
    }
    if let Some(most) = across.get_mut(blocks.len()) {
        *most = most.brighter(brightest(rest));
    }
    if let Some(whole) = &mut slice.whole {
        brighten(whole.row_mut(y), row);
    }
}

#[inline(always)]
fn brighten<L: Level>(maxima: &mut [L], levels: &[L]) {
    for (most, level) in maxima.iter_mut().zip(levels) {
        *most = most.brighter(*level);
    }
}

#[inline(always)]
fn brightest<L: Level>(levels: &[L]) -> L {
    levels.iter().fold(L::DARKEST, |most, level| most.brighter(*level))
}
