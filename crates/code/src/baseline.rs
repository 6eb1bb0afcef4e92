//! What the checks did on the original project.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veri_checkout::Checkout;
use veri_error::phrase::{count, listed};
use veri_kernel::{Digest, SnapshotId};

use crate::definition::Definition;
use crate::execution::Execution;
use crate::results::{Results, Status};
use crate::setup::InstalledRunners;

/// The name of the run's input that holds a baseline. A verifier not named `tests` adds its name.
pub(crate) const BASELINE: &str = "baseline";

/// One entry for each check, or none if the checks were not run. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Baseline(pub(crate) Vec<Reference>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub(crate) has_failed: bool,
    pub(crate) has_started: bool,
    pub(crate) results: Results,
    /// The check only works without the probes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_bare: bool,
    #[serde(default, skip_serializing_if = "InstalledRunners::is_empty")]
    pub(crate) runners: InstalledRunners,
}

impl Reference {
    pub(crate) fn of(run: &Execution) -> Self {
        let mut results = run.results.clone();
        results.broken.values_mut().for_each(String::clear);
        let has_started = run.failure_to_start().is_none() && run.of_setup.is_none();
        Self { has_failed: !run.passed(), has_started, results, ..Self::default() }
    }
}

impl Baseline {
    /// The baseline of a later change, whose original is the version that had these runs.
    pub(crate) fn after(&self, executions: &[Execution]) -> Self {
        let is_bare = |check: usize| self.0.get(check).is_some_and(|it| it.is_bare);
        Self(
            executions
                .iter()
                .enumerate()
                .map(|(check, run)| Reference { is_bare: is_bare(check), ..Reference::of(run) })
                .collect(),
        )
    }

    /// Whether the same checks and the same tests passed, in whatever order.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let gist = |it: &Reference| {
            (it.has_failed, it.results.statuses(), it.results.patches.clone(), it.runners.clone())
        };
        self.0.iter().map(gist).eq(other.0.iter().map(gist))
    }

    /// Whether every check is known to start.
    pub(crate) fn has_started(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|reference| reference.has_started)
    }

    /// A line about each check, for the user and the agent.
    pub(crate) fn describe(&self, definition: &Definition) -> Vec<String> {
        let line = |(check, Reference { has_failed, results, .. }): (&String, &Reference)| {
            let failed: Vec<_> = results.with(Status::Failed).map(|test| &test.id).collect();
            match failed.len() {
                _ if !has_failed => format!("`{check}` passes"),
                0 => format!("`{check}` fails"),
                number => format!(
                    "`{check}` fails {number} of {}: {}",
                    count(results.tests.len(), "test"),
                    listed(failed)
                ),
            }
        };
        definition.checks.iter().zip(&self.0).map(line).collect()
    }
}

/// How long a saved baseline is used. What is installed outside the project can change unseen.
const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Saved baselines of one project.
const MOST_SAVED: usize = 32;

/// The baselines that one verifier knows, by the original that they were taken on.
#[derive(Default)]
pub(crate) struct Baselines(Mutex<HashMap<SnapshotId, Known>>);

#[derive(Clone)]
pub(crate) struct Known {
    pub(crate) baseline: Baseline,
    /// It was taken by an earlier run or check.
    pub(crate) is_reused: bool,
}

impl Baselines {
    pub(crate) fn get(&self, project: &Checkout, definition: &Definition) -> Option<Known> {
        let saved = || {
            let path = Self::file(project, definition)?;
            path.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < FRESH_FOR)?;
            Some(Known {
                baseline: serde_json::from_slice(&fs::read(path).ok()?).ok()?,
                is_reused: true,
            })
        };
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&project.original_id())
            .cloned()
            .or_else(saved)
    }

    pub(crate) fn hold(&self, project: &Checkout, known: Known) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(project.original_id(), known);
    }

    /// For later runs and checks. This is best effort, since a baseline that is not saved is only taken again.
    pub(crate) fn save(project: &Checkout, definition: &Definition, baseline: &Baseline) {
        let Some(path) = Self::file(project, definition).filter(|_| baseline.has_started()) else {
            return;
        };
        let folder = Self::folder(project);
        let write = || -> std::io::Result<()> {
            let json = serde_json::to_string(baseline)?;
            if project.store().secrets().redact_text(&json) != json {
                return Ok(());
            }
            fs::create_dir_all(&folder)?;
            let mut saved: Vec<_> = fs::read_dir(&folder)?
                .flatten()
                .map(|it| (it.metadata().and_then(|it| it.modified()).ok(), it.path()))
                .collect();
            saved.sort();
            saved.iter().rev().skip(MOST_SAVED).try_for_each(|it| fs::remove_file(&it.1))?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(json.as_bytes())?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        let _ = write();
    }

    fn folder(project: &Checkout) -> PathBuf {
        project.store().cache().join("baselines")
    }

    fn file(project: &Checkout, definition: &Definition) -> Option<PathBuf> {
        let Definition { checks, setup, time, network, protect, .. } = definition;
        let surroundings =
            (project.installed(), project.sandbox().description(), env!("CARGO_PKG_VERSION"));
        let key = serde_json::to_vec(&(
            project.original_id(),
            surroundings,
            checks,
            setup,
            time,
            network,
            protect,
        ))
        .ok()?;
        Some(Self::folder(project).join(format!("{:.32}.json", Digest::of(key))))
    }
}
