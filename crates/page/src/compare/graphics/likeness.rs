//! How two marks that stand for each other differ.

use super::marks::Mark;
use super::shadow::Shadow;
use super::sheet::Sheet;
use super::{Side, Sides};
use crate::Match;
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::ink::Ink;
use crate::lettering::Way;
use crate::spelling::is_pictogram;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Difference {
    Missing,
    /// The same, for text that Tesseract skipped.
    Unread,
    Extra,
    /// The screenshot's and the page's.
    Colour(Colour, Colour),
    Size(i32, i32),
    /// The same, where two icon sets or two fonts could differ by as much.
    Scale(i32, i32),
    Drawing,
    /// The page has one drawing for several different ones.
    Placeholder,
    /// A radio button for a check box or the reverse. Whether the screenshot's is the round one.
    Round(bool),
    /// The page has the disc or tile, without the symbol on it.
    Blank,
    /// The ways that the screenshot's and the page's point.
    Turned([Way; 2]),
    Shadow(Shadow),
    /// The page's shape lacks a border of this colour.
    Border(Colour),
    Moved(Shift),
    /// The page lacks it, and has another on its row that the screenshot lacks.
    Elsewhere(Shift),
    /// The page has another in about its place, which is too unlike it to be compared.
    Replaced,
    /// The page has a check box for a switch.
    Switch,
    /// How many icons stand side by side in the screenshot and in the page, where they cannot be paired.
    Number([usize; 2]),
}

/// A difference, with its boxes in the screenshot's sheet and in the page's.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Found {
    pub(super) difference: Difference,
    pub(super) source: Bounds,
    pub(super) render: Bounds,
}

pub(super) fn compare(sides: &Sides, wanted: &Mark, seen: &Mark) -> Option<Difference> {
    /// Of 255: how far the tints of two marks may be apart, and their brightness.
    const TINT: f32 = 45.0;
    const BRIGHTNESS: f32 = 100.0;
    // Compression gives thin strokes the hue of a vivid background.
    let is_smeared = sides.theirs.sheet.lossy
        && wanted.paper.chroma() > 96
        && wanted.ink.has_hue_of(wanted.paper);
    let apart = if is_smeared { 0.0 } else { wanted.ink.tint_distance(seen.ink) };
    let is_exact = sides.renderings.mode == Match::Exact;
    let limit = if is_exact && !sides.theirs.sheet.lossy { 0.6 } else { 1.0 };
    let is_plain = wanted.size().max(seen.size()) <= sides.theirs.sheet.px(48)
        && seen.stands_free
        && wanted.is_frame == seen.is_frame
        && f32::from(wanted.paper.distance(seen.paper)) < BRIGHTNESS;
    // A stroke of one pixel that falls between two has half of its contrast.
    let contrasts = [wanted, seen].map(|it| (it.ink.luma() - it.paper.luma()).abs());
    let is_thinner = !is_exact
        && (wanted.ink.luma() < wanted.paper.luma()) == (seen.ink.luma() < seen.paper.luma())
        && contrasts[0].min(contrasts[1]) > 0.4 * contrasts[0].max(contrasts[1]);
    let is_glyph = sides.words_at(seen).next().is_some() && !seen.is_frame;
    // One bar of a row is not compared with several that are joined.
    let widths = [wanted, seen].map(|it| it.bounds.width());
    let is_alike_in_size = 2 * wanted.size().max(seen.size()) <= 3 * wanted.size().min(seen.size())
        && widths[0].max(widths[1]) <= 3 * widths[0].min(widths[1]);
    // Of a button's fill and its icon, one may be the ink in one sheet and the other in the other.
    let is_shared_fill = |ink: Colour| {
        ink.distance(wanted.paper) > 32
            && share(&sides.theirs.sheet, wanted, ink).min(share(&sides.ours.sheet, seen, ink))
                >= 0.35
    };
    // The thin strokes of an asterisk or a bracket take the colours of the screen's subpixels.
    let is_punctuation = is_glyph
        && sides.words_at(seen).all(|it| it.text.chars().all(|it| it.is_ascii_punctuation()));
    if is_alike_in_size && !wanted.is_frame && lacks_symbol(sides, wanted, seen) {
        return Some(Difference::Blank);
    }
    if is_plain
        && is_alike_in_size
        && !is_punctuation
        && (apart > TINT * limit
            || !is_glyph
                && !is_thinner
                && (wanted.ink.luma() - seen.ink.luma()).abs() > BRIGHTNESS * limit)
        && !(wanted.is_frame && (is_shared_fill(wanted.ink) || is_shared_fill(seen.ink)))
    {
        return Some(Difference::Colour(wanted.ink, seen.ink));
    }
    if wanted.is_frame
        && seen.is_frame
        && let Some(shadow) = Shadow::lost(sides, wanted.bounds, seen.bounds)
    {
        return Some(Difference::Shadow(shadow));
    }
    if is_alike_in_size && let Some(colour) = lost_border(sides, wanted, seen) {
        return Some(Difference::Border(colour));
    }
    if let Some(is_round) = other_control(sides, wanted, seen) {
        return Some(Difference::Round(is_round));
    }
    other_size(sides, wanted, seen, is_glyph)
}

