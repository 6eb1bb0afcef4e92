//! When text has the wrong weight. Held against the page's other text of its kind, which cancels what the
//! font adds, a smaller difference counts than in a text that is measured alone.

use std::collections::BTreeMap;

use super::runs::Run;
use super::style::Ratios;
use crate::capture::Holder;
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::ink::TextColour;
use crate::selectors::without_places;

/// As a logarithm: how much heavier than the screenshot's the bold texts of one kind may be than the
/// regular ones. Bold is about 0.4 from regular, and may stand for medium.
const UNEVEN: f32 = 0.27;

/// As a logarithm: how much heavier a system may draw light text than dark text. On macOS, the same
/// words measure 0.07 heavier in an application's dark theme than in its light one.
const GLOW: f32 = 0.1;

/// The most [heaviness](Ratios::heaviness) either way that a text may have. Bold is about 0.55 from regular,
/// and either passes for medium.
pub(super) fn limit(holder: &Holder, is_exact: bool) -> f32 {
    /// Blur and light text on dark make a screenshot's regular look heavy, but seldom its bold light.
    const TOO_BOLD: f32 = 0.26;
    const TOO_LIGHT: f32 = 0.37;
    /// As a logarithm: the step from regular to bold in Arial.
    const USUAL_BOLD: f32 = 0.45;
    /// In CSS pixels: the size below which medium is hard to tell from its neighbours.
    const SMALL: f32 = 12.5;
    let is_light = holder.colour.is_some_and(|it| Colour(it).luma() > 160.0);
    let is_uncertain = !is_exact && (holder.size < SMALL || is_light && holder.weight <= 500.0);
    let own = match holder.weight {
        _ if is_exact => TOO_BOLD,
        501.0.. => TOO_BOLD,
        // The page asks for a medium, which its font may lack.
        500.0 => TOO_LIGHT + 0.1,
        _ => TOO_LIGHT,
    };
    // The other weight must be the closer one. Some families have a heavy bold and nothing between.
    own + if is_uncertain { 0.04 } else { 0.0 }
        + 0.7 * (holder.bold_step.min(0.7) - USUAL_BOLD).max(0.0)
}

/// `ratios`, less the weight that the screenshot's system adds to light text on a dark ground. `usual`
/// is the weight's ratio over the whole page, which has that already where most text is light.
pub(super) fn without_glow(
    renderings: &Renderings,
    runs: &[Run],
    ratios: &[Ratios],
    usual: f32,
) -> Vec<Ratios> {
    let page = &renderings.page;
    let is_light = |run: &Run| {
        let paper = Colour::behind(&page.textless, run.render);
        TextColour::of(&page.render, run.render, paper).colour().luma() > paper.luma()
    };
    let light: Vec<bool> = runs.iter().map(is_light).collect();
    let width = |light_ones: bool| -> i32 {
        runs.iter().zip(&light).filter(|it| *it.1 == light_ones).map(|it| it.0.words_width).sum()
    };
    let is_rare = width(true) < width(false);
    let mut ratios = ratios.to_vec();
    for (own, _) in ratios.iter_mut().zip(light).filter(|it| it.1 && is_rare) {
        own.weight += (usual.min(0.0) - own.weight).clamp(0.0, GLOW);
    }
    ratios
}

/// The elements whose weight sets them apart from their like in the page, but not in the screenshot.
/// `holders` has each element's ratios, and `usual` those of the whole page.
pub(super) fn uneven(
    renderings: &Renderings,
    holders: &BTreeMap<usize, Ratios>,
    usual: Ratios,
) -> Vec<usize> {
    let page = &renderings.page;
    let mut kinds: BTreeMap<(String, u32), [Vec<usize>; 2]> = BTreeMap::new();
    for &index in holders.keys() {
        let holder = &page.holders[index];
        let kind = (without_places(&holder.selector), holder.size.to_bits());
        kinds.entry(kind).or_default()[usize::from(holder.weight > 500.0)].push(index);
    }
    let mut found = Vec::new();
    for sides in kinds.into_values().filter(|sides| sides.iter().all(|it| !it.is_empty())) {
        let median = |side: &Vec<usize>| {
            Ratios::median(&side.iter().map(|it| holders[it]).collect::<Vec<_>>())
        };
        let [regular, bold] = sides.each_ref().map(median);
        let limit = UNEVEN * regular.noise().max(bold.noise());
        // The side that is further from the rest of the page is the wrong one.
        let is_bold_wrong = bold.weight - usual.weight > usual.weight - regular.weight;
        let right = if is_bold_wrong { regular } else { bold }.weight;
        // Blur thickens thin strokes more than thick ones, so a text must also be off by itself.
        let way = if is_bold_wrong { 1.0 } else { -1.0 };
        let is_off = |it: &usize| {
            (holders[it].weight - right).abs() > 0.75 * UNEVEN
                && way * holders[it].heaviness(usual) > UNEVEN
        };
        if bold.weight - regular.weight > limit {
            found.extend(sides[usize::from(is_bold_wrong)].iter().copied().filter(is_off));
        }
    }
    found
}
