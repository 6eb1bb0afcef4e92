//! Several agents on one task, side by side. Each is a run of its own, and only the chosen one delivers.

mod merit;
mod options;

use std::future::pending;
use std::pin::pin;

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::task::JoinSet;
use veri_error::{Error, Result};
use veri_gate::{Candidacy, Choice};
use veri_models::recording;
use veri_store::{Outcome, Recorder, Run};

use self::merit::Merit;
use crate::jobs::POLL;
use crate::launcher::Launcher;
use crate::options::Options;
use crate::plan::{Plan, Settings};
use crate::prepared::{Parts, Prepared};
use crate::project::Project;
use crate::{agent, models};

/// One of the runs.
pub enum Candidate {
    Ready(Recorder, Box<Prepared>),
    /// An earlier process took it to its end.
    Ended(Run),
}

impl Candidate {
    pub fn run(&self) -> &Run {
        match self {
            Self::Ready(recorder, _) => recorder.run(),
            Self::Ended(run) => run,
        }
    }
}

/// What an infrastructure failure of one candidate, or its cancellation, means for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    ChooseAmongTheRest,
    /// Nothing is chosen, and the others are left to be resumed. An experiment must not report the
    /// best of two as the best of three.
    LeaveUndecided,
}

pub struct BestOf {
    candidates: Vec<Candidate>,
    stops_at_first_accept: bool,
}

/// A candidate whose agent has stopped, and whose end is not yet recorded.
struct Waiting {
    index: usize,
    recorder: Recorder,
    launcher: Box<Launcher>,
    outcome: Outcome,
    reason: Option<String>,
}

impl Waiting {
    async fn end(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { recorder, launcher, outcome, reason, .. } = self;
        let gate = launcher.gate(&recorder);
        Ok(recording(&recorder, launcher.profiles.budget(), gate.end(outcome, reason, stop))
            .await?)
    }
}

impl BestOf {
    /// Prepares a run for each of `each`, and then creates their records. An error leaves no record.
    pub async fn start(mut plan: Plan, each: Vec<Options>, project: &Project) -> Result<Self> {
        let out = plan.settle_out(project)?;
        // A misspelt agent or a missing key is found before the first candidate's checks have run.
        for options in &each {
            options.using.as_deref().map(agent::check_name).transpose()?;
            models::open(options)?;
        }
        let mut ready = Vec::new();
        for options in each {
            let options = Options { out: plan.settings.options.out.clone(), ..options };
            let settings = Settings { options, ..plan.settings.clone() };
            let mut own = Plan { input: plan.input.clone(), settings, fork: plan.fork.clone() };
            let prepared = own.prepare(project).await?;
            own.add_stored_inputs(&prepared, &project.store);
            // The next one starts from the same original, whatever the user edits meanwhile.
            plan.input = own.input.clone();
            ready.push((own, prepared));
        }
        let mut candidates = Vec::new();
        for (own, prepared) in ready {
            let recorder = own.queue(&project.store, out.clone())?;
            candidates.push(Candidate::Ready(recorder, prepared.into()));
        }
        Self::new(candidates, &plan.settings.options)
    }

