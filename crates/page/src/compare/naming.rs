//! How findings name places and elements. Lengths are in the page's CSS pixels.

use super::Renderings;
use super::text::runs::Run;
use crate::bounds::Bounds;
use crate::fault::Part;
use crate::spelling::{counts, quoted};

/// The characters of a text that name it.
const NAME: usize = 40;
/// In CSS pixels. Text this near to an icon is its label.
pub(super) const LABEL: i32 = 40;

impl Renderings {
    pub(super) fn place(&self, bounds: Bounds) -> String {
        format!("x={}, y={}", self.page.css(bounds.left), self.page.css(bounds.top))
    }

    pub(super) fn size(&self, bounds: Bounds) -> String {
        format!("{} × {} px", self.page.css(bounds.width()), self.page.css(bounds.height()))
    }

    pub(super) fn name(&self, run: &Run) -> String {
        quoted(&self.page.text(&run.words), NAME)
    }

    pub(super) fn part(&self, run: &Run) -> Part {
        let part = Part::new(run.source, run.render, &self.page.holders[run.holder].selector);
        Part { label: self.name(run), line: run.line, ..part }
    }

    /// That of the element which is most like a box of the render.
    pub(super) fn selector_at(&self, render: Bounds) -> &str {
        self.page.element_at(render).map_or("body", |element| &element.selector)
    }

    /// Names the text next to a box of the render, or nothing.
    pub(super) fn beside(&self, render: Bounds) -> String {
        let near = render.grow(self.source.px(LABEL), 0);
        let word =
            self.spelt_words(near).min_by_key(|&it| self.page.words[it].bounds.distance(render));
        word.map(|word| format!(" beside {}", self.text_of_holder(word))).unwrap_or_default()
    }

    /// Names the first text in a box of the render, or nothing.
    pub(super) fn around(&self, render: Bounds) -> String {
        let word = self.spelt_words(render).min();
        word.map(|word| format!(" around {}", self.text_of_holder(word))).unwrap_or_default()
    }

    fn spelt_words(&self, area: Bounds) -> impl Iterator<Item = usize> {
        let words = &self.page.words;
        (0..words.len())
            .filter(move |&it| words[it].bounds.touches(area) && words[it].text.contains(counts))
    }

    fn text_of_holder(&self, word: usize) -> String {
        let words = &self.page.words;
        let is_own = |it: &usize| words[*it].holder == words[word].holder;
        let first = (0..=word).rev().take(NAME).take_while(is_own).last().unwrap_or(word);
        quoted(
            &self
                .page
                .text(&(first..words.len()).take(NAME).take_while(is_own).collect::<Vec<_>>()),
            NAME,
        )
    }
}
