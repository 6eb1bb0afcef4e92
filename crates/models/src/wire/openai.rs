//! What OpenAI's two APIs share.

use serde_json::{Value, json};
use veri_kernel::Digest;

use super::{Call, strict};
use crate::Provider;

/// The fields that describe the schema of the reply.
pub(super) fn format(call: &Call) -> Option<Value> {
    let schema = call.schema()?;
    let strict = strict::for_openai(schema);
    // OpenRouter hands the schema on to Anthropic as it is.
    let narrowed = match &strict {
        Some(schema) if is_claude(call) => strict::for_anthropic(schema),
        strict => strict.clone(),
    };
    Some(
        json!({"name": "reply", "strict": strict.is_some(), "schema": narrowed.as_ref().unwrap_or(schema)}),
    )
}

pub(super) fn is_claude(call: &Call) -> bool {
    call.model.name.starts_with("anthropic/") || call.support.maker == Some(Provider::Anthropic)
}

/// Whether the request says what to cache. Left to itself, a model that charges for writing the
/// cache writes each whole request, though no later one may start with it.
pub(super) fn places_breakpoints(call: &Call) -> bool {
    call.support.cache_breakpoints
        && !call.concessions.no_cache_options
        && (!call.request.cache || call.request.repeated.is_some())
}

pub(super) fn mark_breakpoint(part: &mut Value) {
    part["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
}

pub(super) fn add_cache_options(body: &mut Value, call: &Call) {
    let is_openais =
        call.model.provider == Provider::OpenAi && call.support.maker == Some(Provider::OpenAi);
    if call.request.cache && is_openais && !call.concessions.no_cache_options {
        let system = call.request.system.as_deref().unwrap_or_default();
        body["prompt_cache_key"] = Digest::of(system).to_string().into();
    }
    if places_breakpoints(call) {
        body["prompt_cache_options"] = json!({"mode": "explicit"});
    }
}
