//! The end of a run: the user gets the last snapshot, and nothing is destroyed to make room for it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use veri_store::{Event, Outcome, Recorder, Run, RunId, Snapshot, StoreError, remove_tree};

use crate::epochs::Failure;
use crate::{Delivery, Workplace};

/// Lies beside every result that the gate did not accept.
const MARK: &str = "NOT-ACCEPTED.txt";

/// How often a run looks for a request to cancel.
const CANCEL_POLL: Duration = Duration::from_millis(100);

/// Completes once any process has asked for the run to be cancelled.
pub async fn cancelled(run: &Run) {
    while !run.cancel_requested() {
        tokio::time::sleep(CANCEL_POLL).await;
    }
}

/// Delivers the last snapshot and records the run's end. A run that has ended stays as it is, one
/// that was asked to cancel ends as cancelled, and one whose result cannot be delivered has failed.
pub fn end(
    recorder: &Recorder,
    outcome: Outcome,
    reason: Option<String>,
) -> Result<(), StoreError> {
    end_at(None, recorder, outcome, reason)
}

pub(crate) fn end_at(
    workplace: Option<&dyn Workplace>,
    recorder: &Recorder,
    outcome: Outcome,
    reason: Option<String>,
) -> Result<(), StoreError> {
    let run = recorder.run();
    let summary = run.summary()?;
    if summary.outcome.is_some() {
        return Ok(());
    }
    let (outcome, reason) =
        if run.cancel_requested() { (Outcome::Cancelled, None) } else { (outcome, reason) };
    let snapshot = summary.snapshot.map(|id| Snapshot::load(recorder.blobs(), id)).transpose()?;
    let delivered = match (&snapshot, workplace) {
        (None, _) => Ok(Delivery::default()),
        (Some(it), Some(own)) => own.deliver(run, it, outcome).map_err(Failure::Workplace),
        (Some(it), None) => deliver(it, run, outcome),
    };
    let (outcome, reason, output) = match delivered {
        Ok(Delivery { output, remark }) => {
            (outcome, reason.into_iter().chain(remark).reduce(|a, b| format!("{a}\n{b}")), output)
        }
        Err(failure) if matches!(outcome, Outcome::Cancelled | Outcome::InfrastructureFailure) => {
            (outcome, reason.or(Some(failure.to_string())), None)
        }
        Err(failure) => (Outcome::InfrastructureFailure, Some(failure.to_string()), None),
    };
    let is_kept = outcome == Outcome::Cancelled && workplace.is_none() && run.workspace().is_dir();
    let kept =
        || format!("The workspace is as the agent left it, in {}", run.workspace().display());
    let reason = reason.or_else(|| is_kept.then(kept));
    recorder.append(Event::Ended { outcome, reason, output })?;

    // Best effort, since the run has ended either way. A failed run keeps all that a resume needs,
    // and a workspace stays while it may hold something that no snapshot does.
    if outcome != Outcome::InfrastructureFailure {
        let _ = remove_tree(&run.agent_folder());
        if outcome != Outcome::Cancelled && snapshot.is_some_and(|it| it.skipped().is_empty()) {
            let _ = remove_tree(&run.workspace());
        }
    }
    Ok(())
}

/// Returns the path of the main file or, without one, of the folder.
fn deliver(snapshot: &Snapshot, run: &Run, outcome: Outcome) -> Result<Delivery, Failure> {
    let spec = run.spec()?;
    // Only its workplace can deliver a change to the user's own folder.
    if spec.task.inputs.contains_key(veri_store::ORIGINAL) {
        return Ok(Delivery::default());
    }
    let folder = place(snapshot, &spec.out, run.id(), outcome)?;
    let main = spec.task.output.filter(|name| snapshot.digest(name).is_some());
    Ok(Delivery {
        output: Some(main.map(|name| folder.join(name)).unwrap_or(folder)),
        remark: None,
    })
}

/// Writes the snapshot into `out` or, where something is in the way, into a new folder inside it.
/// Returns the folder that has it. Doing this twice, as a resume may, writes it once.
fn place(
    snapshot: &Snapshot,
    out: &Path,
    run: &RunId,
    outcome: Outcome,
) -> Result<PathBuf, Failure> {
    let failed = |cause| Failure::Folder(out.to_owned(), cause);
    // Runs that share a folder take turns. Where the file system has no locks, nothing is replaced
    // all the same.
    let turn = fs::create_dir_all(out).and_then(|()| File::open(out)).map_err(failed)?;
    let _ = turn.lock();

    let mark = (outcome != Outcome::Accepted).then(|| {
        let why = match outcome {
            Outcome::Ungated => "The gate was off, so nothing checked it.",
            _ => "The gate did not accept it.",
        };
        format!("This is the last snapshot of run {run}. {why}\nSee: veri jobs show {run}\n")
    });
    let is_free = |folder: &Path| {
        let held = folder.join(MARK);
        let mark_fits = held.symlink_metadata().is_err()
            || mark
                .as_ref()
                .is_some_and(|mark| fs::read(&held).is_ok_and(|it| it == mark.as_bytes()));
        mark_fits && snapshot.fits_in(folder)
    };
    let folder = if is_free(out) { out.to_owned() } else { out.join(run.as_str()) };
    snapshot.write_to(&folder)?;
    if let Some(mark) = mark {
        write_mark(&folder.join(MARK), &mark).map_err(failed)?;
    }
    Ok(folder)
}

/// Whatever has the mark's name here came from the snapshot, and the agent must not word the mark.
fn write_mark(path: &Path, text: &str) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(held) if held.is_dir() => fs::remove_dir_all(path)?,
        Ok(_) => fs::remove_file(path)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    File::create_new(path)?.write_all(text.as_bytes())
}
