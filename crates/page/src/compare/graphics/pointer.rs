//! The mouse pointer, which many screenshots show and no page has.

use super::marks::Mark;
use super::sheet::Sheet;

/// In CSS pixels.
const HEIGHTS: std::ops::RangeInclusive<i32> = 13..=26;

/// Whether a mark is a grey arrow that points up and to the left, or an I-beam.
pub(super) fn is_pointer(sheet: &Sheet, mark: &Mark) -> bool {
    let bounds = mark.bounds;
    let (width, height) = (bounds.width(), bounds.height());
    // The first and last inked column of the row at some percent of the height.
    let ends = |percent: i32| {
        let y = bounds.top + height * percent / 100;
        let is_inked = |&x: &i32| sheet.at(x, y).distance(mark.paper) > mark.contrast / 2;
        let mut inked = (bounds.left..bounds.right).filter(is_inked).map(|x| x - bounds.left);
        inked.next().map(|first| (first, inked.next_back().unwrap_or(first)))
    };
    let is_stem = |percent: i32| {
        ends(percent).is_some_and(|(first, last)| {
            last - first < sheet.px(3) && (first + last + 1 - width).abs() <= 2
        })
    };
    let is_beam = 2 * width <= height + 1 && [25, 35, 65, 75].into_iter().all(is_stem);
    // An arrow has an upright left side, and widens by about a pixel a row.
    let is_in_arrow = |percent: i32| {
        ends(percent).is_some_and(|(first, last)| {
            first <= sheet.px(2) && (last - height * percent / 100).abs() <= sheet.px(2)
        })
    };
    let has_tail = ends(92).is_some_and(|(first, _)| 4 * first >= width);
    let is_arrow = 4 * width <= 3 * height && has_tail && [15, 30, 45].into_iter().all(is_in_arrow);
    HEIGHTS.contains(&sheet.css(height)) && mark.ink.chroma() <= 40 && (is_beam || is_arrow)
}
