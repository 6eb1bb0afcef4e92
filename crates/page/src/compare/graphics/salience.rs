//! How much of a difference there is to see, once the two pictures are aligned at its place. Whichever
//! check found it, a difference of little ink is slight.

use super::Sides;
use super::overlay::mutual_misfit;
use crate::bounds::{Bounds, Shift};
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels times steps of 255: the ink from which a difference is plain. A grey icon of 14 px has
/// about 5,000, and so has a faint rule of 300 px.
const PLAIN: f32 = 1000.0;
/// Of 255. A fainter difference counts for less than its ink.
const FAINT: f32 = 24.0;
/// In CSS pixels: how far the pictures are moved to align them, and the largest area that is measured.
const SLACK: i32 = 3;
const LARGEST: i64 = 8000;

impl Sides<'_> {
    pub(super) fn has_little_ink(&self, fault: &Fault) -> bool {
        let mut left = PLAIN;
        fault.kind >= Kind::Background
            && !fault.changes_meaning
            && fault.parts.iter().all(|part| {
                left -= self.ink_between(part, fault.rests_on_place, left);
                left > 0.0
            })
    }

    /// The ink that either picture has at a part and the other lacks, up to `most`. `is_ours` tells that it is the
    /// page's, which must then stay in view however the pictures are moved.
    fn ink_between(&self, part: &Part, is_ours: bool, most: f32) -> f32 {
        let (theirs, ours) = (&self.theirs.sheet, &self.ours.sheet);
        let [source, render] = [part.source, part.render].map(|it| it.shrunk(self.shrink));
        let centres =
            Shift { x: render.centre() - source.centre(), y: render.middle() - source.middle() };
        let area = source.union(render.shift(-centres)).grow(1, 1).clip(theirs.bounds());
        let unit = (theirs.px(100) as f32 / 100.0).powi(2);
        if area.area() as f32 > LARGEST as f32 * unit {
            return most;
        }
        let shifts = Bounds::pixel(centres.x, centres.y).grow(theirs.px(SLACK), theirs.px(SLACK));
        let least = shifts.points().fold(most * unit, |least, (across, down)| {
            let mut sum = 0.0;
            let back = Shift { x: centres.x - across, y: centres.y - down };
            for (x, y) in (if is_ours { area.shift(back) } else { area }).points() {
                let there = (x + across, y + down);
                let apart = mutual_misfit(&theirs.image, (x, y), &ours.image, there);
                sum += f32::from(apart) * (f32::from(apart) / FAINT).min(1.0);
                if sum >= least {
                    break;
                }
            }
            sum.min(least)
        });
        least / unit
    }
}
