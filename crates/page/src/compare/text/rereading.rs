//! Reads a pair's ink in the screenshot again with the network, and weighs each way in which that differs
//! from the page's words. A change counts only if it is far likelier than the page's spelling, and if the
//! page's own ink is not read with the same change.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::locate::SAME_WORD;
use super::{Agreement, Pair};
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::ink::Ink;
use crate::lettering::{ICON, Letter, Lettering, Style, Way, em_of_text};
use crate::reading::text_of;
use crate::spelling::{counts, folded, has_same_meaning, shared_share, skeleton};

/// As logarithms: how much likelier than the page's spelling a change must be. The first is for one that
/// Tesseract or the pixels bear out, and the last for one that Tesseract speaks against.
const BORNE_OUT: f32 = 3.0;
const ALONE: f32 = 8.0;
const CONTRADICTED: f32 = 10.0;
/// In pixels. Smaller type is read with more slips than its probabilities say.
const SMALL_TYPE: f32 = 10.5;
/// The most misfit of a reading, for each character, with which it counts as legible, and with which it
/// can make a change alone.
const LEGIBLE: f32 = 0.35;
const CLEAR: f32 = 0.16;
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

/// A word of the page beside a pair's.
#[derive(Clone, Copy)]
struct Neighbour<'a> {
    text: &'a str,
    touches: bool,
}

impl Neighbour<'_> {
    /// Whether some letters that were read with the pair's are this word's. `has` tells if it ends or starts so.
    fn explains(self, letters: &[Letter], has: fn(&str, &str) -> bool) -> bool {
        let part = spell(letters);
        has(self.text, &part) || self.touches && !part.contains(char::is_numeric)
    }
}

impl Renderings {
    /// The size of a pair's type in the render, in pixels.
    fn em_of(&self, pair: &Pair) -> f32 {
        let sizes = pair.words.iter().map(|&word| self.page.holder(word).size);
        sizes.fold(1.0, f32::max) * self.page.scale as f32
    }

    /// The page's own ink at a pair, read as the screenshot's is.
    pub(super) fn own_lettering(&self, pair: &Pair) -> Lettering {
        Lettering::of(&self.page.render, pair.render, self.em_of(pair), MARGIN)
    }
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
            let further = if pair.agreement == Agreement::Same { 0.0 } else { lacking.min(8.0) };
            let lettering = Lettering::of(&renderings.source.pixels, ink, em, MARGIN + further);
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

    /// The letters in the pair's box, and as many whole words around them as bring them nearest to the page's.
    fn likeliest_span(&self, is_claimed: &dyn Fn(Bounds) -> bool) -> Range<usize> {
        let (letters, source) = (&self.letters, self.pair.source);
        let slack = (self.em / 10.0).ceil() as i32;
        let first = letters.partition_point(|it| it.x < source.left - slack);
        let end = letters.partition_point(|it| it.x < source.right + slack).max(first);
        let is_free = |at: &usize| {
            letters[*at].read != ICON && !is_claimed(Bounds::pixel(letters[*at].x, source.middle()))
        };
        let before = first - (0..first).rev().take_while(is_free).count();
        let after = end + (end..letters.len()).take_while(is_free).count();
        let is_cut = |at: usize| {
            [before, after].contains(&at) || letters[at - 1..=at].iter().any(|it| it.read == ' ')
        };
        let spans = |starts: Vec<usize>, ends: Vec<usize>| {
            let spans = starts
                .into_iter()
                .flat_map(move |at| ends.clone().into_iter().map(move |end| at..end));
            spans.filter(|it| it.start < end && first < it.end && it.start < it.end)
        };
        let apart = |it: &Range<usize>| edit_distance(&spell(&letters[it.clone()]), &self.live);
        let moved = |it: &Range<usize>| it.start.abs_diff(first) + it.end.abs_diff(end);
        // The page's very words may also be fewer than the box holds, or run into the page's word beside them.
        let [previous, next] = self.neighbours();
        let may_start = |&at: &usize| {
            let from = (before..=at).rfind(|&it| is_cut(it)).unwrap_or(at);
            from == at
                || previous.is_some_and(|it| it.explains(&letters[from..at], |a, b| a.ends_with(b)))
        };
        let may_end = |&at: &usize| {
            let to = (at..=after).find(|&it| is_cut(it)).unwrap_or(at);
            to == at
                || next.is_some_and(|it| it.explains(&letters[at..to], |a, b| a.starts_with(b)))
        };
        let length = skeleton(&self.live).chars().count();
        let parts = spans(
            (before..end).filter(may_start).collect(),
            (first..=after).filter(may_end).collect(),
        );
        let exact = parts.filter(|it| it.len() >= length && apart(it) == 0).min_by_key(moved);
        let cuts =
            |range: std::ops::RangeInclusive<usize>| range.filter(|&at| is_cut(at)).collect();
        let nearest = || {
            spans(cuts(before..=first), cuts(end..=after)).min_by_key(|it| (apart(it), moved(it)))
        };
        let mut span = exact.or_else(nearest).unwrap_or(first..end);
        // Small print or a rule beside the words is read as punctuation.
        while span.end > end && !counts(letters[span.end - 1].read) {
            span.end -= 1;
        }
        span
    }

