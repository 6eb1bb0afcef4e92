//! What the files' own metadata says, read once for each version of a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use veri_volume::{Contents, Selection};

use crate::render::Stamp;

#[derive(Default)]
pub(super) struct Probes {
    /// Each file's stamp when it was last read, and the last contents that it was seen to have.
    read: HashMap<PathBuf, (Option<Stamp>, Option<Vec<Contents>>)>,
}

/// An OME-Zarr folder has none: its stamp does not change with what is in it.
fn stamp(file: &Path) -> Option<Stamp> {
    Stamp::of(file).ok().filter(|_| !file.is_dir())
}

impl Probes {
    /// One item for each position. A file that is being written again keeps what it had.
    pub(super) fn get(&mut self, file: &Path, selection: &Selection) -> Option<&[Contents]> {
        let (held, contents) = self.read.entry(file.into()).or_default();
        let now = stamp(file);
        if now.is_none() || now != *held {
            *held = now;
            *contents = veri_volume::contents(file, selection).ok().or(contents.take());
        }
        contents.as_deref()
    }

    pub(super) fn are_current(&self) -> bool {
        self.read.iter().all(|(file, (held, _))| *held == stamp(file) && !file.is_dir())
    }
}
