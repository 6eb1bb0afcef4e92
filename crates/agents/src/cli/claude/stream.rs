//! Claude Code's messages as activities.

use serde_json::Value;
use veri_store::{Activity, Lack, Usage};

use crate::AgentError;
use crate::cli::adapter::{Turn, TurnError, content_text, cost_spent, handshake, list, text};
use crate::cli::journal::Journal;
use crate::cli::mcp::SERVER;
use crate::cli::process::Process;

pub(super) async fn follow(process: &mut Process, turn: &Turn<'_>) -> Result<(), TurnError> {
    handshake(start(process, turn)).await?;
    loop {
        let message = process.receive().await?;
        match text(&message["type"]) {
            "result" => {
                process.stop().await;
                return conclude(&message, turn);
            }
            // The CLI's own words about an error, which the result repeats.
            "assistant" if message["is_api_error_message"] == true => {}
            "assistant" | "user" => blocks(&message, turn.journal)?,
            "system" if message["subtype"] == "api_retry" => {
                let cause = retry_cause(&message);
                if is_login_rejected(&message) {
                    let cure = crate::cli::Kind::Claude.how_to_log_in();
                    return Err(TurnError::failed(format!(
                        "its login or key was rejected ({cause}); {cure}"
                    )));
                }
                turn.journal.notice(format!("the model call failed ({cause}); trying again"))?;
            }
            _ => turn.journal.keep(message)?,
        }
    }
}

async fn start(process: &mut Process, turn: &Turn<'_>) -> Result<(), TurnError> {
    let init = loop {
        let message = process.receive().await?;
        match (text(&message["type"]), text(&message["subtype"])) {
            ("system", "init") => break message,
            ("result", _) if failure(&message).contains("No conversation found") => {
                return Err(TurnError::Lost(failure(&message)));
            }
            ("result", _) => return Err(TurnError::failed(failure(&message))),
            _ => turn.journal.keep(message)?,
        }
    };
    let offered =
        |name: &&String| list(&init["tools"]).contains(&format!("mcp__{SERVER}__{name}").into());
    if let Some(missing) = turn.tools.names().iter().find(|name| !offered(name)) {
        turn.journal.lacks(Lack::Tools, format!("it does not offer the tool {missing}"))?;
        return Err(TurnError::failed(format!(
            "the harness's tools did not arrive: {missing} is missing"
        )));
    }
    if let Some(server) =
        list(&init["mcp_servers"]).iter().find(|server| server["status"] == "failed")
    {
        turn.journal.lacks(Lack::Tools, format!("it lacks the tools of {}", server["name"]))?;
        return Err(TurnError::failed(format!("the MCP server {} did not start", server["name"])));
    }
    Ok(turn.journal.conversation(text(&init["session_id"]), init["model"].as_str())?)
}

fn blocks(message: &Value, journal: &Journal) -> Result<(), AgentError> {
    let prefix = format!("mcp__{SERVER}__");
    for block in list(&message["message"]["content"]) {
        match text(&block["type"]) {
            "text" if message["type"] == "assistant" => journal.say(text(&block["text"]))?,
            "tool_use" => {
                let name = text(&block["name"]);
                journal.call(
                    text(&block["id"]),
                    name.strip_prefix(&prefix).unwrap_or(name),
                    block["input"].clone(),
                )?;
            }
            "tool_result" => {
                journal.result(
                    text(&block["tool_use_id"]),
                    content_text(&block["content"]),
                    block["is_error"] == true,
                )?;
            }
            _ => journal.keep(block.clone())?,
        }
    }
    Ok(())
}

fn conclude(result: &Value, turn: &Turn) -> Result<(), TurnError> {
    let count = |name: &str| result["usage"][name].as_u64().unwrap_or(0);
    turn.journal.record(Activity::Usage(Usage {
        input_tokens: count("input_tokens")
            + count("cache_creation_input_tokens")
            + count("cache_read_input_tokens"),
        output_tokens: count("output_tokens"),
        // The tokens are this turn's, but the cost is the whole conversation's.
        cost_usd: result["total_cost_usd"]
            .as_f64()
            .map(|total| (total - turn.used.cost_usd.unwrap_or(0.0)).max(0.0)),
    }))?;
    for denial in list(&result["permission_denials"]) {
        turn.journal
            .lacks(Lack::Tools, format!("a call of {} was denied", text(&denial["tool_name"])))?;
    }
    match (text(&result["subtype"]), turn.spec.max_cost) {
        ("error_max_budget_usd", _) if turn.journal.ending().is_some() => Ok(()),
        ("error_max_budget_usd", Some(limit)) => Ok(turn.journal.end(cost_spent(limit))?),
        ("error_max_structured_output_retries", _) => Ok(turn.journal.answer(None)?),
        // An API error also has the subtype `success`.
        ("success", _) if result["is_error"] != true => match turn.spec.output_schema {
            Some(_) => Ok(turn.journal.answer(result.get("structured_output").cloned())?),
            None => Ok(()),
        },
        _ => Err(TurnError::failed(failure(result))),
    }
}

fn failure(result: &Value) -> String {
    let why = failure_alone(result);
    match result["api_error_status"].as_u64() {
        Some(401) => format!("{why}; {}", crate::cli::Kind::Claude.how_to_log_in()),
        _ => why,
    }
}

/// Without the cure.
pub(super) fn failure_alone(result: &Value) -> String {
    let mut words = [&result["result"]].into_iter().chain(list(&result["errors"])).map(text);
    words.find(|words| !words.is_empty()).unwrap_or(text(&result["subtype"])).into()
}

pub(super) fn retry_cause(retry: &Value) -> String {
    let (status, error) = (retry["error_status"].as_u64(), text(&retry["error"]));
    status.map_or("no answer".into(), |status| format!("HTTP {status}, {error}"))
}

/// Claude Code would try a rejected login for three minutes.
pub(super) fn is_login_rejected(retry: &Value) -> bool {
    /// These take some seconds, in which a login that was just renewed arrives.
    const TRIES: u64 = 4;
    retry["error_status"] == 401 && retry["attempt"].as_u64() >= Some(TRIES)
}
