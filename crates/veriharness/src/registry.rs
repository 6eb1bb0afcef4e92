//! The jobs and the verifiers of the `veri` command. Each new one is a line here.

use veri_runner::{Group, Registry, VerifierKind};

#[rustfmt::skip]
pub static REGISTRY: Registry = Registry {
    kinds: &[
        &veri_ask::AskKind,
        &veri_code::CodeKind,
        &veri_page::PageKind,
        &veri_prompt::PromptKind,
        &veri_reason::ReasonKind,
        &veri_sequence::SequenceKind,
        &veri_wiki::WikiKind,
    ],
    groups: &[
        Group::of::<veri_code::Settings>(),
        Group::of::<veri_page::Settings>(),
        Group::of::<veri_reason::Settings>(),
        Group::of::<veri_sequence::Settings>(),
    ],
    verifiers: &[
        VerifierKind::of::<veri_code::TestsTable>(),
        VerifierKind::of::<veri_code::Program>(),
        VerifierKind::of::<veri_docs::Docs>(),
        VerifierKind::of::<veri_app::App>(),
        VerifierKind::of::<veri_review::Review>(),
    ],
};
