//! Names and paths that the code once had, and names that are a slip of the hand away from one that it has.

use super::sentence_context::{ExemptReason, Mention};
use super::{Check, known};
use crate::code::{Kind, Language, Presence, Site, is_own_code, offsets};
use crate::history::{Loss, Move, When};
use crate::markdown::span::{is_constant, is_distinctive, is_source, respellings};
use crate::markdown::{Block, Sentence, Token};
use crate::report::Removal;
use crate::report::Ruling::{self, Contradicted, NotCheckable, Outdated};

/// Digits of a commit's id in a message.
const SHORT_ID: usize = 7;
/// Letters of the shortest name in which one wrong letter is taken for a slip.
const SHORTEST_MISSPELT: usize = 10;

/// Where a page has something.
#[derive(Clone, Copy)]
pub(super) enum Spot<'s> {
    Prose(Mention<'s>),
    /// With its line.
    Block(&'s Block, usize),
}

/// How a page writes a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    /// With brackets, a keyword or a noun that makes it code.
    Code,
    /// After a dot, or as a key or a keyword.
    Member,
    /// After a dot in an example, so it is no parameter.
    Attribute,
    Plain,
}

impl<'s> Spot<'s> {
    pub(super) fn line(self) -> usize {
        match self {
            Self::Prose(mention) => mention.token().line,
            Self::Block(_, line) => line,
        }
    }

    pub(super) fn sentence(self) -> &'s Sentence {
        match self {
            Self::Prose(mention) => mention.sentence,
            Self::Block(block, _) => &block.intro,
        }
    }

    /// Why the page need not mean the code as it is. Every block is an example, so that is no reason.
    pub(super) fn exempt_reason(self) -> Option<ExemptReason> {
        let Self::Block(block, line) = self else {
            return if let Self::Prose(mention) = self { mention.exempt_reason() } else { None };
        };
        let comments = block
            .text
            .lines()
            .take(line + 1 - block.line)
            .filter_map(|it| Some(it.split_once("# ").or(it.split_once("// "))?.1));
        let is_warning = |comment: &str| {
            let marks = [
                "before",
                "old",
                "deprecated",
                "wrong",
                "bad",
                "error",
                "don't",
                "❌",
                "instead of",
                "removed",
                "previous",
            ];
            marks.iter().any(|it| comment.to_lowercase().starts_with(it))
                || comment.contains("Error")
        };
        let is_past = comments.last().is_some_and(is_warning)
            || block.intro.is_at(0, "before") && block.intro.tokens.len() < 6;
        let of_intro = block.intro.intro_exemption().filter(|it| *it == ExemptReason::History);
        of_intro
            .or(block.intro.section_exemption().filter(|it| *it != ExemptReason::Example))
            .or(is_past.then_some(ExemptReason::History))
    }

    /// A fault, unless the page exempts it.
    pub(super) fn unless_exempt(self, ruling: Ruling) -> Ruling {
        // An example of the project's own code must still be true to it.
        match self.exempt_reason().filter(|it| ruling.is_fault() && *it != ExemptReason::Example) {
            Some(reason) => NotCheckable(reason.reason().into()),
            None => ruling,
        }
    }
}

fn removal(when: &When, renamed_to: Option<String>) -> Removal {
    let commit = if let When::Commit(id) = when { Some(id.clone()) } else { None };
    Removal { commit, renamed_to, is_by_this_change: *when == When::ThisChange }
}

fn in_words(when: &When) -> String {
    match when {
        When::ThisChange => "by this change".into(),
        When::Uncommitted => "by a change that is not yet committed".into(),
        When::Commit(id) => format!("in commit {}", &id[..SHORT_ID]),
    }
}

fn misspelling(word: &str, real: Site) -> Ruling {
    Contradicted(format!(
        "The code has no `{word}`. Did you mean `{}` ({})?",
        real.name(),
        real.place()
    ))
}

