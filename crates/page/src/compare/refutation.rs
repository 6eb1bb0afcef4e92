//! The pixels have the last word: where the two pictures are the same, the page differs in nothing,
//! whatever was misread or wrongly bound there.

use super::Renderings;
use super::text::MARKED;
use crate::bounds::Bounds;
use crate::colour::{Colour, luma};
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: how far the same pixels may have been nudged, and the margin that must agree too.
const NUDGE: i32 = 2;
const MARGIN: i32 = 2;
/// Of 255. Less than the faintest difference in colour that is a fault.
const SAME: u8 = 4;

pub(super) fn is_refuted(renderings: &Renderings, fault: &Fault) -> bool {
    // How a page is built does not show in its pixels.
    let is_structural = matches!(
        fault.kind,
        Kind::PictureAsPage | Kind::PictureOfText | Kind::PinnedText | Kind::FakeControl
    );
    !is_structural
        && !fault.parts.is_empty()
        && fault.parts.iter().all(|part| looks_the_same(renderings, fault.kind, part))
}

pub(super) fn looks_the_same(renderings: &Renderings, kind: Kind, part: &Part) -> bool {
    let (Renderings { source, page, .. }, wanted) = (renderings, part.source);
    let (nudge, margin) = (source.px(NUDGE), source.px(MARGIN));
    let boxes = [wanted, part.render].map(|it| it.grow(margin, margin));
    if !boxes.iter().all(|it| source.bounds().holds_centre_of(*it)) {
        return false;
    }
    let by_shape = source.lossy
        && matches!(kind, Kind::Region | Kind::Position | Kind::Background | Kind::ExtraText);
    let same = |(across, down): (i32, i32)| {
        boxes.iter().map(|it| it.clip(source.bounds())).all(|area| {
            let pair = |(x, y)| {
                (Colour::at(&source.pixels, x, y), Colour::at(&page.render, x + across, y + down))
            };
            match by_shape {
                true => is_compressed_copy(area, area.points().map(pair)),
                false => area.points().map(pair).all(|(a, b)| a.distance(b) <= SAME),
            }
        })
    };
    // Text must not only be there, but go when the live text is hidden.
    let about_text = matches!(kind, Kind::HiddenText | Kind::MissingText | Kind::ChangedText);
    let is_live =
        || Colour::behind(&page.textless, wanted).contrast(&page.textless, wanted) < MARKED;
    Bounds::pixel(0, 0).grow(nudge, nudge).points().any(same) && (!about_text || is_live())
}

/// Compression smears hue and ripples beside edges, but keeps each pixel's brightness roughly and an
/// area's mean colour closely. Even the thinnest line that differs has as many pixels as it is long.
fn is_compressed_copy(area: Bounds, pairs: impl Iterator<Item = (Colour, Colour)>) -> bool {
    /// Of 255: in one pixel's brightness, and in a channel's mean.
    const RIPPLE: f32 = 28.0;
    const SMEAR: f32 = 10.0;
    let (mut strays, mut totals) = (0, [0_i64; 3]);
    for (a, b) in pairs {
        strays += i32::from((a.luma() - b.luma()).abs() > RIPPLE);
        if 4 * strays > area.width().max(area.height()) {
            return false;
        }
        totals = [0, 1, 2].map(|c| totals[c] + i64::from(a.0[c]) - i64::from(b.0[c]));
    }
    let means = totals.map(|total| total as f32 / area.area().max(1) as f32);
    luma(means).abs() <= f32::from(SAME) && means.iter().all(|mean| mean.abs() <= SMEAR)
}
