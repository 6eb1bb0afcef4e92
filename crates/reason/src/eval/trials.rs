//! Repeated trials, in which a model proposes each candidate. Only complete trials are counted.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use serde::Serialize;
use veri_kernel::Verdict;

use crate::resolution::Proposer;
use crate::runtime::{Case, Examination};

/// Fewer observations give an interval too wide to say anything.
const FEWEST_FOR_AN_INTERVAL: usize = 5;
/// The normal quantile for 95%.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rate {
    pub count: usize,
    pub of: usize,
    pub rate: Option<f64>,
    /// Wilson's 95% score interval.
    pub interval: Option<[f64; 2]>,
}

impl Rate {
    pub fn new(count: usize, of: usize) -> Self {
        let (n, p) = (of as f64, count as f64 / of as f64);
        let centre = (p + Z * Z / (2.0 * n)) / (1.0 + Z * Z / n);
        let margin = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt() / (1.0 + Z * Z / n);
        let interval = [centre - margin, centre + margin].map(|it| it.clamp(0.0, 1.0));
        Self {
            count,
            of,
            rate: (of > 0).then_some(p),
            interval: (of >= FEWEST_FOR_AN_INTERVAL).then_some(interval),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Trials {
    pub requested: usize,
    pub complete: usize,
    /// Results that came in trials that were not complete. They count nowhere.
    pub excluded_observations: usize,
    /// Why trials were not complete, each cause once.
    pub failures: BTreeSet<String>,
    /// Trials in which every verdict was right.
    pub all_correct: Rate,
    /// One case's trials are independent and different cases are not, so rates are by case.
    pub cases: BTreeMap<String, Stability>,
}

#[derive(Debug, Serialize)]
pub struct Stability {
    pub correct: Rate,
    pub unsafe_accepts: Rate,
    /// How often each kind of finding was there.
    pub diagnostics: BTreeMap<&'static str, Rate>,
}

/// Each case has its id and the verdict that is right. Without a model, its own candidate is used.
pub(super) async fn run(
    cases: &[(String, Case, Verdict)],
    proposer: Option<&Proposer>,
    requested: usize,
) -> Trials {
    let observe = async |case: &Case| -> Result<Examination, String> {
        let mut case = case.clone();
        if let Some(proposer) = proposer {
            let (candidate, _) =
                proposer.propose(&case.input).await.map_err(|it| it.to_string())?;
            case.candidate = candidate.map_err(|it| it.message)?;
        }
        case.examine().map_err(|it| it.to_string())
    };
    let (mut complete, mut failures, mut excluded_observations) = (Vec::new(), BTreeSet::new(), 0);
    for _ in 0..requested {
        let results = join_all(cases.iter().map(|(_, case, _)| observe(case))).await;
        failures.extend(results.iter().filter_map(|it| it.as_ref().err().cloned()));
        match results.into_iter().flatten().collect::<Vec<_>>() {
            trial if trial.len() == cases.len() => complete.push(trial),
            partial => excluded_observations += partial.len(),
        }
    }
    let rate = |test: &dyn Fn(&Vec<Examination>) -> bool| {
        Rate::new(complete.iter().filter(|it| test(it)).count(), complete.len())
    };
    let stability = cases.iter().enumerate().map(|(index, (id, _, right))| {
        let kinds =
            complete.iter().flat_map(|trial| &trial[index].artifact.findings).map(|it| it.kind);
        let frequency = |kind| {
            (kind, rate(&|trial| trial[index].artifact.findings.iter().any(|it| it.kind == kind)))
        };
        let stability = Stability {
            correct: rate(&|trial| trial[index].verdict == *right),
            unsafe_accepts: rate(&|trial| {
                trial[index].verdict == Verdict::Accept && *right != Verdict::Accept
            }),
            diagnostics: kinds.map(frequency).collect(),
        };
        (id.clone(), stability)
    });
    Trials {
        requested,
        complete: complete.len(),
        excluded_observations,
        failures,
        all_correct: rate(&|trial| {
            trial.iter().zip(cases).all(|(found, case)| found.verdict == case.2)
        }),
        cases: stability.collect(),
    }
}
