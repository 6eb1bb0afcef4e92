//! The colours of panels, and all that no other check covers: photographs, charts and gradients.

use super::marks::outline_step;
use super::{Side, Sides, Tally};
use crate::bounds::{Bounds, Shift, clusters};
use crate::capture::Element;
use crate::colour::Colour;
use crate::compare::fills;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the side of a cell.
const CELL: i32 = 8;
/// Of 255: how far the mean colours of two cells of a photograph may be apart.
const PHOTO: u8 = 44;
/// The fewest cells that make a finding: of a flat colour, and of detail.
const FLAT_CELLS: usize = 4;
const DETAILED_CELLS: usize = 10;

/// A flat area of one sheet whose colour the other sheet may lack.
#[derive(Clone, Copy, Debug)]
pub(super) struct Suspect {
    pub(super) is_ours: bool,
    /// At least one is in the area.
    pub(super) points: [(i32, i32); 3],
    pub(super) colour: Colour,
    pub(super) shift: Shift,
    /// The difference, of 255, from which it is a fault.
    pub(super) least: u8,
}

#[derive(Clone, Copy)]
struct Cell {
    colour: Colour,
    is_flat: bool,
    /// Whether it has any detail, and whether it has detail that is no edge and no mark.
    has_detail: bool,
    is_drawn: bool,
}

struct Cells {
    side: i32,
    columns: i32,
    cells: Vec<Cell>,
}

impl Cells {
    fn of(of: &Side) -> Self {
        let (sheet, side) = (&of.sheet, of.sheet.px(CELL));
        let (columns, least) = (sheet.bounds().right / side, outline_step(sheet));
        let cell = |(column, row): (i32, i32)| {
            let area =
                Bounds::new(column * side, row * side, (column + 1) * side, (row + 1) * side);
            let steps = || area.points().map(|(x, y)| sheet.step(x, y));
            let roughest = steps().max().unwrap_or(0);
            let detail =
                if roughest < least { 0 } else { steps().filter(|&it| it >= least).count() as i32 };
            let is_known = || {
                let is_mark = |it: usize| of.marks[it].stands_free;
                of.edges_in(area.grow(side, side)).next().is_some()
                    || of.marks_in(area.grow(2, 2)).any(is_mark)
                    || sheet.erased_in(area.grow(3, 3)).next().is_some()
            };
            let colour = match roughest {
                0 => sheet.at(area.left, area.top),
                _ => Colour::mean(area.points().map(|(x, y)| sheet.at(x, y))),
            };
            Cell {
                colour,
                is_flat: roughest < least / 2,
                has_detail: detail > 0,
                is_drawn: detail >= side && roughest >= 3 * least && !is_known(),
            }
        };
        let cells =
            Bounds::new(0, 0, columns, sheet.bounds().bottom / side).points().map(cell).collect();
        Self { side, columns, cells }
    }

    fn bounds(&self, index: usize) -> Bounds {
        let (left, top) =
            (index as i32 % self.columns * self.side, index as i32 / self.columns * self.side);
        Bounds::new(left, top, left + self.side, top + self.side)
    }

    fn within(&self, area: Bounds) -> impl Iterator<Item = &Cell> {
        let grid = Bounds::new(0, 0, self.columns, self.cells.len() as i32 / self.columns.max(1));
        area.shrunk(self.side)
            .clip(grid)
            .points()
            .map(|(x, y)| &self.cells[(y * self.columns + x) as usize])
    }
}

