//! The sequence task: give each frame of a microscopy time series a stage.
//!
//! A layout says which files make which frame of which subject. A [`Stager`] takes one frame through
//! render, classify, verify and record. `walk` does so for a finished series, and `watch` for one that
//! is still being written. Only [`scoring`] has a type for truth, and the [`Stager`] is never given
//! one. [`SequenceKind`] offers all this to the runner. This crate knows no other task, and never prints.

mod account;
mod asking;
mod definition;
mod exhibit;
mod feed;
mod kind;
mod layout;
mod leaks;
mod likeness;
mod order;
mod pattern;
mod pipeline;
mod question;
mod record;
mod render;
mod replay;
mod results;
pub mod scoring;
mod settings;
mod stager;
mod stages;
mod staging;
mod stop;
mod task;
mod timeline;
mod variant;
mod verify;
mod walk;
mod watch;
mod watch_run;

pub use exhibit::exhibits;
pub use feed::{Feed, Line};
pub use kind::{SequenceKind, outline};
pub use layout::{Outline, SubjectOutline};
pub use pattern::Pattern;
pub use question::PROMPTS;
pub use record::{
    Call, Cause, Failure, Row, Setup, Shot, Staged, Warning, inherit, layout_error, rows, step,
};
pub use replay::replay;
pub use results::Results;
pub use settings::Settings;
pub use stager::{Readers, Stager};
pub use stages::Stages;
pub use stop::Stop;
pub use task::{Task, Window};
pub use timeline::timeline;
pub use variant::Loaded as Variant;
pub use watch::WatchTimes;
pub use watch_run::WatchRun;
