//! The statements that were verified before a change, that the page still makes, and that nothing confirms after it.
//!
//! No rule finds every way in which code can stop being what a page says, so these must not pass unseen.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::report::{Report, Statement, Subject};
use crate::tree::Tree;

#[derive(Default)]
pub(crate) struct Lost {
    /// The change to the code may have made these false.
    pub(crate) doubted: Vec<Statement>,
    /// An edit to the page explains these, or they are blocks that only resembled some code.
    pub(crate) explained: Vec<Statement>,
}

type Key<'a> = (&'a str, &'a str);

fn by_text<'a>(list: impl Iterator<Item = &'a Statement>) -> HashMap<Key<'a>, &'a Statement> {
    list.map(|it| ((&*it.path, &*it.text), it)).collect()
}

/// `moves` gives the new path of each page that has one.
pub(crate) fn find(
    [then, now]: [&Report; 2],
    [before, after]: [&Tree; 2],
    moves: &HashMap<String, String>,
    new_faults: &[&Statement],
) -> Lost {
    let is_ruling = |it: &&Statement| it.subject != Subject::Behaviour;
    let (verified, unchecked) =
        (by_text(now.verified.iter()), by_text(now.not_checkable.iter().filter(is_ruling)));
    let was_unchecked = by_text(then.not_checkable.iter().filter(is_ruling));
    let faulty =
        by_text(now.findings.iter().chain(now.not_checkable.iter().filter(|it| it.waived)));
    // A new fault on its line already sends the reader there. An older one does not.
    let faulty_lines: HashSet<_> = new_faults.iter().map(|it| (&*it.path, it.line)).collect();
    let edited: BTreeSet<&str> = before.changed_in(after);

    let mut lost = Lost::default();
    for statements in then.verified.chunk_by(|a, b| a.path == b.path) {
        let old_path = &*statements[0].path;
        let path = moves.get(old_path).map_or(old_path, String::as_str);
        // A page may say one thing twice, and only one of the two be confirmed still.
        let mut unconfirmed = statements
            .iter()
            .filter(|it| {
                let key = (path, &*it.text);
                let is_split =
                    unchecked.contains_key(&key) && !was_unchecked.contains_key(&(old_path, key.1));
                !faulty.contains_key(&key)
                    && (!verified.contains_key(&key) || is_split && !edited.contains(old_path))
            })
            .peekable();
        if unconfirmed.peek().is_none() {
            continue;
        }
        let (old, new) =
            (before.read(old_path).unwrap_or_default(), after.read(path).unwrap_or_default());
        let old_lines: Vec<&str> = old.lines().map(str::trim).collect();
        let mut new_lines = HashMap::new();
        for (text, line) in new.lines().zip(1..) {
            new_lines.entry(text.trim()).or_insert(line);
        }
        for statement in unconfirmed {
            let reason = unchecked.get(&(path, &*statement.text));
            let kept =
                old_lines.get(statement.line.wrapping_sub(1)).and_then(|it| new_lines.get(it));
            let kept = if old == new { Some(statement.line) } else { kept.copied() };
            // Whoever rewrote the line may have said that the thing is gone, or is another project's.
            let reworded = reason.filter(|it| !crate::check::is_exemption(&it.message));
            let Some(line) = kept
                .or(reworded.map(|it| it.line))
                .filter(|&it| !faulty_lines.contains(&(path, it)))
            else {
                continue;
            };
            let message = format!(
                "`{}` was verified before this change ({}), and is not now: {}. Correct the page if it is no longer true.",
                statement.text,
                statement.message,
                reason.map_or("nothing in the code was found for it", |it| &it.message),
            );
            let mut places = statement.message.split([' ', ':', ',']);
            let is_by_code = old == new && path == old_path
                || places.any(|it| it != old_path && edited.contains(it));
            let list = if is_by_code && statement.subject != Subject::Quote {
                &mut lost.doubted
            } else {
                &mut lost.explained
            };
            list.push(Statement {
                path: path.into(),
                line,
                message: message.into(),
                ..statement.clone()
            });
        }
    }
    lost
}
