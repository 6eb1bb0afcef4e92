//! Reads a pair's ink in the screenshot again with the network.

mod change;
mod span;

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::{Agreement, Pair};
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::ink::Ink;
use crate::lettering::{ICON, Letter, Lettering, Style, Way, em_of_text};
use crate::reading::text_of;
use crate::spelling::{counts, shared_share, skeleton};

/// The most misfit of a reading, for each character, with which it counts as legible.
const LEGIBLE: f32 = 0.35;
/// In ems: how far beside the words the screenshot is read, for a sign, an arrow or a further digit.
const MARGIN: f32 = 1.2;

/// The screenshot's row at a pair, and the part of it that stands for the page's words.
pub(super) struct Rereading<'a> {
    renderings: &'a Renderings,
    pair: &'a Pair,
    live: String,
    lettering: Lettering,
    letters: Vec<Letter>,
    /// Among the letters.
    own: Range<usize>,
    em: f32,
}

impl Renderings {
    /// The size of a pair's type in the render, in pixels.
    fn em_of(&self, pair: &Pair) -> f32 {
        let sizes = pair.words.iter().map(|&word| self.page.holder(word).size);
        sizes.fold(1.0, f32::max) * self.page.scale as f32
    }

    /// The page's own ink at a pair, read as the screenshot's is.
    pub(super) fn own_lettering(&self, pair: &Pair) -> Lettering {
        Lettering::of(
            &self.page.render,
            pair.render,
            self.em_of(pair),
            margin_of(&self.page.text(&pair.words)),
        )
    }
}

/// In ems: how much is read beside words that are not in dispute.
fn margin_of(text: &str) -> f32 {
    if text.contains(char::is_numeric) { MARGIN } else { MARGIN / 4.0 }
}

/// Whether a letter is part of a word or a number, unlike punctuation and icons.
fn is_text(letter: &Letter) -> bool {
    counts(letter.read) || "+-".contains(letter.read)
}

