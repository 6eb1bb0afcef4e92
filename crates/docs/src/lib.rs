//! Holds Markdown to the code that it describes, and to that code's history in git.
//!
//! [`check`] looks at one version of a project, and [`compare`] at a change. [`Docs`] is the verifier.
//! Checking runs no code and calls no model. This crate knows no job: a wiki is one more set of [`Pages`].

mod change;
mod check;
mod code;
mod history;
mod judge;
mod lost;
mod markdown;
mod report;
mod selection;
mod stale;
pub mod text;
mod tree;
mod verifier;

pub use change::{Comparison, Version, compare};
pub use check::{check, suggestion};
pub use judge::comment;
pub use markdown::{Lead, Link, Page, Pages, Place, Source, Standing, Target, beside, citations};
pub use report::{
    Excerpt, Opinion, Removal, Report, Ruling, Stale, Statement, Subject, observe_faults, table,
};
pub use selection::Selection;
pub use tree::Tree;
pub use verifier::Docs;
