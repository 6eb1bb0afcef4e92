//! Flat shapes of any outline, such as pills, badges, bars and switches: their fill, their shadow
//! and the side of a switch's knob. Edges miss those that are round, and cells those that are thin.

use super::shadow::Shadow;
use super::sheet::Sheet;
use super::{Side, Sides};
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::colour::Colour;
use crate::compare::fills;
use crate::compare::text::MARKED;
use crate::fault::{Fault, Kind, Part};
use crate::spans::{Blob, blobs};

/// In CSS pixels: the least length of a patch and of a thin one. What is shorter is a mark.
const SHORTEST: i32 = 26;
const SHORTEST_BAR: i32 = 14;
/// In CSS pixels: the thinnest patch in a clean picture and in a compressed one, and the thickest
/// whose fill is compared here.
const THINNEST: [i32; 2] = [4, 8];
const THICKEST: i32 = 64;
/// In CSS pixels: the largest icon, and the largest round or square button.
const LARGEST_ICON: i32 = 32;
const LARGEST_BUTTON: i32 = 128;
/// How far its size may be off: in CSS pixels, and in percent of it on top of that.
const BUTTON_SIZE: (i32, i32) = (5, 15);

#[derive(Clone, Copy, Debug)]
struct Patch {
    bounds: Bounds,
    colour: Colour,
    /// What surrounds it.
    paper: Colour,
    area: i32,
    /// For the track of a switch, whether its knob is on the right.
    knob: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Difference {
    /// The screenshot's and the page's.
    Fill(Colour, Colour),
    /// The screenshot's fill, where the page has only the background of this second colour.
    Absent(Colour, Colour),
    Shadow(Shadow),
    /// The screenshot's has something on it that was not read, and the page's has nothing.
    Blank,
    /// Whether the screenshot has it on the right.
    Knob(bool),
    /// The screenshot's width and the page's.
    Size(i32, i32),
}

struct Patches<'a> {
    side: &'a Side,
    all: Vec<Patch>,
    index: BoxIndex,
}

impl<'a> Patches<'a> {
    fn of(side: &'a Side) -> Self {
        let sheet = &side.sheet;
        let noise = if sheet.lossy { 4 } else { 1 };
        let is_inner =
            |x, y| sheet.step(x, y).max(sheet.step(x + 1, y)).max(sheet.step(x, y + 1)) <= noise;
        let inner = blobs(sheet.bounds().grow(-1, -1), is_inner);
        let all: Vec<Patch> = inner.iter().filter_map(|blob| Patch::of(sheet, blob)).collect();
        Self { side, index: BoxIndex::new(all.iter().map(|patch| patch.bounds)), all }
    }

    /// The patch of about the same size that lies where one of the other sheet is expected.
    fn twin(&self, patch: &Patch, expected: Shift, reach: i32) -> Option<&Patch> {
        let (own, there) = (patch.bounds, patch.bounds.shift(expected));
        let off = |it: &&Patch| {
            (it.bounds.centre() - there.centre()).abs()
                + (it.bounds.middle() - there.middle()).abs()
        };
        let is_alike = |it: &&Patch| {
            (it.bounds.width() - own.width()).abs() <= 2 + own.width() / 6
                && (it.bounds.height() - own.height()).abs() <= 2 + own.height() / 6
                && off(it) <= reach
        };
        let near = self.index.touching(there.grow(reach, reach)).map(|it| &self.all[it]);
        near.filter(is_alike).min_by_key(off)
    }

    /// The page's disc or tile of the same colour that stands for one of the screenshot's in another size.
    fn resized(&self, sides: &Sides, patch: &Patch, expected: Shift) -> Option<&Patch> {
        let (sheet, own) = (&self.side.sheet, patch.bounds);
        let is_button = |it: &Patch| {
            (it.bounds.width() - it.bounds.height()).abs() <= 2
                && it.bounds.width() <= sheet.px(LARGEST_BUTTON)
                && it.colour.distance(it.paper) >= MARKED
        };
        let is_element = |bounds: Bounds| {
            let bounds = sides.enlarged(bounds);
            let element = sides.renderings.page.element_at(bounds).filter(|it| it.painted);
            element.is_some_and(|it| 5 * bounds.area() >= 4 * it.bounds.area())
        };
        let allowed = sheet.px(BUTTON_SIZE.0) + own.width() * BUTTON_SIZE.1 / 100;
        let stands_for_it = |it: &&Patch| {
            is_button(it)
                && it.colour.distance(patch.colour) <= sides.renderings.fill_tolerance(it.colour)
                && [own.shift(expected), own].iter().any(|&own| it.bounds.holds_centre_of(own))
                && (it.bounds.width() - own.width()).abs() > allowed
                && is_element(it.bounds)
        };
        let near = self.index.touching(own.union(own.shift(expected))).map(|it| &self.all[it]);
        near.filter(|_| is_button(patch)).find(stands_for_it)
    }
}

