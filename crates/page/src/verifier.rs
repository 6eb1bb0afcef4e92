use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use veri_agents::{Toolbox, Workspace};
use veri_browser::{Files, Viewport, VisitError};
use veri_error::{Error, Result};
use veri_flow::Flow;
use veri_gate::{Description, LiveWorkspace, Observations, Subject, Task, Verifier};
use veri_kernel::{Basis, Decision, Digest, Finding, SnapshotId};
use veri_sandbox::Sandbox;
use veri_store::{Exhibit, Snapshot};

use crate::annotation::Mark;
use crate::compare::{Comparison, Examined};
use crate::fault::{self, Fault, Kind};
use crate::reference::Reference;
use crate::source::encode;
use crate::steps::Steps;
use crate::tools::PageTools;
use crate::{
    Instruments, Match, Settings, Source, annotation, capture, claims, off_thread, visual,
};

pub(crate) const SOURCE: &str = "source.png";
pub const ENTRY: &str = "answer.html";
pub const INSTRUCTIONS: &str = include_str!("../prompts/task_v2.md");

/// Holds a page in the workspace to a screenshot.
pub struct PageVerifier {
    pub(crate) reference: Reference,
    pub(crate) instruments: Arc<Instruments>,
    /// The page's file.
    entry: String,
    mode: Match,
    /// What the page must do. It starts at the page's file, in the screenshot's window.
    flow: Option<Flow>,
    versions: BTreeMap<String, String>,
    /// A measurement that was made before its snapshot could be taken.
    examined: Mutex<Option<(SnapshotId, Examined)>>,
}

/// The measured part of one attempt, with no record.
pub struct Checked {
    pub decision: Decision,
    /// PNG images by name.
    pub pictures: BTreeMap<String, Vec<u8>>,
    /// Why some claims could not be checked.
    pub doubts: Vec<String>,
    /// The differences that are too slight to count.
    pub notes: Vec<String>,
    /// From 0 to 1.
    pub similarity: f64,
}

/// A snapshot as the files that the browser may load.
pub struct SnapshotFiles<'a>(pub &'a Snapshot);

impl Files for SnapshotFiles<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.0.read(path).map_err(io::Error::other)
    }
}

impl PageVerifier {
    /// Reads the screenshot and starts the browser, so that no agent works for a gate that cannot run.
    /// Without `lang`, the language follows from the screenshot's script.
    pub async fn new(
        source: Source,
        mode: Match,
        lang: Option<&str>,
        instruments: Arc<Instruments>,
    ) -> Result<Self> {
        let (reference, chromium) = tokio::join!(
            Reference::read(source, lang, instruments.clone()),
            instruments.chromium_version(),
        );
        let reference = reference?;
        let tesseract = reference.tesseract_version.clone();
        let versions = [("chromium".into(), chromium?), ("tesseract".into(), tesseract)].into();
        let (entry, examined) = (ENTRY.into(), Mutex::default());
        Ok(Self { reference, instruments, entry, mode, flow: None, versions, examined })
    }

    /// With the scale and the script detected, and the browser and OCR on `PATH`.
    pub async fn open(
        screenshot: impl AsRef<Path>,
        mode: Match,
        sandbox: &Sandbox,
    ) -> Result<Self> {
        let settings = Settings { matching: Some(mode), ..Settings::default() };
        settings.verifier(settings.source(screenshot.as_ref())?, sandbox, None).await
    }

    /// The page's file, in place of `answer.html`.
    #[must_use]
    pub fn with_entry(self, entry: impl Into<String>) -> Self {
        Self { entry: entry.into(), ..self }
    }

    /// The same screenshot, with its pages shown in another browser.
    pub(crate) fn with_instruments(&self, instruments: Arc<Instruments>) -> Self {
        Self {
            reference: self.reference.clone(),
            instruments,
            entry: self.entry.clone(),
            mode: self.mode,
            flow: self.flow.clone(),
            versions: self.versions.clone(),
            examined: Mutex::default(),
        }
    }

    pub(crate) fn with_flow(self, flow: Flow) -> Self {
        Self { flow: Some(Flow { window: Some(self.reference.source.viewport()), ..flow }), ..self }
    }

