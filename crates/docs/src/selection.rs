//! Which of a project's Markdown is checked, and what is known of a page from its name.

use globset::GlobBuilder;
use veri_error::phrase::count;
use veri_error::{Error, Result};

use crate::code::{is_vendored, words};
use crate::markdown::{Page, Pages, Standing, is_markdown};
use crate::report::{Ruling, Subject};
use crate::tree::{Located, Tree};

/// Words in the name of a page or a folder that tells of the past or of plans.
const RECORDS: &str = "changelog changelogs changes history news releases release_notes migration migrating \
    upgrade upgrading whatsnew whats_new roadmap todo plan plans proposal proposals rfc rfcs adr adrs blog posts changeset \
    changesets worklog postmortem postmortems research audit audits deprecations \
    decisions notes tickets bugs journal handoff handoffs";
const ARCHIVES: [&str; 4] = ["archive", "archived", "archives", "versioned_docs"];
/// Folders of Markdown that is a test's data, or a template for other projects.
const DATA: [&str; 8] = [
    "evals",
    "fixtures",
    "__fixtures__",
    "testdata",
    "test_data",
    "snapshots",
    "__snapshots__",
    "templates",
];

/// Lines at the top of a page that may give its date or its status.
const HEAD_LINES: usize = 10;

/// Plain Markdown files of a tree.
pub struct Selection<'t> {
    tree: &'t Tree,
    paths: Vec<String>,
    /// Pages in folders of other projects or of tests' data.
    left_out: usize,
    /// The patterns that match no page.
    unmatched: Vec<String>,
}

/// `docs/versions/0.14` has the manual of one release.
fn is_of_release(folders: &str) -> bool {
    let mut inner = folders.split('/').skip_while(|it| *it != "versions").skip(1);
    inner.next().is_some_and(|it| it.trim_start_matches('v').starts_with(char::is_numeric))
}

fn standing(path: &str, (front, body): (&str, &str)) -> Standing {
    let value = |key: &str| front.lines().find_map(|it| it.strip_prefix(key)?.strip_prefix(':'));
    let lower = path.to_lowercase();
    let (folders, name) = lower.rsplit_once('/').unwrap_or(("", &lower));
    let is_record = |word: &str| RECORDS.split_whitespace().any(|it| it == word);
    let is_dated = lower.as_bytes().windows(7).any(|it| {
        it.starts_with(b"20")
            && it[4] == b'-'
            && [2, 3, 5, 6].iter().all(|&at| it[at].is_ascii_digit())
    });
    // `history.md` is a record, and `chat-history.md` a subject.
    let stem = name.rsplit_once('.').map_or(name, |it| it.0);
    let mut parts = stem.split(['-', '_', '.', ' ']);
    let is_named = is_record(&stem.replace('-', "_"))
        || parts.clone().any(|it| {
            ["changelog", "migration", "migrating", "upgrading", "upgrade", "worklog", "rfc", "adr"]
                .contains(&it)
        })
        || parts.next_back().is_some_and(|it| {
            ["plan", "proposal", "roadmap", "audit", "tickets", "handoff", "brief"].contains(&it)
        });
    let is_step = stem.split_once(['-', '_']).is_some_and(|(noun, rest)| {
        ["slice", "phase", "sprint", "milestone", "task", "issue"].contains(&noun)
            && rest.starts_with(char::is_numeric)
    });
    // A design or a report says when it was written, or that it is only proposed, below its title.
    let is_stamped =
        body.lines().take(HEAD_LINES).filter_map(|it| it.split_once(':')).any(|(label, value)| {
            let [label, value] =
                [label, value].map(|it| it.trim_matches(['*', '-', '_', ' ', '>']).to_lowercase());
            label == "date" && value.starts_with("20")
                || label == "status"
                    && words(&value).next().and_then(Standing::of_status) == Some(Standing::Record)
        });
    let is_filed = folders.split('/').any(|it| {
        is_record(&it.trim_start_matches(['.', '_']).replace('-', "_"))
            || words(it).any(|it| it == "migration")
    }) || is_of_release(folders);
    match value("status").and_then(Standing::of_status) {
        Some(standing) => standing,
        None if value("archived_at").is_some_and(|it| it.contains(char::is_numeric)) => {
            Standing::Archived
        }
        None if folders.split('/').any(|it| ARCHIVES.contains(&it)) => Standing::Archived,
        None if is_dated || is_named || is_step || is_stamped || is_filed => Standing::Record,
        None => Standing::Current,
    }
}

impl<'t> Selection<'t> {
    /// `patterns` are files, folders and globs from the root. With none, the whole project is meant.
    pub fn new(tree: &'t Tree, patterns: &[String]) -> Result<Self> {
        let (mut paths, mut left_out, mut unmatched) = (Vec::new(), 0, Vec::new());
        for pattern in patterns.iter().map(String::as_str).chain(patterns.is_empty().then_some(""))
        {
            let Some(path) =
                crate::markdown::beside("", pattern).filter(|_| !pattern.starts_with('/'))
            else {
                return Err(Error::bad_input(format!("{pattern} is outside the project"))
                    .help("give a path from the project's root"));
            };
            let before = paths.len();
            match tree.locate(&path) {
                Located::File(file) => paths.extend(is_markdown(file).then(|| file.to_owned())),
                Located::Folder(folder) => {
                    for page in
                        tree.under(&folder).filter(|it| is_markdown(it) && tree.place(it).is_some())
                    {
                        let inner = &page[folder.len()..];
                        match is_vendored(inner) || inner.split('/').any(|it| DATA.contains(&it)) {
                            true => left_out += 1,
                            false => paths.push(page.into()),
                        }
                    }
                }
                _ => {
                    let glob = GlobBuilder::new(&path).literal_separator(true).build();
                    let glob = glob
                        .map_err(|error| {
                            Error::bad_input(error).help("write a glob such as docs/**/*.md")
                        })?
                        .compile_matcher();
                    paths.extend(
                        tree.files()
                            .filter(|it| is_markdown(it) && glob.is_match(it))
                            .map(String::from),
                    );
                }
            }
            unmatched.extend(
                (paths.len() == before && !patterns.is_empty()).then(|| pattern.to_owned()),
            );
        }
        paths.sort_unstable();
        paths.dedup();
        Ok(Self { tree, paths, left_out, unmatched })
    }

    pub fn unmatched(&self) -> &[String] {
        &self.unmatched
    }

    /// Says what was left out, if anything was.
    pub fn note(&self) -> Option<String> {
        let pages = count(self.left_out, "page");
        (self.left_out > 0).then(|| format!("Left out: {pages} in folders of vendored code, templates or tests' data. Name such a folder to check it."))
    }
}

impl Pages for Selection<'_> {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Page {
        let page = Page { path: path.into(), name: path.into(), ..Page::default() };
        let text = match self.tree.read(path) {
            Ok(text) => text,
            Err(why) => {
                let ruling = Ruling::NotCheckable(format!("the page cannot be read: {why}").into());
                return Page { rulings: vec![(Subject::Other, 1, path.into(), ruling)], ..page };
            }
        };
        let fence = text.lines().next().map(str::trim_end).filter(|it| ["---", "+++"].contains(it));
        let end = fence.and_then(|fence| text[3..].find(&format!("\n{fence}")));
        let body_start =
            end.map_or(0, |at| text[at + 4..].find('\n').map_or(text.len(), |it| at + 5 + it));
        Page { standing: standing(path, text.split_at(body_start)), body_start, text, ..page }
    }
}
