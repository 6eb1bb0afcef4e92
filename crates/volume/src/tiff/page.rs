//! One directory's image, and how to stream its rows.

use std::ops::Range;

use super::codec::{self, Compression};
use super::container::{Directory, MOST_PAGES, Source, tag, too_many_pages};
use crate::error::{Error, Result, damaged};
use crate::format::{Colour, Format, MOST_BAND_BYTES, Sample, check_plane_size};

/// Bytes of plain rows read at once: few system calls, and still within a core's own cache.
const PLAIN_BAND_BYTES: usize = 128 << 10;

fn sample(format: u64, bits: u64) -> Result<Sample> {
    Ok(match (format, bits) {
        (1 | 4, 1) => Sample::Bool,
        (1 | 4, 2..=8) => Sample::U8,
        (1 | 4, 9..=16) => Sample::U16,
        (1 | 4, 32) => Sample::U32,
        (1 | 4, 64) => Sample::U64,
        (2, 8) => Sample::I8,
        (2, 16) => Sample::I16,
        (2, 32) => Sample::I32,
        (2, 64) => Sample::I64,
        (3, 16) => Sample::F16,
        (3, 32) => Sample::F32,
        (3, 64) => Sample::F64,
        (5 | 6, _) => return Err(Error::Unsupported("complex samples".into())),
        _ => return Err(Error::Unsupported(format!("{bits}-bit samples of format {format}"))),
    })
}

#[derive(Clone)]
pub(crate) struct Page {
    source: Source,
    pub format: Format,
    bits: usize,
    compression: Compression,
    predictor: u64,
    bits_reversed: bool,
    /// The width and height of a strip or a tile.
    chunk: (usize, usize),
    /// Each one's offset and length: by plane, then by row, then by column.
    chunks: Vec<(u64, u64)>,
}

/// Working memory that one thread keeps from page to page. Words align it for any sample.
#[derive(Default)]
pub(crate) struct Buffers {
    stored: Vec<u8>,
    chunk: Vec<u64>,
    band: Vec<u64>,
}

fn room(words: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
    words.resize(words.len().max(bytes.div_ceil(8)), 0);
    &mut bytemuck::cast_slice_mut(words)[..bytes]
}

impl Page {
    pub(crate) fn new(source: &Source, directory: &Directory) -> Result<Self> {
        let number =
            |tag, default| Ok::<_, Error>(directory.number(source, tag)?.unwrap_or(default));
        let (format, bits) = format(source, directory)?;
        let (chunk, offsets, lengths) = if directory.has(tag::TILE_WIDTH) {
            let size = (number(tag::TILE_WIDTH, 0)?, number(tag::TILE_HEIGHT, 0)?);
            (size, tag::TILE_OFFSETS, tag::TILE_BYTES)
        } else {
            let rows = number(tag::STRIP_ROWS, u64::MAX)?.min(format.height as u64);
            ((format.width as u64, rows), tag::STRIP_OFFSETS, tag::STRIP_BYTES)
        };
        if chunk.0 == 0 || chunk.1 == 0 {
            return Err(damaged("its strips or tiles have no size"));
        }
        let pixel = (format.stride() * format.sample.describe().1) as u128;
        let band = u128::from(chunk.0.max(format.width as u64)) * u128::from(chunk.1);
        if band.saturating_mul(pixel) > MOST_BAND_BYTES {
            return Err(Error::TooLarge("one strip or row of tiles is over 1 GiB".into()));
        }
        let mut page = Self {
            source: source.clone(),
            format,
            bits,
            compression: Compression::from_code(number(tag::COMPRESSION, 1)?)?,
            predictor: number(tag::PREDICTOR, 1)?,
            bits_reversed: number(tag::FILL_ORDER, 1)? == 2,
            chunk: (chunk.0 as usize, chunk.1 as usize),
            chunks: Vec::new(),
        };
        if !(1..=3).contains(&page.predictor) || page.predictor > 1 && bits % 8 != 0 {
            return Err(Error::Unsupported(format!("predictor {}", page.predictor)));
        }
        page.locate(
            source,
            directory.numbers(source, offsets)?,
            directory.numbers(source, lengths)?,
        )?;
        Ok(page)
    }

