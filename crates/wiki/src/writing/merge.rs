//! Joins a run's change with what happened to the wiki meanwhile. Neither side loses anything.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Files;
use crate::page::Page;
use crate::topics::{Topics, holder, slug_of};
use crate::wiki::Layout;
use crate::yaml::{Node, Value, splice};

/// What to write, or with nothing to delete, by path.
pub(super) type Writes = BTreeMap<String, Option<Vec<u8>>>;

/// `base` with both sides' edits, unless they change the same lines. Lines that both add at one
/// place are all kept.
fn lines(base: &str, theirs: &str, ours: &str) -> Option<String> {
    let [base, theirs, ours] =
        [base, theirs, ours].map(|it| it.split_inclusive('\n').collect::<Vec<_>>());
    let mut edits: Vec<(Range<usize>, &[&str])> = Vec::new();
    for side in [&theirs, &ours] {
        let steps = capture_diff_slices(Algorithm::Patience, &base, side);
        edits.extend(
            steps
                .iter()
                .filter(|it| it.tag() != DiffTag::Equal)
                .map(|it| (it.old_range(), &side[it.new_range()])),
        );
    }
    edits.sort_by_key(|(old, _)| (old.start, old.end));
    edits.dedup();
    let (mut merged, mut at) = (Vec::<&str>::new(), 0);
    for (old, new) in edits {
        merged.extend(base.get(at..old.start)?.iter().chain(new));
        at = old.end;
    }
    merged.extend(&base[at..]);
    merged.iter().rev().skip(1).all(|line| line.ends_with('\n')).then(|| merged.concat())
}

/// Their topics, and those of ours that they lack.
fn topics(base: &str, theirs: &str, ours: &str) -> Option<String> {
    let (old, known) = (Topics::parse(base).declared, Topics::parse(theirs).declared);
    let is_new = |name: &Node| {
        slug_of(name).is_some_and(|slug| !known.contains_key(&slug) && !old.contains_key(&slug))
    };
    let (mut file, ours) = (Node::parse(theirs).ok()?, Node::parse(ours).ok()?);
    let is_standard = file.value == Value::Null || file.get("topics").is_some();
    let all = if is_standard { file.entry("topics") } else { &mut file };
    match (&holder(&ours).value, &mut all.value) {
        (Value::Map(new), Value::Map(all)) => all.extend(
            new.iter().filter(|it| is_new(&it.0)).map(|(key, it)| (key.unplaced(), it.unplaced())),
        ),
        (Value::List(new), Value::List(_) | Value::Null) => {
            all.items_mut().extend(new.iter().filter(|it| is_new(it)).map(Node::unplaced))
        }
        _ => return None,
    }
    splice(theirs, &file, "\n")
}

fn joined(layout: Layout, path: &str, versions: [Option<&Vec<u8>>; 3]) -> Option<String> {
    let [base, theirs, ours] =
        versions.map(|it| std::str::from_utf8(it.map_or(&[], Vec::as_slice)).ok());
    let (base, theirs, ours) = (base?, theirs?, ours?);
    let merged = lines(base, theirs, ours).filter(|_| versions[0].is_some());
    if path == layout.topics_file() {
        let slugs = |text: &str| Topics::parse(text).declared.into_keys().collect::<Vec<_>>();
        // That would drop our edits to the topics that were there.
        let by_topic =
            topics(base, theirs, ours).filter(|_| Topics::parse(ours).keeps(&Topics::parse(base)));
        // A topic that both sides added would be listed twice.
        let is_sound = |text: &String| {
            let listed = Node::parse(text).ok().map(|file| holder(&file).len());
            listed == Some(slugs(text).len())
        };
        return merged.filter(is_sound).or(by_topic);
    }
    merged.filter(|text| Page::parse(layout, path, text.clone()).flaw.is_none())
}

/// The writes that bring the change from `base` to `ours` into `theirs`, and the paths of the copies
/// that hold our version of files that could not be joined.
pub(super) fn merge(
    layout: Layout,
    [base, theirs, ours]: [&Files; 3],
    run: &str,
) -> (Writes, Vec<String>) {
    let (mut writes, mut copies) = (Writes::new(), Vec::new());
    for path in base.keys().chain(ours.keys().filter(|it| !base.contains_key(*it))) {
        let versions = [base, theirs, ours].map(|files| files.get(path));
        let (path, content) = match versions {
            [base, theirs, ours] if ours == base || ours == theirs => continue,
            [base, theirs, ours] if theirs == base || theirs.is_none() => {
                (path.clone(), ours.cloned())
            }
            // An edit outlives a deletion.
            [_, _, None] => continue,
            [_, _, ours] => match joined(layout, path, versions) {
                Some(text) => (path.clone(), Some(text.into_bytes())),
                None => {
                    let (stem, extension) = path
                        .rsplit_once('.')
                        .filter(|it| !it.1.contains('/'))
                        .unwrap_or((path, "txt"));
                    copies.push(format!("{stem}-{run}.{extension}"));
                    (copies[copies.len() - 1].clone(), ours.cloned())
                }
            },
        };
        writes.insert(path, content);
    }
    (writes, copies)
}
