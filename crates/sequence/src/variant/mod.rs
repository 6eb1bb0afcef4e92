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

/// One conversation a frame, which is one call unless it has `turns` or `slices`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Single {
    pub prompt: String,
    /// The prompt to use in its place, by the last predicted stage.
    pub routes: BTreeMap<String, String>,
    pub views: Vec<View>,
    /// How many earlier answers it is shown.
    pub history: usize,
    /// Stages and their pictures, in the stages' order.
    pub references: Vec<(String, Digest)>,
    // These two are left out where they are unused, so that such a variant keeps its hash.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    /// How many slices the model may ask to see.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub slices: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// A further question about the same frame, whose answer replaces the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub prompt: String,
    /// The pictures that come with it.
    pub views: Vec<View>,
    /// It is taken only if the answer so far is one of these stages, or if there are none.
    pub after: Vec<String>,
    /// It starts a new conversation, which has nothing but its prompt and its pictures.
    pub fresh: bool,
}

impl Single {
    pub(crate) fn most_calls(&self) -> usize {
        self.slices.saturating_add(1 + self.turns.len())
    }

    pub(crate) fn afresh(&self, Turn { prompt, views, .. }: &Turn) -> Self {
        let views = if views.is_empty() { &self.views } else { views };
        Self { prompt: prompt.clone(), views: views.clone(), ..Self::default() }
    }
}

impl Variant {
    /// One for each conversation that a frame may take.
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
        let singles = self.singles();
        let of_turns = singles.iter().flat_map(|it| &it.turns).flat_map(|turn| &turn.views);
        let used: Vec<&View> = singles.iter().flat_map(|it| &it.views).chain(of_turns).collect();
        let is_used = |view: &View| used.contains(&view);
        View::ALL.into_iter().filter(is_used).collect()
    }

    /// What the critic is asked: the first member's question, with nothing of anybody's answers.
    pub(crate) fn for_critic(&self) -> Single {
        let Single { prompt, views, references, .. } = self.singles()[0].clone();
        Single { prompt, views, references, ..Single::default() }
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
