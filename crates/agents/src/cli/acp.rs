//! Agents that speak the Agent Client Protocol. They differ only in how they are started.

mod client;
mod gemini;
mod updates;

use async_trait::async_trait;
use veri_sandbox::Sandbox;

use super::adapter::{Adapter, Turn, TurnError};
use super::setup::{Setup, user_folder};
use super::{AgentSpec, Kind};
use crate::AgentError;

pub(super) use self::gemini::Gemini;

/// Written from Cursor's documentation. No test runs the real program.
pub(super) struct Cursor;

#[async_trait]
impl Adapter for Cursor {
    fn setup(&self, sandbox: &Sandbox, _: &AgentSpec) -> Result<Setup, AgentError> {
        let mut setup = Setup::default();
        setup.inherit(
            sandbox,
            &["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN", "CURSOR_API_ENDPOINT", "XDG_CONFIG_HOME"],
        );
        setup.login = setup.first_set(&["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"]);
        let login = user_folder(sandbox, "XDG_CONFIG_HOME", ".config").join("cursor/auth.json");
        // On macOS it is in the keychain, where only Cursor can look.
        if login.is_file() || cfg!(target_os = "macos") {
            setup.login.get_or_insert("cursor-agent login".into());
            setup.note_secrets(&super::setup::read_settings(&login)?);
            setup.writable.push(login);
        }
        Ok(setup)
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        let command = turn
            .home
            .command()
            .mount(turn.home.folder(), turn.home.sandbox().home().join(".cursor"));
        let model = turn.spec.model.iter().flat_map(|model| ["--model", model]);
        client::take_turn(command.args(model).arg("acp"), Kind::Cursor, turn).await
    }
}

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
