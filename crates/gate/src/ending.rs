//! The end of a run: the user gets the last snapshot or the best, and nothing is destroyed to make room for it.

use std::time::Duration;

use veri_error::Result;
use veri_error::phrase::{listed, nearby};
use veri_store::{Event, Outcome, Recorder, Run, Snapshot, StoreError, remove_tree};

use crate::delivery::Delivered;
use crate::{Gate, output};

/// How often a run looks for a request to cancel.
const CANCEL_POLL: Duration = Duration::from_millis(100);

/// Completes once any process has asked for the run to be cancelled.
pub async fn cancelled(run: &Run) {
    while !run.cancel_requested() {
        tokio::time::sleep(CANCEL_POLL).await;
    }
}

/// Ends a run whose task is not at hand, so that no change reaches a project. A run that has ended
/// stays as it is, one that was asked to cancel ends as cancelled, and one whose result cannot be
/// delivered has failed.
pub fn end(
    recorder: &Recorder,
    outcome: Outcome,
    reason: Option<String>,
) -> Result<(), StoreError> {
    let (run, summary) = (recorder.run(), recorder.run().summary()?);
    if summary.outcome.is_some() {
        return Ok(());
    }
    let (outcome, reason) =
        if run.cancel_requested() { (Outcome::Cancelled, None) } else { (outcome, reason) };
    let snapshot = summary.snapshot.filter(|_| !summary.changes_project);
    let snapshot = snapshot.map(|id| Snapshot::load(recorder.blobs(), id)).transpose()?;
    let skipped = snapshot.as_ref().map(Snapshot::skipped);
    let is_kept = run.workspace().is_dir()
        && (outcome == Outcome::Cancelled || skipped.as_ref().is_none_or(|it| !it.is_empty()));
    let best = summary.better_attempt().filter(|_| outcome == Outcome::Exhausted);
    let chosen = best.map(|it| format!("The result is attempt {}, which came closest.", it.number));
    let best = best.map(|it| Snapshot::load(recorder.blobs(), it.snapshot)).transpose()?;
    let snapshot = best.or(snapshot);
    let delivered =
        snapshot.map(|it| output::write(&it, recorder, outcome)).transpose().map(|output| {
            let left_out = skipped
                .filter(|it| !it.is_empty())
                .map(|it| format!("Left out: {}.", listed(it.keys())));
            let kept = (is_kept && outcome != Outcome::InfrastructureFailure).then(|| {
                format!(
                    "The workspace is as the agent left it, in {}",
                    nearby(&run.workspace()).display()
                )
            });
            let remarks = chosen.into_iter().chain(left_out).chain(kept).collect();
            Delivered { output, remarks, applied: None }
        });
    if record_end(recorder, outcome, reason, delivered)? != Outcome::InfrastructureFailure
        && !is_kept
    {
        // Best effort, since the run has ended either way.
        let _ = remove_tree(&run.workspace());
    }
    Ok(())
}

impl Gate<'_> {
    /// As [`end`], and a change to a project is applied or offered.
    pub async fn end(
        &self,
        outcome: Outcome,
        reason: Option<String>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), StoreError> {
        let (recorder, run) = (self.recorder, self.recorder.run());
        let (Some(project), None) = (self.task.project(), run.summary()?.outcome) else {
            return end(recorder, outcome, reason);
        };
        let (outcome, reason) =
            if run.cancel_requested() { (Outcome::Cancelled, None) } else { (outcome, reason) };
        let mut latest = run.summary()?.snapshot;
        let mut is_stored = true;
        if matches!(outcome, Outcome::Cancelled | Outcome::InfrastructureFailure)
            && is_in_epoch(&recorder.events())
        {
            match project.workspace.snapshot(run).map(|it| it.id()) {
                Ok(snapshot) if latest == Some(snapshot) => {}
                Ok(snapshot) => {
                    latest =
                        recorder.append(Event::Interrupted { snapshot }).map(|()| Some(snapshot))?
                }
                Err(_) => is_stored = false,
            }
        }
        let Some(latest) = latest.filter(|_| is_stored) else {
            return end(recorder, outcome, reason);
        };
        let stop = async {
            tokio::select! {
                () = stop => {}
                () = cancelled(run) => {}
            }
        };
        let delivered =
            self.deliver(project, &Snapshot::load(recorder.blobs(), latest)?, outcome, stop).await;
        let is_delivered = delivered.is_ok();
        // A failed run keeps all that a resume needs.
        if record_end(recorder, outcome, reason, delivered)? != Outcome::InfrastructureFailure
            && is_delivered
        {
            // Best effort: if what was left out cannot be moved, the whole workspace stays.
            let _ = project.workspace.close(run);
        }
        Ok(())
    }
}

/// Whether the last epoch that started has not ended.
fn is_in_epoch(events: &[Event]) -> bool {
    let last = events
        .iter()
        .rfind(|it| matches!(it, Event::EpochStarted { .. } | Event::EpochEnded { .. }));
    matches!(last, Some(Event::EpochStarted { .. }))
}

/// Returns the outcome that was recorded.
fn record_end(
    recorder: &Recorder,
    outcome: Outcome,
    reason: Option<String>,
    delivered: Result<Delivered>,
) -> Result<Outcome, StoreError> {
    let (outcome, reason, output, applied) = match delivered {
        Ok(Delivered { output, remarks, applied }) => (
            outcome,
            reason.into_iter().chain(remarks).reduce(|a, b| format!("{a}\n{b}")),
            output,
            applied,
        ),
        Err(error) if matches!(outcome, Outcome::Cancelled | Outcome::InfrastructureFailure) => {
            (outcome, reason.or(Some(error.to_string())), None, None)
        }
        Err(error) => (Outcome::InfrastructureFailure, Some(error.to_string()), None, None),
    };
    recorder.append(Event::Ended { outcome, reason, output, applied })?;
    if outcome != Outcome::InfrastructureFailure {
        let _ = remove_tree(&recorder.run().agent_folder());
    }
    Ok(outcome)
}
