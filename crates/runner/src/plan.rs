//! From settings to a run under way. A new run, a fork, a background child and a resume all come here.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use veri_error::phrase::nearby;
use veri_error::{Error, Result};
use veri_gate::Task;
use veri_models::Profiles;
use veri_sandbox::Sandbox;
use veri_secrets::MASK;
use veri_store::{Event, Fork, Recorder, Run, RunSpec, Store, Summary};

use crate::context::Context;
use crate::grants::Source;
use crate::input::Input;
use crate::kind::Work;
use crate::launcher::Launcher;
use crate::notice::Notifier;
use crate::options::{DEFAULT_EPOCHS, Options};
use crate::prepared::{Parts, Prepared, fail};
use crate::project::{Access, Project};
use crate::registry::Registry;
use crate::sandboxes::Sandboxes;
use crate::{agent, models};

/// The `settings` of a run's record. This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub options: Options,
    pub project: PathBuf,
    /// What the sandbox hides, besides the stores.
    pub hidden: Vec<PathBuf>,
    /// The experiment that the run is a part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub experiment: Option<String>,
}

/// A run that has a record.
pub enum Launch {
    /// The caller carries it out with [`Prepared::run`], or hands it to
    /// [`background::detach`](crate::background::detach).
    Ready(Recorder, Box<Prepared>),
    /// There is nothing to carry out: it could not get under way, or had ended before.
    Ended(Run, Box<Summary>),
}

impl Launch {
    /// A run that could not be prepared is recorded as failed.
    pub(crate) fn new(recorder: Recorder, prepared: Result<Prepared>) -> Result<Self> {
        Ok(match prepared {
            Ok(prepared) => Self::Ready(recorder, prepared.into()),
            Err(error) => Self::Ended(recorder.run().clone(), fail(&recorder, &error)?.into()),
        })
    }
}

/// All that a run is made from.
pub struct Plan {
    pub input: Input,
    pub settings: Settings,
    pub fork: Option<Fork>,
}

impl Settings {
    /// A project that was moved, with its store, is where the command finds it now.
    pub(crate) fn recorded(project: &Project, spec: &RunSpec) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::bad_input(format!("this veri cannot use the run's settings: {cause}"))
        };
        let mut settings = Self::deserialize(&spec.settings).map_err(|it| unusable(&it))?;
        settings.options =
            settings.options.completed(project.registry).map_err(|it| unusable(&it))?;
        if !settings.project.exists() && project.store.root().parent() == Some(&project.root) {
            let old = std::mem::replace(&mut settings.project, project.root.clone());
            let Options { out, allow_read, .. } = &mut settings.options;
            for path in out.iter_mut().chain(allow_read).chain(&mut settings.hidden) {
                *path =
                    path.strip_prefix(&old).map_or(path.clone(), |inner| project.root.join(inner));
            }
        }
        Ok(settings)
    }

    pub fn context<'a>(
        &'a self,
        store: &'a Store,
        profiles: &'a Profiles,
        notifier: &'a Notifier,
        registry: &'static Registry,
    ) -> Context<'a> {
        let Self { options, project, experiment, .. } = self;
        Context {
            options,
            project,
            store,
            profiles,
            notifier,
            registry,
            in_experiment: experiment.is_some(),
        }
    }

    pub async fn sandboxes(&self, store: &Store) -> Result<Sandboxes> {
        Sandboxes::new(&self.options, &self.project, &self.hidden, store).await
    }
}

impl Plan {
    /// A new run in this project. `options` are all those in force.
    pub fn new(project: &Project, input: Input, options: Options) -> Self {
        let project = input.project.clone().unwrap_or_else(|| project.root.clone());
        let hidden = input.hidden_from_agent();
        Self {
            input,
            settings: Settings { options, project, hidden, experiment: None },
            fork: None,
        }
    }

    /// The plan of an earlier run, with `flags` and the environment winning over its options.
    pub fn recorded(project: &Project, run: &Run, flags: &Options) -> Result<Self> {
        let mut plan = Self::as_recorded(project, run)?;
        plan.require_trust(project, run)?;
        let flags = flags.clone().for_kind(plan.input.kind, None, project.registry)?;
        plan.settings.options =
            project.overrides(&flags)?.over(&plan.settings.options, project.registry)?;
        plan.restore_redacted(project, run)?;
        Ok(plan)
    }

