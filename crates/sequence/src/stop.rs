use std::fmt::Display;

use veri_store::StoreError;

/// Why no further frame can be staged. What is wrong with one frame alone is a [`crate::Failure`].
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Budget(String),
    #[error("{0}")]
    Infrastructure(String),
    /// Files that came later make the layout unclear, or show that it was wrong.
    #[error("{}", .0.message)]
    Layout(veri_error::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Stop {
    pub(crate) fn infrastructure(cause: impl Display) -> Self {
        Self::Infrastructure(cause.to_string())
    }
}
