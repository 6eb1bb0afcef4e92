//! The sizes of the page's boxes, from where the screenshot has the edges of each.

use super::edges::{Profile, Track};
use super::pairing::{Link, Pairing};
use super::{Side, Sides, fill_width};
use crate::Match;
use crate::bounds::{Bounds, Shift, clusters};
use crate::capture::{Capture, Element};
use crate::compare::text::MARKED;
use crate::compare::text::runs::Run;
use crate::fault::{Fault, Kind, Part};

/// How far a size may be off: in CSS pixels, and in percent of it on top of that.
const WIDTH: (i32, i32) = (10, 6);
const HEIGHT: (i32, i32) = (4, 10);
/// How far the filled part of a bar may be off: in CSS pixels, or in percent of the whole bar.
const GAUGE: (i32, i32) = (8, 10);
const THICKEST_GAUGE: i32 = 20;
/// In CSS pixels: how much the default width of a field differs between systems.
const FIELD: i32 = 16;
/// In CSS pixels. A box smaller than this, and than twice this in the screenshot, is measured as a mark.
const SMALLEST: i32 = 32;
/// In CSS pixels. A narrower bar is easily confused with the bars beside it, and its width is not measured.
const THINNEST: i32 = 12;
/// In CSS pixels: the shortest edge that is reported for its place.
const SHORTEST_STRAY: i32 = 48;

struct Resized {
    element: usize,
    is_width: bool,
    /// In the sheets' pixels: the screenshot's box, and the page's.
    source: Bounds,
    render: Bounds,
}

pub(super) fn check(sides: &Sides, pairing: &Pairing) -> Vec<Fault> {
    let (renderings, page) = (sides.renderings, &sides.renderings.page);
    let mut resized: Vec<Resized> = Vec::new();
    for (element, own) in page.elements.iter().enumerate().filter(|it| it.1.painted || it.1.picture)
    {
        let render = own.bounds.shrunk(sides.shrink);
        for is_width in [true, false] {
            let is_its_box = |source: &Bounds| {
                holds_its_text(sides, element, *source, is_width)
                    && (track_of(page, own).is_some()
                        || has_its_flanks(sides, render, *source, is_width))
                    && !sides.is_refuted(&sides.part(*source, render))
                    && !(is_width && is_one_of_strip(page, own, sides.enlarged(*source)))
                    && if is_width {
                        !takes_in_a_gap(sides, render, *source)
                    } else {
                        is_borne_out_by_text(sides, render, *source)
                    }
                    && !(own.picture && sides.has_copy_of(render))
            };
            let resized_by = |moved| other_size(sides, own, moved, is_width).filter(is_its_box);
            let by_fill = || {
                let is_filled = is_width && own.painted && !own.picture;
                is_filled
                    .then(|| fill_width::moved_ends(sides, render, track_of(page, own).is_some()))?
                    .and_then(resized_by)
            };
            let by_edges = moved_ends(sides, pairing, render, is_width).and_then(resized_by);
            let Some(source) = by_edges.or_else(by_fill) else { continue };
            let change = |it: &Resized| extent(it.render, is_width) - extent(it.source, is_width);
            let own = Resized { element, is_width, source, render };
            // What fills a box of the wrong size, or takes the room that it leaves, has the same cause.
            let shares_cause = |it: &Resized| {
                it.is_width == is_width
                    && it.render.grow(2, 2).touches(render)
                    && (change(it).abs() - change(&own).abs()).abs() <= 4
            };
            if !resized.iter().rev().take(64).any(shares_cause) {
                resized.push(own);
            }
        }
    }
    let mut groups: Vec<Vec<&Resized>> = Vec::new();
    for own in &resized {
        let sizes = |it: &Resized| [it.source, it.render].map(|bounds| extent(bounds, it.is_width));
        let is_alike = |it: &&mut Vec<&Resized>| {
            it[0].is_width == own.is_width
                && (0..2).all(|side| (sizes(it[0])[side] - sizes(own)[side]).abs() <= 2)
        };
        match groups.iter_mut().rev().take(64).find(is_alike) {
            Some(group) => group.push(own),
            None => groups.push(vec![own]),
        }
    }
    let part = |it: &&Resized| {
        // The other side of the box has gone where its text has.
        let Shift { x, y } = sides.ours.drift.leeway(it.render).likeliest;
        let aside = if it.is_width { Shift { x: 0, y } } else { Shift { x, y: 0 } };
        Part::new(
            sides.enlarged(it.source.shift(aside)),
            sides.enlarged(it.render),
            &page.elements[it.element].selector,
        )
    };
    let describe = |group: &Vec<&Resized>| {
        let message = |first: usize| {
            let Part { source, render, .. } = part(&group[first]);
            let [wanted, seen] = [source, render].map(|it| page.css(extent(it, group[0].is_width)));
            let way = if group[0].is_width { "wide" } else { "high" };
            format!(
                "The box at {}{} is {seen} px {way}, and {wanted} px in the reference",
                renderings.place(render),
                renderings.around(render)
            )
        };
        Fault::for_each(Kind::Size, group.iter().map(part).collect(), message)
    };
    let mut faults: Vec<Fault> = groups.iter().flat_map(describe).collect();
    faults.extend(strays(sides, pairing, &resized));
    faults
}

