//! Where things are to be expected in the render, judged by where their neighbours went.

use crate::bounds::{Bounds, Shift};

/// The anchors looked at, by nearness in height, and the number of different shifts returned.
const LOOKED_AT: usize = 64;
const SHIFTS: usize = 3;

#[derive(Default)]
pub(super) struct Drift {
    anchors: Vec<(Bounds, Shift)>,
}

impl Drift {
    pub(super) fn new(mut anchors: Vec<(Bounds, Shift)>) -> Self {
        anchors.sort_by_key(|(bounds, _)| bounds.middle());
        Self { anchors }
    }

    /// The same anchors, seen from the render.
    pub(super) fn reversed(&self) -> Self {
        Self::new(
            self.anchors.iter().map(|&(bounds, shift)| (bounds.shift(shift), -shift)).collect(),
        )
    }

    /// The shifts of the anchors nearest to a box, nearest first, and then none at all.
    pub(super) fn near(&self, bounds: Bounds) -> Vec<Shift> {
        let mut shifts: Vec<Shift> = self.by_distance(bounds).take(SHIFTS).map(|it| it.1).collect();
        shifts.push(Shift::default());
        shifts.dedup();
        shifts
    }

    /// Like [`Drift::near`], with the nearest anchors above and below as well: a rule or the edge of
    /// a panel may move with either.
    pub(super) fn around(&self, bounds: Bounds) -> Vec<Shift> {
        let side = |above: bool| {
            let on_side = move |it: &(Bounds, Shift)| (it.0.middle() < bounds.middle()) == above;
            self.by_distance(bounds).filter(on_side).take(SHIFTS).map(|it| it.1)
        };
        let mut shifts: Vec<Shift> = side(true).chain(side(false)).collect();
        let straight: Vec<Shift> = shifts.iter().map(|shift| Shift { x: 0, ..*shift }).collect();
        shifts.extend(straight);
        shifts.push(Shift::default());
        shifts.sort();
        shifts.dedup();
        shifts
    }

    fn by_distance(&self, bounds: Bounds) -> impl Iterator<Item = (Bounds, Shift)> {
        let level = self.anchors.partition_point(|(anchor, _)| anchor.middle() < bounds.middle());
        let window = self.anchors.iter().skip(level.saturating_sub(LOOKED_AT / 2)).take(LOOKED_AT);
        let mut near: Vec<(Bounds, Shift)> = window.copied().collect();
        near.sort_by_key(|(anchor, _)| anchor.distance(bounds));
        near.into_iter()
    }
}
