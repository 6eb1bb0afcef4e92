//! The height of a list's or a table's rows, and the spacing of a paragraph's lines. Each row may be
//! off by less than the tolerance for a position, while the whole is plainly too tall or too short.

use std::collections::BTreeMap;

use super::LAYOUT_PX;
use crate::bounds::Bounds;
use crate::compare::Renderings;
use crate::compare::text::runs::{Passage, Run};
use crate::fault::{Fault, Kind, Part};

/// How far a row's height may be off: in CSS pixels, and in percent of it. Both must be passed.
const ROW: (i32, i32) = (3, 11);
/// In CSS pixels: how far all the rows together must be off.
const ALL_ROWS: i32 = 12;
/// How far unlike rows must be off together: in CSS pixels, and in percent of their height.
const SPREAD: (i32, i32) = (28, 12);

/// The text of one row.
#[derive(Clone, Copy)]
struct Row<'a> {
    element: Option<usize>,
    first: &'a Run,
    source: Bounds,
    render: Bounds,
}

impl Row<'_> {
    /// Text that wraps differently makes its row taller for a reason of its own.
    fn is_rewrapped(&self) -> bool {
        (self.render.height() - self.source.height()).abs() > self.first.source.height() * 4 / 5
    }
}

/// How far one row starts below another, in the screenshot and in the render.
fn pitches(a: &Row, b: &Row) -> [i32; 2] {
    [
        b.first.source.middle() - a.first.source.middle(),
        b.first.render.middle() - a.first.render.middle(),
    ]
}

pub(super) fn check(renderings: &Renderings, runs: &[Run], passages: &[Passage]) -> Vec<Fault> {
    let page = &renderings.page;
    let mut texts: BTreeMap<usize, Row> = BTreeMap::new();
    for run in runs {
        for element in page.ancestors(page.holders[run.holder].element) {
            let row = texts.entry(element).or_insert(Row {
                element: Some(element),
                first: run,
                source: run.source,
                render: run.render,
            });
            (row.source, row.render) = (row.source.union(run.source), row.render.union(run.render));
        }
    }
    let mut lists: BTreeMap<Option<usize>, Vec<Row>> = BTreeMap::new();
    texts.into_iter().for_each(|(element, row)| {
        lists.entry(page.elements[element].parent).or_default().push(row)
    });
    let is_same_kind = |a: &Row, b: &Row| {
        let [a, b] = [a, b].map(|row| row.element.map(|it| &page.elements[it]));
        a.zip(b).is_some_and(|(a, b)| a.tag == b.tag && a.bounds.gap_down(b.bounds) >= -2)
    };
    let is_stacked =
        |a: &Row, b: &Row| a.source.bottom <= b.source.top && a.render.bottom <= b.render.top;
    let mut faults: Vec<Fault> = Vec::new();
    for rows in lists.values().rev().flat_map(|rows| rows.chunk_by(is_same_kind)) {
        for fault in stretched(renderings, rows)
            .into_iter()
            .map(|(rows, pitches)| row_fault(renderings, rows, pitches))
        {
            // Rows that are too tall make the sections around them too tall as well.
            let holds_known = faults.iter().any(|it| fault.covers(it.parts[0].source));
            faults.extend((!holds_known).then_some(fault));
        }
    }
    for rows in lists.values().rev().flat_map(|rows| rows.chunk_by(is_stacked)) {
        let Some(fault) = spread(renderings, rows) else { continue };
        let whole = fault.source().unwrap_or_default();
        let holds_known = faults.iter().any(|it| whole.touches(it.parts[0].source));
        faults.extend((!holds_known).then_some(fault));
    }
    for passage in passages {
        let mut lines: Vec<Row> = (passage.runs.iter().map(|&it| &runs[it]))
            .map(|first| Row { element: None, first, source: first.source, render: first.render })
            .collect();
        lines.dedup_by(|next, last| next.render.same_row(last.render));
        let is_broken_alike = |it: &[Row]| {
            it[0].source.gap_down(it[1].source) >= -2
                && (it[0].source.left - it[1].source.left).abs()
                    <= (it[0].render.left - it[1].render.left).abs() + 4
        };
        if lines.windows(2).all(is_broken_alike) {
            faults.extend(
                stretched(renderings, &lines)
                    .into_iter()
                    .map(|(lines, pitches)| line_fault(renderings, lines, pitches)),
            );
        }
    }
    faults
}

/// The runs of three or more rows whose distances are all off in one way, each with the usual
/// distance in the screenshot and in the render.
fn stretched<'a, 'r>(
    renderings: &Renderings,
    rows: &'a [Row<'r>],
) -> Vec<(&'a [Row<'r>], [i32; 2])> {
    let px = |css| renderings.source.px(css);
    let way = |a: &Row, b: &Row| {
        let [wanted, seen] = pitches(a, b);
        let is_off =
            (seen - wanted).abs() >= px(ROW.0) && (seen - wanted).abs() * 100 >= wanted * ROW.1;
        if wanted > 0 && is_off && !a.is_rewrapped() { (seen - wanted).signum() } else { 0 }
    };
    let ways: Vec<i32> = rows.windows(2).map(|pair| way(&pair[0], &pair[1])).collect();
    let (mut found, mut start) = (Vec::new(), 0);
    for alike in ways.chunk_by(|a, b| a == b) {
        let own = &rows[start..=start + alike.len()];
        start += alike.len();
        let mut all: Vec<[i32; 2]> =
            own.windows(2).map(|pair| pitches(&pair[0], &pair[1])).collect();
        all.sort_unstable();
        let [wanted, seen] = all[all.len() / 2];
        let even = all
            .iter()
            .filter(|it| (it[0] - wanted).abs().max((it[1] - seen).abs()) <= px(3))
            .count();
        if alike[0] != 0 && even >= 2 && (seen - wanted).abs() * own.len() as i32 >= px(ALL_ROWS) {
            found.push((own, [wanted, seen]));
        }
    }
    found
}

