use std::io;

use veri_lab::LabError;
use veri_store::StoreError;

use crate::export::MOST_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error("the export would be larger than {} MiB, even without its pictures", MOST_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Lab(#[from] LabError),
}

pub(crate) type Result<T, E = ViewError> = std::result::Result<T, E>;
