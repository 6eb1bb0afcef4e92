//! Vivid colour that one sheet has and the other has nowhere near: an accent bar, a chart's curve, a few
//! bars of a strip. This needs no shape, so it sees what is too thin or too crowded for a mark or a patch.

use super::sheet::Sheet;
use super::{Side, Sides};
use crate::bounds::{Bounds, clusters};
use crate::capture::Element;
use crate::colour::Colour;
use crate::compare::layout::LAYOUT_PX;
use crate::fault::{Fault, Kind, Part};
use crate::reading::Line;

/// In CSS pixels: the side of a cell, and how far from its place a colour is looked for.
const CELL: i32 = 8;
const REACH: i32 = 12;
/// Of 255: the least chroma of a vivid pixel, and of one that can stand for it.
const VIVID: u8 = 96;
const TINTED: u8 = 36;
/// Of 255. A thin curve shares its pixels with the background.
const VIVID_CURVE: u8 = 64;
/// In CSS pixels: the least length and area that are reported.
const SHORTEST: i32 = 16;
const SMALLEST: i32 = 44;

/// The vivid pixels of one cell that the other sheet lacks.
struct Lacking {
    bounds: Bounds,
    colour: Colour,
    area: i32,
}

/// `is_told` says whether another fault is about a part.
pub(super) fn check(sides: &Sides, is_told: &dyn Fn(&Part) -> bool) -> Vec<Fault> {
    let mut groups: Vec<(bool, Colour, Vec<Part>)> = Vec::new();
    for (is_ours, side, other) in
        [(false, &sides.theirs, &sides.ours), (true, &sides.ours, &sides.theirs)]
    {
        let (sheet, cell) = (&side.sheet, side.sheet.px(CELL));
        let cells = sheet.bounds().shrunk(cell).points().map(|(x, y)| {
            Bounds::new(x * cell, y * cell, (x + 1) * cell, (y + 1) * cell).clip(sheet.bounds())
        });
        let found: Vec<Lacking> = cells.filter_map(|it| lacking(sides, side, other, it)).collect();
        let boxes: Vec<Bounds> = found.iter().map(|it| it.bounds).collect();
        let is_alike = |a: usize, b: usize| !found[a].colour.has_other_name(found[b].colour);
        for group in clusters(&boxes, |it| it.grow(cell, cell), is_alike) {
            let whole = Bounds::around(group.iter().map(|&it| boxes[it])).unwrap_or_default();
            let area: i32 = group.iter().map(|&it| found[it].area).sum();
            let colour =
                Colour::median(&mut group.iter().map(|&it| found[it].colour).collect::<Vec<_>>());
            let there = whole.shift(side.drift.leeway(whole).likeliest);
            let part = if is_ours { sides.part(there, whole) } else { sides.part(whole, there) };
            // A field may have had the focus, and its ring, in only one picture.
            let is_ring = sides.is_around_field(if is_ours { whole } else { there })
                && area <= sheet.px(8) * (whole.width() + whole.height())
                && whole.width() >= sheet.px(3 * SHORTEST)
                && !is_under_button(sides, &part);
            let mut told = groups.iter().flat_map(|it| &it.2);
            if whole.width().max(whole.height()) < sheet.px(SHORTEST)
                || area < sheet.px(SMALLEST) * sheet.px(1)
                || is_told(&part)
                || is_ring
                || !is_ours && sides.has_symbol_for(whole)
                || told.any(|it| it.source.touches(part.source))
                || sides.is_refuted(&part)
            {
                continue;
            }
            let part =
                Part { label: format!("at {}", sides.renderings.place(part.source)), ..part };
            match groups.iter_mut().find(|it| it.0 == is_ours && it.1.has_hue_of(colour)) {
                Some(group) => group.2.push(part),
                None => groups.push((is_ours, colour, vec![part])),
            }
        }
    }
    groups
        .iter()
        .flat_map(|(is_ours, colour, parts)| describe(sides, *is_ours, *colour, parts))
        .collect()
}

/// Whether a part is a bar along a button, as under the tab that is selected.
fn is_under_button(sides: &Sides, part: &Part) -> bool {
    let near = part.render.grow(0, sides.renderings.page.px(REACH));
    let is_field = |it: &Element| {
        it.control && !["a", "button"].contains(&&*it.tag) && it.bounds.touches(near)
    };
    sides.renderings.page.css(part.render.height()) <= CELL
        && !sides.renderings.page.elements.iter().any(is_field)
}

/// The pixels of a cell that belong to a vivid shape or curve. A photograph has no two pixels alike.
fn vivid_pixels(sides: &Sides, sheet: &Sheet, cell: Bounds) -> Vec<(i32, i32)> {
    let mut tinted: Vec<(i32, i32)> =
        cell.points().filter(|&(x, y)| sheet.at(x, y).chroma() >= VIVID_CURVE).collect();
    let is_thick = |&(x, y): &(i32, i32)| {
        let own = sheet.at(x, y);
        let has_like = |beside: [(i32, i32); 2], most: u8| {
            beside.iter().any(|&(x, y)| sheet.at(x, y).distance(own) <= most)
        };
        let ways = [[(x - 1, y), (x + 1, y)], [(x, y - 1), (x, y + 1)]];
        own.chroma() >= VIVID
            && ways.iter().all(|&it| has_like(it, VIVID))
            && ways.iter().any(|&it| has_like(it, 8))
    };
    if !tinted.is_empty()
        && (2 * tinted.len() as i64 > cell.area() || !may_hold_curve(sides, sheet, cell))
    {
        tinted.retain(is_thick);
    }
    tinted
}