/// The stretch of unlike rows that is most plainly too tall or too short as a whole. No single gap is
/// far enough off to put a text out of place.
fn spread(renderings: &Renderings, rows: &[Row]) -> Option<Fault> {
    let (px, page) = (|css| renderings.source.px(css), &renderings.page);
    let gaps: Vec<[i32; 2]> = rows.windows(2).map(|pair| pitches(&pair[0], &pair[1])).collect();
    let excess = |at: usize| gaps[at][1] - gaps[at][0];
    // In hundredths of a pixel: how far a stretch is beyond what it may be off.
    let mut best = (0, 0..0, 0);
    for way in [1, -1] {
        let (mut from, mut beyond, mut off) = (0, 0, 0);
        for at in 0..gaps.len() {
            off += way * excess(at);
            beyond += 100 * way * excess(at) - SPREAD.1 * gaps[at][0];
            if beyond <= 0 || rows[at].is_rewrapped() || excess(at).abs() > px(LAYOUT_PX) {
                (from, beyond, off) = (at + 1, 0, 0);
            } else if beyond > best.0 && off >= px(SPREAD.0) {
                best = (beyond, from..at + 1, way);
            }
        }
    }
    let (_, stretch, way) = best;
    let mut worst: Vec<usize> =
        stretch.clone().filter(|&at| way * excess(at) > px(ROW.0)).collect();
    worst.sort_by_key(|&at| -way * excess(at));
    let name = |at: usize| renderings.name(rows[at].first);
    let gap = |&at: &usize| {
        let [wanted, seen] = gaps[at].map(|it| page.css(it));
        format!(
            "{} starts {seen} px below {} and should start {wanted} px below",
            name(at + 1),
            name(at)
        )
    };
    let gaps: Vec<String> = worst.get(1).map(|_| worst.iter().take(4).map(gap).collect())?;
    let [wanted, seen] = pitches(&rows[stretch.start], &rows[stretch.end]).map(|it| page.css(it));
    let message = format!(
        "The rows from {} to {} take {seen} px, and {wanted} px in the reference: {}",
        name(stretch.start),
        name(stretch.end),
        gaps.join("; ")
    );
    let part =
        |row: &Row| Some(Part::new(row.source, row.render, &page.elements[row.element?].selector));
    Some(
        Fault::new(Kind::Size, message)
            .at_each(rows[stretch.start..=stretch.end].iter().filter_map(part)),
    )
}

/// A first row that is set apart by its height or its markup is a heading. It is further from the next
/// row only because that row is too tall.
fn without_heading<'a, 'r>(renderings: &Renderings, rows: &'a [Row<'r>]) -> &'a [Row<'r>] {
    let page = &renderings.page;
    let height = |row: &Row| row.element.map_or(0, |it| page.elements[it].bounds.height());
    let has_header_cell = |row: &Row| {
        let mut around = page.ancestors(page.holders[row.first.holder].element);
        around.any(|it| page.elements[it].tag == "th")
    };
    let [first, second, third, ..] = rows else { return rows };
    let differ = |a, b| (height(a) - height(b)).abs() > page.px(ROW.0);
    let is_heading = differ(first, second) && !differ(second, third)
        || has_header_cell(first) && !has_header_cell(second);
    &rows[usize::from(is_heading)..]
}

fn row_fault(renderings: &Renderings, rows: &[Row], pitches: [i32; 2]) -> Fault {
    let page = &renderings.page;
    let [wanted, seen] = pitches.map(|it| page.css(it));
    let rows = without_heading(renderings, rows);
    let elements = || rows.iter().filter_map(|row| Some((row, &page.elements[row.element?])));
    let height =
        elements().nth(rows.len() / 2).map_or(0, |(_, element)| page.css(element.bounds.height()));
    let (first, last) =
        (renderings.name(rows[0].first), renderings.name(rows[rows.len() - 1].first));
    let message = match (height - seen).abs() <= 1 {
        true => format!(
            "The rows from {first} to {last} are {seen} px high, and {wanted} px in the reference"
        ),
        false => format!(
            "The rows from {first} to {last} start every {seen} px, and every {wanted} px in the reference"
        ),
    };
    let parts =
        elements().map(|(row, element)| Part::new(row.source, row.render, &element.selector));
    Fault::new(Kind::Size, message).at_each(parts)
}

fn line_fault(renderings: &Renderings, lines: &[Row], pitches: [i32; 2]) -> Fault {
    let [wanted, seen] = pitches.map(|it| renderings.page.css(it));
    let message = format!(
        "The lines of the text that starts {} are {seen} px apart, and {wanted} px in the reference",
        renderings.name(lines[0].first)
    );
    Fault::new(Kind::Size, message).at_each(lines.iter().map(|line| renderings.part(line.first)))
}
