//! Which premises have nothing behind them.

use std::collections::BTreeSet;

use veri_kernel::ClaimId;

use super::Setting;
use super::artifact::{Artifact, Assessment, Claim, Diagnostic, Pass, Strength};
use super::candidate::State;

pub(super) fn inspect(setting: &Setting, artifact: &mut Artifact) {
    let (claims, granted) = (artifact.by_id(), BTreeSet::from_iter(&setting.input.assumptions));
    let is_granted =
        |claim: &Claim| claim.proposition.as_ref().is_some_and(|it| granted.contains(it));
    let firm = artifact.claims.iter().filter(|it| {
        it.state == State::Supported || is_granted(it) && it.state != State::Contradicted
    });
    let mut firm: BTreeSet<&ClaimId> = firm.map(|it| &it.id).collect();
    // A claim that was proposed as inferred is as firm as a chain that reaches the ground.
    let mut waiting: Vec<_> =
        artifact.inferences.iter().filter(|_| setting.policy.allows_derived_support()).collect();
    waiting.retain(|it| {
        let conclusion = claims[&it.conclusion_claim_id];
        conclusion.proposed_state == State::Inferred && conclusion.state != State::Contradicted
    });
    while let Some(index) =
        waiting.iter().position(|it| it.premise_claim_ids.iter().all(|id| firm.contains(id)))
    {
        firm.insert(&waiting.swap_remove(index).conclusion_claim_id);
    }

    // One entry for each distinct premise, with the claims that state it and the inferences that use it.
    let mut premises: Vec<(&Claim, BTreeSet<&ClaimId>, Vec<String>)> = Vec::new();
    for inference in &artifact.inferences {
        for claim in inference.premise_claim_ids.iter().map(|id| claims[id]) {
            let is_same = |it: &Claim| {
                it.id == claim.id || it.proposition.is_some() && it.proposition == claim.proposition
            };
            let index = premises.iter().position(|(it, ..)| is_same(it)).unwrap_or_else(|| {
                premises.push((claim, BTreeSet::new(), Vec::new()));
                premises.len() - 1
            });
            let (_, ids, uses) = &mut premises[index];
            ids.insert(&claim.id);
            uses.extend(Some(inference.id.clone()).filter(|id| uses.last() != Some(id)));
        }
    }

    let (mut assessments, mut findings) = (Vec::new(), Vec::new());
    for (claim, ids, inferences) in premises {
        let (status, fault) = match &claim.proposition {
            None => (
                "unbound",
                Some((Strength::Soft, "unbound_premise", "has no proposition to check")),
            ),
            Some(_) if claim.state == State::Supported => ("supported", None),
            Some(_) if is_granted(claim) => ("explicit_input_assumption", None),
            Some(_) if ids.is_subset(&firm) => ("derived", None),
            Some(_) => (
                "unsupported",
                Some((
                    Strength::Hard,
                    "unsupported_premise",
                    "is neither supported nor a stated assumption",
                )),
            ),
        };
        assessments.push(Assessment {
            pass: Pass::Assumption,
            subject: claim.id.to_string(),
            status,
        });
        findings.extend(fault.map(|(strength, kind, why)| Diagnostic {
            key: claim.proposition.as_ref().map(|it| it.key.clone()),
            claims: ids.into_iter().cloned().collect(),
            inferences,
            ..Diagnostic::new(
                Pass::Assumption,
                strength,
                kind,
                format!("the premise {} {why}", claim.id),
            )
        }));
    }
    artifact.assessments.append(&mut assessments);
    artifact.findings.append(&mut findings);
}
