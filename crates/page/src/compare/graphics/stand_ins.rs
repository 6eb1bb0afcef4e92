//! What the other picture has for a mark without a partner. Told only that an icon is missing, an agent adds a
//! second one. Told that one is extra, it deletes the one that was only out of place.

use super::Sides;
use super::drawing::{Drawing, OTHER_THING};
use super::likeness::{Difference, Found, is_icon};
use super::marks::Mark;
use super::notable::is_notable;
use super::partners::{FURTHEST, Partners};
use crate::spelling::counts;

/// A difference for each mark that is `lacking` in the other sheet, and has found no partner.
pub(super) fn explain(sides: &Sides, partners: &Partners, lacking: &[Vec<usize>; 2]) -> Vec<Found> {
    let Sides { theirs, ours, .. } = sides;
    let mut is_free: [Vec<bool>; 2] =
        partners.each_ref().map(|it| it.iter().map(Option::is_none).collect());
    let mut found = Vec::new();
    for &index in lacking[0].iter().filter(|&&it| partners[0][it].is_none()) {
        let (wanted, source) = (&theirs.marks[index], theirs.marks[index].bounds);
        is_free[0][index] = false;
        let stand_in = (like_one_near(sides, wanted, &is_free[1]))
            .or_else(|| icon_in_its_place(sides, wanted, &is_free[1]))
            .or_else(|| other_on_its_row(sides, wanted, &is_free[1]));
        found.push(match stand_in {
            Some((other, difference)) => {
                is_free[1][other] = false;
                Found { difference, source, render: ours.marks[other].bounds }
            }
            None => {
                Found { difference: Difference::Missing, source, render: theirs.expected(source) }
            }
        });
    }
    for seen in lacking[1].iter().filter(|&&it| is_free[1][it]).map(|&it| &ours.marks[it]) {
        let (difference, source) = match original_of(sides, seen, &is_free[0]) {
            Some(original) => (Difference::Replaced, original.bounds),
            None => (Difference::Extra, ours.expected(seen.bounds)),
        };
        found.push(Found { difference, source, render: seen.bounds });
    }
    found
}

/// The page's free mark that is a like drawing, close by.
fn like_one_near(sides: &Sides, wanted: &Mark, is_free: &[bool]) -> Option<(usize, Difference)> {
    let Sides { theirs, ours, tolerance, .. } = sides;
    let (there, drawing) =
        (theirs.expected_band(wanted.bounds), Drawing::of(&theirs.sheet, wanted));
    let is_its_like = |&index: &usize| {
        let seen = &ours.marks[index];
        is_free[index]
            && is_icon(sides, wanted, seen)
            && drawing.unlikeness(&Drawing::of(&ours.sheet, seen)) <= OTHER_THING / 3.0
    };
    let near = ours.marks_in(there.grow(2 * tolerance, 2 * tolerance)).filter(is_its_like);
    let index = near.min_by_key(|&it| ours.marks[it].bounds.distance(there))?;
    Some((index, Difference::Elsewhere(wanted.shift_to(&ours.marks[index]))))
}

/// The page's free mark of any size in the place of one that it lacks, if the markup has it as an icon or a sign.
fn icon_in_its_place(
    sides: &Sides,
    wanted: &Mark,
    is_free: &[bool],
) -> Option<(usize, Difference)> {
    let Sides { theirs, ours, tolerance, renderings, .. } = sides;
    let there = theirs.expected_band(wanted.bounds);
    let is_drawn = |seen: &Mark| {
        let mut words = sides.words_at(seen).peekable();
        match words.peek() {
            Some(_) => words.all(|it| !it.text.contains(counts)),
            None => {
                renderings.is_in_logo(sides.enlarged(seen.bounds)) || is_notable(sides, ours, seen)
            }
        }
    };
    let stands_in = |&index: &usize| {
        let seen = &ours.marks[index];
        is_free[index]
            && seen.size() >= ours.sheet.px(4)
            && !wanted.is_dwarfed_by(seen)
            && is_drawn(seen)
            && (there.holds_centre_of(seen.bounds) || !sides.has_pixels_of(ours, seen))
    };
    let near = ours.marks_in(there.grow(*tolerance / 2, tolerance / 3)).filter(stands_in);
    let index = near.min_by_key(|&it| ours.marks[it].bounds.distance(there))?;
    let seen = &ours.marks[index];
    let is_smaller = seen.is_dwarfed_by(wanted) && !wanted.is_frame;
    Some((
        index,
        if is_smaller {
            Difference::Size(wanted.size(), seen.size())
        } else {
            Difference::Replaced
        },
    ))
}

/// The page's nearest free mark of about the same size on the row, which the screenshot lacks.
fn other_on_its_row(sides: &Sides, wanted: &Mark, is_free: &[bool]) -> Option<(usize, Difference)> {
    let Sides { theirs, ours, tolerance, .. } = sides;
    let there = theirs.expected_band(wanted.bounds);
    let is_own = |&index: &usize| {
        let seen = &ours.marks[index];
        is_free[index]
            && is_of_a_size(wanted, seen)
            && is_notable(sides, ours, seen)
            && !sides.has_pixels_of(ours, seen)
    };
    let row = ours.marks_in(there.grow(ours.sheet.px(FURTHEST), tolerance / 2)).filter(is_own);
    let index = row.min_by_key(|&it| ours.marks[it].bounds.distance(there))?;
    Some((index, Difference::Elsewhere(wanted.shift_to(&ours.marks[index]))))
}

/// The screenshot's free mark that one of the page was probably meant to be.
fn original_of<'a>(sides: &'a Sides, seen: &Mark, is_free: &[bool]) -> Option<&'a Mark> {
    let Sides { theirs, ours, tolerance, .. } = sides;
    let there = ours.expected_band(seen.bounds);
    let near = theirs.marks_in(there.grow(*tolerance, *tolerance)).filter(|&it| is_free[it]);
    near.map(|it| &theirs.marks[it])
        .filter(|it| {
            is_of_a_size(it, seen)
                && is_notable(sides, theirs, it)
                && !sides.has_pixels_of(theirs, it)
        })
        .min_by_key(|it| it.bounds.distance(there))
}

fn is_of_a_size(a: &Mark, b: &Mark) -> bool {
    !a.is_dwarfed_by(b) && !b.is_dwarfed_by(a)
}