    /// `options` are those that the candidates were made from.
    pub fn new(candidates: Vec<Candidate>, options: &Options) -> Result<Self> {
        let runs: Vec<_> = candidates.iter().map(|it| it.run().id().clone()).collect();
        for (index, candidate) in candidates.iter().enumerate() {
            if let Candidate::Ready(recorder, _) = candidate {
                Candidacy { number: index + 1, runs: runs.clone() }.record(recorder)?;
            }
        }
        Ok(Self { candidates, stops_at_first_accept: options.first_accept == Some(true) })
    }

    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Takes the candidates to their ends, or until `stop` completes, which cancels those at work and
    /// delivers nothing. Returns the chosen run or, if there is none, one that failed or was cancelled.
    /// Dropping the future ends every agent, and leaves the runs stale.
    pub async fn run(self, on_failure: OnFailure, stop: impl Future<Output = ()>) -> Result<Run> {
        let runs: Vec<Run> = self.candidates.iter().map(|it| it.run().clone()).collect();
        let mut stop = pin!(stop.fuse());
        let mut outcomes: Vec<Option<Outcome>> = Vec::new();
        let (halt, halted) = watch::channel(false);
        let mut working = JoinSet::new();
        for (index, candidate) in self.candidates.into_iter().enumerate() {
            outcomes.push(candidate.run().summary()?.outcome);
            if let Candidate::Ready(recorder, prepared) = candidate {
                working.spawn(work(index, recorder, *prepared, halted.clone()));
            }
        }
        let has_enough = |outcomes: &[Option<Outcome>]| {
            self.stops_at_first_accept && outcomes.contains(&Some(Outcome::Accepted))
        };
        let (mut waiting, mut is_interrupted) = (Vec::<Waiting>::new(), false);
        while !working.is_empty() {
            if is_interrupted || has_enough(&outcomes) {
                halt.send_replace(true);
            }
            tokio::select! {
                biased;
                () = &mut stop => is_interrupted = true,
                Some(done) = working.join_next() => {
                    let done = done.map_err(Error::infrastructure)??;
                    outcomes[done.index] = Some(done.outcome);
                    waiting.push(done);
                }
                // `veri jobs cancel` may name a candidate that waits, and kills a process that does not answer.
                () = tokio::time::sleep(POLL) => {}
            }
            let (out, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_out);
            waiting = rest;
            for candidate in out {
                let index = candidate.index;
                candidate.end(pending()).await?;
                outcomes[index] = runs[index].summary()?.outcome;
            }
        }

        let first_with = |outcome| outcomes.iter().position(|it| *it == Some(outcome));
        let cancelled = first_with(Outcome::Cancelled);
        let lost = first_with(Outcome::InfrastructureFailure).or(cancelled);
        if let Some(index) = cancelled.filter(|_| is_interrupted) {
            for candidate in waiting {
                candidate.end(pending()).await?;
            }
            return Ok(runs[index].clone());
        }
        let must_wait = on_failure == OnFailure::LeaveUndecided && !has_enough(&outcomes);
        let choice = match lost {
            Some(_) if must_wait => None,
            _ => choose(&runs, &outcomes)?,
        };
        let Some(choice) = choice else { return Ok(runs[lost.unwrap_or(0)].clone()) };
        deliver(waiting, &choice, &runs, stop).await?;
        Ok(runs[choice.number - 1].clone())
    }
}

/// Whether a candidate can end at once, since it cannot be chosen.
fn is_out(candidate: &Waiting) -> bool {
    candidate.outcome == Outcome::InfrastructureFailure
        || candidate.recorder.run().cancel_requested()
}

async fn work(
    index: usize,
    recorder: Recorder,
    prepared: Prepared,
    mut halted: watch::Receiver<bool>,
) -> Result<Waiting> {
    let Parts::Gated { launcher, agent } = prepared.parts else {
        return Err(Error::bad_input("a task with no agent cannot honour best_of"));
    };
    let stop = async move { drop(halted.wait_for(|it| *it).await) };
    let (outcome, reason) = {
        let gate = launcher.gate(&recorder);
        recording(&recorder, launcher.profiles.budget(), gate.work(agent, stop)).await
    };
    Ok(Waiting { index, recorder, launcher, outcome, reason })
}

/// `None` if every candidate failed or was cancelled.
fn choose(runs: &[Run], outcomes: &[Option<Outcome>]) -> Result<Option<Choice>> {
    let mut ranked = Vec::new();
    for (index, (run, outcome)) in runs.iter().zip(outcomes).enumerate() {
        ranked.extend(Merit::of(run, *outcome)?.map(|merit| (merit, index + 1)));
    }
    // The sort is stable, so of two equals the earlier one leads.
    ranked.sort_by_key(|(merit, _)| std::cmp::Reverse(*merit));
    let next = ranked.get(1).map(|(merit, _)| merit);
    Ok(ranked.first().map(|(best, number)| Choice { number: *number, why: best.lead(next).into() }))
}

/// The chosen one ends last, since a check of its merged result may take long.
async fn deliver(
    waiting: Vec<Waiting>,
    choice: &Choice,
    runs: &[Run],
    stop: impl Future<Output = ()>,
) -> Result<()> {
    waiting.iter().try_for_each(|it| choice.record(&it.recorder))?;
    let remark = format!("Run {} was chosen instead.", runs[choice.number - 1].id());
    let mut chosen = None;
    for mut candidate in waiting {
        if candidate.index + 1 == choice.number {
            chosen = Some(candidate);
        } else {
            let own = candidate.reason.take().map(|it| format!("{it}\n")).unwrap_or_default();
            candidate.reason = Some(format!("{own}{remark}"));
            candidate.end(pending()).await?;
        }
    }
    match chosen {
        Some(candidate) => candidate.end(stop).await,
        None => Ok(()),
    }
}
