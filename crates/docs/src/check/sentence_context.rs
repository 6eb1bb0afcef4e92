//! Whether a sentence says that a thing is in the repository now, or only speaks of it.
//!
//! A cue counts where English puts it: `old` before a name, `was removed` after it. One that merely
//! shares the sentence would let `fake() does not retry` through.

use std::ops::Range;

use crate::code::Repository;
use crate::markdown::{Form, Sentence, Token};

/// Why the absence of a thing from the repository is no fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ExemptReason {
    History,
    Denial,
    Proposal,
    Example,
    Outside,
}

impl ExemptReason {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::History => "the page speaks of the past",
            Self::Denial => "the page does not say that it exists",
            Self::Proposal => "the page speaks of what could be",
            Self::Example => "the page gives it as an example",
            Self::Outside => "it belongs to something outside the repository",
        }
    }
}

const GONE: &str = "removed deleted renamed replaced dropped retired superseded inlined abandoned \
    reverted rejected gone obsolete scrapped folded eliminated";
const CHANGED: &str =
    "moved merged split called named lowered raised changed increased reduced bumped";
const FORMERLY: &str = "formerly previously originally historically initially";
const OLD: &str = "old older former legacy obsolete deprecated earlier previous original prior \
    removed deleted retired dropped replaced replaces replacing supersedes superseded defunct";
const CHANGING: &str =
    "migrate migrating migration upgrade upgrading breaking removal rename deprecation";
const NOW: &str = "now today currently nowadays became becomes favor favour successor";
const NOT: &str = "no not never without nor neither unlike avoid avoids don't doesn't isn't cannot \
    can't lacks forbid forbids forbidden prohibits ban bans reintroduce";
const MAYBE: &str = "would could might hypothetical hypothetically imagine suppose planned proposed \
    propose proposal todo someday eventually considered";
const MAKE: &str = "add create write name define implement introduce put make";
const THEIRS: &str = "builtin built-in stdlib third-party external upstream library library's sdk \
    framework browser dom kernel posix libc syscall";

/// A heading of only these words, and those of [`HEADING_FILLERS`], is over text that does not
/// describe the code as it is. `Request history` is a subject, not history.
const SECTIONS: [(ExemptReason, &str); 3] = [
    (
        ExemptReason::History,
        "history historical changelog timeline legacy removed retired former previous old before superseded changed deprecated",
    ),
    (
        ExemptReason::Proposal,
        "alternative alternatives rejected considered future planned plan plans roadmap proposal proposals proposed questions ideas next todo non-goals",
    ),
    (ExemptReason::Example, "example examples hypothetical"),
];
const HEADING_FILLERS: &str = "a an and of the what was we design designs approach approaches \
    option options work notes open steps usage worked version change changes decision project \
    implementation api apis names functions code features behaviour behavior context background \
    directions improvements brief";

/// One token of a sentence, and the words around it.
#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    pub(super) sentence: &'a Sentence,
    pub(super) at: usize,
}

fn has_pair(tokens: &[Token], first: &str, second: &str) -> bool {
    tokens.windows(2).any(|pair| pair[0].is(first) && pair[1].is(second))
}

/// Whether these words tell of the past, wherever the thing stands among them.
fn tells_of_the_past(tokens: &[Token]) -> bool {
    let is = |at: usize, words| tokens.get(at).is_some_and(|it| it.is(words));
    let is_date = |at: usize| {
        tokens.get(at).is_some_and(|it| {
            it.text.contains(|it: char| it.is_ascii_digit())
                || it.is("version release commit then recently the")
        })
    };
    (0..tokens.len()).any(|at| {
        let before = at.wrapping_sub(1);
        let verb = at
            + 1
            + usize::from(is(at + 1, "later since then all both also eventually first once"));
        is(at, FORMERLY)
            || is(at, "used")
                && is(at + 1, "to")
                && !is(before, "is are be been being , ( and only also then")
            || is(at, "was were been got we") && (is(verb, GONE) || is(verb, CHANGED))
            || is(at, GONE)
                && (is(before, "| ( — : , since later")
                    || is(at + 1, "in") && is_date(at + 2) && !is(before, "is are"))
            || is(at, "is are") && is(at + 1, "gone obsolete history")
            || is(at, "until before")
                && is_date(at + 1)
                && !is(at + 1, "the")
                && tokens.iter().any(|it| it.word.ends_with("ed") || it.is("was were had"))
            || is(at, "earlier older previous early old past")
                && is(at + 1, "version versions release releases design implementation code")
            || is(at, "there") && is(at + 1, "was were")
            || is(at, "once") && is(at + 1, "had lived was were used held")
    })
}

