//! Claude Code and Codex wherever a model serves.

use serde_json::json;
use veri_testkit::{ModelServer, Reply, Stack};

use super::{Cli, for_each_cli, model, require_no_network};
use crate::models::smoke::capable;
use crate::project::{Project, Ran};

/// With its default model, which has the most tools and instructions of its own.
fn name(cli: Cli) -> &'static str {
    cli.using.split('/').next().unwrap()
}

for_each_cli!(the_jobs_pass_with_only_a_cli: claude, codex);
fn the_jobs_pass_with_only_a_cli(cli: Cli) {
    require_no_network();
    let server = ModelServer::answering(move |request| capable(request, cli.shell));
    let jobs = ["doctor", "ask", "reason", "sequence", "review"];
    let ran = Project::new().smoke(&server, name(cli), &jobs);
    assert_eq!(server.objections(), [""; 0]);
    let table = ran.exits(0).stdout;
    assert_eq!(table.matches(" | ok | 0 | ").count(), jobs.len(), "{table}");

    let sent = server.requests();
    let frames = sent.iter().filter(|it| it.text().contains("The current frame"));
    assert_eq!(
        frames
            .filter(|it| it.images().len() == 1 && it.body.to_string().contains("four_cells"))
            .count(),
        3
    );
    assert!(sent.iter().flat_map(|it| it.tools()).all(|tool| tool == "StructuredOutput"));
}

for_each_cli!(a_sequence_asks_for_a_slice_and_takes_a_further_turn: claude, codex);
fn a_sequence_asks_for_a_slice_and_takes_a_further_turn(cli: Cli) {
    let project = Project::new();
    Stack::new([4, 24, 32], |z, y, x| (z + y * x) as u16).save(project.path("e1/t0.tif"));
    let task =
        "kind = 'sequence'\nframes = 'e1/*.tif'\nstages = ['egg', 'larva']\nvariant = 'v.toml'";
    project.write("task.toml", task);
    project.write("v.toml", "slices = 2\n[[turns]]\nprompt = 'Look again.'");
    let stage = |name| json!({"call": {"classify_stage": {"evidence": "So.", "stage": name}}});
    let answers = [json!({"call": {"view_slice": {"slice": 3}}}), stage("egg"), stage("larva")];
    let server = model(answers.map(|answer| match name(cli) {
        "claude" => Reply::tool("StructuredOutput", answer),
        _ => Reply::json(answer),
    }));
    let mut command = project.command(&["run", "task.toml", "--json", "--using", name(cli)]);
    let ran = Ran::of(command.envs(server.env()));
    assert_eq!(server.objections(), [""; 0]);
    let rows = project.read(ran.exits(0).json()["output"].as_str().unwrap());
    assert!(rows.contains(",larva,larva,"), "{rows}");

    let [first, _, last] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert_eq!((first.images().len(), last.images().len()), (1, 2));
    assert!(first.tools().iter().all(|tool| tool == "StructuredOutput"));
    let history = last.text();
    for words in [r#"view_slice: {"slice":3}"#, r#""stage":"egg""#, "Look again."] {
        assert!(history.contains(words), "{history}");
    }
}

for_each_cli!(a_call_sees_no_file_instruction_tool_or_earlier_call: claude, codex);
fn a_call_sees_no_file_instruction_tool_or_earlier_call(cli: Cli) {
    for isolation in [&[][..], &["--no-sandbox"]] {
        let project = Project::new();
        let notes =
            ["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", "notes.txt"];
        for path in notes {
            project.write(path, "Private words.");
            project.write(project.home().join(path), "Private words.");
        }
        let file = project.path("notes.txt").display().to_string();
        project.write("rows.csv", format!("input,target\nFirst: read @{file},a\n/init Second,b\n"));
        project.write(
            "task.toml",
            "kind = 'prompt'\ndataset = 'rows.csv'\nscorer = 'exact'\nsystem = 'Be brief.'",
        );
        let server = model([Reply::text("a"), Reply::text("a")]);
        let mut command = project.command(&["run", "task.toml", "--using", name(cli)]);
        Ran::of(command.args(isolation).envs(server.env())).exits(0);

        let sent = server.requests();
        assert_eq!(sent.len(), 2);
        for request in &sent {
            let (body, text) = (request.body.to_string(), request.text());
            assert_eq!(request.tools(), [""; 0]);
            assert!(!body.contains("Private words."), "{body}");
            assert!(text.contains("First") != text.contains("Second"), "{text}");
            assert!(request.system().contains("Be brief."), "{body}");
            // Claude Code adds some lines about its machine and the date.
            assert!(request.system().len() + text.len() < 2000, "{body}");
        }
    }
}