/// `is_glyph` tells that the page's mark is a character.
fn other_size(sides: &Sides, wanted: &Mark, seen: &Mark, is_glyph: bool) -> Option<Difference> {
    let (sheet, sizes) = (&sides.theirs.sheet, (wanted.size(), seen.size()));
    // Strokes that are joined in one sheet and apart in the other change one side only.
    let ratios = [Bounds::width, Bounds::height]
        .map(|side| (side(seen.bounds) as f32 / side(wanted.bounds) as f32).ln());
    let is_resized = |ratio: f32, css: i32| {
        ratios.iter().all(|it| it.abs() > ratio)
            && ratios[0] * ratios[1] > 0.0
            && (sizes.0 - sizes.1).abs() > sheet.px(css)
    };
    let is_whole = |side: &Side, mark: &Mark| side.marks_in(mark.bounds.grow(8, 8)).count() == 1;
    // Each font has its own size for a symbol, but a bullet is no icon.
    let is_dot = sizes.0 >= sheet.px(14).max(2 * sizes.1);
    let difference = if is_resized(0.5, 7) && (!is_glyph || is_dot) {
        Difference::Size(sizes.0, sizes.1)
    } else if is_resized(0.33, 4) && !wanted.is_frame && !seen.is_frame {
        Difference::Scale(sizes.0, sizes.1)
    } else {
        return None;
    };
    (is_whole(&sides.theirs, wanted) && is_whole(&sides.ours, seen)).then_some(difference)
}

/// Whether the middle of the page's shape is one colour, and the screenshot's has a symbol on that colour.
/// An avatar is not mostly of one colour, and a solid icon may be drawn with or without its details.
fn lacks_symbol(sides: &Sides, wanted: &Mark, seen: &Mark) -> bool {
    /// Of 255: how far a symbol stands out from its fill.
    const PLAIN: u8 = 80;
    let (theirs, ours) = (&sides.theirs.sheet.with_text, &sides.ours.sheet.with_text);
    let core = |it: Bounds| it.grow(-it.width() / 4, -it.height() / 4);
    let (source, render) = (core(wanted.bounds), core(seen.bounds));
    let fill = Colour::at(ours, render.centre(), render.middle());
    let share = |test: &dyn Fn(u8) -> bool| {
        let found = source.points().filter(|&(x, y)| test(Colour::at(theirs, x, y).distance(fill)));
        100 * found.count() as i64 / source.area().max(1)
    };
    let shorter = wanted.bounds.width().min(wanted.bounds.height());
    shorter >= sides.theirs.sheet.px(16).max(wanted.size() * 4 / 5)
        && fill.distance(seen.paper) >= PLAIN
        && !sides.renderings.is_in_logo(sides.enlarged(seen.bounds))
        && fill.contrast(ours, render) <= 8
        && share(&|it| it <= 32) >= 40
        && share(&|it| it >= PLAIN) >= 12
}

