//! Lines up the words of each bound stretch, and finds each one's own ink in the screenshot.

use std::ops::Range;

use similar::{Algorithm, DiffOp};

use super::bind::Stretch;
use super::locate::{self, Found, SAME_WORD, Wanted};
use super::wording::SURE;
use crate::bounds::{Bounds, Shift};
use crate::capture::Capture;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::drift::Drift;
use crate::glyphs::Glyphs;
use crate::ink::{Ink, STROKE};
use crate::lettering::{Letter, Style};
use crate::reading::{ReadWord, confident_length, text_of};
use crate::spelling::{counts, folded, skeleton, swaps_digits};

/// The most ink, in CSS pixels, by which the same word differs from itself. A 3 and an 8 at 12 px
/// differ by about 2.
const SAME_INK: f32 = 0.7;
/// The correlation from which two words have the same font, even at another fraction of a pixel.
const SAME_FONT: f32 = 0.75;

/// Words of the page, and the ink in the screenshot that they stand for.
#[derive(Clone, Debug)]
pub(in crate::compare) struct Pair {
    /// The line that it was read in, and which of that line's words.
    pub(in crate::compare) line: Option<usize>,
    pub(super) said: Range<usize>,
    pub(in crate::compare) words: Vec<usize>,
    pub(in crate::compare) source: Bounds,
    pub(in crate::compare) render: Bounds,
    /// All the ink that was read as these words, if more than `source` and joined to it.
    pub(super) longer: Option<Bounds>,
    /// Whether the page has it on one row, so that the two boxes can be compared.
    pub(in crate::compare) on_one_row: bool,
    pub(in crate::compare) likeness: Likeness,
    /// How unlike the two shapes are.
    pub(super) cost: f32,
    pub(in crate::compare) agreement: Agreement,
    /// If the network read it in the screenshot: its style there, and what is next to it on the left and the right.
    pub(super) style: Option<Style>,
    pub(super) flanks: [Option<Letter>; 2],
}

/// How the page's pixels compare with the screenshot's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::compare) enum Likeness {
    Unlike,
    /// The same font, with a letter's worth of difference.
    Altered,
    Identical,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::compare) enum Agreement {
    Same,
    /// Neither the readings nor the shapes tell.
    Unsure,
    /// With what the screenshot says.
    Changed(String),
}

impl Pair {
    pub(super) fn new(page: &Capture, words: Vec<usize>, source: Bounds) -> Self {
        let render = page.around(&words).unwrap_or_default();
        let tallest = words.iter().map(|&word| page.words[word].bounds.height()).max().unwrap_or(0);
        Self {
            line: None,
            said: 0..0,
            on_one_row: render.height() <= 3 * tallest / 2 + 2,
            words,
            source,
            render,
            longer: None,
            likeness: Likeness::Unlike,
            cost: 1.0,
            agreement: Agreement::Unsure,
            style: None,
            flanks: [None, None],
        }
    }

    pub(super) fn read<'a>(&self, renderings: &'a Renderings) -> &'a [ReadWord] {
        self.line.map_or(&[], |line| &renderings.reading.lines[line].words[self.said.clone()])
    }

    /// Whether it is only signs, such as a bullet or a slash.
    pub(in crate::compare) fn is_sign(&self, page: &Capture) -> bool {
        !self.words.iter().any(|&word| page.words[word].text.chars().any(counts))
    }

    /// Compares the very pixels, at the best place for the page's words within `zone`.
    pub(super) fn overlay(
        &self,
        renderings: &Renderings,
        zone: Bounds,
    ) -> Option<(Likeness, Bounds)> {
        let Renderings { source, page, .. } = renderings;
        let paper = Colour::behind(&page.textless, self.render);
        let own = Ink::of(&page.render, self.render.grow(1, 1), paper);
        let theirs = Ink::of(&source.pixels, zone.grow(2, 2), Colour::behind(&source.pixels, zone));
        let fit = own.fit(&theirs, zone.grow(1, 1)).filter(|fit| fit.likeness >= SAME_FONT)?;
        let difference =
            own.worst_difference(&theirs, fit.shift) / (source.scale * source.scale) as f32;
        let likeness = if difference <= SAME_INK { Likeness::Identical } else { Likeness::Altered };
        (theirs.peak * 4.0 >= own.peak).then_some((likeness, self.render.shift(fit.shift)))
    }
}

