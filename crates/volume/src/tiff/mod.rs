//! From a file's directories to its series: arrays with named axes.
//!
//! The `tiff` crate is not used, because it fails on LZW tiles that overhang the image and gives
//! one plane of an ImageJ stack with a single directory. The codecs are libraries.

mod codec;
mod container;
mod imagej;
mod metamorph;
mod micromanager;
mod ome;
mod page;
mod series;
mod shaped;

use std::fs::File;

use container::{Directory, Source, tag};
pub(crate) use page::{Buffers, Page};

use crate::error::Result;
use crate::series::Series;

/// At least one series, all of whose pixels are known to lie within the file.
pub(crate) fn open(file: File, name: &str) -> Result<Vec<Series>> {
    let (source, directories) = Source::open(file)?;
    let mut series = find_series(&source, &directories, name)?;
    if let ([only], [directory]) = (&mut series[..], &directories[..]) {
        only.origin = micromanager::origin(&source, directory).unwrap_or(only.origin);
    }
    Ok(series)
}

/// The first convention that the file follows decides, in the order that tifffile tries them.
fn find_series(source: &Source, directories: &[Directory], name: &str) -> Result<Vec<Series>> {
    let first = &directories[0];
    let descriptions = first.texts(source, tag::DESCRIPTION)?;
    let xml = descriptions.iter().find(|text| ome::is_ome(text));
    if let Some(series) = shaped::read(source, directories)? {
        return Ok(series);
    }
    if let Some(mut series) = micromanager::read(source, directories)? {
        series.voxel = series.voxel.or_else(|| ome::voxel(xml?));
        return Ok(vec![series]);
    }
    if let Some(series) = xml.map(|xml| ome::read(source, directories, xml, name)).transpose()?
        && !series.is_empty()
    {
        return Ok(series);
    }
    if let Some(text) = descriptions.iter().find(|text| imagej::is_imagej(text)) {
        return Ok(vec![imagej::read(source, directories, text)?]);
    }
    if let Some(series) = metamorph::read(source, first)? {
        return Ok(vec![series]);
    }
    // These formats interleave channels and times, and say how in a form that is not read here.
    let software = first.texts(source, tag::SOFTWARE)?;
    let interleaves = xml.is_some()
        || tag::OF_VENDORS.iter().any(|tag| first.has(*tag))
        || descriptions
            .iter()
            .any(|text| text.starts_with("state.") || text.contains("scanimage."))
        || software.iter().any(|text| text.starts_with("SI.") || text.starts_with("PerkinElmer"));
    let mut series = series::by_format(source, directories)?;
    series
        .iter_mut()
        .for_each(|series| series.needs_axes = interleaves && series.plane_count() > 1);
    // Left to itself, tifffile stores an array of three or four slices as one page of colour planes.
    if let [only] = &mut series[..]
        && software.iter().any(|text| text.starts_with("tifffile"))
    {
        only.colour_is_guessed = only.plane_count() == 1 && only.format.planar;
    }
    Ok(series)
}
