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

/// Another scale than the capture's, if the page seems written for it.
pub(super) fn suggested(renderings: &Renderings, pairs: &[Pair]) -> Option<f64> {
    let Renderings { source, page, .. } = renderings;
    let is_sure = |it: &&Pair| {
        it.agreement == Agreement::Same
            && it.on_one_row
            && it.line.is_some()
            && page.text(&it.words).len() >= 4
    };
    let sure: Vec<&Pair> = pairs.iter().filter(is_sure).collect();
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
    let by_rows = median(sure.windows(2).filter_map(pitch).collect());
    let ratio = by_rows.filter(|it| (it - by_size).abs() <= OTHER_FONT).unwrap_or(by_size);
    Some(nearest(page.scale * f64::from(ratio.exp())))
        .filter(|&scale| scale != page.scale && by_size * ratio > 0.0 && by_size.abs() > 0.05)
}

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_by(f32::total_cmp);
    (values.len() >= FEWEST_WORDS).then(|| values[values.len() / 2])
}
