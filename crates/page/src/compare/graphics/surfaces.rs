//! Compares the sheets in cells, for all that no other check covers: photographs, charts, gradients and wide areas.

use super::marks::outline_step;
use super::panels::{self, Suspect};
use super::{Side, Sides, Tally};
use crate::bounds::{Bounds, clusters};
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the side of a cell.
const CELL: i32 = 8;
/// Of 255: how far the mean colours of two cells of a photograph may be apart.
const PHOTO: u8 = 44;
/// The fewest cells that make a finding: of a flat colour, and of detail.
const FLAT_CELLS: usize = 4;
const DETAILED_CELLS: usize = 10;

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
    let panels = panels::check(sides, &suspects, &faults);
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
