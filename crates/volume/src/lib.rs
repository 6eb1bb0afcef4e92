//! Reads a microscopy TIFF, and draws the five views of a volume in it.
//!
//! A [`Tiff`] is checked whole when it is opened. A [`Selection`] picks one [`Volume`] from it, whose
//! voxels are streamed and never held. What cannot be read for certain is refused, and each
//! assumption comes back as a note. This crate knows no stage, model or run.

mod contrast;
mod error;
mod level;
mod projection;
mod selection;
mod statistics;
mod tiff;
mod views;
mod voxel;

pub use error::Error;
pub use selection::{Half, Selection, Volume};
pub use statistics::{Inspection, Number};
pub use tiff::Tiff;
pub use views::{Picture, View};
pub use voxel::Voxel;