fn extent(bounds: Bounds, is_width: bool) -> i32 {
    if is_width { bounds.width() } else { bounds.height() }
}

/// The link of the page's edge that runs along one side of a box.
pub(super) fn link_along(sides: &Sides, pairing: &Pairing, side: Track) -> Option<Link> {
    let near = sides.ours.edge_index.touching(side.bounds().grow(2, 2));
    let along = near.filter(|&it| {
        let track = sides.ours.edges[it].track;
        track.upright == side.upright && 5 * track.overlap(side) >= 2 * side.length()
    });
    let parts = along
        .flat_map(|it| &pairing.taken[1][it])
        .filter(|(_, part)| 5 * part.overlap(side) >= 2 * side.length());
    parts.max_by_key(|(_, part)| part.overlap(side)).map(|(link, _)| pairing.links[*link])
}

/// The box of a bar's track, if an element is the part of it that is filled.
fn track_of(page: &Capture, element: &Element) -> Option<Bounds> {
    let (own, track) = (element.bounds, page.elements[element.parent?].bounds);
    let is_filling = page.elements[element.parent?].painted
        && (own.left, own.top, own.bottom) == (track.left, track.top, track.bottom)
        && own.right < track.right;
    (is_filling && page.css(own.height()) <= THICKEST_GAUGE && track.width() >= 6 * own.height())
        .then_some(track)
}

/// Whether an element is one of a row of like bars or small buttons, and a box of the screenshot may take
/// in several of them.
fn is_one_of_strip(page: &Capture, element: &Element, source: Bounds) -> bool {
    const FEWEST_BARS: usize = 3;
    let own = element.bounds;
    let is_like = |it: &&Element| {
        it.parent == element.parent
            && it.bounds.same_row(own)
            && (it.bounds.width() - own.width()).abs() <= 2
    };
    own.width() < page.px(if source.width() >= 2 * own.width() { SMALLEST } else { THINNEST })
        && page.elements.iter().filter(is_like).nth(FEWEST_BARS - 1).is_some()
}

/// The two ends of a box's width or height.
pub(super) fn ends_of(Bounds { left, top, right, bottom }: Bounds, is_width: bool) -> [Track; 2] {
    match is_width {
        true => [left, right].map(|at| Track { upright: true, at, from: top, to: bottom }),
        false => [top, bottom].map(|at| Track { upright: false, at, from: left, to: right }),
    }
}

/// How far each end of a box of the page's sheet is from the screenshot's edge that it was paired with.
fn moved_ends(
    sides: &Sides,
    pairing: &Pairing,
    render: Bounds,
    is_width: bool,
) -> Option<[i32; 2]> {
    let (sheet, Bounds { left, right, .. }) = (&sides.ours.sheet, render);
    let (ends, flanks) = (ends_of(render, is_width), ends_of(render, !is_width));
    let limit = extent(sides.theirs.sheet.bounds(), is_width);
    let links = ends.map(|side| link_along(sides, pairing, side));
    // A side at the edge of the canvas is there in both pictures, unless the box is only cut off.
    let moved = |end: usize| {
        links[end]
            .map(|link| link.across)
            .or((ends[end].at <= 0 || is_width && ends[end].at == limit).then_some(0))
    };
    // A bar or a pill has no straight ends, but its flanks have its length.
    let by_flanks = || {
        let moved = |side: Track| {
            let [theirs, ours] = link_along(sides, pairing, side)?.ends;
            let is_only = pairing.taken[0][theirs].len() == 1 && pairing.taken[1][ours].len() == 1;
            let (wanted, seen) = (sides.theirs.edges[theirs].track, sides.ours.edges[ours].track);
            let is_own = (side.length() - seen.length()).abs() <= extent(render, !is_width) + 4;
            (is_only && is_own).then_some([seen.from - wanted.from, seen.to - wanted.to])
        };
        // A bar across the top or the bottom of the screenshot has only one flank.
        let is_outermost =
            |side: Track| side.at <= 0 || side.at >= sides.theirs.sheet.bounds().bottom - 1;
        let spans_canvas = |it: [i32; 2]| left - it[0] <= 3 && right - it[1] >= limit - 3;
        let (first, second) = match flanks.map(|side| (moved(side), is_outermost(side))) {
            [(Some(first), _), (Some(second), _)] => (first, second),
            [(Some(it), _), (None, true)] | [(None, true), (Some(it), _)] if spans_canvas(it) => {
                (it, it)
            }
            _ => return None,
        };
        let is_bar = is_width && render.height() > 2 && render.height() <= sheet.px(60);
        // Rounder corners shorten a flank equally at both ends.
        let is_rounding = (first[0] + first[1]).abs() <= 3 && 2 * first[0].abs() <= render.height();
        (is_bar && !is_rounding && (0..2).all(|end| (first[end] - second[end]).abs() <= 3))
            .then_some(first)
    };
    moved(0).zip(moved(1)).map(<[i32; 2]>::from).or_else(by_flanks)
}

