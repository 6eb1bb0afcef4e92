//! Words the differences between marks, and tells which are too slight to reject a page.

use std::cmp::Ordering;

use super::drawing::{Drawing, OTHER_THING};
use super::likeness::{Difference, Found};
use super::marks::Mark;
use super::{Side, Sides};
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::compare::slight::REPEATED;
use crate::fault::{Fault, Kind, Part};
use crate::ink::Ink;
use crate::lettering::{Lettering, Way};
use crate::spelling::quoted;

/// In CSS pixels: the largest speck, the tallest digit that Tesseract often skips, and the largest icon.
const SPECK: i32 = 6;
const DIGIT: i32 = 12;
const ICON: i32 = 24;
/// The marks that are read, to see whether they are text.
const MOST_READ: usize = 48;
/// Of 255: the most by which a small tile stands out, and is hardly missed.
const FAINT_TILE: u8 = 12;

pub(super) fn describe(sides: &Sides, mut found: Vec<Found>) -> Vec<Fault> {
    let renderings = sides.renderings;
    found.sort_by_key(|it| (it.source.top, it.source.left));
    // An icon goes with the frame around it.
    let frames: Vec<Found> = (found.iter().copied())
        .filter(|it| matches!(it.difference, Difference::Missing | Difference::Extra))
        .collect();
    let index = BoxIndex::new(frames.iter().map(|it| it.source));
    found.retain(|own| {
        !index.touching(own.source).map(|it| frames[it]).any(|frame| {
            let is_alike = frame.difference == own.difference
                || matches!(
                    (frame.difference, own.difference),
                    (Difference::Missing, Difference::Elsewhere(_))
                );
            is_alike && frame.source != own.source && frame.source.contains(own.source)
        })
    });
    let same_cause = |a: Difference, b: Difference| match (a, b) {
        (Difference::Colour(a, b), Difference::Colour(c, d)) => {
            a.distance(c).max(b.distance(d)) < 48
        }
        (Difference::Size(a, b), Difference::Size(c, d))
        | (Difference::Scale(a, b), Difference::Scale(c, d)) => {
            (a - c).abs().max((b - d).abs()) <= 3
        }
        (Difference::Moved(a), Difference::Moved(b))
        | (Difference::Elsewhere(a), Difference::Elsewhere(b)) => {
            (a.x - b.x).abs().max((a.y - b.y).abs()) <= 6
        }
        (Difference::Shadow(a), Difference::Shadow(b)) => a.is_like(b),
        (Difference::Border(a), Difference::Border(b)) => a.distance(b) < 48,
        _ => a == b,
    };
    // Text that Tesseract skipped is not listed with icons.
    let is_text = |it: &&mut Found| {
        it.difference == Difference::Missing
            && text_at(sides, ink_at(sides, sides.enlarged(it.source))).is_some()
    };
    found
        .iter_mut()
        .take(MOST_READ)
        .filter(is_text)
        .for_each(|it| it.difference = Difference::Unread);
    let mut groups: Vec<(Difference, Vec<Part>)> = Vec::new();
    for Found { difference, source, render } in found {
        let part = sides.part(source, render);
        match groups.iter_mut().rev().take(64).find(|group| same_cause(group.0, difference)) {
            Some(group) => group.1.push(part),
            None => groups.push((difference, vec![part])),
        }
    }
    let faults = |(difference, parts): (Difference, Vec<Part>)| {
        let message = |first: usize| message(sides, difference, &parts[first]);
        let kind = match difference {
            Difference::Colour(..) => Kind::Colour,
            Difference::Moved(_) => Kind::Position,
            _ => Kind::Region,
        };
        let placed = parts.iter().map(|part| Part {
            label: format!("at {}{}", renderings.place(part.source), sides.by_text_beside(part)),
            ..part.clone()
        });
        let is_slight = is_slight(sides, difference, &parts);
        let faults = Fault::for_each(kind, placed.collect(), message);
        // A row of buttons that is out of place pairs off by one.
        let is_in_row = |it: &Part| {
            let own = it.source.shrunk(sides.shrink);
            let beside = sides.theirs.marks_in(own.grow(own.width() / 2, 0));
            beside.filter(|&it| !own.touches(sides.theirs.marks[it].bounds)).count() > 0
        };
        let changes_meaning =
            matches!(difference, Difference::Turned(_) | Difference::Round(_) | Difference::Switch);
        let is_finish = matches!(difference, Difference::Scale(..));
        let rests_on_place = match difference {
            Difference::Extra | Difference::Size(..) | Difference::Scale(..) => true,
            Difference::Colour(..) => parts.iter().all(is_in_row),
            _ => false,
        };
        faults
            .into_iter()
            .map(move |it| it.slight_if(is_slight).resting_on_place_if(rests_on_place))
            .map(move |it| it.changing_meaning_if(changes_meaning).of_finish_if(is_finish))
    };
    groups.into_iter().flat_map(faults).collect()
}

