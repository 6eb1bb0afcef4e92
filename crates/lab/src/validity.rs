//! What a run's events show about how it went, apart from its score.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use veri_error::phrase::excerpt;
use veri_kernel::Verdict;
use veri_store::{Activity, CallResult, Event, Lack, ModelCall, Outcome, Run, StoreError, Summary};

use crate::behaviour::Behaviour;

/// A reason to doubt that a run had the treatment that its condition names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Flag {
    ImagesMissing,
    ToolsMissing,
    IsolationOff,
    CommandMissing,
    /// One from a later version.
    #[serde(other)]
    Other,
}

impl Flag {
    /// Its name in JSON, two words for a table, and what it means.
    pub(crate) fn words(self) -> [&'static str; 3] {
        match self {
            Self::ImagesMissing => [
                "images_missing",
                "images missing",
                "a model did not get an image that it was sent",
            ],
            Self::ToolsMissing => [
                "tools_missing",
                "tools missing",
                "the agent lacked a tool, or the model behind it, that it was told to use",
            ],
            Self::IsolationOff => [
                "isolation_off",
                "isolation off",
                "there was no sandbox, so the truth could be read",
            ],
            Self::CommandMissing => [
                "command_missing",
                "command missing",
                "the agent command exited with 126 or 127, as a shell does when it cannot start a program",
            ],
            Self::Other => ["other", "flagged", "a later version of veri raised a doubt"],
        }
    }
}

/// This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    pub(crate) outcome: Option<Outcome>,
    /// The last attempt's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    /// How many were started. The first release did not store this, the verdict or the reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) epochs: Option<u32>,
    /// The start of why it was not accepted: the run's own reason, or else its first finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    pub(crate) flags: BTreeSet<Flag>,
    pub(crate) behaviour: Behaviour,
}

impl Observed {
    pub fn of(run: &Run) -> Result<Self, StoreError> {
        let spec = run.spec()?;
        let events: Vec<Event> = run.entries()?.into_iter().map(|entry| entry.event).collect();
        let Summary { outcome, verdict, epochs, reason, findings, .. } = run.summary()?;
        let finding = findings.into_iter().next().map(|it| it.message);
        // An exhausted run's own reason says only where its work went.
        let reason = if outcome == Some(Outcome::Exhausted) {
            finding.or(reason)
        } else {
            reason.or(finding)
        };
        Ok(Self {
            outcome,
            verdict,
            epochs: Some(epochs),
            reason: reason.map(|it| excerpt(&it)),
            flags: events.iter().flat_map(|event| flags(event, spec.policy)).flatten().collect(),
            behaviour: Behaviour::of(&spec, &events, run.store().blobs())?,
        })
    }

    /// Whether the work was found good, by the gate or else by the evaluator, and nothing says otherwise.
    pub(crate) fn is_good(&self, passed: Option<bool>) -> bool {
        self.flags.is_empty()
            && match self.outcome {
                Some(Outcome::Accepted) => passed != Some(false),
                Some(Outcome::Ungated) => passed == Some(true),
                _ => false,
            }
    }

    /// Whether evidence led to a change, and the final work was looked at again.
    pub(crate) fn shows_repair(&self) -> bool {
        let seen = &self.behaviour;
        let was_checked = seen.accepted > 0 || seen.finishes_on_stale_evidence == 0;
        (seen.repairs > 0 || seen.checks_followed_by_edit > 0) && was_checked
    }
}

fn flags(event: &Event, policy: bool) -> [Option<Flag>; 2] {
    let only = |is_so: bool, flag| [is_so.then_some(flag), None];
    match event {
        Event::Started { agent, isolation, .. } => [
            (isolation == "none").then_some(Flag::IsolationOff),
            (policy && agent["kind"] == "command").then_some(Flag::ToolsMissing),
        ],
        Event::Briefed { profiles, .. } => {
            let has_none = profiles.as_object().is_none_or(|usable| usable.is_empty());
            only(policy && has_none, Flag::ToolsMissing)
        }
        Event::Agent { activity: notice @ Activity::Notice { .. } } => [
            (notice.lack() == Some(Lack::Images)).then_some(Flag::ImagesMissing),
            (notice.lack() == Some(Lack::Tools)).then_some(Flag::ToolsMissing),
        ],
        Event::Agent { activity: Activity::Text { text } } => only(
            veri_models::evasion(text) == Some(veri_models::SAW_NO_INPUTS),
            Flag::ImagesMissing,
        ),
        Event::Agent { activity: Activity::Exited { code, .. } } => {
            only(matches!(code, Some(126 | 127)), Flag::CommandMissing)
        }
        Event::ModelCall(call) => only(saw_no_image(call), Flag::ImagesMissing),
        Event::Ended { reason: Some(reason), outcome: Outcome::InfrastructureFailure, .. } => {
            only(refuses_images(reason), Flag::ImagesMissing)
        }
        _ => [None, None],
    }
}

/// Whether a provider's error is about images, as it is from a model that takes only text.
fn refuses_images(error: &str) -> bool {
    let error = error.to_lowercase();
    error.contains("rejected") && ["image", "multimodal"].iter().any(|word| error.contains(word))
}

fn saw_no_image(call: &ModelCall) -> bool {
    let was_sent = call.inputs.iter().any(|input| input.sent_size.is_some());
    match &call.result {
        _ if !was_sent => call.capability.starts_with("visual_"),
        CallResult::Insufficient { reason } => {
            reason == veri_models::SAW_NO_INPUTS
                || veri_models::evasion(reason) == Some(veri_models::SAW_NO_INPUTS)
        }
        CallResult::Failed { error } => refuses_images(error),
        CallResult::Admitted { .. } | CallResult::Artifact { .. } => false,
    }
}
