//! Borders, rules and shadows that one sheet has and the other lacks, and the panels that differ
//! beside an edge.

use super::edges::{Edge, Profile, Track};
use super::pairing::Pairing;
use super::panels::Suspect;
use super::{Side, Sides, Tally};
use crate::bounds::{Bounds, Shift, clusters};
use crate::colour::Colour;
use crate::compare::slight::REPEATED;
use crate::compare::text::MARKED;
use crate::fault::{Fault, Kind, Part};

/// Of 255: the faintest line, shadow and panel that are reported. Tailwind's palest panel is 5 from white.
const LINE: u8 = 11;
const SHADOW: u8 = 12;
const PANEL: u8 = 5;
/// Of 255: how much more a line of the page stands out than the screenshot's, if it is plainly too heavy.
const HEAVIER: u8 = 72;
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
/// In CSS pixels. An edge this near to a paired one is its soft side, a focus ring or a ripple.
const FRINGE: i32 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Difference {
    Line,
    Shadow,
    /// With the page's colour.
    Colour(Colour),
}

/// An edge of one sheet, and what the other sheet has at its place.
struct Counterpart {
    is_ours: bool,
    edge: Edge,
    there: Profile,
    shift: Shift,
    is_paired: bool,
    /// How much of its length the other sheet has, if that is only a short piece.
    piece: i32,
    /// Whether it is close to another edge that was paired. It then counts only as part of a whole border.
    is_beside_paired: bool,
}

pub(super) fn check(
    sides: &Sides,
    pairing: &Pairing,
    tally: &mut Tally,
) -> (Vec<Fault>, Vec<Suspect>) {
    let (mut found, mut suspects) = (Vec::new(), Vec::new());
    for (own, (side, other)) in
        [(&sides.theirs, &sides.ours), (&sides.ours, &sides.theirs)].into_iter().enumerate()
    {
        for (index, &edge) in
            side.edges.iter().enumerate().filter(|(_, edge)| is_notable(sides, side, edge))
        {
            let Some(seen) = counterpart(sides, pairing, own, index, [side, other]) else {
                continue;
            };
            let is_confirmed = |it: &Difference| match it {
                Difference::Colour(_) => {
                    !sides.has_like_at(side, edge.track, &[seen.shift])
                        && !has_its_ink(sides, &edge)
                }
                // A section would take in the edge beside it.
                _ if seen.is_beside_paired => seen.there.strength() < PANEL,
                _ => !sides.has_outline_of(side, &edge, *it == Difference::Shadow),
            };
            let difference =
                difference(sides, &seen).filter(|it| is_confirmed(it) && !is_text(sides, &seen));
            if seen.is_beside_paired {
                found.extend(difference.map(|difference| (difference, seen)));
                continue;
            }
            let suspect = panel(sides, &seen);
            let kept = |of: fn(&Profile) -> u8| {
                ((f32::from(of(&seen.there)) + 4.0) / (f32::from(of(&edge.profile)) + 4.0)).min(1.0)
            };
            let quality = kept(Profile::step) * kept(Profile::outline) * sides.nearness(seen.shift);
            let is_absent = !seen.is_paired && (difference.is_some() || suspect.is_some());
            tally.add(
                (edge.track.length() as f32).sqrt() / 20.0,
                if is_absent { 0.0 } else { quality },
            );
            suspects.extend(suspect);
            found.extend(difference.map(|difference| (difference, seen)));
        }
    }
    (describe(sides, &found), suspects)
}

/// Whether an edge is worth a finding. Those of icons, of underlines and of scrollbars are not.
fn is_notable(sides: &Sides, side: &Side, edge: &Edge) -> bool {
    let (sheet, track, bounds) = (&side.sheet, edge.track, edge.track.bounds());
    let along_text: i32 = (sheet.erased_in(bounds.grow(2, sheet.px(6))))
        .map(|text| Bounds { bottom: text.bottom + sheet.px(5), ..text.grow(2, 1) }.clip(bounds))
        .map(|it| if it.is_empty() { 0 } else { it.width().max(it.height()) })
        .sum();
    let is_in_mark =
        side.marks_in(bounds).any(|it| side.marks[it].bounds.grow(3, 3).contains(bounds));
    let limit = track.parts(Shift { x: sheet.bounds().right, y: sheet.bounds().bottom }).1;
    edge.profile.strength() >= PANEL
        && (sheet.px(3)..limit - sheet.px(3)).contains(&track.at)
        && 10 * along_text < 7 * track.length()
        && !is_in_mark
        && !sides.is_out_of_view(side, bounds)
        && !side.scrollbars.iter().any(|it| it.contains(bounds))
}

