//! `veri view`, clicked through in Chromium. Every test with a tab ends with a silent console.

mod evidence;
mod experiments;
#[cfg(feature = "test-runners")]
mod installed_runners;
mod list;
mod live;
mod runs;
mod safety;
mod tab;
mod verdicts;

use std::io::{BufRead, BufReader};
use std::process::Child;

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply};

use self::tab::Tab;
use crate::project::{Project, Ran};

/// A `veri view` that is serving.
struct Viewer {
    process: Child,
    address: String,
}

impl Drop for Viewer {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Project {
    fn view(&self, more: &[&str]) -> Viewer {
        let mut process = self.command(&["view"]).args(more).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut address).unwrap();
        assert!(address.starts_with("http://127.0.0.1:"), "{:?}", Ran::wait_for(process));
        Viewer { process, address: address.trim().into() }
    }

    /// Writes an export, and gives its address.
    fn exported(&self, more: &[&str]) -> String {
        let file = self.home().join("report.html");
        Ran::of(self.command(&["view", "--export"]).arg(&file).args(more)).exits(0);
        format!("file://{}", file.display())
    }

    /// A code run in which `agent` is to put "right" into `word`. Gives its id.
    fn word_run(&self, prompt: &str, agent: &str, epochs: &str) -> String {
        self.write("word", "wrong\n");
        let task = ["run", "--json", "--prompt", prompt, "--check", WORD_CHECK];
        id(&self.veri(&[&task[..], &["--epochs", epochs, "--agent-command", agent]].concat()))
    }

    fn with_model(&self, server: &ModelServer, arguments: &[&str]) -> Ran {
        let mut command = self.command(arguments);
        Ran::of(command.arg("--json").envs(server.env()).env("VERI_MODEL_RETRIES", "0"))
    }
}

const WORD_CHECK: &str = "cat word; grep -qx right word";

#[track_caller]
fn id(ran: &Ran) -> String {
    ran.json()["id"].as_str().unwrap_or_else(|| panic!("{ran:?}")).into()
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write_file", json!({"path": path, "content": content}))
}

fn finish() -> Reply {
    Reply::tool("propose_finish", json!({}))
}
