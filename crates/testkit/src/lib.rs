//! The one stand-in for hosted models: a loopback server that speaks their wire formats.
//!
//! A test scripts [`Reply`]s in neutral terms. The [`ModelServer`] writes each in the format of the
//! path that was called, streamed if that was asked for, and keeps every [`Request`] for
//! assertions. It knows nothing of the product, so that a mistake cannot be shared by both sides.

mod reply;
mod request;
mod server;
mod stack;
mod wire;

pub use reply::Reply;
pub use request::{Part, Request, Wire};
pub use server::{KEY, ModelServer};
pub use stack::Stack;
