//! The setup of every file of cases under every condition.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_models::{Models, Profile, Profiles};
use veri_prompt::Evaluation;
use veri_runner::{Fingerprint, Input, Notifier, Options, Registry, Settings, models};

use crate::identity::{Contents, hash};
use crate::{Cell, Keys};

/// Options that a prompt task ignores, though a user may expect them to apply.
const FOR_AGENTS: [&str; 5] = ["gate", "policy", "epochs", "best_of", "first_accept"];

/// One file of cases under one condition.
pub struct Setup {
    pub input: Input,
    pub settings: Settings,
    /// Its rows, if it is a prompt task. Each is a case, and needs no run.
    pub(crate) evaluation: Option<Evaluation>,
    pub fingerprint: Fingerprint,
    /// The options in force, as they are recorded.
    pub options: Value,
    /// The model or the agent, as a report names it.
    pub(crate) model: String,
    pub keys: Keys,
    /// By trial, since each has a seed of its own. Without a seed, all use the first.
    pub(crate) profiles: Mutex<HashMap<usize, Profiles>>,
    /// For each row, a hash of its request and its target.
    pub(crate) rows: Vec<Digest>,
    /// The hashes of the input's files when the keys were made.
    pub files: Vec<Digest>,
}

pub struct Matrix {
    /// By file, and then by condition.
    pub(crate) setups: Vec<Vec<Setup>>,
    /// The number of each file's first case.
    pub(crate) starts: Vec<usize>,
    pub(crate) models: Models,
    pub(crate) factors: Vec<String>,
    /// The model addresses and the agent versions that are in use now.
    pub(crate) sources: BTreeSet<String>,
    pub(crate) notifier: Notifier,
    pub(crate) registry: &'static Registry,
}

impl Setup {
    /// A setup whose fingerprint, keys and file hashes are not yet worked out.
    pub fn new(input: Input, settings: Settings, options: Value) -> Self {
        let blank = Digest::of("");
        Self {
            input,
            settings,
            evaluation: None,
            fingerprint: Fingerprint::new(),
            options,
            model: String::new(),
            keys: Keys { work: blank, scoring: blank },
            profiles: Mutex::default(),
            rows: Vec::new(),
            files: Vec::new(),
        }
    }

    /// Whether each of its cells is a run, and not one model call for a prompt task's row.
    pub fn is_run(&self) -> bool {
        self.evaluation.is_none()
    }

    /// A run reads the user's files when its turn comes, which may be hours after the keys were made.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        if Contents::default().all(self.input.files.values())? == self.files {
            return Ok(());
        }
        Err(Error::bad_input("the case's files changed while the experiment was running"))
    }

    /// Each trial has the next seed, or all would be one trial.
    pub(crate) fn settings(&self, trial: usize) -> Settings {
        let mut settings = self.settings.clone();
        settings.options.seed = settings.options.seed.map(|seed| seed.wrapping_add(trial as u32));
        settings
    }
}

impl Matrix {
    /// The matrix of one file of cases, which is all that a worker knows of an experiment at a time.
    pub fn of_one_file(
        mut setups: Vec<Setup>,
        first_case: usize,
        models: Models,
        notifier: Notifier,
        registry: &'static Registry,
    ) -> Result<Self> {
        let mut dataset = None;
        for setup in setups.iter_mut().filter(|it| it.input.kind.name() == veri_prompt::NAME) {
            let evaluation = veri_prompt::evaluation_of(&setup.input, dataset.take())?;
            dataset = Some(Arc::clone(&evaluation.dataset));
            setup.evaluation = Some(evaluation);
        }
        let (factors, sources) = Default::default();
        Ok(Self {
            setups: vec![setups],
            starts: vec![first_case],
            models,
            factors,
            sources,
            notifier,
            registry,
        })
    }

    /// A cell's setup, and its row in that.
    pub fn setup(&self, cell: Cell) -> (&Setup, usize) {
        let file = self.starts.partition_point(|start| *start <= cell.case) - 1;
        (&self.setups[file][cell.condition], cell.case - self.starts[file])
    }

    /// Each file's first case, and its setups by condition.
    pub fn files(&self) -> impl Iterator<Item = (usize, &Vec<Setup>)> {
        self.starts.iter().copied().zip(&self.setups)
    }

    pub(crate) fn keys(&self, cell: Cell) -> Keys {
        let (setup, row) = self.setup(cell);
        Keys { work: hash(&(setup.keys.work, setup.rows.get(row), cell.trial)), ..setup.keys }
    }

    pub fn profiles(&self, cell: Cell) -> Result<Profiles> {
        let (setup, _) = self.setup(cell);
        let trial = setup.settings.options.seed.map_or(0, |_| cell.trial);
        let mut open = setup.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(profiles) = open.get(&trial) {
            return Ok(profiles.clone());
        }
        let profiles = self.fresh_profiles(&setup.settings(trial).options)?;
        Ok(open.entry(trial).or_insert(profiles).clone())
    }

    /// Of several agents, the first stands for all.
    pub(crate) fn fresh_profiles(&self, options: &Options) -> Result<Profiles> {
        let using = options.agents().first().map(|it| (*it).to_owned());
        models::open_with(self.models.clone(), &Options { using, ..options.clone() })
    }

    pub(crate) fn has_runs(&self) -> bool {
        self.setups.iter().flatten().any(Setup::is_run)
    }

    /// The lowest `max_cost` of any prompt task. Its rows are not runs, so that limit applies to
    /// the whole experiment.
    pub(crate) fn prompts_limit(&self) -> Option<f64> {
        let prompts = self.setups.iter().flatten().filter(|setup| setup.evaluation.is_some());
        prompts.filter_map(|setup| setup.settings.options.max_cost).reduce(f64::min)
    }

    pub(crate) fn unread_factors(&self) -> Vec<String> {
        let has_prompts = self.setups.iter().flatten().any(|setup| setup.evaluation.is_some());
        self.factors
            .iter()
            .filter(|name| has_prompts && FOR_AGENTS.contains(&name.as_str()))
            .cloned()
            .collect()
    }
}

/// Whether a run's evaluator may call a model.
pub(crate) fn has_judge(options: &Options) -> bool {
    options
        .profiles
        .iter()
        .any(|(profile, _)| matches!(profile, Profile::Judge | Profile::VisionPrimary))
}
