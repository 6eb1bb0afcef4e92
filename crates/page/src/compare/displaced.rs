//! Where the page's text is out of place, the same place in the two pictures has different things. A
//! finding that rests on the place alone then waits until the other findings are repaired.

use super::Renderings;
use super::drift::Drift;
use super::layout::LAYOUT_PX;
use crate::bounds::Shift;
use crate::fault::{Fault, Part};

/// Drops such findings, if others reject the page anyway.
pub(super) fn postpone(renderings: &Renderings, drift: &Drift, faults: &mut Vec<Fault>) {
    let is_displaced = |part: &Part| {
        let leeway = drift.leeway(part.source);
        let is_far =
            |Shift { x, y }: Shift| x.abs().max(y.abs()) > renderings.source.px(LAYOUT_PX / 2);
        is_far(leeway.least) || is_far(leeway.most)
    };
    let must_wait = |it: &Fault| it.rests_on_place && it.parts.iter().all(is_displaced);
    if faults.iter().any(|it| !must_wait(it)) {
        faults.retain(|it| !must_wait(it));
    }
}
