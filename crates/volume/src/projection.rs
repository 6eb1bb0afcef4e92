//! The one pass over a volume, which gathers all that any projection needs.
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
/// Rows taken through all the slices at a time, so that their part of the top projection stays in a
/// core's own cache. Fewer would make the reads too short for a cold disk.
const BAND: usize = 4 * BLOCK;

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

/// What is kept of one slice's rows in a band.
struct Blocks<L> {
    /// For each block of rows, the maximum of each column.
    down: Plane<L>,
    /// For each row, the maximum of each block of columns.
    across: Plane<L>,
}

/// Some rows of some slices: one thread's work.
struct Part<L> {
    rows: Range<usize>,
    slices: Range<usize>,
    blocks: Vec<Blocks<L>>,
}

pub(crate) struct Projections<L> {
    /// The maximum along Z.
    pub top: Plane<L>,
    depth: usize,
    parts: Vec<Part<L>>,
}

/// Streams rows of a volume's slices as levels.
struct Reader<'a, L> {
    volume: &'a Volume<'a>,
    buffers: Buffers,
    spare: Vec<L>,
}

impl<'a, L: Level> Reader<'a, L> {
    fn new(volume: &'a Volume<'a>) -> Self {
        Self { volume, buffers: Buffers::default(), spare: Vec::new() }
    }

    /// Rows are numbered from the first of `rows`. A colour slice has each once for each colour.
    fn read(
        &mut self,
        z: usize,
        rows: &Range<usize>,
        mut visit: impl FnMut(usize, &[L]),
    ) -> Result<()> {
        let Self { volume, buffers, spare } = self;
        let format = volume.series.format();
        let (stride, size) = (format.stride(), format.sample.describe().1);
        for layer in &volume.slices[z] {
            let first = volume.columns.start * stride + layer.sample % stride;
            let bytes = first * size..volume.columns.end * stride * size;
            let mut visit = |y: usize, row: &[u8]| {
                visit(y - rows.start, L::of_row(&row[bytes.clone()], format.sample, stride, spare));
            };
            let page = &volume.series.pages[layer.page];
            page.read_rows(&volume.tiff.source, layer.sample / stride, rows, buffers, &mut visit)?;
        }
        Ok(())
    }
}

/// A window of one slice. Reading it again costs less than keeping all of it until the crop is known.
pub(crate) fn slice<L: Level>(volume: &Volume, z: usize, window: &Window) -> Result<Plane<L>> {
    let mut plane = Plane::dark(window.columns.len(), window.rows.len());
    Reader::new(volume)
        .read(z, &window.rows, |y, row| brighten(plane.row_mut(y), &row[window.columns.clone()]))?;
    Ok(plane)
}

impl<L: Level> Projections<L> {
    pub(crate) fn gather(volume: &Volume) -> Result<Self> {
        let [depth, height, width] = volume.shape();
        let band = if volume.series.pages[0].is_plain() { BAND } else { height };
        let threads = rayon::current_num_threads().div_ceil(height.div_ceil(band));
        let shares = (depth / LEAST_SLICES).clamp(1, threads);
        let mut top = Plane::dark(width, height);
        let bands = top.levels.par_chunks_mut(band * width).enumerate().map(|(index, top)| {
            let rows = index * band..index * band + top.len() / width;
            let part = |share: usize, top: &mut [L]| {
                Part::gather(
                    volume,
                    rows.clone(),
                    depth * share / shares..depth * (share + 1) / shares,
                    top,
                )
            };
            let size = top.len();
            let other = |share| {
                let mut own = vec![L::DARKEST; size];
                Ok((part(share, &mut own)?, own))
            };
            let others = || (1..shares).into_par_iter().map(other).collect::<Result<Vec<_>>>();
            let (first, others) = rayon::join(|| part(0, top), others);
            let mut parts = vec![first?];
            for (part, own) in others? {
                brighten(top, &own);
                parts.push(part);
            }
            Ok(parts)
        });
        let parts = bands.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(Self { top, depth, parts })
    }

    /// For each slice of each part that the window touches: the rows that they share, counted
    /// within the part, and where those begin within the window.
    fn each(&self, window: &Window, mut visit: impl FnMut(usize, &Blocks<L>, Range<usize>, usize)) {
        for Part { rows, slices, blocks } in &self.parts {
            let shared = rows.start.max(window.rows.start)..rows.end.min(window.rows.end);
            for (z, blocks) in slices.clone().zip(blocks).filter(|_| !shared.is_empty()) {
                visit(
                    z,
                    blocks,
                    shared.start - rows.start..shared.end - rows.start,
                    shared.start - window.rows.start,
                );
            }
        }
    }

    /// The maximum along Y: a row for each slice.
    pub(crate) fn along_y(&self, window: &Window) -> Plane<L> {
        let mut plane = Plane::dark(window.columns.len(), self.depth);
        self.each(window, |z, kept, rows, _| {
            let blocks = Window { rows: blocks(&rows), columns: window.columns.clone() };
            kept.down.rows(&blocks).for_each(|row| brighten(plane.row_mut(z), row));
        });
        plane
    }

    /// The maximum along X: a column for each slice.
    pub(crate) fn along_x(&self, window: &Window) -> Plane<L> {
        let mut plane = Plane::dark(self.depth, window.rows.len());
        self.each(window, |z, kept, rows, top| {
            let blocks = Window { rows, columns: blocks(&window.columns) };
            for (y, row) in (top..).zip(kept.across.rows(&blocks)) {
                plane.row_mut(y)[z] = brightest(row);
            }
        });
        plane
    }
}

impl<L: Level> Part<L> {
    fn gather(
        volume: &Volume,
        rows: Range<usize>,
        slices: Range<usize>,
        top: &mut [L],
    ) -> Result<Self> {
        let (width, mut reader) = (volume.columns.len(), Reader::new(volume));
        let gather = |z| {
            let mut blocks = Blocks {
                down: Plane::dark(width, rows.len().div_ceil(BLOCK)),
                across: Plane::dark(width.div_ceil(BLOCK), rows.len()),
            };
            reader.read(z, &rows, |y, row| {
                absorb(
                    row,
                    &mut top[y * width..][..width],
                    blocks.down.row_mut(y / BLOCK),
                    blocks.across.row_mut(y),
                );
            })?;
            Ok(blocks)
        };
        Ok(Self { blocks: slices.clone().map(gather).collect::<Result<_>>()?, rows, slices })
    }
}

fn blocks(pixels: &Range<usize>) -> Range<usize> {
    pixels.start / BLOCK..pixels.end.div_ceil(BLOCK)
}

/// Nearly all of the pass is spent here, so it is compiled for each width of vector.
#[multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn absorb<L: Level>(row: &[L], top: &mut [L], down: &mut [L], across: &mut [L]) {
    for ((top, down), level) in top.iter_mut().zip(down).zip(row) {
        (*top, *down) = (top.brighter(*level), down.brighter(*level));
    }
    let (blocks, rest) = row.as_chunks::<BLOCK>();
    for (most, block) in across.iter_mut().zip(blocks) {
        *most = most.brighter(brightest(block));
    }
    if let Some(most) = across.get_mut(blocks.len()) {
        *most = most.brighter(brightest(rest));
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
