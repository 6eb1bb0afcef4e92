//! Translates to and from the client library, and makes up for what it leaves out.

use genai::adapter::AdapterKind;
use genai::chat::{
    self as lib, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ContentPart,
    JsonSpec, ReasoningEffort, StopReason, ToolChoice,
};
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use veri_kernel::Digest;

use crate::endpoint::{Api, Endpoint};
use crate::{Effort, Flaw, Message, ModelSpec, Part, Piece, Provider, Request, Said, ToolCall};

pub(crate) fn target(model: &ModelSpec, endpoint: &Endpoint) -> ServiceTarget {
    let adapter = match endpoint.api {
        Api::Anthropic => AdapterKind::Anthropic,
        Api::Chat if model.provider == Provider::OpenRouter => AdapterKind::OpenRouter,
        // Also for Ollama: the adapter for its own format parts images from their labels.
        Api::Chat => AdapterKind::OpenAI,
        Api::Gemini => AdapterKind::Gemini,
        Api::Responses => AdapterKind::OpenAIResp,
    };
    ServiceTarget {
        endpoint: genai::resolver::Endpoint::from_owned(endpoint.base.as_str()),
        auth: AuthData::from_single(&endpoint.key),
        model: ModelIden::new(adapter, model.name.clone()),
    }
}

pub(crate) fn request(request: &Request, api: Api) -> ChatRequest {
    let system = request.system.iter().map(ChatMessage::system);
    let mut messages: Vec<ChatMessage> =
        system.chain(request.messages.iter().map(message)).collect();
    if request.cache && api == Api::Anthropic {
        // The first outlives the dropping of old turns; the last serves the very next turn.
        let once = request.repeated.map_or(0, |count| request.messages.len().saturating_sub(count));
        for index in [0, messages.len().saturating_sub(1 + once)] {
            if let Some(message) = messages.get_mut(index) {
                message.options = Some(CacheControl::Ephemeral.into());
            }
        }
    }
    let tools = request.tools.iter().map(|tool| {
        let spec = lib::Tool::new(tool.name.clone()).with_description(&tool.description);
        // Left unsaid, the Responses API is strict, which makes every optional field required.
        lib::Tool { strict: (api == Api::Responses).then_some(false), ..spec }
            .with_schema(tool.schema.clone())
    });
    let chat = ChatRequest::new(messages);
    if request.tools.is_empty() { chat } else { chat.with_tools(tools) }
}

fn message(message: &Message) -> ChatMessage {
    match message {
        Message::User(parts) => ChatMessage::user(parts.iter().map(part).collect::<Vec<_>>()),
        Message::Model(said) => {
            ChatMessage::assistant(said.0.iter().map(piece).collect::<Vec<_>>())
        }
        Message::Results(results) => {
            let result = |it: &crate::ToolResult| lib::ToolResponse::new(&it.call_id, &it.text);
            results.iter().map(result).collect::<Vec<_>>().into()
        }
    }
}

fn part(part: &Part) -> ContentPart {
    match part {
        Part::Text(text) => ContentPart::from_text(text),
        Part::Image(image) => {
            ContentPart::from_binary_base64(image.sent().media_type(), image.sent().base64(), None)
        }
    }
}

fn piece(piece: &Piece) -> ContentPart {
    match piece.clone() {
        Piece::Text(text) => ContentPart::Text(text),
        Piece::Reasoning(text) => ContentPart::ReasoningContent(text),
        Piece::Signature(signature) => ContentPart::ThoughtSignature(signature),
        Piece::Opaque(data) => ContentPart::from_custom(data, None),
        Piece::Call(ToolCall { id, name, arguments }) => ContentPart::ToolCall(lib::ToolCall {
            call_id: id,
            fn_name: name,
            // Servers reject a conversation in which a call's arguments are no object.
            fn_arguments: if arguments.is_object() { arguments } else { json!({}) },
            thought_signatures: None,
        }),
    }
}

