//! The `docs` verifier: a change makes no statement of the project's Markdown false.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use veri_error::phrase::{count, listed};
use veri_error::{Error, Result};
use veri_gate::{Description, Observations, Preparation, Start, Subject, Verifier};
use veri_kernel::Basis;
use veri_models::{Consultant, Profile, Profiles};
use veri_runner::{Built, Declared, VerifierSetup};
use veri_store::Items;

use crate::change::{Comparison, HeldCurrent, Version, compare};
use crate::markdown::{Pages, Standing};
use crate::report::{Opinion, Statement, Subject as About, observe_faults, table};
use crate::selection::Selection;
use crate::tree::Tree;

/// Holds a change to the project's Markdown. It rejects what was true before the change and is false
/// after it, and what the change newly says and is false. Older faults do not count.
///
/// As a `[[verifier]]` table, it has `kind = "docs"`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Docs {
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    paths: Vec<String>,
    judge: bool,
}

impl Declared for Docs {
    const KIND: &'static str = "docs";

    fn build(self, _: &VerifierSetup<'_>) -> Result<Built> {
        Ok(Built::Verifier(Arc::new(self)))
    }
}

fn tree(subject: &Subject<'_>, items: &Items) -> Tree {
    let (root, git) =
        subject.project.map_or((Path::new(""), None), |it| (it.root(), it.repository()));
    Tree::stored(
        root,
        git,
        items,
        subject.blobs(),
        subject.project.map_or(&[], |it| it.outside_snapshot()),
    )
}

/// Whether a request asks for this correction. Any other proves nothing about the request.
fn asks_for(request: &str, corrected: &Statement) -> bool {
    let request = request.to_lowercase();
    let page = corrected.path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let names_docs = crate::code::words(&request)
        .any(|it| ["doc", "docs", "documentation", "readme", "manual"].contains(&it));
    request.trim().is_empty() || names_docs || request.contains(&page)
}

impl Docs {
    /// Files, folders and globs from the project's root. Without any, all its Markdown is checked.
    #[must_use]
    pub fn with_paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.paths.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Has the `judge` profile read each sentence about behaviour that the change touches.
    #[must_use]
    pub fn with_judge(self) -> Self {
        Self { judge: true, ..self }
    }

    fn judge(&self, profiles: &Profiles) -> Result<Option<Consultant>> {
        let missing = || {
            Error::bad_input("a docs verifier with `judge` needs a model for the profile judge")
                .help("pass --profile judge=PROVIDER/MODEL, or set it under [profiles], and set the provider's key")
        };
        self.judge.then(|| profiles.named(Profile::Judge).ok_or_else(missing)).transpose()
    }

    fn compare(&self, before: &Tree, after: &Tree) -> Result<(Comparison, Vec<String>)> {
        let (old, new) =
            (Selection::new(before, &self.paths)?, Selection::new(after, &self.paths)?);
        if let Some(path) = old.unmatched().iter().find(|it| new.unmatched().contains(it)) {
            return Err(Error::bad_input(format!(
                "the docs verifier's path {path:?} matches no Markdown file"
            ))
            .help(
                "give files, folders or globs from the project's root that git does not ignore",
            ));
        }
        let version = |pages, tree| Version { pages, tree, complete: &|_| {} };
        let mut found = compare(version(&old, before), version(&new, after))?;
        // A page that the change marks as a record is checked as it would have been.
        let old_paths: HashMap<&String, &String> =
            found.moves.iter().map(|it| (it.1, it.0)).collect();
        let has = |pages: &Selection, path: &String| pages.paths().binary_search(path).is_ok();
        let (were, marked): (Vec<String>, Vec<String>) = found
            .changed
            .iter()
            .map(|it| (*old_paths.get(it).unwrap_or(&it), it))
            .filter(|it| {
                has(&old, it.0)
                    && old.read(it.0).standing == Standing::Current
                    && new.read(it.1).standing != Standing::Current
            })
            .map(|it| (it.0.clone(), it.1.clone()))
            .unzip();
        if !marked.is_empty() {
            for list in [&mut found.lost.doubted, &mut found.lost.explained] {
                list.retain(|it| {
                    marked.binary_search_by(|path| path.as_str().cmp(&it.path)).is_err()
                });
            }
            let (old, new) = (HeldCurrent(&old, were), HeldCurrent(&new, marked));
            let hidden = compare(
                Version { pages: &old, ..version(&old, before) },
                Version { pages: &new, ..version(&new, after) },
            )?;
            found.lost.doubted.extend(hidden.lost.doubted);
            // A moved page's links break with no change to the code.
            let hidden = hidden.new_faults.into_iter().filter(|it| {
                before.place(&it.path).is_some()
                    || it.removal.is_some()
                    || ![About::Link, About::File].contains(&it.subject)
            });
            let explained = |it: Statement| Statement {
                message: format!(
                    "the change marks the page as a record, which hides this: {}",
                    it.message
                )
                .into(),
                ..it
            };
            found.newly_waived.extend(hidden.map(explained));
        }
        let deleted = old.paths().iter().filter(|it| !has(&new, it)).cloned().collect();
        Ok((found, deleted))
    }

