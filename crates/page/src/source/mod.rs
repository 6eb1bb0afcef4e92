//! The screenshot to rebuild.

pub(crate) mod density;
mod scrollbars;

use std::io::{Cursor, Read as _};
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder as _, ImageFormat, ImageReader, RgbImage};
use moxcms::{ColorProfile, Layout, TransformOptions};
use veri_browser::Viewport;
use veri_error::{Error, Result};
use veri_kernel::Digest;

use crate::bounds::Bounds;

/// A 1,280 px page may be 32,000 px tall, and a phone's 10,000 px at 3×.
const MOST_PIXELS: u64 = 50_000_000;
const LONGEST_SIDE_PX: u32 = 32_000;
const LARGEST_FILE_BYTES: u64 = 256 << 20;
const SCALES: std::ops::RangeInclusive<f64> = 1.0..=4.0;
const FORMATS: &str = "give a screenshot as PNG, JPEG or WebP";

pub struct Source {
    /// In sRGB and flattened on white, as a browser would show it, without the window's scrollbars.
    pub(crate) pixels: RgbImage,
    /// Image pixels to a CSS pixel.
    pub(crate) scale: f64,
    /// Whether the user gave the scale. If not, a page may be written for another.
    pub(crate) scale_is_given: bool,
    /// Whether compression may have added noise.
    pub(crate) lossy: bool,
    /// The hash of [`Source::png`].
    pub(crate) digest: Digest,
    png: Vec<u8>,
}

impl Source {
    /// The same pixels at another density, to be compared with. It has no PNG.
    pub(crate) fn measured_at(&self, scale: f64) -> Self {
        Self { pixels: self.pixels.clone(), scale, png: Vec::new(), ..*self }
    }

    /// Without a `scale`, it is estimated from the picture.
    pub fn open(path: &Path, scale: Option<f64>) -> Result<Self> {
        let name = path.display();
        if let Some(scale) = scale.filter(|scale| !SCALES.contains(scale)) {
            let help =
                "give the screen's density, from 1 to 4: 2 for most laptops, 3 for most phones";
            return Err(Error::bad_input(format!("{scale} is no scale of a screenshot")).help(help));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                Error::bad_input(format!("cannot read {name}: {error}")).help(FORMATS)
            })?;
        let refuse =
            |cause: &str, help: &str| Error::bad_input(format!("{name} {cause}")).help(help);
        if bytes.is_empty() {
            return Err(refuse("is empty", FORMATS));
        }
        if bytes.len() as u64 > LARGEST_FILE_BYTES {
            return Err(refuse(
                &format!("is larger than {} MiB", LARGEST_FILE_BYTES >> 20),
                FORMATS,
            ));
        }
        let format = match image::guess_format(&bytes) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP)) => format,
            Ok(other) => {
                return Err(refuse(&format!("is a {} file", other.to_mime_type()), FORMATS));
            }
            Err(_) => return Err(refuse("is not an image", FORMATS)),
        };
        let damaged = |cause: &dyn std::fmt::Display| {
            refuse(
                &format!("is truncated or damaged: {cause}"),
                "save or copy the screenshot again",
            )
        };
        let reader = ImageReader::with_format(Cursor::new(&bytes), format);
        let mut decoder = reader.into_decoder().map_err(|error| damaged(&error))?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MOST_PIXELS || width.max(height) > LONGEST_SIDE_PX
        {
            let cause = format!(
                "is {width} × {height} px, past the limit of {} million pixels and {LONGEST_SIDE_PX} px a side",
                MOST_PIXELS / 1_000_000
            );
            return Err(refuse(&cause, "cut it into parts, and run each"));
        }
        if format == ImageFormat::Jpeg && !ends_its_scan(&bytes) {
            return Err(damaged(&"the picture's data has no end"));
        }
        let orientation = decoder.orientation().map_err(|error| damaged(&error))?;
        let profile = decoder.icc_profile().map_err(|error| damaged(&error))?;
        let mut decoded = DynamicImage::from_decoder(decoder).map_err(|error| damaged(&error))?;
        decoded.apply_orientation(orientation);
        let pixels = on_white(decoded);
        // A browser, too, ignores a profile that it cannot use.
        let pixels = profile.and_then(|profile| in_srgb(&pixels, &profile)).unwrap_or(pixels);
        Ok(Self::of(scrollbars::cut_off(pixels), scale))
    }

    /// A picture that is in sRGB already.
    pub(crate) fn of(pixels: RgbImage, scale: Option<f64>) -> Self {
        // Encoded afresh, so that the agent gets none of the file's metadata.
        let png = encode(&pixels);
        let (lossy, digest, scale_is_given) =
            (is_noisy(&pixels), Digest::of(&png), scale.is_some());
        let source = Self { pixels, scale: 1.0, scale_is_given, lossy, digest, png };
        Self { scale: scale.unwrap_or_else(|| density::estimate(&source)), ..source }
    }

    /// The screenshot as the agent gets it.
    pub fn png(&self) -> &[u8] {
        &self.png
    }

    pub fn viewport(&self) -> Viewport {
        self.viewport_at(self.scale)
    }

    /// The window that fills the screenshot at a scale.
    pub(crate) fn viewport_at(&self, scale: f64) -> Viewport {
        let css = |pixels: u32| (f64::from(pixels) / scale).ceil() as u32;
        let (width, height) = self.pixels.dimensions();
        Viewport { width: css(width), height: css(height), scale }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        Bounds::of(&self.pixels)
    }

    /// A length in CSS pixels, as image pixels.
    pub(crate) fn px(&self, css: i32) -> i32 {
        (f64::from(css) * self.scale).round() as i32
    }

    /// A length in image pixels, as CSS pixels.
    pub(crate) fn css(&self, pixels: i32) -> i32 {
        (f64::from(pixels) / self.scale).round() as i32
    }
}

