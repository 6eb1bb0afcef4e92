//! Compares all that is not text. The text is painted out of both pictures, and both are then read
//! by the same code into edges, marks, patches and cells, so that what the reader gets wrong cancels.

mod boxes;
mod bullets;
mod corners;
mod drawing;
mod edges;
mod fill_width;
mod icon_faults;
mod icons;
mod landmarks;
mod likeness;
mod marks;
mod notable;
mod outline_faults;
mod outlines;
mod overlay;
mod pairing;
mod panels;
mod partners;
mod patches;
mod pointer;
mod salience;
mod sections;
mod shadow;
mod sheet;
mod stand_ins;
mod strips;
mod surfaces;
mod switches;
mod tints;
mod traces;

use self::edges::Edge;
use self::marks::Mark;
use self::pairing::Pairing;
use self::sheet::Sheet;
use super::Renderings;
use super::drift::Drift;
use super::layout::{EXACT_PX, LAYOUT_PX};
use super::similarity::{Tally, nearness};
use super::text::runs::{Passage, Run, rewrapped_lists};
use crate::Match;
use crate::bounds::{Bounds, BoxIndex, Shift};
use crate::capture::Word;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::counts;

pub(super) struct Graphics {
    pub(super) faults: Vec<Fault>,
    /// Whether the screenshot has straight edges.
    pub(super) has_shapes: bool,
    /// How alike the edges and marks are, and how alike the colours.
    pub(super) shapes: Tally,
    pub(super) colours: Tally,
}

/// What the text checks have found.
pub(super) struct Text<'a> {
    /// The boxes to paint out of the screenshot, and out of the render.
    pub(super) boxes: [Vec<Bounds>; 2],
    /// The screenshot's text that the page lacks.
    pub(super) missing: &'a [Bounds],
    pub(super) drift: &'a Drift,
    pub(super) runs: &'a [Run],
    pub(super) passages: &'a [Passage],
}

/// One picture as it was read. All its lengths are in its sheet's pixels.
struct Side {
    sheet: Sheet,
    /// To the other picture.
    drift: Drift,
    edges: Vec<Edge>,
    edge_index: BoxIndex,
    marks: Vec<Mark>,
    mark_index: BoxIndex,
    /// The thumbs and tracks of boxes that scroll.
    scrollbars: Vec<Bounds>,
}

struct Sides<'a> {
    renderings: &'a Renderings,
    /// The screenshot's side, and the page's.
    theirs: Side,
    ours: Side,
    /// The pictures' pixels to one of a sheet's.
    shrink: i32,
    /// How far something may be from where its neighbours put it.
    tolerance: i32,
    text: &'a Text<'a>,
    /// The page's words and the runs, by their boxes in the render.
    words: BoxIndex,
    runs: BoxIndex,
    /// The runs by their boxes in the screenshot, and the lines that were read there.
    source_runs: BoxIndex,
    lines: BoxIndex,
    /// Where small boxes have wrapped to other rows, in the screenshot and in the render.
    rewrapped: Vec<[Bounds; 2]>,
}