/// Whether the page has the colour of a screenshot's line along most of it. The curves of a chart run
/// close together, and a level stretch of one is easily paired with another.
fn has_its_ink(sides: &Sides, edge: &Edge) -> bool {
    let (track, ink, reach) = (edge.track, edge.profile.ink, sides.tolerance / 3);
    let has_it = |shift: Shift| {
        let is_inked = |&along: &i32| {
            (-reach..=reach).map(|across| track.point(along, across)).any(|(x, y)| {
                let there = sides.ours.sheet.at(x + shift.x, y + shift.y);
                there.distance(ink) <= 64 && !there.has_other_name(ink)
            })
        };
        3 * (track.from..track.to).filter(is_inked).count() as i32 >= 2 * track.length()
    };
    [sides.theirs.drift.leeway(track.bounds()).likeliest, Shift::default()].into_iter().any(has_it)
}

/// Whether the page paints text along most of a level edge. A menu that covers a row of text may leave
/// a sliver of it, which is no word and so was not painted out.
fn is_text(sides: &Sides, seen: &Counterpart) -> bool {
    let (page, track) = (&sides.renderings.page, seen.edge.track);
    let own = if seen.is_ours { track.bounds() } else { track.bounds().shift(seen.shift) };
    let band = sides.enlarged(own.grow(0, 2));
    let is_inked = |&x: &i32| {
        let ink = |y| Colour::at(&page.render, x, y).distance(Colour::at(&page.textless, x, y));
        (band.top..band.bottom).any(|y| ink(y) >= MARKED)
    };
    let has_whole_word = sides.runs.touching(band).next().is_some();
    !track.upright
        && !has_whole_word
        && 2 * (band.left..band.right).filter(is_inked).count() as i32 >= band.width()
}

/// `None` if the edge is only the fringe of another.
fn counterpart(
    sides: &Sides,
    pairing: &Pairing,
    own: usize,
    index: usize,
    [side, other]: [&Side; 2],
) -> Option<Counterpart> {
    let (edge, is_ours) = (side.edges[index], own == 1);
    let track = edge.track;
    let leeway = side.drift.leeway(track.bounds());
    let (along, across) = track.parts(leeway.likeliest);
    let longest = pairing.taken[own][index].iter().max_by_key(|(_, part)| part.length());
    if let Some((link, _)) =
        longest.filter(|_| 5 * pairing.covered(own, index, track) >= 2 * track.length())
    {
        let link = pairing.links[*link];
        let shift = track.shift_of(along, if is_ours { -link.across } else { link.across });
        return Some(Counterpart {
            is_ours,
            edge,
            there: other.edges[link.ends[1 - own]].profile,
            shift,
            is_paired: true,
            piece: 0,
            is_beside_paired: false,
        });
    }
    let is_paired_beside = |side: &Side, sheet: usize, track: Track, reach: i32| {
        let reach_out = track.shift_of(0, reach);
        side.edge_index.touching(track.bounds().grow(reach_out.x, reach_out.y)).any(|it| {
            let beside = side.edges[it].track;
            beside.upright == track.upright
                && 2 * pairing.covered(sheet, it, track) >= track.length()
        })
    };
    let is_beside_paired = is_paired_beside(side, own, track, side.sheet.px(FRINGE));
    let is_own_line = || {
        !is_ours
            && edge.profile.line >= 2 * LINE
            && !edge.profile.is_soft
            && !is_paired_beside(side, own, track, side.sheet.px(3))
    };
    if is_beside_paired && !is_own_line() {
        return None;
    }
    // An edge that was too faint or too broken to be found still shows in the colours across its place.
    let reach = sides.tolerance / 3;
    let places = [across, track.parts(leeway.least).1, track.parts(leeway.most).1];
    let mut places: Vec<i32> =
        places.iter().flat_map(|it| (-reach..=reach).map(move |by| it + by)).collect();
    places.sort_by_key(|it| ((it - across).abs(), *it));
    places.dedup();
    let free = places
        .into_iter()
        .filter(|&it| !is_paired_beside(other, 1 - own, track.moved(along, it), 3));
    let probes =
        free.map(|it| (it, Profile::across(&other.sheet, track.moved(along, it), [-1, 1])));
    let shown = |there: &Profile| {
        let step = if there.rise() * edge.profile.rise() < -4.0 { 0 } else { there.step() };
        u16::from(step.min(edge.profile.step()))
            + u16::from(there.outline().min(edge.profile.outline()))
    };
    let (across, there) = probes.rev().max_by_key(|it| shown(&it.1))?;
    Some(Counterpart {
        is_ours,
        edge,
        there,
        shift: track.shift_of(along, across),
        is_paired: false,
        piece: pairing.covered(own, index, track),
        is_beside_paired,
    })
}

