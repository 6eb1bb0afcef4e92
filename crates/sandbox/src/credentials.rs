//! Files that commonly hold keys, which stay hidden when the folder around them is shown.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// `.veri` is another project's store.
#[rustfmt::skip]
const IN_PROJECTS: &[&str] = &[
    ".env", ".envrc", ".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", ".git-credentials", ".pgpass", ".dev.vars",
    ".ssh", ".aws", ".gnupg", "credentials.toml", "credentials.json", "id_rsa", "id_ecdsa", "id_ed25519", ".veri",
];

const IN_TOOLCHAINS: &[&str] = &[
    "credentials",
    "credentials.toml",
    ".npmrc",
    "etc/npmrc",
    ".condarc",
    "pip.conf",
    ".env",
    ".netrc",
];

/// `.env.example` and its like are documentation.
const TEMPLATES: &[&str] = &["example", "sample", "template", "dist"];

/// Dependencies and build products: large, and not where people keep keys.
const NOT_SEARCHED: &[&str] = &[".git", "node_modules", "target", ".venv", "venv", "__pycache__"];

/// Folder levels below the project's root: enough for `apps/web/config/.env`, and quick in a huge tree.
const SEARCH_DEPTH: usize = 4;

pub(crate) fn in_project(project: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut walk = WalkDir::new(project).min_depth(1).max_depth(SEARCH_DEPTH).into_iter();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else { continue };
        let name = entry.file_name().to_string_lossy();
        // A folder named `.env` is often a Python environment.
        let secret = is_secret(&name) && !entry.path().join("pyvenv.cfg").exists();
        if secret {
            found.push(entry.path().to_owned());
        }
        if name == ".git" && holds_token(&entry.path().join("config")) {
            found.push(entry.path().join("config"));
        }
        if entry.file_type().is_dir() && (secret || NOT_SEARCHED.contains(&name.as_ref())) {
            walk.skip_current_dir();
        }
    }
    found
}

/// As [`in_project`], for one of the project's folders.
pub(crate) fn in_folder(folder: &Path) -> Vec<PathBuf> {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some(".git") => [folder.join("config")].into_iter().filter(|it| holds_token(it)).collect(),
        Some(name) if NOT_SEARCHED.contains(&name) => Vec::new(),
        _ => in_project(folder),
    }
}

pub(crate) fn in_toolchain(root: &Path) -> impl Iterator<Item = PathBuf> {
    IN_TOOLCHAINS.iter().map(|name| root.join(name)).filter(|path| path.is_file())
}

fn is_secret(name: &str) -> bool {
    IN_PROJECTS.contains(&name)
        || name.starts_with(".env.") && !TEMPLATES.iter().any(|end| name.ends_with(end))
}

/// CI systems and some users put a token in a remote's address or in an extra header.
fn holds_token(git_config: &Path) -> bool {
    let config = fs::read_to_string(git_config).unwrap_or_default().to_lowercase();
    config
        .lines()
        .any(|line| line.contains("extraheader") || line.contains("http") && line.contains('@'))
}
