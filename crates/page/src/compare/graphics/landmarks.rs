//! Names a place in the screenshot by the text around it. Coordinates alone mislead where the page's
//! text is out of place.

use super::Sides;
use crate::bounds::Bounds;
use crate::compare::naming::LABEL;
use crate::compare::text::runs::Run;
use crate::fault::Part;

/// In CSS pixels: how far above or below a line a text still names it.
const FURTHEST: i32 = 80;

impl Sides<'_> {
    pub(super) fn texts_in(&self, source: Bounds) -> impl Iterator<Item = &Run> {
        self.source_runs.touching(source).map(|it| &self.text.runs[it])
    }

    /// Where a small shape lies, after a space. It is empty if no text is on its row.
    pub(super) fn by_text_beside(&self, part: &Part) -> String {
        let (page, source) = (&self.renderings.page, part.source);
        let row = Bounds { left: 0, right: self.renderings.source.bounds().right, ..source };
        // The nearest text may be that of the next column. The page's own boxes tell which is in its row.
        let room = |run: &Run| {
            let mut around =
                page.ancestors(page.holders[run.holder].element).map(|it| page.elements[it].bounds);
            around.find(|it| it.gap_across(part.render) < 0).map_or(i32::MAX, Bounds::width)
        };
        let rank = |run: &&Run| {
            let gap = run.source.gap_across(source);
            (if gap <= page.px(LABEL / 2) { 0 } else { room(run) }, gap)
        };
        let nearest = self.texts_in(row).min_by_key(rank);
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
