//! The agent's copy of the project, and what becomes of its change.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use veri_gate::{Delivery, Unavailable, Workplace};
use veri_sandbox::{Layer, Sandbox};
use veri_store::{Item, Outcome, Recorder, Run, Snapshot, remove_tree};

use crate::borrowed::{Loan, changes_to, is_in_git, written_to};
use crate::copy::{Contents, Origin, synchronise};
use crate::rules::is_installed;
use crate::scan::{Index, Scanner};
use crate::stamp::Stamp;
use crate::{At, Checkout, apply, spare, uncommitted};

/// How the reason for a run's end starts if its change is in the user's folder.
pub const APPLIED: &str = "Applied to your folder";
/// How it starts if the change was accepted, and yet is not.
pub const NOT_APPLIED: &str = "NOT applied";

/// Paths that a message lists.
const MOST_NAMED: usize = 5;

/// What to do with a change that the gate accepted. Any other is only ever offered as a patch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Handover {
    /// Leave the user's folder alone even then.
    pub patch_only: bool,
    /// Where patches go, if not into the run's own folder.
    pub out: Option<PathBuf>,
}

/// One run's copy of the project.
pub struct Workspace {
    checkout: Checkout,
    handover: Handover,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    index: Index,
    /// The files as they were laid out. After a resume this is empty.
    laid: Contents,
    /// Ignored files that the last snapshot found new or changed.
    strays: Vec<PathBuf>,
}

impl Workspace {
    pub fn new(checkout: Checkout, handover: Handover) -> Self {
        Self { checkout, handover, known: Mutex::default() }
    }

    /// What the agent changed that no snapshot holds: installed packages first, then ignored files.
    pub fn changes_outside(&self, run: &Run) -> Vec<PathBuf> {
        let root = self.checkout.root();
        let layers = self.checkout.borrowed().layers(root, &layers_of(run)).unwrap_or_default();
        let installed = layers.iter().filter(|it| is_installed(&root.join(&it.path)));
        // Tools keep their caches in folders such as node_modules/.vite.
        let is_cache = |path: &Path| {
            path.iter().next().is_some_and(|top| {
                top.as_encoded_bytes().starts_with(b".") && top != ".bin" && top != ".pnpm"
            })
        };
        let written = installed
            .filter(|layer| !layer.path.ends_with(".git"))
            .flat_map(|layer| written_to(layer, &|path| !is_cache(path)));
        let mut paths: Vec<PathBuf> = written.map(|(path, _)| path).collect();
        paths.sort();
        paths.extend(self.known().strays.iter().cloned());
        paths
    }

    /// Whether the agent has stashed something, which would be lost with its copy of the repository.
    pub fn has_new_stash(&self, run: &Run) -> bool {
        let stash = |git: PathBuf| {
            let path = git.join("refs/stash");
            path.symlink_metadata()
                .ok()
                .filter(|it| it.is_file() && it.len() < 100)
                .and_then(|_| fs::read(path).ok())
        };
        let overlaid = changes_to(&layers_of(run), Path::new(".git"))
            .ok()
            .and_then(|it| stash(it.join(Layer::UPPER)));
        let agents = overlaid.or_else(|| stash(run.workspace().join(".git")));
        agents.is_some() && agents != stash(self.checkout.root().join(".git"))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn offer(&self, run: &Run, patch: &[u8]) -> crate::Result<PathBuf> {
        let path = match &self.handover.out {
            Some(out) => out.join(format!("{}.patch", run.id())),
            None => run.folder().join("change.patch"),
        };
        fs::create_dir_all(path.parent().unwrap_or(&path))
            .and_then(|()| fs::write(&path, patch))
            .at("write", &path)?;
        Ok(path)
    }
}

fn layers_of(run: &Run) -> PathBuf {
    run.folder().join("layers")
}

impl Workplace for Workspace {
    fn lay_out(&self, run: &Run, from: Option<&Snapshot>) -> Result<(), Unavailable> {
        let items = from.map(|snapshot| self.checkout.items_of(snapshot));
        let items = items.as_ref().unwrap_or(self.checkout.original());
        let mut laid = spare::take(&self.checkout, run)?;
        synchronise(&self.checkout, &run.workspace(), items, &mut laid)?;
        let index = laid.iter().filter_map(|(path, (stamp, origin))| match origin {
            Origin::Stored(Item::File { blob, .. }) => {
                Some((path.to_str()?.into(), (*stamp, *blob)))
            }
            _ => None,
        });
        *self.known() = Known { index: index.collect(), laid, strays: Vec::new() };
        Ok(())
    }

