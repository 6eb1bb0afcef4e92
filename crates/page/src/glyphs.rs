//! The ink of some words, and what can be measured on it. The screenshot, the render and the
//! specimens all go through the same code, so that its errors cancel.

use image::RgbImage;

use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::ink::Ink;

/// The rows of a [`Strip`], and how many deviations of the ink's height they span.
const ROWS: usize = 24;
const ROWS_SPAN: f32 = 5.2;
/// The vertical deviation of mixed text, as a share of its font size.
const SPREAD_PER_EM: f32 = 0.205;
/// Ink below this share of the strongest is noise or the tail of a blur.
const NOISE: f32 = 0.12;
/// A line of text is compared on its first columns at most.
const MOST_COLUMNS: usize = 900;

#[derive(Clone)]
pub(crate) struct Glyphs {
    width: usize,
    height: usize,
    /// From 0 to about 1, row by row.
    values: Vec<f32>,
    /// The row at the centre of the ink, and the ink's deviation from it, in pixels. For the same
    /// words the deviation follows the font size closely, and unlike a box it is not rounded.
    middle: f32,
    pub(crate) spread: f32,
    /// The columns from and to which there are strokes.
    left: f32,
    right: f32,
}

/// Words at a standard size, blurred, column by column.
pub(crate) struct Strip(Vec<[f32; ROWS]>);

impl Glyphs {
    /// `bounds` is tight around the words.
    pub(crate) fn of(image: &RgbImage, bounds: Bounds) -> Self {
        let ink = Ink::of(image, bounds.grow(1, 1), Colour::behind(image, bounds));
        let values = ink.bounds.points().map(|(x, y)| ink.at(x, y)).collect();
        Self::new(ink.bounds.width() as usize, values)
    }

    pub(crate) fn new(width: usize, mut values: Vec<f32>) -> Self {
        let width = width.max(1);
        let height = values.len() / width;
        let mut sorted = values.clone();
        // The top pixel in fifty is inside a stroke; the very top one may be noise.
        let rank = sorted.len().saturating_sub(1 + sorted.len() / 50);
        let full = match sorted.is_empty() {
            true => 1.0,
            false => sorted.select_nth_unstable_by(rank, f32::total_cmp).1.max(1.0),
        };
        for value in &mut values {
            *value = if *value < NOISE * full { 0.0 } else { (*value / full).min(1.2) };
        }
        for (y, row) in values.chunks_exact_mut(width).enumerate() {
            let inked = row.iter().filter(|&&value| value > 0.3).count();
            let is_underline = 3 * y >= 2 * height && inked * 100 > width * 84;
            if is_underline && width >= 2 * height {
                row.fill(0.0);
            }
        }
        let rows: Vec<f32> = values.chunks_exact(width).map(|row| row.iter().sum()).collect();
        let total = rows.iter().sum::<f32>().max(f32::EPSILON);
        let moment = |of: &dyn Fn(f32) -> f32| {
            rows.iter().enumerate().map(|(y, mass)| mass * of(y as f32 + 0.5)).sum::<f32>() / total
        };
        let middle = moment(&|y| y);
        let spread = moment(&|y| (y - middle).powi(2)).sqrt().max(0.5);
        let strongest = |x: usize| (0..height).map(|y| values[y * width + x]).fold(0.0, f32::max);
        let first = (0..width).find(|&x| strongest(x) > 0.25).unwrap_or(0);
        let last = (0..width).rfind(|&x| strongest(x) > 0.25).unwrap_or(0);
        let left = first as f32 + 1.0 - strongest(first).min(1.0);
        let right = (last as f32 + strongest(last).min(1.0)).max(left + 1.0);
        Self { width, height, values, middle, spread, left, right }
    }

    /// Roughly the font size, in pixels.
    pub(crate) fn em(&self) -> f32 {
        self.spread / SPREAD_PER_EM
    }

    /// In pixels.
    pub(crate) fn length(&self) -> f32 {
        self.right - self.left
    }

    pub(crate) fn aspect(&self) -> f32 {
        self.length() / self.spread
    }

    /// The ink in all, in full pixels.
    pub(crate) fn mass(&self) -> f32 {
        self.values.iter().sum()
    }

    /// The mean width of the upright strokes, in pixels: the ink for each rise along a row.
    pub(crate) fn stroke(&self) -> f32 {
        let mut widths: Vec<f32> = Vec::new();
        for row in self.values.chunks_exact(self.width) {
            let strokes = row.split(|&value| value < 0.2).map(|stroke| stroke.iter().sum::<f32>());
            widths.extend(strokes.filter(|&width| width > 0.3));
        }
        widths.sort_by(f32::total_cmp);
        // Longer stretches are bars and letters that touch.
        let stems = &widths[widths.len() / 5..widths.len() * 3 / 5];
        stems.iter().sum::<f32>() / stems.len().max(1) as f32
    }

