//! Names that a sentence places in this code, or in one of its files.

use std::ops::RangeInclusive;

use super::outdated::{Spot, Usage};
use super::owners::{MEMBER, PARAMETER, Pin, ROLES};
use super::sentence_context::{ExemptReason, Mention};
use super::{Check, known, suggestion};
use crate::code::{Kind, Presence, Site, is_own_code, offsets};
use crate::markdown::Form;
use crate::markdown::span::{self, Name, is_distinctive, respellings};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// Lines by which a range may miss a definition, for its comment or its decorators.
const SLACK: usize = 2;

impl<'a> Check<'a, '_> {
    /// For a name that the code does not define, and never did.
    pub(super) fn rule_on_undefined(
        &self,
        mention: Mention,
        name: &Name,
        is_foreign: bool,
    ) -> Ruling {
        let (repository, word) = (self.repository, name.last());
        let (presence, file) = repository.presence(word);
        let is_variable = span::is_constant(word) && is_distinctive(word) && name.parts.len() == 1;
        let reason = match presence {
            _ if is_foreign || known::is_standard(word) => ExemptReason::Outside.reason(),
            Presence::InString | Presence::Used if is_variable => {
                return Verified(format!("{file} has it"));
            }
            _ if name.parts.len() == 1
                && !name.is_call
                && repository.is_module(word)
                && !mention.sentence.is_at(mention.end(), PARAMETER)
                && !mention.sentence.is_at(mention.end(), MEMBER)
                && !mention.follows(1, PARAMETER)
                && !mention.follows(1, MEMBER) =>
            {
                return Verified("it is a module".into());
            }
            Presence::Defined => "the code has such a name, but perhaps not the one that is meant",
            Presence::Used => "the code uses it, but does not define it",
            Presence::InString => "the code has it only in a string",
            _ if known::is_placeholder(&name.parts.join("."))
                || self.examples.defines(name.parts[0]) =>
            {
                ExemptReason::Example.reason()
            }
            _ if repository.holders(word).any(|it| !is_own_code(it)) => {
                "only tests or examples have it"
            }
            _ if self.is_placed(mention, name) => match mention.exempt_reason() {
                Some(reason) => reason.reason(),
                None => return self.absent(word),
            },
            _ => "the code does not have it, and the sentence does not place it in this code",
        };
        NotCheckable(reason.into())
    }

    fn absent(&self, word: &str) -> Ruling {
        let known = self
            .outlines(&self.cited)
            .flat_map(|(_, it)| &it.definitions)
            .filter(|it| !it.is_local);
        let hint = suggestion(word, known.map(|it| it.name.as_str()));
        let trace = self
            .repository
            .holders(word)
            .next()
            .map_or(String::new(), |it| format!(" Only a comment in {it} mentions it."));
        Contradicted(format!(
            "`{word}` is not defined or used anywhere in the repository's code.{trace}{hint}"
        ))
    }

    /// Whether a sentence says that a function, type or constant is this project's, with no file or owner.
    fn is_placed(&self, mention: Mention, name: &Name) -> bool {
        let (sentence, start) = (mention.sentence, mention.list().start);
        let is_code = name.is_call
            || name.is_declared
            || is_distinctive(name.last()) && sentence.is_at(mention.end(), ROLES);
        let is_called = mention.follows(3, "calls invokes delegates raises throws wraps");
        let is_project = |at: usize| {
            sentence.is_at(at, "project repository repo package crate library module codebase")
                && sentence.is_at(at.wrapping_sub(1), "this our")
                || sentence
                    .tokens
                    .get(at)
                    .is_some_and(|it| self.repository.package(&it.text).is_some())
        };
        let verb = (0..start)
            .rev()
            .find(|&at| !sentence.is_at(at, "the a an also own") && !sentence.is_at(at, ROLES));
        let is_ours = mention.follows(2, "our")
            || verb.is_some_and(|at| {
                sentence.is_at(at, "'s provides exports exposes defines has offers")
                    && is_project(at.wrapping_sub(1))
            })
            || sentence.is_at(sentence.skip(mention.end(), ROLES), "in of from")
                && is_project(sentence.skip(sentence.skip(mention.end(), ROLES) + 1, "this our"));
        let has_caller = || (0..start).any(|at| self.callable_at(sentence, at).is_some());
        let cites_code = || {
            sentence.tokens.iter().any(|it| {
                it.form == Form::Citation && self.files_of(it).iter().any(|it| span::is_source(it))
            })
        };
        name.parts.len() == 1
            && (is_ours && (is_code || is_distinctive(name.last()))
                || is_called && (is_code || is_distinctive(name.last())) && has_caller()
                || is_code && cites_code() && !sentence.looks_outside(self.repository))
    }

    /// `None` if the file has the name, but it is defined elsewhere or nowhere.
    pub(super) fn rule_on_pinned(
        &mut self,
        mention: Mention,
        name: &Name,
        pin: &Pin<'a>,
        usage: Usage,
    ) -> Option<(Subject, Ruling)> {
        let (repository, word, spot) = (self.repository, name.last(), Spot::Prose(mention));
        let sites = pin
            .files
            .iter()
            .flat_map(|it| repository.sites(it))
            .filter(|it| it.name() == word && it.definition.kind != Kind::Extension);
        let sites: Vec<Site> = sites
            .filter(|it| {
                name.owner().is_none() && it.outline.language.is_parsed()
                    || it.definition.owner.is_none() && name.owner().is_none()
            })
            .collect();
        let there = self.outlines(&pin.files).map(|it| it.1.presence(word)).max()?;
        if there >= Presence::InString && mention.exempt_reason().is_none() {
            self.check_position(mention, word, pin);
        }
        if !sites.is_empty() && (there == Presence::Defined || !pin.defines) {
            return Some(self.rule_on_defined(mention, name, sites));
        }
        let is_source = pin.files.iter().all(|it| span::is_source(it));
        let elsewhere = repository
            .own_definitions(word)
            .into_iter()
            .find(|it| it.definition.kind != Kind::Key && !pin.files.contains(&it.file));
        let is_only_mentioned = pin.defines
            && self.outlines(&pin.files).all(|it| it.1.language.is_parsed())
            && sites.is_empty()
            && (there == Presence::InString && usage == Usage::Code
                || elsewhere.is_some_and(|it| it.definition.owner.is_none()));
        let is_respelt = usage != Usage::Code
            && respellings(word).iter().any(|it| {
                self.outlines(&pin.files).any(|file| file.1.presence(it) >= Presence::InString)
            });
        if !is_source
            || name.owner().is_some() && there > Presence::InComment
            || (there > Presence::InComment || is_respelt) && !is_only_mentioned
        {
            return None;
        }
        let was_there = |it: &crate::history::Loss| {
            pin.files.contains(&it.path.as_str()) && !it.definitions.is_empty()
        };
        let ruling = match (elsewhere, self.history.loss(word, was_there)) {
            (None, Some(loss)) => self.outdated(spot, &format!("`{word}`"), &loss),
            _ if known::is_placeholder(word) => NotCheckable(ExemptReason::Example.reason().into()),
            _ if known::is_standard(word) && !pin.defines => return None,
            (None, None) if self.may_stand_for_file_or_part(word, pin) => NotCheckable(
                "it may be a name for the file, or the end of a longer name in it".into(),
            ),
            (Some(site), _) => spot.unless_exempt(Contradicted(format!(
                "`{word}` is not defined in {}. It is defined at {}.",
                pin.files[0],
                site.place()
            ))),
            (None, None) if repository.presence(word).0 <= Presence::InComment => {
                spot.unless_exempt(self.absent(word))
            }
            (None, None) => spot.unless_exempt(Contradicted(format!(
                "`{word}` is not defined in {}.",
                pin.files[0]
            ))),
        };
        Some((Subject::Name, ruling))
    }

    /// `demo_server` may be what a manifest calls `examples/server.rs`, and `MINOR` be short for `VERSION_MINOR`.
    fn may_stand_for_file_or_part(&self, word: &str, pin: &Pin<'a>) -> bool {
        self.outlines(&pin.files).any(|(file, outline)| {
            let stem = file.rsplit('/').next().and_then(|it| it.split('.').next());
            let is_target = || {
                let mut holders = self.repository.holders(word);
                holders.any(|it| self.repository.manifests.iter().any(|own| own.path == it))
            };
            stem.is_some_and(|it| word.contains(it)) && is_target()
                || !is_distinctive(word) && outline.code.contains(&format!("_{word}"))
        })
    }

    /// Checks the lines that a sentence gives for a name.
    pub(super) fn check_position(&mut self, mention: Mention, word: &str, pin: &Pin<'a>) {
        let only = self
            .outlines(&pin.files)
            .next()
            .filter(|_| pin.files.len() == 1 && !pin.lines.is_empty());
        let Some((file, outline)) = only else { return };
        let used =
            offsets(&outline.code, word).map(|at| outline.line_at(at)).map(|line| line..=line);
        let places: Vec<_> =
            outline.named(word).map(|it| outline.lines_of(it)).chain(used).collect();
        // A definition starts with the comment above it, whose lines are blank here.
        let lines: Vec<&str> = outline.code.lines().collect();
        let top = |line: usize| {
            line - lines[..line - 1]
                .iter()
                .rev()
                .take_while(|it| !it.is_empty() && it.trim().is_empty())
                .count()
        };
        let meets = |it: &RangeInclusive<usize>| {
            pin.lines.iter().any(|given| {
                top(*it.start()).min(it.start().saturating_sub(SLACK)) <= *given.end()
                    && given.start() <= it.end()
            })
        };
        let is_within = pin.lines.iter().all(|it| *it.end() <= lines.len());
        if let Some(first) = places.first().filter(|_| is_within && !places.iter().any(meets)) {
            let (given, actual) = (pin.lines[0].start(), first.start());
            let message = format!("`{word}` is at line {actual} of {file}, not at line {given}.");
            self.rule_on(Subject::Lines, mention, Contradicted(message));
        }
    }
}
