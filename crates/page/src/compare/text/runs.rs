//! The units in which bound text is measured.

use std::ops::Range;

use super::locate::SAME_WORD;
use super::{Agreement, Likeness, Pair};
use crate::bounds::{Bounds, Shift};
use crate::compare::Renderings;
use crate::spelling::counts;

/// Words of one element that lie on one row in both pictures.
#[derive(Clone, Debug)]
pub(in crate::compare) struct Run {
    pub(in crate::compare) line: Option<usize>,
    pub(in crate::compare) holder: usize,
    pub(in crate::compare) pairs: Range<usize>,
    pub(in crate::compare) words: Vec<usize>,
    pub(in crate::compare) source: Bounds,
    pub(in crate::compare) render: Bounds,
    /// Whether both sides say the same, so that their shapes can be compared.
    pub(in crate::compare) agrees: bool,
    /// Whether any of its words is in another element too.
    pub(in crate::compare) is_mixed: bool,
    /// The width of its words that have the screenshot's font, and that have its very pixels.
    pub(in crate::compare) alike_width: i32,
    pub(in crate::compare) identical_width: i32,
    pub(in crate::compare) words_width: i32,
}

/// Runs that flow as one paragraph in both pictures, wherever its lines break.
#[derive(Clone, Debug)]
pub(in crate::compare) struct Passage {
    pub(in crate::compare) runs: Vec<usize>,
    pub(in crate::compare) source: Bounds,
    pub(in crate::compare) render: Bounds,
}

impl Run {
    pub(in crate::compare) fn shift(&self) -> Shift {
        self.source.shift_to(self.render)
    }

    /// Whether most of it has the screenshot's very pixels.
    pub(in crate::compare) fn is_identical(&self) -> bool {
        2 * self.identical_width > self.words_width
    }

    /// The run with only some of its pairs.
    pub(super) fn part(&self, pairs: &[Pair], own: Range<usize>) -> Self {
        let its = || pairs[own.clone()].iter();
        let around =
            |side: fn(&Pair) -> Bounds| Bounds::around(its().map(side)).unwrap_or_default();
        let words = its().flat_map(|it| it.words.clone()).collect();
        let (source, render) = (around(|it| it.source), around(|it| it.render));
        Self { pairs: own, words, source, render, ..self.clone() }
    }

    pub(in crate::compare) fn letters(&self, renderings: &Renderings) -> usize {
        self.words
            .iter()
            .map(|&word| renderings.page.words[word].text.chars().filter(|&c| counts(c)).count())
            .sum()
    }
}

/// In the markup's order, as the pairs are.
pub(in crate::compare) fn runs(renderings: &Renderings, pairs: &[Pair]) -> Vec<Run> {
    let words = &renderings.page.words;
    let mut runs: Vec<Run> = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let mut spelt =
            pair.words.iter().map(|&word| &words[word]).filter(|it| it.text.chars().any(counts));
        let is_whole = renderings.source.bounds().grow(-1, -1).contains(pair.source)
            && !pair.words.iter().any(|&word| words[word].cut)
            || pair.likeness == Likeness::Identical;
        // OCR can place a lone letter in the gap beside it.
        let is_astray = pair.agreement == Agreement::Same
            && pair.cost > 2.0 * SAME_WORD
            && matches!(pair.words[..], [word] if words[word].text.chars().count() == 1);
        let is_measurable =
            pair.on_one_row && is_whole && !is_astray && pair.agreement != Agreement::Unsure;
        let Some(holder) = spelt.next().filter(|_| is_measurable).map(|word| word.holder) else {
            continue;
        };
        let width = |least: Likeness| if pair.likeness >= least { pair.render.width() } else { 0 };
        let run = Run {
            line: pair.line,
            holder,
            pairs: index..index + 1,
            words: pair.words.clone(),
            source: pair.source,
            render: pair.render,
            agrees: pair.agreement == Agreement::Same,
            is_mixed: spelt.any(|word| word.holder != holder),
            alike_width: width(Likeness::Altered),
            identical_width: width(Likeness::Identical),
            words_width: pair.render.width(),
        };
        let continues = |last: &&mut Run| {
            let follows = |a: Bounds, b: Bounds| {
                a.same_row(b) && a.gap_across(b) <= 2 * a.height().max(b.height())
            };
            (last.holder, last.agrees, last.is_mixed) == (run.holder, run.agrees, run.is_mixed)
                && follows(last.render, run.render)
                && follows(last.source, run.source)
                && last.words.last().is_some_and(|word| word + 1 == run.words[0])
        };
        match runs.last_mut().filter(continues) {
            Some(last) => {
                last.words.extend(run.words);
                (last.pairs.end, last.line) = (run.pairs.end, last.line.or(run.line));
                (last.source, last.render) =
                    (last.source.union(run.source), last.render.union(run.render));
                last.alike_width += run.alike_width;
                last.identical_width += run.identical_width;
                last.words_width += run.words_width;
            }
            None => runs.push(run),
        }
    }
    runs
}

