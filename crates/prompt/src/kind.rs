//! The prompt kind: one model call for each row of a dataset.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use veri_error::phrase::{count, excerpt, nearby};
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_models::{Model, Profile, Profiles};
use veri_runner::{
    Account, Conclusion, Context, Fingerprint, Input, Kind, Loop, Score, Scoring, SettingsFile,
    Work,
};
use veri_store::{Exhibit, Fork, Outcome, Recorder, Run, Summary};

use crate::{BadTask, Dataset, Definition, End, Evaluation, Format, PromptRun, Tally, answers};

pub const NAME: &str = "prompt";
const DATASET: &str = "dataset";
/// Rows that did not pass in a run's summary, so that it fits on a screen.
const MISSES_SHOWN: usize = 5;

pub struct PromptKind;

#[derive(Serialize, Deserialize)]
struct Recorded {
    definition: Definition,
    format: Format,
    rows: usize,
}

/// Reads a task file. `known` is its dataset, if that has been read before.
pub fn read_task(file: &SettingsFile, known: Option<Arc<Dataset>>) -> Result<(Input, Evaluation)> {
    #[derive(Deserialize)]
    struct Keys {
        dataset: PathBuf,
    }

    let definition: Definition = file.part(PromptKind.keys())?;
    let path = file.folder().join(file.part::<Keys>(&[DATASET])?.dataset);
    let (name, format) = (nearby(&path).display().to_string(), Format::of(&path));
    if !path.is_file() {
        return Err(Error::bad_input(format!("there is no file {name}")).at(file.place(&[DATASET])));
    }
    let dataset = known.map_or_else(|| Dataset::read(&path, &name, format).map(Arc::new), Ok)?;
    let recorded = Recorded { definition: definition.clone(), format, rows: dataset.rows().len() };
    let evaluation = Evaluation::new(definition, dataset).map_err(|error| match error {
        BadTask::Row(error) => error,
        BadTask::Key { key, word, message, help } => {
            let place = file.place_of_word(key, word.as_deref().unwrap_or_default());
            Error { help, ..Error::bad_input(message).at(place) }
        }
    })?;
    let title = file.path().file_name().unwrap_or_default().to_string_lossy();
    let input =
        Input::new(&PromptKind, title).with_definition(&recorded)?.with_file(DATASET, &path);
    Ok((Input { hidden: vec![path], ..input }, evaluation))
}

fn evaluation(input: &Input) -> Result<Evaluation> {
    evaluation_of(input, None)
}

/// `known` is its dataset, if that has been read before.
pub fn evaluation_of(input: &Input, known: Option<Arc<Dataset>>) -> Result<Evaluation> {
    let (Recorded { definition, format, .. }, path) = (input.definition()?, input.file(DATASET)?);
    let dataset = known.map_or_else(|| Dataset::read(path, DATASET, format).map(Arc::new), Ok)?;
    Evaluation::new(definition, dataset).map_err(Error::bad_input)
}

/// The model that answers, and the judge if the scorer needs one.
pub fn models(evaluation: &Evaluation, profiles: &Profiles) -> Result<(Model, Option<Model>)> {
    let model = profiles.agent().cloned().ok_or_else(|| {
        Error::bad_input("a prompt task needs a model API, claude or codex")
            .help("name one with `using` or --using: anthropic/MODEL, google/MODEL, ollama/MODEL, openai/MODEL or openrouter/MODEL")
    })?;
    let judge = || {
        profiles.named(Profile::Judge).map(|judge| judge.model().clone()).ok_or_else(|| {
            Error::bad_input("the scorer judge needs a model")
                .help("pass --profile judge=PROVIDER/MODEL, or name judge under [profiles]")
        })
    };
    Ok((model, evaluation.is_judged().then(judge).transpose()?))
}

/// The hashes of its prompts.
pub fn fingerprint(evaluation: &Evaluation) -> Fingerprint {
    let Definition { prompt, system, .. } = &evaluation.definition;
    let judge = evaluation.is_judged().then_some(crate::JUDGE_PROMPT);
    let texts = [("prompt", Some(&**prompt)), ("system", system.as_deref()), ("judge", judge)];
    texts.into_iter().filter_map(|(name, text)| Some((name.into(), Digest::of(text?)))).collect()
}

fn tally(run: &Run) -> Result<(Tally, Vec<crate::Answer>)> {
    let rows = run.spec()?.task.definition["rows"].as_u64().unwrap_or_default();
    let answers = answers(run)?;
    Ok((Tally::of(&answers, rows as usize), answers))
}

