//! The built-in agent's transcript, and the step that follows from it.

use serde::{Deserialize, Serialize};
use veri_kernel::Digest;
use veri_models::{Said, ToolCall};
use veri_store::Ending;

/// One piece of the transcript. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "turn", rename_all = "snake_case")]
pub enum Turn {
    /// What opens an epoch: the request, or feedback.
    Message {
        epoch: u32,
        text: String,
        pictures: Vec<Picture>,
        /// A JSON blob: the name, description and schema of each tool that was offered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tools: Option<Digest>,
    },
    Model {
        said: Said,
        served_by: String,
    },
    /// Results follow their model's turn, in the order of its calls.
    Result {
        call: String,
        text: String,
        is_error: bool,
        pictures: Vec<Picture>,
        ending: Option<Ending>,
    },
    /// The loop's word to the model about a reply that could not be used.
    Note {
        text: String,
    },
}

/// An image's blob, with its width and height as it is and as the model gets it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub digest: Digest,
    pub size: (u32, u32),
    pub sent_size: (u32, u32),
}

impl Turn {
    pub(super) fn pictures(&self) -> &[Picture] {
        match self {
            Self::Message { pictures, .. } | Self::Result { pictures, .. } => pictures,
            Self::Model { .. } | Self::Note { .. } => &[],
        }
    }

    pub(super) fn is_model(&self) -> bool {
        matches!(self, Self::Model { .. })
    }
}

pub(super) enum Step {
    Open,
    /// The model has given so many `replies` in this epoch.
    Ask {
        replies: usize,
    },
    Call(ToolCall),
    End(Ending),
}

impl Step {
    pub(super) fn after(turns: &[Turn], number: u32) -> Self {
        let opens = |turn: &Turn| matches!(turn, Turn::Message { epoch, .. } if *epoch == number);
        let Some(start) = turns.iter().rposition(opens) else { return Self::Open };
        let turns = &turns[start..];
        let ask = Self::Ask { replies: turns.iter().filter(|turn| turn.is_model()).count() };
        let last = turns.iter().rposition(Turn::is_model).unwrap_or_default();
        let [Turn::Model { said, .. }, results @ ..] = &turns[last..] else { return ask };
        if let Some(call) = said.calls().nth(results.len()) {
            return Self::Call(call.clone());
        }
        if said.calls().next().is_none() {
            return Self::End(Ending::Finish);
        }
        let endings = results.iter().filter_map(|turn| match turn {
            Turn::Result { ending, .. } => ending.clone(),
            _ => None,
        });
        // A model that both finishes and gives up has not claimed that the work is done.
        endings.min_by_key(|ending| *ending == Ending::Finish).map_or(ask, Self::End)
    }
}

/// If `turns` end with failed tool calls: the tool of the one that has failed most often in the same
/// words since the last success, and how often. Calls that the model made at once count as one.
pub(super) fn repeated_failure(turns: &[Turn]) -> Option<(&str, usize)> {
    let Some(Turn::Result { .. }) = turns.last() else { return None };
    let ends_streak =
        |turn: &Turn| matches!(turn, Turn::Message { .. } | Turn::Result { is_error: false, .. });
    let streak = &turns[turns.iter().rposition(ends_streak)? + 1..];
    let rounds: Vec<Vec<_>> = (streak.iter().enumerate())
        .filter_map(|(at, turn)| {
            let Turn::Model { said, .. } = turn else { return None };
            let results = streak[at + 1..].iter().map_while(|turn| match turn {
                Turn::Result { text, .. } => Some(text),
                _ => None,
            });
            Some(
                said.calls()
                    .zip(results)
                    .map(|(it, text)| (&it.name, &it.arguments, text))
                    .collect(),
            )
        })
        .collect();
    let times = |failure| rounds.iter().filter(|round| round.contains(failure)).count();
    rounds.last()?.iter().map(|failure| (failure.0.as_str(), times(failure))).max_by_key(|it| it.1)
}
