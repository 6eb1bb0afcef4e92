//! The loop's one step: render, classify, verify, record. It alone makes the history.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use veri_kernel::Digest;
use veri_models::{Budget, Fitted, Image, Model};
use veri_store::{Activity, Recorder};

use crate::asking::Asking;
use crate::layout::Place;
use crate::question::{Earlier, FrameInput};
use crate::record::{
    self, Call, Cause, Failure, FrameStep, Row, Series, Setup, Staged, Warning, step,
};
use crate::render::{Rendered, render};
use crate::variant::{Loaded, Reference};
use crate::{Stop, Task, leaks, verify};

/// Who answers, and under what checks.
#[derive(Clone)]
pub struct Readers {
    pub variant: Loaded,
    pub model: Model,
    /// Must agree before an answer counts as a step forward.
    pub critic: Option<Model>,
    /// Without this the raw answer stands, even if it goes backwards.
    pub verifies: bool,
    pub budget: Budget,
}

impl Readers {
    pub fn setup(&self, task: &Task) -> Setup {
        Setup {
            task: task.clone(),
            variant: self.variant.digest(),
            model: self.model.describe(),
            critic: self.critic.as_ref().map(Model::describe),
            verifies: self.verifies,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    pub subject: String,
    pub number: usize,
    pub place: Place,
}

/// Stages frames into one run. Subjects may be staged at once; each subject's frames go in order.
pub struct Stager {
    pub(crate) setup: Setup,
    pub(crate) readers: Readers,
    recorder: Recorder,
    state: Mutex<State>,
}

struct State {
    series: Series,
    /// Replies that were paid for before a restart, by subject, seat and request.
    replies: HashMap<(String, String, Digest), Call>,
    warned: HashSet<String>,
    /// By whether it is for the critic, and the picture.
    fitted_references: HashMap<(bool, Digest), Fitted>,
}

impl Stager {
    /// Carries on from the run's steps, if it has any.
    pub fn new(task: &Task, readers: Readers, recorder: &Recorder) -> Result<Self, Stop> {
        let setup = readers.setup(task);
        match recorder.steps::<Setup>(step::SETUP)?.first() {
            Some(recorded) if recorded.variant != setup.variant || recorded.task != setup.task => {
                return Err(Stop::infrastructure(
                    "the variant or the task has changed since this run began; put it back, or start a new run",
                ));
            }
            Some(_) => {}
            None => {
                for Reference { image, .. } in readers.variant.references.values() {
                    recorder.put_exact(image.bytes())?;
                }
                recorder
                    .put_exact(serde_json::json!(readers.variant.variant).to_string().as_bytes())?;
                recorder.step(step::SETUP, &setup, None)?;
            }
        }
        let mut series = record::series(recorder.steps(step::FRAME)?);
        // No later answer rests on frames that a provider failed at the end, so they are asked again.
        for rows in series.values_mut() {
            let is_lost =
                |row: &Row| row.staged.failure.as_ref().is_some_and(Failure::is_providers);
            while rows.last_key_value().is_some_and(|(_, row)| is_lost(row)) {
                rows.pop_last();
            }
        }
        let calls = recorder.steps::<Call>(step::CALL)?.into_iter().filter(|it| it.reply.is_some());
        let state = State {
            series,
            replies: calls
                .map(|it| ((it.subject.clone(), it.seat.clone(), it.request), it))
                .collect(),
            warned: recorder
                .steps::<Warning>(step::WARNING)?
                .into_iter()
                .map(|it| it.topic)
                .collect(),
            fitted_references: HashMap::new(),
        };
        Ok(Self { setup, readers, recorder: recorder.clone(), state: Mutex::new(state) })
    }

    /// Stages `file` as the subject's next frame. A file that is staged already gives its row again.
    /// The frame may correct earlier ones, which [`rows`](Self::rows) then shows.
    pub async fn next(&self, subject: &str, file: &Path) -> Result<Row, Stop> {
        if let Some(row) =
            self.with_rows(subject, |rows| rows.values().find(|it| it.file == file).cloned())
        {
            return Ok(row);
        }
        let number = self.last(subject).map_or(0, |last| last.frame + 1);
        let selection = self.setup.task.selection.clone();
        let place =
            Place { files: vec![file.into()], selection, is_time_point: false, counter: None };
        self.record(self.examine(&Frame { subject: subject.into(), number, place }).await?)
    }

    /// The frames so far, by subject and then in order.
    pub fn rows(&self) -> Vec<Row> {
        self.state().series.values().flat_map(|rows| rows.values().cloned()).collect()
    }

    /// The frame with its answer. It has no stage until it is recorded.
    pub(crate) async fn examine(&self, frame: &Frame) -> Result<Row, Stop> {
        let (Frame { subject, number, place }, variant) = (frame, &self.readers.variant.variant);
        let row = Row {
            subject: subject.clone(),
            frame: *number,
            file: place.files[0].clone(),
            more_files: place.files[1..].into(),
            time: place.time(),
            content: None,
            depth: None,
            pictures: Vec::new(),
            is_blank: false,
            staged: Staged::default(),
        };
        let rendered = match render(&self.recorder, place, variant.views()).await? {
            Ok(rendered) => rendered,
            Err(error) => {
                if row.time == Some(0)
                    && veri_volume::contents(&row.file, &place.selection).is_err()
                {
                    let message = format!(
                        "{} counts as one frame, so if it has more, later frames' numbers are too low",
                        short(&row.file)
                    );
                    self.warn(&message, &message)?;
                }
                let failure = Failure::new(Cause::File, format!("{} {error}", short(&row.file)));
                return Ok(Row { staged: Staged::failed(failure), ..row });
            }
        };
        self.warn_about_frame(frame, &rendered)?;
        let Rendered { content, depth, mut pictures, is_blank, .. } = rendered;
        let (history, reached) = self.with_rows(subject, |rows| {
            let earlier = rows.range(..number).filter_map(|(frame, row)| {
                Some(Earlier { frame: *frame, stage: row.staged.raw.clone()? })
            });
            (earlier.collect::<Vec<_>>(), verify::reached(rows, *number))
        });
        let input = FrameInput { frame: *number, depth, pictures: &pictures, history: &history };
        let asking =
            Asking { stager: self, subject, place, content, input, slices: Mutex::default() };
        let staged = verify::answer(&self.setup, variant, reached, &asking).await?;
        for (_, slice) in asking.slices.into_inner().unwrap_or_else(PoisonError::into_inner) {
            if !pictures.contains(&slice) {
                pictures.push(slice);
            }
        }
        Ok(Row { content: Some(content), depth: Some(depth), pictures, is_blank, staged, ..row })
    }

    /// Gives the frame its stage, and revises the subject's earlier frames in its light.
    pub(crate) fn record(&self, mut row: Row) -> Result<Row, Stop> {
        if let Some(Failure { message, .. }) = &row.staged.failure {
            let message = format!("{}, frame {}: {message}", row.subject, row.frame);
            self.recorder.activity(Activity::Error { message })?;
        }
        let subject = row.subject.clone();
        let revisions =
            self.with_rows(&subject, |rows| verify::settle(&self.setup, rows, &mut row))?;
        let recorded = FrameStep { row: row.clone(), revisions: Some(revisions) };
        self.recorder.step(step::FRAME, &recorded, None)?;
        recorded.apply(self.state().series.entry(subject).or_default());
        Ok(row)
    }

    /// Warns of what the drawing assumed or found, and of a reference that gives this subject away.
    fn warn_about_frame(&self, frame: &Frame, rendered: &Rendered) -> Result<(), Stop> {
        let (Frame { subject, number, .. }, file) = (frame, short(&frame.place.files[0]));
        for note in &rendered.notes {
            self.warn(note, format!("{file} {note}"))?;
        }
        if rendered.is_blank {
            let message = format!(
                "{subject}, frame {number} ({file}) is blank: it shows only noise, so its answer \
                 may be a guess. The CSV marks each such frame"
            );
            self.warn(&format!("{subject} has a blank frame"), message)?;
        }
        let before = self
            .with_rows(subject, |rows| rows.range(..number).rev().find_map(|(_, row)| row.depth));
        if let Some(before) = before.filter(|before| rendered.depth < *before) {
            let depth = rendered.depth;
            let message = format!(
                "{file} has {depth} slices, and the frame before has {before}: it may be incomplete"
            );
            self.warn(&message, &message)?;
        }
        let references = &self.readers.variant.references;
        for source in leaks::leaking(references, frame, &rendered.pictures, self.recorder.blobs())?
        {
            let message = format!(
                "the reference {} seems to come from {subject}, which this run stages: that \
                 leaks its labels, and flatters its score",
                short(source)
            );
            self.warn(&message, &message)?;
        }
        Ok(())
    }

    /// The reply to the same request, if one was paid for before a restart.
    pub(crate) fn take_earlier_reply(
        &self,
        Call { subject, seat, request, .. }: &Call,
    ) -> Option<Digest> {
        self.state().replies.remove(&(subject.clone(), seat.clone(), *request))?.reply
    }

    pub(crate) fn warn(&self, topic: &str, message: impl Into<String>) -> Result<(), Stop> {
        if self.state().warned.insert(topic.into()) {
            self.recorder.step(
                step::WARNING,
                &Warning { topic: topic.into(), message: message.into() },
                None,
            )?;
        }
        Ok(())
    }

    /// The files of all the frames so far.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let state = self.state();
        state.series.values().flat_map(BTreeMap::values).flat_map(Row::files).cloned().collect()
    }

    pub(crate) fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    pub(crate) fn last(&self, subject: &str) -> Option<Row> {
        self.with_rows(subject, |rows| rows.values().next_back().cloned())
    }

    pub(crate) fn with_rows<T>(
        &self,
        subject: &str,
        read: impl FnOnce(&BTreeMap<usize, Row>) -> T,
    ) -> T {
        read(self.state().series.entry(subject.into()).or_default())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn fit(
        &self,
        picture: Digest,
        model: &Model,
        for_critic: bool,
    ) -> Result<Fitted, Stop> {
        if let Some(fitted) = self.state().fitted_references.get(&(for_critic, picture)) {
            return Ok(fitted.clone());
        }
        let (model, bytes) =
            (model.clone(), Arc::<[u8]>::from(self.recorder.blobs().get(picture)?));
        let fitted = tokio::task::spawn_blocking(move || model.fit(&Image::new(bytes)?)).await;
        let fitted = fitted.map_err(Stop::infrastructure)?.map_err(Stop::infrastructure)?;
        if self.readers.variant.references.contains_key(&picture) {
            self.state().fitted_references.insert((for_critic, picture), fitted.clone());
        }
        Ok(fitted)
    }
}

/// A file with its folder, which is enough to find it.
pub(crate) fn short(file: &Path) -> String {
    let above = file.ancestors().nth(2).unwrap_or(Path::new(""));
    file.strip_prefix(above).unwrap_or(file).display().to_string()
}