pub(super) fn check(renderings: &Renderings, text: &Text) -> Graphics {
    let Renderings { source, page, mode, .. } = renderings;
    let shrink = (source.scale + 0.25) as i32;
    let sheet = |picture, boxes| {
        Sheet::new(picture, boxes, shrink, source.scale / f64::from(shrink), source.lossy)
    };
    let theirs = Side::new(sheet(&source.pixels, &text.boxes[0]), text.drift.shrunk(shrink));
    let ours = Side::new(sheet(&page.render, &text.boxes[1]), text.drift.reversed().shrunk(shrink));
    let tolerance = theirs.sheet.px(if *mode == Match::Exact { EXACT_PX } else { LAYOUT_PX });
    let (words, runs) = (page.word_index(), BoxIndex::new(text.runs.iter().map(|run| run.render)));
    let lines = BoxIndex::new(renderings.reading.lines.iter().map(|line| line.bounds));
    let rewrapped = rewrapped_lists(renderings, text.runs, text.passages);
    let source_runs = BoxIndex::new(text.runs.iter().map(|run| run.source));
    let sides = Sides {
        source_runs,
        rewrapped,
        lines,
        renderings,
        theirs,
        ours,
        shrink,
        tolerance,
        text,
        words,
        runs,
    };

    let (mut shapes, mut colours) = (Tally::default(), Tally::default());
    let pairing = Pairing::new(&sides);
    let mut faults = boxes::check(&sides, &pairing);
    let (outlines, suspects) = outlines::check(&sides, &pairing, &mut shapes);
    let mut surfaces = surfaces::check(&sides, suspects, &mut colours);
    let patches = patches::check(&sides, &|part| {
        let parts = faults.iter().chain(&outlines).chain(&surfaces).flat_map(|it| &it.parts);
        parts.map(|it| it.source.grow(2, 2)).any(|it| it.touches(part.source))
    });
    surfaces.extend(patches);
    // The details of a missing picture and the outline of a missing badge are no further faults.
    let is_told = |part: &Part| {
        let is_same = |it: &Part| {
            2 * it.source.clip(part.source).area() >= it.source.union(part.source).area()
        };
        surfaces.iter().any(|it| {
            it.kind == Kind::Region && it.covers(part.source) || it.parts.iter().any(is_same)
        })
    };

    faults.extend(icons::check(&sides, &mut shapes, &is_told));
    // The track of a switch that the page has as a check box is no further fault.
    let is_explained =
        |part: &Part| faults.iter().any(|it| it.changes_meaning && it.covers(part.source));
    surfaces.retain(|own| !own.parts.iter().all(is_explained));
    let is_in_picture =
        |part: &Part| surfaces.iter().any(|it| it.kind == Kind::Region && it.covers(part.source));
    // The border of a box of the wrong size is in the wrong place for that reason.
    let resized: Vec<String> = (faults.iter().filter(|it| it.kind == Kind::Size))
        .flat_map(|it| it.parts.iter().map(|part| part.selector.clone()))
        .collect();
    let has_cause = |part: &Part| is_in_picture(part) || resized.contains(&part.selector);
    faults.extend(outlines.into_iter().filter(|own| !own.parts.iter().all(has_cause)));
    faults.extend(surfaces);
    let is_told = |source| faults.iter().any(|it| !it.is_slight && it.covers(source));
    faults.extend(bullets::check(&sides, &is_told));
    let is_told = |part: &Part| {
        let mut parts = faults.iter().filter(|it| !it.is_slight).flat_map(|it| &it.parts);
        parts.any(|it| it.source.grow(4, 4).touches(part.source) || it.render.touches(part.render))
    };
    faults.extend(tints::check(&sides, &is_told));
    faults.iter_mut().for_each(|it| it.is_slight = it.is_slight || sides.has_little_ink(it));
    faults.extend(corners::check(&sides, &pairing));
    let is_long = |edge: &Edge| {
        edge.track.length() >= sides.theirs.sheet.px(40) && edge.profile.calm == [true; 2]
    };
    Graphics { faults, has_shapes: sides.theirs.edges.iter().any(is_long), shapes, colours }
}

impl Side {
    fn new(sheet: Sheet, drift: Drift) -> Self {
        let (edges, marks) = (edges::find(&sheet), marks::find(&sheet));
        let edge_index = BoxIndex::new(edges.iter().map(|edge| edge.track.bounds()));
        let mark_index = BoxIndex::new(marks.iter().map(|mark| mark.bounds));
        let mut side =
            Self { sheet, drift, edges, edge_index, marks, mark_index, scrollbars: Vec::new() };
        side.scrollbars = side.edges.iter().filter_map(|edge| side.scrollbar_from(edge)).collect();
        side
    }

