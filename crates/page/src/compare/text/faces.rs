//! The weight, slant, class of typeface and lines of text, as the network reads them. What the screenshot
//! seems to have otherwise than the page's style says is read in the render too, and must differ there.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::Pair;
use super::runs::Run;
use super::style::{Difference, Ratios};
use super::weight::{self, Glow};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::ink::TextColour;
use crate::lettering::{Style, Typeface};
use crate::selectors::without_places;
use crate::spelling::counts;

/// The probability from which text plainly has a slant, a class of typeface or a line.
const PLAINLY: f32 = 0.8;
/// The words of a group that are read in the render, the longest first.
const MOST_WORDS: usize = 5;

/// A word whose style was read in the screenshot.
struct Word<'a> {
    pair: &'a Pair,
    /// Its place among the pairs, and that of its run.
    index: usize,
    run: usize,
    text: String,
    theirs: Style,
    ours: OnceCell<Style>,
    /// Whether it is lighter than its ground in the screenshot.
    is_light: bool,
}

impl Word<'_> {
    fn letters(&self) -> usize {
        self.text.chars().filter(|&it| counts(it)).count()
    }

    fn ours(&self, renderings: &Renderings) -> Style {
        *self.ours.get_or_init(|| renderings.own_lettering(self.pair).style(self.pair.render))
    }
}

/// Each difference with the run that has it, or with the part of a run. `ratios` has one for each run.
pub(super) fn differences(
    renderings: &Renderings,
    pairs: &[Pair],
    runs: &[Run],
    ratios: &[Ratios],
) -> Vec<(Difference, Run)> {
    let page = &renderings.page;
    let fonts = words_by_font(renderings, pairs, runs);
    let regular = (fonts.values().flatten())
        .filter(|it| page.holder(it.pair.words[0]).weight <= 500.0 && it.letters() >= 3);
    let glow = Glow::of(regular.map(|it| (it.is_light, it.theirs.weight())));
    let mut found = Vec::new();
    for words in fonts.values() {
        let words: Vec<&Word> = words.iter().collect();
        let usual = longest(&words).take(2).map(|it| it.ours(renderings)).sum();
        found.extend(Font { renderings, pairs, runs, ratios, usual, glow }.differences(&words));
    }
    for run in uneven(renderings, fonts.values().flatten(), ratios) {
        let difference = Difference::Weight(page.holders[runs[run].holder].weight > 500.0);
        if found.iter().all(|it| it.1.holder != runs[run].holder) {
            found.push((difference, runs[run].clone()));
        }
    }
    found
}

fn words_by_font<'a>(
    renderings: &'a Renderings,
    pairs: &'a [Pair],
    runs: &[Run],
) -> BTreeMap<&'a str, Vec<Word<'a>>> {
    let (page, pixels) = (&renderings.page, &renderings.source.pixels);
    let mut fonts: BTreeMap<&str, Vec<Word>> = BTreeMap::new();
    for (at, run) in runs.iter().enumerate().filter(|it| it.1.agrees && !it.1.is_mixed) {
        let word = |index: usize| {
            let (pair, ours) = (&pairs[index], OnceCell::new());
            let (theirs, text) = (pair.style?, page.text(&pair.words));
            let paper = Colour::behind(pixels, pair.source);
            let is_light =
                TextColour::of(pixels, pair.source, paper).colour().luma() > paper.luma();
            Some(Word { pair, index, run: at, text, theirs, ours, is_light })
        };
        fonts
            .entry(&page.holders[run.holder].font)
            .or_default()
            .extend(run.pairs.clone().filter_map(word));
    }
    fonts.retain(|font, words| !font.is_empty() && !words.is_empty());
    fonts
}

/// Judges the words that the page sets in one font.
struct Font<'a> {
    renderings: &'a Renderings,
    pairs: &'a [Pair],
    runs: &'a [Run],
    ratios: &'a [Ratios],
    /// How the network reads that font in the render.
    usual: Style,
    glow: Glow,
}

