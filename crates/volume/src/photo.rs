//! PNG and JPEG files: one plane, turned as its Exif data says, without its transparency.

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use crate::error::{Error, Result, damaged};
use crate::format::{Colour, Format, Sample, check_plane_size};
use crate::series::{Planes, Series};

/// Bytes in a file: the largest plane in 16-bit colour with transparency, not compressed at all.
const LARGEST: u64 = 513 << 20;

pub(crate) struct Photo {
    bytes: Vec<u8>,
    kind: ImageFormat,
    format: Format,
    /// Decoded when its first row is wanted.
    pixels: OnceLock<std::result::Result<DynamicImage, String>>,
}

fn decoder(bytes: &[u8], kind: ImageFormat) -> std::result::Result<impl ImageDecoder, ImageError> {
    ImageReader::with_format(Cursor::new(bytes), kind).into_decoder()
}

pub(crate) fn open(mut file: File, kind: ImageFormat) -> Result<Series> {
    if file.metadata()?.len() > LARGEST {
        return Err(Error::TooLarge(format!("it is over {} MiB", LARGEST >> 20)));
    }
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let is_png = kind == ImageFormat::Png;
    if !if is_png { bytes.windows(4).rev().any(|it| it == b"IEND") } else { jpeg_ends(&bytes) } {
        return Err(Error::Truncated("it has no end marker".into()));
    }
    let is_animated = || {
        let reader = png::Decoder::new(Cursor::new(&bytes)).read_info();
        reader.is_ok_and(|it| it.info().animation_control.is_some_and(|it| it.num_frames > 1))
    };
    if is_png && is_animated() {
        return Err(Error::Unsupported("an animation".into()));
    }
    let format = format(decoder(&bytes, kind).map_err(damaged)?)?;
    let photo = Photo { bytes, kind, format, pixels: OnceLock::new() };
    Ok(Series::new([], format, Planes::Photo(Arc::new(photo))))
}

fn format(mut decoder: impl ImageDecoder) -> Result<Format> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    check_plane_size(width.into(), height.into())?;
    let (width, height) = match decoder.orientation().map_err(damaged)? {
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => (height, width),
        _ => (width, height),
    };
    let is_wide = colour.bytes_per_pixel() > colour.channel_count();
    Ok(Format {
        width: width as usize,
        height: height as usize,
        samples: if colour.has_color() { 3 } else { 1 },
        planar: false,
        sample: if is_wide { Sample::U16 } else { Sample::U8 },
        colour: if colour.has_color() { Colour::Rgb } else { Colour::Grey },
    })
}

/// The decoder paints the missing part of a file grey, and gives no error. The segments before the
/// first scan are skipped, since a thumbnail in one has an end marker too.
fn jpeg_ends(mut bytes: &[u8]) -> bool {
    const START: u8 = 0xD8;
    const SCAN: u8 = 0xDA;
    const END: [u8; 2] = [0xFF, 0xD9];
    loop {
        let skipped = match bytes {
            [0xFF, SCAN, ..] => return bytes.windows(2).rev().any(|it| it == END),
            [0xFF, marker, high, low, ..] if ![START, 0xFF].contains(marker) => {
                2 + usize::from(u16::from_be_bytes([*high, *low]))
            }
            [] => return false,
            _ => 1,
        };
        bytes = bytes.get(skipped..).unwrap_or_default();
    }
}

impl Photo {
    fn decode(&self) -> std::result::Result<DynamicImage, ImageError> {
        let mut decoder = decoder(&self.bytes, self.kind)?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(match (self.format.samples, self.format.sample) {
            (1, Sample::U8) => image.into_luma8().into(),
            (1, _) => image.into_luma16().into(),
            (_, Sample::U8) => image.into_rgb8().into(),
            _ => image.into_rgb16().into(),
        })
    }

    pub(crate) fn read_rows(
        &self,
        rows: &Range<usize>,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let pixels = self.pixels.get_or_init(|| self.decode().map_err(|error| error.to_string()));
        let bytes = pixels.as_ref().map_err(damaged)?.as_bytes();
        let all = bytes.chunks_exact(bytes.len() / self.format.height).enumerate();
        all.skip(rows.start).take(rows.len()).for_each(|(y, row)| visit(y, row));
        Ok(())
    }
}
