//! Writes a reply in each provider's format.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::reply::Message;
use crate::{Request, Wire};

pub(crate) use self::ollama::about as about_an_ollama_model;

/// A stream, parted after the model's last word.
pub(crate) struct Events {
    pub words: Vec<Value>,
    pub ending: Vec<Value>,
}

/// `number` keeps the ids of one reply apart from another's.
pub(crate) fn whole(request: &Request, message: &Message, number: usize) -> Value {
    match request.wire {
        Wire::Anthropic => anthropic::whole(request, message, number),
        Wire::Chat => chat::whole(request, message, number),
        Wire::Gemini => gemini::whole(request, message, number),
        Wire::Images => images(message),
        Wire::Ollama => ollama::whole(request.model(), message, number),
        Wire::Responses => responses::whole(request, message, number),
    }
}

pub(crate) fn events(request: &Request, whole: &Value) -> Events {
    match request.wire {
        Wire::Anthropic => anthropic::events(whole),
        Wire::Chat => chat::events(request, whole),
        Wire::Gemini => gemini::events(whole),
        Wire::Images => Events { words: Vec::new(), ending: vec![whole.clone()] },
        Wire::Ollama => ollama::events(whole),
        Wire::Responses => responses::events(whole),
    }
}

pub(crate) fn stream_type(wire: Wire) -> &'static str {
    if wire == Wire::Ollama { "application/x-ndjson" } else { "text/event-stream" }
}

pub(crate) fn frame(wire: Wire, event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        _ if wire == Wire::Ollama => format!("{event}\n"),
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    }
}

pub(crate) fn error(wire: Wire, status: u16, message: &str, param: Option<&str>) -> Value {
    let (kind, code) = match status {
        401 => ("authentication_error", "UNAUTHENTICATED"),
        403 => ("permission_error", "PERMISSION_DENIED"),
        404 => ("not_found_error", "NOT_FOUND"),
        429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        500.. => ("api_error", "INTERNAL"),
        _ => ("invalid_request_error", "INVALID_ARGUMENT"),
    };
    match wire {
        Wire::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
        Wire::Gemini => json!({"error": {"code": status, "message": message, "status": code}}),
        Wire::Ollama => json!({"error": message}),
        Wire::Chat | Wire::Responses | Wire::Images => {
            json!({"error": {"message": message, "type": kind, "param": param, "code": null}})
        }
    }
}

fn images(message: &Message) -> Value {
    let data: Vec<Value> = image(message).map(|png| json!({"b64_json": png})).into_iter().collect();
    json!({"created": 0, "data": data, "usage": {
        "input_tokens": message.input_tokens,
        "input_tokens_details": {"image_tokens": 0, "text_tokens": message.input_tokens},
        "output_tokens": message.output_tokens,
        "total_tokens": message.input_tokens + message.output_tokens,
    }})
}

fn image(message: &Message) -> Option<String> {
    message.image.as_ref().map(|png| BASE64_STANDARD.encode(png))
}

/// A text in up to four pieces, cut with no regard to its words or its JSON.
fn pieces(text: &Value) -> Vec<String> {
    let characters: Vec<char> = text.as_str().unwrap_or_default().chars().collect();
    characters.chunks(characters.len().div_ceil(4).max(1)).map(String::from_iter).collect()
}

impl Events {
    /// Parts `all` after the last event that `is_word`.
    fn parted(mut all: Vec<Value>, is_word: impl Fn(&str) -> bool) -> Self {
        let last = all.iter().rposition(|it| it["type"].as_str().is_some_and(&is_word));
        let ending = all.split_off(last.unwrap_or(0) + 1);
        Self { words: all, ending }
    }
}

/// `value` with the fields of `changes` put in.
fn with(value: &Value, changes: Value) -> Value {
    let mut value = value.clone();
    if let (Value::Object(fields), Value::Object(changes)) = (&mut value, changes) {
        fields.extend(changes);
    }
    value
}
