use std::path::PathBuf;

use veri_sandbox::Sandbox;
use veri_store::{Outcome, Recorder, Run, Snapshot};

use crate::Unavailable;

/// A task's own way to keep its workspace, for work on something that the user already has.
///
/// Such a task records that thing's snapshot as the input [`veri_store::ORIGINAL`].
pub trait Workplace: Send + Sync {
    /// Makes the run's workspace, which does not exist yet: from a snapshot, or else as work begins.
    fn lay_out(&self, run: &Run, from: Option<&Snapshot>) -> Result<(), Unavailable>;

    /// Gives the agent's sandbox the workspace.
    fn mount(&self, run: &Run, sandbox: Sandbox) -> Sandbox;

    fn snapshot(&self, recorder: &Recorder) -> Result<Snapshot, Unavailable>;

    /// Hands the last snapshot to the user. A resume may do this a second time.
    fn deliver(
        &self,
        run: &Run,
        snapshot: &Snapshot,
        outcome: Outcome,
    ) -> Result<Delivery, Unavailable>;
}

/// What became of a result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delivery {
    pub output: Option<PathBuf>,
    /// For the user, where the path alone does not say.
    pub remark: Option<String>,
}
