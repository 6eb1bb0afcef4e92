//! Files from Python's tifffile, in which each array's first page gives its shape.

use serde_json::{Value, json};

use super::container::{Directory, Source, tag};
use super::imagej;
use super::page::Page;
use super::series;
use crate::error::Result;
use crate::series::{Axis, Series, elements};

/// Nothing if some array has no shape that fits its pages, as when another program has cropped
/// the image and kept the description.
pub(crate) fn read(source: &Source, mut directories: &[Directory]) -> Result<Option<Vec<Series>>> {
    let mut all = Vec::new();
    while let [first, ..] = directories {
        let texts = first.texts(source, tag::DESCRIPTION)?;
        let Some((shape, about)) = texts.iter().find_map(|text| parse(text)) else {
            return Ok(None);
        };
        let format = Page::new(source, first)?.format;
        let Some(axes) = label(&shape, about["axes"].as_str(), &format.axes()) else {
            return Ok(None);
        };
        let count = elements(&axes) / elements(&format.axes());
        let used = if about["truncated"] == true { 1 } else { count.min(directories.len()) };
        let mut series = Series::of_pages([], series::pages(source, &directories[..used], count)?)?;
        series.colour_is_guessed = format.planar && about["axes"].is_null();
        (series.axes, series.is_array) = (axes, true);
        series.voxel = about.get("spacing").and_then(|_| {
            let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
            imagej::voxel(source, first, |key| about.get(key).map(text))
        });
        // A reduced copy of the array before it is a level of a pyramid, or a thumbnail.
        if all.is_empty() || first.number(source, tag::SUBFILE_TYPE)?.unwrap_or(0) & 1 == 0 {
            all.push(series);
        }
        directories = &directories[used..];
    }
    Ok(Some(all))
}

fn parse(description: &str) -> Option<(Vec<usize>, Value)> {
    let about = match description.strip_prefix("shape=") {
        Some(tuple) => {
            let lengths = tuple.split(['(', ',', ')']).filter_map(|it| it.trim().parse().ok());
            json!({"shape": lengths.collect::<Vec<usize>>()})
        }
        // Python writes numbers that JSON does not have.
        None => {
            serde_json::from_str(&description.replace("NaN", "0").replace("Infinity", "0")).ok()?
        }
    };
    Some((serde_json::from_value(about.get("shape")?.clone()).ok()?, about))
}

/// Names the axes of `shape`: by `names` if it has them, or else from the page's, at the end.
fn label(shape: &[usize], names: Option<&str>, page: &[Axis]) -> Option<Vec<Axis>> {
    let mut axes: Vec<Axis> = shape.iter().map(|length| Axis::new('Q', *length)).collect();
    let mut inner = page.iter().rev().peekable();
    for axis in axes.iter_mut().rev() {
        match inner.next_if(|inner| inner.length == axis.length) {
            Some(inner) => axis.name = inner.name,
            None if axis.length > 1 && inner.peek().is_some() => return None,
            None => {}
        }
    }
    if inner.any(|inner| inner.length > 1) || shape.contains(&0) {
        return None;
    }
    if let Some(names) = names.filter(|names| names.chars().count() == shape.len()) {
        axes.iter_mut()
            .zip(names.chars())
            .for_each(|(axis, name)| axis.name = name.to_ascii_uppercase());
    }
    Some(axes)
}
