//! What a page says that a type inherits from.

use super::Check;
use super::outdated::Spot;
use super::owners::ROLES;
use super::sentence_context::Mention;
use crate::code::{Language, Site, split_list};
use crate::markdown::span::Name;
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// The bases that a sentence or a span gives for the name at a mention.
fn stated<'s>(mention: Mention<'s>, name: &Name<'s>) -> Vec<&'s str> {
    let sentence = mention.sentence;
    if name.is_class {
        let listed =
            name.arguments.or(name.rest.strip_prefix("extends ")).or(name.rest.strip_prefix("< "));
        return split_list(listed.unwrap_or_default())
            .into_iter()
            .filter_map(|it| it.1.split([' ', '[', '<']).next())
            .filter(|it| !it.contains('='))
            .collect();
    }
    let verb = sentence.skip(
        sentence.skip(mention.end(), ROLES),
        ", ( which is are a an also all both directly in turn",
    );
    let has_preposition = sentence.is_at(verb + 1, "of from");
    let is_stated = sentence.is_at(verb, "extends extend extending subclasses inherits implements")
        || sentence.is_at(verb, "subclass inherit inheriting derives derive derived")
            && has_preposition;
    let first = sentence.skip(verb + 1, "of from the class abstract base trait interface both");
    let base = sentence
        .tokens
        .get(first)
        .filter(|it| is_stated && it.is_code() && !sentence.is_at(first + 1, "'s"));
    base.map_or(Vec::new(), |_| {
        sentence.tokens[Mention { sentence, at: first }.list()]
            .iter()
            .filter(|it| it.is_code())
            .map(|it| it.text.as_str())
            .collect()
    })
}

impl<'a> Check<'a, '_> {
    /// `base` is as the page writes it.
    pub(super) fn rule_on_base(&self, types: &[Site<'a>], base: &str) -> Ruling {
        let base = Name::parse(base).map_or(base, |it| it.last());
        let ancestries: Vec<_> = types.iter().map(|&it| self.repository.ancestry(it)).collect();
        let heir = ancestries
            .iter()
            .flat_map(|it| &it.own)
            .find(|it| it.definition.bases.iter().any(|it| it == base));
        if let Some(heir) = heir {
            return Verified(format!("{} has it", heir.place()));
        }
        let (site, ancestry) = (types[0], &ancestries[0]);
        let bases = self.repository.own_definitions(base);
        // No type from outside inherits from one of the project's own.
        let is_own = bases.iter().any(|it| it.definition.is_type());
        let is_structural = matches!(site.outline.language, Language::Go | Language::Rust)
            || bases.iter().any(|it| {
                it.definition.bases.iter().any(|it| it == "Protocol")
                    || it.definition.kind == crate::code::Kind::Interface
                        && it.outline.language.is_like(Language::Tsx)
            });
        let is_root = |it: &&str| ["object", "Exception", "Error", "ABC", "Generic"].contains(it);
        let is_known = ancestries.iter().all(|it| {
            it.outside.iter().all(is_root)
                && it
                    .own
                    .iter()
                    .all(|it| it.text().contains("class") || it.text().contains("interface"))
        });
        let is_everyones = ["object", "Object", "BaseException"].contains(&base);
        if is_structural
            || is_everyones
            || !base.starts_with(char::is_uppercase)
                && !["dict", "list", "str", "int", "tuple", "set"].contains(&base)
            || !site.outline.language.is_parsed()
            || !is_own && !is_known
        {
            return NotCheckable(
                "the code does not declare it, but it may be so all the same".into(),
            );
        }
        let actual = match &ancestry.own[0].definition.bases[..] {
            [] => "no base".into(),
            bases => format!("`{}`", bases.join("`, `")),
        };
        Contradicted(format!(
            "The page says that `{}` inherits from `{base}`, but {} has {actual}.",
            site.name(),
            site.place()
        ))
    }

    pub(super) fn check_base(&mut self, mention: Mention) {
        let Some(name) = Name::parse(&mention.token().text) else { return };
        let bases = stated(mention, &name);
        let Some(mut types) =
            (!bases.is_empty()).then(|| self.callable_at(mention.sentence, mention.at)).flatten()
        else {
            return;
        };
        // Examples reuse one another's names.
        types.retain(|it| {
            it.definition.is_type()
                && (crate::code::is_own_code(it.file) || self.cited.contains(&it.file))
        });
        for base in bases.into_iter().filter(|_| !types.is_empty()) {
            let ruling = Spot::Prose(mention).unless_exempt(self.rule_on_base(&types, base));
            if matches!(ruling, Verified(_)) {
                let at = mention.sentence.tokens.iter().rposition(|it| it.text == base);
                at.into_iter().for_each(|at| self.cover(mention.sentence, at));
            }
            self.rule_as(
                Subject::Base,
                mention,
                &format!("{} extends {base}", name.last()),
                ruling,
            );
        }
    }
}