pub(super) fn check(sides: &Sides, mut suspects: Vec<Suspect>, tally: &mut Tally) -> Vec<Fault> {
    let cells = [&sides.theirs, &sides.ours].map(Cells::of);
    let ground =
        Colour::median(&mut cells[0].cells.iter().map(|cell| cell.colour).collect::<Vec<_>>());
    for (wanted, seen) in cells[0].cells.iter().zip(&cells[1].cells) {
        // The plain background counts for little, so that an empty page earns next to nothing.
        let is_ground = wanted.colour.distance(ground).max(seen.colour.distance(ground)) <= 2;
        let closeness =
            1.0 / (1.0 + (f32::from(wanted.colour.distance(seen.colour)) / 8.0).powi(2));
        tally.add(if is_ground { 0.002 } else { 1.0 }, closeness);
    }
    let mut faults: Vec<Fault> = Vec::new();
    for (own, side) in [&sides.theirs, &sides.ours].into_iter().enumerate() {
        let (grid, other) = (&cells[own], &cells[1 - own]);
        let lacks = |&index: &usize| {
            let (cell, bounds) = (grid.cells[index], grid.bounds(index));
            let tolerance =
                if cell.is_flat { sides.renderings.fill_tolerance(cell.colour) } else { PHOTO };
            let is_like = |it: &Cell| match cell.is_flat {
                true => it.colour.distance(cell.colour) <= tolerance,
                false => it.has_detail && it.colour.distance(cell.colour) <= 2 * tolerance,
            };
            let reach = sides.tolerance.max(grid.side);
            (cell.is_flat || cell.is_drawn)
                && !other.cells.get(index).is_some_and(is_like)
                && !other.within(bounds.grow(reach, reach)).any(is_like)
                && !other
                    .within(side.drift.leeway(bounds).zone(bounds).grow(reach, reach))
                    .any(is_like)
                && !sides.is_out_of_view(side, bounds)
                && !side.scrollbars.iter().any(|it| it.touches(bounds))
        };
        let lacking: Vec<usize> = (0..grid.cells.len()).filter(lacks).collect();
        let boxes: Vec<Bounds> = lacking.iter().map(|&index| grid.bounds(index)).collect();
        for group in
            clusters(&boxes, |bounds| bounds.grow(grid.side + 1, grid.side + 1), |_, _| true)
        {
            let whole = Bounds::around(group.iter().map(|&it| boxes[it])).unwrap_or_default();
            let shift = side.drift.leeway(whole).likeliest;
            let mut flat: Vec<usize> =
                group.iter().map(|&it| lacking[it]).filter(|&it| grid.cells[it].is_flat).collect();
            flat.sort_by_key(|&it| grid.cells[it].colour.0);
            let fills = fills(grid, &flat);
            let filled: usize = fills.iter().map(|it| it.len()).sum();
            match 10 * filled >= 7 * group.len() {
                true => suspects.extend(fills.iter().map(|fill| {
                    let middle = fill[fill.len() / 2];
                    let (cell, colour) = (grid.bounds(middle), grid.cells[middle].colour);
                    let (points, least) = (
                        [(cell.centre(), cell.middle()); 3],
                        sides.renderings.fill_tolerance(colour),
                    );
                    Suspect { is_ours: own == 1, points, colour, shift, least }
                })),
                false if group.len() >= DETAILED_CELLS => {
                    let part = if own == 0 {
                        sides.part(whole, whole.shift(shift))
                    } else {
                        sides.part(whole.shift(shift), whole)
                    };
                    // A picture that differs is one fault, though each sheet has what the other lacks.
                    let is_same = |it: &Part| own == 1 && it.selector == part.selector;
                    if !faults
                        .iter()
                        .any(|it| it.covers(part.source) || it.parts.iter().any(is_same))
                    {
                        faults.push(drawing_fault(sides, part, own == 1));
                    }
                }
                false => {}
            }
        }
    }
    let panels = panels(sides, &suspects, &faults);
    faults.extend(panels);
    faults
}

/// The cells of each flat colour in a group, such as the slices of a chart. `flat` is sorted by colour.
fn fills(grid: &Cells, flat: &[usize]) -> Vec<Vec<usize>> {
    /// A gradient has more colours than this, and they are near to each other.
    const MOST_FILLS: usize = 6;
    let colour = |cell: usize| grid.cells[cell].colour;
    let (mut rest, mut fills) = (flat.to_vec(), Vec::new());
    while fills.len() < MOST_FILLS
        && let Some(&middle) = rest.get(rest.len() / 2)
    {
        let apart = |cell: &usize| colour(*cell).distance(colour(middle));
        let fill: Vec<usize> = rest.iter().copied().filter(|it| apart(it) <= 4).collect();
        rest.retain(|it| apart(it) > PHOTO);
        fills.push(fill);
    }
    fills.retain(|fill| fill.len() >= FLAT_CELLS);
    fills
}

fn drawing_fault(sides: &Sides, part: Part, is_ours: bool) -> Fault {
    let what = format!(
        "a picture, chart or gradient in the {} at {}",
        sides.renderings.size(part.source),
        sides.renderings.place(part.source)
    );
    let message = match is_ours {
        true => format!("Yours has {what}, which the reference does not have"),
        false => format!("The reference has {what}, which yours lacks or shows differently"),
    };
    Fault::new(Kind::Region, message).at(part)
}

fn plain_fault(sides: &Sides, part: Part, colour: Colour) -> Fault {
    let message = format!(
        "Yours has a plain area of {colour}, {} at {}, where the reference has several shapes or colours",
        sides.renderings.size(part.render),
        sides.renderings.place(part.render)
    );
    Fault::new(Kind::Region, message).at(part).resting_on_place_if(true)
}

