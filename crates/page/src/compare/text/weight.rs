//! The weight of text, held against the page's other text of its kind. That cancels what the font
//! adds, so it tells smaller differences than a text measured alone.

use std::collections::BTreeMap;

use super::runs::Run;
use super::style::Ratios;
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
/// `holders` has each element's ratios, and `usual` is the weight's ratio over the whole page.
pub(super) fn uneven(
    renderings: &Renderings,
    holders: &BTreeMap<usize, Ratios>,
    usual: f32,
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
        let is_bold_wrong = bold.weight - usual > usual - regular.weight;
        let right = if is_bold_wrong { regular } else { bold }.weight;
        let is_off = |it: &usize| (holders[it].weight - right).abs() > 0.75 * UNEVEN;
        if bold.weight - regular.weight > limit {
            found.extend(sides[usize::from(is_bold_wrong)].iter().copied().filter(is_off));
        }
    }
    found
}
