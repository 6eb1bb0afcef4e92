//! One reply from Codex, with all that makes it an agent turned off.
//!
//! It goes through the app server, since `exec` would part the images from their labels.

use serde_json::{Value, json};
use veri_models::{CliCall, CliReply, Flaw, Outage, Part, Rejection};
use veri_sandbox::Limits;
use veri_store::Usage;

use super::login::CONFIG;
use crate::AgentError;
use crate::cli::PROBE;
use crate::cli::adapter::{as_plain_message, text};
use crate::cli::home::Home;
use crate::cli::model::{Failure, next_message};
use crate::cli::process::{Process, last_lines};
use crate::cli::setup::read_settings;

/// The list holds each model's prompts, about 100 kB for each.
const CATALOG: Limits = Limits { output_bytes: 32 << 20, ..PROBE };

/// Features that each give the model a tool.
const TOOL_FEATURES: [&str; 6] =
    ["shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool", "tool_suggest"];
/// Settings that each add to the prompt.
#[rustfmt::skip]
const INSTRUCTIONS: [&str; 4] = [
    "include_environment_context", "include_permissions_instructions", "include_apps_instructions",
    "include_collaboration_mode_instructions",
];

/// A model's entry in Codex's list gives it tools that no setting takes away.
pub(in crate::cli) async fn catalog_without_tools(home: &Home) -> Result<String, AgentError> {
    let output = home.command().args(["debug", "models"]).run(b"", CATALOG).await?;
    let mut catalog: Value = serde_json::from_slice(&output.stdout.bytes()).unwrap_or_default();
    let Some(models) = catalog.get_mut("models").and_then(Value::as_array_mut) else {
        let problem = format!(
            "`codex debug models` {}, with no list of models. {}",
            output.exit,
            last_lines(&output.stderr)
        );
        return Err(AgentError::unusable(problem, crate::cli::Kind::Codex.how_to_install()));
    };
    for model in models.iter_mut().filter(|it| it.is_object()) {
        for field in ["tool_mode", "apply_patch_tool_type", "multi_agent_version"] {
            model[field] = Value::Null;
        }
        model["experimental_supported_tools"] = json!([]);
        model["shell_type"] = "disabled".into();
        model["supports_search_tool"] = false.into();
    }
    Ok(catalog.to_string())
}

fn configure(home: &Home, catalog: &str, call: &CliCall) -> Result<(), AgentError> {
    let name = format!("settings/{CONFIG}");
    let mut config = read_settings(&home.reserve(&name)?)?;
    config["model_catalog_json"] = home.write("catalog.json", catalog)?.into();
    config["model_instructions_file"] = home.write("system.md", &call.system)?.into();
    config["sandbox_mode"] = "read-only".into();
    config["project_doc_max_bytes"] = 0.into();
    config["agents"] = json!({"enabled": false});
    config["skills"] = json!({"include_instructions": false, "bundled": {"enabled": false}});
    config["tools"] = json!({"update_plan": {"enabled": false}, "experimental_request_user_input": {"enabled": false}});
    TOOL_FEATURES.iter().for_each(|feature| config["features"][feature] = false.into());
    INSTRUCTIONS.iter().for_each(|setting| config[setting] = false.into());
    if !call.model.name.is_empty() {
        config["model"] = call.model.name.as_str().into();
    }
    call.effort.inspect(|effort| config["model_reasoning_effort"] = effort.as_str().into());
    home.write(&name, toml::to_string(&config).map_err(AgentError::failed)?).map(drop)
}

