//! A sequence task as a run records it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use veri_error::phrase::nearby;
use veri_error::{Error, Result};
use veri_store::Run;

use crate::layout::{Layout, Lister};
use crate::scoring::{Predictions, Report, Truth};
use crate::{Pattern, Row, Task, WatchTimes, scoring};

/// The recorded task. The loop is given `task` and `frames`, and never `truth`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub(crate) frames: Pattern,
    pub(crate) task: Task,
    /// The channel by the name that the files give it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) channel: Option<String>,
    /// Where the truth is. What it says is never recorded.
    pub(crate) truth: Option<PathBuf>,
    pub(crate) durations_from: Option<PathBuf>,
    pub(crate) watch: Option<WatchTimes>,
}

impl Definition {
    pub(crate) fn of(run: &Run) -> Result<Self> {
        serde_json::from_value(run.spec()?.task.definition).map_err(Error::infrastructure)
    }

    pub(crate) fn lister(&self) -> Result<Lister> {
        Lister::new(&self.frames, &self.task, self.channel.clone(), self.watch.is_some())
    }

    /// Of the files that there are, and of those of `rows`, which are staged already.
    pub(crate) fn layout(&self, rows: &[Row]) -> Result<Layout> {
        let (mut lister, staged) = (self.lister()?, rows.iter().flat_map(Row::files));
        let layout = lister.lay_out(&lister.files(&staged.cloned().collect::<Vec<_>>())?)?;
        layout.check_rows(rows).map(|()| layout)
    }

    /// The layout, if a run can start with it.
    pub(crate) fn checked_layout(&self) -> Result<Layout> {
        let layout = self.layout(&[])?;
        if layout.subjects.is_empty() && self.watch.is_none() {
            let frames = nearby(self.frames.to_string().as_ref());
            let help =
                layout.left_out.first().map_or("`frames` is relative to the task file", |it| it);
            return Err(
                Error::bad_input(format!("no file matches {}", frames.display())).help(help)
            );
        }
        layout.check_choices().map(|()| layout)
    }

    /// The files of each match of `frames`: itself, or all those in an OME-Zarr folder.
    pub(crate) fn files(&self) -> Result<Vec<(PathBuf, Vec<PathBuf>)>> {
        let within = |path: PathBuf| {
            let all = walkdir::WalkDir::new(&path).follow_links(true).sort_by_file_name();
            let files = all.into_iter().flatten().filter(|it| !it.file_type().is_dir());
            (path, files.map(walkdir::DirEntry::into_path).collect())
        };
        Ok(self.frames.files()?.into_iter().map(within).collect())
    }

    /// The truth, and that from which the duration baseline learns.
    pub(crate) fn truths(&self) -> Result<Option<(Truth, Truth)>> {
        let read = |path: &PathBuf| Truth::read(&nearby(path), &self.task.stages);
        let Some(truth) = self.truth.as_ref().map(read).transpose()? else { return Ok(None) };
        let others = self.durations_from.as_ref().map_or_else(|| Ok(truth.clone()), read)?;
        Ok(Some((truth, others)))
    }

    pub(crate) fn evaluate(&self, rows: &[Row]) -> Result<Option<Report>> {
        let predictions = Predictions::of(rows, &self.task.stages);
        let score =
            |(truth, others)| scoring::score(&predictions, &truth, &others, &self.task.stages);
        Ok(self.truths()?.map(score))
    }
}
