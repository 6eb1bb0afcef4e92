//! A run that is one of several on the same task delivers its result only if it was chosen.

use serde::{Deserialize, Serialize};
use veri_store::{Recorder, Run, RunId, StoreError};

/// The names of the two steps. They and their data are a stored format.
const CANDIDACY: &str = "candidacy";
const CHOICE: &str = "choice";

/// A run's place among the candidates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidacy {
    /// From 1.
    pub number: usize,
    /// All the candidates in order, this one included.
    pub runs: Vec<RunId>,
}

/// Which candidate the user gets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// The chosen candidate's, from 1.
    pub number: usize,
    /// It completes "It was chosen since".
    pub why: String,
}

impl Candidacy {
    /// `None` for a run that is no candidate.
    pub fn of(run: &Run) -> Result<Option<Self>, StoreError> {
        Ok(run.steps(CANDIDACY)?.pop())
    }

    pub fn record(&self, recorder: &Recorder) -> Result<(), StoreError> {
        match recorder.steps::<Self>(CANDIDACY)?.last() == Some(self) {
            true => Ok(()),
            false => recorder.step(CANDIDACY, self, None),
        }
    }
}

impl Choice {
    /// `None` for a run that ended before the choice was made.
    pub fn of(run: &Run) -> Result<Option<Self>, StoreError> {
        Ok(run.steps(CHOICE)?.pop())
    }

    pub fn record(&self, recorder: &Recorder) -> Result<(), StoreError> {
        recorder.step(CHOICE, self, None)
    }
}

/// Whether a run's result may reach the user's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selection {
    /// The run was chosen, or is no candidate.
    Delivered,
    PassedOver,
    /// The candidates were interrupted before the choice.
    Undecided,
}

impl Selection {
    pub(crate) fn of(recorder: &Recorder) -> Result<Self, StoreError> {
        let candidacy = recorder.steps::<Candidacy>(CANDIDACY)?.pop();
        Ok(match (candidacy, recorder.steps::<Choice>(CHOICE)?.pop()) {
            (None, _) => Self::Delivered,
            (Some(own), Some(choice)) if own.number == choice.number => Self::Delivered,
            (Some(_), Some(_)) => Self::PassedOver,
            (Some(_), None) => Self::Undecided,
        })
    }
}