fn message(sides: &Sides, difference: Difference, part: &Part) -> String {
    let renderings = sides.renderings;
    let css = |length: i32| renderings.page.css(length * sides.shrink);
    let Part { source, render, .. } = *part;
    let around = renderings.around(render.grow(-2, -2));
    let by_text = sides.by_text_beside(part);
    let landmarks = [&around, &renderings.beside(render), &by_text];
    let beside = landmarks.into_iter().find(|it| !it.is_empty()).cloned().unwrap_or_default();
    let place = renderings.place(source);
    match difference {
        Difference::Missing | Difference::Unread if is_bare_frame(sides, part) => format!(
            "The reference has a border or a fill of {} at {place}{}; yours has only what is inside it",
            renderings.size(source),
            by_text
        ),
        Difference::Missing | Difference::Unread => format!(
            "The reference has {} at {place}{}; yours lacks it",
            name(sides, source),
            by_text
        ),
        Difference::Elsewhere(_) => format!(
            "The reference has {} at {place}, where yours has none. If the one at {}{beside} stands for it, move that",
            name(sides, source),
            renderings.place(render)
        ),
        Difference::Replaced => format!(
            "The reference has {} at {place}{}; yours has one of {} at {} for it. Change that one, and add none",
            name(sides, source),
            by_text,
            renderings.size(render),
            renderings.place(render)
        ),
        Difference::Number([wanted, seen]) => {
            let [theirs, ours] = [source, render]
                .map(|it| format!("in the {} at {}", renderings.size(it), renderings.place(it)));
            let icons = if wanted == 1 {
                "one icon".into()
            } else {
                format!("{wanted} icons side by side")
            };
            let advice = match wanted.cmp(&seen) {
                Ordering::Greater => "See which it lacks before you add one",
                Ordering::Equal => "Match their drawings, sizes and gaps",
                Ordering::Less => "See which is extra before you remove one",
            };
            format!(
                "The reference has {icons} {theirs}{}; yours has {seen} {ours}. {advice}",
                by_text
            )
        }
        Difference::Switch => format!(
            "The reference has a switch of {} at {place}{}; yours has a check box",
            renderings.size(source),
            by_text
        ),
        Difference::Extra if !around.is_empty() => format!(
            "Yours has a border or a fill of {} at {}{beside}; the reference has none of that size there",
            renderings.size(render),
            renderings.place(render)
        ),
        Difference::Extra => format!(
            "Yours has an icon or a small shape of {} at {}{beside}, which is not in the reference",
            renderings.size(render),
            renderings.place(render)
        ),
        Difference::Colour(wanted, seen) if is_other_thing(sides, part) => {
            format!(
                "The icon at {place}{beside} shows something else in yours, and is {seen} where the reference has about {wanted}"
            )
        }
        Difference::Size(..) | Difference::Scale(..) if is_other_thing(sides, part) => format!(
            "The icon at {place}{beside} shows something else in yours, and is {} where the reference has {}",
            renderings.size(render),
            renderings.size(source)
        ),
        Difference::Colour(wanted, seen) => format!(
            "The icon or shape at {place}{beside} is about {wanted} in the reference, and {seen} in yours"
        ),
        Difference::Size(wanted, seen) | Difference::Scale(wanted, seen) => format!(
            "The icon or shape at {place}{beside} is {} px across in the reference, and {} px in yours",
            css(wanted),
            css(seen)
        ),
        Difference::Round(true) if is_knob(sides, source) => format!(
            "The reference has a switch with its knob at {place}{beside}; yours has a check box"
        ),
        Difference::Round(is_round) => {
            let [round, square] = ["a round radio button", "a square check box"];
            let (wanted, seen) = if is_round { (round, square) } else { (square, round) };
            format!("The reference has {wanted} at {place}{beside}; yours has {seen}")
        }
        Difference::Blank => format!(
            "The shape of {} at {place}{beside} has a symbol on it in the reference; yours is blank",
            renderings.size(source)
        ),
        Difference::Turned([wanted, seen]) => format!(
            "The icon at {place}{beside} points {} in the reference, and {} in yours",
            wanted.name(),
            seen.name()
        ),
        Difference::Shadow(shadow) => format!(
            "The shape of {} at {place} has {shadow} in the reference; yours has none",
            renderings.size(source)
        ),
        Difference::Border(colour) => format!(
            "The shape of {} at {place}{beside} has a border of {colour} in the reference; yours has none",
            renderings.size(source)
        ),
        Difference::Drawing | Difference::Placeholder => format!(
            "The icon at {place}{beside} shows something else in yours than in the reference"
        ),
        Difference::Moved(_) => format!(
            "The icon or shape that the reference has at {place} is at {} in yours",
            renderings.place(render)
        ),
    }
}

