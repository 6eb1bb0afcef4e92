//! Names a place in the screenshot by the text around it. Coordinates alone mislead where the page's
//! text is out of place.

use super::Sides;
use crate::bounds::Bounds;
use crate::compare::naming::LABEL;
use crate::compare::text::runs::Run;

/// In CSS pixels: how far above or below a line a text still names it.
const FURTHEST: i32 = 80;

impl Sides<'_> {
    fn texts_in(&self, source: Bounds) -> impl Iterator<Item = &Run> {
        self.source_runs.touching(source).map(|it| &self.text.runs[it])
    }

    /// Where a small shape lies, after a space. It is empty if no text is on its row.
    pub(super) fn by_text_beside(&self, source: Bounds) -> String {
        let row = Bounds { left: 0, right: self.renderings.source.bounds().right, ..source };
        let nearest = self.texts_in(row).min_by_key(|it| it.source.gap_across(source));
        let name = |run: &Run| {
            let way = match run.source.gap_across(source) {
                _ if source.holds_centre_of(run.source) => "around",
                gap if gap > self.renderings.page.px(LABEL) => "in the row of",
                _ if source.centre() < run.source.centre() => "before",
                _ => "after",
            };
            format!(" {way} {}", self.renderings.name(run))
        };
        nearest.map(name).unwrap_or_default()
    }

    /// Where a level line or a box lies, after a space. It is empty if no text is near.
    pub(super) fn by_text_along(&self, source: Bounds) -> String {
        let first = |it: &&Run| (it.source.top, it.source.left);
        let inside = self.texts_in(source).filter(|it| source.contains(it.source));
        if let Some(run) = inside.min_by_key(first) {
            return format!(" around {}", self.renderings.name(run));
        }
        let near = self.texts_in(source.grow(0, self.renderings.page.px(FURTHEST)));
        let rank = |it: &&Run| {
            (it.source.top > source.top, it.source.gap_down(source) / 8, it.source.left)
        };
        let name = |run: &Run| {
            let way = if run.source.top > source.top { "above" } else { "below" };
            format!(" {way} {}", self.renderings.name(run))
        };
        near.filter(|_| source.width() > source.height())
            .min_by_key(rank)
            .map(name)
            .unwrap_or_default()
    }
}