/// If the page has a check box for a radio button or the reverse, whether the screenshot's is the round one.
fn other_control(sides: &Sides, wanted: &Mark, seen: &Mark) -> Option<bool> {
    /// The ink in the corners of its box, as a share of that at the middles of its sides: the most in a round
    /// one, and the least in a square one. Rounded corners put a check box between the two.
    const FILLED: [f32; 2] = [0.3, 0.65];
    const EMPTY: [f32; 2] = [0.58, 1.0];
    /// In CSS pixels.
    const WIDEST: i32 = 32;
    let Renderings { source, page, .. } = sides.renderings;
    let is_round = |image, mark: &Mark| {
        let ink = Ink::of(image, sides.enlarged(mark.bounds.grow(1, 1)), mark.paper);
        let own = ink.tight().filter(|it| (it.width() - it.height()).abs() <= sides.shrink)?;
        let side = Some((own.width() + 2) / 5).filter(|&it| it >= 3)?;
        let cell = |(column, row): (i32, i32)| {
            let left = own.left + column * (own.width() - side) / 2;
            let top = own.top + row * (own.height() - side) / 2;
            Bounds::new(left, top, left + side, top + side)
                .points()
                .map(|(x, y)| ink.at(x, y))
                .sum::<f32>()
        };
        let corners: f32 = [(0, 0), (0, 2), (2, 0), (2, 2)].into_iter().map(cell).sum();
        let middles: f32 = [(0, 1), (1, 0), (2, 1), (1, 2)].into_iter().map(cell).sum();
        let is_filled = middles > 0.6 * ink.peak * (4 * side * side) as f32;
        let [round, square] = if is_filled { FILLED } else { EMPTY };
        Some(corners / middles).filter(|it| !(round..square).contains(it)).map(|it| it < round)
    };
    let element = page.element_at(sides.enlarged(seen.bounds))?;
    if element.tag != "input" || page.css(element.bounds.width()) > WIDEST {
        return None;
    }
    let (theirs, ours) = (is_round(&source.pixels, wanted)?, is_round(&page.render, seen)?);
    (theirs != ours).then_some(theirs)
}

/// The colour of a border around a switch or a round button of the screenshot, if the page's has none.
fn lost_border(sides: &Sides, wanted: &Mark, seen: &Mark) -> Option<Colour> {
    /// Of 255: how far a border stands out from what is on either side of it.
    const PLAIN: f32 = 40.0;
    // At the middle of each side: the colour that stands out most from the outside and the inside, and by how much.
    let borders = |sheet: &Sheet, mark: &Mark| {
        let (Bounds { left, top, right, bottom }, depth) = (mark.bounds, sheet.px(4));
        let (x, y) = (mark.bounds.centre(), mark.bounds.middle());
        [(x, top, 0, 1), (x, bottom - 1, 0, -1), (left, y, 1, 0), (right - 1, y, -1, 0)].map(
            |(x, y, across, down)| {
                let at = |step: i32| sheet.at(x + step * across, y + step * down);
                let [outer, inner] = [mark.paper, at(depth)].map(Colour::luma);
                let beyond = |it: Colour| {
                    (it.luma() - it.luma().clamp(outer.min(inner), outer.max(inner))).abs()
                };
                (-1..depth)
                    .map(at)
                    .map(|it| (beyond(it), it))
                    .max_by(|a, b| a.0.total_cmp(&b.0))
                    .unwrap_or_default()
            },
        )
    };
    let sheet = &sides.theirs.sheet;
    let is_box = |bounds: Bounds| bounds.width().min(bounds.height()) >= sheet.px(18);
    let render = sides.enlarged(seen.bounds);
    let is_element = || {
        let element =
            sides.renderings.page.element_at(render).filter(|it| it.painted && !it.picture);
        element.is_some_and(|it| {
            10 * it.bounds.clip(render).area() >= 7 * it.bounds.union(render).area()
        })
    };
    let (theirs, ours) = (borders(sheet, wanted), borders(&sides.ours.sheet, seen));
    let is_lost = is_box(wanted.bounds)
        && theirs.iter().filter(|it| it.0 >= PLAIN).count() >= 3
        && ours.iter().all(|it| it.0 < PLAIN / 5.0)
        && is_element();
    is_lost.then(|| theirs.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1))?
}

/// Whether both marks are whole drawings, large enough to have a shape.
pub(super) fn is_icon(sides: &Sides, wanted: &Mark, seen: &Mark) -> bool {
    let sheet = &sides.theirs.sheet;
    let is_drawn = |mark: &Mark| {
        !mark.is_frame
            && mark.stands_free
            && (sheet.px(if sheet.lossy { 11 } else { 7 })..=sheet.px(40)).contains(&mark.size())
            && mark.size() <= 4 * mark.bounds.width().min(mark.bounds.height())
            && mark.contrast >= 60
    };
    is_drawn(wanted)
        && is_drawn(seen)
        && sides.words_at(seen).all(|it| is_pictogram(&it.text))
        && 2 * wanted.size().max(seen.size()) <= 3 * wanted.size().min(seen.size())
}

/// The share of a mark's box that has about a colour.
fn share(sheet: &Sheet, mark: &Mark, colour: Colour) -> f32 {
    let alike = mark.bounds.points().filter(|&(x, y)| sheet.at(x, y).distance(colour) <= 32);
    alike.count() as f32 / mark.bounds.area().max(1) as f32
}
