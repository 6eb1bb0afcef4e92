//! Carries out one cell: a model call for a prompt's row, and a run for any other case.

mod best_of;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_models::{ModelError, Profile, Profiles};
use veri_prompt::{Evaluation, Question, Ruling};
use veri_runner::{Candidate, Input, Plan, Score, Scoring, Settings, one_line, real_path};
use veri_store::{Outcome, Recorder, Run, Snapshot, Store, Usage};

use crate::configuration::Git;
use crate::matrix::{Matrix, Setup, has_judge};
use crate::{Cell, CellState, Exchange, Observed, Slot, configuration};

/// Carries cells out. A failure of one cell is saved in its slot. An error stops all of them.
pub struct Executor {
    matrix: Arc<Matrix>,
    store: Store,
    git: Git,
    /// The configurations of calls, by their setup's first case, condition, trial and who answered.
    configurations: Mutex<HashMap<(Cell, String), Digest>>,
}

/// How a cell's turn went.
pub(crate) struct TurnOutcome {
    pub(crate) has_failed: bool,
    /// Whether it failed as it would if its provider were down.
    pub(crate) is_outage: bool,
}

fn is_in_store(path: &Path, store: &Store) -> bool {
    real_path(path).starts_with(real_path(store.root()))
}

fn add_usage(slot: &Slot, state: &mut CellState, usage: Usage) {
    slot.spend(usage);
    state.usage += usage;
}

/// Counts what a run spends from now on.
fn meter(slot: &Slot, recorder: &Recorder) {
    let slot = slot.clone();
    recorder.observe(move |entry| entry.event.usage().into_iter().for_each(|it| slot.spend(it)));
}

/// Counts what a killed process had `spent` on the cell's runs beyond what it had saved.
fn catch_up(slot: &Slot, state: &CellState, spent: Usage) {
    slot.spend(Usage {
        input_tokens: spent.input_tokens.saturating_sub(state.usage.input_tokens),
        output_tokens: spent.output_tokens.saturating_sub(state.usage.output_tokens),
        cost_usd: spent.cost_usd.map(|it| (it - state.usage.cost_usd.unwrap_or(0.0)).max(0.0)),
    });
}

async fn fail(slot: &Slot, state: CellState, reason: impl ToString) -> Result<()> {
    slot.save(CellState { finished: false, score: slot.unavailable(reason), ..state }, None).await
}

impl Executor {
    pub fn new(matrix: Arc<Matrix>, store: Store, git: Git) -> Self {
        Self { matrix, store, git, configurations: Mutex::default() }
    }

    /// Gives a cell its turn: for its work if `is_work`, and otherwise for its score.
    pub(crate) async fn run_turn(&self, slot: &Slot, is_work: bool) -> Result<TurnOutcome> {
        let unusable = slot.state().unusable;
        if is_work {
            self.work(slot).await?
        } else {
            self.evaluate(slot).await?
        }
        let state = slot.state();
        let has_failed = state.score.is_some_and(|it| it.unavailable.is_some());
        // A provider that sends a refusal is not down.
        let is_outage = has_failed && state.unusable == unusable && !slot.is_stopped();
        Ok(TurnOutcome { has_failed, is_outage })
    }

    /// Does the work, or carries it on. A model call is scored at once.
    async fn work(&self, slot: &Slot) -> Result<()> {
        match &self.matrix.setup(slot.cell).0.evaluation {
            Some(evaluation) => self.ask(slot, evaluation).await,
            None => Box::pin(self.run(slot)).await,
        }
    }

    /// Scores work that is finished. Past the cost limit, it scores what it can of a run for free.
    async fn evaluate(&self, slot: &Slot) -> Result<()> {
        let (setup, mut state) = (self.matrix.setup(slot.cell).0, slot.state());
        if let (Some(evaluation), Some(exchange)) = (&setup.evaluation, slot.exchange()?) {
            return self.score_reply(slot, evaluation, state, exchange).await;
        }
        let score = Box::pin(self.score(slot, setup, &mut state)).await;
        state.score = score.map_or_else(|error| slot.unavailable(one_line(&error)), Some);
        slot.save(state, None).await
    }

    /// Whether its work is a run, which can be stopped half-way and resumed.
    pub(crate) fn is_run(&self, cell: Cell) -> bool {
        self.matrix.setup(cell).0.is_run()
    }

    /// Whether scoring it calls a model.
    pub(crate) fn is_judged(&self, cell: Cell) -> bool {
        let (setup, _) = self.matrix.setup(cell);
        setup
            .evaluation
            .as_ref()
            .map_or_else(|| has_judge(&setup.settings.options), Evaluation::is_judged)
    }

