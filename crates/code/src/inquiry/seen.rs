//! Whether the tests saw the change: which changed files they loaded, and which lines they ran.

use std::path::Path;

use veri_error::phrase::listed;
use veri_store::{Item, Review};
use veri_syntax::ChangedFile;

use super::Inquiry;
use crate::coverage::Coverage;
use crate::fault::Doubt;
use crate::pattern;
use crate::reach::file_name;

/// Bytes of a built file that are searched for a source's functions.
const LARGEST_BUILT: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Seen {
    Ran,
    NotRun,
    Unmeasured,
}

impl Seen {
    pub(super) fn of(coverage: &Coverage, path: &str, line: usize) -> Self {
        match coverage.loaded.get(path) {
            _ if coverage.ran.contains(&(path.to_owned(), line)) => Self::Ran,
            Some(lines) if lines.contains(&line) && !coverage.unmeasured.contains(path) => {
                Self::NotRun
            }
            None if coverage.is_unloaded(path) => Self::NotRun,
            _ => Self::Unmeasured,
        }
    }
}

impl Inquiry<'_> {
    /// Of all the checks together.
    pub(super) fn coverage(&self) -> Coverage {
        let mut all = Coverage::default();
        self.out.executions.iter().for_each(|run| all.extend(&run.coverage));
        // A build with no source map hides which of its sources it has.
        let has_build = all
            .scripts
            .keys()
            .any(|it| !self.versions.new.has(it) && !it.contains("node_modules/"));
        let hidden = self.code.iter().filter(|it| {
            has_build && it.language.is_script() && !all.loaded.contains_key(&it.path)
        });
        let hidden: Vec<String> = hidden.map(|it| it.path.clone()).collect();
        all.unmeasured.extend(hidden);
        all
    }

    /// A doubt for each changed file in whose place the tests loaded an older version of it.
    pub(super) fn other_copies(&self) -> Vec<Review> {
        let (coverage, root) = (self.coverage(), self.versions.old.root);
        let copy_of = |file: &ChangedFile| {
            if coverage.loaded.contains_key(&file.path)
                && !coverage.built_into.contains_key(&file.path)
            {
                return None;
            }
            let shown = |at: &String| {
                Path::new(at).strip_prefix(root).map_or(at.clone(), |it| it.display().to_string())
            };
            let installed = coverage
                .copies
                .get(&file.path)
                .map(shown)
                .filter(|it| !self.versions.new.has(it) || is_build(it));
            let unwritten = coverage
                .scripts
                .iter()
                .filter(|(_, is_written)| file.language.is_script() && !**is_written)
                .map(|it| it.0);
            let mut builds = unwritten.filter(|it| {
                !self.versions.new.has(it)
                    || is_build(it)
                        && self.versions.new.items.get(*it) == self.versions.old.items.get(*it)
            });
            installed
                .or_else(|| builds.find(|it| self.is_stale_build(it, file, &coverage)).cloned())
        };
        let doubt = |file: &ChangedFile| {
            let message = format!(
                "the tests loaded {}, an older copy of {}, and so never saw the change. Build or install the project with \
                 --setup, or make the tests load its sources",
                copy_of(file)?,
                file.path
            );
            Some(Review { path: Some(file.path.clone()), ..Doubt::OtherCopy.review(message) })
        };
        self.code.iter().filter(|it| self.versions.new.has(&it.path)).filter_map(doubt).collect()
    }

    /// `built` is a script of the user's that the tests loaded, and that no check or set-up wrote.
    fn is_stale_build(&self, built: &str, file: &ChangedFile, coverage: &Coverage) -> bool {
        let (checkout, versions) = (self.examiner.checkout, self.versions);
        let real = checkout
            .root()
            .join(built)
            .canonicalize()
            .ok()
            .filter(|it| it.starts_with(checkout.root()));
        let Some((about, real)) = real.and_then(|it| {
            Some((it.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_BUILT)?, it))
        }) else {
            return false;
        };
        let is_users = checkout.current().get(&file.path) == versions.new.items.get(&file.path);
        let edited = checkout.root().join(&file.path).metadata().and_then(|it| it.modified()).ok();
        if is_users && edited <= about.modified().ok() {
            return false;
        } else if let Some(holder) = coverage.built_into.get(&file.path) {
            return holder == built;
        }
        let names = veri_syntax::function_names(
            &file.path,
            &versions.old.text(&file.path).unwrap_or_default(),
        );
        let text = std::fs::read(real)
            .map(|it| String::from_utf8_lossy(&it).into_owned())
            .unwrap_or_default();
        let words: std::collections::BTreeSet<&str> =
            pattern!(r"[\w$]+").find_iter(&text).map(|it| it.as_str()).collect();
        let stem = |path| file_name(path).split('.').next();
        let is_namesake = stem(built) == stem(&file.path) && versions.old.has(&file.path);
        let held = names.iter().filter(|it| words.contains(it.as_str())).count();
        // One name may be a coincidence.
        held == names.len() && (is_namesake || held > 1) || is_namesake && 2 * held > names.len()
    }

    /// The parser may lack some new syntax, so this is no finding.
    pub(super) fn doubt_garbled_files(&mut self) {
        let coverage = self.coverage();
        let garbled = self.code.iter().filter(|it| it.is_garbled && coverage.is_unloaded(&it.path));
        for path in garbled.map(|it| it.path.clone()).collect::<Vec<_>>() {
            let message = format!("{path} now seems to have a syntax error, and no test loads it");
            self.out.requests.push(format!("{message}. Correct it, or add a test that loads it."));
            self.testing()
                .doubts
                .push(Review { path: Some(path), ..Doubt::NotRun.review(message) });
        }
    }

    /// Those that are not blank, counted from 1.
    fn changed_lines(&self, path: &str) -> Vec<usize> {
        let [old, new] =
            [self.versions.old, self.versions.new].map(|it| it.text(path).unwrap_or_default());
        let lines: Vec<&str> = new.lines().collect();
        let changed = veri_syntax::hunks(&old, &new).into_iter().flat_map(|it| it.new);
        changed.filter(|it| !lines[*it].trim().is_empty()).map(|it| it + 1).collect()
    }

    pub(super) fn report_unrun_lines(&mut self) {
        let coverage = self.coverage();
        let (mut unloaded, mut unmeasured, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for file in self
            .code
            .iter()
            .filter(|it| self.versions.new.has(&it.path) && !it.path.ends_with(".d.ts"))
        {
            let statements = || file.functions.iter().flat_map(|it| &it.statements);
            let unrun: Vec<_> = statements()
                .filter(|it| Seen::of(&coverage, &file.path, it.line) == Seen::NotRun)
                .collect();
            if coverage.is_unloaded(&file.path) {
                unloaded.push(file.path.as_str());
            } else if statements().next().is_some()
                && statements()
                    .all(|it| Seen::of(&coverage, &file.path, it.line) == Seen::Unmeasured)
            {
                unmeasured.push(file.path.as_str());
            } else if !unrun.is_empty() {
                let lines: Vec<String> = unrun.iter().map(|it| it.line.to_string()).collect();
                places.push(format!("{}:{}", file.path, listed(lines)));
            }
            let is_link =
                matches!(self.versions.new.items.get(&file.path), Some(Item::Link { .. }));
            if coverage.is_unloaded(&file.path) && !is_link {
                self.out.unrun.insert(
                    file.path.clone(),
                    self.changed_lines(&file.path).into_iter().collect(),
                );
            } else if !unrun.is_empty() {
                self.out.unrun.insert(
                    file.path.clone(),
                    unrun.iter().flat_map(|it| it.line..=it.last_line).collect(),
                );
            }
        }
        let other = pattern!(
            r"\.(c|cc|cpp|h|hpp|cs|rb|php|kt|scala|swift|sh|lua|exs?|pl|zig|dart|vue|svelte)$"
        );
        unmeasured.extend(
            self.oracle
                .sources
                .iter()
                .map(|it| it.path.as_str())
                .filter(|it| other.is_match(it) && self.versions.new.has(it)),
        );
        if self.testers().is_empty() || self.demands.is_hidden {
            return;
        }
        let notes = [
            (!unloaded.is_empty()).then(|| format!("no test loaded {}", listed(unloaded))),
            (!places.is_empty())
                .then(|| format!("no test ran these changed lines: {}", places.join("; "))),
            (!unmeasured.is_empty()).then(|| {
                format!(
                    "it could not be measured whether the tests ran the changes to {}",
                    listed(unmeasured)
                )
            }),
        ];
        self.out.notes.extend(notes.into_iter().flatten());
    }
}

/// Whether a tracked file is a build's output.
fn is_build(path: &str) -> bool {
    pattern!(r"(^|/)(dist|build)/").is_match(path)
}
