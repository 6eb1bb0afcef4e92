//! Whether the corners of the page's boxes are as round as the screenshot's. Both are measured in the pixels.

use image::RgbImage;

use super::boxes::{ends_of, link_along};
use super::edges::Track;
use super::pairing::Pairing;
use super::{Side, Sides};
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::compare::slight::REPEATED;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the smallest box that is measured, and the largest radius.
const SMALLEST: (i32, i32) = (28, 16);
const ROUNDEST: i32 = 40;
/// In CSS pixels: the most that passes for a square corner, the least that is rounded, and the least that is plainly so.
const SQUARE: i32 = 1;
const ROUNDED: i32 = 4;
const ROUND: i32 = 6;
/// In CSS pixels: how much two radii differ that are plainly unlike, if one is also three times the other.
const UNLIKE: i32 = 10;
/// Of 255: the faintest side whose corners can be measured, in a clean picture and in a compressed one.
const FAINTEST: [u8; 2] = [8, 24];

/// The radius of a box's corners in CSS pixels, in the screenshot and in the render.
type Radii = [i32; 2];

pub(super) fn check(sides: &Sides, pairing: &Pairing) -> Vec<Fault> {
    let (renderings, page) = (sides.renderings, &sides.renderings.page);
    let mut groups: Vec<(Radii, Vec<Part>)> = Vec::new();
    let mut last = Bounds::default();
    let is_large =
        |it: Bounds| page.css(it.width()) >= SMALLEST.0 && page.css(it.height()) >= SMALLEST.1;
    for element in page.elements.iter().filter(|it| it.painted && is_large(it.bounds)) {
        // What fills a box has its corners.
        if element.bounds.contains(last.grow(-2, -2)) && last.grow(2, 2).contains(element.bounds) {
            continue;
        }
        last = element.bounds;
        let Some(source) = its_box(sides, pairing, element.bounds.shrunk(sides.shrink)) else {
            continue;
        };
        let part = Part::new(sides.enlarged(source), element.bounds, &element.selector);
        let Some((radii, which)) = other_radius(sides, &part).filter(|_| !sides.is_refuted(&part))
        else {
            continue;
        };
        let label = format!(
            "at {}{}{which}",
            renderings.place(part.render),
            renderings.around(part.render)
        );
        let is_alike =
            |it: &Radii| (0..2).all(|side| (it[side] - radii[side]).abs() <= 1 + radii[side] / 6);
        match groups.iter_mut().rev().take(64).find(|it| is_alike(&it.0)) {
            Some(group) if group.1.iter().any(|it| it.label == label) => {}
            Some(group) => group.1.push(Part { label, ..part }),
            None => groups.push((radii, vec![Part { label, ..part }])),
        }
    }
    let roundest = |it: &(Radii, Vec<Part>)| it.0[0].max(it.0[1]);
    let plain: usize = groups.iter().filter(|it| roundest(it) >= ROUND).map(|it| it.1.len()).sum();
    let is_slight = plain < REPEATED && groups.iter().all(|it| roundest(it) < UNLIKE);
    let describe = |(radii, parts): (Radii, Vec<Part>)| {
        let [wanted, seen] = radii.map(|radius| match radius {
            ..=SQUARE => "square corners".into(),
            _ => format!("corners with a radius of about {radius} px"),
        });
        let message = |first: usize| {
            format!("The box {} has {seen}, and the reference has {wanted}", parts[first].label)
        };
        let faults = Fault::for_each(Kind::Region, parts.clone(), message);
        faults.into_iter().map(move |it| it.slight_if(is_slight).of_finish_if(true))
    };
    groups.into_iter().flat_map(describe).collect()
}

/// The screenshot's box for one of the page's sheet, if its top and bottom were paired and it has about that size.
fn its_box(sides: &Sides, pairing: &Pairing, render: Bounds) -> Option<Bounds> {
    let theirs = &sides.theirs;
    let edge = |end: Track| Some(theirs.edges[link_along(sides, pairing, end)?.ends[0]].track);
    let [top, bottom] = ends_of(render, false).map(edge);
    let (top, bottom) = top.zip(bottom)?;
    let level = Bounds::new(top.from.min(bottom.from), top.at, top.to.max(bottom.to), bottom.at);
    let [left, right] = ends_of(render, true).map(|end| {
        let is_outermost = end.at <= 0 || end.at >= theirs.sheet.bounds().right;
        is_outermost.then_some(end).or_else(|| edge(end)).map(|it| it.at)
    });
    let source = Bounds {
        left: left.or_else(|| end_of(theirs, level, -1))?,
        right: right.or_else(|| end_of(theirs, level, 1))?,
        ..level
    };
    let is_like = |side: fn(Bounds) -> i32| 3 * (side(source) - side(render)).abs() <= side(render);
    let reach = theirs.sheet.px(ROUNDEST);
    let is_closed =
        (source.left - level.left).abs().max((source.right - level.right).abs()) <= reach;
    (is_like(Bounds::width) && is_like(Bounds::height) && is_closed).then_some(source)
}