fn spell(letters: &[Letter]) -> String {
    let text: String = letters.iter().map(|it| it.read).filter(|&it| it != ICON).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The number of characters to add and to drop, to make one text of the other.
fn edit_distance(a: &str, b: &str) -> usize {
    let [a, b] = [a, b].map(|it| skeleton(it).chars().collect::<Vec<char>>());
    let ops = similar::capture_diff_slices(Algorithm::Myers, &a, &b);
    let changes = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.map(|op| op.old_range().len() + op.new_range().len()).sum()
}

impl<'a> Rereading<'a> {
    /// `is_claimed` tells whether a pixel of the screenshot belongs to another pair.
    pub(super) fn new(
        renderings: &'a Renderings,
        pair: &'a Pair,
        is_claimed: &dyn Fn(Bounds) -> bool,
    ) -> Self {
        let (live, read) = (renderings.page.text(&pair.words), text_of(pair.read(renderings)));
        let (ink, own_em) = (pair.longer.unwrap_or(pair.source), renderings.em_of(pair));
        let at_size = |em: f32| {
            // The box that was found may have only a part of the words.
            let lacking = (pair.render.width() as f32 / own_em - ink.width() as f32 / em).max(0.0);
            let margin = match pair.agreement {
                Agreement::Same => margin_of(&live),
                _ => MARGIN + lacking.min(8.0),
            };
            let lettering = Lettering::of(&renderings.source.pixels, ink, em, margin);
            let letters = lettering.letters();
            let mut it =
                Self { renderings, pair, live: live.clone(), lettering, letters, own: 0..0, em };
            it.own = it.likeliest_span(is_claimed);
            it
        };
        let em = em_of_text(ink, if read.is_empty() { &live } else { &read });
        match (em / own_em).ln().abs() {
            ..0.2 => at_size(own_em),
            _ => {
                let first = at_size(em);
                let is_doubtful = !first.is_legible() || skeleton(&first.said()) != skeleton(&live);
                let second = is_doubtful.then(|| at_size(own_em));
                second.filter(|it| it.doubt() < first.doubt()).unwrap_or(first)
            }
        }
    }

    fn said(&self) -> String {
        spell(&self.letters[self.own.clone()])
    }

    /// The frames of the letters, and room for one more on either side if nothing was read there.
    fn frames(&self) -> Range<usize> {
        const ROOM: usize = 2;
        let is_inked = |it: &&Letter| it.read != ' ';
        let before = self.letters[..self.own.start].iter().rfind(is_inked);
        let after = self.letters[self.own.end..].iter().find(is_inked);
        let boxed = self.lettering.frames_in(self.pair.source);
        let own = self.letters[self.own.clone()].iter().filter(is_inked);
        let own =
            own.fold(boxed, |all, it| all.start.min(it.frames.start)..all.end.max(it.frames.end));
        let start = own.start.saturating_sub(ROOM).max(before.map_or(0, |it| it.frames.end));
        start..(own.end + ROOM).min(after.map_or(usize::MAX, |it| it.frames.start)).max(start)
    }

    fn misfit(&self, text: &str) -> f32 {
        self.lettering.misfit(self.frames(), text)
    }

    /// The misfit of what was read, for each character.
    fn doubt(&self) -> f32 {
        let said = self.said();
        if said.contains(counts) {
            self.misfit(&said) / (1 + said.chars().count()) as f32
        } else {
            f32::INFINITY
        }
    }

    fn is_legible(&self) -> bool {
        self.doubt() <= LEGIBLE
    }

    /// Whether the letters are the page's words, but for a slip or two.
    pub(super) fn has_found_words(&self) -> bool {
        shared_share(&self.said(), &self.live) >= 0.75
    }

    pub(super) fn style(&self) -> Option<Style> {
        self.has_found_words().then(|| self.lettering.style(self.bounds()))
    }

    /// The nearest thing that was read on either side of the letters and digits.
    pub(super) fn flanks(&self) -> [Option<Letter>; 2] {
        flanks(&self.letters, self.own.clone())
    }

    /// The pair's box, with the letters that were read beside it, and without an icon or another word at either end.
    pub(super) fn bounds(&self) -> Bounds {
        let (source, half) = (self.pair.source, (0.35 * self.em).ceil() as i32);
        let own = &self.letters[self.own.clone()];
        let mut text = own.iter().filter(|it| is_text(it));
        let Some(first) = text.next() else { return source };
        let last = text.next_back().unwrap_or(first);
        let is_icon = |it: char| {
            it == ICON || Way::of(it).is_some() && !self.live.contains(|own| Way::of(own).is_some())
        };
        let has_other = |side: Range<i32>| {
            self.letters
                .iter()
                .any(|it| (is_icon(it.read) || counts(it.read)) && side.contains(&it.x))
        };
        let mut area = source;
        if first.x < source.left - 1 || has_other(source.left..first.x) {
            area.left = first.x - half;
        }
        if last.x > source.right || has_other(last.x + 1..source.right) {
            area.right = last.x + half;
        }
        let pixels = &self.renderings.source.pixels;
        let tight = || Ink::of(pixels, area, Colour::behind(pixels, source)).tight();
        // In a word of two colours, the weaker one may not count as ink.
        let is_whole = |it: &Bounds| {
            it.height() as f32 >= 0.45 * self.em && 2 * it.width() >= last.x - first.x
        };
        (area != source).then(tight).flatten().filter(is_whole).unwrap_or(source)
    }
}

/// The nearest thing on either side of the letters and digits among `own`.
pub(super) fn flanks(letters: &[Letter], own: Range<usize>) -> [Option<Letter>; 2] {
    let has_text = |at: &usize| is_text(&letters[*at]);
    let (first, last) = (own.clone().find(has_text), own.rev().find(has_text));
    let is_inked = |it: &&Letter| it.read != ' ';
    [
        first.and_then(|at| letters[..at].iter().rfind(is_inked).cloned()),
        last.and_then(|at| letters[at + 1..].iter().find(is_inked).cloned()),
    ]
}
