//! Reads a microscope's TIFF, PNG, JPEG or OME-Zarr image, and draws the five views of a volume in it.
//!
//! An [`ImageFile`] is checked when it is opened. A [`Selection`] picks one [`Volume`] from it, whose
//! voxels are streamed and never held. What cannot be read for certain is refused, and each
//! assumption comes back as a note. This crate knows no stage, model or run.

mod contrast;
mod error;
mod file;
mod format;
mod framing;
mod level;
mod photo;
mod projection;
mod selection;
mod series;
mod statistics;
mod survey;
mod tiff;
mod views;
mod volume;
mod voxel;
mod zarr;

pub use error::Error;
pub use file::ImageFile;
pub use selection::{Contents, Half, Selection, contents};
pub use series::Origin;
pub use statistics::{Inspection, Number};
pub use views::{Drawing, Picture, View};
pub use volume::Volume;
pub use voxel::Voxel;
pub use zarr::is_zarr;
