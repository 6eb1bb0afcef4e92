//! The agent CLIs that have an adapter, and what each adapter implements.

use std::fmt;
use std::path::PathBuf;

use veri_sandbox::Sandbox;

use super::acp::{AnyAgent, Cursor, Gemini};
use super::adapter::Adapter;
use super::claude::Claude;
use super::codex::Codex;
use super::{AgentSpec, Feature};
use crate::AgentError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Claude,
    Codex,
    /// Codex over `exec --json`, which is simpler than its app server.
    CodexExec,
    Gemini,
    Cursor,
    /// Any agent that speaks the Agent Client Protocol.
    Acp,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Claude, Self::Codex, Self::CodexExec, Self::Gemini, Self::Cursor, Self::Acp];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::CodexExec => "codex-exec",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Acp => "acp",
        }
    }

    /// What the adapter implements, which may be less than the vendor offers.
    pub fn supports(self, feature: Feature) -> bool {
        use Feature::{Effort, McpServers, Model, OutputSchema};
        match self {
            Self::Claude => true,
            Self::Codex | Self::CodexExec => {
                matches!(feature, Model | Effort | OutputSchema | McpServers)
            }
            Self::Gemini | Self::Cursor => matches!(feature, Model | McpServers),
            Self::Acp => feature == McpServers,
        }
    }

    /// Whether this project's tests run the real program.
    pub fn is_tested(self) -> bool {
        self != Self::Cursor
    }

    pub(super) fn efforts(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["low", "medium", "high", "xhigh", "max"],
            Self::Codex | Self::CodexExec => {
                &["none", "minimal", "low", "medium", "high", "xhigh", "max"]
            }
            Self::Gemini | Self::Cursor | Self::Acp => &[],
        }
    }

    pub(super) fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::Claude => &Claude,
            Self::Codex => &Codex::AppServer,
            Self::CodexExec => &Codex::Exec,
            Self::Gemini => &Gemini,
            Self::Cursor => &Cursor,
            Self::Acp => &AnyAgent,
        }
    }

    pub(super) fn locate(self, spec: &AgentSpec, sandbox: &Sandbox) -> Result<PathBuf, AgentError> {
        let program = match self {
            Self::Claude | Self::Gemini => self.name().to_owned(),
            Self::Codex | Self::CodexExec => "codex".to_owned(),
            Self::Cursor => "cursor-agent".to_owned(),
            Self::Acp => AnyAgent::command_line(spec)?.remove(0),
        };
        let missing = || format!("{program} is not installed, or not on PATH");
        sandbox.find(&program).map_err(|_| AgentError::unusable(missing(), self.how_to_install()))
    }

    pub(super) fn how_to_install(self) -> &'static str {
        match self {
            Self::Claude => "run `npm install -g @anthropic-ai/claude-code`",
            Self::Codex | Self::CodexExec => "run `npm install -g @openai/codex`",
            Self::Gemini => "run `npm install -g @google/gemini-cli`",
            Self::Cursor => "run `curl https://cursor.com/install -fsS | bash`",
            Self::Acp => {
                "put the agent's command line under [agent] in veri.toml: command = \"my-agent acp\""
            }
        }
    }

    pub(super) fn how_to_log_in(self) -> &'static str {
        match self {
            Self::Claude => "run `claude auth login`, or set ANTHROPIC_API_KEY",
            Self::Codex | Self::CodexExec => "run `codex login`, or set OPENAI_API_KEY",
            Self::Gemini => "run `gemini` and sign in, or set GEMINI_API_KEY",
            Self::Cursor => "run `cursor-agent login`, or set CURSOR_API_KEY",
            Self::Acp => {
                "hand it a key with --pass-env, or name its login's folder in `folders` under [agent]"
            }
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