/// Confirms each suspect over its whole area, and joins those of the same two colours.
fn panels(sides: &Sides, suspects: &[Suspect], known: &[Fault]) -> Vec<Fault> {
    /// In CSS pixels. A thinner area is a line or a gap between boxes.
    const THINNEST: i32 = 6;
    /// In CSS pixels: the thickest frame or hard shadow.
    const FRAME: i32 = 16;
    /// In CSS pixels: the largest logo.
    const LOGO: i32 = 72;
    /// The largest area that compression tints, in CSS pixels, and by how much, of 255.
    const SMEAR: (i32, u8) = (24, 10);
    let mut seen =
        [&sides.theirs, &sides.ours].map(|side| vec![false; side.sheet.bounds().area() as usize]);
    let mut groups: Vec<([Colour; 2], Vec<Part>, bool)> = Vec::new();
    let (mut suspects, mut drawings) = (suspects.to_vec(), Vec::new());
    suspects.sort_by_key(|it| it.is_ours);
    for Suspect { is_ours, points, colour, shift, least } in suspects {
        let (side, other) =
            if is_ours { (&sides.ours, &sides.theirs) } else { (&sides.theirs, &sides.ours) };
        let Some(start) =
            points.into_iter().find(|&(x, y)| side.sheet.at(x, y).distance(colour) <= 2)
        else {
            continue;
        };
        let area = flood(side, start, &mut seen[usize::from(is_ours)]);
        let Some(whole) = Bounds::around(area.iter().map(|&(x, y)| Bounds::pixel(x, y))) else {
            continue;
        };
        let sample = || area.iter().step_by(1 + area.len() / 400);
        // A badge that its text nearly fills can be painted out with that text.
        let colours_at = |shift: Shift| {
            [&other.sheet.image, &other.sheet.with_text].map(|image| {
                let there = sample().map(|&(x, y)| Colour::at(image, x + shift.x, y + shift.y));
                Colour::median(&mut there.collect::<Vec<_>>())
            })
        };
        // A fixed button or a footer stays in its place, however far the text has drifted.
        let shifts = [shift, side.drift.leeway(whole).likeliest, Shift::default()];
        let there = shifts
            .into_iter()
            .flat_map(colours_at)
            .min_by_key(|it| it.distance(colour))
            .unwrap_or(colour);
        // A logo that was drawn by eye has flat parts where the screenshot's has detail.
        let is_detail = |&&(x, y): &&(i32, i32)| {
            let (x, y) = (x + shift.x, y + shift.y);
            other.sheet.bounds().contains(Bounds::pixel(x, y))
                && other.sheet.step(x, y) >= outline_step(&other.sheet)
        };
        let is_in_logo = is_ours
            && whole.width().max(whole.height()) <= side.sheet.px(LOGO)
            && 2 * area.iter().filter(is_detail).count() > area.len();
        // Compression tints a block or two by a few steps.
        let is_smear = side.sheet.lossy
            && whole.width().max(whole.height()) <= side.sheet.px(SMEAR.0)
            && there.distance(colour) <= SMEAR.1;
        // The borders of many boxes join into one large area.
        let is_inner = |&&(x, y): &&(i32, i32)| {
            let around = [(x - 2, y), (x + 2, y), (x, y - 2), (x, y + 2)];
            around.iter().all(|&(x, y)| side.sheet.at(x, y).distance(colour) <= 8)
        };
        let is_thin = area.len() as i32
            <= side.sheet.px(THINNEST) * whole.width().max(whole.height())
            || 5 * sample().filter(is_inner).count() < sample().count();
        // Text that was painted out with the wrong paper leaves an area that the picture does not have.
        let is_own =
            |&&(x, y): &&(i32, i32)| Colour::at(&side.sheet.with_text, x, y).distance(colour) <= 8;
        let is_painted = 4 * sample().filter(is_own).count() >= sample().count();
        // A hard shadow or a frame that lies a little elsewhere has none of its pixels in common with its like.
        let has_like_near = |&&(x, y): &&(i32, i32)| {
            let (x, y) = (x + shift.x, y + shift.y);
            let cross =
                (-sides.tolerance..=sides.tolerance).flat_map(|by| [(x + by, y), (x, y + by)]);
            cross.into_iter().any(|(x, y)| sides.apart(other.sheet.at(x, y), colour) <= least)
        };
        let is_partial = 3 * (area.len() as i64) < whole.area();
        let is_frame = area.len() as i32 <= side.sheet.px(FRAME) * (whole.width() + whole.height())
            && is_partial;
        if is_frame && 2 * sample().filter(has_like_near).count() > sample().count() {
            continue;
        }
        let (part, colours) = match is_ours {
            true => (sides.part(whole.shift(shift), whole), [there, colour]),
            false => (sides.part(whole, whole.shift(shift)), [colour, there]),
        };
        let is_same = |it: &[Colour; 2]| (0..2).all(|side| it[side].distance(colours[side]) <= 4);
        let is_told = groups
            .iter()
            .any(|it| is_same(&it.0) && it.1.iter().any(|it| it.source.touches(part.source)));
        if sides.apart(there, colour) <= least
            || sides.is_refuted(&part)
            || is_thin
            || !is_painted
            || is_smear
            || side.sheet.is_within_text(whole)
            || is_in_logo
            || !is_ours && sides.has_symbol_for(whole)
            || is_told
            || known.iter().any(|it| it.covers(part.source))
        {
            continue;
        }
        // The median of a drawing is a colour that it hardly has.
        let is_there = |&&(x, y): &&(i32, i32)| {
            shifts.iter().any(|it| other.sheet.at(x + it.x, y + it.y).distance(there) <= 12)
        };
        if is_ours && 4 * sample().filter(is_there).count() < sample().count() {
            // A button that is a little too large or out of place lies over several things.
            if 2 * sample().filter(has_like_near).count() <= sample().count() {
                let is_slight = sides.renderings.is_in_logo(part.render);
                drawings.push(plain_fault(sides, part, colour).slight_if(is_slight));
            }
            continue;
        }
        let mut part =
            Part { label: format!("at {}", sides.renderings.place(part.source)), ..part };
        // A rim has about the box of the element that covers the rest of it.
        if is_partial {
            let (x, y) = area[area.len() / 2];
            let point = Bounds::pixel(x, y).shift(if is_ours { Shift::default() } else { shift });
            part.selector = painter_at(sides, point).map_or(part.selector, str::to_owned);
        }
        match groups.iter_mut().find(|it| is_same(&it.0)) {
            Some(group) => group.1.push(part),
            None => groups.push((colours, vec![part], is_partial)),
        }
    }
    let faults = |([wanted, seen], parts, is_partial): ([Colour; 2], Vec<Part>, bool)| {
        let message = |first: usize| {
            let Part { source, render, .. } = parts[first];
            let (size, place) = (sides.renderings.size(source), sides.renderings.place(source));
            let what = if is_partial { "A rim or shape within the" } else { "The area of" };
            format!(
                "{what} {size} at {place}{} is {wanted} in the reference, and {seen} in yours",
                sides.renderings.around(render)
            )
        };
        let is_slight = fills::is_slight(sides.renderings, [wanted, seen], &parts)
            || is_partial
                && fills::is_other_shade(wanted, seen)
                && parts.iter().all(|it| {
                    sides.renderings.page.element_at(it.render).is_some_and(|it| it.picture)
                });
        let faults = Fault::for_each(Kind::Background, parts.clone(), message);
        faults
            .into_iter()
            .map(move |it| it.slight_if(is_slight).in_colours([Some(wanted), Some(seen)]))
    };
    groups.into_iter().flat_map(faults).chain(drawings).collect()
}

