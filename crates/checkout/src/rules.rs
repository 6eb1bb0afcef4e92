//! What belongs to a project, and what merely lies in its folder.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Made again on demand, and wrong once the code has changed. Python trusts a compiled file whose
/// source has the same size and second.
#[rustfmt::skip]
const DISPOSABLE: &[&str] = &[
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".eslintcache", ".DS_Store", ".veri",
];

/// Ignored even where no `.gitignore` says so.
const ALWAYS_IGNORED: &[&str] = &[".git", ".hg", ".svn", ".jj", "node_modules", ".tox", ".nox"];

/// Files that mark a Python environment, a conda one, and a cache such as Cargo's `target`.
const MARKS_OF_IGNORED: &[&str] = &["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

pub(crate) fn is_disposable(name: &str) -> bool {
    DISPOSABLE.contains(&name) || name.ends_with(".pyc")
}

/// Whether a borrowed folder holds packages or history, rather than what was built from the project.
pub(crate) fn is_installed(folder: &Path) -> bool {
    ALWAYS_IGNORED.iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
}

/// The `.gitignore` files on the way to one folder. Each is read when it is first needed.
pub(crate) struct Rules(Vec<Level>);

enum Level {
    Unread(std::path::PathBuf),
    Read(Gitignore),
}

impl Rules {
    /// `outer` are the rules from outside the folder's own files, the weakest first.
    pub(crate) fn new(root: &Path, outer: &[std::path::PathBuf]) -> Self {
        Self(outer.iter().map(|file| Level::Read(read(root, file))).collect())
    }

    pub(crate) fn enter(&mut self, folder: &Path) {
        self.0.push(Level::Unread(folder.to_owned()));
    }

    pub(crate) fn leave(&mut self) {
        self.0.pop();
    }

    pub(crate) fn ignore(&mut self, path: &Path, is_folder: bool) -> bool {
        if ALWAYS_IGNORED.iter().any(|name| path.ends_with(name))
            || is_folder && MARKS_OF_IGNORED.iter().any(|mark| path.join(mark).exists())
        {
            return true;
        }
        for level in self.0.iter_mut().rev() {
            if let Level::Unread(folder) = level {
                *level = Level::Read(read(folder, &folder.join(".gitignore")));
            }
            if let Level::Read(rules) = level
                && let found = rules.matched(path, is_folder)
                && !found.is_none()
            {
                return found.is_ignore();
            }
        }
        false
    }
}

/// Like git, this follows no link, and passes over a line that it cannot use.
fn read(root: &Path, file: &Path) -> Gitignore {
    if !file.symlink_metadata().is_ok_and(|about| about.is_file()) {
        return Gitignore::empty();
    }
    let mut builder = GitignoreBuilder::new(root);
    builder.add(file);
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
