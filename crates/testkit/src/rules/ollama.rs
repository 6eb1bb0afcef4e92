use super::{Ruling, refuse};
use crate::request::items;
use crate::{Request, Wire};

/// Tokens, unless a request to Ollama's own API sets another size.
const USUAL_CONTEXT: u64 = 4096;
const BYTES_PER_TOKEN: usize = 4;

fn is_too_long(request: &Request) -> bool {
    let tokens = (request.system().len() + request.text().len()) / BYTES_PER_TOKEN;
    tokens as u64 > request.body["options"]["num_ctx"].as_u64().unwrap_or(USUAL_CONTEXT)
}

pub(super) fn check(request: &Request) -> Ruling {
    let calls = items(&request.body["messages"]).flat_map(|it| items(&it["tool_calls"]));
    let mut arguments = calls.map(|call| &call["function"]["arguments"]);
    refuse(arguments.any(|it| !it.is_object()), "json: cannot unmarshal a tool call's arguments")?;
    refuse(
        request.body["truncate"] == false && is_too_long(request),
        "the input length exceeds the context length",
    )
}

/// Unless told not to, Ollama drops the oldest messages without a word. Says whether it did.
pub(crate) fn truncate(request: &mut Request) -> bool {
    let mut has_dropped = false;
    while request.wire == Wire::Ollama && is_too_long(request) {
        let Some(messages) = request.body["messages"].as_array_mut() else { break };
        let oldest = messages.iter().position(|it| it["role"] != "system");
        let Some(oldest) = oldest.filter(|at| at + 1 < messages.len()) else { break };
        messages.remove(oldest);
        has_dropped = true;
    }
    has_dropped
}
