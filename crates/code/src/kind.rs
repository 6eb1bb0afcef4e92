//! The code kind: change a project until its checks pass.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use veri_checkout::Checkout;
use veri_error::phrase::{excerpt, nearby};
use veri_error::{Error, IoContext, Result};
use veri_gate::{Expect, PICTURES, Task};
use veri_kernel::{Digest, Verdict};
use veri_runner::{
    Context, Fingerprint, GATE_OPTIONS, Gated, InPlace, Input, Kind, Launcher, SANDBOX_OPTIONS,
    SETTINGS, Sandboxes, Score, Scoring, SettingsFile, VerifierSetup, Work, project_root,
};
use veri_sandbox::Isolation;

use crate::hidden::{HIDDEN, Hidden, HiddenChecks};
use crate::protection::Author;
use crate::settings::Settings;
use crate::suite;

const INSTRUCTIONS: &str = include_str!("../prompts/code_task_v2.md");

pub struct CodeKind;

#[derive(Serialize, Deserialize)]
struct Request {
    prompt: String,
}

/// A task file's hidden checks.
#[derive(Serialize, Deserialize)]
struct Truth {
    checks: Vec<String>,
    /// By their paths in the project.
    files: BTreeMap<String, PathBuf>,
}

/// The input for `veri run --prompt`. A PNG that is added to its files under [`PICTURES`] goes with the prompt.
pub fn input(prompt: String) -> Result<Input> {
    if prompt.trim().is_empty() {
        return Err(Error::bad_input("the prompt is empty").help("say what the agent should do"));
    }
    Input::new(&CodeKind, excerpt(&prompt)).with_definition(&Request { prompt })
}

#[async_trait]
impl Kind for CodeKind {
    fn name(&self) -> &'static str {
        "code"
    }

    fn keys(&self) -> &'static [&'static str] {
        &["prompt", "project", "hidden"]
    }

    fn read(&self, file: &SettingsFile) -> Result<Input> {
        #[derive(Deserialize)]
        struct Keys {
            prompt: String,
            project: Option<PathBuf>,
            hidden: Option<HiddenKeys>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct HiddenKeys {
            #[serde(alias = "check", deserialize_with = "veri_runner::one_or_more")]
            checks: Vec<String>,
            files: Option<Files>,
        }
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "expected a list of paths, or a table from paths in the project to paths"
        )]
        enum Files {
            InPlace(Vec<String>),
            Placed(BTreeMap<String, String>),
        }

        let Keys { prompt, project, hidden } = file.part(self.keys())?;
        let real = |path: &Path, keys: &[&str]| {
            file.folder().join(path).canonicalize().map_err(|error| {
                Error::bad_input(format!("cannot use {}: {error}", path.display()))
                    .at(file.place(keys))
            })
        };
        let mut input = input(prompt).map_err(|error| error.at(file.place(&["prompt"])))?;
        input.project = project.map(|folder| real(&folder, &["project"])).transpose()?;
        let Some(HiddenKeys { checks, files }) = hidden else { return Ok(input) };
        let root = input.project.clone().map_or_else(project_root, Ok)?;
        let mut truth = Truth { checks, files: BTreeMap::new() };
        let pairs: Vec<(Option<String>, String)> = match files {
            Some(Files::InPlace(paths)) => paths.into_iter().map(|path| (None, path)).collect(),
            Some(Files::Placed(paths)) => {
                paths.into_iter().map(|(to, from)| (Some(to), from)).collect()
            }
            None => Vec::new(),
        };
        for (place, path) in pairs {
            let source = real(Path::new(&path), &["hidden", "files"])?;
            let own =
                || source.strip_prefix(&root).ok().map(|it| it.to_string_lossy().into_owned());
            let place = place.or_else(own).unwrap_or(path);
            let is_inside = Path::new(&place)
                .components()
                .all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
            if !is_inside || root.starts_with(&source) {
                return Err(Error::bad_input(format!(
                    "the hidden files {place:?} have no place in the project"
                ))
                .at(file.place(&["hidden", "files"]))
                .help("say where each goes: files = { \"tests/test_more.py\" = \"../more.py\" }"));
            }
            truth.files.insert(place, source);
        }
        // The task file has the hidden commands, and a repository may have any of it in its history.
        input.hidden = truth.files.values().cloned().chain([real(file.path(), &[])?]).collect();
        for path in input.hidden.iter().chain([&root]) {
            let history = veri_checkout::history_of(path)?.into_iter();
            input.withheld.extend(history.filter(|place| !root.starts_with(place)));
        }
        input.truth = serde_json::to_value(truth).map_err(Error::bad_input)?;
        Ok(input)
    }

    fn honours(&self, key: &str) -> bool {
        GATE_OPTIONS.contains(&key) || SANDBOX_OPTIONS.contains(&key)
    }

    fn takes_project_verifiers(&self) -> bool {
        true
    }

    async fn open(&self, input: &Input, context: Context<'_>) -> Result<Work> {
        let task = visible_task(input, context)?;
        if !context.project.is_dir() {
            return Err(Error::bad_input(format!(
                "the project {} is not a folder",
                nearby(context.project).display()
            )));
        }
        Ok(Work::Gated(Box::new(Opened {
            input: input.clone(),
            task,
            files: context.agent_command_files(),
        })))
    }

    fn has_default_out(&self) -> bool {
        false
    }

    async fn score(&self, scoring: Scoring<'_>) -> Result<Score> {
        let Scoring { input, context, run, snapshot } = scoring;
        let Some(snapshot) = snapshot else { return Ok(Score::pass(false)) };
        let spec = run.spec()?;
        let recorded = Input::recorded(&Self, &spec.task, run.store())?;
        let sandbox = context.sandboxes(&input.hidden_from_agent()).await?.agent;
        let checkout = context.checkout(&recorded, &sandbox, &[]).await?;
        let hidden = hidden(input, &checkout)?;
        let mut task = visible_task(&recorded, context)?.in_project(checkout, context.handover());
        task.prepare(&sandbox, context.profiles, &spec.task.inputs, &|_| {}).await?;
        if let Some(hidden) = hidden {
            task.expect = Some(Expect::Any);
            task.suite.add(Arc::new(HiddenChecks::new(
                hidden,
                &context.options.group()?,
                Vec::new(),
            )));
        }
        let launcher = Launcher { task, sandbox, profiles: context.profiles.clone() };
        let results = launcher.evaluate(context.store, snapshot).await?.verifiers;
        let (hidden, visible): (Vec<_>, Vec<_>) = results.iter().partition(|it| it.name == HIDDEN);
        let visible = visible.iter().all(|it| it.verdict == Verdict::Accept);
        let hidden = hidden.first().map(|it| it.verdict == Verdict::Accept);
        let figure = |passed| f64::from(u8::from(passed));
        Ok(Score::pass(visible && hidden != Some(false))
            .with_dimension("checks", Some(figure(visible)), true)
            .with_dimension("hidden_checks", hidden.map(figure), false))
    }

    fn in_place(&self, _: &Input) -> Result<InPlace> {
        Ok(InPlace { paths: Vec::new(), project: Some(Vec::new()) })
    }

    async fn fingerprint(&self, input: &Input, context: Context<'_>) -> Result<Fingerprint> {
        let checkout = Checkout::take(
            context.store,
            &context.sandboxes(&input.hidden_from_agent()).await?.agent,
            &[],
        )
        .await?;
        let prompt =
            ("code_task".into(), Digest::of([INSTRUCTIONS, crate::tests::INSTRUCTIONS].concat()));
        Ok([prompt, ("project".into(), checkout.original_id().0)].into())
    }
}

