//! The product's one model call, and the isolated calls made with it.
//!
//! A [`Model`] takes a [`Request`] to any provider, streams the answer, retries what is worth
//! retrying, and returns a whole [`Reply`] or a typed error. What each model supports comes from
//! `models.json`. A [`Consultant`] puts one [`Question`] to a model that sees nothing else, and
//! admits and records the answer. This crate knows no agent or task, and starts no process: an agent
//! CLI serves as a model through [`Clis`].

mod admission;
mod api;
mod binding;
mod boxes;
mod budget;
mod checkup;
mod cli;
mod cli_tools;
mod consultant;
mod discovery;
mod endpoint;
mod error;
mod exchange;
mod image;
mod model;
mod painting;
mod price;
mod profile;
mod progress;
mod question;
mod reasoning;
mod reply;
mod request;
mod retry;
mod schema;
mod spec;
mod support;
mod triage;
mod tuning;
mod wire;

pub use admission::{SAW_NO_INPUTS, evasion};
pub use budget::Budget;
pub use checkup::Probe;
pub use cli::{CliCall, CliReply, Clis};
pub use consultant::{Answer, ConsultError, Consultant, Occasion};
pub use error::{BadSetup, Flaw, ModelError, Outage, Rejection};
pub use image::{BadImage, Fitted, Image};
pub use model::{Model, Models};
pub use price::Price;
pub use profile::{Profile, Profiles};
pub use progress::{Meter, print_progress_with, recording};
pub use question::{Capability, Content, Contract, Input, Question};
pub use reasoning::{json_part, scored_part, split_reasoning};
pub use reply::{Piece, Reply, Said, ToolCall};
pub use request::{BYTES_PER_TOKEN, IMAGE_TOKENS, Message, Part, Request, Tool, ToolResult};
pub use schema::Schema;
pub use spec::{Effort, ModelSpec, Provider};
pub use tuning::Sampling;
pub use wire::strict::with_every_field_required;
