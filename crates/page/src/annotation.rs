//! The comparison picture: the screenshot beside the render, with each finding's number on both.

use image::{Rgb, RgbImage};
use veri_kernel::Finding;

use crate::Source;
use crate::bounds::{Bounds, Shift};

const GUTTER_PX: i32 = 16;
const GUTTER: Rgb<u8> = Rgb([64, 64, 72]);
const MARK: Rgb<u8> = Rgb([230, 0, 80]);
const NUMERAL: Rgb<u8> = Rgb([255, 255, 255]);
/// The digits 0 to 9, each three dots wide and five tall.
const DIGITS: [u16; 10] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];

pub(crate) fn side_by_side(source: &Source, render: &RgbImage, findings: &[&Finding]) -> RgbImage {
    let offset = source.bounds().width() + source.px(GUTTER_PX);
    let height = source.pixels.height().max(render.height());
    let mut picture = RgbImage::from_pixel(offset.cast_unsigned() + render.width(), height, GUTTER);
    for (name, image, x) in [("source", &source.pixels, 0), ("render", render, offset)] {
        let length = image.width() as usize * 3;
        let rows = picture.chunks_exact_mut((offset as usize + render.width() as usize) * 3);
        for (row, from) in rows.zip(image.chunks_exact(length)) {
            row[x as usize * 3..][..length].copy_from_slice(from);
        }
        let panel = Bounds::of(image).shift(Shift { x, y: 0 });
        for finding in findings.iter().rev() {
            if let Some(&rect) = finding.boxes.get(name) {
                let bounds = Bounds::from(rect).shift(Shift { x, y: 0 });
                mark(&mut picture, panel, bounds, finding.rank + 1, source.px(2));
            }
        }
    }
    picture
}

fn mark(picture: &mut RgbImage, panel: Bounds, bounds: Bounds, number: u32, dot: i32) {
    let mut fill = |area: Bounds, colour| {
        for (x, y) in area.clip(panel).points() {
            picture.put_pixel(x.cast_unsigned(), y.cast_unsigned(), colour);
        }
    };
    let frame = bounds.grow(2 * dot, 2 * dot).clip(panel);
    fill(Bounds { bottom: frame.top + dot, ..frame }, MARK);
    fill(Bounds { top: frame.bottom - dot, ..frame }, MARK);
    fill(Bounds { right: frame.left + dot, ..frame }, MARK);
    fill(Bounds { left: frame.right - dot, ..frame }, MARK);
    let digits = number.to_string();
    let (left, top) = (frame.left, (frame.top - 7 * dot).max(0));
    fill(Bounds::new(left, top, left + (4 * digits.len() as i32 + 1) * dot, top + 7 * dot), MARK);
    for (place, digit) in (0..).zip(digits.bytes()) {
        let lit =
            |&(x, y): &(i32, i32)| DIGITS[usize::from(digit - b'0')] >> (14 - 3 * y - x) & 1 == 1;
        for (x, y) in Bounds::new(0, 0, 3, 5).points().filter(lit) {
            let (x, y) = (left + (1 + 4 * place + x) * dot, top + (1 + y) * dot);
            fill(Bounds::new(x, y, x + dot, y + dot), NUMERAL);
        }
    }
}
