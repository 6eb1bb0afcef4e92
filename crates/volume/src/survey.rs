//! Tells what in a volume stands out from its background, so that only background is left out.
//!
//! It works on cells of the maximum and the minimum projection. A cell's mean shows a body that is
//! far fainter than the noise of one pixel.

use std::ops::Range;

use crate::level::Level;
use crate::projection::{Plane, Projections, Window};

/// Pixels along a cell's side, and cells along a small picture's.
const CELL: usize = 8;
const LEAST_CELLS: usize = 8;
/// Deviations of the noise by which a cell stands out. Chance does that in one cell of 500 million.
const DEVIATIONS: f64 = 6.0;
/// How much more than independent pixels a camera's cells vary, by its rows and columns. Any more
/// is the specimen's texture.
const PATTERN_NOISE: f64 = 2.0;
/// How many times the usual deviation a cell's pixels have where it is textured, as a body in DIC is.
const TEXTURE: f64 = 2.0;
/// The share of the brightest cell's contrast that is stray light, and may be cropped.
const HAZE: f64 = 0.01;
/// A cell that lacks this share of the background's light is a body, however bright the rest is.
const SHADOW: f64 = 0.1;
/// The share of the contrast from which a cell is a part of the specimen, and not its haze.
const BODY: f64 = 0.05;
/// Two cameras see one specimen, so the areas that it covers differ by at most this factor.
const AREA_RATIO: usize = 3;
/// Pixels that are kept around whatever stands out.
const MARGIN: usize = 20;

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.filter(|it| it.is_finite()).collect();
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

fn square<L: Level>(level: L) -> f64 {
    let level: f64 = level.into();
    level * level
}

/// The deviation of normal noise, from second differences, which an even slope does not disturb.
fn noise(triples: impl Iterator<Item = [f64; 3]>) -> f64 {
    const MEDIAN_TO_DEVIATION: f64 = 1.4826;
    median(triples.map(|[a, b, c]| (a - 2.0 * b + c).abs())) * MEDIAN_TO_DEVIATION / 6f64.sqrt()
}

/// A projection's cells, row by row. A cell with a pixel that is not finite is NaN.
struct Cells {
    means: Vec<f64>,
    /// The deviation of each cell's pixels, or 0 where noise explains it.
    textures: Vec<f64>,
    /// The distance from the background that noise explains.
    tolerance: f64,
}

impl Cells {
    fn of<L: Level>(plane: &Plane<L>, side: usize) -> Self {
        let (width, across) = (plane.width, plane.width / side);
        let (mut means, mut textures) = (Vec::new(), Vec::new());
        for band in plane.levels.chunks_exact(width * side) {
            // For each column: the sum, that of the squares, the brightest and the darkest.
            let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
            let (mut most, mut least) = (band[..width].to_vec(), band[..width].to_vec());
            for row in band.chunks_exact(width) {
                sums.iter_mut().zip(row).for_each(|(sum, level)| *sum += (*level).into());
                squares.iter_mut().zip(row).for_each(|(sum, level)| *sum += square(*level));
                most.iter_mut().zip(row).for_each(|(most, level)| *most = most.brighter(*level));
                least.iter_mut().zip(row).for_each(|(least, level)| *least = least.darker(*level));
            }
            means.extend((0..across).map(|cell| {
                let (columns, count) = (cell * side..(cell + 1) * side, (side * side) as f64);
                let sum: f64 = sums[columns.clone()].iter().sum();
                let most =
                    most[columns.clone()].iter().fold(most[columns.start], |a, b| a.brighter(*b));
                let least =
                    least[columns.clone()].iter().fold(least[columns.start], |a, b| a.darker(*b));
                // One hot or dead pixel is no specimen.
                let trimmed = (sum - most.into() - least.into()) / (count - 2.0);
                let mean = if side > 2 { trimmed } else { sum / count };
                let squared = squares[columns].iter().sum::<f64>() - square(most) - square(least);
                let variance = squared / (count - 2.0) - trimmed * trimmed;
                // Few pixels tell no deviation, and the difference of two large sums is rounded.
                let is_told = side == CELL && variance > 1e-12 * trimmed * trimmed;
                textures.push(if is_told { variance.sqrt() } else { 0.0 });
                if mean.is_finite() { mean } else { f64::NAN }
            }));
        }
        let rows = plane.levels.chunks_exact(width).step_by(side * side);
        let of_pixels =
            noise(rows.flat_map(|row| row.array_windows().map(|it| it.map(Into::into))));
        let of_cells =
            noise(means.chunks_exact(across).flat_map(|row| row.array_windows().copied()));
        let deviation = of_cells.min(PATTERN_NOISE * of_pixels / side as f64);
        // The sums of a flat picture may differ by their rounding.
        let rounding = 1e-9 * means.first().map_or(0.0, |it| it.abs());
        let usual = (TEXTURE * median(textures.iter().copied())).max(L::STEP);
        textures.iter_mut().filter(|it| **it <= usual).for_each(|it| *it = 0.0);
        Self {
            means,
            textures,
            tolerance: (DEVIATIONS * deviation).max(L::STEP / 2.0).max(rounding),
        }
    }

    fn is_even(&self) -> bool {
        let background = median(self.means.iter().copied());
        !self.means.iter().any(|mean| (mean - background).abs() > self.tolerance)
            && self.textures.iter().all(|it| *it == 0.0)
    }

