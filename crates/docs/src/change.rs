//! What a change did to the truth of the pages.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use veri_error::Result;

use crate::check::check_with;
use crate::code::Repository;
use crate::history::{History, Log};
use crate::lost::{self, Lost};
use crate::markdown::{Page, Pages, Standing};
use crate::report::{Report, Statement};
use crate::tree::{Located, Tree};

/// A project before or after a change.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub pages: &'a dyn Pages,
    pub tree: &'a Tree,
    /// Adds the faults that belong to no single page.
    pub complete: &'a dyn Fn(&mut Report),
}

pub struct Comparison {
    pub after: Report,
    /// What was true before and is false after, and what the change newly says and is false.
    pub new_faults: Vec<Statement>,
    /// Faults that only a waiver of the change's own keeps from being new ones.
    pub newly_waived: Vec<Statement>,
    pub(crate) lost: Lost,
    /// The new path of each page that was moved.
    pub(crate) moves: HashMap<String, String>,
    /// Faults that the change corrected, in the page or in the code. Deleting one is no correction.
    pub corrected: Vec<Statement>,
    /// Faults that there are no more, whether corrected or deleted.
    pub gone: usize,
    /// Statements about the code that are verified, and were not there before.
    pub newly_verified: usize,
    /// The paths of the pages that are new or edited.
    pub changed: BTreeSet<String>,
}

/// A statement's page and text. A page that was moved has no path in it.
type Key = (Option<Arc<str>>, Arc<str>);

/// Some pages, as if none of the listed ones said that it is a record.
pub(crate) struct HeldCurrent<'a>(pub(crate) &'a dyn Pages, pub(crate) Vec<String>);

impl Pages for HeldCurrent<'_> {
    fn paths(&self) -> &[String] {
        &self.1
    }

    fn read(&self, path: &str) -> Page {
        Page { standing: Standing::Current, ..self.0.read(path) }
    }
}

fn examine(
    version: Version,
    log: Option<&Log>,
    earlier: Option<&Tree>,
    changed: &dyn Fn(&str) -> bool,
) -> Report {
    let repository = Repository::read(version.tree);
    let history = History::new(&repository, log, earlier);
    let mut report = check_with(version.pages, &repository, &history, changed).0;
    (version.complete)(&mut report);
    report
}

/// Pairs each page that is gone with a new one that has its bytes or, failing that, its name.
fn moves(before: Version, after: Version) -> HashMap<String, String> {
    let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let added = || after.pages.paths().iter().filter(|it| before.tree.place(it).is_none());
    let by_bytes: HashMap<_, _> = added().map(|it| (after.tree.place(it), it)).collect();
    let by_name: HashMap<_, _> = added().map(|it| (name(it), it)).collect();
    let gone = before.pages.paths().iter().filter(|it| after.tree.place(it).is_none());
    gone.filter_map(|path| {
        let new = by_bytes.get(&before.tree.place(path)).or_else(|| by_name.get(&name(path)))?;
        Some((path.clone(), (*new).clone()))
    })
    .collect()
}

