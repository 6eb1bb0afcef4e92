//! Each provider's format: the request's body, how a stream adds up to a whole reply, and what that says.
//!
//! No library for all providers carries what these need. `genai` 0.7 has no place for OpenAI's
//! `phase`, Anthropic's `stop_details`, Google's continuation token, Ollama's `num_ctx`, or the cost
//! and the signed thinking in OpenRouter's stream.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod openai;
mod responses;
pub(crate) mod strict;

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::api::Concessions;
use crate::endpoint::Endpoint;
use crate::support::Support;
use crate::tuning::Tuning;
use crate::{Effort, Flaw, Message, ModelSpec, Part, Piece, Request, Said, ToolCall};

pub(crate) use self::gemini::continuation;

/// Starts the id of a tool call that came without one.
const OWN_ID: &str = "veri";
/// Providers reject a message with nothing in it.
const NO_WORDS: &str = "(empty)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Anthropic,
    Chat,
    Gemini,
    Ollama,
    Responses,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Output {
    Words,
    Picture,
}

/// All that a request's body is made from.
pub(crate) struct Call<'a> {
    pub model: &'a ModelSpec,
    pub support: &'a Support,
    pub request: &'a Request,
    pub tuning: Tuning,
    pub output: Output,
    pub concessions: Concessions,
    /// Google's token for going on with a reply that it paused.
    pub continuation: Option<&'a str>,
}

impl Call<'_> {
    fn is_streamed(&self) -> bool {
        self.output == Output::Words && !self.concessions.no_stream
    }

    fn output_tokens(&self) -> Option<u64> {
        (self.tuning.sends_output && self.output == Output::Words).then_some(self.tuning.output)
    }

    fn schema(&self) -> Option<&Value> {
        self.request.schema.as_ref().filter(|_| self.support.schema)
    }

    fn thinks(&self) -> bool {
        self.tuning.effort.map_or(self.support.thinks, |effort| effort != Effort::None)
    }

    fn forces_call(&self) -> bool {
        self.request.must_call && self.support.forced_tool && !self.request.tools.is_empty()
    }

    /// How many messages later requests will repeat, if caching them pays.
    fn cached_messages(&self) -> Option<usize> {
        let Request { cache, repeated, messages, .. } = self.request;
        cache.then(|| repeated.unwrap_or(usize::MAX).min(messages.len()))
    }
}

/// What one event added to a reply.
#[derive(Default)]
pub(crate) struct Growth {
    /// Of text, thinking and arguments.
    pub bytes: usize,
    pub is_last: bool,
}

impl Api {
    pub(crate) fn body(self, call: &Call) -> Value {
        let mut body = match self {
            Self::Anthropic => anthropic::body(call),
            Self::Chat => chat::body(call),
            Self::Gemini => gemini::body(call),
            Self::Ollama => ollama::body(call),
            Self::Responses => responses::body(call),
        };
        drop_nulls(&mut body);
        body
    }

    pub(crate) fn post(self, http: &Client, endpoint: &Endpoint, call: &Call) -> RequestBuilder {
        let with_bearer = |address| http.post(address).bearer_auth(&endpoint.key);
        match self {
            Self::Anthropic => (http.post(endpoint.url("messages")))
                .header("x-api-key", &endpoint.key)
                .header("anthropic-version", "2023-06-01"),
            Self::Chat => with_bearer(endpoint.url("chat/completions")),
            Self::Gemini => {
                let action =
                    if call.is_streamed() { "streamGenerateContent" } else { "generateContent" };
                let mut address = endpoint.url(&format!("models/{}:{action}", call.model.name));
                if call.is_streamed() {
                    address.query_pairs_mut().append_pair("alt", "sse");
                }
                http.post(address).header("x-goog-api-key", &endpoint.key)
            }
            Self::Ollama => with_bearer(endpoint.beside("api/chat")),
            Self::Responses => with_bearer(endpoint.url("responses")),
        }
    }

    /// Adds an event to `whole`, which starts as an empty object.
    pub(crate) fn absorb(self, whole: &mut Value, event: Value) -> Growth {
        if !event.is_object() || !whole.is_object() {
            return Growth::default();
        }
        match self {
            Self::Anthropic => anthropic::absorb(whole, event),
            Self::Chat => chat::absorb(whole, event),
            Self::Gemini => gemini::absorb(whole, event),
            Self::Ollama => ollama::absorb(whole, event),
            Self::Responses => responses::absorb(whole, event),
        }
    }

    /// Whether a stream may end here, in the formats that need no closing event.
    pub(crate) fn has_stop_reason(self, whole: &Value) -> bool {
        matches!(self, Self::Chat | Self::Gemini)
            && (stop_reason(whole).is_some() || flaw(whole).is_some())
    }

    pub(crate) fn said(self, whole: &Value) -> Said {
        let mut pieces = match self {
            Self::Anthropic => anthropic::said(whole),
            Self::Chat => chat::said(&whole["choices"][0]["message"]),
            Self::Gemini => gemini::said(whole),
            Self::Ollama => ollama::said(whole),
            Self::Responses => responses::said(whole),
        };
        pieces.retain(|piece| match piece {
            Piece::Text(text) => !text.trim().is_empty(),
            Piece::Reasoning(text) => !text.is_empty(),
            _ => true,
        });
        Said(pieces)
    }
}

