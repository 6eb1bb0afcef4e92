//! Sequence tasks, against the loopback server.

mod bad_input;
mod layouts;
mod looking_again;
mod ordering;
mod pipelines;
#[cfg(feature = "shared-data")]
mod real_data;
mod scoring;
mod staging;
mod watching;

use std::process::Command;

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply, Request, Stack};

use crate::project::{Project, Ran};

const TASK: &str =
    "kind = 'sequence'\nframes = 'embryos/*/*.tif'\nstages = ['egg', 'larva', 'pupa', 'adult']\n";

/// No two frames have the same pixels.
fn frame(subject: usize, number: usize) -> Stack {
    Stack::new([4, 24, 32], |z, y, x| ((z + y * (3 + subject) + x * (5 + number)) % 97) as u16)
}

/// Subjects `e1`, `e2` and so on, with these many frames; `more` is added to the task file.
fn series(lengths: &[usize], more: &str) -> Project {
    let project = Project::new();
    for (subject, length) in (1..).zip(lengths) {
        for number in 0..*length {
            frame(subject, number).save(project.path(format!("embryos/e{subject}/t{number}.tif")));
        }
    }
    project.write("task.toml", format!("{TASK}{more}"));
    project
}

fn says(stage: &str) -> Reply {
    Reply::tool("classify_stage", json!({"stage": stage, "evidence": format!("I see {stage}")}))
}

fn number(request: &Request) -> usize {
    let text = request.text();
    let after = text.split_once("The current frame is frame ").unwrap().1;
    after.split('.').next().unwrap().parse().unwrap()
}

/// Answers frame N with the Nth stage.
fn by_frame(stages: &'static [&'static str]) -> ModelServer {
    ModelServer::answering(move |request| says(stages[number(request)]))
}

fn command(project: &Project, server: &ModelServer, arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.envs(server.env()).env("VERI_MODEL_RETRIES", "0");
    command
}

fn run(project: &Project, server: &ModelServer, more: &[&str]) -> Ran {
    Ran::of(
        command(project, server, &["run", "task.toml", "--json", "--using", "openai/m"]).args(more),
    )
}

/// One column of the run's CSV.
fn column(project: &Project, printed: &Value, name: &str) -> Vec<String> {
    let path = project.path(printed["output"].as_str().unwrap());
    let table = veri_table::Table::open(&path, &[name]).unwrap();
    let index = table.column(name).unwrap();
    table.map(|row| row.unwrap().get(index).into()).collect()
}
