//! Boxes in an answer: checked against the image that was sent, and mapped back to the original.

use serde_json::{Value, json};

use crate::Fitted;

/// The share of an image's side by which a box may overhang it. Models overshoot edges a little;
/// a box further out is about some other image, or in some other unit.
const OVERHANG: f64 = 0.05;

/// Rewrites every `bbox` of four numbers. It belongs to the image that the nearest `image` field
/// names, or else to the first.
pub(crate) fn map_back(answer: &mut Value, images: &[(&str, &Fitted)]) -> Result<(), String> {
    images.first().map_or(Ok(()), |first| walk(answer, images, first))
}

fn walk<'a>(
    value: &mut Value,
    images: &'a [(&'a str, &'a Fitted)],
    within: &'a (&'a str, &'a Fitted),
) -> Result<(), String> {
    let within = images.iter().find(|(label, _)| value["image"] == *label).unwrap_or(within);
    if let Some(bbox) = value.get_mut("bbox")
        && let Ok(edges @ [left, top, right, bottom]) =
            serde_json::from_value::<[f64; 4]>(bbox.clone())
    {
        let (label, image) = within;
        let (width, height) = image.sent().size();
        let fits = |low: f64, high: f64, side: u32| {
            let side = f64::from(side);
            -OVERHANG * side <= low && low <= high && high <= (1.0 + OVERHANG) * side
        };
        if !fits(left, right, width) || !fits(top, bottom, height) {
            return Err(format!(
                "{bbox} is not a box within {label:?}, as sent at {width}×{height}"
            ));
        }
        *bbox = json!(image.map_back(edges));
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| walk(item, images, within)),
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|item| walk(item, images, within))
        }
        _ => Ok(()),
    }
}