/// Whether two names differ by one slip inside a word, and not by a plural, a digit or a letter's case.
fn is_slip(written: &str, real: &str) -> bool {
    let most = if written.len() >= 12 { 2 } else { 1 };
    let parts = |name: &str| respellings(name)[3].split('_').map(String::from).collect::<Vec<_>>();
    let is_near = written.len().abs_diff(real.len()) <= most
        && written.as_bytes()[0] == real.as_bytes()[0]
        && strsim::damerau_levenshtein(written, real) <= most;
    is_near && {
        let (ours, theirs) = (parts(written), parts(real));
        let mut differing = ours.iter().zip(&theirs).filter(|(a, b)| a != b);
        let is_misspelt = |(a, b): (&String, &String)| {
            a.len().min(b.len()) >= 5
                && !a.starts_with(b.as_str())
                && !b.starts_with(a.as_str())
                && a[..1] == b[..1]
        };
        ours.len() == theirs.len()
            && differing.next().is_some_and(is_misspelt)
            && differing.next().is_none()
    }
}

impl Check<'_, '_> {
    /// Whether the page had this very line while the thing was still there.
    fn predates(&self, spot: Spot, when: &When) -> bool {
        let line = self.page.text.lines().nth(spot.line() - 1).unwrap_or_default().trim();
        self.history.page_before(when, &self.page.path).is_some_and(|then| then.contains(line))
    }

    /// Whoever wrote the line after the thing went may have known, and may be telling of that.
    fn unless_told(
        &self,
        spot: Spot,
        when: &When,
        successor: Option<&str>,
        ruling: Ruling,
    ) -> Ruling {
        let sentence = spot.sentence();
        // "Usage in 1.x" keeps the names of that series on purpose.
        let is_series = |it: &Token| {
            it.text.strip_suffix(".x").is_some_and(|it| it.ends_with(char::is_numeric))
        };
        let is_of_series = when.is_committed()
            && sentence.headings.iter().any(|it| it.0 > 1 && it.1.tokens.iter().any(is_series));
        let reason = match (self.predates(spot, when), spot) {
            _ if is_of_series => Some(ExemptReason::History),
            (true, Spot::Prose(mention)) if mention.follows(1, "no") => Some(ExemptReason::Denial),
            (true, _) => spot.exempt_reason().filter(|it| *it == ExemptReason::History),
            (false, Spot::Prose(mention)) => {
                let has_successor = successor.is_some_and(|name| {
                    sentence.tokens.iter().any(|it| offsets(&it.text, name).next().is_some())
                });
                let is_told = has_successor || sentence.hints_at_change() || !sentence.is_english();
                let is_foreign =
                    mention.is_foreign(self.repository).then_some(ExemptReason::Outside);
                spot.exempt_reason().or(is_told.then_some(ExemptReason::History)).or(is_foreign)
            }
            (false, Spot::Block(..)) => {
                spot.exempt_reason().or(sentence.hints_at_change().then_some(ExemptReason::History))
            }
        };
        reason.map_or(ruling, |it| NotCheckable(it.reason().into()))
    }

    /// The ruling on a name that a loss took away. `what` is how the message names it.
    pub(super) fn outdated(&self, spot: Spot, what: &str, loss: &Loss) -> Ruling {
        let (when, path) = (in_words(&loss.when), &loss.path);
        let message = match &loss.successor {
            Some(name) => format!("{what} was renamed to `{name}` in {path}, {when}."),
            None => format!("{what} was removed from {path} {when}."),
        };
        let ruling = Outdated(message, removal(&loss.when, loss.successor.clone()));
        self.unless_told(spot, &loss.when, loss.successor.as_deref(), ruling)
    }

    pub(super) fn outdated_path(
        &self,
        spot: Option<Spot>,
        Move { when, from, to }: Move,
    ) -> Ruling {
        let message = match &to {
            Some(to) => format!("`{from}` was moved to `{to}` {}.", in_words(&when)),
            None => format!("`{from}` was deleted {}.", in_words(&when)),
        };
        let ruling = Outdated(message, removal(&when, to.clone()));
        spot.map_or(ruling.clone(), |spot| self.unless_told(spot, &when, to.as_deref(), ruling))
    }

