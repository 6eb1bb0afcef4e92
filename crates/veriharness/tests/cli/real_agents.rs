//! The real Claude Code, Codex and Gemini CLIs, with a loopback server in place of their models.

mod as_models;
mod conversations;
mod logins;
mod options;
mod projects;
mod renewals;

use std::collections::VecDeque;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use veri_store::Activity;
use veri_testkit::{ModelServer, Reply};
use veriharness::{Event, Run};

use crate::project::{Project, Ran, events};

/// One test for each CLI, from a function that takes it.
macro_rules! for_each_cli {
    ($test:ident: $($cli:ident),+) => {
        mod $test {
            $(#[test] fn $cli() { super::$test(crate::real_agents::Cli::$cli()) })+
        }
    };
    ($test:ident) => { for_each_cli!($test: claude, codex, codex_exec, gemini); };
}
use for_each_cli;

/// How one CLI's model names its tools.
#[derive(Clone, Copy)]
struct Cli {
    using: &'static str,
    shell: fn(&str) -> Reply,
    mcp: fn(server: &str, tool: &str, input: Value) -> Reply,
}

impl Cli {
    fn claude() -> Self {
        Self {
            using: "claude/claude-sonnet-4-5",
            shell: |command| Reply::tool("Bash", json!({"command": command})),
            mcp: |server, tool, input| Reply::tool(&format!("mcp__{server}__{tool}"), input),
        }
    }

    fn codex() -> Self {
        Self {
            using: "codex/scripted",
            shell: |command| Reply::tool("exec_command", json!({"cmd": command})),
            mcp: |server, tool, input| {
                Reply::tool(tool, input).in_namespace(&format!("mcp__{server}"))
            },
        }
    }

    fn codex_exec() -> Self {
        Self { using: "codex-exec/scripted", ..Self::codex() }
    }

    fn gemini() -> Self {
        Self {
            using: "gemini/gemini-2.5-flash",
            shell: |command| Reply::tool("run_shell_command", json!({"command": command})),
            mcp: |server, tool, input| Reply::tool(&format!("mcp_{server}_{tool}"), input),
        }
    }

    fn shell(self, command: &str) -> Reply {
        (self.shell)(command)
    }

    fn tool(self, tool: &str, input: Value) -> Reply {
        (self.mcp)("veri", tool, input)
    }
}

fn require_no_network() {
    let interfaces = fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        interfaces.lines().count() <= 1,
        "these tests must have no network: run scripts/test-agents"
    );
}

/// A model that gives these replies in order.
fn model(replies: impl IntoIterator<Item = Reply>) -> ModelServer {
    require_no_network();
    let mut replies: VecDeque<Reply> = replies.into_iter().collect();
    ModelServer::answering(move |_| {
        replies.pop_front().unwrap_or_else(|| Reply::error(400, "the script is over"))
    })
}

impl Project {
    /// `veri run` with the gate off, and no key or address.
    fn ungated_cli(&self, using: &str, more: &[&str]) -> Command {
        let mut command =
            self.command(&["run", "shot.png", "--json", "--gate", "off", "--using", using]);
        command.args(more);
        command
    }

    fn run_cli(&self, cli: Cli, model: &ModelServer, more: &[&str]) -> Ran {
        Ran::of(self.ungated_cli(cli.using, more).envs(model.env()))
    }
}

fn activities(run: &Run) -> Vec<Activity> {
    let activity =
        |event| if let Event::Agent { activity } = event { Some(activity) } else { None };
    events(run).into_iter().filter_map(activity).collect()
}

fn calls(run: &Run) -> Vec<String> {
    let name =
        |activity| if let Activity::ToolCall { name, .. } = activity { Some(name) } else { None };
    activities(run).into_iter().filter_map(name).collect()
}
