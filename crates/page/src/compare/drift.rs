//! Where things are to be expected in the render, judged by where the text around them went.

use crate::bounds::{Bounds, Shift};

/// The anchors looked at, by nearness in height, and the number of different shifts returned.
const LOOKED_AT: usize = 96;
const SHIFTS: usize = 3;

/// Boxes of text in one picture, each with its box in the other.
#[derive(Default)]
pub(super) struct Drift {
    anchors: Vec<(Bounds, Bounds)>,
}

/// The shifts that something may have had: any between those of its neighbours, or none.
#[derive(Clone, Copy, Debug)]
pub(super) struct Leeway {
    /// That of the nearest text.
    pub(super) likeliest: Shift,
    pub(super) least: Shift,
    pub(super) most: Shift,
}

impl Leeway {
    /// How far a shift is from all that are allowed, in each direction.
    pub(super) fn miss(self, shift: Shift) -> Shift {
        let miss = |by: i32, least: i32, most: i32| {
            let beyond = by - by.clamp(least, most);
            if beyond.abs() <= by.abs() { beyond } else { by }
        };
        Shift {
            x: miss(shift.x, self.least.x, self.most.x),
            y: miss(shift.y, self.least.y, self.most.y),
        }
    }

    /// All that a box may cover after any of the shifts.
    pub(super) fn zone(self, bounds: Bounds) -> Bounds {
        bounds.union(bounds.shift(self.least)).union(bounds.shift(self.most))
    }
}

impl Drift {
    /// Anchors that follow each other closely on a row become one.
    pub(super) fn new(mut anchors: Vec<(Bounds, Bounds)>) -> Self {
        anchors.dedup_by(|next, last| {
            let follows = |a: Bounds, b: Bounds| a.same_row(b) && a.gap_across(b) <= a.height();
            let joins = follows(last.0, next.0)
                && follows(last.1, next.1)
                && last.0.width() < 12 * last.0.height();
            if joins {
                *last = (last.0.union(next.0), last.1.union(next.1));
            }
            joins
        });
        anchors.sort_by_key(|(bounds, _)| bounds.middle());
        Self { anchors }
    }

    /// The same anchors, seen from the other picture.
    pub(super) fn reversed(&self) -> Self {
        Self::new(self.anchors.iter().map(|&(own, other)| (other, own)).collect())
    }

    /// The same anchors in pictures that are smaller by a factor.
    pub(super) fn shrunk(&self, by: i32) -> Self {
        Self {
            anchors: self
                .anchors
                .iter()
                .map(|(own, other)| (own.shrunk(by), other.shrunk(by)))
                .collect(),
        }
    }

    /// The shifts of the anchors nearest to a box, nearest first, and then none at all.
    pub(super) fn near(&self, bounds: Bounds) -> Vec<Shift> {
        let near = self.by_distance(bounds).into_iter().take(SHIFTS);
        let mut shifts: Vec<Shift> = near.map(|anchor| shift_beside(anchor, bounds)).collect();
        shifts.push(Shift::default());
        shifts.dedup();
        shifts
    }

    /// A rule or the edge of a panel may move with the text above it, below it or beside it.
    pub(super) fn leeway(&self, bounds: Bounds) -> Leeway {
        let near = self.by_distance(bounds);
        let side = |is_there: &dyn Fn(Bounds) -> bool| near.iter().find(|it| is_there(it.0));
        let sides = [
            side(&|it| it.bottom <= bounds.top),
            side(&|it| it.top >= bounds.bottom),
            side(&|it| it.right <= bounds.left && it.gap_down(bounds) < 0),
            side(&|it| it.left >= bounds.right && it.gap_down(bounds) < 0),
        ];
        let likeliest = near.first().map_or(Shift::default(), |&it| shift_beside(it, bounds));
        let mut leeway = Leeway { likeliest, least: likeliest, most: likeliest };
        for &anchor in near.iter().take(2).chain(sides.into_iter().flatten()) {
            let Shift { x, y } = shift_beside(anchor, bounds);
            leeway.least = Shift { x: leeway.least.x.min(x), y: leeway.least.y.min(y) };
            leeway.most = Shift { x: leeway.most.x.max(x), y: leeway.most.y.max(y) };
        }
        leeway
    }

    /// Whether the centre of any anchor lies in a box.
    pub(super) fn has_text_in(&self, bounds: Bounds) -> bool {
        self.level_with(bounds).any(|it| bounds.holds_centre_of(it.0))
    }

    /// The anchors whose middles are on the rows of a box.
    fn level_with(&self, bounds: Bounds) -> impl Iterator<Item = &(Bounds, Bounds)> {
        let from = self.anchors.partition_point(|it| it.0.middle() < bounds.top);
        self.anchors[from..].iter().take_while(move |it| it.0.middle() < bounds.bottom)
    }

    /// How many texts are above a level line in one picture and below its counterpart in the other.
    pub(super) fn crossings(&self, own: Bounds, other: Bounds, reach: i32) -> usize {
        let from = self.anchors.partition_point(|it| it.0.middle() < own.top - reach);
        let near = self.anchors[from..].iter().take_while(|it| it.0.middle() < own.bottom + reach);
        near.filter(|it| it.0.gap_across(own) < 0)
            .filter(|it| (it.0.middle() < own.middle()) != (it.1.middle() < other.middle()))
            .count()
    }

    /// Whether a box has texts on its row, within `reach`, and a shift is further than `slack` from those of all of them.
    pub(super) fn leaves_row(&self, bounds: Bounds, shift: Shift, reach: i32, slack: i32) -> bool {
        let mut beside =
            self.level_with(bounds).filter(|it| it.0.gap_across(bounds) <= reach).peekable();
        beside.peek().is_some() && beside.all(|it| (it.0.shift_to(it.1).y - shift.y).abs() > slack)
    }

    fn by_distance(&self, bounds: Bounds) -> Vec<(Bounds, Bounds)> {
        let level = self.anchors.partition_point(|(anchor, _)| anchor.middle() < bounds.middle());
        let window = self.anchors.iter().skip(level.saturating_sub(LOOKED_AT / 2)).take(LOOKED_AT);
        let mut near: Vec<(Bounds, Bounds)> = window.copied().collect();
        near.sort_by_cached_key(|(anchor, _)| anchor.distance(bounds));
        near
    }
}

/// What lies to the right of a text moves with the text's end.
fn shift_beside((own, other): (Bounds, Bounds), bounds: Bounds) -> Shift {
    let shift = own.shift_to(other);
    if bounds.left >= own.right { Shift { x: other.right - own.right, ..shift } } else { shift }
}
