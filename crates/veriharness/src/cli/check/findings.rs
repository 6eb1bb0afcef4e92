//! A check's result in the one shape that every format for CI is written from.

use std::path::Path;

use veri_error::phrase::count;
use veri_error::{Error, Result};
use veri_kernel::Verdict;
use veri_store::{Proof, Run, Snapshot, Summary, VerifierResult};

use super::place::{Files, Place, from_top};

/// The name for what the harness itself reports.
const HARNESS: &str = "veri";

/// Its strings may come from the change under review, so each format must keep them as text.
#[derive(Default)]
pub(super) struct Report {
    /// `None` if the check could not run.
    pub(super) verdict: Option<Verdict>,
    /// There is at least one unless the verdict is accept.
    pub(super) items: Vec<Item>,
    pub(super) verifiers: Vec<VerifierResult>,
    pub(super) proof: Proof,
    /// Each command with its result.
    pub(super) checks: Vec<String>,
    pub(super) notes: Vec<String>,
    /// The file to name for an item with no place, in a format that needs one.
    pub(super) subject: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Finding,
    Review,
    /// Why the check could not run.
    Error,
}

pub(super) struct Item {
    pub(super) level: Level,
    pub(super) verifier: String,
    pub(super) kind: String,
    pub(super) message: String,
    pub(super) place: Option<Place>,
}

impl Item {
    fn of_harness(level: Level, kind: &str, message: String) -> Self {
        Self { level, verifier: HARNESS.into(), kind: kind.into(), message, place: None }
    }

    /// Such as `tests/test_failed`.
    pub(super) fn rule(&self) -> String {
        format!("{}/{}", self.verifier, self.kind)
    }
}

impl Report {
    pub(super) fn of(run: &Run, summary: &Summary, root: &Path, subject: &Path) -> Result<Self> {
        let of_project = summary.snapshot.filter(|_| summary.changes_project);
        let snapshot = of_project.map(|id| Snapshot::load(run.store().blobs(), id)).transpose()?;
        let files = Files { snapshot, root };
        let findings = summary.findings.iter().map(|it| Item {
            level: Level::Finding,
            verifier: it.verifier.clone(),
            kind: it.kind.clone(),
            message: it.message.clone(),
            place: files.find(it.selector.as_deref(), &it.message),
        });
        let reviews = summary.review.iter().map(|it| {
            let old = it.old.iter().flat_map(|text| text.lines()).map(|line| format!("\n- {line}"));
            let new = it.new.iter().flat_map(|text| text.lines()).map(|line| format!("\n+ {line}"));
            Item {
                level: Level::Review,
                verifier: it.verifier.clone(),
                kind: it.kind.clone(),
                message: [it.message.clone()].into_iter().chain(old).chain(new).collect(),
                place: files.find(it.path.as_deref(), &it.message),
            }
        });
        let mut items: Vec<Item> = findings.chain(reviews).collect();
        let unexplained = match summary.verdict {
            Some(Verdict::Accept) => None,
            Some(Verdict::Reject) => Some((Level::Finding, "rejected")),
            Some(Verdict::Unknown) => Some((Level::Review, "too_little_evidence")),
            None => Some((Level::Error, "not_checked")),
        };
        if let Some((level, kind)) = unexplained.filter(|_| items.is_empty()) {
            let reason = summary.reason.clone().unwrap_or_else(|| kind.replace('_', " "));
            items.push(Item::of_harness(level, kind, reason));
        }
        Ok(Self {
            verdict: summary.verdict,
            items,
            verifiers: summary.verifiers.clone(),
            proof: summary.proof.clone(),
            checks: veri_code::account_of_check(run, summary)?.lines,
            notes: summary.notes.clone(),
            subject: from_top(root, subject),
        })
    }

    pub(super) fn of_error(error: &Error) -> Self {
        let items = vec![Item::of_harness(Level::Error, "not_checked", error.to_string())];
        Self { items, ..Self::default() }
    }

    /// It has no text from the change.
    pub(super) fn headline(&self) -> String {
        match self.verdict {
            Some(Verdict::Accept) => "Accepted".into(),
            Some(Verdict::Reject) => {
                format!("Rejected, with {}", count(self.items.len(), "finding"))
            }
            Some(Verdict::Unknown) => "Unknown: this needs your review".into(),
            None => "Not checked".into(),
        }
    }
}