/// From the top of the screenshot down.
pub(in crate::compare) fn passages(renderings: &Renderings, runs: &[Run]) -> Vec<Passage> {
    /// In CSS pixels: how much a gap within a paragraph may differ between the pictures.
    const GAP_CHANGE: i32 = 16;
    let flows = |a: &Run, b: &Run| {
        let holders = &renderings.page.holders;
        let em = (f64::from(holders[b.holder].size.max(holders[a.holder].size).max(10.0))
            * renderings.page.scale) as i32;
        let skipped = b.words[0].saturating_sub(a.words[a.words.len() - 1] + 1) as i32;
        let near =
            |a: i32, b: i32| (a - b).abs() <= renderings.source.px(GAP_CHANGE) + skipped * 2 * em;
        let step = |a: Bounds, b: Bounds| match a.same_row(b) {
            true => (b.left >= a.left).then(|| (true, a.gap_across(b))),
            false => (b.top > a.top && b.left < a.right).then(|| (false, b.middle() - a.middle())),
        };
        let plain = |(level, gap): (bool, i32)| gap <= em * (3 + 4 * skipped * i32::from(level));
        let in_one_list =
            wrapping_list(renderings, a).is_some_and(|it| Some(it) == wrapping_list(renderings, b));
        (holders[a.holder].block == holders[b.holder].block || in_one_list)
            && match (step(a.source, b.source), step(a.render, b.render)) {
                (Some(source), Some(render)) if source.0 == render.0 => {
                    near(source.1, render.1) && plain(source)
                }
                (Some(source), Some(render)) => plain(source) && plain(render),
                _ => false,
            }
    };
    let mut passages: Vec<Passage> = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        match passages.last_mut().filter(|_| flows(&runs[index - 1], run)) {
            Some(last) => {
                last.runs.push(index);
                (last.source, last.render) =
                    (last.source.union(run.source), last.render.union(run.render));
            }
            None => {
                passages.push(Passage { runs: vec![index], source: run.source, render: run.render })
            }
        }
    }
    passages.sort_by_key(|passage| (passage.source.top, passage.source.left));
    passages
}

/// Where boxes that wrap as words do have gone to other rows: from the first such box to the end of
/// their list, in the screenshot and in the render.
pub(in crate::compare) fn rewrapped_lists(
    renderings: &Renderings,
    runs: &[Run],
    passages: &[Passage],
) -> Vec<[Bounds; 2]> {
    /// In CSS pixels: the padding of such a box.
    const PADDING: i32 = 16;
    let zones = |passage: &Passage| {
        let neighbours = passage.runs.windows(2).map(|it| (&runs[it[0]], &runs[it[1]]));
        let (first, _) = neighbours.into_iter().find(|(a, b)| {
            a.source.same_row(b.source) != a.render.same_row(b.render)
                && a.holder != b.holder
                && wrapping_list(renderings, a).is_some()
        })?;
        let padding = renderings.source.px(PADDING);
        let from =
            |whole: Bounds, own: Bounds| Bounds { top: own.top, ..whole }.grow(padding, padding);
        Some([from(passage.source, first.source), from(passage.render, first.render)])
    };
    passages.iter().filter_map(zones).collect()
}

/// The element in which a run's box wraps as a word does, such as a cloud of tags.
fn wrapping_list(renderings: &Renderings, run: &Run) -> Option<usize> {
    let (elements, holder) = (&renderings.page.elements, &renderings.page.holders[run.holder]);
    let list = |item: usize| {
        let (item, list) = (&elements[item], elements[item].parent?);
        let em = run.render.height().max(renderings.page.px(holder.size as i32));
        let is_word =
            item.bounds.height() <= 3 * em && item.bounds.width() <= run.render.width() + 4 * em;
        ((item.inline || elements[list].wraps) && is_word).then_some(list)
    };
    renderings.page.ancestors(holder.element).take(2).find_map(list)
}

/// How much the page's fonts differ from the screenshot's, as a share of a text's width.
pub(in crate::compare) fn font_disagreement(runs: &[Run]) -> f32 {
    /// Beyond this, a difference in width is one of size, and excuses nothing more.
    const MOST: f32 = 0.25;
    let long =
        runs.iter().filter(|run| run.agrees && run.source.width() >= 3 * run.source.height());
    let mut shares: Vec<f32> = long
        .map(|run| (run.render.width() as f32 / run.source.width() as f32 - 1.0).abs())
        .collect();
    shares.sort_by(f32::total_cmp);
    shares.get(shares.len() * 3 / 4).copied().unwrap_or(0.0).min(MOST)
}
