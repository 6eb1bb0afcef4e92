//! The list of runs. It is read a little at a time, so that it appears at once: first the runs that
//! a search may find, and then the newest.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant, UNIX_EPOCH};

use rayon::prelude::*;
use serde_json::json;
use veri_error::Result;
use veri_store::{Run, RunId, Store};

use crate::row::Row;
use crate::search::{self, Search};

/// How long one request reads logs before it answers with what it has.
const READING: Duration = Duration::from_millis(100);
/// Logs that are read side by side between two looks at the clock.
const BATCH: usize = 32;
/// The newest runs are looked at in every request, settled or not.
const WATCHED: usize = 200;

/// It changes whenever the run does. A folder has none until it has become a run.
pub(crate) fn stamp(run: &Run) -> Option<String> {
    let log = fs::metadata(run.log_path()).ok().filter(|_| !run.id().as_str().starts_with('.'))?;
    let alive = run.is_alive();
    let written = |about: &fs::Metadata| {
        about.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
    };
    // Applying a change writes a file beside the log, and no event.
    let folder = written(&fs::metadata(run.folder()).ok()?).as_nanos();
    let stamp = format!("{}-{}-{folder}-{alive}", log.len(), written(&log).as_nanos());
    (log.len() > 0 || !alive).then_some(stamp)
}

/// What has been read so far. Each change has a version, so a reader asks only for what is new.
#[derive(Default)]
pub(crate) struct Listing {
    version: u64,
    runs: BTreeMap<RunId, Listed>,
    /// The last search, and how many of its words each log had that was then unread.
    promising: (String, BTreeMap<RunId, usize>),
}

#[derive(Default)]
struct Listed {
    version: u64,
    stamp: Option<String>,
    /// As JSON, since it is sent far more often than it changes. `None` once the run has gone.
    row: Option<String>,
    /// What a search reads.
    text: String,
    is_settled: bool,
}

impl Listed {
    fn read(run: &Run, version: u64) -> Self {
        let Some(stamp) = stamp(run) else { return Self { version, ..Self::default() } };
        let read = run.salvage();
        let (row, text) = (Row::of(run, &read), search::text_of(&read));
        let (is_settled, row) = (row.is_settled(), serde_json::to_string(&row).ok());
        Self { version, stamp: Some(stamp), row, text, is_settled }
    }
}

impl Listing {
    /// As JSON: the rows that changed after version `since`, the runs that have gone, how many there
    /// was no time to read, and the passages that `search` finds in what changed after `searched`.
    pub(crate) fn changes(
        &mut self,
        store: &Store,
        since: u64,
        search: &Search,
        searched: u64,
    ) -> Result<String> {
        let folders = store.run_folders()?;
        self.version += 1;
        let (version, mut unread) = (self.version, Vec::new());
        for (age, run) in folders.iter().rev().enumerate() {
            match self.runs.get_mut(run.id()) {
                None => unread.push(run),
                // A settled run can still be damaged, applied or taken back, so a new page looks again.
                Some(known) if since > 0 && age >= WATCHED && known.is_settled => {}
                Some(known) if known.stamp != stamp(run) => *known = Listed::read(run, version),
                Some(_) => {}
            }
        }
        let unread = self.read_some(unread, search);
        for (id, listed) in self.runs.iter_mut().filter(|(_, listed)| listed.row.is_some()) {
            if folders.binary_search_by(|run| run.id().cmp(id)).is_err() {
                *listed = Listed { version, ..Listed::default() };
            }
        }
        let after = |known: u64| self.runs.iter().filter(move |(_, listed)| listed.version > known);
        let rows: Vec<&str> = after(since).filter_map(|(_, it)| it.row.as_deref()).collect();
        let gone: Vec<_> = after(since).filter(|(_, it)| it.row.is_none()).map(|it| it.0).collect();
        let found: BTreeMap<&RunId, String> =
            after(searched).filter_map(|(id, it)| Some((id, search.passages(&it.text)?))).collect();
        let (rows, gone, found) = (rows.join(","), json!(gone), json!(found));
        Ok(format!(
            r#"{{"version":{version},"rows":[{rows}],"gone":{gone},"unread":{unread},"found":{found}}}"#
        ))
    }

    /// Reads as many as there is time for, and returns how many are left.
    fn read_some(&mut self, mut unread: Vec<&Run>, search: &Search) -> usize {
        if !search.is_empty() {
            if self.promising.0 != search.query {
                let count = |run: &&Run| (run.id().clone(), search.words_in_log(run));
                self.promising = (search.query.clone(), unread.par_iter().map(count).collect());
            }
            unread.sort_by_cached_key(|run| Reverse(self.promising.1.get(run.id()).copied()));
        }
        let (start, version, mut left) = (Instant::now(), self.version, unread.len());
        for batch in unread.chunks(BATCH) {
            let read = |run: &&Run| (run.id().clone(), Listed::read(run, version));
            self.runs.extend(batch.par_iter().map(read).collect::<Vec<_>>());
            left -= batch.len();
            if start.elapsed() > READING {
                break;
            }
        }
        left
    }
}
