//! Places where the project's own code writes what a page does.
//!
//! An outline misses what a macro, a hash of options or a namesake provides. The project's tests and
//! examples do run, so if they use a name or make a call in the page's way, the outline is what is wrong.

use super::Check;
use crate::code::{Outline, closing, is_word, offsets, split_list};
use crate::markdown::span::is_source;
use crate::report::Ruling::{self, Contradicted, NotCheckable};

/// Files that are searched for one precedent.
const MOST_SEARCHED: usize = 60;
/// Bytes in which a call's closing bracket is looked for. Without a limit, nested calls take quadratic time.
pub(super) const LONGEST_CALL: usize = 8000;

/// What a call must have in common with the page's.
#[derive(Clone, Copy)]
pub(super) enum Likeness<'s> {
    Keyword(&'s str),
    ArgumentCount(usize),
}

/// Whether the code before a name gives it this qualifier or, with `None`, has none and declares nothing.
fn is_qualified(before: &str, qualifier: Option<&str>) -> bool {
    let rest = before.strip_suffix('.').or(before.strip_suffix("::"));
    match (qualifier, rest) {
        (Some(qualifier), Some(rest)) => {
            rest.strip_suffix(qualifier).is_some_and(|it| !it.ends_with(is_word))
        }
        (None, None) => {
            let before = before.trim_end_matches(' ');
            !before.ends_with(is_word) || ["return", "await"].iter().any(|it| before.ends_with(it))
        }
        _ => false,
    }
}

fn is_alike(after_name: &str, likeness: Likeness) -> bool {
    let arguments = after_name.strip_prefix('(').and_then(|inner| {
        Some(split_list(&inner[..closing(&inner[..inner.floor_char_boundary(LONGEST_CALL)])?]))
    });
    arguments.is_some_and(|arguments| match likeness {
        Likeness::Keyword(word) => arguments
            .iter()
            .any(|it| it.1.strip_prefix(word).is_some_and(|it| it.starts_with(['=', ':']))),
        Likeness::ArgumentCount(count) => arguments.len() == count,
    })
}

impl Check<'_, '_> {
    /// The first place where code writes a name after its qualifier, and goes on as `fits` wants.
    fn precedent(
        &self,
        qualifier: Option<&str>,
        name: &str,
        fits: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let is_use = |outline: &Outline, at: usize| {
            !outline.is_in_string(at)
                && is_qualified(&outline.code[..at], qualifier)
                && fits(&outline.code[at + name.len()..])
        };
        let files = self.repository.holders(name).filter(|it| is_source(it)).take(MOST_SEARCHED);
        files.filter_map(|it| self.repository.file(it)).find_map(|(file, outline)| {
            let at = offsets(&outline.code, name).find(|&at| is_use(outline, at))?;
            Some(format!("{file}:{}", outline.line_at(at)))
        })
    }

    /// A ruling that an owner lacks a member, unless the code uses it too. What history shows stands.
    pub(super) fn unless_used(&self, parts: &[&str], member: &str, ruling: Ruling) -> Ruling {
        let pair = parts.windows(2).find(|it| it[1] == member);
        let pair = pair.filter(|_| matches!(ruling, Contradicted(_)));
        match pair.and_then(|it| self.precedent(Some(it[0]), member, |_| true)) {
            Some(place) => {
                NotCheckable(format!("no definition was found, but {place} uses it too").into())
            }
            None => ruling,
        }
    }

    /// The place of a call like the page's. `file` has the function, and its callers may lag behind an edit to it.
    pub(super) fn call_like(
        &self,
        file: &str,
        qualifier: Option<&str>,
        name: &str,
        likeness: Likeness,
    ) -> Option<String> {
        self.precedent(qualifier, name, |it| is_alike(it, likeness))
            .filter(|_| self.history.pending_texts(file).is_empty())
    }
}
