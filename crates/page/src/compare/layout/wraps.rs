//! A label that has one line in the screenshot and wraps in the page. It makes its row taller, and puts what
//! follows out of place. A wider font wraps a long line too, so only short texts are reported.

use crate::compare::Renderings;
use crate::compare::slight::REPEATED;
use crate::compare::text::runs::{Passage, Run};
use crate::fault::{Fault, Kind, Part};

const MOST_WORDS: usize = 6;

pub(super) fn check(renderings: &Renderings, runs: &[Run], passages: &[Passage]) -> Vec<Fault> {
    let page = &renderings.page;
    let wrapped = |passage: &Passage| {
        let own = || passage.runs.iter().map(|&it| &runs[it]);
        let first = own().next()?;
        let is_wrapped = own().map(|it| it.words.len()).sum::<usize>() <= MOST_WORDS
            && own().all(|it| {
                it.agrees
                    && it.source.same_row(first.source)
                    && page.holders[it.holder].block == page.holders[first.holder].block
            })
            && own().any(|it| it.render.gap_down(first.render) >= 0);
        let Passage { source, render, .. } = *passage;
        is_wrapped.then(|| Part { source, render, ..renderings.part(first) })
    };
    let is_in_button = |it: &Part| {
        page.elements.iter().any(|own| own.tag == "button" && own.bounds.contains(it.render))
    };
    let parts: Vec<Part> = passages.iter().filter_map(wrapped).collect();
    let message = |first: usize| {
        let Part { label, source, .. } = &parts[first];
        format!(
            "The text that starts {label} has one line of {} px in the reference, at {}; yours wraps",
            page.css(source.width()),
            renderings.place(*source)
        )
    };
    let is_slight = parts.len() < REPEATED && !parts.iter().any(is_in_button);
    let faults = Fault::for_each(Kind::Size, parts.clone(), message);
    faults.into_iter().map(|it| it.slight_if(is_slight).of_finish_if(true)).collect()
}
