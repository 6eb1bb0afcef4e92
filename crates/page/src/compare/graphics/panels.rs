//! Flat areas whose colour the other sheet lacks: whether that holds over the whole area, and why.

use super::marks::outline_step;
use super::{Side, Sides};
use crate::bounds::{Bounds, Shift};
use crate::capture::Element;
use crate::colour::Colour;
use crate::compare::fills;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels. A thinner area is a line or a gap between boxes.
const THINNEST: i32 = 6;
/// In CSS pixels: the thickest frame or hard shadow.
const FRAME: i32 = 16;
/// In CSS pixels: the largest logo.
const LOGO: i32 = 72;
/// Of 255: how far a shape stands out, and how coloured it is, if it is known again by its colour.
const PLAIN: u8 = 48;
const COLOURED: u8 = 40;
/// The largest area that compression tints, in CSS pixels, and by how much, of 255.
const SMEAR: (i32, u8) = (24, 10);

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

/// The connected pixels of a suspect's colour.
struct Area<'a> {
    sides: &'a Sides<'a>,
    /// The sheet that has it, and the other.
    side: &'a Side,
    other: &'a Side,
    suspect: Suspect,
    points: Vec<(i32, i32)>,
    whole: Bounds,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// A box has another colour.
    Fill,
    /// The same, for an area that takes up little of its box.
    Rim,
    /// The area is a strip along a box that ends a little elsewhere.
    Strip,
    /// The area is a fill of the screenshot, and the page has that colour only in the middle of it.
    Smaller,
    /// The area is a shape that the other sheet has close by.
    Displaced,
    /// The area is a shape of the screenshot, and the page has no element of its size there.
    Missing,
    /// The area is a shape of the page, and the screenshot has the colour around it there.
    Extra,
}

/// Areas that have one cause, and the same colour in the screenshot and in the page.
struct Group {
    cause: Cause,
    colours: [Colour; 2],
    parts: Vec<Part>,
}

/// Confirms each suspect over its whole area. `known` has the faults about pictures.
pub(super) fn check(sides: &Sides, suspects: &[Suspect], known: &[Fault]) -> Vec<Fault> {
    let mut seen = sides.both().map(|side| vec![false; side.sheet.bounds().area() as usize]);
    let (mut groups, mut drawings): (Vec<Group>, _) = (Vec::new(), Vec::new());
    let mut suspects = suspects.to_vec();
    suspects.sort_by_key(|it| it.is_ours);
    for suspect in suspects {
        let Suspect { is_ours, colour, shift, least, .. } = suspect;
        let Some(area) = Area::of(sides, suspect, &mut seen[usize::from(is_ours)]) else {
            continue;
        };
        let (whole, there) = (area.whole, area.colour_there());
        let (part, colours) = match is_ours {
            true => (sides.part(whole.shift(shift), whole), [there, colour]),
            false => (sides.part(whole, whole.shift(shift)), [colour, there]),
        };
        let is_same = |it: &Group| (0..2).all(|side| it.colours[side].distance(colours[side]) <= 4);
        let is_told = groups
            .iter()
            .any(|it| is_same(it) && it.parts.iter().any(|it| it.source.touches(part.source)));
        if sides.apart(there, colour) <= least
            || is_told
            || known.iter().any(|it| it.covers(part.source))
            || area.is_no_panel(there)
            || sides.is_refuted(&part)
        {
            continue;
        }
        if is_ours && area.lies_on_drawing(there) {
            // A button that is a little too large or out of place lies over several things.
            if !area.has_like_near() {
                let is_slight = sides.renderings.is_in_logo(part.render);
                drawings.push(plain_fault(sides, part, colour).slight_if(is_slight));
            }
            continue;
        }
        let cause = area.cause(there, &part);
        let mut part =
            Part { label: format!("at {}", sides.renderings.place(part.source)), ..part };
        // A rim has about the box of the element that covers the rest of it.
        if area.is_partial() {
            part.selector = area.painter().map_or(part.selector, str::to_owned);
        }
        match groups.iter_mut().find(|it| is_same(it) && it.cause == cause) {
            Some(group) => group.parts.push(part),
            None => groups.push(Group { cause, colours, parts: vec![part] }),
        }
    }
    groups.iter().flat_map(|it| describe(sides, it)).chain(drawings).collect()
}

impl<'a> Area<'a> {
    /// Without the pixels that were `seen` before.
    fn of(sides: &'a Sides, suspect: Suspect, seen: &mut [bool]) -> Option<Self> {
        let own = usize::from(suspect.is_ours);
        let (side, other) = (sides.both()[own], sides.both()[1 - own]);
        let is_in_it = |&(x, y): &(i32, i32)| side.sheet.at(x, y).distance(suspect.colour) <= 2;
        let points = flood(side, suspect.points.into_iter().find(is_in_it)?, seen);
        let whole = Bounds::around(points.iter().map(|&(x, y)| Bounds::pixel(x, y)))?;
        Some(Self { sides, side, other, suspect, points, whole })
    }

