//! Signatures that a code block shows without a body.

use super::Example;
use crate::check::Check;
use crate::check::arguments::Call;
use crate::check::outdated::Usage;
use crate::code::{Kind, Language, is_word};
use crate::markdown::span::is_distinctive;
use crate::report::Subject;

impl Check<'_, '_> {
    /// `def connect(host, timeout=30): ...` shows a signature, and defines nothing.
    pub(super) fn check_signatures(&mut self, example: &Example) -> Vec<usize> {
        let (outline, mut shown) = (example.outline, Vec::new());
        for (at, function) in
            outline.definitions.iter().enumerate().filter(|it| it.1.owner.is_none())
        {
            let Some(list) = function.parameters.clone() else { continue };
            let rest = example.bare.get(list.end + 1..function.bytes.end).unwrap_or_default();
            let (head, body) = rest.split_once(['\n', '{']).unwrap_or((rest, ""));
            if body.contains(is_word) || head.contains("return") || head.contains("=>") {
                continue;
            }
            let spot = example.spot(function.bytes.start);
            let mut sites = self.repository.own_definitions(&function.name);
            sites.retain(|it| {
                it.definition.kind == Kind::Function
                    && it.outline.language.is_like(outline.language)
            });
            let is_certain = is_distinctive(&function.name)
                || sites.iter().all(|it| it.definition.owner.is_none());
            let call = Call {
                name: &function.name,
                qualifier: None,
                arguments: &outline.code[list],
                returns: None,
                is_signature: true,
                is_declared: false,
                is_example: false,
                is_certain,
            };
            let found = match sites.is_empty() {
                true => self
                    .rule_on_stray(spot, &function.name, Usage::Code)
                    .map(|it| (Subject::Name, it)),
                false => self.compare_call(spot, &call, &sites).filter(|_| {
                    matches!(
                        outline.language,
                        Language::Python | Language::Rust | Language::TypeScript
                    )
                }),
            };
            if let Some((subject, ruling)) = found {
                self.rule(subject, spot.line(), &function.name, ruling);
                shown.push(at);
            }
        }
        shown
    }
}
