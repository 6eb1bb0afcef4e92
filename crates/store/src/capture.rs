//! Takes a snapshot of a folder that an untrusted process owns and may still be changing. Each item
//! is opened relative to its open folder and never through a link, so no swap can lead outside.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat};

use crate::error::At;
use crate::snapshot::{Node, Tree};
use crate::{Blobs, Result, Secrets, Skip, Snapshot};

/// A folder at the top of a workspace, for working files that are no part of the artifact.
pub const SCRATCH: &str = ".scratch";

/// The most that one snapshot holds. What is past a limit is listed as skipped.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    pub total_bytes: u64,
    /// Files, folders and links.
    pub items: usize,
    pub depth: usize,
}

impl Limits {
    /// Far above what an artifact needs, and low enough that a runaway agent cannot fill the disk
    /// with snapshots. A file is held in memory while it is stored.
    pub const DEFAULT: Self =
        Self { file_bytes: 64 << 20, total_bytes: 512 << 20, items: 20_000, depth: 64 };
}

pub(crate) fn take(
    blobs: &Blobs,
    folder: &Path,
    limits: Limits,
    secrets: &Secrets,
) -> Result<Snapshot> {
    let root = File::open(folder).at("read", folder)?;
    let mut walk = Walk { blobs, secrets, left: limits };
    let mut tree = match walk.folder(&root, 0)? {
        Node::Folder { tree } => tree,
        _ => return Err(std::io::ErrorKind::NotADirectory).at("read", folder),
    };
    let whole = tree.clone();
    drop_outward_links(&mut tree, "", &whole);
    Snapshot::save(blobs, tree)
}

fn drop_outward_links(tree: &mut Tree, prefix: &str, whole: &Tree) {
    for (name, node) in &mut tree.0 {
        match node {
            Node::Folder { tree } => drop_outward_links(tree, &format!("{prefix}{name}/"), whole),
            Node::Link { .. } if whole.find(&format!("{prefix}{name}")).is_none() => {
                *node = skipped(Skip::LinkLeadsOutside);
            }
            _ => {}
        }
    }
}

fn skipped(cause: Skip) -> Node<Tree> {
    Node::Skipped { cause }
}

struct Walk<'a> {
    blobs: &'a Blobs,
    secrets: &'a Secrets,
    left: Limits,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &File, depth: usize) -> Result<Node<Tree>> {
        if depth > self.left.depth {
            return Ok(skipped(Skip::TooDeep));
        }
        let Ok(mut items) = list(folder, self.left.items + 1) else {
            return Ok(skipped(Skip::Unreadable));
        };
        items.retain(|(name, _)| depth > 0 || name.to_bytes() != SCRATCH.as_bytes());
        // Files go first, so that a huge subfolder cannot crowd out the artifact beside it.
        items.sort_by_cached_key(|(name, kind)| (*kind == FileType::Directory, name.clone()));
        let mut tree = Tree::default();
        for (name, kind) in items {
            let shown = name.to_string_lossy().into_owned();
            if self.left.items == 0 {
                tree.0.insert(shown, skipped(Skip::TooManyFiles));
                break;
            }
            self.left.items -= 1;
            if self.secrets.appear_in(name.to_bytes()) {
                tree.0.insert(self.secrets.redact_text(&shown), skipped(Skip::HoldsKey));
            } else if name.to_str().is_ok() {
                tree.0.insert(shown, self.item(folder, &name, kind, depth)?);
            } else {
                tree.0.entry(shown).or_insert(skipped(Skip::Unreadable));
            }
        }
        Ok(Node::Folder { tree })
    }

    fn item(&mut self, at: &File, name: &CStr, kind: FileType, depth: usize) -> Result<Node<Tree>> {
        // Without NONBLOCK, a file swapped for a pipe would never open.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let open = |more| openat(at, name, flags | more, Mode::empty()).map(File::from).ok();
        let node = match kind {
            FileType::Directory => open(OFlags::DIRECTORY).map(|it| self.folder(&it, depth + 1)),
            FileType::RegularFile => open(OFlags::NOCTTY).map(|it| self.file(it)),
            FileType::Symlink => readlinkat(at, name, Vec::new())
                .ok()
                .and_then(|target| target.into_string().ok())
                .map(|target| match self.secrets.appear_in(target.as_bytes()) {
                    true => Ok(skipped(Skip::HoldsKey)),
                    false => Ok(Node::Link { target }),
                }),
            _ => Some(Ok(skipped(Skip::NotAFile))),
        };
        node.unwrap_or(Ok(skipped(Skip::Unreadable)))
    }

    fn file(&mut self, file: File) -> Result<Node<Tree>> {
        let Some(about) = file.metadata().ok().filter(|about| about.is_file()) else {
            return Ok(skipped(Skip::NotAFile));
        };
        if about.len() > self.left.file_bytes {
            return Ok(skipped(Skip::FileTooLarge));
        }
        if about.len() > self.left.total_bytes {
            return Ok(skipped(Skip::TooManyBytes));
        }
        let mut bytes = Vec::new();
        if file.take(about.len()).read_to_end(&mut bytes).is_err() {
            return Ok(skipped(Skip::Unreadable));
        }
        self.left.total_bytes -= about.len();
        if self.secrets.appear_in(&bytes) {
            return Ok(skipped(Skip::HoldsKey));
        }
        let executable = about.permissions().mode() & 0o100 != 0;
        Ok(Node::File { blob: self.blobs.put(&bytes)?, executable })
    }
}

fn list(folder: &File, most: usize) -> rustix::io::Result<Vec<(CString, FileType)>> {
    let mut items = Vec::new();
    for item in Dir::read_from(folder)? {
        let name = item?.file_name().to_owned();
        if matches!(name.to_bytes(), b"." | b"..") {
            continue;
        }
        match statat(folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => items.push((name, FileType::from_raw_mode(stat.st_mode))),
            Err(rustix::io::Errno::NOENT) => {}
            Err(error) => return Err(error),
        }
        if items.len() == most {
            break;
        }
    }
    Ok(items)
}