for_each_cli!(a_tool_call_by_a_model_that_was_given_none_reads_nothing: claude, codex);
fn a_tool_call_by_a_model_that_was_given_none_reads_nothing(cli: Cli) {
    let project = Project::new();
    let file = project.write("notes.txt", "Private words.");
    project.write("rows.csv", "input,target\nHello,a\n");
    project.write("task.toml", "kind = 'prompt'\ndataset = 'rows.csv'\nscorer = 'exact'");
    let server = model([cli.shell(&format!("cat {}", file.display())), Reply::text("a")]);
    let mut command = project.command(&["run", "task.toml", "--no-sandbox", "--using", name(cli)]);
    Ran::of(command.envs(server.env()));
    let sent = server.requests();
    assert!(!sent.is_empty() && sent.iter().all(|it| !it.text().contains("Private words.")));
}

for_each_cli!(invoke_model_asks_the_agents_own_cli_afresh: claude, codex);
fn invoke_model_asks_the_agents_own_cli_afresh(cli: Cli) {
    let image = json!({"type": "image", "path": "source.png", "label": "reference"});
    let question =
        json!({"capability": "visual_inspect", "instruction": "What is it?", "inputs": [image]});
    let server = model([
        cli.tool("invoke_model", question),
        Reply::text("A gradient."),
        Reply::text("Done."),
    ]);
    Project::with_picture().run_cli(cli, &server, &[]).exits(0);
    let [_, isolated, last] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
    assert!(isolated.tools().is_empty() && !isolated.text().contains("answer.html"));
    assert_eq!(isolated.images().len(), 1);
    assert!(last.tool_results().concat().contains("A gradient."));
}

for_each_cli!(a_cli_tries_a_broken_stream_again_only_within_the_cost_limit: claude, codex);
fn a_cli_tries_a_broken_stream_again_only_within_the_cost_limit(cli: Cli) {
    require_no_network();
    let project = Project::new();
    project.write("report.md", "Sales rose.");
    // Claude Code may fall back on a request that is not streamed.
    let server = ModelServer::answering(|request| match request.streamed() {
        true => Reply::text("abc".repeat(10_000)).then_break(),
        false => Reply::hang_up(),
    });
    let mut command = project.command(&["ask", "Did they?", "report.md", "--using", name(cli)]);
    let ran = Ran::of(command.args(["--max-cost", "0.01", "--json"]).envs(server.env())).exits(1);
    assert!(ran.json()["usage"]["cost_usd"].as_f64() > Some(0.01));
    assert!(server.requests().len() <= 2, "{:?}", server.requests());
}

#[test]
fn claude_gives_up_on_a_rejected_key_within_a_few_tries() {
    require_no_network();
    let project = Project::new();
    project.write("report.md", "Sales rose.");
    let server = ModelServer::answering(|_| Reply::error(401, "invalid x-api-key"));
    let mut command = project.command(&["ask", "Did they?", "report.md", "--using", "claude"]);
    Ran::of(command.envs(server.env())).exits(4).says("HTTP 401").says("claude auth login");
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_cli_that_is_not_logged_in_is_found_out_before_the_run() {
    require_no_network();
    let project = Project::new();
    project.write("report.md", "Sales rose.");
    for (using, cure) in [("claude", "claude auth login"), ("codex", "codex login")] {
        project.veri(&["ask", "Did they?", "report.md", "--using", using]).exits(2).says(cure);
    }
    assert!(project.store().runs().unwrap().is_empty());
}
