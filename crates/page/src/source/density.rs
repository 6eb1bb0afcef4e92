//! How many image pixels a screenshot has to a CSS pixel, judged by the size of its text and the
//! thickness of its lines.

use image::RgbImage;

use super::Source;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::glyphs::Glyphs;
use crate::reading;

/// The densities of real screens.
const DENSITIES: [f64; 13] =
    [1.0, 1.1, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 2.625, 2.75, 3.0, 3.5, 4.0];
/// Those that text alone can suggest, each with how rare it is: a cost in squared deviations.
const LIKELY: [(f64, f64); 6] =
    [(1.0, 0.0), (1.25, 4.0), (1.5, 2.5), (2.0, 0.8), (3.0, 1.5), (4.0, 6.0)];
/// Most Android phones have this width and this density.
const ANDROID: (u32, f64) = (1080, 2.625);
/// In CSS pixels: the usual size of an interface's text, and its deviation as a logarithm.
const USUAL_TEXT: f64 = 14.5;
const TEXT_DEVIATION: f64 = 0.14;
/// In CSS pixels: the widths of phones. No window is narrower than the first.
const PHONES: std::ops::RangeInclusive<f64> = 320.0..=440.0;
/// With fewer lines than this, a heading may be all that there is.
const FEWEST_LINES: usize = 3;
/// The top of a long page tells as much as the whole.
const MOST_ROWS: u32 = 3000;

pub(super) fn estimate(source: &Source) -> f64 {
    let (width, height) = source.pixels.dimensions();
    let top = image::imageops::crop_imm(&source.pixels, 0, 0, width, height.min(MOST_ROWS));
    let top = Source { pixels: top.to_image(), png: Vec::new(), ..*source };
    let lines = reading::find_lines(&top).into_iter();
    let wordy = lines.filter(|it| !it.pictorial && it.bounds.width() >= 5 * it.bounds.height() / 2);
    let mut sizes: Vec<f32> = wordy.map(|it| Glyphs::of(&top.pixels, it.bounds).em()).collect();
    sizes.sort_by(f32::total_cmp);
    // Below the median, since headings are larger than the usual text by more than captions are smaller.
    let text = (sizes.len() >= FEWEST_LINES).then(|| f64::from(sizes[sizes.len() * 2 / 5]));
    let rule = rule_thickness(&top.pixels);
    let cost = |&(density, rarity): &(f64, f64)| {
        let css_width = f64::from(width) / density;
        let is_phone = 2 * height >= 3 * width && PHONES.contains(&css_width);
        let is_too_narrow = density > 1.0 && css_width < *PHONES.start();
        text.map_or(0.0, |text| ((text / density / USUAL_TEXT).ln() / TEXT_DEVIATION).powi(2))
            + if is_phone { 0.0 } else { 1.0 + rarity }
            + if is_too_narrow { 4.0 } else { 0.0 }
            // A browser rounds a border of one CSS pixel down to whole pixels of the screen.
            + if rule.is_some_and(|it| it != density as usize && !is_phone) { 5.0 } else { 0.0 }
    };
    let is_android = width == ANDROID.0 && 2 * height >= 3 * width;
    let on_android = |(density, rarity)| {
        (if is_android && density == 3.0 { ANDROID.1 } else { density }, rarity)
    };
    LIKELY
        .into_iter()
        .map(on_android)
        .min_by(|a, b| cost(a).total_cmp(&cost(b)))
        .map_or(1.0, |it| it.0)
}

/// The thickness in pixels that most of the thin level lines have, if they are sharp and agree.
fn rule_thickness(pixels: &RgbImage) -> Option<usize> {
    /// In pixels: the thickest rule, and how far a rule runs at least.
    const THICKEST: usize = 3;
    const LENGTH: i32 = 48;
    let whole = Bounds::of(pixels);
    let mut counts = [0_u32; THICKEST + 1];
    for x in (0..whole.right - LENGTH).step_by(LENGTH as usize) {
        let column: Vec<(i32, Colour)> =
            (0..whole.bottom).map(|y| (y, Colour::at(pixels, x, y))).collect();
        let bands: Vec<&[(i32, Colour)]> = column.chunk_by(|a, b| a.1 == b.1).collect();
        for three in bands.windows(3).filter(|it| it[1].len() <= THICKEST) {
            let ((y, ink), [above, below]) = (three[1][0], [three[0], three[2]]);
            let [before, after] = [above, below].map(|it| it[0].1.luma() - ink.luma());
            let is_rule = above.len().min(below.len()) > THICKEST
                && before * after > 16.0
                && (x..x + LENGTH).all(|x| Colour::at(pixels, x, y) == ink);
            counts[three[1].len()] += u32::from(is_rule);
        }
    }
    let all: u32 = counts.iter().sum();
    (1..=THICKEST).find(|&it| counts[it] >= 12 && 4 * counts[it] >= 3 * all)
}

/// The density of a real screen that is nearest to a measured one.
pub(crate) fn nearest(measured: f64) -> f64 {
    let miss = |density: &f64| (measured / density).ln().abs();
    DENSITIES.into_iter().min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(1.0)
}
