//! The one route to a verdict: each verifier observes a snapshot, and the kernel decides.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use veri_checkout::Checkout;
use veri_error::{Error, Result};
use veri_kernel::{
    Bank, Basis, Decision, Evidence, Finding, Observation, Role, SnapshotId, Verdict, admit, decide,
};
use veri_store::{Attempt, Event, Exhibit, Recorder, Review, Snapshot, VerifierResult};

use crate::guard::{self, WORKSPACE};
use crate::observations::claims_of;
use crate::proof::{self, PROOF, Shown};
use crate::{EarlierAttempt, Expect, Gate, Observations, Subject, Verifier, feedback};

/// The wait before each further try of a verifier that could not run. Long enough for a crashed
/// browser or a dropped connection; a longer outage is what `resume` is for.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

/// The title of the exhibit that has a change to a project as a diff.
pub const CHANGE: &str = "Change";

/// The claim that the gate makes for a verifier that made none.
const GIVES_EVIDENCE: (&str, &str) = ("gives-evidence", "The verifier has checked something.");

/// Admits what can be admitted, and decides on that.
pub fn judge(bank: &Bank, evidence: &[Evidence], snapshot: SnapshotId) -> Decision {
    let admitted: Vec<_> = evidence.iter().filter_map(|item| admit(bank, item).ok()).collect();
    decide(bank, &admitted, snapshot)
}

/// One snapshot to examine, and what is known of how it came about.
pub(crate) struct Occasion<'a> {
    pub(crate) number: u32,
    pub(crate) snapshot: &'a Snapshot,
    /// The project whose original the snapshot is measured from.
    pub(crate) project: Option<&'a Checkout>,
    /// Whether the snapshot is of the agent's workspace as that now stands.
    pub(crate) is_of_workspace: bool,
    /// How the agent was stopped at a cap, if it was.
    pub(crate) over_cap: Option<&'a str>,
    /// Absent, not even a change is required.
    pub(crate) expect: Option<Expect>,
    pub(crate) bank: Bank,
    pub(crate) earlier: &'a [EarlierAttempt],
}

