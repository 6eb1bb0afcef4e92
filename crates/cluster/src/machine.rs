//! What a worker's machine has, and the files of cases that are opened on it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_lab::{Cell, Executor, Git, Matrix};
use veri_models::{BadSetup, Models, Provider};
use veri_runner::{
    Notifier, Options, Project, Registry, Work, agent, bare_sandbox, models, one_line,
};
use veri_store::Store;

use crate::case_bundle::Description;
use crate::network::lock;

pub(crate) struct Machine {
    /// The worker's own programs and isolation, which win over the submitter's.
    options: Options,
    registry: &'static Registry,
    pub(crate) notifier: Notifier,
    models: Models,
    /// The kinds of task that this machine cannot run, each with the reason.
    unfit_kinds: Vec<(&'static str, String)>,
    /// For opening a task without running it.
    scratch: Store,
    /// Hashes of the kinds and options whose agent has been found to work here.
    working_agents: Mutex<HashSet<Digest>>,
    last_failure: Mutex<String>,
}

/// One file of cases on a worker, with its files in place.
pub(crate) struct OpenCases {
    machine: Arc<Machine>,
    matrix: Arc<Matrix>,
    git: Git,
}

impl Machine {
    /// Finds out what this machine can run. `concurrency` is the worker's.
    pub(crate) async fn probe(
        project: &Project,
        options: Options,
        concurrency: usize,
        scratch: Store,
    ) -> Result<Self> {
        let (models, mut unfit_kinds) = (models::for_calls(concurrency)?, Vec::new());
        for kind in project.registry.kinds {
            if let Err(error) = kind.check_machine(&options).await {
                unfit_kinds.push((kind.name(), one_line(&error)));
            }
        }
        let (registry, notifier) = (project.registry, project.notifier.clone());
        let (working_agents, last_failure) = Default::default();
        Ok(Self {
            options,
            registry,
            notifier,
            models,
            unfit_kinds,
            scratch,
            working_agents,
            last_failure,
        })
    }

    /// A sentence for each kind of work that this machine must leave to others.
    pub(crate) async fn limitations(&self) -> Vec<String> {
        let sandbox = bare_sandbox(&self.options).await.err();
        let agents = sandbox.map(|it| format!("this worker can run no agent: {}", one_line(&it)));
        let kinds = self.unfit_kinds.iter();
        let kinds = kinds.map(|(kind, why)| format!("this worker can take no {kind} task: {why}"));
        agents.into_iter().chain(kinds).chain(missing_keys(&self.models)).collect()
    }

    /// Opens the JSON of a [`Description`], whose files are in place.
    pub(crate) fn open(
        self: &Arc<Self>,
        description: &str,
        first_case: usize,
    ) -> Result<OpenCases> {
        let description: Description = serde_json::from_str(description).map_err(|error| {
            Error::infrastructure(format!("this veri cannot read the case: {error}"))
        })?;
        let git = Git::known(description.git.clone());
        let setups = description.unpack(&self.options, self.registry)?;
        let matrix = Matrix::of_one_file(
            setups,
            first_case,
            self.models.clone(),
            self.notifier.clone(),
            self.registry,
        )?;
        Ok(OpenCases { machine: Arc::clone(self), matrix: Arc::new(matrix), git })
    }

    /// Warns that a batch goes back to Temporal, unless the last one did for the same reason.
    pub(crate) fn warn_handed_back(&self, why: &str) {
        if std::mem::replace(&mut *lock(&self.last_failure), why.into()) != why {
            self.notifier.warn(format!("work was handed back: {why}"));
        }
    }
}

/// The submitter is shown only an error's message, so this puts the help into it.
pub(crate) fn for_submitter(error: Error) -> Error {
    Error::infrastructure(one_line(&error))
}

fn missing_keys(models: &Models) -> Option<String> {
    let lack = |provider: &Provider| {
        Some(match models.open(&format!("{provider}/any").parse().ok()?, None).err()? {
            BadSetup::NoKey { variable, .. } => format!("{provider} ({variable})"),
            BadSetup::BadVariable { variable, .. } if variable.ends_with("_API_KEY") => {
                format!("{provider} ({variable})")
            }
            other => format!("{provider} ({other})"),
        })
    };
    let lacking: Vec<String> =
        Provider::ALL.iter().filter(|it| !it.is_cli()).filter_map(lack).collect();
    let list = lacking.join(", ");
    (!lacking.is_empty())
        .then(|| format!("this worker has no key for {list}, and leaves their models to others"))
}

impl OpenCases {
    /// Fails if this machine lacks what the cell needs. The cell then goes to another worker.
    pub(crate) async fn check(&self, cell: Cell) -> Result<()> {
        let Machine { unfit_kinds, scratch, working_agents, notifier, .. } = &*self.machine;
        let (setup, profiles) = (self.matrix.setup(cell).0, self.matrix.profiles(cell)?);
        let (input, settings) = (&setup.input, &setup.settings);
        if let Some((_, why)) = unfit_kinds.iter().find(|(kind, _)| *kind == input.kind.name()) {
            return Err(Error::infrastructure(why));
        }
        let key = Digest::of(format!("{} {}", input.kind.name(), setup.options));
        profiles.check_ready().await?;
        if let (false, Some(model)) = (setup.is_run(), profiles.agent()) {
            model.check_ready().await?;
        }
        if !setup.is_run() || lock(working_agents).contains(&key) {
            return Ok(());
        }
        // What is wrong with the case itself is wrong on every worker, and becomes its result.
        let context = settings.context(scratch, &profiles, notifier, self.machine.registry);
        let work = input.kind.open(input, context).await;
        if let Some(check) = work.as_ref().ok().map(|it| it.check_models(&profiles)) {
            check.await?;
        }
        if let Ok(Work::Gated(work)) = work {
            let (sandbox, files) = (settings.sandboxes(scratch).await?.agent, work.files());
            agent::choose(&settings.options, &sandbox, &files, &profiles).await?;
        }
        lock(working_agents).insert(key);
        Ok(())
    }

    pub(crate) fn executor(&self, store: Store) -> Arc<Executor> {
        Arc::new(Executor::new(Arc::clone(&self.matrix), store, self.git.clone()))
    }
}