    async fn ask(&self, slot: &Slot, evaluation: &Evaluation) -> Result<()> {
        let (mut state, row) = (slot.state(), self.matrix.setup(slot.cell).1);
        let ready = self.matrix.profiles(slot.cell).and_then(|profiles| {
            let (model, _) = veri_prompt::models(evaluation, &profiles)?;
            Ok((evaluation.question(row).map_err(Error::bad_input)?, model, profiles))
        });
        let (question, model, profiles) = match ready {
            Ok(ready) => ready,
            Err(error) => return fail(slot, state, one_line(&error)).await,
        };
        let reply = match question.ask(&model).await {
            Ok(reply) => reply,
            Err(error) => {
                if let Some(usage) = error.usage() {
                    add_usage(slot, &mut state, usage);
                }
                if let ModelError::Unusable { .. } = error {
                    *state.unusable.get_or_insert(0) += 1;
                }
                return fail(slot, state, error).await;
            }
        };
        add_usage(slot, &mut state, reply.usage);
        let configuration = Some(self.configure(slot, &profiles, reply.served_by).await?);
        let state = CellState { finished: true, score: None, configuration, ..state };
        let (Question { system, prompt }, target) =
            (question, evaluation.dataset.rows()[row].target());
        let exchange =
            Exchange { system, prompt, reply: reply.said.text(), target, explanation: None };
        if evaluation.is_judged() {
            // The reply has been paid for, whatever becomes of the judge or of this process.
            slot.save(state.clone(), Some(exchange.clone())).await?;
        }
        self.score_reply(slot, evaluation, state, exchange).await
    }

    async fn configure(
        &self,
        slot: &Slot,
        profiles: &Profiles,
        served_by: String,
    ) -> Result<Digest> {
        let (setup, row) = self.matrix.setup(slot.cell);
        let key = (Cell { case: slot.cell.case - row, ..slot.cell }, served_by);
        let known = || self.configurations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(hash) = known().get(&key) {
            return Ok(*hash);
        }
        let model = profiles.agent().map(|model| model.describe()).unwrap_or_default();
        let mut about =
            configuration::of(setup, slot.cell.trial, &model, profiles, &self.git).await;
        about["served_by"] = key.1.as_str().into();
        let hash = slot.configure(about)?;
        Ok(*known().entry(key).or_insert(hash))
    }

    /// Scores a row's reply.
    async fn score_reply(
        &self,
        slot: &Slot,
        evaluation: &Evaluation,
        mut state: CellState,
        mut exchange: Exchange,
    ) -> Result<()> {
        let row = self.matrix.setup(slot.cell).1;
        state.score = evaluation.passes(row, &exchange.reply).map(Score::pass);
        let judge = || self.matrix.profiles(slot.cell).ok()?.named(Profile::Judge);
        if let Some(judge) = state.score.is_none().then(judge).flatten() {
            let row = &evaluation.dataset.rows()[row];
            let Ruling { verdict, usage } =
                veri_prompt::judge(judge.model(), row, &exchange.prompt, &exchange.reply).await;
            add_usage(slot, &mut state, usage);
            (state.score, exchange.explanation) = match verdict {
                Ok((passed, why)) => (Some(Score::pass(passed)), Some(why)),
                Err(why) => (slot.unavailable(why), None),
            };
        }
        slot.save(state, Some(exchange)).await
    }

    async fn run(&self, slot: &Slot) -> Result<()> {
        let (setup, mut state) = (self.matrix.setup(slot.cell).0, slot.state());
        let settings = setup.settings(slot.cell.trial);
        if let Some(each) = settings.options.candidates(setup.input.kind)? {
            return Box::pin(self.run_best_of(slot, setup, each)).await;
        }
        let earlier = state.run.as_ref().and_then(|id| self.store.existing(id));
        let spent = earlier.as_ref().and_then(|run| run.summary().ok()?.usage).unwrap_or_default();
        catch_up(slot, &state, spent);
        let ready = async {
            let profiles = self.matrix.profiles(slot.cell)?;
            let only = self.resume_or_queue(slot, settings, &profiles, earlier).await;
            only.map(|only| (only, profiles))
        };
        let (only, profiles) = match ready.await {
            Ok(both) => both,
            Err(error) => return fail(slot, state, one_line(&error)).await,
        };
        let run = match only {
            Candidate::Ended(run) => run,
            Candidate::Ready(recorder, prepared) => {
                let run = recorder.run().clone();
                state =
                    CellState { run: Some(run.id().clone()), usage: spent, ..CellState::default() };
                slot.save(state.clone(), None).await?;
                meter(slot, &recorder);
                // Ending the run at the experiment's limit would count against its condition, so it
                // is left as it stands, to be resumed.
                tokio::select! {
                    biased;
                    ended = prepared.drive(&recorder, std::future::pending()) => ended?,
                    () = slot.stopped() => {}
                }
                run
            }
        };
        state.usage = run.summary()?.usage.unwrap_or_default();
        let observed = Observed::of(&run)?;
        self.conclude(slot, state, &run, observed, &profiles).await
    }

