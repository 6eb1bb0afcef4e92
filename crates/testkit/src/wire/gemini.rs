use serde_json::{Value, json};

use super::{Events, image, pieces, with};
use crate::Request;
use crate::reply::{Message, Stop};
use crate::request::items;
use crate::rules::Model;
use crate::signature::sign;

pub(super) fn whole(request: &Request, message: &Message, number: usize) -> Value {
    let (model, signature) = (request.model(), |thought: &str| sign(request, thought));
    let text = message.text.iter().map(|text| json!({"text": text}));
    let calls = (message.calls.iter())
        .map(|call| json!({"functionCall": {"name": call.name, "args": call.object()}}));
    let png =
        image(message).map(|data| json!({"inlineData": {"mimeType": "image/png", "data": data}}));
    let mut parts: Vec<Value> = text.chain(calls).chain(png).collect();
    // Gemini 3 signs every reply: on its first call, or else on its last part.
    let always = (Model::of(model).of_family("gemini") >= Some((3, 0))).then_some("");
    let first_call = parts.iter().position(|part| part.get("functionCall").is_some());
    let signed = first_call.or(parts.len().checked_sub(1));
    if let Some((at, thought)) = signed.zip(message.thinking.as_deref().or(always)) {
        parts[at]["thoughtSignature"] = json!(signature(thought));
    }
    if let Some(thought) = &message.thinking {
        parts.insert(0, json!({"text": thought, "thought": true}));
    }
    let stop = match message.stop {
        Stop::Done => "STOP",
        Stop::CutOff => "MAX_TOKENS",
        Stop::Refused(_) => "SAFETY",
    };
    json!({
        "candidates": [
            {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": stop},
        ],
        "modelVersion": model,
        "responseId": format!("response-{number}"),
        "usageMetadata": {
            "promptTokenCount": message.input_tokens,
            "candidatesTokenCount": message.output_tokens,
            "totalTokenCount": message.input_tokens + message.output_tokens,
        },
    })
}

pub(super) fn events(whole: &Value) -> Events {
    let candidate = &whole["candidates"][0];
    let holding = |part: Value| json!({"index": 0, "content": {"role": "model", "parts": [part]}});
    let (mut parts, mut last) = (Vec::new(), json!({"text": ""}));
    for part in items(&candidate["content"]["parts"]) {
        match (part.get("text"), part.get("thought")) {
            (Some(text), None) => {
                parts.extend(pieces(text).into_iter().map(|it| json!({"text": it})));
                // The signature of a text comes in the last event, with no words.
                last = with(part, json!({"text": ""}));
            }
            _ => parts.push(part.clone()),
        }
    }
    let usage = json!({"promptTokenCount": whole["usageMetadata"]["promptTokenCount"]});
    let event = |part| with(whole, json!({"candidates": [holding(part)], "usageMetadata": usage}));
    let end = with(&holding(last), json!({"finishReason": candidate["finishReason"]}));
    Events {
        words: parts.into_iter().map(event).collect(),
        ending: vec![with(whole, json!({"candidates": [end]}))],
    }
}
