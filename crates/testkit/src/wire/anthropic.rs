use serde_json::{Value, json};

use super::{Events, pieces, with};
use crate::Request;
use crate::reply::{Message, Stop};
use crate::signature::sign;

pub(super) fn whole(request: &Request, message: &Message, number: usize) -> Value {
    let (model, signature) = (request.model(), |thought: &str| sign(request, thought));
    let thinking = (message.thinking.iter())
        .map(|text| json!({"type": "thinking", "thinking": text, "signature": signature(text)}));
    let text = message.text.iter().map(|text| json!({"type": "text", "text": text}));
    let calls = message.calls.iter().enumerate().map(|(index, call)| {
        let id = format!("toolu_{number}_{index}");
        json!({"type": "tool_use", "id": id, "name": call.name, "input": call.object()})
    });
    let stop = match message.stop {
        Stop::Done if message.calls.is_empty() => "end_turn",
        Stop::Done => "tool_use",
        Stop::CutOff => "max_tokens",
        Stop::Refused(_) => "refusal",
    };
    let details = match message.stop {
        Stop::Refused(category) => {
            json!({"type": "refusal", "category": category, "explanation": null})
        }
        _ => Value::Null,
    };
    json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model,
        "content": thinking.chain(text).chain(calls).collect::<Vec<_>>(),
        "stop_reason": stop, "stop_details": details, "stop_sequence": null,
        "usage": {"input_tokens": message.input_tokens, "output_tokens": message.output_tokens},
    })
}

pub(super) fn events(whole: &Value) -> Events {
    let usage = with(&whole["usage"], json!({"output_tokens": 1}));
    let start = json!({"content": [], "stop_reason": null, "stop_details": null, "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": with(whole, start)})];
    for (index, block) in whole["content"].as_array().into_iter().flatten().enumerate() {
        let (blank, kind, field, text) = match block["type"].as_str() {
            Some("text") => (json!({"text": ""}), "text_delta", "text", block["text"].clone()),
            Some("thinking") => {
                let blank = json!({"thinking": "", "signature": ""});
                (blank, "thinking_delta", "thinking", block["thinking"].clone())
            }
            _ => (
                json!({"input": {}}),
                "input_json_delta",
                "partial_json",
                json!(block["input"].to_string()),
            ),
        };
        let signed =
            block.get("signature").map(|it| json!({"type": "signature_delta", "signature": it}));
        let deltas =
            pieces(&text).into_iter().map(|it| json!({"type": kind, field: it})).chain(signed);
        let event = |kind, fields| with(&json!({"type": kind, "index": index}), fields);
        events.push(event("content_block_start", json!({"content_block": with(block, blank)})));
        events.push(json!({"type": "ping"}));
        events.extend(deltas.map(|delta| event("content_block_delta", json!({"delta": delta}))));
        events.push(event("content_block_stop", json!({})));
    }
    let delta = json!({
        "stop_reason": whole["stop_reason"], "stop_details": whole["stop_details"], "stop_sequence": null,
    });
    let usage = json!({"output_tokens": whole["usage"]["output_tokens"]});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    Events::parted(events, |kind| kind == "content_block_delta")
}
