//! A copy of a login file that is saved by renaming, which a mounted file would not survive.
//!
//! Each change is passed on at once: a refresh token works only once, so whoever misses the new one is
//! logged out.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use serde_json::Value;

/// The longest that a renewed token exists only in the copy, where a crash would lose it.
const PERIOD: Duration = Duration::from_millis(50);
/// A login is a few kilobytes.
const LOGIN_BYTES: u64 = 1024 * 1024;

/// Dropping it passes on the last change.
pub(super) struct Relay {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    /// Passes changes on in both directions.
    pub(super) fn both_ways(original: &Path, copy: PathBuf) -> io::Result<Self> {
        let original = original.canonicalize()?;
        let mut agreed = fs::read(&original)?;
        replace(&copy, &agreed)?;
        Self::repeating(move || {
            for (from, to) in [(&copy, &original), (&original, &copy)] {
                if let Some(login) = read_login(from).filter(|login| *login != agreed)
                    && replace(to, &login).is_ok()
                {
                    agreed = login;
                }
            }
        })
    }

    /// Keeps the copy up to date, but without refresh tokens or the tokens of the user's MCP servers.
    pub(super) fn lending(original: PathBuf, copy: PathBuf) -> io::Result<Self> {
        let mut lent = Vec::new();
        let mut update = move || {
            let read = original.canonicalize().ok().and_then(|path| read_login(&path));
            let Some(login) = read.filter(|login| *login != lent) else { return Ok(()) };
            let mut document = serde_json::from_slice(&login)?;
            withhold_renewal(&mut document);
            replace(&copy, document.to_string().as_bytes()).map(|()| lent = login)
        };
        update()?;
        Self::repeating(move || drop(update()))
    }

    fn repeating(mut pass_on: impl FnMut() + Send + 'static) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || {
            let mut running = true;
            while running {
                running = stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout);
                pass_on();
            }
        })?;
        Ok(Self { stop, thread: Some(thread) })
    }
}

fn withhold_renewal(login: &mut Value) {
    if let Value::Object(fields) = login {
        fields.retain(|name, _| name != "refreshToken" && name != "mcpOAuth");
        fields.values_mut().for_each(withhold_renewal);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        drop(self.thread.take().map(JoinHandle::join));
    }
}

/// The agent may have put anything in the copy's place. Only a plain file with a JSON object counts.
pub(super) fn read_login(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut bytes = Vec::new();
    File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?)
        .take(LOGIN_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    serde_json::from_slice::<Value>(&bytes).ok()?.is_object().then_some(bytes)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.persist(path)?.sync_all()
}
