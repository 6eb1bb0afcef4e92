//! One stack of grey slices, from one file or from a file for each slice.

use std::ops::Range;
use std::path::PathBuf;

use crate::error::{Error, Result, damaged};
use crate::format::Format;
use crate::series::{Buffers, Planes, Series};
use crate::{Half, ImageFile, Selection, Voxel};

/// Voxels in one volume, such as 1024×2048×2048. Its projections then stay under about 2 GB.
const MOST_VOXELS: usize = 1 << 32;

#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub plane: usize,
    pub sample: usize,
}

/// The slices that one file gives.
pub(crate) struct Part {
    pub series: Series,
    /// For each slice, the layers whose brightest it shows: one, or red, green and blue.
    pub slices: Vec<Vec<Layer>>,
}

enum Slices {
    Open(Box<Part>),
    /// Each slice's file, and its place in that. A process may not keep a thousand files open.
    InFiles(Vec<(PathBuf, usize)>, Selection),
}

/// A volume whose pixels are not yet read.
pub struct Volume {
    slices: Slices,
    pub(crate) format: Format,
    pub(crate) voxel: Option<Voxel>,
    pub(crate) half: Option<Half>,
    pub(crate) notes: Vec<String>,
    files: Vec<PathBuf>,
    lacks_chunks: bool,
}

/// What one thread keeps from slice to slice.
#[derive(Default)]
pub(crate) struct Cursor {
    buffers: Buffers,
    open: Option<(PathBuf, Part)>,
}

impl ImageFile {
    pub fn volume(&self, selection: &Selection) -> Result<Volume> {
        let part = self.part(selection)?;
        let series = part.series.clone();
        let (files, lacks_chunks) = self.files_of(&part)?;
        Volume::new(series, Slices::Open(Box::new(part)), selection, files, lacks_chunks)
    }

    /// The files that hold a part, and whether any of its chunks has none.
    fn files_of(&self, part: &Part) -> Result<(Vec<PathBuf>, bool)> {
        let Planes::Zarr(array) = &part.series.planes else {
            return Ok((vec![self.path.clone()], false));
        };
        let mut chunks = array.chunk_files(part.slices.iter().flatten().map(|it| it.plane))?;
        let expected = chunks.len();
        chunks.retain(|file| file.is_file());
        if chunks.is_empty() {
            return Err(Error::Truncated("none of this volume's chunks was written".into()));
        }
        let lacks_chunks = chunks.len() < expected;
        Ok((chunks, lacks_chunks))
    }
}

impl Volume {
    /// The volume whose slices are those of these files, in order. There must be at least one.
    pub fn open(paths: &[PathBuf], selection: &Selection) -> Result<Self> {
        if let [only] = paths {
            return ImageFile::open(only)?.volume(selection);
        }
        let (mut first, mut places, mut files) = (None::<Series>, Vec::new(), Vec::new());
        for path in paths {
            let read = ImageFile::open(path).and_then(|file| {
                let part = file.part(selection)?;
                let format = first.get_or_insert_with(|| part.series.clone()).format;
                if part.series.format != format {
                    return Err(damaged("it differs from the first slice in size or type"));
                }
                Ok((part.slices.len(), file.files_of(&part)?.0))
            });
            let name = path.file_name().unwrap_or_default().display().to_string();
            let (depth, own) = read.map_err(|error| Error::InSlice(name, Box::new(error)))?;
            places.extend((0..depth).map(|z| (path.clone(), z)));
            files.extend(own);
        }
        let mut series = first.ok_or(Error::NotImage)?;
        // A lone plane's spacing is a default, unless its metadata knows of the other slices.
        series.voxel = series.voxel.filter(|_| series.full_depth.is_some());
        Self::new(series, Slices::InFiles(places, selection.clone()), selection, files, false)
    }

    fn new(
        Series { format, voxel, full_depth, notes, .. }: Series,
        slices: Slices,
        selection: &Selection,
        files: Vec<PathBuf>,
        lacks_chunks: bool,
    ) -> Result<Self> {
        let (voxel, half) = (selection.voxel.or(voxel), selection.half);
        let mut volume = Self { slices, format, voxel, half, notes, files, lacks_chunks };
        let depth = volume.depth();
        if let Some(full) = full_depth.filter(|full| depth < *full) {
            return Err(Error::Truncated(format!("it holds {depth} of {full} slices")));
        }
        if depth.saturating_mul(format.width * format.height) > MOST_VOXELS {
            let size = format!("{depth}×{}×{}", format.height, format.width);
            return Err(Error::TooLarge(format!(
                "it is {size}, and the limit is {MOST_VOXELS} voxels"
            )));
        }
        if lacks_chunks {
            volume
                .notes
                .push("lacks the files of some chunks, which are drawn as background".into());
        }
        if voxel.is_none() && depth > 1 {
            let Voxel { z, x, .. } = Voxel::ASSUMED;
            volume.notes.push(format!(
                "gives no usable voxel size, so Z is taken as {z} and X and Y as {x}; `voxel` sets it"
            ));
        }
        Ok(volume)
    }

    pub fn depth(&self) -> usize {
        match &self.slices {
            Slices::Open(part) => part.slices.len(),
            Slices::InFiles(places, _) => places.len(),
        }
    }

    /// Differs for two volumes that read the same bytes in different ways.
    pub fn form(&self) -> String {
        format!("{:?} {} {:?} {}", self.format, self.depth(), self.voxel, self.rows_at_once())
    }

    /// The files that its pixels are in. Of an OME-Zarr image, these are the chunks of this volume.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Whether an OME-Zarr chunk has no file. It is all background, or is still to be written.
    pub fn lacks_chunks(&self) -> bool {
        self.lacks_chunks
    }

    /// How many rows must be decoded together.
    pub(crate) fn rows_at_once(&self) -> usize {
        let Slices::Open(part) = &self.slices else { return self.format.height };
        part.series.planes.rows_at_once().unwrap_or(self.format.height)
    }

    /// Visits rows of a slice, each with its number and the place of the sample within a pixel. A
    /// colour slice has each row once for each colour.
    pub(crate) fn read_rows(
        &self,
        z: usize,
        rows: &Range<usize>,
        Cursor { buffers, open }: &mut Cursor,
        visit: &mut dyn FnMut(usize, usize, &[u8]),
    ) -> Result<()> {
        let (part, z) = match &self.slices {
            Slices::Open(part) => (&**part, z),
            Slices::InFiles(places, selection) => {
                let (path, z) = &places[z];
                let held = match open.take().filter(|(held, _)| held == path) {
                    Some(held) => held,
                    None => {
                        *buffers = Buffers::default();
                        (path.clone(), ImageFile::open(path)?.part(selection)?)
                    }
                };
                (&open.insert(held).1, *z)
            }
        };
        let layers = part.slices.get(z).filter(|_| part.series.format == self.format);
        let stride = self.format.stride();
        for Layer { plane, sample } in layers.ok_or_else(Error::changed)? {
            let mut visit = |y, row: &[u8]| visit(y, sample % stride, row);
            part.series.planes.read_rows((*plane, sample / stride), rows, buffers, &mut visit)?;
        }
        Ok(())
    }
}
