use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_kernel::Digest;
use veri_store::Usage;

/// A whole reply: never empty, refused or cut off.
#[derive(Clone, Debug)]
pub struct Reply {
    pub said: Said,
    pub usage: Usage,
    /// The model's name as the provider reports it, which often adds the version.
    pub served_by: String,
}

/// A model's message, in the form that is stored and sent back on later turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Said(pub Vec<Piece>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Text(String),
    Call(ToolCall),
    Reasoning(String),
    /// Providers want these two back unchanged, to carry a model's reasoning from turn to turn.
    Signature(String),
    Opaque(Value),
    /// OpenAI's label for the text that follows: `commentary` or `final_answer`.
    Phase(String),
    /// The hash of this message and all before it. The thinking is valid while that holds.
    Binding(Digest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// An object, or a string with the model's own words where those were not JSON.
    pub arguments: Value,
}

impl Piece {
    fn is_thinking(&self) -> bool {
        matches!(self, Self::Reasoning(_) | Self::Signature(_) | Self::Opaque(_))
    }
}

impl Said {
    /// Without the commentary on the way, where a final answer follows it.
    pub fn text(&self) -> String {
        let is_final =
            |piece: &Piece| matches!(piece, Piece::Phase(name) if name == "final_answer");
        let answer = &self.0[self.0.iter().position(is_final).unwrap_or(0)..];
        let texts = answer.iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(text.trim()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }

    pub(crate) fn has_thinking(&self) -> bool {
        self.0.iter().any(Piece::is_thinking)
    }

    pub(crate) fn forget_thinking(&mut self) {
        self.0.retain(|piece| !piece.is_thinking());
    }

    /// Roughly how much room it takes in a request.
    pub fn bytes(&self) -> usize {
        let sizes = self.0.iter().map(|piece| match piece {
            Piece::Text(text) | Piece::Reasoning(text) | Piece::Signature(text) => text.len(),
            Piece::Call(ToolCall { arguments: json, .. }) | Piece::Opaque(json) => {
                json.to_string().len()
            }
            Piece::Phase(_) | Piece::Binding(_) => 0,
        });
        sizes.sum()
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.0
            .iter()
            .filter_map(|piece| if let Piece::Call(call) = piece { Some(call) } else { None })
    }
}
