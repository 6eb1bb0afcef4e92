//! OME-Zarr, versions 0.1 to 0.5, in a folder. The `zarrs` crate reads the arrays.

mod array;

use std::path::{Component, Path};
use std::sync::Arc;

pub(crate) use array::{Slab, ZarrArray};
use serde_json::Value;

use crate::Voxel;
use crate::error::{Error, Result, damaged};
use crate::series::{Axis, Planes, Series};
use crate::voxel::micrometres;

/// Where a group's attributes are in Zarr 3, and in Zarr 2.
const ATTRIBUTES: [&str; 2] = ["zarr.json", ".zattrs"];
/// Bytes of one group's attributes. A plate of 1,536 wells takes a hundredth of this.
const MOST_METADATA: u64 = 32 << 20;

/// Whether a folder is a Zarr group, and so is an image or a collection and no folder of frames.
pub fn is_zarr(folder: &Path) -> bool {
    ATTRIBUTES.iter().any(|name| folder.join(name).is_file())
}

/// A group's OME attributes.
fn attributes(group: &Path) -> Result<Value> {
    let file = ATTRIBUTES.iter().map(|name| group.join(name)).find(|file| file.is_file());
    let file = file.ok_or(Error::NotImage)?;
    if file.metadata()?.len() > MOST_METADATA {
        return Err(Error::TooLarge(format!("its metadata is over {} MiB", MOST_METADATA >> 20)));
    }
    let mut json: Value = serde_json::from_slice(&std::fs::read(&file)?).map_err(|error| {
        let why = format!("its metadata is not JSON: {error}");
        if error.is_eof() { Error::Truncated(why) } else { damaged(why) }
    })?;
    for key in ["attributes", "ome"] {
        json = json.get_mut(key).map(Value::take).unwrap_or(json);
    }
    Ok(json)
}

/// The `path` of each item of a list. None may lead out of its group.
fn paths(list: &Value) -> Result<Vec<&str>> {
    let items = list.as_array().into_iter().flatten();
    let paths: Vec<&str> = items.filter_map(|item| item["path"].as_str()).collect();
    let is_inside =
        |path: &str| Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
    match paths.iter().find(|path| path.is_empty() || !is_inside(path)) {
        Some(path) => Err(damaged(format_args!("its metadata has the path {path:?}"))),
        None => Ok(paths),
    }
}

/// The folders of the images in a plate, a well or a Bio-Formats collection, relative to it. An
/// image has none.
pub(crate) fn members(group: &Path) -> Result<Vec<String>> {
    let (about, mut members) = (attributes(group)?, Vec::new());
    if about["multiscales"].is_array() {
        return Ok(members);
    }
    for well in paths(&about["plate"]["wells"])? {
        let about = attributes(&group.join(well))?;
        members.extend(paths(&about["well"]["images"])?.iter().map(|it| format!("{well}/{it}")));
    }
    members.extend(paths(&about["well"]["images"])?.into_iter().map(String::from));
    if members.is_empty() && !about["bioformats2raw.layout"].is_null() {
        members.extend(
            (0..).map(|it: usize| it.to_string()).take_while(|it| is_zarr(&group.join(it))),
        );
    }
    Ok(members)
}

/// The image at its full resolution.
pub(crate) fn open(group: &Path) -> Result<Series> {
    let group = match &members(group)?[..] {
        [] => group.to_owned(),
        [only] => group.join(only),
        all @ [first, ..] => {
            let (count, first) = (all.len(), group.join(first));
            let why = format!("holds {count} images: name one, such as {}", first.display());
            return Err(Error::Collection(why));
        }
    };
    let about = attributes(&group)?;
    let scales = &about["multiscales"][0];
    let Some(path) = paths(&scales["datasets"])?.first().map(|it| group.join(it)) else {
        return Err(Error::Unsupported("Zarr data without OME's `multiscales`".into()));
    };
    // Before version 0.3, every image had these five.
    let usual = ["t", "c", "z", "y", "x"].map(Value::from);
    let described = scales["axes"].as_array().map_or(&usual[..], |axes| axes);
    let names: Vec<char> = described.iter().map(axis_name).collect();
    if !names.ends_with(&['Y', 'X']) {
        return Err(Error::Unsupported("axes that do not end in Y and X".into()));
    }
    let array = ZarrArray::open(&path, &names)?;
    let outer = names.iter().zip(array.outer_shape()).map(|(name, it)| Axis::new(*name, it));
    let outer: Vec<Axis> = outer.collect();
    let mut series = Series::new(outer, array.format, Planes::Zarr(Arc::new(array)));
    series.voxel = voxel(scales, described, &names);
    Ok(series)
}

/// From an object, or in version 0.3 from a string.
fn axis_name(axis: &Value) -> char {
    let name = axis["name"].as_str().or(axis.as_str()).unwrap_or_default().to_lowercase();
    match (axis["type"].as_str(), name.as_str()) {
        (Some("time"), _) | (None, "t") => 'T',
        (Some("channel"), _) | (None, "c") => 'C',
        (_, "z") => 'Z',
        (_, "y") => 'Y',
        (_, "x") => 'X',
        _ => 'Q',
    }
}

fn voxel(scales: &Value, axes: &[Value], names: &[char]) -> Option<Voxel> {
    let scale = |of: &Value, index: usize| {
        let mut steps = of["coordinateTransformations"].as_array()?.iter();
        steps.find(|step| step["type"] == "scale")?["scale"][index].as_f64()
    };
    let side = |name: char| {
        let index = names.iter().position(|it| *it == name)?;
        let size = scale(&scales["datasets"][0], index)? * scale(scales, index).unwrap_or(1.0);
        Some((size.abs(), axes[index]["unit"].as_str()))
    };
    let sides = [side('Z')?, side('Y')?, side('X')?];
    // A writer that was told no size gives a scale of 1, and no unit.
    if sides.iter().all(|side| *side == (1.0, None)) {
        return None;
    }
    let [z, y, x] = sides.map(|(size, unit)| Some(size * unit.map_or(Some(1.0), micrometres)?));
    Voxel::new(z?, y?, x?)
}