impl<'a> Mention<'a> {
    pub(super) fn token(self) -> &'a Token {
        &self.sentence.tokens[self.at]
    }

    /// The list that the token is an item of: `a`, `b` and `c`.
    pub(super) fn list(self) -> Range<usize> {
        let tokens = &self.sentence.tokens;
        let reach = |steps: &mut dyn Iterator<Item = usize>| {
            let (mut end, mut joined) = (self.at, false);
            for at in steps {
                match &tokens[at] {
                    token if token.is(", and or nor / + &") => joined = true,
                    Token { form: Form::Link(_), text, .. } if text.is_empty() => {}
                    token if token.is_code() && joined => (end, joined) = (at, false),
                    _ => break,
                }
            }
            end
        };
        reach(&mut (0..self.at).rev())..reach(&mut (self.at + 1..tokens.len())) + 1
    }

    /// The words of its clause before and after its list. An aside in brackets is left out, unless
    /// the token is in it.
    fn clause(self) -> [Vec<Token>; 2] {
        let (tokens, list) = (&self.sentence.tokens, self.list());
        let parts = |at: usize| {
            tokens[at].is("; . but whereas while because")
                || tokens[at].is(",") && self.sentence.is_at(at + 1, "and so then")
        };
        let side = |steps: &mut dyn Iterator<Item = usize>, enter, leave| {
            let mut depth = 0_usize;
            let kept = steps.take_while(|&at| !parts(at)).map(|at| &tokens[at]).filter(|token| {
                let was_inside = depth > 0;
                depth =
                    (depth + usize::from(token.is(enter))).saturating_sub(token.is(leave).into());
                !was_inside && depth == 0 && token.form != Form::Citation
            });
            kept.cloned().collect::<Vec<_>>()
        };
        let mut before = side(&mut (0..list.start).rev(), ")", "(");
        before.reverse();
        [before, side(&mut (list.end..tokens.len()), "(", ")")]
    }

    /// Whether one of the `reach` words before its list is among these.
    pub(super) fn follows(self, reach: usize, words: &str) -> bool {
        let before = self.sentence.tokens[..self.list().start].iter().rev().take(reach);
        before.take_while(|it| !it.is(", ; . |") && !it.is_code()).any(|it| it.is(words))
    }

    pub(super) fn exempt_reason(self) -> Option<ExemptReason> {
        let [before, after] = self.clause();
        let is_current = self.follows(5, NOW)
            || after.first().is_some_and(|it| {
                it.is("now currently replaces replaced supersedes")
                    && !self.sentence.is_at(self.list().end + 1, "by with")
            })
            || [("renamed moved", "to into"), ("replaced superseded", "by with")]
                .iter()
                .any(|(verb, to)| before.iter().any(|it| it.is(verb)) && self.follows(3, to));
        if is_current && !self.follows(3, NOT) && !before.iter().any(|it| it.is(MAYBE)) {
            return self.sentence.section_exemption().filter(|it| *it == ExemptReason::Proposal);
        }
        let column = self.sentence.column(self.at);
        let says = |words: &str| {
            column.split(' ').any(|word| words.split_whitespace().any(|it| it == word))
        };
        if self.token().is_struck_out
            || says(OLD)
            || says("before was from")
            || self.is_past(&before, &after)
        {
            Some(ExemptReason::History)
        } else if self.is_denied(&before, &after) {
            Some(ExemptReason::Denial)
        } else if self.is_proposed(&before, &after) || says(MAYBE) {
            Some(ExemptReason::Proposal)
        } else if gives_example(&before)
            || has_pair(&after, "for", "example instance")
            || says("example examples")
        {
            Some(ExemptReason::Example)
        } else {
            self.sentence.inherited_exemption()
        }
    }

    fn is_past(self, before: &[Token], after: &[Token]) -> bool {
        let end = self.list().end;
        let aside = self.sentence.is_at(end, "(")
            && self.sentence.is_at(self.sentence.skip(end + 1, "now since later"), GONE);
        // What follows `which` or `when` is about something else.
        let own = after
            .iter()
            .position(|it| it.is("when if whose that unless after once"))
            .unwrap_or(after.len());
        let verb = after
            .iter()
            .position(|it| {
                !it.is("function method class type constant module file helper itself also")
            })
            .unwrap_or(0);
        let was = after.get(verb).is_some_and(|it| it.is("was were had existed lived did became"))
            && !after.get(verb + 1).is_some_and(|it| {
                it.is("added introduced created written designed chosen built made kept set")
            });
        aside
            || was
            || self.follows(3, OLD) && !self.follows(1, "in of by to via with from through using")
            || self.follows(1, "was were had")
            || self.follows(2, "renamed moved migrated ported")
                && self.follows(1, "from renamed moved")
            || has_pair(&after[..own], "no", "longer")
                && after
                    .iter()
                    .any(|it| it.is("exists exist present defined available there used needed"))
            || tells_of_the_past(&after[..own])
            || tells_of_the_past(before) && !before.iter().any(|it| it.is("when if whether"))
            || self.sentence.is_at(0, FORMERLY)
    }

    fn is_denied(self, before: &[Token], after: &[Token]) -> bool {
        let near = &before[before.len().saturating_sub(5)..];
        let near = &near[near.iter().rposition(|it| it.is(", : — |")).map_or(0, |at| at + 1)..];
        let is_condition = near.iter().any(|it| {
            it.is("until unless when if only after before by in from via that which who \
                 change affect touch modify alter block bypass skip")
        });
        let is_doubled = before.iter().any(|it| it.is("without"))
            && before.iter().any(|it| it.is("never not cannot can't doesn't don't"));
        !is_doubled && (near.iter().any(|it| it.is(NOT)) && !is_condition || self.follows(1, NOT))
            || has_pair(near, "instead rather", "of than")
            || after.first().is_some_and(|it| it.is("is are"))
                && after.last().is_some_and(|it| it.is("missing lacking"))
                && !after.iter().any(|it| it.is("if when unless whenever where while whether"))
            || after
                .iter()
                .take(7)
                .take_while(|it| !it.is_code())
                .any(|it| it.is("absent nonexistent"))
            || has_pair(
                &after[..after.len().min(7)],
                "not doesn't don't never yet isn't",
                "exist existed exists implemented present defined built",
            )
    }

    fn is_proposed(self, before: &[Token], after: &[Token]) -> bool {
        let opening = before.iter().rposition(|it| it.is(", :")).map_or(0, |at| at + 1);
        let is_order = before[opening..]
            .iter()
            .find(|it| !it.is("first then next to you can should must we will"))
            .is_some_and(|it| it.is(MAKE));
        before[opening..].iter().any(|it| it.is(MAYBE))
            || before.first().is_some_and(|it| it.is(MAYBE) || it.is("future"))
            || self.follows(1, "future")
            || [before, after]
                .iter()
                .any(|it| it.windows(3).any(|it| it[0].is("in") && it[2].is("future")))
            || after.iter().take(3).any(|it| it.is(MAYBE) && !it.is("could might"))
            || has_pair(&after[..after.len().min(4)], "could might", "be replace become")
            || has_pair(before, "plan plans intend want", "to is")
            || has_pair(after, "not", "yet")
            || has_pair(after, "be", "added introduced")
            || is_order
                && (!self.follows(2, "to in into from with using via by") || self.follows(2, "new"))
            || self.follows(3, "your")
            || self.follows(1, "a an") && self.sentence.has("?")
            || self.sentence.is_at(0, "imagine suppose say")
    }

    /// Whether it comes after `such as` or `like`, which introduce real things as often as made-up ones.
    pub(super) fn is_sample(self) -> bool {
        self.follows(2, "like") || self.follows(3, "such") && self.follows(2, "as")
    }

    /// Whether the words beside it give it to another project: `React's useMemo`.
    pub(super) fn is_foreign(self, repository: &Repository) -> bool {
        let (sentence, list) = (self.sentence, self.list());
        let is_other = |at: usize| sentence.names_another(at, repository);
        let before = list.start.wrapping_sub(1);
        let before =
            if sentence.is_at(before, "own function method class type constant hook macro api") {
                before.wrapping_sub(1)
            } else {
                before
            };
        let owner = before.wrapping_sub(1);
        let is_possessed = sentence.is_at(before, "'s ' provides offers exposes has")
            && (is_other(owner)
                || sentence.tokens.get(owner).is_some_and(|it| {
                    sentence.is_at(before, "'s '")
                        && it.text.starts_with(char::is_uppercase)
                        && !sentence.is_own(owner, repository)
                        && !sentence.is_at(owner.wrapping_sub(1), "the a each")
                }));
        let after = sentence.skip(list.end, "( , function method class type constant hook macro call is are comes come provided defined part which");
        let source = sentence.skip(after + 1, "the a an");
        // "`URL` from `databases`" names a package, though no manifest may list it.
        let is_imported = sentence.is_at(list.end, "from")
            && sentence.tokens.get(list.end + 1).is_some_and(|it| {
                it.form == Form::Code
                    && it.text.chars().all(|it| it.is_ascii_lowercase() || it == '-')
                    && !sentence.is_own(list.end + 1, repository)
                    && repository.own_definitions(&it.text).is_empty()
            });
        is_possessed
            || is_imported
            || is_other(before) && !sentence.is_at(owner, "on under")
            || self.follows(3, THEIRS)
            || sentence.is_at(after, "from in of by")
                && (is_other(source) || (source..source + 3).any(|at| sentence.is_at(at, THEIRS)))
            || (list.end..list.end + 4).any(|at| {
                sentence.is_at(at, "builtin built-in syscall third-party")
                    && sentence.is_at(list.end, "is are builtin built-in syscall (")
            })
            || sentence.is_at(0, "in on under") && is_other(1) && sentence.is_at(2, ",")
            || sentence.tokens.get(sentence.skip(list.end, "(")).is_some_and(Token::is_address)
    }
}

