//! The pixels have the last word: where the two pictures are the same, the page differs in nothing,
//! whatever was misread or wrongly bound there.

use super::Scene;
use super::wording::MARKED;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::fault::{Fault, Kind};

/// In CSS pixels: how far the same pixels may have been nudged, and the margin that must agree too.
const NUDGE: i32 = 2;
const MARGIN: i32 = 2;
/// Of 255. Less than the faintest difference in colour that is a fault.
const SAME: u8 = 4;

pub(super) fn is_refuted(scene: &Scene, fault: &Fault) -> bool {
    let Scene { source, page, .. } = scene;
    // How a page is built does not show in its pixels.
    let by_looks =
        !matches!(fault.kind, Kind::PictureAsPage | Kind::PictureOfText | Kind::PinnedText);
    let (Some(wanted), Some((seen, _)), true) = (fault.source, &fault.render, by_looks) else {
        return false;
    };
    let (nudge, margin) = (source.px(NUDGE), source.px(MARGIN));
    let boxes = [wanted, *seen].map(|it| it.grow(margin, margin));
    if !boxes.iter().all(|it| source.bounds().holds_centre_of(*it)) {
        return false;
    }
    let same = |(across, down): (i32, i32)| {
        boxes.iter().flat_map(|it| it.clip(source.bounds()).points()).all(|(x, y)| {
            Colour::at(&source.pixels, x, y).distance(Colour::at(
                &page.render,
                x + across,
                y + down,
            )) <= SAME
        })
    };
    // Text must not only be there, but go when the live text is hidden.
    let about_text = matches!(fault.kind, Kind::HiddenText | Kind::MissingText | Kind::ChangedText);
    let is_live =
        || Colour::behind(&page.textless, wanted).contrast(&page.textless, wanted) < MARKED;
    Bounds::pixel(0, 0).grow(nudge, nudge).points().any(same) && (!about_text || is_live())
}
