use std::collections::BTreeMap;
use std::sync::Arc;

use veri_checkout::{Checkout, SharedStage, Workspace};
use veri_error::Result;
use veri_kernel::Digest;
use veri_models::Profiles;
use veri_sandbox::Sandbox;
use veri_store::{ORIGINAL, Run, Snapshot};

use crate::{Expect, Handover, Module, Start, Suite, Verifier};

/// What to do, where, and the verifiers that tell whether it is done.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Task {
    /// The first message to the agent.
    pub request: String,
    /// The task's own modules of the system prompt. Those of the verifiers follow.
    pub instructions: Vec<Module>,
    /// What the workspace starts with, by relative path. In a project, a file that is there stays.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Empty folders that the workspace starts with.
    pub folders: Vec<String>,
    /// Those of `files` that are PNG images to show with the request.
    pub images: Vec<String>,
    pub suite: Suite,
    /// What a change to a project must show. With one, a run that changes nothing is never accepted.
    pub expect: Option<Expect>,
    /// Blobs for the run's record, by name.
    pub inputs: BTreeMap<String, Digest>,
    /// What the verifiers add to the request.
    remarks: Vec<String>,
    project: Option<Arc<Project>>,
}

/// The user's project, of which the agent gets a copy.
pub(crate) struct Project {
    pub(crate) workspace: Workspace,
    pub(crate) handover: Handover,
    pub(crate) stage: SharedStage,
}

impl Task {
    /// A task whose workspace starts empty, and whose result goes to the run's `out` folder.
    pub fn new(request: impl Into<String>) -> Self {
        Self { request: request.into(), ..Self::default() }
    }

    #[must_use]
    pub fn with_verifier(mut self, verifier: impl Verifier + 'static) -> Self {
        self.suite.add(Arc::new(verifier));
        self
    }

    #[must_use]
    pub fn with_file(mut self, path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(path.into(), bytes.into());
        self
    }

    #[must_use]
    pub fn with_instructions(mut self, name: &str, text: impl Into<String>) -> Self {
        self.instructions.push(Module { name: name.into(), text: text.into() });
        self
    }

    #[must_use]
    pub fn expecting(self, expect: Expect) -> Self {
        Self { expect: Some(expect), ..self }
    }

    /// With hidden verifiers, the proof is theirs to give.
    pub(crate) fn asks_for_proof(&self) -> bool {
        self.suite.descriptions().all(|it| !it.is_hidden)
    }

    /// The agent works on a copy of the checkout, and an accepted change goes into the user's folder.
    #[must_use]
    pub fn in_project(mut self, checkout: Checkout, mut handover: Handover) -> Self {
        handover.harness_folders.push(crate::PICTURES);
        self.inputs.insert(ORIGINAL.into(), checkout.original_id().0);
        let workspace = Workspace::new(checkout, &handover.harness_folders);
        Self {
            project: Some(Arc::new(Project { workspace, handover, stage: SharedStage::default() })),
            ..self
        }
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        self.project().map(|project| project.workspace.checkout())
    }

    pub(crate) fn project(&self) -> Option<&Project> {
        self.project.as_deref()
    }

    pub(crate) fn stage(&self) -> SharedStage {
        self.project().map(|project| project.stage.clone()).unwrap_or_default()
    }

    /// Makes the verifiers ready for an agent. `recorded` are the inputs of the run that is resumed, if any.
    pub async fn prepare(
        &mut self,
        sandbox: &Sandbox,
        profiles: &Profiles,
        recorded: &BTreeMap<String, Digest>,
        note: &(dyn Fn(&str) + Sync),
    ) -> Result<()> {
        let (mut remarks, mut inputs) = (Vec::new(), BTreeMap::new());
        for member in self.suite.in_order()? {
            let (name, project) = (&member.description.name, self.checkout());
            let start = Start {
                name,
                project,
                stage: self.stage(),
                sandbox,
                profiles,
                files: &self.files,
                inputs: recorded,
                note,
            };
            let preparation = member.verifier.prepare(&start).await?;
            remarks.extend(preparation.remark.filter(|_| !member.description.is_hidden));
            inputs.extend(preparation.inputs);
        }
        self.remarks = remarks;
        self.inputs.extend(inputs);
        Ok(())
    }

    /// The request, with what the verifiers add to it.
    pub fn first_message(&self) -> String {
        let parts =
            [self.request.trim()].into_iter().chain(self.remarks.iter().map(String::as_str));
        parts.collect::<Vec<_>>().join("\n\n")
    }

    /// The workspace as it now stands.
    pub(crate) fn snapshot(&self, recorder: &veri_store::Recorder) -> Result<Snapshot> {
        let run: &Run = recorder.run();
        match self.project() {
            Some(project) => project.workspace.snapshot(run),
            None => Ok(recorder.snapshot(&run.workspace())?),
        }
    }

    /// Whether a snapshot has nothing but what the workspace started with.
    pub(crate) fn is_untouched(&self, snapshot: &Snapshot) -> bool {
        let is_given =
            |path: &String| self.files.get(path).map(Digest::of) == snapshot.digest(path);
        let changed: Vec<String> = match self.checkout() {
            Some(checkout) => checkout
                .changes(snapshot)
                .into_iter()
                .filter(|it| it.is_of_file())
                .map(|it| it.path)
                .collect(),
            None => snapshot.files().into_keys().chain(self.files.keys().cloned()).collect(),
        };
        changed.iter().all(|path| self.files.contains_key(path) && is_given(path))
    }
}
