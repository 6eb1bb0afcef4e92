use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::de::DeserializeOwned;
use veri_kernel::Digest;

use crate::error::At;
use crate::{Event, Result, Run, RunId, Secrets, StoreError};

/// Immutable bytes, each stored once under its SHA-256.
#[derive(Clone, Debug)]
pub struct Blobs(Arc<Path>, Option<Arc<AtomicUsize>>, Option<Arc<dyn Origin>>);

/// A store somewhere else, of which a folder is a partial copy.
pub trait Origin: std::fmt::Debug + Send + Sync {
    /// Its address, for a person.
    fn name(&self) -> &str;

    /// Waits for a blob that the copy lacks.
    fn blob(&self, digest: Digest) -> std::io::Result<Vec<u8>>;

    /// Whether a process there holds the run.
    fn is_held(&self, run: &RunId) -> bool;

    /// Called after each append, which waits for it. `latest` is the last event of the append.
    fn keep(&self, run: &Run, latest: &Event, secrets: &Secrets) -> std::io::Result<()>;
}

/// Blobs that a bulk write syncs one by one. For more, one sync of the file system is quicker.
const SYNCED_SINGLY: usize = if cfg!(target_os = "linux") { 64 } else { usize::MAX };

impl Blobs {
    pub(crate) fn at(folder: &Path, origin: Option<Arc<dyn Origin>>) -> Self {
        Self(folder.into(), None, origin)
    }

    pub(crate) fn origin(&self) -> Option<&dyn Origin> {
        self.2.as_deref()
    }

    /// A handle that counts its writes, which are on the disk only after [`flush`](Self::flush).
    pub(crate) fn in_bulk(&self) -> Self {
        Self(self.0.clone(), Some(Arc::default()), self.2.clone())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        #[cfg(target_os = "linux")]
        if self.1.as_ref().is_some_and(|count| count.swap(0, Ordering::Relaxed) > SYNCED_SINGLY) {
            let folder = fs::File::open(&self.0).at("write", &self.0)?;
            rustix::fs::syncfs(folder).at("write", &self.0)?;
        }
        Ok(())
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The blob's file. A copy of another store fetches it first, if it can.
    pub fn path(&self, digest: Digest) -> PathBuf {
        let path = self.place(digest);
        if self.origin().is_some() && !path.exists() {
            let _ = self.get(digest);
        }
        path
    }

    /// Where the blob's file is, if this folder has it.
    #[doc(hidden)]
    pub fn place(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.0.join(&name[..2]).join(name)
    }

    /// A blob appears whole or not at all, and is on the disk before an event can name it.
    pub(crate) fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.place(digest);
        if fs::read(&path).is_ok_and(|held| held == bytes) {
            return Ok(digest);
        }
        let folder = path.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder).at("create", folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).at("write in", folder)?;
        file.as_file_mut().write_all(bytes).at("write", &path)?;
        let earlier = self.1.as_ref().map_or(0, |count| count.fetch_add(1, Ordering::Relaxed));
        if earlier < SYNCED_SINGLY {
            file.as_file().sync_data().at("write", &path)?;
        }
        file.persist(&path).at("write", &path)?;
        Ok(digest)
    }

    /// Reads a blob and checks it against its hash.
    pub fn get(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.place(digest);
        let bytes = match (fs::read(&path), self.origin()) {
            (Err(_), Some(origin)) => {
                let bytes = origin.blob(digest).at("fetch", &path)?;
                self.put(&bytes).map(|_| bytes)?
            }
            (held, _) => held.at("read", &path)?,
        };
        if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(StoreError::DamagedBlob(digest)) }
    }

    pub fn get_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok(serde_json::from_slice(&self.get(digest)?)?)
    }
}
