//! Written from Cursor's documentation and from what other clients report. No test runs the real program.

use async_trait::async_trait;
use serde_json::json;
use veri_kernel::Digest;
use veri_sandbox::Sandbox;

use crate::AgentError;
use crate::cli::adapter::{Adapter, Turn, TurnError};
use crate::cli::setup::{Setup, read_settings, user_folder};
use crate::cli::{AgentSpec, Kind};

const KEYS: [&str; 2] = ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"];

pub(in crate::cli) struct Cursor;

pub(super) fn has_key(sandbox: &Sandbox) -> bool {
    KEYS.iter().any(|name| sandbox.user_variable(name).is_some())
}

#[async_trait]
impl Adapter for Cursor {
    fn setup(&self, sandbox: &Sandbox, _: &AgentSpec) -> Result<Setup, AgentError> {
        let mut setup = Setup { home_variable: Some("CURSOR_DATA_DIR"), ..Setup::default() };
        setup.inherit(sandbox, &[&KEYS[..], &["CURSOR_API_ENDPOINT", "XDG_CONFIG_HOME"]].concat());
        setup.login = setup.first_set(&KEYS);
        let login = user_folder(sandbox, "XDG_CONFIG_HOME", ".config").join("cursor/auth.json");
        // On macOS it is in the keychain, where only Cursor can look.
        if login.is_file() || cfg!(target_os = "macos") {
            setup.login.get_or_insert("cursor-agent login".into());
            setup.note_secrets(&read_settings(&login)?);
            setup.writable.push(login);
        }
        Ok(setup)
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        approve_servers(turn)?;
        let home = turn.home;
        let command = home.command().mount(home.folder(), home.sandbox().home().join(".cursor"));
        let model = turn.spec.model.iter().flat_map(|model| ["--model", model]);
        super::client::take_turn(command.args(model).arg("acp"), Kind::Cursor, turn).await
    }
}

/// Cursor starts only the MCP servers that are approved for the project, and ACP has no way to approve
/// one. Its flag for approving all would start the project's own servers too.
fn approve_servers(turn: &Turn) -> Result<(), AgentError> {
    let project = turn.home.sandbox().working_folder().to_string_lossy();
    let approvals = turn.servers().into_iter().map(|(name, launch)| {
        format!("{name}-{:.16}", Digest::of(json!({"path": project, "server": launch}).to_string()))
    });
    let words = project.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let file = format!("projects/{}/mcp-approvals.json", words.collect::<Vec<_>>().join("-"));
    turn.home.write_inside(&file, &json!(approvals.collect::<Vec<_>>()).to_string())
}
