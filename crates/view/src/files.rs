//! The documents about snapshots: the files of one, and how two differ.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;
use similar::{Algorithm, ChangeTag};
use veri_kernel::SnapshotId;
use veri_store::{Blobs, Item, Items, Secrets, Snapshot, StoreError};

use crate::blob::{self, LONGEST_TEXT};
use crate::record::Document;

/// Files of one snapshot that are shown. More than this is a folder of dependencies, not the work.
const MOST_FILES: usize = 200;
/// After this long on one file, its diff is still right but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 3;

/// A path, with what it had before and what it has now.
type Difference = (String, Option<Item>, Option<Item>);

/// Folders do not count. With no snapshot `before`, everything is new.
fn differences(
    blobs: &Blobs,
    before: Option<SnapshotId>,
    now: SnapshotId,
) -> Result<Vec<Difference>, StoreError> {
    let load = |id| {
        let mut items = Snapshot::load(blobs, id)?.items();
        items.retain(|_, item| *item != Item::Folder);
        Ok::<Items, StoreError>(items)
    };
    let (before, now) = (before.map(load).transpose()?.unwrap_or_default(), load(now)?);
    let paths: BTreeSet<&String> = before.keys().chain(now.keys()).collect();
    let differing = paths.into_iter().filter(|path| before.get(*path) != now.get(*path));
    Ok(differing.map(|it| (it.clone(), before.get(it).cloned(), now.get(it).cloned())).collect())
}

fn damaged(error: &StoreError) -> Document {
    Document { json: json!({"damage": error.to_string()}), blobs: Vec::new() }
}

/// A snapshot's files, `main` first. With an `original`, only those that differ from it.
pub(crate) fn listed(
    blobs: &Blobs,
    original: Option<SnapshotId>,
    snapshot: SnapshotId,
    main: Option<&String>,
) -> Document {
    let mut all = match differences(blobs, original, snapshot) {
        Ok(all) => all,
        Err(error) => return damaged(&error),
    };
    all.sort_by_key(|(path, ..)| (Some(path) != main, path.matches('/').count()));
    let more = all.len().saturating_sub(MOST_FILES);
    let (mut files, mut named) = (Vec::new(), Vec::new());
    for (path, _, item) in all.into_iter().take(MOST_FILES) {
        files.push(match item {
            Some(Item::File { blob, executable }) => {
                named.push(blob);
                json!({"path": path, "hash": blob, "executable": executable})
            }
            Some(Item::Link { target }) => json!({"path": path, "link": target}),
            Some(Item::Skipped(why)) => json!({"path": path, "skipped": why.to_string()}),
            Some(Item::Folder) | None => json!({"path": path}),
        });
    }
    let json = json!({"files": files, "more": more, "changes": original.is_some()});
    Document { json, blobs: named }
}

/// What changed from one snapshot to another: a hunk or a remark for each file, and the pictures.
/// The texts are redacted first, since a diff would split a secret of several lines.
pub(crate) fn compared(blobs: &Blobs, secrets: &Secrets, [from, to]: [SnapshotId; 2]) -> Document {
    let all = match differences(blobs, Some(from), to) {
        Ok(all) => all,
        Err(error) => return damaged(&error),
    };
    let (mut files, mut pictures, mut named, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (path, before, after) in all.iter().take(MOST_FILES) {
        let picture = |item: &Option<Item>| match item {
            Some(Item::File { blob, .. }) => Some(*blob).filter(|it| blob::is_picture(blobs, *it)),
            _ => None,
        };
        if let [Some(old), Some(new)] = [before, after].map(picture) {
            named.extend([old, new]);
            pictures.push(json!([path, old, new]));
        }
        let hunks = match [before, after].map(|it| text(blobs, secrets, it.as_ref())) {
            [Ok(old), Ok(new)] if old == new => match (before, after) {
                (None, _) => "An empty file was added.".into(),
                (_, None) => "An empty file was removed.".into(),
                _ => "Only its mode or a redacted secret differs.".into(),
            },
            [Ok(old), Ok(new)] => hunks(&old, &new),
            [Err(why), _] | [_, Err(why)] => why,
        };
        bytes += hunks.len();
        files.push(json!([path, hunks]));
        if bytes > LONGEST_TEXT {
            break;
        }
    }
    let json = json!({"more": all.len() - files.len(), "files": files, "pictures": pictures});
    Document { json, blobs: named }
}

/// A unified diff with no header.
fn hunks(old: &str, new: &str) -> String {
    let [old, new]: [Vec<&str>; 2] = [old, new].map(|it| it.split_inclusive('\n').collect());
    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let mut text = String::new();
    for group in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let Some(first) = group.first() else { continue };
        let from: usize = group.iter().map(|it| it.old_range().len()).sum();
        let to: usize = group.iter().map(|it| it.new_range().len()).sum();
        let (before, after) = (first.old_range().start + 1, first.new_range().start + 1);
        text += &format!("@@ -{before},{from} +{after},{to} @@\n");
        for change in group.iter().flat_map(|it| it.iter_changes(&old[..], &new[..])) {
            let line: &str = change.value();
            text.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            text += line;
            text.extend((!line.ends_with('\n')).then_some("\n\\ No newline at end of file\n"));
        }
    }
    text
}

/// An item as text, or the reason why it has none.
fn text(blobs: &Blobs, secrets: &Secrets, item: Option<&Item>) -> Result<String, String> {
    match item {
        None | Some(Item::Folder) => Ok(String::new()),
        Some(Item::Link { target }) => Ok(format!("a link to {target}\n")),
        Some(Item::Skipped(why)) => Err(format!("It was left out, since {why}.")),
        Some(Item::File { blob, .. }) => match blobs.get(*blob).map_err(|it| it.to_string())? {
            bytes if bytes.len() > LONGEST_TEXT => Err("It is too large to compare.".into()),
            bytes if bytes.contains(&0) => Err("It differs, and is not text.".into()),
            bytes => Ok(secrets.redact_text(&String::from_utf8_lossy(&bytes))),
        },
    }
}
