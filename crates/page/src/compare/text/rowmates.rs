//! A short number in a list or a table belongs to its row. By place alone it is easily taken for the
//! number of the next row, where rows are a little too low or too high.

use super::bind::Stretch;
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::spelling::folded;

/// The most characters of a short text.
const SHORT: usize = 3;
/// In CSS pixels: the tallest row, and how far to the side another number may be and still stand for one.
const TALLEST_ROW: i32 = 72;
const SAME_COLUMN: i32 = 30;
/// The texts of a row that are asked, the nearest first.
const MOST_MATES: usize = 3;

/// For each short text of the screenshot, the page's word in the row of the longer text beside it.
pub(super) fn find(renderings: &Renderings, stretches: &[Stretch]) -> Vec<(usize, usize)> {
    let (page, word_index) = (&renderings.page, renderings.page.word_index());
    let texts: Vec<Vec<char>> = stretches.iter().map(|it| folded(&renderings.text(it))).collect();
    let is_short = |stretch: usize| texts[stretch].len() <= SHORT;
    let mut is_held = vec![false; page.words.len()];
    let held = (0..stretches.len()).filter(|&it| !is_short(it)).flat_map(|it| &stretches[it].words);
    held.for_each(|&word| is_held[word] = true);
    let index = BoxIndex::new(stretches.iter().map(|it| it.bounds));
    let in_row_of = |own: usize, mate: usize| {
        let (bounds, beside) = (stretches[own].bounds, stretches[mate].words[0]);
        let shift = stretches[mate].bounds.shift_to(page.words[beside].bounds);
        let is_low = |&it: &usize| page.elements[it].bounds.height() <= page.px(TALLEST_ROW);
        let row = page.ancestors(page.holder(beside).element).take_while(is_low).last()?;
        let there = bounds.shift(shift);
        let off = |word: usize| {
            let its = page.words[word].bounds;
            its.gap_across(there).min(its.gap_across(bounds))
        };
        let is_same = |word: usize| folded(&page.words[word].text) == texts[own];
        let stands_for_it = |&word: &usize| {
            !is_held[word]
                && (1..=SHORT).contains(&folded(&page.words[word].text).len())
                && page.is_whole_block(&[word])
                && page.ancestors(page.holder(word).element).any(|it| it == row)
                && (off(word) <= page.px(SAME_COLUMN)
                    || is_same(word) && stretches[own].words.is_empty())
        };
        let band = Bounds { left: 0, right: renderings.source.bounds().right, ..there };
        let found = word_index.touching(band).filter(stands_for_it);
        found.min_by_key(|&it| (!is_same(it), off(it))).map(|word| (off(word), own, word))
    };
    let offer = |own: usize| {
        let bounds = stretches[own].bounds;
        let band = Bounds { left: 0, right: renderings.source.bounds().right, ..bounds };
        let mut mates: Vec<usize> = (index.touching(band))
            .filter(|&it| !is_short(it) && !stretches[it].words.is_empty())
            .filter(|&it| stretches[it].bounds.same_row(bounds))
            .collect();
        mates.sort_by_key(|&it| stretches[it].bounds.gap_across(bounds));
        mates.into_iter().take(MOST_MATES).find_map(|mate| in_row_of(own, mate))
    };
    // OCR reads icons as letters, which must not take a word from its number.
    let is_number =
        |&it: &usize| is_short(it) && renderings.text(&stretches[it]).contains(char::is_numeric);
    let mut offers: Vec<_> = (0..stretches.len()).filter(is_number).filter_map(offer).collect();
    offers.sort_unstable();
    offers.retain(|&(_, _, word)| !std::mem::replace(&mut is_held[word], true));
    offers.into_iter().map(|(_, own, word)| (own, word)).collect()
}
