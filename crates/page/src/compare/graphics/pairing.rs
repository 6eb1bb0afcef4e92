//! Pairs the edges of the two sheets. One edge may stand for several pieces in the other sheet, but
//! no stretch of it stands for two.

use super::Sides;
use super::edges::{Edge, Track};

/// In CSS pixels: how far an edge that is not in its place is looked for.
const FURTHEST: i32 = 320;

/// Two edges that stand for each other, by their places in the sheets' lists.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub(super) ends: [usize; 2],
    /// How far across the page's edge is from the screenshot's, and how much of that no neighbour explains.
    pub(super) across: i32,
    pub(super) miss: i32,
}

pub(super) struct Pairing {
    pub(super) links: Vec<Link>,
    /// For each sheet and each edge, its links and the stretches of it that they take.
    pub(super) taken: [Vec<Vec<(usize, Track)>>; 2],
}

impl Pairing {
    pub(super) fn new(sides: &Sides) -> Self {
        let taken = [&sides.theirs, &sides.ours].map(|side| vec![Vec::new(); side.edges.len()]);
        let mut pairing = Self { links: Vec::new(), taken };
        pairing.round(sides, false);
        pairing.round(sides, true);
        pairing
    }

    /// How much of a stretch of an edge is taken.
    pub(super) fn covered(&self, sheet: usize, edge: usize, stretch: Track) -> i32 {
        self.taken[sheet][edge].iter().map(|(_, part)| part.overlap(stretch).max(0)).sum()
    }

    /// Takes the best offers first: within the tolerance or, for `strays`, further off.
    fn round(&mut self, sides: &Sides, strays: bool) {
        let Sides { theirs, ours, tolerance, .. } = sides;
        let reach = if strays { theirs.sheet.px(FURTHEST) } else { *tolerance };
        let mut offers = Vec::new();
        for (own, wanted) in
            theirs.edges.iter().enumerate().filter(|it| !strays || self.taken[0][it.0].is_empty())
        {
            let track = wanted.track;
            let leeway = theirs.drift.leeway(track.bounds());
            let likeliest = track.parts(leeway.likeliest);
            for other in ours.edge_index.touching(leeway.zone(track.bounds()).grow(reach, reach)) {
                let seen = &ours.edges[other];
                if seen.track.upright != track.upright || strays && !self.taken[1][other].is_empty()
                {
                    continue;
                }
                let across = seen.track.at - track.at;
                let ends = [seen.track.from - track.from, seen.track.to - track.to];
                let off = |along: i32| track.parts(leeway.miss(track.shift_of(along, across)));
                // The edge has moved along with either of its ends, or is a piece of a longer one.
                let along = ends
                    .into_iter()
                    .min_by_key(|&it| off(it).0.abs())
                    .filter(|&it| off(it).0.abs() <= reach);
                let along = along.unwrap_or(likeliest.0);
                let (miss, shared) = (off(along).1, track.moved(along, 0).overlap(seen.track));
                let Some(unlike) = unlikeness(wanted, seen) else { continue };
                let (shorter, longer) = (
                    track.length().min(seen.track.length()),
                    track.length().max(seen.track.length()),
                );
                let crosses_text = || {
                    let expected = track.moved(along, across - miss).bounds();
                    ours.drift.has_text_in(expected.union(seen.track.bounds()))
                };
                let is_stray = || unlike <= 8 && 10 * shorter >= 7 * longer && !crosses_text();
                if miss.abs() <= reach && 2 * shared >= shorter && (!strays || is_stray()) {
                    let stray = (across - likeliest.1).abs().min(across.abs() + 2) / 3;
                    // Of two rules in a table, the right one has the same rows above and below it.
                    let crossings = match track.upright {
                        true => 0,
                        false => {
                            theirs.drift.crossings(track.bounds(), seen.track.bounds(), *tolerance)
                        }
                    };
                    let cost = miss.abs()
                        + 8 * crossings.min(4) as i32
                        + stray
                        + unlike
                        + off(along).0.abs() / 2
                        + 16 * (longer - shorter) / longer;
                    offers.push((cost, own, other, along, miss));
                }
            }
        }
        offers.sort_unstable();
        for (_, own, other, along, miss) in offers {
            let (wanted, seen) = (theirs.edges[own].track, ours.edges[other].track);
            let shared =
                |a: Track, b: Track| Track { from: a.from.max(b.from), to: a.to.min(b.to), ..a };
            let parts =
                [shared(wanted, seen.moved(-along, 0)), shared(seen, wanted.moved(along, 0))];
            let ends = [own, other];
            if (0..2).all(|sheet| {
                2 * self.covered(sheet, ends[sheet], parts[sheet]) < parts[sheet].length()
            }) {
                (0..2).for_each(|sheet| {
                    self.taken[sheet][ends[sheet]].push((self.links.len(), parts[sheet]))
                });
                self.links.push(Link { ends, across: seen.at - wanted.at, miss });
            }
        }
    }
}

/// A cost that is comparable to pixels of distance. `None` for the top of one panel and the bottom of another.
fn unlikeness(wanted: &Edge, seen: &Edge) -> Option<i32> {
    let (a, b) = (wanted.profile, seen.profile);
    let is_step = |it: super::edges::Profile| it.rise().abs() >= 3.0 && it.step() > it.outline();
    if is_step(a) && is_step(b) && a.rise() * b.rise() < 0.0 {
        return None;
    }
    let sides: i32 = (0..2).map(|side| i32::from(a.sides[side].distance(b.sides[side]))).sum();
    let ratio =
        |a: u8, b: u8| (6.0 * ((f32::from(a) + 4.0) / (f32::from(b) + 4.0)).ln().abs()) as i32;
    Some((sides / 6).min(12) + ratio(a.outline(), b.outline()) + ratio(a.step(), b.step()) / 2)
}
