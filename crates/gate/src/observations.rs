use std::collections::{BTreeMap, BTreeSet};

use veri_kernel::{
    Attribution, Bank, Basis, Claim, ClaimId, Decision, Digest, Evidence, Finding, Observation,
    SnapshotId,
};
use veri_store::{Exhibit, Review};

/// What one verifier saw in one snapshot. It puts the verifier's name, its basis and the snapshot
/// on all evidence, and the name before each claim's id, so no verifier can speak for another.
#[derive(Clone, Debug)]
pub struct Observations {
    name: String,
    basis: Basis,
    snapshot: SnapshotId,
    sources: BTreeSet<Digest>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) review: BTreeSet<Review>,
    pub(crate) proof: Vec<String>,
    pub(crate) shortfalls: Vec<String>,
    pub(crate) requests: Vec<String>,
    pub(crate) unrun: BTreeMap<String, Vec<usize>>,
    pub(crate) pictures: BTreeMap<String, Vec<u8>>,
    pub(crate) exhibits: BTreeMap<String, Exhibit>,
    pub(crate) notes: Vec<String>,
    pub(crate) closeness: Option<u16>,
    pub(crate) feedback_pictures: Vec<String>,
}

impl Observations {
    pub fn new(name: &str, basis: Basis, snapshot: SnapshotId) -> Self {
        let (sources, claims, evidence, review, proof, pictures, exhibits, notes) =
            Default::default();
        let (shortfalls, requests, unrun) = Default::default();
        Self {
            shortfalls,
            requests,
            unrun,
            name: name.into(),
            basis,
            snapshot,
            sources,
            claims,
            evidence,
            review,
            proof,
            pictures,
            exhibits,
            notes,
            closeness: None,
            feedback_pictures: Vec::new(),
        }
    }

    /// The claim `id` holds. A claim stays in force for the rest of the run with the same
    /// statement, and needs a new observation at each attempt.
    pub fn holds(&mut self, id: &str, statement: &str) {
        self.add(id, statement, [Observation::Holds]);
    }

    pub fn fails(&mut self, id: &str, statement: &str, finding: Finding) {
        self.settle(id, statement, [finding]);
    }

    /// The claim holds if there are no findings.
    pub fn settle(
        &mut self,
        id: &str,
        statement: &str,
        findings: impl IntoIterator<Item = Finding>,
    ) {
        let named =
            findings.into_iter().map(|finding| Finding { verifier: self.name.clone(), ..finding });
        let mut seen: Vec<_> = named.map(|finding| Observation::Fails { finding }).collect();
        seen.extend(seen.is_empty().then_some(Observation::Holds));
        self.add(id, statement, seen);
    }

    /// The verifier ran and cannot tell. `message` says what a person should look at.
    pub fn unknown(&mut self, id: &str, statement: &str, kind: &str, message: impl Into<String>) {
        self.for_review(
            id,
            statement,
            Review { kind: kind.into(), message: message.into(), ..Review::default() },
        );
    }

    /// As [`unknown`](Self::unknown), with the old and the new text for the person to compare.
    pub fn for_review(&mut self, id: &str, statement: &str, review: Review) {
        self.add(id, statement, [Observation::Insufficient { reason: review.message.clone() }]);
        self.review.insert(Review { verifier: self.name.clone(), ..review });
    }

    /// What the agent could do about an unknown. The run then goes on while it has epochs.
    pub fn request(&mut self, message: impl Into<String>) {
        self.requests.push(message.into());
    }

    /// A sentence on why something that looked like proof is none.
    pub fn shortfall_of_proof(&mut self, sentence: impl Into<String>) {
        self.shortfalls.push(sentence.into());
    }

    /// The changed lines of a file that no test ran, from 1.
    pub fn unrun_lines(&mut self, path: &str, lines: Vec<usize>) {
        self.unrun.insert(path.into(), lines);
    }

