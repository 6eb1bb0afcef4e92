//! The product's one model call, and the isolated calls made with it.
//!
//! A [`Model`] takes a [`Request`] to any provider, retries what is worth retrying, and returns a
//! whole [`Reply`] or a typed error. A [`Consultant`] puts one [`Question`] to a model that sees
//! nothing else, and admits and records the answer. This crate knows no agent or task.

mod admission;
mod boxes;
mod budget;
mod chat;
mod consultant;
mod endpoint;
mod error;
mod image;
mod model;
mod painting;
mod price;
mod profile;
mod question;
mod reply;
mod request;
mod retry;
mod schema;
mod spec;

pub use admission::{SAW_NO_INPUTS, evasion};
pub use budget::Budget;
pub use consultant::{Answer, ConsultError, Consultant, Occasion};
pub use error::{BadSetup, Flaw, ModelError};
pub use image::{BadImage, Fitted, Image};
pub use model::{Model, Models, Sampling};
pub use price::Price;
pub use profile::{Profile, Profiles};
pub use question::{Capability, Content, Contract, Input, Question};
pub use reply::{Piece, Reply, Said, ToolCall};
pub use request::{Message, Part, Request, Tool, ToolResult};
pub use schema::Schema;
pub use spec::{Effort, ModelSpec, Provider};