pub(crate) fn options(
    request: &Request,
    model: &ModelSpec,
    api: Api,
    effort: Option<Effort>,
) -> ChatOptions {
    let reasoning_effort = match effort {
        Some(Effort::None) if api == Api::Gemini => Some(ReasoningEffort::Budget(0)),
        Some(Effort::None) => Some(ReasoningEffort::Zero),
        Some(Effort::Minimal) => Some(ReasoningEffort::Minimal),
        Some(Effort::Low) => Some(ReasoningEffort::Low),
        Some(Effort::Medium) => Some(ReasoningEffort::Medium),
        Some(Effort::High) => Some(ReasoningEffort::High),
        Some(Effort::ExtraHigh) => Some(ReasoningEffort::XHigh),
        Some(Effort::Max) => Some(ReasoningEffort::Max),
        // Given no effort, the library cuts one from the end of the name, and `qwen3-max` becomes
        // `qwen3`. Each of these values stops that, and sends nothing.
        None if ReasoningEffort::from_model_name(&model.name).0.is_none() => None,
        None if matches!(api, Api::Chat | Api::Responses) => Some(ReasoningEffort::Budget(0)),
        None => Some(ReasoningEffort::Zero),
    };
    let named = |starts: &[&str]| starts.iter().any(|start| model.name.starts_with(start));
    let extra_body = match api {
        // Nothing is stored at OpenAI, so reasoning has to travel with the conversation.
        Api::Responses if request.cache && !named(&["gpt-3", "gpt-4", "chatgpt"]) => {
            Some(json!({"include": ["reasoning.encrypted_content"]}))
        }
        Api::Chat if request.cache && model.provider == Provider::OpenRouter => {
            named(&["anthropic/"]).then(|| json!({"cache_control": {"type": "ephemeral"}}))
        }
        _ => None,
    };
    // Without a key the library turns automatic caching off for OpenAI's newer models.
    let is_openai = api == Api::Responses || model.provider == Provider::OpenAi && named(&["gpt-"]);
    let cache_key = || Digest::of(request.system.as_deref().unwrap_or_default()).to_string();
    // Anthropic rejects a forced call from a model that thinks, and so do some hosts of OpenRouter.
    let can_force = match model.provider {
        Provider::Anthropic | Provider::OpenRouter => effort == Some(Effort::None),
        Provider::Google | Provider::Ollama | Provider::OpenAi => true,
    };
    ChatOptions {
        tool_choice: (request.must_call && can_force).then_some(ToolChoice::Required),
        reasoning_effort,
        extra_body,
        prompt_cache_key: (request.cache && is_openai).then(cache_key),
        response_format: request.schema.clone().map(|schema| JsonSpec::new("reply", schema).into()),
        capture_raw_body: Some(true),
        normalize_reasoning_content: Some(true),
        ..ChatOptions::default()
    }
}

/// What the body says is wrong with the reply as a whole. The library drops refusals, and reads
/// nothing at all of a reply that was cut off in the middle of a tool call.
pub(crate) fn flaw(body: &Value) -> Option<Flaw> {
    let text = |pointer: &&str| body.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
    let blocks = items(&body["output"]).flat_map(|item| items(&item["content"]));
    let refusal =
        ["/choices/0/message/refusal", "/promptFeedback/blockReason"].iter().find_map(text);
    if let Some(words) = refusal.or(blocks.filter_map(|block| block["refusal"].as_str()).next()) {
        return Some(Flaw::Refused(words.to_owned()));
    }
    let stops = [
        "/choices/0/finish_reason",
        "/stop_reason",
        "/candidates/0/finishReason",
        "/incomplete_details/reason",
    ];
    match StopReason::from(stops.iter().find_map(text)?.to_owned()) {
        StopReason::MaxTokens(_) => Some(Flaw::CutOff),
        StopReason::ContentFilter(reason) => Some(Flaw::Refused(reason)),
        StopReason::Other(reason) => match reason.as_str() {
            "max_output_tokens" => Some(Flaw::CutOff),
            "error" | "abort" | "insufficient_system_resource" => Some(Flaw::Unparsable(reason)),
            // Compatible servers have words of their own for a normal end, such as `eos`. In the
            // other APIs, every other word means that the model was stopped short.
            _ if body.get("choices").is_some() => None,
            _ => Some(Flaw::Unparsable(reason)),
        },
        _ => None,
    }
}

pub(crate) fn said(response: ChatResponse, body: &Value) -> Said {
    // Servers that put reasoning in this field want it back with the tool calls.
    let reasoning = body.pointer("/choices/0/message/reasoning_content").and_then(Value::as_str);
    let pieces = response.content.into_iter().filter_map(|part| match part {
        ContentPart::Text(text) => (!text.trim().is_empty()).then_some(Piece::Text(text)),
        ContentPart::ReasoningContent(text) => Some(Piece::Reasoning(text)),
        ContentPart::ThoughtSignature(signature) => Some(Piece::Signature(signature)),
        ContentPart::Custom(custom) => Some(Piece::Opaque(custom.data)),
        ContentPart::ToolCall(it) => Some(call(&it.call_id, &it.fn_name, &it.fn_arguments)),
        ContentPart::Binary(_) | ContentPart::ToolResponse(_) => None,
    });
    Said(reasoning.map(|text| Piece::Reasoning(text.into())).into_iter().chain(pieces).collect())
}

/// The tool calls of a body that the library gave up on, as it does when arguments are not JSON.
pub(crate) fn salvage(body: &Value) -> Option<Said> {
    let chat =
        items(&body["choices"][0]["message"]["tool_calls"]).map(|it| (&it["id"], &it["function"]));
    let responses = items(&body["output"]).map(|item| (&item["call_id"], item));
    let calls = chat.chain(responses).filter_map(|(id, function)| {
        let (id, name) = (id.as_str().unwrap_or_default(), function["name"].as_str()?);
        Some(call(id, name, &function["arguments"]))
    });
    Some(Said(calls.collect())).filter(|said| !said.0.is_empty())
}

fn call(id: &str, name: &str, arguments: &Value) -> Piece {
    let arguments = match arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
        other => other.clone(),
    };
    let id = if id.is_empty() { format!("call_{:08x}", fastrand::u32(..)) } else { id.to_owned() };
    Piece::Call(ToolCall { id, name: name.to_owned(), arguments })
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
