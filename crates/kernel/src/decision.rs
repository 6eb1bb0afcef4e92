use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::evidence::check;
use crate::{Admitted, Bank, Basis, ClaimId, Evidence, Finding, Observation, Role, SnapshotId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accept,
    Reject,
    Unknown,
}

/// Where one claim stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Holds,
    Fails,
    /// Its only evidence is about another snapshot.
    Stale,
    /// It has no admitted evidence.
    Unchecked,
}

/// One ground of a verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Reason {
    /// The bank has no required claim.
    NothingToCheck,
    AllHold {
        claims: usize,
    },
    Failed {
        claims: Vec<ClaimId>,
    },
    Stale {
        claims: Vec<ClaimId>,
    },
    Unchecked {
        claims: Vec<ClaimId>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub verdict: Verdict,
    pub basis: Basis,
    pub reasons: Vec<Reason>,
    /// The findings of the required claims that failed, each once, most important first.
    pub findings: Vec<Finding>,
}

impl Decision {
    /// Where a required claim of the bank stands.
    pub fn standing(&self, claim: &ClaimId) -> Standing {
        // Each list is in the bank's order, which is that of the ids.
        let has = |claims: &[ClaimId]| claims.binary_search(claim).is_ok();
        let found = self.reasons.iter().find_map(|reason| match reason {
            Reason::Failed { claims } if has(claims) => Some(Standing::Fails),
            Reason::Stale { claims } if has(claims) => Some(Standing::Stale),
            Reason::Unchecked { claims } if has(claims) => Some(Standing::Unchecked),
            Reason::NothingToCheck => Some(Standing::Unchecked),
            _ => None,
        });
        found.unwrap_or(Standing::Holds)
    }
}

/// Decides whether snapshot `current` meets the bank.
///
/// One failed required claim rejects. Acceptance needs at least one required claim, and every one
/// of them to hold on evidence about `current`. Anything else is unknown.
pub fn decide(bank: &Bank, evidence: &[Admitted], current: SnapshotId) -> Decision {
    let mut by_claim: BTreeMap<&ClaimId, Vec<&Evidence>> = BTreeMap::new();
    // Checked again, since the evidence may have been admitted to another bank.
    for item in evidence.iter().map(Admitted::evidence).filter(|item| check(bank, item).is_ok()) {
        by_claim.entry(&item.claim).or_default().push(item);
    }
    let settled: Vec<Settled> = bank
        .claims()
        .filter(|claim| claim.role == Role::Required)
        .map(|claim| settle(&claim.id, by_claim.remove(&claim.id).unwrap_or_default(), current))
        .collect();
    let having = |standing| settled.iter().filter(move |claim| claim.standing == standing);
    let ids = |standing| {
        let ids: Vec<ClaimId> = having(standing).map(|claim| claim.id.clone()).collect();
        (!ids.is_empty()).then_some(ids)
    };

    let mut reasons: Vec<Reason> = [
        settled.is_empty().then_some(Reason::NothingToCheck),
        ids(Standing::Fails).map(|claims| Reason::Failed { claims }),
        ids(Standing::Stale).map(|claims| Reason::Stale { claims }),
        ids(Standing::Unchecked).map(|claims| Reason::Unchecked { claims }),
    ]
    .into_iter()
    .flatten()
    .collect();
    let verdict = match reasons.first() {
        None => Verdict::Accept,
        Some(Reason::Failed { .. }) => Verdict::Reject,
        Some(_) => Verdict::Unknown,
    };
    if verdict == Verdict::Accept {
        reasons.push(Reason::AllHold { claims: settled.len() });
    }

    // A rejection rests on the claims that failed; any other verdict rests on them all.
    let basis = match verdict {
        Verdict::Reject => having(Standing::Fails).map(|claim| claim.basis).max(),
        Verdict::Accept | Verdict::Unknown => settled.iter().map(|claim| claim.basis).max(),
    };
    let findings: BTreeSet<&Finding> =
        settled.iter().flat_map(|claim| claim.findings.iter().copied()).collect();
    Decision {
        verdict,
        basis: basis.unwrap_or(Basis::Measured),
        reasons,
        findings: findings.into_iter().cloned().collect(),
    }
}

struct Settled<'a> {
    id: &'a ClaimId,
    standing: Standing,
    basis: Basis,
    findings: Vec<&'a Finding>,
}

/// Settles one claim on its fresh evidence. A measurement silences every judgement, and among
/// equals a failure wins, because a false accept is the worse fault.
fn settle<'a>(id: &'a ClaimId, evidence: Vec<&'a Evidence>, current: SnapshotId) -> Settled<'a> {
    let fresh = || evidence.iter().filter(|item| item.snapshot == current);
    let Some(basis) = fresh().map(|item| item.verifier.basis).min() else {
        let standing = if evidence.is_empty() { Standing::Unchecked } else { Standing::Stale };
        return Settled { id, standing, basis: Basis::Measured, findings: Vec::new() };
    };
    let findings: Vec<&Finding> = fresh()
        .filter(|item| item.verifier.basis == basis)
        .filter_map(|item| match &item.observation {
            Observation::Fails { finding } => Some(finding),
            Observation::Holds | Observation::Insufficient { .. } => None,
        })
        .collect();
    let standing = if findings.is_empty() { Standing::Holds } else { Standing::Fails };
    Settled { id, standing, basis, findings }
}
