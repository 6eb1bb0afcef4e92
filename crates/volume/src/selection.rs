//! Picks one volume from a file. Nothing is picked by default where the file offers a choice.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::Colour;
use crate::series::{Axis, Origin, Planes, Series};
use crate::volume::{Layer, Part};
use crate::{ImageFile, Voxel, zarr};

/// What the user says of a file. Indices count from 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub channel: Option<usize>,
    pub time: Option<usize>,
    /// A stage position, or else one of the file's series.
    pub position: Option<usize>,
    /// Names the axes that `inspect` shows anew, such as `ZYX` for a stack saved as `TYX`.
    pub axes: Option<String>,
    /// Wins over the file's own.
    pub voxel: Option<Voxel>,
    pub half: Option<Half>,
}

/// The part to keep of a frame that has two cameras side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Half {
    Left,
    Right,
    Both,
}

impl FromStr for Half {
    type Err = &'static str;

    fn from_str(word: &str) -> std::result::Result<Self, Self::Err> {
        match word {
            "left" => Ok(Self::Left),
            "right" => Ok(Self::Right),
            "both" => Ok(Self::Both),
            _ => Err("use one of left, right, both"),
        }
    }
}

/// What there is to choose from at one position of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// The file, or an image's folder within an OME-Zarr collection.
    pub path: PathBuf,
    /// What to select, where the file has several positions and none was selected.
    pub position: Option<usize>,
    /// Tells it from the file's other positions, such as `pos2` or `B/3/0`.
    pub name: Option<String>,
    pub times: usize,
    /// A colour picture has three.
    pub channels: usize,
    pub depth: usize,
    pub origin: Origin,
}

/// One item for the selected position of a file, or else one for each. It reads no pixels.
pub fn contents(path: &Path, selection: &Selection) -> Result<Vec<Contents>> {
    let members = if path.is_dir() { zarr::members(path)? } else { Vec::new() };
    if members.len() < 2 {
        return ImageFile::open(path)?.contents(selection);
    }
    let chosen = selection.position.map(|it| choose(Some(it), members.len(), "images", "position"));
    let (chosen, within) = (chosen.transpose()?, Selection { position: None, ..selection.clone() });
    let wanted = (0..).zip(members).filter(|(index, _)| chosen.is_none_or(|it| it == *index));
    let member = |(_, name): (usize, String)| {
        let image = ImageFile::open(&path.join(&name))?.contents_at(&within)?;
        Ok(Contents { position: Some(0), name: chosen.is_none().then_some(name), ..image })
    };
    wanted.map(member).collect()
}

impl ImageFile {
    fn contents(&self, selection: &Selection) -> Result<Vec<Contents>> {
        let (count, is_series) = match self.pick_series(selection) {
            _ if selection.position.is_some() => (1, false),
            Ok((series, _)) => {
                let axes = name_axes(&series, selection, &mut Vec::new())?;
                (length_of(&axes, 'R').unwrap_or(1), false)
            }
            Err(_) => (self.series.len(), true),
        };
        if count == 1 {
            return Ok(vec![self.contents_at(selection)?]);
        }
        let at = |index: usize| {
            let one =
                self.contents_at(&Selection { position: Some(index), ..selection.clone() })?;
            // The position is in the name, whichever file of a set it is in.
            let first = one.origin.position;
            let number =
                if is_series { first.unwrap_or(index) } else { first.unwrap_or(0) + index };
            let (name, origin) = (format!("pos{number}"), Origin { position: None, ..one.origin });
            Ok(Contents { position: Some(index), name: Some(name), origin, ..one })
        };
        let all: Vec<Contents> = (0..count).map(at).collect::<Result<_>>()?;
        // Series that are unlike may be an overview, a label or a pyramid's levels.
        let first = &self.series[0];
        let is_alike = self.series.iter().all(|it| it.axes == first.axes);
        if !is_alike {
            choose(None, count, "series of different shapes", "position")?;
        }
        Ok(all)
    }

    fn contents_at(&self, selection: &Selection) -> Result<Contents> {
        let series = self.pick_series(selection)?.0;
        let axes = name_axes(&series, selection, &mut Vec::new())?;
        let length = |name| length_of(&axes, name).unwrap_or(1);
        Ok(Contents {
            path: self.path.clone(),
            position: None,
            name: None,
            times: length('T'),
            channels: length_of(&axes, 'C').unwrap_or(length('S')),
            depth: length('Z'),
            origin: series.origin,
        })
    }

    /// The selected slices of this file, which may be only a part of a volume.
    pub(crate) fn part(&self, selection: &Selection) -> Result<Part> {
        let (series, position) = self.pick_series(selection)?;
        let mut notes = series.notes.clone();
        let axes = name_axes(&series, selection, &mut notes)?;
        let slices =
            slices(&series, &axes, &Selection { position, ..selection.clone() }, &mut notes)?;
        if series.format.colour == Colour::Mapped {
            notes.push("has a colour table, and is drawn by its values without it".into());
        }
        Ok(Part { series: Series { notes, ..series.into_owned() }, slices })
    }

