use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = WikiError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum WikiError {
    /// The user asked for something that cannot be done. Nothing was changed.
    #[error("{message}")]
    Refused { message: String, place: Option<String>, help: String },
    #[error("there is no {what} {name:?}")]
    Missing { what: &'static str, name: String },
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("the search index failed: {0}")]
    Index(#[from] rusqlite::Error),
}

impl WikiError {
    pub(crate) fn refused(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), place: None, help: help.into() }
    }

    pub(crate) fn at(mut self, file: &str, line: usize) -> Self {
        if let Self::Refused { place, .. } = &mut self {
            *place = Some(format!("{file}:{line}"));
        }
        self
    }

    /// For `map_err`.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
