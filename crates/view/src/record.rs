//! The documents about one run. What cannot be read is named in them, and hides nothing else.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use veri_kernel::{Bank, ClaimId, Digest, Evidence, Role, SnapshotId, Standing, admit};
use veri_store::{
    Attempt, Blobs, Event, Exhibit, ORIGINAL, Outcome, Run, RunSpec, Salvage, Secrets, StoreError,
};

use crate::listing::stamp;
use crate::rounds::{Round, rounds};
use crate::row::Row;
use crate::{Presentation, Presenter, blob, files, patch, search, transcript};

pub(crate) struct Record {
    run: Run,
    stamp: Option<String>,
    read: Salvage,
}

/// A document, with the blobs that it names for the page to show.
pub(crate) struct Document {
    pub(crate) json: Value,
    pub(crate) blobs: Vec<Digest>,
}

impl Record {
    pub(crate) fn read(run: Run) -> Self {
        // In this order, an event between the two looks makes the stamp old rather than the document.
        Self { stamp: stamp(&run), read: run.salvage(), run }
    }

    fn blobs(&self) -> &Blobs {
        self.run.store().blobs()
    }

    fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.read.entries.iter().map(|entry| &entry.event)
    }

    fn spec(&self) -> Option<&RunSpec> {
        if let Event::Queued(spec) = self.events().next()? { Some(spec) } else { None }
    }

    pub(crate) fn row(&self) -> Row {
        Row::of(&self.run, &self.read)
    }

    pub(crate) fn rounds(&self) -> Vec<Round<'_>> {
        rounds(&self.read.entries)
    }

    pub(crate) fn head(&self, presenter: Presenter) -> Document {
        let mut given = self.spec().map(|spec| spec.task.inputs.clone()).unwrap_or_default();
        given.retain(|_, digest| blob::is_picture(self.blobs(), *digest));
        let summary = self.read.summary.as_ref();
        let presented = summary.map(|summary| (presenter.run)(&self.run, summary)).transpose();
        let fault = presented.as_ref().err().cloned().filter(|_| self.read.damage.is_none());
        let Presentation { account, exhibits, apply } =
            presented.ok().flatten().unwrap_or_default();
        let pictures = exhibits.iter().flat_map(|(_, exhibit)| pictures_in(exhibit));
        let blobs = given.values().copied().chain(pictures).collect();
        let last = |is_it: fn(&Event) -> bool| self.events().rfind(|event| is_it(event));
        let has_changed =
            summary.and_then(|it| it.snapshot).is_some_and(|it| Some(it) != self.original());
        let exhausted = summary.filter(|it| it.outcome == Some(Outcome::Exhausted));
        let json = json!({
            "changes_project": self.original().is_some(), "apply": apply.filter(|_| has_changed),
            "has_patch": summary.and_then(|it| patch::find(&self.run, it)).is_some(),
            "delivered": exhausted.and_then(|it| it.better_attempt()).map(|it| it.number),
            "stamp": self.stamp, "row": self.row(), "spec": self.spec(), "rounds": self.rounds(),
            "reason": summary.map(|it| &it.reason), "output": summary.map(|it| &it.output),
            "started": last(|event| matches!(event, Event::Started { .. })),
            "briefed": last(|event| matches!(event, Event::Briefed { .. })),
            "calls": self.events().filter(|event| matches!(event, Event::ModelCall(_))).count(),
            "given": given, "account": account, "exhibits": exhibits, "damage": fault,
        });
        Document { json, blobs }
    }

    /// An attempt's own bank with its evidence, and its exhibits.
    pub(crate) fn attempt(&self, attempt: &Attempt) -> Document {
        let mut blobs: Vec<Digest> = attempt.pictures.values().copied().collect();
        let mut exhibits = Vec::new();
        for (title, digest) in &attempt.exhibits {
            let exhibit = self.blobs().get_json::<Exhibit>(*digest);
            blobs.extend(exhibit.iter().flat_map(pictures_in));
            exhibits.push(json!([title, exhibit.map_or_else(damaged, |it| json!(it))]));
        }
        let claims = self.claims(attempt);
        let damage = claims.as_ref().err().map(ToString::to_string);
        let claims = claims.unwrap_or_default();
        Document { json: json!({"claims": claims, "damage": damage, "exhibits": exhibits}), blobs }
    }

    fn claims(&self, attempt: &Attempt) -> Result<Vec<Value>, StoreError> {
        let bank: Bank = self.blobs().get_json(attempt.bank)?;
        let mut reported: BTreeMap<ClaimId, Vec<Value>> = BTreeMap::new();
        for item in self.blobs().get_json::<Vec<Evidence>>(attempt.evidence)? {
            let refusal = admit(&bank, &item).err().map(|refusal| refusal.to_string());
            reported.entry(item.claim).or_default().push(json!({
                "verifier": item.verifier, "observation": item.observation, "refusal": refusal,
                "fresh": item.snapshot == attempt.snapshot,
            }));
        }
        let new: BTreeSet<&ClaimId> = attempt.new_claims.iter().collect();
        let mut claims = Vec::new();
        for claim in bank.claims() {
            let standing = match (claim.role, attempt.decision.standing(&claim.id)) {
                (Role::Advisory, _) => "advisory",
                (_, Standing::Holds) => "holds",
                (_, Standing::Fails) => "fails",
                (_, Standing::Stale) => "stale",
                (_, Standing::Unchecked) => "unchecked",
            };
            claims.push(json!({
                "id": claim.id, "statement": claim.statement, "standing": standing,
                "new": new.contains(&claim.id),
                "evidence": reported.remove(&claim.id).unwrap_or_default(),
            }));
        }
        claims.extend(reported.into_iter().map(|(id, evidence)| {
            json!({"id": id, "statement": "", "standing": "outside", "new": false, "evidence": evidence})
        }));
        Ok(claims)
    }

    /// The user's folder as the run found it, if the run began with that.
    fn original(&self) -> Option<SnapshotId> {
        self.spec()?.task.inputs.get(ORIGINAL).copied().map(SnapshotId)
    }

    pub(crate) fn files(&self, snapshot: SnapshotId) -> Document {
        let main = self.spec().and_then(|spec| spec.task.output.as_ref());
        files::listed(self.blobs(), self.original(), snapshot, main)
    }

    pub(crate) fn compared(&self, snapshots: [SnapshotId; 2]) -> Document {
        files::compared(self.blobs(), &self.run.store().secrets(), snapshots)
    }

    pub(crate) fn patch(&self, secrets: Option<&Secrets>) -> Option<Value> {
        patch::document(&self.run, self.read.summary.as_ref()?, secrets)
    }

    pub(crate) fn searched_text(&self) -> String {
        search::text_of(&self.read)
    }

    pub(crate) fn transcript(&self, presenter: Presenter) -> Document {
        transcript::document(&self.read.entries, self.blobs(), presenter)
    }
}

fn damaged(why: impl ToString) -> Value {
    json!({"kind": "damaged", "why": why.to_string()})
}

fn pictures_in(exhibit: &Exhibit) -> Vec<Digest> {
    let Exhibit::Timeline { tracks, .. } = exhibit else { return Vec::new() };
    let frames = tracks.iter().flat_map(|track| &track.frames);
    frames.flat_map(|frame| &frame.pictures).map(|(_, digest)| *digest).collect()
}
