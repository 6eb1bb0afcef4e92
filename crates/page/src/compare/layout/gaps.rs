//! Gaps that are each a little off add up, and leave the text far from its place. They reject no page.
//! A page that is rejected anyway is told of them, since all else is compared better once text is in place.

use super::LAYOUT_PX;
use crate::bounds::{Bounds, BoxIndex};
use crate::capture::Capture;
use crate::compare::Renderings;
use crate::compare::text::runs::Run;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the least error of a gap that is told.
const SMALLEST: i32 = 8;
/// In CSS pixels. A longer gap is the sum of those in the column beside it.
const LONGEST: i32 = 160;
const MOST_GAPS: usize = 6;

/// How far a row of text starts below the one before it, or below the top of the window.
struct Gap<'a> {
    above: Option<&'a Run>,
    run: &'a Run,
}

impl Gap<'_> {
    /// In the screenshot and in the render.
    fn lengths(&self) -> [i32; 2] {
        let sides: [fn(&Run) -> Bounds; 2] = [|it| it.source, |it| it.render];
        sides.map(|side| side(self.run).middle() - self.above.map_or(0, |it| side(it).middle()))
    }

    fn error(&self) -> i32 {
        let [wanted, seen] = self.lengths();
        seen - wanted
    }

    /// What lies between the two texts in the screenshot, with the lower one.
    fn source(&self) -> Bounds {
        let own = self.run.source;
        self.above.map_or(Bounds { top: 0, ..own }, |it| own.union(it.source))
    }
}

/// `known` has the page's other faults. A gap that one of them will change is left out.
pub(in crate::compare) fn advice(
    renderings: &Renderings,
    runs: &[Run],
    known: &[Fault],
) -> Option<Fault> {
    let page = &renderings.page;
    let runs: Vec<&Run> = runs.iter().filter(|it| it.agrees).collect();
    let mut drops: Vec<i32> = runs.iter().map(|it| it.shift().y.abs()).collect();
    drops.sort_unstable();
    // One text that is far off may have been paired wrongly.
    let furthest = *drops.iter().nth_back(2).filter(|&&it| it > page.px(LAYOUT_PX))?;

    let moves_text = |it: &&Fault| (Kind::HiddenText..=Kind::Position).contains(&it.kind);
    let causes = known.iter().filter(moves_text).filter(|it| it.kind != Kind::Font);
    let causes = BoxIndex::new(causes.flat_map(|it| &it.parts).map(|it| it.source));
    let mut gaps = between_rows(page, &runs);
    gaps.retain(|it| {
        it.error().abs() >= page.px(SMALLEST)
            && it.lengths().iter().any(|&it| it <= page.px(LONGEST))
            && causes.touching(it.source()).next().is_none()
    });
    gaps.sort_by_key(|it| -it.error().abs());
    // The columns of one row have one cause.
    let mut told: Vec<Gap> = Vec::new();
    for gap in gaps {
        let is_same = |it: &Gap| {
            it.run.source.same_row(gap.run.source) && (it.error() - gap.error()).abs() <= page.px(3)
        };
        if told.len() < MOST_GAPS && !told.iter().any(is_same) {
            told.push(gap);
        }
    }
    told.sort_by_key(|it| it.run.words[0]);
    let describe = |gap: &Gap| {
        let [wanted, seen] = gap.lengths().map(|it| page.css(it));
        let above = gap.above.map_or("the top".into(), |it| renderings.name(it));
        // An agent moves the text that is named first.
        let is_in_place = gap.run.shift().y.abs() <= page.px(SMALLEST) && gap.above.is_some();
        match (renderings.name(gap.run), is_in_place) {
            (own, true) => format!("{above} is {seen} px above {own} and should be {wanted} px"),
            (own, false) => format!("{own} is {seen} px below {above} and should be {wanted} px"),
        }
    };
    let message = format!(
        "Some text is {} px or more from its place, as gaps add up: {}",
        page.css(furthest),
        told.iter().map(describe).collect::<Vec<_>>().join("; ")
    );
    let part = |it: &Gap| Part { label: String::new(), line: None, ..renderings.part(it.run) };
    (!told.is_empty()).then(|| Fault::new(Kind::Position, message).at_each(told.iter().map(part)))
}

/// The gap before each row of text. A row follows the text before it in the markup, unless it starts a
/// column. It then follows whatever is above it.
fn between_rows<'a>(page: &Capture, runs: &[&'a Run]) -> Vec<Gap<'a>> {
    let index = BoxIndex::new(runs.iter().map(|it| it.source));
    let is_above =
        |a: &Run, b: &Run| a.source.bottom <= b.source.top && a.render.bottom <= b.render.top;
    let gap = |(at, &run): (usize, &&'a Run)| {
        let before = at.checked_sub(1).map(|it| runs[it]);
        let goes_on = |it: &Run| {
            page.holders[it.holder].block == page.holders[run.holder].block
                || it.source.gap_down(run.source) < 0
                || it.render.gap_down(run.render) < 0
        };
        if before.is_some_and(goes_on) {
            return None;
        }
        let is_next = |it: &&Run| {
            let between = Bounds { top: it.source.bottom, bottom: run.source.top, ..run.source };
            is_above(it, run) && index.touching(between).next().is_none()
        };
        let over = || {
            let column = Bounds { top: 0, bottom: run.source.top, ..run.source };
            index.touching(column).map(|it| runs[it]).max_by_key(|it| it.source.bottom)
        };
        let above = before.filter(is_next).or_else(over);
        above.is_none_or(|it| is_above(it, run)).then_some(Gap { above, run })
    };
    runs.iter().enumerate().filter_map(gap).collect()
}
