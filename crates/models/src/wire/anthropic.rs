//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{
    Call, Growth, adopt, append, arguments_of, call, drop_nulls, items, list, object, strict, text,
    unless_empty, user_parts,
};
use crate::support::Thinking;
use crate::{Effort, Message, Part, Piece, Said};

/// Where a tool call's arguments gather, until they are whole.
const PARTIAL: &str = "partial_json";

pub(super) fn body(call: &Call) -> Value {
    let Call { model, request, tuning, support, .. } = call;
    let breakpoint = json!({"type": "ephemeral"});
    let mut system =
        unless_empty(request.system.iter().map(|it| json!({"type": "text", "text": it})));
    let mut messages: Vec<Value> = request.messages.iter().map(message).collect();
    if let Some(count) = call.cached_messages() {
        // The first outlives the dropping of old turns; the last serves the very next turn.
        let last = messages[..count].last_mut().and_then(|it| list(&mut it["content"]).last_mut());
        for block in system.iter_mut().flatten().chain(last) {
            block["cache_control"] = breakpoint.clone();
        }
    }
    let (thinking, effort) = match (tuning.effort, support.thinking) {
        (None, _) => (None, None),
        (Some(Effort::None), _) => (support.thinks.then(|| json!({"type": "disabled"})), None),
        (effort, Thinking::Adaptive) => (Some(json!({"type": "adaptive"})), effort),
        // Other makers' servers that speak this API know the older form.
        (_, Thinking::Budget | Thinking::Level) => {
            (Some(json!({"type": "enabled", "budget_tokens": tuning.budget()})), None)
        }
    };
    let schema = call.schema().and_then(strict::for_anthropic);
    let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
    let has_config = effort.is_some() || format.is_some();
    let mut config = json!({"effort": effort, "format": format});
    drop_nulls(&mut config);
    let tools = (request.tools.iter()).map(
        |it| json!({"name": it.name, "description": it.description, "input_schema": it.schema}),
    );
    json!({
        "model": model.name,
        "max_tokens": tuning.output,
        "stream": call.is_streamed(),
        "system": system,
        "messages": messages,
        "tools": unless_empty(tools),
        // A model that thinks cannot be forced.
        "tool_choice": (call.forces_call() && !call.thinks()).then(|| json!({"type": "any"})),
        "thinking": thinking,
        "output_config": has_config.then_some(config),
        "temperature": tuning.temperature,
    })
}

fn message(message: &Message) -> Value {
    let (role, content) = match message {
        Message::User(parts) => ("user", user_parts(parts, part)),
        Message::Model(said) => ("assistant", blocks(said)),
        Message::Results(results) => {
            let results = results.iter().map(|result| {
                json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.text})
            });
            ("user", results.collect())
        }
    };
    json!({"role": role, "content": content})
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => {
            let (kind, data) = (image.sent().media_type(), image.sent().base64());
            json!({"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}})
        }
    }
}

fn blocks(said: &Said) -> Vec<Value> {
    let blocks = said.0.iter().enumerate().filter_map(|(at, piece)| match piece {
        Piece::Text(text) => Some(json!({"type": "text", "text": text})),
        Piece::Call(it) => Some(
            json!({"type": "tool_use", "id": it.id, "name": it.name, "input": arguments_of(it)}),
        ),
        // Its thinking follows it, unless the provider withheld the words.
        Piece::Signature(signature) => {
            let words =
                if let Some(Piece::Reasoning(words)) = said.0.get(at + 1) { words } else { "" };
            Some(json!({"type": "thinking", "thinking": words, "signature": signature}))
        }
        Piece::Opaque(block) if block["type"].is_string() => Some(block.clone()),
        _ => None,
    });
    blocks.collect()
}

pub(super) fn absorb(whole: &mut Value, mut event: Value) -> Growth {
    let mut growth = Growth::default();
    match text(&event["type"]) {
        "message_start" => adopt(whole, &mut event["message"], &["model", "usage"]),
        "content_block_start" => list(&mut whole["content"]).push(event["content_block"].take()),
        "content_block_delta" => {
            let index = event["index"].as_u64().and_then(|it| usize::try_from(it).ok());
            if let Some(block) = index.and_then(|index| list(&mut whole["content"]).get_mut(index))
            {
                for field in ["text", "thinking", "signature", PARTIAL] {
                    if let Some(piece) = event["delta"].get(field) {
                        let bytes = append(&mut object(block)[field], piece);
                        growth.bytes += if field == "signature" { 0 } else { bytes };
                    }
                }
            }
        }
        "message_delta" => {
            adopt(whole, &mut event["delta"], &["stop_reason", "stop_details"]);
            let counts = [
                "input_tokens",
                "output_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ];
            adopt(&mut whole["usage"], &mut event["usage"], &counts);
        }
        "message_stop" => growth.is_last = true,
        _ => {}
    }
    growth
}

pub(super) fn said(whole: &Value) -> Vec<Piece> {
    let pieces = items(&whole["content"]).flat_map(|block| match text(&block["type"]) {
        "text" => vec![Piece::Text(text(&block["text"]).into())],
        "thinking" => vec![
            Piece::Signature(text(&block["signature"]).into()),
            Piece::Reasoning(text(&block["thinking"]).into()),
        ],
        "tool_use" => {
            let arguments = block.get(PARTIAL).filter(|it| *it != "").unwrap_or(&block["input"]);
            vec![call(text(&block["id"]), text(&block["name"]), arguments)]
        }
        _ => vec![Piece::Opaque(block.clone())],
    });
    pieces.collect()
}
