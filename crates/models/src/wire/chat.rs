//! Chat completions, with what OpenRouter and other compatible servers add to them.

use serde_json::{Value, json};

use super::{
    Call, Growth, Output, adopt, append, arguments_of, call, drop_nulls, first, items, list,
    object, openai, text, unless_empty, user_parts,
};
use crate::{Effort, Message, Part, Piece, Provider, Said};

/// Marks thinking that came in the field `reasoning`. It goes back in the field that it came in,
/// since servers reject the other.
const REASONING_FIELD: &str = "reasoning_field";
/// Google's compatible API keeps a tool call's signature in this field of the call.
const EXTRA: &str = "extra_content";
/// OpenRouter takes a breakpoint only on text.
const AFTER_CACHED_IMAGE: &str = "(end of these images)";

pub(super) fn body(call: &Call) -> Value {
    let Call { model, request, tuning, support, .. } = call;
    let at_openrouter = model.provider == Provider::OpenRouter;
    let caches_claude = at_openrouter && openai::is_claude(call) && request.cache;
    let is_marked = caches_claude && request.repeated.is_some() || openai::places_breakpoints(call);
    let cached = call.cached_messages().filter(|_| is_marked);
    let given = |role: &str, mut content: Vec<Value>, count: usize| {
        if cached == Some(count) {
            mark_breakpoint(&mut content, caches_claude);
        } else if let [only] = &mut content[..]
            && only["type"] == "text"
        {
            // Some servers take a list only from a model that sees images.
            return json!({"role": role, "content": only["text"].take()});
        }
        json!({"role": role, "content": content})
    };
    let system = request.system.iter().map(|it| vec![part(&Part::Text(it.clone()))]);
    let mut messages: Vec<Value> = system.map(|content| given("system", content, 0)).collect();
    for (at, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(parts) => messages.push(given("user", user_parts(parts, part), at + 1)),
            Message::Model(said) => messages.push(assistant(said)),
            Message::Results(results) => {
                messages.extend(results.iter().map(
                    |it| json!({"role": "tool", "tool_call_id": it.call_id, "content": it.text}),
                ))
            }
        }
    }
    let tools = request.tools.iter().map(|it| {
        json!({"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.schema}})
    });
    // Some of OpenRouter's hosts reject a forced call from a model that thinks.
    let can_force =
        !(at_openrouter || openai::is_claude(call)) || tuning.effort == Some(Effort::None);
    let wants_counts = call.is_streamed() && !call.concessions.no_stream_options;
    let mut body = json!({
        "model": model.name,
        "stream": call.is_streamed(),
        "stream_options": wants_counts.then(|| json!({"include_usage": true})),
        "messages": messages,
        "tools": unless_empty(tools),
        "tool_choice": (call.forces_call() && can_force).then_some("required"),
        "response_format": openai::format(call).map(|it| json!({"type": "json_schema", "json_schema": it})),
        "temperature": tuning.temperature,
        "seed": tuning.seed,
        "modalities": (call.output == Output::Picture).then_some(["image", "text"]),
        "cache_control": (caches_claude && !is_marked).then(|| json!({"type": "ephemeral"})),
    });
    if at_openrouter {
        body["reasoning"] = json!(tuning.effort.map(|effort| json!({"effort": effort})));
    } else {
        body["reasoning_effort"] = json!(tuning.effort);
    }
    // OpenAI's reasoning models reject the older name, and many other servers know only that.
    let is_openais =
        !at_openrouter && (support.maker == Some(Provider::OpenAi) || support.responses);
    // A server that is not Ollama itself may have less room than Ollama would be given.
    let limit = call.output_tokens().filter(|_| model.provider != Provider::Ollama);
    body[if is_openais { "max_completion_tokens" } else { "max_tokens" }] = json!(limit);
    openai::add_cache_options(&mut body, call);
    body
}

fn mark_breakpoint(content: &mut Vec<Value>, is_claude: bool) {
    if is_claude && content.last().is_some_and(|it| it["type"] != "text") {
        content.push(json!({"type": "text", "text": AFTER_CACHED_IMAGE}));
    }
    match content.last_mut() {
        Some(last) if is_claude => last["cache_control"] = json!({"type": "ephemeral"}),
        Some(last) => openai::mark_breakpoint(last),
        None => {}
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => {
            json!({"type": "image_url", "image_url": {"url": image.sent().data_url()}})
        }
    }
}

fn assistant(said: &Said) -> Value {
    let (mut calls, mut details, mut extra) = (Vec::new(), Vec::new(), None);
    let (mut field, mut thought) = (Some("reasoning_content"), None);
    for piece in &said.0 {
        match piece {
            Piece::Call(it) => {
                let function = json!({"name": it.name, "arguments": arguments_of(it).to_string()});
                let mut call = json!({"id": it.id, "type": "function", "function": function, EXTRA: extra.take()});
                drop_nulls(&mut call);
                calls.push(call);
            }
            Piece::Reasoning(words) => thought = Some(words),
            Piece::Opaque(it) if it.get(EXTRA).is_some() => extra = it.get(EXTRA),
            Piece::Opaque(it) if it.get(REASONING_FIELD).is_some() => {
                field = it[REASONING_FIELD].as_str()
            }
            Piece::Opaque(detail) => details.push(detail.clone()),
            _ => {}
        }
    }
    let mut message = json!({"role": "assistant", "content": said.text()});
    if let (Some(field), Some(words), true) = (field, thought, details.is_empty()) {
        message[field] = json!(words);
    }
    message["tool_calls"] = json!(unless_empty(calls.into_iter()));
    message["reasoning_details"] = json!(unless_empty(details.into_iter()));
    drop_nulls(&mut message);
    message
}

pub(super) fn absorb(whole: &mut Value, mut event: Value) -> Growth {
    adopt(whole, &mut event, &["model", "usage"]);
    let Some(more) = event.pointer_mut("/choices/0") else { return Growth::default() };
    let choice = first(&mut whole["choices"]);
    adopt(choice, more, &["finish_reason"]);
    let (message, delta, mut bytes) = (object(&mut choice["message"]), &more["delta"], 0);
    for field in ["content", "refusal", "reasoning", "reasoning_content"] {
        if let Some(piece @ Value::String(_)) = delta.get(field) {
            bytes += append(&mut message[field], piece);
        }
    }
    // Mistral streams the content of its reasoning models as lists of parts.
    for part in items(&delta["content"]) {
        bytes += append(&mut message["content"], &part["text"]);
    }
    for piece in items(&delta["tool_calls"]) {
        bytes += absorb_call(list(&mut message["tool_calls"]), piece);
    }
    for piece in items(&delta["reasoning_details"]).filter(|it| it.is_object()) {
        absorb_detail(list(&mut message["reasoning_details"]), piece);
    }
    Growth { bytes, is_last: false }
}

/// Some servers give every call the same index or none, so a new id also starts a new call.
fn absorb_call(calls: &mut Vec<Value>, piece: &Value) -> usize {
    let id = text(&piece["id"]);
    let known = calls.iter().rposition(|it| it["index"] == piece["index"]);
    let at = known.filter(|at| id.is_empty() || calls[*at]["id"] == id).unwrap_or_else(|| {
        calls.push(json!({"index": piece["index"], "id": id, "function": {}}));
        calls.len() - 1
    });
    let (call, more) = (&mut calls[at], &piece["function"]);
    piece.get(EXTRA).inspect(|extra| call[EXTRA] = (*extra).clone());
    if !text(&more["name"]).is_empty() {
        call["function"]["name"] = more["name"].clone();
    }
    let arguments = &mut call["function"]["arguments"];
    if more["arguments"].is_object() {
        *arguments = more["arguments"].clone();
    }
    text(&more["name"]).len() + append(arguments, &more["arguments"])
}

/// OpenRouter streams one block of thinking as many, and its signature last.
fn absorb_detail(details: &mut Vec<Value>, piece: &Value) {
    let field = if piece["type"] == "reasoning.summary" { "summary" } else { "text" };
    let goes_on = |last: &&mut Value| {
        piece["type"] != "reasoning.encrypted"
            && (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
            && text(&last["signature"]).is_empty()
    };
    match details.last_mut().filter(goes_on) {
        Some(last) => {
            append(&mut last[field], &piece[field]);
            adopt(last, &mut piece.clone(), &["signature", "id", "format"]);
        }
        None => details.push(piece.clone()),
    }
}

pub(super) fn said(message: &Value) -> Vec<Piece> {
    let content = match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
        other => text(other).to_owned(),
    };
    let (inline, words) = split_thinking(&content);
    let named =
        ["reasoning_content", "reasoning"].into_iter().find(|it| !text(&message[it]).is_empty());
    let thought = named.map_or(inline, |field| text(&message[field]));
    let mut pieces = vec![Piece::Reasoning(thought.into())];
    if !thought.is_empty() && named != Some("reasoning_content") {
        pieces.push(Piece::Opaque(json!({REASONING_FIELD: named})));
    }
    pieces.extend(items(&message["reasoning_details"]).cloned().map(Piece::Opaque));
    pieces.push(Piece::Text(words.into()));
    for it in items(&message["tool_calls"]) {
        pieces.extend(
            it.get(EXTRA)
                .filter(|it| !it.is_null())
                .map(|extra| Piece::Opaque(json!({EXTRA: extra}))),
        );
        pieces.push(call(
            text(&it["id"]),
            text(&it["function"]["name"]),
            &it["function"]["arguments"],
        ));
    }
    pieces
}

/// Thinking that a server has left in the text, and the rest. A chat template may have written the
/// opening tag into the prompt, which leaves only the closing one, on a line of its own.
pub(super) fn split_thinking(content: &str) -> (&str, &str) {
    let opened = content.trim_start().strip_prefix("<think>");
    match opened.unwrap_or(content).split_once("</think>") {
        Some((thought, words)) if opened.is_some() => (thought.trim(), words.trim_start()),
        Some((thought, words))
            if !thought.contains("<think>") && (thought.is_empty() || thought.ends_with('\n')) =>
        {
            (thought.trim(), words.trim_start())
        }
        _ => ("", content),
    }
}
