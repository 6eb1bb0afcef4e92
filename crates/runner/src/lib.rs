//! The life of a run: from settings to a launch, and then its resume, fork, cancellation or removal.
//!
//! A front end finds a [`Project`], reads an [`Input`] and its [`Options`], makes a [`Plan`] and
//! starts it. Each job implements [`Kind`], and [`JobSettings`] if it has settings of its own. This
//! crate knows no job: it is handed a [`Registry`] of them. It never prints: results are values, and
//! notes and warnings go to the caller's [`Notifier`].

pub mod agent;
mod agent_table;
mod apply;
pub mod background;
mod best_of;
mod context;
mod grants;
mod group;
mod honoured;
mod input;
mod jobs;
mod kind;
mod launcher;
mod layers;
pub mod models;
mod notice;
mod options;
mod paths;
mod plan;
mod prepared;
mod project;
mod registry;
mod resume;
mod sandboxes;
mod score;
mod settings_file;
pub mod trust;
mod verifiers;

pub use agent_table::AgentTable;
pub use apply::{apply, undo};
pub use best_of::{BestOf, Candidate, OnFailure};
pub use context::Context;
pub use grants::{Grant, Grants, Source};
pub use group::{Group, JobSettings, Key, Role};
pub use honoured::{GATE_OPTIONS, SANDBOX_OPTIONS};
pub use input::Input;
pub use jobs::{POLL, Pruned, cancel, prune, readable_runs};
pub use kind::{Account, Conclusion, Fingerprint, Gated, InPlace, Kind, Loop, Scoring, Work};
pub use launcher::{CHECK, Launcher, Resumed, plain_spec, take_up};
pub use notice::{Notice, Notifier};
pub use options::{Assignment, DEFAULT_EPOCHS, Options, pair, switch};
pub use paths::real_path;
pub use plan::{Launch, Plan, Settings, writable};
pub use prepared::{Prepared, fail, one_line};
pub use project::{Access, BUCKET, Project, SETTINGS, path_in, project_root, user_settings};
pub use registry::{Registry, is_task_file};
pub use resume::resume;
pub use sandboxes::{Sandboxes, bare_sandbox, secrets_of, withhold_from_sandboxes};
pub use score::{Dimension, Score};
pub use settings_file::{SettingsFile, one_or_more, suggestion};
pub use verifiers::{Built, Declared, VerifierKind, VerifierSetup, VerifierTable};