    /// The task of rebuilding the screenshot. `prompt` is what the user asks for besides.
    pub fn into_task(self, prompt: Option<&str>) -> Task {
        let (viewport, entry) = (self.reference.source.viewport(), &self.entry);
        let standard = match self.mode {
            Match::Exact => "Match it to within a few pixels, in the same fonts.",
            Match::Layout => {
                "Match its content, order, layout, sizes and colours; the fonts may differ."
            }
        };
        let density = match viewport.scale > 1.0 {
            true => format!(", at {} image pixels to each CSS pixel", viewport.scale),
            false => String::new(),
        };
        let more = prompt.map(|it| format!("\n\n{}", it.trim())).unwrap_or_default();
        let request = format!(
            "Rebuild the page in {SOURCE} as {entry}. It is shown in a window of {} × {} CSS pixels{density}, without scrollbars. {standard}{more}",
            viewport.width, viewport.height
        );
        let mut task = Task::new(request).with_instructions("page_task_v2", INSTRUCTIONS);
        task.images.push(SOURCE.into());
        let steps =
            self.flow.clone().map(|flow| Steps { flow, instruments: self.instruments.clone() });
        let task = task.with_file(SOURCE, self.reference.source.png()).with_verifier(self);
        steps.into_iter().fold(task, Task::with_verifier)
    }

    pub(crate) fn entry(&self) -> &str {
        &self.entry
    }

    pub(crate) fn having_examined(self, snapshot: SnapshotId, examined: Examined) -> Self {
        Self { examined: Mutex::new(Some((snapshot, examined))), ..self }
    }

    pub async fn check(&self, files: &dyn Files, entry: &str) -> Result<Checked> {
        let page = files.read(entry).map_err(Error::infrastructure)?;
        let blank = Observations::new(
            "page",
            Basis::Measured,
            SnapshotId(Digest::of(page.unwrap_or_default())),
        );
        let examined = self.examine(files, entry, self.mode).await?;
        let (similarity, notes, mut seen) = (examined.similarity, examined.notes.clone(), blank);
        let marks = self.report(&examined, &mut seen);
        self.illustrate(examined, marks, &mut seen).await;
        let doubts = seen.review().map(|it| it.message.clone()).collect();
        Ok(Checked {
            decision: seen.decision(),
            pictures: seen.pictures().clone(),
            doubts,
            notes,
            similarity,
        })
    }

    /// Observes the measured claims. Returns what the comparison picture is to mark.
    pub(crate) fn report(&self, examined: &Examined, out: &mut Observations) -> Vec<Mark> {
        let (Reference { source, reading, .. }, faults) = (&self.reference, &examined.faults);
        let findings = fault::findings(faults);
        claims::observe(out, source, &reading.lines, faults, &findings, examined.doubt.as_deref());
        examined.notes.iter().for_each(|note| out.note(note));
        if let Some(page) =
            examined.page.as_ref().filter(|it| it.scale != 1.0 && !faults.is_empty())
        {
            let Viewport { width, height, scale } = source.viewport_at(page.scale);
            out.note(format!(
                "Places are in CSS pixels, in a window of {width} × {height} at density {scale}."
            ));
        }
        out.set_closeness(examined.similarity);
        marks(faults, &findings)
    }

    async fn illustrate(&self, examined: Examined, marks: Vec<Mark>, out: &mut Observations) {
        let Some(page) = examined.page else { return };
        let source = self.reference.source.clone();
        out.picture("source", source.png().to_vec());
        let draw = move || {
            let comparison = annotation::side_by_side(&source, &page.render, &marks);
            let excerpt = annotation::excerpt(&comparison, &marks).map(|it| encode(&it));
            (encode(&page.render), encode(&comparison), excerpt)
        };
        let (render, comparison, excerpt) = off_thread(draw).await;
        out.picture("render", render);
        out.picture("comparison", comparison);
        out.show_with_feedback(if excerpt.is_some() { "excerpt" } else { "comparison" });
        excerpt.into_iter().for_each(|png| out.picture("excerpt", png));
        let (expected, actual) = ("source".into(), "render".into());
        out.exhibit("Page", Exhibit::Comparison { expected, actual });
    }

    pub(crate) async fn examine_entry(&self, files: &dyn Files) -> Result<Examined> {
        self.examine(files, &self.entry, self.mode).await
    }

