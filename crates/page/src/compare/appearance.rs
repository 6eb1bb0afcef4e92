//! Whether each element's text has the size, colour and background that it has in the screenshot.
//! Both sides are measured from pixels in the same way, so that the errors of the method cancel.

use std::collections::BTreeMap;

use super::Scene;
use super::placement::{LAYOUT_PX, fault, name};
use super::runs::Run;
use crate::Match;
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::fault::{Fault, Kind};
use crate::ink::{Ink, text_colour};

/// The ratio of sizes that is a fault, and the ratio by which width and height must each bear it out.
/// One font can be a tenth larger than another at the same nominal size.
const EXACT_SIZE: (f32, f32) = (1.06, 1.03);
const LAYOUT_SIZE: (f32, f32) = (1.18, 1.11);
/// Differences in any channel, of 255: for text, and for backgrounds, which show far more.
const EXACT_TEXT_COLOUR: u8 = 24;
const LAYOUT_TEXT_COLOUR: u8 = 40;
pub(super) const EXACT_BACKGROUND: u8 = 8;
pub(super) const LAYOUT_BACKGROUND: u8 = 16;
/// What compression adds to those.
pub(super) const NOISE: u8 = 14;
/// Thin strokes never reach their full colour; another font or renderer makes them this much weaker.
const WEAKEST_STROKES: f32 = 0.62;

#[derive(Clone, Copy)]
enum Difference<'a> {
    /// The page's font, and by what factor it is too large.
    Size(&'a str, f32),
    Font(&'a str),
    /// Expected, then seen.
    Text(Colour, Colour),
    Background(Colour, Colour),
}

pub(super) fn check(scene: &Scene, runs: &[Run]) -> Vec<Fault> {
    let mut by_holder: BTreeMap<usize, Vec<&Run>> = BTreeMap::new();
    for run in runs.iter().filter(|run| run.agrees) {
        by_holder.entry(run.holder).or_default().push(run);
    }
    let mut groups: Vec<(Difference, Vec<&Run>)> = Vec::new();
    for runs in by_holder.into_values() {
        let shape = shape(scene, &runs).map(|difference| (difference, runs.clone()));
        for (difference, runs) in shape.into_iter().chain(colours(scene, &runs)) {
            match groups.iter_mut().rev().take(32).find(|group| same_cause(group.0, difference)) {
                Some(group) => group.1.extend(runs),
                None => groups.push((difference, runs)),
            }
        }
    }
    groups.iter().map(|(difference, runs)| describe(scene, *difference, runs)).collect()
}

fn shape<'a>(scene: &'a Scene, runs: &[&Run]) -> Option<Difference<'a>> {
    let total = |of: fn(&Run) -> i32| runs.iter().map(|run| of(run)).sum::<i32>() as f32;
    let holder = &scene.page.holders[runs[0].holder];
    if holder.font.is_empty()
        || total(|run| run.identical_width) >= 0.5 * total(|run| run.words_width)
    {
        return None;
    }
    let stature = |image, bounds: Bounds| {
        Ink::of(image, bounds.grow(0, 1), Colour::behind(image, bounds)).stature()
    };
    let taller = |run: &&Run| {
        let ratio = stature(&scene.page.render, run.render)
            / stature(&scene.source.pixels, run.source).max(0.1);
        ratio * run.source.width() as f32
    };
    let width = total(|run| run.source.width());
    let (wider, taller) =
        (total(|run| run.render.width()) / width, runs.iter().map(taller).sum::<f32>() / width);
    let ratio = (wider * taller).sqrt();
    let (together, each) = if scene.mode == Match::Exact { EXACT_SIZE } else { LAYOUT_SIZE };
    // In a word of a few letters one pixel is a large share.
    let rounding = 1.0 + 1.0 / width;
    let beyond =
        |of: fn(f32) -> f32| of(ratio) > together * rounding && of(wider).min(of(taller)) > each;
    if beyond(|ratio| ratio) || beyond(f32::recip) {
        return Some(Difference::Size(&holder.font, ratio));
    }
    let other_font = total(|run| run.alike_width) < 0.5 * total(|run| run.words_width);
    (scene.mode == Match::Exact && other_font).then_some(Difference::Font(&holder.font))
}

