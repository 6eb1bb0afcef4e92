//! The sequence kind: stage a microscopy time series.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use veri_error::phrase::count;
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_runner::{
    Account, Context, Fingerprint, InPlace, Input, Kind, Options, Project, Score, Scoring,
    SettingsFile, Work,
};
use veri_store::{Exhibit, Fork, Run, Summary};
use veri_volume::{Half, ImageFile, Selection, Voxel};

use crate::definition::Definition;
use crate::render::{DRAWING, content_hash};
use crate::staging::Staging;
use crate::{Outline, Pattern, Stages, Task, Window, account, staging};

/// Changes whenever the same files and answers would give other frames or stages, so that an
/// experiment runs its cases again.
const RULES: u32 = 2;

pub struct SequenceKind;

/// A task file that is of this kind, and the options in it.
pub(crate) fn read_task(project: &Project, file: &Path) -> Result<(Input, Options)> {
    let (input, options) = project.read_task(file)?;
    if input.kind.name() != SequenceKind.name() {
        let message = format!("{} is not a task of kind \"sequence\"", file.display());
        return Err(Error::bad_input(message));
    }
    Ok((input, options))
}

/// The layout that a run of this task file would have, and the warnings about it.
pub fn outline(project: &Project, file: &Path) -> Result<(Outline, Vec<String>)> {
    let layout = read_task(project, file)?.0.definition::<Definition>()?.checked_layout()?;
    Ok((layout.outline(), layout.warnings().cloned().collect()))
}

#[derive(Deserialize)]
struct Keys {
    frames: String,
    #[serde(default)]
    stages: Stages,
    truth: Option<PathBuf>,
    durations_from: Option<PathBuf>,
    channel: Option<Value>,
    time: Option<Value>,
    position: Option<usize>,
    axes: Option<String>,
    voxel: Option<Voxel>,
    half: Option<Half>,
    #[serde(default)]
    first: usize,
    last: Option<usize>,
    every: Option<NonZeroUsize>,
}

