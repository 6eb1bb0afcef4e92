use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use veri_kernel::Digest;

use crate::error::At;
use crate::{Result, StoreError};

/// Immutable bytes, each stored once under its SHA-256.
#[derive(Clone, Debug)]
pub struct Blobs(Arc<Path>);

impl Blobs {
    pub(crate) fn at(folder: &Path) -> Self {
        Self(folder.into())
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.0.join(&name[..2]).join(name)
    }

    /// A blob appears whole or not at all, and is on the disk before an event can name it.
    pub(crate) fn put(&self, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        let path = self.path(digest);
        if fs::read(&path).is_ok_and(|held| held == bytes) {
            return Ok(digest);
        }
        let folder = path.parent().unwrap_or(&self.0);
        fs::create_dir_all(folder).at("create", folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).at("write in", folder)?;
        file.as_file_mut().write_all(bytes).at("write", &path)?;
        file.as_file().sync_data().at("write", &path)?;
        file.persist(&path).at("write", &path)?;
        Ok(digest)
    }

    /// Reads a blob and checks it against its hash.
    pub fn get(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.path(digest);
        let bytes = fs::read(&path).at("read", &path)?;
        if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(StoreError::DamagedBlob(digest)) }
    }

    pub fn get_json<T: DeserializeOwned>(&self, digest: Digest) -> Result<T> {
        Ok(serde_json::from_slice(&self.get(digest)?)?)
    }
}
