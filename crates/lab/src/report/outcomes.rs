//! How a condition's runs ended. A mean alone does not tell bad work from no work.

use std::collections::BTreeMap;

use veri_error::phrase::word;
use veri_store::Outcome;

use crate::Observed;
use crate::experiment::LoadedCell;

/// Failures that still get a score, each with what happened. Any other makes the score unavailable.
const FAILURES: [(Outcome, &str); 4] = [
    (Outcome::GaveUp, "the agent gave up"),
    (Outcome::BudgetSpent, "a budget or a cap stopped the agent"),
    (Outcome::Exhausted, "the last attempt was rejected"),
    (Outcome::Unknown, "the outcome is unknown"),
];
/// Scores that must all be 0 before that is more than a few hard cases.
const LEAST_ZEROS: usize = 10;

fn ended<'a>(cells: &[&'a LoadedCell]) -> impl Iterator<Item = &'a Observed> {
    let observed = cells.iter().filter_map(|cell| cell.state.observed.as_deref());
    observed.filter(|it| it.outcome.is_some())
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

pub(super) fn count(cells: &[&LoadedCell]) -> BTreeMap<String, usize> {
    tally(ended(cells).map(|it| word(it.outcome)))
}

/// Warns if most of the scored runs failed in one way, or else if nothing scored at all.
pub(super) fn warning(cells: &[&LoadedCell]) -> Option<(&'static str, String)> {
    let finished: Vec<&LoadedCell> = cells.iter().copied().filter(|it| it.state.finished).collect();
    let runs = ended(&finished).count();
    let dominant = FAILURES.iter().find_map(|(outcome, what)| {
        let failed: Vec<_> = ended(&finished).filter(|it| it.outcome == Some(*outcome)).collect();
        let reasons = tally(failed.iter().filter_map(|it| it.reason.as_deref()));
        let reason = match reasons.into_iter().max_by_key(|(_, count)| *count) {
            Some((reason, count)) if count == failed.len() => format!(": {reason}"),
            Some((reason, count)) => format!("; in {count} of them: {reason}"),
            None => String::new(),
        };
        let message = format!("in {} of {runs} runs {what}{reason}", failed.len());
        (2 * failed.len() > runs).then_some(("one_failure_dominates", message))
    });
    dominant.or_else(|| {
        let scores: Vec<f64> = cells.iter().filter_map(|it| Some(it.score()?.bounds[0])).collect();
        let message = format!(
            "all {} scores are 0; read some results, since the scorer may not fit the task",
            scores.len()
        );
        let is_all_zero = scores.len() >= LEAST_ZEROS && scores.iter().all(|it| *it == 0.0);
        is_all_zero.then_some(("all_zero", message))
    })
}
