//! What is wrong between two words of one text that are each right: their order, or an "&" that is lost.

use super::wording::SURE;
use super::{Agreement, Likeness, Pair};
use crate::bounds::Bounds;
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::{folded, quoted};

/// Shorter words are too often paired with another copy.
const FEWEST_LETTERS: usize = 3;

pub(in crate::compare) fn check(renderings: &Renderings, pairs: &[Pair]) -> Vec<Fault> {
    let page = &renderings.page;
    let fault = |[a, b]: &[Pair; 2]| {
        let (last, next) = (*a.words.last()?, b.words[0]);
        let is_beside = |a: Bounds, b: Bounds| {
            a.same_row(b) && a.gap_across(b) <= 2 * a.height().max(b.height())
        };
        let are_neighbours = last + 1 == next
            && page.words[last].holder == page.words[next].holder
            && [a, b].iter().all(|it| it.agreement == Agreement::Same && it.on_one_row)
            && is_beside(a.render, b.render)
            && is_beside(a.source, b.source);
        let [first, second] = [a, b].map(|it| are_neighbours.then(|| page.text(&it.words)));
        let (first, second) = (first?, second?);
        let is_swapped = (a.render.left < b.render.left) != (a.source.left < b.source.left)
            && a.source.gap_across(b.source) >= 0
            // A word that was found by its shape alone may be another of that shape.
            && [a, b].iter().all(|it| it.style.is_some() || it.likeness == Likeness::Identical)
            && folded(&first) != folded(&second)
            && [&first, &second].iter().all(|it| folded(it).len() >= FEWEST_LETTERS);
        let line = a.line.filter(|_| a.line == b.line).map(|it| &renderings.reading.lines[it]);
        let between = line.and_then(|it| it.words.get(a.said.end..b.said.start));
        let lacks_and = matches!(between, Some([it]) if it.text == "&" && it.confidence >= SURE)
            && !first.contains('&')
            && !second.contains('&');
        let wanted = match (is_swapped, lacks_and) {
            (true, _) => format!("{second} {first}"),
            (false, true) => format!("{first} & {second}"),
            (false, false) => return None,
        };
        let part = Part::new(
            a.source.union(b.source),
            a.render.union(b.render),
            &page.holder(last).selector,
        );
        let (seen, place) =
            (quoted(&format!("{first} {second}"), 110), renderings.place(part.source));
        let message =
            format!("The reference reads {}, at {place}; yours reads {seen}", quoted(&wanted, 110));
        Some(Fault::new(Kind::ChangedText, message).at(part).on_lines(a.line))
    };
    pairs.array_windows().filter_map(fault).collect()
}
