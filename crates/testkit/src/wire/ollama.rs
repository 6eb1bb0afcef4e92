use serde_json::{Value, json};

use super::{Events, pieces, with};
use crate::reply::{Message, Stop};

pub(super) fn whole(model: &str, message: &Message, number: usize) -> Value {
    let mut said = json!({"role": "assistant", "content": message.text.as_deref().unwrap_or("")});
    message.thinking.as_ref().inspect(|text| said["thinking"] = json!(text));
    if !message.calls.is_empty() {
        let calls = message.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({"index": index, "name": call.name, "arguments": call.object()});
            json!({"id": format!("call_{number}_{index}"), "function": function})
        });
        said["tool_calls"] = calls.collect();
    }
    json!({
        "model": model, "message": said, "done": true,
        "done_reason": if message.stop == Stop::CutOff { "length" } else { "stop" },
        "prompt_eval_count": message.input_tokens, "eval_count": message.output_tokens,
    })
}

pub(super) fn events(whole: &Value) -> Events {
    let (said, blank) = (&whole["message"], json!({"role": "assistant", "content": ""}));
    let words = ["thinking", "content"]
        .into_iter()
        .flat_map(|field| pieces(&said[field]).into_iter().map(move |piece| json!({field: piece})));
    let calls = said.get("tool_calls").map(|calls| json!({"tool_calls": calls}));
    let line =
        |more| json!({"model": whole["model"], "message": with(&blank, more), "done": false});
    let words = words.chain(calls).map(line).collect();
    Events { words, ending: vec![with(whole, json!({"message": blank}))] }
}

/// What `/api/show` says of every model.
pub(crate) fn about() -> Value {
    json!({
        "capabilities": ["completion", "tools", "vision", "thinking"],
        "model_info": {"general.architecture": "llama", "llama.context_length": 131_072},
    })
}
