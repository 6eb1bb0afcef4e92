//! Agents: whatever works in the workspace until it proposes to finish.
//!
//! An [`Agent`] is given one [`Epoch`] at a time, and may call the [`Toolbox`] that comes with it.
//! This crate knows no task, claim or verdict: feedback is just the next message.

mod agent;
mod builtin;
pub mod cli;
mod command;
mod toolbox;
mod workspace;

pub use agent::{Agent, AgentError, EPOCH_TIME, Epoch, Image};
pub use builtin::{BuiltinAgent, Picture, Turn};
pub use command::CommandAgent;
pub use toolbox::{ToolOutput, ToolSpec, Toolbox, arguments};
pub use veri_store::Ending;
pub use workspace::Workspace;