/// The selector of the innermost element that paints at a point of the page's sheet.
fn painter_at<'a>(sides: &Sides<'a>, point: Bounds) -> Option<&'a str> {
    let mut elements = sides.renderings.page.elements.iter();
    let paints =
        |it: &&Element| (it.painted || it.picture) && it.bounds.contains(sides.enlarged(point));
    elements.rfind(paints).map(|it| &*it.selector)
}

/// The connected pixels of about a point's colour that were not `seen` before.
fn flood(side: &Side, start: (i32, i32), seen: &mut [bool]) -> Vec<(i32, i32)> {
    let (sheet, whole) = (&side.sheet, side.sheet.bounds());
    let (colour, tolerance) = (sheet.at(start.0, start.1), if sheet.lossy { 3 } else { 2 });
    let (mut area, mut open) = (Vec::new(), vec![start]);
    while let Some((x, y)) = open.pop() {
        let is_like =
            whole.contains(Bounds::pixel(x, y)) && sheet.at(x, y).distance(colour) <= tolerance;
        if is_like && !std::mem::replace(&mut seen[(y * whole.right + x) as usize], true) {
            area.push((x, y));
            open.extend([(x, y - 1), (x, y + 1), (x - 1, y), (x + 1, y)]);
        }
    }
    area
}
