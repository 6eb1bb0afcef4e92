//! The epoch loop: an agent works and proposes to finish, the gate takes a snapshot and has it
//! verified, and the agent gets the findings until the gate accepts or the epochs are spent.
//!
//! The gate knows no task: no HTML, no git. A [`Task`] brings the workspace, the prompt and the
//! verifiers. Each step follows from the run's events alone, so starting and resuming are the same.

mod attempt;
mod ending;
mod epochs;
mod feedback;
mod prompt;
mod replay;
mod step;
mod task;
mod tools;
mod workplace;

pub use attempt::judge;
pub use ending::{cancelled, end};
pub use epochs::Gate;
pub use feedback::feedback;
pub use prompt::{Module, Prompt};
pub use replay::{ReplayError, replay};
pub use task::{Attempt, Report, Task, Unavailable};
pub use tools::files_shown_by;
pub use workplace::{Delivery, Workplace};
