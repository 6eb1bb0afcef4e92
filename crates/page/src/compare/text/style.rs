//! The size and colours of text, each measured alike in both pictures, and the findings about all its style.

use std::collections::BTreeMap;

use super::runs::Run;
use super::{Pair, colours, faces};
use crate::Match;
use crate::colour::Colour;
use crate::compare::{Renderings, fills};
use crate::fault::{Fault, Kind};
use crate::glyphs::Glyphs;
use crate::lettering::Typeface;
use crate::spelling::quoted;

/// How far sizes may differ, as a logarithm: in `exact`, and in `layout`.
const EXACT_SIZE: f32 = 0.06;
const LAYOUT_SIZE: f32 = 0.15;
/// As a logarithm: the step from regular to bold in a family such as DejaVu. Arial's is 0.45.
const HEAVY_BOLD: f32 = 0.55;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Difference {
    /// The page's size and the screenshot's, in CSS pixels.
    Size(f32, f32),
    /// Whether the page's is the heavier.
    Weight(bool),
    /// Whether the page's is the italic.
    Slant(bool),
    /// The screenshot's and the page's.
    Typeface([Typeface; 2]),
    /// Whether the page's is the one that is struck through.
    Strike(bool),
    /// Whether the page's is the one that is underlined.
    Underline(bool),
    /// In `exact`, any other difference in the letters.
    Font,
    /// The screenshot's and the page's.
    Text(Colour, Colour),
    Background(Colour, Colour),
}

/// The page's text over the screenshot's, as logarithms.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::compare) struct Ratios {
    height: f32,
    width: f32,
    pub(in crate::compare) weight: f32,
    letters: f32,
}

impl Ratios {
    pub(in crate::compare) fn of(renderings: &Renderings, run: &Run) -> Self {
        let letters = run.letters(renderings) as f32;
        if run.identical_width == run.words_width || !run.agrees || run.is_mixed {
            return Self {
                letters: if run.is_identical() { letters } else { 0.0 },
                ..Self::default()
            };
        }
        let theirs = Glyphs::of(&renderings.source.pixels, run.source);
        let ours = Glyphs::of(&renderings.page.render, run.render);
        let ratio = |of: fn(&Glyphs) -> f32| (of(&ours).max(0.01) / of(&theirs).max(0.01)).ln();
        let (height, width) = (ratio(|it| it.spread), ratio(Glyphs::length));
        let (stroke, mass) =
            (ratio(Glyphs::stroke) - height, ratio(Glyphs::mass) - 1.5 * height - 0.5 * width);
        Self { height, width, weight: stroke.midpoint(mass), letters }
    }

    /// Heights follow the font size more closely than widths do, but are fewer pixels.
    pub(in crate::compare) fn size(self) -> f32 {
        0.65 * self.height + 0.35 * self.width
    }

    /// The median of each ratio, by letters.
    pub(super) fn median(all: &[Self]) -> Self {
        let letters: f32 = all.iter().map(|it| it.letters).sum();
        let middle = |of: fn(&Self) -> f32| {
            let mut sorted: Vec<&Self> = all.iter().filter(|it| it.letters > 0.0).collect();
            sorted.sort_by(|a, b| of(a).total_cmp(&of(b)));
            let mut passed = 0.0;
            let is_past_half = |it: &&Self| {
                passed += it.letters;
                2.0 * passed >= letters
            };
            sorted.into_iter().find(is_past_half).map_or(0.0, of)
        };
        let (height, width) = (middle(|it| it.height), middle(|it| it.width));
        Self { height, width, weight: middle(|it| it.weight), letters }
    }

    /// How much a limit widens, since few letters are measured less well.
    pub(super) fn noise(self) -> f32 {
        1.0 + 4.0 / (self.letters * self.letters).max(1.0) + 0.5 / self.letters.max(1.0)
    }
}

