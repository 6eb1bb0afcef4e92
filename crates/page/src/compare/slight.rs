//! Differences that are too slight to reject a page. A page that was made by eye has a few: an icon
//! in another shade, a logo with a stroke less, a curve that runs level for longer. They become notes.

use super::text::MARKED;
use super::{Renderings, fills};
use crate::Match;
use crate::bounds::Bounds;
use crate::capture::Element;
use crate::colour::Colour;
use crate::fault::Fault;

/// The number of slight differences, each with a cause of its own, from which they all count.
const MANY: usize = 6;
/// The number of places from which a detail that is lacking or added is no accident of the drawing.
pub(super) const REPEATED: usize = 3;
/// A detail takes at most this share of its drawing, in percent.
const DETAIL_PERCENT: i64 = 30;
/// In CSS pixels: the sides of the largest logo.
const THICKEST_LOGO: i32 = 96;
const LONGEST_LOGO: i32 = 240;

/// Takes the slight differences out of `faults`, and returns them.
pub(super) fn set_aside(renderings: &Renderings, faults: &mut Vec<Fault>) -> Vec<Fault> {
    let is_counted = |it: &&Fault| it.is_slight && !it.is_continuation && !it.is_finish;
    // Colours that were all picked without the screenshot's profile have one cause.
    let is_picked =
        |it: &&Fault| matches!(it.colours, [Some(a), Some(b)] if fills::looks_alike(a, b));
    let (picked, others): (Vec<_>, Vec<_>) = faults.iter().filter(is_counted).partition(is_picked);
    let all_count = renderings.mode == Match::Exact || others.len() + picked.len().min(1) >= MANY;
    let is_rejected = faults.iter().any(|it| !it.is_slight);
    faults
        .extract_if(.., |it| it.is_slight && !all_count && !(it.is_finish && is_rejected))
        .collect()
}

impl Renderings {
    /// Whether a box of the render is a small part of an icon, an avatar or a logo.
    pub(super) fn is_detail_of_logo(&self, render: Bounds) -> bool {
        self.logo_around(render).is_some_and(|it| 100 * render.area() <= DETAIL_PERCENT * it.area())
    }

    /// Whether a box of the render is any part of one.
    pub(super) fn is_in_logo(&self, render: Bounds) -> bool {
        self.logo_around(render).is_some()
    }

    pub(super) fn logo_around(&self, render: Bounds) -> Option<Bounds> {
        self.drawing_around(render).filter(|it| {
            self.page.css(it.width().min(it.height())) <= THICKEST_LOGO
                && self.page.css(it.width().max(it.height())) <= LONGEST_LOGO
        })
    }

    /// Whether a box of the render is a short stretch of a chart, and so neither a series nor an axis.
    pub(super) fn is_stretch_of_chart(&self, render: Bounds) -> bool {
        let is_short =
            |own: i32, whole: i32| 100 * i64::from(own) <= DETAIL_PERCENT * i64::from(whole);
        self.drawing_around(render).is_some_and(|it| {
            is_short(render.width(), it.width()) && is_short(render.height(), it.height())
        })
    }

    /// The smallest `<svg>`, `<img>` or `<canvas>` that holds a box of the render.
    pub(super) fn picture_around(&self, render: Bounds) -> Option<usize> {
        let margin = self.page.px(3);
        let holds = |it: &(usize, &Element)| {
            ["svg", "img", "canvas"].contains(&&*it.1.tag)
                && it.1.bounds.grow(margin, margin).contains(render)
        };
        let around = self.page.elements.iter().enumerate().filter(holds);
        around.min_by_key(|it| it.1.bounds.area()).map(|it| it.0)
    }

    /// The box of the smallest picture that holds a box of the render. An empty picture does not count,
    /// nor does a backdrop, which would excuse whatever lies on it.
    pub(super) fn drawing_around(&self, render: Bounds) -> Option<Bounds> {
        let (page, index) = (&self.page, self.picture_around(render)?);
        let bounds = page.elements[index].bounds;
        let lies_on_it = |word: usize| {
            bounds.contains(page.words[word].bounds)
                && page.ancestors(page.holder(word).element).all(|it| it != index)
        };
        let paper = Colour::behind(&page.textless, bounds);
        let shows = paper.contrast(&page.textless, bounds.grow(-1, -1)) >= MARKED;
        (shows && !(0..page.words.len()).any(lies_on_it)).then_some(bounds)
    }
}
