//! A symbol or an emoji that no installed font has shows as an empty box, which could pass for another
//! drawing of an icon.

use super::letters::Letters;
use super::locate::{self, SAME_WORD, Wanted};
use crate::bounds::{Bounds, Shift};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::compare::drift::Drift;
use crate::compare::layout::LAYOUT_PX;
use crate::fault::{Fault, Kind, Part};
use crate::glyphs::Glyphs;
use crate::spelling::quoted;

pub(in crate::compare) fn check(renderings: &Renderings, drift: &Drift) -> Vec<Fault> {
    let Renderings { source, page, .. } = renderings;
    let back = drift.reversed();
    let part = |index: usize| {
        let word = &page.words[index];
        let expected = word.bounds.shift(back.near(word.bounds)[0]);
        let paper = Colour::behind(&page.textless, word.bounds);
        let wanted = Wanted {
            glyphs: &Glyphs::of(&page.render, word.bounds),
            expected,
            contrast: paper.contrast(&page.render, word.bounds).into(),
            reach: Shift { x: source.px(LAYOUT_PX), y: source.px(LAYOUT_PX / 2) },
        };
        // The screenshot may have the same empty box.
        let near =
            Letters::of(&source.pixels, expected.grow(0, expected.height() / 2), expected.height());
        let is_there = near.boxes.iter().any(|&it| is_empty_box(&near, it))
            || locate::find(&source.pixels, &wanted, |_| true)
                .is_some_and(|it| it.cost <= SAME_WORD / 2.0);
        let label = format!("{} at {}", quoted(&word.text, 8), renderings.place(word.bounds));
        let part = Part::new(expected, word.bounds, &page.holder(index).selector);
        (!is_there && source.bounds().contains(expected)).then_some(Part { label, ..part })
    };
    let parts: Vec<Part> =
        (0..page.words.len()).filter(|&it| page.words[it].lacks_glyph).filter_map(part).collect();
    let message = |first: usize| {
        format!(
            "{} shows as an empty box, since no installed font has it. Draw it as SVG, or install a font such as fonts-noto-color-emoji",
            parts[first].label
        )
    };
    Fault::for_each(Kind::Font, parts.clone(), message)
}

/// Whether the ink in a box is the outline of an upright rectangle. Each font has its own proportions for it.
fn is_empty_box(ink: &Letters, bounds: Bounds) -> bool {
    let [top, bottom] =
        [bounds.top, bounds.bottom - 1].map(|top| Bounds { top, bottom: top + 1, ..bounds });
    let rim = 1 + bounds.width() / 4;
    bounds.width() > 2 * rim
        && 4 * bounds.width() <= 3 * bounds.height()
        && ink.cover(top).min(ink.cover(bottom)) >= 0.85
        && ink.cover(bounds.grow(0, -rim)) >= 0.15
        && ink.cover(bounds.grow(-rim, -rim)) == 0.0
}