/// Whether a heading in lower case is that of release notes, or of an entry in them: `v2.1.0 (2024-01-05)`.
fn is_about_release(heading: &str) -> bool {
    let first = heading.trim_start_matches("version ").trim_start_matches('v');
    let (number, rest) = first.split_once(' ').unwrap_or((first, ""));
    // "2.1.3 Set-up" is a numbered section.
    let is_version = number.starts_with(char::is_numeric)
        && number.contains('.')
        && !rest.contains(char::is_alphabetic);
    is_version || ["release notes", "release history", "version history"].contains(&heading)
}

fn gives_example(tokens: &[Token]) -> bool {
    tokens.iter().any(|it| it.is("e.g. example examples"))
        || has_pair(tokens, "for", "instance")
        || has_pair(tokens, ", (", "say")
}

impl Sentence {
    pub(super) fn is_own(&self, at: usize, repository: &Repository) -> bool {
        let Token { text, word, .. } = &self.tokens[at];
        repository.is_module(word)
            || repository.is_module(text)
            || repository.package(word).is_some()
    }

    /// Whether a token is the name of a dependency, or a proper noun that is not the project's.
    fn names_another(&self, at: usize, repository: &Repository) -> bool {
        let Some(token) = self.tokens.get(at) else { return false };
        let starts_clause = at == 0 || self.is_at(at - 1, "| : . —");
        let is_proper = token.text.starts_with(char::is_uppercase)
            && (!starts_clause || token.text.chars().skip(1).any(char::is_uppercase))
            && (token.text.contains(char::is_lowercase) || token.is("aws gcp ibm gnu"));
        match token.form {
            Form::Word => {
                !self.is_own(at, repository) && (is_proper || repository.depends_on(&token.word))
            }
            Form::Code => {
                repository.depends_on(&token.text.to_lowercase())
                    || super::known::is_library(&token.text) && !repository.is_module(&token.text)
            }
            _ => false,
        }
    }

