//! A short text that cannot be read is painted out with all that its box holds. That may be a whole badge,
//! whose colour no other check would then see.

use image::RgbImage;

use super::{Agreement, Pair};
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::quoted;

/// Of 255: the least chroma of a vivid pixel, and of one that can stand for it.
const VIVID: u8 = 96;
const TINTED: u8 = 36;
/// In CSS pixels: how far around the page's text that colour is looked for.
const REACH: i32 = 8;

pub(in crate::compare) fn check(renderings: &Renderings, pairs: &[Pair]) -> Vec<Fault> {
    let Renderings { source, page, .. } = renderings;
    let colours = |image: &RgbImage, area: Bounds, least: u8| -> Vec<Colour> {
        let pixels = area.points().map(|(x, y)| Colour::at(image, x, y));
        pixels.filter(|it| it.chroma() >= least).collect()
    };
    let fault = |pair: &Pair| {
        let mut vivid = colours(&source.pixels, pair.source, VIVID);
        let wanted = Colour::median(&mut vivid);
        let around = pair.render.grow(page.px(REACH), page.px(REACH));
        let has_it =
            || colours(&page.render, around, TINTED).iter().any(|it| it.has_hue_of(wanted));
        let is_lost =
            8 * vivid.len() as i64 >= pair.source.area() && wanted.chroma() >= VIVID && !has_it();
        let how = if 2 * vivid.len() as i64 >= pair.source.area() {
            "lies on a badge of"
        } else {
            "has, in or around it, the colour"
        };
        let (text, place) = (quoted(&page.text(&pair.words), 40), renderings.place(pair.source));
        let message =
            format!("{text} at {place} {how} {wanted} in the reference, and not in yours");
        let part = Part::new(pair.source, pair.render, &page.holder(pair.words[0]).selector);
        is_lost.then(|| Fault::new(Kind::Colour, message).at(part))
    };
    pairs
        .iter()
        .filter(|it| it.agreement == Agreement::Unsure && it.on_one_row)
        .filter_map(fault)
        .collect()
}
