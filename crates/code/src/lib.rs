//! The code task: "done" means that the project's checks really passed.
//!
//! An [`Examiner`] runs the checks on a changed project, and runs the original tests against the
//! changed code. [`CodeTask`] puts that behind the gate, and a [`Session`] behind an interactive
//! agent's hook. This crate knows no agent, no command line and no other task.

mod comparison;
mod definition;
mod discovery;
mod examination;
mod examiner;
mod excerpt;
mod execution;
mod fault;
mod hidden;
mod oracle;
mod probes;
mod reach;
mod results;
mod session;
mod signs;
mod task;

use veri_checkout::CheckoutError;
use veri_sandbox::SandboxError;
use veri_store::StoreError;

pub use definition::{CHECK_TIME, Definition};
pub use discovery::{Discovered, discover};
pub use examination::Examination;
pub use examiner::{Baseline, Examiner};
pub use hidden::Hidden;
pub use session::{Session, Stop};
pub use task::{BASELINE, CodeTask, HIDDEN, INSTRUCTIONS};

pub type Result<T, E = CodeError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    /// The user's to mend.
    #[error("{problem}")]
    BadInput { problem: String, help: String },
    #[error(transparent)]
    Checkout(#[from] CheckoutError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot prepare a check: {0}")]
    Io(#[from] std::io::Error),
}

impl CodeError {
    fn bad_input(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self::BadInput { problem: problem.into(), help: help.into() }
    }
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;