impl Patch {
    fn of(sheet: &Sheet, inner: &Blob) -> Option<Self> {
        let bounds = inner.bounds.grow(1, 1);
        let (length, thickness) =
            (bounds.width().max(bounds.height()), bounds.width().min(bounds.height()));
        let area: i32 = inner.spans.iter().map(|span| span.right - span.left).sum();
        let shortest = if length >= 3 * thickness { SHORTEST_BAR } else { SHORTEST };
        if length < sheet.px(shortest)
            || thickness < sheet.px(THINNEST[usize::from(sheet.lossy)])
            || 5 * i64::from(area) < 2 * inner.bounds.area()
            || sheet.erased_in(bounds).any(|text| text.grow(1, 1).contains(bounds))
        {
            return None;
        }
        let spans = inner.spans.iter().step_by(1 + inner.spans.len() / 32);
        let ends = spans.flat_map(|it| [sheet.at(it.left, it.y), sheet.at(it.right - 1, it.y)]);
        let mut colours: Vec<Colour> = ends.collect();
        let colour = Colour::median(&mut colours);
        let paper = Colour::median(&mut Colour::ring(&sheet.image, bounds.grow(2, 2)));
        let is_flat =
            10 * colours.iter().filter(|it| it.distance(colour) <= 6).count() >= 9 * colours.len();
        is_flat.then(|| Self { bounds, colour, paper, area, knob: knob(sheet, bounds, colour) })
    }
}

/// Whether a switch has its knob on the right. One end of it is the track, and the other a plain disc.
fn knob(sheet: &Sheet, track: Bounds, colour: Colour) -> Option<bool> {
    let (width, height) = (track.width(), track.height());
    let is_shaped = (sheet.px(12)..=sheet.px(THICKEST)).contains(&height)
        && (14 * height..=26 * height).contains(&(10 * width))
        && sheet.erased_in(track).next().is_none();
    let plain_end = |x: i32| {
        let core = Bounds::pixel(x, track.middle()).grow(height / 5, height / 5);
        let own = sheet.at(x, track.middle());
        (own.contrast(&sheet.image, core) <= 8).then(|| own.distance(colour))
    };
    match (plain_end(track.left + height / 2)?, plain_end(track.right - 1 - height / 2)?) {
        (0..=6, 16..) if is_shaped => Some(true),
        (16.., 0..=6) if is_shaped => Some(false),
        _ => None,
    }
}

