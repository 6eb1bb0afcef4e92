//! Whether text is where it should be.

mod collisions;
mod columns;
pub(super) mod gaps;
mod placement;
mod rows;
mod wraps;

use super::Renderings;
use super::text::runs::{Passage, Run};
use crate::Match;
use crate::fault::{Fault, Kind};

/// In CSS pixels. `exact` allows for rounding and a nudge; `layout` for about a line of text.
pub(super) const EXACT_PX: i32 = 6;
pub(super) const LAYOUT_PX: i32 = 24;

pub(super) fn check(renderings: &Renderings, runs: &[Run], passages: &[Passage]) -> Vec<Fault> {
    let mut faults = rows::check(renderings, runs, passages);
    let mut placed = placement::check(renderings, runs, passages);
    // Rows of the wrong height put their own text out of place.
    placed.retain(|own| {
        !own.parts.iter().all(|part| {
            faults.iter().any(|it| it.source().is_some_and(|it| it.contains(part.source)))
        })
    });
    if renderings.mode == Match::Layout {
        let ragged = columns::check(renderings, runs, passages).into_iter();
        faults.extend(ragged.filter(|own| !placed.iter().any(|it| it.covers(own.parts[0].source))));
    }
    faults.extend(placed);
    let mut wrapped = wraps::check(renderings, runs, passages);
    wrapped.retain(|own| {
        !own.parts
            .iter()
            .all(|part| faults.iter().any(|it| it.kind == Kind::Position && it.covers(part.source)))
    });
    faults.extend(wrapped);
    faults.extend(collisions::check(renderings, runs));
    faults
}
