//! A file that is not there is no fault in itself, but it is the cause of the faults where it would show.

use super::Renderings;
use crate::fault::{Fault, Kind, Part};
use crate::spelling::quoted;

/// Puts the cause in place of the faults that it explains.
pub(super) fn explain(renderings: &Renderings, faults: &mut Vec<Fault>) {
    let page = &renderings.page;
    let is_visual = |it: &Fault| {
        matches!(
            it.kind,
            Kind::Region | Kind::Background | Kind::ExtraText | Kind::Size | Kind::Colour
        )
    };
    let (mut causes, mut unexplained) = (Vec::new(), Vec::new());
    for path in &page.traffic.missing {
        let users = page
            .elements
            .iter()
            .filter(|it| veri_browser::path_of(&it.address).as_ref() == Some(path));
        let mut parts = Vec::new();
        for element in users {
            let room = element.bounds.grow(renderings.source.px(8), renderings.source.px(8));
            let is_there = |part: &Part| {
                2 * part.render.clip(room).area() >= part.render.area().min(element.bounds.area())
            };
            for fault in faults
                .iter_mut()
                .filter(|it| is_visual(it))
                .filter(|it| it.parts.iter().any(is_there))
            {
                let source = fault
                    .parts
                    .iter()
                    .find(|it| is_there(it))
                    .map_or(element.bounds, |it| it.source);
                parts.push(Part::new(source, element.bounds, &element.selector));
                fault.is_explained |= fault
                    .parts
                    .iter()
                    .all(|it| is_there(it) && it.render.area() <= 4 * room.area());
            }
        }
        match parts.first() {
            Some(first) => {
                let place = renderings.place(first.render);
                let message = format!(
                    "{} was not found, so the picture at {place} is missing",
                    quoted(path, 100)
                );
                causes.push(Fault::new(Kind::MissingFile, message).at_each(parts));
            }
            None => unexplained.push(quoted(path, 100)),
        }
    }
    // A style sheet, a script or a font could be the cause of anything.
    if !unexplained.is_empty()
        && faults.iter().any(|it| !it.is_explained && !it.is_slight && it.kind >= Kind::MissingText)
    {
        let verb = if unexplained.len() > 1 { "were" } else { "was" };
        let message = format!(
            "{} {verb} not found, though the page asks for it",
            unexplained[..unexplained.len().min(12)].join(", ")
        );
        causes.push(Fault::new(Kind::MissingFile, message));
    }
    faults.retain(|fault| !fault.is_explained);
    faults.extend(causes);
}
