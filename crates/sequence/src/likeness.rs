//! Tells a copy of a picture that was resized, saved as JPEG or given a margin, as a screenshot is.

use image::{DynamicImage, GrayImage};

/// Cells along each side. With fewer, two embryos differ too little; with more, a margin that is
/// cut a pixel wrong shifts them all.
const CELLS: u32 = 48;
/// Grey levels by which a cell must stand out from its neighbours, and a line from a margin.
const DETAIL: i32 = 2;
const MARGIN: u64 = 12;
/// Cells with detail, without which any two pictures are alike; and the share that must agree.
/// Unrelated pictures agree in about half.
const LEAST_DETAILS: usize = 100;
const AGREEMENT: f64 = 0.9;

/// By how much each cell is brighter than its four neighbours together. Subjects share their
/// outline, and differ in this.
#[derive(Clone, Debug)]
pub(crate) struct Likeness(Vec<i32>);

impl Likeness {
    pub(crate) fn of(picture: &DynamicImage) -> Self {
        let cells = picture.thumbnail_exact(CELLS, CELLS).into_luma8();
        let at = |x, y| i32::from(cells[(x, y)][0]);
        let inner = (1..CELLS - 1).flat_map(|y| (1..CELLS - 1).map(move |x| (x, y)));
        let detail = |(x, y): (u32, u32)| {
            4 * at(x, y) - at(x - 1, y) - at(x + 1, y) - at(x, y - 1) - at(x, y + 1)
        };
        Self(inner.map(detail).collect())
    }

    /// As it is, and without its margin.
    pub(crate) fn of_reference(picture: &DynamicImage) -> [Self; 2] {
        let [left, top, width, height] = within_margin(&picture.to_luma8());
        [Self::of(picture), Self::of(&picture.crop_imm(left, top, width, height))]
    }

    pub(crate) fn matches(&self, other: &Self) -> bool {
        let pairs = self.0.iter().zip(&other.0);
        let details: Vec<_> = pairs.filter(|(a, b)| a.abs().max(b.abs()) > 4 * DETAIL).collect();
        let agreeing = details.iter().filter(|(a, b)| a.signum() == b.signum()).count();
        details.len() >= LEAST_DETAILS && agreeing as f64 >= AGREEMENT * details.len() as f64
    }
}

/// The left, top, width and height of what is not the colour of the corner.
fn within_margin(greys: &GrayImage) -> [u32; 4] {
    let (width, height) = (greys.width() as usize, greys.height() as usize);
    let (mut columns, mut rows, greys) = (vec![0; width], vec![0; height], greys.as_raw());
    for (row, line) in rows.iter_mut().zip(greys.chunks_exact(width)) {
        for (column, grey) in columns.iter_mut().zip(line) {
            let difference = u64::from(grey.abs_diff(greys[0]));
            (*row, *column) = (*row + difference, *column + difference);
        }
    }
    let span = |lines: &[u64], length: usize| {
        let differs = |sum: &u64| *sum > MARGIN * length as u64;
        let start = lines.iter().position(differs).unwrap_or(0);
        let end = lines.iter().rposition(differs).map_or(lines.len(), |last| last + 1);
        (start as u32, (end - start) as u32)
    };
    let ((left, width), (top, height)) = (span(&columns, height), span(&rows, width));
    [left, top, width, height]
}