    fn locate(&mut self, source: &Source, offsets: Vec<u64>, lengths: Vec<u64>) -> Result<()> {
        let (across, down) = self.grid();
        let count = across * down * self.format.planes();
        let is_plain = self.compression == Compression::None;
        if offsets.len() < count || lengths.len() < count && !(is_plain && lengths.is_empty()) {
            return Err(damaged(format_args!("a page does not list its {count} strips or tiles")));
        }
        for (index, offset) in offsets.into_iter().take(count).enumerate() {
            let needed = (self.rows_in(index / across % down) * self.stored_row()) as u64;
            let length = lengths.get(index).copied().unwrap_or(needed);
            // A writer fills these in once the pixels are on the disk.
            if offset == 0 || length == 0 {
                return Err(Error::Truncated("some of its pixels were never written".into()));
            }
            if is_plain && length < needed {
                return Err(damaged("a strip or a tile is shorter than its pixels"));
            }
            let length = if is_plain { needed } else { length };
            source.require(offset, length)?;
            if u128::from(length) > 2 * MOST_BAND_BYTES {
                return Err(Error::TooLarge("one stored strip or tile is over 2 GiB".into()));
            }
            self.chunks.push((offset, length));
        }
        // Plain strips that follow each other are one strip, which takes fewer reads.
        if let Some((start, length)) = self.extent() {
            let plane = length / self.format.planes() as u64;
            self.chunks =
                (start..start + length).step_by(plane as usize).map(|at| (at, plane)).collect();
            self.chunk.1 = self.format.height;
        }
        Ok(())
    }

    /// The offset and the length of the pixels, if they are plain rows in one piece.
    fn extent(&self) -> Option<(u64, u64)> {
        let is_whole = self.compression == Compression::None
            && self.chunk.0 == self.format.width
            && self.chunks.windows(2).all(|pair| pair[0].0 + pair[0].1 == pair[1].0);
        is_whole.then(|| (self.chunks[0].0, self.chunks.iter().map(|(_, length)| length).sum()))
    }

    /// This page and those stored straight after it with no directory, `count` in all.
    pub(crate) fn and_followers(&self, source: &Source, count: usize) -> Result<Vec<Self>> {
        if count == 1 {
            return Ok(vec![self.clone()]);
        }
        let lacking = || Error::Truncated(format!("it declares {count} planes, and holds 1"));
        let (start, length) = self.extent().ok_or_else(lacking)?;
        source.require(start, length.saturating_mul(count as u64))?;
        if count.saturating_mul(self.chunks.len()) > MOST_PAGES {
            return Err(too_many_pages());
        }
        let shifted = |index: u64| {
            let chunks = self.chunks.iter().map(|(offset, size)| (offset + index * length, *size));
            Self { chunks: chunks.collect(), ..self.clone() }
        };
        Ok((0..count as u64).map(shifted).collect())
    }

    fn grid(&self) -> (usize, usize) {
        (self.format.width.div_ceil(self.chunk.0), self.format.height.div_ceil(self.chunk.1))
    }

    fn rows_in(&self, band: usize) -> usize {
        self.chunk.1.min(self.format.height - band * self.chunk.1)
    }

    /// Bytes in one row of a strip or a tile, before its samples are widened.
    fn stored_row(&self) -> usize {
        (self.chunk.0 * self.format.stride() * self.bits).div_ceil(8)
    }

    /// Whether some rows can be read without decoding others.
    pub(crate) fn is_plain(&self) -> bool {
        self.compression == Compression::None
    }

