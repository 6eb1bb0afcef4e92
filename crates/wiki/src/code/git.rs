use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Commit {
    Exists,
    Missing,
    /// Why the repository cannot tell.
    Unknown(&'static str),
}

fn git(root: &Path, arguments: &[&str], input: &str) -> Option<String> {
    // Through a file, so that neither side can fill a pipe and wait for the other.
    let mut stdin = tempfile::tempfile().ok()?;
    stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).ok()?;
    let mut command = Command::new("git");
    command.arg("-C").arg(root).args(arguments).env("GIT_NO_LAZY_FETCH", "1");
    let output = command.stdin(stdin).stderr(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Whether the repository has each of these hexadecimal ids.
pub(crate) fn commits(root: &Path, ids: &BTreeSet<String>) -> BTreeMap<String, Commit> {
    if ids.is_empty() {
        return BTreeMap::new();
    }
    let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
    let answers = git(root, &["cat-file", "--batch-check=%(objecttype)"], &input);
    let is_shallow = git(root, &["rev-parse", "--is-shallow-repository"], "")
        .is_some_and(|it| it.trim() == "true");
    let mut answers = answers.iter().flat_map(|answers| answers.lines());
    let mut next = || match answers.next() {
        None => Commit::Unknown("there is no git history here"),
        Some(answer) if matches!(answer, "commit" | "tag") || answer.ends_with("ambiguous") => {
            Commit::Exists
        }
        Some(_) if is_shallow => Commit::Unknown("this clone is shallow"),
        Some(_) => Commit::Missing,
    };
    ids.iter().map(|id| (id.clone(), next())).collect()
}