impl Font<'_> {
    fn differences(&self, words: &[&Word]) -> Vec<(Difference, Run)> {
        let mut kinds: BTreeMap<String, Vec<&Word>> = BTreeMap::new();
        for word in words {
            let selector = &self.renderings.page.holders[self.runs[word.run].holder].selector;
            kinds.entry(without_places(selector)).or_default().push(word);
        }
        let (of_font, mut found) = (self.of_runs(words), Vec::new());
        for kind in kinds.values() {
            let of_kind = self.of_runs(kind);
            for own in kind.chunk_by(|a, b| a.run == b.run) {
                let run = &self.runs[own[0].run];
                // One of a list can be read a little heavier or lighter than the others by chance.
                let alone = || {
                    self.of_runs(own).filter(|it| {
                        !matches!(it, Difference::Weight(_))
                            || of_kind == Some(*it)
                            || stands_out(own, kind, weight::APART / 2.0)
                    })
                };
                // A few letters tell little, but they go with their like if they lean the same way.
                let shared = || {
                    [of_kind, of_font].into_iter().flatten().find(|&it| leans(it, style_of(own)))
                };
                match (!run.is_identical()).then(|| alone().or_else(shared)).flatten() {
                    Some(difference) => found.push((difference, run.clone())),
                    None => found.extend(self.within(run, own)),
                }
            }
        }
        found
    }

    fn of_runs(&self, words: &[&Word]) -> Option<Difference> {
        let thickness =
            words.iter().map(|it| self.ratios[it.run].weight).sum::<f32>() / words.len() as f32;
        difference(self.renderings, words, thickness, self.usual, self.glow)
    }

    /// The differences in parts of a run. A word is bold within its run only if the others are not.
    fn within(&self, run: &Run, words: &[&Word]) -> Vec<(Difference, Run)> {
        let told = |part: &[&Word]| {
            let own = run.part(self.pairs, part[0].index..part[part.len() - 1].index + 1);
            let thickness = Ratios::of(self.renderings, &own).weight;
            let found = difference(self.renderings, part, thickness, self.usual, self.glow)?;
            (!matches!(found, Difference::Weight(_)) || stands_out(part, words, weight::APART))
                .then_some((found, own))
        };
        stretches(words).filter(|it| it.len() < run.pairs.len()).filter_map(told).collect()
    }
}

fn style_of(words: &[&Word]) -> Style {
    words.iter().map(|it| it.theirs).sum()
}

/// Whether the screenshot's weight of a stretch of some words is `least` or more from that of the rest, if any.
fn stands_out(part: &[&Word], all: &[&Word], least: f32) -> bool {
    let own = part[0].index..=part[part.len() - 1].index;
    let rest = all.iter().filter(|it| !own.contains(&it.index));
    part.len() == all.len()
        || (style_of(part).weight() - rest.map(|it| it.theirs).sum::<Style>().weight()).abs()
            >= least
}

/// The runs that are bold among their regular like or the reverse, where the screenshot sets them all alike.
/// Medium passes for either weight, but not for both in one list.
fn uneven<'a>(
    renderings: &Renderings,
    words: impl Iterator<Item = &'a Word<'a>>,
    ratios: &[Ratios],
) -> Vec<usize> {
    let mut lists: BTreeMap<_, BTreeMap<usize, Vec<&Word>>> = BTreeMap::new();
    for word in words {
        let holder = renderings.page.holder(word.pair.words[0]);
        let list = (without_places(&holder.selector), holder.size.to_bits(), word.is_light);
        lists.entry(list).or_default().entry(word.run).or_default().push(word);
    }
    let item = |(&run, words): (&usize, &Vec<&Word>)| weight::Item {
        run,
        is_bold: renderings.page.holder(words[0].pair.words[0]).weight > 500.0,
        weight: style_of(words).weight(),
        thickness: ratios[run].weight,
        letters: words.iter().map(|it| it.letters()).sum(),
    };
    lists.values().flat_map(|runs| weight::odd_ones(runs.iter().map(item).collect())).collect()
}

