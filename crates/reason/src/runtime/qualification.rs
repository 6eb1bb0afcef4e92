//! Whether a fact applies at the time, in the scope and with the authority that are required.

use std::collections::BTreeSet;

use super::Setting;
use super::artifact::{Artifact, Assessment, Diagnostic, Pass, Strength};
use super::input::{Authority, Coverage, Facts, Input, Metadata, Record, Requirement, Scope};

type Shortfall = (Strength, &'static str);

pub(crate) fn shortfalls(
    metadata: &Metadata,
    requirement: &Requirement,
    authority: &Authority,
) -> Vec<Shortfall> {
    let time = requirement.as_of_unix_seconds.and_then(|now| {
        let ends = metadata
            .temporal
            .map(|it| (it.effective_from_unix_seconds, it.effective_until_unix_seconds));
        match ends {
            None | Some((None, None)) => Some((Strength::Soft, "missing_temporal_metadata")),
            Some((Some(from), _)) if now < from => Some((Strength::Hard, "not_yet_valid")),
            Some((_, Some(until))) if now > until => Some((Strength::Hard, "stale")),
            Some(_) => None,
        }
    });
    let scope = requirement.scope.iter().flat_map(|wanted| scope(metadata.scope.as_ref(), wanted));
    let rank = requirement.minimum_authority_class.as_ref().and_then(|least| {
        let Some(class) = &metadata.provenance_class else {
            return Some((Strength::Soft, "missing_provenance_metadata"));
        };
        match authority.ranks.get(class).zip(authority.ranks.get(least)) {
            None => Some((Strength::Soft, "unknown_provenance_class")),
            Some((rank, least)) => {
                (rank < least).then_some((Strength::Hard, "insufficient_authority"))
            }
        }
    });
    time.into_iter().chain(scope).chain(rank).collect()
}

fn scope(covered: Option<&Scope>, wanted: &Scope) -> BTreeSet<Shortfall> {
    let shortfall = |(dimension, wanted): (&String, &Coverage)| match (
        covered.and_then(|it| it.get(dimension)),
        wanted,
    ) {
        (None, _) => Some((Strength::Soft, "missing_scope_metadata")),
        (Some(Coverage::Any), _) => None,
        (Some(Coverage::Values { values }), Coverage::Values { values: wanted })
            if wanted.is_subset(values) =>
        {
            None
        }
        (Some(Coverage::Values { values }), Coverage::Values { values: wanted })
            if wanted.is_disjoint(values) =>
        {
            Some((Strength::Hard, "scope_mismatch"))
        }
        _ => Some((Strength::Hard, "scope_expansion")),
    };
    wanted.iter().filter_map(shortfall).collect()
}

/// The evidence about `key` that meets every one of `requirements`, with its value.
pub(crate) fn qualified<'a>(
    input: &Input,
    facts: &Facts<'a>,
    key: &str,
    requirements: &[&Requirement],
) -> Vec<(&'a Record, &'a str)> {
    let meets = |record: &Record| {
        requirements
            .iter()
            .all(|it| shortfalls(&record.metadata, it, &input.authority_policy).is_empty())
    };
    facts.get(key).into_iter().flatten().copied().filter(|(record, _)| meets(record)).collect()
}

pub(super) fn assess(Setting { input, facts, .. }: &Setting, artifact: &mut Artifact) {
    for requirement in &input.evidence_requirements {
        let key = &requirement.proposition.key;
        let mut report = |strength, kind, message| {
            let finding = Diagnostic::new(Pass::Qualification, strength, kind, message);
            artifact.findings.push(Diagnostic { key: Some(key.clone()), ..finding });
        };
        let mut values = BTreeSet::<&&str>::new();
        for (record, value) in facts.get(&**key).into_iter().flatten() {
            let shortfalls = shortfalls(&record.metadata, requirement, &input.authority_policy);
            let status = match shortfalls.iter().map(|(strength, _)| strength).min() {
                Some(Strength::Hard) => "disqualified",
                Some(Strength::Soft) => "unknown",
                None => "qualified",
            };
            values.extend(shortfalls.is_empty().then_some(value));
            for (strength, kind) in shortfalls {
                report(
                    strength,
                    kind,
                    format!("{} does not count for {key}: {}", record.id, kind.replace('_', " ")),
                );
            }
            let subject = format!("{} for {key}", record.id);
            artifact.assessments.push(Assessment { pass: Pass::Qualification, subject, status });
        }
        if values.len() > 1 {
            let message = format!("the evidence that qualifies for {key} disagrees: {values:?}");
            report(Strength::Hard, "conflicting_qualified_evidence", message);
        }
    }
}