/// The task without its project and its hidden checks.
fn visible_task(input: &Input, context: Context<'_>) -> Result<Task> {
    let Request { prompt } = input.definition()?;
    let Settings { protect, allow_test_changes, expect, .. } = context.options.group()?;
    let is_guarded = !allow_test_changes.iter().any(|it| it == SETTINGS);
    let protected: Vec<String> =
        protect.into_iter().chain(is_guarded.then(|| SETTINGS.into())).collect();
    let protected = if protected.is_empty() { ".git".into() } else { protected.join(", ") };
    let instructions = INSTRUCTIONS.replacen("{{protected}}", &protected, 1);
    let mut task = Task::new(prompt)
        .with_instructions("code_task_v2", instructions)
        .expecting(expect.unwrap_or(Expect::Change));
    for (name, path) in input.files.iter().filter(|it| it.0.starts_with(PICTURES)) {
        task = task.with_file(name, std::fs::read(path).at("read", path)?);
        task = task.with_file(format!("{PICTURES}/.gitignore"), "*\n");
        task.images.push(name.clone());
    }
    let setup = VerifierSetup { options: context.options, has_request: true };
    suite::fill(&mut task.suite, &setup, Author::Agent, context.registry)?;
    Ok(task)
}

fn hidden(input: &Input, checkout: &Checkout) -> Result<Option<Hidden>> {
    let truth = Option::<Truth>::deserialize(&input.truth).map_err(Error::bad_input)?;
    truth.map(|it| Hidden::take(it.checks, &it.files, checkout.import())).transpose()
}

struct Opened {
    input: Input,
    task: Task,
    files: Vec<String>,
}

#[async_trait]
impl Gated for Opened {
    fn files(&self) -> Vec<String> {
        self.files.clone()
    }

    async fn task(self: Box<Self>, context: Context<'_>, sandboxes: &Sandboxes) -> Result<Task> {
        let Self { input, mut task, .. } = *self;
        let checkout = context.checkout(&input, &sandboxes.agent, &[]).await?;
        // In an experiment they are the evaluator's alone, so that the gate's own errors show.
        let named =
            (!context.in_experiment).then(|| hidden(&input, &checkout)).transpose()?.flatten();
        if context.in_experiment && !input.truth.is_null() && task.expect == Some(Expect::Change) {
            // The proof is theirs to give too.
            task.expect = Some(Expect::Any);
        }
        let stored =
            input.blob(HIDDEN).map(|blob| context.store.blobs().get_json(blob)).transpose()?;
        if let Some(hidden) = named.or(stored) {
            if sandboxes.agent.isolation() == Isolation::None {
                context.notifier.warn("with no sandbox, the agent can find the hidden checks");
            }
            let after = task.suite.descriptions().map(|it| it.name.clone()).collect();
            task.suite.add(Arc::new(HiddenChecks::new(hidden, &context.options.group()?, after)));
            task.suite.validate()?;
        }
        Ok(task.in_project(checkout, context.handover()))
    }
}
