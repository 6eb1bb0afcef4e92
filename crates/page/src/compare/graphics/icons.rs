//! Reports the marks that are missing, extra or plainly other.

use super::drawing::{Drawing, OTHER_THING, SAME_DRAWING};
use super::likeness::{Difference, Found, compare, is_icon};
use super::marks::Mark;
use super::notable::{is_notable, seen_whole};
use super::partners::{self, Partners};
use super::traces::is_in_pixels;
use super::{Side, Sides, Tally, icon_faults, pointer, stand_ins, strips, switches};
use crate::Match;
use crate::bounds::Bounds;
use crate::capture::Word;
use crate::fault::{Fault, Part};
use crate::lettering::Way;

/// In CSS pixels: the size from which two copies of an icon have the same drawing, wherever they lie.
const CLEAR: i32 = 14;
/// The least unlikeness of an arrow and one that points elsewhere.
const TURNED: f32 = 0.06;

/// Two icons that differ in nothing, unless in their drawing.
struct Icons {
    source: Bounds,
    render: Bounds,
    wanted: Drawing,
    seen: Drawing,
    /// Whether the page's is a character.
    is_glyph: bool,
}

pub(super) fn check(
    sides: &Sides,
    tally: &mut Tally,
    is_told: &dyn Fn(&Part) -> bool,
) -> Vec<Fault> {
    let mut partners = partners::in_place(sides);
    let mut lacking = [0, 1].map(|own| lacking(sides, &partners, own));
    if let Some(pointer) = pointer::among(sides, &lacking[0]) {
        lacking[0].retain(|&it| it != pointer);
    }
    partners::add_strays(sides, &mut partners);

    let mut found = stand_ins::explain(sides, &partners, &lacking);
    tally.add(found.len() as f32, 0.0);
    found.extend(compare_partners(sides, &partners, &lacking[0], tally));
    found.retain(|it| {
        let part = sides.part(it.source, it.render);
        let mut words =
            sides.words.touching(part.render).map(|it| &sides.renderings.page.words[it]);
        // Brackets and quotes fall into other marks in each font.
        let is_punctuation = |word: &Word| {
            word.text.len() > 1
                && word.text.chars().all(|it| it.is_ascii_punctuation())
                && 2 * word.bounds.height() > part.source.height()
        };
        !words.any(|it| it.lacks_glyph || is_punctuation(it))
            && !is_told(&part)
            && !sides.is_refuted(&part)
    });
    switches::explain(sides, &partners, &mut found);
    strips::explain(sides, &partners, &mut found);
    found.extend(strips::overfull(sides, &partners, &found));
    icon_faults::describe(sides, found)
}

/// The marks of the screenshot's sheet (0) or the page's (1) that the other has nothing for.
fn lacking(sides: &Sides, partners: &Partners, own: usize) -> Vec<usize> {
    let (side, other) = (sides.both()[own], sides.both()[1 - own]);
    let is_taken = |it: usize| {
        partners[1 - own][it]
            .is_some_and(|mate| 10 * other.marks[it].size() < 14 * side.marks[mate].size())
    };
    let with_frame = |mark: &Mark| {
        let is_around = |&it: &usize| side.marks[it].bounds.grow(-2, -2).contains(mark.bounds);
        let mut frames = side.marks_in(mark.bounds).filter(is_around);
        frames.find_map(|it| Some(side.marks[it].shift_to(&other.marks[partners[own][it]?])))
    };
    let lacks = |&it: &usize| {
        partners[own][it].is_none()
            && is_notable(sides, side, &side.marks[it])
            && !(own == 0 && sides.has_symbol_for(side.marks[it].bounds))
            && !(own == 1 && is_in_photograph(sides, &side.marks[it]))
            && !is_in_pixels(
                sides,
                side,
                other,
                &side.marks[it],
                with_frame(&side.marks[it]),
                &is_taken,
            )
            && !sides.has_pixels_of(side, &side.marks[it])
            && !(own == 1 && sides.has_fill_of_badge(&side.marks[it]))
    };
    (0..side.marks.len()).filter(lacks).collect()
}

