//! Calls and signatures, compared with what the function takes.

use super::outdated::{Spot, Usage};
use super::precedents::Likeness;
use super::quantity::Stated;
use super::{Check, suggestion};
use crate::code::{
    Kind, Language, Parameter, Signature, Site, Takes, is_word, lexemes, offsets, parameters,
    split_list,
};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// A call or a signature as a page writes it.
pub(super) struct Call<'s> {
    pub(super) name: &'s str,
    /// The part before the name: `client` of `client.get()`.
    pub(super) qualifier: Option<&'s str>,
    pub(super) arguments: &'s str,
    pub(super) returns: Option<&'s str>,
    /// It stands where a reference shows a signature, so `a=1` may be a default and not an argument.
    pub(super) is_signature: bool,
    /// The page calls it a signature, or writes it with `def` or the like.
    pub(super) is_declared: bool,
    pub(super) is_example: bool,
    /// The definitions are surely those that the page means.
    pub(super) is_certain: bool,
}

/// One argument or parameter that a page gives.
enum Given<'s> {
    /// `...`, `*args`, `**options`.
    Gap,
    /// `a`, `a: int`, `[a]`, `a=1`.
    Named(Parameter<'s>),
    Expression,
}

/// How a call fares against one signature.
enum Fit {
    Whole,
    /// Why a part was not compared.
    Partial(&'static str),
    UnknownKeyword(String),
    Wrong(Subject, String),
}

/// `has_receiver` says that a first `self` is part of a signature, and no argument.
fn given(language: Language, arguments: &str, has_receiver: bool) -> Vec<Given<'_>> {
    let is_receiver = |item: &str| {
        has_receiver
            && matches!(item.trim_start_matches('&').trim_start_matches("mut "), "self" | "cls")
    };
    let items = split_list(arguments)
        .into_iter()
        .map(|it| it.1)
        .filter(|it| !is_receiver(it) && !["*", "/"].contains(it))
        .map(|item| {
            // `[timeout]` is how references mark what is optional.
            let bare = item
                .strip_prefix('[')
                .and_then(|it| it.strip_suffix(']'))
                .filter(|it| it.chars().all(is_word))
                .unwrap_or(item);
            let name_end = bare.find(|it| !is_word(it)).unwrap_or(bare.len());
            let rest = bare[name_end..].trim_start_matches([' ', '?']);
            let is_name = bare.starts_with(|it: char| it.is_alphabetic() || it == '_')
                && !["true", "false", "True", "False", "None", "null", "nil", "undefined"]
                    .contains(&bare)
                && (rest.is_empty() && !bare.starts_with(char::is_uppercase)
                    || rest.starts_with(['=', ':']) && !rest[1..].starts_with(['=', '>', ':']));
            match parameters(
                if language == Language::Ruby { language } else { Language::Python },
                bare,
            )
            .pop()
            {
                _ if item.starts_with(['*', '…', '<'])
                    || item.starts_with("...")
                    || item.ends_with("...") && !is_name
                    || item.contains("[,")
                    || item.contains(",]") =>
                {
                    Given::Gap
                }
                Some(parameter) if is_name => Given::Named(parameter),
                _ => Given::Expression,
            }
        });
    items.collect()
}

fn is_same_text(a: &str, b: &str) -> bool {
    let pieces = |text| lexemes(text).map(|it| it.1).filter(|it| !["'", "\""].contains(it));
    pieces(a).eq(pieces(b))
}

/// `req` for `request`.
fn is_short_for(short: &str, long: &str) -> bool {
    let (short, long) = (short.to_lowercase(), long.to_lowercase());
    let is_within = |a: &str, b: &str| {
        let mut letters = b.chars();
        a.chars().all(|letter| letters.any(|it| it == letter))
    };
    is_within(&short, &long) || is_within(long.trim_start_matches('_'), &short)
}

