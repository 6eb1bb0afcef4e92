//! The separate characters of a word, as the boxes between its blank columns.

use std::ops::Range;

use image::RgbImage;

use super::MARKED;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::Renderings;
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
        Self::inked_from(INKED, image, word, reach)
    }

    /// The boxes of a word's characters, if it can be cut into `count`. Small letters are joined by faint ink.
    pub(super) fn exactly(count: usize, image: &RgbImage, word: Bounds) -> Option<Vec<Bounds>> {
        let mut cuts = [INKED, 0.45, 0.6]
            .into_iter()
            .map(|share| Self::inked_from(share, image, word, 0).boxes);
        cuts.find(|boxes| boxes.len() == count)
    }

    fn inked_from(share: f32, image: &RgbImage, word: Bounds, reach: i32) -> Self {
        let paper = Colour::behind(image, word);
        let least = share * Ink::of(image, word, paper).peak.max(1.0);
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

    /// The greatest share of a box's width that one of its rows has ink in.
    pub(super) fn fullest_row(&self, area: Bounds) -> f32 {
        let rows = (area.top..area.bottom).map(|top| Bounds { top, bottom: top + 1, ..area });
        rows.map(|row| self.cover(row)).fold(0.0, f32::max)
    }
}

/// If a line strikes a text through in only one picture, whether that is the render.
pub(super) fn is_struck_in_one(
    renderings: &Renderings,
    source: Bounds,
    render: Bounds,
) -> Option<bool> {
    // How much of a text's width its fullest middle row takes.
    let strike = |image, text: Bounds| {
        Letters::of(image, text, 0).fullest_row(text.grow(0, -text.height() / 4))
    };
    if render.width() < 2 * render.height() {
        return None;
    }
    let (wanted, seen) =
        (strike(&renderings.source.pixels, source), strike(&renderings.page.render, render));
    (wanted.max(seen) >= 0.99 && wanted.min(seen) <= 0.75).then_some(seen > wanted)
}

/// Whether an upright line runs through a box of the size of a letter, and on for as much above or below it.
pub(super) fn has_rule_through(image: &RgbImage, letter: Bounds, paper: Colour) -> bool {
    let is_line = |x: i32, mut rows: Range<i32>| {
        rows.all(|y| Colour::at(image, x, y).distance(paper) >= MARKED)
    };
    let (middle, height) = (letter.middle(), letter.height());
    (letter.left..letter.right).any(|x| {
        is_line(x, middle..letter.bottom + height) || is_line(x, letter.top - height..middle)
    })
}