/// The JPEG decoder fills a cut-off picture with grey and reports nothing.
fn ends_its_scan(jpeg: &[u8]) -> bool {
    let last = |marker: u8| jpeg.windows(2).rposition(|pair| pair == [0xff, marker]);
    last(0xd9) > last(0xda)
}

/// Whether flat areas ripple, as they do beside edges after lossy compression. The file's format
/// does not tell: a JPEG is often saved again as PNG.
fn is_noisy(pixels: &RgbImage) -> bool {
    /// Ripples for each sharp edge. A clean page has under 0.1 unless it is mostly photographs.
    const RIPPLES: f64 = 0.25;
    let (mut ripples, mut edges) = (0_u32, 0_u32);
    for row in pixels.as_raw().chunks_exact(pixels.width() as usize * 3).step_by(3) {
        for three in row.windows(9).step_by(3) {
            let [a, b, c] = [three[1], three[4], three[7]].map(i32::from);
            edges += u32::from((b - a).abs() > 60);
            ripples += u32::from((b - a) * (c - b) < 0 && (b - a).abs().max((c - b).abs()) <= 12);
        }
    }
    f64::from(ripples) > RIPPLES * f64::from(edges.max(100))
}

fn in_srgb(pixels: &RgbImage, profile: &[u8]) -> Option<RgbImage> {
    let (from, to) = (ColorProfile::new_from_slice(profile).ok()?, ColorProfile::new_srgb());
    let transform =
        from.create_transform_8bit(Layout::Rgb, &to, Layout::Rgb, TransformOptions::default());
    let mut converted = RgbImage::new(pixels.width(), pixels.height());
    transform.ok()?.transform(pixels, &mut converted).ok()?;
    Some(converted)
}

fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let layer = image.into_rgba8();
    RgbImage::from_fn(layer.width(), layer.height(), |x, y| {
        let [red, green, blue, alpha] = layer.get_pixel(x, y).0.map(u32::from);
        [red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8).into()
    })
}

pub(crate) fn encode(image: &RgbImage) -> Vec<u8> {
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
    image.write_with_encoder(encoder).expect("a picture with pixels can be written to memory");
    png
}

/// Each pixel is the mean of a square of the picture's.
pub(crate) fn shrunk(picture: &RgbImage, by: u32) -> RgbImage {
    if by == 1 {
        return picture.clone();
    }
    let (width, height) = ((picture.width() / by).max(1), (picture.height() / by).max(1));
    let mut sums = vec![0_u32; (width * height * 3) as usize];
    for (y, row) in picture
        .as_raw()
        .chunks_exact(picture.width() as usize * 3)
        .take((height * by) as usize)
        .enumerate()
    {
        let sums = &mut sums[y / by as usize * width as usize * 3..][..width as usize * 3];
        for (sum, square) in sums.chunks_exact_mut(3).zip(row.chunks_exact(by as usize * 3)) {
            square
                .chunks_exact(3)
                .for_each(|pixel| (0..3).for_each(|c| sum[c] += u32::from(pixel[c])));
        }
    }
    let means = sums.into_iter().map(|sum| ((sum + by * by / 2) / (by * by)) as u8).collect();
    RgbImage::from_vec(width, height, means).unwrap_or_default()
}
