//! What can be scored with no picture at all. A model that does not beat these has shown nothing.

use serde::Serialize;

use super::Truth;
use super::metrics::{Scored, share};
use super::truth::Onsets;
use crate::Stages;

#[derive(Clone, Debug, Serialize)]
pub struct Baselines {
    pub commonest: Baseline,
    pub durations: Baseline,
}

/// Measured on the same frames as the model.
#[derive(Clone, Debug, Serialize)]
pub struct Baseline {
    pub accuracy: Option<f64>,
    /// The truth that it is given, which the model is not.
    pub given: String,
}

pub(crate) fn measure(
    subjects: &[&[Scored]],
    truth: &Truth,
    others: &Truth,
    stages: &Stages,
) -> Baselines {
    let frames = || subjects.iter().copied().flatten();
    let count = |rank: &usize| frames().filter(|it| it.truth == *rank).count();
    let rank = (0..stages.names().len()).rev().max_by_key(count).unwrap_or(0);
    let commonest = Baseline {
        accuracy: share(frames().map(|it| it.truth == rank)),
        given: format!("which stage is commonest in the scored frames ({})", stages.names()[rank]),
    };
    let hits: Option<Vec<Vec<bool>>> =
        subjects.iter().map(|it| by_durations(it, truth, others, stages)).collect();
    let given = match hits {
        Some(_) => {
            "each subject's true stage at its first scored frame, when that stage began, and the other subjects' mean durations"
        }
        None => "nothing: the truth has no other subject to take durations from",
    };
    let durations =
        Baseline { accuracy: hits.and_then(|hits| share(hits.concat())), given: given.into() };
    Baselines { commonest, durations }
}

/// Starts the clock at the true onset of the first scored stage, and lets each stage last as long
/// as it did on average in the others.
fn by_durations(
    frames: &[Scored],
    truth: &Truth,
    others: &Truth,
    stages: &Stages,
) -> Option<Vec<bool>> {
    let first = frames.first()?;
    let own = truth.subjects.get(first.subject)?;
    // Another recording may use the same name for another subject.
    let others =
        others.subjects.iter().filter(|(name, onsets)| *name != first.subject || *onsets != own);
    let others: Vec<&Onsets> =
        others.map(|(_, onsets)| onsets).filter(|it| !it.is_empty()).collect();
    if others.is_empty() {
        return None;
    }
    let (mut rank, mut end) = (first.truth, own[&first.truth] as f64);
    end += mean_duration(&others, rank);
    let hit = |it: &Scored| {
        while it.frame as f64 >= end && rank + 1 < stages.names().len() {
            rank += 1;
            end += mean_duration(&others, rank);
        }
        rank == it.truth
    };
    Some(frames.iter().map(hit).collect())
}

/// In frames. A stage that a subject skipped took none, and one that nobody left never ends.
fn mean_duration(subjects: &[&Onsets], rank: usize) -> f64 {
    let duration = |onsets: &&Onsets| {
        onsets.range(..=rank).next()?;
        let next = onsets.range(rank + 1..).next()?.1;
        Some(onsets.get(&rank).map_or(0, |onset| next - onset))
    };
    let durations: Vec<usize> = subjects.iter().filter_map(duration).collect();
    if durations.is_empty() {
        f64::INFINITY
    } else {
        durations.iter().sum::<usize>() as f64 / durations.len() as f64
    }
}
