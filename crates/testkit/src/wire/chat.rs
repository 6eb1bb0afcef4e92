use serde_json::{Value, json};

use super::{Events, image, pieces, with};
use crate::Request;
use crate::reply::{Message, Stop};
use crate::request::items;
use crate::signature::sign;

pub(super) fn whole(request: &Request, message: &Message, number: usize) -> Value {
    let (model, signature) = (request.model(), |thought: &str| sign(request, thought));
    let mut said = json!({"role": "assistant", "content": message.text, "refusal": null});
    if let Stop::Refused(_) = message.stop {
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
        Stop::Done | Stop::Refused(_) => "stop",
    };
    json!({
        "id": format!("chatcmpl-{number}"), "object": "chat.completion", "created": 0,
        "model": model, "usage": usage,
        "choices": [{"index": 0, "message": said, "finish_reason": stop}],
    })
}

pub(super) fn events(request: &Request, whole: &Value) -> Events {
    let (choice, mut deltas) = (&whole["choices"][0], vec![json!({"role": "assistant"})]);
    let said = &choice["message"];
    for detail in items(&said["reasoning_details"]) {
        let more = |fields| json!([with(&json!({"type": detail["type"], "index": 0}), fields)]);
        let words = pieces(&detail["text"]).into_iter();
        deltas
            .extend(words.map(
                |it| json!({"reasoning": it, "reasoning_details": more(json!({"text": it}))}),
            ));
        deltas.push(json!({"reasoning_details": more(json!({"signature": detail["signature"]}))}));
    }
    for field in ["content", "refusal"] {
        deltas.extend(pieces(&said[field]).into_iter().map(|it| json!({field: it})));
    }
    for (index, call) in items(&said["tool_calls"]).enumerate() {
        let function = json!({"name": call["function"]["name"], "arguments": ""});
        let first = with(call, json!({"index": index, "function": function}));
        let rest = (pieces(&call["function"]["arguments"]).into_iter())
            .map(|it| json!({"index": index, "function": {"arguments": it}}));
        deltas.extend([first].into_iter().chain(rest).map(|it| json!({"tool_calls": [it]})));
    }
    let chunk = |choices: Value, usage: &Value| {
        json!({
            "id": whole["id"], "object": "chat.completion.chunk", "created": 0, "model": whole["model"],
            "choices": choices, "usage": usage,
        })
    };
    let step = |delta: Value, stop: &Value| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": stop}]), &Value::Null)
    };
    let mut ending = vec![step(json!({}), &choice["finish_reason"])];
    if request.body["stream_options"]["include_usage"] == true || request.is_to_openrouter() {
        ending.push(chunk(json!([]), &whole["usage"]));
    }
    ending.push(json!("[DONE]"));
    Events { words: deltas.into_iter().map(|it| step(it, &Value::Null)).collect(), ending }
}
