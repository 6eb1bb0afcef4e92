//! Finds the bright part of a projection, and brings levels to 8 bits.

use std::ops::Range;

use crate::level::Level;
use crate::projection::{Plane, Window};

/// The shares of a picture's pixels that end up black and that stay below white. A few hot or dead
/// pixels must not set the contrast.
const BLACK_AND_WHITE: (f64, f64) = (0.01, 0.99);
/// The share of the top projection that is taken to be background.
const BACKGROUND: f64 = 0.95;
/// With fewer bright pixels than this there is no specimen to crop to.
const LEAST_BRIGHT_PIXELS: u64 = 10;
/// The crop reaches this many deviations of the bright pixels from their centre, to hold dim edges.
const DEVIATIONS: f64 = 3.5;
/// Pixels: the least deviation, so that one bright spot is not the whole picture; and the margin.
const LEAST_DEVIATION: f64 = 20.0;
const MARGIN: f64 = 20.0;

/// A flat picture is black.
pub(crate) fn greys<L: Level>(plane: &Plane<L>, window: &Window) -> Vec<u8> {
    let shares = [0.0, BLACK_AND_WHITE.0, BLACK_AND_WHITE.1, 1.0];
    let [least, low, high, most] = L::quantiles(plane.rows(window), shares);
    // A few spots on an even ground would otherwise be drawn as nothing.
    let (low, high) = if low < high { (low, high) } else { (least, most) };
    let count = window.rows.len() * window.columns.len();
    let mut greys = Vec::with_capacity(count);
    if low < high {
        L::stretch(plane.rows(window), low, high, &mut greys);
    }
    greys.resize(count, 0);
    greys
}

/// The window around the brightest pixels, which need not be the specimen.
pub(crate) fn around_brightest<L: Level>(top: &Plane<L>) -> Window {
    let whole = top.whole();
    let [threshold, ..] = L::quantiles(top.rows(&whole), [BACKGROUND; 4]);
    let threshold = L::at_most(threshold);
    let (mut in_rows, mut in_columns) = (Vec::new(), vec![0; top.width]);
    for row in top.rows(&whole) {
        let mut in_row = 0;
        for (count, level) in in_columns.iter_mut().zip(row) {
            let is_bright = u32::from(*level > threshold);
            *count += is_bright;
            in_row += is_bright;
        }
        in_rows.push(in_row);
    }
    Window { rows: span(&in_rows), columns: span(&in_columns) }
}

/// From the count of bright pixels at each place along an axis.
fn span(counts: &[u32]) -> Range<usize> {
    let total: u64 = counts.iter().map(|count| u64::from(*count)).sum();
    if total < LEAST_BRIGHT_PIXELS {
        return 0..counts.len();
    }
    let average = |of: &dyn Fn(f64) -> f64| {
        let terms = counts.iter().enumerate().map(|(at, count)| of(at as f64) * f64::from(*count));
        terms.sum::<f64>() / total as f64
    };
    let mean = average(&|at| at);
    let deviation = average(&|at| (at - mean).powi(2)).sqrt();
    let reach = DEVIATIONS * deviation.max(LEAST_DEVIATION) + MARGIN;
    (mean - reach) as usize..((mean + reach) as usize).min(counts.len())
}
