//! Finds the exact box of known words in a picture, by their shape. An icon beside them, a badge
//! around them and a rule below them stay outside that box.

use std::collections::BTreeSet;

use image::RgbImage;

use super::MARKED;
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::glyphs::Glyphs;
use crate::ink::Ink;
use crate::spans::{Span, blobs, connect};

/// The unlikeness up to which two pieces of ink are the same word, in any two upright fonts.
pub(super) const SAME_WORD: f32 = 0.16;
/// The share of the text's contrast from which a pixel belongs to a letter.
const LETTER_INK: f32 = 0.38;
/// The boxes nearest to the expected place that are compared.
const MOST_CANDIDATES: usize = 14;
/// In the picture's pixels.
const LARGE_TYPE: i32 = 24;

/// Words to look for.
pub(super) struct Wanted<'a> {
    pub(super) glyphs: &'a Glyphs,
    /// Their own size, at the place where they are expected.
    pub(super) expected: Bounds,
    /// Of 255.
    pub(super) contrast: f32,
    /// How far from that place they may be.
    pub(super) reach: Shift,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Found {
    pub(super) bounds: Bounds,
    /// Their unlikeness, and more if the proportions differ.
    pub(super) cost: f32,
}

pub(super) fn cost(wanted: &Glyphs, image: &RgbImage, bounds: Bounds) -> f32 {
    /// As a logarithm: fonts differ this much in width.
    const OTHER_FONT: f32 = 0.15;
    let there = Glyphs::of(image, bounds);
    let stretch = (there.aspect() / wanted.aspect()).ln().abs();
    wanted.unlikeness(&there) + 0.3 * (stretch - OTHER_FONT).max(0.0)
}

/// The box that is most like the wanted words, among those that are `allowed`.
pub(super) fn find(
    image: &RgbImage,
    wanted: &Wanted,
    allowed: impl Fn(Bounds) -> bool,
) -> Option<Found> {
    let Wanted { glyphs, expected, reach, .. } = *wanted;
    let margin =
        Shift { x: expected.height() + expected.width() / 3, y: 2 + expected.height() / 2 };
    let zone = expected.grow(reach.x + margin.x, reach.y + margin.y).clip(Bounds::of(image));
    if zone.is_empty() {
        return None;
    }
    // Inside a small badge, most of what surrounds the words is not their background.
    let mut papers =
        vec![Colour::behind(image, expected), Colour::commonest(image, expected.grow(1, 1))];
    papers.dedup_by(|a, b| a.distance(*b) < 16);
    let boxes: BTreeSet<[i32; 4]> = (papers.into_iter())
        .flat_map(|paper| candidates(&letters(image, zone, paper, wanted), expected))
        .map(|it| [it.left, it.top, it.right, it.bottom])
        .collect();
    let off = |it: &Bounds| {
        let across = (it.left - expected.left).abs().min((it.right - expected.right).abs());
        let across = across.min((it.centre() - expected.centre()).abs());
        Shift { x: across, y: (it.middle() - expected.middle()).abs() }
    };
    let mut boxes: Vec<Bounds> = (boxes.into_iter())
        .map(|[left, top, right, bottom]| Bounds::new(left, top, right, bottom))
        .filter(|it| {
            off(it).x <= reach.x + 2 && off(it).y <= reach.y + margin.y / 2 && allowed(*it)
        })
        .collect();
    let miss = |it: &Bounds| off(it).x + off(it).y + (it.width() - expected.width()).abs();
    boxes.sort_by_key(miss);
    let found = |bounds| Found { bounds, cost: cost(glyphs, image, bounds) };
    let rank = |it: &Found| it.cost + 0.01 * miss(&it.bounds) as f32 / expected.height() as f32;
    boxes.into_iter().take(MOST_CANDIDATES).map(found).min_by(|a, b| rank(a).total_cmp(&rank(b)))
}

