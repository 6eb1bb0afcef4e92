//! `veri doctor --using` and `scripts/smoke`, with each provider's current models and rules.

use veri_testkit::{KEY, Request};

use super::*;
use crate::manual::repository;

pub(crate) const CURRENT_MODELS: [&str; 6] = [
    "anthropic/claude-opus-5-5",
    "google/gemini-3.8-flash",
    "ollama/qwen3:8b",
    "openai/gpt-6-sol",
    "openai/some-local-model",
    "openrouter/anthropic/claude-sonnet-5.5",
];

/// What a model that can do each job of `scripts/smoke` says, where `shell` calls its shell tool.
pub(crate) fn capable(request: &Request, shell: fn(&str) -> Reply) -> Reply {
    let all = request.system() + &request.text();
    let has = |tool: &str| request.tools().iter().any(|it| it == tool);
    // Claude Code takes an answer in a schema through a tool.
    let answer = |tool: &str, value: Value| match [tool, "StructuredOutput"]
        .into_iter()
        .find(|it| has(it))
    {
        Some(tool) => Reply::tool(tool, value),
        None => Reply::json(value),
    };
    let example = |path| std::fs::read_to_string(repository().join("examples").join(path)).unwrap();
    let given = |path| answer("", serde_json::from_str(&example(path)).unwrap());
    let about = |words| all.contains(words);
    match () {
        () if !request.tool_results().is_empty() => Reply::text("Done."),
        () if about("What colour") && request.images().len() == 1 => Reply::text("Yellow"),
        () if about("2 and 3") => answer("report_sum", json!({"sum": 5})),
        () if about("The current frame") => {
            answer("classify_stage", json!({"evidence": "One ball.", "stage": "one_cell"}))
        }
        () if about("List what any change") => {
            answer("", json!({"points": ["An hour is 3600 s."]}))
        }
        () if about("Judge each point") => {
            let line =
                example("code/durations.py").lines().position(|it| it.contains("360")).unwrap() + 1;
            let judgement = json!({
                "point": 1, "file": "durations.py", "first_line": line, "last_line": line, "quote": "3600",
                "reason": "It is there.", "verdict": "met",
            });
            answer("", json!({"judgements": [judgement]}))
        }
        () if about("Write up to") => {
            let question = json!({
                "question": "What shape is the button?", "answer": "round", "wrong_answers": ["square", "long"],
                "part": 1, "place": [0, 0, 500, 500],
            });
            answer("", json!({"questions": [question]}))
        }
        () if about("What shape is the button?") => {
            let asked = all.lines().find(|line| line.starts_with("{\"number\"")).unwrap();
            let asked: Value = serde_json::from_str(asked).unwrap();
            let (choice, _) =
                asked["options"].as_object().unwrap().iter().find(|it| it.1 == "round").unwrap();
            answer("", json!({"answers": [{"number": 1, "observed": "round", "choice": choice}]}))
        }
        () if about("How did sales change?") => given("ask/answer.json"),
        () if about("Where does the app run?") => given("reason/candidate.json"),
        () if about("Fix the hours") => shell("sed -i s/360/3600/ durations.py"),
        () if has("render") => write("answer.html", &example("pages/.reference/form/answer.html")),
        () => Reply::text("Canberra"),
    }
}

impl Project {
    pub(crate) fn smoke(&self, server: &ModelServer, model: &str, jobs: &[&str]) -> Ran {
        let mut command = self.program(repository().join("scripts/smoke").to_str().unwrap());
        command.env("VERI", env!("CARGO_BIN_EXE_veri")).env("TMPDIR", self.root());
        Ran::of(command.envs(server.env()).arg(model).args(jobs))
    }
}

fn passes(model: &str, jobs: &[&str], rows: usize) {
    let server = ModelServer::answering(|request| capable(request, shell).thinking("Let me see."));
    let ran = Project::new().smoke(&server, model, jobs);
    assert_eq!(server.objections(), [""; 0], "{model}");
    let table = ran.exits(0).stdout;
    assert_eq!(table.matches(" | ok | 0 | ").count(), rows, "{table}");
    assert!(server.requests().iter().all(Request::streamed));
}

#[test]
fn every_job_passes_with_claude() {
    passes(CURRENT_MODELS[0], &[], 10);
}

#[test]
fn the_jobs_that_need_no_page_pass_with_every_other_provider() {
    for model in &CURRENT_MODELS[1..] {
        passes(model, &["doctor", "prompt", "ask", "reason", "sequence", "review"], 6);
    }
}

#[test]
fn the_table_tells_a_fault_from_a_weak_model_and_holds_no_key() {
    let server = ModelServer::answering(|request| match request.text().contains("sales") {
        true => Reply::text("They rose."),
        false => Reply::error(401, &format!("Bad | key\n{KEY}")),
    });
    let ran = Project::new().smoke(&server, "openai/m", &["ask", "reason"]).exits(1);
    let ran = ran.says("| ask | not accepted |").says("| reason | FAILED | 4 |");
    ran.says("Bad key [redacted]");
    Project::new().smoke(&server, "openai/m", &["all"]).exits(1).says("there is no job all");
}

#[test]
fn the_doctor_says_the_cost_first_and_names_each_cure() {
    let project = Project::new();
    let doctor = |server: &ModelServer, using| {
        Ran::of(&mut project.served(server, &["doctor", "--using", using]))
    };
    let blind = ModelServer::answering(|_| Reply::text("It may be red, yellow or blue."));
    let ran = doctor(&blind, "anthropic/claude-opus-5-5").exits(4);
    assert!(ran.stderr.starts_with("Making up to 5 tiny calls"), "{}", ran.stderr);
    let ran = ran.says("They cost about $").says("ok     text");
    ran.says("gateway passes images on").says("--jinja").says("enforce a schema");

    let silent = ModelServer::answering(|_| Reply::empty());
    doctor(&silent, "openai/m").exits(4).says("try another model");

    let absent = ModelServer::answering(|_| Reply::error(404, "model 'm' not found"));
    doctor(&absent, "ollama/m").exits(4).says("ollama pull m");
    assert_eq!(absent.requests().len(), 1);

    project.write("veri.toml", "using = 'openai/m'");
    Ran::of(&mut project.served(&absent, &["doctor"])).exits(0);
    assert_eq!(absent.requests().len(), 1);
}
