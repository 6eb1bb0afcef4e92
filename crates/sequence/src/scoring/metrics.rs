use std::collections::BTreeMap;

use serde::Serialize;

use super::baselines::{self, Baselines};
use super::{Predictions, Truth, smoothing};
use crate::Stages;

/// Shares are from 0 to 1, and null where there is nothing to take a share of.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Frames with an answer and a true stage. The other two counts are the frames that lack one.
    pub n: usize,
    pub unanswered: usize,
    pub unlabelled: usize,
    pub correct: usize,
    pub accuracy: Option<f64>,
    /// The accuracy if every unanswered frame were wrong, and if every one were right.
    pub bounds: Option<[f64; 2]>,
    /// Before verification.
    pub raw_accuracy: Option<f64>,
    /// At most one stage away.
    pub adjacent: Option<f64>,
    pub per_stage: BTreeMap<String, f64>,
    pub per_embryo: BTreeMap<String, f64>,
    pub stages: Stages,
    /// Counts, with a row for each true stage and a column for each predicted one.
    pub confusion: Vec<Vec<usize>>,
    /// In frames, over the transitions that were predicted at all.
    pub transition_mae: Option<f64>,
    pub transitions_scored: usize,
    pub transitions_missed: usize,
    pub backward_steps: usize,
    pub accuracy_viterbi: Option<f64>,
    pub accuracy_isotonic: Option<f64>,
    pub bisection_calls: usize,
    pub bisection_same_labels: bool,
    pub baselines: Baselines,
    pub warnings: Vec<String>,
}

/// A frame with an answer and a true stage.
#[derive(Clone, Copy)]
pub(crate) struct Scored<'a> {
    pub subject: &'a str,
    pub frame: usize,
    pub truth: usize,
    stage: usize,
    raw: Option<usize>,
}

pub(crate) fn share(hits: impl IntoIterator<Item = bool>) -> Option<f64> {
    let (hit, all) =
        hits.into_iter().fold((0usize, 0usize), |(hit, all), it| (hit + usize::from(it), all + 1));
    (all > 0).then(|| hit as f64 / all as f64)
}

/// `others` has the subjects from which the duration baseline learns.
pub fn score(predictions: &Predictions, truth: &Truth, others: &Truth, stages: &Stages) -> Report {
    let (mut scored, mut unanswered, mut unlabelled, mut disputed) = (Vec::new(), 0, 0, 0);
    let mut warnings = Vec::new();
    for (subject, frames) in &predictions.0 {
        if !truth.subjects.contains_key(subject) {
            warnings.push(format!("the truth has nothing for {subject}, which is not scored"));
        }
        for (&frame, it) in frames {
            let truth = truth.at(subject, frame);
            disputed += usize::from(truth.is_some() && it.claimed.is_some() && it.claimed != truth);
            match (truth, it.stage) {
                (Some(truth), Some(stage)) => {
                    scored.push(Scored { subject, frame, truth, stage, raw: it.raw })
                }
                (Some(_), None) => unanswered += 1,
                (None, _) => unlabelled += 1,
            }
        }
    }
    if disputed > 0 {
        warnings.push(format!("the column `true` differs from the truth file in {disputed} rows; the truth file is used"));
    }
    let subjects: Vec<&[Scored]> = scored.chunk_by(|a, b| a.subject == b.subject).collect();
    let answers: Vec<Vec<usize>> =
        subjects.iter().map(|it| it.iter().map(|it| it.stage).collect()).collect();
    let smoothed = |smooth: &dyn Fn(&[usize]) -> Vec<usize>| {
        share(
            answers
                .iter()
                .flat_map(|it| smooth(it))
                .zip(&scored)
                .map(|(stage, it)| stage == it.truth),
        )
    };
    let (count, is_right) = (stages.names().len(), |it: &Scored| it.stage == it.truth);
    let mut confusion = vec![vec![0; count]; count];
    scored.iter().for_each(|it| confusion[it.truth][it.stage] += 1);
    let of_stage = |(rank, name): (usize, &String)| {
        Some((name.clone(), share(scored.iter().filter(|it| it.truth == rank).map(is_right))?))
    };
    let of_subject =
        |it: &&[Scored]| Some((it[0].subject.to_owned(), share(it.iter().map(is_right))?));
    let errors = transition_errors(predictions, truth);
    let found: Vec<usize> = errors.iter().flatten().copied().collect();
    let (correct, asked) =
        (scored.iter().filter(|it| is_right(it)).count(), scored.len() + unanswered);
    let bisections: Vec<(usize, bool)> = answers.iter().map(|it| smoothing::bisect(it)).collect();
    Report {
        n: scored.len(),
        unanswered,
        unlabelled,
        correct,
        accuracy: share(scored.iter().map(is_right)),
        bounds: (asked > 0)
            .then(|| [correct, correct + unanswered].map(|it| it as f64 / asked as f64)),
        raw_accuracy: share(scored.iter().filter_map(|it| Some(it.raw? == it.truth))),
        adjacent: share(scored.iter().map(|it| it.stage.abs_diff(it.truth) <= 1)),
        per_stage: stages.names().iter().enumerate().filter_map(of_stage).collect(),
        per_embryo: subjects.iter().filter_map(of_subject).collect(),
        stages: stages.clone(),
        confusion,
        transition_mae: (!found.is_empty())
            .then(|| found.iter().sum::<usize>() as f64 / found.len() as f64),
        transitions_scored: found.len(),
        transitions_missed: errors.len() - found.len(),
        backward_steps: answers
            .iter()
            .flat_map(|it| it.windows(2))
            .filter(|it| it[1] < it[0])
            .count(),
        accuracy_viterbi: smoothed(&smoothing::viterbi),
        accuracy_isotonic: smoothed(&smoothing::isotonic),
        bisection_calls: bisections.iter().map(|it| it.0).sum(),
        bisection_same_labels: bisections.iter().all(|it| it.1),
        baselines: baselines::measure(&subjects, truth, others, stages),
        warnings,
    }
}

/// For each true stage among a subject's frames: how far the first frame with that answer is from
/// the first with that truth, or nothing if it was never the answer.
fn transition_errors(predictions: &Predictions, truth: &Truth) -> Vec<Option<usize>> {
    let mut errors = Vec::new();
    for (subject, frames) in &predictions.0 {
        let (mut truly, mut said) = (BTreeMap::new(), BTreeMap::new());
        for (&frame, prediction) in frames {
            truly.entry(truth.at(subject, frame)).or_insert(frame);
            said.entry(prediction.stage).or_insert(frame);
        }
        truly.remove(&None);
        errors.extend(truly.iter().map(|(stage, frame)| Some(said.get(stage)?.abs_diff(*frame))));
    }
    errors
}