    fn brightest(&self) -> f64 {
        self.means.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

pub(crate) struct Survey {
    top: Cells,
    bottom: Cells,
    /// A cell's side in pixels, and the cells in a row.
    side: usize,
    across: usize,
    whole: Window,
    /// The level of no light at all.
    black: f64,
}

impl Survey {
    pub(crate) fn of<L: Level>(
        Projections { top, bottom, .. }: &Projections<L>,
        black: f64,
    ) -> Self {
        let whole = top.whole();
        let side = (whole.rows.len().min(top.width) / LEAST_CELLS).clamp(1, CELL);
        let across = top.width / side;
        let (top, bottom) = rayon::join(|| Cells::of(top, side), || Cells::of(bottom, side));
        Self { top, bottom, side, across, whole, black }
    }

    /// Whether there is nothing but noise on an even ground.
    pub(crate) fn is_blank(&self) -> bool {
        self.top.is_even() && self.bottom.is_even()
    }

    /// Whether what changes from slice to slice is darker than its ground, so that a maximum
    /// projection would hide it. Uneven light is in both projections, and cancels out.
    pub(crate) fn is_dark_on_bright(&self) -> bool {
        let (top, bottom, across) = (&self.top.means, &self.bottom.means, self.across);
        // Slices that were shifted to match are padded with black, which is no specimen.
        let is_edge = |at: usize| {
            at < across || at + across >= top.len() || [0, across - 1].contains(&(at % across))
        };
        if (0..top.len()).any(|at| is_edge(at) && bottom[at] == self.black) {
            return false;
        }
        let right = (0..top.len()).filter(|at| at % across + 1 < across).map(|at| (at, at + 1));
        let pairs = right.chain((across..top.len()).map(|at| (at - across, at)));
        let steps = pairs.map(|(a, b)| (top[b] - top[a], bottom[b] - bottom[a]));
        let tolerance = self.top.tolerance + self.bottom.tolerance;
        let (mut excess, mut total) = (0.0, 0.0);
        for (top, bottom) in steps.filter(|(top, bottom)| (top - bottom).abs() > tolerance) {
            excess += bottom.powi(2) - top.powi(2);
            total += (top - bottom).powi(2);
        }
        // The ratio is 1 for a dark body, and -1 for a bright one.
        excess > total / 2.0
    }

    /// Whether the ground is light in every colour, and a stain takes more from it than anything adds.
    pub(crate) fn is_stained(&self) -> bool {
        let [top, bottom] = [&self.top, &self.bottom].map(|it| median(it.means.iter().copied()));
        let darkest = self.bottom.means.iter().copied().fold(f64::INFINITY, f64::min);
        let brightest = self.top.brightest();
        bottom - self.black > (brightest - self.black) / 2.0
            && bottom - darkest > (brightest - top).max(self.bottom.tolerance)
    }

    /// The pixels of a cell.
    fn window_of(&self, cell: usize) -> Window {
        let span = |at: usize| at * self.side..(at + 1) * self.side;
        Window { rows: span(cell / self.across), columns: span(cell % self.across) }
    }

    /// Those of `cells` that differ from their median by more than noise and a `share` of the contrast.
    fn standing_out(&self, cells: &[usize], share: f64) -> Vec<usize> {
        let ground = |of: &Cells| median(cells.iter().map(|cell| of.means[*cell]));
        let grounds = [(&self.top, ground(&self.top)), (&self.bottom, ground(&self.bottom))];
        let haze = share * (self.top.brightest() - grounds[0].1);
        let stands_out = |cell: &usize| {
            grounds.iter().any(|(of, ground)| {
                let (difference, light) = (of.means[*cell] - ground, (ground - self.black).abs());
                // In a negative, a shadow is above the ground.
                let is_shadow = difference * (ground - self.black) < 0.0;
                let allowed = if is_shadow { haze.min(SHADOW * light) } else { haze };
                difference.abs() > of.tolerance.max(allowed) || of.textures[*cell] > haze.max(0.0)
            })
        };
        cells.iter().copied().filter(stands_out).collect()
    }

    /// The window, grown until there is only even background outside it.
    pub(crate) fn widen(&self, window: Window) -> Window {
        let holds = |outer: &Range<usize>, it: &Range<usize>| {
            outer.start <= it.start && it.end <= outer.end
        };
        let is_outside = |cell: &usize| {
            let Window { rows, columns } = self.window_of(*cell);
            !holds(&window.rows, &rows) || !holds(&window.columns, &columns)
        };
        let outside: Vec<usize> = (0..self.top.means.len()).filter(is_outside).collect();
        let join = |a: Range<usize>, b: Range<usize>, whole: &Range<usize>| {
            a.start.min(b.start.saturating_sub(MARGIN))..a.end.max(b.end + MARGIN).min(whole.end)
        };
        let cells = self.standing_out(&outside, HAZE).into_iter().map(|it| self.window_of(it));
        cells.fold(window, |all, cell| Window {
            rows: join(all.rows, cell.rows, &self.whole.rows),
            columns: join(all.columns, cell.columns, &self.whole.columns),
        })
    }

    /// Whether this left half loses nothing without the right: that is blank, or each half has a
    /// body of like size that stays clear of the line between them.
    pub(crate) fn suffices_without(&self, right: &Self) -> bool {
        let area = |half: &Self, seam: usize| {
            let all: Vec<usize> = (0..half.top.means.len()).collect();
            let body = half.standing_out(&all, BODY);
            let is_clear = body.iter().all(|cell| cell % half.across != seam);
            (is_clear && !body.is_empty()).then_some(body.len())
        };
        match (area(self, self.across - 1), area(right, 0)) {
            (Some(left), Some(right)) => left.max(right) <= AREA_RATIO * left.min(right),
            _ => right.is_blank(),
        }
    }
}
