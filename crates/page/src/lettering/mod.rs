//! Reads a few words in a known place with a small neural network. Unlike Tesseract, it says how likely
//! any other spelling is, and which weight, slant and class of typeface the letters have.
//!
//! `crates/page/training` makes the network. Its input and outputs are fixed there.

mod network;
mod spelling;
mod style;
mod symbol;

use std::ops::Range;

use image::imageops::{self, FilterType};
use image::{GrayImage, Luma, RgbImage};

use self::network::{Frame, HEIGHT, STRIDE};
pub(crate) use self::spelling::{ICON, Letter, is_readable};
pub(crate) use self::style::{Style, Typeface};
pub(crate) use self::symbol::{SURE_OF_SYMBOL, Way, symbol_at};
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::ink::Ink;

/// The size of type that the network reads best, in the pixels of its input.
const TYPE_SIZE: f32 = 22.0;
/// In ems: how far above and below the words ink is kept, for accents and underlines.
const REACH: f32 = 0.3;
/// The columns of blank at each end of the input.
const BLANK: usize = 8;
/// Longer words are read as far as this many columns, which is about 300 characters.
const MOST_COLUMNS: f32 = 3600.0;

/// What the network made of one row of a picture, from left to right.
pub(crate) struct Lettering {
    frames: Vec<Frame>,
    /// In the picture's pixels: the middle of the first frame, and the step to the next.
    start: f32,
    step: f32,
}

/// About the size of type in which a text fills a tight box.
pub(crate) fn em_of_text(bounds: Bounds, text: &str) -> f32 {
    let is_low = text.chars().all(|it| "acegmnopqrsuvwxyz.,-:".contains(it));
    let descends = text.contains(|it| "gjpqy()[]@_".contains(it));
    bounds.height() as f32 / (if is_low { 0.54 } else { 0.74 } + if descends { 0.2 } else { 0.0 })
}

impl Lettering {
    /// Reads a tight box alone, in which there is something like `text`.
    pub(crate) fn of_text(image: &RgbImage, words: Bounds, text: &str) -> Self {
        Self::of(image, words, em_of_text(words, text), 0.15)
    }

    /// Reads `words`, a tight box around type of about `em` pixels, and `margin` ems to either side.
    pub(crate) fn of(image: &RgbImage, words: Bounds, em: f32, margin: f32) -> Self {
        let height = (em * HEIGHT as f32 / TYPE_SIZE).round().max(4.0) as i32;
        let zoom = HEIGHT as f32 / height as f32;
        let top = (words.top + words.bottom - height).div_euclid(2);
        let mut area = Bounds { top, bottom: top + height, ..words }.grow((margin * em) as i32, 0);
        area.right = area.right.clamp(area.left + 1, area.left + (MOST_COLUMNS / zoom) as i32 + 1);
        let kept = area.clip(words.grow(area.width(), (REACH * em) as i32)).clip(Bounds::of(image));
        let ink = Ink::at_strength_of(words, image, kept, Colour::behind(image, words));
        let level = |x: u32, y: u32| {
            let value = ink.at(area.left + x.cast_signed(), area.top + y.cast_signed());
            Luma([(255.0 * value / ink.peak.max(1.0)).round() as u8])
        };
        let cutting = GrayImage::from_fn(area.width() as u32, height as u32, level);
        let columns = (area.width() as f32 * zoom).round().max(1.0) as usize;
        let scaled =
            imageops::resize(&cutting, columns as u32, HEIGHT as u32, FilterType::Triangle);
        let width = (columns + 2 * BLANK).next_multiple_of(STRIDE);
        let mut strip = vec![0.0; HEIGHT * width];
        for (row, own) in strip.chunks_exact_mut(width).zip(scaled.chunks_exact(columns)) {
            row[BLANK..].iter_mut().zip(own).for_each(|(to, &it)| *to = f32::from(it) / 255.0);
        }
        let pixel = area.width() as f32 / columns as f32;
        Self {
            frames: network::run(&strip),
            start: area.left as f32 + (STRIDE as f32 / 2.0 - BLANK as f32) * pixel,
            step: STRIDE as f32 * pixel,
        }
    }

    /// The column of the picture at the middle of a frame.
    fn column(&self, frame: usize) -> i32 {
        (self.start + frame as f32 * self.step).floor() as i32
    }

    /// The frames whose middles lie in the columns of a box.
    pub(crate) fn frames_in(&self, area: Bounds) -> Range<usize> {
        let frame = |x: i32| ((x as f32 - self.start) / self.step).ceil() as usize;
        frame(area.left).min(self.frames.len())..frame(area.right).min(self.frames.len())
    }
}
