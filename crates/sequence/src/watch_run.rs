//! A watch as a run. Each start is a new run, which inherits the answers of the last.

use std::path::{Path, PathBuf};

use veri_error::phrase::{count, nearby};
use veri_error::{Error, Result};
use veri_runner::{Access, Options, Plan, Prepared, Project, writable};
use veri_store::{Outcome, Recorder, Run, Store};

use crate::definition::Definition;
use crate::kind::read_task;
use crate::{Pattern, Setup, WatchTimes, inherit, rows, staging, step};

/// A watch that has been found to be usable, and has no record yet.
pub struct WatchRun {
    plan: Plan,
    prepared: Prepared,
    frames: Pattern,
    out: PathBuf,
    /// The last watch of the same frames. Its lock is held until its answers are copied.
    earlier: Option<Recorder>,
}

impl WatchRun {
    /// `task` is a task file. This fails while another watch of the same frames goes on.
    pub async fn prepare(
        project: &Project,
        task: &Path,
        flags: &Options,
        times: WatchTimes,
    ) -> Result<Self> {
        let (input, file_options) = read_task(project, task)?;
        let definition = Definition { watch: Some(times), ..input.definition()? };
        let flags = flags.clone().for_kind(input.kind, None, project.registry)?;
        let mut options = project.options_for(input.kind, &flags, &file_options)?;
        let out = options.out.get_or_insert_with(|| project.here.join("out")).clone();
        project.check_links(&out, Access::Write)?;
        writable(&out).map_err(|cause| {
            Error::bad_input(format!("there is no place for the result: {cause}"))
        })?;
        let plan = Plan::new(project, input.with_definition(&definition)?, options);
        let prepared = plan.prepare(project).await?;
        let context = plan.settings.context(
            &project.store,
            &prepared.profiles,
            &project.notifier,
            project.registry,
        );
        let setup = staging::readers(&definition.task, context)?.setup(&definition.task);
        let earlier = last_watch(&project.store, &definition, &setup)?;
        let earlier = earlier.as_ref().map(Run::take_over).transpose()?;
        Ok(Self { plan, prepared, frames: definition.frames, out, earlier })
    }

    /// Creates the run's record, copies the earlier watch's answers into it, and ends that watch.
    pub fn queue(self, Project { store, notifier, .. }: &Project) -> Result<(Recorder, Prepared)> {
        let Self { plan, prepared, frames, out, earlier } = self;
        let recorder = plan.queue(store, out)?;
        let id = recorder.run().id();
        notifier
            .note(format!("run {id}: watching {}", nearby(frames.to_string().as_ref()).display()));
        if let Some(earlier) = earlier {
            inherit(earlier.run(), &recorder)?;
            let copied = count(rows(recorder.run())?.len(), "frame");
            notifier.note(format!("carrying on from {}, with {copied}", earlier.run().id()));
            veri_gate::end(&earlier, Outcome::Cancelled, Some(format!("run {id} carries it on")))?;
        }
        if !frames.folder().is_dir() {
            notifier.warn(format!("{} does not exist yet", nearby(frames.folder()).display()));
        }
        Ok((recorder, prepared))
    }
}

/// The latest watch of the same frames under the same setup, unless its layout proved wrong.
fn last_watch(store: &Store, definition: &Definition, setup: &Setup) -> Result<Option<Run>> {
    let is_alike = |run: &Run| {
        Definition::of(run).is_ok_and(|it| {
            it.watch.is_some()
                && (&it.frames, &it.channel) == (&definition.frames, &definition.channel)
        }) && run.steps::<Setup>(step::SETUP).is_ok_and(|it| it.iter().any(|it| it.is_like(setup)))
    };
    let alike = store.runs()?.into_iter().filter(is_alike);
    let last = alike.max_by_key(|run| run.summary().ok().map(|summary| summary.created));
    Ok(last.filter(|run| rows(run).is_ok_and(|rows| definition.layout(&rows).is_ok())))
}
