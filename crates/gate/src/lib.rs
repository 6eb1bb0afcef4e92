//! The epoch loop: an agent works and proposes to finish, the gate takes a snapshot and has a suite
//! of verifiers observe it, and the agent gets the findings until the gate accepts or the epochs
//! are spent.
//!
//! The gate knows no job: no HTML, no test runner. A [`Task`] brings the request, the workspace and
//! the [`Verifier`]s. Each step follows from the run's events alone, so starting and resuming are
//! the same. Every verdict on a snapshot, with or without an agent, comes from `Gate::examine`.

mod attempt;
mod candidacy;
mod check;
mod delivery;
mod ending;
mod epochs;
mod feedback;
mod guard;
mod live;
mod observations;
mod output;
mod prompt;
mod proof;
mod replay;
mod step;
mod subject;
mod suite;
mod task;
mod tools;
mod verifier;

pub use attempt::{CHANGE, judge};
pub use candidacy::{Candidacy, Choice};
pub use delivery::{Applied, Handover, Merger, Recheck};
pub use ending::{cancelled, end};
pub use epochs::Gate;
pub use live::{LiveWorkspace, PICTURES};
pub use observations::Observations;
pub use prompt::{Module, Prompt};
pub use proof::Expect;
pub use replay::{ReplayError, replay};
pub use subject::{EarlierAttempt, Subject, WorkingCopy};
pub use suite::Suite;
pub use task::Task;
pub use tools::files_shown_by;
pub use verifier::{Description, Preparation, Start, Verifier};
