//! The bullets of a list. One is too small to tell from punctuation or noise, but a column of them is plain.

use image::RgbImage;

use super::Sides;
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::text::MARKED;
use crate::compare::text::runs::Run;
use crate::fault::{Fault, Kind, Part};
use crate::ink::Ink;

/// In CSS pixels: the sizes of a bullet, and how far before its text it may begin.
const SIZES: std::ops::RangeInclusive<i32> = 3..=8;
const REACH: i32 = 24;
const FEWEST: usize = 2;

/// Columns of bullets that the page lacks. `is_told` says whether another fault covers a box of the screenshot.
pub(super) fn check(sides: &Sides, is_told: &dyn Fn(Bounds) -> bool) -> Vec<Fault> {
    let (renderings, runs) = (sides.renderings, sides.text.runs);
    let texts = BoxIndex::new(runs.iter().map(|run| run.source));
    let starts_row = |run: &&Run| texts.touching(before(renderings, run.source)).next().is_none();
    let mut columns: Vec<Vec<Part>> = Vec::new();
    for run in runs.iter().filter(starts_row) {
        let Some(bullet) = lost_bullet(renderings, run).filter(|&it| !is_told(it)) else {
            continue;
        };
        let part =
            Part { source: bullet, render: bullet.shift(run.shift()), ..renderings.part(run) };
        let lines_up = |it: &&mut Vec<Part>| (it[0].source.centre() - bullet.centre()).abs() <= 1;
        match columns.iter_mut().rev().take(64).find(lines_up) {
            Some(column) => column.push(part),
            None => columns.push(vec![part]),
        }
    }
    let describe = |parts: Vec<Part>| {
        let message = |first: usize| {
            let (place, text) = (renderings.place(parts[first].source), &parts[first].label);
            format!("The reference has a bullet at {place}, before {text}; yours lacks it")
        };
        Fault::for_each(Kind::Region, parts.clone(), message)
    };
    columns.into_iter().filter(|it| it.len() >= FEWEST).flat_map(describe).collect()
}

fn before(renderings: &Renderings, text: Bounds) -> Bounds {
    let px = |css| renderings.source.px(css);
    Bounds { left: text.left - px(REACH), right: text.left - px(2), ..text.grow(0, px(1)) }
}

/// The dot or small square before a text in the screenshot, if the page has nothing there.
fn lost_bullet(renderings: &Renderings, run: &Run) -> Option<Bounds> {
    let Renderings { source, page, .. } = renderings;
    let is_marked = |image: &RgbImage, text: Bounds, least: u8| {
        Colour::behind(image, text).contrast(image, before(renderings, text)) >= least
    };
    if !is_marked(&source.pixels, run.source, 2 * MARKED)
        || is_marked(&page.render, run.render, MARKED)
    {
        return None;
    }
    let room = before(renderings, run.source);
    let ink = Ink::of(&source.pixels, room, Colour::behind(&source.pixels, run.source)).tight()?;
    let is_bullet = [ink.width(), ink.height()].iter().all(|&it| SIZES.contains(&source.css(it)))
        && (ink.width() - ink.height()).abs() <= source.px(1)
        && room.grow(-1, -1).contains(ink);
    is_bullet.then_some(ink)
}