    /// The room of a scrollbar, if an edge is the left side of a narrow, upright, grey bar with
    /// another edge or the end of the canvas close to its right.
    fn scrollbar_from(&self, edge: &Edge) -> Option<Bounds> {
        let (track, px) = (edge.track, |css| self.sheet.px(css));
        let is_thin = edge.profile.line > edge.profile.step() && edge.profile.thickness >= px(3);
        let colour = if is_thin { edge.profile.ink } else { edge.profile.sides[1] };
        if !track.upright
            || track.length() < px(24)
            || colour.chroma() > 16
            || edge.profile.strength() < 16
        {
            return None;
        }
        let beside = || {
            self.edges_in(Bounds::new(track.at + 3, track.from, track.at + px(20), track.to))
                .filter(|it| it.track.upright)
        };
        let has_other_side = is_thin
            || beside().any(|it| {
                (it.track.length() - track.length()).abs() <= 4 && it.track.at <= track.at + px(14)
            });
        let ends_box = track.at + px(20) >= self.sheet.bounds().right
            || beside().any(|it| it.track.length() > track.length() + px(8));
        let room = Bounds::new(
            track.at - px(6),
            track.from - px(20),
            track.at + px(16),
            track.to + px(20),
        );
        let whole = self
            .edges_in(room)
            .map(|it| it.track.bounds())
            .filter(|it| it.height() > it.width() && it.left < track.at);
        (has_other_side && ends_box).then(|| whole.fold(room, Bounds::union))
    }

    /// Where the other sheet should have a box of this one, by the nearest text.
    fn expected(&self, bounds: Bounds) -> Bounds {
        bounds.shift(self.drift.leeway(bounds).likeliest)
    }

    /// The same, with all that lies between that place and its own column. What is set flush right stays
    /// there, however long the text before it is.
    fn expected_band(&self, bounds: Bounds) -> Bounds {
        let there = self.expected(bounds);
        there.union(Bounds { left: bounds.left, right: bounds.right, ..there })
    }

    fn edges_in(&self, area: Bounds) -> impl Iterator<Item = &Edge> {
        self.edge_index.touching(area).map(|index| &self.edges[index])
    }

    /// The mark that has exactly these bounds.
    fn mark_with(&self, bounds: Bounds) -> Option<usize> {
        self.marks_in(bounds).find(|&it| self.marks[it].bounds == bounds)
    }

    fn marks_in(&self, area: Bounds) -> impl Iterator<Item = usize> {
        self.mark_index.touching(area)
    }
}

