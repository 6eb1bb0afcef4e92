//! The stored form of an isolated model call.

use serde::{Deserialize, Serialize};
use veri_kernel::{Digest, SnapshotId};

use crate::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub id: String,
    pub caller: Caller,
    pub profile: String,
    pub model: String,
    /// The profile was not set, so the agent's own model answered.
    pub agents_model: bool,
    pub capability: String,
    pub recipe: Option<String>,
    pub inputs: Vec<CallInput>,
    /// The artifact's version at the time of the call.
    pub snapshot: SnapshotId,
    /// JSON blobs: the words that were sent, and the text of each reply.
    pub request: Digest,
    pub replies: Digest,
    pub result: CallResult,
    /// The earlier call whose answer was given again, with nothing sent.
    pub reused: Option<String>,
    pub usage: Usage,
}

/// The agent's own calls never count for the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Agent,
    Verifier,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallInput {
    pub label: String,
    /// A blob.
    pub digest: Digest,
    /// An image's width and height in pixels, as it is and as it was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_size: Option<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum CallResult {
    /// `answer` is a JSON blob.
    Admitted {
        answer: Digest,
    },
    /// A reply came, and supports nothing.
    Insufficient {
        reason: String,
    },
    /// A generated image, which is never evidence.
    Artifact {
        image: Digest,
    },
    Failed {
        error: String,
    },
}