    /// The series, and the position that is still to be chosen within it.
    fn pick_series(&self, selection: &Selection) -> Result<(Cow<'_, Series>, Option<usize>)> {
        let first = &self.series[0];
        let is_like_first = |it: &Series| it.plane_count() == 1 && it.format == first.format;
        match self.series.len() {
            1 => Ok((Cow::Borrowed(first), selection.position)),
            // A script that writes one slice at a time leaves each as an array of its own.
            count
                if selection.position.is_none()
                    && self.series.iter().all(|it| it.is_array && is_like_first(it)) =>
            {
                let pages = self.series.iter().flat_map(|it| match &it.planes {
                    Planes::Pages(pages) => pages.to_vec(),
                    Planes::Photo(_) | Planes::Zarr(_) => Vec::new(),
                });
                let stack = Series::of_pages([Axis::new('I', count)], pages.collect())?;
                Ok((Cow::Owned(Series { voxel: first.voxel, ..stack }), None))
            }
            count => {
                let index = choose(selection.position, count, "series", "position")?;
                Ok((Cow::Borrowed(&self.series[index]), None))
            }
        }
    }
}

fn length_of(axes: &[Axis], name: char) -> Option<usize> {
    axes.iter().find(|axis| axis.name == name).map(|axis| axis.length)
}

fn choose(chosen: Option<usize>, count: usize, plural: &str, key: &str) -> Result<usize> {
    match chosen {
        Some(index) if index < count => Ok(index),
        None if count == 1 => Ok(0),
        Some(index) => {
            Err(Error::Choice(format!("has no {key} {index}: it has {count}, counted from 0")))
        }
        None => Err(Error::Choice(format!(
            "has {count} {plural}: choose one with `{key}`, from 0 to {}, or correct the file's \
             labels with `axes`",
            count - 1
        ))),
    }
}

/// The axes that matter, each with a different one of the names TZCRYXS.
fn name_axes(series: &Series, selection: &Selection, notes: &mut Vec<String>) -> Result<Vec<Axis>> {
    let mut axes = series.axes.clone();
    let unclear = |why: &str| {
        let names: String = series.axes.iter().map(|axis| axis.name).collect();
        let shape: Vec<usize> = series.axes.iter().map(|axis| axis.length).collect();
        Error::Choice(format!(
            "has the axes {names} {shape:?}, {why}: name them with `axes`, one letter each from TZCRYXS"
        ))
    };
    match &selection.axes {
        Some(names) if names.chars().count() != axes.len() => {
            return Err(unclear(&format!("which {names:?} does not fit")));
        }
        Some(names) => {
            let names = names.chars().map(|name| name.to_ascii_uppercase());
            axes.iter_mut().zip(names).for_each(|(axis, name)| axis.name = name);
        }
        None if series.needs_axes => return Err(unclear("and its planes may be more than slices")),
        None => {
            let is_unlabelled = |axis: &&mut Axis| {
                let is_guess = axis.name == 'S' && series.colour_is_guessed;
                axis.length > 1 && (matches!(axis.name, 'Q' | 'I') || is_guess)
            };
            for axis in axes.iter_mut().filter(is_unlabelled) {
                axis.name = 'Z';
                notes.push("has an unlabelled axis, which is taken as Z; `axes` names it".into());
            }
        }
    }
    axes.retain(|axis| axis.length > 1 || matches!(axis.name, 'Y' | 'X'));
    let is_clear = |axis: &Axis| {
        "TZCRYXS".contains(axis.name) && axes.iter().filter(|it| it.name == axis.name).count() == 1
    };
    if !axes.iter().all(is_clear) {
        return Err(unclear("and it is not clear which is which"));
    }
    let format = series.format;
    let plane = [Axis::new('Y', format.height), Axis::new('X', format.width)];
    if !axes[..axes.len().saturating_sub(usize::from(format.stride() > 1))].ends_with(&plane) {
        return Err(unclear("and Y and X must be the rows and columns of its pages"));
    }
    Ok(axes)
}

fn slices(
    series: &Series,
    axes: &[Axis],
    selection: &Selection,
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<Layer>>> {
    let length = |name| length_of(axes, name).unwrap_or(1);
    let time = choose(selection.time, length('T'), "time points", "time")?;
    let position = choose(selection.position, length('R'), "positions", "position")?;
    // With no channels, `channel` picks among the samples.
    let (channel, sample) = if length('C') == 1 && length('S') > 1 {
        (0, selection.channel)
    } else {
        (choose(selection.channel, length('C'), "channels", "channel")?, None)
    };
    let format = series.format;
    let samples = if sample.is_none() && format.colour == Colour::Rgb && length('S') >= 3 {
        notes.push("is in colour, and is drawn by the brightest of red, green and blue, or on a light ground the darkest".into());
        0..3
    } else {
        let sample = choose(sample, length('S'), "samples in a pixel", "channel")?;
        sample..sample + 1
    };
    let layer = |z: usize, sample: usize| {
        let index = axes.iter().fold(0, |index, axis| match axis.name {
            'T' => index * axis.length + time,
            'R' => index * axis.length + position,
            'C' => index * axis.length + channel,
            'Z' => index * axis.length + z,
            'S' => index * axis.length + sample,
            _ => index,
        });
        Layer { plane: index / format.samples, sample: index % format.samples }
    };
    Ok((0..length('Z')).map(|z| samples.clone().map(|sample| layer(z, sample)).collect()).collect())
}
