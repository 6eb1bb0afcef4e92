use std::io::Cursor;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use serde::Deserialize;
use veri_kernel::Digest;

/// Pixels. A 4K-wide page 25,000 pixels tall fits, and its decoded form stays under 400 MB.
const MOST_PIXELS: u64 = 100_000_000;
/// Bytes. As base64 this is just under Anthropic's 5 MB, the tightest limit of any provider.
const MOST_BYTES: usize = 3_700_000;
/// Keeps small text legible in a photograph that is too heavy as a PNG.
const JPEG_QUALITY: u8 = 88;

#[derive(Debug, thiserror::Error)]
pub enum BadImage {
    #[error("it is not a PNG, JPEG or WebP image")]
    Format,
    #[error("it is {0}×{1} pixels, and the limit is {MOST_PIXELS} pixels in all")]
    TooLarge(u32, u32),
    #[error("it is damaged: {0}")]
    Damaged(#[from] ImageError),
}

/// The bytes of a picture that is known to decode. Cheap to clone.
#[derive(Clone)]
pub struct Image {
    bytes: Arc<[u8]>,
    format: ImageFormat,
    /// As it is displayed, after any rotation that its metadata asks for.
    size: (u32, u32),
    upright: bool,
}

impl Image {
    /// Decodes all of it, since one damaged image makes a provider reject a whole conversation.
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Result<Self, BadImage> {
        let bytes = bytes.into();
        let format = format_of(&bytes).ok_or(BadImage::Format)?;
        let (pixels, upright) = decode(&bytes, format)?;
        Ok(Self { bytes, format, size: (pixels.width(), pixels.height()), upright })
    }

    /// Whether the bytes start as an image of a format that models take.
    pub fn is_one(bytes: &[u8]) -> bool {
        format_of(bytes).is_some()
    }

    pub fn from_pixels(pixels: &DynamicImage) -> Result<Self, BadImage> {
        Self::encode(pixels, ImageFormat::Png)
    }

    pub fn pixels(&self) -> Result<DynamicImage, BadImage> {
        Ok(decode(&self.bytes, self.format)?.0)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes)
    }

    pub fn size(&self) -> (u32, u32) {
        self.size
    }

    pub fn media_type(&self) -> &'static str {
        self.format.to_mime_type()
    }

    pub fn extension(&self) -> &'static str {
        self.format.extensions_str()[0]
    }

    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.bytes)
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.base64())
    }

    fn encode(pixels: &DynamicImage, format: ImageFormat) -> Result<Self, BadImage> {
        let mut bytes = Cursor::new(Vec::new());
        if format == ImageFormat::Jpeg {
            let jpeg = image::codecs::jpeg::JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
            pixels.to_rgb8().write_with_encoder(jpeg)?;
        } else {
            pixels.write_to(&mut bytes, format)?;
        }
        let size = (pixels.width(), pixels.height());
        Ok(Self { bytes: bytes.into_inner().into(), format, size, upright: true })
    }
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {:?}", self.media_type(), self.size)
    }
}

fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Jpeg, Png, WebP};
    image::guess_format(bytes).ok().filter(|format| matches!(format, Png | Jpeg | WebP))
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, bool), BadImage> {
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        return Err(BadImage::TooLarge(width, height));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut pixels = DynamicImage::from_decoder(decoder)?;
    pixels.apply_orientation(orientation);
    Ok((pixels, orientation == Orientation::NoTransforms))
}

/// An image within one model's limits. Only such an image can be sent.
#[derive(Clone, Debug)]
pub struct Fitted {
    sent: Image,
    original: (u32, u32),
}

impl Fitted {
    /// An image that already fits keeps its very bytes.
    pub(crate) fn new(image: &Image, limit: ImageLimit) -> Result<Self, BadImage> {
        let (width, height) = (f64::from(image.size.0), f64::from(image.size.1));
        let mut scale = limit.scale(width, height);
        if scale == 1.0 && image.upright && image.bytes.len() <= MOST_BYTES {
            return Ok(Self { sent: image.clone(), original: image.size });
        }
        let pixels = image.pixels()?;
        loop {
            // Rounded down to keep within the area, but not by a rounding error of the division.
            let side = |length: f64| ((length * scale + 1e-6) as u32).max(1);
            let small = pixels.resize_exact(side(width), side(height), FilterType::Triangle);
            for format in [ImageFormat::Png, ImageFormat::Jpeg] {
                let sent = Image::encode(&small, format)?;
                if sent.bytes.len() <= MOST_BYTES {
                    return Ok(Self { sent, original: image.size });
                }
            }
            scale *= 0.75;
        }
    }

    pub fn sent(&self) -> &Image {
        &self.sent
    }

    pub fn original_size(&self) -> (u32, u32) {
        self.original
    }

    pub fn is_scaled(&self) -> bool {
        self.sent.size != self.original
    }