    /// For a name that none of the product's code defines: a ruling, if the code once did.
    pub(super) fn once_defined(&self, spot: Spot, word: &str, usage: Usage) -> Option<Ruling> {
        let repository = self.repository;
        let presence = repository.presence(word).0;
        let is_distinctive = is_distinctive(word);
        let is_capitalised = word.starts_with(char::is_uppercase);
        if repository.taking(word).next().is_some() && usage != Usage::Code
            || known::is_placeholder(word)
        {
            return None;
        }
        let is_declaration = |loss: &Loss| {
            loss.definitions.iter().any(|it| match it.kind {
                Kind::Function | Kind::Type | Kind::Interface => {
                    it.owner.is_none() || usage != Usage::Plain || is_distinctive
                }
                Kind::Value => is_distinctive || is_capitalised,
                Kind::Key | Kind::Extension | Kind::Target => false,
            })
        };
        let is_setting = |loss: &Loss| {
            let is_variable = is_constant(word) && loss.presence >= Presence::InString;
            let is_key = loss.definitions.iter().any(|it| it.kind == Kind::Key)
                || loss.presence == Presence::Used && loss.successor.is_some();
            is_distinctive
                && (is_variable
                    || usage != Usage::Code && is_key
                    || matches!(usage, Usage::Member | Usage::Plain)
                        && !loss.parameter_of.is_empty())
        };
        let is_respelt = || {
            let spellings = respellings(word);
            let flag = format!("--{}", spellings[3].replace('_', "-"));
            let mut all = spellings.iter().chain((!is_constant(word)).then_some(&flag));
            all.any(|it| it != word && repository.presence(it).0 >= Presence::InString)
        };
        let is_clear = is_distinctive
            && !known::is_standard(word)
            && !repository.is_module(word)
            && !self.examples.defines(word)
            && (presence <= Presence::InComment
                || presence == Presence::InString && usage == Usage::Code)
            && (usage == Usage::Code || !is_respelt());
        // An example cannot mean a name that only a script in another language had.
        let language = match spot {
            Spot::Block(block, _) => Language::named(block.tag()).filter(|it| it.is_parsed()),
            Spot::Prose(_) => None,
        };
        let is_reachable = |loss: &Loss| {
            !loss.when.is_committed()
                || language.zip(Language::of(&loss.path)).is_none_or(|(a, b)| a.is_like(b))
        };
        let loss = self.history.loss(word, |it| {
            is_reachable(it) && (is_declaration(it) || is_clear && is_setting(it))
        })?;
        // A plain word, or one that the code still has in some way, may well mean something else. Not so if
        // the page had this line while the definition stood, and the definition has gone just now or has a new name.
        let is_imported = || {
            let files = repository
                .holders(word)
                .filter(|it| is_own_code(it))
                .filter_map(|it| repository.outline(it));
            files.take(50).any(|it| it.imports().iter().any(|it| it.local == word))
        };
        let is_traced = || {
            let is_code = usage != Usage::Plain || is_capitalised || is_distinctive;
            let is_sure = match loss.when {
                When::Commit(_) => {
                    is_code
                        && loss.successor.is_some()
                        && presence <= Presence::InString
                        && !known::is_standard(word)
                        && matches!(usage, Usage::Code | Usage::Plain)
                }
                _ => {
                    (is_code || presence <= Presence::InComment)
                        && (loss.successor.is_some() || presence <= Presence::InString)
                }
            };
            is_sure && self.predates(spot, &loss.when) && !is_imported()
        };
        let is_lone_call = usage == Usage::Code
            && presence <= Presence::InComment
            && !known::is_standard(word)
            && !self.examples.defines(word)
            && (loss.successor.is_some() || self.predates(spot, &loss.when));
        // What went with no new name may have moved into a dependency, which the code hands it on to. Then tests
        // still use it, or the page took it up only later.
        let is_left_behind = || {
            let is_tested = repository.holders(word).any(|it| {
                is_source(it)
                    && repository
                        .outline(it)
                        .is_some_and(|it| it.presence(word) >= Presence::InString)
            });
            let was_mentioned = self
                .history
                .page_before(&loss.when, &self.page.path)
                .is_some_and(|it| offsets(&it, word).next().is_some());
            let is_free =
                loss.definitions.iter().any(|it| it.owner.is_none() && it.kind != Kind::Key)
                    && !loss.path.ends_with(".d.ts");
            // A variable's name may now be put together from parts, which a comment then spells out.
            let is_composed =
                is_constant(word) && loss.definitions.is_empty() && presence == Presence::InComment;
            !is_composed
                && (!is_tested || is_free)
                && (was_mentioned || is_free || self.is_about_repository && is_declaration(&loss))
                && (is_source(&loss.path) || !is_constant(word))
        };
        let is_clear =
            is_clear && (loss.successor.is_some() || !loss.when.is_committed() || is_left_behind());
        let is_lone_call = is_lone_call && (!is_distinctive || is_clear);
        (is_clear || is_lone_call || is_traced())
            .then(|| self.outdated(spot, &format!("`{word}`"), &loss))
    }

