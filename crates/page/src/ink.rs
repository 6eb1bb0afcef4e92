//! Ink: how far each pixel stands out from its background. Shapes compared as ink match in any colour.

use image::RgbImage;

use crate::bounds::{Bounds, Shift};
use crate::colour::{Colour, luma};

/// Below this difference in brightness, of 255, text is told from its background by hue.
const FAINTEST_LUMA: f32 = 24.0;
/// The share of the strongest ink from which a pixel counts as part of a stroke.
pub(crate) const STROKE: f32 = 0.4;

pub(crate) struct Ink {
    pub(crate) bounds: Bounds,
    values: Vec<f32>,
    pub(crate) peak: f32,
}

/// Where a shape fits another picture best.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub(crate) shift: Shift,
    /// The correlation of the two inks, up to 1.
    pub(crate) likeness: f32,
}

impl Ink {
    pub(crate) fn of(image: &RgbImage, bounds: Bounds, background: Colour) -> Self {
        Self::between(bounds, |x, y| (Colour::at(image, x, y), background))
    }

    /// The ink in `bounds`, measured as that of `words` is, and with their peak.
    pub(crate) fn at_strength_of(
        words: Bounds,
        image: &RgbImage,
        bounds: Bounds,
        background: Colour,
    ) -> Self {
        let in_words = || words.points().map(|(x, y)| Colour::at(image, x, y));
        let brightness = |it: Colour| (it.luma() - background.luma()).abs();
        let by_hue = in_words().all(|it| brightness(it) < FAINTEST_LUMA);
        let strength =
            |it: Colour| if by_hue { it.distance(background).into() } else { brightness(it) };
        let values = bounds.points().map(|(x, y)| strength(Colour::at(image, x, y))).collect();
        Self { bounds, values, peak: in_words().map(strength).fold(0.0, f32::max) }
    }

    /// The ink of each pixel's first colour on its second.
    pub(crate) fn between(bounds: Bounds, pair: impl Fn(i32, i32) -> (Colour, Colour)) -> Self {
        let measure = |by: &dyn Fn(Colour, Colour) -> f32| {
            let mut values = Vec::with_capacity(bounds.area() as usize);
            for y in bounds.top..bounds.bottom {
                values.extend((bounds.left..bounds.right).map(|x| {
                    let (ink, paper) = pair(x, y);
                    if ink == paper { 0.0 } else { by(ink, paper) }
                }));
            }
            let peak = values.iter().copied().fold(0.0, f32::max);
            Self { bounds, values, peak }
        };
        let bright = measure(&|ink, paper| (ink.luma() - paper.luma()).abs());
        if bright.peak >= FAINTEST_LUMA { bright } else { measure(&|a, b| a.distance(b).into()) }
    }

    #[inline]
    pub(crate) fn at(&self, x: i32, y: i32) -> f32 {
        let Bounds { left, top, right, bottom } = self.bounds;
        if x < left || x >= right || y < top || y >= bottom {
            return 0.0;
        }
        self.values[((y - top) * (right - left) + x - left) as usize]
    }

    /// Strengthens pale words to match the strong ones in the same line.
    pub(crate) fn levelled(mut self) -> Self {
        /// Ink paler than this, of 255, is a highlight or noise, and stays pale.
        const PALEST: f32 = 70.0;
        let (width, reach) = (self.bounds.width() as usize, self.bounds.height() as usize / 2);
        let mut peaks = vec![0.0_f32; width];
        for row in self.values.chunks_exact(width.max(1)) {
            peaks.iter_mut().zip(row).for_each(|(peak, value)| *peak = peak.max(*value));
        }
        let gain = |x: usize| {
            let near = peaks[x.saturating_sub(reach)..(x + reach + 1).min(width)].iter();
            self.peak / near.copied().fold(PALEST.min(self.peak).max(1.0), f32::max)
        };
        let gains: Vec<f32> = (0..width).map(gain).collect();
        self.values.iter_mut().zip(gains.iter().cycle()).for_each(|(value, gain)| *value *= gain);
        self
    }

    fn row(&self, y: i32, left: i32, width: i32) -> &[f32] {
        let start = (y - self.bounds.top) * self.bounds.width() + left - self.bounds.left;
        &self.values[start as usize..(start + width) as usize]
    }

    fn is_stroke(&self, x: i32, y: i32) -> bool {
        self.at(x, y) > STROKE * self.peak
    }

    /// How many pixels of a column belong to strokes.
    pub(crate) fn strokes_in_column(&self, x: i32) -> usize {
        (self.bounds.top..self.bounds.bottom).filter(|&y| self.is_stroke(x, y)).count()
    }

    pub(crate) fn has_stroke_in_row(&self, y: i32) -> bool {
        (self.bounds.left..self.bounds.right).any(|x| self.is_stroke(x, y))
    }

    /// The smallest box around the strokes.
    pub(crate) fn tight(&self) -> Option<Bounds> {
        self.tight_within(self.bounds)
    }

    /// The smallest box around the strokes in an area.
    pub(crate) fn tight_within(&self, area: Bounds) -> Option<Bounds> {
        let strokes = area.points().filter(|&(x, y)| self.is_stroke(x, y));
        Bounds::around(strokes.map(|(x, y)| Bounds::pixel(x, y)))
    }

