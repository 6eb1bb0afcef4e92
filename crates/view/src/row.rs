//! One run in a list.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_kernel::{Basis, Verdict};
use veri_store::{Application, Entry, Event, Outcome, Run, RunId, Salvage, Status, Usage};

use crate::rounds::rounds;

/// Characters of the sentence that says why a run is where it is.
const LONGEST_GIST: usize = 200;

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    id: RunId,
    #[serde(flatten)]
    facts: Option<Facts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    damage: Option<String>,
}

#[derive(Debug, Serialize)]
struct Facts {
    kind: String,
    title: String,
    agent: Option<String>,
    status: Status,
    outcome: Option<Outcome>,
    basis: Option<Basis>,
    verdicts: Vec<Verdict>,
    gist: Option<String>,
    /// Milliseconds since 1970.
    created: i64,
    updated: i64,
    usage: Option<Usage>,
    /// Whether there is an old and a new text for a person to compare.
    needs_review: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    application: Option<Application>,
    /// The exit code of the agent's command, if that failed in the last epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    crash: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    candidate: Option<Candidate>,
}

/// A run's place among those of one `--best-of`, from the steps `candidacy` and `choice`.
#[derive(Debug, Serialize, Deserialize)]
struct Candidate {
    number: usize,
    runs: Vec<RunId>,
    choice: Option<Value>,
}

impl Candidate {
    fn of(entries: &[Entry]) -> Option<Self> {
        let last = |wanted: &str| {
            entries.iter().rev().find_map(|entry| match &entry.event {
                Event::Step { name, data, .. } if name == wanted => Some(data),
                _ => None,
            })
        };
        let own = Self::deserialize(last("candidacy")?).ok()?;
        Some(Self { choice: last("choice").cloned(), ..own })
    }
}

impl Row {
    pub(crate) fn of(run: &Run, Salvage { entries, summary, damage }: &Salvage) -> Self {
        let agent = entries.iter().find_map(|entry| match &entry.event {
            Event::Started { agent, .. } => Some(agent_name(agent)),
            _ => None,
        });
        let facts = summary.as_ref().map(|it| {
            let finding = it.findings.first().filter(|_| it.status != Status::Failed);
            // The reason says what became of the change when the run ended.
            let is_outdated = match it.application {
                Some(Application::Undone) => true,
                Some(Application::Applied) => it.outcome != Some(Outcome::Accepted),
                _ => false,
            };
            let reason = it.reason.as_ref().filter(|_| !is_outdated);
            let gist = finding.map(|finding| &finding.message).or(reason);
            Facts {
                kind: it.kind.clone(),
                title: it.title.clone(),
                agent,
                status: it.status,
                outcome: it.outcome,
                basis: it.basis,
                verdicts: it.attempts.iter().map(|attempt| attempt.decision.verdict).collect(),
                gist: gist.map(|text| text.chars().take(LONGEST_GIST).collect()),
                created: it.created.as_millisecond(),
                updated: it.updated.as_millisecond(),
                usage: it.usage,
                needs_review: it.review.iter().any(|review| review.old.is_some()),
                application: it.application,
                crash: rounds(entries).last().and_then(|round| round.crash).map(|crash| crash.code),
                candidate: Candidate::of(entries),
            }
        });
        Self { id: run.id().clone(), facts, damage: damage.as_ref().map(ToString::to_string) }
    }

    /// Whether the run has ended, and does not wait for a person to apply its change.
    pub(crate) fn is_settled(&self) -> bool {
        self.facts.as_ref().is_some_and(|it| match it.application {
            Some(application) => application != Application::Pending,
            None => it.outcome.is_some() && !it.needs_review,
        })
    }
}

fn agent_name(agent: &Value) -> String {
    let kind = agent["kind"].as_str().filter(|kind| *kind != "builtin");
    let model = agent["model"].as_str().or(agent["model"]["model"].as_str());
    kind.into_iter().chain(model).collect::<Vec<_>>().join("/")
}
