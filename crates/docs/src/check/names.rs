//! Functions, types, constants, members and parameters in code spans.

use super::arguments::Call;
use super::outdated::{Spot, Usage};
use super::owners::{MEMBER, Owner, PARAMETER, ROLES, Relation};
use super::sentence_context::{ExemptReason, Mention};
use super::{Check, known};
use crate::code::{Kind, Resolution, Site, is_own_code, split_list, words};
use crate::markdown::span::{self, Name, is_distinctive};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// Nouns that make an ordinary word before them something else than code: the `Server` header.
const NOT_CODE: &str = "header headers file files directory directories folder folders extension extensions \
    table tables column columns branch label tag cookie button tab";

impl<'a> Check<'a, '_> {
    pub(super) fn check_name(&mut self, mention: Mention) {
        let (sentence, text) = (mention.sentence, &mention.token().text);
        let written = match span::path(text) {
            Some(place) if place.name.is_some() => place.name.filter(|_| {
                span::is_source(place.path) && !self.files_of(mention.token()).is_empty()
            }),
            // `response.json` is a member as likely as a file.
            _ if self.is_ruled(mention) => None,
            _ => Some(text.as_str()),
        };
        let Some(name) = written.and_then(Name::parse) else { return };
        let has_role = |words| sentence.is_at(mention.end(), words) || mention.follows(1, words);
        let is_word =
            name.parts.len() == 1 && !name.is_call && !name.is_declared && name.value.is_none();
        if is_word && !is_distinctive(name.last()) && sentence.is_at(mention.end(), NOT_CODE) {
            let reason = "the sentence says that it is something else than a name in the code";
            return self.rule_on(Subject::Other, mention, NotCheckable(reason.into()));
        }
        let is_program =
            is_word && (has_role("command cli program executable") || mention.follows(2, "cli"));
        if let Some(manifest) = self.repository.installer(text).filter(|_| is_program) {
            return self.rule_on(
                Subject::Name,
                mention,
                Verified(format!("{manifest} installs it")),
            );
        }
        let is_code =
            name.is_call || name.is_declared || has_role(ROLES) && !has_role("type types");
        let usage = match name.parts.len() {
            1 if is_code && !name.is_member => Usage::Code,
            1 if !name.is_member
                && name.value.is_none()
                && !has_role(PARAMETER)
                && !has_role(MEMBER) =>
            {
                Usage::Plain
            }
            _ => Usage::Member,
        };
        let owner = self.owner(mention).filter(|_| name.parts.len() == 1);
        let of_owner = owner.and_then(|it| self.rule_on_owned(mention, &name, &it));
        let (subject, ruling) =
            of_owner.unwrap_or_else(|| self.rule_on_name(mention, &name, usage));
        self.rule_on(subject, mention, ruling);
    }

    /// The names in a span besides its subject, as in `errors: ValidationError[]` or `{ maxRows: 5 }`.
    pub(super) fn check_spelling(&mut self, mention: Mention) {
        let text = &mention.token().text;
        let subject = Name::parse(text).map(|it| it.parts).unwrap_or_default();
        let others = words(text).filter(|it| !subject.contains(it) && span::path(text).is_none());
        for word in others {
            if let Some(ruling) = self.misspelt(Spot::Prose(mention), word) {
                self.rule_as(Subject::Name, mention, word, ruling);
            }
        }
    }

    /// `None` if the owner does not settle it.
    fn rule_on_owned(
        &mut self,
        mention: Mention,
        name: &Name,
        owner: &Owner<'a>,
    ) -> Option<(Subject, Ruling)> {
        let (repository, word, spot) = (self.repository, name.last(), Spot::Prose(mention));
        let signatures: Vec<_> =
            owner.sites.iter().flat_map(|&it| repository.signatures(it)).collect();
        if let Some(taker) = signatures.iter().find(|it| it.named(word).is_some() && !name.is_call)
        {
            self.rely_on_site(taker.site);
            return Some((
                Subject::Parameter,
                Verified(format!(
                    "`{}` takes it, at {}",
                    owner.sites[0].name(),
                    taker.site.place()
                )),
            ));
        }
        let is_variable = !name.is_call
            && !word.starts_with(char::is_uppercase)
            && !known::is_standard_type(word);
        match (repository.member(&Resolution::Defined(owner.sites.clone()), word), owner.relation) {
            (Resolution::Defined(sites), _) => Some(self.rule_on_defined(mention, name, sites)),
            (_, Relation::Parameter) if is_variable => Some((
                Subject::Parameter,
                self.unknown_keyword(spot, owner.sites[0].name(), &signatures, word)?,
            )),
            (Resolution::Lacking { owner, member, candidates }, Relation::Member)
                if !known::is_inherited(word) =>
            {
                Some((Subject::Name, self.lacking(spot, &owner, &member, &candidates)))
            }
            _ => {
                let (is_type, owner) = (owner.sites[0].definition.is_type(), owner.sites[0].name());
                let was_there = |it: &crate::history::Loss| {
                    it.parameter_of.iter().any(|it| it == owner)
                        && signatures.iter().all(|it| {
                            !it.takes(crate::code::Takes::AnyKeyword) && it.named(word).is_none()
                        })
                        || it.definitions.iter().any(|it| {
                            it.owner.as_deref() == Some(owner) && it.kind != Kind::Key && is_type
                        }) && repository.own_definitions(word).is_empty()
                };
                let loss = self.history.loss(word, was_there)?;
                Some((Subject::Name, self.outdated(spot, &format!("`{word}` of `{owner}`"), &loss)))
            }
        }
    }

    /// Compares the rest of the span with the definitions that its name stands for.
    pub(super) fn rule_on_defined(
        &mut self,
        mention: Mention,
        name: &Name,
        mut sites: Vec<Site<'a>>,
    ) -> (Subject, Ruling) {
        let is_callable =
            |it: &Site| it.definition.kind == Kind::Function || it.definition.is_type();
        if name.is_call && sites.iter().any(is_callable) {
            sites.retain(is_callable);
        }
        let mut sites = self.nearest(mention, sites);
        // Of namesakes that the page does not tell apart, it most likely means the one that users can import.
        if sites.len() > 1 {
            sites.sort_by_cached_key(|&it| (it.definition.owner.is_some(), !self.is_exported(it)));
        }
        self.rely_on_site(sites[0]);
        let others = if sites.iter().any(|it| it.definition.owner != sites[0].definition.owner) {
            ", among others"
        } else {
            ""
        };
        let found = (Subject::Name, Verified(format!("{} defines it{others}", sites[0].place())));
        let arguments = name.arguments.filter(|it| !it.trim().is_empty() && !name.is_class);
        if arguments.is_none() && !name.rest.starts_with("->") {
            return found;
        }
        let is_shown = mention.at == 0
            || mention.follows(3, "signature")
            || mention.sentence.is_at(mention.at - 1, "|");
        // A language may have a `connect()` too, but hardly with the same name for a parameter.
        let names_parameter = || {
            let mut signatures = sites.iter().flat_map(|&it| self.repository.signatures(it));
            signatures.any(|it| {
                split_list(arguments.unwrap_or_default())
                    .iter()
                    .any(|given| it.named(given.1.split('=').next().unwrap_or(given.1)).is_some())
            })
        };
        let call = Call {
            name: name.last(),
            qualifier: name.owner(),
            arguments: arguments.unwrap_or("..."),
            returns: name.rest.strip_prefix("->").or(name.rest.strip_prefix(':')),
            is_signature: name.is_declared || is_shown,
            is_declared: name.is_declared || mention.follows(3, "signature"),
            is_example: mention
                .follows(3, "call calling use using pass write e.g. example like as with try"),
            // A method's name alone may be any type's.
            is_certain: name.parts.len() > 1
                && (sites[0].definition.owner.is_some()
                    || !sites[0].outline.language.is_like(crate::code::Language::Tsx))
                || is_distinctive(name.last())
                || name.parts.len() == 1
                    && sites.iter().all(|it| it.definition.owner.is_none())
                    && (!known::is_standard(name.last()) || names_parameter())
                    && name.last() != "main"
                || self.owner(mention).is_some(),
        };
        self.compare_call(Spot::Prose(mention), &call, &sites).unwrap_or(found)
    }

    fn rule_on_name(&mut self, mention: Mention, name: &Name, usage: Usage) -> (Subject, Ruling) {
        let (repository, word, spot) = (self.repository, name.last(), Spot::Prose(mention));
        let pin = self.pin(mention);
        let is_plain_word =
            name.parts.len() == 1 && !is_distinctive(word) && !word.starts_with(char::is_uppercase);
        let is_asserted = usage != Usage::Plain && name.value.is_none()
            || !is_plain_word
            || pin
                .as_ref()
                .is_some_and(|it| it.defines || span::path(&mention.token().text).is_some());
        let is_foreign = pin.is_none() && mention.is_foreign(repository)
            || self.examples.is_foreign(name.parts[0]);
        let not_checkable = |reason: &'static str| (Subject::Name, NotCheckable(reason.into()));
        if !is_asserted {
            let gone = (pin.is_some() || self.history.has_pending_loss(word)).then(|| {
                self.once_defined(spot, word, usage)
                    .filter(|_| repository.own_definitions(word).is_empty())
            });
            let is_declared = |it: &Site| {
                it.definition.owner.is_none()
                    && (it.definition.kind == Kind::Function || it.definition.is_type())
            };
            let pinned = pin
                .iter()
                .flat_map(|it| &it.files)
                .flat_map(|it| repository.sites(it))
                .find(|it| it.name() == word && is_declared(it));
            return match (pinned, gone.flatten()) {
                (Some(site), _) => self.rule_on_defined(mention, name, vec![site]),
                (None, Some(ruling)) => (Subject::Name, ruling),
                (None, None) => not_checkable(
                    "it is a plain word, and the page does not say what it is a name of",
                ),
            };
        }
        if let Some(ruling) =
            pin.as_ref().and_then(|pin| self.rule_on_pinned(mention, name, pin, usage))
        {
            return ruling;
        }
        let resolution = self.resolve_name(name);
        match resolution {
            Resolution::Defined(sites) if name.parts.len() > 1 => {
                return self.rule_on_defined(mention, name, sites);
            }
            Resolution::Defined(mut sites) => {
                let is_member = |it: &Site| it.definition.owner.is_some();
                let is_cited = |it: &Site| {
                    self.cited.contains(&it.file)
                        // An example beside the page that sets an option does not show that the product reads it.
                        || (is_own_code(it.file) || it.definition.kind != Kind::Key)
                            && self
                            .page
                            .path
                            .rsplit_once('/')
                            .is_some_and(|page| it.file.starts_with(page.0))
                };
                let is_kind = |it: &Site| match usage {
                    // Go has no constructors, so `Context()` is some type's method.
                    Usage::Code if name.arguments == Some("") && it.definition.is_type() => {
                        it.outline.language != crate::code::Language::Go
                    }
                    Usage::Code => it.definition.kind != Kind::Key || is_distinctive(word),
                    _ => {
                        !is_plain_word
                            || is_member(it)
                                && !mention.sentence.is_at(mention.end(), PARAMETER)
                                && it.definition.kind != Kind::Key
                    }
                };
                // `open()` is the language's, though some type has such a method.
                let topic = self.topic(mention.sentence).unwrap_or_default();
                let is_meant = |it: &Site| {
                    is_cited(it)
                        || topic
                            .iter()
                            .any(|topic| it.definition.owner.as_deref() == Some(topic.name()))
                        || (is_own_code(it.file) || word.starts_with("test"))
                            && !(known::is_standard(word)
                                && (is_member(it) || it.definition.kind == Kind::Value))
                };
                sites.retain(|it| is_kind(it) && is_meant(it));
                let was_free = |it: &crate::history::Loss| {
                    !it.when.is_committed() && it.definitions.iter().any(|it| it.owner.is_none())
                };
                if !sites.is_empty()
                    && topic.is_empty()
                    && sites.iter().all(is_member)
                    && self.history.has_pending_loss(word)
                    && self.history.loss(word, was_free).is_some()
                {
                    return not_checkable(
                        "its definition is gone, and only a member of some type still has that name",
                    );
                }
                if !sites.is_empty() && !is_foreign {
                    return self.rule_on_defined(mention, name, sites);
                }
            }
            Resolution::Module(file) => {
                return (Subject::Name, Verified(format!("it is the module {file}")));
            }
            Resolution::Package(folder, _) => {
                return (Subject::Name, Verified(format!("it is the package in {folder}")));
            }
            // Go exports no name in lower case, so `app.port` is a key or a label.
            Resolution::Lacking { .. }
                if !name.is_call
                    && word.starts_with(char::is_lowercase)
                    && matches!(
                        repository.root(name.parts[0], None),
                        Resolution::Package(_, crate::code::Language::Go)
                    ) => {}
            // `server::http=trace` is a filter for logs, whose target may be any text.
            Resolution::Lacking { .. }
                if name.value.is_some()
                    && mention.token().text.contains("::")
                    && word.starts_with(char::is_lowercase) => {}
            Resolution::Lacking { owner, member, candidates }
                if !known::is_inherited(&member) && !is_foreign =>
            {
                let ruling = self.lacking(spot, &owner, &member, &candidates);
                let ruling = self.unless_used(&name.parts, &member, ruling);
                // Prose puts a type in the plural, and a tool's file of settings has the tool's name.
                let is_plural = !name.is_call
                    && member.starts_with(char::is_uppercase)
                    && member.strip_suffix('s').is_some_and(|it| {
                        repository.own_definitions(it).iter().any(|it| it.definition.is_type())
                    });
                let is_file = span::path(&mention.token().text).is_some_and(|it| it.name.is_none());
                // `app.log` is as likely a file, a label or a key, and `app.run()` a variable's method.
                let is_plain = !name.is_call
                    && !is_distinctive(&member)
                    && member.starts_with(char::is_lowercase);
                let is_method = || {
                    repository.own_definitions(&member).iter().any(|it| {
                        it.definition.owner.is_some() && it.definition.kind == Kind::Function
                    })
                };
                let is_unsure =
                    owner.ends_with(".py") && (is_plain || name.parts.len() == 2 && is_method());
                return match ruling {
                    Contradicted(_) if is_unsure => not_checkable(
                        "the module lacks it, but the first part may be something else",
                    ),
                    Contradicted(_) if is_plural || is_file || self.examples.defines(&member) => {
                        not_checkable(
                            "it may be a plural, a file or a name from the page's example",
                        )
                    }
                    ruling => (Subject::Name, ruling),
                };
            }
            _ => {}
        }
        if let Some((taker, _)) = repository.taking(word).next().filter(|_| {
            name.parts.len() == 1 && usage != Usage::Code && !is_plain_word && !is_foreign
        }) {
            return (
                Subject::Parameter,
                Verified(format!("`{}` takes it, at {}", taker.name(), taker.place())),
            );
        }
        let root = name.parts[0];
        let is_outside = name.parts.len() > 1
            && (known::is_library(root)
                || repository.depends_on(root)
                || known::is_standard(root) && root.starts_with(char::is_uppercase))
            && repository.package(root).is_none();
        if is_outside || self.examples.is_foreign(root) || mention.token().is_label && is_foreign {
            return not_checkable(ExemptReason::Outside.reason());
        }
        for (at, part) in
            name.parts.iter().enumerate().filter(|it| repository.own_definitions(it.1).is_empty())
        {
            let usage = if at + 1 < name.parts.len() { Usage::Plain } else { usage };
            if let Some(ruling) =
                self.once_defined(spot, part, usage).or_else(|| self.misspelt(spot, part))
            {
                return (Subject::Name, ruling);
            }
        }
        let miscased = (name.is_call && !is_foreign).then(|| self.miscased(spot, word)).flatten();
        (
            Subject::Name,
            miscased.unwrap_or_else(|| self.rule_on_undefined(mention, name, is_foreign)),
        )
    }
}
