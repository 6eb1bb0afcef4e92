use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use veri_agents::Toolbox;
use veri_checkout::{Checkout, SharedStage};
use veri_error::Result;
use veri_kernel::{Basis, Digest};
use veri_models::Profiles;
use veri_sandbox::Sandbox;

use crate::{LiveWorkspace, Module, Observations, Subject};

/// Observes snapshots, and is the only source of evidence.
#[async_trait]
pub trait Verifier: Send + Sync {
    fn describe(&self) -> Description;

    /// Called before an agent starts, and again at each resume. It finds what would keep the
    /// verifier from running, so that no agent works in vain. A check with no agent does not call it.
    async fn prepare(&self, _start: &Start<'_>) -> Result<Preparation> {
        Ok(Preparation::default())
    }

    /// Tools for the agent.
    fn tools(&self, _live: &LiveWorkspace) -> Option<Arc<dyn Toolbox>> {
        None
    }

    /// A fault in the snapshot is an observation. An error means that the verifier could not run:
    /// it is tried again, and the agent is never told.
    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// No other verifier of the suite may have it.
    pub name: String,
    pub basis: Basis,
    /// The agent hears nothing of a hidden verifier. If only such verifiers reject, the run ends.
    pub is_hidden: bool,
    /// The verifiers that it waits for. It does not run on a snapshot that one of them rejects.
    pub after: Vec<String>,
    /// Its module of the system prompt.
    pub instructions: Option<Module>,
    /// The version of each program that it relies on.
    pub versions: BTreeMap<String, String>,
}

impl Description {
    pub fn new(name: impl Into<String>, basis: Basis) -> Self {
        let (after, instructions, versions) = Default::default();
        Self { name: name.into(), basis, is_hidden: false, after, instructions, versions }
    }

    #[must_use]
    pub fn with_instructions(self, name: &str, text: impl Into<String>) -> Self {
        Self { instructions: Some(Module { name: name.into(), text: text.into() }), ..self }
    }
}

/// What a verifier is given before the agent starts.
#[non_exhaustive]
pub struct Start<'a> {
    /// The verifier's name in this suite.
    pub name: &'a str,
    /// The user's project, if the task changes one.
    pub project: Option<&'a Checkout>,
    /// A copy of the project that the suite's verifiers share, so that they share its builds.
    pub stage: SharedStage,
    pub sandbox: &'a Sandbox,
    pub profiles: &'a Profiles,
    /// What the task puts into the workspace, by relative path.
    pub files: &'a BTreeMap<String, Vec<u8>>,
    /// After an interruption: the inputs that the preparations stored at first.
    pub inputs: &'a BTreeMap<String, Digest>,
    /// Tells the user of progress.
    pub note: &'a (dyn Fn(&str) + Sync),
}

#[derive(Clone, Debug, Default)]
pub struct Preparation {
    /// Added to the first message, unless the verifier is hidden.
    pub remark: Option<String>,
    /// Blobs for the run's record, by name. A resume gets them back.
    pub inputs: BTreeMap<String, Digest>,
}
