//! The comparison picture: the screenshot beside the render, with each finding's number on both.

use image::{Rgb, RgbImage};

use crate::Source;
use crate::bounds::{Bounds, Shift};
use crate::source::shrunk;

const GUTTER_PX: i32 = 16;
const GUTTER: Rgb<u8> = Rgb([64, 64, 72]);
const MARK: Rgb<u8> = Rgb([230, 0, 80]);
const NUMERAL: Rgb<u8> = Rgb([255, 255, 255]);
/// The characters of numbers and headings, and each one's rows of five dots.
const CHARACTERS: &str = "0123456789CEFNORSUY";
const ROWS: [[u8; 7]; 19] = [
    [14, 17, 17, 17, 17, 17, 14],
    [4, 12, 4, 4, 4, 4, 14],
    [14, 17, 1, 2, 4, 8, 31],
    [30, 1, 1, 14, 1, 1, 30],
    [2, 6, 10, 18, 31, 2, 2],
    [31, 16, 30, 1, 1, 17, 14],
    [6, 8, 16, 30, 17, 17, 14],
    [31, 1, 2, 4, 8, 8, 8],
    [14, 17, 17, 14, 17, 17, 14],
    [14, 17, 17, 15, 1, 2, 12],
    [14, 17, 16, 16, 16, 17, 14],
    [31, 16, 16, 30, 16, 16, 31],
    [31, 16, 16, 30, 16, 16, 16],
    [17, 17, 25, 21, 19, 17, 17],
    [14, 17, 17, 17, 17, 17, 14],
    [30, 17, 17, 30, 20, 18, 17],
    [15, 16, 16, 14, 1, 1, 30],
    [17, 17, 17, 17, 17, 17, 14],
    [17, 17, 10, 4, 4, 4, 4],
];
/// In dots: the height of the strip with the headings.
const HEADING_DOTS: i32 = 11;
/// A picture is at most this many dots wide, so that its numbers are legible once it is shrunk to fit a screen.
const DOTS_ACROSS: u32 = 800;

/// More numbers than this hide the page, so each finding then has its number on its first box only.
const MOST_NUMBERS: usize = 16;

/// In pixels. Providers shrink a larger picture until its text is illegible, or refuse it.
const WIDEST_SENT: u32 = 2600;
const TALLEST_SENT: u32 = 1600;

/// A finding's number, and its boxes: each in the screenshot and in the render.
pub(crate) struct Mark {
    pub(crate) number: u32,
    pub(crate) boxes: Vec<[Bounds; 2]>,
}

/// The side of a dot, in the pixels of a picture of some width.
fn dot_in(width: u32) -> i32 {
    width.div_ceil(DOTS_ACROSS).max(2).cast_signed()
}

/// For a comparison that is too large to send to an agent: a smaller one, of the rows with the first finding.
pub(crate) fn excerpt(comparison: &RgbImage, marks: &[Mark]) -> Option<RgbImage> {
    let (width, height) = comparison.dimensions();
    let shrink = width.div_ceil(WIDEST_SENT);
    if marks.is_empty() || shrink == 1 && height <= TALLEST_SENT {
        return None;
    }
    let rows = (TALLEST_SENT * shrink).min(height).cast_signed();
    let first = marks.iter().filter(|mark| !mark.boxes.is_empty()).min_by_key(|mark| mark.number);
    let top =
        (first.map_or(0, |it| it.boxes[0][0].top) - rows / 4).clamp(0, height.cast_signed() - rows);
    let mut band =
        Bounds { top, bottom: top + rows, ..Bounds::of(comparison) }.cut_from(comparison);
    let headings = 3 * width as usize * (HEADING_DOTS * dot_in(width)) as usize;
    (*band)[..headings].copy_from_slice(&comparison.as_raw()[..headings]);
    Some(shrunk(&band, shrink))
}

