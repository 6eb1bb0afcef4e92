//! OME-TIFF, whose XML says which directory holds each plane of each image.

use std::collections::{BTreeMap, HashSet};

use roxmltree::{Document, Node};

use super::container::{Directory, Source};
use super::page::Page;
use super::series::lacks_planes;
use crate::Voxel;
use crate::error::{Result, damaged};
use crate::series::{Axis, Series, elements};
use crate::voxel::micrometres;

pub(crate) fn is_ome(description: &str) -> bool {
    description.trim_start_matches('\u{feff}').starts_with('<')
        && (description.contains("<OME") || description.contains(":OME "))
}

pub(crate) fn voxel(xml: &str) -> Option<Voxel> {
    voxel_of(named(Document::parse(xml).ok()?.root(), "Pixels").next()?)
}

/// One series for each image that has planes in this file. Other files of a set are not opened.
pub(crate) fn read(
    source: &Source,
    directories: &[Directory],
    xml: &str,
    name: &str,
) -> Result<Vec<Series>> {
    let document =
        Document::parse(xml).map_err(|error| damaged(format_args!("its OME-XML: {error}")))?;
    let root = document.root_element();
    let own = own_uuid(root, name);
    let mut all = Vec::new();
    let images = named(root, "Pixels").count();
    for (position, pixels) in named(root, "Pixels").enumerate() {
        let is_here =
            |data: &Node| named(*data, "UUID").next().is_none_or(|it| Some(uuid(it)) == own);
        let here: Vec<Node> = named(pixels, "TiffData").filter(is_here).collect();
        if !here.is_empty() {
            let mut series = image(source, directories, pixels, &here)?;
            // Z then stands for Z and something else, such as an angle or a phase.
            series.needs_axes = xml.contains("ModuloAlongZ");
            series.origin.position = (images > 1).then_some(position);
            all.push(series);
        }
    }
    Ok(all)
}

fn named<'a, 'x>(parent: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    parent.descendants().filter(move |node| node.tag_name().name() == name)
}

fn uuid<'a>(node: Node<'a, '_>) -> &'a str {
    node.text()
        .map(str::trim)
        .filter(|it| !it.is_empty())
        .or(node.attribute("FileName"))
        .unwrap_or("")
}

/// How the XML refers to this very file, which may have been renamed.
fn own_uuid<'a>(root: Node<'a, '_>, name: &str) -> Option<&'a str> {
    let all: HashSet<&str> = named(root, "UUID").map(uuid).collect();
    let by_name =
        || named(root, "UUID").find(|it| it.attribute("FileName") == Some(name)).map(uuid);
    let only = || all.iter().next().copied().filter(|_| all.len() == 1);
    root.attribute("UUID").filter(|own| all.contains(own)).or_else(by_name).or_else(only)
}

fn number(node: Node, name: &str) -> Result<Option<usize>> {
    let parse = |text: &str| {
        text.trim().parse().map_err(|_| damaged(format_args!("its OME-XML has {name}={text:?}")))
    };
    node.attribute(name).map(parse).transpose()
}

fn image(
    source: &Source,
    directories: &[Directory],
    pixels: Node,
    here: &[Node],
) -> Result<Series> {
    let page = |index: usize| {
        let lacking = || lacks_planes(index.saturating_add(1), directories.len());
        Page::new(source, directories.get(index).ok_or_else(lacking)?)
    };
    let format = page(number(here[0], "IFD")?.unwrap_or(0))?.format;
    if (number(pixels, "SizeX")?, number(pixels, "SizeY")?)
        != (Some(format.width), Some(format.height))
    {
        return Err(damaged("its OME-XML gives another size than its pages have"));
    }
    let order = match pixels.attribute("DimensionOrder").unwrap_or_default() {
        known @ ("XYCZT" | "XYCTZ" | "XYZCT" | "XYZTC" | "XYTCZ" | "XYTZC") => &known[2..],
        other => return Err(damaged(format_args!("its OME-XML has DimensionOrder={other:?}"))),
    };
    let axis = |name: char| {
        let size = number(pixels, &format!("Size{name}"))?.unwrap_or(1);
        // SizeC counts samples, of which one page may hold several.
        Ok(Axis::new(name, if name == 'C' { size / format.samples } else { size }.max(1)))
    };
    let axes: Vec<Axis> = order.chars().rev().map(axis).collect::<Result<_>>()?;
    let mut pages = BTreeMap::new();
    for data in here {
        let first = |axis: &Axis| Ok(number(*data, &format!("First{}", axis.name))?.unwrap_or(0));
        let mut place: Vec<usize> = axes.iter().map(first).collect::<Result<_>>()?;
        let start = number(*data, "IFD")?;
        let count = number(*data, "PlaneCount")?.or(number(*data, "NumPlanes")?);
        let count = count.unwrap_or(if start.is_some() { 1 } else { elements(&axes) });
        for index in 0..count {
            if place.iter().zip(&axes).any(|(at, axis)| *at >= axis.length) {
                return Err(damaged("its OME-XML places a plane outside the image"));
            }
            pages.insert(place.clone(), page(start.unwrap_or(0).saturating_add(index))?);
            advance(&mut place, &axes);
        }
    }
    let mut series = Series::from_places(&axes, pages)?;
    series.voxel = voxel_of(pixels);
    Ok(series)
}

/// Counts on by one plane. Past the last, the slowest axis overflows.
fn advance(place: &mut [usize], axes: &[Axis]) {
    for index in (0..place.len()).rev() {
        place[index] += 1;
        if place[index] < axes[index].length || index == 0 {
            return;
        }
        place[index] = 0;
    }
}

fn voxel_of(pixels: Node) -> Option<Voxel> {
    let side = |name: char| {
        let size: f64 = pixels.attribute(&*format!("PhysicalSize{name}"))?.trim().parse().ok()?;
        let unit = pixels.attribute(&*format!("PhysicalSize{name}Unit")).unwrap_or("µm");
        Some(size.abs() * micrometres(unit)?)
    };
    Voxel::new(side('Z')?, side('Y').or(side('X'))?, side('X')?)
}
