//! Where the page's text is out of place, the same place in the two pictures has different things. A
//! finding that rests on the place alone then waits until the other findings are repaired.

use super::Renderings;
use super::drift::Drift;
use super::layout::LAYOUT_PX;
use crate::bounds::Shift;
use crate::fault::{Fault, Kind, Part};

/// Drops such findings, if others reject the page anyway.
pub(super) fn postpone(renderings: &Renderings, drift: &Drift, faults: &mut Vec<Fault>) {
    let is_displaced = |part: &Part, by: i32| {
        let leeway = drift.leeway(part.source);
        let is_far = |Shift { x, y }: Shift| x.abs().max(y.abs()) > by;
        is_far(leeway.least) || is_far(leeway.most)
    };
    let least = renderings.source.px(LAYOUT_PX / 2);
    // Only the text on it tells that two areas of different colours are the same thing.
    let is_loose = |part: &Part| {
        let thickness = part.source.width().min(part.source.height());
        !drift.has_text_in(part.source) && is_displaced(part, least.max(thickness))
    };
    let must_wait = |it: &Fault| {
        let is_fill = matches!(it.kind, Kind::Background | Kind::Colour)
            && it.colours.iter().all(Option::is_some);
        it.rests_on_place && it.parts.iter().all(|it| is_displaced(it, least))
            || is_fill && it.parts.iter().all(is_loose)
    };
    if faults.iter().any(|it| !must_wait(it)) {
        faults.retain(|it| !must_wait(it));
    }
}