/// Cuts the words of a run where the screenshot changes to bold, italics or another class of typeface.
fn stretches<'a, 'b>(words: &'a [&'a Word<'b>]) -> impl Iterator<Item = &'a [&'a Word<'b>]> {
    let face = |it: &Word| {
        (it.theirs.weight() >= weight::MEDIUM, it.theirs.italic() > 0.5, it.theirs.typeface())
    };
    words.chunk_by(move |a, b| face(a) == face(b) && a.index + 1 == b.index)
}

/// Each spelling once, since its copies are all read with the same error.
fn longest<'a, 'b>(words: &[&'a Word<'b>]) -> impl Iterator<Item = &'a Word<'b>> + Clone {
    let mut words = words.to_vec();
    words.sort_by(|a, b| b.letters().cmp(&a.letters()).then_with(|| a.text.cmp(&b.text)));
    words.dedup_by(|a, b| a.text == b.text);
    words.into_iter()
}

fn leans(difference: Difference, theirs: Style) -> bool {
    match difference {
        Difference::Weight(is_ours) => (theirs.weight() < weight::MEDIUM) == is_ours,
        Difference::Slant(is_ours) => (theirs.italic() < 0.5) == is_ours,
        Difference::Typeface([wanted, _]) => theirs.typeface() == wanted,
        Difference::Strike(is_ours) => (theirs.struck() < 0.5) == is_ours,
        Difference::Underline(is_ours) => (theirs.underlined() < 0.5) == is_ours,
        _ => false,
    }
}

/// How some words of one font differ. `thickness` is that of the page's strokes over the screenshot's, as a
/// logarithm, and `usual` the style of that font in the render.
fn difference(
    renderings: &Renderings,
    words: &[&Word],
    thickness: f32,
    usual: Style,
    glow: Glow,
) -> Option<Difference> {
    let holder = renderings.page.holder(words[0].pair.words[0]);
    let letters = longest(words).map(Word::letters).sum::<usize>() as f32;
    let theirs = style_of(words);
    let ours = || -> Style { longest(words).take(MOST_WORDS).map(|it| it.ours(renderings)).sum() };
    // Few letters must be the plainer.
    let plainly = PLAINLY + (1.0 - PLAINLY) * (1.5 / letters).min(0.9);
    let wanted = theirs.typeface();
    // Each system has its own idea of these two.
    let is_fancy = ["cursive", "fantasy"].iter().any(|it| holder.family.ends_with(it));
    // Few interfaces have serifs or monospace, and the digits of many sans-serif faces look like either.
    let has_letters = words.iter().any(|it| it.text.contains(char::is_alphabetic));
    let fewest = if wanted == Typeface::Sans || has_letters { 4.0 } else { 8.0 };
    let seen = if holder.monospace { Typeface::Monospace } else { usual.typeface() };
    if wanted != seen
        && 1.0 - theirs.probability(seen) >= plainly
        && letters >= fewest
        && !is_fancy
        && (seen == Typeface::Monospace) == holder.monospace
        && ours().probability(seen) >= PLAINLY
    {
        return Some(Difference::Typeface([wanted, seen]));
    }
    let is_other = |of: fn(Style) -> f32, is_ours: bool| {
        let has = |it: Style, has_it: bool, least: f32| {
            (if has_it { of(it) } else { 1.0 - of(it) }) >= least
        };
        letters >= 2.0 && has(theirs, !is_ours, plainly) && has(ours(), is_ours, PLAINLY)
    };
    let seen = weight::Seen {
        weight: theirs.weight(),
        glow: glow.on(words[0].is_light),
        is_italic: holder.italic,
        thickness,
        letters,
    };
    if seen.is_other_than(holder.weight)
        && (ours().weight() - theirs.weight()).abs() >= weight::APART
    {
        return Some(Difference::Weight(holder.weight > 500.0));
    }
    [
        (
            Style::italic as fn(Style) -> f32,
            holder.italic,
            Difference::Slant as fn(bool) -> Difference,
        ),
        (Style::struck, holder.struck, Difference::Strike),
        (Style::underlined, holder.underlined, Difference::Underline),
    ]
    .into_iter()
    .find_map(|(of, is_ours, difference)| is_other(of, is_ours).then(|| difference(is_ours)))
}
