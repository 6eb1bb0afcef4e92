//! Confirms a finding about an edge in the pictures' own pixels. Edges are found and paired one by one,
//! which goes wrong among dashes, close bars and gaps of one pixel. The mean colours across a place
//! depend on neither step.

use super::edges::{Edge, Profile, Track};
use super::{Side, Sides};
use crate::bounds::Shift;
use crate::colour::Colour;
use crate::compare::Renderings;

/// In CSS pixels: how far a section reaches to either side, and how far its like may be from its place.
const REACH: i32 = 4;
const SLACK: i32 = 3;
/// The most points along an edge that are sampled. It is prime, so that dashes even out.
const SAMPLES: i32 = 97;
/// The share of a line's ink, and of a shadow's, from which the other picture has it too.
const LINE_KEPT: f32 = 0.45;
const SHADOW_KEPT: f32 = 0.6;
/// The share of an edge's contrast by which its like may differ from it.
const ALIKE: f32 = 0.3;

/// The mean colours across an edge, one for each of the picture's pixels.
type Section = Vec<[f32; 3]>;

impl Sides<'_> {
    /// Whether the other picture has a line or shadow of one sheet, where the text around it puts it.
    pub(super) fn has_outline_of(&self, side: &Side, edge: &Edge, is_shadow: bool) -> bool {
        let widest = edge.profile.reach.map(i32::abs).into_iter().max().unwrap_or(0);
        let reach = side.sheet.px(REACH).max(widest);
        let kept = if is_shadow { SHADOW_KEPT } else { LINE_KEPT };
        self.is_matched(side, edge.track, reach, &places(side, edge.track), |own, other| {
            let ways = (0..3).flat_map(|channel| [(channel, 1.0), (channel, -1.0)]);
            let inks = ways.map(|(channel, sign)| [own, other].map(|it| ink(it, channel, sign)));
            inks.max_by(|a, b| a[0].total_cmp(&b[0]))
                .is_some_and(|[own, other]| own > 0.0 && other >= kept * own)
        })
    }

    /// Whether the other picture has an edge of one sheet, where the text around it puts it.
    pub(super) fn has_like_of(&self, side: &Side, edge: &Edge) -> bool {
        self.has_like_at(side, edge.track, &places(side, edge.track))
            || edge.profile.line > edge.profile.step() && self.has_outline_of(side, edge, false)
    }

    /// Whether the other picture has the same colours across a track of one sheet, after any of some shifts.
    pub(super) fn has_like_at(&self, side: &Side, track: Track, shifts: &[Shift]) -> bool {
        self.is_matched(side, track, side.sheet.px(REACH), shifts, |own, other| {
            let contrast = (0..3).map(|channel| range(own, channel)).map(|it| it[1] - it[0]);
            let allowed = ALIKE * contrast.fold(0.0, f32::max);
            allowed > 0.0 && misfit(own, other).max(misfit(other, own)) <= allowed
        })
    }

    /// The colour of a line and its thickness in CSS pixels, from the picture's own pixels. On a sheet, a
    /// line that falls between two pixels is twice as thick and half as strong.
    pub(super) fn line_of(&self, side: &Side, edge: &Edge) -> (Colour, i32) {
        let Profile { ink: seen, sides: [first, second], thickness, .. } = edge.profile;
        let measure = |section: Section| {
            let beyond = |it: &[f32; 3], channel: usize| {
                let ends = [first, second].map(|it| f32::from(it.0[channel]));
                (it[channel] - it[channel].clamp(ends[0].min(ends[1]), ends[0].max(ends[1]))).abs()
            };
            let strength = |it: &[f32; 3]| (0..3).map(|c| beyond(it, c)).fold(0.0, f32::max);
            let peak = *section.iter().max_by(|a, b| strength(a).total_cmp(&strength(b)))?;
            let full = Some(strength(&peak)).filter(|&it| it >= 1.0)?;
            let pixels =
                section.iter().map(strength).filter(|&it| it >= full / 4.0).sum::<f32>() / full;
            Some((Colour(peak.map(|it| it as u8)), f64::from(pixels)))
        };
        let section = self.section(side, edge.track, thickness / 2 + 2);
        let (colour, pixels) =
            section.and_then(measure).unwrap_or((seen, f64::from(thickness * self.shrink)));
        // A soft line is more often a thin one that was blurred than a thick one that is pale.
        (colour, ((pixels / self.renderings.page.scale + 0.2) as i32).max(1))
    }

    fn is_matched(
        &self,
        side: &Side,
        track: Track,
        reach: i32,
        shifts: &[Shift],
        matches: impl Fn(&[[f32; 3]], &[[f32; 3]]) -> bool,
    ) -> bool {
        let other = if std::ptr::eq(side, &self.ours) { &self.theirs } else { &self.ours };
        let Some(own) = self.section(side, track, reach) else { return false };
        let is_there = |shift: &Shift| {
            let (along, across) = track.parts(*shift);
            let wide =
                self.section(other, track.moved(along, across), reach + side.sheet.px(SLACK));
            wide.is_some_and(|wide| wide.windows(own.len()).any(|it| matches(&own, it)))
        };
        shifts.iter().any(is_there)
    }

    /// `None` if text covers most of the track in the screenshot.
    fn section(&self, side: &Side, track: Track, reach: i32) -> Option<Section> {
        let (Renderings { source, page, .. }, is_ours) =
            (self.renderings, std::ptr::eq(side, &self.ours));
        let by = self.shrink;
        let is_clear = |&along: &i32| {
            let out = track.shift_of(0, reach);
            let across = Track { from: along / by, to: along / by + 1, ..track }.bounds();
            side.sheet.erased_in(across.grow(out.x, out.y)).next().is_none()
        };
        let whole = Track { at: track.at * by, from: track.from * by, to: track.to * by, ..track };
        let count = whole.length().min(SAMPLES);
        let samples = (0..count).map(|it| whole.from + it * whole.length() / count);
        let clear: Vec<i32> = samples.clone().filter(is_clear).collect();
        let (picture, clear) = match (is_ours, 3 * clear.len() as i32 >= count.max(1)) {
            (true, true) => (&page.render, clear),
            (true, false) => (&page.textless, samples.collect()),
            (false, true) => (&source.pixels, clear),
            (false, false) => return None,
        };
        let mean = |across: i32| {
            let points = clear.iter().map(|&along| whole.point(along, across));
            Colour::mean(points.map(|(x, y)| Colour::at(picture, x, y))).0.map(f32::from)
        };
        Some((-reach * by..reach * by).map(mean).collect())
    }
}

