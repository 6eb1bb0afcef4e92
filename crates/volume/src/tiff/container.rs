//! The header, the chain of directories and their tags, in classic TIFF and BigTIFF.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result, damaged};

/// Planes in one file: a thousand time points of five hundred slices.
pub(crate) const MOST_PAGES: usize = 500_000;
/// Bytes of directories and tag values read from one file. Directories may all point at the same
/// long value, so the file's own size does not bound this.
const MOST_METADATA: u64 = 512 << 20;

pub(crate) mod tag {
    pub(crate) const SUBFILE_TYPE: u16 = 254;
    pub(crate) const WIDTH: u16 = 256;
    pub(crate) const HEIGHT: u16 = 257;
    pub(crate) const BITS: u16 = 258;
    pub(crate) const COMPRESSION: u16 = 259;
    pub(crate) const PHOTOMETRIC: u16 = 262;
    pub(crate) const FILL_ORDER: u16 = 266;
    pub(crate) const DESCRIPTION: u16 = 270;
    pub(crate) const STRIP_OFFSETS: u16 = 273;
    pub(crate) const SAMPLES: u16 = 277;
    pub(crate) const STRIP_ROWS: u16 = 278;
    pub(crate) const STRIP_BYTES: u16 = 279;
    pub(crate) const X_RESOLUTION: u16 = 282;
    pub(crate) const Y_RESOLUTION: u16 = 283;
    pub(crate) const PLANAR: u16 = 284;
    pub(crate) const RESOLUTION_UNIT: u16 = 296;
    pub(crate) const SOFTWARE: u16 = 305;
    pub(crate) const PREDICTOR: u16 = 317;
    pub(crate) const TILE_WIDTH: u16 = 322;
    pub(crate) const TILE_HEIGHT: u16 = 323;
    pub(crate) const TILE_OFFSETS: u16 = 324;
    pub(crate) const TILE_BYTES: u16 = 325;
    pub(crate) const SAMPLE_FORMAT: u16 = 339;
    pub(crate) const SUBSAMPLING: u16 = 530;
    pub(crate) const DEPTH: u16 = 32997;
    pub(crate) const METAMORPH_SETTINGS: u16 = 33628;
    pub(crate) const METAMORPH_PLANES: u16 = 33629;
    pub(crate) const MICRO_MANAGER: u16 = 51123;
    /// Olympus SIS, FluoView, Zeiss LSM and Micro-Manager without its index.
    pub(crate) const OF_VENDORS: [u16; 4] = [33560, 34361, 34412, MICRO_MANAGER];
}

/// The file, read by position so that threads can share it. It is not mapped: a microscope that
/// rewrites a mapped file would end the process.
#[derive(Clone)]
pub(crate) struct Source {
    file: Arc<File>,
    length: u64,
    pub big_endian: bool,
    /// Bytes in an offset: 4, or 8 in BigTIFF.
    word: usize,
    metadata_read: Arc<AtomicU64>,
}

pub(crate) struct Directory {
    pub offset: u64,
    entries: Vec<Entry>,
}

struct Entry {
    tag: u16,
    kind: u16,
    count: u64,
    /// The value if it fits, or else its offset.
    field: [u8; 8],
}

impl Source {
    /// There is at least one directory.
    pub(crate) fn open(file: File) -> Result<(Self, Vec<Directory>)> {
        let length = file.metadata()?.len();
        let (file, metadata_read) = (Arc::new(file), Arc::default());
        let mut source = Self { file, length, big_endian: false, word: 4, metadata_read };
        (source.big_endian, source.word) = match source.bytes(0, 4)?.as_slice() {
            b"II*\0" => (false, 4),
            b"MM\0*" => (true, 4),
            b"II+\0" => (false, 8),
            b"MM\0+" => (true, 8),
            _ => return Err(Error::NotImage),
        };
        let mut next = source.number_at(source.word as u64, source.word)?;
        let (mut directories, mut seen) = (Vec::new(), HashSet::new());
        while next != 0 {
            if !seen.insert(next) {
                return Err(damaged("its directories form a loop"));
            }
            if directories.len() == MOST_PAGES {
                return Err(too_many_pages());
            }
            let directory;
            (directory, next) = source.directory(next)?;
            directories.push(directory);
        }
        if directories.is_empty() {
            return Err(Error::Truncated("it has a header and no image".into()));
        }
        Ok((source, directories))
    }

