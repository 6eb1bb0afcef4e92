//! The way of a change into the user's folder. What arrives there is what was checked.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use veri_checkout::{Change, Checkout, LeftOut, Obstacle, Omission, ProjectFolder, Workspace, put};
use veri_error::phrase::{excerpt, listed, nearby};
use veri_error::{Error, IoContext, Result};
use veri_kernel::{Bank, Verdict};
use veri_store::{Activity, Application, Attempt, Event, Outcome, Run, Snapshot, Store};

use crate::Gate;
use crate::attempt::Occasion;
use crate::candidacy::Selection;
use crate::task::Project;

/// Checks of a merged result. If the user edits faster than they run, the change waits for them.
const MOST_RECHECKS: usize = 3;

/// What to do with a change to a project. One that the gate did not accept is only ever offered.
#[derive(Clone, Default)]
pub struct Handover {
    /// Leave the user's folder alone even after an accept.
    pub patch_only: bool,
    /// Where patches go, if not into the run's own folder.
    pub out: Option<PathBuf>,
    /// Folders among the task's files that are no part of the result.
    pub harness_folders: Vec<&'static str>,
    pub merger: Option<Arc<dyn Merger>>,
}

/// A job's own way to merge its files, in place of a merge by lines.
pub trait Merger: Send + Sync {
    /// The changes to `now` that have the effect of `changes`, and a remark for the user.
    fn merge(
        &self,
        changes: &[Change],
        now: &Checkout,
        run: &Run,
    ) -> Result<(Vec<Change>, Option<String>)>;

    /// Called once the change is in the user's folder. Returns the path to show as the result.
    fn applied(&self) -> Result<PathBuf>;
}

/// Whether a merged result is verified before it is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recheck {
    IfChanged,
    /// The user has asked for the change as it is.
    Never,
}

/// What became of a change that was to be applied.
#[derive(Clone, Debug)]
pub enum Applied {
    /// With sentences for the user, and the job's own path for the result.
    Yes { remarks: Vec<String>, output: Option<PathBuf> },
    /// The folder is as it was. The reason completes "NOT applied, since".
    No { reason: String },
}

/// How a run's result reached the user.
#[derive(Default)]
pub(crate) struct Delivered {
    pub(crate) output: Option<PathBuf>,
    pub(crate) remarks: Vec<String>,
    pub(crate) applied: Option<bool>,
}

impl Gate<'_> {
    /// Applies an accepted change, and offers any change as a patch. `stop` ends a check of the merged result.
    pub(crate) async fn deliver(
        &self,
        project: &Project,
        snapshot: &Snapshot,
        outcome: Outcome,
        stop: impl Future<Output = ()>,
    ) -> Result<Delivered> {
        let (run, checkout) = (self.recorder.run(), project.workspace.checkout());
        let changes = checkout.changes(snapshot);
        let left_out = project.workspace.left_out(run)?;
        let mut delivered = Delivered::default();
        if changes.iter().any(Change::is_of_file) {
            let selection = Selection::of(self.recorder)?;
            let out = project.handover.out.as_deref().filter(|_| selection == Selection::Delivered);
            delivered.output = Some(offer(run, out, &checkout.patch(&changes)?)?);
            let (apply, discarded) =
                (format!("`veri jobs apply {}`", run.id()), checkout.discarded_work(&changes)?);
            let loss = (!discarded.is_empty())
                .then(|| format!("it throws away your uncommitted work in {}", listed(discarded)));
            if outcome != Outcome::Accepted
                || project.handover.patch_only
                || selection == Selection::PassedOver
            {
                delivered.remarks.push(format!("Your folder is untouched. After your own review, {apply} applies the agent's work."));
                delivered.remarks.extend(loss.map(|loss| format!("Take care: {loss}.")));
            } else {
                let applied = match loss {
                    // A run that was killed after its change went in is only being ended.
                    _ if run.summary()?.application == Some(Application::Applied) => {
                        finish(project, vec![describe(&changes, run)])?
                    }
                    _ if selection == Selection::Undecided => Applied::No {
                        reason: "it is one of several candidates, and was not chosen".into(),
                    },
                    Some(reason) => Applied::No { reason },
                    None => tokio::select! {
                        biased;
                        applied = self.apply(run, snapshot, Recheck::IfChanged) => {
                            applied.unwrap_or_else(|error| Applied::No { reason: format!("veri could not apply it: {error}") })
                        }
                        () = stop => Applied::No { reason: "you stopped the check of the merged result".into() },
                    },
                };
                delivered.applied = Some(
                    matches!(applied, Applied::Yes { .. })
                        || run.summary()?.application == Some(Application::Applied),
                );
                match applied {
                    Applied::Yes { remarks, output } => {
                        (delivered.remarks, delivered.output) =
                            (remarks, output.or(delivered.output))
                    }
                    Applied::No { reason } => {
                        delivered.remarks = vec![
                            format!("NOT applied, since {reason}."),
                            format!("When you are ready, {apply} applies it."),
                        ];
                    }
                }
            }
        } else if left_out.is_empty() {
            delivered.remarks.push("The agent changed nothing.".into());
        }
        delivered.remarks.extend(describe_left_out(&left_out, run, outcome));
        Ok(delivered)
    }

    /// Puts the change that `snapshot` makes, which is `run`'s, into the user's folder as that is now.
    /// A check of the merged result goes into this gate's record.
    pub async fn apply(&self, run: &Run, snapshot: &Snapshot, recheck: Recheck) -> Result<Applied> {
        let project =
            self.task.project().ok_or_else(|| Error::bad_input("this task changes no project"))?;
        let then = project.workspace.checkout();
        let (changes, folder) =
            (then.changes(snapshot), ProjectFolder::open(then.store(), then.root())?);
        let refused = |obstacle: Obstacle| Ok(Applied::No { reason: obstacle.to_string() });
        let _turn = take_turn(then.store()).await?;
        let mut now = then.take_again()?;
        if recheck == Recheck::IfChanged && now.current_id() != then.original_id() {
            let message = "your folder has changed meanwhile, so the merged result is checked";
            self.recorder.activity(Activity::notice(message))?;
        }
        for _ in 0..MOST_RECHECKS {
            let (merged, remark) = match &project.handover.merger {
                Some(merger) => merger.merge(&changes, &now, run)?,
                None => match folder.merge(&changes, now.import())? {
                    Ok(merged) => (merged, None),
                    Err(obstacle) => return refused(obstacle),
                },
            };
            let mut remarks = vec![describe(&merged, run)];
            let users = veri_checkout::changes(then.original(), now.current());
            let users: Vec<String> =
                users.into_iter().filter(Change::is_of_file).map(|it| it.path).collect();
            let meanwhile = format!("you changed {} meanwhile", listed(&users));
            if recheck == Recheck::IfChanged && !users.is_empty() && !merged.is_empty() {
                let attempt = self.examine_merged(&now, &merged).await?;
                // The folder is read before anything is printed, since the user's log may be in it.
                let (later, failure) = (now.take_again()?, why_not_accepted(&attempt));
                self.recorder.append(Event::Merged { onto: now.current_id(), attempt })?;
                if let Some(failure) = failure {
                    return Ok(Applied::No {
                        reason: format!(
                            "{meanwhile}, and the merged result is not accepted: {failure}"
                        ),
                    });
                } else if later.current_id() != now.current_id() {
                    now = later.take_again()?;
                    continue;
                }
                remarks.push(format!("Since {meanwhile}, the merged result was checked too."));
            }
            if let Err(obstacle) = folder.apply(run, &merged)? {
                return refused(obstacle);
            }
            if let Some(branch) = now.branch().filter(|it| Some(*it) != then.branch()) {
                remarks.push(format!("The branch changed meanwhile: the change is on {branch}."));
            }
            remarks.extend(remark);
            return finish(project, remarks);
        }
        Ok(Applied::No {
            reason: "your folder kept changing while the merged result was checked".into(),
        })
    }

    async fn examine_merged(&self, now: &Checkout, merged: &[Change]) -> Result<Attempt> {
        let mut items = now.current().clone();
        merged.iter().for_each(|change| put(&mut items, &change.path, change.after.clone()));
        let (snapshot, number) = (
            &now.import().finish(&items)?,
            self.recorder.run().summary().map_or(1, |it| it.epochs),
        );
        let (project, bank) = (Some(now), Bank::default());
        self.examine(Occasion {
            number,
            snapshot,
            project,
            is_of_workspace: false,
            over_cap: None,
            // The change has been shown, and the user may since have made part of it themselves.
            expect: None,
            bank,
            earlier: &[],
        })
        .await
    }
}