impl Sides<'_> {
    /// The screenshot's side, and the page's.
    fn both(&self) -> [&Side; 2] {
        [&self.theirs, &self.ours]
    }

    /// A box of a sheet, in its picture's pixels.
    fn enlarged(&self, Bounds { left, top, right, bottom }: Bounds) -> Bounds {
        let by = self.shrink;
        Bounds::new(left * by, top * by, right * by, bottom * by)
    }

    fn part(&self, source: Bounds, render: Bounds) -> Part {
        let render = self.enlarged(render);
        Part::new(self.enlarged(source), render, self.renderings.selector_at(render))
    }

    /// Whether the pixels refute a finding about a part, or cannot bear it out.
    fn is_refuted(&self, part: &Part) -> bool {
        self.is_rewrapped(part)
            || super::refutation::looks_the_same(self.renderings, Kind::Region, part)
    }

    /// Whether a part lies among boxes that have wrapped to other rows. There the same place has another
    /// box in each picture.
    fn is_rewrapped(&self, part: &Part) -> bool {
        self.rewrapped
            .iter()
            .any(|[source, render]| source.contains(part.source) || render.contains(part.render))
    }

    /// How far two colours are apart. Compression keeps brightness, and smears hue.
    fn apart(&self, a: Colour, b: Colour) -> u8 {
        if self.theirs.sheet.lossy && a.distance(b) < 16 {
            a.smeared_distance(b, 3)
        } else {
            a.distance(b)
        }
    }

    fn nearness(&self, shift: Shift) -> f32 {
        nearness(shift, self.theirs.sheet.px(LAYOUT_PX))
    }

    /// Whether the other picture may end before the place where it would have a box.
    fn is_out_of_view(&self, side: &Side, bounds: Bounds) -> bool {
        let is_ours = std::ptr::eq(side, &self.ours);
        let other = if is_ours { &self.theirs } else { &self.ours }.sheet.bounds();
        let leeway = side.drift.leeway(bounds);
        let margin = if self.renderings.mode == Match::Exact {
            0
        } else if bounds.width() > 4 * bounds.height() || is_ours {
            self.tolerance
        } else {
            self.tolerance / 4
        };
        // An icon that the page's text has pushed out of the window is missing all the same.
        bounds.middle() + leeway.most.y.max(0) + margin >= other.bottom
            || bounds.centre() + if is_ours { leeway.likeliest.x } else { 0 } >= other.right
    }

    /// Whether something of the page's sheet is so far from its place that this alone is a fault.
    fn is_far(&self, miss: Shift, render: Bounds) -> bool {
        let (allowed, slack) = match self.renderings.mode {
            Match::Exact => (self.tolerance, 0),
            Match::Layout => (2 * self.tolerance, self.text_slack(render, true).unwrap_or(0)),
        };
        miss.x.abs() > allowed + slack || miss.y.abs() > allowed
    }

    /// Whether the page has a symbol, set as text, at the place of a shape of the screenshot's sheet.
    /// Each font draws a symbol in its own size and weight.
    fn has_symbol_for(&self, source: Bounds) -> bool {
        let there = self.enlarged(self.theirs.expected(source));
        let mut words = self.words.touching(there).map(|it| &self.renderings.page.words[it]);
        words.any(|it| {
            !it.text.contains(counts)
                && 5 * it.bounds.height() >= 3 * there.height().max(there.width())
        })
    }

    /// The page's words that touch a mark of its sheet.
    fn words_at(&self, mark: &Mark) -> impl Iterator<Item = &Word> {
        self.words.touching(self.enlarged(mark.bounds)).map(|it| &self.renderings.page.words[it])
    }

    /// Whether a box of the page's sheet lies along a field or a button.
    fn is_around_field(&self, bounds: Bounds) -> bool {
        let near = self.enlarged(bounds.grow(self.tolerance / 2, self.tolerance / 2));
        self.renderings
            .page
            .elements
            .iter()
            .any(|it| it.control && it.tag != "a" && it.bounds.touches(near))
    }

    /// Whether a box of the page's sheet is about that of an element which has a border and is or holds a control.
    fn is_around_outlined_field(&self, bounds: Bounds) -> bool {
        let element = self.renderings.page.element_at(self.enlarged(bounds));
        element.is_some_and(|it| it.outlined) && self.is_around_field(bounds)
    }

    /// How much of a box's width or height another font can account for. `None` for a height that
    /// follows from several rows of text, which are measured themselves.
    fn text_slack(&self, render: Bounds, is_width: bool) -> Option<i32> {
        let (render, runs) = (self.enlarged(render), self.text.runs);
        if !is_width {
            let inside: Vec<&Run> = self.runs.touching(render).map(|it| &runs[it]).collect();
            let rows = |side: fn(&Run) -> Bounds| {
                inside.iter().all(|it| side(it).same_row(side(inside[0])))
            };
            let is_rewrapped = |it: &Passage| {
                it.render.gap_down(render) < 0
                    && (it.render.height() - it.source.height()).abs() > 8 * self.shrink
            };
            return (rows(|it| it.render)
                && rows(|it| it.source)
                && !self.text.passages.iter().any(is_rewrapped))
            .then_some(0);
        }
        let band = Bounds { left: 0, right: self.renderings.source.bounds().right, ..render };
        let level: Vec<&Run> = self.runs.touching(band).map(|it| &runs[it]).collect();
        let pushed = |own: &&Run| {
            let row = self.runs.touching(Bounds {
                top: own.render.middle(),
                bottom: own.render.middle() + 1,
                ..band
            });
            row.map(|it| (runs[it].render.width() - runs[it].source.width()).abs()).sum::<i32>()
        };
        Some(level.iter().map(pushed).max().unwrap_or(0) / self.shrink)
    }
}
