//! What scores show. The JSON of a [`Report`] is a promise: fields may only be added.

mod gather;
mod outcomes;
mod page;
mod pinned;
mod tables;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use veri_store::Usage;

pub use self::page::Style;
use crate::behaviour::Behaviour;
use crate::design::Levels;
use crate::stats::{Contrast, Series, Summary, Test, contrasts, holm};
use crate::{Design, Stop};

/// Means that differ from a threshold by less than this are equal to it, but for rounding.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    pub(crate) cases: usize,
    pub(crate) trials: usize,
    /// The highest score, where it is known.
    pub(crate) best: Option<f64>,
    pub(crate) baseline: String,
    /// The values that are too long for a condition's name, by their abbreviations.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) abbreviations: BTreeMap<String, Value>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) effects: Vec<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pinned: Option<Pinned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stopped: Option<Stop>,
    /// Present once a threshold has been applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) regressions: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Warning {
    pub(crate) kind: &'static str,
    pub(crate) condition: Option<String>,
    pub(crate) message: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Condition {
    pub(crate) condition: String,
    pub(crate) factors: Levels,
    #[serde(flatten)]
    pub(crate) summary: Summary,
    pub(crate) dimensions: Vec<Part<Summary>>,
    #[serde(flatten)]
    pub(crate) record: Option<Record>,
    /// What makes it invalid, in a word or two each.
    #[serde(skip)]
    pub(crate) doubts: Vec<&'static str>,
}

/// What an experiment knows about a condition and a file of scores does not.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Record {
    pub(crate) valid: bool,
    /// How many the evaluator passed and failed. It may have no verdict on the rest.
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    /// How many runs ended in each way. A prompt's row has no run.
    pub(crate) outcomes: BTreeMap<String, usize>,
    pub(crate) usage: Usage,
    pub(crate) behaviour: Option<Behaviour>,
    /// Every configuration that one of its results was made with.
    pub(crate) configurations: Vec<Value>,
}

/// Figures for one dimension of the score.
#[derive(Debug, Serialize)]
pub(crate) struct Part<T> {
    pub(crate) name: String,
    pub(crate) gated: bool,
    #[serde(flatten)]
    pub(crate) figures: T,
}

#[derive(Debug, Serialize)]
pub(crate) struct Comparison {
    pub(crate) condition: String,
    pub(crate) factors: Levels,
    /// Its mean less the baseline's.
    pub(crate) difference: Option<f64>,
    pub(crate) bounds: Option<[f64; 2]>,
    pub(crate) paired: Test,
    pub(crate) welch: Test,
    pub(crate) dimensions: Vec<Part<Test>>,
    #[serde(skip)]
    is_complete: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Effect {
    pub(crate) effect: String,
    /// One for a main effect, and two for an interaction.
    pub(crate) factors: Vec<String>,
    #[serde(flatten)]
    pub(crate) test: Test,
    pub(crate) dimensions: Vec<Part<Test>>,
}

/// Conditions against the scores in `baseline.lock`, on the cases that both have.
#[derive(Debug, Serialize)]
pub(crate) struct Pinned {
    pub(crate) models: Vec<String>,
    pub(crate) commit: Option<String>,
    pub(crate) cases: usize,
    pub(crate) mean: Option<f64>,
    pub(crate) comparisons: Vec<Comparison>,
}

/// A report's overall result, which gives the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportStatus {
    Complete,
    /// Some cases are unscored, or a threshold had nothing to be held against.
    Incomplete,
    Regression,
    Interrupted,
}

/// A dimension's scores in each condition.
pub(crate) type Dimension = Part<Vec<Series>>;

fn each<T>(dimensions: &[Dimension], figures: impl Fn(&[Series]) -> T) -> Vec<Part<T>> {
    let part = |it: &Dimension| Part {
        name: it.name.clone(),
        gated: it.gated,
        figures: figures(&it.figures),
    };
    dimensions.iter().map(part).collect()
}

impl Comparison {
    pub(crate) fn new(of: &Condition, ours: &Series, baseline: &Series) -> Self {
        let (a, b) = (&ours.summary, &baseline.summary);
        Self {
            condition: of.condition.clone(),
            factors: of.factors.clone(),
            difference: a.mean.zip(b.mean).map(|(a, b)| a - b),
            bounds: a.bounds.zip(b.bounds).map(|(a, b)| [a[0] - b[1], a[1] - b[0]]),
            paired: ours.paired(baseline),
            welch: ours.welch(baseline),
            dimensions: Vec::new(),
            is_complete: a.unavailable + b.unavailable == 0,
        }
    }