pub(super) fn drift(pairs: &[Pair]) -> Drift {
    let sure = pairs.iter().filter(|pair| pair.on_one_row && pair.agreement == Agreement::Same);
    Drift::new(sure.map(|pair| (pair.source, pair.render)).collect())
}

pub(super) fn pair(renderings: &Renderings, stretches: &[Stretch], drift: &Drift) -> Vec<Pair> {
    let mut all = Vec::new();
    for stretch in stretches.iter().filter(|it| !it.words.is_empty()) {
        let mut steps = drift.near(stretch.bounds);
        let mut aligned = align(renderings, stretch);
        aligned.iter_mut().for_each(|it| widen_sliver(renderings, it));
        let hints: Vec<Bounds> = aligned.iter().map(|pair| pair.source).collect();
        for (index, mut pair) in aligned.into_iter().enumerate() {
            if pair.on_one_row {
                pair.source = locate::inside_badge(
                    &renderings.source.pixels,
                    pair.source,
                    pair.render.height(),
                );
            }
            let hint = pair.source;
            if pair.on_one_row {
                let neighbours =
                    [index.checked_sub(1), Some(index + 1)].map(|it| hints.get(it?).copied());
                settle(renderings, &mut pair, &steps, neighbours);
            }
            let (read, live) = (text_of(pair.read(renderings)), renderings.page.text(&pair.words));
            let reads_alike = skeleton(&read) == skeleton(&live);
            let is_longer = !reads_alike && has_ink_beside(renderings, &pair, hint);
            pair.longer = is_longer.then(|| hint.union(pair.source));
            if pair.likeness == Likeness::Identical {
                steps.insert(0, pair.source.shift_to(pair.render));
                steps.truncate(3);
            }
            // A bolder 3 has nearly the pixels of a regular 8.
            let has_other_digit = swaps_digits(&read, &live)
                && pair.read(renderings).iter().all(|it| it.confidence >= SURE);
            if reads_alike
                || pair.likeness == Likeness::Identical && pair.longer.is_none() && !has_other_digit
            {
                pair.agreement = Agreement::Same;
            }
            // A line that was bound by its place alone may be an icon.
            // OCR is rarely sure of a digit or two.
            let is_number = |text: &str| text.parse::<i32>().is_ok();
            let is_other_number = is_number(&read)
                && is_number(&live)
                && 5 * (pair.source.height() - pair.render.height()).abs() <= pair.render.height();
            let is_text = confident_length(pair.read(renderings)) > 0
                || pair.cost <= 2.0 * SAME_WORD
                || is_other_number;
            // OCR cannot read type of two sizes as one line. Each part is then looked for by its shape.
            let is_garbled =
                pair.words.windows(2).any(|it| changes_size(&renderings.page, it[0], it[1]))
                    && pair.read(renderings).iter().any(|it| it.confidence < SURE);
            all.extend(
                (is_text && !is_garbled || pair.agreement == Agreement::Same).then_some(pair),
            );
        }
    }
    all
}

/// Tesseract may give a word of two colours only the box of its brighter end. It then starts after the word before.
fn widen_sliver(renderings: &Renderings, pair: &mut Pair) {
    const FEWEST_LETTERS: usize = 4;
    let (own, letters) =
        (pair.source, pair.read(renderings).iter().map(ReadWord::length).sum::<usize>());
    if letters >= FEWEST_LETTERS && 2 * own.width() < own.height() && pair.on_one_row {
        let before = pair.line.zip(pair.said.start.checked_sub(1));
        let start = before.map_or(0, |(line, word)| {
            renderings.reading.lines[line].words[word].bounds.right + own.height() / 4
        });
        pair.source.left = (own.right - pair.render.width()).max(start).min(own.left);
    }
}

