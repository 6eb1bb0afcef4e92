use std::fmt::Display;

use veri_store::StoreError;
use veri_table::TableError;

/// Found before any call: what is wrong, where, and how to fix it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct BadInput {
    pub message: String,
    pub place: Option<String>,
    pub help: Option<String>,
}

impl BadInput {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), place: None, help: None }
    }

    /// An earlier place is the nearer one, and stays.
    pub fn at(self, place: impl Display) -> Self {
        Self { place: self.place.or_else(|| Some(place.to_string())), ..self }
    }

    pub(crate) fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }
}

impl From<TableError> for BadInput {
    fn from(error: TableError) -> Self {
        Self { place: Some(error.place()), message: error.message, help: error.help }
    }
}

/// Why no further frame can be staged. What is wrong with one frame alone is a [`crate::Failure`].
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Budget(String),
    #[error("{0}")]
    Infrastructure(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Stop {
    pub(crate) fn infrastructure(cause: impl Display) -> Self {
        Self::Infrastructure(cause.to_string())
    }
}
