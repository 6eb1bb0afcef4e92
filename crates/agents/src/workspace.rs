//! The live workspace, for tools that the harness carries out with its own rights.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use veri_sandbox::Sandbox;

/// Bytes. Larger than any image that a model takes, and small enough to hold in memory.
const LARGEST_FILE: u64 = 64 << 20;

/// Reads and writes files by paths that an agent gave. No path or link leads out of the folder,
/// even while the agent is changing it. Errors are words for the agent.
#[derive(Clone)]
pub struct Workspace {
    folder: PathBuf,
    /// Where the agent sees the folder.
    inside: PathBuf,
}

impl Workspace {
    /// # Panics
    /// If the sandbox has no workspace. An epoch's always has one.
    pub fn of(sandbox: &Sandbox) -> Self {
        let folder = sandbox.workspace().expect("the sandbox has a workspace").to_owned();
        Self { folder, inside: sandbox.working_folder().to_owned() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The plain relative form of `path`, which may also be the full path as the agent sees it.
    pub fn relative(&self, path: &str) -> String {
        let relative = Path::new(path).strip_prefix(&self.inside).unwrap_or(Path::new(path));
        let plain: PathBuf = relative.strip_prefix(".").unwrap_or(relative).components().collect();
        plain.to_string_lossy().into_owned()
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let read = || {
            let mut bytes = Vec::new();
            let file = open(&self.root()?, &self.relative(path), OpenOptions::new().read(true))?;
            file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > LARGEST_FILE {
                return Err(io::Error::other(format!("it is over {} MiB", LARGEST_FILE >> 20)));
            }
            Ok(bytes)
        };
        read().map_err(|error| explain("read", path, &error))
    }

    /// Makes the folders on the way, and replaces a file that is there.
    pub fn write(&self, path: &str, bytes: &[u8]) -> Result<(), String> {
        let write = || {
            let (root, path) = (self.root()?, self.relative(path));
            match root.create_dir_all(Path::new(&path).parent().unwrap_or(Path::new(""))) {
                // A file or a link is in the way, and opening says more about it.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => made?,
            }
            open(&root, &path, OpenOptions::new().write(true).create(true).truncate(true))?
                .write_all(bytes)
        };
        write().map_err(|error| explain("write", path, &error))
    }

    fn root(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.folder, cap_std::ambient_authority())
    }
}

fn open(root: &Dir, path: &str, options: &mut OpenOptions) -> io::Result<File> {
    // Opening a named pipe would otherwise wait for ever.
    let file = root.open_with(path, options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()))?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a file")) }
}

fn explain(action: &str, path: &str, error: &io::Error) -> String {
    let cause = match (error.kind(), error.raw_os_error()) {
        (ErrorKind::PermissionDenied, None) => {
            "it leads outside the workspace. Use a path, and only links, relative to the workspace"
                .into()
        }
        (ErrorKind::NotFound, _) => "there is no such file".into(),
        _ => error.to_string(),
    };
    format!("Cannot {action} {path:?}: {cause}.")
}
