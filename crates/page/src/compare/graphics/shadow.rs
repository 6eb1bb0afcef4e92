//! The shadow below a shape of any outline.

use std::fmt;

use super::Sides;
use super::sheet::Sheet;
use crate::bounds::Bounds;
use crate::colour::Colour;

/// In CSS pixels. A shadow is followed this far.
const LONGEST: i32 = 24;
/// In CSS pixels. What fades sooner is a soft border, and a dark border takes a pixel more.
const SHORTEST: i32 = 4;
/// Of 255: the least darkness of a reported shadow, at its darkest and summed over its rows.
const FAINTEST: f32 = 16.0;
const FAINTEST_SUM: f32 = 36.0;
/// Of 255. What is darker than this is another shape.
const DARKEST: f32 = 120.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Shadow {
    /// In CSS pixels.
    reach: i32,
    darkest: Colour,
    /// Of 255: how much darker than the background it is at most, and over all its rows.
    depth: f32,
    sum: f32,
}

impl Shadow {
    /// The shadow below a shape of the screenshot, if the page's shape has none.
    pub(super) fn lost(sides: &Sides, source: Bounds, render: Bounds) -> Option<Self> {
        let wanted = Self::below(&sides.theirs.sheet, source)?;
        let seen = Self::below(&sides.ours.sheet, render)?;
        let is_plain = (FAINTEST..=DARKEST).contains(&wanted.depth)
            && wanted.sum >= FAINTEST_SUM
            && wanted.reach >= SHORTEST + i32::from(wanted.depth > DARKEST / 2.0);
        (is_plain && 8.0 * seen.sum <= wanted.sum).then_some(wanted)
    }

    pub(super) fn is_like(self, other: Self) -> bool {
        (self.reach - other.reach).abs() <= 2 && self.darkest.distance(other.darkest) <= 12
    }

    /// `None` where the rows below a shape do not fade into an even background.
    fn below(sheet: &Sheet, shape: Bounds) -> Option<Self> {
        let columns = shape.centre() - 2..shape.centre() + 3;
        let row = |y: i32| Colour::mean(columns.clone().map(|x| sheet.at(x, y)));
        let step = |y: i32| row(y).distance(row(y - 1));
        // The box of a mark takes in the dark part of its shadow, and that of a patch leaves out its border.
        let rows = shape.bottom - (shape.height() / 5).min(8)..shape.bottom + 3;
        let sharpest = rows.clone().map(step).max()?;
        let edge = rows.rev().find(|&y| step(y) >= sharpest - sharpest / 3)?;
        // An edge between two pixels darkens the row after it.
        let (first, last) = (edge + 1, (edge + sheet.px(LONGEST)).min(sheet.bounds().bottom));
        let noise = if sheet.lossy { 2.0 } else { 0.5 };
        let rise = |y: i32, by: i32| row(y + by).luma() - row(y).luma();
        // A long shadow may run into the next shape before it has faded.
        let is_cut = |y: i32| y >= first + 2 * sheet.px(SHORTEST) && step(y + 1) > 16;
        let is_level = |y: i32| (1..=3).all(|by| rise(y, by).abs() <= noise);
        let end = (first..last).find(|&y| is_level(y) || is_cut(y))?;
        let darkness = |y: i32| row(end).luma() - row(y).luma();
        // A border or the rest of a fill ends in one step.
        let steepest = (0.75 * darkness(first)).max(8.0);
        let fades = (first..end).all(|y| (-2.0 * noise..=steepest).contains(&rise(y, 1)));
        let is_grey = row(first).tint_distance(row(end)) <= 24.0;
        // The gap between two boxes is as dark at its end as at its start.
        let is_gap = (first.midpoint(end)..end)
            .any(|y| rise(y, 1) > (0.4 * darkness(first)).max(6.0))
            || end - first >= 3
                && darkness(first + 2) > 0.95 * darkness(first)
                && rise(first + 2, 2) > 0.6 * darkness(first);
        (fades && is_grey && !is_gap).then(|| Self {
            reach: sheet.css(end - edge),
            darkest: row(first),
            depth: darkness(first),
            sum: (first..end).map(darkness).sum(),
        })
    }
}

impl fmt::Display for Shadow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a shadow below it that fades from {} over {} px", self.darkest, self.reach)
    }
}
