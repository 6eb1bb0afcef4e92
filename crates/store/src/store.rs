use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::At;
use crate::{Blobs, Origin, Recorder, Result, Run, RunId, StoreError, remove_tree};

/// A folder of runs and the blobs that they share. Nothing is written until a run is created.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    blobs: Blobs,
}

pub(crate) fn open_lock(path: &Path) -> Result<File> {
    OpenOptions::new().create(true).append(true).open(path).at("open", path)
}

impl Store {
    pub fn at(root: impl AsRef<Path>) -> Self {
        let root = std::path::absolute(&root).unwrap_or_else(|_| root.as_ref().to_owned());
        Self { blobs: Blobs::at(&root.join("blobs"), None), root }
    }

    /// This folder as a copy of another store. A blob is fetched when it is first read.
    #[doc(hidden)]
    pub fn copy_of(self, origin: Arc<dyn Origin>) -> Self {
        Self { blobs: Blobs::at(self.blobs.folder(), Some(origin)), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The address of the store that this is a copy of.
    #[doc(hidden)]
    pub fn origin(&self) -> Option<&str> {
        self.blobs.origin().map(Origin::name)
    }

    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// A folder for what is costly to derive. It may be deleted at any time.
    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    pub(crate) fn runs_folder(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(crate) fn lock_path(&self) -> PathBuf {
        self.root.join("lock")
    }

    /// Marks the store as being written, for as long as the file stays open.
    pub(crate) fn share(&self) -> Result<File> {
        let lock = open_lock(&self.lock_path())?;
        lock.lock_shared().at("lock", &self.lock_path())?;
        Ok(lock)
    }

    /// Starts a run. It is listed once its first event, `Queued`, has been appended.
    pub fn create(&self) -> Result<Recorder> {
        self.create_named(|| RunId::fresh(self))
    }

    /// A folder of files that name blobs outside any run. A sweep keeps those blobs.
    pub fn pins(&self) -> PathBuf {
        self.root.join("pins")
    }

    /// Makes a folder of the store, and with it the store itself.
    pub fn make_folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.root.join(name);
        // A folder that the user already had is not ours to hide from git.
        let is_new = fs::read_dir(&self.root)
            .map_or(true, |held| held.flatten().all(|item| item.path() == self.cache()));
        fs::create_dir_all(&folder).at("create", &folder)?;
        let ignore = self.root.join(".gitignore");
        if (is_new || self.root.ends_with(".veri")) && !ignore.exists() {
            fs::write(&ignore, "*\n").at("write", &ignore)?;
        }
        Ok(folder)
    }

    fn create_named(&self, name: impl Fn() -> RunId) -> Result<Recorder> {
        self.make_folder(self.runs_folder())?;
        let _in_use = self.share()?;
        loop {
            let run = Run::new(self, name());
            match fs::create_dir(run.folder()) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.at("create", run.folder()).and_then(|()| run.take_over()),
            }
        }
    }

    /// Makes a run that appears only after `fill` has written all of it.
    pub(crate) fn create_whole(&self, fill: impl FnOnce(&Recorder) -> Result<()>) -> Result<Run> {
        let draft = self.create_named(|| RunId(format!(".{}", RunId::fresh(self))))?;
        let (from, run) = (draft.run().folder(), Run::new(self, RunId::fresh(self)));
        let made =
            fill(&draft).and_then(|()| fs::rename(from, run.folder()).at("create", run.folder()));
        if made.is_err() {
            // Best effort: a sweep removes what is left.
            let _ = remove_tree(from);
        }
        made.map(|()| run)
    }

    /// Every folder under `runs`, whether or not it became a run.
    pub fn run_folders(&self) -> Result<Vec<Run>> {
        let folder = self.runs_folder();
        let listing = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.at("read", &folder)?,
        };
        let mut runs = Vec::new();
        for item in listing {
            if let Ok(name) = item.at("read", &folder)?.file_name().into_string() {
                runs.push(Run::new(self, RunId(name)));
            }
        }
        runs.sort_by(|a, b| a.id().cmp(b.id()));
        Ok(runs)
    }

    /// The runs, in the order of their ids.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let mut runs = self.run_folders()?;
        runs.retain(Run::has_begun);
        Ok(runs)
    }

    /// The run with exactly this id, if it is still there.
    pub fn existing(&self, id: &RunId) -> Option<Run> {
        Some(Run::new(self, id.clone())).filter(|run| !id.0.contains('/') && run.has_begun())
    }

    /// The run with this id, or the only one whose id starts or ends so.
    pub fn run(&self, id: &str) -> Result<Run> {
        let mut runs = self.run_folders()?;
        runs.retain(|run| {
            let full = run.id().as_str();
            !id.is_empty() && (full.starts_with(id) || full.ends_with(id)) && run.has_begun()
        });
        match runs.len() {
            0 => Err(StoreError::UnknownRun { id: id.to_owned(), store: self.root.clone() }),
            1 => Ok(runs.remove(0)),
            count => Err(StoreError::AmbiguousRun { id: id.to_owned(), count }),
        }
    }
}

impl Run {
    /// Whether the folder is no draft and its log has a whole first line.
    pub(crate) fn has_begun(&self) -> bool {
        use std::io::{BufRead, BufReader};
        let mut line = Vec::new();
        let read = |log| BufReader::new(log).read_until(b'\n', &mut line);
        !self.id().as_str().starts_with('.')
            && File::open(self.log_path()).and_then(read).is_ok()
            && line.ends_with(b"\n")
    }
}