/// The screenshot's box for an element whose ends have `moved`, if its width or height is plainly another.
fn other_size(sides: &Sides, element: &Element, moved: [i32; 2], is_width: bool) -> Option<Bounds> {
    let render = element.bounds.shrunk(sides.shrink);
    let (sheet, Bounds { left, top, right, bottom }) = (&sides.ours.sheet, render);
    let ends = ends_of(render, is_width);
    let source = match is_width {
        true => Bounds { left: left - moved[0], right: right - moved[1], ..render },
        false => Bounds { top: top - moved[0], bottom: bottom - moved[1], ..render },
    };
    let (fixed, percent) = if is_width { WIDTH } else { HEIGHT };
    let is_field =
        ["input", "select", "textarea"].contains(&&*element.tag) && render.width() < sheet.px(220);
    let fixed = fixed + if is_field && is_width { FIELD } else { 0 };
    let track = track_of(&sides.renderings.page, element);
    let allowed = match sides.renderings.mode {
        Match::Exact => sides.tolerance,
        Match::Layout if is_width && track.is_some() => {
            sheet.px(GAUGE.0).max(track.unwrap_or_default().width() / sides.shrink * GAUGE.1 / 100)
        }
        Match::Layout => {
            let by_font = sides.text_slack(render, is_width)?;
            let is_one_of_grid = is_width && has_sibling_as_wide(sides, element, source.width());
            sheet.px(fixed)
                + extent(source, is_width) * percent / 100
                + if is_one_of_grid { 0 } else { by_font }
        }
    };
    let is_other = (moved[1] - moved[0]).abs() > allowed && !source.is_empty();
    let is_mark = sides.renderings.mode == Match::Layout
        && track.is_none()
        && (render.width().max(render.height()) < sheet.px(SMALLEST)
            || is_width && render.width() < sheet.px(THINNEST))
        && extent(source, is_width) < 2 * sheet.px(SMALLEST);
    // In a row of like boxes, one end may have been paired with a neighbour's.
    let fits_after = |by: i32| {
        ends.iter().all(|&end| sides.has_like_at(&sides.ours, end, &[end.shift_of(0, -by)]))
    };
    let is_refuted = || {
        ends.iter().all(|&end| is_in_both(sides, end))
            || [0, moved[0], moved[1]].into_iter().any(fits_after)
    };
    // The screenshot's last row, or a frame along it, is no end of a box that it cuts off.
    let is_cut = !is_width
        && render.height() < sheet.px(2 * SMALLEST)
        && source.bottom.max(bottom) >= sides.theirs.sheet.bounds().bottom - sheet.px(2);
    (is_other && !is_mark && !is_cut && !is_refuted()).then_some(source)
}

/// Whether a like element beside, above or below one has the width that it should have itself. No font sets that width.
fn has_sibling_as_wide(sides: &Sides, element: &Element, width: i32) -> bool {
    sides.renderings.page.elements.iter().any(|it| {
        (it.parent, &it.tag) == (element.parent, &element.tag)
            && (it.bounds.same_row(element.bounds) || it.bounds.left == element.bounds.left)
            && (it.bounds.width() / sides.shrink - width).abs() <= 2
    })
}