impl Gate<'_> {
    /// The result is not yet in the run's events, though its blobs are stored.
    pub(crate) async fn examine(&self, occasion: Occasion<'_>) -> Result<Attempt> {
        let Occasion { number, snapshot, project, mut bank, earlier, .. } = occasion;
        let (task, recorder) = (self.task, self.recorder);
        let workspace = task.project().map(|it| &it.workspace).filter(|_| occasion.is_of_workspace);
        let left_out =
            workspace.map(|it| it.left_out(recorder.run())).transpose()?.unwrap_or_default();
        let subject = |name: &str, bank: &Bank| {
            let mut claims = claims_of(name, bank);
            claims.retain(|claim| claim.id.as_str() != GIVES_EVIDENCE.0);
            Subject {
                number,
                snapshot,
                project,
                recorder,
                claims,
                name: name.into(),
                stage: task.stage(),
                request: &task.request,
                left_out: &left_out,
                expect: occasion.expect.unwrap_or_default(),
                earlier: earlier.iter().map(|it| it.for_verifier(name)).collect(),
                profiles: self.profiles,
                sandbox: self.sandbox,
                files: &task.files,
            }
        };

        let mut own = Observations::new(WORKSPACE, Basis::Measured, snapshot.id());
        let cut_short = guard::cut_short(snapshot, occasion.over_cap);
        let members = if cut_short.is_some() { Vec::new() } else { task.suite.in_order()? };
        // Alone, the gate's own claims would accept a snapshot that nothing has checked.
        if cut_short.is_some() || !members.is_empty() {
            let subject = subject(WORKSPACE, &bank);
            if cut_short.is_some()
                || subject.claims.iter().any(|it| it.id.as_str() == "within-limits")
            {
                guard::within_limits(&mut own, cut_short);
            }
            if let Some(workspace) = workspace {
                guard::whole_change(&subject, workspace.has_new_stash(recorder.run()), &mut own);
            }
            for guard in task.suite.guards() {
                own = self.observe(&**guard, &subject, own).await?;
            }
        }
        let mut tally = Tally::default();
        tally.add(WORKSPACE, Basis::Measured, own, &mut bank, snapshot.id(), recorder)?;
        tally.drop_if_silent(WORKSPACE);

        let has_members = !members.is_empty();
        for member in members {
            let (name, basis) = (&member.description.name, member.description.basis);
            let blocks =
                |it: &&VerifierResult| it.verdict == Verdict::Reject || it.waits_for.is_some();
            let mut awaited =
                tally.verifiers.iter().filter(|it| member.description.after.contains(&it.name));
            if let Some(waits_for) = awaited.find(blocks).map(|it| it.name.clone()) {
                tally.verifiers.push(VerifierResult {
                    name: name.clone(),
                    verdict: Verdict::Unknown,
                    basis,
                    waits_for: Some(waits_for),
                });
                continue;
            }
            let (subject, blank) =
                (subject(name, &bank), Observations::new(name, basis, snapshot.id()));
            let mut seen = self.observe(&*member.verifier, &subject, blank).await?;
            let (id, statement) = GIVES_EVIDENCE;
            seen.set_sources([]);
            if !seen.claims.iter().any(|claim| claim.role == Role::Required) {
                seen.unknown(
                    id,
                    statement,
                    "no_evidence",
                    format!("the verifier {name} checked nothing"),
                );
            } else if claims_of(name, &bank).iter().any(|claim| claim.id.as_str() == id) {
                seen.holds(id, statement);
            }
            if member.description.is_hidden {
                seen.feedback_pictures.clear();
            }
            tally.add(name, basis, seen, &mut bank, snapshot.id(), recorder)?;
        }
        // After a rejection, verifiers have stopped before they looked for proof.
        if has_members
            && occasion.expect.is_some()
            && tally.verifiers.iter().all(|it| it.verdict != Verdict::Reject)
        {
            let mut seen = Observations::new(PROOF, Basis::Measured, snapshot.id());
            let shown = Shown {
                has_proof: !tally.proof.is_empty(),
                shortfalls: &tally.shortfalls,
                awaits_person: tally.review.len() > tally.requests.len(),
            };
            proof::demand(
                &subject(PROOF, &bank),
                shown,
                occasion.is_of_workspace,
                task.asks_for_proof(),
                &mut seen,
            )?;
            tally.add(PROOF, Basis::Measured, seen, &mut bank, snapshot.id(), recorder)?;
            tally.drop_if_silent(PROOF);
        }
        if let Some(project) = project {
            let mut diff = project.diff(&project.changes(snapshot))?;
            if let Exhibit::Diff { unrun, .. } = &mut diff {
                *unrun = std::mem::take(&mut tally.unrun);
            }
            tally.exhibits.insert(CHANGE.into(), recorder.put_json(&diff)?);
        }

        let decision = judge(&bank, &tally.evidence, snapshot.id());
        let hidden: BTreeSet<&String> =
            task.suite.descriptions().filter(|it| it.is_hidden).map(|it| &it.name).collect();
        let open =
            if decision.verdict == Verdict::Unknown { &tally.requests } else { &decision.findings };
        let told: Vec<&Finding> = open.iter().filter(|it| !hidden.contains(&it.verifier)).collect();
        let names_verifiers = task.suite.descriptions().filter(|it| !it.is_hidden).count() > 1;
        let feedback = (!told.is_empty())
            .then(|| feedback::write(&told, names_verifiers, &snapshot.skipped()));
        let (closeness, feedback_pictures) = (tally.closeness, tally.feedback_pictures.clone());
        let Tally {
            new_claims,
            evidence,
            pictures,
            exhibits,
            notes,
            verifiers,
            mut review,
            proof,
            ..
        } = tally;
        // A rejection says what to do, and what could not be told then is beside the point.
        review.retain(|_| decision.verdict == Verdict::Unknown);
        Ok(Attempt {
            snapshot: snapshot.id(),
            bank: recorder.put_json(&bank)?,
            doubts: doubts(&evidence),
            evidence: recorder.put_json(&evidence)?,
            number,
            new_claims,
            pictures,
            exhibits,
            notes,
            decision,
            verifiers,
            review,
            proof,
            closeness,
            feedback_pictures,
            feedback,
        })
    }

    /// Has one verifier add to `start`. Only this verifier is tried again.
    async fn observe(
        &self,
        verifier: &dyn Verifier,
        subject: &Subject<'_>,
        start: Observations,
    ) -> Result<Observations> {
        let (name, mut pauses) = (&subject.name, PAUSES.into_iter());
        loop {
            let mut seen = start.clone();
            let error = match verifier.observe(subject, &mut seen).await {
                Ok(()) => return Ok(seen),
                Err(error) if error.is_bad_input() => return Err(error),
                Err(error) => error,
            };
            let (attempt, verifier) = (subject.number, name.to_owned());
            self.recorder.append(Event::VerifierUnavailable {
                attempt,
                verifier,
                error: error.to_string(),
            })?;
            let failed = || Error {
                message: format!("the check could not run ({name}): {}", error.message),
                ..error
            };
            tokio::time::sleep(pauses.next().ok_or_else(failed)?).await;
        }
    }
}

/// What the verifiers have reported so far.
#[derive(Default)]
struct Tally {
    new_claims: Vec<veri_kernel::ClaimId>,
    evidence: Vec<Evidence>,
    pictures: BTreeMap<String, veri_kernel::Digest>,
    exhibits: BTreeMap<String, veri_kernel::Digest>,
    notes: Vec<String>,
    verifiers: Vec<VerifierResult>,
    review: Vec<Review>,
    proof: veri_store::Proof,
    shortfalls: Vec<String>,
    /// What the agent could do about the unknowns.
    requests: Vec<Finding>,
    unrun: BTreeMap<String, Vec<usize>>,
    /// The least of the verifiers'.
    closeness: Option<u16>,
    feedback_pictures: Vec<String>,
}

