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
use crate::volume::Cursor;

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
    /// The maximum along Z, and the minimum.
    pub top: Plane<L>,
    pub bottom: Plane<L>,
    depth: usize,
    parts: Vec<Part<L>>,
}

/// Some columns of a volume, as they are or as a negative.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub volume: &'a Volume,
    pub columns: Range<usize>,
    pub is_negative: bool,
}

/// Streams rows of a field's slices as levels.
struct Reader<'a, L> {
    field: &'a Field<'a>,
    cursor: Cursor,
    spare: Vec<L>,
    negative: Vec<L>,
}

impl<'a, L: Level> Reader<'a, L> {
    fn new(field: &'a Field<'a>) -> Self {
        Self { field, cursor: Cursor::default(), spare: Vec::new(), negative: Vec::new() }
    }

    /// Rows are numbered from the first of `rows`. A colour slice has each once for each colour.
    fn read(
        &mut self,
        z: usize,
        rows: &Range<usize>,
        mut visit: impl FnMut(usize, &[L]),
    ) -> Result<()> {
        let Self { field: Field { volume, columns, is_negative }, cursor, spare, negative } = self;
        let format = volume.format;
        let (stride, size) = (format.stride(), format.sample.describe().1);
        volume.read_rows(z, rows, cursor, &mut |y, sample, row| {
            let bytes = (columns.start * stride + sample) * size..columns.end * stride * size;
            let mut levels = L::of_row(&row[bytes], format.sample, stride, spare);
            if *is_negative {
                negative.clear();
                negative.extend(levels.iter().map(|level| level.negative()));
                levels = negative;
            }
            visit(y - rows.start, levels);
        })
    }
}

/// A window of one slice. Reading it again costs less than keeping all of it until the crop is known.
pub(crate) fn slice<L: Level>(field: &Field, z: usize, window: &Window) -> Result<Plane<L>> {
    let mut plane = Plane::dark(window.columns.len(), window.rows.len());
    Reader::new(field)
        .read(z, &window.rows, |y, row| brighten(plane.row_mut(y), &row[window.columns.clone()]))?;
    Ok(plane)
}

impl<L: Level> Projections<L> {
    pub(crate) fn gather(field: &Field) -> Result<Self> {
        let (depth, height, width) =
            (field.volume.depth(), field.volume.format.height, field.columns.len());
        let band = BAND.next_multiple_of(field.volume.rows_at_once()).next_multiple_of(BLOCK);
        let threads = rayon::current_num_threads().div_ceil(height.div_ceil(band));
        let shares = (depth / LEAST_SLICES).clamp(1, threads);
        let mut top = Plane::dark(width, height);
        let mut bottom = Plane { width, levels: vec![L::DARKEST.negative(); width * height] };
        let bands = top.levels.par_chunks_mut(band * width);
        let bands = bands.zip(bottom.levels.par_chunks_mut(band * width)).enumerate();
        let bands = bands.map(|(index, (top, bottom))| {
            let rows = index * band..index * band + top.len() / width;
            let part = |share: usize, extremes: [&mut [L]; 2]| {
                let slices = depth * share / shares..depth * (share + 1) / shares;
                Part::gather(field, rows.clone(), slices, extremes)
            };
            let size = top.len();
            let other = |share| {
                let [mut top, mut bottom] =
                    [L::DARKEST, L::DARKEST.negative()].map(|it| vec![it; size]);
                Ok((part(share, [&mut top, &mut bottom])?, top, bottom))
            };
            let others = || (1..shares).into_par_iter().map(other).collect::<Result<Vec<_>>>();
            let (first, others) = rayon::join(|| part(0, [top, bottom]), others);
            let mut parts = vec![first?];
            for (part, own_top, own_bottom) in others? {
                brighten(top, &own_top);
                bottom.iter_mut().zip(own_bottom).for_each(|(least, it)| *least = least.darker(it));
                parts.push(part);
            }
            Ok(parts)
        });
        let parts = bands.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(Self { top, bottom, depth, parts })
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
        field: &Field,
        rows: Range<usize>,
        slices: Range<usize>,
        [top, bottom]: [&mut [L]; 2],
    ) -> Result<Self> {
        let (width, mut reader) = (field.columns.len(), Reader::new(field));
        let gather = |z| {
            let mut blocks = Blocks {
                down: Plane::dark(width, rows.len().div_ceil(BLOCK)),
                across: Plane::dark(width.div_ceil(BLOCK), rows.len()),
            };
            reader.read(z, &rows, |y, row| {
                absorb(
                    row,
                    &mut top[y * width..][..width],
                    &mut bottom[y * width..][..width],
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
fn absorb<L: Level>(row: &[L], top: &mut [L], bottom: &mut [L], down: &mut [L], across: &mut [L]) {
    for (((top, bottom), down), level) in top.iter_mut().zip(bottom).zip(down).zip(row) {
        (*top, *down) = (top.brighter(*level), down.brighter(*level));
        *bottom = bottom.darker(*level);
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