    /// Whether any word of it, or of what stands above it, could be about a change.
    pub(super) fn hints_at_change(&self) -> bool {
        let around =
            [Some(self), self.previous.as_deref(), self.intro.as_deref(), self.item.as_deref()];
        let mut around = around.into_iter().flatten().chain(self.headings.iter().map(|it| &*it.1));
        around.any(|it| [GONE, FORMERLY, OLD, CHANGING].iter().any(|words| it.has(words)))
            || self.has("was were had longer instead absent → no not never")
    }

    pub(super) fn tells_of_removal(&self) -> bool {
        self.has("removed deleted retired gone obsolete absent")
    }

    /// Whether it is in the language whose cues are known here. A label or a row is in none.
    pub(super) fn is_english(&self) -> bool {
        let words = || self.tokens.iter().filter(|it| it.word.starts_with(char::is_alphabetic));
        self.has("the is are and of to with for from that it use uses by or you call calls see run")
            || words().count() <= 2 && words().all(|it| it.word.is_ascii())
    }

    /// Whether anything in it names another project, or points outside the repository.
    pub(super) fn looks_outside(&self, repository: &Repository) -> bool {
        self.has(THEIRS)
            || self.has("package crate dependency protocol spec vendor provider's")
            || (0..self.tokens.len())
                .any(|at| self.tokens[at].is_address() || self.names_another(at, repository))
    }

