//! A whole dataset as one run: ask for each reply, and then have the judge rule where it must.

use std::collections::BTreeMap;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};
use veri_models::{Budget, Model};
use veri_store::{Event, Recorder, Run, StoreError, Usage};

use crate::{Evaluation, Question, Ruling, judge};

const STEP: &str = "answer";
/// Calls in flight, as many as a process makes by default.
const AT_ONCE: usize = 16;
/// Failures in a row that show an outage, rather than a few bad rows.
const OUTAGE: usize = 50;

/// Where one row stands. Of the steps for a row, the last counts. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub row: usize,
    pub id: String,
    pub system: Option<String>,
    pub prompt: String,
    pub target: String,
    pub reply: Option<String>,
    pub passed: Option<bool>,
    /// The judge's reasons, or why there is no reply or no verdict.
    pub note: Option<String>,
}

fn latest(steps: Vec<Answer>) -> BTreeMap<usize, Answer> {
    steps.into_iter().map(|answer| (answer.row, answer)).collect()
}

/// The rows that a run has come to, in order.
pub fn answers(run: &Run) -> Result<Vec<Answer>, StoreError> {
    Ok(latest(run.steps(STEP)?).into_values().collect())
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tally {
    pub n: usize,
    pub scored: usize,
    pub unavailable: usize,
    pub passed: usize,
    pub mean: Option<f64>,
    pub bounds: [f64; 2],
}

impl Tally {
    /// Of a dataset with `n` rows.
    pub fn of(answers: &[Answer], n: usize) -> Self {
        let scored = answers.iter().filter(|answer| answer.passed.is_some()).count();
        let passed = answers.iter().filter(|answer| answer.passed == Some(true)).count();
        let (unavailable, mean) =
            (n.saturating_sub(scored), (scored > 0).then(|| passed as f64 / scored as f64));
        let bounds = [passed, passed + unavailable].map(|count| count as f64 / n as f64);
        Self { n, scored, unavailable, passed, mean, bounds }
    }
}

pub enum End {
    /// Every row had its turn, though some may be unavailable.
    Finished,
    BudgetSpent(String),
    Outage(String),
}

pub struct PromptRun {
    pub evaluation: Evaluation,
    pub model: Model,
    pub judge: Option<Model>,
    pub budget: Budget,
}

impl PromptRun {
    /// Starts or resumes. No reply or verdict that was recorded is asked for again.
    pub async fn run(&self, recorder: &Recorder) -> Result<End, StoreError> {
        let mut held = latest(recorder.steps(STEP)?);
        let rows = 0..self.evaluation.dataset.rows().len();
        let mut due: Vec<Answer> = rows
            .map(|row| held.remove(&row).unwrap_or(Answer { row, ..Answer::default() }))
            .collect();
        due.retain(|answer| answer.reply.is_none());
        if let Some(end) = self.advance_all(recorder, due).await? {
            return Ok(end);
        }
        let mut due: Vec<Answer> = latest(recorder.steps(STEP)?).into_values().collect();
        due.retain(|answer| answer.reply.is_some() && answer.passed.is_none());
        Ok(self.advance_all(recorder, due).await?.unwrap_or(End::Finished))
    }

    /// Returns the reason if it stops early. Calls in flight then still end, and are recorded.
    async fn advance_all(
        &self,
        recorder: &Recorder,
        due: Vec<Answer>,
    ) -> Result<Option<End>, StoreError> {
        let (count, mut end) = (due.len(), self.budget.check(recorder).err().map(End::BudgetSpent));
        let (mut due, mut calls) = (due.into_iter(), FuturesUnordered::new());
        let (mut done, mut failures) = (0, 0);
        loop {
            if end.is_none() {
                let most = self.budget.calls_at_once(recorder).min(AT_ONCE);
                for answer in due.by_ref().take(most.saturating_sub(calls.len())) {
                    calls.push(self.advance(answer));
                }
            }
            let Some(first) = calls.next().await else { break };
            // Those that ended together are written together, and wait for the disk once.
            let mut batch = vec![first];
            while let Some(Some(more)) = calls.next().now_or_never() {
                batch.push(more);
            }
            let mut events = Vec::new();
            for (answer, usage) in batch {
                let failure = answer.note.as_ref().filter(|_| answer.passed.is_none());
                (done, failures) = (done + 1, failure.map_or(0, |_| failures + 1));
                if failures >= OUTAGE.min(self.evaluation.dataset.rows().len()) {
                    end = failure.cloned().map(End::Outage);
                }
                let data = serde_json::to_value(answer)?;
                events.push(Event::Step { name: STEP.into(), data, usage: Some(usage) });
            }
            recorder.append_all(events)?;
            end = end.or_else(|| self.budget.check(recorder).err().map(End::BudgetSpent));
        }
        Ok(end.filter(|end| done < count || matches!(end, End::Outage(_))))
    }

    /// Makes a row's next call: for its reply, or else for the judge's verdict.
    async fn advance(&self, answer: Answer) -> (Answer, Usage) {
        let (evaluation, row) = (&self.evaluation, &self.evaluation.dataset.rows()[answer.row]);
        if let (Some(reply), Some(model)) = (&answer.reply, &self.judge) {
            let Ruling { verdict, usage } = judge(model, row, &answer.prompt, reply).await;
            let passed = verdict.as_ref().ok().map(|(passed, _)| *passed);
            let note = Some(verdict.map_or_else(|why| why, |(_, why)| why));
            return (Answer { passed, note, ..answer }, usage);
        }
        let answer =
            Answer { id: evaluation.dataset.name(answer.row), target: row.target(), ..answer };
        let question = match evaluation.question(answer.row) {
            Ok(question) => question,
            Err(error) => {
                return (Answer { note: Some(error.to_string()), ..answer }, Usage::default());
            }
        };
        let (reply, note, usage) = match question.ask(&self.model).await {
            Ok(reply) => (Some(reply.said.text()), None, reply.usage),
            Err(error) => (None, Some(error.to_string()), error.usage().unwrap_or_default()),
        };
        let passed = reply.as_ref().and_then(|reply| evaluation.passes(answer.row, reply));
        let Question { system, prompt } = question;
        (Answer { system, prompt, reply, passed, note, ..answer }, usage)
    }
}
