//! Streams the planes of one Zarr array, and decodes each chunk once.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zarrs::array::{Array, ArrayBytes, ArrayShardedExt, ArraySubset};
use zarrs::filesystem::FilesystemStore;
use zarrs::plugin::ExtensionName;

use crate::error::{Error, Result, damaged};
use crate::format::{Colour, Format, MOST_BAND_BYTES, Sample, check_plane_size};

/// Planes in one array: 2,000 time points of 2,000 slices in two channels.
const MOST_PLANES: u64 = 8_000_000;
/// Chunks in one volume. Each is a file, which is looked at whenever the volume is.
const MOST_CHUNKS: u64 = 1 << 20;

pub(crate) struct ZarrArray {
    pub format: Format,
    array: Array<FilesystemStore>,
    folder: PathBuf,
    /// The shape of what is decoded as one: a chunk, or a chunk within a shard.
    chunk: Vec<u64>,
    z_axis: Option<usize>,
}

/// Some rows of all the slices that share their chunks.
#[derive(Default)]
pub(crate) struct Slab {
    ranges: Vec<Range<u64>>,
    /// Words align the bytes for any sample.
    words: Vec<u64>,
}

impl ZarrArray {
    /// `names` end in Y and X.
    pub(super) fn open(folder: &Path, names: &[char]) -> Result<Self> {
        if !["zarr.json", ".zarray"].iter().any(|name| folder.join(name).is_file()) {
            return Err(Error::Truncated("its array is missing".into()));
        }
        let store = FilesystemStore::new(folder).map_err(damaged)?;
        let array = Array::open(Arc::new(store), "/")
            .map_err(|error| Error::Unsupported(format!("an array of this form ({error})")))?;
        let shape = array.shape();
        let ([outer @ .., height, width], true) = (shape, shape.len() == names.len()) else {
            return Err(damaged("its metadata names other axes than its array has"));
        };
        if shape.contains(&0) {
            return Err(Error::Truncated("its array is empty".into()));
        }
        check_plane_size(*width, *height)?;
        if outer.iter().fold(1, |all: u64, it| all.saturating_mul(*it)) > MOST_PLANES {
            return Err(Error::TooLarge(format!("it has over {MOST_PLANES} planes")));
        }
        let kind = array.data_type().name_v3().unwrap_or_default();
        let sample = Sample::named(&kind);
        let sample = sample.ok_or_else(|| Error::Unsupported(format!("samples of type {kind}")))?;
        let chunk = match array.subchunk_shape() {
            Some(inner) => inner,
            None => array.chunk_shape(&vec![0; shape.len()]).map_err(damaged)?,
        };
        let chunk: Vec<u64> = chunk.iter().map(|side| side.get()).collect();
        let size = sample.describe().1 as u128;
        if chunk.iter().fold(size, |all, it| all.saturating_mul((*it).into())) > MOST_BAND_BYTES {
            return Err(Error::TooLarge("one chunk is over 1 GiB".into()));
        }
        let (width, height) = (*width as usize, *height as usize);
        Ok(Self {
            format: Format {
                width,
                height,
                samples: 1,
                planar: false,
                sample,
                colour: Colour::Grey,
            },
            z_axis: names.iter().position(|name| *name == 'Z'),
            folder: folder.into(),
            array,
            chunk,
        })
    }

    /// The lengths of the axes before Y and X.
    pub(super) fn outer_shape(&self) -> Vec<usize> {
        let shape = self.array.shape();
        shape[..shape.len() - 2].iter().map(|length| *length as usize).collect()
    }

    pub(crate) fn chunk_height(&self) -> usize {
        self.format.height.min(self.chunk[self.chunk.len() - 2] as usize)
    }

    fn ranges(&self, mut plane: usize, rows: &Range<usize>) -> Vec<Range<u64>> {
        let mut ranges = vec![0..self.format.width as u64, rows.start as u64..rows.end as u64];
        for length in self.outer_shape().into_iter().rev() {
            let at = (plane % length) as u64;
            ranges.push(at..at + 1);
            plane /= length;
        }
        ranges.reverse();
        ranges
    }

    /// The files in which these planes would be. A chunk that is all background may have none.
    pub(crate) fn chunk_files(&self, planes: impl Iterator<Item = usize>) -> Result<Vec<PathBuf>> {
        let (mut firsts, mut files) = (BTreeSet::new(), Vec::new());
        for plane in planes {
            let subset =
                ArraySubset::new_with_ranges(&self.ranges(plane, &(0..self.format.height)));
            let chunks = self.array.chunks_in_array_subset(&subset).map_err(damaged)?;
            let chunks = chunks.ok_or_else(|| damaged("its chunks do not cover it"))?;
            if !firsts.insert(chunks.start().to_vec()) {
                continue;
            }
            if files.len() as u64 + chunks.num_elements() > MOST_CHUNKS {
                return Err(Error::TooLarge(format!("a volume has over {MOST_CHUNKS} chunks")));
            }
            for chunk in chunks.indices() {
                files.push(self.folder.join(self.array.chunk_key(&chunk).as_str()));
            }
        }
        Ok(files)
    }

    pub(crate) fn read_rows(
        &self,
        plane: usize,
        rows: &Range<usize>,
        slab: &mut Slab,
        visit: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let row = self.format.width * self.format.sample.describe().1;
        let (mut ranges, mut skipped) = (self.ranges(plane, rows), 0);
        if let Some(axis) = self.z_axis {
            let most = (MOST_BAND_BYTES as usize / (row * rows.len())).max(1) as u64;
            let (z, depth) = (ranges[axis].start, self.chunk[axis].min(most));
            let first = z - z % depth;
            ranges[axis] = first..(first + depth).min(self.array.shape()[axis]);
            skipped = (z - first) as usize;
        }
        if slab.ranges != ranges {
            let read = self.array.retrieve_array_subset(&ArraySubset::new_with_ranges(&ranges));
            let read: ArrayBytes =
                read.map_err(|why| damaged(format_args!("its pixels cannot be decoded ({why})")))?;
            let bytes = read.into_fixed().map_err(damaged)?;
            slab.words.resize(bytes.len().div_ceil(8), 0);
            bytemuck::cast_slice_mut(&mut slab.words)[..bytes.len()].copy_from_slice(&bytes);
            slab.ranges = ranges;
        }
        let bytes: &[u8] = bytemuck::cast_slice(&slab.words);
        let held = bytes[skipped * rows.len() * row..].chunks_exact(row);
        rows.clone().zip(held).for_each(|(y, row)| visit(y, row));
        Ok(())
    }
}