/// `lacking` has the screenshot's marks that the page has nothing for in their places.
fn compare_partners(
    sides: &Sides,
    partners: &Partners,
    lacking: &[usize],
    tally: &mut Tally,
) -> Vec<Found> {
    let Sides { theirs, ours, .. } = sides;
    let paired = partners[0]
        .iter()
        .enumerate()
        .filter_map(|(own, mate)| Some((own, &theirs.marks[own], &ours.marks[(*mate)?])));
    let (mut found, mut icons) = (Vec::new(), Vec::new());
    for (index, wanted, seen) in
        paired.filter(|it| is_notable(sides, theirs, it.1) && seen_whole(ours, it.2))
    {
        let (source, render, shift) = (wanted.bounds, seen.bounds, wanted.shift_to(seen));
        let miss = theirs.drift.leeway(source).miss(shift);
        let is_far = miss.x.abs().max(miss.y.abs()) > sides.tolerance;
        let difference = match is_far {
            true => {
                (lacking.contains(&index) && sides.is_far(miss, render) && !has_twin(theirs, index))
                    .then_some(Difference::Moved(miss))
            }
            false => compare(sides, wanted, seen),
        };
        let difference = difference.filter(|it| match *it {
            Difference::Colour(a, b) => !sides.has_pixels_within(theirs, wanted, a.distance(b) / 2),
            Difference::Size(..) | Difference::Scale(..) | Difference::Border(_) => {
                !sides.has_pixels_of(theirs, wanted)
            }
            _ => true,
        });
        let drawings = (Drawing::of(&theirs.sheet, wanted), Drawing::of(&ours.sheet, seen));
        let likeness = 1.0 - drawings.0.unlikeness(&drawings.1);
        let may_be_turned =
            !is_far && 1.0 - likeness > TURNED && !wanted.is_frame && !seen.is_frame;
        let turned = may_be_turned.then(|| other_ways(sides, source, render)).flatten();
        let difference = turned.map(Difference::Turned).or(difference);
        let is_alike = matches!(difference, None | Some(Difference::Scale(..)));
        tally.add(1.0, if is_alike { likeness * sides.nearness(shift) } else { 0.3 });
        found.extend(difference.map(|difference| Found { difference, source, render }));
        if is_alike && !is_far && is_icon(sides, wanted, seen) {
            let is_glyph = sides.words_at(seen).next().is_some();
            icons.push(Icons { source, render, wanted: drawings.0, seen: drawings.1, is_glyph });
        }
    }
    found.extend(icons.iter().filter_map(|own| {
        let difference = other_drawing(sides, own, &icons)?;
        Some(Found { difference, source: own.source, render: own.render })
    }));
    found
}

/// Whether the page's icon shows another thing. One drawing that stands for several different icons is a
/// placeholder, however like it is to one of them.
fn other_drawing(sides: &Sides, own: &Icons, all: &[Icons]) -> Option<Difference> {
    let Icons { source, render, wanted, seen, is_glyph } = own;
    let unlikeness = wanted.unlikeness(seen);
    let stood_for = || {
        let copies = all.iter().filter(|it| {
            let sizes = [Bounds::width, Bounds::height].map(|side| side(it.render) - side(*render));
            it.seen.unlikeness(seen) <= SAME_DRAWING && sizes.iter().all(|by| by.abs() <= 1)
        });
        copies.map(|it| &it.wanted)
    };
    let is_reused = || stood_for().any(|it| it.unlikeness(wanted) > 4.0 * SAME_DRAWING);
    // Round icons are all much like a ring, but three of them differ from each other all the same.
    let is_reused_widely = || {
        let differ = |a: &Drawing, b: &Drawing| a.unlikeness(b) > 2.0 * SAME_DRAWING;
        let others: Vec<&Drawing> = stood_for().filter(|it| differ(it, wanted)).take(16).collect();
        source.width().min(source.height()) >= sides.theirs.sheet.px(CLEAR)
            && others.iter().any(|a| others.iter().any(|b| differ(a, b)))
    };
    let limit = if sides.renderings.mode == Match::Exact { OTHER_THING / 2.0 } else { OTHER_THING };
    if unlikeness > limit / 2.0 && is_reused() || unlikeness > SAME_DRAWING && is_reused_widely() {
        return Some(Difference::Placeholder);
    }
    (unlikeness > limit && !is_glyph).then_some(Difference::Drawing)
}

/// The ways that the screenshot's icon and the page's point, if both are arrows or chevrons and they differ.
fn other_ways(sides: &Sides, source: Bounds, render: Bounds) -> Option<[Way; 2]> {
    let wanted = Way::at(&sides.renderings.source.pixels, sides.enlarged(source))?;
    let seen = Way::at(&sides.renderings.page.render, sides.enlarged(render))?;
    (wanted != seen).then_some([wanted, seen])
}

/// Whether a mark of the page is a detail of a large `<img>`, which is compared as a whole.
fn is_in_photograph(sides: &Sides, mark: &Mark) -> bool {
    let (renderings, bounds) = (sides.renderings, sides.enlarged(mark.bounds));
    renderings.page.element_at(bounds).is_some_and(|it| it.tag == "img")
        && !renderings.is_in_logo(bounds)
}

/// Whether a mark stands in a row of its like. Such a row pairs off by one when it moves a little.
fn has_twin(side: &Side, index: usize) -> bool {
    let own = side.marks[index].bounds;
    side.marks_in(own.grow(own.width(), 0)).filter(|&it| it != index).any(|it| {
        let other = side.marks[it].bounds;
        (other.width() - own.width()).abs().max((other.height() - own.height()).abs()) <= 1
    })
}
