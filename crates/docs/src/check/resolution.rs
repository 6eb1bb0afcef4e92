//! What a dotted name in a code span stands for.

use std::cell::RefCell;
use std::collections::HashMap;

use super::{Check, known};
use crate::code::{Definition, Presence, Resolution, Site, is_own_code};
use crate::markdown::span::{Name, is_distinctive, respellings};

/// What earlier pages have looked up. Many pages name the same things.
#[derive(Default)]
pub(super) struct Memo<'a> {
    /// By the name, and whether it is called.
    names: RefCell<HashMap<(String, bool), Resolution<'a>>>,
    exported: RefCell<HashMap<*const Definition, bool>>,
}

impl<'a> Check<'a, '_> {
    pub(super) fn is_exported(&self, site: Site<'a>) -> bool {
        let mut known = self.shared.memo.exported.borrow_mut();
        *known.entry(site.definition).or_insert_with(|| self.repository.is_exported(site))
    }

    /// What a name stands for, whatever the sentence around it.
    pub(super) fn resolve_name(&self, name: &Name) -> Resolution<'a> {
        // What the page's examples bind holds for that page alone.
        if name.parts.len() == 1 || name.parts.iter().take(2).any(|it| self.examples.binds(it)) {
            return self.look_up(name);
        }
        let mut known = self.shared.memo.names.borrow_mut();
        known
            .entry((name.parts.join("."), name.is_call))
            .or_insert_with(|| self.look_up(name))
            .clone()
    }

    fn look_up(&self, name: &Name) -> Resolution<'a> {
        let repository = self.repository;
        let parts = match &name.parts[..] {
            ["self" | "this" | "Self" | "crate" | "super", rest @ ..] if !rest.is_empty() => rest,
            parts => parts,
        };
        let defined = |sites: Vec<Site<'a>>| {
            if sites.is_empty() { Resolution::Unknown } else { Resolution::Defined(sites) }
        };
        let [first, rest @ ..] = parts else { return Resolution::Unknown };
        if rest.is_empty() {
            return match defined(repository.definitions(first)) {
                Resolution::Unknown => repository.aliased(first),
                found => found,
            };
        }
        let walk = |root| rest.iter().fold(root, |at, part| repository.member(&at, part));
        let is_outside = known::is_library(first)
            || repository.depends_on(first)
            || self.examples.is_foreign(first);
        let types = |name: &str| {
            defined(
                repository
                    .own_definitions(name)
                    .into_iter()
                    .filter(|it| it.definition.is_type())
                    .collect(),
            )
        };
        let root = match repository.root(first, None) {
            _ if is_outside && repository.package(first).is_none() => return Resolution::Unknown,
            Resolution::Unknown => types(first),
            root => root,
        };
        let direct = walk(root);
        if matches!(
            direct,
            Resolution::Defined(_) | Resolution::Module(_) | Resolution::Package(..)
        ) {
            return direct;
        }
        // These are guesses at what the first part stands for, so they can confirm but not refute.
        let instance = [
            types(&respellings(first)[0]),
            self.examples.bound(first),
            defined(repository.own_definitions(first)),
        ];
        let files = [".py", "/__init__.py", ".rs", "/mod.rs"]
            .map(|it| repository.ending_with(&format!("{first}{it}")));
        let modules: Vec<&str> = files.into_iter().flatten().filter(|it| is_own_code(it)).collect();
        let guesses: Vec<_> = instance
            .into_iter()
            .chain(modules.iter().map(|it| Resolution::Module(it)))
            .map(walk)
            .collect();
        let is_path = name.is_call || !name.last().starts_with(char::is_lowercase);
        match (
            guesses.iter().find(|it| matches!(it, Resolution::Defined(_) | Resolution::Module(_))),
            direct,
        ) {
            (Some(found), _) => found.clone(),
            (None, Resolution::Unknown) => match &guesses[..] {
                [Resolution::Unknown, Resolution::Unknown, Resolution::Unknown, lacking]
                    if is_path
                        && is_distinctive(name.last())
                        && repository.presence(name.last()).0 <= Presence::InComment =>
                {
                    lacking.clone()
                }
                _ => Resolution::Unknown,
            },
            // `app.run()` may be a variable's method, though there is an `app.py`.
            (None, Resolution::Lacking { owner, .. })
                if owner.ends_with(&format!("{first}.py"))
                    && !(is_path && repository.presence(name.last()).0 < Presence::Used) =>
            {
                Resolution::Unsure
            }
            // A variable may be called as the package is.
            (None, Resolution::Lacking { owner, .. })
                if owner.ends_with("__init__.py") && repository.has_variable(first) =>
            {
                Resolution::Unsure
            }
            (None, direct) => direct,
        }
    }
}