/// `ratios` has one for each run.
pub(in crate::compare) fn check(
    renderings: &Renderings,
    pairs: &[Pair],
    runs: &[Run],
    ratios: &[Ratios],
) -> Vec<Fault> {
    let page = &renderings.page;
    let mut styles: BTreeMap<&str, BTreeMap<usize, Vec<usize>>> = BTreeMap::new();
    for (index, run) in runs.iter().enumerate().filter(|(index, _)| ratios[*index].letters > 0.0) {
        styles
            .entry(&page.holders[run.holder].font)
            .or_default()
            .entry(run.holder)
            .or_default()
            .push(index);
    }
    let usual = Ratios::median(ratios);
    let median = |chosen: &mut dyn Iterator<Item = &usize>| {
        Ratios::median(&chosen.map(|&it| ratios[it]).collect::<Vec<_>>())
    };
    let faces = faces::differences(renderings, pairs, runs, ratios);
    let mut found: Vec<(Difference, Vec<&Run>)> =
        faces.iter().map(|(it, run)| (*it, vec![run])).collect();
    for holders in styles.iter().filter(|it| !it.0.is_empty()).map(|it| it.1) {
        let style = median(&mut holders.values().flatten());
        for (&holder, own) in holders {
            let own_runs: Vec<&Run> = own.iter().map(|&it| &runs[it]).collect();
            let width = |of: fn(&Run) -> i32| own_runs.iter().map(|run| of(run)).sum::<i32>();
            let mut of_face =
                faces.iter().filter(|it| it.1.holder == holder).map(|it| it.0).peekable();
            let has_its_face = of_face.peek().is_none();
            // Sizes are not comparable between classes of typeface.
            if 2 * width(|run| run.identical_width) > width(|run| run.words_width)
                || of_face.any(|it| matches!(it, Difference::Typeface(_)))
            {
                continue;
            }
            let is_alike = 2 * width(|run| run.alike_width) > width(|run| run.words_width);
            let other = (renderings.mode == Match::Exact && !is_alike && has_its_face)
                .then_some(Difference::Font);
            let size = size_difference(renderings, holder, [median(&mut own.iter()), style, usual]);
            found.extend(size.or(other).map(|it| (it, own_runs)));
        }
    }
    let colours = colours::differences(renderings, runs);
    let plain = runs.iter().zip(&colours).filter(|it| it.1.is_none());
    let words: Vec<_> =
        plain.flat_map(|it| colours::of_single_words(renderings, it.0, pairs)).collect();
    found.extend(words.iter().map(|(difference, word)| (*difference, vec![word])));
    found.extend(runs.iter().zip(colours).filter_map(|(run, colour)| Some((colour?, vec![run]))));

    let mut groups: Vec<(Difference, Vec<&Run>)> = Vec::new();
    found.sort_by_key(|(_, runs)| runs[0].words[0]);
    for (difference, runs) in found {
        match groups.iter_mut().rev().take(64).find(|group| same_cause(group.0, difference)) {
            Some(group) => group.1.extend(runs),
            None => groups.push((difference, runs)),
        }
    }
    groups.iter().flat_map(|(difference, runs)| describe(renderings, *difference, runs)).collect()
}