    /// The paired tests, the Welch tests and the dimensions' tests are a family each.
    pub(crate) fn correct(all: &mut [Self]) {
        holm(all.iter_mut().map(|it| &mut it.paired));
        holm(all.iter_mut().map(|it| &mut it.welch));
        holm(all.iter_mut().flat_map(|it| &mut it.dimensions).map(|part| &mut part.figures));
    }

    /// How far the mean is below the baseline, on the cases that both have. If scores are
    /// unavailable, this is the smallest drop that their bounds allow.
    fn regression(&self) -> Option<f64> {
        let change =
            if self.is_complete { self.paired.difference } else { self.bounds.map(|it| it[1]) };
        change.map(|it| -it)
    }
}

impl Report {
    /// The design gives the factors and the baseline; `names` and `totals` have one item a condition.
    pub(crate) fn analyse(
        design: &Design,
        names: &[String],
        totals: &[Series],
        dimensions: &[Dimension],
    ) -> Self {
        let condition = |(index, name): (usize, &String)| Condition {
            condition: name.clone(),
            factors: design.values(index),
            summary: totals[index].summary.clone(),
            dimensions: each(dimensions, |series| series[index].summary.clone()),
            record: None,
            doubts: Vec::new(),
        };
        let conditions: Vec<Condition> = names.iter().enumerate().map(condition).collect();
        let base = design.baseline;
        let comparison = |index: usize| Comparison {
            dimensions: each(dimensions, |series| series[index].paired(&series[base])),
            ..Comparison::new(&conditions[index], &totals[index], &totals[base])
        };
        let mut comparisons: Vec<_> =
            (0..names.len()).filter(|it| *it != base).map(comparison).collect();
        Comparison::correct(&mut comparisons);

        let effect = |Contrast { name, factors, weights }| {
            let test = |series: &[Series]| {
                let limits = weights.iter().map(|&(index, weight)| (&series[index], weight));
                Series::contrast(&limits.collect::<Vec<_>>())
            };
            Effect { effect: name, factors, test: test(totals), dimensions: each(dimensions, test) }
        };
        let mut effects: Vec<Effect> = contrasts(design).into_iter().map(effect).collect();
        holm(effects.iter_mut().map(|effect| &mut effect.test));
        holm(effects.iter_mut().flat_map(|it| &mut it.dimensions).map(|part| &mut part.figures));
        Self {
            abbreviations: design.abbreviations(),
            baseline: names[base].clone(),
            conditions,
            comparisons,
            effects,
            ..Self::default()
        }
    }

    /// Every configuration that a result was made with.
    pub fn configurations(&self) -> impl Iterator<Item = &Value> {
        self.conditions.iter().flat_map(|it| &it.record).flat_map(|it| &it.configurations)
    }

    /// Whether the baseline may serve later experiments: it is valid, and nothing regressed.
    pub fn is_fit_to_pin(&self) -> bool {
        let baseline = self.conditions.iter().find(|it| it.condition == self.baseline);
        self.status() != ReportStatus::Regression && baseline.is_some_and(|it| it.doubts.is_empty())
    }

    pub fn warn(&mut self, kind: &'static str, message: impl Into<String>) {
        self.warnings.push(Warning { kind, condition: None, message: message.into() });
    }

    fn against(&self) -> impl Iterator<Item = (&Comparison, &'static str)> {
        let pinned = self.pinned.iter().flat_map(|pinned| &pinned.comparisons);
        let live = self.comparisons.iter().map(|it| (it, "the baseline"));
        live.chain(pinned.map(|it| (it, "the pinned baseline")))
    }

    /// Notes each condition whose mean is more than `allowed` below a baseline's.
    pub fn check_regressions(&mut self, allowed: f64) {
        let regression = |(comparison, whose): (&Comparison, &str)| {
            let amount = comparison.regression().filter(|it| *it > allowed + ROUNDING)?;
            Some(format!(
                "{} is {amount:.3} below {whose}; {allowed} is allowed",
                comparison.condition
            ))
        };
        self.regressions = Some(self.against().filter_map(regression).collect());
    }

    pub fn status(&self) -> ReportStatus {
        let is_unscored = self.conditions.iter().any(|it| it.summary.unavailable > 0)
            || self.warnings.iter().any(|it| it.kind == "cases_differ");
        match &self.regressions {
            _ if self.stopped == Some(Stop::Interrupted) => ReportStatus::Interrupted,
            Some(found) if !found.is_empty() => ReportStatus::Regression,
            Some(_) if self.against().next().is_none() => ReportStatus::Incomplete,
            _ if is_unscored => ReportStatus::Incomplete,
            _ => ReportStatus::Complete,
        }
    }
}
