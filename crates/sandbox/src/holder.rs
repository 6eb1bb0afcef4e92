//! A process that only waits, and so keeps its namespaces and mounts in being.

use std::path::PathBuf;

use tokio::io::AsyncReadExt;

use crate::{Captured, Child, Pipes, SandboxError};

/// The shell script of a holder. It says that it is ready, and waits for its stdin to close.
pub(crate) const WAIT: &str = "echo; read -r _";
const MESSAGE_BYTES: usize = 4096;

pub(crate) struct Holder {
    pid: i32,
    _process: (Child, Pipes),
}

impl Holder {
    /// Takes a bubblewrap that runs [`WAIT`].
    pub(crate) async fn when_ready(
        (child, mut pipes): (Child, Pipes),
    ) -> Result<Self, SandboxError> {
        if pipes.stdout.read_u8().await.is_ok()
            && let Some(pid) = child.reported("child-pid")
        {
            return Ok(Self { pid, _process: (child, pipes) });
        }
        drop(child);
        let mut message = Captured::new(MESSAGE_BYTES);
        message.read(pipes.stderr).await;
        Err(SandboxError::CannotConfine(message.text().trim().to_owned()))
    }

    pub(crate) fn in_proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}
