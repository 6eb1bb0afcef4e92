//! What the checks of fills have in common. Text, patches and panels each measure a fill, in their own way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Renderings;
use super::slight::REPEATED;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the thickest avatar, logo, bar or badge.
const SMALL: i32 = 48;
/// Of 255: the least chroma of a vivid colour, and how far two shades of one may be apart.
const VIVID: u8 = 80;
const OTHER_SHADE: u8 = 64;
/// Of 255: the least chroma that shows a hue.
const TINTED: u8 = 10;
/// Of 255. At the same brightness, a duller colour is a shade of a vivid one too.
const SAME_BRIGHTNESS: f32 = 24.0;

/// The most by which a small fill differs and is hardly seen: of 255, and that times its area in CSS pixels.
const FAINT: (u8, i32) = (14, 18_000);

/// Whether two vivid colours are near enough to be one colour that was picked by eye.
pub(super) fn is_other_shade(a: Colour, b: Colour) -> bool {
    let is_vivid = a.chroma().min(b.chroma()) >= VIVID
        || a.chroma().max(b.chroma()) >= VIVID && (a.luma() - b.luma()).abs() <= SAME_BRIGHTNESS;
    // The weakest channel of a bright colour hardly shows, and a colour profile changes it most.
    let is_as_bright = a.chroma().min(b.chroma()) >= VIVID + VIVID / 2
        && (a.luma() - b.luma()).abs() <= 1.5 * SAME_BRIGHTNESS;
    is_vivid && (a.distance(b) <= OTHER_SHADE || is_as_bright) && !a.has_other_name(b)
}

/// Whether two colours look the same unless they lie side by side. A page whose colours were picked
/// from a Display P3 screenshot without its profile is off by this much.
pub(super) fn looks_alike(a: Colour, b: Colour) -> bool {
    /// In Oklab.
    const ALIKE: f32 = 0.05;
    /// Of 255. Duller colours are told apart by less, as a pale panel is from white.
    const COLOURED: u8 = 48;
    let chroma = a.chroma().min(b.chroma());
    chroma >= COLOURED
        && a.perceived_distance(b) <= ALIKE * f32::from(chroma.min(VIVID)) / f32::from(VIVID)
}

/// Whether a fill is only another shade on small shapes or in a chart, or differs only in the details of logos.
/// `colours` has the screenshot's and the page's.
pub(super) fn is_slight(renderings: &Renderings, colours: [Colour; 2], parts: &[Part]) -> bool {
    let [wanted, seen] = colours;
    let is_shade = is_other_shade(wanted, seen);
    let is_small = |it: Bounds| renderings.page.css(it.width().min(it.height())) <= SMALL;
    // A bar or a slice in another vivid colour says something else, however small it is.
    let is_recoloured = wanted.chroma().min(seen.chroma()) >= VIVID && wanted.has_other_name(seen);
    // The area under a chart's curve is a gradient of one hue, which is drawn flat.
    let is_paler = wanted.chroma().min(seen.chroma()) >= TINTED
        && wanted.has_hue_of(seen)
        && wanted.distance(seen) <= OTHER_SHADE / 2;
    let is_faint = |it: &Part| {
        let (apart, side) = (wanted.distance(seen), |it: i32| renderings.page.css(it));
        let is_outlined =
            || renderings.page.element_at(it.render).is_some_and(|it| it.outlined && it.control);
        let ink = side(it.source.width()) * side(it.source.height()) * i32::from(apart);
        apart <= FAINT.0 && ink <= FAINT.1 || apart <= FAINT.0 / 2 && is_outlined()
    };
    looks_alike(wanted, seen)
        || parts.len() < REPEATED
            && !renderings.is_other_tint(wanted, seen)
            && parts.iter().all(is_faint)
        || parts.iter().all(|it| {
            let is_in_drawing = renderings.drawing_around(it.render).is_some();
            let is_drawn = renderings.is_detail_of_logo(it.render)
                || renderings.is_in_logo(it.render) && !wanted.is_plainly_other(seen);
            is_shade && (is_small(it.source) || is_in_drawing)
                || !is_recoloured && is_drawn
                || is_paler && is_in_drawing
        })
}

/// Drops a fault about a background if others name each of its elements at the same place. Two
/// measurements of one box would give it two colours.
pub(super) fn keep_one_for_each_element(faults: &mut Vec<Fault>) {
    let mut told: BTreeMap<String, Vec<Bounds>> = BTreeMap::new();
    let mut fills: Vec<Fault> =
        faults.extract_if(.., |it| it.kind == Kind::Background && !it.is_slight).collect();
    fills.sort_by_key(|it| Reverse(it.parts.len()));
    for fault in fills {
        let is_told = fault.parts.iter().all(|part| {
            told.get(&part.selector).is_some_and(|it| it.iter().any(|it| it.touches(part.source)))
        });
        for part in &fault.parts {
            told.entry(part.selector.clone()).or_default().push(part.source);
        }
        faults.extend((!is_told).then_some(fault));
    }
}
