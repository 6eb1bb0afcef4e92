//! What a run asks of an agent CLI, in words that belong to no vendor.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Kind;
use super::mcp::SERVER;
use crate::AgentError;

/// The prompt and the images come with each [`Epoch`](crate::Epoch).
#[derive(Clone, Debug, Default, Serialize)]
pub struct AgentSpec {
    pub model: Option<String>,
    pub effort: Option<String>,
    /// In US dollars, over the whole run.
    pub max_cost: Option<f64>,
    /// The agent's own tools. The harness's come on top.
    pub tools: Option<Vec<Tool>>,
    /// The JSON Schema of each turn's final answer.
    pub output_schema: Option<Value>,
    pub mcp_servers: BTreeMap<String, McpServer>,
    pub subagents: BTreeMap<String, Subagent>,
    /// Folders that each hold a `SKILL.md`.
    pub skills: Vec<PathBuf>,
    /// For [`Kind::Acp`]: the command line that starts the agent.
    pub command: Option<String>,
    /// For [`Kind::Acp`]: the folders in which the agent keeps its login and conversations.
    pub folders: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Read,
    Write,
    Edit,
    /// Finding files, and text in them.
    Search,
    Shell,
    Web,
}

/// A server that the agent starts inside its sandbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpServer {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    /// The names of the user's variables that it needs. Their values stay out of the record.
    #[serde(default)]
    pub pass_env: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subagent {
    /// When the main agent should use it.
    pub description: String,
    pub prompt: String,
    pub tools: Option<Vec<Tool>>,
    pub model: Option<String>,
}

/// A part of the spec that an adapter either implements or refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Model,
    Effort,
    MaxCost,
    Tools,
    OutputSchema,
    McpServers,
    Subagents,
    Skills,
}

impl Feature {
    pub const ALL: [Self; 8] = [
        Self::Model,
        Self::Effort,
        Self::MaxCost,
        Self::Tools,
        Self::OutputSchema,
        Self::McpServers,
        Self::Subagents,
        Self::Skills,
    ];

    /// The name of its setting.
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Effort => "effort",
            Self::MaxCost => "max_cost",
            Self::Tools => "tools",
            Self::OutputSchema => "output_schema",
            Self::McpServers => "mcp_servers",
            Self::Subagents => "subagents",
            Self::Skills => "skills",
        }
    }
}

impl AgentSpec {
    /// The features that this spec relies on.
    pub fn features(&self) -> impl Iterator<Item = Feature> {
        Feature::ALL.into_iter().filter(|feature| match feature {
            Feature::Model => self.model.is_some(),
            Feature::Effort => self.effort.is_some(),
            Feature::MaxCost => self.max_cost.is_some(),
            Feature::Tools => self.tools.is_some(),
            Feature::OutputSchema => self.output_schema.is_some(),
            Feature::McpServers => !self.mcp_servers.is_empty(),
            Feature::Subagents => !self.subagents.is_empty(),
            Feature::Skills => !self.skills.is_empty(),
        })
    }

    /// Refuses what `kind` cannot honour, and values that make no sense.
    pub fn check(&self, kind: Kind) -> Result<(), AgentError> {
        let refuse = |problem: String, help: &str| Err(AgentError::unusable(problem, help));
        if let Some(feature) = self.features().find(|feature| !kind.supports(*feature)) {
            let able: Vec<&str> =
                Kind::ALL.into_iter().filter(|it| it.supports(feature)).map(Kind::name).collect();
            let help = format!(
                "leave it out, or use one of {}; `veri agents` has the table",
                able.join(", ")
            );
            return refuse(format!("{kind} cannot honour the setting {}", feature.name()), &help);
        }
        if let Some(model) =
            self.model.as_ref().filter(|model| model.trim().is_empty() || model.starts_with('-'))
        {
            return refuse(
                format!("{model:?} is not the name of a model"),
                &format!("write {kind} or {kind}/MODEL"),
            );
        }
        if let Some(effort) =
            self.effort.as_ref().filter(|effort| !kind.efforts().contains(&effort.as_str()))
        {
            return refuse(
                format!("{kind} has no effort {effort:?}"),
                &format!("use one of {}", kind.efforts().join(", ")),
            );
        }
        if self.max_cost.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
            return refuse(
                "max_cost must be more than 0".into(),
                "give an amount in US dollars, such as 2.50",
            );
        }
        if self.output_schema.as_ref().is_some_and(|schema| schema["type"] != "object") {
            return refuse(
                "output_schema does not describe an object".into(),
                r#"give it "type": "object""#,
            );
        }
        let plain = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        if let Some(name) = self.mcp_servers.keys().find(|name| *name == SERVER || !plain(name)) {
            let help = format!("use letters, digits, _ and -; {SERVER} is the harness's own");
            return refuse(format!("an MCP server cannot be named {name:?}"), &help);
        }
        if let Some(skill) = self.skills.iter().find(|skill| !skill.join("SKILL.md").is_file()) {
            return refuse(
                format!("{} has no SKILL.md", skill.display()),
                "name the folder of one skill",
            );
        }
        Ok(())
    }
}