    /// The best of the places in `other` that this ink can take without leaving `within`.
    pub(crate) fn fit(&self, other: &Self, within: Bounds) -> Option<Fit> {
        let (own, within) = (self.bounds, within.clip(other.bounds));
        let count = self.values.len() as f32;
        let sum: f32 = self.values.iter().sum();
        let spread = dot(&self.values, &self.values) - sum * sum / count;
        let mut best: Option<Fit> = None;
        for y in within.top - own.top..=within.bottom - own.bottom {
            for x in within.left - own.left..=within.right - own.right {
                let (mut product, mut total, mut squares) = (0.0, 0.0, 0.0);
                for row in own.top..own.bottom {
                    let theirs = other.row(row + y, own.left + x, own.width());
                    product += dot(self.row(row, own.left, own.width()), theirs);
                    squares += dot(theirs, theirs);
                    total += lanes(theirs, theirs, |value, _| value);
                }
                let spreads = spread * (squares - total * total / count);
                let likeness = (product - sum * total / count) / spreads.max(1.0).sqrt();
                if best.is_none_or(|best| likeness > best.likeness) {
                    best = Some(Fit { shift: Shift { x, y }, likeness });
                }
            }
        }
        best
    }

    /// The most ink, in full pixels, by which the two differ within the width of about one letter.
    /// Half a pixel of sideways movement, and noise of a fifth of full ink, do not count.
    pub(crate) fn worst_difference(&self, other: &Self, shift: Shift) -> f32 {
        const NOISE: f32 = 0.2;
        let theirs = |x, y| other.at(x + shift.x, y + shift.y);
        let energy = |ink: &dyn Fn(i32, i32) -> f32| {
            self.bounds.points().map(|(x, y)| ink(x, y).powi(2)).sum::<f32>().max(1.0)
        };
        let gain = (energy(&|x, y| self.at(x, y)) / energy(&theirs)).sqrt();
        let Bounds { left, top, right, bottom } = self.bounds;
        let excess = |x, y| {
            let (own, seen) = (self.at(x, y), theirs(x, y) * gain);
            let near = [own, own.midpoint(self.at(x - 1, y)), own.midpoint(self.at(x + 1, y))];
            let (low, high) =
                (near[0].min(near[1]).min(near[2]), near[0].max(near[1]).max(near[2]));
            ((low - seen).max(seen - high) / self.peak.max(1.0) - NOISE).max(0.0)
        };
        let columns: Vec<f32> =
            (left + 1..right - 1).map(|x| (top..bottom).map(|y| excess(x, y)).sum()).collect();
        let letter = (self.bounds.height() as usize / 2).clamp(1, columns.len().max(1));
        columns.windows(letter).map(|window| window.iter().sum()).fold(0.0, f32::max)
    }
}

/// The colour of the text in a box. Its hue is the mean over the box, which survives JPEG and
/// coloured antialiasing; its strength is that of the fullest pixels.
pub(crate) struct TextColour {
    background: Colour,
    /// The sum of the box's departures from its background.
    total: [f32; 3],
    /// The share of that which one full pixel has.
    gain: f32,
    /// The mean of its fullest pixels. Compression tints these, but in another way than the box's mean.
    pub(crate) fullest: Colour,
}

impl TextColour {
    pub(crate) fn of(image: &RgbImage, bounds: Bounds, background: Colour) -> Self {
        let mut total = [0.0; 3];
        let mut offsets: Vec<[f32; 3]> = Vec::new();
        for (x, y) in bounds.grow(1, 1).points() {
            let pixel = Colour::at(image, x, y);
            let offset = [0, 1, 2].map(|c| f32::from(pixel.0[c]) - f32::from(background.0[c]));
            total = [0, 1, 2].map(|c| total[c] + offset[c]);
            offsets.push(offset);
        }
        let largest = |offset: [f32; 3]| offset.map(f32::abs).into_iter().fold(0.0, f32::max);
        let by_luma = luma(total).abs() > 0.3 * largest(total);
        let strength = |offset| if by_luma { luma(offset).abs() } else { largest(offset) };
        let mut strengths: Vec<f32> = offsets.iter().copied().map(strength).collect();
        // The top few pixels in a hundred are inside strokes; the very top one may be noise.
        let rank = strengths.len() - 1 - strengths.len() / 60;
        let full = *strengths.select_nth_unstable_by(rank, f32::total_cmp).1;
        let pixels = bounds.grow(1, 1).points().zip(offsets).filter(|it| strength(it.1) >= full);
        let fullest = Colour::mean(pixels.map(|((x, y), _)| Colour::at(image, x, y)));
        Self { background, total, gain: full / strength(total).max(1.0), fullest }
    }

    pub(crate) fn colour(&self) -> Colour {
        self.colour_in_strokes_of(self)
    }

    /// Its colour if its strokes have the same area as another's. A stroke that moves by part of a
    /// pixel, or is compressed, has paler pixels but as much ink in all.
    pub(crate) fn colour_in_strokes_of(&self, other: &Self) -> Colour {
        let channel = |c: usize| f32::from(self.background.0[c]) + self.total[c] * other.gain;
        Colour([0, 1, 2].map(|c| channel(c).round() as u8))
    }
}

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    lanes(a, b, |a, b| a * b)
}

/// Sums in eight lanes, which the compiler turns into vector instructions.
#[inline]
pub(crate) fn lanes(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, rest_a), (b, rest_b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f32>() + rest_a.iter().zip(rest_b).map(|(a, b)| term(*a, *b)).sum::<f32>()
}
