//! A design together with what its journal holds for it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_error::Result;
use veri_kernel::Digest;
use veri_runner::Score;
use veri_store::{Secrets, Store};

use crate::journal::{self, Configurations, Entry, Journal, Line, Place};
use crate::meter::Meter;
use crate::slot::CellStore;
use crate::{Cell, CellState, Design, Exchange, Progress, Stop, lock};

pub(crate) const FOLDER: &str = "experiments";

/// The hashes of all that a cell depends on. A result is used only under the same hashes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Keys {
    /// The hash of the case, the settings and the trial.
    pub work: Digest,
    /// The hash of what only the evaluator uses.
    pub scoring: Digest,
}

/// A cell's latest state, and where its entry is in the journal.
#[derive(Clone, Debug, Default)]
pub(crate) struct LoadedCell {
    pub(crate) state: CellState,
    pub(crate) place: Option<Place>,
    /// Whether this process wrote it.
    pub(crate) is_fresh: bool,
}

impl LoadedCell {
    /// The score, unless it is unavailable.
    pub(crate) fn score(&self) -> Option<&Score> {
        self.state.score.as_ref().filter(|score| score.unavailable.is_none())
    }
}

pub struct Experiment {
    pub(crate) id: String,
    pub(crate) design: Design,
    pub(crate) names: Vec<String>,
    pub(crate) folder: PathBuf,
    pub(crate) keys: Vec<Keys>,
    pub(crate) meter: Meter,
    /// `None` if the experiment was opened read-only.
    pub(crate) journal: Option<Journal>,
    loaded: Mutex<Vec<LoadedCell>>,
    configurations: Mutex<Configurations>,
    secrets: Secrets,
}

impl Experiment {
    /// Opens the experiment and locks its journal for this process. No two cells may have the same
    /// key.
    pub(crate) fn open(
        store: &Store,
        id: &str,
        design: Design,
        keys: &dyn Fn(Cell) -> Keys,
    ) -> Result<Self> {
        let journal = Journal::write(&store.make_folder(PathBuf::from(FOLDER).join(id))?)?;
        Ok(Self { journal: Some(journal), ..Self::open_read_only(store, id, design, keys)? })
    }

    /// As [`open`](Self::open), but it writes nothing and cannot be run.
    pub(crate) fn open_read_only(
        store: &Store,
        id: &str,
        design: Design,
        keys: &dyn Fn(Cell) -> Keys,
    ) -> Result<Self> {
        let folder = store.root().join(FOLDER).join(id);
        let keys: Vec<Keys> = design.cells().map(keys).collect();
        let mut loaded = vec![LoadedCell::default(); keys.len()];
        let mut indexes = HashMap::new();
        let configurations = journal::read(&folder, |entry, place| {
            if indexes.is_empty() {
                indexes.extend(keys.iter().enumerate().map(|(index, keys)| (keys.work, index)));
            }
            if let Some(&index) = indexes.get(&entry.key) {
                let mut state = entry.state;
                state.score.take_if(|_| entry.scoring != keys[index].scoring);
                loaded[index] = LoadedCell { state, place: Some(place), is_fresh: false };
            }
        })?;
        // What the first release left out of its journal is still in the runs, unless they were pruned.
        for CellState { run, observed, .. } in loaded.iter_mut().map(|it| &mut it.state) {
            if let Some(observed) = observed.as_deref_mut().filter(|it| it.epochs.is_none())
                && let Some(run) = run.as_ref().and_then(|id| store.existing(id))
                && let Ok(whole) = crate::Observed::of(&run)
            {
                *observed = whole;
            }
        }
        Ok(Self {
            id: id.into(),
            names: (0..design.conditions()).map(|condition| design.name(condition)).collect(),
            meter: Meter::new(loaded.iter().map(|loaded| loaded.state.usage)),
            journal: None,
            loaded: Mutex::new(loaded),
            configurations: Mutex::new(configurations),
            secrets: Secrets::from_environment(),
            design,
            folder,
            keys,
        })
    }