/// Whether a cell has a plain background and no text. The coloured fringe of a letter is as thin as a curve.
fn may_hold_curve(sides: &Sides, sheet: &Sheet, cell: Bounds) -> bool {
    let near = sides.enlarged(cell.grow(2, 2));
    // A curve is found as a tall line that cannot be read.
    let is_text = |it: &Line| {
        it.is_legible()
            || !it.pictorial && sides.renderings.source.css(it.bounds.height()) <= 3 * CELL
    };
    let mut lines = sides.lines.touching(near).map(|it| &sides.renderings.reading.lines[it]);
    if sheet.lossy || lines.any(is_text) || sides.words.touching(near).next().is_some() {
        return false;
    }
    let plain = Colour::commonest(&sheet.image, cell);
    let on_plain = cell.points().filter(|&(x, y)| sheet.at(x, y).distance(plain) <= 2).count();
    2 * on_plain as i64 >= cell.area() && plain.chroma() < TINTED
}

fn lacking(sides: &Sides, side: &Side, other: &Side, cell: Bounds) -> Option<Lacking> {
    let sheet = &side.sheet;
    let vivid = vivid_pixels(sides, sheet, cell);
    let &(x, y) = vivid.get(vivid.len() / 2).filter(|_| vivid.len() >= 4)?;
    let colour = sheet.at(x, y);
    let is_like = |it: Colour| it.chroma() >= TINTED && it.has_hue_of(colour);
    if is_like(Colour::at(&other.sheet.with_text, x, y)) {
        return None;
    }
    // The end of a large shape may be as far off as any edge.
    let side_of_square = sheet.px(REACH);
    let is_filled = |(across, down): (i32, i32)| {
        let square = Bounds::pixel(x, y)
            .union(Bounds::pixel(x + across * side_of_square, y + down * side_of_square));
        square.points().all(|(x, y)| is_like(sheet.at(x, y)))
    };
    let is_large = [(-1, -1), (-1, 1), (1, -1), (1, 1)].into_iter().any(is_filled);
    let reach = if is_large { 2 * sheet.px(LAYOUT_PX) } else { sheet.px(REACH) };
    let has_it = |zone: Bounds| {
        let zone = zone.grow(reach, reach).clip(other.sheet.bounds());
        let step = if is_large { 5 } else { 1 };
        let columns = move |y| (zone.left..zone.right).step_by(step).map(move |x| (x, y));
        let points = (zone.top..zone.bottom).step_by(step).flat_map(columns);
        points.filter(|&(x, y)| is_like(Colour::at(&other.sheet.with_text, x, y))).nth(2).is_some()
    };
    if has_it(side.drift.leeway(cell).zone(cell)) || sides.is_out_of_view(side, cell) {
        return None;
    }
    // An underline goes where its text goes.
    let has_its_colour = |text: Bounds| {
        let mut ink = text.points().filter(|&(x, y)| is_like(Colour::at(&sheet.with_text, x, y)));
        !is_like(sheet.at(text.centre(), text.middle())) && ink.nth(4).is_some()
    };
    if sheet.erased_in(Bounds::pixel(x, y).grow(sheet.px(8), sheet.px(4))).any(has_its_colour) {
        return None;
    }
    let own = vivid.into_iter().filter(|&(x, y)| is_like(sheet.at(x, y)));
    let bounds = Bounds::around(own.clone().map(|(x, y)| Bounds::pixel(x, y)))?;
    Some(Lacking { bounds, colour, area: own.count() as i32 })
}

fn describe(sides: &Sides, is_ours: bool, colour: Colour, parts: &[Part]) -> Vec<Fault> {
    let renderings = sides.renderings;
    let message = |first: usize| {
        let Part { source, render, .. } = parts[first];
        let (size, beside) = (renderings.size(source), renderings.beside(render));
        match is_ours {
            true => format!(
                "Yours has the colour {colour} in the {size} at {}{beside}, and the reference does not",
                renderings.place(render)
            ),
            false => format!(
                "The reference has the colour {colour} in the {size} at {}{beside}; yours does not",
                renderings.place(source)
            ),
        }
    };
    // One of a logo's colours is a detail. The colour of a whole icon is not.
    let is_detail = |it: &Part| {
        renderings.logo_around(it.render).is_some_and(|logo| 5 * it.render.area() < 3 * logo.area())
    };
    // A curve that was drawn by eye strays here and there.
    let strayed: i32 = parts.iter().map(|it| it.render.width()).sum();
    let is_stray = |it: &Part| {
        renderings.drawing_around(it.render).is_some_and(|chart| 10 * strayed <= 3 * chart.width())
    };
    let is_slight = parts.iter().all(|it| is_detail(it) || is_stray(it));
    let faults = Fault::for_each(Kind::Colour, parts.to_vec(), message);
    let colours = [!is_ours, is_ours].map(|has_it| has_it.then_some(colour));
    let mark = |it: Fault| it.slight_if(is_slight).resting_on_place_if(true).in_colours(colours);
    faults.into_iter().map(mark).collect()
}
