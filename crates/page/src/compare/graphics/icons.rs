//! Pairs the marks of the two sheets, and reports those that are missing, extra or plainly other.

use std::cell::OnceCell;

use super::drawing::Drawing;
use super::likeness::{Difference, compare, is_icon};
use super::marks::{Mark, outline_step, rim};
use super::notable::{is_notable, seen_whole};
use super::{Side, Sides, Tally, icon_faults, pointer};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::compare::layout::LAYOUT_PX;
use crate::compare::naming::LABEL;
use crate::fault::{Fault, Part};
use crate::lettering::Way;

/// In CSS pixels: how far a stray mark is looked for.
const FURTHEST: i32 = 160;
/// In CSS pixels: the room that a frame's border takes.
const RIM: i32 = 5;
/// In CSS pixels: the size from which two copies of an icon have the same drawing, wherever they lie.
const CLEAR: i32 = 14;
/// The unlikeness of two drawings of different things, and the most between copies of one drawing.
pub(super) const OTHER_THING: f32 = 0.3;
const SAME_DRAWING: f32 = 0.03;
/// The least unlikeness of an arrow and one that points elsewhere.
const TURNED: f32 = 0.06;

pub(super) fn check(
    sides: &Sides,
    tally: &mut Tally,
    is_told: &dyn Fn(&Part) -> bool,
) -> Vec<Fault> {
    let Sides { theirs, ours, .. } = sides;
    let mut partners = [vec![None; theirs.marks.len()], vec![None; ours.marks.len()]];
    pair_up(sides, &mut partners, false);
    release_mismatches(sides, &mut partners);
    // A mark that one sheet has joined to a neighbour or a border is no mark there, but its pixels are.
    let lacking = |partners: &[Vec<Option<usize>>; 2], own: usize| {
        let (side, other) = if own == 0 { (theirs, ours) } else { (ours, theirs) };
        let is_taken = |it: usize| {
            partners[1 - own][it]
                .is_some_and(|mate| 10 * other.marks[it].size() < 14 * side.marks[mate].size())
        };
        let lacks = |&it: &usize| {
            partners[own][it].is_none()
                && is_notable(sides, side, &side.marks[it])
                && !(own == 0 && sides.has_symbol_for(side.marks[it].bounds))
                && !(own == 1 && is_in_photograph(sides, &side.marks[it]))
                && !is_in_pixels(sides, side, other, &side.marks[it], &is_taken)
                && !sides.has_pixels_of(side, &side.marks[it])
        };
        (0..side.marks.len()).filter(lacks).collect::<Vec<usize>>()
    };
    let mut lacking = [0, 1].map(|own| lacking(&partners, own));
    if let Some(pointer) = pointer::among(sides, &lacking[0]) {
        lacking[0].retain(|&it| it != pointer);
    }
    pair_up(sides, &mut partners, true);

    let mut found: Vec<(Difference, Bounds, Bounds)> = Vec::new();
    let mut is_free: Vec<bool> = partners[1].iter().map(Option::is_none).collect();
    for &index in lacking[0].iter().filter(|&&it| partners[0][it].is_none()) {
        let wanted = &theirs.marks[index];
        found.push(match stand_in(sides, wanted, &is_free) {
            Some((other, difference)) => {
                is_free[other] = false;
                (difference, wanted.bounds, ours.marks[other].bounds)
            }
            None => {
                let shift = theirs.drift.leeway(wanted.bounds).likeliest;
                (Difference::Missing, wanted.bounds, wanted.bounds.shift(shift))
            }
        });
    }
    for bounds in lacking[1].iter().filter(|&&it| is_free[it]).map(|&it| ours.marks[it].bounds) {
        found.push((Difference::Extra, bounds.shift(ours.drift.leeway(bounds).likeliest), bounds));
    }
    tally.add(found.len() as f32, 0.0);
    let paired = partners[0]
        .iter()
        .enumerate()
        .filter_map(|(own, mate)| Some((own, &theirs.marks[own], &ours.marks[(*mate)?])));
    let mut icons = Vec::new();
    for (index, wanted, seen) in
        paired.filter(|it| is_notable(sides, theirs, it.1) && seen_whole(ours, it.2))
    {
        let shift = centre_shift(wanted.bounds, seen.bounds);
        let miss = theirs.drift.leeway(wanted.bounds).miss(shift);
        let is_far = miss.x.abs().max(miss.y.abs()) > sides.tolerance;
        let difference = match is_far {
            true => (lacking[0].contains(&index)
                && sides.is_far(miss, seen.bounds)
                && !has_twin(theirs, index))
            .then_some(Difference::Moved(miss)),
            false => compare(sides, wanted, seen),
        };
        let difference = difference.filter(|it| match *it {
            Difference::Colour(a, b) => !sides.has_pixels_within(theirs, wanted, a.distance(b) / 2),
            Difference::Size(..) | Difference::Border(_) => !sides.has_pixels_of(theirs, wanted),
            _ => true,
        });
        let drawings = (Drawing::of(&theirs.sheet, wanted), Drawing::of(&ours.sheet, seen));
        let likeness = 1.0 - drawings.0.unlikeness(&drawings.1);
        let may_be_turned =
            !is_far && 1.0 - likeness > TURNED && !wanted.is_frame && !seen.is_frame;
        let turned = may_be_turned.then(|| other_ways(sides, wanted.bounds, seen.bounds)).flatten();
        let difference = turned.map(Difference::Turned).or(difference);
        tally.add(1.0, if difference.is_some() { 0.3 } else { likeness * sides.nearness(shift) });
        found.extend(difference.map(|it| (it, wanted.bounds, seen.bounds)));
        if difference.is_none() && !is_far && is_icon(sides, wanted, seen) {
            let is_glyph = sides.words_at(seen).next().is_some();
            icons.push((wanted.bounds, seen.bounds, drawings, is_glyph));
        }
    }
    for (source, render, (wanted, seen), is_glyph) in &icons {
        let unlikeness = wanted.unlikeness(seen);
        // One drawing that stands for several different icons is a placeholder.
        let stood_for = || {
            let copies = icons.iter().filter(|it| {
                let sizes = [Bounds::width, Bounds::height].map(|side| side(it.1) - side(*render));
                it.2.1.unlikeness(seen) <= SAME_DRAWING && sizes.iter().all(|by| by.abs() <= 1)
            });
            copies.map(|it| &it.2.0)
        };
        let is_reused = || stood_for().any(|it| it.unlikeness(wanted) > 4.0 * SAME_DRAWING);
        // Round icons are all much like a ring, but three of them differ from each other all the same.
        let is_reused_widely = || {
            let differ = |a: &Drawing, b: &Drawing| a.unlikeness(b) > 2.0 * SAME_DRAWING;
            let others: Vec<&Drawing> =
                stood_for().filter(|it| differ(it, wanted)).take(16).collect();
            source.width().min(source.height()) >= theirs.sheet.px(CLEAR)
                && others.iter().any(|a| others.iter().any(|b| differ(a, b)))
        };
        let limit =
            if sides.renderings.mode == Match::Exact { OTHER_THING / 2.0 } else { OTHER_THING };
        if unlikeness > limit / 2.0 && is_reused()
            || unlikeness > SAME_DRAWING && is_reused_widely()
        {
            found.push((Difference::Placeholder, *source, *render));
        } else if unlikeness > limit && !is_glyph {
            found.push((Difference::Drawing, *source, *render));
        }
    }
    found.retain(|&(_, source, render)| {
        let part = sides.part(source, render);
        let mut words =
            sides.words.touching(part.render).map(|it| &sides.renderings.page.words[it]);
        !words.any(|it| it.lacks_glyph) && !is_told(&part) && !sides.is_refuted(&part)
    });
    icon_faults::describe(sides, found)
}