pub(in crate::cli) async fn reply(
    home: &Home,
    catalog: &str,
    call: &CliCall<'_>,
) -> Result<CliReply, Failure> {
    configure(home, catalog, call)?;
    let mut process = Process::spawn(home.command().arg("app-server"))?;
    let client =
        json!({"clientInfo": {"name": "veriharness", "version": env!("CARGO_PKG_VERSION")}});
    request(&mut process, call, "initialize", client).await?;
    process.send(json!({"method": "initialized"})).await;
    let thread =
        json!({"cwd": home.sandbox().working_folder().to_string_lossy(), "ephemeral": true});
    let opened = request(&mut process, call, "thread/start", thread).await?;
    let input = call.parts.iter().map(|part| match part {
        Part::Text(text) => json!({"type": "text", "text": as_plain_message(text)}),
        Part::Image(image) => json!({"type": "image", "url": image.sent().data_url()}),
    });
    let turn = json!({"threadId": opened["thread"]["id"], "input": input.collect::<Vec<_>>(), "outputSchema": call.schema});
    process.send(json!({"id": "turn/start", "method": "turn/start", "params": turn})).await;

    call.set_served_by(text(&opened["model"]));
    let served_by = text(&opened["model"]).into();
    let mut reply =
        CliReply { text: Err(Flaw::Empty), usage: Usage::default(), cached_tokens: 0, served_by };
    loop {
        let message = next_message(&mut process, call).await?;
        let (method, params) = (text(&message["method"]), &message["params"]);
        match (method, text(&params["item"]["type"])) {
            ("", _) if message.get("error").is_some() => return Err(refusal(&message)),
            // It asks the client for something only on a tool's behalf.
            (_, _) if !method.is_empty() && message.get("id").is_some() => {
                return Err(Failure::has_tool(method));
            }
            ("item/completed", "agentMessage") => {
                reply.text = Ok(text(&params["item"]["text"]).into())
            }
            ("item/started", "userMessage" | "agentMessage" | "reasoning") => {}
            ("item/started", tool) => return Err(Failure::has_tool(tool)),
            ("thread/tokenUsage/updated", _) => {
                let count = |name: &str| params["tokenUsage"]["total"][name].as_u64().unwrap_or(0);
                reply.usage = Usage {
                    input_tokens: count("inputTokens"),
                    output_tokens: count("outputTokens"),
                    cost_usd: None,
                };
                reply.cached_tokens = count("cachedInputTokens");
            }
            // Codex would ask again, as it does when a stream breaks.
            ("error", _) if params["error"].to_string().contains("reason: max_output_tokens") => {
                return Ok(CliReply { text: Err(Flaw::CutOff), ..reply });
            }
            ("error", _) if params["willRetry"] == true => {
                call.lose_reply().map_err(|why| {
                    Failure::Outage(Outage::BrokenReply, format!("it broke off; {why}"))
                })?;
                let is_limited = status_of(&params["error"]) == Some(429);
                call.tell(if is_limited {
                    "is at its rate limit; trying again"
                } else {
                    "got no reply; trying again"
                });
            }
            ("turn/completed", _) => {
                process.stop().await;
                return match text(&params["turn"]["status"]) {
                    "completed" => Ok(reply),
                    _ => Err(failure(&params["turn"]["error"])),
                };
            }
            _ => call.meter.add(text(&params["delta"]).len()),
        }
        if call.meter.is_past(call.most_tokens) {
            return Ok(CliReply { text: Err(Flaw::CutOff), ..reply });
        }
    }
}

/// Each method is called once, so its name serves as the request's id.
async fn request(
    process: &mut Process,
    call: &CliCall<'_>,
    method: &str,
    params: Value,
) -> Result<Value, Failure> {
    process.send(json!({"id": method, "method": method, "params": params})).await;
    loop {
        let message = next_message(process, call).await?;
        if message["id"] == method {
            return message.get("result").cloned().ok_or_else(|| refusal(&message));
        }
    }
}

fn refusal(answer: &Value) -> Failure {
    Failure::Rejected(
        Rejection::Other,
        format!("{}: {}", text(&answer["id"]), text(&answer["error"]["message"])),
    )
}

fn status_of(error: &Value) -> Option<u64> {
    error["codexErrorInfo"]
        .as_object()?
        .values()
        .find_map(|details| details["httpStatusCode"].as_u64())
}

fn failure(error: &Value) -> Failure {
    let words = error["message"].as_str().unwrap_or("its turn was cut short").to_owned();
    match text(&error["codexErrorInfo"]) {
        "contextWindowExceeded" => Failure::TooLong(words),
        "unauthorized" => Failure::Login(words),
        "modelNotFound" => Failure::Rejected(Rejection::NoSuchModel, words),
        "rateLimitExceeded" => Failure::Outage(Outage::RateLimit, words),
        "serverOverloaded" | "internalServerError" => Failure::Outage(Outage::Server, words),
        kind if kind.ends_with("LimitExceeded") => Failure::Rejected(Rejection::NoCredit, words),
        "" if error["codexErrorInfo"].is_object() => Failure::of_status(status_of(error), words),
        _ if words.starts_with("stream disconnected") => {
            Failure::Outage(Outage::BrokenReply, words)
        }
        _ => Failure::Rejected(Rejection::Other, words),
    }
}
