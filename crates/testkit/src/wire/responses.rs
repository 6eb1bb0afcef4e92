use serde_json::{Value, json};

use super::{Events, pieces, with};
use crate::Request;
use crate::reply::{Message, Stop};
use crate::rules::Model;
use crate::signature::sign;

pub(super) fn whole(request: &Request, message: &Message, number: usize) -> Value {
    let (model, signature) = (request.model(), |thought: &str| sign(request, thought));
    let thinking = message.thinking.iter().map(|text| {
        json!({
            "type": "reasoning", "id": format!("rs_{number}"), "encrypted_content": signature(text),
            "summary": [{"type": "summary_text", "text": text}],
        })
    });
    let text = message.text.iter().map(|text| {
        let block = match message.stop {
            Stop::Refused(_) => json!({"type": "refusal", "refusal": text}),
            _ => json!({"type": "output_text", "text": text, "annotations": []}),
        };
        let mut item = json!({
            "type": "message", "id": format!("msg_{number}"), "role": "assistant",
            "status": "completed", "content": [block],
        });
        if Model::of(model).of_family("gpt") >= Some((5, 3)) {
            item["phase"] =
                json!(if message.calls.is_empty() { "final_answer" } else { "commentary" });
        }
        item
    });
    let calls = message.calls.iter().enumerate().map(|(index, call)| {
        let (kind, field) = if call.freeform {
            ("custom_tool_call", "input")
        } else {
            ("function_call", "arguments")
        };
        let mut item = json!({
            "type": kind, "id": format!("fc_{number}_{index}"), "status": "completed",
            "call_id": format!("call_{number}_{index}"), "name": call.name, field: call.arguments,
        });
        if let Some(namespace) = &call.namespace {
            item["namespace"] = json!(namespace);
        }
        item
    });
    let (status, details) = match message.stop {
        Stop::CutOff => ("incomplete", json!({"reason": "max_output_tokens"})),
        Stop::Done | Stop::Refused(_) => ("completed", Value::Null),
    };
    json!({
        "id": format!("resp_{number}"), "object": "response", "created_at": 0, "model": model,
        "status": status, "incomplete_details": details, "error": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "output": thinking.chain(text).chain(calls).collect::<Vec<_>>(),
        "usage": {
            "input_tokens": message.input_tokens, "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": message.output_tokens, "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": message.input_tokens + message.output_tokens,
        },
    })
}

pub(super) fn events(whole: &Value) -> Events {
    let start = with(whole, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events = vec![json!({"type": "response.created", "response": start})];
    for (index, item) in whole["output"].as_array().into_iter().flatten().enumerate() {
        let event = |kind, fields| with(&json!({"type": kind, "output_index": index}), fields);
        let (blank, kind, text) = match (item.pointer("/content/0/text"), item.get("arguments")) {
            (Some(text), _) => (json!({"content": []}), "response.output_text.delta", text),
            (_, Some(text)) => {
                (json!({"arguments": ""}), "response.function_call_arguments.delta", text)
            }
            _ => (json!({}), "", &Value::Null),
        };
        events.push(event("response.output_item.added", json!({"item": with(item, blank)})));
        events.extend(pieces(text).into_iter().map(|piece| {
            event(kind, json!({"item_id": item["id"], "content_index": 0, "delta": piece}))
        }));
        events.push(event("response.output_item.done", json!({"item": item})));
    }
    let status = whole["status"].as_str().unwrap_or_default();
    events.push(json!({"type": format!("response.{status}"), "response": whole}));
    let numbered = events.iter().enumerate();
    let numbered = numbered.map(|(number, event)| with(event, json!({"sequence_number": number})));
    Events::parted(numbered.collect(), |kind| kind.ends_with(".delta"))
}