/// The ways that the screenshot's icon and the page's point, if both are arrows or chevrons and they differ.
fn other_ways(sides: &Sides, source: Bounds, render: Bounds) -> Option<[Way; 2]> {
    let wanted = Way::at(&sides.renderings.source.pixels, sides.enlarged(source))?;
    let seen = Way::at(&sides.renderings.page.render, sides.enlarged(render))?;
    (wanted != seen).then_some([wanted, seen])
}

/// The free mark of the page that may stand for one that it lacks: a like drawing close by, or the nearest on
/// its row. Told only that an icon is missing, an agent adds a second one.
fn stand_in(sides: &Sides, wanted: &Mark, is_free: &[bool]) -> Option<(usize, Difference)> {
    let Sides { theirs, ours, tolerance, .. } = sides;
    let there = wanted.bounds.shift(theirs.drift.leeway(wanted.bounds).likeliest);
    let drawing = Drawing::of(&theirs.sheet, wanted);
    let is_its_like = |&index: &usize| {
        let seen = &ours.marks[index];
        is_free[index]
            && is_icon(sides, wanted, seen)
            && drawing.unlikeness(&Drawing::of(&ours.sheet, seen)) <= OTHER_THING / 3.0
    };
    let near = ours.marks_in(there.grow(2 * tolerance, 2 * tolerance)).filter(is_its_like);
    if let Some(index) = near.min_by_key(|&it| ours.marks[it].bounds.distance(there)) {
        return Some((
            index,
            Difference::Elsewhere(centre_shift(wanted.bounds, ours.marks[index].bounds)),
        ));
    }
    let row = ours.marks_in(there.grow(ours.sheet.px(FURTHEST), tolerance / 2));
    let offer = |index: usize| {
        let seen = &ours.marks[index];
        let difference = if is_dwarfed(seen, wanted) {
            let is_in_place = there.grow(tolerance / 4, tolerance / 4).holds_centre_of(seen.bounds);
            is_in_place.then_some(Difference::Size(wanted.size(), seen.size()))
        } else {
            (!is_dwarfed(wanted, seen))
                .then_some(Difference::Elsewhere(centre_shift(wanted.bounds, seen.bounds)))
        };
        let is_own = || is_notable(sides, ours, seen) && !sides.has_pixels_of(ours, seen);
        difference.filter(|_| is_own()).map(|it| (index, it))
    };
    let offers = row.filter(|&it| is_free[it]).filter_map(offer);
    offers.min_by_key(|it| ours.marks[it.0].bounds.distance(there))
}