/// Runs that end together merge one after another, or each would undo the others' checks.
async fn take_turn(store: &Store) -> Result<fs::File> {
    let folder = store.make_folder("applying")?;
    let turn = fs::File::open(&folder).at("open", &folder)?;
    while matches!(turn.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(turn)
}

fn finish(project: &Project, remarks: Vec<String>) -> Result<Applied> {
    let output = project.handover.merger.as_ref().map(|merger| merger.applied()).transpose()?;
    Ok(Applied::Yes { remarks, output })
}

fn why_not_accepted(attempt: &Attempt) -> Option<String> {
    let first = attempt.decision.findings.first().map(|finding| finding.message.clone());
    let why = first.unwrap_or_else(|| crate::feedback::why_unknown(attempt));
    (attempt.decision.verdict != Verdict::Accept)
        .then(|| excerpt(&why).trim_end_matches('.').to_owned())
}

fn describe(changes: &[Change], run: &Run) -> String {
    let files = || changes.iter().filter(|it| it.is_of_file());
    let deleted: Vec<&String> =
        files().filter(|it| it.after.is_none()).map(|it| &it.path).collect();
    let deleted = if deleted.is_empty() {
        String::new()
    } else {
        format!(" It deleted {}.", listed(deleted))
    };
    match files().next() {
        Some(_) => format!(
            "Applied to your folder: {}.{deleted} To take it back: veri jobs apply {} --undo",
            listed(files().map(|it| &it.path)),
            run.id()
        ),
        None => "Your folder has the change already.".into(),
    }
}

fn describe_left_out(left_out: &[LeftOut], run: &Run, outcome: Outcome) -> Vec<String> {
    let mut by_reason: BTreeMap<String, Vec<_>> = BTreeMap::new();
    left_out.iter().for_each(|it| {
        by_reason.entry(it.omission.to_string()).or_default().push(it.path.display())
    });
    let mut lines: Vec<String> = by_reason
        .into_iter()
        .map(|(why, paths)| format!("Left out: {} ({why}).", listed(paths)))
        .collect();
    if left_out.iter().any(|it| it.omission != Omission::Installed) {
        let is_open = outcome == Outcome::InfrastructureFailure;
        let folder =
            if is_open { run.folder().to_owned() } else { Workspace::left_out_folder(run) };
        lines.push(format!("The agent's versions are in {}.", nearby(&folder).display()));
    }
    lines
}

/// Writes the patch, which may show a private file, for the user alone.
fn offer(run: &Run, out: Option<&Path>, patch: &[u8]) -> Result<PathBuf> {
    let folder = out.unwrap_or(run.folder());
    let path = folder.join(out.map_or("change.patch".into(), |_| format!("{}.patch", run.id())));
    let write = || {
        let mut file =
            fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder))?;
        file.write_all(patch)?;
        file.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().at("write", &path)?;
    Ok(path)
}
