use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use veri_kernel::{Digest, SnapshotId};
use veri_sandbox::{Isolation, Layer, Sandbox};
use veri_store::{Blobs, Exhibit, Import, Item, Items, Skip, Snapshot, Store, remove_tree};

use crate::borrowed::{Borrowed, Means};
use crate::patch::{self, Binaries};
use crate::rules::Rules;
use crate::scan::{Index, MOST_BYTES, MOST_FILES, Scanner};
use crate::stamp::{Stamp, load_index, save_index};
use crate::{At, Change, CheckoutError, Result, changes, git};

/// Bytes of a diff that are kept for a person to read.
const LONGEST_EXHIBIT: usize = 1 << 20;

/// The user's project, as it stood when work began. It is cheap to clone.
#[derive(Clone)]
pub struct Checkout {
    survey: Arc<Survey>,
    original: (SnapshotId, Arc<Items>),
}

/// What was found in the user's folder.
struct Survey {
    root: PathBuf,
    store: Store,
    /// Keeps a sweep from removing the snapshots.
    import: Import,
    current: (SnapshotId, Arc<Items>),
    /// What the snapshot lacks, and a copy borrows.
    ignored: Vec<PathBuf>,
    borrowed: Borrowed,
    means: Means,
    kept: Vec<String>,
    excludes: Vec<PathBuf>,
    /// The repository of a linked worktree.
    repository: Option<PathBuf>,
}

impl Checkout {
    /// Takes a snapshot of `sandbox`'s project, without what that sandbox hides. The paths in `kept`
    /// belong to the project even if it ignores them.
    pub async fn take(store: &Store, sandbox: &Sandbox, kept: &[&str]) -> Result<Self> {
        let root = sandbox.project().ok_or(CheckoutError::NoProject)?.to_owned();
        let import = store.import()?;
        let kept: Vec<String> = kept.iter().map(|it| it.trim_end_matches('/').to_owned()).collect();
        let (tracked, excludes) = (git::tracked(&root), git::excludes(&root));
        let inside = |path: PathBuf| path.strip_prefix(&root).map(Path::to_owned).ok();
        // A credential file that git tracks is no secret, and tests may need it.
        let credentials = sandbox.credentials().into_iter().filter_map(inside);
        let mut unseen: HashSet<PathBuf> =
            credentials.filter(|it| it.to_str().is_none_or(|it| !tracked.contains(it))).collect();
        unseen.extend(sandbox.hidden().chain(store.root().canonicalize()).filter_map(inside));

        let name = Digest::of(root.as_os_str().as_encoded_bytes());
        let index_path = store.cache().join(format!("projects/{name:.16}.json"));
        let mut index: Index = load_index(&index_path);
        index.retain(|_, (_, blob)| import.holds(*blob));
        let is_tracked = &|path: &str| tracked.contains(path) || is_kept(&kept, path);
        let rules = Rules::new(&root, &excludes);
        let mut scan =
            Scanner { import: &import, is_tracked, unseen: &unseen, index: &mut index, rules }
                .scan(&root)?;
        if scan.has_read {
            index.retain(|path, _| scan.items.contains_key(path));
            save_index(&index_path, &index)?;
        }
        // What a snapshot cannot hold is borrowed.
        for (path, item) in scan.items.extract_if(.., |_, item| matches!(item, Item::Skipped(_))) {
            if matches!(item, Item::Skipped(Skip::TooManyFiles | Skip::TooManyBytes)) {
                return Err(CheckoutError::TooLarge {
                    files: MOST_FILES,
                    gibibytes: MOST_BYTES >> 30,
                });
            }
            let about = root.join(&path).symlink_metadata().ok();
            let about = about.filter(|_| item != Item::Skipped(Skip::Unreadable));
            scan.ignored.extend(about.map(|about| (path.into(), about)));
        }

        let means = means(store, sandbox).await?;
        let ignored = scan.ignored.iter().map(|(path, _)| path.clone()).collect();
        let borrowed = Borrowed::plan(&root, scan.ignored, means, &|path| unseen.contains(path));
        let current = (import.finish(&scan.items)?.id(), Arc::new(scan.items));
        let repository = root.join(".git").is_file().then(|| git::common_folder(&root)).flatten();
        let (store, original) = (store.clone(), current.clone());
        let survey = Survey {
            root,
            store,
            import,
            current,
            ignored,
            borrowed,
            means,
            kept,
            excludes,
            repository,
        };
        Ok(Self { survey: Arc::new(survey), original })
    }

    /// The same project with an earlier snapshot as its original, as for a resume.
    pub fn since(&self, original: SnapshotId) -> Result<Self> {
        let original = match original {
            id if id == self.survey.current.0 => self.survey.current.clone(),
            id => (id, Arc::new(Snapshot::load(self.blobs(), id)?.items())),
        };
        Ok(Self { survey: self.survey.clone(), original })
    }

    /// The same project with a git revision as its original.
    pub fn since_revision(&self, revision: &str) -> Result<Self> {
        self.since_items(&git::at_revision(self.root(), revision, self.current(), self.import())?)
    }

    pub fn since_items(&self, items: &Items) -> Result<Self> {
        let snapshot = self.import().finish(items)?;
        let original = (snapshot.id(), Arc::new(snapshot.items()));
        Ok(Self { survey: self.survey.clone(), original })
    }

