//! Text that runs into its neighbour in the page, and stands clear of it in the screenshot. The eye sees that
//! at a fraction of the tolerance for a position.

use super::LAYOUT_PX;
use crate::bounds::{Bounds, BoxIndex};
use crate::capture::Element;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::text::MARKED;
use crate::compare::text::runs::Run;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the least gap that plainly parts two texts, and the most with which they read as one word.
const CLEAR: i32 = 8;
const JOINED: i32 = 2;
/// In CSS pixels: the largest icon or switch, and how far it reaches into a text that it covers.
const LARGEST_ICON: i32 = 64;
const COVERED: i32 = 4;

pub(super) fn check(renderings: &Renderings, runs: &[Run]) -> Vec<Fault> {
    let runs: Vec<&Run> = runs.iter().filter(|it| it.agrees).collect();
    let index = BoxIndex::new(runs.iter().map(|it| it.render));
    let mut faults = between_texts(renderings, &runs, &index);
    faults.extend(with_icons(renderings, &runs, &index));
    faults
}

fn between_texts(renderings: &Renderings, runs: &[&Run], index: &BoxIndex) -> Vec<Fault> {
    let page = &renderings.page;
    let collide = |a: &Run, b: &Run| {
        let (shared, apart) = (a.render.clip(b.render), a.source.distance(b.source));
        // Signs and icons between two texts are in no run.
        let is_joined = a.words[a.words.len() - 1] + 1 == b.words[0]
            && a.render.same_row(b.render)
            && a.render.gap_across(b.render) <= page.px(JOINED);
        let overlaps = shared.width().min(shared.height()) >= page.px(COVERED);
        let least = page.px(CLEAR).max(a.source.height().max(b.source.height()) / 2);
        page.holders[a.holder].block != page.holders[b.holder].block
            && overlaps
            && apart >= page.px(COVERED)
            || a.holder != b.holder
                && is_joined
                && (least..=page.px(4 * LAYOUT_PX)).contains(&apart)
    };
    let next = |(at, &own): (usize, &&'_ Run)| {
        let near = index.touching(own.render.grow(page.px(JOINED) + 1, 0)).filter(|&it| it > at);
        near.into_iter().find(|&it| collide(own, runs[it])).map(|it| (at, it))
    };
    let pairs: Vec<(usize, usize)> = runs.iter().enumerate().filter_map(next).collect();
    let message = |first: usize| {
        let (a, b) = (runs[pairs[first].0], runs[pairs[first].1]);
        format!(
            "{} runs into {} at {} in yours; the reference has {} px between them",
            renderings.name(a),
            renderings.name(b),
            renderings.place(b.render),
            page.css(a.source.distance(b.source))
        )
    };
    Fault::for_each(
        Kind::Position,
        pairs.iter().map(|it| renderings.part(runs[it.0])).collect(),
        message,
    )
}

fn with_icons(renderings: &Renderings, runs: &[&Run], index: &BoxIndex) -> Vec<Fault> {
    let Renderings { source, page, .. } = renderings;
    let is_icon = |it: &(usize, &Element)| {
        ["svg", "img", "input"].contains(&&*it.1.tag)
            && page.css(it.1.bounds.width().max(it.1.bounds.height())) <= LARGEST_ICON
    };
    let covers = |element: usize, run: &Run| {
        let paper = Colour::behind(&page.textless, run.render);
        let covers_word = |&word: &usize| {
            let own = page.words[word].bounds;
            let shared = page.elements[element].bounds.clip(own);
            let is_inked = |&x: &i32| {
                (shared.top..shared.bottom)
                    .any(|y| Colour::at(&page.textless, x, y).distance(paper) >= 2 * MARKED)
            };
            2 * shared.height() >= own.height()
                && (shared.left..shared.right).filter(is_inked).count() as i32 >= page.px(COVERED)
        };
        // A number on a badge or over a bell has the same shape around it in the screenshot.
        let stands_clear = || {
            let ground = Colour::behind(&source.pixels, run.source);
            Colour::ring(&source.pixels, run.source.grow(1, 1))
                .iter()
                .all(|it| it.distance(ground) < 2 * MARKED)
        };
        page.ancestors(page.holders[run.holder].element).all(|it| it != element)
            && run.words.iter().any(covers_word)
            && stands_clear()
    };
    let covered = |(element, own): (usize, &Element)| {
        let run = index.touching(own.bounds).map(|it| runs[it]).find(|it| covers(element, it))?;
        let render = Bounds::union(run.render, own.bounds);
        Some(Part { render, selector: own.selector.clone(), ..renderings.part(run) })
    };
    let parts: Vec<Part> =
        page.elements.iter().enumerate().filter(is_icon).filter_map(covered).collect();
    let message = |first: usize| {
        let Part { label, render, .. } = &parts[first];
        format!(
            "An icon or a control overlaps {label} at {} in yours, and not in the reference",
            renderings.place(*render)
        )
    };
    Fault::for_each(Kind::Position, parts.clone(), message)
}