    fn directory(&self, offset: u64) -> Result<(Directory, u64)> {
        let (head, size) = if self.word == 4 { (2, 12) } else { (8, 20) };
        let count = self.number_at(offset, head)?;
        let length = count.saturating_mul(size as u64).saturating_add(self.word as u64);
        let bytes = self.bytes(offset + head as u64, length)?;
        let (table, next) = bytes.split_at(bytes.len() - self.word);
        let entries = table.chunks_exact(size).map(|entry| {
            let mut field = [0; 8];
            field[..self.word].copy_from_slice(&entry[4 + self.word..]);
            Entry {
                tag: self.number(&entry[..2]) as u16,
                kind: self.number(&entry[2..4]) as u16,
                count: self.number(&entry[4..4 + self.word]),
                field,
            }
        });
        Ok((Directory { offset, entries: entries.collect() }, self.number(next)))
    }

    pub(crate) fn require(&self, offset: u64, length: u64) -> Result<()> {
        let end = offset.saturating_add(length);
        if end > self.length {
            let why = format!("it ends at byte {}, and needs at least {end}", self.length);
            return Err(Error::Truncated(why));
        }
        Ok(())
    }

    pub(crate) fn fill(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            std::io::ErrorKind::UnexpectedEof => {
                Error::Truncated("it shrank as it was read".into())
            }
            _ => error.into(),
        })
    }

    pub(crate) fn bytes(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.require(offset, length)?;
        if self.metadata_read.fetch_add(length, Ordering::Relaxed) + length > MOST_METADATA {
            let why = format!("its metadata is over the limit of {} MiB", MOST_METADATA >> 20);
            return Err(Error::TooLarge(why));
        }
        let mut bytes = vec![0; length as usize];
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub(crate) fn number(&self, bytes: &[u8]) -> u64 {
        let shift_in = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.big_endian {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rev().fold(0, shift_in)
        }
    }

    pub(crate) fn number_at(&self, offset: u64, size: usize) -> Result<u64> {
        Ok(self.number(&self.bytes(offset, size as u64)?))
    }

    /// A table of 32-bit numbers.
    pub(crate) fn longs(&self, offset: u64, count: u64) -> Result<Vec<u64>> {
        let bytes = self.bytes(offset, count.saturating_mul(4))?;
        Ok(bytes.chunks_exact(4).map(|long| self.number(long)).collect())
    }
}

pub(crate) fn too_many_pages() -> Error {
    Error::TooLarge(format!("it has more than the limit of {MOST_PAGES} planes"))
}

impl Entry {
    fn size(&self) -> usize {
        match self.kind {
            3 | 8 => 2,
            4 | 9 | 11 | 13 => 4,
            5 | 10 | 12 | 16..=18 => 8,
            _ => 1,
        }
    }

    fn value(&self, source: &Source) -> Result<Vec<u8>> {
        match self.count.saturating_mul(self.size() as u64) {
            length if length <= source.word as u64 => Ok(self.field[..length as usize].into()),
            length => source.bytes(source.number(&self.field[..source.word]), length),
        }
    }
}

impl Directory {
    fn entry(&self, tag: u16) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }

    pub(crate) fn has(&self, tag: u16) -> bool {
        self.entry(tag).is_some()
    }

    /// Empty when the tag is absent.
    pub(crate) fn numbers(&self, source: &Source, tag: u16) -> Result<Vec<u64>> {
        let Some(entry) = self.entry(tag) else { return Ok(Vec::new()) };
        if !matches!(entry.kind, 1 | 3 | 4 | 6 | 8 | 9 | 13 | 16..=18) {
            return Err(damaged(format_args!("tag {tag} does not hold whole numbers")));
        }
        Ok(entry.value(source)?.chunks_exact(entry.size()).map(|it| source.number(it)).collect())
    }

    pub(crate) fn number(&self, source: &Source, tag: u16) -> Result<Option<u64>> {
        Ok(self.numbers(source, tag)?.first().copied())
    }

    pub(crate) fn ratio(&self, source: &Source, tag: u16) -> Option<f64> {
        let value = self.entry(tag).filter(|entry| entry.kind == 5)?.value(source).ok()?;
        Some(source.number(value.get(..4)?) as f64 / source.number(value.get(4..8)?) as f64)
    }

    /// A tag may be repeated: Micro-Manager writes one description for OME and one for ImageJ.
    pub(crate) fn texts(&self, source: &Source, tag: u16) -> Result<Vec<String>> {
        let entries = self.entries.iter().filter(|entry| entry.tag == tag);
        let text =
            |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_matches('\0').trim().into();
        entries.map(|entry| entry.value(source).map(text)).collect()
    }

    /// The offset and the count of a private tag whose type does not describe its records.
    pub(crate) fn table(&self, source: &Source, tag: u16) -> Option<(u64, u64)> {
        self.entry(tag).map(|entry| (source.number(&entry.field[..source.word]), entry.count))
    }
}