/// The ratios are those of an element, of all text in its style, and of the whole page.
fn size_difference(
    renderings: &Renderings,
    holder: usize,
    [own, style, usual]: [Ratios; 3],
) -> Option<Difference> {
    let holder = &renderings.page.holders[holder];
    // An element is off if it is clearly so itself, or if it leans the way in which its style is off.
    let off = |of: &dyn Fn(Ratios) -> f32, limit: f32| {
        let with_style = of(style).abs() > limit * style.noise() && of(own) / of(style) > 0.6;
        let is_near_style = (of(own) - of(style)).abs() < limit / 2.0;
        let alone = of(own).abs() > limit * own.noise();
        (with_style || alone).then(|| if is_near_style { of(style) } else { of(own) })
    };
    // Another font makes all text look a little larger, which excuses that much and no more.
    let excused = |value: f32, common: f32, most: f32| {
        let rest = value - common.clamp(-most, most);
        if rest.abs() < value.abs() { rest } else { value.midpoint(rest) }
    };
    let is_exact = renderings.mode == Match::Exact;
    let size = |it: Ratios| match (it.height * it.width > 0.0, is_exact) {
        (false, _) => 0.0,
        (true, true) => it.size().signum() * it.height.abs().min(it.width.abs()),
        (true, false) => {
            // Both measures must bear it out: an underline alone makes text look taller.
            let width = it.width - (usual.width - usual.height).clamp(-0.25, 0.25);
            let most = (1.5 * it.height.abs()).min(1.4 * width.abs());
            excused(it.size(), usual.size(), 0.08).clamp(-most, most)
        }
    };
    off(&size, if is_exact { EXACT_SIZE } else { LAYOUT_SIZE }).and_then(|_| {
        let is_like_style = (own.size() - style.size()).abs() < 0.06;
        let by = if is_like_style { style } else { own }.size();
        // Where most text is too large, right text seems small beside it.
        (is_exact || by.abs() >= 0.75 * LAYOUT_SIZE)
            .then(|| Difference::Size(holder.size, holder.size / by.exp()))
    })
}

fn same_cause(a: Difference, b: Difference) -> bool {
    match (a, b) {
        (Difference::Size(size, wanted), Difference::Size(other, its)) => {
            size == other && (wanted / its).ln().abs() < 0.08
        }
        (Difference::Text(a, b), Difference::Text(c, d)) => a.distance(c).max(b.distance(d)) < 40,
        (Difference::Background(a, b), Difference::Background(c, d)) => {
            a.distance(c).max(b.distance(d)) < 12
        }
        _ => a == b,
    }
}

fn describe(renderings: &Renderings, difference: Difference, runs: &[&Run]) -> Vec<Fault> {
    let is_on = |run: &Run, fill: Colour, beside: Colour| {
        let under = Colour::commonest(&renderings.page.textless, run.render);
        under.distance(fill) <= renderings.fill_tolerance(fill).min(under.distance(beside) / 3)
    };
    let class = |class| match class {
        Typeface::Sans => "sans-serif",
        Typeface::Serif => "serif",
        Typeface::Monospace => "monospace",
    };
    let message = |first: &Run| {
        let holder = &renderings.page.holders[first.holder];
        let typeface = |wanted: &str, seen: &str| {
            let has_generic = ["serif", "monospace", "system-ui"].iter().any(|it| {
                holder.family.split([' ', ',']).any(|name| name.trim_start_matches("sans-") == *it)
            });
            let cause = match seen == "serif" && !has_generic {
                true => {
                    ". End the list with a generic family, since a font that is not installed falls back on serif"
                }
                false => "",
            };
            let family = quoted(&holder.family.replace('"', ""), 70);
            format!(
                "has a {wanted} typeface in the reference; yours is {seen}, from {family}{cause}"
            )
        };
        let what = match difference {
            Difference::Size(size, wanted) => {
                let way = if size > wanted { "large" } else { "small" };
                format!(
                    "is too {way}: yours is set at {size:.0} px, and the reference looks like {wanted:.0} px"
                )
            }
            Difference::Weight(true) if holder.bold_step > HEAVY_BOLD => format!(
                "is too bold: the font of yours is very heavy at the weight {}. Use the weight 400, or Arial if the reference is bold too",
                holder.weight
            ),
            Difference::Weight(true) => format!(
                "is too bold: yours has the weight {}, and the reference looks regular",
                holder.weight
            ),
            Difference::Weight(false) => format!(
                "is too light: yours has the weight {}, and the reference looks bold or semibold",
                holder.weight
            ),
            Difference::Slant(true) => "is italic in yours, and upright in the reference".into(),
            Difference::Slant(false) => "is upright in yours, and italic in the reference".into(),
            Difference::Typeface([wanted, seen]) => typeface(class(wanted), class(seen)),
            Difference::Underline(true) => {
                "is underlined in yours, and not in the reference".into()
            }
            Difference::Underline(false) => {
                "is underlined in the reference, and not in yours".into()
            }
            Difference::Strike(true) => {
                "is struck through in yours, and not in the reference".into()
            }
            Difference::Strike(false) => {
                "is struck through in the reference, and not in yours".into()
            }
            Difference::Font => {
                let [wanted, seen] =
                    [first.source, first.render].map(|it| renderings.page.css(it.width()));
                let font = quoted(&holder.font, 70);
                format!(
                    "has another typeface, weight, size or spacing: it is {wanted} px wide in the reference and {seen} px in yours, set in {font}"
                )
            }
            Difference::Text(wanted, seen) => {
                format!("has the wrong colour: about {wanted} in the reference, {seen} in yours")
            }
            Difference::Background(wanted, seen) if is_on(first, wanted, seen) => {
                format!(
                    "has its fill of {wanted}, but the reference has more padding around the text"
                )
            }
            Difference::Background(wanted, seen) => {
                format!("has the wrong background: {wanted} in the reference, {seen} in yours")
            }
        };
        format!("{} at {} {what}", renderings.name(first), renderings.place(first.source))
    };
    let kind = match difference {
        Difference::Size(..) => Kind::Size,
        Difference::Text(..) => Kind::Colour,
        Difference::Background(..) => Kind::Background,
        _ => Kind::Font,
    };
    let parts = runs.iter().map(|run| renderings.part(run)).collect();
    let is_slight = is_slight(renderings, difference, runs);
    let faults = Fault::for_each(kind, parts, |first| message(runs[first]));
    faults.into_iter().map(|it| it.slight_if(is_slight)).collect()
}

