use std::collections::BTreeMap;
use std::time::Duration;

use veri_kernel::{
    Bank, Basis, Claim, ClaimId, Decision, Evidence, Finding, Observation, Role, SnapshotId,
    Verdict, Verifier, admit, decide,
};
use veri_store::{Event, Limits, Recorder, Snapshot};

use crate::epochs::Failure;
use crate::{Attempt, Gate, Report, Task, feedback};

/// The wait before each further try of a verifier that could not run. Long enough for a crashed
/// browser or a dropped connection; a longer outage is what `resume` is for.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

const WITHIN_LIMITS: &str = "workspace.within_limits";

/// Admits what can be admitted, and decides on that.
pub fn judge(bank: &Bank, evidence: &[Evidence], snapshot: SnapshotId) -> Decision {
    let admitted: Vec<_> = evidence.iter().filter_map(|item| admit(bank, item).ok()).collect();
    decide(bank, &admitted, snapshot)
}

/// Verifies one snapshot and records the attempt.
pub(crate) async fn make(
    gate: &Gate<'_>,
    number: u32,
    snapshot: SnapshotId,
) -> Result<(), Failure> {
    let recorder = gate.recorder;
    let snapshot = Snapshot::load(recorder.blobs(), snapshot)?;
    let mut bank = latest_bank(recorder)?;
    let report = match past_a_limit(&snapshot) {
        Some(finding) => about_limits(&snapshot, Observation::Fails { finding }),
        None => observe(gate, number, &snapshot, &bank).await?,
    };
    let new_claims = bank.extend(report.claims)?;
    let decision = judge(&bank, &report.evidence, snapshot.id());

    let mut pictures = BTreeMap::new();
    for (name, png) in report.pictures {
        pictures.insert(name, recorder.put_exact(&png)?);
    }
    let mut exhibits = BTreeMap::new();
    for (title, exhibit) in report.exhibits {
        exhibits.insert(title, recorder.put_json(&exhibit)?);
    }
    let rejected = decision.verdict == Verdict::Reject && !report.confidential;
    Ok(recorder.append(Event::Attempt(veri_store::Attempt {
        number,
        snapshot: snapshot.id(),
        bank: recorder.put_json(&bank)?,
        new_claims,
        evidence: recorder.put_json(&report.evidence)?,
        pictures,
        exhibits,
        notes: report.notes,
        doubts: doubts(&report.evidence),
        feedback: rejected.then(|| feedback::write(&decision.findings, &snapshot.skipped())),
        decision,
    }))?)
}

fn doubts(evidence: &[Evidence]) -> Vec<String> {
    let reasons = evidence.iter().filter_map(|item| match &item.observation {
        Observation::Insufficient { reason } => Some(reason.clone()),
        Observation::Holds | Observation::Fails { .. } => None,
    });
    reasons.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn latest_bank(recorder: &Recorder) -> Result<Bank, Failure> {
    let bank = recorder.events().into_iter().rev().find_map(|event| match event {
        Event::Attempt(attempt) => Some(attempt.bank),
        _ => None,
    });
    Ok(bank.map(|bank| recorder.blobs().get_json(bank)).transpose()?.unwrap_or_default())
}

/// The task's report, with the gate's own claim settled if the bank has it.
async fn observe(
    &Gate { task, recorder, profiles, .. }: &Gate<'_>,
    number: u32,
    snapshot: &Snapshot,
    bank: &Bank,
) -> Result<Report, Failure> {
    let own = ClaimId::from(WITHIN_LIMITS);
    let theirs: Vec<Claim> = bank.claims().filter(|claim| claim.id != own).cloned().collect();
    let attempt = Attempt { number, snapshot, bank: &Bank::try_from(theirs)?, recorder, profiles };
    let mut report = verify(task, attempt).await?;
    // Alone, the gate's claim would accept a snapshot that nothing has checked.
    let checked = attempt.bank.claims().chain(&report.claims).any(|it| it.role == Role::Required);
    if checked && bank.get(&own).is_some() {
        report.evidence.extend(about_limits(snapshot, Observation::Holds).evidence);
    }
    Ok(report)
}

async fn verify(task: &dyn Task, attempt: Attempt<'_>) -> Result<Report, Failure> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let error = match task.verify(attempt).await {
            Ok(report) => return Ok(report),
            Err(error) => error,
        };
        let event =
            Event::VerifierUnavailable { attempt: attempt.number, error: error.to_string() };
        attempt.recorder.append(event)?;
        tokio::time::sleep(pauses.next().ok_or(error)?).await;
    }
}

/// A snapshot that a limit cut short is not what the agent made, so it is not verified.
fn past_a_limit(snapshot: &Snapshot) -> Option<Finding> {
    let (path, cause) = snapshot.skipped().into_iter().find(|(_, cause)| cause.is_limit())?;
    let Limits { file_bytes, total_bytes, items, depth } = Limits::DEFAULT;
    let message = format!(
        "The workspace cannot be checked at {path:?}: {cause}. It may hold {items} files and \
         folders, {depth} deep, of {} MiB each and {} MiB in all. Delete what the result does \
         not need.",
        file_bytes >> 20,
        total_bytes >> 20,
    );
    Some(Finding::new("workspace_too_large", message))
}

fn about_limits(snapshot: &Snapshot, observation: Observation) -> Report {
    let verifier = Verifier::new("workspace", Basis::Measured);
    let claim = Claim::new(WITHIN_LIMITS, "The workspace fits in a snapshot.", verifier.id.clone());
    let evidence = verifier.report(claim.id.clone(), snapshot.id(), [], observation);
    Report { claims: vec![claim], evidence: vec![evidence], ..Report::default() }
}
