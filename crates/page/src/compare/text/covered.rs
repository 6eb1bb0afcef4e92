//! A word that is whole in the screenshot, and half covered by a box in the page.

use super::wording::SURE;
use super::{Agreement, Pair};
use crate::bounds::Bounds;
use crate::capture::Element;
use crate::compare::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::quoted;

pub(in crate::compare) fn check(renderings: &Renderings, pairs: &[Pair]) -> Vec<Fault> {
    let page = &renderings.page;
    let covered = |pair: &Pair| {
        let (&[word], read) = (&pair.words[..], pair.read(renderings)) else { return None };
        let source = Bounds::around(read.iter().map(|it| it.bounds))?;
        let starts_at_its_end = |it: &Element| {
            it.painted
                && it.bounds.same_row(pair.render)
                && (it.bounds.left - pair.render.right).abs() <= pair.render.height()
        };
        // A box that cuts its own text off shows less of a wider font.
        let is_covered = page.words[word].cut
            && !page.holder(word).clipped
            && pair.agreement == Agreement::Same
            && read.iter().all(|it| it.confidence >= SURE)
            && 3 * pair.render.width() <= 2 * source.width()
            && page.elements.iter().any(starts_at_its_end);
        let part = Part::new(source, pair.render, &page.holder(word).selector);
        is_covered.then(|| Part {
            label: quoted(&page.words[word].text, 40),
            line: pair.line,
            ..part
        })
    };
    let parts: Vec<Part> = pairs.iter().filter_map(covered).collect();
    let message = |first: usize| {
        let Part { label, render, .. } = &parts[first];
        format!(
            "{label} at {} is partly covered in yours, and whole in the reference",
            renderings.place(*render)
        )
    };
    Fault::for_each(Kind::HiddenText, parts.clone(), message)
}
