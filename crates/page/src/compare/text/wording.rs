//! Settles whether each pair says the same in both pictures, and words the changes.

use std::collections::HashMap;

use super::other_scripts::{self, Dispute};
use super::rereading::Rereading;
use super::{Agreement, Likeness, Pair, slips};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::lettering::is_readable;
use crate::reading::text_of;
use crate::spelling::{is_latin, quoted};

/// Tesseract's confidence, of 100, from which a reading is sure.
pub(super) const SURE: u8 = 88;
/// The pairs that the network reads again, and those that Tesseract does. A page with more is told of
/// the first ones.
const MOST_REREADINGS: usize = 700;
const MOST_DISPUTES: usize = 40;

/// Settles the pairs that the network can read, and returns those that Tesseract must read again.
pub(in crate::compare) fn settle(renderings: &Renderings, pairs: &mut [Pair]) -> Vec<Dispute> {
    let page = &renderings.page;
    let mut identical: HashMap<&str, (usize, usize)> = HashMap::new();
    for pair in pairs.iter().filter(|it| it.agreement == Agreement::Same && !it.is_sign(page)) {
        for font in [&page.holder(pair.words[0]).font, ""] {
            let (same, all) = identical.entry(font).or_default();
            (*same, *all) = (*same + usize::from(pair.likeness == Likeness::Identical), *all + 1);
        }
    }
    let boxes: Vec<Bounds> = pairs.iter().map(|pair| pair.source).collect();
    let (claimed, word_index) = (BoxIndex::new(boxes.iter().copied()), page.word_index());
    let (mut disputes, mut rereadings) = (Vec::new(), 0);
    for index in by_urgency(renderings, pairs) {
        let pair = &pairs[index];
        let tally = identical.get(&*page.holder(pair.words[0]).font).or(identical.get(""));
        let in_same_font = tally.is_some_and(|(same, all)| 10 * same >= 9 * all);
        let is_unknowable = slips::is_cut_off(renderings, pair)
            || !in_same_font && page.ends_excerpt(pair.words[0])
            || !in_same_font && slips::is_overprinted(renderings, pair, &word_index)
            || slips::lies_in_picture(renderings, pair);
        if !is_readable(&page.text(&pair.words)) || !is_latin(&text_of(pair.read(renderings))) {
            if pair.agreement != Agreement::Same && !is_unknowable && disputes.len() < MOST_DISPUTES
            {
                match other_scripts::dispute(renderings, index, pair, in_same_font) {
                    Some(dispute) => disputes.push(dispute),
                    None => pairs[index].agreement = Agreement::Same,
                }
            }
            continue;
        } else if rereadings == MOST_REREADINGS {
            continue;
        }
        rereadings += 1;
        let is_claimed =
            |at: Bounds| claimed.touching(at).any(|it| it != index && !pairs[it].is_sign(page));
        let rereading = Rereading::new(renderings, pair, &is_claimed);
        let pixels_differ = in_same_font
            && pair.on_one_row
            && (pair.likeness < Likeness::Identical || pair.longer.is_some());
        // Ink that spells another of the page's words says nothing about this one.
        let is_taken = claimed.touching(pair.source).any(|it| {
            it != index
                && pairs[it].agreement == Agreement::Same
                && boxes[it].grow(1, 1).contains(pair.source)
        });
        let is_cut = |text: &str| {
            renderings.mode == Match::Layout && slips::has_last_letter_cut(renderings, pair, text)
        };
        let agreement = match rereading.agreement(pixels_differ) {
            _ if is_taken => pair.agreement.clone(),
            Agreement::Changed(text) if is_unknowable || is_cut(&text) => pair.agreement.clone(),
            settled => settled,
        };
        let source = match agreement {
            Agreement::Changed(_) => rereading.bounds().union(pair.longer.unwrap_or(pair.source)),
            Agreement::Same
                if pair.likeness < Likeness::Identical && rereading.has_found_words() =>
            {
                rereading.bounds()
            }
            _ => pair.source,
        };
        let (style, flanks) = (rereading.style(), rereading.flanks());
        let pair = &mut pairs[index];
        let is_narrower = source.width() < pair.source.width();
        pair.longer = pair.longer.map(|it| it.union(source)).filter(|_| !is_narrower);
        (pair.agreement, pair.source, pair.style, pair.flanks) = (agreement, source, style, flanks);
    }
    disputes
}

/// The pairs that are worth reading again: first the disputed ones, then numbers, then the first words of
/// each element, and then the rest.
fn by_urgency(renderings: &Renderings, pairs: &[Pair]) -> Vec<usize> {
    let page = &renderings.page;
    let mut counts = vec![0; page.holders.len()];
    let urgency = |(index, pair): (usize, &Pair)| {
        let earlier = &mut counts[page.words[pair.words[0]].holder];
        *earlier += 1;
        let rank = match pair.agreement {
            _ if pair.is_sign(page) => return None,
            Agreement::Same if page.text(&pair.words).contains(char::is_numeric) => 1,
            Agreement::Same if pair.likeness == Likeness::Identical => return None,
            Agreement::Same => 1 + *earlier,
            _ => 0,
        };
        Some((rank, index))
    };
    let mut order: Vec<(usize, usize)> = pairs.iter().enumerate().filter_map(urgency).collect();
    order.sort_unstable();
    order.into_iter().map(|it| it.1).collect()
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
