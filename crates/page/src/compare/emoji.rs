//! An emoji that no installed font has shows as an empty box, which could pass for another drawing of it.

use super::Renderings;
use super::drift::Drift;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};

/// Of 255: the least chroma in a colour emoji.
const COLOURED: u8 = 48;

pub(super) fn check(renderings: &Renderings, drift: &Drift) -> Vec<Fault> {
    let Renderings { source, page, .. } = renderings;
    let back = drift.reversed();
    let part = |index: usize| {
        let word = &page.words[index];
        let there = word.bounds.shift(back.near(word.bounds)[0]);
        let room = there.grow(word.bounds.height() / 2, word.bounds.height() / 4);
        let paper = Colour::behind(&page.textless, word.bounds);
        let is_coloured = |&(x, y): &(i32, i32)| {
            let own = Colour::at(&source.pixels, x, y);
            own.chroma() >= COLOURED && own.distance(paper) >= COLOURED
        };
        // The screenshot may have the same empty box.
        let is_drawn = 10 * room.points().filter(is_coloured).count() as i64 >= room.area();
        let label = format!("at {}", renderings.place(word.bounds));
        is_drawn
            .then(|| Part { label, ..Part::new(there, word.bounds, &page.holder(index).selector) })
    };
    let parts: Vec<Part> =
        (0..page.words.len()).filter(|&it| page.words[it].lacks_glyph).filter_map(part).collect();
    let message = |first: usize| {
        format!(
            "The emoji {} shows as an empty box, since no installed font has it. Draw it as SVG, or install fonts-noto-color-emoji",
            parts[first].label
        )
    };
    Fault::for_each(Kind::Font, parts.clone(), message)
}