    /// The plan of an earlier run without its agent. Only verifiers that `are_run` need their exact settings.
    pub(crate) fn for_its_verifiers(project: &Project, run: &Run, are_run: bool) -> Result<Self> {
        let mut plan = Self::as_recorded(project, run)?;
        let options = &mut plan.settings.options;
        (options.using, options.agent_command, options.agent, options.max_cost, options.out) =
            Default::default();
        plan.require_trust(project, run)?;
        if are_run {
            plan.restore_redacted(project, run)?;
        }
        Ok(plan)
    }

    fn as_recorded(project: &Project, run: &Run) -> Result<Self> {
        let spec = run.spec()?;
        let input = project.registry.recorded_input(&spec.task, run.store())?;
        Ok(Self { input, settings: Settings::recorded(project, &spec)?, fork: spec.fork })
    }

    /// The plan that a background child was handed. Unlike the record, it has no secret taken out.
    pub(crate) fn handed_over(project: &Project, run: &Run, exact: &[u8]) -> Result<Self> {
        let (settings, definition): (Settings, _) =
            serde_json::from_slice(exact).map_err(Error::infrastructure)?;
        let plan = Self::as_recorded(project, run)?;
        Ok(Self { input: Input { definition, ..plan.input }, settings, ..plan })
    }

    /// A record may have come with somebody else's project.
    fn require_trust(&self, project: &Project, run: &Run) -> Result<()> {
        if run.was_made_here() {
            return Ok(());
        }
        let mut grants = project.grants();
        grants.add_options(&self.settings.options, Source::Task, project.registry)?;
        grants.add_input(&Input {
            files: Default::default(),
            project: Some(self.settings.project.clone()),
            ..self.input.clone()
        })?;
        grants.add_if_outside("out", &run.spec()?.out);
        project.require_for_record(run, grants)
    }

    /// A command with a key in it is not in the record. The settings files may still have it.
    fn restore_redacted(&mut self, project: &Project, run: &Run) -> Result<()> {
        let mut json = self.settings.options.to_json()?;
        for (key, recorded) in
            json.as_object_mut().into_iter().flatten().filter(|it| it.1.to_string().contains(MASK))
        {
            let now =
                project.options(&Options::default(), &Options::default())?.to_json()?[key].take();
            let mut redacted = now.clone();
            project.secrets()?.redact_json(&mut redacted);
            if redacted != *recorded {
                return Err(Error::bad_input(format!("`{key}` had a key in it, which the record of run {} does not keep", run.id()))
                    .help(format!("give it again, to `veri jobs fork {}`; --pass-env hands over a key and keeps it out of the command", run.id())));
            }
            *recorded = now;
        }
        self.settings.options = serde_json::from_value(json).map_err(Error::bad_input)?;
        Ok(())
    }

    /// A new run that starts from an attempt of `run`: attempt `number`, or else the last.
    pub fn fork(
        project: &Project,
        run: &Run,
        number: Option<u32>,
        flags: &Options,
    ) -> Result<Self> {
        let plan = Self::recorded(project, run, flags)?;
        Ok(Self { fork: plan.input.kind.fork(run, number)?, ..plan })
    }

    /// Prepares the run and creates its record. Bad input leaves no record.
    pub async fn start(mut self, project: &Project) -> Result<Launch> {
        let out = self.settle_out(project)?;
        let prepared = match self.prepare(project).await {
            Err(error) if error.is_bad_input() => return Err(error),
            prepared => prepared,
        };
        prepared.iter().for_each(|prepared| self.add_stored_inputs(prepared, &project.store));
        Launch::new(self.queue(&project.store, out)?, prepared)
    }

    /// Puts the default folder for the result into the options, and returns the one for the record.
    pub(crate) fn settle_out(&mut self, project: &Project) -> Result<PathBuf> {
        let default = self.input.kind.has_default_out().then(|| project.here.join("out"));
        let named = &mut self.settings.options.out;
        if let (None, Some(default)) = (&named, &default) {
            project.check_links(default, Access::Write)?;
        }
        *named = named.take().or(default);
        let out = named.clone().unwrap_or_else(|| project.store.root().to_owned());
        // Found out now, not after the agent's work.
        writable(&out).map_err(|cause| {
            Error::bad_input(format!("there is no place for the result: {cause}"))
                .help("name another folder with --out")
        })?;
        Ok(out)
    }

