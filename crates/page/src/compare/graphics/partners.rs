//! Pairs the marks of the two sheets.

use std::cell::OnceCell;

use super::drawing::{Drawing, OTHER_THING, SAME_DRAWING};
use super::likeness::{Difference, compare, is_icon};
use super::marks::Mark;
use super::{Side, Sides};
use crate::bounds::BoxIndex;
use crate::compare::layout::LAYOUT_PX;
use crate::compare::naming::LABEL;

/// In CSS pixels: how far a stray mark is looked for.
pub(super) const FURTHEST: i32 = 160;

/// For the screenshot's sheet and the page's: each mark's partner in the other.
pub(super) type Partners = [Vec<Option<usize>>; 2];

/// The pairs among marks that are in their places.
pub(super) fn in_place(sides: &Sides) -> Partners {
    let mut partners = [&sides.theirs, &sides.ours].map(|side| vec![None; side.marks.len()]);
    pair_up(sides, &mut partners, false);
    release_mismatches(sides, &mut partners);
    partners
}

/// Adds the pairs among like marks that are out of place.
pub(super) fn add_strays(sides: &Sides, partners: &mut Partners) {
    pair_up(sides, partners, true);
}

/// Gives each mark the nearest free one that is like it: within the tolerance or, for `strays`,
/// further off if it is very like it.
fn pair_up(sides: &Sides, partners: &mut Partners, strays: bool) {
    let Sides { theirs, ours, .. } = sides;
    let index = BoxIndex::new(ours.marks.iter().map(|mark| mark.bounds));
    let reach = if strays { theirs.sheet.px(FURTHEST) } else { sides.tolerance };
    let drawings: Vec<OnceCell<Drawing>> = ours.marks.iter().map(|_| OnceCell::new()).collect();
    let mut offers = Vec::new();
    for (own, wanted) in
        theirs.marks.iter().enumerate().filter(|it| partners[0][it.0].is_none() && it.1.stands_free)
    {
        let leeway = theirs.drift.leeway(wanted.bounds);
        let drawing = OnceCell::new();
        let near = index.touching(leeway.zone(wanted.bounds).grow(reach, reach));
        for other in near.filter(|&it| partners[1][it].is_none()) {
            let seen = &ours.marks[other];
            let shift = wanted.shift_to(seen);
            let miss = leeway.miss(shift);
            let sizes = (wanted.size() as f32 / seen.size() as f32).ln().abs();
            let unlikeness = || {
                let wanted = drawing.get_or_init(|| Drawing::of(&theirs.sheet, wanted));
                wanted.unlikeness(drawings[other].get_or_init(|| Drawing::of(&ours.sheet, seen)))
            };
            let is_alike = || {
                // On another row and in another column, only the same drawing is the same icon.
                let is_aslant = miss.x.abs().min(miss.y.abs()) > sides.tolerance;
                sizes < 0.3
                    && unlikeness() < if is_aslant { SAME_DRAWING } else { OTHER_THING / 2.0 }
                    && matches!(compare(sides, wanted, seen), None | Some(Difference::Scale(..)))
            };
            let is_comparable = sizes < 0.85
                && wanted.contrast / 8 <= seen.contrast
                && seen.contrast / 8 <= wanted.contrast;
            // An icon goes with its label. A stray one is not the like icon of another row.
            let changes_row = || {
                let beside = if strays { i32::MAX } else { theirs.sheet.px(LABEL) };
                let slack = theirs.sheet.px(LAYOUT_PX);
                let left = [(theirs, wanted, shift), (ours, seen, -shift)]
                    .map(|(side, mark, by)| side.drift.leaves_row(mark.bounds, by, beside, slack));
                if strays { left == [true; 2] } else { left.contains(&true) }
            };
            if miss.x.abs().max(miss.y.abs()) <= reach
                && is_comparable
                && !changes_row()
                && !has_frame_like(theirs, wanted, seen)
                && (!strays || is_alike())
            {
                let off = ((shift.x - leeway.likeliest.x).abs()
                    + (shift.y - leeway.likeliest.y).abs())
                .min(shift.x.abs() + shift.y.abs() + 4);
                // A row of icons that has moved must not pair off by one.
                let recoloured = if wanted.ink.has_other_name(seen.ink) { 20.0 } else { 0.0 };
                let unlike = 24.0 * sizes + 120.0 * unlikeness() + recoloured;
                offers.push((miss.x.abs() + miss.y.abs() + off / 2 + unlike as i32, own, other));
            }
        }
    }
    offers.sort_unstable();
    for (_, own, other) in offers {
        if partners[0][own].is_none() && partners[1][other].is_none() {
            (partners[0][own], partners[1][other]) = (Some(other), Some(own));
        }
    }
}

/// Parts each pair of unlike drawings if the page has a free one on that row that fits far better.
fn release_mismatches(sides: &Sides, partners: &mut Partners) {
    let Sides { theirs, ours, .. } = sides;
    for (own, wanted) in theirs.marks.iter().enumerate() {
        let Some(mate) = partners[0][own].filter(|&it| is_icon(sides, wanted, &ours.marks[it]))
        else {
            continue;
        };
        let drawing = Drawing::of(&theirs.sheet, wanted);
        let unlikeness = |it: usize| drawing.unlikeness(&Drawing::of(&ours.sheet, &ours.marks[it]));
        let present = unlikeness(mate);
        let mut row = ours.marks_in(ours.marks[mate].bounds.grow(ours.sheet.px(FURTHEST) / 2, 0));
        if present > OTHER_THING / 2.0
            && row.any(|it| partners[1][it].is_none() && unlikeness(it) < 0.6 * present)
        {
            (partners[0][own], partners[1][mate]) = (None, None);
        }
    }
}

/// Whether a mark lies in a frame that has the size of the other sheet's mark, which then stands for the frame.
fn has_frame_like(side: &Side, mark: &Mark, other: &Mark) -> bool {
    side.marks_in(mark.bounds).map(|it| &side.marks[it]).any(|it| {
        it.bounds.grow(-2, -2).contains(mark.bounds)
            && 8 * (it.size() - other.size()).abs() <= it.size()
    })
}
