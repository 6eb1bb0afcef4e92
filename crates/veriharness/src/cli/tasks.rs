//! The kinds of task. A task package is registered here, as a variant of [`Kind`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use veri_gate::Task;
use veri_sandbox::Sandbox;
use veri_store::{Recorder, Store, TaskRecord};

use crate::options::Options;
use crate::page;
use crate::problem::{Problem, Result};
use crate::settings_file::SettingsFile;
use crate::terminal::word;

/// The name of the one input that a page task has.
const SOURCE: &str = "source";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Page,
}

/// What a task is made from: the user's files at first, and the store's copies of them later.
pub(crate) struct Input {
    kind: Kind,
    title: String,
    files: BTreeMap<String, PathBuf>,
}

/// Reads what `veri run` was given. A task file may bring options too.
pub(crate) fn read(path: &Path) -> Result<(Input, Options)> {
    #[derive(Deserialize)]
    struct Head {
        kind: Kind,
    }
    #[derive(Deserialize)]
    struct Page {
        source: PathBuf,
    }

    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return Ok((Input::page(path.to_owned()), Options::default()));
    }
    let file = SettingsFile::read(path)?;
    match file.part::<Head>(&["kind"])?.kind {
        Kind::Page => {
            let options = file.sandboxed_options(&["kind", SOURCE])?;
            Ok((Input::page(file.folder().join(file.part::<Page>(&[SOURCE])?.source)), options))
        }
    }
}

impl Input {
    fn page(source: PathBuf) -> Self {
        let title = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { kind: Kind::Page, title, files: [(SOURCE.to_owned(), source)].into() }
    }

    pub(crate) fn recorded(record: &TaskRecord, store: &Store) -> Result<Self> {
        let kind = serde_json::from_value(record.kind.as_str().into()).map_err(|_| {
            Problem::bad_input(format!("this veri has no task of kind {:?}", record.kind))
        })?;
        let mut files = BTreeMap::new();
        for (name, blob) in &record.inputs {
            store.blobs().get(*blob)?;
            files.insert(name.clone(), store.blobs().path(*blob));
        }
        Ok(Self { kind, title: record.title.clone(), files })
    }

    /// Copies the files into the store, so that the run no longer depends on them.
    pub(crate) fn record(&self, recorder: &Recorder) -> Result<TaskRecord> {
        let mut inputs = BTreeMap::new();
        for (name, path) in &self.files {
            let bytes = std::fs::read(path).map_err(|error| {
                Problem::bad_input(format!("cannot read {}: {error}", path.display()))
            })?;
            inputs.insert(name.clone(), recorder.put_exact(&bytes)?);
        }
        let output = match self.kind {
            Kind::Page => Some(veri_page::ENTRY.into()),
        };
        Ok(TaskRecord { kind: word(self.kind), title: self.title.clone(), inputs, output })
    }

    /// What the agent must not see: a `.reference` folder beside an input holds its solution.
    pub(crate) fn truth(&self) -> Vec<PathBuf> {
        let paths = self.files.values().flat_map(|it| [std::path::absolute(it), it.canonicalize()]);
        paths.flatten().flat_map(|path| path.with_file_name(".reference").canonicalize()).collect()
    }

    /// Finds bad input. This is quick, and starts no program.
    pub(crate) fn open(&self, options: &Options) -> Result<Opened> {
        match self.kind {
            Kind::Page => Ok(Opened::Page(page::source(self.file(SOURCE)?, options)?)),
        }
    }

    fn file(&self, name: &str) -> Result<&Path> {
        let missing = || Problem::infrastructure(format!("the record has no input {name:?}"));
        self.files.get(name).map(PathBuf::as_path).ok_or_else(missing)
    }
}

/// Input that was found to be good.
pub(crate) enum Opened {
    Page(veri_page::Source),
}

impl Opened {
    /// The files that the workspace will start with.
    pub(crate) fn files(&self) -> Vec<String> {
        match self {
            Self::Page(_) => vec!["source.png".into()],
        }
    }

    /// Makes the task, and with it starts what its verifiers need.
    pub(crate) async fn task(
        self,
        options: &Options,
        sandbox: &Sandbox,
        store: &Store,
    ) -> Result<Box<dyn Task>> {
        match self {
            Self::Page(source) => {
                Ok(Box::new(page::task(source, options, sandbox, Some(store.cache())).await?))
            }
        }
    }
}
