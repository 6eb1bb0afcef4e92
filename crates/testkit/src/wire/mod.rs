//! Writes a reply in each provider's format.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::reply::Message;
use crate::{Request, Wire};

pub(crate) struct Response {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

impl Response {
    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json".into(), body: body.to_string() }
    }

    fn stream(events: &[Value], ending: &str) -> Self {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let body = events.iter().map(frame).collect::<String>() + ending;
        Self { status: 200, content_type: "text/event-stream".into(), body }
    }
}

/// `number` keeps the ids of one reply apart from another's.
pub(crate) fn message(request: &Request, message: &Message, number: usize) -> Response {
    let model = request.model();
    let whole = match request.wire {
        Wire::Anthropic => anthropic::whole(model, message, number),
        Wire::Chat => chat::whole(model, message, number),
        Wire::Gemini => gemini::whole(model, message, number),
        Wire::Responses => responses::whole(model, message, number),
        Wire::Images => images(message),
    };
    match request.wire {
        _ if !request.streamed() => Response::json(200, &whole),
        Wire::Anthropic => Response::stream(&anthropic::events(&whole), ""),
        Wire::Chat => Response::stream(&chat::events(&whole), "data: [DONE]\n\n"),
        Wire::Responses => Response::stream(&responses::events(&whole), ""),
        Wire::Gemini | Wire::Images => Response::stream(&[whole], ""),
    }
}

pub(crate) fn error(wire: Wire, status: u16, message: &str) -> Response {
    let (kind, code) = match status {
        401 => ("authentication_error", "UNAUTHENTICATED"),
        403 => ("permission_error", "PERMISSION_DENIED"),
        404 => ("not_found_error", "NOT_FOUND"),
        429 => ("rate_limit_error", "RESOURCE_EXHAUSTED"),
        500.. => ("api_error", "INTERNAL"),
        _ => ("invalid_request_error", "INVALID_ARGUMENT"),
    };
    let body = match wire {
        Wire::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
        Wire::Gemini => json!({"error": {"code": status, "message": message, "status": code}}),
        Wire::Chat | Wire::Responses | Wire::Images => {
            json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
        }
    };
    Response::json(status, &body)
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

fn signature(thought: &str) -> String {
    BASE64_STANDARD.encode(format!("signed:{thought}"))
}

/// `value` with the fields of `changes` put in.
fn with(value: &Value, changes: Value) -> Value {
    let mut value = value.clone();
    if let (Value::Object(fields), Value::Object(changes)) = (&mut value, changes) {
        fields.extend(changes);
    }
    value
}
