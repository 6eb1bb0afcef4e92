use serde_json::{Value, json};

use super::{image, signature, with};
use crate::reply::{Message, Stop};

pub(super) fn whole(model: &str, message: &Message, number: usize) -> Value {
    let mut said = json!({"role": "assistant", "content": message.text, "refusal": null});
    if message.stop == Stop::Refused {
        said["refusal"] = said["content"].take();
    }
    if !message.calls.is_empty() {
        let calls = message.calls.iter().enumerate().map(|(index, call)| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            json!({"id": format!("call_{number}_{index}"), "type": "function", "function": function})
        });
        said["tool_calls"] = calls.collect();
    }
    // Reasoning, images and cost are OpenRouter's additions to the format.
    if let Some(text) = &message.thinking {
        said["reasoning"] = json!(text);
        said["reasoning_details"] =
            json!([{"type": "reasoning.text", "text": text, "signature": signature(text)}]);
    }
    if let Some(png) = image(message) {
        let url = format!("data:image/png;base64,{png}");
        said["images"] = json!([{"type": "image_url", "image_url": {"url": url}}]);
    }
    let mut usage = json!({
        "prompt_tokens": message.input_tokens,
        "completion_tokens": message.output_tokens,
        "total_tokens": message.input_tokens + message.output_tokens,
    });
    if let Some(dollars) = message.cost {
        usage["cost"] = json!(dollars);
    }
    let stop = match message.stop {
        Stop::CutOff => "length",
        Stop::Done if !message.calls.is_empty() => "tool_calls",
        Stop::Done | Stop::Refused => "stop",
    };
    json!({
        "id": format!("chatcmpl-{number}"), "object": "chat.completion", "created": 0,
        "model": model, "usage": usage,
        "choices": [{"index": 0, "message": said, "finish_reason": stop}],
    })
}

pub(super) fn events(whole: &Value) -> Vec<Value> {
    let choice = &whole["choices"][0];
    let mut delta = choice["message"].clone();
    let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
    for (index, call) in calls.into_iter().flatten().enumerate() {
        call["index"] = json!(index);
    }
    let chunk = |delta: Value, stop: &Value, usage: &Value| {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": stop}]);
        with(whole, json!({"object": "chat.completion.chunk", "choices": choices, "usage": usage}))
    };
    vec![
        chunk(delta, &Value::Null, &Value::Null),
        chunk(json!({}), &choice["finish_reason"], &whole["usage"]),
    ]
}
