//! What a job implements, so that its tasks can be read, carried out, shown and scored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::{Map, Value};
use veri_error::phrase::count;
use veri_error::{Error, Result};
use veri_gate::Task;
use veri_kernel::Digest;
use veri_models::Profiles;
use veri_store::{Entry, Event, Exhibit, Fork, Outcome, Recorder, Run, Snapshot, Summary};

use crate::context::Context;
use crate::input::Input;
use crate::options::Options;
use crate::sandboxes::Sandboxes;
use crate::score::Score;
use crate::settings_file::SettingsFile;

/// One kind of task: how it is read, carried out, shown and scored.
#[async_trait]
pub trait Kind: Sync {
    /// Its `kind` in a task file and in the record.
    fn name(&self) -> &'static str;

    /// The keys of a task file that are its own. The others are options.
    fn keys(&self) -> &'static [&'static str];

    fn read(&self, file: &SettingsFile) -> Result<Input>;

    /// The input for a file that is not a task file, if this kind takes such a file.
    fn read_bare(&self, _path: &Path) -> Option<Input> {
        None
    }

    /// The input with the request of `--prompt` added.
    fn with_prompt(&self, _input: Input, _prompt: &str) -> Result<Input> {
        Err(Error::bad_input(format!("a {} task file cannot honour --prompt", self.name()))
            .help("it goes with a screenshot, or alone for a change to the project"))
    }

    /// Whether it honours an option besides its own settings and those for a model.
    fn honours(&self, _key: &str) -> bool {
        false
    }

    /// Whether the checks and the verifiers in `veri.toml` hold its runs, and not only a run's own.
    fn takes_project_verifiers(&self) -> bool {
        false
    }

    /// The commands of a task that need the user's trust, each with its key.
    fn privileged_commands(&self, _input: &Input) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// Finds bad input. It is quick and calls no model, since an experiment opens every case first.
    async fn open(&self, input: &Input, context: Context<'_>) -> Result<Work>;

    /// Whether its result goes to `out` even if the user names no folder.
    fn has_default_out(&self) -> bool {
        true
    }

    /// The highest score. The lowest is 0.
    fn best(&self) -> f64 {
        1.0
    }

    /// The offline evaluator, for a run that has ended without an infrastructure failure. An error
    /// makes the score unavailable; bad work is a low score, never an error.
    async fn score(&self, scoring: Scoring<'_>) -> Result<Score>;

    /// The hashes of what a result depends on besides the input and the options: the kind's prompts,
    /// and files that are used in place. An experiment runs a case again when one of them changes.
    async fn fingerprint(&self, input: &Input, context: Context<'_>) -> Result<Fingerprint>;

    /// What a run reads from its original path, with no copy in the store. A worker is sent these.
    fn in_place(&self, _input: &Input) -> Result<InPlace> {
        Ok(InPlace::default())
    }

    /// Fails if this machine lacks a program that every run of this kind needs. A worker asks once.
    async fn check_machine(&self, _options: &Options) -> Result<()> {
        Ok(())
    }

    /// What is printed for a run, besides what is printed for every run.
    fn account(&self, _run: &Run, _summary: &Summary) -> Result<Account> {
        Ok(Account::default())
    }

    /// What the viewer shows of a run as a whole, by title. It comes from the record alone.
    fn exhibits(&self, _run: &Run) -> Result<Vec<(String, Exhibit)>> {
        Ok(Vec::new())
    }

    /// The lines of progress for one of its steps.
    fn narrate(&self, _name: &str, _data: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Derives the result again from the record alone, and says what it went through.
    fn replay(&self, run: &Run) -> Result<String> {
        replay_gated(run)
    }

    /// Where a fork starts: attempt `number`, or else the last. With `None` it starts afresh.
    fn fork(&self, run: &Run, number: Option<u32>) -> Result<Option<Fork>> {
        fork_from_attempt(run, number).map(Some)
    }
}

pub type Fingerprint = BTreeMap<String, Digest>;

#[derive(Default)]
pub struct InPlace {
    /// Each file or folder as the definition spells it, with the files in it if not all are used.
    pub paths: Vec<(PathBuf, Option<Vec<PathBuf>>)>,
    /// If it reads the project: the paths that belong to that even if it ignores them.
    pub project: Option<Vec<&'static str>>,
}

/// Input that was found to be good.
pub enum Work {
    Gated(Box<dyn Gated>),
    Looped(Box<dyn Loop>),
}

impl Work {
    /// Fails if a CLI that is to serve as a model is missing or not logged in.
    pub fn check_models<'a>(
        &self,
        profiles: &'a Profiles,
    ) -> impl Future<Output = Result<()>> + use<'a> {
        // Work that was handed its candidate does not describe itself as the model.
        let own = (profiles.agent())
            .filter(|model| matches!(self, Self::Looped(work) if work.describe()["model"] == model.spec().to_string()));
        async move {
            if let Some(model) = own {
                model.check_ready().await?;
            }
            profiles.check_ready().await
        }
    }
}

/// Work for an agent under the gate.
#[async_trait]
pub trait Gated: Send {
    /// The files that the workspace will start with.
    fn files(&self) -> Vec<String>;

    /// Makes the task with all its verifiers: see [`Context::add_verifiers`].
    async fn task(self: Box<Self>, context: Context<'_>, sandboxes: &Sandboxes) -> Result<Task>;
}

/// Work that has a loop of its own. The launch records its start and its end, and cancels it.
#[async_trait]
pub trait Loop: Send + Sync {
    /// What answers, for the record: usually `Model::describe`.
    fn describe(&self) -> Value;

    /// Starts, or resumes from the recorder's steps. An error is an infrastructure failure.
    async fn run(&self, recorder: &Recorder) -> Result<Conclusion>;
}

/// How a loop ended. The outcome gives the exit code.
pub struct Conclusion {
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub output: Option<PathBuf>,
}

/// What an evaluator is given.
#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    /// As it was read from the user's files, with its truth.
    pub input: &'a Input,
    pub context: Context<'a>,
    pub run: &'a Run,
    /// The run's last, if it has one.
    pub snapshot: Option<&'a Snapshot>,
}

/// A kind's own part of a run's report.
#[derive(Default)]
pub struct Account {
    /// Takes the place of the line about the outcome, once the run is done.
    pub headline: Option<String>,
    pub lines: Vec<String>,
    /// For stderr, before the report.
    pub warnings: Vec<String>,
    /// Added to the run's JSON, over any field of the same name.
    pub fields: Map<String, Value>,
}

pub(crate) fn replay_gated(run: &Run) -> Result<String> {
    let summary = veri_gate::replay(run).map_err(Error::infrastructure)?;
    Ok(count(summary.attempts.len(), "attempt"))
}

fn fork_from_attempt(run: &Run, number: Option<u32>) -> Result<Fork> {
    let Summary { attempts, snapshot, .. } = run.summary()?;
    // Work that an interruption cut short is later than any attempt.
    let is_interrupted = |entry: &Entry| matches!(entry.event, Event::Interrupted { snapshot: it } if Some(it) == snapshot);
    if let (None, Some(snapshot), true) =
        (number, snapshot, run.entries()?.iter().any(is_interrupted))
    {
        let (attempt, feedback) =
            attempts.last().map(|it| (it.number, it.feedback.clone())).unwrap_or_default();
        return Ok(Fork { run: run.id().clone(), attempt, snapshot, feedback });
    }
    let chosen = attempts.iter().rfind(|attempt| number.is_none_or(|it| attempt.number == it));
    let Some(attempt) = chosen else {
        let message = format!("run {} has {}", run.id(), count(attempts.len(), "attempt"));
        return Err(Error::bad_input(message).help(match attempts.len() {
            0 => "there is nothing to fork from; `veri run` starts again".into(),
            last => format!("give --attempt a number from 1 to {last}"),
        }));
    };
    Ok(Fork {
        run: run.id().clone(),
        attempt: attempt.number,
        snapshot: attempt.snapshot,
        feedback: attempt.feedback.clone(),
    })
}
