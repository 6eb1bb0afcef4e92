//! An ACP agent's notifications as activities.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent_client_protocol::UntypedMessage;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::AgentError;
use crate::cli::adapter::{list, text};
use crate::cli::journal::Journal;
use crate::cli::mcp::SERVER;

/// Text arrives a few words at a time, and is recorded in pieces of at most about this size.
const TEXT_BYTES: usize = 64 * 1024;

pub(super) struct Updates {
    journal: Arc<Journal>,
    tools: Vec<String>,
    state: Mutex<State>,
    failed: Notify,
}

#[derive(Default)]
struct State {
    /// Until the prompt is sent, updates only replay the conversation so far.
    begun: bool,
    words: String,
    calls: Vec<String>,
    error: Option<AgentError>,
}

impl Updates {
    pub(super) fn new(journal: Arc<Journal>, tools: &[String]) -> Self {
        Self { journal, tools: tools.into(), state: Mutex::default(), failed: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn begin(&self) {
        self.state().begun = true;
    }

    pub(super) fn hear(&self, message: UntypedMessage) {
        let mut state = self.state();
        if state.begun
            && let Err(error) = self.record(&mut state, &message)
        {
            state.error = Some(error);
            self.failed.notify_one();
        }
    }

    /// Waits until an update could not be recorded.
    pub(super) async fn failure(&self) -> AgentError {
        loop {
            self.failed.notified().await;
            if let Some(error) = self.state().error.take() {
                return error;
            }
        }
    }

    pub(super) fn flush(&self) -> Result<(), AgentError> {
        self.journal.say(&std::mem::take(&mut self.state().words))
    }

    fn record(&self, state: &mut State, message: &UntypedMessage) -> Result<(), AgentError> {
        let update = &message.params["update"];
        let kind = text(&update["sessionUpdate"]);
        if kind == "agent_message_chunk" && update["content"]["type"] == "text" {
            state.words.push_str(text(&update["content"]["text"]));
            if state.words.len() < TEXT_BYTES {
                return Ok(());
            }
        }
        self.journal.say(&std::mem::take(&mut state.words))?;
        match kind {
            "agent_message_chunk" if update["content"]["type"] == "text" => Ok(()),
            "available_commands_update" | "usage_update" | "user_message_chunk" => Ok(()),
            "tool_call" | "tool_call_update" => self.tool_call(state, update),
            _ => self.journal.keep(json!(message)),
        }
    }

    fn tool_call(&self, state: &mut State, update: &Value) -> Result<(), AgentError> {
        let id = text(&update["toolCallId"]);
        if !state.calls.iter().any(|known| known == id) {
            state.calls.push(id.into());
            let mut input = update
                .get("rawInput")
                .cloned()
                .unwrap_or_else(|| json!({"title": update["title"]}));
            let subject = match &update["locations"][0]["path"] {
                _ if update["kind"] == "execute" => Some(("command", &update["title"])),
                path => path.is_string().then_some(("path", path)),
            };
            if let (Some(input), Some((name, value))) = (input.as_object_mut(), subject) {
                input.entry(name).or_insert_with(|| value.clone());
            }
            self.journal.call(id, self.name(update), input)?;
        }
        let status = text(&update["status"]);
        if !matches!(status, "completed" | "failed") {
            return Ok(());
        }
        let blocks =
            list(&update["content"]).iter().filter_map(|block| block["content"]["text"].as_str());
        self.journal.result(id, blocks.collect::<Vec<_>>().join("\n"), status == "failed")
    }

    /// The protocol gives a call a title and a kind, but not its tool's name.
    fn name<'a>(&'a self, update: &'a Value) -> &'a str {
        let (id, title) = (text(&update["toolCallId"]), text(&update["title"]));
        let is_ours = |tool: &&String| {
            id.contains(&format!("{SERVER}_{tool}_"))
                || title.contains(SERVER) && title.contains(tool.as_str())
        };
        match text(&update["kind"]) {
            "execute" => "shell",
            "fetch" => "web",
            "other" | "" => self.tools.iter().find(is_ours).map_or(title, String::as_str),
            kind => kind,
        }
    }
}
