use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use veri_agents::Toolbox;
use veri_kernel::{Bank, Claim, Digest, Evidence};
use veri_models::Profiles;
use veri_sandbox::Sandbox;
use veri_store::{Exhibit, Recorder, Snapshot};

use crate::Workplace;

/// What to do, and how to tell that it is done.
#[async_trait]
pub trait Task: Send + Sync {
    /// The task's module of the system prompt.
    fn instructions(&self) -> &str {
        ""
    }

    /// That module's name and version, for the record.
    fn instructions_name(&self) -> &str {
        "task"
    }

    /// The first message to the agent.
    fn request(&self) -> String;

    /// The files that the workspace starts with, by relative path.
    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        BTreeMap::new()
    }

    /// What it stored while it was made, for the run's record. A resume gets these back as inputs.
    fn inputs(&self) -> BTreeMap<String, Digest> {
        BTreeMap::new()
    }

    /// Takes the place of [`files`](Self::files), and of the gate's own snapshots and delivery.
    fn workplace(&self) -> Option<Arc<dyn Workplace>> {
        None
    }

    /// Those of [`files`](Self::files) that are PNG images to show with the request.
    fn images(&self) -> Vec<String> {
        Vec::new()
    }

    /// The version of each program that the verifiers rely on.
    async fn versions(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// The task's own tools for the agent. `sandbox` has the live workspace.
    fn toolbox(&self, _sandbox: &Sandbox, _recorder: &Recorder) -> Option<Arc<dyn Toolbox>> {
        None
    }

    /// Observes a snapshot. A fault in the artifact is failing evidence, never an error.
    async fn verify(&self, attempt: Attempt<'_>) -> Result<Report, Unavailable>;
}

/// What the gate asks a task to look at.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// From 1.
    pub number: u32,
    pub snapshot: &'a Snapshot,
    /// The claims of earlier attempts. They stay in force, and each needs fresh evidence.
    pub bank: &'a Bank,
    pub recorder: &'a Recorder,
    pub profiles: &'a Profiles,
}

/// What a task's verifiers found in one snapshot.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Claims for the bank. Those that it already has may be repeated.
    pub claims: Vec<Claim>,
    pub evidence: Vec<Evidence>,
    /// PNG images, by the names that the findings' boxes use.
    pub pictures: BTreeMap<String, Vec<u8>>,
    /// What else there is to look at, by title.
    pub exhibits: BTreeMap<String, Exhibit>,
    /// What the user should know about the verdict, such as what was not checked.
    pub notes: Vec<String>,
    /// The agent must not learn these findings, so a rejection ends the run.
    pub confidential: bool,
}

/// A verifier could not run. This says nothing about the artifact, and the agent is never told.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

impl Unavailable {
    pub fn because(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl From<veri_store::StoreError> for Unavailable {
    fn from(error: veri_store::StoreError) -> Self {
        Self::because(error)
    }
}