#[async_trait]
impl Kind for PromptKind {
    fn name(&self) -> &'static str {
        NAME
    }

    fn keys(&self) -> &'static [&'static str] {
        &[DATASET, "prompt", "system", "scorer", "ignore_case", "tolerance"]
    }

    fn read(&self, file: &SettingsFile) -> Result<Input> {
        Ok(read_task(file, None)?.0)
    }

    async fn open(&self, input: &Input, Context { profiles, .. }: Context<'_>) -> Result<Work> {
        let evaluation = evaluation(input)?;
        let (model, judge) = models(&evaluation, profiles)?;
        Ok(Work::Looped(Box::new(PromptRun {
            evaluation,
            model,
            judge,
            budget: profiles.budget(),
        })))
    }

    async fn score(&self, scoring: Scoring<'_>) -> Result<Score> {
        let (Tally { bounds: [low, high], .. }, _) = tally(scoring.run)?;
        Ok(Score::between(low, high))
    }

    async fn fingerprint(&self, input: &Input, _: Context<'_>) -> Result<Fingerprint> {
        Ok(fingerprint(&evaluation(input)?))
    }

    fn exhibits(&self, run: &Run) -> Result<Vec<(String, Exhibit)>> {
        let row = |it: crate::Answer| {
            let result =
                it.passed.map_or("unavailable", |yes| if yes { "passed" } else { "failed" });
            let (reply, note) = (it.reply.unwrap_or_default(), it.note.unwrap_or_default());
            vec![it.id, result.into(), it.prompt, reply, it.target, note]
        };
        let columns =
            ["row", "result", "prompt", "reply", "target", "note"].map(String::from).into();
        let rows = answers(run)?.into_iter().map(row).collect();
        Ok(vec![("Rows".into(), Exhibit::Table { columns, rows })])
    }

    fn account(&self, run: &Run, _: &Summary) -> Result<Account> {
        let (tally, answers) = tally(run)?;
        let Tally { scored, unavailable, passed, mean, bounds: [low, high], .. } = tally;
        let mean = mean.map(|mean| format!(" ({mean:.3})")).unwrap_or_default();
        let mut headline = format!("{passed} of {} passed{mean}.", count(scored, "scored row"));
        if unavailable > 0 {
            headline +=
                &format!(" {unavailable} unavailable: the whole lies from {low:.3} to {high:.3}.");
        }
        let misses = answers.iter().filter(|answer| answer.passed != Some(true));
        let lines = misses.take(MISSES_SHOWN).map(|it| match (&it.reply, it.passed) {
            (Some(reply), Some(_)) => {
                format!("  - {}: wanted {:?}, got {:?}", it.id, excerpt(&it.target), excerpt(reply))
            }
            _ => format!(
                "  - {}: {}",
                it.id,
                excerpt(it.note.as_deref().unwrap_or("no verdict yet"))
            ),
        });
        let fields = json!(tally).as_object().cloned().unwrap_or_default();
        Ok(Account {
            headline: Some(headline),
            lines: lines.collect(),
            fields,
            ..Account::default()
        })
    }

    fn replay(&self, run: &Run) -> Result<String> {
        let evaluation = evaluation(&Input::recorded(&Self, &run.spec()?.task, run.store())?)?;
        let answers = answers(run)?;
        for answer in answers.iter().filter(|_| !evaluation.is_judged()) {
            let reply =
                answer.reply.as_ref().filter(|_| answer.row < evaluation.dataset.rows().len());
            if reply.and_then(|reply| evaluation.passes(answer.row, reply)) != answer.passed {
                let message =
                    format!("the score of row {} does not follow from its reply", answer.id);
                return Err(Error::infrastructure(message));
            }
        }
        Ok(count(answers.len(), "row"))
    }

    fn fork(&self, _: &Run, number: Option<u32>) -> Result<Option<Fork>> {
        match number {
            Some(_) => {
                Err(Error::bad_input("a prompt task has no attempts").help("leave --attempt out"))
            }
            None => Ok(None),
        }
    }
}

#[async_trait]
impl Loop for PromptRun {
    fn describe(&self) -> Value {
        let mut about = self.model.describe();
        about["judge"] = self.judge.as_ref().map(Model::describe).into();
        about["prompts"] = json!(fingerprint(&self.evaluation));
        about
    }

    async fn run(&self, recorder: &Recorder) -> Result<Conclusion> {
        let (outcome, reason) = match PromptRun::run(self, recorder).await? {
            End::Outage(why) => return Err(Error::infrastructure(why)),
            End::BudgetSpent(why) => (Outcome::BudgetSpent, Some(why)),
            End::Finished if tally(recorder.run())?.0.unavailable > 0 => (Outcome::Unknown, None),
            End::Finished => (Outcome::Ungated, None),
        };
        Ok(Conclusion { outcome, reason, output: None })
    }
}
