//! Tells a changed word from an OCR slip. A disputed word is cut out of both pictures and read
//! again in the same way, and the change is tried on the screenshot's ink.

use std::collections::HashMap;

use super::locate::SAME_WORD;
use super::misreadings::{
    is_covered_alike, loses_a_tail, merges_thin_letters, misreads_a_rare_currency,
    reads_a_five_as_a_dollar, reads_an_index_as_a_letter, reads_bars_as_letters,
};
use super::numbers::Sign;
use super::trial::{Advice, Trial};
use super::{Agreement, Likeness, Pair, letters, numbers, slips};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::glyphs::Glyphs;
use crate::reading::{Cutting, Magnification, ReadWord, text_of};
use crate::spelling::{
    accents, corrected, flips_a_sign, folded, lacks_the_at_sign, quoted, reverses_a_relation,
    shared_share, skeleton, swaps_digits,
};

/// The gain that a change needs: if both readings are sure of it, if both have it, and otherwise.
const GAIN_IF_SURE: f32 = 0.0;
const GAIN_IF_READ_TWICE: f32 = 0.04;
const GAIN_ALONE: f32 = 0.1;
/// Tesseract's confidence, of 100, from which a reading is sure.
pub(super) const SURE: u8 = 88;
/// A page with more disputed words than this is told of the first ones.
const MOST_DISPUTES: usize = 40;

/// A pair that only a second reading can settle.
pub(in crate::compare) struct Dispute {
    pair: usize,
    /// From the first reading.
    advice: Option<Advice>,
    other_number: Option<Advice>,
    /// Whether the words around it have the screenshot's very pixels.
    in_same_font: bool,
}

/// Settles the pairs that need no second reading, and returns the others.
pub(in crate::compare) fn disputes(renderings: &Renderings, pairs: &mut [Pair]) -> Vec<Dispute> {
    let page = &renderings.page;
    let mut identical: HashMap<&str, (usize, usize)> = HashMap::new();
    for pair in pairs.iter().filter(|it| it.agreement == Agreement::Same && !it.is_sign(page)) {
        for font in [&page.holder(pair.words[0]).font, ""] {
            let (same, all) = identical.entry(font).or_default();
            (*same, *all) = (*same + usize::from(pair.likeness == Likeness::Identical), *all + 1);
        }
    }
    let mut disputes = Vec::new();
    let claimed = BoxIndex::new(pairs.iter().map(|pair| pair.source));
    let word_index = page.word_index();
    for (index, pair) in pairs.iter_mut().enumerate() {
        if pair.on_one_row && !slips::is_cut_off(renderings, pair) {
            match numbers::sign(renderings, pair).filter(|_| pair.likeness < Likeness::Identical) {
                Some(Sign::Same(sign)) => {
                    pair.source = pair.source.union(sign);
                    pair.longer = pair.longer.map(|it| it.union(sign));
                }
                Some(Sign::Other(text)) => {
                    pair.agreement = Agreement::Changed(text);
                    continue;
                }
                None => {}
            }
            if let Some(text) = numbers::with_other_separator(renderings, pair) {
                pair.agreement = Agreement::Changed(text);
                continue;
            }
            let is_free = |digit: Bounds| claimed.touching(digit).all(|it| it == index);
            if let Some(whole) = numbers::with_further_digit(renderings, pair, is_free) {
                (pair.longer, pair.agreement) = (Some(whole), Agreement::Unsure);
            }
        }
        let tally = identical.get(&*page.holder(pair.words[0]).font).or(identical.get(""));
        let in_same_font = tally.is_some_and(|(same, all)| 10 * same >= 9 * all);
        let (read, live) = (text_of(pair.read(renderings)), page.text(&pair.words));
        if pair.agreement == Agreement::Same {
            // OCR drops and invents accents freely, so only the pixels can show that one was lost.
            let lost_accent = in_same_font && accents(&read) > accents(&live);
            let has_other_sign = [reverses_a_relation, flips_a_sign, lacks_the_at_sign]
                .iter()
                .any(|it| it(&read, &live))
                && pair.read(renderings).iter().all(|it| it.confidence >= 70);
            if (lost_accent || has_other_sign) && pair.likeness < Likeness::Identical {
                pair.agreement = Agreement::Changed(read);
            }
            continue;
        } else if slips::is_cut_off(renderings, pair)
            || !in_same_font && page.ends_excerpt(pair.words[0])
            || !in_same_font && slips::is_overprinted(renderings, pair, &word_index)
            || disputes.len() >= MOST_DISPUTES
        {
            continue;
        }
        let ink = Glyphs::of(&renderings.source.pixels, pair.longer.unwrap_or(pair.source));
        let trial = Trial::new(&page.specimens, &ink, &live);
        let advice = trial.as_ref().filter(|_| !read.is_empty()).and_then(|it| it.towards(&read));
        let other_number = trial.as_ref().and_then(|it| it.other_number(pair.longer.is_some()));
        let is_no_better =
            |it: &Option<Advice>| it.as_ref().is_none_or(|it| it.gain < GAIN_IF_SURE);
        let fits = trial.is_some_and(|it| it.own_cost().min(pair.cost) <= SAME_WORD / 2.0);
        let has_digits = live.contains(|c: char| c.is_ascii_digit());
        if fits
            && is_no_better(&advice)
            && is_no_better(&other_number)
            && !has_digits
            && !in_same_font
        {
            pair.agreement = Agreement::Same;
        } else {
            disputes.push(Dispute { pair: index, advice, other_number, in_same_font });
        }
    }
    disputes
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
        !pixels_differ && merges_thin_letters(&live, text)
            || corrected(text, &live).contains(&live)
            || reads_bars_as_letters(&live, text)
            || !pixels_differ && misreads_a_rare_currency(&live, text)
            || slips::is_piece_of_faint_word(renderings, pair, text)
            || reads_a_five_as_a_dollar(&live, text)
            || !pixels_differ && reads_an_index_as_a_letter(&live, text)
            || slips::takes_in_neighbour(renderings, pair, text)
            || slips::is_partly_read(renderings, pair, text)
            || slips::takes_in_axis(renderings, pair, text)
            || slips::takes_in_symbol(renderings, pair, text)
            || slips::has_unread_end(renderings, pair, text)
            || slips::blurs_a_comma(renderings, pair, text)
            || slips::leaves_out_a_comma(renderings, pair, text)
            || !pixels_differ && loses_a_tail(&live, text)
            || is_covered_alike(&live, text, &text_of(ours))
            || slips::spans_badges(renderings, pair, text)
            || slips::reads_a_neighbour(renderings, pair, text)
            || renderings.mode == Match::Layout
                && slips::has_last_letter_cut(renderings, pair, text)
    };
    // A decimal point is too little ink to gain by, and OCR drops it far more often than it invents one.
    let has_lost_point = |advice: &Advice| {
        let read = skeleton(&text_of(first));
        is_sure(first)
            && read == skeleton(&advice.text)
            && read != written
            && read.replace(['.', ','], "") == written
    };
    let holds = |advice: &&Advice| {
        let needed = match (reads_alike, is_read_twice(advice)) {
            _ if has_lost_point(advice) => -GAIN_IF_READ_TWICE,
            (false, true) if both_sure || pixels_differ => GAIN_IF_SURE,
            (false, true) => GAIN_IF_READ_TWICE,
            (false, false) if pixels_differ => GAIN_IF_READ_TWICE,
            (false, false) => GAIN_ALONE,
            // OCR drops a small minus from both pictures.
            (true, true) if both_sure && live.strip_prefix('-') == Some(&advice.text) => GAIN_ALONE,
            (true, _) => 2.0 * GAIN_ALONE,
        };
        // Each font has its own asterisk or slash, which leaves the digit beside it plain enough.
        let is_other_digit = swaps_digits(&live, &advice.text)
            && advice.gain > 2.0 * GAIN_ALONE
            && advice.cost <= 2.5 * SAME_WORD
            && skeleton(&second) == skeleton(&advice.text);
        advice.gain > needed
            && (advice.cost <= SAME_WORD || is_other_digit)
            && !folded(&advice.text).is_empty()
            && skeleton(&advice.text) != written
            && !is_slip(&advice.text)
    };
    let advices = [&dispute.advice, &again, &dispute.other_number].into_iter().flatten();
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
        // OCR cannot read a word that is struck through.
        None if pair.cost <= 2.0 * SAME_WORD
            && letters::is_struck_in_one(renderings, pair.source, pair.render).is_some() =>
        {
            Agreement::Same
        }
        None => Agreement::Unsure,
    }
}

