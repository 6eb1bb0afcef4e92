//! Joins the edges that differ into boxes and curves, words them, and tells which are too slight to reject a page.

use super::edges::Track;
use super::outlines::{Counterpart, Difference, FRINGE, LINE, PANEL, SHADOW};
use super::{Side, Sides};
use crate::bounds::{Bounds, clusters};
use crate::colour::Colour;
use crate::compare::slight::REPEATED;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the shortest outline that is reported, and the largest radius of a corner.
const SHORTEST: i32 = 30;
const CORNER: i32 = 16;
/// A coloured line that stands out this much, of 255, is an accent. It is reported from fewer CSS pixels.
const STRONG_LINE: u8 = 96;
const SHORTEST_ACCENT: i32 = 20;
/// In CSS pixels. The mean along a line this long is free of compression's ripples, which hide a shorter one.
const LONG: i32 = 120;
/// In CSS pixels. Along a shorter edge the eye misses a shadow unless it is twice as dark.
const SHORTEST_FAINT_SHADOW: i32 = 60;
/// Of 255: the least chroma of an accent or a curve.
const COLOURED: u8 = 60;
/// The fewest short stretches of one colour that are taken for a curve.
const CURVE: usize = 6;

type Found = (Difference, Counterpart);

/// Outlines that look alike.
struct Group<'a> {
    /// The longest edge of the first outline.
    difference: Difference,
    seen: &'a Counterpart,
    /// For a box, the sides that differ: its top, right, bottom and left.
    sides: Option<[bool; 4]>,
    /// Whether some of its lines run through that box.
    is_grid: bool,
    parts: Vec<Part>,
}

pub(super) fn describe(sides: &Sides, found: &[Found]) -> Vec<Fault> {
    let corner = sides.theirs.sheet.px(CORNER);
    let boxes: Vec<Bounds> = found.iter().map(|it| it.1.edge.track.bounds()).collect();
    let mut outlines = clusters(
        &boxes,
        |it| it.grow(corner, 4 * corner),
        |a, b| meet(&found[a], &found[b], corner),
    );
    outlines.sort_by_key(|outline| outline.iter().map(|&it| (boxes[it].top, boxes[it].left)).min());
    let mut groups: Vec<Group> = Vec::new();
    for outline in outlines {
        let edges: Vec<&Found> = outline.into_iter().map(|it| &found[it]).collect();
        let Some(own) = Group::of(sides, &edges) else { continue };
        let is_same = |it: &&mut Group| {
            (it.difference, it.sides.is_some(), it.is_grid)
                == (own.difference, own.sides.is_some(), own.is_grid)
                && look_alike((it.difference, it.seen), (own.difference, own.seen))
        };
        match groups.iter_mut().rev().take(64).find(is_same) {
            Some(group) => group.parts.extend(own.parts),
            None => groups.push(own),
        }
    }
    groups.iter().flat_map(|it| it.faults(sides)).collect()
}

fn look_alike(
    (first, a): (Difference, &Counterpart),
    (second, b): (Difference, &Counterpart),
) -> bool {
    let is_colour = |it: Difference| matches!(it, Difference::Colour(_));
    a.is_ours == b.is_ours
        && is_colour(first) == is_colour(second)
        && (a.edge.profile.ink.distance(b.edge.profile.ink) <= 24
            || [first, second].contains(&Difference::Shadow))
}

/// Whether two edges are sides of one box.
fn meet(a: &Found, b: &Found, corner: i32) -> bool {
    let (first, second) = (a.1.edge.track, b.1.edge.track);
    let ends_at = |own: Track, other: Track| {
        (own.from - other.at).abs().min((own.to - other.at).abs()) <= corner
    };
    let is_corner =
        first.upright != second.upright && ends_at(first, second) && ends_at(second, first);
    let is_opposite = a.1.is_beside_paired
        && b.1.is_beside_paired
        && first.upright == second.upright
        && (first.from - second.from).abs().max((first.to - second.to).abs()) <= 2
        && (first.at - second.at).abs() >= corner;
    look_alike((a.0, &a.1), (b.0, &b.1)) && (is_corner || is_opposite)
}

