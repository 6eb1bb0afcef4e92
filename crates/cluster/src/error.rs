use std::io;
use std::path::{Path, PathBuf};

use veri_lab::LabError;
use veri_store::StoreError;

pub type Result<T, E = ClusterError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    /// The user's to mend.
    #[error("{problem}")]
    Setup { problem: String, help: String },
    #[error("{problem}")]
    Unreachable { problem: String, help: String },
    #[error("{0}")]
    Failed(String),
    #[error("another worker has taken this over")]
    Superseded,
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("a record in the bucket does not have the expected shape: {0}")]
    Shape(#[from] serde_json::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Lab(#[from] LabError),
}

impl ClusterError {
    pub(crate) fn setup(problem: impl ToString, help: impl ToString) -> Self {
        Self::Setup { problem: problem.to_string(), help: help.to_string() }
    }

    pub(crate) fn failed(problem: impl ToString) -> Self {
        Self::Failed(problem.to_string())
    }
}

/// The last of an error's causes, which for a network's error is the one that says something.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

/// Names the file and the action in an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|it| ClusterError::Io { action, path: path.to_owned(), cause: it.into() })
    }
}