/// The left (-1) or right (1) end of a box that has no straight edge there. `level` has its straight stretch.
fn end_of(side: &Side, level: Bounds, way: i32) -> Option<i32> {
    let (sheet, y) = (&side.sheet, level.middle());
    let from = if way < 0 { level.left } else { level.right };
    let step = |x: i32, y: i32| sheet.at(x, y).distance(sheet.at(x - 1, y));
    let top = (-1..=1)
        .map(|by| {
            sheet
                .at(level.centre(), level.top + by)
                .distance(sheet.at(level.centre(), level.top + by - 1))
        })
        .max()?;
    (-1..=level.height() / 2).map(|by| from + way * by).find(|&x| step(x, y) > top / 2)
}

/// The radii of a part's corners, if two or more differ plainly and in one way. If it is just the two of one
/// side, some words say which.
fn other_radius(sides: &Sides, part: &Part) -> Option<(Radii, &'static str)> {
    let (source, page) = (&sides.renderings.source, &sides.renderings.page);
    let faintest = FAINTEST[usize::from(source.lossy)];
    let gauge = |image, bounds| Gauge {
        image,
        bounds,
        faintest,
        slack: sides.shrink + 1,
        roundest: page.px(ROUNDEST),
    };
    let (wanted, seen) = (gauge(&source.pixels, part.source), gauge(&page.textless, part.render));
    let radii = [(1, 1), (-1, 1), (1, -1), (-1, -1)]
        .map(|inward| Some([wanted.radius(inward)?, seen.radius(inward)?].map(|it| page.css(it))));
    let differs = |&[a, b]: &Radii| {
        a.min(b) <= SQUARE && a.max(b) >= ROUNDED
            || (a - b).abs() >= UNLIKE && a.max(b) >= 3 * a.min(b)
    };
    let which = match radii.map(|it| it.as_ref().is_some_and(differs)) {
        _ if radii.iter().flatten().all(differs) => "",
        [true, true, false, false] => " (at its top)",
        [false, false, true, true] => " (at its bottom)",
        [true, false, true, false] => " (at its left)",
        [false, true, false, true] => " (at its right)",
        _ => "",
    };
    let mut other: Vec<Radii> = radii.into_iter().flatten().filter(differs).collect();
    other.sort_unstable();
    let is_one_way = other.iter().all(|it| it[0] > it[1]) || other.iter().all(|it| it[0] < it[1]);
    (other.len() >= 2 && is_one_way).then(|| (other[other.len() / 2], which))
}

/// Measures the corners of a box in a picture. Its lengths are in that picture's pixels.
struct Gauge<'a> {
    image: &'a RgbImage,
    bounds: Bounds,
    /// Of 255.
    faintest: u8,
    /// How far a side may be from `bounds`.
    slack: i32,
    roundest: i32,
}

impl Gauge<'_> {
    /// That of the corner from which the box lies in some direction. `None` unless its two sides agree.
    fn radius(&self, inward: (i32, i32)) -> Option<i32> {
        let Bounds { left, top, right, bottom } = self.bounds;
        let corner = (
            if inward.0 > 0 { left } else { right - 1 },
            if inward.1 > 0 { top } else { bottom - 1 },
        );
        let reach = self.roundest.min(self.bounds.width().min(self.bounds.height()) / 2);
        // The step into the box at a distance along one of its sides, and across it.
        let step = |is_level: bool, along: i32, across: i32| {
            let [outer, inner] = [across - 2, across].map(|across| {
                let (x, y) = if is_level { (along, across) } else { (across, along) };
                Colour::at(self.image, corner.0 + inward.0 * x, corner.1 + inward.1 * y)
            });
            outer.distance(inner)
        };
        // The outermost row or column of the box, where its side is straight.
        let first = |is_level: bool| {
            let steps =
                (-self.slack..=self.slack).map(|across| (across, step(is_level, reach, across)));
            let most = steps.clone().map(|it| it.1).max().filter(|&it| it >= self.faintest)?;
            steps.clone().find(|it| it.1 >= most - most / 3)
        };
        let (row, column) = (first(true)?, first(false)?);
        let radius = |is_level: bool, (across, full): (i32, u8), start: i32| {
            let is_bare = |&along: &i32| step(is_level, along, across) <= full / 2;
            let inset = (start..reach).rev().find(is_bare).map_or(0, |it| it + 1 - start) as f32;
            // An arc leaves the first half pixel of a side the square root of its radius before that side's straight part.
            if inset == 0.0 { 0.0 } else { inset + 0.5 + (inset + 0.25).sqrt() }
        };
        let (level, upright) = (radius(true, row, column.0), radius(false, column, row.0));
        let agrees = (level - upright).abs() <= self.slack as f32 + level.min(upright) / 3.0;
        agrees.then(|| level.midpoint(upright).round() as i32)
    }
}
