//! Claude Code, over its `stream-json` protocol.

mod login;
pub(super) mod model;
mod stream;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use veri_sandbox::{Command, Sandbox};

use super::adapter::{Adapter, Turn, TurnError, text};
use super::home::Home;
use super::process::{Process, last_lines};
use super::renewal::Renewal;
use super::setup::Setup;
use super::{AgentSpec, PROBE, Tool};
use crate::AgentError;

const DEFAULT_TOOLS: [Tool; 5] = [Tool::Read, Tool::Write, Tool::Edit, Tool::Search, Tool::Shell];

pub(super) struct Claude;

#[async_trait]
impl Adapter for Claude {
    fn setup(&self, sandbox: &Sandbox, _: &AgentSpec) -> Result<Setup, AgentError> {
        let mut setup = login::read(sandbox)?;
        let switches = [
            // Otherwise an API error silently changes the model.
            "CLAUDE_CODE_NO_MODEL_FALLBACK",
            // A task in the background would answer after the turn has ended.
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
            "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS",
            // Feedback quotes the page's text, in which `@name` is not a file.
            "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
        ];
        setup.variables.extend(switches.map(|name| (name.into(), "1".into())));
        // At Anthropic's own address the default is to hide MCP tools until the model searches for them.
        setup.variables.insert("ENABLE_TOOL_SEARCH".into(), "false".into());
        Ok(setup)
    }

    async fn probe(
        &self,
        home: &Home,
        _: &Setup,
    ) -> Result<(Option<String>, Option<String>), AgentError> {
        let output = with_settings(home)?.args(["auth", "status"]).run(b"", PROBE).await?;
        let Ok(status) = serde_json::from_slice::<Value>(&output.stdout.bytes()) else {
            let problem =
                format!("`claude auth status` {}. {}", output.exit, last_lines(&output.stderr));
            return Err(AgentError::unusable(problem, "run `claude update`"));
        };
        let source = match text(&status["apiProvider"]) {
            "firstParty" | "" => {
                status["apiKeySource"].as_str().unwrap_or(text(&status["authMethod"]))
            }
            cloud => cloud,
        };
        Ok(((status["loggedIn"] == true).then(|| source.into()), None))
    }

    fn due_renewal(&self, sandbox: &Sandbox) -> Option<Renewal> {
        login::due_renewal(sandbox)
    }

    async fn take_turn(&self, turn: &Turn<'_>) -> Result<(), TurnError> {
        let mut process = Process::spawn(with_settings(turn.home)?.args(arguments(turn)?))?;
        let mut content = vec![json!({"type": "text", "text": turn.text()})];
        content.extend(turn.images.iter().map(|image| {
            let data = BASE64_STANDARD.encode(&image.bytes);
            json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}})
        }));
        process
            .send(json!({"type": "user", "message": {"role": "user", "content": content}}))
            .await;
        process.close_input();
        stream::follow(&mut process, turn).await
    }
}

/// No settings but the few that were picked from the user's: none of their hooks, servers or plugins.
fn with_settings(home: &Home) -> Result<Command, AgentError> {
    let settings = home.reserve(&format!("settings/{}", login::SETTINGS))?;
    Ok(home.command().args(["--setting-sources", "", "--settings"]).arg(settings))
}

fn tool_names(tools: &[Tool]) -> Vec<&'static str> {
    let names = tools.iter().flat_map(|tool| match tool {
        Tool::Read => ["Read"].as_slice(),
        Tool::Write => &["Write"],
        Tool::Edit => &["Edit"],
        Tool::Search => &["Glob", "Grep"],
        Tool::Shell => &["Bash"],
        Tool::Web => &["WebSearch", "WebFetch"],
    });
    names.copied().collect()
}

fn arguments(turn: &Turn) -> Result<Vec<String>, AgentError> {
    let (spec, home) = (turn.spec, turn.home);
    let mut tools = tool_names(spec.tools.as_deref().unwrap_or(&DEFAULT_TOOLS));
    let mut options = vec![
        ("input-format", "stream-json".into()),
        ("output-format", "stream-json".into()),
        ("permission-mode", "dontAsk".into()),
        ("append-system-prompt-file", home.write("instructions.md", turn.instructions)?),
    ];
    options.extend(turn.conversation.map(|id| ("resume", id.into())));
    options.extend(spec.model.clone().map(|model| ("model", model)));
    options.extend(spec.effort.clone().map(|effort| ("effort", effort)));
    options.extend(spec.output_schema.as_ref().map(|schema| ("json-schema", schema.to_string())));
    options.extend(spec.max_cost.map(|limit| ("max-budget-usd", (limit - turn.spent).to_string())));
    if !spec.subagents.is_empty() {
        tools.push("Task");
        options.push(("agents", home.write("subagents.json", subagents(spec).to_string())?));
    }
    if !spec.skills.is_empty() {
        tools.push("Skill");
        options.push(("plugin-dir", skills_plugin(turn)?));
    }

    let servers: Map<String, Value> =
        turn.servers().into_iter().map(|(name, it)| (name.into(), json!(it))).collect();
    // `tools` is what exists and `allowedTools` what needs no approval. With `dontAsk`, the rest is denied.
    let approved = tools
        .iter()
        .map(|&tool| tool.into())
        .chain(servers.keys().map(|name| format!("mcp__{name}")));
    options.push(("allowedTools", approved.collect::<Vec<String>>().join(",")));
    options.push(("tools", tools.join(",")));
    options
        .push(("mcp-config", home.write("mcp.json", json!({"mcpServers": servers}).to_string())?));

    let flags = ["--print", "--verbose", "--strict-mcp-config"].map(String::from);
    Ok(flags
        .into_iter()
        .chain(options.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]))
        .collect())
}

fn subagents(spec: &AgentSpec) -> Value {
    let definitions = spec.subagents.iter().map(|(name, subagent)| {
        let mut definition =
            json!({"description": subagent.description, "prompt": subagent.prompt});
        if let Some(tools) = &subagent.tools {
            definition["tools"] = tool_names(tools).into();
        }
        if let Some(model) = &subagent.model {
            definition["model"] = model.as_str().into();
        }
        (name.clone(), definition)
    });
    Value::Object(definitions.collect())
}

/// Skills can be given for one run only as a plugin.
fn skills_plugin(turn: &Turn) -> Result<String, AgentError> {
    turn.home.write("plugin/.claude-plugin/plugin.json", json!({"name": "run"}).to_string())?;
    for skill in &turn.spec.skills {
        let name = skill.file_name().unwrap_or_default().to_string_lossy();
        for entry in walkdir::WalkDir::new(skill) {
            let entry = entry.map_err(AgentError::failed)?;
            if let (true, Ok(inside)) =
                (entry.file_type().is_file(), entry.path().strip_prefix(skill))
            {
                let copy =
                    turn.home.reserve(&format!("plugin/skills/{name}/{}", inside.display()))?;
                std::fs::copy(entry.path(), copy).map_err(AgentError::failed)?;
            }
        }
    }
    Ok(turn.home.reserve("plugin")?.to_string_lossy().into())
}