/// The mark that has a box of its picture.
fn mark_at<'a>(sides: &Sides, side: &'a Side, bounds: Bounds) -> Option<&'a Mark> {
    side.mark_with(bounds.shrunk(sides.shrink)).map(|it| &side.marks[it])
}

/// Whether a disc of the screenshot has a track on one side only, as the knob of a switch has.
fn is_knob(sides: &Sides, source: Bounds) -> bool {
    let (pixels, size) = (&sides.renderings.source.pixels, source.width());
    let at = |across: i32, down: i32| {
        Colour::at(pixels, source.centre() + across, source.middle() + down)
    };
    let (paper, beside) = (at(0, -size), size * 9 / 10);
    let [left, right] = [-beside, beside]
        .map(|it| [-1, 0, 1].map(|row| at(it, row * size / 4).distance(paper) >= 12));
    left == [true; 3] && right == [false; 3] || left == [false; 3] && right == [true; 3]
}

fn ink_at(sides: &Sides, bounds: Bounds) -> Bounds {
    let image = &sides.renderings.source.pixels;
    Ink::of(image, bounds, Colour::behind(image, bounds)).tight().unwrap_or(bounds)
}

/// Names some ink of the screenshot that is text, or very like a number.
fn text_at(sides: &Sides, ink: Bounds) -> Option<String> {
    let lettering = Lettering::of_text(&sides.renderings.source.pixels, ink, "0");
    let read = lettering.text();
    // A ring is read as a zero too, but it is larger and not so narrow.
    let is_number = read.parse::<u32>().is_ok()
        && sides.renderings.page.css(ink.height()) <= DIGIT
        && 5 * ink.width() <= 4 * ink.height() * read.len() as i32;
    match lettering.plain_text() {
        Some(text) => Some(format!("the text {}", quoted(&text, 40))),
        None => is_number.then(|| format!("a number that looks like {}", quoted(&read, 40))),
    }
}

/// What a mark of the screenshot is: a text that Tesseract skipped, an arrow, or any other small thing.
fn name(sides: &Sides, bounds: Bounds) -> String {
    let (size, ink) = (sides.renderings.size(bounds), ink_at(sides, bounds));
    text_at(sides, ink).unwrap_or_else(|| match Way::at(&sides.renderings.source.pixels, ink) {
        Some(way) => format!("an arrow or a chevron of {size} that points {}", way.name()),
        None => format!("an icon or a small shape of {size}"),
    })
}

/// Whether a part of the screenshot is a frame, and the page has the text or the icon that it holds.
fn is_bare_frame(sides: &Sides, part: &Part) -> bool {
    let inside = part.render.shrunk(sides.shrink);
    let mut marks = sides.ours.marks_in(inside).map(|it| sides.ours.marks[it].bounds);
    mark_at(sides, &sides.theirs, part.source).is_some_and(|it| it.is_frame)
        && (marks.any(|it| inside.grow(-2, -2).contains(it))
            || sides.texts_in(part.source).any(|it| part.source.contains(it.source)))
}

