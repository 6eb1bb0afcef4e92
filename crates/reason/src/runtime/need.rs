//! How much evidence a target needs, decided before any is fetched.

use serde::{Deserialize, Serialize};

use super::candidate::Candidate;
use super::input::Input;

/// From least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// Nothing is fetched for these two. That supports no claim.
    NoFactualEvidence,
    ContextOnly,
    /// One attempt is made, and neither a verifier nor a person is asked.
    ExternalOptional,
    #[default]
    ExternalRequired,
    /// Only a verifier's receipt supports it.
    TrustedVerificationRequired,
}

/// What the harness says about one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub need: Need,
    /// How far a candidate may lower `need`. Without this it can only raise it.
    pub floor: Option<Need>,
    /// Each of these puts the need at `external_required` or above, whatever else is said.
    pub verify_explicitly: bool,
    pub current_state: bool,
    pub context_insufficient: bool,
    /// With a question or an entity, fetched material must be judged relevant.
    pub question: Option<String>,
    pub relation: Option<String>,
    pub entity: Option<Entity>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entity {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Material may be about it without naming it, as a paraphrase or a translation may.
    #[serde(default)]
    pub semantic: bool,
    /// Its name is not unique, so a resolver's lookup must pass the identity gate.
    #[serde(default)]
    pub look_up: bool,
    /// Words that tell it from its namesakes.
    #[serde(default)]
    pub context: Vec<String>,
}

impl Target {
    /// The need in force, given the one that a candidate proposes.
    fn route(&self, proposed: Option<Need>) -> Need {
        let is_pressing = self.verify_explicitly || self.current_state || self.context_insufficient;
        let floor = match self.floor {
            Some(floor) if self.need < Need::TrustedVerificationRequired => floor.min(self.need),
            _ => self.need,
        };
        let least = if is_pressing { floor.max(Need::ExternalRequired) } else { floor };
        proposed.unwrap_or(self.need).max(least)
    }
}

pub(super) fn of(input: &Input, candidate: &Candidate, key: &str) -> Need {
    let proposed = candidate.evidence_needs.get(key).copied();
    input.targets.get(key).unwrap_or(&Target::default()).route(proposed)
}
