//! What a file holds, in figures that another reader can be checked against.

use bytemuck::{Pod, cast_slice};
use serde::Serialize;

use crate::error::Result;
use crate::format::Sample;
use crate::{ImageFile, Voxel};

/// A file's first series.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Inspection {
    pub axes: String,
    pub shape: Vec<usize>,
    pub dtype: &'static str,
    /// These three leave out infinities and NaN.
    pub min: Number,
    pub max: Number,
    pub sum: Number,
    pub voxel: Option<Voxel>,
    /// How many series the file has.
    pub series: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Whole(number) => number.fmt(f),
            Self::Real(number) => number.fmt(f),
        }
    }
}

impl ImageFile {
    /// Reads every pixel of the first series.
    pub fn inspect(&self) -> Result<Inspection> {
        let series = &self.series[0];
        let (sample, mut notes) = (series.format.sample, series.notes.clone());
        let [min, max, sum] = match sample {
            Sample::Bool | Sample::U8 => self.whole::<u8>(),
            Sample::U16 => self.whole::<u16>(),
            Sample::U32 => self.whole::<u32>(),
            Sample::U64 => self.whole::<u64>(),
            Sample::I8 => self.whole::<i8>(),
            Sample::I16 => self.whole::<i16>(),
            Sample::I32 => self.whole::<i32>(),
            Sample::I64 => self.whole::<i64>(),
            Sample::F16 => self.real(|bits| half::f16::from_bits(bits).into(), &mut notes),
            Sample::F32 => self.real::<f32>(f64::from, &mut notes),
            Sample::F64 => self.real(|value| value, &mut notes),
        }?;
        if self.series.len() > 1 {
            notes.push(format!("has {} series, and this is the first", self.series.len()));
        }
        if series.colour_is_guessed {
            notes.push("has colour planes that may be slices, and is drawn as slices".into());
        }
        Ok(Inspection {
            axes: series.axes.iter().map(|axis| axis.name).collect(),
            shape: series.axes.iter().map(|axis| axis.length).collect(),
            dtype: sample.describe().0,
            min,
            max,
            sum,
            voxel: series.voxel,
            series: self.series.len(),
            notes,
        })
    }

    fn whole<T: Pod + Ord + Into<i128>>(&self) -> Result<[Number; 3]> {
        let (mut min, mut max, mut sum) = (i128::MAX, i128::MIN, 0);
        self.read_rows(|row| {
            let values = || cast_slice::<u8, T>(row).iter().copied();
            min = values().min().map_or(min, |least| min.min(least.into()));
            max = values().max().map_or(max, |most| max.max(most.into()));
            sum += values().map(Into::into).sum::<i128>();
        })?;
        Ok([min, max, sum].map(Number::Whole))
    }

    fn real<T: Pod>(
        &self,
        widen: impl Fn(T) -> f64,
        notes: &mut Vec<String>,
    ) -> Result<[Number; 3]> {
        let (mut min, mut max, mut sum, mut left_out) = (f64::NAN, f64::NAN, 0.0, 0u64);
        self.read_rows(|row| {
            // A sum for each row keeps the rounding error small.
            let mut of_row = 0.0;
            for value in cast_slice::<u8, T>(row).iter().map(|value| widen(*value)) {
                if value.is_finite() {
                    (min, max, of_row) = (min.min(value), max.max(value), of_row + value);
                } else {
                    left_out += 1;
                }
            }
            sum += of_row;
        })?;
        if left_out > 0 {
            notes.push(format!(
                "has {left_out} values that are NaN or infinite, which are left out"
            ));
        }
        Ok([min, max, sum].map(Number::Real))
    }
}
