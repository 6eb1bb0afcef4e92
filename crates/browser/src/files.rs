use std::io;
use std::path::{Path, PathBuf};

/// The files that a page may load.
pub trait Files: Send + Sync {
    /// The file at a relative, `/`-separated path, or `None` if there is no such file.
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>>;
}

/// The files in a folder. A link that leads out of it is no file.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        path.canonicalize().map(Self)
    }
}

impl Files for Folder {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self.0.join(path).canonicalize() {
            Ok(real) if real.starts_with(&self.0) && real.is_file() => {
                std::fs::read(real).map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Has an empty page at every path.
pub struct EmptyPage;

impl Files for EmptyPage {
    fn read(&self, _path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(Some(b"<!doctype html>".to_vec()))
    }
}
