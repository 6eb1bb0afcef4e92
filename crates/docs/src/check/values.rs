//! The values that a page gives for constants, and the defaults of parameters, fields and options.

use super::Check;
use super::quantity::Stated;
use super::sentence_context::{ExemptReason, Mention};
use super::stated::{SUPPOSING, Tie, after_name, default_in, latest, stated};
use crate::code::{Kind, Outline, Resolution, Site, Value, is_own_code};
use crate::markdown::Sentence;
use crate::markdown::span::{self, Name, is_constant, is_distinctive, respellings};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// Characters of a value that a finding quotes.
const LONGEST_QUOTED: usize = 120;

/// A place where the code gives a name a value.
#[derive(Clone, Copy)]
struct Setting<'a> {
    file: &'a str,
    outline: &'a Outline,
    /// A part of the outline's code.
    expression: &'a str,
    site: Option<Site<'a>>,
    /// A constant has one value. A parameter or a field takes many, and only its default is a fact.
    is_constant: bool,
}

impl<'a> Setting<'a> {
    fn of(site: Site<'a>, expression: &'a str, is_constant: bool) -> Self {
        Self { file: site.file, outline: site.outline, expression, site: Some(site), is_constant }
    }

    fn of_definition(site: Site<'a>) -> Option<Self> {
        let is_constant = is_constant(site.name())
            || site.definition.owner.is_none() && site.definition.kind == Kind::Value;
        Some(Self::of(site, site.outline.expression(site.definition)?, is_constant))
    }

    /// The 10 of `timeout: options.timeout ?? 10`.
    fn of_fallback(site: Site<'a>) -> Option<Self> {
        let (given, fallback) = site.outline.expression(site.definition)?.split_once(" ?? ")?;
        (given.rsplit('.').next() == Some(site.name())).then(|| Self::of(site, fallback, false))
    }

    fn place(self) -> String {
        let offset = self.expression.as_ptr() as usize - self.outline.code.as_ptr() as usize;
        format!("{}:{}", self.file, self.outline.line_at(offset))
    }
}

/// Whether the value is in a list under "Default:", or in brackets after "By default, …".
fn is_listed_as_default(Mention { sentence, at }: Mention) -> bool {
    let opens = |it: &Sentence| it.is_at(it.skip(0, "by the"), "default defaults");
    let is_listed = sentence.starts_item && sentence.intro.as_deref().is_some_and(opens);
    let is_aside = sentence.is_at(at.wrapping_sub(1), "(")
        && sentence.is_at(at + 1, ")")
        && !sentence.tokens[..at]
            .iter()
            .any(|it| it.is("but unless if when to pass set use with ;"));
    is_listed && at == 0 && sentence.is_at(1, ": =") || (is_listed || opens(sentence)) && is_aside
}

/// Why a stated value need not be today's. The constant exists, so fewer reasons apply than to a name.
fn value_exemption(mention: Mention, name: &Name) -> Option<ExemptReason> {
    let sentence = mention.sentence;
    let is_bracketed = sentence.is_at(mention.at + 1, "(");
    let is_fact =
        mention.follows(3, "sets") || mention.follows(3, "we is") && mention.follows(2, "set");
    let is_case = mention.follows(3, SUPPOSING)
        && !sentence.has("default defaults")
        && !is_fact
        && !is_bracketed
        && !mention.follows(1, "by")
        || name.value.is_some() && mention.follows(1, "with");
    let is_present = latest(mention).is_some()
        || sentence.is_at(after_name(mention), "is are defaults")
            && !sentence.is_at(0, "imagine suppose say");
    let exempt_reason = mention.exempt_reason().filter(|exempt_reason| match exempt_reason {
        _ if is_present => sentence.section_exemption() == Some(ExemptReason::Proposal),
        ExemptReason::Denial => mention.follows(1, "not"),
        ExemptReason::Example => name.value.is_some() || mention.follows(2, "e.g."),
        _ => true,
    });
    exempt_reason.or(is_case.then_some(ExemptReason::Example))
}

