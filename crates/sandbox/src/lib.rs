//! One confined process: what it can see, what it inherits, and the end of its whole tree.
//!
//! This crate knows no agent, task or store. A [`Sandbox`] says what processes may see; each
//! [`Command`] made from it is either run to completion under [`Limits`] or spawned as a [`Child`].
//! Dropping the child, or the future that runs it, ends every process that it started.

mod caps;
mod child;
mod command;
mod credentials;
mod holder;
mod host;
mod layer;
mod mounts;
mod network;
mod output;
mod replacements;
mod sandbox;
mod toolchains;
mod usage;
mod view;

use std::io;
use std::path::PathBuf;

pub use caps::{CapReport, Caps, Exceeded};
pub use child::{Child, Pipes};
pub use command::{Command, Limits};
pub use layer::Layer;
pub use network::Network;
pub use output::{Captured, Exit, Output};
pub use sandbox::{Isolation, Sandbox};
pub use view::View;

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("bubblewrap, which isolates agents and pages, is not installed")]
    NotInstalled,
    #[error("bubblewrap cannot start a sandbox: {0}")]
    CannotConfine(String),
    #[error("the program {} was not found, or is not executable", .0.display())]
    NoSuchProgram(PathBuf),
    #[error("cannot run a process: {0}")]
    Io(#[from] io::Error),
    /// What must be hidden in the project could not be found, or not be hidden.
    #[error("{}", .0.message)]
    Project(#[from] veri_error::Error),
}

impl SandboxError {
    /// What the user can do about it.
    pub fn help(&self) -> Option<&str> {
        match self {
            Self::NotInstalled if cfg!(target_os = "linux") => Some(
                "install it (`sudo apt install bubblewrap` or `sudo dnf install bubblewrap`), \
                 or pass --no-sandbox to run without isolation",
            ),
            Self::NotInstalled => {
                Some("it exists only on Linux; pass --no-sandbox to run without isolation")
            }
            Self::CannotConfine(_) => Some(
                "it needs user namespaces, which containers and AppArmor may forbid (see docs/guarantees.md); \
                 or pass --no-sandbox to run without isolation",
            ),
            Self::Project(error) => error.help.as_deref(),
            Self::NoSuchProgram(_) | Self::Io(_) => None,
        }
    }
}

impl From<SandboxError> for veri_error::Error {
    fn from(error: SandboxError) -> Self {
        let is_ours = matches!(error, SandboxError::Io(_));
        let converted =
            if is_ours { Self::infrastructure(&error) } else { Self::bad_input(&error) };
        Self { help: error.help().map(String::from), ..converted }
    }
}
