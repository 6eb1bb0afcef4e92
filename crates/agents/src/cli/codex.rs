//! Codex, over `app-server` or `exec --json`.

mod app_server;
mod exec;
mod items;
mod login;
pub(super) mod model;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use veri_sandbox::Sandbox;

use super::adapter::{Adapter, Turn, TurnError};
use super::home::Home;
use super::process::last_lines;
use super::renewal::Renewal;
use super::setup::Setup;
use super::{AgentSpec, PROBE};
use crate::{AgentError, EPOCH_TIME};

pub(super) enum Codex {
    AppServer,
    Exec,
}

#[async_trait]
impl Adapter for Codex {
    fn setup(&self, sandbox: &Sandbox, _: &AgentSpec) -> Result<Setup, AgentError> {
        login::read(sandbox)
    }

    /// Codex confines its commands with a bubblewrap of its own, which cannot always start inside ours.
    async fn probe(
        &self,
        home: &Home,
        setup: &Setup,
    ) -> Result<(Option<String>, Option<String>), AgentError> {
        let line =
            ["sandbox", "-c", "sandbox_mode=workspace-write", "--", "/bin/sh", "-c", ": >probe"];
        let output = home.command().args(line).run(b"", PROBE).await?;
        let caveat = (!output.succeeded()).then(|| {
            let errors = last_lines(&output.stderr);
            let left = if home.is_confined() {
                "have the network, within the harness's sandbox"
            } else {
                "are not confined"
            };
            format!(
                "Codex's own sandbox cannot start here, so its commands {left} ({})",
                errors.lines().last().unwrap_or("")
            )
        });
        Ok((setup.login.clone(), caveat))
    }

    fn due_renewal(&self, sandbox: &Sandbox) -> Option<Renewal> {
        login::due_renewal(sandbox)
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        configure(turn)?;
        match self {
            Self::AppServer => app_server::take_turn(turn).await,
            Self::Exec => exec::take_turn(turn).await,
        }
    }
}

/// Codex has OpenAI enforce the schema, which turns down one with optional fields.
fn output_schema(turn: &Turn) -> Option<Value> {
    turn.spec.output_schema.as_ref().map(veri_models::with_every_field_required)
}

/// Completes `config.toml`, from which both transports take all their settings.
fn configure(turn: &Turn) -> Result<(), AgentError> {
    let name = format!("settings/{}", login::CONFIG);
    let mut config = super::setup::read_settings(&turn.home.reserve(&name)?)?;
    let servers = turn.servers().into_iter().map(|(name, launch)| {
        let mut server = json!(launch);
        // Without `required`, a server that fails is dropped in silence.
        server["required"] = true.into();
        server["default_tools_approval_mode"] = "approve".into();
        server["startup_timeout_sec"] = (super::HANDSHAKE_TIME.as_secs() / 2).into();
        server["tool_timeout_sec"] = EPOCH_TIME.as_secs().into();
        (name.to_owned(), server)
    });
    config["mcp_servers"] = servers.collect::<Map<String, Value>>().into();
    config["developer_instructions"] = turn.instructions.into();
    config["sandbox_mode"] =
        if turn.degraded { "danger-full-access" } else { "workspace-write" }.into();
    for (key, value) in [("model", &turn.spec.model), ("model_reasoning_effort", &turn.spec.effort)]
    {
        if let Some(value) = value {
            config[key] = value.as_str().into();
        }
    }
    turn.home.write(&name, toml::to_string(&config).map_err(AgentError::failed)?).map(drop)
}

/// The turn's images as files, which is how Codex takes them.
fn image_files(turn: &Turn) -> Result<Vec<String>, AgentError> {
    let files = turn.images.iter().enumerate().map(|(index, image)| {
        turn.home.write(
            &format!("image-{index}.{}", image.media_type.trim_start_matches("image/")),
            &image.bytes,
        )
    });
    files.collect()
}

fn failure(error: &Value) -> TurnError {
    match error["message"].as_str() {
        Some(why) if why.contains("401") => {
            TurnError::failed(format!("{why}; {}", super::Kind::Codex.how_to_log_in()))
        }
        Some(why) => TurnError::failed(why),
        None => TurnError::failed("its turn was cut short"),
    }
}
