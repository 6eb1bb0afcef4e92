//! Finds the small things on a sheet that are no text: icons, dots, check boxes and avatars.

use super::sheet::Sheet;
use crate::bounds::{Bounds, BoxIndex, Shift, clusters};
use crate::colour::Colour;
use crate::spans::blobs;

/// In CSS pixels: the largest mark, the smallest one that can frame another, and the widest gap
/// between the strokes of an icon.
const LARGEST: i32 = 56;
const SMALLEST_FRAME: i32 = 26;
const GAP: i32 = 4;
/// In CSS pixels: the lengths of the bars of a menu icon, and the widest gap between them.
const BARS: std::ops::RangeInclusive<i32> = 10..=32;
const BAR_GAP: i32 = 7;
/// The step, of 255, that outlines a mark: in a clean picture, and in a compressed one.
const CLEAN_STEP: u8 = 8;
const NOISY_STEP: u8 = 16;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub(super) bounds: Bounds,
    pub(super) paper: Colour,
    pub(super) ink: Colour,
    /// Of 255.
    pub(super) contrast: u8,
    /// The pixels of its outline.
    pub(super) detail: i32,
    /// Whether it stands on an even background, and so is no part of a photograph.
    pub(super) stands_free: bool,
    /// Whether it is a box or disc around another mark or around text.
    pub(super) is_frame: bool,
}

impl Mark {
    pub(super) fn size(&self) -> i32 {
        self.bounds.width().max(self.bounds.height())
    }

    /// Whether it is too small to be another drawing of a larger mark.
    pub(super) fn is_dwarfed_by(&self, large: &Self) -> bool {
        7 * self.size() < 3 * large.size()
    }

    /// From its centre to that of another.
    pub(super) fn shift_to(&self, other: &Self) -> Shift {
        let (from, to) = (self.bounds, other.bounds);
        Shift { x: to.centre() - from.centre(), y: to.middle() - from.middle() }
    }

    /// Of 255: the largest step along its rim. A pale button has the contrast of its dark icon, and a
    /// faint outline.
    pub(super) fn outline(&self, sheet: &Sheet) -> u8 {
        let border = rim(self.bounds.grow(1, 1), 3).map(|it| it.clip(sheet.bounds()));
        border.iter().flat_map(|it| it.points()).map(|(x, y)| sheet.step(x, y)).max().unwrap_or(0)
    }
}

/// The four sides of a box, each of some thickness.
pub(super) fn rim(bounds: Bounds, thickness: i32) -> [Bounds; 4] {
    let inner = bounds.grow(-thickness, -thickness);
    [
        Bounds { bottom: inner.top, ..bounds },
        Bounds { top: inner.bottom, ..bounds },
        Bounds { right: inner.left, ..bounds },
        Bounds { left: inner.right, ..bounds },
    ]
}

pub(super) fn outline_step(sheet: &Sheet) -> u8 {
    if sheet.lossy { NOISY_STEP } else { CLEAN_STEP }
}

pub(super) fn find(sheet: &Sheet) -> Vec<Mark> {
    let least = outline_step(sheet);
    let size = |bounds: Bounds| bounds.width().max(bounds.height());
    let mut pieces = blobs(sheet.bounds(), |x, y| sheet.step(x, y) >= least);
    pieces.retain(|piece| size(piece.bounds) <= sheet.px(LARGEST));
    // A step belongs to the pixel after it, so each outline is one pixel too wide and too tall.
    let boxes: Vec<Bounds> = (pieces.iter().map(|piece| piece.bounds))
        .map(|it| Bounds {
            right: (it.right - 1).max(it.left + 1),
            bottom: (it.bottom - 1).max(it.top + 1),
            ..it
        })
        .collect();
    let is_large = |bounds: Bounds| size(bounds) >= sheet.px(SMALLEST_FRAME);
    let is_bar = |it: Bounds| it.height() <= sheet.px(GAP) && BARS.contains(&sheet.css(it.width()));
    let gap = sheet.px(GAP) + 1;
    let belong = |a: usize, b: usize| {
        let (a, b) = (boxes[a], boxes[b]);
        let are_bars =
            is_bar(a) && is_bar(b) && (a.left - b.left).abs().max((a.right - b.right).abs()) <= 1;
        let frames =
            |outer: Bounds, inner: Bounds| is_large(outer) && outer.grow(-2, -2).contains(inner);
        let is_apart = !a.touches(b)
            && (size(a.union(b)) > sheet.px(SMALLEST_FRAME) && size(a).min(size(b)) > sheet.px(9));
        are_bars || a.gap_down(b) < gap && !frames(a, b) && !frames(b, a) && !is_apart
    };
    let groups = clusters(&boxes, |bounds| bounds.grow(gap, sheet.px(BAR_GAP) + 1), belong);
    let around =
        |group: &Vec<usize>| Bounds::around(group.iter().map(|&it| boxes[it])).unwrap_or_default();
    let index = BoxIndex::new(groups.iter().map(around));
    let mark = |group: &Vec<usize>| {
        let bounds =
            Some(around(group)).filter(|&it| (3..=3 * sheet.px(LARGEST)).contains(&size(it)))?;
        let mut ring = Colour::ring(&sheet.image, bounds.grow(1, 1));
        let paper = Colour::median(&mut ring);
        let contrast = paper.contrast(&sheet.image, bounds);
        let calm = ring
            .iter()
            .filter(|it| it.distance(paper) <= (contrast / 6).clamp(4, 2 * least))
            .count();
        let spans = group.iter().flat_map(|&it| &pieces[it].spans);
        let holds_text = sheet.erased_in(bounds).any(|it| bounds.holds_centre_of(it));
        let ink = ink(sheet, bounds, paper, contrast);
        // Compression smears a vivid colour over its blocks of 16 px.
        let strong =
            bounds.points().filter(|&(x, y)| sheet.at(x, y).distance(paper) >= contrast / 3);
        let is_smeared = sheet.lossy && ink.chroma() >= 56 && contrast >= 128 && !holds_text;
        let tight = is_smeared.then(|| Bounds::around(strong.map(|(x, y)| Bounds::pixel(x, y))));
        let bounds = tight.flatten().unwrap_or(bounds);
        Some(Mark {
            bounds,
            paper,
            ink,
            contrast,
            detail: spans.map(|span| span.right - span.left).sum(),
            stands_free: 4 * calm >= 3 * ring.len(),
            is_frame: holds_text
                || is_large(bounds) && index.touching(bounds.grow(-3, -3)).count() > 1,
        })
    };
    groups.iter().filter_map(mark).collect()
}

/// The colour of most of a mark's strong pixels.
fn ink(sheet: &Sheet, bounds: Bounds, paper: Colour, contrast: u8) -> Colour {
    let pixels = bounds.points().map(|(x, y)| sheet.at(x, y));
    Colour::median(
        &mut pixels.filter(|it| it.distance(paper) >= contrast - contrast / 3).collect::<Vec<_>>(),
    )
}