impl<'a> Group<'a> {
    /// That of one outline, if it is worth a finding.
    fn of(sides: &Sides, edges: &[&'a Found]) -> Option<Self> {
        let (sheet, (difference, seen)) =
            (&sides.theirs.sheet, *edges.iter().max_by_key(|it| it.1.edge.track.length())?);
        let (profile, length) = (seen.edge.profile, sheet.css(seen.edge.track.length()));
        let whole = Bounds::around(edges.iter().map(|it| it.1.edge.track.bounds()))?;
        let (source, render) = if seen.is_ours {
            (whole.shift(seen.shift), whole)
        } else {
            (whole, whole.shift(seen.shift))
        };
        let is_coloured = profile.ink.chroma() > COLOURED;
        let shortest =
            if profile.line >= STRONG_LINE && is_coloured { SHORTEST_ACCENT } else { SHORTEST };
        let is_faint_shadow = *difference == Difference::Shadow
            && length < SHORTEST_FAINT_SHADOW
            && profile.outline() < 2 * SHADOW;
        // The ring of a field that has the focus lies close around its border.
        let is_fringe = edges.iter().all(|it| it.1.is_beside_paired)
            && (edges.len() < 2 || sides.is_around_outlined_field(render));
        // A line that runs along a bar in one picture only stands out less there.
        let is_same_line = *difference == Difference::Line
            && seen.there.line >= PANEL
            && seen.there.ink.distance(profile.ink) < PANEL;
        let is_long_line = *difference == Difference::Line && length >= LONG;
        let part = sides.part(source, render);
        if length < shortest && edges.len() < 3
            || is_fringe
            || is_faint_shadow
            || is_same_line
            || seen.is_ours && is_coloured && sides.is_around_field(render)
            || sides.is_rewrapped(&part)
            || !(is_long_line && sheet.lossy) && sides.is_refuted(&part)
        {
            return None;
        }
        let has = |upright: bool, at: i32| {
            edges
                .iter()
                .map(|it| it.1.edge.track)
                .any(|it| it.upright == upright && (it.at - at).abs() <= sheet.px(CORNER) / 2)
        };
        let own = [
            has(false, whole.top),
            has(true, whole.right),
            has(false, whole.bottom),
            has(true, whole.left),
        ];
        let is_inner = |it: &&Found| {
            let (own, inside) = (it.1.edge.track, whole.grow(-sheet.px(CORNER), -sheet.px(CORNER)));
            (if own.upright { inside.left..inside.right } else { inside.top..inside.bottom })
                .contains(&own.at)
        };
        let label = format!(
            "at {}{}",
            sides.renderings.place(part.source),
            sides.by_text_along(part.source)
        );
        Some(Self {
            difference: *difference,
            seen,
            sides: (edges.len() > 1).then_some(own),
            is_grid: edges.iter().any(is_inner),
            parts: vec![Part { label, ..part }],
        })
    }

    fn faults(&self, sides: &Sides) -> Vec<Fault> {
        let Counterpart { is_ours, edge, .. } = self.seen;
        let (ink, thickness) = sides.line_of(sides.both()[usize::from(*is_ours)], edge);
        // Another curve may run close beside it.
        let ink = if ink.has_other_name(edge.profile.ink) { edge.profile.ink } else { ink };
        let curve = Some(ink).filter(|it| it.chroma() > COLOURED && self.sides.is_none());
        let colours = match self.difference {
            Difference::Colour(seen) => [Some(ink), Some(seen)],
            _ if *is_ours => [None, curve],
            _ => [curve, None],
        };
        let is_stretch = |it: &Part| {
            it.source.width() > it.source.height()
                && sides.renderings.page.css(it.source.width()) < LONG
        };
        let is_curve = curve.is_some()
            && self.parts.len() >= CURVE
            && self.parts.iter().all(is_stretch)
            && self.is_chain(sides);
        let faults = if is_curve {
            vec![self.curve_fault(sides, ink)]
        } else {
            let message = |first: usize| {
                self.claim(sides, &self.name(sides, &self.parts[first], ink, thickness))
            };
            Fault::for_each(Kind::Region, self.parts.clone(), message)
        };
        let is_slight = self.is_slight(sides, thickness);
        faults
            .into_iter()
            .map(|it| it.slight_if(is_slight).resting_on_place_if(*is_ours).in_colours(colours))
            .collect()
    }

    /// Whether most of its parts go on from another.
    fn is_chain(&self, sides: &Sides) -> bool {
        let reach = sides.renderings.page.px(CORNER);
        2 * self.parts.windows(2).filter(|it| it[0].source.distance(it[1].source) <= reach).count()
            >= self.parts.len()
    }

    /// A sloping line is found as many short level ones.
    fn curve_fault(&self, sides: &Sides, ink: Colour) -> Fault {
        let around = |side: fn(&Part) -> Bounds| {
            Bounds::around(self.parts.iter().map(side)).unwrap_or_default()
        };
        let part =
            Part::new(around(|it| it.source), around(|it| it.render), &self.parts[0].selector);
        let (size, place) =
            (sides.renderings.size(part.source), sides.renderings.place(part.source));
        let message = format!(
            "A curve or sloping line of {ink} in the {size} at {place} runs elsewhere in yours, or is in only one picture"
        );
        Fault::new(Kind::Region, message).at(part)
    }

    /// What one picture has at a part.
    fn name(&self, sides: &Sides, part: &Part, ink: Colour, thickness: i32) -> String {
        let (renderings, is_ours) = (sides.renderings, self.seen.is_ours);
        let own = if is_ours { part.render } else { part.source };
        let place = renderings.place(own) + &sides.by_text_along(part.source);
        let length = renderings.page.css(own.width().max(own.height()));
        let way = if own.height() > own.width() { "down" } else { "across" };
        let of_box = |has: [bool; 4]| {
            let named = ["top", "right", "bottom", "left"].into_iter().zip(has).filter(|it| it.1);
            let which = match named.map(|it| it.0).collect::<Vec<_>>()[..] {
                [first, second] => format!("the {first} and the {second} of "),
                _ => String::new(),
            };
            format!("{which}a box of {} at {place}", renderings.size(own))
        };
        match (self.difference, self.sides) {
            (Difference::Shadow, Some(has)) => format!("a shadow around {}", of_box(has)),
            (Difference::Shadow, None) => {
                format!("a shadow along an edge that runs {length} px {way} from {place}")
            }
            (_, Some(_)) if self.is_grid => format!(
                "a grid of {thickness} px lines of {ink}, across and down, within the {} at {place}",
                renderings.size(own)
            ),
            (_, Some(has)) => format!("a {thickness} px border of {ink} on {}", of_box(has)),
            (_, None) => format!(
                "a {thickness} px line of {ink} that runs {length} px {way} from {place}{}",
                side_of_box(sides.both()[usize::from(is_ours)], own.shrunk(sides.shrink))
            ),
        }
    }

    /// Says that one picture has `what`, and what the other has there.
    fn claim(&self, sides: &Sides, what: &str) -> String {
        let Counterpart { is_ours, edge, piece, there, .. } = self.seen;
        let piece = sides.renderings.page.css(piece * sides.shrink);
        let (own, other) =
            if *is_ours { ("Yours", "the reference") } else { ("The reference", "yours") };
        // A line of the grid where a curve should be is no paler copy of that curve.
        let is_fainter = there.line >= PANEL
            && (edge.profile.ink.chroma() > COLOURED) == (there.ink.chroma() > COLOURED);
        match self.difference {
            Difference::Colour(seen) => format!("{own} has {what}; in yours it is {seen}"),
            Difference::Line if self.sides.is_none() && piece >= SHORTEST => {
                format!("{own} has {what}; in {other} it is only {piece} px long")
            }
            Difference::Line if is_fainter => {
                format!("{own} has {what}; in {other} it is fainter, about {}", there.ink)
            }
            Difference::Line if there.line >= PANEL => {
                format!("{own} has {what}; {other} has only a line of about {} there", there.ink)
            }
            _ if *is_ours => format!("Yours has {what}, which is not in the reference"),
            _ => format!("The reference has {what}; yours has none"),
        }
    }

    fn is_slight(&self, sides: &Sides, thickness: i32) -> bool {
        let (renderings, Counterpart { is_ours, edge, there, .. }) = (sides.renderings, self.seen);
        let (profile, is_rare) = (edge.profile, self.parts.len() < REPEATED);
        // A stretch of a chart's curve is taken for a line where it runs level. A whole grid counts.
        let is_detail = |it: &Part| {
            renderings.is_detail_of_logo(it.render) || renderings.is_stretch_of_chart(it.render)
        };
        // The edge of a panel shows without a hairline along it.
        let is_on_step = profile.step().min(there.step()) >= LINE;
        let is_hairline = thickness == 1 && is_on_step;
        let is_drowned =
            is_hairline && profile.line <= (profile.step() / 4).saturating_mul(5).min(2 * LINE);
        let is_scrap = self.sides.is_none()
            && edge.track.length() < sides.theirs.sheet.px(2 * SHORTEST)
            && (*is_ours && profile.line < STRONG_LINE / 2 || is_hairline);
        // Bars that lie on each other at a fraction of a pixel leave a fringe of the lower one.
        let is_fringe = self.sides.is_none()
            && is_on_step
            && thickness <= 2
            && profile.line <= profile.step()
            && profile.sides.iter().any(|it| it.chroma() > COLOURED);
        match self.difference {
            Difference::Colour(seen) => self.parts.iter().all(|it| {
                let reach = renderings.source.px(FRINGE);
                let [source, render] = [it.source, it.render].map(|it| it.grow(reach, reach));
                sides.has_both(&Part::new(source, render, ""), [profile.ink, seen])
                    || is_rare && renderings.is_stretch_of_chart(it.render)
            }),
            Difference::Line if is_fringe || (is_scrap || is_drowned) && self.parts.len() == 1 => {
                true
            }
            _ => is_rare && self.parts.iter().all(is_detail),
        }
    }
}

/// The words that say which side of a box a line is, if edges turn off one way at both of its ends.
fn side_of_box(side: &Side, line: Bounds) -> &'static str {
    let (upright, corner) = (line.height() > line.width(), side.sheet.px(CORNER));
    let (at, ends) = match upright {
        true => (line.centre(), [line.top, line.bottom]),
        false => (line.middle(), [line.left, line.right]),
    };
    let turns = |start: fn(Track) -> i32| {
        ends.iter().all(|end| {
            side.edges_in(line.grow(corner, corner)).map(|it| it.track).any(|it| {
                it.upright != upright
                    && (it.at - end).abs() <= corner
                    && (start(it) - at).abs() <= corner.min(it.length() / 2)
            })
        })
    };
    match (turns(|it| it.from), turns(|it| it.to), upright) {
        (true, false, false) => ", as the top of a box",
        (false, true, false) => ", as the bottom of a box",
        (true, false, true) => ", as the left side of a box",
        (false, true, true) => ", as the right side of a box",
        _ => "",
    }
}
