//! Puts one task under the gate. The command's runs and checks, and the library's, all start here.

use std::path::PathBuf;

use serde_json::Value;
use veri_agents::Agent;
use veri_error::Result;
use veri_gate::{EarlierAttempt, Gate, Task};
use veri_models::{Profiles, recording};
use veri_sandbox::Sandbox;
use veri_store::{
    Attempt, Event, Outcome, Recorder, Run, RunSpec, Snapshot, Store, StoreError, TaskRecord,
};

/// The `kind` in the record of a check with no agent.
pub const CHECK: &str = "check";

/// A task with all that its verifiers need.
pub struct Launcher {
    pub task: Task,
    pub sandbox: Sandbox,
    pub profiles: Profiles,
}

/// The spec of a run with the gate on, and no settings for the command to make it again from.
pub fn plain_spec(kind: &str, title: &str, task: &Task, epochs: u32, out: PathBuf) -> RunSpec {
    let (kind, title, inputs) = (kind.into(), title.into(), task.inputs.clone());
    let task = TaskRecord { kind, title, inputs, output: None, definition: Value::Null };
    RunSpec {
        task,
        gate: true,
        policy: false,
        epochs,
        out,
        settings: Value::Null,
        fork: None,
        continues: None,
    }
}

impl Launcher {
    pub fn gate<'a>(&'a self, recorder: &'a Recorder) -> Gate<'a> {
        Gate { task: &self.task, sandbox: &self.sandbox, recorder, profiles: &self.profiles }
    }

    /// Takes a queued or interrupted run to its end.
    pub async fn run(
        &self,
        recorder: &Recorder,
        agent: Box<dyn Agent>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        recording(recorder, self.profiles.budget(), self.gate(recorder).run(agent, stop)).await
    }

    /// Examines a snapshot with no agent, as a run of its own. Bad input leaves no record, and nor
    /// does a check that is dropped. `notes` go before the verifiers' own.
    pub async fn check(
        &self,
        store: &Store,
        title: &str,
        snapshot: &Snapshot,
        earlier: &[EarlierAttempt],
        notes: &[String],
    ) -> Result<Run> {
        let unfinished = Unfinished(Some(store.create()?));
        let recorder = unfinished.recorder();
        recorder.append(Event::Queued(plain_spec(
            CHECK,
            title,
            &self.task,
            1,
            store.root().into(),
        )))?;
        self.gate(recorder).check(snapshot, earlier, notes).await?;
        Ok(unfinished.keep())
    }

    /// As [`check`](Self::check), for an evaluator: nothing is recorded.
    pub async fn evaluate(&self, store: &Store, snapshot: &Snapshot) -> Result<Attempt> {
        let draft = Unfinished::draft(store)?;
        self.gate(draft.recorder()).evaluate(snapshot, &[]).await
    }
}

/// A run that is removed when this is dropped.
pub(crate) struct Unfinished(Option<Recorder>);

impl Unfinished {
    pub(crate) fn draft(store: &Store) -> Result<Self> {
        Ok(Self(Some(store.create_draft()?)))
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        self.0.as_ref().expect("only `keep` and `drop` take the recorder")
    }

    fn keep(mut self) -> Run {
        let run = self.recorder().run().clone();
        self.0 = None;
        run
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        // Best effort: pruning removes what is left.
        let _ = self.0.take().map(|recorder| recorder.run().clone()).map(Run::remove);
    }
}

/// Where a run goes on: a stale one under its own id, and one that failed under a new id.
pub enum Resumed {
    GoesOn(Recorder),
    Ended(Run),
}

/// Whether [`take_up`] would find work to do.
pub(crate) fn can_go_on(run: &Run) -> Result<bool> {
    let outcome = run.summary()?.outcome;
    let this = Some(run.id().clone());
    let next = || {
        Ok::<_, StoreError>(
            run.store()
                .runs()?
                .into_iter()
                .find(|it| it.spec().is_ok_and(|spec| spec.continues == this)),
        )
    };
    match outcome {
        Some(Outcome::InfrastructureFailure) => next()?.as_ref().map_or(Ok(true), can_go_on),
        outcome => Ok(outcome.is_none()),
    }
}

pub fn take_up(mut run: Run) -> Result<Resumed> {
    loop {
        if run.summary()?.outcome.is_none() {
            let recorder = run.take_over()?;
            // Its last writer may have ended it just before letting go.
            if run.summary()?.outcome.is_none() {
                return Ok(Resumed::GoesOn(recorder));
            }
        }
        if run.summary()?.outcome != Some(Outcome::InfrastructureFailure) {
            return Ok(Resumed::Ended(run));
        }
        run = run.continuation()?;
    }
}
