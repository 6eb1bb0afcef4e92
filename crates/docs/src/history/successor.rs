//! What a change renamed a name to.

use std::collections::{BTreeMap, HashSet};

use crate::code::{Definition, Kind, Outline, is_word, lexemes, offsets, words};
use crate::markdown::span::respellings;

/// The share of its words that a definition keeps when it is renamed and edited at once.
const KEPT: f64 = 0.7;
/// Words that a definition needs for likeness to mean anything.
const FEWEST_WORDS: usize = 6;

/// The name that stands where `word` stood, in lines that are otherwise the same.
fn by_lines(word: &str, old: &Outline, new: &Outline) -> Option<String> {
    let (old_lines, new_lines): (HashSet<&str>, HashSet<&str>) =
        (old.code.lines().map(str::trim).collect(), new.code.lines().map(str::trim).collect());
    let added: Vec<&str> = new_lines.difference(&old_lines).copied().collect();
    let is_part = |it: char| {
        is_word(it)
            || "-:".contains(it)
                && (it == '-' || !word.contains('_'))
                && old.named(word).all(|it| it.kind == Kind::Target)
    };
    let mut votes = BTreeMap::<&str, usize>::new();
    for line in old_lines.difference(&new_lines) {
        let Some(at) = offsets(line, word).next() else { continue };
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        let names = added.iter().filter_map(|it| {
            let rest = it.strip_prefix(before)?;
            let name =
                rest[..rest.find(|it| !is_part(it)).unwrap_or(rest.len())].trim_end_matches(':');
            (!name.is_empty() && rest[name.len()..] == after.replace(word, name)).then_some(name)
        });
        // A name alone on its line, as in a list of exports, fits any other.
        // So does `count=0` in a call, unless the two names share a part.
        let is_defined = old.named(word).any(Definition::is_visible);
        for name in names.filter(|it| offsets(&old.code, it).next().is_none()) {
            let is_akin = || {
                let [ours, theirs] = [word, name].map(|it| respellings(it)[3].clone());
                ours.split('_').any(|part| part.len() > 2 && theirs.contains(part))
            };
            let count = words(line).count();
            *votes.entry(name).or_default() +=
                usize::from(count > 2 || count == 2 && (is_defined || is_akin()));
        }
    }
    let most = votes.values().copied().max().filter(|it| *it > 0)?;
    votes.retain(|_, count| *count == most);
    votes.keys().next().filter(|_| votes.len() == 1).map(|it| (*it).into())
}

/// A new definition of the same kind, with much the same text.
fn by_body(gone: &Definition, old: &Outline, new: &Outline) -> Option<String> {
    let body = |outline: &Outline, definition: &Definition| -> HashSet<String> {
        let pieces = lexemes(&outline.code[definition.bytes.clone()]).map(|it| it.1);
        pieces
            .filter(|it| it.starts_with(is_word) && words(&definition.name).all(|own| own != *it))
            .map(String::from)
            .collect()
    };
    let then =
        Some(body(old, gone)).filter(|it| it.len() >= FEWEST_WORDS || gone.kind == Kind::Target)?;
    let is_new = |it: &&Definition| {
        it.kind == gone.kind && it.is_visible() && old.named(&it.name).next().is_none()
    };
    let scored = new.definitions.iter().filter(is_new).map(|it| {
        let now = body(new, it);
        (then.intersection(&now).count() as f64 / then.union(&now).count().max(1) as f64, it)
    });
    scored.filter(|it| it.0 >= KEPT).max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1.name.clone())
}

pub(super) fn successor(word: &str, old: &Outline, new: &Outline) -> Option<String> {
    let gone = old.named(word).find(|it| it.is_visible());
    gone.and_then(|it| by_body(it, old, new)).or_else(|| by_lines(word, old, new))
}
