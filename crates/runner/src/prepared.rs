//! The parts of a run, each found to be usable, and the one way in which a run is carried out.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use veri_agents::Agent;
use veri_error::{Error, Result};
use veri_models::{Profiles, recording};
use veri_sandbox::Isolation;
use veri_store::{Event, Outcome, Recorder, Status, StoreError, Summary};

use crate::kind::{Conclusion, Loop};
use crate::launcher::Launcher;

pub struct Prepared {
    pub(crate) parts: Parts,
    pub profiles: Profiles,
    /// The settings and the task's definition as JSON, with nothing redacted.
    pub(crate) exact: Vec<u8>,
}

pub(crate) enum Parts {
    Gated { launcher: Box<Launcher>, agent: Box<dyn Agent> },
    Looped(Box<dyn Loop>),
}

impl Prepared {
    /// Whether an agent will work with no sandbox.
    pub fn is_unconfined(&self) -> bool {
        matches!(&self.parts, Parts::Gated { launcher, .. } if launcher.sandbox.isolation() == Isolation::None)
    }

    /// As [`drive`](Self::drive), and returns how the run stands afterwards.
    pub async fn run(self, recorder: &Recorder, stop: impl Future<Output = ()>) -> Result<Summary> {
        summarise(recorder, self.drive(recorder, stop).await)
    }

    /// Takes the run to its end, or until `stop` completes, which cancels it. An error means that not
    /// even the end could be recorded. Dropping the future leaves the run stale.
    pub async fn drive(
        self,
        recorder: &Recorder,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        match self.parts {
            Parts::Gated { launcher, agent } => launcher.run(recorder, agent, stop).await,
            Parts::Looped(work) => {
                recording(recorder, self.profiles.budget(), drive_loop(&*work, recorder, stop))
                    .await
            }
        }
    }
}

async fn drive_loop(
    work: &dyn Loop,
    recorder: &Recorder,
    stop: impl Future<Output = ()>,
) -> Result<(), StoreError> {
    recorder.append(Event::Started {
        pid: std::process::id(),
        agent: work.describe(),
        isolation: "no agent".into(),
        versions: [("veri".into(), env!("CARGO_PKG_VERSION").into())].into(),
    })?;
    let cancelled = || Conclusion { outcome: Outcome::Cancelled, reason: None, output: None };
    let Conclusion { outcome, reason, output } = tokio::select! {
        biased;
        () = stop => cancelled(),
        () = veri_gate::cancelled(recorder.run()) => cancelled(),
        ended = AssertUnwindSafe(work.run(recorder)).catch_unwind() => ended
            .unwrap_or_else(|_| Err(Error::infrastructure("the task's loop panicked")))
            .unwrap_or_else(|error| Conclusion {
                outcome: Outcome::InfrastructureFailure,
                reason: Some(one_line(&error)),
                output: None,
            }),
    };
    recorder.append(Event::ended(outcome, reason, output))
}

/// Ends a run that could not get under way.
pub fn fail(recorder: &Recorder, error: &Error) -> Result<Summary> {
    let reason = Some(one_line(error));
    summarise(recorder, veri_gate::end(recorder, Outcome::InfrastructureFailure, reason))
}

fn summarise(recorder: &Recorder, ended: Result<(), StoreError>) -> Result<Summary> {
    let mut summary = recorder.run().summary()?;
    if let (Err(error), None) = (ended, summary.outcome) {
        // Not even the failure could be written, as on a full disk.
        summary.status = Status::Stale;
        summary.reason = Some(error.to_string());
    }
    Ok(summary)
}

/// An error's message and help without its place, as a run's record has them.
pub fn one_line(error: &Error) -> String {
    Error { place: None, ..error.clone() }.to_string()
}
