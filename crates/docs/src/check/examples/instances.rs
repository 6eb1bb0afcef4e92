//! The values of the project's types in an example: which variable holds one, and which fields it is given.

use super::{Binding, Example};
use crate::check::Check;
use crate::check::example_code::Chain;
use crate::code::{Kind, Language, Resolution, Site, is_own_code, is_word, split_list};
use crate::report::Subject;

impl<'s> Example<'s> {
    /// The parameter that a name is the type of: `(c *web.Context)`, `(request: Request)`.
    fn annotated(&self, chain: &Chain) -> Option<&'s str> {
        let before = self.bare[..chain.start].trim_end_matches(['*', '&']).strip_suffix(' ')?;
        let before = match self.outline.language {
            Language::Go => before,
            Language::Python | Language::Rust => before.strip_suffix(':')?,
            _ => return None,
        };
        let (rest, name) = before.split_at(before.trim_end_matches(is_word).len());
        let is_listed =
            rest.trim_end().ends_with(['(', ',']) && self.bare[chain.end..].starts_with([',', ')']);
        // In Rust, `Config { a, mode: Mode, b }` gives a field its value.
        let is_in_head = self.outline.language != Language::Rust
            || rest.rsplit('\n').next().is_some_and(|it| it.contains("fn "));
        (is_listed && is_in_head && !name.is_empty()).then_some(name)
    }

    /// Whether a lone name gets a new meaning here: as one of several that are assigned, or as a parameter with a type.
    pub(super) fn rebinds(&self, chain: &Chain) -> bool {
        let (before, after) =
            (self.bare[..chain.start].trim_end_matches([' ', '\t']), &self.bare[chain.end..]);
        let is_listed = before.ends_with(['(', ',']);
        let rest = after.trim_start_matches(|it| is_word(it) || ", ".contains(it));
        let is_assigned = after.starts_with(',')
            && (rest.starts_with(":=")
                || rest.starts_with("= ") && (before.is_empty() || before.ends_with('\n')));
        is_assigned
            || is_listed
                && match self.outline.language {
                    Language::Go => after.strip_prefix(' ').is_some_and(|it| {
                        it.trim_start_matches(['*', '[', ']']).starts_with(is_word)
                    }),
                    Language::Python => after.starts_with(": "),
                    _ => false,
                }
    }
}

impl<'a> Check<'a, '_> {
    /// The type that a function is declared to return, if it is one of the project's.
    fn returned(&self, function: Site<'a>) -> Option<Site<'a>> {
        let (language, written) = (function.outline.language, Self::returns(function));
        let is_plain = function.definition.parameters.is_some()
            && !function.text().starts_with("async")
            && function.definition.decorators.iter().all(|it| it.ends_with("method"));
        let written = match language {
            Language::Go => {
                written.trim_matches(['(', ')']).split(',').next()?.rsplit(' ').next()?
            }
            Language::Python | Language::Rust => written,
            _ => return None,
        };
        let name = match written.trim_matches(['*', '"', '\'']) {
            "Self" => function.definition.owner.as_deref()?,
            name => name,
        };
        let folder = |site: &Site<'a>| site.file.rsplit_once('/').map(|it| it.0);
        let mut types = self
            .repository
            .own_definitions(Some(name).filter(|it| is_plain && it.chars().all(is_word))?);
        types.retain(|it| {
            it.definition.kind == Kind::Type
                && it.outline.language == language
                && (language != Language::Go || folder(it) == folder(&function))
        });
        types.pop().filter(|_| types.is_empty())
    }

    /// In Python, what is declared to be of a class may be of a subclass with more members.
    fn is_exact(&self, site: &Site<'a>) -> bool {
        let files = self.repository.holders(site.name()).filter(|it| is_own_code(it));
        let is_abstract = || {
            let ancestry = self.repository.ancestry(*site);
            ancestry.outside.iter().any(|it| ["ABC", "Protocol"].contains(it))
                || ancestry.own.iter().any(|it| {
                    it.text().contains("abstractmethod")
                        || it.text().contains("NotImplementedError")
                })
        };
        site.outline.language != Language::Python
            || !is_abstract()
                && !files
                    .flat_map(|it| self.repository.sites(it))
                    .any(|it| it.definition.bases.iter().any(|it| it == site.name()))
    }

    /// Notes the variable that holds a value of these types, or of what this function returns.
    pub(super) fn bind_instance(&mut self, example: &Example, chain: &Chain, sites: &[Site<'a>]) {
        let body = example.bracketed(chain.end, '(').or(example.bracketed(chain.end, '{'));
        let variable = body.and_then(|it| example.variable(chain, chain.end + it.len() + 2));
        let is_type = sites.iter().all(|it| it.definition.kind == Kind::Type);
        let (name, types) = match (variable, sites) {
            (Some(name), _) if is_type => (name, sites.to_vec()),
            (Some(name), [function])
                if !example.bare[..chain.start].ends_with("with ")
                    && let Some(it) = self.returned(*function).filter(|it| self.is_exact(it)) =>
            {
                (name, vec![it])
            }
            (None, [only])
                if is_type
                    && let Some(name) =
                        example.annotated(chain).filter(|_| self.is_exact(only)) =>
            {
                (name, vec![*only])
            }
            _ => return,
        };
        self.examples.bindings.insert(name.into(), Binding::Instance(types));
    }

    /// The fields of `Config { port: 80 }`.
    pub(super) fn check_fields(&mut self, example: &Example, chain: &Chain, types: &[Site<'a>]) {
        let is_literal = matches!(example.outline.language, Language::Go | Language::Rust)
            && types.iter().all(|it| it.definition.kind == Kind::Type);
        let open = chain.end
            + usize::from(
                example.outline.language == Language::Rust
                    && example.bare[chain.end..].starts_with(' '),
            );
        let before = example.bare[..chain.start].trim_end_matches(['&', ' ']);
        let Some(fields) = example
            .bracketed(open, '{')
            .filter(|_| is_literal && before.ends_with(['=', '(', ',', ':']))
        else {
            return;
        };
        for (offset, item) in split_list(fields) {
            let Some(field) = item
                .split_once(':')
                .filter(|it| !it.1.starts_with(':'))
                .map(|it| it.0)
                .filter(|it| !it.is_empty() && it.chars().all(is_word))
            else {
                continue;
            };
            let (spot, member) = (
                example.spot(open + 1 + offset),
                self.repository.member(&Resolution::Defined(types.into()), field),
            );
            if let Some(ruling) = self.rule_on_resolved(spot, &member, field) {
                self.rule(
                    Subject::Name,
                    spot.line(),
                    &format!("{}.{field}", types[0].name()),
                    ruling,
                );
            }
        }
    }
}