pub(crate) fn side_by_side(source: &Source, render: &RgbImage, marks: &[Mark]) -> RgbImage {
    let offset = source.bounds().width() + source.px(GUTTER_PX);
    let width = offset.cast_unsigned() + render.width();
    let (dot, height) = (dot_in(width), source.pixels.height().max(render.height()));
    let y = HEADING_DOTS * dot;
    let mut picture = RgbImage::from_pixel(width, y.cast_unsigned() + height, GUTTER);
    for (side, image, x, heading) in
        [(0, &source.pixels, 0, "REFERENCE"), (1, render, offset, "YOURS")]
    {
        let length = image.width() as usize * 3;
        let rows = picture.chunks_exact_mut(width as usize * 3).skip(y as usize);
        for (row, from) in rows.zip(image.chunks_exact(length)) {
            row[x as usize * 3..][..length].copy_from_slice(from);
        }
        let panel = Bounds::of(image).shift(Shift { x, y });
        let mut pen = Pen { picture: &mut picture, within: Bounds { top: 0, ..panel }, dot };
        pen.write(heading, x + 2 * dot, 2 * dot);
        pen.within = panel;
        let place = |bounds: &[Bounds; 2]| bounds[side].shift(Shift { x, y });
        marks.iter().flat_map(|it| &it.boxes).for_each(|it| pen.frame(place(it)));
        let is_crowded = marks.iter().map(|it| it.boxes.len()).sum::<usize>() > MOST_NUMBERS;
        for Mark { number, boxes } in marks.iter().rev() {
            let numbered = boxes.iter().take(if is_crowded { 1 } else { MOST_NUMBERS });
            numbered.for_each(|it| pen.number(place(it), *number));
        }
    }
    picture
}

struct Pen<'a> {
    picture: &'a mut RgbImage,
    within: Bounds,
    dot: i32,
}

impl Pen<'_> {
    fn fill(&mut self, area: Bounds, colour: Rgb<u8>) {
        for (x, y) in area.clip(self.within).points() {
            self.picture.put_pixel(x.cast_unsigned(), y.cast_unsigned(), colour);
        }
    }

    fn write(&mut self, text: &str, left: i32, top: i32) {
        let dot = self.dot;
        for (place, rows) in
            (0..).zip(text.chars().filter_map(|it| CHARACTERS.find(it)).map(|it| ROWS[it]))
        {
            let is_lit = |&(x, y): &(i32, i32)| rows[y as usize] >> (4 - x) & 1 == 1;
            for (x, y) in Bounds::new(0, 0, 5, 7).points().filter(is_lit) {
                let (x, y) = (left + (6 * place + x) * dot, top + y * dot);
                self.fill(Bounds::new(x, y, x + dot, y + dot), NUMERAL);
            }
        }
    }

    fn around(&self, bounds: Bounds) -> Bounds {
        bounds.grow(self.dot + 2, self.dot + 2).clip(self.within)
    }

    fn frame(&mut self, bounds: Bounds) {
        let (frame, thickness) = (self.around(bounds), (self.dot / 2).max(2));
        self.fill(Bounds { bottom: frame.top + thickness, ..frame }, MARK);
        self.fill(Bounds { top: frame.bottom - thickness, ..frame }, MARK);
        self.fill(Bounds { right: frame.left + thickness, ..frame }, MARK);
        self.fill(Bounds { left: frame.right - thickness, ..frame }, MARK);
    }

    fn number(&mut self, bounds: Bounds, number: u32) {
        let (frame, dot) = (self.around(bounds), self.dot);
        let digits = number.to_string();
        // At the top of the page, the number would cover a small box.
        let goes_below = frame.top - 9 * dot < self.within.top && frame.height() < 40 * dot;
        let top =
            if goes_below { frame.bottom } else { (frame.top - 9 * dot).max(self.within.top) };
        let left = frame.left;
        let right = left + (6 * digits.len() as i32 + 1) * dot;
        self.fill(Bounds::new(left, top, right, top + 9 * dot), MARK);
        self.write(&digits, left + dot, top + dot);
    }
}
