//! Tests of the `veri` binary, with the real browser, OCR and sandbox.

mod bad_input;
mod crashes;
mod jobs;
mod library;
mod pages;
mod processes;
mod project;
#[cfg(feature = "shared-data")]
mod real_sites;
mod runs;
mod settings;
