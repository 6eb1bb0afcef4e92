//! Many changes to one project, each given as the texts of some files. The user's folder is only read.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use veri_checkout::{Checkout, put};
use veri_error::{Error, Result};
use veri_gate::{Expect, Handover, Task};
use veri_kernel::{Basis, Digest, Verdict};
use veri_runner::{Launcher, Options, Project, Sandboxes, VerifierSetup, models};
use veri_store::{Attempt, Item, Items, RunId};

use crate::baseline::{BASELINE, Baseline};
use crate::protection::Author;
use crate::settings::Settings;
use crate::{Tests, suite};

/// Seconds for one check of a completion, unless the user says otherwise. Models often write endless
/// loops, and a step of training waits for its slowest sample.
const COMPLETION_TIME: NonZeroU64 = NonZeroU64::new(60).unwrap();
/// No language can parse this.
const NO_CODE: &str = ")(\n";

/// A project whose checks have been run once as it is.
#[derive(Clone)]
pub struct CodeSamples {
    /// Its task has no project, so that each sample gets a working copy of its own.
    template: Arc<Launcher>,
    checkout: Checkout,
    /// The project's installed packages when the checks were run.
    installed: Digest,
}

impl CodeSamples {
    /// `target` is the file that every sample writes, if there is such a file. Where the project lacks
    /// it, the original has it empty. The checks must then start on the original, so that no sample can
    /// pass its own failure off as bad input. `hidden` is a folder that no check may see.
    pub async fn open(
        project: &Project,
        options: &Options,
        target: Option<&str>,
        hidden: &Path,
    ) -> Result<Self> {
        let task = task(project, options, target.map(|_| COMPLETION_TIME))?;
        let profiles = match task.suite.descriptions().any(|it| it.basis == Basis::Judged) {
            true => models::open(&Options { using: None, max_cost: None, ..options.clone() })?,
            false => Default::default(),
        };
        let Project { root, store, .. } = project;
        let sandbox = Sandboxes::new(options, root, &[hidden.into()], store).await?.agent;
        let mut checkout = Checkout::take(store, &sandbox, &[]).await?;
        if let Some(path) = target.filter(|it| !checkout.current().contains_key(plain(it))) {
            let empty = [(path.to_owned(), Some(String::new()))].into();
            checkout = checkout.since_items(&with_files(&checkout, &empty)?)?;
        }
        let mut first = task.clone().in_project(checkout.clone(), Handover::default());
        match first.prepare(&sandbox, &profiles, &BTreeMap::new(), &|_| {}).await {
            // A sample may bring the file that a check runs.
            Err(error) if error.is_bad_input() && target.is_none() => {}
            prepared => prepared?,
        }
        let template = Arc::new(Launcher { task, sandbox, profiles });
        let samples = Self { template, installed: checkout.installed(), checkout };
        if let Some(target) = target
            && has_passed(&first, &samples.checkout)?
        {
            samples.refuse_unchecked(target).await?;
        }
        Ok(samples)
    }

    /// If the checks do not use `target`, as after a typing error, every sample would pass.
    async fn refuse_unchecked(&self, target: &str) -> Result<()> {
        let attempt = self.examine(&[(target.to_owned(), Some(NO_CODE.into()))].into()).await?;
        match attempt.decision.verdict {
            Verdict::Reject => Ok(()),
            _ => Err(Error::bad_input(format!("the checks pass whatever {target} holds"))
                .help("give as the target the file that the tests load")),
        }
    }

    /// Looks at the user's folder again. `None` if it has changed, and must be opened anew.
    pub fn refreshed(&self) -> Result<Option<Self>> {
        let now = self.checkout.take_again()?;
        if now.current_id() != self.checkout.current_id() || now.installed() != self.installed {
            return Ok(None);
        }
        Ok(Some(Self { checkout: now.since(self.checkout.original_id())?, ..self.clone() }))
    }

    /// Examines the project with `files` written over it. A file with no text is removed.
    pub async fn examine(&self, files: &BTreeMap<String, Option<String>>) -> Result<Attempt> {
        let snapshot = self.checkout.import().finish(&with_files(&self.checkout, files)?)?;
        self.launcher().evaluate(self.checkout.store(), &snapshot).await
    }