    /// Adds to the input what the task stored while it was made. Call this before `queue`.
    pub fn add_stored_inputs(&mut self, prepared: &Prepared, store: &Store) {
        if let Parts::Gated { launcher, .. } = &prepared.parts {
            let stored = launcher.task.inputs.clone().into_iter();
            self.input.files.extend(stored.map(|(name, blob)| (name, store.blobs().path(blob))));
        }
    }

    /// Creates the run's record.
    pub fn queue(&self, store: &Store, out: PathBuf) -> Result<Recorder> {
        let recorder = store.create()?;
        let options = &self.settings.options;
        recorder.append(Event::Queued(RunSpec {
            task: self.input.record(&recorder)?,
            gate: options.gate.unwrap_or(true),
            policy: options.policy.unwrap_or(false),
            epochs: options.epochs.map_or(DEFAULT_EPOCHS, u32::from),
            out,
            settings: serde_json::to_value(&self.settings).map_err(Error::bad_input)?,
            fork: self.fork.clone(),
            continues: None,
        }))?;
        Ok(recorder)
    }

    /// Opens the models, the task and the agent, and so finds what would keep the run from starting.
    pub async fn prepare(&self, project: &Project) -> Result<Prepared> {
        let profiles = models::open(&self.settings.options)?;
        self.prepare_with(&project.store, profiles, &project.notifier, project.registry).await
    }

    pub async fn prepare_with(
        &self,
        store: &Store,
        profiles: Profiles,
        notifier: &Notifier,
        registry: &'static Registry,
    ) -> Result<Prepared> {
        let (options, context) =
            (&self.settings.options, self.settings.context(store, &profiles, notifier, registry));
        let work = self.input.kind.open(&self.input, context).await?;
        work.check_models(&profiles).await?;
        let parts = match work {
            Work::Looped(work) => Parts::Looped(work),
            Work::Gated(work) => {
                let (sandboxes, files) = (self.settings.sandboxes(store).await?, work.files());
                let agent = agent::choose(options, &sandboxes.agent, &files, &profiles).await?;
                let mut task = work.task(context, &sandboxes).await?;
                self.prepare_verifiers(&mut task, &sandboxes.agent, context).await?;
                let launcher =
                    Launcher { task, sandbox: sandboxes.agent, profiles: profiles.clone() };
                Parts::Gated { launcher: launcher.into(), agent }
            }
        };
        let exact = serde_json::to_vec(&(&self.settings, &self.input.definition))
            .map_err(Error::bad_input)?;
        Ok(Prepared { parts, profiles, exact })
    }

    pub async fn prepare_verifiers(
        &self,
        task: &mut Task,
        sandbox: &Sandbox,
        context: Context<'_>,
    ) -> Result<()> {
        let recorded =
            self.input.files.keys().filter_map(|name| Some((name.clone(), self.input.blob(name)?)));
        let note = |text: &str| {
            if !context.in_experiment {
                context.notifier.note(text);
            }
        };
        task.prepare(sandbox, context.profiles, &recorded.collect(), &note).await
    }

    /// The task with no agent. Its verifiers are not prepared for one.
    pub async fn launcher(&self, project: &Project, profiles: Profiles) -> Result<Launcher> {
        let context =
            self.settings.context(&project.store, &profiles, &project.notifier, project.registry);
        let Work::Gated(work) = self.input.kind.open(&self.input, context).await? else {
            return Err(Error::bad_input(format!(
                "a {} task has no agent, and so no system prompt",
                self.input.kind.name()
            )));
        };
        let sandboxes = self.settings.sandboxes(&project.store).await?;
        let task = work.task(context, &sandboxes).await?;
        Ok(Launcher { task, sandbox: sandboxes.agent, profiles })
    }
}

/// Whether a folder can be written, or made.
pub fn writable(folder: &Path) -> Result<(), String> {
    let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(folder);
    let cause = if !nearest.is_dir() {
        "is not a folder"
    } else if rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).is_err() {
        "cannot be written"
    } else {
        return Ok(());
    };
    Err(format!("{} {cause}", nearby(nearest).display()))
}
