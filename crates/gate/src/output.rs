//! The result of a task that changes no project goes into a folder, and nothing there is replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use veri_error::{IoContext, Result};
use veri_store::{Outcome, Recorder, RunId, Snapshot};

use crate::candidacy::Selection;

/// Lies beside every result that the gate did not accept.
const MARK: &str = "NOT-ACCEPTED.txt";

/// Returns the path of the main file or, without one, of the folder.
pub(crate) fn write(snapshot: &Snapshot, recorder: &Recorder, outcome: Outcome) -> Result<PathBuf> {
    let run = recorder.run();
    let spec = run.spec()?;
    let out = match Selection::of(recorder)? {
        Selection::Delivered => spec.out,
        Selection::PassedOver | Selection::Undecided => run.folder().join("result"),
    };
    let folder = place(snapshot, &out, run.id(), outcome)?;
    let main = spec.task.output.filter(|name| snapshot.digest(name).is_some());
    Ok(main.map(|name| folder.join(name)).unwrap_or(folder))
}

/// Writes the snapshot into `out` or, where something is in the way, into a new folder inside it.
/// Returns the folder that has it. Doing this twice, as a resume may, writes it once.
fn place(snapshot: &Snapshot, out: &Path, run: &RunId, outcome: Outcome) -> Result<PathBuf> {
    // Runs that share a folder take turns. Where the file system has no locks, nothing is replaced
    // all the same.
    let turn = fs::create_dir_all(out).and_then(|()| File::open(out)).at("write", out)?;
    let _ = turn.lock();

    let mark = (outcome != Outcome::Accepted).then(|| {
        let why = match outcome {
            Outcome::Ungated => "The gate was off, so nothing checked it.",
            _ => "The gate did not accept it.",
        };
        format!("This is the result of run {run}. {why}\nSee: veri jobs show {run}\n")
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
        write_mark(&folder.join(MARK), &mark).at("write", out)?;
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