    fn mount(&self, run: &Run, sandbox: Sandbox) -> Sandbox {
        // If these folders cannot be made, neither can the epoch's record, and that is reported.
        let layers = self.checkout.borrowed().layers(self.checkout.root(), &layers_of(run));
        self.checkout.mount(sandbox, &run.workspace(), layers.unwrap_or_default())
    }

    fn snapshot(&self, recorder: &Recorder) -> Result<Snapshot, Unavailable> {
        let (import, folder) = (recorder.import()?, recorder.run().workspace());
        let (rules, is_tracked) = self.checkout.rules_at(&folder);
        let original = self.checkout.original();
        let loans = self.checkout.borrowed().loans.iter();
        let loans =
            loans.filter(|(path, _)| path.to_str().is_none_or(|it| !original.contains_key(it)));
        let unseen: HashSet<PathBuf> = loans.clone().map(|(path, _)| path.clone()).collect();
        let known = &mut *self.known();
        let (is_tracked, index) = (&is_tracked, &mut known.index);
        let scan =
            Scanner { import: &import, is_tracked, unseen: &unseen, index, rules }.scan(&folder)?;

        let is_edited = |path: &PathBuf| {
            let now = folder.join(path).symlink_metadata().ok().map(|about| Stamp::of(&about));
            known.laid.get(path.as_os_str()).is_some_and(|(stamp, _)| now != Some(*stamp))
        };
        let copied = loans.filter(|(_, loan)| matches!(loan, Loan::Copied(_))).map(|it| &it.0);
        let edited = copied.filter(|path| !is_in_git(path) && is_edited(path)).cloned();
        // A new cache, such as Cargo's, is only a sign that the agent ran the build.
        let new = scan.ignored.into_iter().map(|(path, _)| path);
        let new = new
            .filter(|it| !folder.join(it).join("CACHEDIR.TAG").exists() && !it.ends_with(".git"));
        known.strays = edited.chain(new).collect();
        Ok(import.finish(&scan.items)?)
    }

    fn deliver(
        &self,
        run: &Run,
        snapshot: &Snapshot,
        outcome: Outcome,
    ) -> Result<Delivery, Unavailable> {
        let checkout = &self.checkout;
        if outcome != Outcome::InfrastructureFailure {
            let _ = remove_tree(&layers_of(run));
        }
        // Otherwise the workspace may hold something that no snapshot does, and it stays as it is.
        let is_over = !matches!(outcome, Outcome::InfrastructureFailure | Outcome::Cancelled);
        if is_over && snapshot.skipped().is_empty() {
            let _ = spare::keep(checkout, run, std::mem::take(&mut self.known().laid));
        }
        let changes = checkout.changes(snapshot);
        let files: Vec<&str> =
            changes.iter().filter(|it| it.is_of_file()).map(|it| it.path.as_str()).collect();
        let told = |output, remark: String| Ok(Delivery { output, remark: Some(remark) });
        if files.is_empty() {
            return told(None, "The agent changed nothing.".into());
        }
        let patch = Some(self.offer(run, &checkout.patch(&changes)?)?);
        let offer = "`git apply` takes the patch";
        if outcome != Outcome::Accepted || self.handover.patch_only {
            return told(patch, format!("Your folder is untouched; {offer}."));
        }
        let discarded = uncommitted::discarded(checkout, &changes)?;
        if !discarded.is_empty() {
            let remark = format!(
                "{NOT_APPLIED}, since it throws away your uncommitted work in {}. Your folder is untouched. \
                 If you meant that, {offer}; if not, give git --exclude=FILE for each of those.",
                listed(&discarded)
            );
            return told(patch, remark);
        }
        match apply::apply(checkout.root(), checkout.blobs(), &changes) {
            Ok(conflicts) if conflicts.is_empty() => {
                let deleted = changes.iter().filter(|it| it.is_of_file() && it.after.is_none());
                let deleted: Vec<&str> = deleted.map(|it| it.path.as_str()).collect();
                let mut remark = format!("{APPLIED}: {}.", listed(&files));
                if !deleted.is_empty() {
                    remark += &format!(
                        " It deleted {}. `git apply -R` on the patch undoes it all.",
                        listed(&deleted)
                    );
                }
                told(patch, remark)
            }
            Ok(conflicts) => told(
                patch,
                format!(
                    "{NOT_APPLIED}, since you changed {} meanwhile. Your folder is untouched; merge the patch.",
                    listed(&conflicts)
                ),
            ),
            Err(error) => Err(error.into()),
        }
    }
}

fn listed(paths: &[impl AsRef<str>]) -> String {
    let named: Vec<&str> = paths.iter().take(MOST_NAMED).map(AsRef::as_ref).collect();
    match paths.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