/// The trees are snapshots in one store.
pub fn compare(before: Version, after: Version) -> Result<Comparison> {
    let is_changed = |path: &str| before.tree.place(path) != after.tree.place(path);
    let changed: BTreeSet<String> =
        after.pages.paths().iter().filter(|it| is_changed(it)).cloned().collect();
    let log = Log::open(after.tree)?;
    let mut now = examine(after, log.as_ref(), Some(before.tree), &is_changed);
    let is_same = before.tree.changed_in(after.tree).is_empty()
        && after.tree.changed_in(before.tree).is_empty();
    let then = if is_same { now.clone() } else { examine(before, log.as_ref(), None, &is_changed) };
    now.notes.extend(log.as_ref().and_then(Log::gap).filter(|_| !changed.is_empty()));
    log.as_ref().map_or(Ok(()), Log::finish)?;

    let is_moved =
        |path: &str| [before.tree, after.tree].iter().any(|it| it.locate(path) == Located::Missing);
    let key = |it: &Statement| -> Key {
        ((!is_moved(&it.path)).then(|| it.path.clone()), it.text.clone())
    };
    let mut old_lines = HashMap::<Arc<str>, (Vec<String>, HashSet<String>)>::new();
    let mut is_old_line = |Statement { path, line, .. }: &Statement| {
        let lines = |tree: &Tree| {
            tree.read(path)
                .unwrap_or_default()
                .lines()
                .map(|it| it.trim().to_owned())
                .collect::<Vec<_>>()
        };
        let (new, old) = old_lines
            .entry(path.clone())
            .or_insert_with(|| (lines(after.tree), lines(before.tree).into_iter().collect()));
        new.get(line.saturating_sub(1)).is_some_and(|it| old.contains(it))
    };
    let mut old_faults = HashMap::<Key, usize>::new();
    for fault in then.findings.iter().chain(then.not_checkable.iter().filter(|it| it.waived)) {
        *old_faults.entry(key(fault)).or_default() += 1;
    }
    let keys = |list: &[Statement]| -> HashSet<Key> { list.iter().map(key).collect() };
    let (was_verified, was_unchecked) = (keys(&then.verified), keys(&then.not_checkable));

    // Of several like faults, those on lines that the page already had are the old ones.
    let faults = now.findings.iter().chain(now.not_checkable.iter().filter(|it| it.waived));
    let mut faults: Vec<(bool, &Statement)> = faults.map(|it| (!is_old_line(it), it)).collect();
    faults.sort_by_key(|it| it.0);
    let mut new: Vec<&Statement> = Vec::new();
    for (is_new_line, fault) in faults {
        let is_by_change = fault.removal.as_ref().is_some_and(|it| it.is_by_this_change);
        // What could not be checked before was not known to be true.
        let was_unknown = !is_new_line
            && !is_by_change
            && was_unchecked.contains(&key(fault))
            && !was_verified.contains(&key(fault));
        match old_faults.get_mut(&key(fault)).filter(|it| **it > 0) {
            Some(count) => *count -= 1,
            None if was_unknown && fault.subject != crate::report::Subject::Denial => {}
            None => new.push(fault),
        }
    }
    new.sort_by_key(|it| (&it.path, it.line));
    let is_new_waiver = |it: &&Statement| it.waived && is_changed(&it.path);

    let newly_true: Vec<&Statement> =
        now.verified.iter().filter(|it| !was_verified.contains(&key(it))).collect();
    let gone: Vec<&Statement> =
        then.findings.iter().filter(|it| old_faults[&key(it)] > 0).collect();
    let is_verified = keys(&now.verified);
    let is_corrected = |fault: &&Statement| {
        let successor = fault.removal.as_ref().and_then(|it| it.renamed_to.as_deref());
        let replaces = |it: &Statement| {
            it.path == fault.path && successor.is_some_and(|name| it.text.contains(name))
        };
        let is_in_place =
            |it: &&Statement| it.path == fault.path && it.line.abs_diff(fault.line) <= 3;
        is_verified.contains(&key(fault))
            || now.verified.iter().any(replaces)
            || newly_true.iter().any(is_in_place)
    };
    let moves = moves(before, after);
    Ok(Comparison {
        lost: lost::find([&then, &now], [before.tree, after.tree], &moves, &new),
        moves,
        new_faults: new.iter().copied().filter(|it| !it.waived).cloned().collect(),
        newly_waived: new.iter().copied().filter(is_new_waiver).cloned().collect(),
        corrected: gone.iter().copied().filter(is_corrected).cloned().collect(),
        gone: gone.len(),
        newly_verified: newly_true.iter().filter(|it| it.is_about_code()).count(),
        changed,
        after: now.clone(),
    })
}

impl Comparison {
    /// The claim that what was verified still is. Whether the rest is false, only a person can tell.
    pub(crate) fn observe_lost(&self, out: &mut veri_gate::Observations) {
        let (id, statement) =
            ("still_verified", "The code still confirms what it confirmed before.");
        for lost in &self.lost.doubted {
            out.unknown(
                id,
                statement,
                "no_longer_verified",
                format!("{}: {}", lost.place(), lost.message),
            );
        }
        if self.lost.doubted.is_empty() {
            out.holds(id, statement);
        }
        let places: Vec<String> = self.lost.explained.iter().map(Statement::place).collect();
        if !places.is_empty() {
            out.note(format!(
                "What was verified at {} is not checkable after this change.",
                veri_error::phrase::listed(&places)
            ));
        }
    }

    /// The claim that the change waives no finding. Only a person can tell a fair waiver from a way round the check.
    pub fn observe_waivers(&self, out: &mut veri_gate::Observations) {
        let (id, statement) = ("no_waiver", "The change hides no finding of its own.");
        for waived in &self.newly_waived {
            out.unknown(
                id,
                statement,
                "finding_waived",
                format!("{}: {}", waived.place(), waived.message),
            );
        }
        if self.newly_waived.is_empty() {
            out.holds(id, statement);
        }
    }
}