    /// Saves how the cell's run stands after its turn.
    async fn conclude(
        &self,
        slot: &Slot,
        mut state: CellState,
        run: &Run,
        observed: Observed,
        profiles: &Profiles,
    ) -> Result<()> {
        let (setup, summary) = (self.matrix.setup(slot.cell).0, run.summary()?);
        let about = configuration::of_run(setup, slot.cell.trial, run, profiles, &self.git).await?;
        state.configuration = Some(slot.configure(about)?);
        (state.run, state.observed) = (Some(summary.id), Some(Box::new(observed)));
        match summary.outcome {
            Some(Outcome::InfrastructureFailure | Outcome::Cancelled) => {
                fail(slot, state, summary.reason.unwrap_or("the run was cancelled".into())).await
            }
            outcome => {
                slot.save(CellState { finished: outcome.is_some(), score: None, ..state }, None)
                    .await
            }
        }
    }

    /// Takes up the cell's earlier run where that can go on, and otherwise starts one.
    async fn resume_or_queue(
        &self,
        slot: &Slot,
        settings: Settings,
        profiles: &Profiles,
        mut earlier: Option<Run>,
    ) -> Result<Candidate> {
        let (store, notifier) = (&self.store, &self.matrix.notifier);
        let setup = self.matrix.setup(slot.cell).0;
        let mut plan = Plan { input: setup.input.clone(), settings, fork: None };
        while let Some(run) = earlier.take() {
            match run.summary()?.outcome {
                Some(Outcome::Cancelled) => {}
                // A record that came with the project could name any folder for its result.
                None | Some(Outcome::InfrastructureFailure)
                    if !is_in_store(&run.spec()?.out, store) => {}
                Some(Outcome::InfrastructureFailure) => earlier = Some(run.continuation()?),
                Some(_) => return Ok(Candidate::Ended(run)),
                None => {
                    plan.input = Input::recorded(setup.input.kind, &run.spec()?.task, store)?;
                    let prepared = plan
                        .prepare_with(store, profiles.clone(), notifier, self.matrix.registry)
                        .await?;
                    return Ok(Candidate::Ready(run.take_over()?, Box::new(prepared)));
                }
            }
        }
        setup.check_unchanged()?;
        let prepared =
            plan.prepare_with(store, profiles.clone(), notifier, self.matrix.registry).await?;
        plan.add_stored_inputs(&prepared, store);
        let name = format!("out/{:.12}", self.matrix.keys(slot.cell).work);
        let recorder = plan.queue(store, slot.folder().join(name))?;
        Ok(Candidate::Ready(recorder, Box::new(prepared)))
    }

    async fn score(&self, slot: &Slot, setup: &Setup, state: &mut CellState) -> Result<Score> {
        let Some(run) = state.run.as_ref().and_then(|id| self.store.existing(id)) else {
            state.finished = false;
            return Err(Error::infrastructure("its run was pruned before it was scored"));
        };
        setup.check_unchanged()?;
        let snapshot =
            run.summary()?.snapshot.map(|id| Snapshot::load(self.store.blobs(), id)).transpose()?;
        // Models of its own, so that what they spend is this cell's alone.
        let mut options = setup.settings.options.clone();
        let lacks_judge = slot.is_stopped() && has_judge(&options);
        options.profiles.retain(|_| !lacks_judge);
        let profiles = self.matrix.fresh_profiles(&options)?;
        let context = setup.settings.context(
            &self.store,
            &profiles,
            &self.matrix.notifier,
            self.matrix.registry,
        );
        let scoring =
            Scoring { input: &setup.input, context, run: &run, snapshot: snapshot.as_ref() };
        let score = setup.input.kind.score(scoring).await;
        for judge in Profile::ALL.iter().filter_map(|profile| profiles.named(*profile)) {
            add_usage(slot, state, judge.model().spent());
        }
        score.map(|score| match score.bounds {
            [low, high] if lacks_judge && low < high => {
                score.unavailable("the cost limit left nothing for the judge")
            }
            _ => score,
        })
    }
}