/// Whether the two marks of a part have other proportions or outlines, whatever their size and colour.
fn is_other_thing(sides: &Sides, part: &Part) -> bool {
    let drawing =
        |side: &Side, bounds: Bounds| Some(Drawing::of(&side.sheet, mark_at(sides, side, bounds)?));
    let aspect = |it: Bounds| it.width() as f32 / it.height() as f32;
    let drawings = drawing(&sides.theirs, part.source).zip(drawing(&sides.ours, part.render));
    (aspect(part.source) / aspect(part.render)).ln().abs() > 0.45
        || drawings.is_some_and(|(wanted, seen)| wanted.unlikeness(&seen) > OTHER_THING / 2.0)
}

/// Whether a difference of one cause is no more than two drawings of one thing may have.
fn is_slight(sides: &Sides, difference: Difference, parts: &[Part]) -> bool {
    let renderings = sides.renderings;
    let is_within =
        |bounds: Bounds, css: i32| renderings.page.css(bounds.width().max(bounds.height())) <= css;
    let is_detail = |it: &Part| renderings.is_detail_of_logo(it.render);
    let all = |test: &dyn Fn(&Part) -> bool| parts.iter().all(|it| is_detail(it) || test(it));
    let is_rare = parts.len() < REPEATED;
    match difference {
        Difference::Missing
        | Difference::Unread
        | Difference::Extra
        | Difference::Moved(_)
        | Difference::Elsewhere(_)
        | Difference::Replaced => {
            let is_speck = |it: &Part| {
                let (image, own) = match difference {
                    Difference::Extra => (&renderings.page.render, it.render),
                    _ => (&renderings.source.pixels, it.source),
                };
                is_within(own, SPECK)
                    && Colour::at(image, own.centre(), own.middle()).chroma() <= 60
            };
            // The strokes of one icon may stand apart in one set, and be joined in another.
            let is_stroke = |it: &Part| {
                let icon = renderings.logo_around(it.render).filter(|&it| is_within(it, 2 * ICON));
                icon.is_some_and(|icon| {
                    let own = icon.shift(it.render.shift_to(it.source)).shrunk(sides.shrink);
                    let is_other = |mark: usize| {
                        let mark = sides.theirs.marks[mark];
                        !mark.is_frame && sides.enlarged(mark.bounds) != it.source
                    };
                    2 * it.render.area() <= icon.area() && sides.theirs.marks_in(own).any(is_other)
                })
            };
            let is_faint_tile = |it: &Part| {
                let mark = mark_at(sides, &sides.theirs, it.source);
                mark.is_some_and(|it| it.outline(&sides.theirs.sheet) <= FAINT_TILE)
                    && is_bare_frame(sides, it)
            };
            is_rare && all(&|it| is_speck(it) || is_stroke(it) || is_faint_tile(it))
        }
        Difference::Colour(wanted, seen) => {
            // A logo or an avatar has several colours, and either picture may have more of one.
            // Each browser draws the arrow of a <select> in its own way.
            let is_arrow = |it: &Part| {
                renderings.page.element_at(it.render).is_some_and(|it| it.tag == "select")
            };
            !wanted.is_plainly_other(seen)
                || parts.iter().all(is_arrow)
                || parts.iter().all(|it| {
                    sides.has_both(it, [wanted, seen]) || sides.is_one_of_its_colours(it, seen)
                })
        }
        Difference::Size(wanted, seen) => {
            all(&|it| is_within(it.source, ICON) && wanted.max(seen) < 2 * wanted.min(seen))
        }
        Difference::Drawing => {
            // Another drawing of a check box or a radio button is another state.
            let is_input = |it: &Part| {
                renderings.page.element_at(it.render).is_some_and(|it| it.tag == "input")
            };
            is_rare && !parts.iter().any(is_input)
        }
        Difference::Scale(..) => true,
        Difference::Placeholder => is_rare,
        Difference::Blank
        | Difference::Switch
        | Difference::Number(_)
        | Difference::Round(_)
        | Difference::Turned(_)
        | Difference::Shadow(_)
        | Difference::Border(_) => false,
    }
}
