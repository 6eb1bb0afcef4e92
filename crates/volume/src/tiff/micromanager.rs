//! Micro-Manager's image stacks, which have a summary and an index of planes after the header.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::container::{Directory, Source, tag};
use super::page::Page;
use super::series::lacks_planes;
use crate::Voxel;
use crate::error::Result;
use crate::series::{Axis, Origin, Series};

// The numbers that mark each block.
const INDEX_POINTER: u64 = 54_773_648;
const INDEX: u64 = 3_453_623;
const SUMMARY: u64 = 2_355_492;
/// The columns of the index. A fifth has the offset of the plane's directory.
const COLUMNS: [(char, &str); 4] =
    [('C', "Channels"), ('Z', "Slices"), ('T', "Frames"), ('R', "Positions")];

pub(crate) fn read(source: &Source, directories: &[Directory]) -> Result<Option<Series>> {
    let header = source.longs(8, 8).unwrap_or_default();
    let [INDEX_POINTER, index, _, _, _, _, SUMMARY, length] = header[..] else { return Ok(None) };
    let [INDEX, count] = source.longs(index, 2)?[..] else { return Ok(None) };
    let summary = source.bytes(40, length)?;
    let Ok(summary) = serde_json::from_str::<Value>(&String::from_utf8_lossy(&summary)) else {
        return Ok(None);
    };
    let number = |key: &str| summary[key].as_f64().or_else(|| summary[key].as_str()?.parse().ok());
    let time_first = if summary["TimeFirst"] == false { [3, 2] } else { [2, 3] };
    let slices_first = if summary["SlicesFirst"] == false { [0, 1] } else { [1, 0] };
    let order = [time_first, slices_first].concat();
    let by_offset: HashMap<u64, &Directory> =
        directories.iter().map(|it| (it.offset, it)).collect();
    let mut pages = BTreeMap::new();
    for row in source.longs(index + 8, count * 5)?.chunks_exact(5).filter(|row| row[4] != 0) {
        let directory = by_offset.get(&row[4]);
        let directory = directory.ok_or_else(|| lacks_planes(count as usize, directories.len()))?;
        let place = order.iter().map(|column| row[*column] as usize).collect();
        pages.insert(place, Page::new(source, directory)?);
    }
    if pages.is_empty() {
        return Ok(None);
    }
    let declared = order.iter().map(|column| {
        let (name, key) = COLUMNS[*column];
        Axis::new(name, number(key).unwrap_or(1.0) as usize)
    });
    let mut series = Series::from_places(&declared.collect::<Vec<_>>(), pages)?;
    let sizes = number("z-step_um").zip(number("PixelSize_um"));
    series.voxel = sizes.and_then(|(step, pixel)| Voxel::new(step.abs(), pixel, pixel));
    Ok(Some(series))
}

/// The place that Micro-Manager writes into a file of one plane.
pub(crate) fn origin(source: &Source, directory: &Directory) -> Option<Origin> {
    let text = directory.texts(source, tag::MICRO_MANAGER).ok()?.pop()?;
    let about: Value = serde_json::from_str(&text).ok()?;
    let index = |key: &str| {
        about[key].as_u64().map(|it| it as usize).or_else(|| about[key].as_str()?.parse().ok())
    };
    Some(Origin {
        position: index("PositionIndex"),
        time: index("FrameIndex"),
        channel: index("ChannelIndex"),
        slice: index("SliceIndex"),
    })
}
