//! Google's `generateContent`.

use serde_json::{Value, json};

use super::{
    Call, Growth, OWN_ID, Output, adopt, append, arguments_of, call, drop_nulls, first, items,
    list, object, text, tool_name, unless_empty, user_parts,
};
use crate::support::Thinking;
use crate::{Effort, Message, Part, Piece, Said};

const SIGNATURE: &str = "thoughtSignature";
/// What Google documents for a tool call whose signature is not to be had.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(call: &Call) -> Value {
    let Call { request, tuning, support, .. } = call;
    let contents = request.messages.iter().enumerate().map(|(at, message)| match message {
        Message::User(parts) => json!({"role": "user", "parts": user_parts(parts, part)}),
        Message::Model(said) => json!({"role": "model", "parts": model_parts(said, support.signs_calls)}),
        Message::Results(results) => {
            let parts = results.iter().map(|it| {
                let name = tool_name(&request.messages[..at], &it.call_id);
                let mut response = json!({"id": googles_id(&it.call_id), "name": name, "response": {"output": it.text}});
                drop_nulls(&mut response);
                json!({"functionResponse": response})
            });
            json!({"role": "user", "parts": parts.collect::<Vec<_>>()})
        }
    });
    let thinking = tuning.effort.map(|effort| match (support.thinking, effort) {
        (Thinking::Budget, _) | (_, Effort::None) => json!({"thinkingBudget": tuning.budget()}),
        // A model of which nothing is known may lack the highest levels.
        _ if support.context.is_none() => {
            json!({"thinkingLevel": effort.min(Effort::High).as_str().to_uppercase()})
        }
        _ => json!({"thinkingLevel": effort.as_str().to_uppercase()}),
    });
    let mut config = json!({
        "thinkingConfig": thinking,
        "maxOutputTokens": call.output_tokens(),
        "temperature": tuning.temperature,
        "seed": tuning.seed,
        "responseMimeType": call.schema().map(|_| "application/json"),
        "responseJsonSchema": call.schema(),
        "responseModalities": (call.output == Output::Picture).then_some(["TEXT", "IMAGE"]),
    });
    drop_nulls(&mut config);
    let tools = (request.tools.iter())
        .map(|it| json!({"name": it.name, "description": it.description, "parametersJsonSchema": it.schema}));
    json!({
        "systemInstruction": request.system.as_ref().map(|it| json!({"parts": [{"text": it}]})),
        "contents": contents.collect::<Vec<_>>(),
        "tools": unless_empty(tools).map(|it| json!([{"functionDeclarations": it}])),
        "toolConfig": call.forces_call().then(|| json!({"functionCallingConfig": {"mode": "ANY"}})),
        "generationConfig": config,
        "continuationToken": call.continuation,
    })
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::Image(it) => {
            json!({"inlineData": {"mimeType": it.sent().media_type(), "data": it.sent().base64()}})
        }
    }
}

/// Absent for an id that Google did not give. Stored runs have such ids as `call#NAME#N`.
fn googles_id(id: &str) -> Option<&str> {
    Some(id).filter(|id| !id.starts_with(OWN_ID) && !id.starts_with("call#"))
}

/// A signature belongs to the part that follows it.
fn model_parts(said: &Said, signs_calls: bool) -> Vec<Value> {
    let (mut parts, mut signature) = (Vec::new(), None);
    let mut fallback = signs_calls.then_some(NO_SIGNATURE);
    for piece in &said.0 {
        let mut part = match piece {
            Piece::Signature(it) => {
                signature = Some(it.as_str());
                continue;
            }
            Piece::Text(text) => json!({"text": text, SIGNATURE: signature.take()}),
            Piece::Call(it) => {
                let mut call =
                    json!({"id": googles_id(&it.id), "name": it.name, "args": arguments_of(it)});
                drop_nulls(&mut call);
                json!({"functionCall": call, SIGNATURE: signature.take().or(fallback.take())})
            }
            _ => continue,
        };
        fallback = fallback.filter(|_| part.get("functionCall").is_none());
        drop_nulls(&mut part);
        parts.push(part);
    }
    parts
}

pub(super) fn absorb(whole: &mut Value, mut event: Value) -> Growth {
    adopt(whole, &mut event, &["modelVersion", "usageMetadata", "promptFeedback"]);
    let Some(more) = event.pointer_mut("/candidates/0") else { return Growth::default() };
    let candidate = first(&mut whole["candidates"]);
    adopt(candidate, more, &["finishReason", "continuationToken"]);
    let (parts, mut bytes) = (list(&mut object(&mut candidate["content"])["parts"]), 0);
    for piece in items(&more["content"]["parts"]) {
        let goes_on = |last: &&mut Value| {
            last["text"].is_string()
                && piece["text"].is_string()
                && last["thought"] == piece["thought"]
        };
        match parts.last_mut().filter(goes_on) {
            Some(last) => {
                bytes += append(&mut last["text"], &piece["text"]);
                // The signature of a text comes at its end.
                piece.get(SIGNATURE).inspect(|it| last[SIGNATURE] = (*it).clone());
            }
            None => {
                bytes += text(&piece["text"]).len()
                    + piece.get("functionCall").map_or(0, |it| it.to_string().len());
                parts.push(piece.clone());
            }
        }
    }
    Growth { bytes, is_last: false }
}

/// The token to go on with, if Google paused the reply.
pub(crate) fn continuation(whole: &Value) -> Option<&str> {
    let candidate = &whole["candidates"][0];
    candidate["continuationToken"].as_str().filter(|_| candidate["finishReason"] == "CONTINUATION")
}

pub(super) fn said(whole: &Value) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for part in items(&whole["candidates"][0]["content"]["parts"]) {
        pieces.extend(part[SIGNATURE].as_str().map(|it| Piece::Signature(it.into())));
        pieces.push(match part.get("functionCall") {
            Some(it) => call(text(&it["id"]), text(&it["name"]), &it["args"]),
            None if part["thought"] == true => Piece::Reasoning(text(&part["text"]).into()),
            None => Piece::Text(text(&part["text"]).into()),
        });
    }
    pieces
}
