use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use super::{Model, Ruling, check_tool_names, is_open_object, measure, refuse, schemas, text};
use crate::request::items;
use crate::{Request, Wire, signature};

/// Tokens: ten minutes' worth, past which Anthropic's SDKs insist on a stream.
const MOST_UNSTREAMED: u64 = 21_333;
/// Bytes of base64.
const LARGEST_IMAGE: usize = 5 << 20;
const UNSUPPORTED_KEYWORDS: [&str; 6] =
    ["minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"];

pub(super) fn check(request: &Request, model: &Model) -> Ruling {
    let body = &request.body;
    let has_version = request.headers.contains_key("anthropic-version");
    refuse(!has_version, "anthropic-version: header is required")?;
    check_limit(request, model)?;
    check_thinking(body, model)?;
    check_messages(body)?;
    refuse(
        items(&body["messages"]).last().is_some_and(|it| it["role"] == "assistant")
            && model.of_family("claude") >= Some((4, 6)),
        "This model does not support assistant message prefill.",
    )?;
    check_signatures(request)?;
    check_images(body)?;
    check_tool_names(request, 128, "_-")?;
    for (at, tool) in items(&body["tools"]).enumerate() {
        let Some(schema) = tool.get("input_schema") else { continue };
        let has_choice = ["oneOf", "allOf", "anyOf"].iter().any(|it| schema.get(it).is_some());
        refuse(
            schema["type"] != "object" || has_choice,
            format!(
                "tools.{at}.custom.input_schema: must be an object, with no oneOf, allOf, or anyOf at the top level"
            ),
        )?;
    }
    let marks =
        items(&body["system"]).chain(items(&body["tools"])).chain(blocks(body).map(|it| it.1));
    let marks = marks.filter(|it| it.get("cache_control").is_some()).count();
    refuse(
        marks > 4,
        format!("A maximum of 4 blocks with cache_control may be provided. Found {marks}."),
    )?;
    check_schema(&body["output_config"]["format"]["schema"])
}

pub(super) fn check_signatures(request: &Request) -> Ruling {
    signature::first_invalid(request).map_or(Ok(()), |(place, why)| {
        refuse(true, format!("{place}: Invalid `signature` in `thinking` block{why}"))
    })
}

pub(super) fn check_schema(schema: &Value) -> Ruling {
    schemas(schema).into_iter().try_for_each(|schema| {
        let open = "For 'object' type, 'additionalProperties' must be explicitly set to false";
        refuse(is_open_object(schema), format!("output_config.format.schema: {open}"))?;
        UNSUPPORTED_KEYWORDS.iter().try_for_each(|keyword| {
            let message =
                format!("output_config.format.schema: property '{keyword}' is not supported");
            refuse(schema.get(keyword).is_some(), message)
        })
    })
}

/// Newer models answer 200 with a refusal when a schema has a field for their reasoning.
pub(crate) fn asks_for_reasoning(request: &Request) -> bool {
    let body = &request.body;
    let given = items(&body["tools"]).map(|tool| &tool["input_schema"]);
    let mut all = given.chain([&body["output_config"]["format"]["schema"]]).flat_map(schemas);
    request.wire == Wire::Anthropic
        && Model::of(request.model()).of_family("claude") >= Some((5, 0))
        && all.any(|schema| schema["properties"].get("reasoning").is_some())
}

fn check_limit(request: &Request, model: &Model) -> Ruling {
    let asked = request.body["max_tokens"].as_u64().unwrap_or(0);
    refuse(asked == 0, "max_tokens: Field required")?;
    let most = match model.of_family("claude") {
        Some((4, 0..=1)) if model.is_one_of(&["opus"]) => 32_000,
        Some(version) if version < (4, 6) => 64_000,
        _ => 128_000,
    };
    refuse(
        asked > most,
        format!(
            "max_tokens: {asked} > {most}, which is the maximum allowed number of output tokens for {}",
            model.name
        ),
    )?;
    refuse(
        asked > MOST_UNSTREAMED && !request.streamed(),
        "Streaming is required for operations that may take longer than 10 minutes.",
    )
}

