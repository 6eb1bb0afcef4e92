//! `veri experiment`, `compare` and `jobs export`. The loopback server stands in for the provider.

mod answers;
mod bad_input;
mod baselines;
mod code;
mod compare;
#[cfg(feature = "provider-types")]
mod oracles;
mod pages;
mod prompts;
mod resuming;

use std::process::Command;

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply, Request};

use crate::project::{Project, Ran};

const TASK: &str =
    "kind = 'prompt'\ndataset = 'rows.csv'\nprompt = '{{ input }}'\nscorer = 'exact'\n";
const ONE_TRIAL: &str = "cases = ['task.toml']\nusing = 'openai/model'\ntrials = 1\n";

/// A project whose dataset asks `q0`, `q1`… and wants `a0`, `a1`….
fn with_rows(rows: usize, experiment: &str) -> Project {
    let project = Project::new();
    let rows: String = (0..rows).map(|row| format!("q{row},a{row}\n")).collect();
    project.write("rows.csv", format!("input,target\n{rows}"));
    project.write("task.toml", TASK);
    project.write("exp.toml", experiment);
    project
}

fn row(request: &Request) -> usize {
    request.last_text().rsplit('q').next().unwrap().trim().parse().unwrap()
}

fn right(request: &Request) -> Reply {
    Reply::text(format!("a{}", row(request)))
}

fn command(project: &Project, server: &ModelServer, arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.envs(server.env()).env("VERI_MODEL_RETRIES", "0");
    command
}

/// `veri experiment exp.toml --json`.
fn experiment(project: &Project, server: &ModelServer, more: &[&str]) -> Ran {
    Ran::of(command(project, server, &["experiment", "exp.toml", "--json"]).args(more))
}

/// A condition's `n`, `scored`, `unavailable`, `mean` and `bounds`.
fn figures(report: &Value, condition: usize) -> Value {
    ["n", "scored", "unavailable", "mean", "bounds"]
        .map(|it| report["conditions"][condition][it].clone())
        .into()
}

fn lines(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