fn difference(sides: &Sides, seen: &Counterpart) -> Option<Difference> {
    let (own, there) = (seen.edge.profile, seen.there);
    // The page is not faulted for a faint outline too many, which models add freely.
    let more = if seen.is_ours { 2 } else { 1 };
    // A browser's own dark border stands out where the screenshot has a pale one.
    let is_heavy = seen.is_ours
        && seen.is_paired
        && own.line
            >= there.outline().saturating_add(HEAVIER).max(there.outline().saturating_mul(3));
    let is_lost = |own: u8| is_heavy || there.outline() <= (own / 5).max(2);
    let render = if seen.is_ours {
        seen.edge.track.bounds()
    } else {
        seen.edge.track.bounds().shift(seen.shift)
    };
    if !own.calm.iter().all(|&calm| calm) {
        None
    } else if own.shade >= more * SHADOW + own.step() / 16
        && there.shade <= own.shade / 6
        && there.line < own.line.max(own.shade) / 2
    {
        Some(Difference::Shadow)
    } else if own.line >= more * LINE
        && own.line >= own.step() / 2
        && is_lost(own.line)
        && there.step() < own.step().saturating_add(own.line)
    {
        Some(if own.is_soft || own.shade >= own.line / 3 {
            Difference::Shadow
        } else {
            Difference::Line
        })
    } else {
        // A field may have had the focus, and its ring, in only one picture.
        let is_recoloured = own.line.min(there.line) >= 40
            && own.ink.chroma().max(there.ink.chroma()) > 90
            && own.ink.tint_distance(there.ink) > 70.0
            && own.ink.has_other_name(there.ink)
            // Among close bars, a bar may have been paired with the gap between two.
            && own.sides.iter().all(|it| it.distance(there.ink) > MARKED);
        (seen.is_paired && !seen.is_ours && is_recoloured && !sides.is_around_field(render))
            .then_some(Difference::Colour(there.ink))
    }
}

