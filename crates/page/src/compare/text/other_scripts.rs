//! Tells a changed word from an OCR slip in the scripts that the network cannot read. A disputed word is
//! cut out of both pictures and read again by Tesseract, and the change is tried on the screenshot's ink.

use super::locate::SAME_WORD;
use super::trial::{Advice, Trial};
use super::wording::SURE;
use super::{Agreement, Likeness, Pair, slips};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::glyphs::Glyphs;
use crate::reading::{Cutting, Magnification, ReadWord, text_of};
use crate::spelling::{corrected, folded, shared_share, skeleton};

/// The gain that a change needs: if both readings are sure of it, if both have it, and otherwise.
const GAIN_IF_SURE: f32 = 0.0;
const GAIN_IF_READ_TWICE: f32 = 0.04;
const GAIN_ALONE: f32 = 0.1;

/// A pair that only a second reading can settle.
pub(in crate::compare) struct Dispute {
    pair: usize,
    /// From the first reading.
    advice: Option<Advice>,
    /// Whether the words around it have the screenshot's very pixels.
    in_same_font: bool,
}

/// `None` if the page's words plainly fit the ink best. `index` is the pair's.
pub(super) fn dispute(
    renderings: &Renderings,
    index: usize,
    pair: &Pair,
    in_same_font: bool,
) -> Option<Dispute> {
    let (read, live) = (text_of(pair.read(renderings)), renderings.page.text(&pair.words));
    let ink = Glyphs::of(&renderings.source.pixels, pair.longer.unwrap_or(pair.source));
    let trial = Trial::new(&renderings.page.specimens, &ink, &live);
    let advice = trial.as_ref().filter(|_| !read.is_empty()).and_then(|it| it.towards(&read));
    let is_settled = trial.is_some_and(|it| it.own_cost().min(pair.cost) <= SAME_WORD / 2.0)
        && advice.as_ref().is_none_or(|it| it.gain < GAIN_IF_SURE)
        && !live.contains(|c: char| c.is_ascii_digit())
        && !in_same_font;
    (!is_settled).then_some(Dispute { pair: index, advice, in_same_font })
}

/// Two for each dispute: the screenshot's words, then the page's.
pub(in crate::compare) fn cuttings(
    renderings: &Renderings,
    pairs: &[Pair],
    disputes: &[Dispute],
) -> Vec<Cutting> {
    let cut = |dispute: &Dispute| {
        let pair = &pairs[dispute.pair];
        let own =
            if pair.on_one_row { pair.render } else { renderings.page.words[pair.words[0]].bounds };
        [
            (&renderings.source.pixels, pair.longer.unwrap_or(pair.source)),
            (&renderings.page.render, own),
        ]
        .map(|(image, bounds)| Cutting::of(image, bounds, Magnification::Second))
    };
    disputes.iter().flat_map(cut).collect()
}

/// `readings` are those of the [`cuttings`].
pub(in crate::compare) fn settle(
    renderings: &Renderings,
    pairs: &mut [Pair],
    disputes: &[Dispute],
    readings: &[Vec<ReadWord>],
) {
    let fits = |it: &&Pair| it.agreement == Agreement::Same && it.cost <= SAME_WORD;
    let agreed: Vec<Bounds> = pairs.iter().filter(fits).map(|it| it.source).collect();
    let index = BoxIndex::new(agreed.iter().copied());
    for (dispute, [theirs, ours]) in disputes.iter().zip(readings.as_chunks().0) {
        let pair = &mut pairs[dispute.pair];
        // Ink that spells another of the page's words says nothing about this one.
        if index.touching(pair.source).any(|it| agreed[it].grow(1, 1).contains(pair.source)) {
            continue;
        }
        pair.agreement = verdict(renderings, pair, dispute, theirs, ours);
        if matches!(pair.agreement, Agreement::Changed(_)) {
            pair.source = pair.longer.unwrap_or(pair.source);
        }
    }
}

fn verdict(
    renderings: &Renderings,
    pair: &Pair,
    dispute: &Dispute,
    theirs: &[ReadWord],
    ours: &[ReadWord],
) -> Agreement {
    let (first, live) = (pair.read(renderings), renderings.page.text(&pair.words));
    let (second, written) = (text_of(theirs), skeleton(&live));
    let ink = Glyphs::of(&renderings.source.pixels, pair.longer.unwrap_or(pair.source));
    let trial = Trial::new(&renderings.page.specimens, &ink, &live);
    let again = trial.as_ref().filter(|_| !second.is_empty()).and_then(|it| it.towards(&second));
    let reads_alike =
        !theirs.is_empty() && (skeleton(&second) == written || second == text_of(ours));
    let is_sure =
        |words: &[ReadWord]| words.iter().all(|it| it.confidence >= SURE || it.length() == 0);
    let both_sure = is_sure(first) && is_sure(theirs);
    let is_read_twice = |advice: &Advice| {
        let others = [&dispute.advice, &again].map(|it| it.as_ref().map(|it| skeleton(&it.text)));
        let is_had =
            |it: &Option<String>| it.as_ref().is_some_and(|it| *it == skeleton(&advice.text));
        is_had(&others[1]) && (is_had(&others[0]) || first.is_empty() && is_sure(theirs))
    };
    let pixels_differ = dispute.in_same_font
        && pair.on_one_row
        && (pair.likeness < Likeness::Identical || pair.longer.is_some());
    let is_slip = |text: &str| {
        corrected(text, &live).contains(&live)
            || slips::takes_in_neighbour(renderings, pair, text)
            || renderings.mode == Match::Layout
                && slips::has_last_letter_cut(renderings, pair, text)
    };
    let holds = |advice: &&Advice| {
        let needed = match (reads_alike, is_read_twice(advice)) {
            (false, true) if both_sure || pixels_differ => GAIN_IF_SURE,
            (false, true) => GAIN_IF_READ_TWICE,
            (false, false) if pixels_differ => GAIN_IF_READ_TWICE,
            (false, false) => GAIN_ALONE,
            (true, _) => 2.0 * GAIN_ALONE,
        };
        advice.gain > needed
            && advice.cost <= SAME_WORD
            && !folded(&advice.text).is_empty()
            && skeleton(&advice.text) != written
            && !is_slip(&advice.text)
    };
    let advices = [&dispute.advice, &again].into_iter().flatten();
    let best = advices.filter(holds).min_by(|a, b| a.cost.total_cmp(&b.cost));
    // Where no specimen is like the ink, as in a script typeface, the readings alone must do.
    let unset = trial.as_ref().is_none_or(|it| it.own_cost() > SAME_WORD);
    let read_twice = !first.is_empty() && skeleton(&text_of(first)) == skeleton(&second);
    let by_reading = !reads_alike
        && read_twice
        && (both_sure || pixels_differ)
        && (unset && pair.cost > SAME_WORD || both_sure && pixels_differ);
    let is_other_word = pair.cost > 2.0 * SAME_WORD
        && skeleton(&text_of(ours)) == written
        && folded(&second).len() >= 3
        && theirs.iter().all(|it| it.confidence >= 50)
        && (is_sure(theirs) || shared_share(&live, &second) < 0.7);
    let by_reading = by_reading || !reads_alike && is_other_word && unset;
    match best {
        Some(advice) => Agreement::Changed(advice.text.clone()),
        None if by_reading && !is_slip(&second) => {
            Agreement::Changed(corrected(&second, &live).swap_remove(0))
        }
        None if reads_alike && skeleton(&second) == written || pair.cost <= SAME_WORD => {
            Agreement::Same
        }
        None => Agreement::Unsure,
    }
}
