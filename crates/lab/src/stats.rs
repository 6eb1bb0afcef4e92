//! Statistics over scores. The case is the unit: trials of one case are not independent.

mod effects;
mod series;
mod student;

pub(crate) use effects::{Contrast, contrasts};
pub(crate) use series::{Sample, Series, Summary};
pub(crate) use student::{Test, holm};
