use serde_json::{Value, json};

use super::{signature, with};
use crate::reply::{Message, Stop};

pub(super) fn whole(model: &str, message: &Message, number: usize) -> Value {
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
        Stop::Refused => "refusal",
    };
    json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model,
        "content": thinking.chain(text).chain(calls).collect::<Vec<_>>(),
        "stop_reason": stop, "stop_sequence": null,
        "usage": {"input_tokens": message.input_tokens, "output_tokens": message.output_tokens},
    })
}

pub(super) fn events(whole: &Value) -> Vec<Value> {
    let start = with(whole, json!({"content": [], "stop_reason": null}));
    let mut events = vec![json!({"type": "message_start", "message": start})];
    for (index, block) in whole["content"].as_array().into_iter().flatten().enumerate() {
        let (blank, deltas) = match block["type"].as_str() {
            Some("text") => {
                (json!({"text": ""}), vec![json!({"type": "text_delta", "text": block["text"]})])
            }
            Some("thinking") => {
                let text = json!({"type": "thinking_delta", "thinking": block["thinking"]});
                let signed = json!({"type": "signature_delta", "signature": block["signature"]});
                (json!({"thinking": "", "signature": ""}), vec![text, signed])
            }
            _ => {
                let input = block["input"].to_string();
                let delta = json!({"type": "input_json_delta", "partial_json": input});
                (json!({"input": {}}), vec![delta])
            }
        };
        let event = |kind, fields| with(&json!({"type": kind, "index": index}), fields);
        events.push(event("content_block_start", json!({"content_block": with(block, blank)})));
        events.extend(deltas.iter().map(|d| event("content_block_delta", json!({"delta": d}))));
        events.push(event("content_block_stop", json!({})));
    }
    let delta = json!({"stop_reason": whole["stop_reason"], "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": whole["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}
