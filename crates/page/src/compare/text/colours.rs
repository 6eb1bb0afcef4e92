//! The colour of text, and the colour behind it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::Pair;
use super::runs::Run;
use super::style::Difference;
use crate::Match;
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::layout::LAYOUT_PX;
use crate::glyphs::Glyphs;
use crate::ink::TextColour;
use crate::selectors::without_places;

/// Of 255, in any channel, and how much more a compressed screenshot is allowed.
const EXACT_TEXT_COLOUR: u8 = 24;
const LAYOUT_TEXT_COLOUR: u8 = 40;
const NOISE: u8 = 14;
/// Of 255, in brightness.
const NEARLY_WHITE: RangeInclusive<f32> = 220.0..=256.0;
const NEARLY_BLACK: RangeInclusive<f32> = 0.0..=56.0;
/// Of 255: the chroma of a word that is plainly coloured.
const VIVID: u8 = 90;
/// In the screenshot's pixels: the height from which one character shows its hue.
const LARGE_DIGIT: i32 = 12;
/// The distance between two tints that no rendering explains.
const OTHER_HUE: f32 = 30.0;
/// The thinnest strokes of another font reach only this share of their colour.
const WEAKEST_STROKES: f32 = 0.62;
/// The share that strokes reach if they are as strong as the page's other text, or `THICK` pixels wide.
const USUAL_STROKES: f32 = 0.86;
const THICK: f32 = 2.0;

/// One for each run.
pub(super) fn differences(renderings: &Renderings, runs: &[Run]) -> Vec<Option<Difference>> {
    /// The texts of one kind that are looked at.
    const SAMPLE: usize = 24;
    let (Renderings { source, page, .. }, strength) =
        (renderings, usual_strength(renderings, runs));
    let found: Vec<_> = runs.iter().map(|run| difference(renderings, run, strength)).collect();
    let kind_of = |run: &Run| {
        let holder = &page.holders[run.holder];
        (without_places(&holder.selector), &holder.font, holder.colour)
    };
    let mut kinds: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    (0..runs.len()).for_each(|it| kinds.entry(kind_of(&runs[it])).or_default().push(it));
    // Texts of one colour measure on either side of a limit that they are near. Then most of them decide.
    let is_outvoted = |run: &Run, wanted: Colour| {
        let is_alike = |it: &&usize| {
            let text = runs[**it].source;
            let paper = Colour::behind(&source.pixels, text.grow(1, 1));
            TextColour::of(&source.pixels, text, paper).colour().distance(wanted)
                <= EXACT_TEXT_COLOUR
        };
        let alike = kinds[&kind_of(run)].iter().take(SAMPLE).filter(is_alike);
        alike.map(|&it| if found[it].is_none() { 1 } else { -1 }).sum::<i32>() > 0
    };
    let stands = |run: &Run, it: &Difference| match *it {
        Difference::Text(wanted, seen) => {
            wanted.is_plainly_other(seen) || !is_outvoted(run, wanted)
        }
        _ => true,
    };
    runs.iter().zip(&found).map(|(run, own)| own.filter(|it| stands(run, it))).collect()
}

/// The words of a run that have a colour of their own in the screenshot, as a green "12%" has before a grey
/// "since May", with the difference that this makes.
pub(super) fn of_single_words(
    renderings: &Renderings,
    run: &Run,
    pairs: &[Pair],
) -> Vec<(Difference, Run)> {
    let Renderings { source, page, .. } = renderings;
    let colour = |image, text: Bounds| {
        let own = TextColour::of(image, text, Colour::behind(image, text.grow(1, 1)));
        [own.colour(), own.fullest]
    };
    let differs = |pair: &Pair| {
        let ([wanted, fullest], [seen, _]) =
            (colour(&source.pixels, pair.source), colour(&page.render, pair.render));
        let is_vivid = |it: Colour| it.chroma() >= VIVID && it.has_other_name(seen);
        let word = || Run {
            words: pair.words.clone(),
            source: pair.source,
            render: pair.render,
            ..run.clone()
        };
        (is_vivid(wanted) && is_vivid(fullest) && pair.source.width() >= 2 * pair.source.height())
            .then(|| (Difference::Text(wanted, seen), word()))
    };
    let is_open = run.pairs.len() > 1 && !run.is_mixed;
    pairs[run.pairs.clone()].iter().filter(|_| is_open).filter_map(differs).collect()
}

