//! A cell whose work is the best of several runs. The evaluator sees only the chosen one.

use std::future::pending;

use veri_error::Result;
use veri_runner::{BestOf, Candidate, OnFailure, Options, Settings, one_line};
use veri_store::{Run, Usage};

use super::{Executor, catch_up, fail};
use crate::matrix::Setup;
use crate::{CellState, Observed, Slot};

fn total_usage(runs: &[Run]) -> Usage {
    let mut total = Usage::default();
    runs.iter().filter_map(|run| run.summary().ok()?.usage).for_each(|it| total += it);
    total
}

impl Executor {
    /// `each` has the options of each candidate.
    pub(super) async fn run_best_of(
        &self,
        slot: &Slot,
        setup: &Setup,
        each: Vec<Options>,
    ) -> Result<()> {
        let (before, shared) = (slot.state(), setup.settings(slot.cell.trial));
        let earlier: Vec<_> = before.candidates.iter().map(|id| self.store.existing(id)).collect();
        let usage = total_usage(&earlier.iter().flatten().cloned().collect::<Vec<_>>());
        catch_up(slot, &before, usage);
        let mut state = CellState { candidates: before.candidates, usage, ..CellState::default() };
        let (mut candidates, mut all_profiles) = (Vec::new(), Vec::new());
        for (index, options) in each.into_iter().enumerate() {
            let ready = async {
                let profiles = self.matrix.fresh_profiles(&options)?;
                let settings = Settings { options, ..shared.clone() };
                let earlier = earlier.get(index).cloned().flatten();
                let candidate = self.resume_or_queue(slot, settings, &profiles, earlier).await;
                candidate.map(|candidate| (candidate, profiles))
            };
            let (candidate, profiles) = match ready.await {
                Ok(both) => both,
                Err(error) => return fail(slot, state, one_line(&error)).await,
            };
            if let Candidate::Ready(recorder, _) = &candidate {
                super::meter(slot, recorder);
            }
            match state.candidates.get_mut(index) {
                Some(id) => id.clone_from(candidate.run().id()),
                None => state.candidates.push(candidate.run().id().clone()),
            }
            slot.save(state.clone(), None).await?;
            candidates.push(candidate);
            all_profiles.push(profiles);
        }
        let runs: Vec<Run> = candidates.iter().map(|it| it.run().clone()).collect();
        let best_of = BestOf::new(candidates, &shared.options)?;
        // At the experiment's limit the runs are left as they stand, to be resumed.
        let chosen = tokio::select! {
            biased;
            chosen = best_of.run(OnFailure::LeaveUndecided, pending()) => Some(chosen?),
            () = slot.stopped() => None,
        };
        state.usage = total_usage(&runs);
        let Some(chosen) = chosen else { return slot.save(state, None).await };
        let mut observed = Observed::of(&chosen)?;
        for run in &runs {
            observed.flags.extend(Observed::of(run)?.flags);
        }
        let index = runs.iter().position(|it| it.id() == chosen.id()).unwrap_or_default();
        self.conclude(slot, state, &chosen, observed, &all_profiles[index]).await
    }
}
