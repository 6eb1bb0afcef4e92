//! Whether the page is a page: self-contained, laid out by flow, and not a backdrop of the screenshot.

use std::collections::{BTreeMap, BTreeSet};

use image::RgbImage;
use veri_browser::Refused;

use super::Renderings;
use crate::bounds::Bounds;
use crate::capture::Capture;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::{counts, quoted};

/// A third of real pages pin some text, and one in a hundred pins half of it in this many boxes.
const PINNED_BOXES: usize = 8;
/// In CSS pixels. Straight edges this long come from panels and rules; photographs have next to none.
const STRAIGHT: i32 = 60;

pub(super) fn audit(renderings: &Renderings) -> Vec<Fault> {
    [outside(renderings), pinned(renderings), backdrop(renderings)].into_iter().flatten().collect()
}

fn outside(renderings: &Renderings) -> Option<Fault> {
    let shown = |path: &str| {
        renderings
            .page
            .picture_sources
            .iter()
            .any(|source| source.split('?').next().is_some_and(|it| it.ends_with(path)))
    };
    let addresses: Vec<String> = (renderings.page.traffic.refused.iter())
        .filter_map(|refused| match refused {
            Refused::Remote(url) => Some(url),
            // Style sheets often name pictures and fonts by paths that lead nowhere. Nothing is loaded,
            // and if one mattered, its absence shows.
            Refused::Above { path, decorative } => (!decorative || shown(path)).then_some(path),
        })
        .map(|address| quoted(address, 100))
        .collect();
    let more = if addresses.len() > 3 {
        format!(" and {} more", addresses.len() - 3)
    } else {
        String::new()
    };
    let listed = addresses[..addresses.len().min(3)].join(", ");
    let message = format!(
        "The page asks for {listed}{more} from outside its folder, which is blocked. Keep every file in the workspace and use relative paths"
    );
    (!addresses.is_empty()).then(|| Fault::new(Kind::OutsideResource, message))
}

fn pinned(renderings: &Renderings) -> Option<Fault> {
    let page = &renderings.page;
    let length = |word: &usize| page.words[*word].text.chars().filter(|&c| counts(c)).count();
    let on_canvas = |word: &usize| page.words[*word].bounds.touches(renderings.source.bounds());
    let ticks = axis_labels(page);
    let is_counted = |word: &usize| length(word) > 0 && !ticks.contains(&page.words[*word].holder);
    let all: Vec<usize> = (0..page.words.len()).filter(on_canvas).filter(is_counted).collect();
    let held: Vec<usize> =
        all.iter().copied().filter(|&word| page.holder(word).pin.is_some()).collect();
    let boxes: BTreeSet<_> = held.iter().map(|&word| page.holder(word).pin).collect();
    if boxes.len() < PINNED_BOXES
        || 2 * held.iter().map(length).sum::<usize>() <= all.iter().map(length).sum()
    {
        return None;
    }
    let message = format!(
        "Most of the text is pinned to coordinates, in {} boxes. Lay it out with normal flow, flex or grid, and position only true overlays",
        boxes.len()
    );
    let bounds = page.around(&held)?;
    Some(Fault::new(Kind::PinnedText, message).at(Part::new(
        bounds,
        bounds,
        &page.holder(held[0]).selector,
    )))
}

/// A text in an SVG: its holder, its box, its number of characters, and whether one is a digit.
type Label = (usize, Bounds, usize, bool);

/// Whether the texts of an SVG are the ticks, titles and legend of a chart or a dial: short, mostly
/// numbers, around a middle that is nearly free of them, and not in rows and columns as a table's are.
fn is_labelled_at_rim(page: &Capture, frame: Bounds, texts: &[Label]) -> bool {
    /// In characters.
    const LONGEST_TITLE: usize = 40;
    const MOST_LABELS: usize = 200;
    let middle = frame.grow(-frame.width() / 3, -frame.height() / 3);
    let count = |test: &dyn Fn(&&Label) -> bool| texts.iter().filter(test).count();
    let is_cell = |own: &&Label| {
        let has_three = |gap: fn(Bounds, Bounds) -> i32| {
            texts.iter().filter(|it| gap(own.1, it.1) < 0).nth(2).is_some()
        };
        has_three(Bounds::gap_down) && has_three(Bounds::gap_across)
    };
    2 * count(&|it| it.3) >= texts.len()
        && 6 * count(&|it| middle.holds_centre_of(it.1)) <= texts.len()
        && texts.iter().all(|it| it.2 <= LONGEST_TITLE)
        && 10 * frame.area() <= 9 * Bounds::of(&page.render).area()
        && texts.len() <= MOST_LABELS
        && 3 * count(&is_cell) <= texts.len()
}