/// Moves a pair from the box that was read to the ink of its words.
fn settle(
    renderings: &Renderings,
    pair: &mut Pair,
    steps: &[Shift],
    neighbours: [Option<Bounds>; 2],
) {
    let Renderings { source, page, .. } = renderings;
    let (hint, height) = (pair.source, pair.render.height());
    let in_step = steps.iter().map(|step| pair.render.shift(-*step).grow(1, 1));
    let mut in_step = in_step.filter(|there| there.touches(hint));
    let same = |there| pair.overlay(renderings, there).filter(|it| it.0 == Likeness::Identical);
    if let Some((likeness, bounds)) = in_step.find_map(same) {
        (pair.likeness, pair.source, pair.cost) = (likeness, bounds, 0.0);
        return;
    } else if pair.is_sign(page) {
        return;
    }
    let glyphs = Glyphs::of(&page.render, pair.render);
    let mut best = Found { bounds: hint, cost: locate::cost(&glyphs, &source.pixels, hint) };
    if best.cost > SAME_WORD / 2.0 {
        let middle =
            Shift { x: hint.centre() - pair.render.centre(), ..pair.render.shift_to(hint) };
        let spare = Shift {
            x: (hint.width() - pair.render.width()).abs() / 2 + height,
            y: (hint.height() - height).abs() / 2,
        };
        let contrast =
            Colour::behind(&page.textless, pair.render).contrast(&page.render, pair.render);
        let wanted = Wanted {
            glyphs: &glyphs,
            expected: pair.render.shift(middle),
            contrast: contrast.into(),
            reach: spare,
        };
        let overlaps = |it: Bounds| {
            2 * it.clip(hint).width() >= it.width().min(hint.width())
                && !neighbours.iter().flatten().any(|other| it.holds_centre_of(*other))
        };
        // The middle of a box that took in a neighbour may lie on the neighbour's background.
        let in_step = || {
            let wanted = Wanted { expected: pair.render.shift(-*steps.first()?), ..wanted };
            (2 * hint.width() > 3 * pair.render.width())
                .then(|| locate::find(&source.pixels, &wanted, overlaps))?
        };
        let found = locate::find(&source.pixels, &wanted, overlaps);
        let found = found
            .filter(|it| it.cost <= SAME_WORD)
            .or_else(|| in_step().filter(|it| it.cost <= SAME_WORD))
            .or(found);
        // Another word fits no part of the ink well, and then the box that was read stands.
        let is_better =
            |it: &Found| it.cost < best.cost && (it.cost <= SAME_WORD || it.cost < 0.7 * best.cost);
        best = found.filter(is_better).unwrap_or(best);
    }
    (pair.source, pair.cost) = (best.bounds, best.cost);
    let spare = |own: i32, theirs: i32| (own - theirs).max(0) + 1;
    let zone = best
        .bounds
        .grow(spare(pair.render.width(), best.bounds.width()), spare(height, best.bounds.height()));
    if 4 * (best.bounds.width() - pair.render.width()).abs() <= 3 * height + 8
        && (best.bounds.height() - height).abs() <= height / 2
        && let Some((likeness, bounds)) = pair.overlay(renderings, zone)
    {
        pair.likeness = likeness;
        pair.source = if likeness == Likeness::Identical { bounds } else { pair.source };
    }
}

/// Whether the ink of `hint` goes on right beside a pair's, as a sign or a further letter does. What
/// the page draws there too, such as the tick of an axis, is neither.
fn has_ink_beside(renderings: &Renderings, pair: &Pair, hint: Bounds) -> bool {
    let (pixels, textless) = (&renderings.source.pixels, &renderings.page.textless);
    let ink = Ink::of(pixels, hint, Colour::behind(pixels, hint));
    let gap = 1 + pair.source.height() * 2 / 5;
    let flanks = |it: Bounds| {
        [
            Bounds { left: it.left - gap, right: it.left - 1, ..it },
            Bounds { left: it.right + 1, right: it.right + gap, ..it },
        ]
    };
    let paper = Colour::behind(textless, pair.render);
    let is_further = |(theirs, ours): (Bounds, Bounds)| {
        (theirs.left..theirs.right).any(|x| ink.strokes_in_column(x) > 0)
            && f32::from(paper.contrast(textless, ours)) <= STROKE * ink.peak
    };
    hint.width() > pair.source.width() + 2
        && flanks(pair.source).into_iter().zip(flanks(pair.render)).any(is_further)
}

