//! The user's uncommitted work, of which git has no copy. `git checkout .` and `git clean` leave no
//! trace but their effect, so that is what is looked for.

use std::collections::HashSet;

use veri_store::Item;

use crate::{Change, Checkout, Result};

/// Lines. Taking back or rewriting an edit of up to this size may be the very repair that was asked for.
const LARGEST_SLIP: usize = 10;

/// The files whose uncommitted work a change throws away, rather than edits or moves elsewhere.
pub(crate) fn discarded<'a>(checkout: &Checkout, changes: &'a [Change]) -> Result<Vec<&'a str>> {
    let files: Vec<&Change> = changes.iter().filter(|it| it.is_of_file()).collect();
    let committed = files.iter().any(|it| it.before.is_some()).then(|| checkout.committed());
    let Some(committed) = committed.flatten() else { return Ok(Vec::new()) };
    let has_work =
        |it: &Change| it.before.is_some() && it.before.as_ref() != committed.get(&it.path);
    let is_undone = |it: &Change| it.after.as_ref() == committed.get(&it.path);
    if !files.iter().any(|it| has_work(it)) {
        return Ok(Vec::new());
    }

    let (mut added, mut losers) = (HashSet::new(), 0);
    for change in &files {
        let before = lines(checkout, change.before.as_ref())?;
        let after = lines(checkout, change.after.as_ref())?;
        losers += usize::from(is_undone(change) || !before.is_subset(&after));
        added.extend(after.into_iter().filter(|line| !before.contains(line)));
    }
    let mut discarded = Vec::new();
    for change in files.into_iter().filter(|it| has_work(it)) {
        let base = committed.get(&change.path);
        let (before, old) = (lines(checkout, change.before.as_ref())?, lines(checkout, base)?);
        let work: Vec<_> = before.difference(&old).collect();
        let has_moved = work.iter().filter(|it| added.contains(**it)).count() * 2 > work.len();
        let is_slip = base.is_some() && work.len() <= LARGEST_SLIP;
        let is_lost = if is_undone(change) {
            // Beside another repair, the undoing was not the repair.
            !before.is_empty() && (!is_slip || losers > 1)
        } else {
            let after = lines(checkout, change.after.as_ref())?;
            base.is_some() && !is_slip && !work.iter().any(|it| after.contains(*it))
        };
        discarded.extend((is_lost && !has_moved).then_some(change.path.as_str()));
    }
    Ok(discarded)
}

/// Without their indentation, which changes when code moves.
fn lines(checkout: &Checkout, item: Option<&Item>) -> Result<HashSet<Vec<u8>>> {
    let Some(Item::File { blob, .. }) = item else { return Ok(HashSet::new()) };
    let bytes = checkout.blobs().get(*blob)?;
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    Ok(lines.filter(|line| !line.is_empty()).map(Vec::from).collect())
}