/// The shifts that a track may have had. What is set against the window stays in its place.
fn places(side: &Side, track: Track) -> [Shift; 2] {
    [side.drift.leeway(track.bounds()).likeliest, Shift::default()]
}

/// How far a section's middle lies beyond both of its ends in one channel, in sum. A line that falls
/// between two pixels is paler and wider, and has the same sum.
fn ink(section: &[[f32; 3]], channel: usize, sign: f32) -> f32 {
    let values = || section.iter().map(|it| sign * it[channel]);
    let ends = [values().next(), values().next_back()].into_iter().flatten();
    let level = ends.fold(f32::NEG_INFINITY, f32::max);
    values().map(|it| (it - level).max(0.0)).sum()
}

/// The least and the greatest value of a channel.
fn range(section: &[[f32; 3]], channel: usize) -> [f32; 2] {
    let values = section.iter().map(|it| it[channel]);
    [values.clone().fold(f32::INFINITY, f32::min), values.fold(f32::NEG_INFINITY, f32::max)]
}

/// Of 255: the furthest that a colour of `own` is from all that `other` has within about a CSS pixel.
fn misfit(own: &[[f32; 3]], other: &[[f32; 3]]) -> f32 {
    let near = own.len().div_ceil(2 * REACH as usize);
    let apart = |(at, channel): (usize, usize)| {
        let around = &other[at.saturating_sub(near)..(at + near + 1).min(other.len())];
        let [least, most] = range(around, channel);
        (least - own[at][channel]).max(own[at][channel] - most)
    };
    (0..own.len()).flat_map(|at| (0..3).map(move |it| (at, it))).map(apart).fold(0.0, f32::max)
}
