//! OpenAI's two APIs, and OpenRouter, which hands a request for Claude on to Anthropic.

use serde_json::Value;

use super::{
    Model, Ruling, anthropic, check_tool_names, has_only_images_that_open, is_open_object, refuse,
    refuse_field, schemas, text,
};
use crate::request::items;
use crate::{Request, signature};

pub(super) fn check_chat(request: &Request, model: &Model) -> Ruling {
    let body = &request.body;
    check_either(request)?;
    refuse_field(
        body.get("stream_options").is_some() && !request.streamed(),
        "stream_options",
        "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
    )?;
    refuse_field(
        body["tools"].as_array().is_some_and(Vec::is_empty),
        "tools",
        "Invalid 'tools': empty array.",
    )?;
    check_chat_messages(body)?;
    let format = &body["response_format"]["json_schema"];
    check_schema(format)?;
    if request.is_to_openrouter() {
        if model.of_family("claude").is_some() {
            anthropic::check_signatures(request)?;
            anthropic::check_schema(&format["schema"])?;
        }
        return Ok(());
    }
    let effort = body["reasoning_effort"].as_str();
    check_options(body, model, "reasoning_effort", effort)?;
    refuse_field(
        body.get("max_tokens").is_some() && model.of_family("gpt") >= Some((5, 0)),
        "max_tokens",
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    )?;
    refuse_field(
        body.get("tools").is_some()
            && model.of_family("gpt") >= Some((5, 4))
            && reasons(model, effort),
        "reasoning_effort",
        format!(
            "Function tools with reasoning_effort are not supported for {} in /v1/chat/completions. \
             To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            model.name
        ),
    )
}

pub(super) fn check_responses(request: &Request, model: &Model) -> Ruling {
    let body = &request.body;
    check_either(request)?;
    for name in ["seed", "max_tokens", "messages", "reasoning_effort", "response_format"] {
        refuse_field(body.get(name).is_some(), name, format!("Unknown parameter: '{name}'."))?;
    }
    check_options(body, model, "reasoning.effort", body["reasoning"]["effort"].as_str())?;
    refuse_field(
        body["max_output_tokens"].as_u64().is_some_and(|limit| limit < 16),
        "max_output_tokens",
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.",
    )?;
    check_schema(&body["text"]["format"])?;
    let mut unanswered = Vec::new();
    for item in items(&body["input"]) {
        let id = text(&item["call_id"]);
        match text(&item["type"]) {
            "function_call" | "custom_tool_call" => unanswered.push(id),
            "function_call_output" | "custom_tool_call_output" => {
                let message =
                    format!("No tool call found for function call output with call_id {id}.");
                refuse_field(!unanswered.contains(&id), "input", message)?;
                unanswered.retain(|it| *it != id);
            }
            "reasoning" => refuse_field(
                signature::read(&item["encrypted_content"]).is_none(),
                "input",
                "The encrypted content could not be verified. Items are not persisted when `store` is set to false.",
            )?,
            _ => {}
        }
    }
    let message = format!("No tool output found for function call {}.", unanswered.join(", "));
    refuse_field(!unanswered.is_empty(), "input", message)
}

fn check_either(request: &Request) -> Ruling {
    let body = &request.body;
    check_tool_names(request, 64, "_-")?;
    refuse_field(
        body["tool_choice"] == "required" && request.tools().is_empty(),
        "tool_choice",
        "'tool_choice' is only allowed when 'tools' are specified.",
    )?;
    let key = text(&body["prompt_cache_key"]);
    refuse_field(
        key.len() > 64,
        "prompt_cache_key",
        "Invalid 'prompt_cache_key': string too long.",
    )?;
    refuse(!has_only_images_that_open(request), "You uploaded an unsupported image.")
}

fn check_chat_messages(body: &Value) -> Ruling {
    let check_answered = |unanswered: &[&Value]| {
        let message = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.";
        refuse_field(!unanswered.is_empty(), "messages", message)
    };
    let mut unanswered = Vec::new();
    for message in items(&body["messages"]) {
        if message["role"] == "tool" {
            let id = &message["tool_call_id"];
            let words = "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.";
            refuse_field(!unanswered.contains(&id), "messages", words)?;
            unanswered.retain(|it| *it != id);
        } else {
            check_answered(&unanswered)?;
            unanswered.extend(items(&message["tool_calls"]).map(|call| &call["id"]));
        }
    }
    check_answered(&unanswered)
}

fn check_schema(format: &Value) -> Ruling {
    if format["strict"] != true {
        return Ok(());
    }
    let invalid = |is_broken, why: &str| {
        refuse_field(is_broken, "response_format", format!("Invalid schema: {why}."))
    };
    invalid(
        format["schema"]["type"] != "object",
        "schema must be a JSON Schema of 'type: \"object\"'",
    )?;
    schemas(&format["schema"]).into_iter().try_for_each(|schema| {
        invalid(
            is_open_object(schema),
            "'additionalProperties' is required to be supplied and to be false",
        )?;
        invalid(schema.get("uniqueItems").is_some(), "'uniqueItems' is not permitted")?;
        let mut names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
        let is_optional = names.any(|name| !items(&schema["required"]).any(|it| it == name));
        invalid(is_optional, "'required' is required to include every key in properties")
    })
}

fn reasons(model: &Model, effort: Option<&str>) -> bool {
    let version = model.of_family("gpt");
    effort.map_or(version == Some((5, 0)) || version >= Some((5, 5)), |it| it != "none")
}

fn check_options(body: &Value, model: &Model, field: &'static str, effort: Option<&str>) -> Ruling {
    let Some(version) = model.of_family("gpt") else { return Ok(()) };
    let is_supported = match effort {
        None => true,
        Some(_) if version < (5, 0) => false,
        Some("low" | "medium" | "high") => true,
        Some("minimal") => version == (5, 0),
        Some("none") => version > (5, 0) && !model.is_one_of(&["astra", "pro"]),
        Some("xhigh") => version > (5, 1) || model.is_one_of(&["max"]),
        Some("max") => version >= (5, 6),
        Some(_) => false,
    };
    let value = effort.unwrap_or_default();
    refuse_field(
        !is_supported,
        field,
        format!("Unsupported value: '{field}' does not support '{value}' with this model."),
    )?;
    refuse_field(
        body["temperature"].as_f64().is_some_and(|it| it != 1.0)
            && reasons(model, effort)
            && !model.is_one_of(&["chat"]),
        "temperature",
        "Unsupported parameter: 'temperature' is not supported with this model.",
    )?;
    refuse_field(
        body.get("prompt_cache_options").is_some() && version < (5, 6),
        "prompt_cache_options",
        "prompt_cache_options is not supported on this model.",
    )
}
