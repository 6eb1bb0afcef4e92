use serde::{Deserialize, Serialize};

/// Something for a person to look at, in a form that belongs to no task. All its strings are plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Exhibit {
    /// A unified diff.
    Diff {
        patch: String,
    },
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        spans: Vec<Span>,
    },
    Table {
        columns: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// An exhibit from a later version.
    #[serde(other)]
    Unknown,
}

/// A marked part of a text, in UTF-8 bytes from its start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub label: String,
}
