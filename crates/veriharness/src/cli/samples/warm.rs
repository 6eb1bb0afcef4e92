//! What is kept from one sample to the next: browsers, screenshots that were read, and projects whose
//! checks have been run once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use veri_code::CodeSamples;
use veri_error::{Error, IoContext, Result};
use veri_kernel::Digest;
use veri_page::{PageSamples, PageVerifier};
use veri_runner::{Options, Project, bare_sandbox};
use veri_sandbox::Caps;
use veri_store::{Store, remove_tree};
use veriharness::registry::REGISTRY;

use super::recent::Recent;
use super::reply::{Checked, Failure};
use crate::terminal;

/// Sets of page settings whose browsers stay open. A training job has one or two.
const MOST_PAGE_SETTINGS: usize = 4;
/// Screenshots that stay in memory besides one for each worker. Any other is decoded again, and its
/// text comes from the scratch folder.
const SPARE_SCREENSHOTS: usize = 8;
/// Projects that stay open besides one for each worker. Each has its copies on the disk.
const SPARE_PROJECTS: usize = 32;
/// Samples after which a project is opened anew, which frees the disk of what they stored.
const SAMPLES_A_STORE: usize = 500;

#[derive(Deserialize)]
pub(super) struct Sample {
    /// With the keys of a settings file.
    settings: Value,
    /// Where to record the check, if anywhere.
    store: Option<PathBuf>,
    #[serde(flatten)]
    subject: Subject,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Page(Page),
    Code(Code),
}