impl<'a> Check<'a, '_> {
    /// The default in each declaration of a flag.
    fn flag_settings(&self, flag: &str) -> Vec<Setting<'a>> {
        let declared = self.repository.flags(flag).into_iter().map(|(file, outline, it)| {
            let expression = &outline.code[it.default.clone().unwrap_or(it.offset..it.offset)];
            Setting { file, outline, expression, site: None, is_constant: false }
        });
        // A flag may be named again where it is handed on.
        let (with_default, others): (Vec<_>, _) =
            declared.partition(|it| !it.expression.is_empty());
        if with_default.is_empty() { others } else { with_default }
    }

    /// Whether a choice in words is the variant in an expression such as `Colour::Auto`, or another of that type.
    fn is_variant(&self, stated: &Stated, expression: &str) -> Option<bool> {
        let name = Name::parse(expression).filter(|it| stated.is_bare && !it.is_call)?;
        let is_stated = |variant: &str| respellings(variant)[3] == respellings(&stated.written)[3];
        let types = self
            .repository
            .own_definitions(name.owner()?)
            .into_iter()
            .filter(|it| it.definition.is_type());
        let mut variants = types.flat_map(|it| self.repository.sites(it.file)).filter(|it| {
            it.definition.kind == Kind::Value && it.definition.owner.as_deref() == name.owner()
        });
        variants.any(|it| is_stated(it.name())).then(|| is_stated(name.last()))
    }

    /// The settings that a mention may mean. The nearest that the page points to hide the others.
    fn settings(&self, mention: Mention, name: &Name) -> Vec<Setting<'a>> {
        let (repository, word) = (self.repository, name.last());
        let of_owners = |owners: &[Site<'a>]| -> Vec<Setting<'a>> {
            let signatures = owners.iter().flat_map(|&it| repository.signatures(it));
            let defaults: Vec<_> = signatures
                .filter_map(|it| {
                    let default = it
                        .named(word)?
                        .default
                        .filter(|_| it.site.definition.kind == Kind::Function)?;
                    Some(Setting::of(it.site, default, false))
                })
                .collect();
            match repository.member(&Resolution::Defined(owners.into()), word) {
                Resolution::Defined(sites) if defaults.is_empty() => {
                    sites.into_iter().filter_map(Setting::of_definition).collect()
                }
                _ => defaults,
            }
        };
        if let [owner @ .., _] = &name.parts[..]
            && !owner.is_empty()
        {
            let of_owner = match self.resolve_name(&Name { parts: owner.into(), ..name.clone() }) {
                Resolution::Defined(owners) => of_owners(&owners),
                _ => Vec::new(),
            };
            return match self.resolve_name(name) {
                Resolution::Defined(sites) if of_owner.is_empty() => {
                    sites.into_iter().filter_map(Setting::of_definition).collect()
                }
                // `retry.limit` is a key of an object such as `defaultRetryOptions`.
                _ if of_owner.is_empty() && owner.len() == 1 => {
                    let holds = |it: &String| {
                        ["default", &owner[0].to_lowercase()].iter().all(|part| {
                            respellings(it)[3]
                                .split('_')
                                .any(|it| it.trim_end_matches('s') == *part)
                        })
                    };
                    let keys = repository.own_definitions(word).into_iter().filter(|it| {
                        it.definition.kind == Kind::Key
                            && it.definition.owner.as_ref().is_some_and(holds)
                    });
                    keys.filter_map(Setting::of_definition).collect()
                }
                _ => of_owner,
            };
        }
        let sentence = mention.sentence;
        let named = (0..sentence.tokens.len())
            .filter(|&at| at != mention.at)
            .filter_map(|at| self.callable_at(sentence, at));
        let introduced = sentence
            .intro
            .iter()
            .flat_map(|intro| (0..intro.tokens.len()).filter_map(|at| self.callable_at(intro, at)));
        let mut owners = self
            .owner(mention)
            .map(|it| it.sites)
            .into_iter()
            .chain(named)
            .chain(introduced)
            .chain(self.topic(sentence));
        if let Some(settings) = owners.by_ref().map(|it| of_owners(&it)).find(|it| !it.is_empty()) {
            return settings;
        }
        // Other names are too common to look for in files that the page does not cite.
        let is_rare = word.starts_with(char::is_uppercase) || is_distinctive(word);
        // What a cited example sets is a value to give, and no default.
        let is_meant = |file: &str| is_own_code(file) || self.page.is_in_wiki || is_constant(word);
        let is_near = |file: &str| {
            is_rare && is_own_code(file) || self.cited.contains(&file) && is_meant(file)
        };
        let is_default = |it: &Site| {
            let around = it
                .outline
                .definitions
                .iter()
                .filter(|outer| outer.bytes.contains(&it.definition.bytes.start));
            it.definition.kind != Kind::Key
                || around.into_iter().any(|outer| outer.name.to_lowercase().contains("default"))
        };
        let mut defined = repository.definitions(word);
        defined.extend(
            self.cited
                .iter()
                .flat_map(|it| repository.sites(it))
                .filter(|it| it.name() == word && !is_own_code(it.file)),
        );
        let defined = defined.into_iter().filter(|it| {
            is_default(it)
                && (is_near(it.file) || it.definition.kind == Kind::Key && is_own_code(it.file))
        });
        let mut settings: Vec<Setting> = defined.filter_map(Setting::of_definition).collect();
        if settings.is_empty() {
            settings.extend(
                repository.own_definitions(word).into_iter().filter_map(Setting::of_fallback),
            );
        }
        let takers = repository.taking(word).filter(|it| is_near(it.0.file));
        settings
            .extend(takers.filter_map(|(site, it)| Some(Setting::of(site, it.default?, false))));
        // `self.timeout = timeout` only hands a value on.
        settings.retain(|it| it.expression.rsplit('.').next() != Some(word));
        // `THEME = "THEME"` names an environment variable, and is not its value.
        settings.retain(|it| it.expression.trim_matches(['"', '\'']) != word);
        let sites = self.nearest(mention, settings.iter().filter_map(|it| it.site).collect());
        settings.retain(|setting| sites.iter().any(|it| it.file == setting.file));
        settings
    }

    /// `None` if nothing is said of the code's value. `others` are further readings of the page.
    fn compare_value(
        &self,
        word: &str,
        stated: &Stated,
        others: &[Stated],
        settings: &[Setting<'a>],
    ) -> Ruling {
        let answer = |it: &Setting| {
            if it.expression.split_whitespace().eq(stated.written.split_whitespace()) {
                return Some(true);
            }
            let Some(actual) = self.repository.value(it.outline, it.expression) else {
                return self.is_variant(stated, it.expression);
            };
            // A default of nothing is often filled in later, and a choice in words is not the code's spelling.
            let is_comparable = !stated.is_bare || matches!(actual, Value::Text(_));
            Some(
                stated.agrees(word, &actual).filter(|it| *it || is_comparable)?
                    || others.iter().any(|it| it.agrees(word, &actual) == Some(true)),
            )
        };
        let answers: Vec<Option<bool>> = settings.iter().map(answer).collect();
        let place = settings[answers.iter().position(|it| *it == Some(true)).unwrap_or(0)].place();
        match (answers.contains(&Some(true)), answers.contains(&Some(false))) {
            (true, false) => Verified(format!("{place} has it")),
            (true, true) => {
                NotCheckable(format!("{place} has it, but a namesake has another value").into())
            }
            _ if answers.contains(&None) => NotCheckable(
                format!("the value at {place} is computed, or is of another kind").into(),
            ),
            _ => {
                let actual =
                    settings[0].expression.split_whitespace().collect::<Vec<_>>().join(" ");
                let actual: String = actual.chars().take(LONGEST_QUOTED).collect();
                let verb = if settings[0].is_constant { "is" } else { "defaults to" };
                Contradicted(format!(
                    "The page says that `{word}` {verb} {}, but {place} has `{actual}`.",
                    stated.written
                ))
            }
        }
    }

    /// The name that a mention gives a value for, and where the code sets it.
    fn settings_of<'s>(
        &self,
        mention: Mention<'s>,
    ) -> Option<(Name<'s>, impl FnOnce(&Name) -> Vec<Setting<'a>>)> {
        let text = &mention.token().text;
        let flag = text.split([' ', '=']).next().filter(|it| it.starts_with("--"));
        let name = match flag {
            Some(flag) => Name { parts: vec![flag], ..Name::parse("flag")? },
            None => Name::parse(span::path(text).and_then(|place| place.name).unwrap_or(text))
                .filter(|it| !it.is_call)?,
        };
        Some((name, move |name: &Name| {
            flag.map_or_else(|| self.settings(mention, name), |it| self.flag_settings(it))
        }))
    }

    pub(super) fn check_value(&mut self, mention: Mention) {
        let sentence = mention.sentence;
        let Some((name, settings)) = self.settings_of(mention) else { return };
        let is_file = span::path(&mention.token().text)
            .is_some_and(|it| it.name.is_none() && !self.resolve(it.path, true).is_empty());
        let Some((stated, tie)) = stated(mention, &name).filter(|_| !is_file) else { return };
        let (settings, word) = (settings(&name), name.last());
        let end = if name.value.is_some() { mention.at + 1 } else { stated.end };
        let is_default = is_listed_as_default(mention)
            || (mention.at..end)
                .any(|at| sentence.is_at(at, "default defaults defaulting constant"))
            || mention.follows(4, "default constant")
                && (name.value.is_none() || mention.follows(1, "default"))
            || sentence.is_at(sentence.skip(end, "( by is the"), "default")
                && end < sentence.skip(end, "( by is the")
            || sentence.is_at(0, "by") && sentence.is_at(1, "default") && name.value.is_none()
            || sentence.column(stated.end.saturating_sub(1)).contains("default")
            || name.owner().is_some() && name.value.is_none() && tie == Tie::Direct;
        let is_other_name = stated.is_bare
            && Name::parse(&stated.written).is_some_and(|it| {
                it.is_call
                    || !self.repository.definitions(it.last()).is_empty()
                        && is_distinctive(it.last())
                    || super::known::is_standard_type(it.last())
                    || ["String", "Path"].contains(&it.last())
            });
        let text = format!("{word} = {}", stated.written);
        if settings.is_empty() {
            if tie == Tie::Direct && (is_default || is_constant(word)) && !is_other_name {
                self.rule_as(
                    Subject::Value,
                    mention,
                    &text,
                    NotCheckable("the code gives it no value that can be read".into()),
                );
            }
            return;
        }
        let others = (0..sentence.tokens.len())
            .filter(|_| tie != Tie::Direct)
            .filter_map(|at| Stated::at(sentence, at));
        let ruling = match self.compare_value(word, &stated, &others.collect::<Vec<_>>(), &settings)
        {
            Contradicted(_) if tie == Tie::None => {
                NotCheckable("the number is not its value, but may be about something else".into())
            }
            _ if tie == Tie::None => return,
            ruling @ Verified(_) => ruling,
            _ if is_other_name => return,
            _ if !is_default && !settings[0].is_constant => {
                NotCheckable("it is not the default, and may be a value to give".into())
            }
            ruling => value_exemption(mention, &name)
                .map_or(ruling, |it| NotCheckable(it.reason().into())),
        };
        settings[0].site.into_iter().for_each(|it| self.rely_on(it.file, it.name()));
        (stated.end.saturating_sub(2)..stated.end)
            .filter(|&at| sentence.tokens[at].text == stated.written)
            .for_each(|at| self.cover(sentence, at));
        self.rule_as(Subject::Value, mention, &text, ruling);
    }

    /// "Default: 5", below the heading or in the item that names an option.
    pub(super) fn check_default_line(&mut self, sentence: &Sentence) {
        let start = sentence.skip(0, "( the its");
        let Some(stated) =
            default_in(sentence, start).filter(|_| sentence.is_at(start, "default defaults"))
        else {
            return;
        };
        let is_named = |it: &&Sentence| {
            it.tokens[0].is_code()
                || it.tokens.len() == 1
                    && (is_distinctive(&it.tokens[0].text)
                        || it.tokens[0].text.starts_with(char::is_lowercase))
        };
        let Some(about) =
            sentence.item.as_deref().or(sentence.previous.as_deref()).filter(is_named).or(sentence
                .heading()
                .filter(|it| sentence.previous.is_none() && !it.tokens.is_empty())
                .filter(is_named))
        else {
            return;
        };
        let about = Sentence {
            headings: sentence.headings.clone(),
            starts_item: true,
            intro: sentence.intro.clone(),
            ..about.clone()
        };
        let Some((name, settings)) = self.settings_of(Mention { sentence: &about, at: 0 }) else {
            return;
        };
        let (settings, word) = (settings(&name), name.last());
        let ruling = match settings.is_empty() {
            true => NotCheckable("the code gives it no value that can be read".into()),
            false => self.compare_value(word, &stated, &[], &settings),
        };
        let at = (0..stated.end)
            .rfind(|&at| stated.written.starts_with(&sentence.tokens[at].text))
            .unwrap_or(0);
        self.rule_as(
            Subject::Value,
            Mention { sentence, at },
            &format!("{word} = {}", stated.written),
            ruling,
        );
    }
}