/// Whether a box of the screenshot holds the text of an element, and no neighbour's. Among like boxes,
/// an end is easily paired with that of the next box.
fn holds_its_text(sides: &Sides, element: usize, source: Bounds, is_width: bool) -> bool {
    let (page, runs) = (&sides.renderings.page, sides.text.runs);
    let (render, source) = (page.elements[element].bounds, sides.enlarged(source));
    let is_own =
        |run: &Run| page.ancestors(page.holders[run.holder].element).any(|it| it == element);
    let is_between_ends = |text: Bounds| match is_width {
        true => (source.left..source.right).contains(&text.centre()),
        false => (source.top..source.bottom).contains(&text.middle()),
    };
    let own: Vec<&Run> =
        sides.runs.touching(render).map(|it| &runs[it]).filter(|it| is_own(it)).collect();
    let Some(Shift { x, y }) = own.first().map(|it| -it.shift()) else { return true };
    let there = source.shift(if is_width { Shift { x: 0, y } } else { Shift { x, y: 0 } });
    let is_neighbours = |run: &Run| {
        there.holds_centre_of(run.source) && !render.touches(run.render) && !is_own(run)
    };
    4 * own.iter().filter(|it| is_between_ends(it.source)).count() >= 3 * own.len()
        && !runs.iter().any(is_neighbours)
}

/// Whether a wider box of the screenshot has more upright edges within it than the page's box. One of them is
/// then its real end, and the rest belongs to a neighbour.
fn takes_in_a_gap(sides: &Sides, render: Bounds, source: Bounds) -> bool {
    let within = |side: &Side, whole: Bounds| {
        let inside = whole.grow(-side.sheet.px(HEIGHT.0), 0);
        let is_end = |it: &Track| {
            it.upright
                && (inside.left..inside.right).contains(&it.at)
                && (whole.height() / 2..=3 * whole.height() / 2).contains(&it.length())
        };
        side.edges_in(inside).map(|it| it.track).filter(is_end).count()
    };
    let y = sides.ours.drift.leeway(render).likeliest.y;
    source.width() > render.width()
        && within(&sides.theirs, source.shift(Shift { x: 0, y })) > within(&sides.ours, render)
}

/// Whether the top and the bottom of a box of the screenshot are the nearest edges to the text in it. One
/// that runs through the text is what is left of the letters, and one beyond another belongs to a neighbour.
fn is_borne_out_by_text(sides: &Sides, render: Bounds, source: Bounds) -> bool {
    let inside = sides.runs.touching(sides.enlarged(render)).map(|it| &sides.text.runs[it]);
    let Some(text) = Bounds::around(inside.map(|it| it.source.shrunk(sides.shrink))) else {
        return true;
    };
    let is_nearer_end = |between: Bounds| {
        sides.theirs.edges_in(between).any(|it| {
            let Track { upright, at, from, to } = it.track;
            !upright
                && (between.top..between.bottom).contains(&at)
                && from <= text.left
                && to >= text.right
                && 4 * (it.track.length() - render.width()).abs() <= render.width()
        })
    };
    let margin = sides.theirs.sheet.px(HEIGHT.0);
    let gaps = [
        Bounds { top: source.top + margin, bottom: text.top - 1, ..text },
        Bounds { top: text.bottom + 2, bottom: source.bottom - margin, ..text },
    ];
    // A pill has no straight edge, but its colour ends.
    let leaves_fill = |gap: Bounds| {
        let (sheet, paper) =
            (&sides.theirs.sheet, sides.theirs.sheet.at(text.centre(), text.middle()));
        let other = gap.points().filter(|&(x, y)| sheet.at(x, y).distance(paper) >= MARKED);
        2 * other.count() as i64 > gap.area().max(2 * i64::from(gap.width()))
    };
    source.top < text.top
        && source.bottom >= text.bottom
        && source.height() > text.height() + 2
        && (source.height() < render.height()
            || !gaps.into_iter().any(|it| is_nearer_end(it) || leaves_fill(it)))
}

/// Whether the screenshot has an edge from one end of a box to the other, where the page's box has one.
fn has_its_flanks(sides: &Sides, render: Bounds, source: Bounds, is_width: bool) -> bool {
    /// In CSS pixels: how much the radius of a corner may differ.
    const CORNER: i32 = 12;
    let flanks = |bounds: Bounds| ends_of(bounds, !is_width);
    // How far the ends of the edges along a flank are from the flank's own.
    let insets = |side: &Side, flank: Track, reach: i32| -> Option<i32> {
        let out = flank.shift_of(0, reach);
        let near = side.edges_in(flank.bounds().grow(out.x, out.y)).map(|it| it.track);
        let along = near
            .filter(|it| it.upright == flank.upright && 2 * it.overlap(flank) >= flank.length());
        along.map(|it| (it.from - flank.from).abs().max((it.to - flank.to).abs())).min()
    };
    let corner = sides.ours.sheet.px(CORNER);
    let mut own = flanks(render).into_iter().zip(flanks(source)).filter_map(|(seen, wanted)| {
        let inset = insets(&sides.ours, seen, 2)
            .filter(|&it| it <= corner + extent(render, !is_width) / 2)?;
        Some(
            insets(&sides.theirs, wanted, 2 * sides.tolerance)
                .is_some_and(|it| it <= inset + corner),
        )
    });
    // Only a box that is far from its size can have been confused with its neighbours.
    let [wanted, seen] = [source, render].map(|it| extent(it, is_width));
    4 * wanted.min(seen) >= 3 * wanted.max(seen)
        || (own.clone().next().is_none() || own.any(|it| it))
            && (is_width || has_like_ends(sides, render, source))
}

