//! The files in `files/` were written by tifffile, through `scripts/make_tiffs.py`, and those in
//! `zarrs/` by zarr-python, through `scripts/make_zarrs.py`.

mod bad_files;
mod formats;
mod framing;
mod reading;
mod views;

use std::path::{Path, PathBuf};

use veri_volume::{Error, ImageFile, Picture, Selection, View};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/volume/files/{name}.tif"))
}

fn draw(path: &Path, selection: &Selection) -> Result<Vec<Picture>, Error> {
    Ok(ImageFile::open(path)?.volume(selection)?.draw(&View::ALL, |picture| picture)?.pictures)
}
