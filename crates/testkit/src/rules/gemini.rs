use serde_json::Value;

use super::{Model, Ruling, check_tool_names, has_only_images_that_open, refuse, text};
use crate::request::items;
use crate::{Request, signature};

/// What Google documents for a tool call whose signature is not to be had.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
/// Bytes.
const LARGEST_REQUEST: usize = 20 << 20;

pub(super) fn check(request: &Request, model: &Model) -> Ruling {
    let config = &request.body["generationConfig"];
    refuse(
        request.bytes.len() > LARGEST_REQUEST,
        format!("Request payload size exceeds the limit: {LARGEST_REQUEST} bytes."),
    )?;
    check_tool_names(request, 64, "_-.:")?;
    refuse(!has_only_images_that_open(request), "Unable to process input image.")?;
    refuse(
        config.get("responseJsonSchema").is_some()
            && config["responseMimeType"] != "application/json",
        "A response schema needs the response mime type 'application/json'.",
    )?;
    check_thinking(&config["thinkingConfig"], model)?;
    check_contents(&request.body["contents"], model)
}

fn check_thinking(config: &Value, model: &Model) -> Ruling {
    let (level, budget) = (text(&config["thinkingLevel"]), config["thinkingBudget"].as_i64());
    refuse(
        !level.is_empty() && budget.is_some(),
        "You can only set only one of thinking budget and thinking level.",
    )?;
    let Some(version) = model.of_family("gemini") else { return Ok(()) };
    let is_pro = model.is_one_of(&["pro"]);
    let takes_level = match level.to_uppercase().as_str() {
        "" => true,
        _ if version < (3, 0) => false,
        "LOW" | "HIGH" => true,
        "MEDIUM" => !is_pro || version > (3, 0),
        "MINIMAL" => !is_pro && version < (3, 7),
        "XHIGH" => version >= (4, 0),
        _ => false,
    };
    refuse(!takes_level, format!("Thinking level {level} is not supported for this model."))?;
    refuse(
        budget.is_some() && version >= (4, 0),
        "Thinking budget is not supported for this model.",
    )?;
    refuse(
        budget == Some(0) && is_pro,
        "Budget 0 is invalid. This model only works in thinking mode.",
    )
}

fn check_contents(contents: &Value, model: &Model) -> Ruling {
    let contents: Vec<&Value> = items(contents).collect();
    refuse(contents.is_empty(), "* GenerateContentRequest.contents: contents is not specified")?;
    let count = |content: &Value, kind| {
        items(&content["parts"]).filter(|it| it.get(kind).is_some()).count()
    };
    // Only the calls since the user's last words need signatures.
    let turn = contents.iter().rposition(|it| it["role"] == "user" && count(it, "text") > 0);
    let mut calls = 0;
    for (at, content) in contents.iter().enumerate() {
        let mut parts = items(&content["parts"]);
        refuse(
            content["parts"][0].is_null(),
            format!(
                "* GenerateContentRequest.contents[{at}].parts: contents.parts must not be empty."
            ),
        )?;
        refuse(
            count(content, "functionResponse") != calls,
            "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
        )?;
        calls = count(content, "functionCall");
        let mut signatures = items(&content["parts"]).filter_map(|it| it.get("thoughtSignature"));
        refuse(
            signatures.any(|it| it != NO_SIGNATURE && signature::read(it).is_none()),
            "Corrupted thought signature.",
        )?;
        let first = parts.find(|it| it.get("functionCall").is_some());
        refuse(
            model.of_family("gemini") >= Some((3, 0))
                && Some(at) > turn
                && first.is_some_and(|it| it.get("thoughtSignature").is_none()),
            format!(
                "Function call is missing a thought_signature in functionCall parts, position {at}."
            ),
        )?;
    }
    Ok(())
}
