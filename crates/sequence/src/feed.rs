//! The lines that a watch prints: one for each frame, and one more each time a frame is revised.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_error::phrase::nearby;
use veri_store::{Run, StoreError};

use crate::record::{FrameStep, Row, Series, series, step};

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Staged,
    Corrected,
    /// Later frames have borne its stage out.
    Confirmed,
    /// Its stage is provisional again, because frames that bore it out were corrected.
    Doubted,
}

/// A frame as it now stands. It replaces any earlier line for that frame.
#[derive(Debug, Serialize)]
pub struct Line {
    subject: String,
    frame: usize,
    file: PathBuf,
    stage: Option<String>,
    raw: Option<String>,
    reasoning: Option<String>,
    error: Option<String>,
    provisional: bool,
    blank: bool,
    event: Change,
    /// The stage that a correction replaces.
    was: Option<String>,
}

impl Line {
    fn new(row: &Row, event: Change, was: Option<String>) -> Self {
        let Row { subject, frame, file, is_blank: blank, staged, .. } = row.clone();
        let (stage, raw, reasoning) = (staged.stage, staged.raw, staged.reasoning);
        let (error, provisional) = (staged.failure.map(|it| it.message), staged.provisional);
        Self {
            subject,
            frame,
            file: nearby(&file),
            stage,
            raw,
            reasoning,
            error,
            provisional,
            blank,
            event,
            was,
        }
    }
}

pub struct Feed(Series);

impl Feed {
    /// It follows on from the frames that the run has so far.
    pub fn new(run: &Run) -> Result<Self, StoreError> {
        Ok(Self(series(run.steps(step::FRAME)?)))
    }

    /// The lines for a frame's step. The frame's own comes last, so a subject's latest line is
    /// always of its latest frame.
    pub fn lines(&mut self, data: &Value) -> Vec<Line> {
        let Ok(step) = FrameStep::deserialize(data) else { return Vec::new() };
        let (own, revisions) = (Line::new(&step.row, Change::Staged, None), step.revisions.clone());
        let rows = self.0.entry(step.row.subject.clone()).or_default();
        step.apply(rows);
        let revised = revisions.into_iter().flatten().filter_map(|revision| {
            let (event, was) = match revision.provisional {
                _ if revision.is_correction() => (Change::Corrected, revision.was),
                false => (Change::Confirmed, None),
                true => (Change::Doubted, None),
            };
            Some(Line::new(rows.get(&revision.frame)?, event, was))
        });
        revised.chain([own]).collect()
    }
}
