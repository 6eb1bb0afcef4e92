//! The width of a filled box, from how far its colour runs along its rows. This needs no edge at its
//! ends, so it measures a pill, a box that ends with the canvas, and one whose end is beside other lines.

use super::Sides;
use super::sheet::Sheet;
use crate::bounds::Bounds;
use crate::colour::Colour;

/// In CSS pixels: the least width and height that are measured.
const SMALLEST_BOX: [i32; 2] = [80, 20];
const SMALLEST_GAUGE: [i32; 2] = [16, 4];
/// The rows that are followed, and the fewest that must agree.
const ROWS: i32 = 11;
const FEWEST_ROWS: usize = 3;
/// Of 255: the least difference between a fill and what lies beyond its ends.
const FAINTEST: u8 = 6;

/// How far the left and the right end of a box of the page's sheet are from the screenshot's.
/// `is_gauge` is for the filled part of a bar, which may be far smaller than another box.
pub(super) fn moved_ends(sides: &Sides, render: Bounds, is_gauge: bool) -> Option<[i32; 2]> {
    let (theirs, ours) = (&sides.theirs.sheet, &sides.ours.sheet);
    let [narrowest, lowest] = if is_gauge { SMALLEST_GAUGE } else { SMALLEST_BOX };
    if render.width() < ours.px(narrowest) || render.height() < ours.px(lowest) {
        return None;
    }
    let (expected, x) =
        (sides.ours.drift.leeway(render).likeliest.y, render.left + render.width() / 4);
    let misfit = |down: &i32| {
        let rows = (render.top - 2..render.bottom + 2).step_by(1 + render.height() as usize / 32);
        (
            rows.filter(|&y| ours.at(x, y).distance(theirs.at(x, y + down)) > 32).count(),
            (down - expected).abs(),
        )
    };
    let down =
        (expected - sides.tolerance / 3..=expected + sides.tolerance / 3).min_by_key(misfit)?;
    let rows = (1..=ROWS).map(|row| render.top + render.height() * row / (ROWS + 1));
    let ends = |y: i32| {
        let inner = [render.left + 4, render.right - 5];
        let fill = ours.at(inner[0], y);
        let beyond = [render.left - 4, render.right + 3].map(|x| {
            match (0..ours.bounds().right).contains(&x) {
                true => ours.at(x, y).distance(fill),
                false => u8::MAX,
            }
        });
        let step = beyond[0].min(beyond[1]).min(48);
        let seen = run(ours, render, y, fill, step / 3).filter(|_| step >= FAINTEST)?;
        let its_fill =
            [0, 1, 2, 3].map(|it| theirs.at(inner[0] + it * render.width() / 10, y + down));
        let its_fill = its_fill.into_iter().find(|it| it.distance(fill) <= step / 2)?;
        let wanted = run(theirs, render, y + down, its_fill, step / 3)?;
        let is_whole = (seen[0] - render.left).abs().max((seen[1] - render.right).abs()) <= 3;
        is_whole.then_some([seen[0] - wanted[0], seen[1] - wanted[1]])
    };
    let rows = rows.filter(|y| y + down < theirs.bounds().bottom);
    let found: Vec<[i32; 2]> = rows.filter_map(ends).collect();
    // What lies on a box can only cut a row short.
    let widest = *found.iter().min_by_key(|it| it[1] - it[0])?;
    let agrees = |it: &&[i32; 2]| (0..2).all(|end| (it[end] - widest[end]).abs() <= 4);
    let count = found.iter().filter(agrees).count();
    (count >= FEWEST_ROWS.max(found.len() / 3)).then_some(widest)
}

/// The columns from and to which a row has a colour, followed from within both ends of a box.
fn run(sheet: &Sheet, near: Bounds, y: i32, fill: Colour, tolerance: u8) -> Option<[i32; 2]> {
    let tolerance = tolerance.max(if sheet.lossy { 4 } else { 2 });
    let has_fill = |x: i32| {
        (0..sheet.bounds().right).contains(&x) && sheet.at(x, y).distance(fill) <= tolerance
    };
    let end = |from: i32, outward: i32| {
        let inward = (0..near.width() / 2).map(|step| from - step * outward);
        let start =
            inward.into_iter().find(|&x| (0..3).all(|step| has_fill(x - step * outward)))?;
        let last = (0..).map(|step| start + step * outward).take_while(|&x| has_fill(x)).last()?;
        // A gradient leaves its colour without ending.
        let (beyond, inside) = (last + 6 * outward, sheet.at(last - 2 * outward, y));
        let ends = !(0..sheet.bounds().right).contains(&beyond)
            || (1..=6).any(|step| sheet.at(last + step * outward, y).distance(inside) > tolerance);
        ends.then_some(last)
    };
    Some([end(near.left + 4, -1)?, end(near.right - 5, 1)? + 1])
}
