//! Experiments on many machines: Temporal schedules them, and an S3 bucket holds their records.
//!
//! The submitter ([`RemoteExperiment`]) puts the cases and their files into the [`Bucket`], and starts a
//! workflow, which hands batches of cells to [`Worker`]s as activities. A worker writes each record
//! only if nobody else has changed it, so a worker that comes back late changes nothing. Readers look
//! at a [`Mirror`], which is an ordinary store. This crate knows no task's rules, and never prints.

// The SDK's macros refer to `futures_util` by this name.
extern crate futures_util as futures;

mod activity;
mod batch_lease;
mod bucket;
mod bucket_keys;
mod case_bundle;
mod credentials;
mod input_bundle;
mod input_selection;
mod json;
mod machine;
mod mirror;
mod network;
mod order;
mod path_map;
mod reader;
mod record;
mod remote;
mod schedule;
mod temporal;
mod worker;
mod worker_cache;
mod workflow;

pub use bucket::Bucket;
pub use case_bundle::{Upload, pack};
pub use mirror::Mirror;
pub use reader::REFRESH;
pub use remote::RemoteExperiment;
pub use schedule::MOST_AT_ONCE;
pub use temporal::Temporal;
pub use worker::Worker;
