//! Binds the screenshot's lines to the page's live words.
//!
//! Text that occurs once is bound first, wherever it is. Repeated text then goes to the copy that has
//! the same neighbour, or else to the nearest one. What is left is bound by place alone.

use std::collections::BTreeSet;
use std::ops::Range;

use super::search::{Hit, Stream};
use super::wording::SURE;
use super::{copies, neighbours, rowmates};
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::compare::Renderings;
use crate::compare::drift::Drift;
use crate::reading::{Line, ReadWord, confident_length};
use crate::spelling::folded;

/// The fewest characters with which a text is unlikely to occur by chance.
const DISTINCTIVE: usize = 8;
/// How far, in CSS pixels, from its expected place each round looks for a text.
const RADII: [i32; 4] = [10, 30, 90, i32::MAX / 8];
/// Text that was not read with confidence may be an icon, and is looked for no further than this.
const UNSURE_RADIUS: i32 = 30;
/// An icon is never read as this many characters that the page has too.
const NO_ICON: usize = 4;

/// Words of one line of the screenshot, and the page's words that stand for them.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub(super) line: usize,
    pub(super) said: Range<usize>,
    pub(super) bounds: Bounds,
    /// In reading order; none if the page lacks the text.
    pub(super) words: Vec<usize>,
}

struct Binder<'a> {
    renderings: &'a Renderings,
    stream: Stream<'a>,
    stretches: Vec<Stretch>,
    taken: Vec<bool>,
}

pub(super) fn bind(renderings: &Renderings) -> (Vec<Stretch>, Drift) {
    let mut binder = Binder {
        renderings,
        stream: Stream::new(&renderings.page.words),
        stretches: renderings.reading.lines.iter().enumerate().flat_map(cells).collect(),
        taken: vec![false; renderings.page.words.len()],
    };
    binder.by_text();
    binder.by_halves();
    binder.by_flow();
    binder.complete();
    copies::uncross(&renderings.page, &mut binder.stretches);
    binder.by_row();
    binder.by_place();
    let drift = binder.drift();
    binder.stretches.sort_by_key(|stretch| (stretch.line, stretch.said.start));
    (binder.stretches, drift)
}

/// A line, cut where its words are far apart. The texts of two cards or cells may have been read as one.
fn cells((line, read): (usize, &Line)) -> Vec<Stretch> {
    // Tesseract now and then gives a word the box of another, so the gap is that to all before it.
    let mut right = i32::MIN;
    let is_near = |a: &ReadWord, b: &ReadWord| {
        right = right.max(a.bounds.right);
        b.bounds.left - right <= 4 * read.bounds.height()
    };
    let mut cells: Vec<Stretch> = Vec::new();
    for words in read.words.chunk_by(is_near).filter(|it| it.len() < read.words.len()) {
        let from = cells.last().map_or(0, |it| it.said.end);
        let bounds = Bounds::around(words.iter().map(|it| it.bounds)).unwrap_or(read.bounds);
        cells.push(Stretch { line, said: from..from + words.len(), bounds, words: Vec::new() });
    }
    let whole = Stretch { line, said: 0..read.words.len(), bounds: read.bounds, words: Vec::new() };
    if cells.is_empty() { vec![whole] } else { cells }
}

