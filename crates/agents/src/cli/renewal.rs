//! Renews the user's login outside a run, one process at a time.
//!
//! A refresh token works once. If two processes spend the same one, the second is refused, and its CLI
//! then erases the login.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio_util::sync::CancellationToken;
use veri_sandbox::Sandbox;

use super::home::Home;
use super::setup::Setup;
use super::{AgentSpec, Kind, PROBE};
use crate::AgentError;

/// The CLIs renew a token in the last five minutes of its life, and not before.
const MARGIN: Duration = Duration::from_secs(290);
/// How often a login is looked at while a CLI works.
const PERIOD: Duration = Duration::from_secs(15);

/// A command of a CLI that renews its login, and calls no model.
pub(super) struct Renewal {
    /// Where the user's login is.
    pub(super) folder: PathBuf,
    pub(super) setup: Setup,
    pub(super) arguments: &'static [&'static str],
}

/// `expiry` is in seconds since 1970.
pub(super) fn expires_soon(expiry: u64) -> bool {
    SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| (now + MARGIN).as_secs() >= expiry)
}

#[derive(Clone)]
pub(super) struct Renewer {
    kind: Kind,
    program: PathBuf,
    sandbox: Sandbox,
}

impl Renewer {
    pub(super) fn new(kind: Kind, spec: &AgentSpec, sandbox: &Sandbox) -> Result<Self, AgentError> {
        Ok(Self { kind, program: kind.locate(spec, sandbox)?, sandbox: sandbox.clone() })
    }

    /// If it fails, the CLI's next call says so, with the way to log in again.
    pub(super) async fn renew_if_due(&self) {
        if let Some(Renewal { folder, .. }) = self.kind.adapter().due_renewal(&self.sandbox) {
            // On a task of its own: a process that is ended before it has saved the new token loses the login.
            let _ = tokio::spawn(self.clone().renew(folder)).await;
        }
    }

    async fn renew(self, folder: PathBuf) -> Option<()> {
        let lock = move || File::open(folder).inspect(|folder| drop(folder.lock()));
        let _lock = tokio::task::spawn_blocking(lock).await.ok()?;
        // Whoever held the lock may have done it.
        let Renewal { setup, arguments, .. } = self.kind.adapter().due_renewal(&self.sandbox)?;
        let (_folder, home) = Home::temporary(&self.sandbox, self.program, &setup).ok()?;
        home.command().args(arguments).run(b"", PROBE).await.ok().map(drop)
    }

    /// Keeps the login of a CLI that cannot renew it fresh, for as long as `work` lasts.
    pub(super) async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        if self.kind != Kind::Claude {
            return work.await;
        }
        let done = CancellationToken::new();
        let renewing = async {
            while done.run_until_cancelled(tokio::time::sleep(PERIOD)).await.is_some() {
                self.renew_if_due().await;
            }
        };
        let working = async {
            let _done = done.clone().drop_guard();
            work.await
        };
        tokio::join!(working, renewing).0
    }
}