    /// Takes `[left, top, right, bottom]` from the image as it was sent to the original.
    pub(crate) fn map_back(&self, [left, top, right, bottom]: [f64; 4]) -> [u32; 4] {
        let map = |value: f64, sent: u32, original: u32| {
            ((value * f64::from(original) / f64::from(sent)).round() as u32).min(original)
        };
        let x = |value| map(value, self.sent.size.0, self.original.0);
        let y = |value| map(value, self.sent.size.1, self.original.1);
        [x(left), y(top), x(right), y(bottom)]
    }
}

/// The size, in pixels, past which a provider documents that it shrinks an image itself. We shrink it
/// first, because then we know the scale that a box is given in.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ImageLimit {
    pub side: f64,
    short_side: f64,
    /// The side of a square patch, and how many may cover the image.
    patch: f64,
    patches: f64,
    /// The longest side that is not rejected in a request with more than `MANY_IMAGES`.
    side_among_many: f64,
}

const MANY_IMAGES: usize = 20;

impl Default for ImageLimit {
    fn default() -> Self {
        let any = f64::INFINITY;
        Self { side: 2048.0, short_side: any, patch: 1.0, patches: any, side_among_many: any }
    }
}

impl ImageLimit {
    /// The limit on each of `count` images in one request.
    pub(crate) fn among(self, count: usize) -> Self {
        Self {
            side: if count > MANY_IMAGES { self.side.min(self.side_among_many) } else { self.side },
            ..self
        }
    }

    pub(crate) fn admits(&self, image: &Image) -> bool {
        f64::from(image.size.0.max(image.size.1)) <= self.side
    }

    /// The largest factor, up to 1, at which an image is within it.
    fn scale(&self, width: f64, height: f64) -> f64 {
        let (patch, most) = (self.patch, self.patches);
        let count = |scale: f64| (width * scale / patch).ceil() * (height * scale / patch).ceil();
        let by_area = (most * patch * patch / (width * height)).sqrt();
        let by_sides = (self.side / width.max(height)).min(self.short_side / width.min(height));
        // Patches that are only partly covered count too.
        let mut smaller =
            std::iter::successors(Some(by_area.min(by_sides).min(1.0)), |it| Some(it * 0.999));
        smaller.find(|&scale| count(scale) <= most).unwrap_or(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(model: &str) -> ImageLimit {
        crate::support::Support::of(&model.parse().unwrap()).images.unwrap()
    }

    #[test]
    fn current_models_get_a_full_hd_screenshot_whole() {
        for model in [
            "openai/gpt-5.4",
            "openai/gpt-6-sol",
            "anthropic/claude-sonnet-5-6",
            "google/gemini-3.8-flash",
            "claude",
            "codex",
        ] {
            assert_eq!(limit(model).scale(1920.0, 1080.0), 1.0, "{model}");
        }
    }

    fn fit(pixels: &DynamicImage, model: &str) -> Fitted {
        Fitted::new(&Image::from_pixels(pixels).unwrap(), limit(model)).unwrap()
    }

    #[test]
    fn each_provider_gets_the_largest_size_that_it_keeps() {
        let tall = DynamicImage::new_luma8(400, 4000);
        for (model, size) in [
            ("openai/m", (204, 2048)),
            ("google/gemini-3.8-flash", (307, 3072)),
            ("anthropic/claude-sonnet-4-20250514", (156, 1568)),
            ("openrouter/anthropic/claude-opus-4.7", (257, 2576)),
        ] {
            assert_eq!(fit(&tall, model).sent().size(), size, "{model}");
        }
    }

    #[test]
    fn a_large_square_keeps_within_each_models_tiles_or_patches() {
        for (model, side) in [
            ("openai/gpt-4o", 768.0),
            ("openrouter/openai/gpt-4.1-mini", 39.0 * 32.0),
            ("anthropic/claude-opus-4-7", 69.0 * 28.0),
        ] {
            let fitted = 2400.0 * limit(model).scale(2400.0, 2400.0);
            assert!((side - 3.0..=side).contains(&fitted), "{model}: {fitted}");
        }
    }

    #[test]
    fn a_box_maps_back_to_the_original() {
        let fitted = fit(&DynamicImage::new_luma8(4096, 100), "openai/m");
        assert_eq!(fitted.map_back([10.0, 5.0, 2050.0, 25.0]), [20, 10, 4096, 50]);
    }

    #[test]
    fn a_heavy_image_is_made_light_enough() {
        let mut noise = vec![0; 1200 * 1200 * 3];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        let fitted = fit(&image::RgbImage::from_raw(1200, 1200, noise).unwrap().into(), "openai/m");
        assert!(fitted.sent().bytes().len() <= MOST_BYTES);
        assert!(!fitted.is_scaled());
    }

    #[test]
    fn half_an_image_is_refused() {
        let whole = Image::from_pixels(&DynamicImage::new_rgb8(300, 300)).unwrap();
        let half = &whole.bytes()[..whole.bytes().len() / 2];
        assert!(matches!(Image::new(half), Err(BadImage::Damaged(_))));
        assert!(matches!(Image::new(&b"<svg/>"[..]), Err(BadImage::Format)));
    }
}