/// `is_told` says whether another fault covers a part.
pub(super) fn check(sides: &Sides, is_told: &dyn Fn(&Part) -> bool) -> Vec<Fault> {
    let patches = [&sides.theirs, &sides.ours].map(Patches::of);
    let mut groups: Vec<(Difference, Vec<Part>)> = Vec::new();
    let mut told = BoxIndex::default();
    for (own, Patches { side, all, .. }) in patches.iter().enumerate() {
        let is_seen = |it: &&Patch| {
            !sides.is_out_of_view(side, it.bounds)
                && !side.scrollbars.iter().any(|bar| bar.touches(it.bounds))
                && (own == 1 || !sides.has_symbol_for(it.bounds))
        };
        for patch in all.iter().filter(is_seen) {
            let (other, shift) = (&patches[1 - own], side.drift.leeway(patch.bounds).likeliest);
            // What is set flush right stays in its place, however long the text before it is.
            let shifts = [shift, Shift { x: 0, ..shift }, Shift::default()];
            let twin = shifts.into_iter().find_map(|it| other.twin(patch, it, sides.tolerance / 2));
            let there = twin.map_or(patch.bounds.shift(shift), |it| it.bounds);
            let fill = other_fill(sides, patch, side, other.side, twin);
            let (part, difference) = match (own, fill) {
                (0, Some(fill)) if twin.is_none() && fill.distance(patch.paper) < MARKED => {
                    if is_part_of_icon(side, patch) {
                        continue;
                    }
                    (sides.part(patch.bounds, there), Some(Difference::Absent(patch.colour, fill)))
                }
                (0, Some(fill)) => {
                    (sides.part(patch.bounds, there), Some(Difference::Fill(patch.colour, fill)))
                }
                (0, None) => match other.resized(sides, patch, shift).filter(|_| twin.is_none()) {
                    Some(it) => (
                        sides.part(patch.bounds, it.bounds),
                        Some(Difference::Size(patch.bounds.width(), it.bounds.width())),
                    ),
                    None => (
                        sides.part(patch.bounds, there),
                        twin.and_then(|it| compare(sides, patch, it)),
                    ),
                },
                (_, Some(fill)) => {
                    (sides.part(there, patch.bounds), Some(Difference::Fill(fill, patch.colour)))
                }
                (_, None) => continue,
            };
            let is_new = |_: &Difference| {
                !is_told(&part)
                    && told.touching(part.source).next().is_none()
                    && !sides.is_refuted(&part)
            };
            let Some(difference) = difference.filter(is_new) else { continue };
            told.insert(part.source, 0);
            let part =
                Part { label: format!("at {}", sides.renderings.place(part.source)), ..part };
            match groups.iter_mut().rev().take(64).find(|it| same_cause(it.0, difference)) {
                Some(group) => group.1.push(part),
                None => groups.push((difference, vec![part])),
            }
        }
    }
    groups.iter().flat_map(|(difference, parts)| describe(sides, *difference, parts)).collect()
}

/// What the other sheet has in a patch's place, if it has the patch's colour nowhere near.
fn other_fill(
    sides: &Sides,
    patch: &Patch,
    side: &Side,
    other: &Side,
    twin: Option<&Patch>,
) -> Option<Colour> {
    // A small area's colour is harder to judge by eye than a panel's.
    let tolerance = 2 * sides.renderings.fill_tolerance(patch.colour);
    let is_like = |it: Colour| it.distance(patch.colour) <= tolerance;
    let (bounds, sheet) = (patch.bounds, &other.sheet);
    if is_like(patch.paper) || bounds.width().min(bounds.height()) > sheet.px(THICKEST) {
        return None;
    }
    let (leeway, reach) = (side.drift.leeway(bounds), sides.tolerance / 2);
    let zone = leeway.zone(bounds).grow(reach, reach).clip(sheet.bounds());
    let enough = patch.area as usize / 8;
    let has = |image, count: usize| {
        zone.points().filter(|&(x, y)| is_like(Colour::at(image, x, y))).nth(count).is_some()
    };
    // A badge that its text nearly fills can be painted out with that text.
    if has(&sheet.image, enough) || has(&sheet.with_text, 4 * enough) {
        return None;
    }
    let there = bounds.shift(leeway.likeliest).clip(sheet.bounds());
    let colour = Colour::commonest(&sheet.image, there);
    let alike = there.points().filter(|&(x, y)| sheet.at(x, y).distance(colour) <= 8).count();
    // Where there is no one colour, the other sheet has a drawing.
    twin.map(|it| it.colour).or((2 * alike as i64 > bounds.area()).then_some(colour))
}

/// Whether a patch is a solid icon or a stroke of one. The check of icons can tell if the page draws it otherwise.
fn is_part_of_icon(side: &Side, patch: &Patch) -> bool {
    side.marks_in(patch.bounds).map(|it| &side.marks[it]).any(|it| {
        it.stands_free
            && it.bounds.grow(2, 2).contains(patch.bounds)
            && it.size() <= side.sheet.px(LARGEST_ICON)
            && 2 * it.bounds.height() >= it.bounds.width()
            && side.sheet.erased_in(it.bounds.grow(-2, -2)).next().is_none()
    })
}

