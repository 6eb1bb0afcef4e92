//! One attempt on a page of the user's, with no agent.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use veri_browser::{Files, Folder};
use veri_error::{Error, Result};
use veri_gate::Task;
use veri_models::Profiles;
use veri_runner::{Access, Launcher, Options, Project, bare_sandbox, models};
use veri_sandbox::Sandbox;
use veri_secrets::has_credential_name;
use veri_store::{Import, Item, Items, Run, Skip, Snapshot, Store};

use crate::{Evaluation, Examiner, PageVerifier, Settings};

/// A page on the disk, and the screenshot that it should match.
pub struct PageCheck {
    verifier: PageVerifier,
    folder: LoadedFiles,
    title: String,
    sandbox: Sandbox,
    profiles: Profiles,
}

/// A folder that keeps what was read from it. A page's folder may be a whole home, so its snapshot
/// has only the files that the page loads.
pub(crate) struct LoadedFiles {
    pub(crate) folder: Option<Folder>,
    pub(crate) read: Mutex<BTreeMap<String, Vec<u8>>>,
}

impl LoadedFiles {
    pub(crate) fn snapshot(self, import: &Import) -> Result<Snapshot> {
        let mut items = Items::new();
        for (path, bytes) in self.read.into_inner().unwrap_or_else(PoisonError::into_inner) {
            let file = import.put(&bytes)?.map(|blob| Item::File { blob, executable: false });
            items.insert(path, file.unwrap_or(Item::Skipped(Skip::HoldsKey)));
        }
        Ok(import.finish(&items)?)
    }
}

impl Files for LoadedFiles {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let is_private = path.split('/').any(|name| name == ".git" || has_credential_name(name));
        if let Some(folder) = &self.folder
            && !read.contains_key(path)
            && !is_private
        {
            read.extend(folder.read(path)?.map(|bytes| (path.to_owned(), bytes)));
        }
        Ok(read.get(path).cloned())
    }
}

impl PageCheck {
    pub async fn open(
        project: &Project,
        flags: &Options,
        screenshot: &Path,
        page: &Path,
    ) -> Result<Self> {
        [screenshot, page].iter().try_for_each(|path| project.check_links(path, Access::Read))?;
        let options = project.options(flags, &Options::default())?;
        // No agent works here, so its key and its budget are not needed.
        let profiles = models::open(&Options { using: None, max_cost: None, ..options.clone() })?;
        let settings: Settings = options.group()?;
        let source = settings.source(screenshot)?;
        let (folder, entry) =
            locate(page).and_then(|(folder, entry)| Ok((Folder::open(&folder)?, entry))).map_err(
                |cause| Error::bad_input(format!("cannot read {}: {cause}", page.display())),
            )?;
        let sandbox = bare_sandbox(&options).await?;
        let title =
            format!("{entry} against {}", screenshot.file_name().unwrap_or_default().display());
        let verifier = settings.verifier(source, &sandbox, None).await?.with_entry(entry);
        let folder = LoadedFiles { folder: Some(folder), read: Mutex::default() };
        Ok(Self { verifier, folder, title, sandbox, profiles })
    }

    /// Records the check as a run.
    pub async fn run(self, store: &Store) -> Result<Run> {
        let Self { verifier, folder, title, sandbox, profiles } = self;
        let examined = match verifier.examine_entry(&folder).await {
            // The gate, which would try again, has no snapshot yet.
            Err(_) => verifier.examine_entry(&folder).await?,
            Ok(examined) => examined,
        };
        let import = store.import()?;
        let snapshot = folder.snapshot(&import)?;
        let task = Task::new("").with_verifier(verifier.having_examined(snapshot.id(), examined));
        Launcher { task, sandbox, profiles }.check(store, &title, &snapshot, &[], &[]).await
    }

    /// The offline evaluator's score. Only a judge's questions are kept in the store.
    pub async fn score(&self, store: &Store) -> Result<Evaluation> {
        let examiner = Examiner::from_profiles(&self.profiles, store);
        self.verifier.evaluate(&self.folder, self.verifier.entry(), examiner.as_ref()).await
    }
}

fn locate(page: &Path) -> io::Result<(PathBuf, String)> {
    let page = page.canonicalize()?;
    match (page.parent(), page.file_name().and_then(|name| name.to_str())) {
        (Some(folder), Some(name)) if page.is_file() => {
            std::fs::File::open(&page)?;
            Ok((folder.to_owned(), name.to_owned()))
        }
        _ => Err(io::Error::other("it is not a file with a UTF-8 name")),
    }
}
