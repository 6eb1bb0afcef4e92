//! The loop. It looks at the events, takes the step that follows from them, and looks again.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::{fs, io};

use futures_util::FutureExt;
use veri_agents::{Agent, AgentError, Epoch, Image};
use veri_kernel::Redefined;
use veri_models::Profiles;
use veri_sandbox::{Isolation, Sandbox};
use veri_store::{Event, Fork, Outcome, Recorder, RunSpec, Snapshot, StoreError, remove_tree};

use crate::step::Step;
use crate::{Prompt, Task, Unavailable, Workplace, attempt, ending, tools};

/// Why a run cannot go on. None of these is the artifact's fault, and the agent hears of none.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the agent could not work: {0}{help}", help = .0.help().map(|it| format!("; {it}")).unwrap_or_default())]
    Agent(#[from] AgentError),
    #[error("the check could not run: {0}")]
    Verifier(#[from] Unavailable),
    #[error(transparent)]
    Workplace(Unavailable),
    #[error("the task broke a rule of the gate: {0}")]
    Task(#[from] Redefined),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot write {path}: {1}", path = .0.display())]
    Folder(PathBuf, io::Error),
}

/// One run's task, sandbox and record.
pub struct Gate<'a> {
    pub task: &'a dyn Task,
    /// The gate adds the workspace and hides the store.
    pub sandbox: &'a Sandbox,
    /// Its run has been queued, and may have been interrupted at any point since.
    pub recorder: &'a Recorder,
    /// The models that the agent and the verifiers may consult.
    pub profiles: &'a Profiles,
}

impl Gate<'_> {
    /// Takes the run to its end, or until `stop` completes, which cancels it. An error means that
    /// not even the end could be recorded, so the run can still be resumed.
    pub async fn run(
        &self,
        agent: Box<dyn Agent>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        // Dropping the loop drops the agent and the verifiers, and with them their processes.
        let (outcome, reason) = tokio::select! {
            biased;
            () = stop => (Outcome::Cancelled, None),
            () = ending::cancelled(self.recorder.run()) => (Outcome::Cancelled, None),
            ended = AssertUnwindSafe(self.epochs(agent)).catch_unwind() => match ended {
                Ok(Ok(ended)) => ended,
                Ok(Err(failure)) => (Outcome::InfrastructureFailure, Some(failure.to_string())),
                Err(_) => (Outcome::InfrastructureFailure, Some("an agent or a verifier panicked".into())),
            },
        };
        ending::end_at(self.task.workplace().as_deref(), self.recorder, outcome, reason)
    }

    async fn epochs(
        &self,
        mut agent: Box<dyn Agent>,
    ) -> Result<(Outcome, Option<String>), Failure> {
        let spec = self.recorder.run().spec()?;
        self.record_start(agent.describe()).await?;
        let instructions = self.brief(&*agent, spec.policy)?;
        loop {
            match Step::after(&spec, &self.recorder.events()) {
                Step::Work { epoch, feedback } => {
                    let begun = self.begin(&spec, epoch, instructions.clone(), feedback)?;
                    let ending = agent.work(begun).await?;
                    let snapshot = snapshot(self.task.workplace().as_deref(), self.recorder)?.id();
                    self.recorder.append(Event::EpochEnded { epoch, ending, snapshot })?;
                }
                Step::Verify { epoch, snapshot } => {
                    attempt::make(self, epoch, snapshot).await?;
                }
                Step::End { outcome, reason } => return Ok((outcome, reason)),
            }
            // Lets a request to stop in, even if neither the agent nor a verifier ever waits.
            tokio::task::yield_now().await;
        }
    }

    async fn record_start(&self, agent: serde_json::Value) -> Result<(), StoreError> {
        let mut versions = BTreeMap::from([("veri".into(), env!("CARGO_PKG_VERSION").into())]);
        versions.extend(self.task.versions().await);
        let isolation = match self.sandbox.isolation() {
            Isolation::Bubblewrap => "bubblewrap",
            Isolation::None => "none",
        };
        let (pid, isolation) = (std::process::id(), isolation.into());
        self.recorder.append(Event::Started { pid, agent, isolation, versions })
    }

    /// Assembles the instructions, and records what they are made of.
    fn brief(&self, agent: &dyn Agent, policy: bool) -> Result<String, StoreError> {
        let prompt =
            Prompt::assemble(agent.has_tools().then_some(self.profiles), policy, self.task);
        let mut modules = Vec::new();
        for module in &prompt.modules {
            modules.push((module.name.clone(), self.recorder.put(module.text.as_bytes())?));
        }
        self.recorder.append(Event::Briefed { modules, profiles: self.profiles.describe() })?;
        Ok(prompt.text())
    }

    /// Makes ready for an epoch, which may have begun before an interruption.
    fn begin(
        &self,
        spec: &RunSpec,
        number: u32,
        instructions: String,
        feedback: Option<String>,
    ) -> Result<Epoch, Failure> {
        let (recorder, run) = (self.recorder, self.recorder.run());
        let message = feedback.unwrap_or_else(|| self.request(spec));
        let is_this =
            |event: &Event| matches!(event, Event::EpochStarted { epoch, .. } if *epoch == number);
        let has_begun = recorder.events().iter().any(is_this);
        if (number == 1 && !has_begun) || !run.workspace().exists() {
            self.lay_out(spec, &run.workspace())?;
        }
        if !has_begun {
            recorder.append(Event::EpochStarted {
                epoch: number,
                instructions: recorder.put(instructions.as_bytes())?,
                message: recorder.put(message.as_bytes())?,
            })?;
        }
        let mut files = if number == 1 { self.task.files() } else { BTreeMap::new() };
        let sandbox = self.sandbox.clone().with_hidden(run.store().root());
        let sandbox = match self.task.workplace() {
            Some(workplace) => workplace.mount(run, sandbox),
            None => sandbox.with_workspace(run.workspace()),
        };
        Ok(Epoch {
            number,
            instructions,
            message,
            images: self
                .task
                .images()
                .iter()
                .filter_map(|it| files.remove(it))
                .map(Image::png)
                .collect(),
            toolbox: tools::toolbox(self.task, &sandbox, recorder, self.profiles),
            sandbox,
            recorder: recorder.clone(),
        })
    }

    /// The first message. A fork's agent starts a new conversation, so it gets the feedback too.
    fn request(&self, spec: &RunSpec) -> String {
        let request = self.task.request();
        match &spec.fork {
            Some(Fork { feedback: Some(feedback), .. }) => format!("{request}\n\n{feedback}"),
            _ => request,
        }
    }

    /// Makes the workspace afresh, from the latest snapshot if there is one, else from the task's files.
    fn lay_out(&self, spec: &RunSpec, workspace: &Path) -> Result<(), Failure> {
        let run = self.recorder.run();
        remove_tree(workspace)?;
        let latest = run.summary()?.snapshot.or(spec.fork.as_ref().map(|fork| fork.snapshot));
        let latest = latest.map(|id| Snapshot::load(self.recorder.blobs(), id)).transpose()?;
        if let Some(workplace) = self.task.workplace() {
            return workplace.lay_out(run, latest.as_ref()).map_err(Failure::Workplace);
        }
        if let Some(snapshot) = latest {
            return Ok(snapshot.write_to(workspace)?);
        }
        fs::create_dir(workspace).map_err(|cause| Failure::Folder(workspace.into(), cause))?;
        for (name, bytes) in self.task.files() {
            let path = workspace.join(name);
            fs::create_dir_all(path.parent().unwrap_or(workspace))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(|cause| Failure::Folder(path, cause))?;
        }
        Ok(())
    }
}

/// The workspace as it now stands.
pub(crate) fn snapshot(
    workplace: Option<&dyn Workplace>,
    recorder: &Recorder,
) -> Result<Snapshot, Failure> {
    match workplace {
        Some(workplace) => workplace.snapshot(recorder).map_err(Failure::Workplace),
        None => Ok(recorder.snapshot(&recorder.run().workspace())?),
    }
}
