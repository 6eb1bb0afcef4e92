//! The page kind: rebuild a screenshot.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use veri_error::{Error, Result};
use veri_flow::{Flow, Step, Width};
use veri_gate::Task;
use veri_runner::{
    Context, Fingerprint, GATE_OPTIONS, Gated, Input, Kind, Options, SANDBOX_OPTIONS, Sandboxes,
    Score, Scoring, SettingsFile, Work, bare_sandbox,
};
use veri_sandbox::{Isolation, Sandbox};

use crate::settings::Settings;
use crate::{Dimensions, ENTRY, Evaluation, Examiner, SnapshotFiles, Source, Visual};

/// The name of the one input that a page task has.
const SOURCE: &str = "source";

pub struct PageKind;

/// What the user asks for besides the screenshot. A task with no such request has no definition.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Request {
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    /// As they were written, but each design has the name of its input.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    widths: Vec<Width>,
}

impl Request {
    fn of(input: &Input) -> Result<Self> {
        Ok(input.definition::<Option<Self>>()?.unwrap_or_default())
    }

    /// `None` if it asks for no behaviour.
    fn flow(&self) -> Result<Option<Flow>> {
        let flow = Step::read_all(&self.steps)
            .and_then(|steps| Flow::new(format!("/{ENTRY}"), steps, self.widths.clone()));
        Ok(Some(flow.map_err(Error::bad_input)?)
            .filter(|it| !it.steps.is_empty() || !it.widths.is_empty()))
    }
}

fn input(source: PathBuf) -> Input {
    let title = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Input { output: Some(ENTRY.into()), ..Input::new(&PageKind, title) }.with_file(SOURCE, source)
}