fn compare(sides: &Sides, wanted: &Patch, seen: &Patch) -> Option<Difference> {
    let knob = wanted.knob.filter(|&right| seen.knob == Some(!right)).map(Difference::Knob);
    knob.or_else(|| lacks_label(sides, wanted, seen).then_some(Difference::Blank))
        .or_else(|| Shadow::lost(sides, wanted.bounds, seen.bounds).map(Difference::Shadow))
}

/// Whether the page's badge is empty, and the screenshot's has ink that OCR missed. Letters that touch are too
/// long for a mark.
fn lacks_label(sides: &Sides, wanted: &Patch, seen: &Patch) -> bool {
    /// In CSS pixels.
    const HEIGHTS: std::ops::RangeInclusive<i32> = 14..=THICKEST;
    let (theirs, ours) = (&sides.theirs.sheet, &sides.ours.sheet);
    let [source, render] =
        [wanted, seen].map(|it| it.bounds.grow(-it.bounds.height() / 2, -it.bounds.height() / 5));
    let inked =
        || source.points().filter(|&(x, y)| theirs.at(x, y).distance(wanted.colour) >= 2 * MARKED);
    HEIGHTS.contains(&theirs.css(wanted.bounds.height()))
        && wanted.bounds.width() >= 3 * wanted.bounds.height()
        && seen.colour.contrast(&ours.with_text, render) < MARKED / 2
        && 8 * inked().count() as i64 >= source.area()
}

fn same_cause(a: Difference, b: Difference) -> bool {
    match (a, b) {
        (Difference::Fill(a, b), Difference::Fill(c, d))
        | (Difference::Absent(a, b), Difference::Absent(c, d)) => {
            a.distance(c).max(b.distance(d)) <= 8
        }
        (Difference::Shadow(a), Difference::Shadow(b)) => a.is_like(b),
        _ => a == b,
    }
}

fn describe(sides: &Sides, difference: Difference, parts: &[Part]) -> Vec<Fault> {
    let renderings = sides.renderings;
    let message = |first: usize| {
        let Part { source, render, .. } = parts[first];
        let (size, place) = (renderings.size(source), renderings.place(source));
        let shape = format!("shape of {size} at {place}{}", renderings.around(render));
        match difference {
            Difference::Fill(wanted, seen) => {
                format!("The {shape} is filled with {wanted} in the reference, and {seen} in yours")
            }
            Difference::Absent(wanted, seen) => {
                format!(
                    "The reference has a {shape}, filled with {wanted}; yours has only the background there, {seen}"
                )
            }
            Difference::Shadow(shadow) => {
                format!("The {shape} has {shadow} in the reference; yours has none")
            }
            Difference::Blank => {
                format!("The {shape} has text or a symbol on it in the reference; yours is blank")
            }
            Difference::Size(wanted, seen) => {
                // A patch lacks its soft rim, which the page's element has.
                let element = renderings.page.element_at(render);
                let rim = element.map_or(0, |it| it.bounds.width() - render.width());
                let [wanted, seen] =
                    [wanted, seen].map(|it| renderings.page.css(it * sides.shrink + rim));
                format!(
                    "The shape at {place} is {wanted} px across in the reference, and {seen} px in yours"
                )
            }
            Difference::Knob(right) => {
                let [wanted, seen] = if right { ["right", "left"] } else { ["left", "right"] };
                format!(
                    "The switch at {place} has its knob on the {wanted} in the reference, and on the {seen} in yours"
                )
            }
        }
    };
    let kind = match difference {
        Difference::Fill(..) | Difference::Absent(..) => Kind::Colour,
        Difference::Size(..) => Kind::Size,
        Difference::Shadow(_) | Difference::Knob(_) | Difference::Blank => Kind::Region,
    };
    let is_slight = matches!(difference, Difference::Fill(wanted, seen) | Difference::Absent(wanted, seen) if fills::is_slight(renderings, [wanted, seen], parts));
    let faults = Fault::for_each(kind, parts.to_vec(), message);
    let colours = match difference {
        Difference::Fill(wanted, seen) | Difference::Absent(wanted, seen) => {
            [Some(wanted), Some(seen)]
        }
        _ => [None; 2],
    };
    faults.into_iter().map(|it| it.slight_if(is_slight).in_colours(colours)).collect()
}