    /// How far the strokes lean to the right for each pixel of height: about 0.2 in italics.
    pub(crate) fn slant(&self) -> f32 {
        let at = |x: usize, y: usize| self.values[y * self.width + x];
        let (mut lean, mut all) = (0.0, 0.0);
        for y in 1..self.height.saturating_sub(1) {
            for x in 1..self.width.saturating_sub(1) {
                let across = |y| at(x + 1, y) - at(x - 1, y);
                let down = |x| at(x, y + 1) - at(x, y - 1);
                let across = 3.0 * (across(y - 1) + across(y + 1)) + 10.0 * across(y);
                let down = 3.0 * (down(x - 1) + down(x + 1)) + 10.0 * down(x);
                // Only the sides of strokes that are nearly upright.
                if down.abs() < 0.5 * across.abs() {
                    lean += across * down;
                    all += across * across;
                }
            }
        }
        lean / f32::max(all, f32::EPSILON)
    }

    /// The columns that its strip has at its own proportions.
    pub(crate) fn columns(&self) -> usize {
        ((self.aspect() * ROWS as f32 / ROWS_SPAN) as usize).clamp(4, MOST_COLUMNS)
    }

    pub(crate) fn strip(&self, columns: usize) -> Strip {
        self.upright_strip(columns, 0.0)
    }

    /// Its strip once `slant` has been taken out.
    pub(crate) fn upright_strip(&self, columns: usize, slant: f32) -> Strip {
        /// Blank columns at each end.
        const MARGIN: usize = 2;
        /// The reach of the blur, in rows and columns of the strip.
        const BLUR: f32 = 1.7;
        // Weights of the pixels around a point, for a tent of some reach.
        let tent = |centre: f32, reach: f32, size: usize| {
            let (from, to) = ((centre - reach).max(0.0) as usize, (centre + reach).ceil() as usize);
            let weight = move |at: usize| (1.0 - (at as f32 + 0.5 - centre).abs() / reach).max(0.0);
            (from..to.min(size)).map(move |at| (at, weight(at) / reach))
        };
        let pitch = self.spread * ROWS_SPAN / ROWS as f32;
        let lean = slant * self.spread;
        let step = (self.length() - 1.5 * lean).max(1.0) / columns as f32;
        let mut strip = vec![[0.0; ROWS]; columns + 2 * MARGIN];
        let mut line = vec![0.0; self.width];
        for row in 0..ROWS {
            let below = (row as f32 + 0.5 - ROWS as f32 / 2.0) * pitch;
            line.fill(0.0);
            for (y, weight) in tent(self.middle + below, (BLUR * pitch).max(1.0), self.height) {
                let values = &self.values[y * self.width..][..self.width];
                line.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
            }
            let start = self.left + 0.75 * lean - slant * below + (0.5 - MARGIN as f32) * step;
            for (index, column) in strip.iter_mut().enumerate() {
                let near = tent(start + index as f32 * step, (BLUR * step).max(1.0), self.width);
                column[row] = near.map(|(x, weight)| weight * line[x]).sum();
            }
        }
        let energy: f32 = strip.iter().flatten().map(|value| value * value).sum();
        let gain = (strip.len() as f32 / energy.max(f32::EPSILON)).sqrt();
        strip.iter_mut().flatten().for_each(|value| *value *= gain);
        Strip(strip)
    }

    /// How unlike two words are, whatever their size and the widths of their letters.
    pub(crate) fn unlikeness(&self, other: &Self) -> f32 {
        self.strip(self.columns()).elastic(&other.strip(self.columns()))
    }
}

impl Strip {
    /// The mean squared difference, where 1 is all of a strip's ink, with each letter free to be wider or
    /// narrower. Both strips have the same length.
    pub(crate) fn elastic(&self, other: &Self) -> f32 {
        /// What it costs to stretch either strip by a column.
        const STRETCH: f32 = 0.04;
        let length = self.0.len().min(other.0.len());
        let reach = 5 + length / 12;
        let (mut before, mut now) =
            (vec![f32::INFINITY; length + 1], vec![f32::INFINITY; length + 1]);
        before[0] = 0.0;
        for (index, column) in self.0[..length].iter().enumerate() {
            let from = index.saturating_sub(reach);
            now[from] = f32::INFINITY;
            for theirs in from..(index + reach + 1).min(length) {
                let cost = apart(column, &other.0[theirs]);
                let stretched = before[theirs + 1].min(now[theirs]) + cost / 2.0 + STRETCH;
                now[theirs + 1] = (before[theirs] + cost).min(stretched);
            }
            std::mem::swap(&mut before, &mut now);
        }
        before[length] / length as f32
    }
}

#[inline]
fn apart(a: &[f32; ROWS], b: &[f32; ROWS]) -> f32 {
    crate::ink::lanes(a, b, |a, b| (a - b) * (a - b))
}
