//! One reply from Claude Code, with all that makes it an agent turned off.

use serde_json::{Value, json};
use veri_models::{CliCall, CliReply, Flaw, Outage, Part, Rejection};
use veri_store::Usage;

use super::stream::{failure_alone, is_login_rejected, retry_cause};
use super::with_settings;
use crate::cli::adapter::{as_plain_message, list, text};
use crate::cli::home::Home;
use crate::cli::model::{Failure, next_message};
use crate::cli::process::Process;

/// The tool by which Claude Code takes an answer in a schema. It does nothing else.
const ANSWER_TOOL: &str = "StructuredOutput";

#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--include-partial-messages",
    "--tools", "", "--permission-mode=dontAsk", "--strict-mcp-config", "--safe-mode", "--disable-slash-commands",
    "--no-session-persistence",
];

pub(in crate::cli) async fn reply(home: &Home, call: &CliCall<'_>) -> Result<CliReply, Failure> {
    let options = [
        ("system-prompt-file", Some(home.write("system.md", &call.system)?)),
        ("model", Some(call.model.name.clone()).filter(|name| !name.is_empty())),
        ("effort", call.effort.map(|effort| effort.to_string())),
        ("json-schema", call.schema.as_ref().map(Value::to_string)),
    ];
    let options =
        options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
    // Attachments are the reminders that it adds to a message, about its folder and the like.
    let command = with_settings(home)?.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    let mut process = Process::spawn(command.args(FLAGS).args(options))?;
    let content: Vec<Value> = call.parts.iter().map(block).collect();
    process.send(json!({"type": "user", "message": {"role": "user", "content": content}})).await;
    process.close_input();

    let (mut served_by, mut error) = (call.model.name.clone(), String::new());
    let mut is_writing = false;
    loop {
        let message = next_message(&mut process, call).await?;
        let (kind, subtype) = (text(&message["type"]), text(&message["subtype"]));
        let starts = message["event"]["type"] == "message_start";
        // Claude Code asks again by itself when a stream breaks, and counts only whole replies.
        if is_writing && (starts || subtype == "api_retry" || kind == "result") {
            is_writing = false;
            if let (Err(why), false) = (call.lose_reply(), kind == "result") {
                return Err(Failure::Outage(Outage::BrokenReply, format!("it broke off; {why}")));
            }
        }
        is_writing = starts || is_writing && message["event"]["delta"]["stop_reason"].is_null();
        match (kind, subtype) {
            ("system", "init") => {
                if let Some(tool) = list(&message["tools"]).iter().find(|it| *it != ANSWER_TOOL) {
                    return Err(Failure::has_tool(text(tool)));
                }
                served_by = text(&message["model"]).into();
                call.set_served_by(&served_by);
            }
            ("system", "api_retry") if is_login_rejected(&message) => {
                return Err(Failure::Login(retry_cause(&message)));
            }
            ("system", "api_retry") => {
                let seconds = (message["retry_delay_ms"].as_f64().unwrap_or(0.0) / 1000.0).ceil();
                let why = if message["error_status"] == 429 {
                    "is at its rate limit".to_owned()
                } else {
                    format!("got no reply ({})", retry_cause(&message))
                };
                call.tell(&format!("{why}; trying again in {seconds} s"));
            }
            ("stream_event", _) => {
                if let Some(flaw) = flaw_in(&message["event"]["delta"], call) {
                    return Ok(CliReply {
                        text: Err(flaw),
                        usage: Usage::default(),
                        cached_tokens: 0,
                        served_by,
                    });
                }
            }
            ("assistant", _) => error = text(&message["error"]).into(),
            ("result", _) => {
                process.stop().await;
                return conclude(&message, &error, served_by);
            }
            _ => {}
        }
    }
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": as_plain_message(text)}),
        Part::Image(image) => {
            let (kind, data) = (image.sent().media_type(), image.sent().base64());
            json!({"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}})
        }
    }
}

/// Claude Code would ask a model that was cut off to go on, and report only the last piece.
fn flaw_in(delta: &Value, call: &CliCall) -> Option<Flaw> {
    call.meter
        .add(["text", "thinking", "partial_json"].iter().map(|it| text(&delta[it]).len()).sum());
    match text(&delta["stop_reason"]) {
        "refusal" => Some(Flaw::Refused(
            delta["stop_details"]["category"].as_str().unwrap_or("refusal").into(),
        )),
        "max_tokens" | "model_context_window_exceeded" => Some(Flaw::CutOff),
        _ => call.meter.is_past(call.most_tokens).then_some(Flaw::CutOff),
    }
}

/// `error` is the kind of error that the last message reported.
fn conclude(result: &Value, error: &str, served_by: String) -> Result<CliReply, Failure> {
    let text = match (text(&result["subtype"]), result.get("structured_output")) {
        ("error_max_structured_output_retries", _) => {
            Err(Flaw::Unparsable("it did not meet the schema".into()))
        }
        // An API error also has the subtype `success`.
        ("success", answer) if result["is_error"] != true => Ok(answer
            .filter(|it| !it.is_null())
            .map_or_else(|| text(&result["result"]).into(), Value::to_string)),
        _ => {
            let words = failure_alone(result);
            return Err(match error {
                "authentication_failed" => Failure::Login(words),
                "billing_error" => Failure::Rejected(Rejection::NoCredit, words),
                _ if result["terminal_reason"] == "prompt_too_long" => Failure::TooLong(words),
                _ => Failure::of_status(result["api_error_status"].as_u64(), words),
            });
        }
    };
    let count = |name: &str| result["usage"][name].as_u64().unwrap_or(0);
    let cached_tokens = count("cache_read_input_tokens");
    let usage = Usage {
        input_tokens: count("input_tokens") + count("cache_creation_input_tokens") + cached_tokens,
        output_tokens: count("output_tokens"),
        cost_usd: result["total_cost_usd"].as_f64(),
    };
    Ok(CliReply { text, usage, cached_tokens, served_by })
}
