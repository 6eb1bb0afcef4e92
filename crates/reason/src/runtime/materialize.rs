//! From a candidate to an artifact. Nothing that the candidate says of itself survives.

use std::collections::BTreeSet;

use veri_kernel::{ClaimId, Dependencies};

use super::artifact::{Artifact, Claim, Diagnostic, Pass, Strength};
use super::candidate::{Candidate, Inference, State};
use super::input::Input;

pub(super) fn materialize(input: &Input, candidate: &Candidate) -> Artifact {
    let mut artifact = Artifact::default();
    let note = |kind, message| Diagnostic::new(Pass::Candidate, Strength::Soft, kind, message);
    for field in candidate.other.keys() {
        let message = format!(
            "the candidate's {field:?} is ignored: it may propose only claims and inferences"
        );
        artifact.findings.push(note("ignored_field", message));
    }

    let known: BTreeSet<&String> = input.evidence.iter().map(|it| &it.id).collect();
    for (index, proposed) in candidate.claims.iter().enumerate() {
        let (evidence_ids, invented) =
            proposed.evidence_ids.iter().cloned().partition::<Vec<_>, _>(|id| known.contains(id));
        if !invented.is_empty() {
            let message =
                format!("claims[{index}] cites {invented:?}, which the input does not have");
            artifact.findings.push(Diagnostic {
                claims: vec![proposed.id.clone()],
                ..note("unknown_evidence", message)
            });
        }
        artifact.claims.push(Claim {
            id: proposed.id.clone(),
            state: State::Assumed,
            statement: proposed.statement.clone(),
            proposition: proposed.proposition.clone(),
            evidence_ids,
            proposed_state: proposed.proposed_state,
        });
    }

    let mut ids: BTreeSet<ClaimId> = candidate.claims.iter().map(|it| it.id.clone()).collect();
    let (mut dependencies, mut seen) = (Dependencies::default(), BTreeSet::new());
    for (index, inference) in candidate.inferences.iter().enumerate() {
        match admit(inference, &ids, &mut seen, &mut dependencies) {
            Ok(()) => artifact.inferences.push(inference.clone()),
            Err((kind, why)) => {
                let message = format!("inferences[{index}] ({}) is dropped: {why}", inference.id);
                artifact.findings.push(Diagnostic {
                    inferences: vec![inference.id.clone()],
                    ..note(kind, message)
                });
            }
        }
    }

    // A candidate cannot dodge a question by leaving it out.
    let mut stated: BTreeSet<_> = candidate.claims.iter().flat_map(|it| &it.proposition).collect();
    let mut names = (1..).map(|number| ClaimId::from(format!("hypothesis-{number}")));
    for hypothesis in input.hypotheses.iter().filter(|it| stated.insert(it)) {
        artifact.claims.extend(names.find(|id| ids.insert(id.clone())).map(|id| Claim {
            id,
            state: State::Assumed,
            statement: hypothesis.to_string(),
            proposition: Some(hypothesis.clone()),
            evidence_ids: Vec::new(),
            proposed_state: State::Assumed,
        }));
    }
    artifact.settle();
    artifact
}

fn admit<'a>(
    inference: &'a Inference,
    claims: &BTreeSet<ClaimId>,
    seen: &mut BTreeSet<&'a str>,
    dependencies: &mut Dependencies,
) -> Result<(), (&'static str, String)> {
    let Inference { id, premise_claim_ids: premises, conclusion_claim_id: conclusion, .. } =
        inference;
    if id.trim().is_empty() || !seen.insert(id) {
        return Err(("duplicate_inference", "its id is empty, or a duplicate".into()));
    }
    if premises.is_empty() {
        return Err(("inference_without_premise", "it has no premise".into()));
    }
    if let Some(missing) = premises.iter().chain([conclusion]).find(|id| !claims.contains(*id)) {
        return Err(("unknown_claim", format!("there is no claim {:?}", missing.as_str())));
    }
    let cyclic = |cycle| ("inference_cycle", format!("it closes the cycle {cycle}"));
    dependencies.add(conclusion, premises).map_err(cyclic)
}