/// How much of the contrast of the page's text the screenshot's has, if there is enough. It is the upper
/// third that counts, since a hasty page has much text too dark.
fn usual_strength(renderings: &Renderings, runs: &[Run]) -> Option<f32> {
    const SAMPLE: usize = 48;
    const FEWEST: usize = 6;
    let contrast = |image, bounds: Bounds| {
        let paper = Colour::behind(image, bounds.grow(1, 1));
        f32::from(TextColour::of(image, bounds, paper).colour().distance(paper).max(1))
    };
    let ratio = |run: &Run| {
        contrast(&renderings.source.pixels, run.source)
            / contrast(&renderings.page.render, run.render)
    };
    let mut ratios: Vec<f32> = runs.iter().step_by(1 + runs.len() / SAMPLE).map(ratio).collect();
    ratios.sort_by(f32::total_cmp);
    (ratios.len() >= FEWEST).then(|| ratios[ratios.len() * 2 / 3])
}

/// Each run is judged alone, since one element may stand where the screenshot has several colours.
fn difference(
    renderings: &Renderings,
    run: &Run,
    usual_strength: Option<f32>,
) -> Option<Difference> {
    let Renderings { source, page, mode, .. } = renderings;
    let noise = if source.lossy { NOISE } else { 0 };
    let (text_limit, reach) = match mode {
        Match::Exact => (EXACT_TEXT_COLOUR, source.px(3)),
        Match::Layout => (LAYOUT_TEXT_COLOUR, source.px(LAYOUT_PX)),
    };
    let is_pictorial = run.line.is_some_and(|line| renderings.reading.lines[line].pictorial);
    let wanted = Colour::behind(&source.pixels, run.source.grow(1, 1));
    let seen = Colour::behind(&page.render, run.render.grow(1, 1));
    // On a gradient or a photograph, text that moved a little has another colour behind it.
    let nearby = [(0, 0), (-reach, 0), (reach, 0), (0, -reach), (0, reach)]
        .map(|(x, y)| Colour::behind(&page.textless, run.render.shift(Shift { x, y }).grow(1, 1)));
    let mut gradual = nearby.into_iter().filter(|near| near.distance(seen) < 48).chain([seen]);
    let is_flat = |image, text: Bounds, paper: Colour| {
        let ring = Colour::ring(image, text.grow(1, 1));
        3 * ring.iter().filter(|it| it.distance(paper) <= 6).count() >= 2 * ring.len()
    };
    let has_other_tint = renderings.is_other_tint(wanted, seen)
        && is_flat(&source.pixels, run.source, wanted)
        && is_flat(&page.render, run.render, seen);
    let is_other = |it: Colour| it.distance(wanted) > renderings.fill_tolerance(wanted);
    // Text that nearly fills a badge has both the badge and what lies beyond it for a background.
    let straddles = |image, text: Bounds, paper: Colour, other: Colour| {
        let ring = Colour::ring(image, text);
        let is_like = |it: &&Colour| it.distance(other) <= renderings.fill_tolerance(other);
        !is_flat(image, text, paper) && 4 * ring.iter().filter(is_like).count() >= ring.len()
    };
    if !is_pictorial && (has_other_tint || gradual.all(is_other)) {
        // Text that the side of a panel cuts off has two backgrounds, and their median is neither.
        let ring = Colour::ring(&source.pixels, run.source.grow(1, 1));
        if 4 * ring.iter().filter(|it| it.distance(wanted) <= 24).count() < ring.len()
            || straddles(&source.pixels, run.source, wanted, seen)
            || straddles(&page.render, run.render, seen, wanted)
        {
            return None;
        }
        return Some(Difference::Background(wanted, seen));
    }
    let theirs = TextColour::of(&source.pixels, run.source, wanted);
    let ours = TextColour::of(&page.render, run.render, seen);
    let (expected, observed) = (theirs.colour(), ours.colour());
    // Ink that is stronger than the page's own colour is that of something which lies over the text. Where the
    // text crosses two grounds, the second is taken for ink.
    let has_two_grounds = || seen.contrast(&page.textless, run.render) >= 2 * text_limit;
    let is_covered = page.holders[run.holder].colour.map(Colour).is_some_and(|declared| {
        declared.distance(expected) <= text_limit
            && (observed.distance(seen) > declared.distance(seen).saturating_add(text_limit)
                || observed.has_other_name(declared) && has_two_grounds())
    });
    if is_covered && !run.is_mixed {
        return None;
    }
    // Compression and sharpening give thin white or black letters the hue of a coloured ground, or its opposite.
    let are_both = |lumas: RangeInclusive<f32>| {
        [expected, observed].iter().all(|it| lumas.contains(&it.luma()))
    };
    if wanted.chroma() >= 60 && (are_both(NEARLY_WHITE) || are_both(NEARLY_BLACK)) {
        return None;
    }
    let smear = if source.lossy { 2 } else { 1 };
    let same_strokes = run.is_identical();
    // The share of their colour that the strokes of one picture may have.
    let weakest = |image, bounds, usual: Option<f32>| match (same_strokes, source.lossy) {
        (true, false) => 1.0,
        (true, true) => 0.85,
        (false, _) => {
            let glyphs = Glyphs::of(image, bounds);
            // A light weight has hairlines at any size, and small print is paler than the usual text.
            let (stroke, em) = (glyphs.stroke(), glyphs.em());
            let share = match usual {
                _ if stroke >= THICK && em >= 10.0 * THICK => 1.0,
                Some(usual) if stroke >= 1.2 && !source.lossy => {
                    usual.min(1.0) * (em / 13.0).min(1.0)
                }
                _ => 0.0,
            };
            (USUAL_STROKES * share).max(WEAKEST_STROKES)
        }
    };
    let gap = |full: Colour, weak: Colour, paper: Colour, weakest: f32| {
        let faded = |step: u8| {
            let strength = 1.0 - (1.0 - weakest) * f32::from(step) / 8.0;
            Colour([0, 1, 2].map(|c| {
                (f32::from(paper.0[c]) * (1.0 - strength) + f32::from(full.0[c]) * strength) as u8
            }))
        };
        (0..=8).map(|step| faded(step).smeared_distance(weak, smear)).min().unwrap_or(0)
    };
    // Each way of measuring a colour has errors of its own, so both must show a difference.
    if expected.distance(observed).min(theirs.fullest.distance(ours.fullest)) <= text_limit / 2 {
        return None;
    }
    let ours_weakest = weakest(&page.render, run.render, usual_strength.map(f32::recip));
    let theirs_weakest = weakest(&source.pixels, run.source, usual_strength);
    let mut apart = gap(expected, observed, seen, ours_weakest).min(gap(
        observed,
        expected,
        wanted,
        theirs_weakest,
    ));
    if same_strokes {
        apart = apart.min(theirs.colour_in_strokes_of(&ours).smeared_distance(observed, smear));
    }
    // The ink of a letter or two is too little to outweigh noise and neighbours.
    let little = run.source.width() < 2 * run.source.height() && (source.lossy || !same_strokes);
    let limit = (text_limit + noise) * if little || is_pictorial { 2 } else { 1 };
    let is_other_hue = expected.tint_distance(observed) > OTHER_HUE
        && (run.source.width() >= run.source.height()
            || run.source.height() >= LARGE_DIGIT && expected.has_other_name(observed))
        && !is_pictorial;
    // The page's style gives its full colour, and a screenshot's strokes are never stronger than theirs.
    let is_too_faint = page.holders[run.holder].colour.is_some_and(|declared| {
        let contrast = |ink: Colour, paper: Colour| (ink.luma() - paper.luma()).abs();
        let full = contrast(Colour(declared), seen).max(contrast(observed, seen));
        !little
            && !is_pictorial
            && !run.is_mixed
            && contrast(expected, wanted) > full + 1.75 * f32::from(text_limit)
    });
    (apart > limit || is_too_faint || is_other_hue && apart > text_limit / 4 * 3)
        .then_some(Difference::Text(expected, observed))
}