    /// Names something that failed before the change and holds after it.
    pub fn proof(&mut self, name: impl Into<String>) {
        self.proof.push(name.into());
    }

    /// The later claims are drawn from these blobs, such as a screenshot, which the verifier has seen.
    pub fn set_sources(&mut self, sources: impl IntoIterator<Item = Digest>) {
        self.sources = sources.into_iter().collect();
    }

    /// The later observations are a model's opinion, whatever the verifier's own basis.
    pub fn set_judged(&mut self) {
        self.basis = Basis::Judged;
    }

    /// A PNG image, by the name that the findings' boxes use.
    pub fn picture(&mut self, name: &str, png: Vec<u8>) {
        self.pictures.insert(name.into(), png);
    }

    /// Has a [`picture`](Self::picture) go with the findings to an agent that can see.
    pub fn show_with_feedback(&mut self, picture: &str) {
        self.feedback_pictures.push(picture.into());
    }

    /// How near the snapshot is to what was asked, from 0 to 1. A run that is exhausted delivers
    /// its closest attempt. The agent is never told.
    pub fn set_closeness(&mut self, closeness: f64) {
        self.closeness = Some((closeness.clamp(0.0, 1.0) * 10_000.0).round() as u16);
    }

    /// Something for a person to look at.
    pub fn exhibit(&mut self, title: &str, exhibit: Exhibit) {
        self.exhibits.insert(title.into(), exhibit);
    }

    /// What the user should know about the verdict, such as what was not checked.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// What [`picture`](Self::picture) was given, by name.
    pub fn pictures(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.pictures
    }

    /// What [`unknown`](Self::unknown) was given.
    pub fn review(&self) -> impl Iterator<Item = &Review> {
        self.review.iter()
    }

    /// The kernel's decision on these observations alone.
    pub fn decision(&self) -> Decision {
        crate::judge(
            &Bank::try_from(self.claims.clone()).unwrap_or_default(),
            &self.evidence,
            self.snapshot,
        )
    }

    fn add(&mut self, id: &str, statement: &str, seen: impl IntoIterator<Item = Observation>) {
        let (id, by) = (claim_id(&self.name, id), Attribution::new(&self.name, self.basis));
        let report =
            |observation| by.report(id.clone(), self.snapshot, self.sources.clone(), observation);
        self.evidence.extend(seen.into_iter().map(report));
        self.claims
            .push(Claim { sources: self.sources.clone(), ..Claim::new(id, statement, by.id) });
    }

    /// Gives each picture another name, in the findings and the exhibits too.
    pub(crate) fn rename_pictures(&mut self, rename: impl Fn(&str) -> String) {
        fn rekeyed<T>(map: &mut BTreeMap<String, T>, rename: impl Fn(&str) -> String) {
            *map = std::mem::take(map).into_iter().map(|(name, it)| (rename(&name), it)).collect();
        }
        rekeyed(&mut self.pictures, &rename);
        self.feedback_pictures.iter_mut().for_each(|name| *name = rename(name));
        for evidence in &mut self.evidence {
            if let Observation::Fails { finding } = &mut evidence.observation {
                rekeyed(&mut finding.boxes, &rename);
            }
        }
        for exhibit in self.exhibits.values_mut() {
            exhibit.picture_names_mut().into_iter().for_each(|name| *name = rename(name));
        }
    }
}

pub(crate) fn claim_id(verifier: &str, id: &str) -> ClaimId {
    format!("{verifier}/{id}").into()
}

/// A verifier's claims in a bank, with the ids that it gave them.
pub(crate) fn claims_of(verifier: &str, bank: &Bank) -> Vec<Claim> {
    let own = |claim: &Claim| {
        let id = claim.id.as_str().strip_prefix(verifier)?.strip_prefix('/')?;
        Some(Claim { id: id.into(), ..claim.clone() })
    };
    bank.claims().filter_map(own).collect()
}