    /// The page's words before and after the pair's, if they are close by.
    fn neighbours(&self) -> [Option<Neighbour<'a>>; 2] {
        let (page, Pair { words, render, .. }) = (&self.renderings.page, self.pair);
        [words[0].checked_sub(1), words.last().map(|it| it + 1)].map(|it| {
            let word = page.words.get(it?)?;
            let gap = word.bounds.distance(*render);
            (gap <= render.height())
                .then(|| Neighbour { text: &word.text, touches: 5 * gap <= render.height() })
        })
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

    /// Whether the letters go on to the end of what was read, so that there may be more of them.
    fn may_go_on(&self) -> bool {
        let own = &self.letters[self.own.clone()];
        own.iter().any(|it| counts(it.read) && self.lettering.is_at_end(it))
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
        let mut text = own.iter().filter(|it| counts(it.read) || "+-".contains(it.read));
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
        let is_whole = |it: &Bounds| it.height() as f32 >= 0.45 * self.em;
        (area != source).then(tight).flatten().filter(is_whole).unwrap_or(source)
    }

    /// The page's text with those differences of the reading that are each `needed` likelier.
    fn advice(&self, needed: f32) -> String {
        let [live, said]: [Vec<char>; 2] =
            [&self.live, &self.said()].map(|it| it.chars().collect());
        let ops = similar::capture_diff_slices(Algorithm::Myers, &live, &said);
        let changes = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
        let mut edits: Vec<_> = changes.map(|op| (op.old_range(), op.new_range())).collect();
        let changed: usize = edits.iter().map(|(old, new)| old.len().max(new.len())).sum();
        let swaps = (0..live.len()).filter(|&at| said.get(at) != Some(&live[at]));
        if 2 * changed > live.len().max(said.len()) + 1 {
            edits = vec![(0..live.len(), 0..said.len())];
        } else if live.len() == said.len() && swaps.clone().count() <= changed {
            // The shortest edit of "695" into "655" may drop the 9 and add a 5, and neither is a slip alone.
            edits = swaps.map(|at| (at..at + 1, at..at + 1)).collect();
        }
        let (best, mut advice) = (self.misfit(&self.said()), live.clone());
        for (old, new) in edits.into_iter().rev() {
            let undone = [&said[..new.start], &live[old.clone()], &said[new.end..]].concat();
            if self.misfit(&String::from_iter(undone)) - best >= needed {
                advice.splice(old, said[new].iter().copied());
            }
        }
        // Small print or a rule after the words is read as dots.
        while advice.last() == Some(&'.') && live.last() != Some(&'.') {
            advice.pop();
        }
        String::from_iter(advice)
    }

    /// `pixels_differ` tells that the page has the screenshot's font, and yet other pixels here.
    pub(super) fn agreement(&self, pixels_differ: bool) -> Agreement {
        let (renderings, pair, live, said) = (self.renderings, self.pair, &self.live, self.said());
        let lead = self.misfit(live) - self.misfit(&said);
        if has_same_meaning(&said, live) || lead < BORNE_OUT && self.is_legible() {
            return Agreement::Same;
        }
        let first = text_of(pair.read(renderings));
        let is_contradicted = pair.agreement == Agreement::Same && !pixels_differ;
        let is_borne_out = |advice: &str| {
            let apart = edit_distance(&first, advice);
            pixels_differ || apart <= first.len() / 5 && apart < edit_distance(&first, live)
        };
        let needed = if is_contradicted { CONTRADICTED } else { ALONE };
        // Compression blurs a comma or a tail alike for both readers.
        let least = if renderings.source.lossy { 2.0 * BORNE_OUT } else { BORNE_OUT };
        let advice = Some(self.advice(least)).filter(|it| is_borne_out(it)).unwrap_or_else(|| {
            self.advice(if self.em < SMALL_TYPE { 2.0 * needed } else { needed })
        });
        // Tesseract reads letters well, and is weak at signs, digits and accents.
        let has_other_letters = !live.contains(char::is_numeric) && folded(&advice) != folded(live);
        let has_icon = self.letters[self.own.clone()].iter().any(|it| it.read == ICON);
        // Where the page's own words are cut off, covered or crowded, the screenshot's are so too.
        let is_misread_in_page = || {
            let own = renderings.own_lettering(pair);
            let (area, mut letters) =
                (pair.render.grow((self.em / 10.0).ceil() as i32, 0), own.letters());
            letters.retain(|it| (area.left..area.right).contains(&it.x));
            let frames = own.frames_in(area);
            let misfit = own.misfit(frames.clone(), live);
            if has_same_meaning(&spell(&letters), live) {
                return false;
            }
            misfit > own.misfit(frames, &advice)
                || misfit > needed + 0.3 * live.len() as f32 && !is_borne_out(&advice)
        };
        let is_clear = self.doubt() <= CLEAR || lead >= 3.0 * needed;
        let is_changed = !has_same_meaning(&advice, live)
            && advice.contains(counts)
            && self.is_legible()
            && !(is_contradicted && has_other_letters)
            && (is_borne_out(&advice) || !has_icon && is_clear && !self.may_go_on())
            && !(pair.on_one_row && is_misread_in_page());
        if is_changed {
            Agreement::Changed(advice)
        } else if pair.agreement == Agreement::Same
            || pair.cost <= SAME_WORD
            || lead < ALONE && self.is_legible()
        {
            Agreement::Same
        } else {
            Agreement::Unsure
        }
    }
}

/// The nearest thing on either side of the letters and digits among `own`.
pub(super) fn flanks(letters: &[Letter], own: Range<usize>) -> [Option<Letter>; 2] {
    let is_text = |at: &usize| counts(letters[*at].read) || "+-".contains(letters[*at].read);
    let (first, last) = (own.clone().find(is_text), own.rev().find(is_text));
    let is_inked = |it: &&Letter| it.read != ' ';
    [
        first.and_then(|at| letters[..at].iter().rfind(is_inked).cloned()),
        last.and_then(|at| letters[at + 1..].iter().find(is_inked).cloned()),
    ]
}