fn check_thinking(body: &Value, model: &Model) -> Ruling {
    let (version, kind) = (model.of_family("claude"), text(&body["thinking"]["type"]));
    let is_before = |first| version.is_some_and(|it| it < first);
    let is_unsupported = match kind {
        "disabled" => model.is_newest_claude() && !model.is_one_of(&["haiku"]),
        "enabled" => version >= Some((4, 7)),
        "adaptive" => is_before((4, 6)),
        _ => false,
    };
    refuse(is_unsupported, format!("\"thinking.type.{kind}\" is not supported for this model."))?;
    if kind == "enabled" {
        let budget = body["thinking"]["budget_tokens"].as_u64();
        refuse(
            budget < Some(1024),
            "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024",
        )?;
        refuse(
            budget >= body["max_tokens"].as_u64(),
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )?;
    }
    let effort = text(&body["output_config"]["effort"]);
    let takes_effort = match effort {
        "" => true,
        "low" | "medium" | "high" => !is_before((4, 5)),
        "max" => !is_before((4, 6)),
        "xhigh" => !is_before((4, 7)),
        _ => false,
    };
    refuse(!takes_effort, format!("This model does not support effort level '{effort}'."))?;
    let thinks = matches!(kind, "enabled" | "adaptive");
    if let Some(temperature) = body["temperature"].as_f64().filter(|it| *it != 1.0) {
        refuse(version >= Some((4, 7)), "`temperature` is deprecated for this model.")?;
        refuse(thinks, "`temperature` may only be set to 1 when thinking is enabled.")?;
        refuse(!(0.0..=1.0).contains(&temperature), "temperature: range: 0..1")?;
    }
    let is_forced = matches!(text(&body["tool_choice"]["type"]), "any" | "tool");
    refuse(
        is_forced && (kind == "enabled" || model.is_newest_claude() && kind != "disabled"),
        "Thinking may not be enabled when tool_choice forces tool use.",
    )
}

/// Each block of each message, with its place.
fn blocks(body: &Value) -> impl Iterator<Item = (String, &Value)> {
    items(&body["messages"]).enumerate().flat_map(|(at, message)| {
        let blocks = items(&message["content"]).enumerate();
        blocks.map(move |(index, block)| (format!("messages.{at}.content.{index}"), block))
    })
}

fn check_messages(body: &Value) -> Ruling {
    refuse(
        items(&body["messages"]).next().is_none(),
        "messages: at least one message is required",
    )?;
    let mut unanswered: Vec<&Value> = Vec::new();
    for (at, message) in items(&body["messages"]).enumerate() {
        let content = &message["content"];
        let is_empty = content == "" || content.as_array().is_some_and(Vec::is_empty);
        refuse(
            is_empty && message["role"] != "system",
            format!("messages.{at}: all messages must have non-empty content"),
        )?;
        for block in items(content).take_while(|block| block["type"] == "tool_result") {
            let id = &block["tool_use_id"];
            refuse(
                !unanswered.contains(&id),
                format!(
                    "messages.{at}: unexpected `tool_use_id` found in `tool_result` blocks: {id}"
                ),
            )?;
            unanswered.retain(|it| *it != id);
        }
        check_answered(&unanswered)?;
        unanswered.extend(items(content).filter(|it| it["type"] == "tool_use").map(|it| &it["id"]));
    }
    check_answered(&unanswered)?;
    blocks(body).try_for_each(|(place, block)| match text(&block["type"]) {
        "text" => refuse(
            text(&block["text"]).trim().is_empty(),
            format!("{place}: text content blocks must contain non-whitespace text"),
        ),
        "tool_use" => refuse(
            !block["input"].is_object(),
            format!("{place}.tool_use.input: Input should be a valid dictionary"),
        ),
        _ => Ok(()),
    })
}

fn check_answered(unanswered: &[&Value]) -> Ruling {
    let words = "`tool_use` ids were found without `tool_result` blocks immediately after";
    refuse(!unanswered.is_empty(), format!("messages: {words}: {unanswered:?}"))
}

fn check_images(body: &Value) -> Ruling {
    let within = blocks(body).flat_map(|(place, block)| {
        [block].into_iter().chain(items(&block["content"])).map(move |it| (place.clone(), it))
    });
    let images: Vec<_> = within.filter(|(_, block)| block["type"] == "image").collect();
    let most = if images.len() > 20 { 2000 } else { 8000 };
    images.iter().try_for_each(|(place, block)| {
        let (place, data) = (format!("{place}.image.source.base64"), text(&block["source"]["data"]));
        refuse(data.len() > LARGEST_IMAGE, format!("{place}: image exceeds 5 MB maximum"))?;
        let (kind, side) = BASE64_STANDARD.decode(data).ok().and_then(|it| measure(&it)).unwrap_or_default();
        refuse(block["source"]["media_type"] != kind, format!("{place}: Image does not match the provided media type"))?;
        refuse(side > most, format!("{place}.data: At least one of the image dimensions exceed max allowed size: {most} pixels"))
    })
}
