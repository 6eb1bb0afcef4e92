//! The agent's workspace while the agent is at work, for a verifier's tools.

use veri_error::Result;
use veri_models::Profiles;
use veri_sandbox::Sandbox;
use veri_store::{Recorder, Snapshot};

use crate::{Subject, Task};

/// A folder of the agent's copy of a project, for the pictures that the harness gives it. It is no
/// part of the change.
pub const PICTURES: &str = ".veri-pictures";

#[derive(Clone)]
#[non_exhaustive]
pub struct LiveWorkspace {
    /// The agent's own.
    pub sandbox: Sandbox,
    pub recorder: Recorder,
    pub(crate) task: Task,
    pub(crate) profiles: Profiles,
}

impl LiveWorkspace {
    /// What the gate would see if the agent proposed to finish now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.task.snapshot(&self.recorder)
    }

    /// Lets a tool treat a snapshot as its verifier would. What it observes is no evidence.
    pub fn subject<'a>(&'a self, snapshot: &'a Snapshot) -> Subject<'a> {
        Subject {
            number: 0,
            name: String::new(),
            snapshot,
            request: &self.task.request,
            expect: self.task.expect.unwrap_or_default(),
            project: self.task.checkout(),
            stage: self.task.stage(),
            left_out: &[],
            claims: Vec::new(),
            earlier: Vec::new(),
            recorder: &self.recorder,
            profiles: &self.profiles,
            sandbox: &self.sandbox,
            files: &self.task.files,
        }
    }
}
