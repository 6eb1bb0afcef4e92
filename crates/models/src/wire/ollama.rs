//! Ollama's own chat API.

use serde_json::{Value, json};

use super::chat::split_thinking;
use super::{
    Call, Growth, adopt, append, arguments_of, call, drop_nulls, items, list, object, text,
    tool_name, unless_empty, user_parts,
};
use crate::{Effort, Message, Part, Piece, Said};

pub(super) fn body(call: &Call) -> Value {
    let Call { model, request, tuning, support, .. } = call;
    let mut messages: Vec<Value> =
        request.system.iter().map(|it| json!({"role": "system", "content": it})).collect();
    for (at, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => messages.extend(user_parts(parts, part)),
            Message::Model(said) => messages.push(assistant(said)),
            Message::Results(results) => messages.extend(results.iter().map(|it| {
                let name = tool_name(&request.messages[..at], &it.call_id);
                json!({"role": "tool", "tool_call_id": it.call_id, "tool_name": name, "content": it.text})
            })),
        }
    }
    let tools = request.tools.iter().map(|it| {
        json!({"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.schema}})
    });
    let mut options = json!({
        "num_ctx": support.context, "num_predict": tuning.output, "temperature": tuning.temperature, "seed": tuning.seed,
    });
    drop_nulls(&mut options);
    let think = tuning.effort.map(|effort| match effort {
        Effort::None => json!(false),
        _ if call.concessions.no_thinking_levels => json!(true),
        level => json!(level),
    });
    json!({
        "model": model.name,
        "stream": call.is_streamed(),
        "messages": messages,
        "tools": unless_empty(tools),
        "format": call.schema(),
        "think": think,
        "options": options,
        // Either would drop the start of a long conversation, the task first, without a word.
        "truncate": false,
        "shift": false,
    })
}

/// One message for each part, since a message's images all come before its text.
fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"role": "user", "content": text}),
        Part::Image(image) => {
            json!({"role": "user", "content": "", "images": [image.sent().base64()]})
        }
    }
}

fn assistant(said: &Said) -> Value {
    let calls = said.calls().map(
        |it| json!({"id": it.id, "function": {"name": it.name, "arguments": arguments_of(it)}}),
    );
    let thought = said
        .0
        .iter()
        .find_map(|it| if let Piece::Reasoning(words) = it { Some(words) } else { None });
    let mut message = json!({"role": "assistant", "content": said.text(), "thinking": thought, "tool_calls": unless_empty(calls)});
    drop_nulls(&mut message);
    message
}

pub(super) fn absorb(whole: &mut Value, mut event: Value) -> Growth {
    adopt(whole, &mut event, &["model", "done_reason", "prompt_eval_count", "eval_count"]);
    let (message, more) = (object(&mut whole["message"]), &event["message"]);
    let mut bytes = append(&mut message["content"], &more["content"]);
    bytes += append(&mut message["thinking"], &more["thinking"]);
    for call in items(&more["tool_calls"]) {
        bytes += call.to_string().len();
        list(&mut message["tool_calls"]).push(call.clone());
    }
    Growth { bytes, is_last: event["done"] == true }
}

pub(super) fn said(whole: &Value) -> Vec<Piece> {
    let message = &whole["message"];
    let (inline, words) = split_thinking(text(&message["content"]));
    let thought = [text(&message["thinking"]), inline].concat();
    let calls = items(&message["tool_calls"]).map(|it| {
        call(text(&it["id"]), text(&it["function"]["name"]), &it["function"]["arguments"])
    });
    [Piece::Reasoning(thought), Piece::Text(words.into())].into_iter().chain(calls).collect()
}
