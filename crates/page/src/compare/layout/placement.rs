//! Whether text is where it should be: at its coordinates in `exact`, by its neighbours in `layout`.

use super::{EXACT_PX, LAYOUT_PX};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::compare::Renderings;
use crate::compare::text::runs::{Passage, Run, font_disagreement};
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels. A block may keep in step with any text this far above it, as after a column ends.
const SECTION_PX: i32 = 500;

/// Text that is out of place, and by how much.
struct Misplaced<'a> {
    runs: Vec<&'a Run>,
    by: Shift,
}

pub(super) fn check(renderings: &Renderings, runs: &[Run], passages: &[Passage]) -> Vec<Fault> {
    let (strays, mut faults) = match renderings.mode {
        Match::Exact => (off_their_coordinates(renderings, runs), Vec::new()),
        Match::Layout => off_their_neighbours(renderings, runs, passages),
    };
    // Text that moved by the same amount moved for the same reason.
    let mut groups: Vec<Misplaced> = Vec::new();
    let near =
        |a: i32, b: i32| (a == 0) == (b == 0) && (a - b).abs() <= renderings.source.px(EXACT_PX);
    for stray in strays {
        let same = |it: &&mut Misplaced| {
            near(it.by.y, stray.by.y)
                && (it.by.y != 0 && stray.by.x == 0 || near(it.by.x, stray.by.x))
        };
        match groups.iter_mut().rev().take(32).find(same) {
            Some(group) => group.runs.extend(stray.runs),
            None => groups.push(stray),
        }
    }
    faults.extend(groups.iter().map(|group| describe(renderings, group)));
    faults
}

fn off_their_coordinates<'a>(renderings: &Renderings, runs: &'a [Run]) -> Vec<Misplaced<'a>> {
    let beyond = |by: i32| if by.abs() > renderings.source.px(EXACT_PX) { by } else { 0 };
    let mut ordered: Vec<&Run> = runs.iter().filter(|run| run.agrees).collect();
    ordered.sort_by_key(|run| (run.source.top, run.source.left));
    let stray = |run: &'a Run| {
        let by = Shift { x: beyond(run.shift().x), y: beyond(run.shift().y) };
        (by != Shift::default()).then(|| Misplaced { runs: vec![run], by })
    };
    ordered.into_iter().filter_map(stray).collect()
}