/// Each run is judged alone, since one element may stand where the screenshot has several colours.
fn colours<'a, 'r>(scene: &Scene, runs: &[&'r Run]) -> Vec<(Difference<'a>, Vec<&'r Run>)> {
    let Scene { source, page, mode, .. } = scene;
    let noise = if source.lossy { NOISE } else { 0 };
    let (text_limit, background_limit, reach) = match mode {
        Match::Exact => (EXACT_TEXT_COLOUR, EXACT_BACKGROUND, source.px(3)),
        Match::Layout => (LAYOUT_TEXT_COLOUR, LAYOUT_BACKGROUND, source.px(LAYOUT_PX)),
    };
    let differs = |run: &&'r Run| {
        let wanted = Colour::behind(&source.pixels, run.source.grow(1, 1));
        let seen = Colour::behind(&page.render, run.render.grow(1, 1));
        // On a gradient or a photograph, text that moved a little has another colour behind it.
        let nearby = [(0, 0), (-reach, 0), (reach, 0), (0, -reach), (0, reach)].map(|(x, y)| {
            Colour::behind(&page.textless, run.render.shift(Shift { x, y }).grow(1, 1))
        });
        let gradual = nearby.into_iter().filter(|near| near.distance(seen) < 48).chain([seen]);
        if !scene.lines[run.line].pictorial
            && gradual.map(|it| it.distance(wanted)).min()? > background_limit + noise / 2
        {
            return Some((Difference::Background(wanted, seen), vec![*run]));
        }
        let expected = text_colour(&source.pixels, run.source, wanted);
        let observed = text_colour(&page.render, run.render, seen);
        let same_strokes = 2 * run.identical_width >= run.words_width;
        let weakest = match (same_strokes, source.lossy) {
            (true, false) => 1.0,
            (true, true) => 0.85,
            (false, _) => WEAKEST_STROKES,
        };
        let gap = |full: Colour, weak: Colour, paper: Colour| {
            let faded = |step: u8| {
                let strength = 1.0 - (1.0 - weakest) * f32::from(step) / 8.0;
                Colour([0, 1, 2].map(|c| {
                    (f32::from(paper.0[c]) * (1.0 - strength) + f32::from(full.0[c]) * strength)
                        as u8
                }))
            };
            (0..=8).map(|step| faded(step).distance(weak)).min().unwrap_or(0)
        };
        let apart = gap(expected, observed, seen).min(gap(observed, expected, wanted));
        // The ink of a letter or two is too little to outweigh noise and neighbours.
        let little =
            run.source.width() < 2 * run.source.height() && (source.lossy || !same_strokes);
        let limit = (text_limit + 2 * noise)
            * if little || scene.lines[run.line].pictorial { 2 } else { 1 };
        (apart > limit).then(|| (Difference::Text(expected, observed), vec![*run]))
    };
    runs.iter().filter_map(differs).collect()
}

fn same_cause(a: Difference, b: Difference) -> bool {
    match (a, b) {
        (Difference::Size(font, ratio), Difference::Size(other, its)) => {
            font == other && (ratio / its).ln().abs() < 0.12
        }
        (Difference::Font(font), Difference::Font(other)) => font == other,
        (Difference::Text(a, b), Difference::Text(c, d)) => a.distance(c).max(b.distance(d)) < 48,
        (Difference::Background(a, b), Difference::Background(c, d)) => {
            a.distance(c).max(b.distance(d)) < 16
        }
        _ => false,
    }
}

fn describe(scene: &Scene, difference: Difference, runs: &[&Run]) -> Fault {
    let first = runs[0];
    let (kind, what) = match difference {
        Difference::Size(_, ratio) => {
            let size = scene.page.holders[first.holder].size;
            let way = if ratio > 1.0 { "large" } else { "small" };
            (
                Kind::Size,
                format!(
                    "is too {way}: yours is set at {size:.0} px, and the reference looks like {:.0} px",
                    size / ratio
                ),
            )
        }
        Difference::Font(font) => {
            let [wanted, seen] =
                [first.source, first.render].map(|it| scene.source.css(it.width()));
            let what = format!(
                "has another typeface, weight, size or spacing: it is {wanted} px wide in the reference and {seen} px in yours, set in {}",
                crate::spelling::quoted(font, 70)
            );
            (Kind::Font, what)
        }
        Difference::Text(wanted, seen) => (
            Kind::Colour,
            format!("has the wrong colour: about {wanted} in the reference, {seen} in yours"),
        ),
        Difference::Background(wanted, seen) => (
            Kind::Background,
            format!("has the wrong background: {wanted} in the reference, {seen} in yours"),
        ),
    };
    let others = runs.chunk_by(|a, b| a.holder == b.holder).count() - 1;
    let along = match others {
        0 => String::new(),
        _ => format!(
            "; the same goes for {others} more, such as {}",
            name(scene, runs[runs.len() - 1])
        ),
    };
    fault(
        scene,
        kind,
        format!("{} at {} {what}{along}", name(scene, first), scene.place(first.source)),
        runs,
    )
}
