//! What a resolver is asked, and what it may answer.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use veri_kernel::ClaimId;

use crate::runtime::{Candidate, CausalRecord, Class, Proposition, Relation, Requirement};

/// Describes support that is missing. It never supplies it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub reason: String,
    pub target: Goal,
    pub resolver_class: Class,
    #[serde(default)]
    pub budget: Budget,
    /// For an entity that must be looked up: the one query whose results count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Goal {
    Proposition { proposition: Proposition },
    CausalRelation { relation: Relation },
    EvidenceQualification { requirement: Requirement },
    Verification { proposition: Proposition },
    ClaimRevision { claim_id: ClaimId },
    HumanReview { proposition: Proposition },
}

impl Goal {
    pub fn proposition(&self) -> Option<&Proposition> {
        match self {
            Self::Proposition { proposition }
            | Self::Verification { proposition }
            | Self::HumanReview { proposition }
            | Self::EvidenceQualification { requirement: Requirement { proposition, .. } } => {
                Some(proposition)
            }
            Self::CausalRelation { .. } | Self::ClaimRevision { .. } => None,
        }
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proposition { proposition } => write!(f, "evidence for {proposition}"),
            Self::CausalRelation { relation } => write!(f, "evidence for {relation}"),
            Self::EvidenceQualification { requirement } => {
                write!(f, "qualified evidence for {}", requirement.proposition)
            }
            Self::Verification { proposition } => write!(f, "verification of {proposition}"),
            Self::ClaimRevision { claim_id } => write!(f, "revision of {claim_id}"),
            Self::HumanReview { proposition } => write!(f, "review of {proposition}"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub max_attempts: Option<u64>,
    pub max_added_tokens: Option<u64>,
    pub max_elapsed_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub attempts: u64,
    pub added_tokens: u64,
    pub elapsed_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Attempts,
    Tokens,
    Time,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.attempts = self.attempts.saturating_add(other.attempts);
        self.added_tokens = self.added_tokens.saturating_add(other.added_tokens);
        self.elapsed_ms = self.elapsed_ms.saturating_add(other.elapsed_ms);
    }
}

impl Budget {
    /// The first limit that `cost` is over.
    pub(crate) fn exceeded(&self, cost: Cost) -> Option<Limit> {
        let limits = [
            (Limit::Attempts, self.max_attempts, cost.attempts),
            (Limit::Tokens, self.max_added_tokens, cost.added_tokens),
            (Limit::Time, self.max_elapsed_ms, cost.elapsed_ms),
        ];
        limits
            .into_iter()
            .find(|(_, most, used)| most.is_some_and(|most| *used > most))
            .map(|it| it.0)
    }
}

/// What a resolver returns. It has no place for metadata or a receipt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Reply {
    Evidence {
        evidence: Vec<Acquired>,
        #[serde(default)]
        lookups: Vec<Lookup>,
    },
    CausalEvidence {
        evidence: Vec<CausalRecord>,
    },
    CandidateRevision {
        candidate: Candidate,
    },
    NoResult,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Acquired {
    pub id: String,
    pub source: String,
    /// The content itself, without menus, footers or addresses.
    pub observation: String,
    pub facts: BTreeMap<String, String>,
    /// The id, among the lookups, of the entity that it is about.
    pub entity: Option<String>,
}

/// One result of looking an entity up in one source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lookup {
    pub source: String,
    pub query: String,
    /// From 1.
    pub rank: u32,
    pub entity: String,
    pub description: String,
}

impl Reply {
    /// One value for the request's key. An empty one is no result.
    pub fn value(request: &Request, source: &str, value: &str) -> Self {
        let Some(Proposition { key, .. }) =
            request.target.proposition().filter(|_| !value.is_empty())
        else {
            return Self::NoResult;
        };
        let acquired = Acquired {
            id: source.into(),
            source: source.into(),
            observation: format!("{key} = {value}"),
            facts: [(key.clone(), value.into())].into(),
            entity: None,
        };
        Self::Evidence { evidence: vec![acquired], lookups: Vec::new() }
    }
}
