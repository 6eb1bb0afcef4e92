//! Text that the page has and the screenshot lacks.

use super::pictured::SHORTEST_TEXT;
use super::{Binding, MARKED};
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::{counts, folded, quoted};

/// In CSS pixels.
const SMALL_PRINT: f32 = 12.0;

/// Runs of live words that stand for nothing, where the screenshot has no ink that is `unexplained`.
pub(super) fn find(
    renderings: &Renderings,
    binding: &Binding,
    explained: Vec<Bounds>,
) -> Vec<Vec<usize>> {
    let Renderings { source, page, .. } = renderings;
    let (back, word_index) = (binding.drift.reversed(), page.word_index());
    let explained_index = BoxIndex::new(explained.iter().copied());
    let mut paired = vec![false; page.words.len()];
    binding.pairs.iter().flat_map(|pair| &pair.words).for_each(|&word| paired[word] = true);
    let has_its_fonts = renderings.has_its_fonts(&binding.pairs);
    let has_other_ink = |own: Bounds, there: Bounds| {
        let zone = there.grow(own.height() / 2, own.height() / 3).clip(source.bounds());
        let known: Vec<Bounds> =
            explained_index.touching(zone.grow(2, 2)).map(|it| explained[it].grow(2, 2)).collect();
        // Upright strokes, which a rule or the top of a panel lacks.
        let strokes = |image, zone: Bounds, known: &[Bounds]| {
            let is_side = |&(x, y): &(i32, i32)| {
                Colour::at(image, x, y).distance(Colour::at(image, x - 2, y)) >= MARKED / 2
            };
            zone.points()
                .filter(is_side)
                .filter(|&(x, y)| !known.iter().any(|it| it.contains(Bounds::pixel(x, y))))
                .count()
        };
        // The sides of a box around the word are in both pictures.
        let around = own.grow(own.height() / 2, own.height() / 3);
        let letters = strokes(&page.render, own, &[]);
        let (beneath, found) =
            (strokes(&page.textless, around, &[]), strokes(&source.pixels, zone, &known));
        // Where both pictures have a pattern behind it, strokes cannot tell that a word is absent.
        let is_on_pattern = 4 * beneath.min(found) as i64 >= around.area();
        is_on_pattern || 3 * found >= letters + 3 * beneath.min(2 * letters)
    };
    let is_extra = |word: usize| {
        let own = &page.words[word];
        let shifts = back.near(own.bounds);
        let is_copy = |other: usize| paired[other] && page.words[other].text == own.text;
        let lowest = own.bounds.shift(back.leeway(own.bounds).most).bottom;
        lowest < source.bounds().bottom - own.bounds.height() / 2
            && own.bounds.right.max(own.bounds.shift(shifts[0]).right) < source.bounds().right
            && !word_index.touching(own.bounds).any(is_copy)
            && !shifts
                .iter()
                .take(2)
                .any(|shift| has_other_ink(own.bounds, own.bounds.shift(*shift)))
    };
    let is_mostly_extra = |words: &&[usize]| {
        // A long text is judged by its first words, so that time does not grow with every extra one.
        let sample = || {
            words
                .iter()
                .take(24)
                // What shows of a word that is cut off or covered depends on the font.
                .filter(|&&word| has_its_fonts || !page.words[word].cut)
                .map(|&word| (word, folded(&page.words[word].text).len()))
                .filter(|it| it.1 > 0)
        };
        let count: usize = sample().filter(|it| is_extra(it.0)).map(|it| it.1).sum();
        let has_digit = || sample().any(|it| page.words[it.0].text.contains(char::is_numeric));
        let is_excerpt = !has_its_fonts && page.fills_box(words[0]);
        // A word that is covered can be credited with the ink of the word that lies over it.
        let own = page.words[words[0]].bounds;
        let covers = |it: usize| paired[it] && page.words[it].bounds.grow(2, 2).contains(own);
        let is_covered = !has_its_fonts && words.len() == 1 && word_index.touching(own).any(covers);
        2 * count > sample().map(|it| it.1).sum()
            && (count > 1 || has_digit())
            && !is_excerpt
            && !is_covered
    };
    let free: Vec<usize> = (0..paired.len()).filter(|&word| !paired[word]).collect();
    let runs = free.chunk_by(|&a, &b| a + 1 == b && page.holder(a).block == page.holder(b).block);
    runs.filter(|words| words.iter().any(|&word| page.words[word].text.chars().any(counts)))
        .filter(is_mostly_extra)
        .map(<[usize]>::to_vec)
        .collect()
}

pub(super) fn fault(renderings: &Renderings, binding: &Binding, words: &[usize]) -> Option<Fault> {
    let page = &renderings.page;
    let render = page.around(words)?;
    // OCR skips short texts that stand alone, so the screenshot may have one elsewhere.
    let text = page.text(words);
    let is_short = folded(&text).len() <= 2 * SHORTEST_TEXT && page.is_whole_block(words);
    let claim = match folded(&text).len() < SHORTEST_TEXT {
        true => {
            "which is not in the reference at that place. Move it if the reference has it further along"
        }
        false => "which is not in the reference",
    };
    let message = format!(
        "Yours has the text {} at {}, {claim}",
        quoted(&text, 160),
        renderings.place(render)
    );
    let source = render.shift(-binding.drift.near(render)[0]);
    // The small print of a logo is drawn in other places, and cannot be read.
    let is_slight = page.holder(words[0]).size <= SMALL_PRINT && renderings.is_in_logo(render);
    let part = Part::new(source, render, &page.holder(words[0]).selector);
    Some(
        Fault::new(Kind::ExtraText, message)
            .at(part)
            .slight_if(is_slight)
            .resting_on_place_if(is_short),
    )
}
