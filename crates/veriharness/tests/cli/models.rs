//! `veri` with model APIs. The loopback server stands in for the provider, and keeps what was sent.

mod agent;
mod invoke;
mod judges;
mod long_runs;
mod page_tools;
#[cfg(feature = "provider-types")]
mod provider_types;
mod setup;
pub(crate) mod smoke;

use std::process::Command;

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply};

use crate::project::{Project, Ran};

const GATE_OFF: [&str; 2] = ["--gate", "off"];

impl Project {
    /// Any `veri` command, with every provider's address set to `server`.
    fn served(&self, server: &ModelServer, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command.envs(server.env());
        command
    }

    /// `veri run shot.png --json --using USING`, not yet started.
    fn using(&self, server: &ModelServer, using: &str, more: &[&str]) -> Command {
        let mut command = self.served(server, &["run", "shot.png", "--json", "--using", using]);
        command.args(more);
        command
    }

    /// The screenshot as the agent had it, which has the pixels of `shot.png`.
    fn given_source(&self) -> Vec<u8> {
        let bytes = std::fs::read(self.path("out/source.png")).unwrap();
        let original = image::open(self.path("shot.png")).unwrap();
        assert!(image::load_from_memory(&bytes).unwrap().to_rgb8() == original.to_rgb8());
        bytes
    }

    /// Runs `openai/agent` with the gate off.
    fn without_gate(&self, server: &ModelServer, more: &[&str]) -> Ran {
        Ran::of(self.using(server, "openai/agent", more).args(GATE_OFF))
    }
}

fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({"command": command}))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write_file", json!({"path": path, "content": content}))
}

fn read(path: &str) -> Reply {
    Reply::tool("read_file", json!({"path": path}))
}

fn finish() -> Reply {
    Reply::tool("propose_finish", json!({}))
}

fn image_input(path: &str, label: &str) -> Value {
    json!({"type": "image", "path": path, "label": label})
}

/// Every tool result that the model named `agent` was shown by the end.
fn results(server: &ModelServer) -> Vec<String> {
    server.requests_to("agent").last().unwrap().tool_results()
}

#[track_caller]
fn assert_each_has(texts: &[String], words: &[&str]) {
    assert_eq!(texts.len(), words.len(), "{texts:#?}");
    for (text, words) in texts.iter().zip(words) {
        assert!(text.contains(words), "{words:?} is not in {text:?}");
    }
}
