//! A variant is data: what to tell a model and what to show it, or how to combine other variants.

mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use veri_kernel::Digest;
use veri_models::Image;
use veri_volume::View;

pub(crate) use self::file::text;
use crate::likeness::Likeness;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Variant {
    Single(Single),
    /// The same member several times is a vote, and different ones are an ensemble.
    Poll(Vec<Variant>),
    Arbitrated {
        experts: Box<[Variant; 2]>,
        arbiter: Single,
    },
}

/// One call a frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Single {
    pub prompt: String,
    /// The prompt to use in its place, by the last predicted stage.
    pub routes: BTreeMap<String, String>,
    pub views: Vec<View>,
    /// How many earlier answers it is shown.
    pub history: usize,
    /// Stages and their pictures, in the stages' order.
    pub references: Vec<(String, Digest)>,
}

impl Variant {
    /// One for each call that a frame may take.
    pub(crate) fn singles(&self) -> Vec<&Single> {
        match self {
            Self::Single(single) => vec![single],
            Self::Poll(members) => members.iter().flat_map(Self::singles).collect(),
            Self::Arbitrated { experts, arbiter } => {
                experts.iter().flat_map(Self::singles).chain([arbiter]).collect()
            }
        }
    }

    pub(crate) fn views(&self) -> Vec<View> {
        let is_used = |view: &View| self.singles().iter().any(|it| it.views.contains(view));
        View::ALL.into_iter().filter(is_used).collect()
    }

    /// What the critic is asked: the first member's question, with nothing of anybody's answers.
    pub(crate) fn for_critic(&self) -> Single {
        Single { routes: BTreeMap::new(), history: 0, ..self.singles()[0].clone() }
    }
}

/// A variant with its reference pictures, read and checked against the stages.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub(crate) variant: Variant,
    pub(crate) references: BTreeMap<Digest, Reference>,
}

#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub image: Image,
    pub file: PathBuf,
    pub likenesses: [Likeness; 2],
}

impl Loaded {
    /// Changes with any word or picture of it.
    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::json!(self.variant).to_string())
    }
}
