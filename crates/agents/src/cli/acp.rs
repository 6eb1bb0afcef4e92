//! Agents that speak the Agent Client Protocol. They differ only in how they are started.

mod client;
mod cursor;
mod gemini;
mod updates;

use async_trait::async_trait;
use veri_sandbox::Sandbox;

use super::adapter::{Adapter, Turn, TurnError};
use super::setup::Setup;
use super::{AgentSpec, Kind};
use crate::AgentError;

pub(super) use self::cursor::Cursor;
pub(super) use self::gemini::Gemini;

/// The agent that the spec's `command` starts.
pub(super) struct AnyAgent;

impl AnyAgent {
    /// Never empty.
    pub(super) fn command_line(spec: &AgentSpec) -> Result<Vec<String>, AgentError> {
        let words =
            spec.command.as_deref().and_then(shlex::split).filter(|words| !words.is_empty());
        words.ok_or_else(|| {
            AgentError::unusable("acp needs a command to start", Kind::Acp.how_to_install())
        })
    }
}

#[async_trait]
impl Adapter for AnyAgent {
    fn setup(&self, _: &Sandbox, spec: &AgentSpec) -> Result<Setup, AgentError> {
        if let Some(missing) = spec.folders.iter().find(|folder| !folder.is_dir()) {
            let problem = format!("{} is not a folder", missing.display());
            return Err(AgentError::unusable(problem, "correct `folders` under [agent]"));
        }
        Ok(Setup {
            login: Some("not checked".into()),
            writable: spec.folders.clone(),
            ..Setup::default()
        })
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        let line = Self::command_line(turn.spec)?;
        client::take_turn(turn.home.command().args(&line[1..]), Kind::Acp, turn).await
    }
}