    pub(super) fn section_exemption(&self) -> Option<ExemptReason> {
        let lists = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
        self.headings.iter().filter(|it| it.0 > 1).find_map(|(_, heading)| {
            let heading = heading.written().to_lowercase();
            if is_about_release(&heading) {
                return Some(ExemptReason::History);
            }
            let label = heading.split([':', '(', '—']).next()?.split(' ');
            let mut words = label
                .filter(|it| it.starts_with(char::is_alphabetic) && !lists(HEADING_FILLERS, it));
            let exempt_reason =
                |word: &str| SECTIONS.iter().find(|it| lists(it.1, word)).map(|it| it.0);
            exempt_reason(words.next()?).filter(|_| words.all(|it| exempt_reason(it).is_some()))
        })
    }

    /// The exemption that this sentence passes on to the list, table or block that it introduces.
    pub(super) fn intro_exemption(&self) -> Option<ExemptReason> {
        let tokens = &self.tokens;
        if tells_of_the_past(tokens)
            || self.is_at(0, OLD)
            || has_pair(tokens, "the", "old former legacy previous original")
            || has_pair(tokens, "no", "longer")
        {
            Some(ExemptReason::History)
        } else if self.has(MAYBE) || self.has("alternatives rejected") {
            Some(ExemptReason::Proposal)
        } else if gives_example(tokens) {
            Some(ExemptReason::Example)
        } else {
            self.section_exemption()
        }
    }

    fn inherited_exemption(&self) -> Option<ExemptReason> {
        self.intro
            .as_ref()
            .and_then(|intro| intro.intro_exemption())
            .or_else(|| self.section_exemption())
    }
}
