use std::collections::HashSet;
use std::fs::{self, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use veri_kernel::Digest;

use crate::error::At;
use crate::store::open_lock;
use crate::{Result, Run, Store, remove_tree};

/// What a sweep removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Swept {
    pub blobs: u64,
    pub bytes: u64,
}

impl Run {
    /// Deletes the run, unless a process holds it. Its blobs stay until a sweep.
    pub fn remove(self) -> Result<()> {
        let lock = open_lock(&self.lock_path())?;
        self.lock(&lock)?;
        // Without its log the folder is no longer a run, so an interrupted removal is harmless.
        fs::remove_file(self.log_path()).at("remove", &self.log_path())?;
        remove_tree(self.folder())
    }
}

impl Store {
    /// Removes the blobs that no run leads to, and what crashes left half made. It returns `None`,
    /// and removes nothing, while any run is being written.
    pub fn sweep(&self) -> Result<Option<Swept>> {
        let mut swept = Swept::default();
        if !self.lock_path().exists() {
            return Ok(Some(swept));
        }
        let lock = open_lock(&self.lock_path())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.at("lock", &self.lock_path())?,
        }
        let mut ahead = Vec::new();
        for run in self.run_folders()? {
            if run.has_begun() {
                ahead.extend(named_in(&fs::read(run.log_path()).at("read", &run.log_path())?));
            } else if run.lock_path().exists() {
                remove_tree(run.folder())?;
            }
        }
        for pin in list(&self.pins())? {
            ahead.extend(named_in(&fs::read(&pin).at("read", &pin)?));
        }
        let used = self.reach(ahead)?;
        for folder in list(self.blobs().folder())?.into_iter().filter(|path| path.is_dir()) {
            for path in list(&folder)? {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let unused =
                    name.parse().map_or(name.starts_with(".tmp"), |it| !used.contains(&it));
                if unused {
                    swept.blobs += 1;
                    swept.bytes += path.metadata().map_or(0, |about| about.len());
                    fs::remove_file(&path).at("remove", &path)?;
                }
            }
        }
        Ok(Some(swept))
    }

    fn reach(&self, mut ahead: Vec<Digest>) -> Result<HashSet<Digest>> {
        let mut used = HashSet::new();
        while let Some(digest) = ahead.pop() {
            if used.insert(digest) {
                let path = self.blobs().place(digest);
                match fs::read(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    bytes => ahead.extend(named_in(&bytes.at("read", &path)?)),
                }
            }
        }
        Ok(used)
    }
}

/// Whatever looks like a hash counts as a use. This needs no list of the fields that name blobs, so
/// it keeps the blobs of events that this version does not know.
pub fn named_in(bytes: &[u8]) -> Vec<Digest> {
    bytes
        .split(|byte| !byte.is_ascii_hexdigit())
        .filter(|word| word.len() == 64)
        .filter_map(|word| str::from_utf8(word).ok()?.parse().ok())
        .collect()
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing
            .and_then(|items| items.map(|item| item.map(|item| item.path())).collect())
            .at("read", folder),
    }
}
