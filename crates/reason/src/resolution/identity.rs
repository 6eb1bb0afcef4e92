//! Whether fetched material is about the right thing. Passing says nothing of whether it is true.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::request::Lookup;
use crate::runtime::{Entity, Target};

/// Sources that must each put the same entity first.
const AGREEING_SOURCES: usize = 2;

/// A model's proposal. It is the only thing that a model may say about relevance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Relevance {
    Relevant,
    Irrelevant,
    Ambiguous,
}

/// The harness's own query for an entity.
pub(super) fn query(entity: &Entity) -> String {
    [&entity.name].into_iter().chain(&entity.context).cloned().collect::<Vec<_>>().join(" ")
}

/// The id of the entity, if the lookups settle it. A ranking alone is only plausible.
pub(super) fn identify<'a>(
    entity: &Entity,
    lookups: &'a [Lookup],
) -> Result<&'a str, &'static str> {
    let own = query(entity);
    let firsts: Vec<&Lookup> =
        lookups.iter().filter(|it| it.rank == 1 && it.query == own).collect();
    let sources: BTreeSet<&str> =
        firsts.iter().map(|it| it.source.trim()).filter(|it| !it.is_empty()).collect();
    let fits = |word: &String| firsts.iter().any(|it| names(&it.description, word));
    match firsts.first() {
        None => Err("no source was asked the harness's own query"),
        Some(first)
            if firsts.iter().any(|it| it.entity != first.entity) || first.entity.is_empty() =>
        {
            Err("the sources rank different entities first")
        }
        Some(_) if sources.len() < AGREEING_SOURCES => Err("only one source identifies the entity"),
        Some(_) if !entity.context.iter().all(fits) => {
            Err("the entity found does not fit the context")
        }
        Some(first) => Ok(&first.entity),
    }
}

pub(super) fn is_gated(target: &Target) -> bool {
    target.question.is_some() || target.entity.is_some()
}

/// What is left of a proposal. Without one, or without the entity's name in the content, it is
/// ambiguous.
pub(super) fn relevance(target: &Target, content: &str, proposal: Option<Relevance>) -> Relevance {
    let is_anchored = target.entity.as_ref().is_none_or(|entity| {
        entity.semantic
            || [&entity.name].into_iter().chain(&entity.aliases).any(|it| names(content, it))
    });
    match proposal {
        Some(Relevance::Relevant) if is_anchored => Relevance::Relevant,
        Some(Relevance::Irrelevant) => Relevance::Irrelevant,
        _ => Relevance::Ambiguous,
    }
}

/// Whether `name` stands in the text as whole words, outside any address or trail of links.
fn names(text: &str, name: &str) -> bool {
    let is_menu =
        |line: &&str| line.matches(['|', '›', '»', '>']).count() >= 2 || line.contains('©');
    let words = text.lines().filter(|line| !is_menu(line)).flat_map(str::split_whitespace);
    let prose =
        words.filter(|it| !it.contains("://") && !it.starts_with("www.")).collect::<Vec<_>>();
    let (prose, name) = (prose.join(" ").to_lowercase(), name.trim().to_lowercase());
    let joins = |it: char| it.is_ascii_alphanumeric();
    !name.is_empty()
        && prose.match_indices(&name).any(|(at, _)| {
            !prose[..at].ends_with(joins) && !prose[at + name.len()..].starts_with(joins)
        })
}
