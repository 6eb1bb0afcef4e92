//! The verifier of structured facts, and the diagnostic that says how a claim conflicts with them.

use std::collections::BTreeSet;

use super::Setting;
use super::artifact::{Artifact, Conclusion, Diagnostic, Pass, Receipt, Strength};
use super::candidate::State;
use super::input::{Proposition, Requirement};
use super::need::Need;
use super::qualification::qualified;

pub(crate) const VERIFIER: &str = "structured_facts";
/// Items of evidence that one receipt names. Thousands that agree say no more than these.
const MOST_CITED: usize = 100;

/// Looks in all the evidence, whatever the candidate cited. Under a requirement, evidence that
/// disagrees with itself settles nothing.
pub(super) fn receipt(
    setting: &Setting,
    proposition: &Proposition,
    more: &[Requirement],
) -> Option<Receipt> {
    let requirements: Vec<_> = setting.input.requirements(&proposition.key).chain(more).collect();
    let mut found = qualified(setting.input, &setting.facts, &proposition.key, &requirements);
    let first = found.first()?.1;
    if !requirements.is_empty() && found.iter().any(|(_, value)| *value != first) {
        return None;
    }
    found.sort_by_key(|(_, value)| *value == proposition.value);
    Some(Receipt {
        verifier: VERIFIER.into(),
        proposition: proposition.clone(),
        conclusion: if found[0].1 == proposition.value {
            Conclusion::Supported
        } else {
            Conclusion::Contradicted
        },
        evidence_ids: found.iter().take(MOST_CITED).map(|(record, _)| record.id.clone()).collect(),
    })
}

pub(super) fn verify(setting: &Setting, artifact: &mut Artifact) {
    let stated: BTreeSet<&Proposition> =
        artifact.claims.iter().flat_map(|it| &it.proposition).collect();
    // Where a trusted verifier is required, facts can still refute, but cannot support.
    let suffices = |it: &Receipt| {
        it.conclusion == Conclusion::Contradicted
            || setting.need(&it.proposition.key) < Need::TrustedVerificationRequired
    };
    let own = stated.iter().flat_map(|it| receipt(setting, it, &[])).filter(suffices);
    let external = setting.receipts.iter().filter(|it| stated.contains(&it.proposition)).cloned();
    artifact.receipts = own.chain(external).collect();
    artifact.settle();
}

pub(super) fn conflicts(setting: &Setting, artifact: &mut Artifact) {
    for claim in artifact.claims.iter().filter(|it| it.state == State::Contradicted) {
        let Some(proposition @ Proposition { key, value }) = &claim.proposition else { continue };
        let requirements: Vec<_> = setting.input.requirements(key).collect();
        let found = qualified(setting.input, &setting.facts, key, &requirements);
        let (kind, why) = match found.iter().find(|(_, other)| other != value) {
            None => ("refuted", "a trusted verifier refutes it".into()),
            Some((record, other)) => {
                let disagrees = found.iter().any(|(_, it)| it != other);
                let kind = if disagrees { "contradiction" } else { "counterexample" };
                (kind, format!("{} ({}) has {other}", record.id, record.source))
            }
        };
        let message = format!("{} says {proposition}, but {why}", claim.id);
        let finding = Diagnostic::new(Pass::Conflict, Strength::Hard, kind, message);
        artifact.findings.push(Diagnostic {
            key: Some(key.clone()),
            claims: vec![claim.id.clone()],
            ..finding
        });
    }
}
