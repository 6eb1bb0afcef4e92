//! VeriHarness as a library: put an agent under the gate with any set of verifiers.
//!
//! | to | use |
//! | --- | --- |
//! | define a task | [`Task`]: a request, files and verifiers |
//! | use a built-in verifier | [`verifiers`] |
//! | write a verifier | [`Verifier`], which looks at a [`Subject`] and adds to [`Observations`] |
//! | choose an agent | [`CommandAgent`], [`CliAgent`], [`BuiltinAgent`] with a [`Model`], or your own [`Agent`] |
//! | run, resume or check | [`Harness`], with a [`Sandbox`] |
//! | read a run | [`Store`], [`Run`], [`Summary`], [`Event`] and [`replay`] |
//! | stage frames as a microscope writes them | [`sequence`] |
//!
//! This is a whole program:
//!
//! ```no_run
#![doc = include_str!("../examples/own_task.rs")]
//! ```
//!
//! The names exported here are the library. The `veri-*` crates behind them are internal, and so is
//! any method that takes or returns a type that is not exported. Structs may gain fields and enums
//! variants, so end a `match` with `_`. A [`Summary`] serializes to the JSON that the command prints.

mod harness;
#[doc(hidden)]
pub mod registry;
pub mod sequence;

/// The built-in verifiers.
pub mod verifiers {
    pub use veri_app::App;
    pub use veri_code::{Program, Tests};
    pub use veri_docs::Docs;
    pub use veri_page::{Match, PageVerifier as Page};
    pub use veri_review::Review;
}

pub use async_trait::async_trait;
pub use harness::Harness;
pub use veri_agents::cli::{AgentSpec, CliAgent, CliModels, Kind as CliKind};
pub use veri_agents::{Agent, AgentError, BuiltinAgent, CommandAgent, Ending, Epoch};
pub use veri_checkout::Change;
pub use veri_error::{Error, ErrorKind, Result};
pub use veri_gate::{
    Description, EarlierAttempt, Expect, LiveWorkspace, Observations, Preparation, ReplayError,
    Start, Subject, Suite, Task, Verifier, WorkingCopy, replay,
};
pub use veri_kernel::{
    Bank, Basis, Claim, ClaimId, Decision, Digest, Evidence, Finding, Observation, SnapshotId,
    Verdict, VerifierId,
};
pub use veri_models::{Budget, Model, Models, Profile, Profiles};
pub use veri_runner::DEFAULT_EPOCHS;
pub use veri_sandbox::{Isolation, Limits, Sandbox, SandboxError};
pub use veri_store::{
    Application, Entry, Event, Exhibit, Item, Items, Outcome, Run, RunId, Snapshot, Status, Store,
    StoreError, Summary, VerifierResult,
};