impl<'a> Check<'a, '_> {
    fn fit(&self, spot: Spot, call: &Call, signature: &Signature<'a>) -> Fit {
        let (site, name) = (signature.site, call.name);
        let language = site.outline.language;
        let is_prose = matches!(spot, Spot::Prose(_));
        let given = given(language, call.arguments, is_prose || call.is_signature);
        let has_keywords = matches!(language, Language::Python | Language::Ruby);
        let positional: Vec<_> =
            signature.parameters.iter().filter(|it| it.takes == Takes::One).collect();
        let bare = || {
            given.iter().filter_map(|it| {
                if let Given::Named(it) = it {
                    Some(it).filter(|it| it.default.is_none())
                } else {
                    None
                }
            })
        };
        let has_gap = given.iter().any(|it| matches!(it, Given::Gap));
        let is_all_named = given.iter().all(|it| !matches!(it, Given::Expression));
        let names_parameters =
            bare().any(|it| signature.named(it.name).is_some() || it.annotation.is_some());
        let is_whole_list = given.len() == signature.parameters.len();
        let is_signature = is_all_named
            && !call.is_example
            && (call.is_declared
                || call.is_signature && (names_parameters || is_whole_list)
                || is_prose && names_parameters && is_whole_list);
        let list = || {
            signature
                .parameters
                .iter()
                .map(|it| it.name)
                .filter(|it| !it.is_empty())
                .collect::<Vec<_>>()
                .join(", ")
        };

        let is_hash_taken = !positional.is_empty() && !signature.takes(Takes::Keyword);
        let (mut fit, mut position) = (Fit::Whole, 0);
        for item in given.iter().filter(|it| !matches!(it, Given::Gap)) {
            let stated = if let Given::Named(it) = item { Some(it) } else { None };
            let own = stated.and_then(|it| signature.named(it.name));
            let is_keyword = stated.is_some_and(|it| it.default.is_some() && has_keywords)
                || own.is_some_and(|it| it.takes == Takes::Keyword);
            position += usize::from(!is_keyword);
            let (Some(stated), Some(own)) = (stated, own) else {
                match stated {
                    Some(stated) if is_keyword && signature.takes(Takes::AnyKeyword) => {
                        if self
                            .once_defined(spot, stated.name, Usage::Member)
                            .is_some_and(|it| it.is_fault())
                            && self.repository.own_definitions(stated.name).is_empty()
                        {
                            return Fit::UnknownKeyword(stated.name.into());
                        }
                        fit = Fit::Partial("it takes any keyword");
                    }
                    Some(_) if is_keyword && language == Language::Ruby && is_hash_taken => {
                        fit = Fit::Partial("keywords may be its hash of options")
                    }
                    Some(stated) if is_keyword => return Fit::UnknownKeyword(stated.name.into()),
                    Some(stated) if is_prose || is_signature => {
                        let is_renamed = positional.get(position - 1).is_some_and(|it| {
                            it.name.is_empty() || is_short_for(stated.name, it.name)
                        });
                        let is_any =
                            signature.takes(Takes::AnyCount) || signature.takes(Takes::AnyKeyword);
                        let was_there = || {
                            self.history
                                .loss(stated.name, |it| it.parameter_of.iter().any(|it| it == name))
                                .is_some_and(|it| {
                                    has_keywords && it.successor.is_some()
                                        || !it.when.is_committed()
                                })
                        };
                        // A caller's variable need not be named as the parameter is.
                        let is_passed = !is_all_named || !has_keywords && !call.is_signature;
                        if is_passed
                            && stated.default.is_none()
                            && position <= positional.len()
                            && (!is_signature || was_there())
                        {
                            continue;
                        }
                        let is_claimed = is_signature
                            && (has_keywords && names_parameters || stated.default.is_some());
                        if !is_any && (is_claimed && !is_renamed || !call.is_example && was_there())
                        {
                            return Fit::UnknownKeyword(stated.name.into());
                        }
                        fit = Fit::Partial(
                            "an argument has another name than the parameter in its place",
                        );
                    }
                    _ => {}
                }
                continue;
            };
            if stated
                .annotation
                .is_some_and(|it| !own.annotation.is_some_and(|own| is_same_text(it, own)))
            {
                fit = Fit::Partial("a type is not written as the code writes it");
            }
            let Some(default) =
                stated.default.filter(|it| (is_prose || is_signature) && *it != "...")
            else {
                continue;
            };
            let actual = own.default.map(|it| (it, self.repository.value(site.outline, it)));
            let agrees = match &actual {
                Some((text, _)) if is_same_text(text, default) => Some(true),
                Some((_, value)) => Some(Stated::in_span(default))
                    .filter(|it| !it.is_bare)
                    .and_then(|it| it.agrees(own.name, value.as_ref()?)),
                None => None,
            };
            match (agrees, actual) {
                (Some(true), _) => {}
                (Some(false), Some((text, _))) if is_signature => {
                    let message = format!(
                        "The page gives `{}` of `{name}` the default `{default}`, but {} has `{text}`.",
                        own.name,
                        site.place()
                    );
                    return Fit::Wrong(Subject::Value, message);
                }
                (None, None)
                    if call.is_declared
                        && language == Language::Python
                        && site.definition.kind == Kind::Function =>
                {
                    let message = format!(
                        "The page gives `{}` of `{name}` the default `{default}`, but {} gives it none.",
                        own.name,
                        site.place()
                    );
                    return Fit::Wrong(Subject::Value, message);
                }
                _ if call.is_example || !is_all_named => {}
                _ => {
                    fit = Fit::Partial(
                        "a value is not the parameter's default, and may be an argument",
                    )
                }
            }
        }
        if position > positional.len()
            && !signature.takes(Takes::AnyCount)
            && !(is_prose && signature.takes(Takes::AnyKeyword))
        {
            let extra = bare()
                .find(|it| signature.named(it.name).is_none())
                .filter(|_| is_prose && names_parameters);
            let message = format!(
                "`{name}` is given {position} arguments, but {} takes only ({}).",
                site.place(),
                list()
            );
            return extra.map_or(Fit::Wrong(Subject::Parameter, message), |it| {
                Fit::UnknownKeyword(it.name.into())
            });
        }
        let is_given =
            |name: &str| given.iter().any(|it| matches!(it, Given::Named(it) if it.name == name));
        let mut required = signature.parameters.iter().enumerate().filter(|(at, it)| {
            it.default.is_none()
                && !it.is_optional
                && (!has_keywords || !is_given(it.name))
                && (it.takes == Takes::Keyword || it.takes == Takes::One && *at >= position)
        });
        let is_runnable = !is_prose
            && !has_gap
            && site.definition.kind == Kind::Function
            && !matches!(language, Language::Tsx | Language::Ruby);
        // A comment may stand for the arguments, and one call may give Go several.
        let is_elided = call.arguments.trim().is_empty() && !call.arguments.is_empty()
            || language == Language::Go && position == 1 && call.arguments.trim().ends_with(')');
        let is_strict =
            matches!(language, Language::Python | Language::Go | Language::Rust) && !is_elided;
        match required.next().filter(|_| {
            is_runnable
                && !call.is_signature
                && signature.parameters.iter().all(|it| it.takes != Takes::AnyCount)
        }) {
            Some((_, missing)) if missing.takes == Takes::Keyword && !has_keywords => fit,
            Some(_) if !is_strict => Fit::Partial("the call does not give all that it needs"),
            Some((_, missing)) => Fit::Wrong(
                Subject::Parameter,
                format!(
                    "`{name}` needs `{}`, which the call lacks: {} takes ({}).",
                    missing.name,
                    site.place(),
                    list()
                ),
            ),
            None if call.returns.is_some_and(|it| {
                !is_same_text(it.trim_end_matches([':', ';']), Self::returns(site))
            }) =>
            {
                Fit::Partial("the type that it returns is not written as the code writes it")
            }
            None => fit,
        }
    }

    /// The type that a function is declared to return.
    pub(super) fn returns(site: Site<'a>) -> &'a str {
        let rest = site
            .definition
            .parameters
            .as_ref()
            .and_then(|it| site.outline.code.get(it.end + 1..))
            .unwrap_or_default();
        rest.trim_start_matches([' ', '-', '>', ':'])
            .split(['{', '\n', ';'])
            .next()
            .unwrap_or_default()
            .trim()
            .trim_end_matches(':')
    }

    /// The ruling on a parameter that no signature has. `None` if they may take it all the same.
    pub(super) fn unknown_keyword(
        &self,
        spot: Spot,
        function: &str,
        signatures: &[Signature<'a>],
        word: &str,
    ) -> Option<Ruling> {
        let is_closed = |it: &Signature| {
            // What prose calls a parameter may be a key of an object of options.
            let is_key = |at: usize| {
                it.site.text()[..at].ends_with(['.', '"', '\''])
                    && !it.site.text()[..at].ends_with("self.")
            };
            let is_field = |field: &Site| {
                let owner = field
                    .definition
                    .owner
                    .as_deref()
                    .filter(|_| field.definition.kind != Kind::Function);
                let mut types = it.parameters.iter().filter_map(|it| it.annotation);
                owner.is_some_and(|owner| types.any(|it| offsets(it, owner).next().is_some()))
            };
            let has_options = matches!(spot, Spot::Prose(_))
                && (offsets(it.site.text(), word).any(is_key)
                    || self.repository.own_definitions(word).iter().any(is_field));
            it.is_certain && !it.takes(Takes::AnyKeyword) && !has_options
        };
        let first = signatures.first()?;
        if !signatures.iter().all(is_closed) {
            return self
                .once_defined(spot, word, Usage::Member)
                .filter(|_| self.repository.own_definitions(word).is_empty());
        }
        let was_there = |it: &crate::history::Loss| {
            it.parameter_of.iter().any(|it| it == function)
                || it
                    .definitions
                    .iter()
                    .any(|it| it.owner.as_deref() == Some(function) && !it.is_local)
        };
        if let Some(loss) = self.history.loss(word, was_there) {
            return Some(self.outdated(
                spot,
                &format!("The parameter `{word}` of `{function}`"),
                &loss,
            ));
        }
        let hint = suggestion(word, first.parameters.iter().map(|it| it.name));
        Some(spot.unless_exempt(Contradicted(format!(
            "`{function}` has no parameter `{word}` ({}).{hint}",
            first.site.place()
        ))))
    }

    /// `None` if no definition shows its parameters.
    pub(super) fn compare_call(
        &self,
        spot: Spot,
        call: &Call,
        sites: &[Site<'a>],
    ) -> Option<(Subject, Ruling)> {
        let each: Vec<Vec<Signature>> =
            sites.iter().map(|&it| self.repository.signatures(it)).collect();
        let is_known = each.iter().all(|it| !it.is_empty());
        let signatures: Vec<Signature> = each.into_iter().flatten().collect();
        let fits: Vec<Fit> = signatures.iter().map(|it| self.fit(spot, call, it)).collect();
        let partial = |reason: &str| {
            Some((
                Subject::Parameter,
                NotCheckable(format!("`{}` exists, but {reason}", call.name).into()),
            ))
        };
        if let Some(at) = fits.iter().position(|it| matches!(it, Fit::Whole)) {
            return Some((
                Subject::Name,
                Verified(format!(
                    "{} defines it, and takes these arguments",
                    signatures[at].site.place()
                )),
            ));
        }
        if let Some(Fit::Partial(reason)) = fits.iter().find(|it| matches!(it, Fit::Partial(_))) {
            return partial(reason);
        }
        let is_certain = call.is_certain && is_known;
        let found = match fits.last() {
            Some(Fit::UnknownKeyword(word)) if is_certain => self
                .unknown_keyword(spot, call.name, &signatures, word)
                .map(|it| (Subject::Parameter, it)),
            Some(Fit::Wrong(subject, message))
                if is_certain && signatures.iter().all(|it| it.is_certain) =>
            {
                Some((*subject, spot.unless_exempt(Contradicted(message.clone()))))
            }
            None if call.arguments.trim().is_empty() || call.arguments.trim() == "..." => {
                return None;
            }
            _ => None,
        };
        if let (Some((Subject::Parameter, Contradicted(_))), Some(fit)) = (&found, fits.last())
            && let Some(reason) = self.doubt_about_call(spot, call, fit, &signatures)
        {
            return partial(&reason);
        }
        found.or_else(|| partial("its arguments could not be compared"))
    }

    /// Why a call that fits no signature may be right all the same.
    fn doubt_about_call(
        &self,
        spot: Spot,
        call: &Call,
        fit: &Fit,
        signatures: &[Signature<'a>],
    ) -> Option<String> {
        let site = signatures.first()?.site;
        let given = given(site.outline.language, call.arguments, true);
        // A guide gives a handler's parameters under the name of the hook or decorator that takes the handler.
        let is_unrelated = |it: &Given| match it {
            Given::Named(stated) => {
                stated.default.is_none()
                    && signatures.iter().all(|it| it.named(stated.name).is_none())
            }
            Given::Gap => true,
            Given::Expression => false,
        };
        let is_guide = matches!(spot, Spot::Prose(_)) && !self.is_about_repository;
        let is_annotated = |it: &Given| matches!(it, Given::Named(it) if it.annotation.is_some());
        if is_guide && given.iter().any(is_annotated) && given.iter().all(is_unrelated) {
            return Some("no parameter is named as there, so another function may be meant".into());
        }
        let likeness = match fit {
            Fit::UnknownKeyword(word) => Likeness::Keyword(word),
            _ => Likeness::ArgumentCount(split_list(call.arguments).len()),
        };
        // Two calls with as many arguments may still give different keywords.
        let has_keywords =
            given.iter().any(|it| matches!(it, Given::Named(it) if it.default.is_some()));
        if has_keywords && matches!(likeness, Likeness::ArgumentCount(_)) {
            return None;
        }
        let place = self.call_like(site.file, call.qualifier, call.name, likeness)?;
        Some(format!("its parameters do not show why {place} can call it in the same way"))
    }
}