    /// As [`examine`](Self::examine), recorded as a run in the project's store.
    pub async fn record(
        &self,
        files: &BTreeMap<String, Option<String>>,
    ) -> Result<(Attempt, RunId)> {
        let snapshot = self.checkout.import().finish(&with_files(&self.checkout, files)?)?;
        let (launcher, store) = (self.launcher(), self.checkout.store());
        let run = launcher.check(store, "a sample of code", &snapshot, &[], &[]).await?;
        let mut summary = run.summary()?;
        let failure = || Error::infrastructure(summary.reason.unwrap_or_default());
        Ok((summary.attempts.pop().ok_or_else(failure)?, summary.id))
    }

    fn launcher(&self) -> Launcher {
        Launcher {
            task: self.template.task.clone().in_project(self.checkout.clone(), Handover::default()),
            sandbox: self.checkout.sandbox().clone(),
            profiles: self.template.profiles.clone(),
        }
    }
}

fn task(project: &Project, options: &Options, usual_time: Option<NonZeroU64>) -> Result<Task> {
    let mut settings: Settings = options.group()?;
    settings.check_timeout = settings.check_timeout.or(usual_time);
    let (expect, checks) =
        (settings.expect.unwrap_or_default(), std::mem::take(&mut settings.checks));
    let mut task = Task::new("").expecting(expect);
    if !checks.is_empty() {
        let mut definition = settings.definition(checks);
        if settings.mutation_time.is_none() && settings.min_mutation_score.is_none() {
            definition.mutation_time = Duration::ZERO;
        }
        definition.is_verdict_only = expect == Expect::Any && definition.mutation_time.is_zero();
        definition.validate()?;
        task = task.with_verifier(Tests::of(definition));
    }
    let options = options.clone().with_group(&settings)?;
    let setup = VerifierSetup { options: &options, has_request: false };
    suite::fill(&mut task.suite, &setup, Author::Agent, project.registry)?;
    Ok(task)
}

/// Whether the task was prepared by running checks, and all of them passed.
fn has_passed(task: &Task, checkout: &Checkout) -> Result<bool> {
    let mut references = Vec::new();
    for (_, blob) in task.inputs.iter().filter(|it| it.0.starts_with(BASELINE)) {
        references.extend(checkout.blobs().get_json::<Baseline>(*blob)?.0);
    }
    Ok(!references.is_empty() && references.iter().all(|it| !it.has_failed))
}

fn plain(path: &str) -> &str {
    path.trim_start_matches("./")
}

fn with_files(checkout: &Checkout, files: &BTreeMap<String, Option<String>>) -> Result<Items> {
    let mut items = checkout.original().clone();
    for (given, text) in files {
        let path = plain(given);
        let refuse = |why: &str, help: &str| {
            Error::bad_input(format!("the file {given:?} {why}")).help(help)
        };
        let is_foreign = |name: &str| matches!(name, "" | "." | ".." | ".git" | ".veri");
        if path.split('/').any(is_foreign) || path.contains('\0') {
            return Err(refuse("is not in the project", "give a path such as \"src/calc.py\""));
        }
        if checkout.outside_snapshot().iter().any(|it| Path::new(path).starts_with(it)) {
            return Err(refuse("is ignored by the project", "take it out of .gitignore"));
        }
        let mut above = path.match_indices('/').filter_map(|(end, _)| items.get(&path[..end]));
        if above.any(|it| *it != Item::Folder) {
            return Err(refuse("lies below a file or a link", "give its real path"));
        }
        let executable = match items.get(path) {
            Some(Item::Folder) => return Err(refuse("is a folder", "name a file in it")),
            Some(Item::File { executable, .. }) => *executable,
            _ => false,
        };
        let store = |text: &String| {
            let blob = checkout.import().put(text.as_bytes())?;
            let blob = blob.ok_or_else(|| refuse("contains a key that is in use", "remove it"))?;
            Ok::<_, Error>(Item::File { blob, executable })
        };
        put(&mut items, path, text.as_ref().map(store).transpose()?);
    }
    Ok(items)
}
