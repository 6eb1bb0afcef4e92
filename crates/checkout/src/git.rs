//! What git knows of the user's own project. Only reading a revision needs git to be installed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use veri_store::{Import, Item, Items, Limits};

use crate::patch::object_name;
use crate::{At, CheckoutError, Result};

const LARGEST: u64 = Limits::DEFAULT.file_bytes;

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false", "-c", "core.quotepath=false"]).current_dir(root);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

/// The fields of a command's output, or its complaint.
fn fields(root: &Path, arguments: &[&str], separator: u8) -> Result<Vec<String>, String> {
    let output = git(root).args(arguments).stderr(Stdio::piped()).output();
    let output = output.map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
    }
    let fields = output.stdout.split(|byte| *byte == separator).filter(|it| !it.is_empty());
    Ok(fields.flat_map(str::from_utf8).map(String::from).collect())
}

fn lines(root: &Path, arguments: &[&str]) -> Vec<String> {
    fields(root, arguments, b'\n').unwrap_or_default()
}

/// The files that git tracks, and the folders on the way to them.
pub(crate) fn tracked(root: &Path) -> HashSet<String> {
    let mut tracked = HashSet::new();
    for file in fields(root, &["ls-files", "-z", "--recurse-submodules"], 0).unwrap_or_default() {
        for (end, _) in file.rmatch_indices('/') {
            if tracked.contains(&file[..end]) {
                break;
            }
            tracked.insert(file[..end].to_owned());
        }
        tracked.insert(file);
    }
    tracked
}

/// The files with ignore rules that are no part of the project, the weakest first.
pub(crate) fn excludes(root: &Path) -> Vec<PathBuf> {
    let own = lines(root, &["rev-parse", "--git-path", "info/exclude"]);
    let global = ignore::gitignore::gitconfig_excludes_path().filter(|_| !own.is_empty());
    let global = global.and_then(|path| path.canonicalize().ok());
    global.into_iter().chain(own.iter().map(|path| root.join(path))).collect()
}

/// Where the repository keeps its objects. For a linked worktree that is outside the project.
pub(crate) fn common_folder(root: &Path) -> Option<PathBuf> {
    root.join(lines(root, &["rev-parse", "--git-common-dir"]).first()?).canonicalize().ok()
}

/// Every place on this machine from which git could bring back `path`, a file or a folder: its
/// repository, that one's other worktrees, and the clones that it names.
pub fn history_of(path: &Path) -> Vec<PathBuf> {
    let Some(folder) = path.ancestors().find(|it| it.is_dir()) else { return Vec::new() };
    let names = [".git", ".hg", ".svn", ".jj"];
    let mut places: Vec<PathBuf> =
        folder.ancestors().flat_map(|above| names.map(|name| above.join(name))).collect();
    if let Some(top) = lines(folder, &["rev-parse", "--show-toplevel"]).first().map(Path::new) {
        let named = |arguments: &[&str], label: &str| -> Vec<PathBuf> {
            let lines = lines(folder, arguments);
            let values = lines.iter().filter(|it| it.starts_with(label));
            let values = values.filter_map(|line| Some(line.split_once(' ')?.1));
            values.map(|it| top.join(it.trim_start_matches("file://"))).collect()
        };
        places.extend(common_folder(folder));
        places.extend(named(&["worktree", "list", "--porcelain"], "worktree "));
        places.extend(named(&["config", "--get-regexp", r"^remote\..*\.url$"], "remote."));
        places.extend(named(&["count-objects", "-v"], "alternate: "));
    }
    let real = places.iter().flat_map(|place| place.canonicalize());
    real.filter(|place| !path.starts_with(place)).collect()
}

/// The project at a revision. Where the working tree has not changed since, `current` has the file
/// as it is checked out, with its line ends and filters, and it has the submodules' files too.
pub(crate) fn at_revision(
    root: &Path,
    revision: &str,
    current: &Items,
    import: &Import,
) -> Result<Items> {
    let failed = |cause| CheckoutError::Revision { revision: revision.to_owned(), cause };
    let commit = format!("{revision}^{{commit}}");
    let commit = fields(root, &["rev-parse", "--verify", "--end-of-options", &commit], b'\n');
    let commit = commit.map_err(failed)?.concat();
    let listed = fields(root, &["ls-tree", "-r", "-t", "-z", &commit], 0).map_err(failed)?;
    let mut committed = HashMap::new();
    for (about, path) in listed.iter().filter_map(|line| line.split_once('\t')) {
        if let [mode, _, object] = about.split(' ').collect::<Vec<_>>()[..] {
            committed.insert(path, (mode, object));
        }
    }
    let is_in_submodule = |path: &str| {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.any(|it| committed.get(it).is_some_and(|(mode, _)| *mode == "160000"))
    };
    let prefix = lines(root, &["rev-parse", "--show-prefix"]).concat();
    let mut items = current.clone();
    items.retain(|path, _| committed.contains_key(path.as_str()) || is_in_submodule(path));

    // Git can be told to overlook a file, so those that it overlooks count as changed.
    let differ = ["diff-index", "--name-only", "--relative", "--no-renames", "-z", &commit];
    let mut changed = fields(root, &differ, 0).map_err(failed)?;
    let states = fields(root, &["ls-files", "-v", "-z"], 0).map_err(failed)?;
    let overlooked = states.iter().filter(|line| !line.starts_with('H')).flat_map(|it| it.get(2..));
    changed.extend(overlooked.filter(|path| current.contains_key(*path)).map(String::from));
    for path in changed {
        let Some(&(mode, object)) = committed.get(path.as_str()) else { continue };
        let held = root.join(&path);
        let is_same = held.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST)
            && std::fs::read(&held).is_ok_and(|bytes| object_name(&bytes) == object);
        if is_same || !(mode.starts_with("100") || mode == "120000") {
            continue;
        }
        let form = match mode {
            "120000" => vec!["blob".to_owned()],
            _ => vec!["--filters".to_owned(), format!("--path={prefix}{path}")],
        };
        let output = git(root).arg("cat-file").args(form).arg(object).output();
        let output = output.at("run git in", root)?;
        if !output.status.success() {
            return Err(failed(format!("it cannot check out {path}")));
        }
        let item = match mode {
            "120000" => String::from_utf8(output.stdout).ok().map(|target| Item::Link { target }),
            _ => (import.put(&output.stdout)?)
                .map(|blob| Item::File { blob, executable: mode == "100755" }),
        };
        items.extend(item.map(|item| (path, item)));
    }
    Ok(items)
}