    pub(crate) async fn examine(
        &self,
        files: &dyn Files,
        entry: &str,
        mode: Match,
    ) -> Result<Examined> {
        let unrendered = |message: String| Examined {
            faults: vec![Fault::new(Kind::Render, message)],
            ..Examined::default()
        };
        if files.read(entry).map_err(Error::infrastructure)?.is_none() {
            return Ok(unrendered(format!(
                "There is no {entry} in the workspace. Write the page to that file"
            )));
        }
        let (reference, source) = (&self.reference, &self.reference.source);
        let first = match self.align(files, entry, source.scale, mode).await? {
            Ok(comparison) => comparison,
            Err(fault) => return Ok(unrendered(format!("The page {fault}"))),
        };
        // A page may be written in the screenshot's own pixels, or for another screen than was
        // estimated. It is judged at the scale that suits it better.
        let suggested = first.suggested_scale().filter(|_| !source.scale_is_given);
        let second = match suggested {
            Some(scale) => self.align(files, entry, scale, mode).await?.ok(),
            None => None,
        };
        let closer = second.filter(|second| second.fits_better_than(&first));
        let mut examined =
            reference.conclude(closer.map_or(first, Comparison::at_scale_of_page)).await?;
        let (wanted, made) =
            (source.pixels.dimensions(), examined.page.as_ref().map(|it| it.render.dimensions()));
        if let Some(made) = made.filter(|made| made.0 != wanted.0 || made.1 < wanted.1) {
            let message = format!("The render is {made:?} px and the reference {wanted:?}");
            examined.faults.push(Fault::new(Kind::Canvas, message));
        }
        Ok(examined)
    }

    /// The inner error is the page's fault, and completes "the page …".
    async fn align(
        &self,
        files: &dyn Files,
        entry: &str,
        scale: f64,
        mode: Match,
    ) -> Result<Result<Comparison, String>> {
        let frame = self.reference.frame(scale, mode);
        match capture::shoot(self.instruments.browser()?, files, entry, frame).await {
            Ok(shots) => self.reference.align(shots, mode).await.map(Ok),
            Err(VisitError::Page(fault)) => Ok(Err(fault)),
            Err(VisitError::Browser(error)) => Err(Error::infrastructure(error)),
        }
    }
}

/// What the comparison picture is to mark. `findings` has one for each of `faults`.
pub(crate) fn marks(faults: &[Fault], findings: &[Finding]) -> Vec<Mark> {
    let mark = |(fault, finding): (&Fault, &Finding)| Mark {
        number: finding.rank + 1,
        boxes: fault
            .parts
            .iter()
            .filter(|_| !finding.boxes.is_empty())
            .map(|it| [it.source, it.render])
            .collect(),
    };
    faults.iter().zip(findings).map(mark).collect()
}

#[async_trait]
impl Verifier for PageVerifier {
    fn describe(&self) -> Description {
        let mut description = Description::new("page", Basis::Measured);
        description.versions.clone_from(&self.versions);
        description
    }

    fn tools(&self, live: &LiveWorkspace) -> Option<Arc<dyn Toolbox>> {
        let window = Some(self.reference.source.viewport());
        let bare = || Flow { window, ..Flow::at(format!("/{}", self.entry)) };
        Some(Arc::new(PageTools {
            flow: self.flow.clone().unwrap_or_else(bare),
            instruments: self.instruments.clone(),
            workspace: Workspace::of(&live.sandbox),
            recorder: live.recorder.clone(),
        }))
    }

    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()> {
        let known = self.examined.lock().await.take().filter(|it| it.0 == subject.snapshot.id());
        let examined = match known {
            Some((_, examined)) => examined,
            None => self.examine_entry(&SnapshotFiles(subject.snapshot)).await?,
        };
        let mut marks = self.report(&examined, out);
        if let Some(page) = &examined.page {
            let judged =
                visual::claims::add(out, &self.reference.source, &page.render, subject).await?;
            let after = marks.iter().map(|mark| mark.number).max().unwrap_or(0);
            marks.extend(
                (after + 1..).zip(judged).map(|(number, it)| Mark { number, boxes: vec![[it; 2]] }),
            );
        }
        self.illustrate(examined, marks, out).await;
        Ok(())
    }
}
