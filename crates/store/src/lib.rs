//! Runs as append-only event logs, with blobs and snapshots stored once by hash.
//!
//! The events are the state: a [`Summary`] is derived from them and never stored. One process at a
//! time writes a run, through its [`Recorder`]; anybody may read it, through its [`Run`]. The store
//! does not know what an event means for a task, and it starts no process.

mod blobs;
mod cache;
mod capture;
mod error;
mod event;
mod exhibit;
mod export;
mod import;
mod links;
mod log;
mod migration;
mod model_call;
mod prune;
mod recorder;
mod run;
mod snapshot;
mod store;
mod summary;
mod user_folders;

pub use blobs::{Blobs, Origin, Repair};
pub use capture::{Checkpoints, Limits, SCRATCH};
pub use error::{Result, StoreError};
pub use event::{
    Activity, Attempt, Ending, Entry, Event, Fork, Lack, Outcome, Proof, Review, RunSpec,
    TaskRecord, Usage, VerifierResult,
};
pub use exhibit::{Exhibit, FlowStep, Moment, Span, StepResult, Track};
pub use export::remove_tree;
pub use import::{Import, Item, Items};
pub use log::{FORMAT_VERSION, LogReader};
pub use model_call::{CallInput, CallResult, Caller, ModelCall};
pub use prune::{Swept, named_in};
pub use recorder::Recorder;
pub use run::{Run, RunId, Salvage};
pub use snapshot::{ORIGINAL, Skip, Snapshot};
pub use store::Store;
pub use summary::{Application, Status, Summary};
pub use user_folders::UserFolder;
pub use veri_secrets::Secrets;
