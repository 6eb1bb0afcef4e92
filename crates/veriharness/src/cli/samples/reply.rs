//! What is said of one sample.

use serde::Serialize;
use veri_error::Error;
use veri_kernel::{Basis, Decision, Finding, Verdict};
use veri_page::PageSample;
use veri_store::{Attempt, Proof, Review, RunId, VerifierResult};

/// The fields that `veri check --json` has too, and the reward.
#[derive(Serialize)]
pub(super) struct Checked {
    verdict: Verdict,
    basis: Basis,
    verifiers: Vec<VerifierResult>,
    findings: Vec<Finding>,
    review: Vec<Review>,
    proof: Proof,
    notes: Vec<String>,
    similarity: Option<f64>,
    reward: f64,
    id: Option<RunId>,
}

impl Checked {
    pub(super) fn of_page(sample: PageSample) -> Self {
        let PageSample { decision, review, similarity, reward, run } = sample;
        let Decision { verdict, basis, findings, .. } = decision;
        Self {
            verdict,
            basis,
            verifiers: vec![VerifierResult {
                name: "page".into(),
                verdict,
                basis,
                waits_for: None,
            }],
            findings,
            review,
            proof: Proof::new(),
            notes: Vec::new(),
            similarity: Some(similarity),
            reward,
            id: run,
        }
    }

    pub(super) fn of_code(attempt: Attempt, id: Option<RunId>) -> Self {
        let Attempt { decision, verifiers, review, proof, notes, .. } = attempt;
        let Decision { verdict, basis, findings, .. } = decision;
        let (similarity, reward) = (None, f64::from(verdict == Verdict::Accept));
        Self { verdict, basis, verifiers, findings, review, proof, notes, similarity, reward, id }
    }
}

/// Why a sample has no verdict.
#[derive(Serialize)]
#[serde(tag = "kind", content = "message", rename_all = "snake_case")]
pub(super) enum Failure {
    /// No sample could be checked with these settings.
    Settings(String),
    /// Its screenshot or its project cannot be used.
    Input(String),
    Infrastructure(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.is_bad_input() {
            true => Self::Input(error.to_string()),
            false => Self::Infrastructure(error.to_string()),
        }
    }
}
