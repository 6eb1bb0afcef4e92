//! Opens any kind of image, which is known by its content and never by its name.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use image::ImageFormat;

use crate::error::{Error, Result};
use crate::series::{Buffers, Planes, Series};
use crate::{photo, tiff, zarr};

/// An open TIFF, PNG or JPEG file, or an OME-Zarr image.
pub struct ImageFile {
    pub(crate) path: PathBuf,
    /// Never empty.
    pub(crate) series: Vec<Series>,
}

impl ImageFile {
    pub fn open(path: &Path) -> Result<Self> {
        let about = path.metadata()?;
        let series = if about.is_dir() {
            vec![zarr::open(path)?]
        } else if about.is_file() {
            let (file, mut start) = (File::open(path)?, Vec::new());
            (&file).take(8).read_to_end(&mut start)?;
            match image::guess_format(&start) {
                Ok(kind @ (ImageFormat::Png | ImageFormat::Jpeg)) => vec![photo::open(file, kind)?],
                _ if start.len() < 8 => return Err(Error::Truncated("it has no header".into())),
                _ => tiff::open(file, &path.file_name().unwrap_or_default().to_string_lossy())?,
            }
        } else {
            // Opening a named pipe would wait for ever.
            return Err(Error::NotImage);
        };
        Ok(Self { path: path.into(), series })
    }

    /// Whether it is a PNG or a JPEG file, which a model can be sent as it is.
    pub fn is_photo(&self) -> bool {
        matches!(self.series[0].planes, Planes::Photo(_))
    }

    /// Visits the first series in C order, a row at a time, in this machine's byte order.
    pub fn read_rows(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let (series, mut buffers) = (&self.series[0], Buffers::default());
        let (rows, mut visit) = (0..series.format.height, |_, row: &[u8]| visit(row));
        for plane in 0..series.plane_count() {
            for part in 0..series.format.planes() {
                series.planes.read_rows((plane, part), &rows, &mut buffers, &mut visit)?;
            }
        }
        Ok(())
    }
}
