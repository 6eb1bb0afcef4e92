//! The loop. It looks at the events, takes the step that follows from them, and looks again.

use std::collections::BTreeMap;
use std::fs;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use veri_agents::{Agent, AgentError, Epoch, Image};
use veri_error::{Error, IoContext, Result};
use veri_models::Profiles;
use veri_sandbox::{Isolation, Sandbox};
use veri_store::{
    Activity, Event, Fork, Outcome, Recorder, RunSpec, Snapshot, StoreError, remove_tree,
};

use crate::attempt::{self, Occasion};
use crate::step::Step;
use crate::{Prompt, Task, ending, tools};

/// One run's task, sandbox and record.
pub struct Gate<'a> {
    pub task: &'a Task,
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
        let mut stop = std::pin::pin!(stop.fuse());
        let (outcome, reason) = self.work(agent, &mut stop).await;
        self.end(outcome, reason, stop).await
    }

    /// The first half of [`run`](Self::run). Returns the outcome and its reason for [`end`](Self::end),
    /// once every process of the agent's has been stopped. Nothing has been delivered.
    pub async fn work(
        &self,
        agent: Box<dyn Agent>,
        stop: impl Future<Output = ()>,
    ) -> (Outcome, Option<String>) {
        // Dropping the loop drops the agent and the verifiers, and with them their processes.
        tokio::select! {
            biased;
            () = stop => (Outcome::Cancelled, None),
            () = ending::cancelled(self.recorder.run()) => (Outcome::Cancelled, None),
            ended = AssertUnwindSafe(self.epochs(agent)).catch_unwind() => match ended {
                Ok(Ok(ended)) => ended,
                Ok(Err(failure)) => (Outcome::InfrastructureFailure, Some(failure.to_string())),
                Err(_) => (Outcome::InfrastructureFailure, Some("an agent or a verifier panicked".into())),
            },
        }
    }

    async fn epochs(&self, mut agent: Box<dyn Agent>) -> Result<(Outcome, Option<String>)> {
        let spec = self.recorder.run().spec()?;
        self.record_start(agent.describe())?;
        let instructions = self.brief(&*agent, spec.policy)?;
        loop {
            match Step::after(&spec, &self.recorder.events()) {
                Step::Work { epoch, feedback } => {
                    let begun = self.begin(&spec, epoch, instructions.clone(), feedback)?;
                    let ending = agent.work(begun).await.map_err(agent_failed)?;
                    let snapshot = self.task.snapshot(self.recorder)?;
                    if let Some(message) = agent.failure()
                        && self.is_as_before(&spec, &snapshot)
                    {
                        self.recorder.activity(Activity::Error { message: message.clone() })?;
                        return Err(agent_failed(AgentError::Failed(format!(
                            "it changed nothing, and {message}"
                        ))));
                    }
                    self.recorder.append(Event::EpochEnded {
                        epoch,
                        ending,
                        snapshot: snapshot.id(),
                    })?;
                }
                Step::Verify { epoch: number, snapshot, over_cap } => {
                    let snapshot = &Snapshot::load(self.recorder.blobs(), snapshot)?;
                    let (earlier, bank) = attempt::history(self.recorder)?;
                    let (project, over_cap, earlier) =
                        (self.task.checkout(), over_cap.as_deref(), &earlier);
                    let occasion = Occasion {
                        number,
                        snapshot,
                        project,
                        is_of_workspace: true,
                        expect: self.task.expect,
                        over_cap,
                        bank,
                        earlier,
                    };
                    self.recorder.append(Event::Attempt(self.examine(occasion).await?))?;
                }
                Step::End { outcome, reason } => return Ok((outcome, reason)),
            }
            // Lets a request to stop in, even if neither the agent nor a verifier ever waits.
            tokio::task::yield_now().await;
        }
    }

    /// Whether an epoch left the workspace as the one before it had.
    fn is_as_before(&self, spec: &RunSpec, snapshot: &Snapshot) -> bool {
        let before = self.recorder.events().into_iter().rev().find_map(|event| match event {
            Event::EpochEnded { snapshot, .. } => Some(snapshot),
            _ => None,
        });
        match before.or(spec.fork.as_ref().map(|fork| fork.snapshot)) {
            Some(before) => before == snapshot.id(),
            None => self.task.is_untouched(snapshot),
        }
    }

    pub(crate) fn record_start(&self, agent: serde_json::Value) -> Result<(), StoreError> {
        let mut versions = BTreeMap::from([("veri".into(), env!("CARGO_PKG_VERSION").into())]);
        versions.extend(self.task.suite.descriptions().flat_map(|it| it.versions.clone()));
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
    ) -> Result<Epoch> {
        let (recorder, run) = (self.recorder, self.recorder.run());
        let message = feedback.unwrap_or_else(|| self.request(spec));
        let is_this =
            |event: &Event| matches!(event, Event::EpochStarted { epoch, .. } if *epoch == number);
        let has_begun = recorder.events().iter().any(is_this);
        if (number == 1 && !has_begun) || !run.workspace().exists() {
            self.lay_out(spec)?;
        }
        if !has_begun {
            recorder.append(Event::EpochStarted {
                epoch: number,
                instructions: recorder.put(instructions.as_bytes())?,
                message: recorder.put(message.as_bytes())?,
            })?;
        }
        let sandbox =
            self.sandbox.clone().with_hidden(run.store().root()).with_hidden(run.store().cache());
        let sandbox = match self.task.project() {
            Some(project) => project.workspace.mount(run, sandbox)?,
            None => sandbox.with_workspace(run.workspace()),
        };
        let images = self
            .task
            .images
            .iter()
            .filter(|_| number == 1)
            .filter_map(|it| self.task.files.get(it));
        let mut images: Vec<Image> = images.cloned().map(Image::png).collect();
        if let Some(attempt) = run.summary()?.attempts.last() {
            for png in attempt.pictures_for_agent() {
                images.push(Image::png(recorder.blobs().get(png)?));
            }
        }
        Ok(Epoch {
            number,
            instructions,
            message,
            images,
            toolbox: tools::toolbox(self.task, &sandbox, recorder, self.profiles),
            sandbox,
            recorder: recorder.clone(),
        })
    }

    /// The first message. A fork's agent starts a new conversation, so it gets the feedback too.
    fn request(&self, spec: &RunSpec) -> String {
        let request = self.task.first_message();
        match &spec.fork {
            Some(Fork { feedback: Some(feedback), .. }) => format!("{request}\n\n{feedback}"),
            _ => request,
        }
    }

    /// Makes the workspace afresh, from the latest snapshot if there is one, else from the task's files.
    fn lay_out(&self, spec: &RunSpec) -> Result<()> {
        let (run, workspace) = (self.recorder.run(), self.recorder.run().workspace());
        remove_tree(&workspace)?;
        let latest = run.summary()?.snapshot.or(spec.fork.as_ref().map(|fork| fork.snapshot));
        let latest = latest.map(|id| Snapshot::load(self.recorder.blobs(), id)).transpose()?;
        match (self.task.project(), &latest) {
            (Some(project), _) => project.workspace.lay_out(run, latest.as_ref())?,
            (None, Some(snapshot)) => snapshot.write_to(&workspace)?,
            (None, None) => fs::create_dir(&workspace).at("create", &workspace)?,
        }
        // A snapshot has the task's files, but for those that are no part of the result.
        let unsaved = self.task.project().map_or(&[][..], |it| &it.handover.harness_folders);
        let is_wanted =
            |path: &str| latest.is_none() || unsaved.iter().any(|it| path.starts_with(it));
        let folder = veri_agents::Workspace::of(&self.sandbox.clone().with_workspace(&workspace));
        for (path, bytes) in self.task.files.iter().filter(|it| is_wanted(it.0)) {
            if workspace.join(path).symlink_metadata().is_err() {
                folder.write(path, bytes).map_err(Error::infrastructure)?;
            }
        }
        let is_free = |path: &&String| {
            let parts = std::path::Path::new(path).ancestors();
            parts.map(|it| workspace.join(it)).all(|it| !it.is_symlink() && !it.is_file())
        };
        for path in self.task.folders.iter().filter(is_free).map(|it| workspace.join(it)) {
            fs::create_dir_all(&path).at("create", &path)?;
        }
        Ok(())
    }
}

fn agent_failed(error: AgentError) -> Error {
    Error {
        help: error.help().map(String::from),
        ..Error::infrastructure(format!("the agent could not work: {error}"))
    }
}
