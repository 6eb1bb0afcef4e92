//! A curve that takes another course, or a bar of another size, shows as lines and colours that are
//! missing here and extra there. Where both charts have those colours, they become one finding.

use image::RgbImage;

use super::Renderings;
use super::fills::is_other_shade;
use crate::bounds::Bounds;
use crate::colour::Colour;
use crate::fault::{Fault, Kind, Part};

/// In CSS pixels: the least area that a colour of a chart has.
const SMALLEST: i32 = 60;
/// The places that a finding lists.
const MOST_PLACES: usize = 5;

pub(super) fn explain(renderings: &Renderings, faults: &mut Vec<Fault>) {
    let mut charts: Vec<(Bounds, Vec<Fault>)> = Vec::new();
    for fault in std::mem::take(faults) {
        match reshaped_chart(renderings, &fault) {
            Some(chart) => match charts.iter_mut().find(|it| it.0 == chart) {
                Some(known) => known.1.push(fault),
                None => charts.push((chart, vec![fault])),
            },
            None => faults.push(fault),
        }
    }
    faults.extend(charts.iter().map(|(chart, own)| describe(renderings, *chart, own)));
}

/// The page's chart that holds all of a fault, if each picture's chart has the colour that it lacks there.
fn reshaped_chart(renderings: &Renderings, fault: &Fault) -> Option<Bounds> {
    let [wanted, seen] = fault.colours;
    let first = fault.parts.first().filter(|_| !fault.is_slight && wanted.or(seen).is_some())?;
    let picture =
        renderings.picture_around(first.render).filter(|_| !renderings.is_in_logo(first.render))?;
    let chart = renderings.page.elements[picture].bounds;
    let has = |image: &RgbImage, area: Bounds, colour: Colour| {
        let is_like = |it: Colour| it.distance(colour) <= 12 || is_other_shade(it, colour);
        let least = renderings.page.px(SMALLEST) * renderings.page.px(1);
        area.points()
            .filter(|&(x, y)| is_like(Colour::at(image, x, y)))
            .nth(least as usize)
            .is_some()
    };
    let there = chart.shift(first.render.shift_to(first.source));
    let is_reshaped = fault.parts.iter().all(|it| chart.holds_centre_of(it.render))
        && wanted.is_none_or(|it| has(&renderings.page.textless, chart, it))
        && seen.is_none_or(|it| has(&renderings.source.pixels, there, it));
    is_reshaped.then_some(chart)
}

fn describe(renderings: &Renderings, chart: Bounds, faults: &[Fault]) -> Fault {
    let mut parts: Vec<(&Part, [Option<Colour>; 2])> =
        faults.iter().flat_map(|it| it.parts.iter().map(|part| (part, it.colours))).collect();
    parts.sort_by_key(|it| -it.0.source.area());
    let place = |(part, colours): &(&Part, [Option<Colour>; 2])| {
        let has = match colours {
            [Some(wanted), Some(seen)] => format!("the reference has {wanted} and yours {seen}"),
            [Some(wanted), None] => format!("only the reference has {wanted}"),
            [None, seen] => format!("only yours has {}", seen.unwrap_or_default()),
        };
        format!(
            "{has} in the {} at {}",
            renderings.size(part.source),
            renderings.place(part.source)
        )
    };
    let message = format!(
        "The curves, bars or slices of the chart at {} differ in place or size: {}",
        renderings.place(chart),
        parts.iter().take(MOST_PLACES).map(place).collect::<Vec<_>>().join("; ")
    );
    let selector = renderings.selector_at(chart);
    Fault::new(Kind::Region, message)
        .at_each(parts.iter().map(|it| Part::new(it.0.source, it.0.render, selector)))
        .resting_on_place_if(faults.iter().all(|it| it.rests_on_place))
}
