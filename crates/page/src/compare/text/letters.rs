//! The separate characters of a word, as the boxes between its blank columns.

use image::RgbImage;

use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::ink::Ink;

/// The share of the word's strongest ink from which a pixel counts. A hyphen may be split over two rows.
const INKED: f32 = 0.33;

pub(super) struct Letters {
    ink: Ink,
    least: f32,
    /// From left to right. Characters that touch share one.
    pub(super) boxes: Vec<Bounds>,
}

impl Letters {
    /// Those of a word, and those up to `reach` pixels to either side of it.
    pub(super) fn of(image: &RgbImage, word: Bounds, reach: i32) -> Self {
        let paper = Colour::behind(image, word);
        let least = INKED * Ink::of(image, word, paper).peak.max(1.0);
        let ink = Ink::of(image, word.grow(reach, 1), paper);
        let Bounds { left, top, right, bottom } = ink.bounds;
        let mut boxes: Vec<Bounds> = Vec::new();
        for x in left..right {
            let inked = (top..bottom).filter(|&y| ink.at(x, y) >= least);
            let Some(column) = Bounds::around(inked.map(|y| Bounds::pixel(x, y))) else { continue };
            match boxes.last_mut().filter(|last| last.right == x) {
                Some(last) => *last = last.union(column),
                None => boxes.push(column),
            }
        }
        Self { ink, least, boxes }
    }

    /// The share of an area's pixels that have ink.
    pub(super) fn cover(&self, area: Bounds) -> f32 {
        let inked = area.points().filter(|&(x, y)| self.ink.at(x, y) >= self.least);
        inked.count() as f32 / area.area().max(1) as f32
    }
}
