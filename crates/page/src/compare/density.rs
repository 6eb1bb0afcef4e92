//! Finds the scale that a page was written for, from how much larger the screenshot has its text.

use super::Renderings;
use super::text::{Agreement, Pair};
use crate::glyphs::Glyphs;
use crate::source::density::nearest;

/// The words that are measured, and the fewest that tell anything.
const SAMPLE: usize = 60;
const FEWEST_WORDS: usize = 3;
/// As a logarithm: how much larger another font makes text look.
const OTHER_FONT: f32 = 0.13;

/// As a logarithm: how far two measurements of one scale may be apart.
const SAME_SCALE: f32 = 0.035;
/// As a logarithm. A page that was made by eye has all its rows this much too high or too low.
const RESIZED: f64 = 0.05;
const FEWEST_ROWS: usize = 5;
/// Text of the usual size cannot be read in a screenshot that was shrunk further.
const SMALLEST: f64 = 0.5;

/// Another scale than the capture's, if the page seems written for it.
pub(super) fn suggested(renderings: &Renderings, pairs: &[Pair]) -> Option<f64> {
    let Renderings { source, page, .. } = renderings;
    let is_sure =
        |it: &&Pair| it.agreement == Agreement::Same && it.on_one_row && it.line.is_some();
    let mut sure: Vec<&Pair> = pairs.iter().filter(is_sure).collect();
    // Long words are measured better, but a keypad has none.
    let is_long = |it: &&Pair| page.text(&it.words).len() >= 4;
    if sure.iter().copied().filter(is_long).count() >= FEWEST_WORDS {
        sure.retain(is_long);
    }
    let size = |pair: &&Pair| {
        let (theirs, ours) =
            (Glyphs::of(&source.pixels, pair.source), Glyphs::of(&page.render, pair.render));
        (theirs.spread / ours.spread).ln().midpoint((theirs.length() / ours.length()).ln())
    };
    let by_size = median(sure.iter().step_by(1 + sure.len() / SAMPLE).map(size).collect())?;
    // The distances between rows do not depend on the font, but a poor page has them wrong.
    let pitch = |two: &[&Pair]| {
        let (wanted, seen) = (
            two[1].source.middle() - two[0].source.middle(),
            two[1].render.middle() - two[0].render.middle(),
        );
        (wanted > two[0].source.height() && seen > two[0].render.height())
            .then(|| (wanted as f32 / seen as f32).ln())
    };
    let pitches: Vec<f32> = sure.windows(2).filter_map(pitch).collect();
    let is_exact = |by_rows: &f32| {
        let agreeing = pitches.iter().filter(|it| (*it - by_rows).abs() <= SAME_SCALE).count();
        agreeing >= FEWEST_ROWS.max(pitches.len() / 2)
            && (by_rows - by_size).abs() <= OTHER_FONT / 2.0
    };
    let by_rows = median(pitches.clone());
    let ratio = by_rows.filter(|it| (it - by_size).abs() <= OTHER_FONT).unwrap_or(by_size);
    let measured = page.scale * f64::from(ratio.exp());
    // A screenshot that was resized has no screen's density. Only rows that agree can show that.
    let is_resized = by_rows.as_ref().is_some_and(is_exact)
        && (measured / nearest(measured)).ln().abs() > RESIZED
        && (SMALLEST..=4.0).contains(&measured);
    Some(if is_resized { (measured * 100.0).round() / 100.0 } else { nearest(measured) })
        .filter(|&scale| scale != page.scale && by_size * ratio > 0.0 && by_size.abs() > 0.05)
}

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_by(f32::total_cmp);
    (values.len() >= FEWEST_WORDS).then(|| values[values.len() / 2])
}
