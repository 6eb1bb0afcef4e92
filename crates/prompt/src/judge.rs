//! The scorer that asks a model. What is not a clear verdict is no verdict.

use serde::Deserialize;
use serde_json::json;
use veri_models::{Message, Model, Part, Request, scored_part};
use veri_store::Usage;

use crate::{Row, split_reasoning};

pub const JUDGE_PROMPT: &str = include_str!("../prompts/judge_v1.md");

pub struct Ruling {
    /// Whether the reply is correct, and why; or why there is no verdict.
    pub verdict: Result<(bool, String), String>,
    pub usage: Usage,
}

#[derive(Deserialize)]
struct Form {
    /// Not `reasoning`, since Claude refuses a request for that.
    #[serde(default)]
    explanation: String,
    verdict: String,
}

pub async fn judge(model: &Model, row: &Row, question: &str, reply: &str) -> Ruling {
    let reply = scored_part(reply, &row.targets);
    // As JSON, so that nothing in the reply can pass for the end of it.
    let material = json!({"question": question, "reply": reply, "targets": row.targets});
    let request = Request {
        system: Some(JUDGE_PROMPT.into()),
        messages: vec![Message::User(vec![Part::Text(material.to_string())])],
        schema: Some(json!({
            "type": "object",
            "properties": {
                "explanation": {"type": "string"},
                "verdict": {"type": "string", "enum": ["correct", "incorrect"]},
            },
            "required": ["explanation", "verdict"],
            "additionalProperties": false,
        })),
        ..Request::default()
    };
    match model.call(&request).await {
        Ok(answer) => Ruling {
            verdict: verdict(&answer.said.text())
                .ok_or("the judge's reply holds no verdict".into()),
            usage: answer.usage,
        },
        Err(error) => Ruling {
            verdict: Err(format!("the judge failed: {error}")),
            usage: error.usage().unwrap_or_default(),
        },
    }
}

/// The form may quote a mark that ends reasoning, so the whole text is tried first.
fn verdict(text: &str) -> Option<(bool, String)> {
    read(text).or_else(|| read(split_reasoning(text).1))
}

/// The whole text must be the form: one found inside prose may be a quotation of the reply.
fn read(text: &str) -> Option<(bool, String)> {
    let fenced = text.strip_prefix("```").and_then(|it| it.strip_suffix("```"));
    let text = fenced.map_or(text, |inside| inside.trim_start_matches("json"));
    let Form { explanation, verdict } = serde_json::from_str(text).ok()?;
    match verdict.trim().to_lowercase().as_str() {
        "correct" => Some((true, explanation)),
        "incorrect" => Some((false, explanation)),
        _ => None,
    }
}
