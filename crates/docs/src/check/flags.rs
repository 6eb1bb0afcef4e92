//! Long flags: after one of the project's programs, or alone in a code span.

use super::outdated::Spot;
use super::{Check, known};
use crate::code::{Presence, is_own_code, is_word};
use crate::markdown::span::respellings;
use crate::report::Ruling::{self, NotCheckable, Verified};

/// Parsers add these themselves.
const BUILT_IN: [&str; 2] = ["--help", "--version"];

fn long_flag(word: &str) -> Option<&str> {
    let flag = word.trim_start_matches('[').split(|it| !is_word(it) && it != '-').next();
    flag.filter(|it| {
        it.len() > 3 && it.starts_with("--") && it[2..].starts_with(char::is_alphabetic)
    })
}

impl Check<'_, '_> {
    /// Whether a parser may make a flag that is not declared: from a field, from a bare name, or by adding `no-`.
    fn may_derive(&self, flag: &str) -> bool {
        let repository = self.repository;
        let bare = flag.trim_start_matches("--").trim_start_matches("no-");
        let is_quoted = |file: &str| {
            repository.outline(file).is_some_and(|it| it.code.contains(&format!("\"{bare}\"")))
        };
        repository.presence(flag).0 >= Presence::InString
            || known::is_placeholder(flag)
            || BUILT_IN.contains(&flag)
            || !repository.flags(&format!("--{bare}")).is_empty()
            || bare.contains('-')
                && (repository.presence(bare).0 >= Presence::InString
                    || respellings(bare)
                        .iter()
                        .any(|it| !repository.own_definitions(it).is_empty()))
            || repository.holders(bare).any(is_quoted)
    }

    /// `is_alone` says that no program stands before it.
    fn rule_on_flag(&self, spot: Spot, flag: &str, is_alone: bool) -> Ruling {
        let repository = self.repository;
        if let Some((file, outline, it)) = repository.flags(flag).first() {
            return Verified(format!("{file}:{} declares it", outline.line_at(it.offset)));
        }
        let may_be_others = is_alone
            && matches!(spot, Spot::Prose(it) if !it.is_entry() && it.sentence.looks_outside(repository));
        // A tutorial declares the flags of the reader's program.
        let quoted = format!("\"{}\"", &flag[2..]);
        let may_be_others = may_be_others
            || is_alone && self.prose.blocks.iter().any(|it| it.text.contains(&quoted));
        let is_pending = self.history.has_pending_loss(flag);
        let loss =
            (is_pending || !may_be_others).then(|| self.history.loss(flag, |_| true)).flatten();
        if let Some(loss) =
            loss.filter(|it| is_pending && it.successor.is_some() || !self.may_derive(flag))
        {
            return self.outdated(spot, &format!("The flag `{flag}`"), &loss);
        }
        NotCheckable("no declaration of this flag was found in the code".into())
    }

    /// The flags of a command, each with its ruling, unless they are another program's.
    pub(super) fn flag_rulings<'w>(&self, spot: Spot, words: &[&'w str]) -> Vec<(&'w str, Ruling)> {
        let (repository, program) = (self.repository, words[0]);
        let is_alone = program.starts_with('-')
            && matches!(spot, Spot::Prose(it) if !it.is_foreign(repository));
        // The flags of a benchmark's or an example's program are not read.
        let is_own = repository.installer(program).is_some_and(is_own_code)
            || repository.package(program).is_some();
        let own = words.iter().take_while(|it| **it != "--" && (is_alone || is_own));
        own.filter_map(|it| long_flag(it))
            .map(|it| (it, self.rule_on_flag(spot, it, is_alone)))
            .collect()
    }
}