#[async_trait]
impl Kind for PageKind {
    fn name(&self) -> &'static str {
        "page"
    }

    fn keys(&self) -> &'static [&'static str] {
        &[SOURCE, "prompt", "steps", "after", "widths"]
    }

    fn read(&self, file: &SettingsFile) -> Result<Input> {
        #[derive(Deserialize)]
        struct Keys {
            source: PathBuf,
            prompt: Option<String>,
            #[serde(default)]
            steps: Vec<Value>,
            after: Option<PathBuf>,
            #[serde(default)]
            widths: Vec<Width>,
        }
        let Keys { source, prompt, mut steps, after, widths } = file.part(self.keys())?;
        if after.is_some() && steps.is_empty() {
            return Err(Error::bad_input(
                "there is a picture `after`, and no action that leads to it",
            )
            .at(file.place(&["after"]))
            .help(r#"name the action: steps = [{ click = "Menu" }]"#));
        }
        steps.extend(after.map(|picture| json!({"design": picture})));
        let mut input = input(file.folder().join(source));
        for (number, step) in (1..).zip(&mut steps) {
            if let Some(Value::String(design)) = step.get_mut("design") {
                let picture = std::mem::replace(design, format!("step-{number}.png"));
                input = input.with_file(design.as_str(), file.folder().join(picture));
            }
        }
        let request = Request { prompt: None, steps, widths };
        if request.flow().map_err(|error| error.at(file.place(&["steps"])))?.is_some() {
            input = input.with_definition(&request)?;
        }
        prompt.iter().try_fold(input, |input, it| self.with_prompt(input, it))
    }

    fn with_prompt(&self, input: Input, prompt: &str) -> Result<Input> {
        if prompt.trim().is_empty() {
            return Err(Error::bad_input("the prompt is empty").help("leave it out"));
        }
        let request = Request { prompt: Some(prompt.into()), ..Request::of(&input)? };
        input.with_definition(&request)
    }

    fn honours(&self, key: &str) -> bool {
        GATE_OPTIONS.contains(&key) || SANDBOX_OPTIONS.contains(&key)
    }

    fn read_bare(&self, screenshot: &Path) -> Option<Input> {
        Some(input(screenshot.to_owned()))
    }

    async fn open(&self, input: &Input, context: Context<'_>) -> Result<Work> {
        let (settings, request) = (context.options.group::<Settings>()?, Request::of(input)?);
        let (source, flow) = (settings.source(input.file(SOURCE)?)?, request.flow()?);
        let open = |name: String| Ok((settings.source(input.file(&name)?)?, name));
        let designs = flow.iter().flat_map(Flow::design_files).map(open).collect::<Result<_>>()?;
        context.add_verifiers(&mut Task::default(), self)?;
        Ok(Work::Gated(Box::new(Opened { source, prompt: request.prompt, flow, designs })))
    }

    fn best(&self) -> f64 {
        5.0
    }

    async fn score(&self, scoring: Scoring<'_>) -> Result<Score> {
        let Scoring { input, context: Context { options, store, profiles, .. }, .. } = scoring;
        let snapshot = scoring.snapshot.ok_or(Error::infrastructure("it left no snapshot"))?;
        let settings: Settings = options.group()?;
        let source = settings.source(input.file(SOURCE)?)?;
        let sandbox = bare_sandbox(options).await?;
        let verifier = settings.verifier(source, &sandbox, Some(store.cache())).await?;
        let examiner = Examiner::from_profiles(profiles, store);
        let Evaluation { score, visual, similarity } =
            verifier.evaluate(&SnapshotFiles(snapshot), ENTRY, examiner.as_ref()).await?;
        let Dimensions { canvas, text_geometry, visual: seen, structure } = score.dimensions;
        // A page that does not render has a 0 here, which alone would pass for the whole mean.
        let seen = seen.filter(|_| examiner.is_some());
        let whole =
            Score { passed: score.passed, ..Score::between(score.bounds[0], score.bounds[1]) }
                .with_dimension("canvas", canvas, true)
                .with_dimension("text_geometry", text_geometry, true)
                .with_dimension("visual", seen, false)
                .with_dimension("structure", structure, true)
                .with_dimension("similarity", Some(similarity), true);
        Ok(match visual {
            Visual::Unavailable { reason } if examiner.is_some() => whole.unavailable(reason),
            _ => whole,
        })
    }

    async fn check_machine(&self, options: &Options) -> Result<()> {
        // The programs are only asked for their versions, so they can be tried even without isolation.
        let sandbox = match bare_sandbox(options).await {
            Ok(sandbox) => sandbox,
            Err(_) => Sandbox::start(Isolation::None).await?,
        };
        let instruments = options.group::<Settings>()?.instruments(&sandbox, None);
        instruments.chromium_version().await?;
        instruments.tesseract_version().await.map(drop)
    }

    async fn fingerprint(&self, _: &Input, _: Context<'_>) -> Result<Fingerprint> {
        Ok([("page_task".into(), veri_kernel::Digest::of(crate::INSTRUCTIONS))].into())
    }
}

struct Opened {
    source: Source,
    prompt: Option<String>,
    flow: Option<Flow>,
    /// The flow's, each with its name in the workspace.
    designs: Vec<(Source, String)>,
}

#[async_trait]
impl Gated for Opened {
    fn files(&self) -> Vec<String> {
        ["source.png".into()]
            .into_iter()
            .chain(self.designs.iter().map(|it| it.1.clone()))
            .collect()
    }

    async fn task(self: Box<Self>, context: Context<'_>, sandboxes: &Sandboxes) -> Result<Task> {
        let (settings, cache) = (context.options.group::<Settings>()?, context.store.cache());
        let mut verifier = settings.verifier(self.source, &sandboxes.bare, Some(cache)).await?;
        let pictures =
            Vec::from_iter(self.designs.iter().map(|(it, name)| (name.clone(), it.png().to_vec())));
        if let Some(mut flow) = self.flow {
            for (source, name) in self.designs {
                flow.designs
                    .insert(name, settings.design_of(source, verifier.instruments.clone()).await?);
            }
            verifier = verifier.with_flow(flow);
        }
        let mut task = verifier.into_task(self.prompt.as_deref());
        task.images.extend(pictures.iter().map(|it| it.0.clone()));
        task.files.extend(pictures);
        context.add_verifiers(&mut task, &PageKind)?;
        Ok(task)
    }
}
