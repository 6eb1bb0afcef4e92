//! Applies a run's change after the user's review, or takes it back.

use std::path::PathBuf;

use veri_checkout::{Checkout, ProjectFolder, changes};
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_gate::{Applied, Handover, Recheck, Task};
use veri_kernel::SnapshotId;
use veri_store::{
    Activity, Application, Event, Item, ORIGINAL, Outcome, Run, Snapshot, StoreError, Summary,
};

use crate::launcher::{CHECK, Launcher, Unfinished};
use crate::models;
use crate::options::Options;
use crate::plan::{Plan, Settings};
use crate::project::Project;
use crate::sandboxes::Sandboxes;

/// The run's summary and its last snapshot, if that is a change to a project.
fn change_of(run: &Run) -> Result<(Summary, Snapshot)> {
    let (summary, id) = (run.summary()?, run.id());
    if !summary.changes_project || summary.kind == CHECK {
        return Err(Error::bad_input(format!("run {id} made no change to a project"))
            .help(format!("`veri jobs show {id}` names its result")));
    } else if run.is_alive() && summary.outcome.is_none() {
        return Err(StoreError::Busy(id.clone()).into());
    }
    let snapshot = summary.snapshot.ok_or_else(|| {
        Error::bad_input(format!("run {id} has no snapshot of the agent's work"))
            .help(format!("`veri jobs resume {id}` carries it on"))
    })?;
    Ok((summary, Snapshot::load(run.store().blobs(), snapshot)?))
}

/// If the gate accepted the change and the folder has changed since, the merged result must pass
/// too, unless `force`. Any other change is applied on the user's word alone.
pub async fn apply(project: &Project, run: &Run, force: bool) -> Result<Applied> {
    let (summary, snapshot) = change_of(run)?;
    let was_applied = summary.application == Some(Application::Applied);
    if was_applied && is_reverted(project, run, &snapshot).await? {
        undo(project, run)?;
    } else if was_applied {
        let remarks = vec![format!(
            "It was applied before. To take it back: veri jobs apply {} --undo",
            run.id()
        )];
        return Ok(Applied::Yes { remarks, output: None });
    }
    let is_accepted = summary.outcome == Some(Outcome::Accepted);
    let recheck = if is_accepted && !force { Recheck::IfChanged } else { Recheck::Never };
    let launcher = match project.registry.kind(&summary.kind) {
        Some(_) => recorded_launcher(project, run, recheck).await?,
        None => bare_launcher(project, run).await?,
    };
    let checkout =
        launcher.task.checkout().ok_or_else(|| Error::bad_input("the task changes no project"))?;
    let made = checkout.changes(&snapshot);
    let discarded = checkout.discarded_work(&made)?;
    let (draft, notifier) = (Unfinished::draft(run.store())?, project.notifier.clone());
    draft.recorder().observe(move |entry| {
        if let Event::Agent { activity: Activity::Notice { message, .. } } = &entry.event {
            notifier.note(message);
        }
    });
    let mut applied = launcher.gate(draft.recorder()).apply(run, &snapshot, recheck).await?;
    if let Applied::Yes { remarks, .. } = &mut applied {
        remarks.extend(
            (!discarded.is_empty())
                .then(|| format!("It replaced your uncommitted work in {}.", listed(discarded))),
        );
        remarks.extend((!is_accepted).then(|| "The gate did NOT accept this change.".into()));
    }
    Ok(applied)
}

/// Whether every file of the change is as it was before, as after `git checkout`.
async fn is_reverted(project: &Project, run: &Run, snapshot: &Snapshot) -> Result<bool> {
    let launcher = bare_launcher(project, run).await?;
    Ok(launcher.task.checkout().is_some_and(|checkout| {
        let files: Vec<_> =
            checkout.changes(snapshot).into_iter().filter(|it| it.is_of_file()).collect();
        !files.is_empty()
            && files.iter().all(|it| checkout.current().get(&it.path) == it.before.as_ref())
    }))
}

async fn recorded_launcher(project: &Project, run: &Run, recheck: Recheck) -> Result<Launcher> {
    let mut plan = Plan::for_its_verifiers(project, run, recheck == Recheck::IfChanged)?;
    // What the user has since removed or unset is missed only by a check that needs it.
    let Options { allow_read, pass_env, .. } = &mut plan.settings.options;
    allow_read.retain(|path| path.exists());
    pass_env.retain(|name| std::env::var_os(name).is_some());
    let profiles = models::open(&plan.settings.options).unwrap_or_default();
    plan.launcher(project, profiles).await
}

/// For a run that the library made. Its verifiers are not at hand, so no merged result is accepted.
async fn bare_launcher(project: &Project, run: &Run) -> Result<Launcher> {
    let (spec, root) = (run.spec()?, root_of(project, run)?);
    let sandbox = Sandboxes::new(&Options::default(), &root, &[], run.store()).await?.agent;
    let checkout = Checkout::take(run.store(), &sandbox, &[]).await?;
    let original =
        spec.task.inputs.get(ORIGINAL).map_or(checkout.original_id(), |it| SnapshotId(*it));
    let task = Task::default().in_project(checkout.since(original)?, Handover::default());
    Ok(Launcher { task, sandbox, profiles: Default::default() })
}

/// The real path of the project that a run's record names.
fn root_of(project: &Project, run: &Run) -> Result<PathBuf> {
    let root = Settings::recorded(project, &run.spec()?)?.project;
    let mut grants = project.grants();
    grants.add_if_outside("project", &root);
    project.require_for_record(run, grants)?;
    Ok(crate::real_path(&root))
}

/// What the user has done since the change was applied stays.
pub fn undo(project: &Project, run: &Run) -> Result<Applied> {
    let ((summary, snapshot), id) = (change_of(run)?, run.id());
    if summary.application != Some(Application::Applied) {
        return Err(Error::bad_input(format!(
            "the change of run {id} is not applied, so there is nothing to take back"
        )));
    }
    let (spec, blobs) = (run.spec()?, run.store().blobs());
    let original = spec
        .task
        .inputs
        .get(ORIGINAL)
        .map(|it| Snapshot::load(blobs, SnapshotId(*it)))
        .transpose()?;
    let mut recorded =
        changes(&original.map(|it| it.items()).unwrap_or_default(), &snapshot.items());
    recorded.retain(|change| !matches!(change.after, Some(Item::Skipped(_))));
    Ok(match ProjectFolder::open(run.store(), &root_of(project, run)?)?.undo(run, recorded)? {
        Ok(undone) => {
            let files: Vec<_> =
                undone.into_iter().filter(|it| it.is_of_file()).map(|it| it.path).collect();
            let what = if files.is_empty() {
                "Your folder no longer had the change.".into()
            } else {
                format!("Taken back: {}.", listed(files))
            };
            Applied::Yes { remarks: vec![what], output: None }
        }
        Err(obstacle) => Applied::No { reason: obstacle.to_string() },
    })
}