fn off_their_neighbours<'a>(
    renderings: &Renderings,
    runs: &'a [Run],
    passages: &[Passage],
) -> (Vec<Misplaced<'a>>, Vec<Fault>) {
    let px = |css| renderings.source.px(css);
    let disagreement = font_disagreement(runs);
    let box_index = BoxIndex::new(passages.iter().map(|passage| passage.source));
    let drops = |it: &Passage| [it.render.top - it.source.top, it.render.bottom - it.source.bottom];
    let (mut strays, mut faults) = (Vec::new(), Vec::new());
    for (index, passage) in passages.iter().enumerate() {
        let Passage { source, render, .. } = *passage;
        let own: Vec<&Run> = passage.runs.iter().map(|&run| &runs[run]).collect();
        let band = |top: i32, bottom: i32| {
            let area = Bounds { top, bottom, ..renderings.source.bounds() };
            box_index
                .touching(area)
                .filter(move |&other| other != index)
                .map(|other| (other, &passages[other]))
        };
        let mut earlier: Vec<&Passage> = band(source.top - px(SECTION_PX), source.top + 1)
            .filter(|it| it.0 < index)
            .map(|it| it.1)
            .collect();
        earlier.extend(index.checked_sub(1).map(|last| &passages[last]));
        let over =
            |it: &&&Passage| it.source.gap_across(source) < 0 && it.source.bottom <= source.top + 2;
        let above = earlier.iter().filter(over).max_by_key(|it| it.source.bottom).copied();

        let beside = band(source.top, source.bottom).map(|it| it.1);
        let swapped = |it: &&Passage| {
            it.source.right <= source.left
                && it.render.same_row(render)
                && it.render.left >= render.right
        };
        let before = above.filter(|it| render.bottom <= it.render.top + 2).map(|it| (it, "below"));
        // Two copies of a text look the same in either order.
        let differs =
            |it: &(&Passage, &str)| renderings.name(&runs[it.0.runs[0]]) != renderings.name(own[0]);
        let to_the_left = beside.clone().find(swapped).map(|it| (it, "to the right of"));
        if let Some((other, side)) = before.or(to_the_left).filter(differs) {
            let message = format!(
                "{} belongs {side} {}, at {}; yours has them in the other order, at {}",
                renderings.name(own[0]),
                renderings.name(&runs[other.runs[0]]),
                renderings.place(source),
                renderings.place(render)
            );
            let other = Part { label: String::new(), ..renderings.part(&runs[other.runs[0]]) };
            faults.push(fault(renderings, Kind::Order, message, &own).at(other));
            continue;
        }

        // It may follow whatever ends just above it, in any column, or keep an earlier step.
        let nearest = above.or(earlier.iter().copied().max_by_key(|it| it.source.bottom));
        let close = |it: &&&Passage| nearest.is_some_and(|up| it.source.bottom >= up.source.top);
        let steps = earlier.iter().filter(close).flat_map(|it| drops(it));
        let (low, high) = (steps.clone().min().unwrap_or(0), steps.max().unwrap_or(0));
        let drop = drops(passage)[0];
        let gap = source.top - nearest.map_or(0, |up| up.source.bottom);
        let tolerance = px(LAYOUT_PX) + (disagreement * gap.max(0) as f32) as i32;
        let in_step = earlier
            .iter()
            .flat_map(|it| drops(it))
            .chain([0])
            .any(|it| (it - drop).abs() <= tolerance);
        let y =
            if in_step || (low..=high).contains(&drop) { 0 } else { drop - drop.clamp(low, high) };

        // Wider or narrower letters push their row along, and change the width of a table's columns.
        let pushed: i32 = beside.map(|it| (it.render.width() - it.source.width()).abs()).sum();
        let most = (disagreement * renderings.source.bounds().width() as f32) as i32;
        let tolerance = px(LAYOUT_PX) + (pushed + most / 3).min(most);
        let edges = [
            render.left - source.left,
            render.centre() - source.centre(),
            render.right - source.right,
        ];
        // Text set flush left with the text above must not pass because its other edge happens to fit.
        let flush = above.filter(|it| {
            (it.source.left - source.left).abs() <= px(2)
                && (it.source.right - source.right).abs() > px(2)
        });
        let adrift = flush.is_some_and(|it| {
            (render.left - it.render.left).abs().min(edges[0].abs()) > px(2 * LAYOUT_PX) + pushed
        });
        let x = if !adrift && edges.iter().any(|by| by.abs() <= tolerance) { 0 } else { edges[0] };

        let broken_alike =
            own.iter().all(|run| (run.shift().y - own[0].shift().y).abs() < run.source.height());
        let stretch = (render.width() - source.width()).abs();
        if !broken_alike && stretch > tolerance + px(2 * LAYOUT_PX) + source.width() / 4 {
            let (wanted, seen) =
                (renderings.page.css(source.width()), renderings.page.css(render.width()));
            let message = format!(
                "The text that starts {} is {wanted} px wide in the reference, at {}; yours is {seen} px wide, and breaks its lines elsewhere",
                renderings.name(own[0]),
                renderings.place(source)
            );
            faults.push(fault(renderings, Kind::Position, message, &own));
        } else if (x, y) != (0, 0) {
            strays.push(Misplaced { runs: own, by: Shift { x, y } });
        }
    }
    (strays, faults)
}

/// A fault about some runs, which points at them all and names the first one's element.
fn fault(renderings: &Renderings, kind: Kind, message: String, runs: &[&Run]) -> Fault {
    let around = |side: fn(&Run) -> Bounds| {
        Bounds::around(runs.iter().map(|run| side(run))).unwrap_or_default()
    };
    let selector = &renderings.page.holders[runs[0].holder].selector;
    let part = Part::new(around(|run| run.source), around(|run| run.render), selector);
    Fault::new(kind, message).at(part).on_lines(runs.iter().filter_map(|run| run.line))
}

fn describe(renderings: &Renderings, stray: &Misplaced) -> Fault {
    let amount = |by: i32, less: &str, more: &str| {
        (by != 0).then(|| {
            format!("{} px too {}", renderings.page.css(by.abs()), if by < 0 { less } else { more })
        })
    };
    let ways = [amount(stray.by.x, "far left", "far right"), amount(stray.by.y, "high", "low")];
    let ways = ways.into_iter().flatten().collect::<Vec<_>>().join(" and ");
    let (first, last) = (stray.runs[0], stray.runs[stray.runs.len() - 1]);
    let relative = if stray.by.y != 0 && renderings.mode == Match::Layout {
        " against the text above it"
    } else {
        ""
    };
    let along = match last.holder == first.holder {
        true => String::new(),
        false => format!(
            "; so is the text after it, as far as {} at {}",
            renderings.name(last),
            renderings.place(last.source)
        ),
    };
    let message = format!(
        "{} is {ways}{relative}: the reference has it at {}, yours at {}{along}",
        renderings.name(first),
        renderings.place(first.source),
        renderings.place(first.render)
    );
    fault(renderings, Kind::Position, message, &stray.runs)
}
