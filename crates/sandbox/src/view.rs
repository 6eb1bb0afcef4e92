//! The working folder as a confined process sees it: with its layers, and without what is hidden.

use std::io::{self, Read};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use crate::holder::{Holder, WAIT};
use crate::{Isolation, Sandbox, SandboxError};

/// No path or link leads out of it. While it exists, no command of the same sandbox may run, since
/// a layer cannot be mounted twice.
pub struct View {
    folder: Dir,
    _holder: Option<Holder>,
}

impl View {
    pub async fn of(sandbox: &Sandbox) -> Result<Self, SandboxError> {
        let holder = match sandbox.isolation() {
            Isolation::Bubblewrap => Some(Holder::when_ready(sandbox.shell(WAIT).spawn()?).await?),
            Isolation::None => None,
        };
        let path = holder.as_ref().map_or(sandbox.working_folder().into(), |it| it.in_proc("cwd"));
        let folder = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { folder, _holder: holder })
    }

    pub fn has_folder(&self, path: &str) -> bool {
        self.folder.is_dir(path)
    }

    /// The first `most_bytes` of a file, or `None` if no file can be opened at that path.
    pub fn read(&self, path: &str, most_bytes: u64) -> io::Result<Option<Vec<u8>>> {
        // Opening a named pipe would otherwise wait for ever.
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
        match self.folder.open_with(path, &options) {
            Ok(file) if file.metadata()?.is_file() => {
                let mut bytes = Vec::new();
                file.take(most_bytes).read_to_end(&mut bytes).map(|_| Some(bytes))
            }
            _ => Ok(None),
        }
    }
}
