use std::fmt::Display;

/// Why a file gives no volume. Each message reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("is not a TIFF, PNG or JPEG file, or an OME-Zarr folder")]
    NotImage,
    /// A file that is still being written looks like this too.
    #[error("is truncated: {0}")]
    Truncated(String),
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("is too large: {0}")]
    TooLarge(String),
    #[error("has {0}, which is not supported; save it as an ImageJ TIFF or an OME-TIFF")]
    Unsupported(String),
    /// The file is sound, and the selection does not name one volume in it.
    #[error("{0}")]
    Choice(String),
    /// An OME-Zarr plate or collection, each of whose images is a folder of its own.
    #[error("{0}")]
    Collection(String),
    #[error("has the slice {0}, which {1}")]
    InSlice(String, Box<Error>),
}

impl Error {
    pub fn changed() -> Self {
        Self::Truncated("it changed as it was read".into())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) fn damaged(why: impl Display) -> Error {
    Error::Damaged(why.to_string())
}