    /// For a name that the code has nowhere: a ruling, if it is a misspelling of one that it defines.
    pub(super) fn misspelt(&self, spot: Spot, word: &str) -> Option<Ruling> {
        let repository = self.repository;
        let is_candidate = word.len() >= SHORTEST_MISSPELT
            && word.is_ascii()
            && is_distinctive(word)
            && repository.holders(word).next().is_none()
            && !self.examples.defines(word);
        let near = repository
            .words_like(Some(word).filter(|_| is_candidate)?)
            .filter(|it| it.is_ascii() && is_slip(word, it));
        let real = near
            .filter_map(|it| repository.own_definitions(it).first().copied())
            .min_by_key(|it| it.name())?;
        Some(spot.unless_exempt(misspelling(word, real)))
    }

    /// For a call of a name that the code has nowhere: a ruling, if it defines that function in another letter case.
    pub(super) fn miscased(&self, spot: Spot, word: &str) -> Option<Ruling> {
        let repository = self.repository;
        let is_candidate = word.len() >= SHORTEST_MISSPELT
            && repository.holders(word).next().is_none()
            && !self.examples.defines(word);
        // `client` for `Client` is a variable, or another language's name for it.
        let alike = repository
            .words_like(Some(word).filter(|_| is_candidate)?)
            .filter(|it| it.eq_ignore_ascii_case(word) && it.as_bytes()[0] == word.as_bytes()[0]);
        let real = alike
            .flat_map(|it| repository.own_definitions(it))
            .filter(|it| it.definition.kind == Kind::Function)
            .min_by_key(|it| it.name())?;
        Some(spot.unless_exempt(misspelling(word, real)))
    }

    /// The ruling on a member that its owner is known to lack.
    pub(super) fn lacking(
        &self,
        spot: Spot,
        owner: &str,
        member: &str,
        candidates: &[&str],
    ) -> Ruling {
        let is_module = owner.contains(['/', '.', ' ']);
        let was_there = |loss: &Loss| {
            loss.definitions.iter().any(|it| {
                it.kind != Kind::Key && it.owner.as_deref() == Some(owner).filter(|_| !is_module)
            }) && is_source(&loss.path)
                && (!is_module || self.repository.own_definitions(member).is_empty())
        };
        if let Some(loss) = self.history.loss(member, was_there) {
            let what =
                if is_module { format!("`{member}`") } else { format!("`{member}` of `{owner}`") };
            return self.outdated(spot, &what, &loss);
        }
        let folder = owner.rsplit_once('/').map_or("", |it| it.0);
        let files = [".py", "", ".rs"].map(|it| format!("{folder}/{member}{it}"));
        if let Some(moved) = files
            .iter()
            .filter(|_| is_module)
            .find_map(|it| self.history.moved(it.trim_start_matches('/'), false))
        {
            return self.outdated_path(Some(spot), moved);
        }
        // These languages add members from elsewhere: by extension methods, macros, annotations or reopening.
        let is_extensible = self.repository.own_definitions(owner).iter().any(|it| {
            use Language::{CSharp, Cpp, Java, Ruby};
            matches!(it.outline.language, CSharp | Cpp | Java | Ruby)
        });
        if is_extensible && self.repository.presence(member).0 >= Presence::Used {
            return NotCheckable("the code has such a name, and may give it to this type".into());
        }
        let elsewhere = self
            .repository
            .own_definitions(member)
            .into_iter()
            .find(|it| it.definition.kind != Kind::Key);
        let hint = match elsewhere {
            Some(site) if is_module && site.definition.owner.is_none() => {
                format!(" It is defined at {}.", site.place())
            }
            _ => super::suggestion(member, candidates.iter().copied()),
        };
        let message = if is_module {
            format!("{owner} has no `{member}`.{hint}")
        } else {
            format!("`{owner}` has no member `{member}`.{hint}")
        };
        match known::is_placeholder(member) {
            true => NotCheckable(ExemptReason::Example.reason().into()),
            false => spot.unless_exempt(Contradicted(message)),
        }
    }
}