/// Whether a mark of the page is a detail of a large `<img>`, which is compared as a whole.
fn is_in_photograph(sides: &Sides, mark: &Mark) -> bool {
    let (renderings, bounds) = (sides.renderings, sides.enlarged(mark.bounds));
    renderings.page.element_at(bounds).is_some_and(|it| it.tag == "img")
        && !renderings.is_in_logo(bounds)
}

/// Whether a mark lies in a frame that has the size of the other sheet's mark, which then stands for the frame.
fn has_frame_like(side: &Side, mark: &Mark, other: &Mark) -> bool {
    side.marks_in(mark.bounds).map(|it| &side.marks[it]).any(|it| {
        it.bounds.grow(-2, -2).contains(mark.bounds)
            && 8 * (it.size() - other.size()).abs() <= it.size()
    })
}

/// Whether a mark is too small to be another drawing of a larger one, as a check box is for a switch.
fn is_dwarfed(small: &Mark, large: &Mark) -> bool {
    7 * small.size() < 3 * large.size()
}

fn centre_shift(from: Bounds, to: Bounds) -> Shift {
    Shift { x: to.centre() - from.centre(), y: to.middle() - from.middle() }
}

/// Whether a mark stands in a row of its like. Such a row pairs off by one when it moves a little.
fn has_twin(side: &Side, index: usize) -> bool {
    let own = side.marks[index].bounds;
    side.marks_in(own.grow(own.width(), 0)).filter(|&it| it != index).any(|it| {
        let other = side.marks[it].bounds;
        (other.width() - own.width()).abs().max((other.height() - own.height()).abs()) <= 1
    })
}

/// Parts each pair of unlike drawings if the page has a free one on that row that fits far better.
fn release_mismatches(sides: &Sides, partners: &mut [Vec<Option<usize>>; 2]) {
    let Sides { theirs, ours, .. } = sides;
    for (own, wanted) in theirs.marks.iter().enumerate() {
        let Some(mate) = partners[0][own].filter(|&it| is_icon(sides, wanted, &ours.marks[it]))
        else {
            continue;
        };
        let drawing = Drawing::of(&theirs.sheet, wanted);
        let unlikeness = |it: usize| drawing.unlikeness(&Drawing::of(&ours.sheet, &ours.marks[it]));
        let present = unlikeness(mate);
        let mut row = ours.marks_in(ours.marks[mate].bounds.grow(ours.sheet.px(FURTHEST) / 2, 0));
        if present > OTHER_THING / 2.0
            && row.any(|it| partners[1][it].is_none() && unlikeness(it) < 0.6 * present)
        {
            (partners[0][own], partners[1][mate]) = (None, None);
        }
    }
}

