use serde_json::{Value, json};

use super::{image, signature};
use crate::reply::{Message, Stop};

pub(super) fn whole(model: &str, message: &Message, number: usize) -> Value {
    let text = message.text.iter().map(|text| json!({"text": text}));
    let calls = (message.calls.iter())
        .map(|call| json!({"functionCall": {"name": call.name, "args": call.object()}}));
    let png =
        image(message).map(|data| json!({"inlineData": {"mimeType": "image/png", "data": data}}));
    let mut parts: Vec<Value> = text.chain(calls).chain(png).collect();
    if let Some(thought) = &message.thinking {
        if let Some(last) = parts.last_mut() {
            last["thoughtSignature"] = json!(signature(thought));
        }
        parts.insert(0, json!({"text": thought, "thought": true}));
    }
    let stop = match message.stop {
        Stop::Done => "STOP",
        Stop::CutOff => "MAX_TOKENS",
        Stop::Refused => "SAFETY",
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
