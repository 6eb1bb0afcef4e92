//! Where two pictures from the same browser differ.

use std::collections::BTreeSet;

use image::codecs::png::PngEncoder;
use image::{Rgb, RgbImage};
use veri_browser::BrowserError;
use veri_kernel::Rect;

/// Of 255. The same drawing can come out this much apart, and no eye sees it.
const NOISE: u8 = 3;
/// The side of the squares in which differences are counted, in pixels.
const CELL: u32 = 16;
const MARK: Rgb<u8> = Rgb([230, 0, 80]);

pub(crate) fn decode(png: &[u8]) -> Result<RgbImage, BrowserError> {
    let damaged = |error| BrowserError(format!("the screenshot is damaged: {error}"));
    Ok(image::load_from_memory(png).map_err(damaged)?.into_rgb8())
}

fn encode(picture: &RgbImage) -> Result<Vec<u8>, BrowserError> {
    let mut png = Vec::new();
    let written = picture.write_with_encoder(PngEncoder::new(&mut png));
    written.map(|()| png).map_err(|error| BrowserError(error.to_string()))
}

/// A PNG of the pictures, each below the one before.
pub(crate) fn stacked(pictures: &[RgbImage]) -> Result<Vec<u8>, BrowserError> {
    let width = pictures.iter().map(RgbImage::width).max().unwrap_or(0);
    let mut pixels = Vec::new();
    for picture in pictures.iter().filter(|it| it.width() > 0) {
        for row in picture.chunks(3 * picture.width() as usize) {
            pixels.extend_from_slice(row);
            pixels.resize(pixels.len() + 3 * (width - picture.width()) as usize, u8::MAX);
        }
    }
    let height = (pixels.len() / (3 * width.max(1) as usize)) as u32;
    encode(&RgbImage::from_raw(width, height, pixels).unwrap_or_default())
}

/// The largest difference of a channel at a point. A point outside either picture differs wholly.
pub(crate) fn distance(a: &RgbImage, b: &RgbImage, (x, y): (u32, u32)) -> u8 {
    match (a.get_pixel_checked(x, y), b.get_pixel_checked(x, y)) {
        (Some(a), Some(b)) => a.0.iter().zip(b.0).map(|(a, b)| a.abs_diff(b)).max().unwrap_or(0),
        _ => u8::MAX,
    }
}

pub(crate) fn is_one_colour(png: &[u8]) -> Result<bool, BrowserError> {
    let pixels = decode(png)?.into_raw();
    Ok(pixels.get(3..) == pixels.get(..pixels.len().saturating_sub(3)))
}

/// The squares in which two pictures differ, by column and row.
pub struct Difference {
    cells: BTreeSet<(u32, u32)>,
    all: usize,
}

impl Difference {
    pub fn between(old: &[u8], new: &[u8]) -> Result<Self, BrowserError> {
        let (old, new) = (decode(old)?, decode(new)?);
        let (width, height) = (old.width().max(new.width()), old.height().max(new.height()));
        fn run(image: &RgbImage, column: u32, y: u32) -> Option<&[u8]> {
            let at = |x: u32| 3 * (y * image.width() + x.min(image.width())) as usize;
            image.as_raw().get(at(column * CELL)..at((column + 1) * CELL))
        }
        let mut cells = BTreeSet::new();
        for y in 0..height {
            for column in
                (0..width.div_ceil(CELL)).filter(|it| run(&old, *it, y) != run(&new, *it, y))
            {
                let mut points = (column * CELL..width.min((column + 1) * CELL)).map(|x| (x, y));
                if !cells.contains(&(column, y / CELL))
                    && points.any(|it| distance(&old, &new, it) > NOISE)
                {
                    cells.insert((column, y / CELL));
                }
            }
        }
        Ok(Self { cells, all: (width.div_ceil(CELL) * height.div_ceil(CELL)) as usize })
    }

    /// Without the squares of `other`, and those beside them.
    pub fn without(mut self, other: &Self) -> Self {
        self.cells.retain(|&(column, row)| {
            let near = |at: u32| at.saturating_sub(1)..=at + 1;
            !near(column).any(|column| near(row).any(|row| other.cells.contains(&(column, row))))
        });
        self
    }

    /// Its share of the picture, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.cells.len() as f64 / self.all.max(1) as f64
    }

    /// The box around all of it, if there is any.
    pub fn bounds(&self) -> Option<Rect> {
        let (columns, rows): (BTreeSet<u32>, BTreeSet<u32>) = self.cells.iter().copied().unzip();
        let span = |all: &BTreeSet<u32>| {
            Some(
                [*all.first()?, all.last()? + 1 - all.first()?].map(|it| (it * CELL).cast_signed()),
            )
        };
        let ([x, width], [y, height]) = (span(&columns)?, span(&rows)?);
        Some(Rect { x, y, width, height })
    }

    /// A PNG with the differing squares outlined.
    pub fn marked_on(&self, png: &[u8]) -> Result<Vec<u8>, BrowserError> {
        let mut picture = decode(png)?;
        for &(column, row) in &self.cells {
            let (left, top, last) = (column * CELL, row * CELL, CELL - 1);
            let sides = [
                ((column.wrapping_sub(1), row), (left, top), (0, 1)),
                ((column + 1, row), (left + last, top), (0, 1)),
                ((column, row.wrapping_sub(1)), (left, top), (1, 0)),
                ((column, row + 1), (left, top + last), (1, 0)),
            ];
            for (_, (x, y), (across, down)) in
                sides.into_iter().filter(|it| !self.cells.contains(&it.0))
            {
                for step in 0..CELL {
                    if let Some(pixel) =
                        picture.get_pixel_mut_checked(x + step * across, y + step * down)
                    {
                        *pixel = MARK;
                    }
                }
            }
        }
        encode(&picture)
    }
}
