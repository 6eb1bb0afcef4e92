use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veri_kernel::Digest;

/// Something for a person to look at, in a form that belongs to no task. All its strings are plain text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Exhibit {
    /// A unified diff.
    Diff {
        patch: String,
        /// The changed lines that no test ran, by file. They are the new version's, from 1.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        unrun: BTreeMap<String, Vec<usize>>,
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
    /// Two of an attempt's pictures that should look alike, by their names. Its findings have the boxes.
    Comparison {
        expected: String,
        actual: String,
    },
    /// What was done to a page, and what came of each step.
    Flow {
        steps: Vec<FlowStep>,
    },
    /// Subjects that pass through `stages` in order.
    Timeline {
        stages: Vec<String>,
        tracks: Vec<Track>,
    },
    /// An exhibit from a later version.
    #[serde(other)]
    Unknown,
}

impl Exhibit {
    /// The names of the attempt's pictures that it shows.
    pub fn picture_names_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Comparison { expected, actual } => vec![expected, actual],
            Self::Flow { steps } => {
                steps.iter_mut().flat_map(|it| it.before.iter_mut().chain(&mut it.after)).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowStep {
    /// The step in words.
    pub title: String,
    pub result: StepResult,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The names of two of the attempt's pictures. An expectation's `before` is that of the last action.
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepResult {
    Passed,
    Failed,
    /// It was taken, and whether it passed could not be told.
    Unknown,
    NotReached,
}

/// A marked part of a text, in UTF-8 bytes from its start.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub label: String,
}

/// One subject of a timeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Track {
    pub name: String,
    /// In the order of their numbers.
    pub frames: Vec<Moment>,
}

/// One frame of a track.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub number: usize,
    /// `None` if the frame has no answer.
    pub stage: Option<String>,
    /// The stage that was proposed, where another took its place.
    pub overruled: Option<String>,
    /// What there is to say about it, each with a label.
    pub remarks: Vec<(String, String)>,
    /// Image blobs, each with a caption.
    pub pictures: Vec<(String, Digest)>,
}
