//! OpenAI's Responses API, with nothing stored at OpenAI.

use serde_json::{Value, json};

use super::{
    Call, Growth, adopt, arguments_of, call, items, list, openai, text, unless_empty, user_parts,
};
use crate::{Message, Part, Piece, Said};

pub(super) fn body(call: &Call) -> Value {
    let Call { model, request, tuning, support, .. } = call;
    let cached = call.cached_messages().filter(|_| openai::places_breakpoints(call));
    let given = |role: &str, mut content: Vec<Value>, count: usize| {
        content.last_mut().filter(|_| cached == Some(count)).map(openai::mark_breakpoint);
        json!({"role": role, "content": content})
    };
    let system = request.system.iter().map(|it| vec![part(&Part::Text(it.clone()))]);
    let mut input: Vec<Value> = system.map(|content| given("system", content, 0)).collect();
    for (at, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => input.push(given("user", user_parts(parts, part), at + 1)),
            Message::Model(said) => input.extend(output_items(said)),
            Message::Results(results) => input.extend(results.iter().map(|it| {
                json!({"type": "function_call_output", "call_id": it.call_id, "output": it.text})
            })),
        }
    }
    // Left unsaid, a tool is strict, which makes every optional field required.
    let tools = request.tools.iter().map(|it| {
        json!({"type": "function", "name": it.name, "description": it.description, "parameters": it.schema, "strict": false})
    });
    let format = openai::format(call).map(|mut format| {
        format["type"] = "json_schema".into();
        json!({"format": format})
    });
    let mut body = json!({
        "model": model.name,
        "stream": call.is_streamed(),
        "store": false,
        "input": input,
        "tools": unless_empty(tools),
        "tool_choice": call.forces_call().then_some("required"),
        "reasoning": tuning.effort.map(|effort| json!({"effort": effort})),
        "include": (request.cache && !support.efforts.is_empty()).then_some(["reasoning.encrypted_content"]),
        "text": format,
        "max_output_tokens": call.output_tokens(),
        "temperature": tuning.temperature,
    });
    openai::add_cache_options(&mut body, call);
    body
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(image) => {
            json!({"type": "input_image", "detail": "auto", "image_url": image.sent().data_url()})
        }
    }
}

/// Without their ids, which would name items that are not stored.
fn output_items(said: &Said) -> impl Iterator<Item = Value> {
    let mut phase = None;
    said.0.iter().filter_map(move |piece| match piece {
        Piece::Signature(it) => Some(json!({"type": "reasoning", "summary": [], "encrypted_content": it})),
        Piece::Phase(name) => {
            phase = Some(name);
            None
        }
        Piece::Text(text) => {
            let mut message = json!({"type": "message", "role": "assistant", "content": text});
            phase.inspect(|it| message["phase"] = json!(it));
            Some(message)
        }
        Piece::Call(it) => Some(json!({
            "type": "function_call", "call_id": it.id, "name": it.name, "arguments": arguments_of(it).to_string(),
        })),
        _ => None,
    })
}

pub(super) fn absorb(whole: &mut Value, mut event: Value) -> Growth {
    match text(&event["type"]) {
        "response.output_item.done" => list(&mut whole["output"]).push(event["item"].take()),
        "response.completed" | "response.incomplete" => {
            let response = &mut event["response"];
            // Some servers do not repeat the items here.
            if items(&response["output"]).next().is_some() {
                adopt(whole, response, &["output"]);
            }
            adopt(whole, response, &["model", "usage", "incomplete_details"]);
            return Growth { bytes: 0, is_last: true };
        }
        _ => {}
    }
    Growth { bytes: text(&event["delta"]).len(), is_last: false }
}

pub(super) fn said(whole: &Value) -> Vec<Piece> {
    let joined =
        |parts: &Value, gap| items(parts).map(|it| text(&it["text"])).collect::<Vec<_>>().join(gap);
    let mut pieces = Vec::new();
    for item in items(&whole["output"]) {
        match text(&item["type"]) {
            "reasoning" => {
                pieces.extend(
                    item["encrypted_content"].as_str().map(|it| Piece::Signature(it.into())),
                );
                pieces.push(Piece::Reasoning(joined(&item["summary"], "\n\n")));
            }
            "message" => {
                pieces.extend(item["phase"].as_str().map(|it| Piece::Phase(it.into())));
                pieces.push(Piece::Text(joined(&item["content"], "")));
            }
            "function_call" => {
                pieces.push(call(text(&item["call_id"]), text(&item["name"]), &item["arguments"]))
            }
            _ => {}
        }
    }
    pieces
}
