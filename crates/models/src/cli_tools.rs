//! A CLI's model is given no tools, so the one call that it must make is asked for as its answer.

use serde_json::{Value, json};

use crate::{Piece, Tool, schema, wire};

/// With several tools, the field of the answer that holds the call. Providers take no choice of
/// schemas at the top level.
const CALL: &str = "call";

/// What the system prompt says of these tools.
pub(crate) fn instructions(tools: &[Tool]) -> Option<String> {
    match tools {
        [] => None,
        [tool] => Some(
            (include_str!("../prompts/cli_tool_v1.md").replace("{{NAME}}", &tool.name))
                .replace("{{DESCRIPTION}}", &tool.description)
                .replace("{{SCHEMA}}", &tool.schema.to_string()),
        ),
        _ => {
            let line = |it: &Tool| format!("- `{}`: {} {}", it.name, it.description, it.schema);
            let lines = tools.iter().map(line).collect::<Vec<_>>().join("\n");
            Some(include_str!("../prompts/cli_tools_v1.md").replace("{{TOOLS}}", &lines))
        }
    }
}

pub(crate) fn answer_schema(tools: &[Tool]) -> Option<Value> {
    let with_one_field = |name: &str, schema: &Value| {
        json!({
            "type": "object", "properties": {name: schema},
            "required": [name], "additionalProperties": false,
        })
    };
    match tools {
        [] => None,
        [tool] => Some(tool.schema.clone()),
        _ => {
            let calls: Vec<Value> =
                tools.iter().map(|it| with_one_field(&it.name, &it.schema)).collect();
            Some(with_one_field(CALL, &json!({"anyOf": calls})))
        }
    }
}

/// The call that an answer stands for, if it stands for exactly one.
pub(crate) fn call_in(answer: &str, tools: &[Tool]) -> Option<Piece> {
    match tools {
        [] => None,
        [tool] => Some(wire::call("", &tool.name, &schema::json_in(answer).ok()?)),
        _ => {
            let answer = schema::json_in(answer).ok()?;
            let calls = answer[CALL].as_object().filter(|calls| calls.len() == 1)?;
            calls.iter().next().map(|(name, arguments)| wire::call("", name, arguments))
        }
    }
}
