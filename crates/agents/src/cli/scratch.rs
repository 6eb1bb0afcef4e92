//! A private temporary folder. It may hold keys, so one that a killed harness left is swept away.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = "veri-agent-";
const LOCK: &str = "veri-agent.lock";

/// A folder younger than this may belong to a process that is about to lock it.
const SETTLED: Duration = Duration::from_secs(60);

pub(super) struct Scratch {
    folder: TempDir,
    _in_use: File,
}

impl Scratch {
    pub(super) fn new() -> io::Result<Self> {
        for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && is_abandoned(&entry.path())
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir()?;
        let in_use = File::create_new(folder.path().join(LOCK))?;
        in_use.lock()?;
        Ok(Self { folder, _in_use: in_use })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Only a folder with our lock file in it is ours to remove.
fn is_abandoned(folder: &Path) -> bool {
    let lock = folder.join(LOCK);
    let age = lock
        .symlink_metadata()
        .ok()
        .filter(|it| it.is_file())
        .and_then(|it| it.modified().ok()?.elapsed().ok());
    age.is_some_and(|age| age > SETTLED)
        && File::open(lock).is_ok_and(|lock| lock.try_lock().is_ok())
}