fn stop_reason(whole: &Value) -> Option<&str> {
    let places = [
        &whole["choices"][0]["finish_reason"],
        &whole["stop_reason"],
        &whole["candidates"][0]["finishReason"],
        &whole["incomplete_details"]["reason"],
        &whole["done_reason"],
    ];
    places.into_iter().map(text).find(|reason| !reason.is_empty())
}

/// What a reply in any format says is wrong with it as a whole.
pub(crate) fn flaw(whole: &Value) -> Option<Flaw> {
    let blocks = items(&whole["output"]).flat_map(|item| items(&item["content"]));
    let refusals =
        [&whole["choices"][0]["message"]["refusal"], &whole["promptFeedback"]["blockReason"]];
    let mut refusals = refusals.into_iter().chain(blocks.map(|block| &block["refusal"])).map(text);
    if let Some(words) = refusals.find(|words| !words.is_empty()) {
        return Some(Flaw::Refused(words.into()));
    }
    let reason = stop_reason(whole)?;
    match reason.to_ascii_lowercase().as_str() {
        "stop" | "end_turn" | "stop_sequence" | "tool_use" | "tool_calls" => None,
        "length"
        | "model_length"
        | "max_tokens"
        | "max_output_tokens"
        | "model_context_window_exceeded"
        | "continuation" => Some(Flaw::CutOff),
        "refusal"
        | "content_filter"
        | "safety"
        | "recitation"
        | "blocklist"
        | "prohibited_content"
        | "spii"
        | "image_safety"
        | "image_prohibited_content"
        | "model_armor" => {
            let details = ["category", "explanation"].map(|it| text(&whole["stop_details"][it]));
            let details = details.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>();
            Some(Flaw::Refused(if details.is_empty() { reason.into() } else { details.join(": ") }))
        }
        "error" | "abort" | "insufficient_system_resource" => Some(Flaw::Unparsable(reason.into())),
        // Compatible servers have words of their own for a normal end, such as `eos`. In the
        // other APIs, every other word means that the model was stopped short.
        _ if whole.get("choices").is_some() => None,
        _ => Some(Flaw::Unparsable(reason.into())),
    }
}

pub(crate) fn call(id: &str, name: &str, arguments: &Value) -> Piece {
    let arguments = match arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
        other => other.clone(),
    };
    // Nine letters and digits, which is all that Mistral's chat templates take.
    let own =
        || OWN_ID.chars().chain(std::iter::repeat_with(fastrand::alphanumeric)).take(9).collect();
    let id = if id.is_empty() { own() } else { id.to_owned() };
    Piece::Call(ToolCall { id, name: name.to_owned(), arguments })
}

/// Servers reject a conversation in which a call's arguments are no object.
fn arguments_of(call: &ToolCall) -> Value {
    if call.arguments.is_object() { call.arguments.clone() } else { json!({}) }
}

/// The name of the tool that was called with this id, in the latest of `earlier` that has it.
fn tool_name<'a>(earlier: &'a [Message], id: &str) -> &'a str {
    let name = earlier.iter().rev().find_map(|message| match message {
        Message::Model(said) => said.calls().find(|call| call.id == id).map(|call| &*call.name),
        _ => None,
    });
    name.unwrap_or_default()
}

/// The parts of a user's message, of which there is at least one and none is blank.
fn user_parts(parts: &[Part], part: impl Fn(&Part) -> Value) -> Vec<Value> {
    let is_blank = |part: &Part| matches!(part, Part::Text(text) if text.trim().is_empty());
    let parts: Vec<Value> = parts.iter().filter(|it| !is_blank(it)).map(&part).collect();
    if parts.is_empty() { vec![part(&Part::Text(NO_WORDS.into()))] } else { parts }
}

/// Absent for an empty list, which some servers reject.
fn unless_empty(items: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn drop_nulls(object: &mut Value) {
    if let Value::Object(fields) = object {
        fields.retain(|_, value| !value.is_null());
    }
}

/// Adds a piece of a streamed string, and gives its length.
fn append(whole: &mut Value, piece: &Value) -> usize {
    let Value::String(piece) = piece else { return 0 };
    match whole {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.as_str().into(),
    }
    piece.len()
}

/// Takes over those of an event's `fields` that are set.
fn adopt(whole: &mut Value, event: &mut Value, fields: &[&str]) {
    for field in fields {
        if let Some(value) = event.get_mut(field).filter(|it| !it.is_null() && *it != "") {
            object(whole)[field] = value.take();
        }
    }
}

/// Whatever a server sent in its place, this can be indexed by name.
fn object(value: &mut Value) -> &mut Value {
    if !value.is_object() {
        *value = json!({});
    }
    value
}

fn list(value: &mut Value) -> &mut Vec<Value> {
    if !value.is_array() {
        *value = json!([]);
    }
    value.as_array_mut().expect("it was just made a list")
}

/// The first item of a list, as an object.
fn first(value: &mut Value) -> &mut Value {
    let list = list(value);
    list.resize(list.len().max(1), Value::Null);
    object(&mut list[0])
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
