use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Digest;

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl<T: Into<String>> From<T> for $name {
            fn from(name: T) -> Self {
                Self(name.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// Names a claim for the whole of a run.
    ClaimId
);
name!(
    /// Names a verifier.
    VerifierId
);

/// What a piece of evidence, or a verdict, rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Deterministic checks alone.
    Measured,
    /// A model's opinion took part.
    Judged,
}

/// Whether a claim takes part in the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Required,
    /// Observed and recorded, but never decides.
    Advisory,
}

/// One checkable statement about an artifact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub statement: String,
    pub role: Role,
    /// The verifiers whose evidence may settle it.
    pub verifiers: BTreeSet<VerifierId>,
    /// The inputs that it was drawn from. Evidence must have seen these very bytes.
    pub sources: BTreeSet<Digest>,
}

impl Claim {
    /// A required claim that one verifier settles.
    pub fn new(id: impl Into<ClaimId>, statement: impl Into<String>, verifier: VerifierId) -> Self {
        Self {
            id: id.into(),
            statement: statement.into(),
            role: Role::Required,
            verifiers: [verifier].into(),
            sources: BTreeSet::new(),
        }
    }

    pub fn drawn_from(mut self, source: Digest) -> Self {
        self.sources.insert(source);
        self
    }
}

/// The claims in force. It only grows, and a claim never changes its meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<Claim>", try_from = "Vec<Claim>")]
pub struct Bank(BTreeMap<ClaimId, Claim>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("claim {0} is already in the bank with another meaning")]
pub struct Redefined(pub ClaimId);

impl Bank {
    /// Adds claims and returns the ids of those that are new. On an error it adds none.
    pub fn extend(&mut self, claims: Vec<Claim>) -> Result<Vec<ClaimId>, Redefined> {
        let mut new = BTreeMap::new();
        for claim in claims {
            match self.0.get(&claim.id).or_else(|| new.get(&claim.id)) {
                Some(held) if *held == claim => {}
                Some(_) => return Err(Redefined(claim.id)),
                None => drop(new.insert(claim.id.clone(), claim)),
            }
        }
        let ids = new.keys().cloned().collect();
        self.0.append(&mut new);
        Ok(ids)
    }

    pub fn get(&self, id: &ClaimId) -> Option<&Claim> {
        self.0.get(id)
    }

    /// The claims, in the order of their ids.
    pub fn claims(&self) -> impl ExactSizeIterator<Item = &Claim> {
        self.0.values()
    }
}

impl From<Bank> for Vec<Claim> {
    fn from(bank: Bank) -> Self {
        bank.0.into_values().collect()
    }
}

impl TryFrom<Vec<Claim>> for Bank {
    type Error = Redefined;

    fn try_from(claims: Vec<Claim>) -> Result<Self, Redefined> {
        let mut bank = Self::default();
        bank.extend(claims)?;
        Ok(bank)
    }
}
