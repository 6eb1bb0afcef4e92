//! How candidates are ordered. It reads only what the gate recorded, and runs no evaluator.

use std::cmp::Reverse;

use veri_error::Result;
use veri_kernel::Verdict;
use veri_store::{Attempt, Exhibit, Outcome, Run};

/// How far a candidate's result got, from the worst to the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// The agent changed nothing, gave up or spent its budget.
    #[default]
    NoResult,
    Rejected,
    Unknown,
    Accepted,
}

/// The greater is the better. The first field that differs decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Merit {
    standing: Standing,
    rejecting_verifiers: Reverse<usize>,
    /// Not the amount of proof, which an agent could raise by repeating a test.
    has_proof: bool,
    /// It comes before the findings, since a blank page has few of those.
    closeness: Option<u16>,
    findings_and_reviews: Reverse<usize>,
    unrun_lines: Reverse<usize>,
    epochs: Reverse<u32>,
    /// The same for all candidates. It only words the reason.
    changes_project: bool,
}

impl Merit {
    /// `None` for a run that cannot be chosen. The run need not have recorded `outcome` yet.
    pub(super) fn of(run: &Run, outcome: Option<Outcome>) -> Result<Option<Self>> {
        let summary = run.summary()?;
        let last = summary.attempts.last();
        let is_idle = summary.review.iter().any(|it| it.kind == "no_change");
        let (standing, attempt) = match outcome {
            None | Some(Outcome::Cancelled | Outcome::InfrastructureFailure) => return Ok(None),
            Some(Outcome::Accepted) => (Standing::Accepted, last),
            Some(Outcome::Unknown) if !is_idle => (Standing::Unknown, last),
            Some(Outcome::Exhausted) => (Standing::Rejected, summary.better_attempt().or(last)),
            Some(_) => (Standing::NoResult, None),
        };
        let Some(attempt) = attempt else { return Ok(Some(Self::default())) };
        let rejecting = attempt.verifiers.iter().filter(|it| it.verdict == Verdict::Reject);
        Ok(Some(Self {
            standing,
            rejecting_verifiers: Reverse(rejecting.count()),
            has_proof: !attempt.proof.is_empty(),
            closeness: attempt.closeness,
            findings_and_reviews: Reverse(attempt.decision.findings.len() + attempt.review.len()),
            unrun_lines: Reverse(unrun_lines(run, attempt)?),
            epochs: Reverse(summary.epochs),
            changes_project: summary.changes_project,
        }))
    }

    /// What puts this one ahead of the next best. It completes "It was chosen since".
    pub(super) fn lead(&self, next: Option<&Self>) -> &'static str {
        let Some(next) = next else { return "no other finished" };
        if self.standing != next.standing {
            match self.standing {
                Standing::Accepted => "no other was accepted",
                Standing::Unknown => "the others were rejected or have no result",
                Standing::Rejected | Standing::NoResult => "no other has a result",
            }
        } else if self.rejecting_verifiers != next.rejecting_verifiers {
            "fewer verifiers rejected it"
        } else if self.has_proof != next.has_proof {
            "it has proof of its change"
        } else if self.closeness != next.closeness && self.changes_project {
            "it is closer to passing its checks"
        } else if self.closeness != next.closeness {
            "it is closer to the screenshot"
        } else if self.findings_and_reviews != next.findings_and_reviews {
            "it leaves less to repair or review"
        } else if self.unrun_lines != next.unrun_lines {
            "it has fewer changed lines that no test ran"
        } else if self.epochs != next.epochs {
            "it took fewer epochs"
        } else {
            "it is the first of those with equal evidence"
        }
    }
}

/// The changed lines that no test ran.
fn unrun_lines(run: &Run, attempt: &Attempt) -> Result<usize> {
    let Some(blob) = attempt.exhibits.get(veri_gate::CHANGE) else { return Ok(0) };
    Ok(match run.store().blobs().get_json(*blob)? {
        Exhibit::Diff { unrun, .. } => unrun.values().map(Vec::len).sum(),
        _ => 0,
    })
}