/// One fault for each run of changed words.
pub(in crate::compare) fn faults(renderings: &Renderings, pairs: &[Pair]) -> Vec<Fault> {
    let page = &renderings.page;
    let said = |pair: &Pair| match &pair.agreement {
        Agreement::Changed(text) => text.clone(),
        _ => page.text(&pair.words),
    };
    let is_changed = |pair: &Pair| matches!(pair.agreement, Agreement::Changed(_));
    let fault = |line: &[Pair]| {
        let changed =
            &line[line.iter().position(is_changed)?..=line.iter().rposition(is_changed)?];
        let words: Vec<usize> = changed.iter().flat_map(|pair| pair.words.clone()).collect();
        let source = Bounds::around(changed.iter().map(|pair| pair.source))?;
        let [expected, whole] =
            [changed, line].map(|it| it.iter().map(said).collect::<Vec<_>>().join(" "));
        let context =
            if whole == expected { String::new() } else { format!(" in {}", quoted(&whole, 110)) };
        let message = format!(
            "The reference reads {}{context}, at {}; yours reads {}",
            quoted(&expected, 110),
            renderings.place(source),
            quoted(&page.text(&words), 110)
        );
        let part = Part::new(source, page.around(&words)?, &page.holder(words[0]).selector);
        Some(
            Fault::new(Kind::ChangedText, message)
                .at(part)
                .on_lines(changed.iter().filter_map(|it| it.line)),
        )
    };
    let goes_on = |a: &Pair, b: &Pair| {
        a.source.same_row(b.source)
            && (0..=a.source.height() * 2).contains(&a.source.gap_across(b.source))
    };
    pairs.chunk_by(goes_on).filter_map(fault).collect()
}
