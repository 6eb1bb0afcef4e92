//! A window's classic scrollbars take room from the page, and are no part of it.

use std::ops::RangeInclusive;

use image::RgbImage;

use crate::colour::Colour;

/// In image pixels: a thin scrollbar at a density of 1, and a wide one at 3.
const THICKNESS: RangeInclusive<i32> = 8..=54;
/// Of 255. Compression moves a flat colour this far, and a thumb differs from its track by more.
const FLAT: u8 = 8;
const THUMB: u8 = 16;
/// Of 255. Tracks and thumbs are grey.
const MOST_CHROMA: u8 = 14;

/// The picture without a scrollbar along its right edge or its bottom.
pub(super) fn cut_off(pixels: RgbImage) -> RgbImage {
    let (width, height) = (pixels.width().cast_signed(), pixels.height().cast_signed());
    let right = thickness(height, |along, inward| Colour::at(&pixels, width - 1 - inward, along));
    let bottom = thickness(width, |along, inward| Colour::at(&pixels, along, height - 1 - inward));
    let [width, height] = [(width, right), (height, bottom)]
        .map(|(side, bar)| (side - bar.filter(|bar| side > 8 * bar).unwrap_or(0)).cast_unsigned());
    match pixels.dimensions() == (width, height) {
        true => pixels,
        false => image::imageops::crop_imm(&pixels, 0, 0, width, height).to_image(),
    }
}

/// A scrollbar is a grey track along a whole edge, with one grey thumb in its middle.
fn thickness(length: i32, at: impl Fn(i32, i32) -> Colour) -> Option<i32> {
    let is_even = |inward: i32, colour: Colour| {
        let even = (0..length).filter(|&along| at(along, inward).distance(colour) <= FLAT).count();
        even as i32 * 100 >= length * 95
    };
    let track = Colour::median(&mut (0..length).map(|along| at(along, 0)).collect::<Vec<_>>());
    if track.chroma() > MOST_CHROMA || !is_even(0, track) {
        return None;
    }
    let is_thumb = |along: i32, inward: i32| {
        let colour = at(along, inward);
        colour.distance(track) >= THUMB && colour.chroma() <= MOST_CHROMA
    };
    let through = |depth: i32| {
        let places: Vec<i32> = (0..length).filter(|&along| is_thumb(along, depth)).collect();
        let thumb = places.chunk_by(|a, b| b - a == 1).max_by_key(|run| run.len())?;
        let middle = thumb[thumb.len() / 2];
        let margin = (0..=depth).find(|&inward| is_thumb(middle, inward))?;
        let colour = at(middle, depth);
        let inner =
            (depth..*THICKNESS.end()).find(|&it| at(middle, it).distance(colour) > THUMB)?;
        let whole = inner + margin;
        // All that may lie on the track besides is an arrow at each end.
        let is_alone = (places.len() - thumb.len()) as i32 <= 2 * whole;
        // A button or a chip has a label. A thumb has a small grip at most.
        let is_marked = |&&along: &&i32| {
            (margin + 2..inner - 2).any(|it| at(along, it).distance(colour) > THUMB)
        };
        let is_plain = thumb.iter().filter(is_marked).count() as i32 <= whole;
        let is_long = (2 * whole..length * 97 / 100).contains(&(thumb.len() as i32));
        let has_track = is_even(whole - 1, at(middle, whole - 1));
        (THICKNESS.contains(&whole)
            && 3 * margin <= whole
            && is_alone
            && is_plain
            && is_long
            && has_track)
            .then_some(whole)
    };
    [5, 7, 11, 15, 22].into_iter().find_map(through)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(scale: u32, thumb: [u8; 3]) -> RgbImage {
        RgbImage::from_fn(400 * scale, 300 * scale, |x, y| match (x / scale, y / scale) {
            (388..397, 20..140) => thumb.into(),
            (385.., _) => [252; 3].into(),
            (_, ..60) => [13, 110, 253].into(),
            _ => [255; 3].into(),
        })
    }

    #[test]
    fn a_grey_thumb_on_its_track_is_cut_off_at_any_density() {
        for scale in 1..=3 {
            assert_eq!(cut_off(window(scale, [139; 3])).dimensions(), (385 * scale, 300 * scale));
        }
        let turned = image::imageops::rotate90(&window(1, [139; 3]));
        assert_eq!(cut_off(turned).dimensions(), (300, 385));
    }

    #[test]
    fn a_footer_with_a_labelled_grey_chip_stays() {
        let footer = RgbImage::from_fn(400, 300, |x, y| match (x, y) {
            (260..380, 281..289) if x % 2 == 0 && x != 320 => [150; 3].into(),
            (250..390, 274..294) => [66; 3].into(),
            (_, 268..) => [36; 3].into(),
            _ => [25; 3].into(),
        });
        assert_eq!(cut_off(footer).dimensions(), (400, 300));
    }

    #[test]
    fn a_coloured_bar_or_a_plain_margin_stays() {
        assert_eq!(cut_off(window(1, [200, 30, 30])).width(), 400);
        assert_eq!(cut_off(window(1, [252; 3])).width(), 400);
    }
}
