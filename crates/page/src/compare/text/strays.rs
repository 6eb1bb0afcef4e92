//! A character or two that seem to have moved alone. OCR reads a check box as an "O", and the page has
//! a "0" not far off. Such a pair stands only if the page's word is not found in its own place.

use std::collections::BTreeSet;

use super::{Agreement, Pair};
use crate::bounds::BoxIndex;
use crate::compare::Renderings;
use crate::compare::layout::LAYOUT_PX;
use crate::spelling::folded;

/// The most characters of a word that an icon can be taken for.
const SHORT: usize = 2;
/// The most characters of a word that a page often has twice, and how many times the tolerance it
/// must be off to have been bound to the wrong copy.
const COMMON: usize = 7;
const FAR: i32 = 4;
/// In CSS pixels: how far away text is still a neighbour.
const NEIGHBOURHOOD: i32 = 120;

/// Takes out the words that are out of place, and that no neighbour has moved with, if they are short or the
/// page has a free copy in their place.
pub(super) fn take(renderings: &Renderings, pairs: &mut Vec<Pair>) -> Vec<Pair> {
    let (tolerance, reach) = (renderings.source.px(LAYOUT_PX), renderings.source.px(NEIGHBOURHOOD));
    let index = BoxIndex::new(pairs.iter().map(|pair| pair.source));
    let (page, word_index) = (&renderings.page, renderings.page.word_index());
    let paired: BTreeSet<usize> = pairs.iter().flat_map(|pair| &pair.words).copied().collect();
    let has_copy = |pair: &Pair| {
        let is_same =
            |word: usize| folded(&page.words[word].text) == folded(&page.text(&pair.words));
        word_index.touching(pair.source).any(|it| !paired.contains(&it) && is_same(it))
    };
    let is_stray = |(own, pair): (usize, &Pair)| {
        let shift = pair.source.shift_to(pair.render);
        let moved_alike = |other: usize| {
            let its = pairs[other].source.shift_to(pairs[other].render);
            let is_same_line =
                pair.line.is_some() && pairs[other].line == pair.line && has_copy(pair);
            other != own
                && !is_same_line
                && (its.x - shift.x).abs().max((its.y - shift.y).abs()) <= tolerance / 2
        };
        let (off, length) =
            (shift.x.abs().max(shift.y.abs()), folded(&renderings.page.text(&pair.words)).len());
        let is_common = || {
            renderings.page.is_whole_block(&pair.words)
                && (length <= COMMON || is_repeated(renderings, pair))
        };
        (off > tolerance && (length <= SHORT || has_copy(pair))
            || off > FAR * tolerance && is_common())
            && !index.touching(pair.source.grow(reach, reach)).any(moved_alike)
    };
    let mut strays = pairs.iter().enumerate().map(is_stray).collect::<Vec<_>>().into_iter();
    pairs.extract_if(.., |_| strays.next() == Some(true)).collect()
}

/// Whether the page has a word three times or more, as the cells of a column have.
fn is_repeated(renderings: &Renderings, pair: &Pair) -> bool {
    let words = &renderings.page.words;
    words.iter().filter(|it| it.text == words[pair.words[0]].text).nth(2).is_some()
}

/// Whether a word lies right beside one that is its neighbour in the markup, if only in the screenshot.
fn has_wrapped_beside(own: &Pair, other: &Pair) -> bool {
    own.words[0].abs_diff(other.words[0]) == 1
        && own.source.distance(other.source) <= 4 * other.source.height()
}

/// Restores the strays that read alike in both pictures, and for which nothing better was found.
pub(super) fn put_back(renderings: &Renderings, pairs: &mut Vec<Pair>, mut strays: Vec<Pair>) {
    let paired: BTreeSet<usize> = pairs.iter().flat_map(|pair| &pair.words).copied().collect();
    let taken = BoxIndex::new(pairs.iter().map(|pair| pair.source.grow(-1, -1)));
    strays.retain(|it| {
        // A lone digit at the other end of the page is another one, and so is a cell's text in a legend.
        let apart = renderings.source.css(it.source.distance(it.render));
        let is_digit = folded(&renderings.page.text(&it.words)).len() == 1;
        let is_another = (is_digit && apart > 3 * NEIGHBOURHOOD
            || it.source.gap_down(it.render) > renderings.source.px(NEIGHBOURHOOD)
                && is_repeated(renderings, it))
            && !pairs.iter().any(|next| has_wrapped_beside(it, next));
        it.agreement == Agreement::Same
            && !(is_another && renderings.page.is_whole_block(&it.words))
            && !it.words.iter().any(|word| paired.contains(word))
            && taken.touching(it.source).next().is_none()
    });
    pairs.append(&mut strays);
}
