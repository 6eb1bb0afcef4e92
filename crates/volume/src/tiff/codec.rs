//! From the stored bytes of a strip or a tile to samples in this machine's byte order.

use std::io::Read;

use bytemuck::Pod;
use weezl::{BitOrder, LzwStatus};

use crate::error::{Error, Result, damaged};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Lzw,
    Deflate,
    PackBits,
    Zstd,
}

impl Compression {
    pub(crate) fn from_code(code: u64) -> Result<Self> {
        let name = match code {
            1 => return Ok(Self::None),
            5 => return Ok(Self::Lzw),
            8 | 32946 => return Ok(Self::Deflate),
            32773 => return Ok(Self::PackBits),
            34926 | 50000 => return Ok(Self::Zstd),
            2..=4 => "fax".into(),
            6 | 7 => "JPEG".into(),
            33003..=33005 | 34712 => "JPEG 2000".into(),
            34925 => "LZMA".into(),
            _ => format!("type {code}"),
        };
        Err(Error::Unsupported(format!("{name} compression")))
    }

    /// Fills all of `out`. The stored data may hold more, as a tile that overhangs the image does;
    /// `whole` is the most that it can hold.
    pub(crate) fn expand(self, stored: &[u8], out: &mut [u8], whole: usize) -> Result<()> {
        let expanded = match self {
            Self::None => read_out(stored, out, 0),
            Self::Lzw => lzw(stored, out),
            Self::Deflate => read_out(flate2::bufread::ZlibDecoder::new(stored), out, whole),
            Self::PackBits => packbits(stored, out).ok_or_else(ends_early),
            Self::Zstd => ruzstd::decoding::StreamingDecoder::new(stored)
                .map_err(|error| error.to_string())
                .and_then(|decoder| read_out(decoder, out, whole)),
        };
        expanded.map_err(|why| damaged(format_args!("its pixels cannot be decoded ({why})")))
    }
}

fn ends_early() -> String {
    "a strip or a tile ends early".into()
}

/// Reads on to the stream's end, where its checksum is.
fn read_out(
    mut stream: impl Read,
    out: &mut [u8],
    whole: usize,
) -> std::result::Result<(), String> {
    let read = stream.read_exact(out);
    let rest =
        read.and_then(|()| std::io::copy(&mut stream.take(whole as u64), &mut std::io::sink()));
    rest.map(drop).map_err(|error| error.to_string())
}

fn lzw(mut stored: &[u8], mut out: &mut [u8]) -> std::result::Result<(), String> {
    // Before TIFF 5, codes were packed from the other end. The clear code that opens a strip tells.
    let configuration = match stored {
        [0, second, ..] if second & 1 == 1 => weezl::decode::Configuration::new(BitOrder::Lsb, 8),
        _ => weezl::decode::Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    while !out.is_empty() {
        let step = decoder.decode_bytes(stored, out);
        (stored, out) = (&stored[step.consumed_in..], &mut out[step.consumed_out..]);
        match step.status {
            _ if out.is_empty() => {}
            Ok(LzwStatus::Ok) => {}
            Ok(LzwStatus::NoProgress) if step.consumed_in + step.consumed_out > 0 => {}
            Ok(_) => return Err(ends_early()),
            Err(error) => return Err(error.to_string()),
        }
    }
    Ok(())
}

fn packbits(mut stored: &[u8], mut out: &mut [u8]) -> Option<()> {
    while !out.is_empty() {
        let code = *stored.split_off_first()? as i8;
        let length = (usize::from(code.unsigned_abs()) + 1).min(out.len());
        match code {
            -128 => {}
            0.. => out.split_off_mut(..length)?.copy_from_slice(stored.split_off(..length)?),
            _ => out.split_off_mut(..length)?.fill(*stored.split_off_first()?),
        }
    }
    Some(())
}

pub(crate) fn swap_bytes(samples: &mut [u8], size: usize) {
    fn each<T: Pod>(samples: &mut [u8], swap: impl Fn(T) -> T) {
        bytemuck::cast_slice_mut(samples).iter_mut().for_each(|it: &mut T| *it = swap(*it));
    }
    match size {
        2 => each(samples, u16::swap_bytes),
        4 => each(samples, u32::swap_bytes),
        8 => each(samples, u64::swap_bytes),
        _ => {}
    }
}

/// Undoes predictor 2, which stores each sample less the one `stride` before it.
pub(crate) fn accumulate(row: &mut [u8], size: usize, stride: usize) {
    fn each<T: Pod>(row: &mut [u8], stride: usize, add: impl Fn(T, T) -> T) {
        let row: &mut [T] = bytemuck::cast_slice_mut(row);
        for index in stride..row.len() {
            row[index] = add(row[index], row[index - stride]);
        }
    }
    match size {
        1 => each(row, stride, u8::wrapping_add),
        2 => each(row, stride, u16::wrapping_add),
        4 => each(row, stride, u32::wrapping_add),
        _ => each(row, stride, u64::wrapping_add),
    }
}

/// Undoes predictor 3, which sorts a row's bytes by significance and then stores differences.
pub(crate) fn gather_floats(row: &mut [u8], size: usize, stride: usize) {
    let mut sorted = row.to_vec();
    accumulate(&mut sorted, 1, stride);
    for (rank, bytes) in sorted.chunks_exact(row.len() / size).enumerate() {
        let place = if cfg!(target_endian = "big") { rank } else { size - 1 - rank };
        row[place..].iter_mut().step_by(size).zip(bytes).for_each(|(to, from)| *to = *from);
    }
}

/// Widens samples of 1 to 15 `bits`, packed from the high end, to `size` bytes each.
pub(crate) fn unpack(packed: &[u8], bits: usize, row: &mut [u8], size: usize) {
    for (index, sample) in row.chunks_exact_mut(size).enumerate() {
        let start = index * bits;
        let byte = |ahead: usize| packed.get(start / 8 + ahead).copied().unwrap_or(0);
        let window = u32::from_be_bytes([byte(0), byte(1), byte(2), 0]);
        let value = (window << (start % 8) >> (32 - bits)) as u16;
        match sample {
            [only] => *only = value as u8,
            _ => sample.copy_from_slice(&value.to_ne_bytes()),
        }
    }
}
