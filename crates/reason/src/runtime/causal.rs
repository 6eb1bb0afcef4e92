//! Causal inferences: those that only restate their effect, and what the evidence says of the rest.

use std::collections::{BTreeMap, BTreeSet};

use veri_kernel::ClaimId;

use super::Setting;
use super::artifact::{Artifact, Assessment, Claim, Diagnostic, Pass, Strength};
use super::candidate::Inference;
use super::input::{CausalConclusion, CausalRecord, Relation};

/// In this method the premise is the effect, and the conclusion its cause.
const FIVE_WHYS: &str = "five_whys";
const FORWARD: &str = "causal_forward";

/// Words that say nothing about what happened.
const EMPTY_WORDS: &str = "a an the of in on at to for from by with and or is are was were be been \
                           has have had did does do it its this that there because due since as \
                           occurred happened";

/// Drops a Five Whys step whose cause is its effect in other words. The rule is narrow on purpose.
pub(super) fn drop_restatements(_: &Setting, artifact: &mut Artifact) {
    let words: BTreeMap<&ClaimId, _> =
        artifact.claims.iter().map(|it| (&it.id, content_words(&it.statement))).collect();
    let restates = |inference: &Inference| {
        let cause = &words[&inference.conclusion_claim_id];
        inference.method == FIVE_WHYS
            && inference.premise_claim_ids.iter().map(|id| &words[id]).any(|effect| {
                let shared = cause.intersection(effect).count();
                shared >= 2 && 3 * shared >= 2 * cause.len().min(effect.len())
            })
    };
    for inference in artifact.inferences.extract_if(.., |it| restates(it)) {
        let message = format!("{} is dropped: its cause only restates its effect", inference.id);
        let finding = Diagnostic::new(Pass::Restatement, Strength::Soft, "restatement", message);
        artifact.findings.push(Diagnostic { inferences: vec![inference.id], ..finding });
    }
}

fn content_words(statement: &str) -> BTreeSet<String> {
    // "Timed out", "time-out" and "timeout" are one word.
    let text = statement.to_lowercase().replace('-', " ");
    let words: Vec<&str> =
        text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let content = words
        .iter()
        .filter(|word| **word != "out" && !EMPTY_WORDS.split(' ').any(|it| it == **word));
    let stem = |word: &&str| {
        let bare = word.strip_suffix('s').unwrap_or(word);
        let shorter = ["out", "ure", "ing", "ed", "e"].iter().fold(bare, |word, ending| {
            word.strip_suffix(ending).filter(|it| it.len() >= 3).unwrap_or(word)
        });
        shorter.to_owned()
    };
    content.map(stem).collect()
}

/// What a causal inference asserts. The inner `None` is one that lacks a proposition.
pub(crate) fn relation(
    inference: &Inference,
    claims: &BTreeMap<&ClaimId, &Claim>,
) -> Option<Option<Relation>> {
    let conclusion = std::slice::from_ref(&inference.conclusion_claim_id);
    let (causes, effects) = match &*inference.method {
        FIVE_WHYS => (conclusion, &inference.premise_claim_ids[..]),
        FORWARD => (&inference.premise_claim_ids[..], conclusion),
        _ => return None,
    };
    let proposition = |id: &ClaimId| claims[id].proposition.clone();
    let effect = if let [only] = effects { proposition(only) } else { None };
    let causes = causes.iter().map(proposition).collect::<Option<_>>();
    Some(causes.zip(effect).map(|(causes, effect)| Relation { causes, effect }))
}

pub(super) fn inspect(setting: &Setting, artifact: &mut Artifact) {
    let (claims, mut assessments, mut findings) = (artifact.by_id(), Vec::new(), Vec::new());
    for inference in &artifact.inferences {
        let Some(relation) = relation(inference, &claims) else { continue };
        let (status, kind) = match &relation {
            Some(relation) => assess(relation, &setting.input.causal_evidence),
            None => ("unknown", Some("missing_proposition_binding")),
        };
        assessments.push(Assessment { pass: Pass::Causal, subject: inference.id.clone(), status });
        let strength = if status == "refuted" { Strength::Hard } else { Strength::Soft };
        findings.extend(kind.map(|kind| {
            let asserted = relation.map(|it| format!(" ({it})")).unwrap_or_default();
            let message = format!("{}{asserted}: {}", inference.id, kind.replace('_', " "));
            Diagnostic {
                inferences: vec![inference.id.clone()],
                ..Diagnostic::new(Pass::Causal, strength, kind, message)
            }
        }));
    }
    artifact.assessments.append(&mut assessments);
    artifact.findings.append(&mut findings);
}

fn assess(relation: &Relation, evidence: &[CausalRecord]) -> (&'static str, Option<&'static str>) {
    use CausalConclusion::{AssociationOnly, Refutes, Supports};
    let says = |conclusion, about: &dyn Fn(&Relation) -> bool| {
        evidence.iter().any(|it| it.conclusion == conclusion && about(&it.relation))
    };
    let exact = |it: &Relation| it == relation;
    let part =
        |it: &Relation| it.effect == relation.effect && it.causes.is_subset(&relation.causes);
    let reverse = |it: &Relation| {
        it.causes.contains(&relation.effect) && relation.causes.contains(&it.effect)
    };
    let doubt = match (says(Supports, &exact), says(Refutes, &exact)) {
        (true, true) => "conflicting_evidence",
        (false, true) => return ("refuted", Some("explicit_refutation")),
        (true, false) => return ("supported", None),
        _ if says(AssociationOnly, &exact) => "association_only",
        _ if says(Supports, &part) => "partial_support",
        _ if says(Supports, &reverse) => "direction_mismatch",
        _ => "missing_causal_evidence",
    };
    ("unknown", Some(doubt))
}