    async fn observe_behaviour(
        judge: &Consultant,
        subject: &Subject<'_>,
        [before, after]: [&Tree; 2],
        found: &mut Comparison,
        out: &mut Observations,
    ) -> Result<()> {
        let is_touched = |it: &Statement| {
            let is_edited = |code: &crate::report::Excerpt| {
                let now = after.read(&code.path).unwrap_or_default();
                let lines: Vec<&str> =
                    now.lines().take(code.last_line).skip(code.first_line - 1).collect();
                before.place(&code.path) != after.place(&code.path)
                    && !before
                        .read(&code.path)
                        .unwrap_or_default()
                        .replace('\r', "")
                        .contains(&lines.join("\n"))
            };
            let is_new = || {
                let now = after.read(&it.path).unwrap_or_default();
                now.lines()
                    .nth(it.line - 1)
                    .is_some_and(|line| !before.read(&it.path).unwrap_or_default().contains(line))
            };
            !it.code.is_empty()
                && (found.changed.contains(&*it.path) && is_new() || it.code.iter().any(is_edited))
        };
        // An opinion of a snapshot that is rejected anyway would be paid for and never read.
        let mut sentences: Vec<Statement> = found
            .after
            .not_checkable
            .iter()
            .filter(|it| found.new_faults.is_empty() && is_touched(it))
            .cloned()
            .collect();
        let secrets = subject.recorder.run().store().secrets();
        crate::judge::comment(judge, Some(subject.occasion()), after, &secrets, &mut sentences)
            .await
            .map_err(Error::infrastructure)?;
        let (id, statement) =
            ("behaviour", "The judge doubts no sentence that the change touches.");
        out.set_judged();
        let doubted: Vec<_> =
            sentences.iter().filter(|it| it.opinion == Some(Opinion::Contradicted)).collect();
        for it in &doubted {
            let (sentence, why) = (
                it.sentence.as_deref().unwrap_or_default(),
                it.comment.as_deref().unwrap_or_default(),
            );
            out.unknown(
                id,
                statement,
                "behaviour_doubted",
                format!("{}: \"{sentence}\" The judge: {why}", it.place()),
            );
        }
        if doubted.is_empty() {
            out.holds(id, statement);
        }
        Ok(())
    }
}

#[async_trait]
impl Verifier for Docs {
    fn describe(&self) -> Description {
        let pages = if self.paths.is_empty() {
            "the project's Markdown".into()
        } else {
            format!("the Markdown in {}", listed(&self.paths))
        };
        let text = include_str!("../prompts/docs_v1.md").replace("{{pages}}", &pages);
        Description::new("docs", Basis::Measured).with_instructions("docs_v1", text)
    }

    async fn prepare(&self, start: &Start<'_>) -> Result<Preparation> {
        self.judge(start.profiles)?;
        if let Some(project) = start.project {
            let tree = Tree::stored(project.root(), None, project.original(), project.blobs(), &[]);
            for path in Selection::new(&tree, &self.paths)?.unmatched() {
                (start.note)(&format!(
                    "The docs verifier's path {path:?} matches no Markdown file yet."
                ));
            }
        }
        Ok(Preparation::default())
    }

    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()> {
        let (judge, settings) = (self.judge(subject.profiles)?, self.clone());
        let (before, after) =
            (tree(subject, &subject.original()?), tree(subject, &subject.items()));
        let work =
            tokio::task::spawn_blocking(move || (settings.compare(&before, &after), before, after));
        let (compared, before, after) = work.await.map_err(Error::infrastructure)?;
        let (mut found, deleted) = compared?;

        observe_faults(out, &found.new_faults);
        found.observe_waivers(out);
        found.observe_lost(out);
        let (id, statement) = ("pages", "There are pages to hold the change to.");
        match found.after.pages {
            0 if deleted.is_empty() => {
                out.unknown(id, statement, "no_pages", "the project has no Markdown to check")
            }
            0 => out.unknown(
                id,
                statement,
                "no_pages",
                format!("the change deletes every page: {}", listed(&deleted)),
            ),
            _ => out.holds(id, statement),
        }
        for corrected in found.corrected.iter().filter(|it| asks_for(subject.request, it)) {
            out.proof(format!("{}: {}", corrected.place(), corrected.text));
        }
        let older = found.after.findings.len() - found.new_faults.len();
        if older > 0 {
            out.note(format!(
                "The docs have at least {} that this change did not bring. `veri docs` also searches the history for more.",
                count(older, "older fault")
            ));
        }
        if !deleted.is_empty() {
            out.note(format!("The change deletes or moves {}.", listed(&deleted)));
        }
        found.after.notes.iter().for_each(|it| out.note(it));
        for (title, list) in [
            ("Docs: newly false", &found.new_faults),
            ("Docs: no longer verified", &found.lost.doubted),
            ("Docs: corrected", &found.corrected),
        ] {
            if !list.is_empty() {
                out.exhibit(title, table(list));
            }
        }
        match judge {
            Some(judge) => {
                Self::observe_behaviour(&judge, subject, [&before, &after], &mut found, out).await
            }
            None => Ok(()),
        }
    }
}
