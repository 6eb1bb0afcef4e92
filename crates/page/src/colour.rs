use std::fmt;

use image::RgbImage;
use moxcms::{Oklab, Rgb, TransferCharacteristics};

use crate::bounds::Bounds;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Colour(pub(crate) [u8; 3]);

impl Colour {
    /// The pixel at a point, or the nearest one.
    #[inline]
    pub(crate) fn at(image: &RgbImage, x: i32, y: i32) -> Self {
        let x = x.clamp(0, image.width().cast_signed() - 1) as usize;
        let y = y.clamp(0, image.height().cast_signed() - 1) as usize;
        let start = (y * image.width() as usize + x) * 3;
        let raw = image.as_raw();
        Self([raw[start], raw[start + 1], raw[start + 2]])
    }

    /// The largest difference in any channel, of 255.
    #[inline]
    pub(crate) fn distance(self, other: Self) -> u8 {
        let [a, b] = [self.0, other.0];
        a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
    }

    /// How far it is from a grey, of 255.
    pub(crate) fn chroma(self) -> u8 {
        let [red, green, blue] = self.0;
        red.max(green).max(blue) - red.min(green).min(blue)
    }

    /// Like [`Colour::distance`], but hue counts for a `1 / smear` part, as it must after JPEG.
    pub(crate) fn smeared_distance(self, other: Self, smear: u8) -> u8 {
        (self.distance(other) / smear).max((self.luma() - other.luma()).abs() as u8)
    }

    /// Brightness, which JPEG keeps sharp while it smears hue.
    #[inline]
    pub(crate) fn luma(self) -> f32 {
        luma(self.0.map(f32::from))
    }

    /// How far its hue and saturation are from another's, whatever their brightness. Thin or
    /// compressed strokes have less of the same tint, so up to half of it may be lacking.
    pub(crate) fn tint_distance(self, other: Self) -> f32 {
        let tint = |it: Self| it.0.map(|channel| f32::from(channel) - it.luma());
        let length = |it: [f32; 3]| it.iter().map(|channel| channel * channel).sum::<f32>().sqrt();
        let [mut weak, mut strong] = [tint(self), tint(other)];
        if length(weak) > length(strong) {
            std::mem::swap(&mut weak, &mut strong);
        }
        let share = (length(weak) / length(strong).max(1.0)).max(0.5);
        length([0, 1, 2].map(|c| weak[c] - strong[c] * share))
    }

    /// Whether people would call the two by different names: red and amber, or blue and grey, but not
    /// two greens. Brightness is left aside, and so is the weaker tint of a thin stroke.
    pub(crate) fn has_other_name(self, other: Self) -> bool {
        /// Of 255: the chroma below which a colour is a grey. Slate has up to 42.
        const GREY: u8 = 48;
        let [weak, strong] = [u8::min, u8::max].map(|pick| pick(self.chroma(), other.chroma()));
        strong >= GREY
            && (weak <= strong / 4
                || weak < GREY && strong - weak >= GREY + GREY / 2
                || !self.has_hue_of(other))
    }

    pub(crate) fn has_hue_of(self, other: Self) -> bool {
        /// The cosine of 33 degrees. Red is 38 from amber; green is 30 from teal, and blue 22 from indigo.
        const SAME_HUE: f32 = 0.8387;
        let ([a, b], [c, d]) = (self.hue(), other.hue());
        a * c + b * d >= SAME_HUE * ((a * a + b * b) * (c * c + d * d)).sqrt()
    }

    /// Whether the two have different names, or one is light and the other dark.
    pub(crate) fn is_plainly_other(self, other: Self) -> bool {
        /// Of 255.
        const OTHER_BRIGHTNESS: f32 = 100.0;
        self.has_other_name(other) || (self.luma() - other.luma()).abs() >= OTHER_BRIGHTNESS
    }

    /// How far apart the two look, in Oklab. At about 0.02 the eye can just tell them apart side by side.
    pub(crate) fn perceived_distance(self, other: Self) -> f32 {
        let oklab = |it: Self| {
            let linear =
                |it: u8| TransferCharacteristics::Srgb.linearize(f64::from(it) / 255.0) as f32;
            let [red, green, blue] = it.0.map(linear);
            Oklab::from_linear_rgb(Rgb::new(red, green, blue))
        };
        oklab(self).euclidean_distance(oklab(other))
    }

    /// Its direction from grey on the colour wheel.
    fn hue(self) -> [f32; 2] {
        let [red, green, blue] = self.0.map(f32::from);
        [2.0 * red - green - blue, 3.0_f32.sqrt() * (green - blue)]
    }

    /// The colour that most pixels in a box are near to.
    pub(crate) fn commonest(image: &RgbImage, area: Bounds) -> Self {
        let mut colours: Vec<Self> = area.points().map(|(x, y)| Self::at(image, x, y)).collect();
        let coarse = |colour: &Self| colour.0.map(|channel| channel / 16);
        colours.sort_unstable_by_key(coarse);
        let most =
            colours.chunk_by_mut(|a, b| coarse(a) == coarse(b)).max_by_key(|alike| alike.len());
        most.map(Self::median).unwrap_or_default()
    }

    pub(crate) fn mean(colours: impl Iterator<Item = Self>) -> Self {
        let (mut sums, mut count) = ([0_u32; 3], 0);
        for colour in colours {
            (sums, count) = ([0, 1, 2].map(|c| sums[c] + u32::from(colour.0[c])), count + 1);
        }
        Self(sums.map(|sum| ((sum + count / 2) / count.max(1)) as u8))
    }

    pub(crate) fn median(colours: &mut [Self]) -> Self {
        if colours.is_empty() {
            return Self::default();
        }
        let middle = colours.len() / 2;
        Self(
            [0, 1, 2]
                .map(|c| colours.select_nth_unstable_by_key(middle, |colour| colour.0[c]).1.0[c]),
        )
    }

    /// The colour behind the text in a box, judged from the pixels just outside it. Its top row
    /// has a say too, since that is mostly blank and the box may stand on a rule.
    pub(crate) fn behind(image: &RgbImage, bounds: Bounds) -> Self {
        let mut colours = Self::ring(image, bounds);
        colours.extend((bounds.left..bounds.right).map(|x| Self::at(image, x, bounds.top)));
        Self::median(&mut colours)
    }

    pub(crate) fn ring(image: &RgbImage, bounds: Bounds) -> Vec<Self> {
        let Bounds { left, top, right, bottom } = bounds.grow(1, 1);
        let across = (left..right).flat_map(|x| [(x, top), (x, bottom - 1)]);
        let down = (top..bottom).flat_map(|y| [(left, y), (right - 1, y)]);
        across.chain(down).map(|(x, y)| Self::at(image, x, y)).collect()
    }

    /// How far any pixel in a box is from this colour.
    pub(crate) fn contrast(self, image: &RgbImage, bounds: Bounds) -> u8 {
        let points = bounds.clip(Bounds::of(image)).points();
        points.map(|(x, y)| self.distance(Self::at(image, x, y))).max().unwrap_or(0)
    }
}

#[inline]
pub(crate) fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}
