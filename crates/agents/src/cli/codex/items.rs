//! Codex's items as activities. The app server writes `camelCase` where `exec` writes `snake_case`.

use serde_json::{Value, json};

use crate::AgentError;
use crate::cli::adapter::{Turn, content_text, list, text};
use crate::cli::mcp::SERVER;

pub(super) struct Items<'a> {
    turn: &'a Turn<'a>,
    /// Calls that are recorded and have no result yet.
    open: Vec<String>,
    last_message: String,
}

impl<'a> Items<'a> {
    pub(super) fn new(turn: &'a Turn<'a>) -> Self {
        Self { turn, open: Vec::new(), last_message: String::new() }
    }

    pub(super) fn started(&mut self, item: &Value) -> Result<(), AgentError> {
        let Some((name, input)) = call(item) else { return Ok(()) };
        self.open.push(text(&item["id"]).into());
        self.turn.journal.call(text(&item["id"]), &name, input)
    }

    pub(super) fn completed(&mut self, item: &Value) -> Result<(), AgentError> {
        let (id, journal) = (text(&item["id"]), self.turn.journal);
        match text(&item["type"]) {
            "userMessage" => Ok(()),
            "agentMessage" | "agent_message" => {
                self.last_message = text(&item["text"]).into();
                journal.say(&self.last_message)
            }
            // Only a warning, whatever its name.
            "error" => journal.notice(text(&item["message"])),
            _ if call(item).is_some() => {
                if !self.open.iter().any(|open| open == id) {
                    self.started(item)?;
                }
                self.open.retain(|open| open != id);
                let said = [
                    &item["aggregatedOutput"],
                    &item["aggregated_output"],
                    &item["result"]["content"],
                    &item["error"]["message"],
                ];
                journal.result(
                    id,
                    said.map(content_text).concat(),
                    matches!(text(&item["status"]), "failed" | "declined"),
                )
            }
            _ => journal.keep(item.clone()),
        }
    }

    /// With an output schema, the last message is the answer.
    pub(super) fn conclude(&self) -> Result<(), AgentError> {
        match self.turn.spec.output_schema {
            Some(_) => self.turn.journal.answer(serde_json::from_str(&self.last_message).ok()),
            None => Ok(()),
        }
    }
}

/// The name and input of an item that is a tool call.
fn call(item: &Value) -> Option<(String, Value)> {
    Some(match text(&item["type"]) {
        "commandExecution" | "command_execution" => {
            ("shell".into(), json!({"command": item["command"]}))
        }
        "fileChange" | "file_change" => {
            let first = list(&item["changes"]).first().map(|change| &change["path"]);
            ("edit".into(), json!({"path": first, "changes": item["changes"]}))
        }
        "imageView" => ("read".into(), json!({"path": item["path"]})),
        "mcpToolCall" | "mcp_tool_call" => match (text(&item["server"]), text(&item["tool"])) {
            (SERVER, tool) => (tool.into(), item["arguments"].clone()),
            (server, tool) => (format!("mcp__{server}__{tool}"), item["arguments"].clone()),
        },
        _ => return None,
    })
}