#[derive(Deserialize)]
struct Page {
    screenshot: PathBuf,
    html: String,
    assets: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Code {
    project: PathBuf,
    files: BTreeMap<String, Option<String>>,
    target: Option<String>,
    /// The number of the call that sent it. The project's folder is looked at once for each call.
    call: u64,
}

/// A store that is removed with its cache when this is dropped.
struct ScratchStore(Store);

impl Drop for ScratchStore {
    fn drop(&mut self) {
        // Best effort: the scratch folder goes at the end, and the next new cache removes an orphan.
        let _ = (remove_tree(&self.0.cache()), remove_tree(self.0.root()));
    }
}

#[derive(Clone)]
struct OpenProject {
    samples: CodeSamples,
    options: Value,
    call: u64,
    used: usize,
    /// After `samples`, which writes to it until it is dropped.
    _store: Option<Arc<ScratchStore>>,
}

pub(super) struct Warm {
    browsers: Recent<Arc<PageSamples>>,
    screenshots: Recent<Arc<PageVerifier>>,
    projects: Recent<OpenProject>,
    /// Bytes for one check, so that all workers together stay within the usual cap.
    memory: u64,
    scratch: TempDir,
}

impl Warm {
    pub(super) fn new(workers: usize) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("veri-samples-").tempdir();
        Ok(Self {
            browsers: Recent::new(MOST_PAGE_SETTINGS),
            screenshots: Recent::new(workers + SPARE_SCREENSHOTS),
            projects: Recent::new(workers + SPARE_PROJECTS),
            memory: Caps::default().memory / workers as u64,
            scratch: scratch.at("write in", &std::env::temp_dir())?,
        })
    }

    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) async fn check(&self, sample: &Sample) -> Result<Checked, Failure> {
        let flags = Options::deserialize(&sample.settings)
            .map_err(Error::bad_input)
            .and_then(|it| it.completed(&REGISTRY))
            .map_err(|error| Failure::Settings(format!("an option cannot be used: {error}")))?;
        let once = async || match &sample.subject {
            Subject::Page(page) => self.check_page(sample, page, &flags).await,
            Subject::Code(code) => self.check_code(sample, code, &flags).await,
        };
        let checked = match once().await {
            // The second try has a new browser, or a new copy of the project.
            Err(error) if !error.is_bad_input() => once().await,
            checked => checked,
        };
        match checked {
            // A sandbox that cannot start is reported as bad input, and is no fault of this sample's.
            Err(error) if error.is_bad_input() && self.lacks_sandbox(&flags).await => {
                Err(Failure::Infrastructure(error.to_string()))
            }
            checked => Ok(checked?),
        }
    }

    /// The flags, with the environment and the user's settings, and no project's.
    fn standing_options(&self, flags: &Options) -> Result<Options> {
        project_at(self.scratch(), Store::at(self.scratch())).options(flags, &Options::default())
    }

    async fn lacks_sandbox(&self, flags: &Options) -> bool {
        let Ok(options) = self.standing_options(flags) else { return false };
        bare_sandbox(&options).await.is_err()
    }

    async fn check_page(&self, sample: &Sample, page: &Page, flags: &Options) -> Result<Checked> {
        let Page { screenshot, html, assets } = page;
        let slot = self.browsers.slot(sample.settings.to_string());
        let browsers = filled(&mut *slot.lock().await, async || {
            PageSamples::open(&self.standing_options(flags)?, self.scratch().join("readings")).await
        })
        .await?;
        let bytes = std::fs::read(screenshot).map_err(|cause| {
            Error::bad_input(format!("cannot read {}: {cause}", screenshot.display()))
        })?;
        let slot = self.screenshots.slot(format!("{} {}", Digest::of(bytes), sample.settings));
        let read =
            filled(&mut *slot.lock().await, async || browsers.read(screenshot).await).await?;
        let store = sample.store.as_deref().map(named_store).transpose()?;
        Ok(Checked::of_page(browsers.check(&read, html, assets.as_deref(), store.as_ref()).await?))
    }

    async fn check_code(&self, sample: &Sample, code: &Code, flags: &Options) -> Result<Checked> {
        let root = code.project.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
            Error::bad_input(format!("the project {} is not a folder", code.project.display()))
        })?;
        let key =
            format!("{:?}", (&root, &code.target, &sample.store, sample.settings.to_string()));
        let slot = self.projects.slot(key);
        let open = {
            let mut held = slot.lock().await;
            let open = self.open_project(held.take(), &root, sample, code, flags).await?;
            held.insert(OpenProject { used: open.used + 1, ..open }).clone()
        };
        let checked = match sample.store {
            Some(_) => open.samples.record(&code.files).await.map(|(it, id)| (it, Some(id))),
            None => open.samples.examine(&code.files).await.map(|it| (it, None)),
        };
        if checked.as_ref().is_err_and(|error| !error.is_bad_input()) {
            // An earlier sample may have left something in a copy that cannot be removed.
            slot.lock().await.take();
        }
        checked.map(|(attempt, id)| Checked::of_code(attempt, id))
    }

    /// `known` serves as long as the project's folder and its settings are as they were.
    async fn open_project(
        &self,
        known: Option<OpenProject>,
        root: &Path,
        sample: &Sample,
        code: &Code,
        flags: &Options,
    ) -> Result<OpenProject> {
        let known = match known.filter(|it| it.used < SAMPLES_A_STORE) {
            Some(known) if known.call >= code.call => return Ok(known),
            known => known,
        };
        let mut options =
            project_at(root, Store::at(self.scratch())).options(flags, &Options::default())?;
        options.max_memory = options.max_memory.or(self.memory.to_string().parse().ok());
        let described = json!(options);
        if let Some(known) = known.filter(|it| it.options == described)
            && let Some(samples) = known.samples.refreshed()?
        {
            return Ok(OpenProject { samples, call: code.call, ..known });
        }
        let (store, scratch_store) = match &sample.store {
            Some(path) => (named_store(path)?, None),
            None => {
                let folder = tempfile::tempdir_in(self.scratch()).at("write in", self.scratch())?;
                let store = Store::at(folder.keep());
                (store.clone(), Some(Arc::new(ScratchStore(store))))
            }
        };
        let (project, target) = (project_at(root, store), code.target.as_deref());
        let samples = CodeSamples::open(&project, &options, target, self.scratch()).await?;
        Ok(OpenProject {
            samples,
            options: described,
            call: code.call,
            used: 0,
            _store: scratch_store,
        })
    }
}

async fn filled<T>(
    slot: &mut Option<Arc<T>>,
    make: impl AsyncFnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    match slot {
        Some(held) => Ok(held.clone()),
        None => Ok(slot.insert(Arc::new(make().await?)).clone()),
    }
}

fn named_store(path: &Path) -> Result<Store> {
    let store = Store::at(path);
    store.check_links()?;
    Ok(store)
}

/// The folder is the whole project, even if a repository or a `veri.toml` lies above it.
fn project_at(root: &Path, store: Store) -> Project {
    Project {
        here: std::env::current_dir().unwrap_or_else(|_| root.into()),
        root: root.into(),
        store,
        registry: &REGISTRY,
        notifier: terminal::notifier(),
        trust: Default::default(),
    }
}
