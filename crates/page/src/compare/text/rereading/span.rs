//! Which of the letters that were read on a row stand for a pair's words.

use std::ops::Range;

use super::{Rereading, edit_distance, spell};
use crate::bounds::Bounds;
use crate::compare::text::Pair;
use crate::lettering::{ICON, Letter};
use crate::spelling::{counts, skeleton};

/// A word of the page beside a pair's.
#[derive(Clone, Copy)]
struct Neighbour<'a> {
    text: &'a str,
    touches: bool,
}

impl Neighbour<'_> {
    /// Whether some letters that were read with the pair's are this word's. `has` tells if it ends or starts so.
    fn explains(self, letters: &[Letter], has: fn(&str, &str) -> bool) -> bool {
        let part = spell(letters);
        has(self.text, &part) || self.touches && !part.contains(char::is_numeric)
    }
}

impl<'a> Rereading<'a> {
    /// The letters in the pair's box, and as many whole words around them as bring them nearest to the page's.
    pub(super) fn likeliest_span(&self, is_claimed: &dyn Fn(Bounds) -> bool) -> Range<usize> {
        let (letters, source) = (&self.letters, self.pair.source);
        let slack = (self.em / 10.0).ceil() as i32;
        let first = letters.partition_point(|it| it.x < source.left - slack);
        let end = letters.partition_point(|it| it.x < source.right + slack).max(first);
        let is_free = |at: &usize| {
            letters[*at].read != ICON && !is_claimed(Bounds::pixel(letters[*at].x, source.middle()))
        };
        let before = first - (0..first).rev().take_while(is_free).count();
        let after = end + (end..letters.len()).take_while(is_free).count();
        let is_cut = |at: usize| {
            [before, after].contains(&at) || letters[at - 1..=at].iter().any(|it| it.read == ' ')
        };
        let spans = |starts: Vec<usize>, ends: Vec<usize>| {
            let spans = starts
                .into_iter()
                .flat_map(move |at| ends.clone().into_iter().map(move |end| at..end));
            spans.filter(|it| it.start < end && first < it.end && it.start < it.end)
        };
        let apart = |it: &Range<usize>| edit_distance(&spell(&letters[it.clone()]), &self.live);
        let moved = |it: &Range<usize>| it.start.abs_diff(first) + it.end.abs_diff(end);
        // The page's very words may also be fewer than the box holds, or run into the page's word beside them.
        let [previous, next] = self.neighbours();
        let may_start = |&at: &usize| {
            let from = (before..=at).rfind(|&it| is_cut(it)).unwrap_or(at);
            from == at
                || previous.is_some_and(|it| it.explains(&letters[from..at], |a, b| a.ends_with(b)))
        };
        let may_end = |&at: &usize| {
            let to = (at..=after).find(|&it| is_cut(it)).unwrap_or(at);
            to == at
                || next.is_some_and(|it| it.explains(&letters[at..to], |a, b| a.starts_with(b)))
        };
        let length = skeleton(&self.live).chars().count();
        let parts = spans(
            (before..end).filter(may_start).collect(),
            (first..=after).filter(may_end).collect(),
        );
        let exact = parts.filter(|it| it.len() >= length && apart(it) == 0).min_by_key(moved);
        let cuts =
            |range: std::ops::RangeInclusive<usize>| range.filter(|&at| is_cut(at)).collect();
        let nearest = || {
            spans(cuts(before..=first), cuts(end..=after)).min_by_key(|it| (apart(it), moved(it)))
        };
        let mut span = exact.or_else(nearest).unwrap_or(first..end);
        // Small print or a rule beside the words is read as punctuation.
        while span.end > end && !counts(letters[span.end - 1].read) {
            span.end -= 1;
        }
        span
    }

    /// The page's words before and after the pair's, if they are close by.
    fn neighbours(&self) -> [Option<Neighbour<'a>>; 2] {
        let (page, Pair { words, render, .. }) = (&self.renderings.page, self.pair);
        [words[0].checked_sub(1), words.last().map(|it| it + 1)].map(|it| {
            let word = page.words.get(it?)?;
            let gap = word.bounds.distance(*render);
            // A word that the page breaks over two rows may be whole in the screenshot.
            (gap <= render.height() || word.holder == page.words[words[0]].holder)
                .then(|| Neighbour { text: &word.text, touches: 5 * gap <= render.height() })
        })
    }
}
