//! The code task: a change to a project, held to the verifiers that the settings name.
//!
//! [`Tests`] runs the checks on a changed project, and the original tests against the changed code.
//! [`Program`] runs a verifier of the user's own. [`CodeKind`] offers the task to the runner,
//! [`TreeCheck`] checks the user's own folder, and a [`Session`] does so for an interactive agent's
//! hook. This crate knows no agent and no other task, and never prints.

mod base_settings;
mod baseline;
mod comparison;
mod coverage;
mod definition;
mod discovery;
mod examination;
mod examiner;
mod excerpt;
mod execution;
mod exhibits;
mod fault;
mod hidden;
mod inquiry;
mod installed;
mod kind;
mod oracle;
mod probes;
mod program;
mod protection;
mod reach;
mod results;
mod samples;
mod session;
mod settings;
mod setup;
mod signs;
mod silenced;
mod standalone;
mod suite;
mod test_change;
mod tests;
mod vanishing;
mod workbench;
mod working_tree;

pub use discovery::{Discovered, discover, package_manager, python_command, subprojects};
pub use excerpt::excerpt;
pub use exhibits::account_of_check;
pub use fault::is_about_changed_tests;
pub use installed::installed_checks;
pub use kind::{CodeKind, input};
pub use program::Program;
pub use samples::CodeSamples;
pub use session::{Session, Stop};
pub use settings::Settings;
pub use setup::Setup;
pub use suite::guard_settings;
pub use tests::{Tests, TestsTable};
pub use working_tree::{Base, TreeCheck};

fn cannot_prepare(cause: impl std::fmt::Display) -> veri_error::Error {
    veri_error::Error::infrastructure(format!("cannot prepare a check: {cause}"))
}

use veri_syntax::pattern;
