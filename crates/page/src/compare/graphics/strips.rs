//! Icons that stand side by side, as in a toolbar. Where they are drawn differently or spaced otherwise, the
//! pairing cannot tell which one is missing or extra. Their number is surer, so the finding gives that.

use super::drawing::{Drawing, SAME_DRAWING};
use super::likeness::{Difference, Found};
use super::marks::Mark;
use super::notable::is_notable;
use super::partners::Partners;
use super::{Side, Sides};
use crate::bounds::Bounds;

/// In CSS pixels: the sizes of such an icon, and the widest gap between two.
const SIZES: std::ops::RangeInclusive<i32> = 7..=48;
const WIDEST_GAP: i32 = 36;
/// More than these in a row are a chart or a pattern.
const MOST: usize = 12;

/// The marks of one strip in each sheet, from left to right.
struct Strip([Vec<usize>; 2]);

/// Replaces each difference that may name the wrong icon of a strip by one about the whole strip.
pub(super) fn explain(sides: &Sides, partners: &Partners, found: &mut Vec<Found>) {
    let mut strips: Vec<Found> = Vec::new();
    found.retain(|own| {
        let (sheet, bounds) = match own.difference {
            Difference::Missing | Difference::Elsewhere(_) | Difference::Replaced => {
                (0, own.source)
            }
            Difference::Extra => (1, own.render),
            _ => return true,
        };
        let strip = Strip::around(sides, partners, sheet, bounds);
        let Some(whole) = strip.filter(|it| !it.is_sure(sides, partners)).map(|it| it.found(sides))
        else {
            return true;
        };
        strips.extend((!strips.contains(&whole)).then_some(whole));
        false
    });
    // What was found about the other icons of such a strip rests on the same pairing.
    found.retain(|own| !strips.iter().any(|it| it.source.contains(own.source)));
    found.append(&mut strips);
}

/// The strips in which the page has an icon too many, where nothing was `found`. An icon without a partner is
/// excused if the screenshot has ink at its place, and among close icons it always has.
pub(super) fn overfull(sides: &Sides, partners: &Partners, found: &[Found]) -> Vec<Found> {
    let mut strips: Vec<Found> = Vec::new();
    for (_, mark) in sides.ours.marks.iter().enumerate().filter(|it| partners[1][it.0].is_none()) {
        let Some(strip) = Strip::around(sides, partners, 1, mark.bounds) else { continue };
        let are_icons = |(side, row): (&Side, &Vec<usize>)| {
            row.iter().all(|&it| is_whole_icon(sides, side, &side.marks[it]))
        };
        let whole = strip.found(sides);
        if (2..strip.0[1].len()).contains(&strip.0[0].len())
            && sides.both().into_iter().zip(&strip.0).all(are_icons)
            && !found.iter().chain(&strips).any(|it| it.source.touches(whole.source))
        {
            strips.push(whole);
        }
    }
    strips
}

/// Whether a mark is about square, as neither two icons together nor a part of one is.
fn is_whole_icon(sides: &Sides, side: &Side, mark: &Mark) -> bool {
    let shorter = mark.bounds.width().min(mark.bounds.height());
    shorter >= side.sheet.px(*SIZES.start())
        && 2 * mark.size() <= 3 * shorter
        && is_notable(sides, side, mark)
}

impl Strip {
    /// That of the mark with some bounds in one sheet, if both sheets have icons there and one has several.
    fn around(sides: &Sides, partners: &Partners, sheet: usize, bounds: Bounds) -> Option<Self> {
        let (side, other) = (sides.both()[sheet], sides.both()[1 - sheet]);
        let own = row_of(side, side.mark_with(bounds)?)?;
        let its = own.iter().find_map(|&it| row_of(other, partners[sheet][it]?))?;
        let is_closed = |row: &[usize], sheet: usize, others: &[usize]| {
            row.iter().all(|&it| partners[sheet][it].is_none_or(|it| others.contains(&it)))
        };
        (own.len().max(its.len()) > 1
            && is_closed(&own, sheet, &its)
            && is_closed(&its, 1 - sheet, &own))
        .then_some(Self(if sheet == 0 { [own, its] } else { [its, own] }))
    }

    /// Whether the pairs in it are plainly of the same things, so that what is left over is known.
    fn is_sure(&self, sides: &Sides, partners: &Partners) -> bool {
        let Sides { theirs, ours, .. } = sides;
        self.0[0].iter().filter_map(|&it| Some((it, partners[0][it]?))).all(|(own, mate)| {
            let wanted = Drawing::of(&theirs.sheet, &theirs.marks[own]);
            wanted.unlikeness(&Drawing::of(&ours.sheet, &ours.marks[mate])) <= 2.0 * SAME_DRAWING
        })
    }

    fn found(&self, sides: &Sides) -> Found {
        let [source, render] = [0, 1].map(|sheet| {
            let marks = self.0[sheet].iter().map(|&it| sides.both()[sheet].marks[it].bounds);
            Bounds::around(marks).unwrap_or_default()
        });
        Found { difference: Difference::Number(self.0.each_ref().map(Vec::len)), source, render }
    }
}

/// An icon with those that follow each other on both of its sides, up to the next text.
fn row_of(side: &Side, index: usize) -> Option<Vec<usize>> {
    let next = |way: i32| {
        move |&from: &usize| {
            let own = side.marks[from].bounds;
            let is_next = |&it: &usize| {
                let other = side.marks[it].bounds;
                way * (other.centre() - own.centre()) > 0
                    && own.gap_across(other) >= 0
                    && own.same_row(other)
                    && is_member(side, &side.marks[it])
                    && side.sheet.erased_in(own.union(other).grow(-1, -1)).next().is_none()
            };
            let near = side.marks_in(own.grow(side.sheet.px(WIDEST_GAP), 0)).filter(is_next);
            near.min_by_key(|&it| side.marks[it].bounds.distance(own))
        }
    };
    let first = std::iter::successors(Some(index), next(-1)).take(MOST).last()?;
    let row: Vec<usize> = std::iter::successors(Some(first), next(1)).take(MOST + 1).collect();
    (is_member(side, &side.marks[index]) && row.contains(&index) && row.len() <= MOST)
        .then_some(row)
}

/// Whether a mark is a whole icon. One in a button of its own goes with that button.
fn is_member(side: &Side, mark: &Mark) -> bool {
    let own = mark.bounds;
    let is_frame = |it: Bounds| it != own && it.contains(own) && 2 * it.width() <= 3 * it.height();
    SIZES.contains(&side.sheet.css(mark.size()))
        && own.width() > side.sheet.px(2)
        && mark.stands_free
        && side.sheet.erased_in(own.grow(-1, -1)).next().is_none()
        && !side.marks_in(own).any(|it| is_frame(side.marks[it].bounds))
}
