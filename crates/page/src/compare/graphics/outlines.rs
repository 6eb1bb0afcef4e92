//! Borders, rules and shadows that one sheet has and the other lacks, and the panels that differ
//! beside an edge.

use super::edges::{Edge, Profile, Track};
use super::pairing::Pairing;
use super::panels::Suspect;
use super::{Side, Sides, Tally, outline_faults};
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::compare::text::MARKED;
use crate::fault::Fault;

/// Of 255: the faintest line, shadow and panel that are reported. Tailwind's palest panel is 5 from white.
pub(super) const LINE: u8 = 11;
pub(super) const SHADOW: u8 = 12;
pub(super) const PANEL: u8 = 5;
/// Of 255: how much more a line of the page stands out than the screenshot's, if it is plainly too heavy.
const HEAVIER: u8 = 72;
/// In CSS pixels. An edge this near to a paired one is its soft side, a focus ring or a ripple.
pub(super) const FRINGE: i32 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Difference {
    Line,
    Shadow,
    /// With the page's colour.
    Colour(Colour),
}

/// An edge of one sheet, and what the other sheet has at its place.
pub(super) struct Counterpart {
    pub(super) is_ours: bool,
    pub(super) edge: Edge,
    pub(super) there: Profile,
    pub(super) shift: Shift,
    is_paired: bool,
    /// How much of its length the other sheet has, if that is only a short piece.
    pub(super) piece: i32,
    /// Whether it is close to another edge that was paired. It then counts only as part of a whole border.
    pub(super) is_beside_paired: bool,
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
    (outline_faults::describe(sides, &found), suspects)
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
    let is_its_line = |it: &&(usize, Track)| {
        let its = other.edges[pairing.links[it.0].ends[1 - own]].profile;
        its.line >= PANEL && its.ink.distance(edge.profile.ink) <= edge.profile.line / 2
    };
    let (across, there) = probes.rev().max_by_key(|it| shown(&it.1))?;
    Some(Counterpart {
        is_ours,
        edge,
        there,
        shift: track.shift_of(along, across),
        is_paired: false,
        piece: pairing.taken[own][index].iter().filter(is_its_line).map(|it| it.1.length()).sum(),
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