/// Whether the edges at the top and the bottom of a box of the screenshot are about as long as those of
/// the page's box. If not, one of them belongs to a row around it, or to a badge within it.
fn has_like_ends(sides: &Sides, render: Bounds, source: Bounds) -> bool {
    let lengths = |side: &Side, end: Track| -> Vec<i32> {
        let near = side.edges_in(end.bounds().grow(sides.tolerance, 3)).map(|it| it.track);
        near.filter(|it| !it.upright).map(Track::length).collect()
    };
    ends_of(render, false).into_iter().zip(ends_of(source, false)).all(|(seen, wanted)| {
        let (ours, theirs) = (lengths(&sides.ours, seen), lengths(&sides.theirs, wanted));
        ours.is_empty() || ours.iter().any(|&a| theirs.iter().any(|&b| a.max(b) <= 3 * a.min(b)))
    })
}

/// Whether the screenshot has the very step that the page has across one side of a box. An edge that
/// was too ragged to be found there is paired with some other edge.
fn is_in_both(sides: &Sides, end: Track) -> bool {
    /// Of 255. Compression cannot make a step this large, nor move a colour by half of it.
    const CLEAR: u8 = 48;
    let [wanted, seen] =
        [&sides.theirs, &sides.ours].map(|it| Profile::across(&it.sheet, end, [-1, 1]));
    seen.step() >= CLEAR
        && (0..2).all(|side| wanted.sides[side].distance(seen.sides[side]) < CLEAR / 2)
}

/// Edges that are far from where the text around them puts them, and that no size explains.
fn strays(sides: &Sides, pairing: &Pairing, resized: &[Resized]) -> Vec<Fault> {
    let (renderings, sheet) = (sides.renderings, &sides.theirs.sheet);
    let is_stray = |link: &&Link| {
        let (wanted, seen) = (&sides.theirs.edges[link.ends[0]], &sides.ours.edges[link.ends[1]]);
        sides.is_far(seen.track.shift_of(0, link.miss), seen.track.bounds())
            && wanted.track.length() >= sheet.px(SHORTEST_STRAY)
            && wanted.profile.strength() >= 12
            && wanted.track.bounds().top < sheet.bounds().bottom - sheet.px(4)
            && !sides.has_like_of(&sides.theirs, wanted)
            && !sides.has_like_of(&sides.ours, seen)
            && !resized.iter().any(|it| {
                it.render.grow(sides.tolerance, sides.tolerance).touches(seen.track.bounds())
            })
    };
    let strays: Vec<&Link> = pairing.links.iter().filter(is_stray).collect();
    let boxes = |sheet: usize| -> Vec<Bounds> {
        let side = if sheet == 0 { &sides.theirs } else { &sides.ours };
        strays.iter().map(|link| side.edges[link.ends[sheet]].track.bounds()).collect()
    };
    let (wanted, seen, reach) = (boxes(0), boxes(1), sheet.px(16));
    let fault = |group: Vec<usize>| {
        let around = |boxes: &[Bounds]| Bounds::around(group.iter().map(|&it| boxes[it]));
        let part = sides.part(around(&wanted)?, around(&seen)?);
        let what = if group.len() > 1 { "box" } else { "line or edge" };
        let message = format!(
            "The {what} that the reference has at {} is at {} in yours",
            renderings.place(part.source),
            renderings.place(part.render)
        );
        let is_line = |&it: &usize| {
            let profile = sides.theirs.edges[strays[it].ends[0]].profile;
            profile.line > profile.step()
        };
        // A stretch of a curve that runs level may be paired with another. The end of a bar counts.
        let is_slight = group.iter().all(is_line) && renderings.is_stretch_of_chart(part.render);
        let is_true = !sides.is_refuted(&part);
        is_true.then(|| Fault::new(Kind::Position, message).at(part).slight_if(is_slight))
    };
    clusters(&wanted, |bounds| bounds.grow(reach, reach), |_, _| true)
        .into_iter()
        .filter_map(fault)
        .collect()
}
