//! Tells the copies of a text apart by their neighbours. Where rows are too low or too high, the nearest
//! copy is that of another row. The right one lies next to the same text in both pictures.

use std::collections::VecDeque;

use super::bind::Stretch;
use super::search::Hit;
use crate::bounds::{Bounds, BoxIndex};
use crate::compare::Renderings;
use crate::compare::layout::LAYOUT_PX;
use crate::spelling::{counts, folded};

/// The fewest characters of a text that is bound in this way. OCR reads icons as shorter ones.
const SHORTEST: usize = 3;
/// In CSS pixels: the furthest that the next text below or above may be.
const FURTHEST: i32 = 96;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Left,
    Right,
    Up,
    Down,
}

impl Way {
    fn is_level(self) -> bool {
        matches!(self, Self::Left | Self::Right)
    }

    /// All that lies this way from a box, as far as `reach`.
    fn beyond(self, from: Bounds, reach: i32) -> Bounds {
        let row = from.grow(0, -from.height() / 4);
        match self {
            Self::Left => Bounds { left: from.left - reach, right: from.left, ..row },
            Self::Right => Bounds { left: from.right, right: from.right + reach, ..row },
            Self::Up => Bounds { top: from.top - reach, bottom: from.top - 1, ..from },
            Self::Down => Bounds { top: from.bottom + 1, bottom: from.bottom + reach, ..from },
        }
    }

    fn gap(self, a: Bounds, b: Bounds) -> i32 {
        if self.is_level() { a.gap_across(b) } else { a.gap_down(b) }
    }
}

/// The words for each open stretch that can be reached from a bound one. `open` has each stretch's free hits.
pub(super) fn find(
    renderings: &Renderings,
    stretches: &[Stretch],
    open: &[(usize, Vec<Hit>)],
) -> Vec<(usize, Hit)> {
    let (page, word_index) = (&renderings.page, renderings.page.word_index());
    let index = BoxIndex::new(stretches.iter().map(|it| it.bounds));
    let is_text: Vec<bool> =
        stretches.iter().map(|it| folded(&renderings.text(it)).len() >= SHORTEST).collect();
    let mut hits: Vec<&[Hit]> = vec![&[]; stretches.len()];
    open.iter().for_each(|(own, its)| hits[*own] = its);
    let mut is_taken = vec![false; page.words.len()];
    // A text that the page lacks must not take the words of its near twin.
    let mut is_spoken_for = is_taken.clone();
    let exact = open.iter().flat_map(|it| &it.1).filter(|it| it.cost == 0);
    exact.for_each(|it| is_spoken_for[it.words.clone()].fill(true));

    let next = |(own, render, way): (usize, Bounds, Way), hits: &[&[Hit]], is_taken: &[bool]| {
        let source = stretches[own].bounds;
        let reach = if way.is_level() { page.render.width() as i32 } else { page.px(FURTHEST) };
        let beyond = index.touching(way.beyond(source, reach)).filter(|&it| is_text[it]);
        let other = beyond.min_by_key(|&it| way.gap(source, stretches[it].bounds))?;
        let best = hits[other].first()?.cost;
        let wanted = stretches[other].bounds;
        let is_word = |&it: &usize| page.words[it].text.matches(counts).count() >= SHORTEST;
        let follows = |hit: &&Hit| {
            let seen = Bounds::around(page.words[hit.words.clone()].iter().map(|it| it.bounds));
            let Some(seen) = seen.filter(|it| it.touches(way.beyond(render, reach))) else {
                return false;
            };
            let mut between = word_index.touching(way.beyond(render, way.gap(render, seen)));
            // OCR may have skipped the row between the two.
            let [theirs, ours] =
                [(source, wanted), (render, seen)].map(|(a, b)| (a.middle() - b.middle()).abs());
            !between.any(|it| is_word(&it) && !hit.words.contains(&it))
                && !is_taken[hit.words.clone()].contains(&true)
                && (hit.cost == 0 || !is_spoken_for[hit.words.clone()].iter().all(|&it| it))
                && if way.is_level() {
                    source.same_row(wanted) && render.same_row(seen)
                } else {
                    let sides: [fn(Bounds) -> i32; 3] =
                        [|it| it.left, Bounds::centre, |it| it.right];
                    let is_in_line = |side: &fn(Bounds) -> i32| {
                        (side(seen) - side(render) - side(wanted) + side(source)).abs()
                            <= page.px(LAYOUT_PX)
                    };
                    5 * theirs.min(ours) >= 3 * theirs.max(ours) && sides.iter().any(is_in_line)
                }
        };
        let expected = wanted.shift(source.shift_to(render));
        let copies = hits[other].iter().take_while(|it| it.cost == best);
        let off = |hit: &&Hit| (page.words[hit.words.start].bounds.left - expected.left).abs();
        let found = copies.clone().filter(follows).min_by_key(off)?;
        // OCR may have skipped a copy between the two on their row.
        let is_in_place = |hit: &Hit| {
            off(&hit) <= page.px(LAYOUT_PX) && page.words[hit.words.start].bounds.same_row(expected)
        };
        let is_skipped = off(&found) > page.px(2 * LAYOUT_PX) && copies.clone().any(is_in_place);
        (!is_skipped).then(|| (other, found.clone()))
    };

    // A row's own texts say more than the row above it, so all steps along rows come first.
    let mut steps: VecDeque<(usize, Bounds, Way)> = VecDeque::new();
    let go_on = |steps: &mut VecDeque<_>, own: usize, words: &[usize]| {
        let first = page.words[words[0]].bounds;
        let is_one_row = words.iter().all(|&it| page.words[it].bounds.same_row(first));
        if let Some(render) = page.around(words).filter(|_| is_one_row) {
            [Way::Left, Way::Right].into_iter().for_each(|it| steps.push_front((own, render, it)));
            [Way::Down, Way::Up].into_iter().for_each(|it| steps.push_back((own, render, it)));
        }
    };
    for (own, stretch) in stretches.iter().enumerate().filter(|it| !it.1.words.is_empty()) {
        go_on(&mut steps, own, &stretch.words);
    }
    let mut found = Vec::new();
    while let Some(step) = steps.pop_front() {
        let Some((own, hit)) = next(step, &hits, &is_taken) else { continue };
        hits[own] = &[];
        is_taken[hit.words.clone()].fill(true);
        go_on(&mut steps, own, &hit.words.clone().collect::<Vec<_>>());
        found.push((own, hit));
    }
    found
}