    /// Visits the `wanted` rows of one plane from the top, each with its number.
    pub(crate) fn read_rows(
        &self,
        plane: usize,
        wanted: &Range<usize>,
        Buffers { stored, chunk, band }: &mut Buffers,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let (across, down) = self.grid();
        let size = self.format.sample.describe().1;
        let pixel = self.format.stride() * size;
        let (stored_row, row) = (self.stored_row(), self.format.width * pixel);
        let is_direct = across == 1 && self.bits == 8 * size;
        let step = match self.compression {
            Compression::None => (PLAIN_BAND_BYTES / (stored_row * across)).max(1),
            _ => self.chunk.1,
        };
        let mut visit = |y, row: &[u8]| {
            if wanted.contains(&y) {
                visit(y, row);
            }
        };
        for index in wanted.start / self.chunk.1..wanted.end.div_ceil(self.chunk.1) {
            let start = index * self.chunk.1;
            let skipped = if self.is_plain() { wanted.start.saturating_sub(start) } else { 0 };
            let end = self.rows_in(index).min(wanted.end - start);
            for skip in (skipped..end).step_by(step) {
                let (top, rows) = (start + skip, step.min(end - skip));
                let band = room(band, if is_direct { 0 } else { rows * row });
                for column in 0..across {
                    let decoded = room(chunk, rows * stored_row);
                    let place = self.chunks[(plane * down + index) * across + column];
                    self.decode(place, skip, stored, decoded)?;
                    let left = column * self.chunk.0 * pixel;
                    let width = (self.chunk.0 * pixel).min(row - left);
                    for (y, from) in decoded.chunks_exact(stored_row).enumerate() {
                        if is_direct {
                            visit(top + y, &from[..row]);
                        } else if self.bits == 8 * size {
                            band[y * row + left..][..width].copy_from_slice(&from[..width]);
                        } else {
                            codec::unpack(
                                from,
                                self.bits,
                                &mut band[y * row + left..][..width],
                                size,
                            );
                        }
                    }
                }
                band.chunks_exact(row).enumerate().for_each(|(y, row)| visit(top + y, row));
            }
        }
        Ok(())
    }

    /// Fills `out` with rows of one strip or tile. Only plain rows can be skipped.
    fn decode(
        &self,
        (offset, length): (u64, u64),
        skip: usize,
        stored: &mut Vec<u8>,
        out: &mut [u8],
    ) -> Result<()> {
        let (source, row) = (&self.source, self.stored_row());
        let fetch = |offset, bytes: &mut [u8]| {
            source.fill(offset, bytes)?;
            if self.bits_reversed {
                bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
            Ok::<_, Error>(())
        };
        if self.compression == Compression::None {
            fetch(offset + (skip * row) as u64, out)?;
        } else {
            stored.resize(length as usize, 0);
            fetch(offset, stored)?;
            self.compression.expand(stored, out, row * self.chunk.1)?;
        }
        if !self.bits.is_multiple_of(8) {
            return Ok(());
        }
        let (size, stride) = (self.bits / 8, self.format.stride());
        if self.predictor != 3 && source.big_endian != cfg!(target_endian = "big") {
            codec::swap_bytes(out, size);
        }
        match self.predictor {
            2 => out.chunks_exact_mut(row).for_each(|row| codec::accumulate(row, size, stride)),
            3 => out.chunks_exact_mut(row).for_each(|row| codec::gather_floats(row, size, stride)),
            _ => {}
        }
        Ok(())
    }
}

/// The page's format, and the bits of a sample as it is stored.
fn format(source: &Source, directory: &Directory) -> Result<(Format, usize)> {
    let number = |tag, default| Ok::<_, Error>(directory.number(source, tag)?.unwrap_or(default));
    let (width, height, samples) =
        (number(tag::WIDTH, 0)?, number(tag::HEIGHT, 0)?, number(tag::SAMPLES, 1)?);
    if width == 0 || height == 0 || !(1..=u64::from(u16::MAX)).contains(&samples) {
        return Err(damaged("a page has no width, height or samples"));
    }
    check_plane_size(width, height)?;
    if number(tag::DEPTH, 1)? > 1 {
        return Err(Error::Unsupported("volumetric tiles".into()));
    }
    let shared = |tag| {
        let each = directory.numbers(source, tag)?;
        if each.iter().take(samples as usize).any(|value| *value != each[0]) {
            return Err(Error::Unsupported("samples of mixed types".into()));
        }
        Ok(each.first().copied().unwrap_or(1))
    };
    let bits = shared(tag::BITS)?;
    let colour = match number(tag::PHOTOMETRIC, 1)? {
        1 => Colour::Grey,
        0 | 3 => Colour::Mapped,
        2 => Colour::Rgb,
        6 if directory.numbers(source, tag::SUBSAMPLING)? != [1, 1] => {
            return Err(Error::Unsupported("subsampled YCbCr colour".into()));
        }
        _ => Colour::Other,
    };
    let format = Format {
        width: width as usize,
        height: height as usize,
        samples: samples as usize,
        planar: samples > 1 && number(tag::PLANAR, 1)? == 2,
        sample: sample(shared(tag::SAMPLE_FORMAT)?, bits)?,
        colour,
    };
    Ok((format, bits as usize))
}
