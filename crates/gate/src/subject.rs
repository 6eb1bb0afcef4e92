//! What a verifier is asked to look at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use veri_checkout::{Change, Checkout, LeftOut, SharedStage, Stage, Trust};
use veri_error::{IoContext, Result};
use veri_kernel::{Claim, ClaimId, Finding, SnapshotId};
use veri_models::{Occasion, Profiles};
use veri_sandbox::Sandbox;
use veri_store::{Attempt, Blobs, Caller, Item, Items, Recorder, Snapshot};

use crate::Expect;

#[non_exhaustive]
pub struct Subject<'a> {
    /// The attempt's, from 1.
    pub number: u32,
    /// The verifier's name in this suite.
    pub name: String,
    pub snapshot: &'a Snapshot,
    /// What the user asked for. A check with no agent may have no request, and then this is empty.
    pub request: &'a str,
    /// What the change is meant to do to the project's behaviour.
    pub expect: Expect,
    /// The user's project, if the snapshot is a version of one. Its original is what the change is measured from.
    pub project: Option<&'a Checkout>,
    /// A copy of the project that the suite's verifiers share, so that they share its builds.
    pub stage: SharedStage,
    /// The agent's work that the snapshot lacks.
    pub left_out: &'a [LeftOut],
    /// This verifier's claims of earlier attempts. Each needs a new observation.
    pub claims: Vec<Claim>,
    /// The earlier attempts, with only this verifier's findings and claims.
    pub earlier: Vec<EarlierAttempt>,
    pub recorder: &'a Recorder,
    pub profiles: &'a Profiles,
    /// It shows the project read-only, and what the user allows besides.
    pub sandbox: &'a Sandbox,
    /// What the task put into the workspace, by relative path.
    pub files: &'a BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierAttempt {
    pub snapshot: SnapshotId,
    pub findings: Vec<Finding>,
    /// The ids of the claims that it was the first to make.
    #[serde(default)]
    pub claims: Vec<ClaimId>,
}

impl EarlierAttempt {
    pub fn of(attempt: &Attempt) -> Self {
        Self {
            snapshot: attempt.snapshot,
            findings: attempt.decision.findings.clone(),
            claims: attempt.new_claims.clone(),
        }
    }

    /// With only one verifier's findings and claims, and the ids that it gave those.
    pub(crate) fn for_verifier(&self, name: &str) -> Self {
        let claims =
            self.claims.iter().filter_map(|id| id.as_str().strip_prefix(name)?.strip_prefix('/'));
        let findings = self.findings.iter().filter(|it| it.verifier == name).cloned().collect();
        Self { snapshot: self.snapshot, findings, claims: claims.map(ClaimId::from).collect() }
    }
}

/// A folder with one version of the workspace, in which a verifier can run commands.
pub struct WorkingCopy {
    /// It has the copy as its working folder. What a command writes there is thrown away.
    pub sandbox: Sandbox,
    folder: PathBuf,
    holder: Holder,
}

enum Holder {
    Stage(Box<Stage>),
    Temporary { _folder: TempDir },
}

impl Subject<'_> {
    pub fn blobs(&self) -> &Blobs {
        self.project.map_or(self.recorder.blobs(), Checkout::blobs)
    }

    /// The snapshot's files as the user would get them.
    pub fn items(&self) -> Items {
        self.project.map_or_else(|| self.snapshot.items(), |it| it.items_of(self.snapshot))
    }

    /// What the agent started from: the user's project, or else the task's files.
    pub fn original(&self) -> Result<Items> {
        if let Some(project) = self.project {
            return Ok(project.original().clone());
        }
        let mut items = Items::new();
        for (path, bytes) in self.files {
            let file = Item::File { blob: self.recorder.put_exact(bytes)?, executable: false };
            veri_checkout::put(&mut items, path, Some(file));
        }
        Ok(items)
    }

    /// How the snapshot differs from the original.
    pub fn changes(&self) -> Result<Vec<Change>> {
        Ok(veri_checkout::changes(&self.original()?, &self.items()))
    }

    /// Lays out `items`, such as [`items`](Self::items) or [`original`](Self::original). A copy of
    /// a project has its installed dependencies too.
    pub fn working_copy(&self, items: &Items) -> Result<WorkingCopy> {
        let store = self.recorder.run().store();
        if let Some(project) = self.project {
            return WorkingCopy::of_project(project, items);
        }
        let scratch = TempDir::new_in(store.cache()).at("write in", &store.cache())?;
        let folder = scratch.path().join("work");
        store.import()?.finish(items)?.write_to(&folder)?;
        let sandbox = self.sandbox.clone().with_hidden(store.root()).with_hidden(store.cache());
        Ok(WorkingCopy {
            sandbox: sandbox.with_workspace(&folder),
            folder,
            holder: Holder::Temporary { _folder: scratch },
        })
    }

    /// Under this, a verifier's model call goes into the run's record.
    pub fn occasion(&self) -> Occasion<'_> {
        Occasion { recorder: self.recorder, caller: Caller::Verifier, snapshot: self.snapshot.id() }
    }
}

impl WorkingCopy {
    /// Lays out `items` in the project's place, with its installed dependencies.
    pub fn of_project(project: &Checkout, items: &Items) -> Result<Self> {
        let mut stage = Box::new(Stage::claim(project)?);
        let sandbox = stage.set(project, items, Trust::Changed, &[])?;
        Ok(Self { sandbox, folder: stage.folder(), holder: Holder::Stage(stage) })
    }

    /// The copy, as the harness sees it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Lets the commands that get the network write to the package managers' caches. The user's own stay as they are.
    pub fn allow_downloads(&mut self) -> Result<()> {
        if let Holder::Stage(stage) = &self.holder {
            self.sandbox = stage.with_downloads(self.sandbox.clone(), Trust::Changed)?;
        }
        Ok(())
    }

    /// Call this after a command. It fails if the copy was deleted meanwhile, with the cache.
    pub fn check_intact(&self) -> Result<()> {
        match &self.holder {
            Holder::Stage(stage) => stage.check_intact(),
            Holder::Temporary { .. } => self.folder.metadata().map(drop).at("read", &self.folder),
        }
    }
}
