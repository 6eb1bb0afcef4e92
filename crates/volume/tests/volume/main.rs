//! The files in `files/` were written by tifffile, through `scripts/make_tiffs.py`.

mod bad_files;
mod reading;
mod views;

use std::path::{Path, PathBuf};

use veri_volume::{Error, Picture, Selection, Tiff, View};

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/volume/files/{name}.tif"))
}

fn draw(path: &Path, selection: &Selection) -> Result<Vec<Picture>, Error> {
    Tiff::open(path)?.volume(selection)?.draw(&View::ALL, |picture| picture)
}
