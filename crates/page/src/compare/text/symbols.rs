//! Operators and arrows that stand alone or beside a number. Tesseract skips or guesses them, so the network reads them.

use std::collections::BTreeMap;

use super::letters::Letters;
use super::rereading::flanks;
use super::{Agreement, Pair};
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::compare::drift::Drift;
use crate::fault::{Fault, Kind, Part};
use crate::lettering::{Letter, SURE_OF_SYMBOL, Way, symbol_at};
use crate::spelling::quoted;

/// In the screenshot's pixels: the smallest symbol whose shape can be told.
const SMALLEST: i32 = 8;
/// Sets of symbols of which one in place of another changes the meaning.
const RIVALS: [&str; 5] = ["+−×=÷", "↑↓←→", "▲▼", "<>", "≤≥"];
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
        let wanted = symbol_at(&source.pixels, there, rivals).filter(|&it| it != own)?;
        let label = format!("at {}", renderings.place(there));
        let part = Part { label, ..Part::new(there, render, &page.holder(word).selector) };
        // The page's own symbol shows whether symbols can be told at this size.
        let is_told = match own {
            // The network knows no division sign, and takes it for a plus.
            '÷' => wanted != '+',
            _ => symbol_at(&page.render, render, rivals)? == own,
        };
        is_told.then_some(((wanted, own), part))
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

/// The arrows right beside numbers that the page reverses or lacks. `told` are the findings about icons.
pub(in crate::compare) fn beside_numbers(
    renderings: &Renderings,
    pairs: &[Pair],
    told: &[Fault],
) -> Vec<Fault> {
    let page = &renderings.page;
    let way = |it: &Letter| {
        Way::of(it.read)
            .filter(|way| it.confidence >= SURE_OF_SYMBOL && [Way::Up, Way::Down].contains(way))
    };
    let difference = |(pair, side): (&Pair, usize)| {
        let arrow = pair.flanks[side].as_ref()?;
        let (wanted, half) = (way(arrow)?, pair.source.height() / 2);
        let source = Bounds { left: arrow.x - half, right: arrow.x + half, ..pair.source };
        let letters = renderings.own_lettering(pair).letters();
        let place = |x: i32| letters.partition_point(|it| it.x < x);
        let ours =
            &flanks(&letters, place(pair.render.left - 1)..place(pair.render.right + 1))[side];
        // One that stands apart is an icon, and may be further off in the page.
        let touches = 2 * source.gap_across(pair.source) <= half;
        let seen = match ours {
            Some(other) => Some(way(other).filter(|&it| it != wanted)?),
            None => touches.then_some(None)?,
        };
        let is_told = told
            .iter()
            .any(|it| !it.is_slight && it.parts.iter().any(|it| it.source.touches(source)));
        let part =
            Part::new(source.union(pair.source), pair.render, &page.holder(pair.words[0]).selector);
        let label = quoted(&page.text(&pair.words), 40);
        (!is_told).then_some(((wanted, seen), Part { label, ..part }))
    };
    let numbers = pairs.iter().filter(|it| {
        it.agreement == Agreement::Same
            && it.on_one_row
            && page.text(&it.words).contains(char::is_numeric)
    });
    let mut groups: BTreeMap<(Way, Option<Way>), Vec<Part>> = BTreeMap::new();
    for (ways, part) in numbers.flat_map(|it| [(it, 0), (it, 1)]).filter_map(difference) {
        groups.entry(ways).or_default().push(part);
    }
    let describe = |((wanted, seen), parts): ((Way, Option<Way>), Vec<Part>)| {
        let ours = seen.map_or("has none".into(), |it| format!("points {}", it.name()));
        Fault::for_each(Kind::ChangedText, parts.clone(), |first| {
            let (text, place) = (&parts[first].label, renderings.place(parts[first].source));
            format!(
                "The reference has an arrow that points {} beside {text} at {place}; yours {ours}",
                wanted.name()
            )
        })
    };
    groups.into_iter().flat_map(describe).collect()
}
