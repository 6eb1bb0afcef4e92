//! Operators and arrows that stand alone. OCR skips or guesses them, so they are told by their shapes.

use std::collections::BTreeMap;

use image::RgbImage;

use super::Pair;
use super::letters::Letters;
use crate::bounds::{Bounds, BoxIndex};
use crate::capture::specimens::{FACES, Typeface};
use crate::compare::Renderings;
use crate::compare::drift::Drift;
use crate::fault::{Fault, Kind, Part};
use crate::glyphs::Glyphs;
use crate::spelling::RIVALS;

/// In the screenshot's pixels: the smallest symbol whose shape can be told.
const SMALLEST: i32 = 8;
/// The most unlikeness to a specimen of the same symbol.
const SAME_SYMBOL: f32 = 0.15;
/// A page with more symbols than this is checked for the first ones.
const MOST_SYMBOLS: usize = 200;

pub(in crate::compare) fn check(
    renderings: &Renderings,
    pairs: &[Pair],
    drift: &Drift,
) -> Vec<Fault> {
    let Renderings { source, page, .. } = renderings;
    let spelt: Vec<Bounds> =
        pairs.iter().filter(|it| !it.is_sign(page)).map(|it| it.source).collect();
    let (index, back) = (BoxIndex::new(spelt.iter().map(|it| it.grow(-1, -1))), drift.reversed());
    let symbols = (0..page.words.len()).filter_map(|word| {
        let own: char = page.words[word].text.parse().ok()?;
        Some((word, own, *RIVALS.iter().find(|it| it.contains(own))?))
    });
    let difference = |(word, own, rivals): (usize, char, &str)| {
        let render = page.words[word].bounds;
        let size = Some(render.width().max(render.height())).filter(|&it| it >= SMALLEST)?;
        let expected = render.shift(back.near(render)[0]);
        let band = Bounds::pixel(expected.centre(), expected.middle()).grow(size, size);
        let is_its_size =
            |it: &Bounds| (2 * size..=5 * size).contains(&(3 * it.width().max(it.height())));
        let found = Letters::of(&source.pixels, band, size).boxes.into_iter().filter(|it| {
            is_its_size(it)
                && band.holds_centre_of(*it)
                && it.top >= band.top
                && it.bottom <= band.bottom
                && index.touching(*it).next().is_none()
        });
        let [there] = found.collect::<Vec<_>>()[..] else { return None };
        let wanted = told(renderings, &source.pixels, there, rivals).filter(|&it| it != own)?;
        let label = format!("at {}", renderings.place(there));
        let part = Part { label, ..Part::new(there, render, &page.holder(word).selector) };
        // The page's own symbol shows whether symbols can be told at this size.
        (told(renderings, &page.render, render, rivals)? == own).then_some(((wanted, own), part))
    };
    let mut groups: BTreeMap<(char, char), Vec<Part>> = BTreeMap::new();
    for (symbols, part) in symbols.take(MOST_SYMBOLS).filter_map(difference) {
        groups.entry(symbols).or_default().push(part);
    }
    let describe = |((wanted, own), parts): ((char, char), Vec<Part>)| {
        Fault::for_each(Kind::ChangedText, parts.clone(), |first| {
            let (place, beside) = (&parts[first].label, renderings.beside(parts[first].render));
            format!("The reference has \"{wanted}\" {place}{beside}; yours has \"{own}\"")
        })
    };
    groups.into_iter().flat_map(describe).collect()
}

/// The one of some symbols that the ink in a box is plainly most like.
fn told(renderings: &Renderings, image: &RgbImage, bounds: Bounds, symbols: &str) -> Option<char> {
    // In a flat box, the lower bar of an equals sign would be dropped as an underline.
    let ink =
        Glyphs::of(image, bounds.grow(0, (bounds.width() - bounds.height()).max(0) / 2)).square();
    let cost = |symbol: char| {
        let faces = (0..FACES.len()).filter(|&face| FACES[face].0 != Typeface::Serif);
        let set = faces.filter_map(|face| renderings.page.specimens.set(&symbol.to_string(), face));
        (set.map(|it| it.square().unlikeness(&ink)).fold(f32::INFINITY, f32::min), symbol)
    };
    let mut costs: Vec<(f32, char)> = symbols.chars().map(cost).collect();
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    (costs[0].0 <= SAME_SYMBOL && 1.5 * costs[0].0 + 0.02 <= costs[1].0).then_some(costs[0].1)
}
