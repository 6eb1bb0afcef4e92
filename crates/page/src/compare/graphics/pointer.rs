//! The mouse pointer, which many screenshots show and no page has.

use super::marks::Mark;
use super::sheet::Sheet;
use super::{Side, Sides};
use crate::bounds::Bounds;

/// In CSS pixels.
const HEIGHTS: std::ops::RangeInclusive<i32> = 13..=28;
/// In CSS pixels: how far two things that are lined up may be off, and how far apart they may lie.
const LINED_UP: i32 = 2;
const NEAR: i32 = 400;

/// The one of some marks of the screenshot that is the pointer. A screenshot has one at most. Pointers have
/// many shapes, but unlike an icon a pointer lies wherever the hand left it.
pub(super) fn among(sides: &Sides, marks: &[usize]) -> Option<usize> {
    let Side { sheet, marks: all, .. } = &sides.theirs;
    let only = |test: &dyn Fn(&Mark) -> bool| {
        let is_grey =
            |it: &Mark| HEIGHTS.contains(&sheet.css(it.bounds.height())) && it.ink.chroma() <= 40;
        let mut found = marks.iter().copied().filter(|&it| is_grey(&all[it]) && test(&all[it]));
        found.next().filter(|_| found.next().is_none())
    };
    let is_upright = |it: &Mark| 6 * it.bounds.height() >= 5 * it.bounds.width() && !it.is_frame;
    only(&|it| is_arrow_or_beam(sheet, it)).or_else(|| {
        only(&|it| is_upright(it) && !is_symmetric(sheet, it) && is_astray(sides, it.bounds))
    })
}

/// Whether a mark is its own mirror image, as many icons are and no hand is.
fn is_symmetric(sheet: &Sheet, mark: &Mark) -> bool {
    let Bounds { left, right, .. } = mark.bounds;
    let is_inked = |x: i32, y: i32| sheet.at(x, y).distance(mark.paper) > mark.contrast / 2;
    let inked = mark.bounds.points().filter(|&(x, y)| is_inked(x, y));
    let strays =
        inked.clone().filter(|&(x, y)| (-1..=1).all(|by| !is_inked(left + right - 1 - x + by, y)));
    20 * strays.count() <= inked.count()
}

/// Whether a box lines up with no text and no other mark, and lies in the middle of no two edges.
fn is_astray(sides: &Sides, own: Bounds) -> bool {
    let (side, sheet) = (&sides.theirs, &sides.theirs.sheet);
    let is_near = |a: i32, b: i32| (a - b).abs() <= sheet.px(LINED_UP);
    let around = own.grow(sheet.px(NEAR), sheet.px(NEAR));
    let row = Bounds { left: 0, right: sheet.bounds().right, ..own };
    let marks = |area| side.marks_in(area).map(|it| side.marks[it].bounds).filter(|&it| it != own);
    let is_in_row =
        sheet.erased_in(row).chain(marks(row)).any(|it| is_near(it.middle(), own.middle()));
    let is_like = |it: &Bounds| 2 * (it.width() - own.width()).abs() <= own.width();
    let is_in_column = marks(around).filter(is_like).any(|it| is_near(it.centre(), own.centre()))
        || (sheet.erased_in(own.grow(0, 2 * own.height())))
            .any(|it| is_near(it.centre(), own.centre()) || is_near(it.left, own.left));
    let level = side.edges_in(own.grow(0, 2 * own.height())).filter(|it| !it.track.upright);
    let offsets: Vec<i32> = level.map(|it| it.track.at - own.middle()).collect();
    let is_between = offsets.iter().any(|&a| a > 0 && offsets.iter().any(|&b| is_near(a, -b)));
    !(is_in_row || is_in_column || is_between)
}

/// Whether a mark is an arrow that points up and to the left, or an I-beam.
fn is_arrow_or_beam(sheet: &Sheet, mark: &Mark) -> bool {
    let bounds = mark.bounds;
    let (width, height) = (bounds.width(), bounds.height());
    // The first and last inked column of the row at some percent of the height.
    let ends = |percent: i32| {
        let y = bounds.top + height * percent / 100;
        let is_inked = |&x: &i32| sheet.at(x, y).distance(mark.paper) > mark.contrast / 2;
        let mut inked = (bounds.left..bounds.right).filter(is_inked).map(|x| x - bounds.left);
        inked.next().map(|first| (first, inked.next_back().unwrap_or(first)))
    };
    let is_stem = |percent: i32| {
        ends(percent).is_some_and(|(first, last)| {
            last - first < sheet.px(3) && (first + last + 1 - width).abs() <= 2
        })
    };
    let is_beam = 2 * width <= height + 1 && [25, 35, 65, 75].into_iter().all(is_stem);
    // An arrow has an upright left side, and widens by about a pixel a row. Its box may take in a shadow.
    let widens = |(upper, lower): ((i32, i32), (i32, i32))| {
        (upper.0 - lower.0).abs() <= 1
            && 4 * upper.0 <= width
            && (lower.1 - upper.1 - height * 15 / 100).abs() <= sheet.px(1)
    };
    let is_wedge =
        [(12, 27), (27, 42)].iter().all(|it| ends(it.0).zip(ends(it.1)).is_some_and(widens));
    let has_tail = [74, 83, 92].into_iter().filter_map(ends).any(|(first, _)| 4 * first >= width);
    is_beam || 4 * width <= 3 * height && is_wedge && has_tail
}