/// The smallest groups of words on the two sides that begin and end together.
fn align(renderings: &Renderings, stretch: &Stretch) -> Vec<Pair> {
    let (page, said) = (&renderings.page, renderings.said(stretch));
    let live: Vec<&[usize]> = tokens(page, &stretch.words).collect();
    // The folded letters of some words, and for each word that has any, its place and its letters' end.
    let flatten = |texts: &mut dyn Iterator<Item = String>| {
        let (mut letters, mut ends) = (Vec::new(), vec![(0, 0)]);
        for (index, own) in
            texts.map(|text| folded(&text)).enumerate().filter(|it| !it.1.is_empty())
        {
            letters.extend(own);
            ends.push((index + 1, letters.len()));
        }
        (letters, ends)
    };
    let (read, read_ends) = flatten(&mut said.iter().map(|word| word.text.clone()));
    let (written, live_ends) = flatten(&mut live.iter().map(|token| page.text(token)));
    let ending =
        |ends: &[(usize, usize)], letters| ends.binary_search_by_key(&letters, |it| it.1).ok();
    let mut cuts = vec![(0, 0)];
    for op in similar::capture_diff_slices(Algorithm::Myers, &read, &written) {
        let DiffOp::Equal { old_index, new_index, len } = op else { continue };
        let both =
            |step| ending(&read_ends, old_index + step).zip(ending(&live_ends, new_index + step));
        cuts.extend((0..=len).filter_map(both));
    }
    cuts.push((read_ends.len() - 1, live_ends.len() - 1));
    cuts.dedup();

    let mut pairs = Vec::new();
    let mut add = |read: Range<usize>, written: Range<usize>| {
        let read = without_icons(said, read, written.len());
        let bounds = Bounds::around(said[read.clone()].iter().map(|word| word.bounds));
        let Some(bounds) = bounds.filter(|_| !written.is_empty()) else { return };
        let written = without_unread(page, &live, written, &text_of(&said[read.clone()]));
        let said = stretch.said.start + read.start..stretch.said.start + read.end;
        pairs.push(Pair {
            line: Some(stretch.line),
            said,
            ..Pair::new(page, live[written].concat(), bounds)
        });
    };
    for ends in cuts.windows(2).filter(|ends| ends[0].0 < ends[1].0 && ends[0].1 < ends[1].1) {
        let (from, to) = (ends[0], ends[1]);
        let (read, written) = (read_ends[from.0 + 1].0 - 1, live_ends[from.1 + 1].0 - 1);
        // Signs that stand alone between two words.
        if from != (0, 0) {
            add(read_ends[from.0].0..read, live_ends[from.1].0..written);
        }
        add(read..read_ends[to.0].0, written..live_ends[to.1].0);
    }
    pairs
}

/// The words in `read` without an icon at either end, if they are more than the page has.
fn without_icons(said: &[ReadWord], mut read: Range<usize>, tokens: usize) -> Range<usize> {
    /// Of 100.
    const UNSURE: u8 = 60;
    let is_icon = |word: &ReadWord| {
        word.confidence < UNSURE
            && word.length() <= 2
            && 2 * word.bounds.width() <= 3 * word.bounds.height()
    };
    let has_spare =
        |read: &Range<usize>| read.len() > tokens && confident_length(&said[read.clone()]) >= 3;
    if has_spare(&read) && is_icon(&said[read.start]) {
        read.start += 1;
    }
    if has_spare(&read) && is_icon(&said[read.end - 1]) {
        read.end -= 1;
    }
    read
}

/// The tokens in `written` that say what was read, if those before or after them are another element's.
/// OCR skips a badge beside a word, which is then looked for by its shape.
fn without_unread(
    page: &Capture,
    tokens: &[&[usize]],
    written: Range<usize>,
    read: &str,
) -> Range<usize> {
    let holder = |token: usize| page.words[tokens[token][0]].holder;
    let cuts = (written.start + 1..written.end).filter(|&at| holder(at - 1) != holder(at));
    let mut sides = cuts.flat_map(|at| [written.start..at, at..written.end]);
    let says_it = |it: &Range<usize>| {
        let own = folded(&page.text(&tokens[it.clone()].concat()));
        !own.is_empty() && own == folded(read)
    };
    sides.find(says_it).filter(|_| !says_it(&written)).unwrap_or(written.clone())
}

/// Whether one of two words is a number in far larger type, as a price is before "/month".
fn changes_size(page: &Capture, a: usize, b: usize) -> bool {
    [(a, b), (b, a)].into_iter().any(|(large, small)| {
        page.holder(large).size >= 1.5 * page.holder(small).size
            && page.words[large].text.contains(char::is_numeric)
    })
}

/// Groups words of one size that have no space between them, but for the characters of scripts that use none.
pub(super) fn tokens<'a>(page: &Capture, words: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
    words.chunk_by(|&a, &b| {
        let is_unspaced = page.words[b].text.starts_with(crate::spelling::is_unspaced);
        a + 1 == b
            && page.words[b].attached
            && !changes_size(page, a, b)
            && !(is_unspaced && page.words[b].text.starts_with(counts))
    })
}
