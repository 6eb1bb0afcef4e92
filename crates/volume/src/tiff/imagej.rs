//! ImageJ's stacks and hyperstacks, described by lines of `key=value`.

use std::collections::HashMap;

use super::container::{Directory, Source, tag};
use super::page::Page;
use super::series;
use crate::Voxel;
use crate::error::{Result, damaged};
use crate::series::{Axis, Series, elements};
use crate::voxel::micrometres;

pub(crate) fn is_imagej(description: &str) -> bool {
    description.starts_with("ImageJ=") || description.starts_with("SCIFIO=")
}

pub(crate) fn read(
    source: &Source,
    directories: &[Directory],
    description: &str,
) -> Result<Series> {
    let pairs = description.lines().filter_map(|line| line.split_once('='));
    let keys: HashMap<&str, &str> = pairs.map(|(key, value)| (key.trim(), value.trim())).collect();
    let count = |key: &str| match keys.get(key) {
        None => Ok(1),
        Some(text) => {
            let count = text.parse().ok().filter(|count: &usize| *count > 0);
            count.ok_or_else(|| damaged(format_args!("its ImageJ header has {key}={text}")))
        }
    };
    let (images, slices, frames) = (count("images")?, count("slices")?, count("frames")?);
    let format = Page::new(source, &directories[0])?.format;
    let mut channels = count("channels")?;
    if channels == format.samples && (format.planar || images == slices.saturating_mul(frames)) {
        channels = 1;
    }
    let order = keys.get("order").map_or(String::new(), |order| order.to_uppercase());
    let fastest_first = match order.trim_start_matches("XY") {
        "" | "DEFAULT" => "CZT",
        known @ ("CZT" | "CTZ" | "ZCT" | "ZTC" | "TCZ" | "TZC") => known,
        _ => return Err(damaged(format_args!("its ImageJ header has order={order}"))),
    };
    let axis = |name| match name {
        'C' => Axis::new(name, channels),
        'Z' => Axis::new(name, slices),
        _ => Axis::new(name, frames),
    };
    let mut axes: Vec<Axis> = fastest_first.chars().rev().map(axis).collect();
    if elements(&axes) == 1 {
        let declared = if format.planar { 1 } else { images };
        axes = vec![Axis::new('I', directories.len().max(declared))];
    }
    let declared = elements(&axes);
    if directories.len() > declared || directories.len() == 1 && !format.planar && images > declared
    {
        let held = directories.len().max(images);
        return Err(damaged(format_args!("it declares {declared} planes, and holds {held}")));
    }
    let mut series = Series::of_pages(axes, series::pages(source, directories, declared)?)?;
    series.voxel = voxel(source, &directories[0], |key| keys.get(key).map(|it| it.to_string()));
    Ok(series)
}

/// The resolution tags give X and Y, and the keys `spacing` and `unit` give Z.
pub(crate) fn voxel(
    source: &Source,
    directory: &Directory,
    key: impl Fn(&str) -> Option<String>,
) -> Option<Voxel> {
    const CENTIMETRE: u64 = 3;
    let unit = |name| key(name).and_then(|unit| micrometres(&unit));
    let spacing = match key("spacing") {
        Some(spacing) => spacing.parse::<f64>().ok()?.abs(),
        // ImageJ leaves out a spacing of 1. It takes a printer's resolution for a size in inches.
        None => unit("unit").filter(|it| Some(*it) != micrometres("inch")).map(|_| 1.0)?,
    };
    let scale = |name| unit(name).or(unit("unit")).unwrap_or(1.0);
    let in_centimetres = directory.number(source, tag::RESOLUTION_UNIT).ok()? == Some(CENTIMETRE);
    let side = |tag, name| {
        Some(if in_centimetres { 1e4 } else { scale(name) } / directory.ratio(source, tag)?)
    };
    let x = side(tag::X_RESOLUTION, "unit")?;
    Voxel::new(spacing * scale("zunit"), side(tag::Y_RESOLUTION, "yunit").unwrap_or(x), x)
}
