//! Picks one volume from a file. Nothing is picked by default where the file offers a choice.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::tiff::{Axis, Colour, Series};
use crate::{Tiff, Voxel};

/// Voxels in one volume, such as 1024×2048×2048. Its projections then stay under about 2 GB.
const MOST_VOXELS: usize = 1 << 32;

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

/// One stack of grey slices, not yet read.
pub struct Volume<'a> {
    pub(crate) tiff: &'a Tiff,
    pub(crate) series: Cow<'a, Series>,
    /// For each slice, the layers whose brightest it shows: one, or red, green and blue.
    pub(crate) slices: Vec<Vec<Layer>>,
    pub(crate) columns: Range<usize>,
    pub(crate) voxel: Option<Voxel>,
    notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub page: usize,
    pub sample: usize,
}

impl Volume<'_> {
    /// Slices, rows and columns.
    pub fn shape(&self) -> [usize; 3] {
        [self.slices.len(), self.series.format().height, self.columns.len()]
    }

    /// What was assumed. Each reads on from the file's name.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Tiff {
    /// How many time points there are to choose from.
    pub fn time_points(&self, selection: &Selection) -> Result<usize> {
        let axes = name_axes(&self.pick_series(selection)?.0, selection, &mut Vec::new())?;
        Ok(length_of(&axes, 'T').unwrap_or(1))
    }

    pub fn volume(&self, selection: &Selection) -> Result<Volume<'_>> {
        let (series, position) = self.pick_series(selection)?;
        let mut notes = series.notes.clone();
        let axes = name_axes(&series, selection, &mut notes)?;
        let format = series.format();
        let depth = length_of(&axes, 'Z').unwrap_or(1);
        if let Some(full) = series.full_depth {
            let why = format!("it holds {depth} of {full} slices, and other files are not read");
            return Err(Error::Truncated(why));
        }
        if depth.saturating_mul(format.width * format.height) > MOST_VOXELS {
            let size = format!("{depth}×{}×{}", format.height, format.width);
            return Err(Error::TooLarge(format!(
                "it is {size}, and the limit is {MOST_VOXELS} voxels"
            )));
        }
        let slices =
            slices(&series, &axes, &Selection { position, ..selection.clone() }, &mut notes)?;
        if format.colour == Colour::Mapped {
            notes.push("has a colour table, and is drawn by its values without it".into());
        }
        let voxel = selection.voxel.or(series.voxel);
        if voxel.is_none() && depth > 1 {
            let Voxel { z, x, .. } = Voxel::ASSUMED;
            notes.push(format!(
                "gives no usable voxel size, so Z is taken as {z} and X and Y as {x}; `voxel` sets it"
            ));
        }
        let half = selection.half.unwrap_or_else(|| {
            if depth == 1 || format.width <= 2 * format.height {
                return Half::Both;
            }
            let note = "is over twice as wide as it is high, so it is taken as two camera views and \
                        only the left half is drawn; `half` chooses left, right or both";
            notes.push(note.into());
            Half::Left
        });
        let columns = match half {
            Half::Left => 0..(format.width / 2).max(1),
            Half::Right => format.width / 2..format.width,
            Half::Both => 0..format.width,
        };
        Ok(Volume { tiff: self, series, slices, columns, voxel, notes })
    }

    /// The series, and the position that is still to be chosen within it.
    fn pick_series(&self, selection: &Selection) -> Result<(Cow<'_, Series>, Option<usize>)> {
        let first = &self.series[0];
        let is_like_first = |it: &Series| it.pages.len() == 1 && it.format() == first.format();
        match self.series.len() {
            1 => Ok((Cow::Borrowed(first), selection.position)),
            // A script that writes one slice at a time leaves each as an array of its own.
            count
                if selection.position.is_none()
                    && self.series.iter().all(|it| it.is_array && is_like_first(it)) =>
            {
                let pages = self.series.iter().flat_map(|it| it.pages.clone()).collect();
                let stack = Series::new([Axis::new('I', count)], pages)?;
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
    let format = series.format();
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
    let format = series.format();
    let samples = if sample.is_none() && format.colour == Colour::Rgb && length('S') >= 3 {
        notes.push("is in colour, and is drawn by the brightest of red, green and blue".into());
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
        Layer { page: index / format.samples, sample: index % format.samples }
    };
    Ok((0..length('Z')).map(|z| samples.clone().map(|sample| layer(z, sample)).collect()).collect())
}