/// The box of the letters in a box that was read, if that is far taller than `height` because it takes in
/// the badge around them. Otherwise it is the box itself.
pub(super) fn inside_badge(image: &RgbImage, read: Bounds, height: i32) -> Bounds {
    let inner = || {
        let fill = Colour::commonest(image, read);
        let is_filled =
            read.points().filter(|&(x, y)| Colour::at(image, x, y).distance(fill) <= 24).count();
        let ink = Ink::of(image, read, fill);
        let pieces = blobs(read, |x, y| ink.at(x, y) >= LETTER_INK * ink.peak.max(20.0));
        let is_inside = |it: &Bounds| it.top > read.top && it.bottom < read.bottom;
        let letters = Bounds::around(pieces.into_iter().map(|it| it.bounds).filter(is_inside))?;
        // The fill of a badge is not the colour above and below it.
        let outside = [read.top - 3, read.bottom + 2].map(|y| Colour::at(image, read.centre(), y));
        (outside.iter().all(|it| it.distance(fill) >= MARKED)
            && 5 * is_filled as i64 >= 2 * read.area()
            && 3 * (letters.height() - height).abs() <= height)
            .then_some(letters)
    };
    (3 * read.height() >= 4 * height).then(inner).flatten().unwrap_or(read)
}

/// The pieces of ink in a zone that could be letters of the wanted height, from left to right.
fn letters(image: &RgbImage, zone: Bounds, paper: Colour, wanted: &Wanted) -> Vec<Bounds> {
    let (ink, height) = (Ink::of(image, zone, paper), wanted.expected.height());
    let least = (LETTER_INK * ink.peak.min(wanted.contrast)).max(8.0);
    let mut spans = Vec::new();
    for y in zone.top..zone.bottom {
        Span { y, left: zone.left, right: zone.right }.keep(|x| ink.at(x, y) >= least, &mut spans);
    }
    // A rule that touches letters would join them to its frame.
    spans.retain(|span| span.right - span.left <= 5 * height / 2 + 2);
    let is_inside = |it: &Bounds| {
        (it.top > zone.top || zone.top == 0) && it.bottom < zone.bottom && it.height() <= 2 * height
    };
    let mut letters: Vec<Bounds> =
        connect(&spans).into_iter().map(|blob| blob.bounds).filter(is_inside).collect();
    letters.sort_by_key(|letter| letter.left);
    letters
}

/// Each run of whole words among the letters that is about as wide as expected.
fn candidates(letters: &[Bounds], expected: Bounds) -> Vec<Bounds> {
    let height = expected.height();
    let mut rows: Vec<Bounds> = Vec::new();
    let mut seeds: Vec<Bounds> =
        letters.iter().copied().filter(|it| 5 * it.height() >= 2 * height).collect();
    seeds.sort_by_key(|it| (it.height() - height).abs() + it.distance(expected) / 4);
    for seed in seeds {
        if !rows.iter().any(|row| (row.middle() - seed.middle()).abs() <= height / 3) {
            rows.push(seed);
        }
    }
    let mut found = Vec::new();
    for row in rows {
        let band = row.grow(0, 1 + height / 4);
        let mut words: Vec<Bounds> = Vec::new();
        let own: Vec<Bounds> = letters
            .iter()
            .copied()
            .filter(|it| (band.top..band.bottom).contains(&it.middle()))
            .collect();
        for (at, &letter) in own.iter().enumerate() {
            // Small print may follow large type at once. Unlike a comma, it has no large letter after it.
            let is_small_print = |word: Bounds| {
                let is_small = |it: &Bounds| 100 * it.height() < 45 * word.height();
                word.height() >= LARGE_TYPE
                    && own.get(at..at + 2).is_some_and(|it| it.iter().all(is_small))
                    && 4 * (word.bottom - letter.top) > word.height()
                    && 4 * (word.bottom - letter.bottom) < word.height()
            };
            let goes_on = |word: &&mut Bounds| {
                word.gap_across(letter) < (height / 4).max(2) && !is_small_print(**word)
            };
            match words.last_mut().filter(goes_on) {
                Some(word) => *word = word.union(letter),
                None => words.push(letter),
            }
        }
        for first in 0..words.len() {
            let mut whole = words[first];
            for &word in &words[first..] {
                let is_too_wide = 10 * whole.union(word).width() > 18 * expected.width() + 30;
                if whole.gap_across(word) > 3 * height / 2 || is_too_wide {
                    break;
                }
                whole = whole.union(word);
                // A 1 is a third as wide as another digit.
                let is_one_character =
                    expected.width() < height && 5 * (whole.height() - height).abs() <= height;
                let is_large_enough = is_one_character
                    || 2 * whole.width() + 4 >= expected.width() && 2 * whole.height() >= height;
                found.extend(is_large_enough.then_some(whole));
            }
        }
    }
    found
}
