//! A plain check box that stands for a switch. It would be paired with the knob, or not at all.

use super::Sides;
use super::likeness::{Difference, Found};
use super::marks::Mark;
use super::partners::Partners;

/// In CSS pixels.
const HEIGHTS: std::ops::RangeInclusive<i32> = 13..=36;
const WIDEST_CHECK_BOX: i32 = 24;

/// Puts one difference for each such switch in place of those that were `found` about its parts.
pub(super) fn explain(sides: &Sides, partners: &Partners, found: &mut Vec<Found>) {
    let Sides { theirs, ours, tolerance, .. } = sides;
    let mut taken = Vec::new();
    for (index, wanted) in theirs.marks.iter().enumerate().filter(|it| is_switch(sides, it.1)) {
        let (source, there) = (wanted.bounds, theirs.expected_band(wanted.bounds));
        let stands_for_it = |&own: &usize| {
            partners[1][own].is_none_or(|it| source.contains(theirs.marks[it].bounds))
                && partners[0][index].is_none_or(|it| it == own)
                && !taken.contains(&own)
                && is_check_box(sides, &ours.marks[own])
                && !sides.has_pixels_of(&sides.ours, &ours.marks[own])
        };
        let near = ours.marks_in(there.grow(2 * tolerance, *tolerance)).filter(stands_for_it);
        let Some(own) = near.min_by_key(|&it| ours.marks[it].bounds.distance(there)) else {
            continue;
        };
        let render = ours.marks[own].bounds;
        taken.push(own);
        found.retain(|it| !source.contains(it.source) && it.render != render);
        found.push(Found { difference: Difference::Switch, source, render });
    }
}

/// Whether a mark of the screenshot has the proportions of a switch, and holds no text.
fn is_switch(sides: &Sides, mark: &Mark) -> bool {
    let (sheet, bounds) = (&sides.theirs.sheet, mark.bounds);
    HEIGHTS.contains(&sheet.css(bounds.height()))
        && (14 * bounds.height()..=26 * bounds.height()).contains(&(10 * bounds.width()))
        && sheet.erased_in(bounds.grow(-2, -2)).next().is_none()
}

fn is_check_box(sides: &Sides, mark: &Mark) -> bool {
    let (page, own) = (&sides.renderings.page, sides.enlarged(mark.bounds));
    (mark.bounds.width() - mark.bounds.height()).abs() <= 2
        && page
            .element_at(own)
            .is_some_and(|it| it.tag == "input" && page.css(it.bounds.width()) <= WIDEST_CHECK_BOX)
}
