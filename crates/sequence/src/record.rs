//! The steps that a run records. They are its whole state: the history, a resume and the results
//! are all derived from them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_error::Error;
use veri_kernel::{Decision, Digest};
use veri_store::{Event, Recorder, Run, StoreError};
use veri_volume::View;

use crate::Task;
use crate::verify::CRITIC;

/// The names of the steps.
pub mod step {
    pub const SETUP: &str = "setup";
    pub const LAYOUT: &str = "layout";
    /// Files that came later showed the layout to be wrong or unclear, and the watch ended.
    pub const BAD_LAYOUT: &str = "bad_layout";
    pub const CALL: &str = "call";
    pub const FRAME: &str = "frame";
    pub const WARNING: &str = "warning";
    pub const RESULTS: &str = "results";
}

/// All that decides an answer besides the frames. One series is staged under one setup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub task: Task,
    /// A JSON blob.
    pub variant: Digest,
    pub model: Value,
    pub critic: Option<Value>,
    pub verifies: bool,
}

impl Setup {
    /// The same but for where its models are reached.
    pub fn is_like(&self, other: &Self) -> bool {
        let anywhere = |setup: &Self| {
            let mut setup = setup.clone();
            for model in setup.critic.iter_mut().chain([&mut setup.model]) {
                model["address"] = Value::Null;
            }
            setup
        };
        anywhere(self) == anywhere(other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub stage: String,
    pub reasoning: String,
}

/// Why a frame, or one call for it, has no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The frame's file cannot be drawn.
    File,
    /// A reply came, and is not one call of the tool with a stage.
    Reply,
    /// The provider refused the request.
    Request,
    /// The provider did not answer.
    Outage,
}

impl Failure {
    pub(crate) fn new(cause: Cause, message: impl ToString) -> Self {
        Self { cause, message: message.to_string() }
    }

    /// It says nothing of the frame or of the model, so asking again may help.
    pub fn is_providers(&self) -> bool {
        matches!(self.cause, Cause::Request | Cause::Outage)
    }
}

/// One model call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub subject: String,
    pub frame: usize,
    /// Who asked, within a pipeline: such as `variant/2`, `variant/arbiter` or `critic`.
    /// A second call about the same frame adds `#2`.
    pub seat: String,
    /// JSON blobs: the words and the pictures' hashes, and what the model said.
    pub request: Digest,
    pub reply: Option<Digest>,
    pub served_by: Option<String>,
    pub failure: Option<Failure>,
}

/// One picture of a frame.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shot {
    pub view: View,
    pub caption: String,
    /// A PNG blob.
    pub picture: Digest,
}

/// One frame, staged or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub subject: String,
    /// Its place in the subject's series, from 0.
    pub frame: usize,
    pub file: PathBuf,
    /// The files of the other slices, where each slice is a file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_files: Vec<PathBuf>,
    /// The time point within the file, where a file holds several frames.
    pub time: Option<usize>,
    /// The hash of the file, and its slices, if it could be read.
    pub content: Option<Digest>,
    pub depth: Option<usize>,
    pub pictures: Vec<Shot>,
    /// It shows nothing but noise on an even ground.
    #[serde(default, rename = "blank")]
    pub is_blank: bool,
    #[serde(flatten)]
    pub staged: Staged,
}

impl Row {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.file].into_iter().chain(&self.more_files)
    }
}

/// What came of asking about a frame. It has a `stage` or a `failure`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    /// The verified answer. Later frames may correct it.
    pub stage: Option<String>,
    /// Later frames have not yet borne the stage out.
    #[serde(default)]
    pub provisional: bool,
    /// The variant's own answer.
    pub raw: Option<String>,
    pub reasoning: Option<String>,
    /// How far the critic goes along with a step forward, if it was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agreed: Option<String>,
    /// The verdict on the raw answer. Accepted means in order and borne out, not right.
    pub decision: Option<Decision>,
    pub failure: Option<Failure>,
}

impl Staged {
    pub(crate) fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    /// The answer that counts towards the order.
    pub(crate) fn vote(&self) -> Option<&str> {
        self.agreed.as_deref().or(self.raw.as_deref()).filter(|_| self.failure.is_none())
    }
}

/// What a later frame's answer changes for an earlier frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub frame: usize,
    pub was: Option<String>,
    pub stage: String,
    pub provisional: bool,
    pub decision: Decision,
}

impl Revision {
    pub(crate) fn is_correction(&self) -> bool {
        self.was.as_ref() != Some(&self.stage)
    }

    pub(crate) fn apply(self, Row { staged, .. }: &mut Row) {
        (staged.stage, staged.provisional) = (Some(self.stage), self.provisional);
        staged.decision = Some(self.decision);
    }
}

/// A frame and its revisions are one step, so that no crash records one without the other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FrameStep {
    #[serde(flatten)]
    pub row: Row,
    /// `None` in a step of the first release, which never revised a frame.
    pub revisions: Option<Vec<Revision>>,
}

impl FrameStep {
    /// `rows` are those of its subject.
    pub(crate) fn apply(self, rows: &mut BTreeMap<usize, Row>) {
        let Self { mut row, revisions } = self;
        // The first release kept a critic's doubt only as a finding, and as the stage that it led to.
        let mut findings = row.staged.decision.iter().flat_map(|it| &it.findings);
        if revisions.is_none() && findings.any(|it| it.kind == CRITIC) {
            row.staged.agreed = row.staged.stage.clone();
        }
        for revision in revisions.into_iter().flatten() {
            if let Some(earlier) = rows.get_mut(&revision.frame) {
                revision.apply(earlier);
            }
        }
        rows.insert(row.frame, row);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    /// A warning is given once for each topic.
    pub topic: String,
    pub message: String,
}

/// Why a watch could not go on with its layout, and what to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BadLayout {
    pub message: String,
    pub help: Option<String>,
}

/// The error that ended a watch, if its files came to have no clear layout.
pub fn layout_error(run: &Run) -> Result<Option<Error>, StoreError> {
    let error = |BadLayout { message, help }| Error { help, ..Error::bad_input(message) };
    Ok(run.steps(step::BAD_LAYOUT)?.pop().map(error))
}

/// Each subject's rows by frame. A frame that was staged again has its latest.
pub(crate) type Series = BTreeMap<String, BTreeMap<usize, Row>>;

pub(crate) fn series(recorded: Vec<FrameStep>) -> Series {
    let mut series = Series::new();
    for step in recorded {
        let rows = series.entry(step.row.subject.clone()).or_default();
        step.apply(rows);
    }
    series
}

/// A run's frames as last revised, by subject and then in order.
pub fn rows(run: &Run) -> Result<Vec<Row>, StoreError> {
    Ok(series(run.steps(step::FRAME)?).into_values().flat_map(BTreeMap::into_values).collect())
}

/// Copies an earlier run's answers into a new one, which then asks for none of them again. The
/// setup goes last, so that a run that has one has all the rest.
pub fn inherit(earlier: &Run, recorder: &Recorder) -> Result<(), StoreError> {
    let steps = earlier.entries()?.into_iter().filter_map(|entry| match entry.event {
        Event::Step { name, .. } if [step::LAYOUT, step::BAD_LAYOUT].contains(&&*name) => None,
        Event::Step { name, data, .. } => Some(Event::Step { name, data, usage: None }),
        _ => None,
    });
    let mut steps: Vec<Event> = steps.collect();
    steps.sort_by_key(|event| matches!(event, Event::Step { name, .. } if name == step::SETUP));
    recorder.append_all(steps)
}