    fn sample(&self) -> impl Iterator<Item = (i32, i32)> {
        self.points.iter().copied().step_by(1 + self.points.len() / 400)
    }

    /// The share of its pixels that pass a test.
    fn share(&self, test: impl Fn(i32, i32) -> bool) -> f32 {
        self.sample().filter(|&(x, y)| test(x, y)).count() as f32 / self.sample().count() as f32
    }

    /// A fixed button or a footer stays in its place, however far the text has drifted.
    fn shifts(&self) -> [Shift; 3] {
        [self.suspect.shift, self.side.drift.leeway(self.whole).likeliest, Shift::default()]
    }

    /// What the other sheet has in its place, at the shift where that is most like it.
    fn colour_there(&self) -> Colour {
        // A badge that its text nearly fills can be painted out with that text.
        let colours_at = |shift: Shift| {
            [&self.other.sheet.image, &self.other.sheet.with_text].map(|image| {
                let there = self.sample().map(|(x, y)| Colour::at(image, x + shift.x, y + shift.y));
                // The medians of the channels may be a colour that no pixel has.
                let mut there: Vec<Colour> = there.collect();
                let median = Colour::median(&mut there);
                there.into_iter().min_by_key(|it| it.distance(median)).unwrap_or(median)
            })
        };
        let own = self.suspect.colour;
        self.shifts()
            .into_iter()
            .flat_map(colours_at)
            .min_by_key(|it| it.distance(own))
            .unwrap_or(own)
    }

    fn is_partial(&self) -> bool {
        3 * (self.points.len() as i64) < self.whole.area()
    }

    /// Whether the other sheet has its colour close to most of it.
    fn has_like_near(&self) -> bool {
        let (Suspect { colour, shift, least, .. }, reach) = (self.suspect, self.sides.tolerance);
        let has_it = |x: i32, y: i32| {
            let (x, y) = (x + shift.x, y + shift.y);
            let mut cross = (-reach..=reach).flat_map(|by| [(x + by, y), (x, y + by)]);
            cross.any(|(x, y)| self.sides.apart(self.other.sheet.at(x, y), colour) <= least)
        };
        self.share(has_it) > 0.5
    }

    /// The median of a drawing is a colour that it hardly has.
    fn lies_on_drawing(&self, there: Colour) -> bool {
        let (shifts, sheet) = (self.shifts(), &self.other.sheet);
        self.share(|x, y| {
            shifts.iter().any(|it| sheet.at(x + it.x, y + it.y).distance(there) <= 12)
        }) < 0.25
    }

    /// Whether it is a line, a symbol, or an accident of reading the sheets.
    fn is_no_panel(&self, there: Colour) -> bool {
        let (Suspect { is_ours, colour, shift, .. }, whole) = (self.suspect, self.whole);
        let (sheet, other, count) = (&self.side.sheet, &self.other.sheet, self.points.len() as i32);
        let length = whole.width().max(whole.height());
        // A logo that was drawn by eye has flat parts where the screenshot's has detail.
        let is_detail = |x: i32, y: i32| {
            let (x, y) = (x + shift.x, y + shift.y);
            other.bounds().contains(Bounds::pixel(x, y)) && other.step(x, y) >= outline_step(other)
        };
        // The borders of many boxes join into one large area.
        let is_inner = |x: i32, y: i32| {
            let around = [(x - 2, y), (x + 2, y), (x, y - 2), (x, y + 2)];
            around.iter().all(|&(x, y)| sheet.at(x, y).distance(colour) <= 8)
        };
        // Text that was painted out with the wrong paper leaves an area that the picture does not have.
        let is_own = |x: i32, y: i32| Colour::at(&sheet.with_text, x, y).distance(colour) <= 8;
        let is_smear =
            sheet.lossy && length <= sheet.px(SMEAR.0) && there.distance(colour) <= SMEAR.1;
        // A hard shadow or a frame that lies a little elsewhere has none of its pixels in common with its like.
        let is_frame =
            count <= sheet.px(FRAME) * (whole.width() + whole.height()) && self.is_partial();
        count <= sheet.px(THINNEST) * length
            || is_smear
            || sheet.is_within_text(whole)
            || self.share(is_inner) < 0.2
            || self.share(is_own) < 0.25
            || is_ours && length <= sheet.px(LOGO) && self.share(is_detail) > 0.5
            || !is_ours && self.sides.has_symbol_for(whole)
            || is_frame && self.has_like_near()
    }

