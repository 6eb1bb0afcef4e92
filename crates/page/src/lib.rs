//! The page task: an agent rebuilds a screenshot as a live web page.
//!
//! This crate owns the task's prompt, claims, verifiers and evaluator. The screenshot is read once
//! (`reference`), a page is captured from a browser's tab (`capture`), and the two are compared
//! (`compare`). Only `verifier` knows that the page is a file. The crate knows no other task, and
//! nothing of how agents run.

mod annotation;
mod bounds;
mod capture;
mod check;
mod claims;
mod colour;
mod compare;
mod design;
mod evaluator;
mod fault;
mod glyphs;
mod ink;
mod instruments;
mod kind;
mod lettering;
mod matching;
mod reading;
mod reference;
mod samples;
mod selectors;
mod settings;
mod source;
mod spans;
mod spelling;
mod steps;
mod tools;
mod verifier;
mod visual;

pub use check::PageCheck;
pub use evaluator::{Dimensions, Score};
pub use instruments::Instruments;
pub use kind::PageKind;
pub use matching::Match;
pub use samples::{PageSample, PageSamples};
pub use settings::Settings;
pub use source::Source;
pub use veri_browser::{Files, Folder};
pub use verifier::{Checked, ENTRY, INSTRUCTIONS, PageVerifier, SnapshotFiles};
pub use visual::bank::{Evaluation, Examiner, Visual};

/// Runs pixel work where it does not hold up other runs, or Ctrl-C.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) => std::panic::resume_unwind(error.into_panic()),
    }
}
