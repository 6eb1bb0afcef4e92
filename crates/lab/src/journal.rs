//! An experiment's one append-only file. This is a stored format: fields may only be added.

use std::collections::HashMap;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_error::{Error, IoContext, Result};
use veri_kernel::Digest;
use veri_runner::Score;
use veri_store::{RunId, Secrets, Usage};

use crate::Observed;

pub(crate) const FILE: &str = "journal.jsonl";
pub(crate) const VERSION: u32 = 1;

/// How far one cell has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CellState {
    /// Whether the work is done, so that at most the scoring remains.
    pub finished: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The runs of a cell with `best_of`. `run` is the chosen one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<RunId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub configuration: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Box<Observed>>,
    /// All that was spent on the cell, in failed tries and by the evaluator too.
    #[serde(default)]
    pub usage: Usage,
    /// Replies so far that came and were of no use: cut off, empty or refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
}

/// The one model call of a cell that needs no run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exchange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    pub prompt: String,
    pub reply: String,
    pub target: String,
    /// The judge's reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
}

/// One result line. If several have the same key, the last counts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) key: Digest,
    pub(crate) scoring: Digest,
    pub(crate) at: Timestamp,
    pub(crate) condition: String,
    pub(crate) case: String,
    /// From 1.
    pub(crate) trial: usize,
    #[serde(rename = "standing")]
    pub(crate) state: CellState,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) exchange: Option<Exchange>,
}

impl Entry {
    pub(crate) fn redact(&mut self, secrets: &Secrets) {
        let said = self.exchange.iter_mut().flat_map(|it| {
            let optional = it.system.iter_mut().chain(&mut it.explanation);
            optional.chain([&mut it.prompt, &mut it.reply, &mut it.target])
        });
        for text in said.chain(self.state.score.iter_mut().flat_map(|it| &mut it.unavailable)) {
            *text = secrets.redact_text(text);
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    Version(u32),
    /// It comes before the first result that names its hash.
    Configuration(Digest, Value),
    Result(Box<Entry>),
}

/// Where a line is in the file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    offset: u64,
    length: usize,
}

pub(crate) type Configurations = HashMap<Digest, Value>;

/// Calls `each` with the results in order. A line that a crash cut short is skipped.
pub(crate) fn read(folder: &Path, mut each: impl FnMut(Entry, Place)) -> Result<Configurations> {
    let (path, mut configurations) = (folder.join(FILE), HashMap::new());
    let mut reader = match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(configurations),
        file => BufReader::with_capacity(1 << 16, file.at("read", &path)?),
    };
    let (mut line, mut offset) = (Vec::new(), 0);
    while reader.read_until(b'\n', &mut line).at("read", &path)? > 0 {
        match serde_json::from_slice(&line) {
            Ok(Line::Version(found)) if found > VERSION => {
                let message = format!("it has format {found}, and this veri reads up to {VERSION}");
                return Err(Error::bad_input(message).at(path.display()).help("upgrade veri"));
            }
            Ok(Line::Configuration(hash, value)) => drop(configurations.insert(hash, value)),
            Ok(Line::Result(entry)) => each(*entry, Place { offset, length: line.len() }),
            Ok(Line::Version(_)) | Err(_) => {}
        }
        offset += line.len() as u64;
        line.clear();
    }
    Ok(configurations)
}

pub(crate) struct Journal {
    path: PathBuf,
    file: Arc<File>,
    /// The file's length, or `None` after a write that failed part of the way.
    end: Mutex<Option<u64>>,
    /// How much of it is known to be on the disk.
    synced: tokio::sync::Mutex<u64>,
}

impl Journal {
    /// Becomes the journal's one writer, until this is dropped or the process ends.
    pub(crate) fn write(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let file = OpenOptions::new().create(true).read(true).append(true).open(&path);
        let file = file.at("write", &path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let id = folder.file_name().unwrap_or_default().to_string_lossy();
                return Err(Error::bad_input(format!(
                    "experiment {id} is being run by another process"
                ))
                .help("wait for it to end"));
            }
            locked => locked.at("lock", &path)?,
        }
        let is_new = file.metadata().at("read", &path)?.len() == 0;
        let journal = Self::of(path, file);
        if is_new {
            journal.append(&Line::Version(VERSION))?;
        }
        Ok(journal)
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        File::open(&path).at("read", &path).map(|file| Self::of(path, file))
    }

    fn of(path: PathBuf, file: File) -> Self {
        Self { path, file: Arc::new(file), end: Mutex::default(), synced: Default::default() }
    }

    /// The line survives a crash of this process at once, and a power cut after
    /// [`sync`](Self::sync).
    pub(crate) fn append(&self, line: &Line) -> Result<Place> {
        let mut json = serde_json::to_vec(line).at("write", &self.path)?;
        json.push(b'\n');
        let mut end = self.end.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = end.take().map_or_else(|| self.fresh_line(), Ok).at("write", &self.path)?;
        (&*self.file).write_all(&json).at("write", &self.path)?;
        *end = Some(offset + json.len() as u64);
        Ok(Place { offset, length: json.len() })
    }

    /// Ends a torn line, and returns the file's length.
    fn fresh_line(&self) -> io::Result<u64> {
        let (length, mut last) = (self.file.metadata()?.len(), [b'\n']);
        if length > 0 {
            self.file.read_exact_at(&mut last, length - 1)?;
        }
        if last == [b'\n'] {
            Ok(length)
        } else {
            (&*self.file).write_all(b"\n").map(|()| length + 1)
        }
    }

    /// Waits until the line is on the disk. One flush serves all the lines written before it began.
    pub(crate) async fn sync(&self, place: Place) -> Result<()> {
        let mut synced = self.synced.lock().await;
        if *synced <= place.offset {
            let end = *self.end.lock().unwrap_or_else(PoisonError::into_inner);
            let file = Arc::clone(&self.file);
            let flushed = tokio::task::spawn_blocking(move || file.sync_data()).await;
            flushed.at("write", &self.path)?.at("write", &self.path)?;
            *synced = end.unwrap_or(*synced);
        }
        Ok(())
    }

    pub(crate) fn entry(&self, place: Place) -> Result<Entry> {
        let mut line = vec![0; place.length];
        self.file.read_exact_at(&mut line, place.offset).at("read", &self.path)?;
        match serde_json::from_slice(&line).at("read", &self.path)? {
            Line::Result(entry) => Ok(*entry),
            _ => Err(io::Error::other("it was changed")).at("read", &self.path),
        }
    }
}