    /// Whether it stands out from its `paper`, and the other sheet has a good share of its colour near it,
    /// in places where this sheet has not.
    fn is_close_by(&self, paper: Colour) -> bool {
        let (Suspect { colour, shift, .. }, reach) = (self.suspect, 2 * self.sides.tolerance);
        let is_like =
            |it: Colour| it.distance(colour) <= self.sides.renderings.fill_tolerance(colour);
        let near = self.whole.grow(reach, reach).clip(self.side.sheet.bounds()).points();
        let surplus = near.filter(|&(x, y)| {
            is_like(self.other.sheet.at(x + shift.x, y + shift.y))
                && !is_like(self.side.sheet.at(x, y))
        });
        colour.distance(paper) >= PLAIN
            && colour.chroma() >= COLOURED
            && 3 * surplus.count() >= self.points.len()
    }

    fn cause(&self, there: Colour, part: &Part) -> Cause {
        let (sheet, page) = (&self.side.sheet, &self.sides.renderings.page);
        let paper = Colour::median(&mut Colour::ring(&sheet.image, self.whole.grow(3, 3)));
        let is_absent = paper.distance(there) <= 8.min(paper.distance(self.suspect.colour) / 3);
        let has_element = page.element_at(part.render).is_some_and(|it| {
            2 * it.bounds.clip(part.render).area() >= it.bounds.union(part.render).area()
        });
        let [thickness, length] =
            [i32::min, i32::max].map(|of| of(self.whole.width(), self.whole.height()));
        let is_strip = thickness <= self.sides.tolerance && length >= 16 * thickness;
        let middle = Colour::at(&page.textless, part.render.centre(), part.render.middle());
        let is_in_middle = middle.distance(self.suspect.colour)
            <= self.suspect.least.min(middle.distance(there) / 3);
        let is_box = 100 * self.points.len() as i64 >= 97 * self.whole.area();
        match (is_absent && !has_element, self.suspect.is_ours) {
            _ if is_strip && !has_element && self.has_like_near() => Cause::Strip,
            (_, false) if !self.is_partial() && is_in_middle => Cause::Smaller,
            _ if self.is_close_by(paper) => Cause::Displaced,
            (true, false) if !is_box => Cause::Missing,
            (true, true) => Cause::Extra,
            _ if self.is_partial() => Cause::Rim,
            _ => Cause::Fill,
        }
    }

    /// The selector of the page's innermost element that paints in its middle.
    fn painter(&self) -> Option<&'a str> {
        let (x, y) = self.points[self.points.len() / 2];
        let shift = if self.suspect.is_ours { Shift::default() } else { self.suspect.shift };
        let point = self.sides.enlarged(Bounds::pixel(x, y).shift(shift));
        let paints = |it: &&Element| (it.painted || it.picture) && it.bounds.contains(point);
        self.sides.renderings.page.elements.iter().rfind(paints).map(|it| &*it.selector)
    }
}

fn describe(sides: &Sides, group: &Group) -> Vec<Fault> {
    let (renderings, Group { cause, colours: [wanted, seen], parts }) = (sides.renderings, group);
    let message = |first: usize| {
        let Part { source, render, .. } = parts[first];
        let (size, place) = (renderings.size(source), renderings.place(source));
        let (text, its_place) = (renderings.around(render), renderings.place(render));
        match cause {
            Cause::Fill => format!(
                "The area of {size} at {place}{text} is {wanted} in the reference, and {seen} in yours"
            ),
            Cause::Rim => format!(
                "A rim or shape within the {size} at {place}{text} is {wanted} in the reference, and {seen} in yours"
            ),
            Cause::Strip => format!(
                "A box ends elsewhere in yours: the strip of {size} at {place} is {wanted} in the reference, and {seen} in yours"
            ),
            Cause::Smaller => format!(
                "The fill of {wanted} at {place}{text} takes {size} in the reference, and less in yours"
            ),
            Cause::Displaced => format!(
                "A coloured shape has another place or size in yours: the {size} at {place}{text} is {wanted} in the reference, and {seen} in yours"
            ),
            Cause::Missing => format!(
                "The reference has a shape or picture of {size} at {place}{text}, mostly {wanted}; yours has only the background there, {seen}"
            ),
            Cause::Extra => format!(
                "Yours has a shape of {seen} within the {size} at {its_place}{text}, where the reference has only the background, {wanted}. It is out of place, too large or extra"
            ),
        }
    };
    let is_in_picture =
        |it: &Part| renderings.page.element_at(it.render).is_some_and(|it| it.picture);
    let is_slight = fills::is_slight(renderings, group.colours, parts)
        || *cause == Cause::Rim
            && fills::is_other_shade(*wanted, *seen)
            && parts.iter().all(is_in_picture);
    let faults = Fault::for_each(Kind::Background, parts.clone(), message);
    faults
        .into_iter()
        .map(|it| it.slight_if(is_slight).in_colours(group.colours.map(Some)))
        .collect()
}

fn plain_fault(sides: &Sides, part: Part, colour: Colour) -> Fault {
    let message = format!(
        "Yours has a plain area of {colour}, {} at {}, where the reference has several shapes or colours",
        sides.renderings.size(part.render),
        sides.renderings.place(part.render)
    );
    Fault::new(Kind::Region, message).at(part).resting_on_place_if(true)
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