    /// The project's real path.
    pub fn root(&self) -> &Path {
        &self.survey.root
    }

    pub fn store(&self) -> &Store {
        &self.survey.store
    }

    pub fn blobs(&self) -> &Blobs {
        self.survey.store.blobs()
    }

    /// Stores further files and snapshots.
    pub fn import(&self) -> &Import {
        &self.survey.import
    }

    /// What changes are measured from. A run records it as the input [`veri_store::ORIGINAL`].
    pub fn original_id(&self) -> SnapshotId {
        self.original.0
    }

    pub fn original(&self) -> &Items {
        &self.original.1
    }

    /// The user's folder when this checkout was taken.
    pub fn current_id(&self) -> SnapshotId {
        self.survey.current.0
    }

    pub fn current(&self) -> &Items {
        &self.survey.current.1
    }

    /// The files and folders that a copy has and the snapshot lacks: those that are ignored, too
    /// large, or hold a key.
    pub fn outside_snapshot(&self) -> &[PathBuf] {
        &self.survey.ignored
    }

    /// Changes when a package is installed or removed.
    pub fn installed(&self) -> Digest {
        let folders = self.borrowed().loans.iter().map(|(path, _)| self.root().join(path));
        let homes = folders.flat_map(|folder| {
            let versions = std::fs::read_dir(folder.join("lib")).into_iter().flatten().flatten();
            let sites = versions.map(|version| version.path().join("site-packages"));
            sites.chain(folder.ends_with("node_modules").then_some(folder))
        });
        let stamps: Vec<_> =
            homes.flat_map(|home| home.metadata()).map(|it| Stamp::of(&it)).collect();
        Digest::of(format!("{stamps:?}"))
    }

    /// A snapshot's items as they would be applied: what it had to skip stays as it was.
    pub fn items_of(&self, snapshot: &Snapshot) -> Items {
        let mut items = snapshot.items();
        for (path, _) in
            items.extract_if(.., |_, it| matches!(it, Item::Skipped(_))).collect::<Vec<_>>()
        {
            let inside = format!("{path}/");
            let below =
                self.original().range(inside.clone()..).take_while(|it| it.0.starts_with(&inside));
            let kept = self.original().get_key_value(&path).into_iter().chain(below);
            items.extend(kept.map(|(path, item)| (path.clone(), item.clone())));
        }
        items
    }

    /// How a snapshot differs from the original.
    pub fn changes(&self, snapshot: &Snapshot) -> Vec<Change> {
        changes(self.original(), &self.items_of(snapshot))
    }

    /// For `git apply`.
    pub fn patch(&self, changes: &[Change]) -> Result<Vec<u8>> {
        patch::write(self.blobs(), changes, Binaries::Whole)
    }

    /// For a person.
    pub fn diff(&self, changes: &[Change]) -> Result<Exhibit> {
        let patch = patch::write(self.blobs(), changes, Binaries::Named)?;
        let mut patch = String::from_utf8_lossy(&patch).into_owned();
        if patch.len() > LONGEST_EXHIBIT {
            patch.truncate(patch.floor_char_boundary(LONGEST_EXHIBIT));
            patch += "\n[the rest is left out]\n";
        }
        Ok(Exhibit::Diff { patch })
    }

    /// The original as git's last commit has it, if that has any of it.
    pub(crate) fn committed(&self) -> Option<Items> {
        let items = git::at_revision(self.root(), "HEAD", self.original(), self.import()).ok();
        items.filter(|it| !it.is_empty())
    }

    pub(crate) fn borrowed(&self) -> &Borrowed {
        &self.survey.borrowed
    }

    pub(crate) fn means(&self) -> Means {
        self.survey.means
    }

    /// A scanner's idea of the project, for a copy of it at `folder`.
    pub(crate) fn rules_at(&self, folder: &Path) -> (Rules, impl Fn(&str) -> bool) {
        let is_tracked =
            |path: &str| self.original().contains_key(path) || is_kept(&self.survey.kept, path);
        (Rules::new(folder, &self.survey.excludes), is_tracked)
    }

    /// Puts a copy in the project's place.
    pub(crate) fn mount(&self, sandbox: Sandbox, folder: &Path, layers: Vec<Layer>) -> Sandbox {
        let sandbox = self.survey.repository.iter().fold(sandbox, Sandbox::with_readable);
        sandbox.with_hidden(self.store().root()).with_copy_of_project(folder, layers)
    }
}

/// Whether a path is kept, lies in a kept folder, or leads to one.
fn is_kept(kept: &[String], path: &str) -> bool {
    kept.iter().any(|it| Path::new(path).starts_with(it) || Path::new(it).starts_with(path))
}

async fn means(store: &Store, sandbox: &Sandbox) -> Result<Means> {
    if sandbox.isolation() == Isolation::None {
        return Ok(Means::Link);
    }
    let cache = store.cache();
    let scratch = std::fs::create_dir_all(&cache).and_then(|()| tempfile::tempdir_in(&cache));
    let scratch = scratch.at("write in", &cache)?.keep();
    let works = sandbox.can_overlay(&scratch).await;
    remove_tree(&scratch)?;
    Ok(if works { Means::Overlay } else { Means::Mount })
}
