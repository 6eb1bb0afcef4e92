//! What each CLI's adapter is given, and what it must do.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use veri_sandbox::Sandbox;
use veri_store::{Ending, Lack, Usage};

use super::AgentSpec;
use super::home::Home;
use super::journal::Journal;
use super::mcp::{Launch, SERVER, ToolServer};
use super::renewal::Renewal;
use super::setup::Setup;
use crate::{AgentError, Image};

/// A CLI starts in a few seconds. Two minutes allow for a cold disk and a busy machine.
pub(super) const HANDSHAKE_TIME: Duration = Duration::from_secs(120);

#[async_trait]
pub(super) trait Adapter: Sync {
    /// Picks the login and the provider out of the user's own settings, and leaves the rest.
    fn setup(&self, sandbox: &Sandbox, spec: &AgentSpec) -> Result<Setup, AgentError>;

    /// The login and the caveat for [`Status`](super::Status). It calls no model.
    async fn probe(
        &self,
        _home: &Home,
        setup: &Setup,
    ) -> Result<(Option<String>, Option<String>), AgentError> {
        Ok((setup.login.clone(), None))
    }

    /// How to renew the user's login, if it is about to expire.
    fn due_renewal(&self, _sandbox: &Sandbox) -> Option<Renewal> {
        None
    }

    /// Sends the message, and records what the agent does until it falls silent.
    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError>;
}

pub(super) struct Turn<'a> {
    pub(super) spec: &'a AgentSpec,
    pub(super) home: &'a Home,
    pub(super) tools: &'a ToolServer,
    pub(super) journal: &'a Arc<Journal>,
    pub(super) instructions: &'a str,
    pub(super) message: String,
    pub(super) images: &'a [Image],
    /// The CLI's id of the conversation to continue.
    pub(super) conversation: Option<&'a str>,
    /// What that conversation has used. Some CLIs report only its totals.
    pub(super) used: Usage,
    /// Dollars, over the whole run so far.
    pub(super) spent: f64,
    /// Whether the probe gave a caveat.
    pub(super) degraded: bool,
}

impl Turn<'_> {
    /// Waits until the CLI has fetched the harness's tools.
    pub(super) async fn await_tools(&self) -> Result<(), AgentError> {
        let arrived = self.tools.arrived().await;
        if arrived.is_err() {
            self.journal.lacks(Lack::Tools, "it did not ask for the harness's tools")?;
        }
        arrived
    }

    /// The harness's MCP server, then the spec's.
    pub(super) fn servers(&self) -> Vec<(&str, Launch)> {
        let sandbox = self.home.sandbox();
        let value =
            |name: &String| Some((name.clone(), sandbox.user_variable(name)?.to_str()?.to_owned()));
        let asked_for = self.spec.mcp_servers.iter().map(|(name, server)| {
            let env = server.pass_env.iter().filter_map(value).collect();
            (
                name.as_str(),
                Launch { command: server.command.clone(), args: server.args.clone(), env },
            )
        });
        [(SERVER, self.tools.launch().clone())].into_iter().chain(asked_for).collect()
    }

    pub(super) fn text(&self) -> String {
        as_plain_message(&self.message)
    }
}

/// The message, in a form that no CLI takes for one of its own commands.
pub(super) fn as_plain_message(message: &str) -> String {
    let is_command = message.trim_start().starts_with(['/', '$', '!']);
    format!("{}{message}", if is_command { "Message:\n" } else { "" })
}

pub(super) enum TurnError {
    /// The conversation cannot be continued, and nothing was sent.
    Lost(String),
    Failed(AgentError),
}

impl TurnError {
    pub(super) fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(AgentError::failed(cause))
    }
}

impl<E: Into<AgentError>> From<E> for TurnError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

pub(super) async fn handshake<T>(
    steps: impl Future<Output = Result<T, TurnError>>,
) -> Result<T, TurnError> {
    let late =
        |_| TurnError::failed(format!("it did not start within {} s", HANDSHAKE_TIME.as_secs()));
    tokio::time::timeout(HANDSHAKE_TIME, steps).await.map_err(late)?
}

pub(super) fn cost_spent(limit: f64) -> Ending {
    Ending::BudgetSpent { reason: format!("the cost limit of ${limit} was reached") }
}

/// A string field, or nothing: CLIs leave out and add fields from one version to the next.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A tool result's content, which is a string or a list of blocks.
pub(super) fn content_text(content: &Value) -> String {
    let block = |it: &Value| {
        it["text"].as_str().map_or_else(|| format!("[{}]", text(&it["type"])), String::from)
    };
    match content {
        Value::String(text) => text.clone(),
        blocks => list(blocks).iter().map(block).collect::<Vec<_>>().join("\n"),
    }
}
