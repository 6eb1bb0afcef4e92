//! The copies of one text come in the same order in both pictures. Where rows are too low or too high, the
//! nearest copy is that of another row.

use std::collections::BTreeMap;

use super::bind::Stretch;
use crate::bounds::Bounds;
use crate::capture::Capture;
use crate::compare::drift::Drift;

/// A stretch's place among all, its box in the screenshot, and the box of its words in the render.
#[derive(Clone, Copy)]
struct Bound {
    stretch: usize,
    source: Bounds,
    render: Bounds,
}

/// Gives the copies in each column the page's copies in the same order.
pub(super) fn uncross(page: &Capture, stretches: &mut [Stretch]) {
    let mut texts: BTreeMap<String, Vec<Bound>> = BTreeMap::new();
    for (stretch, Stretch { bounds, words, .. }) in stretches.iter().enumerate() {
        if let Some(render) = page.around(words) {
            texts.entry(page.text(words)).or_default().push(Bound {
                stretch,
                source: *bounds,
                render,
            });
        }
    }
    let single = texts.values().filter(|it| it.len() == 1);
    let drift = Drift::new(single.map(|it| (it[0].source, it[0].render)).collect());
    let changes: Vec<(usize, Vec<usize>)> = (texts.into_values().filter(|it| it.len() > 1))
        .flat_map(|copies| in_order(copies, &drift))
        .map(|(own, other)| (own, stretches[other].words.clone()))
        .collect();
    changes.into_iter().for_each(|(own, words)| stretches[own].words = words);
}

/// For each copy, the stretch whose words it should have.
fn in_order(mut copies: Vec<Bound>, drift: &Drift) -> Vec<(usize, usize)> {
    let is_same_column = |a: &Bound, b: &Bound| {
        a.source.gap_across(b.source) < 0 && a.render.gap_across(b.render) < 0
    };
    let miss = |source: Bounds, render: Bounds| {
        (source.shift_to(render).y - drift.near(source)[0].y).abs().isqrt()
    };
    copies.sort_by_key(|it| it.render.left);
    let mut changes = Vec::new();
    for column in copies.chunk_by(is_same_column) {
        let (mut theirs, mut ours) = (column.to_vec(), column.to_vec());
        theirs.sort_by_key(|it| it.source.top);
        ours.sort_by_key(|it| it.render.top);
        // One copy that went far astray must not move each of the others by a row.
        let before: i32 = column.iter().map(|it| miss(it.source, it.render)).sum();
        let after: i32 = theirs.iter().zip(&ours).map(|(a, b)| miss(a.source, b.render)).sum();
        if 2 * after <= 3 * before {
            changes.extend(theirs.iter().zip(&ours).map(|(a, b)| (a.stretch, b.stretch)));
        }
    }
    changes
}