/// Gives each mark the nearest free one that is like it: within the tolerance or, for `strays`,
/// further off if it is very like it.
fn pair_up(sides: &Sides, partners: &mut [Vec<Option<usize>>; 2], strays: bool) {
    let Sides { theirs, ours, .. } = sides;
    let index = BoxIndex::new(ours.marks.iter().map(|mark| mark.bounds));
    let reach = if strays { theirs.sheet.px(FURTHEST) } else { sides.tolerance };
    let drawings: Vec<OnceCell<Drawing>> = ours.marks.iter().map(|_| OnceCell::new()).collect();
    let mut offers = Vec::new();
    for (own, wanted) in
        theirs.marks.iter().enumerate().filter(|it| partners[0][it.0].is_none() && it.1.stands_free)
    {
        let leeway = theirs.drift.leeway(wanted.bounds);
        let drawing = OnceCell::new();
        let near = index.touching(leeway.zone(wanted.bounds).grow(reach, reach));
        for other in near.filter(|&it| partners[1][it].is_none()) {
            let seen = &ours.marks[other];
            let shift = centre_shift(wanted.bounds, seen.bounds);
            let miss = leeway.miss(shift);
            let sizes = (wanted.size() as f32 / seen.size() as f32).ln().abs();
            let unlikeness = || {
                let wanted = drawing.get_or_init(|| Drawing::of(&theirs.sheet, wanted));
                wanted.unlikeness(drawings[other].get_or_init(|| Drawing::of(&ours.sheet, seen)))
            };
            let is_alike = || {
                // On another row and in another column, only the same drawing is the same icon.
                let is_aslant = miss.x.abs().min(miss.y.abs()) > sides.tolerance;
                sizes < 0.3
                    && unlikeness() < if is_aslant { SAME_DRAWING } else { OTHER_THING / 2.0 }
                    && compare(sides, wanted, seen).is_none()
            };
            let is_comparable = sizes < 0.85
                && wanted.contrast / 8 <= seen.contrast
                && seen.contrast / 8 <= wanted.contrast;
            // An icon goes with its label. A stray one is not the like icon of another row.
            let changes_row = || {
                let beside = if strays { i32::MAX } else { theirs.sheet.px(LABEL) };
                let slack = theirs.sheet.px(LAYOUT_PX);
                let left = [(theirs, wanted, shift), (ours, seen, -shift)]
                    .map(|(side, mark, by)| side.drift.leaves_row(mark.bounds, by, beside, slack));
                if strays { left == [true; 2] } else { left.contains(&true) }
            };
            if miss.x.abs().max(miss.y.abs()) <= reach
                && is_comparable
                && !changes_row()
                && !has_frame_like(theirs, wanted, seen)
                && (!strays || is_alike())
            {
                let off = ((shift.x - leeway.likeliest.x).abs()
                    + (shift.y - leeway.likeliest.y).abs())
                .min(shift.x.abs() + shift.y.abs() + 4);
                // A row of icons that has moved must not pair off by one.
                let recoloured = if wanted.ink.has_other_name(seen.ink) { 20.0 } else { 0.0 };
                let unlike = 24.0 * sizes + 120.0 * unlikeness() + recoloured;
                offers.push((miss.x.abs() + miss.y.abs() + off / 2 + unlike as i32, own, other));
            }
        }
    }
    offers.sort_unstable();
    for (_, own, other) in offers {
        if partners[0][own].is_none() && partners[1][other].is_none() {
            (partners[0][own], partners[1][other]) = (Some(other), Some(own));
        }
    }
}

/// Whether the other sheet has enough detail at a mark's place that is neither another mark's
/// partner nor a long edge.
fn is_in_pixels(
    sides: &Sides,
    side: &Side,
    other: &Side,
    mark: &Mark,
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
        // What is inside a frame cannot stand for the frame, nor the frame for it.
        let is_lone_dwarf = |it: usize| {
            std::ptr::eq(side, &sides.theirs)
                && is_dwarfed(&other.marks[it], mark)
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
    [leeway.likeliest, leeway.least, leeway.most].into_iter().any(has_detail)
}
