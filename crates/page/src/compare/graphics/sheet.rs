//! One of the two pictures without its text, at about one pixel to a CSS pixel.

use image::RgbImage;

use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::source::shrunk;

pub(super) struct Sheet {
    pub(super) image: RgbImage,
    /// The same before its text was painted out.
    pub(super) with_text: RgbImage,
    /// For each pixel, how far it is from the one to its left or the one above.
    steps: Vec<u8>,
    /// Where text was painted out.
    erased: Vec<Bounds>,
    erased_index: BoxIndex,
    /// Its pixels to a CSS pixel.
    unit: f64,
    /// Whether either picture is compressed. Both are read with the same thresholds.
    pub(super) lossy: bool,
}

impl Sheet {
    /// `text` is in the picture's pixels, of which `shrink` go to one of the sheet's.
    pub(super) fn new(
        picture: &RgbImage,
        text: &[Bounds],
        shrink: i32,
        unit: f64,
        lossy: bool,
    ) -> Self {
        let mut image = shrunk(picture, shrink.cast_unsigned());
        let (whole, with_text) = (Bounds::of(&image), image.clone());
        let erased: Vec<Bounds> =
            text.iter().map(|it| it.shrunk(shrink).grow(1, 1).clip(whole)).collect();
        let papers: Vec<Colour> = erased.iter().map(|&it| paper(&image, it, lossy)).collect();
        for (&bounds, paper) in erased.iter().zip(papers) {
            // Faint tails of letters and ripples of compression reach further than their strokes.
            let faint = paper.contrast(&image, bounds) / 3;
            let fringe = if lossy { 3 } else { 1 };
            for (x, y) in bounds.grow(fringe, fringe).clip(whole).points() {
                let here = Colour::at(&image, x, y);
                let is_rule = || {
                    [(x - 4, y), (x + 4, y)]
                        .iter()
                        .all(|&(x, y)| here.distance(Colour::at(&image, x, y)) <= 2)
                };
                if bounds.contains(Bounds::pixel(x, y))
                    || here.distance(paper) <= faint && !is_rule()
                {
                    image.put_pixel(x.cast_unsigned(), y.cast_unsigned(), paper.0.into());
                }
            }
        }
        let (raw, stride) = (image.as_raw(), image.width() as usize * 3);
        let step = |at: usize| {
            let apart = |from: usize| {
                (0..3).map(|c| raw[at + c].abs_diff(raw[from + c])).max().unwrap_or(0)
            };
            apart(if at.is_multiple_of(stride) { at } else { at - 3 })
                .max(apart(at.checked_sub(stride).unwrap_or(at)))
        };
        let steps = (0..raw.len()).step_by(3).map(step).collect();
        Self {
            image,
            with_text,
            steps,
            erased_index: BoxIndex::new(erased.iter().copied()),
            erased,
            unit,
            lossy,
        }
    }

    pub(super) fn bounds(&self) -> Bounds {
        Bounds::of(&self.image)
    }

    /// A length in CSS pixels, in the sheet's.
    pub(super) fn px(&self, css: i32) -> i32 {
        (f64::from(css) * self.unit).round() as i32
    }

    /// A length in the sheet's pixels, in CSS pixels.
    pub(super) fn css(&self, length: i32) -> i32 {
        (f64::from(length) / self.unit).round() as i32
    }

    pub(super) fn at(&self, x: i32, y: i32) -> Colour {
        Colour::at(&self.image, x, y)
    }

    /// The point must be on the sheet.
    #[inline]
    pub(super) fn step(&self, x: i32, y: i32) -> u8 {
        self.steps[y as usize * self.image.width() as usize + x as usize]
    }

    /// The boxes of the text that was painted out in an area.
    pub(super) fn erased_in(&self, area: Bounds) -> impl Iterator<Item = Bounds> {
        self.erased_index.touching(area).map(|index| self.erased[index])
    }

    /// Whether a box is no more than the place where some text was painted out.
    pub(super) fn is_within_text(&self, bounds: Bounds) -> bool {
        self.erased_in(bounds).any(|text| text.grow(2, 2).contains(bounds))
    }
}

/// The background of the text in a box: what surrounds it, unless a close border does.
fn paper(image: &RgbImage, text: Bounds, lossy: bool) -> Colour {
    /// Of 255: how far compression tints the pixels beside letters.
    const SMEAR: u8 = 32;
    let around = Colour::median(&mut Colour::ring(image, text));
    if lossy {
        let mut ring = Colour::ring(image, text.grow(3, 3));
        let further = Colour::median(&mut ring);
        let is_even = 2 * ring.iter().filter(|it| it.distance(further) <= 8).count() > ring.len();
        if is_even && further.distance(around) <= SMEAR {
            return further;
        }
    }
    let like =
        text.points().filter(|&(x, y)| Colour::at(image, x, y).distance(around) <= 8).count();
    if 5 * like as i64 >= text.area() { around } else { Colour::commonest(image, text) }
}
