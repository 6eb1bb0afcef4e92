use std::io;
use std::path::{Path, PathBuf};

use veri_store::StoreError;
use veri_table::TableError;

#[derive(Debug, thiserror::Error)]
pub enum LabError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("experiment {0} is being run by another process")]
    Busy(String),
    /// The journal or a run is kept in another place, which failed.
    #[error("{0}")]
    Elsewhere(String),
    /// A file of the user's, or one from another version.
    #[error(transparent)]
    BadFile(#[from] TableError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) type Result<T, E = LabError> = std::result::Result<T, E>;

/// Names the file and the action in an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| LabError::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