/// The holders of the short texts along the bottom and the two sides of each SVG chart, and of all
/// texts of one that has its middle free. Their places are data, so they belong at coordinates, and on a page of charts they are most of the text.
fn axis_labels(page: &Capture) -> BTreeSet<usize> {
    /// In characters.
    const LONGEST_LABEL: usize = 20;
    const FEWEST_LABELS: usize = 3;
    /// How many times as tall as a label a chart is at least.
    const LOWEST_CHART: i32 = 6;
    let mut charts: BTreeMap<usize, Vec<Label>> = BTreeMap::new();
    for words in page.words.chunk_by(|a, b| a.holder == b.holder) {
        let holder = words[0].holder;
        let svg = page.holders[holder].element.filter(|&it| page.elements[it].tag == "svg");
        if let Some((svg, bounds)) = svg.zip(Bounds::around(words.iter().map(|it| it.bounds))) {
            let length = words.iter().map(|it| it.text.chars().count()).sum();
            let has_digit = words.iter().any(|it| it.text.contains(char::is_numeric));
            charts.entry(svg).or_default().push((holder, bounds, length, has_digit));
        }
    }
    let mut labels = BTreeSet::new();
    for (svg, texts) in charts {
        let boxes = || texts.iter().map(|it| it.1);
        let is_label = |it: &&Label| {
            it.2 <= LONGEST_LABEL
                && LOWEST_CHART * it.1.height() <= page.elements[svg].bounds.height()
        };
        if is_labelled_at_rim(page, page.elements[svg].bounds, &texts) {
            labels.extend(texts.iter().map(|it| it.0));
        }
        let outermost = [
            (boxes().max_by_key(|it| it.bottom), Bounds::gap_down as fn(_, _) -> _),
            (boxes().min_by_key(|it| it.centre()), Bounds::gap_across),
            (boxes().max_by_key(|it| it.centre()), Bounds::gap_across),
        ];
        for (last, gap) in outermost {
            // The first label along the bottom may lie further out than those along the side.
            let is_in_line = |it: &&Label| last.is_some_and(|last| gap(last, it.1) < it.1.height());
            let axis: Vec<usize> =
                texts.iter().filter(is_label).filter(is_in_line).map(|it| it.0).collect();
            if axis.len() >= FEWEST_LABELS {
                labels.extend(axis);
            }
        }
    }
    labels
}

/// Pictures that cover the page and bring its panels and rules with them stand in for the page,
/// even with the text painted out of them.
fn backdrop(renderings: &Renderings) -> Option<Fault> {
    let page = &renderings.page;
    let bare = page.bare.as_ref()?;
    let pictures: Vec<_> = page.elements.iter().filter(|element| element.picture).collect();
    let least = renderings.source.px(STRAIGHT);
    let rims: BTreeSet<i32> = pictures
        .iter()
        .flat_map(|it| [it.bounds.top, it.bounds.bottom])
        .flat_map(|y| y - 1..=y + 1)
        .collect();
    let canvas = renderings.source.bounds();
    let (mut all, mut painted) = (0, 0);
    for y in (1..canvas.bottom).filter(|y| !rims.contains(y)) {
        let edges: Vec<bool> = (0..canvas.right)
            .map(|x| is_edge(&page.textless, x, y) && is_edge(&renderings.source.pixels, x, y))
            .collect();
        let mut x = 0;
        for stretch in edges.chunk_by(|a, b| a == b) {
            let length = stretch.len() as i32;
            if stretch[0] && length >= least {
                all += length;
                painted += length * i32::from(!is_edge(bare, x + length / 2, y));
            }
            x += length;
        }
    }
    // One picture the size of the canvas leaves no doubt that it was cut from the screenshot.
    let largest = pictures.iter().max_by_key(|element| element.bounds.clip(canvas).area())?;
    let whole = largest.bounds.clip(canvas).area() * 10 >= canvas.area() * 9;
    let enough = if whole { canvas.width() } else { 6 * canvas.width() };
    let message = "Pictures cover most of the page and carry its panels and lines, so they stand in for the page. Build those with HTML and CSS, and keep pictures for photographs and logos";
    (painted >= enough && 2 * painted > all).then(|| {
        Fault::new(Kind::PictureAsPage, message).at(Part::new(
            canvas,
            largest.bounds,
            &largest.selector,
        ))
    })
}

fn is_edge(image: &RgbImage, x: i32, y: i32) -> bool {
    Colour::at(image, x, y).distance(Colour::at(image, x, y - 1)) >= 12
}