    /// As [`open_read_only`](Self::open_read_only), for a report on a journal that was written elsewhere.
    pub(crate) fn open_for_report(
        store: &Store,
        id: &str,
        design: Design,
        keys: &dyn Fn(Cell) -> Keys,
    ) -> Result<Self> {
        let folder = store.make_folder(PathBuf::from(FOLDER).join(id))?;
        let journal = folder.join(journal::FILE).exists().then(|| Journal::open(&folder));
        Ok(Self { journal: journal.transpose()?, ..Self::open_read_only(store, id, design, keys)? })
    }

    /// Records why the workers stopped early.
    pub fn halt(&self, stop: Stop) {
        self.meter.halt(stop);
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn progress(&self) -> Progress {
        self.meter.progress()
    }

    pub fn is_scored(&self, cell: Cell) -> bool {
        self.loaded()[self.design.index(cell)].score().is_some()
    }

    /// What the rest would cost in dollars at the rate of what is scored, if that is known.
    pub fn estimate(&self, condition: usize) -> Option<f64> {
        let loaded = self.loaded();
        let cells = self.design.cells_of(condition).map(|cell| &loaded[self.design.index(cell)]);
        let (scored, rest): (Vec<_>, Vec<_>) = cells.partition(|loaded| loaded.score().is_some());
        let spent: Option<f64> = scored.iter().map(|loaded| loaded.state.usage.cost_usd).sum();
        spent.filter(|_| !scored.is_empty()).map(|it| it / scored.len() as f64 * rest.len() as f64)
    }

    /// Every cell's state, by its index.
    pub(crate) fn loaded(&self) -> MutexGuard<'_, Vec<LoadedCell>> {
        lock(&self.loaded)
    }

    pub(crate) fn configuration(&self, hash: Digest) -> Value {
        lock(&self.configurations).get(&hash).cloned().unwrap_or_default()
    }

    pub(crate) fn exchange(&self, loaded: &LoadedCell) -> Result<Option<Exchange>> {
        let (Some(journal), Some(place)) = (&self.journal, loaded.place) else { return Ok(None) };
        Ok(journal.entry(place)?.exchange)
    }

    pub(crate) fn entry(&self, cell: Cell, state: CellState, exchange: Option<Exchange>) -> Entry {
        let Keys { work, scoring } = self.keys[self.design.index(cell)];
        Entry {
            key: work,
            scoring,
            at: jiff::Timestamp::now(),
            condition: self.names[cell.condition].clone(),
            case: self.design.cases[cell.case].id.clone(),
            trial: cell.trial + 1,
            state,
            exchange,
        }
    }
}

#[async_trait]
impl CellStore for Experiment {
    fn state(&self, cell: Cell) -> CellState {
        self.loaded()[self.design.index(cell)].state.clone()
    }

    fn saved_exchange(&self, cell: Cell) -> Result<Option<Exchange>> {
        let loaded = self.loaded()[self.design.index(cell)].clone();
        self.exchange(&loaded)
    }

    fn best(&self, cell: Cell) -> f64 {
        self.design.cases[cell.case].best
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn configure(&self, mut configuration: Value) -> Result<Digest> {
        self.secrets.redact_json(&mut configuration);
        let hash = Digest::of(configuration.to_string());
        let mut known = lock(&self.configurations);
        if let (Some(journal), false) = (&self.journal, known.contains_key(&hash)) {
            journal.append(&Line::Configuration(hash, configuration.clone()))?;
            known.insert(hash, configuration);
        }
        Ok(hash)
    }

    async fn save(&self, cell: Cell, state: CellState, exchange: Option<Exchange>) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let mut entry = self.entry(cell, state, exchange);
        entry.redact(&self.secrets);
        let state = entry.state.clone();
        let place = journal.append(&Line::Result(Box::new(entry)))?;
        self.loaded()[self.design.index(cell)] =
            LoadedCell { state, place: Some(place), is_fresh: true };
        journal.sync(place).await
    }
}
