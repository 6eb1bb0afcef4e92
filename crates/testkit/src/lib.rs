//! The one stand-in for hosted models: a loopback server that speaks their wire formats.
//!
//! A test scripts [`Reply`]s in neutral terms. The [`ModelServer`] holds each request to the rules
//! that its provider documents, and turns down one that breaks them as the provider does. It writes
//! a reply in the format of the path that was called, in pieces if a stream was asked for, and keeps
//! every [`Request`] for assertions. It knows nothing of the product, so that a mistake cannot be
//! shared by both sides.

mod http;
mod reply;
mod request;
mod rules;
mod server;
mod signature;
mod stack;
mod wire;

pub use reply::Reply;
pub use request::{Part, Request, Wire};
pub use server::{KEY, ModelServer};
pub use stack::Stack;