impl Binder<'_> {
    fn letters(&self, stretch: &Stretch) -> Vec<char> {
        folded(&self.renderings.text(stretch))
    }

    fn hits(&self, stretch: &Stretch, drift: &Drift) -> Vec<Hit> {
        let near_y = stretch.bounds.top + drift.near(stretch.bounds)[0].y;
        let mut hits = self.stream.find(&self.letters(stretch), near_y);
        hits.retain(|hit| self.is_free(hit));
        hits
    }

    fn is_free(&self, hit: &Hit) -> bool {
        !self.taken[hit.words.clone()].contains(&true)
    }

    fn take(&mut self, stretch: usize, words: impl IntoIterator<Item = usize>) {
        for word in words {
            self.taken[word] = true;
            self.stretches[stretch].words.push(word);
        }
    }

    fn unbound(&self) -> Vec<usize> {
        (0..self.stretches.len()).filter(|&index| self.stretches[index].words.is_empty()).collect()
    }

    fn shift(&self, stretch: &Stretch, first_word: usize) -> Shift {
        stretch.bounds.shift_to(self.renderings.page.words[first_word].bounds)
    }

    fn drift(&self) -> Drift {
        let anchor = |stretch: &Stretch| {
            Some((
                stretch.bounds,
                stretch.bounds.shift(self.shift(stretch, *stretch.words.first()?)),
            ))
        };
        Drift::new(self.stretches.iter().filter_map(anchor).collect())
    }

    fn by_text(&mut self) {
        let still = Drift::default();
        let hits: Vec<Vec<Hit>> = self.stretches.iter().map(|it| self.hits(it, &still)).collect();
        let mut suitors = vec![0_u32; self.taken.len()];
        let best = |hits: &[Hit]| hits.iter().take_while(|hit| hit.cost == hits[0].cost).count();
        for hit in hits.iter().flat_map(|hits| &hits[..best(hits)]) {
            hit.words.clone().for_each(|word| suitors[word] += 1);
        }
        for (index, hits) in hits.iter().enumerate() {
            let length = self.letters(&self.stretches[index]).len();
            // A short text such as a menu's may also occur within a long one, which still is unique.
            if let [hit, others @ ..] = &hits[..]
                && others.first().is_none_or(|other| other.cost > hit.cost + 1)
                && length >= DISTINCTIVE
                && hit.cost * 6 <= length
                && hit.words.clone().any(|word| suitors[word] == 1)
                && self.is_free(hit)
            {
                self.take(index, hit.words.clone());
            }
        }
        let drift = self.drift();
        let open: Vec<(usize, Vec<Hit>)> = self
            .unbound()
            .into_iter()
            .map(|index| (index, self.hits(&self.stretches[index], &drift)))
            .collect();
        for (index, hit) in neighbours::find(self.renderings, &self.stretches, &open) {
            self.take(index, hit.words);
        }
        // Text that is just where it should be is better evidence than a guess at how lines wrapped.
        self.round(&open, RADII[0], true);
        self.by_flow();
        // A near twin that differs in a digit must not win over the true copy that drifted a little.
        for radius in &RADII[..3] {
            self.round(&open, *radius, true);
        }
        for radius in RADII {
            self.round(&open, radius, false);
        }
    }

    fn round(&mut self, open: &[(usize, Vec<Hit>)], radius: i32, best_only: bool) {
        let drift = self.drift();
        let mut offers = Vec::new();
        for (index, hits) in
            open.iter().filter(|(index, _)| self.stretches[*index].words.is_empty())
        {
            let stretch = &self.stretches[*index];
            let (sure, length) =
                (confident_length(self.renderings.said(stretch)), self.letters(stretch).len());
            let is_exact = hits.first().is_some_and(|it| it.cost == 0);
            let is_sure = self.renderings.said(stretch).iter().all(|it| it.confidence >= SURE);
            let radius = match length {
                _ if sure >= 3 || length >= DISTINCTIVE => radius,
                NO_ICON.. if is_exact => radius,
                2.. if is_exact && is_sure => radius.min(RADII[2]),
                _ => radius.min(UNSURE_RADIUS),
            };
            let expected = drift.near(stretch.bounds);
            for hit in hits.iter().filter(|hit| !best_only || hit.cost == hits[0].cost) {
                let shift = self.shift(stretch, hit.words.start);
                let miss = |it: &Shift| (it.x - shift.x).abs() / 3 + (it.y - shift.y).abs();
                let miss = expected.iter().map(miss).min().unwrap_or(0);
                // Far away, a text that is only a little alike is another text.
                let radius = if hit.cost * 5 > length { radius.min(RADII[2]) } else { radius };
                if miss <= self.renderings.source.px(radius) {
                    offers.push((length < DISTINCTIVE, miss + 4 * hit.cost as i32, *index, hit));
                }
            }
        }
        offers.sort_by_key(|&(short, miss, index, _)| (short, miss, index));
        for (_, _, index, hit) in offers {
            if self.stretches[index].words.is_empty() && self.is_free(hit) {
                self.take(index, hit.words.clone());
            }
        }
    }

    /// A line may run across elements that are apart in the markup, or be only partly there.
    fn by_halves(&mut self) {
        let drift = self.drift();
        for index in self.unbound() {
            let parts = self.parts(self.stretches[index].clone(), &drift);
            if parts.iter().any(|part| !part.words.is_empty()) {
                let mut parts = parts.into_iter();
                self.stretches[index] = parts.next().expect("a line has a first part");
                self.stretches.extend(parts);
            }
        }
    }

    fn parts(&mut self, stretch: Stretch, drift: &Drift) -> Vec<Stretch> {
        let said = self.renderings.said(&stretch);
        let (count, height) = (said.len() as i32, stretch.bounds.height());
        let gap = |at: &usize| {
            let wide = said[*at].bounds.gap_across(said[at - 1].bounds) * 3 / height.max(1);
            (wide, -(2 * *at as i32 - count).abs())
        };
        let Some(cut) = (1..said.len()).max_by_key(gap).map(|at| stretch.said.start + at) else {
            return vec![stretch];
        };
        let mut parts: Vec<Stretch> = Vec::new();
        for range in [stretch.said.start..cut, cut..stretch.said.end] {
            let read = &self.renderings.reading.lines[stretch.line].words[range.clone()];
            let bounds =
                Bounds::around(read.iter().map(|word| word.bounds)).unwrap_or(stretch.bounds);
            let mut part = Stretch { line: stretch.line, said: range, bounds, words: Vec::new() };
            let length = self.letters(&part).len();
            let radius =
                self.renderings.source.px(if length >= DISTINCTIVE { RADII[2] } else { RADII[0] });
            let expected = drift.near(bounds);
            let miss = |hit: &Hit| {
                let shift = self.shift(&part, hit.words.start);
                let miss = |it: &Shift| (it.x - shift.x).abs() / 6 + (it.y - shift.y).abs();
                expected.iter().map(miss).min().unwrap_or(0)
            };
            let hits = self.hits(&part, drift).into_iter().filter(|hit| hit.cost * 5 <= length);
            let found = match hits.filter(|hit| miss(hit) <= radius).min_by_key(miss) {
                Some(hit) => {
                    self.taken[hit.words.clone()].fill(true);
                    part.words.extend(hit.words);
                    vec![part]
                }
                None => self.parts(part, drift),
            };
            for part in found {
                match parts.last_mut().filter(|last| last.words.is_empty() && part.words.is_empty())
                {
                    Some(last) => {
                        (last.said.end, last.bounds) =
                            (part.said.end, last.bounds.union(part.bounds))
                    }
                    None => parts.push(part),
                }
            }
        }
        parts
    }

    /// Where a paragraph wraps differently, its short lines are far from where their neighbours put them.
    /// They are the words that go on from the line before, or lead up to the line after. So it is with chips.
    fn by_flow(&mut self) {
        let drift = self.drift();
        let box_index = BoxIndex::new(self.stretches.iter().map(|stretch| stretch.bounds));
        for index in self.unbound() {
            let bounds = self.stretches[index].bounds;
            let joins = |hit: &Hit| {
                box_index.touching(bounds.grow(3 * bounds.height(), 2 * bounds.height())).any(
                    |other| {
                        let Stretch { bounds: other, words, .. } = &self.stretches[other];
                        let page = &self.renderings.page;
                        let block = |word: usize| page.holder(word).block;
                        let list = |word: usize| {
                            page.elements[page.holder(word).element?]
                                .parent
                                .filter(|&it| page.elements[it].wraps)
                        };
                        let follows = |before: usize, after: usize| {
                            let between = self.renderings.page.words.get(before + 1..after);
                            between.is_some_and(|it| {
                                it.iter().all(|word| folded(&word.text).is_empty())
                            }) && (block(before) == block(after)
                                || list(before).is_some_and(|it| Some(it) == list(after)))
                        };
                        let is_before = match other.same_row(bounds) {
                            true => other.left < bounds.left,
                            false => other.middle() < bounds.middle(),
                        };
                        match is_before {
                            true => {
                                words.last().is_some_and(|&last| follows(last, hit.words.start))
                            }
                            false => words
                                .first()
                                .is_some_and(|&first| follows(hit.words.end - 1, first)),
                        }
                    },
                )
            };
            let hits = self.hits(&self.stretches[index], &drift);
            if let Some(hit) =
                hits.iter().take_while(|hit| hit.cost == hits[0].cost).find(|hit| joins(hit))
            {
                self.take(index, hit.words.clone());
            }
        }
    }

    /// Adds the free words at either end that lie within a stretch's width: signs, and words that
    /// were misread or changed.
    fn complete(&mut self) {
        let words = &self.renderings.page.words;
        let box_index = self.renderings.page.word_index();
        for index in 0..self.stretches.len() {
            let stretch = &self.stretches[index];
            let Some(found) = self.renderings.page.around(&stretch.words) else { continue };
            let on_one_row = stretch
                .words
                .iter()
                .all(|&it| words[it].bounds.same_row(words[stretch.words[0]].bounds));
            let spare = (stretch.bounds.width() - found.width()).max(0) + found.height() / 4;
            let zone = found.grow(if on_one_row { spare } else { 0 }, 0);
            let (first, last) = (stretch.words[0], stretch.words[stretch.words.len() - 1]);
            let free = |word: &usize| !self.taken[*word];
            let mut before: Vec<usize> = (0..first)
                .rev()
                .take_while(|word| free(word) && words[word + 1].attached)
                .collect();
            let mut after: Vec<usize> = (last + 1..words.len())
                .take_while(|word| free(word) && words[*word].attached)
                .collect();
            if on_one_row {
                for word in box_index
                    .touching(zone)
                    .filter(free)
                    .filter(|&it| zone.holds_centre_of(words[it].bounds))
                {
                    let side = if words[word].bounds.centre() < found.centre() {
                        &mut before
                    } else {
                        &mut after
                    };
                    if !side.contains(&word) {
                        side.push(word);
                    }
                }
                before.sort_by_key(|&word| -words[word].bounds.left);
                after.sort_by_key(|&word| words[word].bounds.left);
            }
            let own = std::mem::take(&mut self.stretches[index].words);
            let mut seen = BTreeSet::new();
            let all = before.into_iter().rev().chain(own).chain(after);
            self.take(index, all.filter(|word| seen.insert(*word)));
        }
    }

    /// Gives each short number the word in its own row, whichever it had.
    fn by_row(&mut self) {
        let mut found = rowmates::find(self.renderings, &self.stretches);
        found.retain(|(own, word)| !self.stretches[*own].words.contains(word));
        let (owners, words): (BTreeSet<usize>, BTreeSet<usize>) = found.iter().copied().unzip();
        for (index, stretch) in self.stretches.iter_mut().enumerate() {
            if owners.contains(&index) || stretch.words.iter().any(|it| words.contains(it)) {
                stretch.words.drain(..).for_each(|word| self.taken[word] = false);
            }
        }
        found.into_iter().for_each(|(own, word)| self.take(own, [word]));
    }

    /// Binds what is left to the free words that lie where it should be.
    fn by_place(&mut self) {
        let (drift, box_index) = (self.drift(), self.renderings.page.word_index());
        let words = &self.renderings.page.words;
        for index in self.unbound() {
            let bounds = self.stretches[index].bounds;
            let there = |shift: Shift| {
                let zone = bounds.shift(shift).grow(bounds.height() / 2, 2);
                let fits = |word: &usize| {
                    let own = words[*word].bounds;
                    !self.taken[*word]
                        && zone.holds_centre_of(own)
                        && own.height() <= 2 * zone.height()
                };
                let mut found: Vec<usize> = box_index.touching(zone).filter(fits).collect();
                found.sort_by_key(|&word| words[word].bounds.left);
                let width = self.renderings.page.around(&found)?.width();
                let is_icon = self.letters(&self.stretches[index]).len() == 1
                    && !self.renderings.text(&self.stretches[index]).contains(char::is_numeric)
                    && 2 * width > 3 * bounds.width().max(bounds.height());
                (2 * width >= bounds.width() && !is_icon).then_some(found)
            };
            let found = drift.near(bounds).into_iter().find_map(there);
            self.take(index, found.unwrap_or_default());
        }
    }
}
