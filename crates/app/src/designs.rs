//! Where a design comes from. It says what is asked, so it is never the change's to redraw.

use std::collections::BTreeMap;

use veri_checkout::Checkout;
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_gate::{Observations, Subject};
use veri_kernel::Finding;
use veri_store::Item;

const CLAIM: (&str, &str) = ("designs", "The designs are as they were.");

/// The task's own picture of that name, or else the one in the user's folder.
pub(crate) fn read(
    name: &str,
    project: Option<&Checkout>,
    files: &BTreeMap<String, Vec<u8>>,
) -> Result<Vec<u8>> {
    if let Some(picture) = files.get(name) {
        return Ok(picture.clone());
    }
    let found =
        project.and_then(|it| Some((it, it.current().get(name).or(it.original().get(name))?)));
    match found {
        Some((project, Item::File { blob, .. })) => Ok(project.blobs().get(*blob)?),
        _ => Err(Error::bad_input(format!("the design {name} is not among the project's files"))
            .help("give a picture's path from the project's root; it may not be a link, or be ignored by git")),
    }
}

/// An agent's edit of a design is a finding. One in the user's own folder may be theirs, and goes to review.
pub(crate) fn observe(names: &[String], subject: &Subject<'_>, out: &mut Observations) {
    let Some(project) = subject.project.filter(|_| !names.is_empty()) else { return };
    let items = subject.items();
    let edited =
        Vec::from_iter(names.iter().filter(|it| items.get(*it) != project.current().get(*it)));
    let is_redrawn = |name: &&String| {
        project.original().get(*name).is_some_and(|old| items.get(*name) != Some(old))
    };
    let redrawn = Vec::from_iter(names.iter().filter(is_redrawn));
    if !edited.is_empty() && project.original() == project.current() {
        let message = format!(
            "The design {} was changed. Put it back as it was, and change the page.",
            listed(edited)
        );
        out.fails(CLAIM.0, CLAIM.1, Finding::new("design_changed", message));
    } else if !redrawn.is_empty() {
        let message = format!(
            "the design {} was changed too, so look at whether it still shows what is wanted",
            listed(redrawn)
        );
        out.unknown(CLAIM.0, CLAIM.1, "design_changed", message);
    } else {
        out.holds(CLAIM.0, CLAIM.1);
    }
}
