//! Names in a block whose owner is not known. They are faults only if they are outdated or misspelt.

use crate::check::Check;
use crate::check::outdated::{Spot, Usage};
use crate::code::{Outline, Presence, is_word};
use crate::markdown::Block;
use crate::markdown::span::is_distinctive;
use crate::report::{Ruling, Subject};

impl Check<'_, '_> {
    /// For a name whose owner is not known: a ruling, if it is outdated or misspelt.
    pub(super) fn rule_on_stray(&self, spot: Spot, word: &str, usage: Usage) -> Option<Ruling> {
        let may_be_gone = is_distinctive(word)
            && self.repository.presence(word).0 <= Presence::InString
            || self.history.has_pending_loss(word);
        let is_undefined = may_be_gone && self.repository.own_definitions(word).is_empty();
        is_undefined
            .then(|| self.once_defined(spot, word, usage).or_else(|| self.misspelt(spot, word)))
            .flatten()
    }

    /// The keys of a block of settings, if the code once read them.
    pub(super) fn check_settings(&mut self, block: &Block) {
        for (line, text) in (block.line..).zip(block.text.lines()) {
            let key = text
                .split_once([':', '='])
                .map_or("", |it| it.0)
                .trim_matches([' ', '"', '-', '\t']);
            if let Some(ruling) = key
                .chars()
                .all(is_word)
                .then(|| self.rule_on_stray(Spot::Block(block, line), key, Usage::Member))
                .flatten()
            {
                self.rule(Subject::Name, line, key, ruling);
            }
        }
    }

    /// The code spans in an example's comments.
    pub(super) fn check_comments(&mut self, block: &Block, outline: &Outline) {
        for (line, (text, code)) in (block.line..).zip(block.text.lines().zip(outline.code.lines()))
        {
            let spans = text
                .split('`')
                .skip(1)
                .step_by(2)
                .filter(|it| it.chars().all(is_word) && !code.contains(it));
            for word in spans {
                if let Some(ruling) = self.misspelt(Spot::Block(block, line), word) {
                    self.rule(Subject::Name, line, word, ruling);
                }
            }
        }
    }
}