impl Tally {
    /// The gate's own names are only listed when they object.
    fn drop_if_silent(&mut self, name: &str) {
        let has_review = self.review.iter().any(|review| review.verifier == name);
        self.verifiers.retain(|it| it.name != name || it.verdict == Verdict::Reject || has_review);
    }

    fn add(
        &mut self,
        name: &str,
        basis: Basis,
        mut seen: Observations,
        bank: &mut Bank,
        snapshot: SnapshotId,
        recorder: &Recorder,
    ) -> Result<()> {
        if seen.pictures.keys().any(|picture| self.pictures.contains_key(picture)) {
            seen.rename_pictures(|picture| format!("{name}/{picture}"));
        }
        // The kernel decides on what the record will have, so that a replay comes to the same.
        let (claims, evidence) =
            (redacted(seen.claims, recorder)?, redacted(seen.evidence, recorder)?);
        let added = bank.extend(claims);
        self.new_claims.extend(added.map_err(|cause| {
            Error::infrastructure(format!("the verifier {name} broke a rule of the gate: {cause}"))
        })?);

        let is_own =
            |claim: &&veri_kernel::Claim| claim.verifiers.iter().any(|it| it.as_str() == name);
        let own: Vec<_> = bank.claims().filter(is_own).cloned().collect();
        let observed: BTreeSet<_> = evidence.iter().map(|it| &it.claim).collect();
        self.review.extend(own.iter().filter(|claim| !observed.contains(&claim.id)).map(|claim| {
            Review {
                verifier: name.into(),
                kind: "claim_dropped".into(),
                message: format!(
                    "the verifier {name} no longer reports on {}: {}",
                    claim.id, claim.statement
                ),
                ..Review::default()
            }
        }));
        let decision = judge(&Bank::try_from(own).unwrap_or_default(), &evidence, snapshot);
        let basis = decision.basis.max(basis);
        self.verifiers.push(VerifierResult {
            name: name.into(),
            verdict: decision.verdict,
            basis,
            waits_for: None,
        });
        self.evidence.extend(evidence);
        self.review.extend(seen.review);
        self.shortfalls.extend(seen.shortfalls);
        self.requests.extend(
            seen.requests
                .into_iter()
                .map(|it| Finding { verifier: name.into(), ..Finding::new("request", it) }),
        );
        self.unrun.extend(seen.unrun);
        self.closeness = self.closeness.into_iter().chain(seen.closeness).min();
        self.feedback_pictures.extend(seen.feedback_pictures);
        self.proof.extend((!seen.proof.is_empty()).then(|| (name.to_owned(), seen.proof)));
        self.notes.extend(
            seen.notes.into_iter().filter(|note| !self.notes.contains(note)).collect::<Vec<_>>(),
        );
        for (picture, png) in seen.pictures {
            self.pictures.insert(picture, recorder.put_exact(&png)?);
        }
        for (title, exhibit) in seen.exhibits {
            let title = if self.exhibits.contains_key(&title) {
                format!("{title} ({name})")
            } else {
                title
            };
            self.exhibits.insert(title, recorder.put_json(&exhibit)?);
        }
        Ok(())
    }
}

fn redacted<T: Serialize + DeserializeOwned>(value: T, recorder: &Recorder) -> Result<T> {
    let mut json = serde_json::to_value(value).map_err(Error::infrastructure)?;
    recorder.run().store().secrets().redact_json(&mut json);
    serde_json::from_value(json).map_err(Error::infrastructure)
}

fn doubts(evidence: &[Evidence]) -> Vec<String> {
    let reasons = evidence.iter().filter_map(|item| match &item.observation {
        Observation::Insufficient { reason } => Some(reason.clone()),
        Observation::Holds | Observation::Fails { .. } => None,
    });
    reasons.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The run's attempts so far, and the bank as the last one left it.
pub(crate) fn history(recorder: &Recorder) -> Result<(Vec<EarlierAttempt>, Bank)> {
    let attempts = recorder.events().into_iter().filter_map(|event| match event {
        Event::Attempt(attempt) => Some(attempt),
        _ => None,
    });
    let attempts: Vec<Attempt> = attempts.collect();
    // An attempt of the first release names no verifiers, and its claims have ids that none now reports on.
    let latest = attempts.last().filter(|attempt| !attempt.verifiers.is_empty());
    let bank = latest.map(|it| recorder.blobs().get_json(it.bank)).transpose()?.unwrap_or_default();
    Ok((attempts.iter().map(EarlierAttempt::of).collect(), bank))
}