/// The side of an edge whose colour the other sheet does not have.
fn panel(sides: &Sides, seen: &Counterpart) -> Option<Suspect> {
    let (own, there) = (seen.edge.profile, seen.there);
    let apart = |side: usize| sides.apart(own.sides[side], there.sides[side]);
    let side = (0..2).filter(|&side| own.calm[side]).max_by_key(|&side| apart(side))?;
    let least = if seen.is_ours { PANEL + 3 } else { PANEL };
    let is_reversed =
        own.rise() * there.rise() < 0.0 && own.rise().abs().min(there.rise().abs()) >= 4.0;
    let is_lost = sides.apart(own.sides[0], own.sides[1]) >= least
        && own.calm == [true; 2]
        && (there.step() <= (own.step() / 5).max(1) || is_reversed);
    let tolerance = sides.renderings.fill_tolerance(own.sides[side]);
    let least = if is_lost { (own.step() / 2).clamp(2, tolerance) } else { tolerance };
    let track = seen.edge.track;
    let points = [3, 1, 5]
        .map(|sixth| track.point(track.from + track.length() * sixth / 6, own.reach[side]));
    (apart(side) > least).then_some(Suspect {
        is_ours: seen.is_ours,
        points,
        colour: own.sides[side],
        shift: seen.shift,
        least,
    })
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

/// Joins edges that meet at their ends into boxes, and boxes that look alike into one fault.
fn describe(sides: &Sides, found: &[(Difference, Counterpart)]) -> Vec<Fault> {
    let (renderings, sheet) = (sides.renderings, &sides.theirs.sheet);
    let boxes: Vec<Bounds> = found.iter().map(|it| it.1.edge.track.bounds()).collect();
    let is_alike = |a: usize, b: usize| {
        let ((first, a), (second, b)) = (&found[a], &found[b]);
        let is_colour = |it: &Difference| matches!(it, Difference::Colour(_));
        a.is_ours == b.is_ours
            && is_colour(first) == is_colour(second)
            && (a.edge.profile.ink.distance(b.edge.profile.ink) <= 24
                || [*first, *second].contains(&Difference::Shadow))
    };
    let corner = sheet.px(CORNER);
    let meet = |a: usize, b: usize| {
        let (first, second) = (found[a].1.edge.track, found[b].1.edge.track);
        let ends_at = |own: Track, other: Track| {
            (own.from - other.at).abs().min((own.to - other.at).abs()) <= corner
        };
        let is_corner =
            first.upright != second.upright && ends_at(first, second) && ends_at(second, first);
        let is_opposite = [a, b].iter().all(|&it| found[it].1.is_beside_paired)
            && first.upright == second.upright
            && (first.from - second.from).abs().max((first.to - second.to).abs()) <= 2
            && (first.at - second.at).abs() >= corner;
        is_alike(a, b) && (is_corner || is_opposite)
    };
    let mut groups: Vec<(usize, bool, Vec<Part>)> = Vec::new();
    let mut outlines = clusters(&boxes, |bounds| bounds.grow(corner, 4 * corner), meet);
    outlines.sort_by_key(|outline| outline.iter().map(|&it| (boxes[it].top, boxes[it].left)).min());
    for outline in outlines {
        let Some(&longest) = outline.iter().max_by_key(|&&it| found[it].1.edge.track.length())
        else {
            continue;
        };
        let seen = &found[longest].1;
        let whole = Bounds::around(outline.iter().map(|&it| boxes[it])).unwrap_or_default();
        let (source, render) = if seen.is_ours {
            (whole.shift(seen.shift), whole)
        } else {
            (whole, whole.shift(seen.shift))
        };
        let is_slight = found[longest].0 == Difference::Shadow
            && seen.edge.track.length() < sheet.px(SHORTEST_FAINT_SHADOW)
            && seen.edge.profile.outline() < 2 * SHADOW;
        let shortest =
            if seen.edge.profile.line >= STRONG_LINE && seen.edge.profile.ink.chroma() > 60 {
                SHORTEST_ACCENT
            } else {
                SHORTEST
            };
        // The ring of a field that has the focus lies close around its border.
        let is_fringe = outline.iter().all(|&it| found[it].1.is_beside_paired)
            && (outline.len() < 2 || sides.is_around_outlined_field(render));
        if seen.edge.track.length() < sheet.px(shortest) && outline.len() < 3
            || is_fringe
            || is_slight
            || seen.is_ours && sides.is_around_field(render) && seen.edge.profile.ink.chroma() > 60
        {
            continue;
        }
        let (is_box, part) = (outline.len() > 1, sides.part(source, render));
        let is_long_line =
            found[longest].0 == Difference::Line && seen.edge.track.length() >= sheet.px(LONG);
        if sides.is_rewrapped(&part) || !(is_long_line && sheet.lossy) && sides.is_refuted(&part) {
            continue;
        }
        let (place, text) = (renderings.place(part.source), sides.by_text_along(part.source));
        let part = Part { label: format!("at {place}{text}"), ..part };
        match groups.iter_mut().rev().take(64).find(|it| {
            it.1 == is_box && found[it.0].0 == found[longest].0 && is_alike(it.0, longest)
        }) {
            Some(group) => group.2.push(part),
            None => groups.push((longest, is_box, vec![part])),
        }
    }
    let reach = renderings.source.px(FRINGE);
    let faults = |(longest, is_box, parts): (usize, bool, Vec<Part>)| {
        let (difference, Counterpart { is_ours, edge, piece, there, .. }) = &found[longest];
        let piece = renderings.page.css(piece * sides.shrink);
        let side = if *is_ours { &sides.ours } else { &sides.theirs };
        let (ink, thickness) = sides.line_of(side, edge);
        // Another curve may run close beside it.
        let ink = if ink.has_other_name(edge.profile.ink) { edge.profile.ink } else { ink };
        let message = |first: usize| {
            let own = if *is_ours { parts[first].render } else { parts[first].source };
            let place = renderings.place(own) + &sides.by_text_along(parts[first].source);
            let length = renderings.page.css(own.width().max(own.height()));
            let way = if own.height() > own.width() { "down" } else { "across" };
            let what = match (difference, is_box) {
                (Difference::Shadow, true) => {
                    format!("a shadow around a box of {} at {place}", renderings.size(own))
                }
                (Difference::Shadow, false) => {
                    format!("a shadow along an edge that runs {length} px {way} from {place}")
                }
                (_, true) => format!(
                    "a {thickness} px border of {ink} on a box of {} at {place}",
                    renderings.size(own)
                ),
                (_, false) => format!(
                    "a {thickness} px line of {ink} that runs {length} px {way} from {place}{}",
                    side_of_box(side, own.shrunk(sides.shrink))
                ),
            };
            match (difference, is_ours) {
                (Difference::Colour(seen), _) => {
                    format!("The reference has {what}; in yours it is {seen}")
                }
                (Difference::Line, true) if !is_box && piece >= SHORTEST => {
                    format!("Yours has {what}; in the reference it is only {piece} px long")
                }
                (Difference::Line, false) if !is_box && piece >= SHORTEST => {
                    format!("The reference has {what}; in yours it is only {piece} px long")
                }
                (Difference::Line, true) if there.line >= PANEL => {
                    format!("Yours has {what}; in the reference it is fainter, about {}", there.ink)
                }
                (Difference::Line, false) if there.line >= PANEL => {
                    format!("The reference has {what}; in yours it is fainter, about {}", there.ink)
                }
                (_, true) => format!("Yours has {what}, which is not in the reference"),
                (_, false) => format!("The reference has {what}; yours has none"),
            }
        };
        // A stretch of a chart's curve is taken for a line where it runs level. A whole grid counts.
        let is_detail = |it: &Part| {
            renderings.is_detail_of_logo(it.render) || renderings.is_stretch_of_chart(it.render)
        };
        // The edge of a panel shows without a hairline along it.
        let is_hairline = thickness == 1 && edge.profile.step().min(there.step()) >= LINE;
        let is_drowned = is_hairline
            && edge.profile.line <= (edge.profile.step() / 4).saturating_mul(5).min(2 * LINE);
        let is_scrap = !is_box
            && edge.track.length() < sheet.px(2 * SHORTEST)
            && (*is_ours && edge.profile.line < STRONG_LINE / 2 || is_hairline);
        let is_slight = match *difference {
            Difference::Colour(seen) => parts.iter().all(|it| {
                let [source, render] = [it.source, it.render].map(|it| it.grow(reach, reach));
                sides.has_both(&Part::new(source, render, ""), [edge.profile.ink, seen])
                    || parts.len() < REPEATED && renderings.is_stretch_of_chart(it.render)
            }),
            // Boxes that lie on each other at a fraction of a pixel leave a fringe of the lower one.
            Difference::Line
                if *is_ours
                    && is_hairline
                    && !is_box
                    && edge.profile.line <= edge.profile.step() =>
            {
                true
            }
            Difference::Line if (is_scrap || is_drowned) && parts.len() == 1 => true,
            _ => parts.len() < REPEATED && parts.iter().all(is_detail),
        };
        let faults = Fault::for_each(Kind::Region, parts.clone(), message);
        let curve = Some(ink).filter(|it| it.chroma() > 60 && !is_box);
        let colours = match *difference {
            Difference::Colour(seen) => [Some(ink), Some(seen)],
            _ if *is_ours => [None, curve],
            _ => [curve, None],
        };
        let mark = move |it: Fault| {
            it.slight_if(is_slight).resting_on_place_if(*is_ours).in_colours(colours)
        };
        faults.into_iter().map(mark)
    };
    groups.into_iter().flat_map(faults).collect()
}
