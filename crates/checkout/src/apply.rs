//! Makes a change in the user's own folder: all of it or, if the user was there first, none.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use veri_kernel::Digest;
use veri_store::{Blobs, Item};

use crate::rules::is_disposable;
use crate::{At, Change, Result, copy};

/// Returns the paths at which the user's folder is neither as it was nor as it should become. If
/// there are any, nothing was written. Applying a change twice is harmless.
pub(crate) fn apply(root: &Path, blobs: &Blobs, changes: &[Change]) -> Result<Vec<String>> {
    // Runs that share a project take turns.
    let turn = File::open(root).at("open", root)?;
    let _ = turn.lock();
    let by_path: HashMap<&str, &Change> = changes.iter().map(|it| (it.path.as_str(), it)).collect();
    let conflicts = changes.iter().filter(|change| conflicts(root, change, &by_path));
    let conflicts: Vec<String> = conflicts.map(|change| change.path.clone()).collect();
    if !conflicts.is_empty() {
        return Ok(conflicts);
    }

    // Every new file is written aside first, so that a full disk leaves the project as it was.
    let aside = tempfile::Builder::new().prefix(".veri-").tempdir_in(root).at("write in", root)?;
    let pending: Vec<&Change> =
        changes.iter().filter(|change| held(root, &change.path) != change.after).collect();
    for (number, change) in pending.iter().enumerate() {
        let (Some(item), new) = (&change.after, aside.path().join(number.to_string())) else {
            continue;
        };
        copy::create(blobs, item, &new)?;
        if let (Item::File { executable, .. }, Some(Item::File { .. })) = (item, &change.before) {
            keep_mode(&root.join(&change.path), &new, *executable).at("write", &new)?;
        }
    }
    for change in pending.iter().rev() {
        let path = root.join(&change.path);
        match (held(root, &change.path), &change.after) {
            (Some(Item::Folder), _) => remove_folder(&path),
            (Some(_), None | Some(Item::Folder)) => fs::remove_file(&path).at("remove", &path)?,
            _ => {}
        }
    }
    for (number, change) in pending.iter().enumerate() {
        let (path, new) = (root.join(&change.path), aside.path().join(number.to_string()));
        match &change.after {
            Some(Item::Folder) => fs::create_dir_all(&path).at("create", &path)?,
            Some(_) => {
                fs::create_dir_all(path.parent().unwrap_or(root)).at("create", &path)?;
                fs::rename(new, &path).at("write", &path)?;
            }
            None => {}
        }
    }
    Ok(Vec::new())
}

fn conflicts(root: &Path, change: &Change, by_path: &HashMap<&str, &Change>) -> bool {
    let mut folders = change.path.match_indices('/').map(|(end, _)| &change.path[..end]);
    let is_blocked = folders.any(|folder| {
        !by_path.contains_key(folder)
            && root.join(folder).symlink_metadata().is_ok_and(|about| !about.is_dir())
    });
    let held = held(root, &change.path);
    let is_in_use = || {
        let mut inside = fs::read_dir(root.join(&change.path)).into_iter().flatten().flatten();
        inside.any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            !is_disposable(&name)
                && !by_path.contains_key(format!("{}/{name}", change.path).as_str())
        })
    };
    let replaces_folder = held == Some(Item::Folder) && change.is_of_file() && change.after != held;
    is_blocked || held != change.before && held != change.after || replaces_folder && is_in_use()
}

/// What the user has at a path now. Nothing lies behind a link.
fn held(root: &Path, path: &str) -> Option<Item> {
    let mut folders = path.match_indices('/').map(|(end, _)| root.join(&path[..end]));
    if folders.any(|folder| !folder.symlink_metadata().is_ok_and(|about| about.is_dir())) {
        return None;
    }
    let path = root.join(path);
    let unreadable = Item::Skipped(veri_store::Skip::Unreadable);
    Some(match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Ok(about) if about.is_dir() => Item::Folder,
        Ok(about) if about.is_symlink() => path
            .read_link()
            .map_or(unreadable, |it| Item::Link { target: it.to_string_lossy().into_owned() }),
        Ok(about) if about.is_file() => fs::read(&path).map_or(unreadable, |bytes| Item::File {
            blob: Digest::of(bytes),
            executable: about.permissions().mode() & 0o100 != 0,
        }),
        _ => unreadable,
    })
}

/// A private file stays private.
fn keep_mode(old: &Path, new: &Path, executable: bool) -> std::io::Result<()> {
    let mode = old.metadata()?.permissions().mode() & 0o777;
    let mode = match (mode & 0o100 != 0, executable) {
        (false, true) => mode | (mode & 0o444) >> 2,
        (true, false) => mode & !0o111,
        _ => mode,
    };
    fs::set_permissions(new, Permissions::from_mode(mode))
}

/// A folder stays if it holds something of the user's. Caches alone would keep a removed Python
/// package importable.
fn remove_folder(folder: &Path) {
    let inside: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    let is_cache = |name: &str| is_disposable(name) && name != ".veri";
    if inside.iter().all(|entry| entry.file_name().to_str().is_some_and(is_cache)) {
        let _ = fs::remove_dir_all(folder);
    }
}