#[async_trait]
impl Kind for SequenceKind {
    fn name(&self) -> &'static str {
        "sequence"
    }

    #[rustfmt::skip]
    fn keys(&self) -> &'static [&'static str] {
        &[
            "frames", "stages", "truth", "durations_from", "first", "last", "every",
            "channel", "time", "position", "axes", "voxel", "half",
        ]
    }

    fn honours(&self, key: &str) -> bool {
        matches!(key, "gate" | "out")
    }

    fn read(&self, file: &SettingsFile) -> Result<Input> {
        let keys: Keys = file.part(self.keys())?;
        let Keys { stages, position, axes, voxel, half, first, last, every, .. } = keys;
        let (time, all_times) = match keys.time {
            None => (None, false),
            Some(word) if word == "all" => (None, true),
            Some(other) => {
                let error = Error::bad_input("`time` must be a number from 0, or \"all\"");
                (Some(other.as_u64().ok_or(error.at(file.place(&["time"])))? as usize), false)
            }
        };
        let (channel, channel_name) = match keys.channel {
            None => (None, None),
            Some(Value::String(name)) => (None, Some(name)),
            Some(other) => {
                let error = Error::bad_input(
                    "`channel` must be a number from 0, or a name from the files' names",
                );
                (Some(other.as_u64().ok_or(error.at(file.place(&["channel"])))? as usize), None)
            }
        };
        if last.is_some_and(|last| last < first) {
            return Err(Error::bad_input("`last` is before `first`").at(file.place(&["last"])));
        }
        let frames = Pattern::new(file.folder(), &keys.frames);
        let selection = Selection { channel, time, position, axes, voxel, half };
        let definition = Definition {
            frames: frames.map_err(|error| error.at(file.place(&["frames"])))?,
            task: Task { stages, selection, all_times, window: Window { first, last, every } },
            channel: channel_name,
            truth: keys.truth.map(|path| file.folder().join(path)),
            durations_from: keys.durations_from.map(|path| file.folder().join(path)),
            watch: None,
        };
        let title = file.path().file_name().unwrap_or_default().to_string_lossy();
        let hidden = definition.truth.iter().chain(&definition.durations_from).cloned().collect();
        Input { hidden, ..Input::new(&Self, title) }.with_definition(&definition)
    }

    async fn open(&self, input: &Input, context: Context<'_>) -> Result<Work> {
        let definition: Definition = input.definition()?;
        let layout = definition.checked_layout()?;
        match definition.truths()? {
            Some((truth, _)) => {
                truth.check_subjects(layout.subjects.keys())?;
                for (name, subject) in &layout.subjects {
                    let numbers: Option<Vec<u64>> =
                        subject.places.iter().map(|it| it.counter).collect();
                    truth.check_numbering(name, &numbers.unwrap_or_default())?;
                }
            }
            None if context.in_experiment => {
                return Err(Error::bad_input(format!(
                    "{} has no `truth`, so an experiment cannot score it",
                    input.title
                )));
            }
            None => {}
        }
        let readers = staging::readers(&definition.task, context)?;
        Ok(Work::Looped(Box::new(Staging {
            definition,
            readers,
            shows_truth: !context.in_experiment,
        })))
    }

    async fn score(&self, Scoring { input, run, .. }: Scoring<'_>) -> Result<Score> {
        let rows = crate::rows(run)?;
        if run.summary()?.outcome == Some(veri_store::Outcome::BudgetSpent) {
            return Err(Error::infrastructure("the budget was spent before the last frame"));
        }
        let report = input.definition::<Definition>()?.evaluate(&rows)?;
        let scored = report.and_then(|report| Some((report.bounds?, report)));
        let ([low, high], report) =
            scored.ok_or(Error::infrastructure("no frame has a true stage"))?;
        let dimensions = [
            ("raw_accuracy", report.raw_accuracy),
            ("adjacent", report.adjacent),
            ("transition_mae", report.transition_mae),
            ("transitions_missed", Some(report.transitions_missed as f64)),
            ("unanswered", Some(report.unanswered as f64)),
            ("baseline_commonest", report.baselines.commonest.accuracy),
            ("baseline_durations", report.baselines.durations.accuracy),
        ];
        let add = |score: Score, (name, value)| score.with_dimension(name, value, false);
        let score = dimensions.into_iter().fold(Score::between(low, high), add);
        let warnings = account::warnings(run, &rows)?.into_iter();
        let score = Score { warnings: warnings.chain(report.warnings).collect(), ..score };
        let lost =
            rows.iter().filter_map(|row| row.staged.failure.as_ref()).find(|it| it.is_providers());
        Ok(lost.into_iter().fold(score, |score, failure| score.unavailable(&failure.message)))
    }

    fn in_place(&self, input: &Input) -> Result<InPlace> {
        let definition: Definition = input.definition()?;
        let files = definition.files()?.into_iter().flat_map(|(_, files)| files).collect();
        Ok(InPlace { paths: vec![(definition.frames.folder().into(), Some(files))], project: None })
    }

    async fn fingerprint(&self, input: &Input, context: Context<'_>) -> Result<Fingerprint> {
        let definition: Definition = input.definition()?;
        let variant = staging::variant(&definition.task, context.options)?.digest();
        let (all, store) = (definition.files()?, context.store.clone());
        let hash = move || {
            let hash = |(path, files): (PathBuf, Vec<PathBuf>)| {
                // A file that is no image may be of any size, and is never read.
                let is_image = path.is_dir() || ImageFile::open(&path).is_ok();
                let content = is_image.then(|| content_hash(&store, &path, &files).ok());
                (path, content.flatten())
            };
            Digest::of(format!("{:?}", all.into_iter().map(hash).collect::<Vec<_>>()))
        };
        let frames = tokio::task::spawn_blocking(hash).await.map_err(Error::infrastructure)?;
        Ok([
            ("sequence_prompts".into(), Digest::of(crate::PROMPTS.concat())),
            ("sequence_rules".into(), Digest::of(format!("{RULES} {DRAWING}"))),
            ("variant".into(), variant),
            ("frames".into(), frames),
        ]
        .into())
    }

    fn exhibits(&self, run: &Run) -> Result<Vec<(String, Exhibit)>> {
        Ok(crate::exhibits(run)?)
    }

    fn account(&self, run: &Run, summary: &Summary) -> Result<Account> {
        account::account(run, summary)
    }

    fn narrate(&self, name: &str, data: &Value) -> Vec<String> {
        account::narrate(name, data).unwrap_or_default()
    }

    fn replay(&self, run: &Run) -> Result<String> {
        Ok(count(crate::replay(run).map_err(Error::infrastructure)?, "frame"))
    }

    fn fork(&self, _: &Run, number: Option<u32>) -> Result<Option<Fork>> {
        let refusal =
            Error::bad_input("a sequence has no attempts: its fork stages every frame anew");
        number.map_or(Ok(None), |_| Err(refusal))
    }
}
