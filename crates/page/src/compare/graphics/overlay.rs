//! Confirms a finding about a mark by laying the two pictures over each other. A mark can be joined to
//! its neighbour or taken for text in one sheet only, and still be there in both.

use image::RgbImage;

use super::marks::Mark;
use super::{Side, Sides};
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::fault::Part;

/// In CSS pixels: how far a mark's like may be from its place.
const SLACK: i32 = 4;
/// One pixel in this many may lack a like: of a mark's outline, or of its box.
const STRAYS: (i32, i64) = (12, 20);
/// Of 255: from the darkest to the brightest ripple beside a strong edge in a compressed picture.
const RIPPLES: u8 = 128;

impl Sides<'_> {
    /// Whether the other picture has a mark of one sheet, where the text around it puts it.
    pub(super) fn has_pixels_of(&self, side: &Side, mark: &Mark) -> bool {
        // The rim of a compressed mark may be only the ripples around it.
        let least = if side.sheet.lossy { mark.contrast.min(RIPPLES) } else { 0 };
        self.has_pixels_within(side, mark, mark.outline(&side.sheet).max(least) / 2)
    }

    /// The same, with the most that a pixel may be off, of 255.
    pub(super) fn has_pixels_within(&self, side: &Side, mark: &Mark, tolerance: u8) -> bool {
        let other = if std::ptr::eq(side, &self.ours) { &self.theirs } else { &self.ours };
        let (own, theirs, slack) = (&side.sheet, &other.sheet, side.sheet.px(SLACK));
        let area = mark.bounds.grow(1, 1);
        // A thin plus has few pixels in a large box, and most of those must be there.
        let inked =
            area.points().filter(|&(x, y)| own.at(x, y).distance(mark.paper) > tolerance).count();
        let allowed = i64::from(mark.detail / STRAYS.0).max(area.area() / STRAYS.1) as usize;
        let allowed = allowed.min(2 + inked / 4);
        let fits = |shift: Shift| {
            let (text, its_text): (Vec<Bounds>, Vec<Bounds>) = (
                own.erased_in(area).collect(),
                theirs.erased_in(area.shift(shift)).map(|it| it.shift(-shift)).collect(),
            );
            // The checks of text answer for what is text in both.
            let is_text = |at: Bounds| {
                text.iter().any(|it| it.contains(at))
                    && its_text.iter().any(|it| it.touches(at.grow(1, 1)))
            };
            let strays = area.points().filter(|&(x, y)| {
                let there = (x + shift.x, y + shift.y);
                mutual_misfit(&own.with_text, (x, y), &theirs.with_text, there) > tolerance
                    && !is_text(Bounds::pixel(x, y))
            });
            strays.take(allowed + 1).count() <= allowed
        };
        let around = |shift: Shift| {
            Bounds::pixel(shift.x, shift.y).grow(slack, slack).points().map(|(x, y)| Shift { x, y })
        };
        [side.drift.leeway(mark.bounds).likeliest, Shift::default()]
            .into_iter()
            .flat_map(around)
            .any(fits)
    }

    /// Whether a mark of the page's sheet is a badge or a cell whose colour the screenshot has in its place. OCR can
    /// read a badge as a letter, which is then painted out, and a fill that is a little larger is no mark.
    pub(super) fn has_fill_of_badge(&self, mark: &Mark) -> bool {
        /// Of 255.
        const ALIKE: u8 = 24;
        /// In CSS pixels.
        const SMALLEST_CELL: i32 = 26;
        let (own, theirs) = (&self.ours.sheet, &self.theirs.sheet);
        let fill = Colour::commonest(&own.with_text, mark.bounds);
        let tolerance = ALIKE.min(fill.distance(mark.paper) / 2);
        let count = |image, area: Bounds| {
            area.points()
                .filter(|&(x, y)| Colour::at(image, x, y).distance(fill) <= tolerance)
                .count()
        };
        let (filled, slack) = (count(&own.with_text, mark.bounds), own.px(SLACK));
        let has_it =
            |there: Bounds| 3 * count(&theirs.with_text, there.grow(slack, slack)) >= 2 * filled;
        (mark.is_frame || mark.size() >= own.px(SMALLEST_CELL))
            && tolerance >= ALIKE / 6
            && 3 * filled as i64 >= mark.bounds.area()
            && [self.ours.expected(mark.bounds), mark.bounds].into_iter().any(has_it)
    }

    /// Whether the screenshot has a small picture of the page's sheet, with its margin, near its place.
    pub(super) fn has_copy_of(&self, picture: Bounds) -> bool {
        /// In CSS pixels.
        const LARGEST: i32 = 128;
        /// Of 255.
        const ALIKE: u8 = 32;
        let (own, theirs) = (&self.ours.sheet, &self.theirs.sheet);
        let area = picture.grow(2, 2);
        let allowed = (area.area() / STRAYS.1) as usize / 4;
        let fits = |(across, down): (i32, i32)| {
            let sample = area.points().filter(|(x, y)| x % 2 == 0 && y % 2 == 0);
            let strays = sample.filter(|&(x, y)| {
                misfit(&own.with_text, (x, y), &theirs.with_text, (x + across, y + down)) > ALIKE
            });
            strays.take(allowed + 1).count() <= allowed
        };
        let Shift { x, y } = self.ours.drift.leeway(picture).likeliest;
        let shifts = Bounds::pixel(x, y).grow(self.tolerance / 2, self.tolerance / 2);
        picture.width().max(picture.height()) <= own.px(LARGEST)
            && shifts.points().filter(|(x, y)| x % 2 == 0 && y % 2 == 0).any(fits)
    }

    /// Whether a part of the screenshot has several vivid colours, and the page's colour is one of them.
    pub(super) fn is_one_of_its_colours(&self, part: &Part, seen: Colour) -> bool {
        let pixels =
            part.source.points().map(|(x, y)| Colour::at(&self.renderings.source.pixels, x, y));
        let (same, other): (Vec<Colour>, Vec<Colour>) =
            pixels.filter(|it| it.chroma() > 60).partition(|it| !it.has_other_name(seen));
        seen.chroma() > 60 && !other.is_empty() && 4 * same.len() >= other.len()
    }

    /// Whether each picture has the other's colour too in a part's box, as where lines of two colours
    /// run close together. `colours` has the screenshot's and the page's.
    pub(super) fn has_both(&self, part: &Part, colours: [Colour; 2]) -> bool {
        /// Of 255.
        const ALIKE: u8 = 56;
        let count = |image, area: Bounds, colour: Colour| {
            let is_like = |it: Colour| it.distance(colour) <= ALIKE && !it.has_other_name(colour);
            area.points().filter(|&(x, y)| is_like(Colour::at(image, x, y))).count()
        };
        let (source, render) = (&self.renderings.source.pixels, &self.renderings.page.render);
        let [wanted, seen] = colours;
        4 * count(render, part.render, wanted) >= count(source, part.source, wanted)
            && 4 * count(source, part.source, seen) >= count(render, part.render, seen)
    }
}

/// The greater [`misfit`] of two points, each in the other's picture.
pub(super) fn mutual_misfit(
    own: &RgbImage,
    at: (i32, i32),
    other: &RgbImage,
    there: (i32, i32),
) -> u8 {
    misfit(own, at, other, there).max(misfit(other, there, own, at))
}

/// Of 255: how far a pixel of one picture is from all the colours around a point of the other.
fn misfit(own: &RgbImage, (x, y): (i32, i32), other: &RgbImage, there: (i32, i32)) -> u8 {
    let colour = Colour::at(own, x, y);
    let (mut least, mut most) = ([u8::MAX; 3], [0; 3]);
    for (x, y) in Bounds::pixel(there.0, there.1).grow(1, 1).points() {
        let near = Colour::at(other, x, y).0;
        least = [0, 1, 2].map(|c| least[c].min(near[c]));
        most = [0, 1, 2].map(|c| most[c].max(near[c]));
    }
    colour.distance(Colour([0, 1, 2].map(|c| colour.0[c].clamp(least[c], most[c]))))
}