/// Whether a difference rests on too little ink to be sure of, or is only another shade of a colour.
fn is_slight(renderings: &Renderings, difference: Difference, runs: &[&Run]) -> bool {
    /// A page has hundreds of texts, and the shapes of a few letters are now and then measured badly.
    const FEWEST_LETTERS: usize = 4;
    /// In CSS pixels: the height from which even one character is measured well.
    const LARGE: i32 = 16;
    /// In CSS pixels. Type this small is part of an icon, as in a phone's status bar.
    const TINY: f32 = 7.0;
    let letters: usize = runs.iter().map(|run| run.letters(renderings)).sum();
    let is_little = letters < FEWEST_LETTERS
        && runs.iter().all(|run| renderings.page.css(run.source.height()) < LARGE);
    let is_tiny = |run: &&Run| {
        renderings.page.holders[run.holder].size <= TINY
            && renderings.page.css(run.source.height()) as f32 <= TINY
    };
    let is_tiny = runs.iter().all(is_tiny);
    match difference {
        Difference::Size(size, wanted) => {
            // Three letters are measured well enough if their width bears out their height.
            let is_borne_out = |run: &&Run| {
                let widths = (run.render.width() as f32 / run.source.width() as f32).ln();
                letters + 1 == FEWEST_LETTERS && widths * (size / wanted).ln().signum() > 0.2
            };
            (is_little && !runs.iter().all(is_borne_out) || is_tiny)
                && (size / wanted).ln().abs() < 2.0 * LAYOUT_SIZE
        }
        _ if is_tiny => true,
        // A word of two colours is measured as either.
        Difference::Text(..) if runs.iter().all(|run| run.is_mixed) => true,
        Difference::Text(wanted, seen) => {
            is_little && !wanted.is_plainly_other(seen)
                || fills::is_other_shade(wanted, seen)
                || fills::looks_alike(wanted, seen)
        }
        Difference::Background(wanted, seen) => {
            is_little && fills::is_other_shade(wanted, seen) || fills::looks_alike(wanted, seen)
        }
        Difference::Underline(_) => true,
        Difference::Font => is_little,
        // The evidence for these has been weighed already.
        _ => false,
    }
}
