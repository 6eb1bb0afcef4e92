//! A mark that one sheet has joined to a neighbour or a border is no mark there, but its pixels are.

use super::marks::{Mark, outline_step, rim};
use super::{Side, Sides};
use crate::bounds::{Bounds, Shift};

/// In CSS pixels: the room that a frame's border takes.
const RIM: i32 = 5;

/// Whether the other sheet has enough detail at a mark's place that is neither another mark's
/// partner nor a long edge. `with_frame` is how far the button around it has moved, if it has one.
pub(super) fn is_in_pixels(
    sides: &Sides,
    side: &Side,
    other: &Side,
    mark: &Mark,
    with_frame: Option<Shift>,
    is_taken: &dyn Fn(usize) -> bool,
) -> bool {
    let (sheet, leeway) = (&other.sheet, side.drift.leeway(mark.bounds));
    let least = (mark.contrast / 5)
        .min(mark.outline(&side.sheet) / 2)
        .clamp(outline_step(sheet) / 2, 2 * outline_step(sheet));
    let slack = sides.tolerance / 4;
    // The round end of a button beside the mark is in both sheets.
    let around = mark.bounds.grow(slack, slack).clip(side.sheet.bounds());
    let is_beside = |&(x, y): &(i32, i32)| {
        let at = Bounds::pixel(x, y);
        side.sheet.step(x, y) >= least
            && !mark.bounds.grow(2, 2).contains(at)
            && side.edges_in(at.grow(2, 2)).all(|it| 10 * it.track.length() <= 16 * mark.size())
            && side.marks_in(at.grow(1, 1)).next().is_none()
    };
    let beside = (around.points().filter(is_beside).count() as i32).min(2 * mark.detail / 5);
    let has_detail = |shift: Shift| {
        let zone = mark.bounds.shift(shift).grow(slack, slack).clip(sheet.bounds());
        let long =
            other.edges_in(zone.grow(3, 3)).filter(|it| 10 * it.track.length() > 16 * mark.size());
        let mut known: Vec<Bounds> = long.map(|it| it.track.bounds().grow(2, 2)).collect();
        // A button without its icon is shorter, and has its border where the icon should be.
        if std::ptr::eq(side, &sides.theirs) && !mark.is_frame {
            let boxes =
                sides.renderings.page.elements.iter().filter(|it| it.painted && !it.picture);
            let near = boxes.map(|it| it.bounds.shrunk(sides.shrink)).filter(|it| it.touches(zone));
            let larger = near
                .filter(|it| it.width() > 2 * mark.size() && it.height() > mark.bounds.height());
            known.extend(larger.flat_map(|it| rim(it.grow(2, 2), sheet.px(RIM))));
        }
        // What is inside a frame cannot stand for the frame, nor the frame for it.
        let is_lone_dwarf = |it: usize| {
            std::ptr::eq(side, &sides.theirs)
                && other.marks[it].is_dwarfed_by(mark)
                && other.marks_in(zone).count() == 1
        };
        for index in other.marks_in(zone).filter(|&it| is_taken(it) || is_lone_dwarf(it)) {
            let bounds = other.marks[index].bounds.grow(1, 1);
            let surrounds = bounds.contains(zone.grow(-slack, -slack))
                && other.marks[index].bounds.area() >= 2 * mark.bounds.area();
            match surrounds {
                true => known.extend(rim(bounds, sheet.px(RIM))),
                false => known.push(bounds),
            }
        }
        let is_free =
            |&(x, y): &(i32, i32)| !known.iter().any(|it| it.contains(Bounds::pixel(x, y)));
        let detail =
            zone.points().filter(|&(x, y)| sheet.step(x, y) >= least).filter(is_free).count();
        // A faint outline that runs by cannot stand for a strong icon.
        let is_strong = |&(x, y): &(i32, i32)| sheet.step(x, y) >= mark.contrast / 8;
        let strong = || zone.points().filter(is_strong).filter(is_free).count() as i32;
        100 * detail as i32 >= 30 * mark.detail + 100 * beside
            && (mark.is_frame || 10 * strong() >= mark.detail)
    };
    [leeway.likeliest, leeway.least, leeway.most].into_iter().chain(with_frame).any(has_detail)
}
