use serde_json::Value;

use crate::{Fitted, Said};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// Has the provider hold the reply to this JSON Schema. Providers take only plain schemas, so
    /// this is for the product's own.
    pub schema: Option<Value>,
    /// Says that the next request will start with all of this one, so that caching it pays.
    pub cache: bool,
    /// With `cache`: later requests will repeat only this many messages, and then go another way.
    pub repeated: Option<usize>,
    /// Has the provider hold the reply to a call of one of the tools, where it can.
    pub must_call: bool,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(Vec<Part>),
    Model(Said),
    /// One result for each call of the message before. Not every provider takes images here, so
    /// they follow in a user's message.
    Results(Vec<ToolResult>),
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Image(Fitted),
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
}
