//! The built-in loop.

use rustix::process::Signal;
use veri_testkit::KEY;

use super::*;
use crate::processes::{send, wait_until};

#[test]
fn every_provider_does_the_job_with_only_a_key() {
    for provider in ["anthropic", "google", "ollama", "openai", "openrouter"] {
        let project = Project::with_picture();
        let script = [
            write("answer.html", "<p>Hi"),
            shell("wc -c < answer.html"),
            read("source.png"),
            finish(),
        ];
        let server = ModelServer::scripted(script);
        let ran =
            Ran::of(&mut project.using(&server, &format!("{provider}/agent"), &GATE_OFF)).exits(0);

        assert_eq!(ran.json()["outcome"], "ungated");
        assert_eq!(project.read("out/answer.html"), "<p>Hi");
        assert_each_has(&results(&server), &["Wrote 5 bytes", "stdout:\n5", "is an image"]);
        let source = project.given_source();
        assert!(server.requests()[3].images() == [source.clone(), source], "{provider}");
    }
}

#[test]
fn a_turn_without_a_tool_call_finishes_and_giving_up_is_recorded() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([
        Reply::text("Done."),
        finish().and_tool("give_up", json!({"reason": "No fonts"})),
    ]);
    assert_eq!(project.without_gate(&server, &[]).exits(0).json()["outcome"], "ungated");
    assert_eq!(
        project.without_gate(&server, &[]).exits(1).says("No fonts").json()["outcome"],
        "gave_up"
    );
}

#[test]
fn a_bad_tool_call_comes_back_as_an_observation() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([
        Reply::tool("paint", json!({})),
        Reply::tool("write_file", json!({"path": "a"})),
        Reply::broken_tool("shell", "{\"command\": \"ls"),
        shell("mkfifo pipe; head -c 200 source.png > half.png; exit 3"),
        read("pipe"),
        read("half.png"),
        read("absent"),
        finish(),
    ]);
    project.without_gate(&server, &[]).exits(0);
    let expected = [
        "no tool",
        "field `content`",
        "one JSON object",
        "code 3",
        "not a file",
        "damaged",
        "no such",
    ];
    assert_each_has(&results(&server), &expected);
}

#[test]
fn no_path_or_link_leads_out_of_the_workspace() {
    let project = Project::with_picture();
    let private = project.write("private/note.txt", "hidden words");
    let inspect = |path| json!({"capability": "custom", "instruction": "Read it", "inputs": [{"type": "text", "path": path}]});
    let server = ModelServer::scripted([
        shell(&format!(
            "ln -s {} folder; ln -s source.png inner",
            project.path("private").display()
        )),
        read(private.to_str().unwrap()),
        read("../../../../private/note.txt"),
        read("folder/note.txt"),
        write("folder/note.txt", "changed"),
        write("folder/new/a.txt", "made"),
        Reply::tool("invoke_model", inspect("folder/note.txt")),
        read("inner"),
        finish(),
    ]);
    project.without_gate(&server, &[]).exits(0);

    let results = results(&server);
    assert_each_has(&results[1..7], &["outside the workspace"; 6]);
    assert!(results[7].contains("is an image"));
    assert_eq!(project.read("private/note.txt"), "hidden words");
    assert!(!project.path("private/new").exists());
}

#[test]
fn the_key_reaches_neither_the_shell_nor_the_record() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([shell("env"), Reply::text(format!("Your key is {KEY}"))]);
    let ran = project.without_gate(&server, &[]).exits(0);

    assert!(results(&server)[0].contains("PATH=") && !results(&server)[0].contains(KEY));
    assert!(!ran.stderr.contains(KEY));
    Ran::of(project.program("grep").args(["-rF", KEY, "."])).exits(1);
    Ran::of(project.program("grep").args(["-rF", "Your key is [redacted]", ".veri"])).exits(0);
}

#[test]
fn an_outage_is_ridden_out_and_a_cut_off_call_is_not_carried_out() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([
        Reply::error(429, "slow down").header("retry-after", "0"),
        Reply::hang_up(),
        write("half.html", "<p").cut_off(),
        Reply::empty(),
        finish(),
    ]);
    project.without_gate(&server, &[]).exits(0).says("cut off").says("is empty");
    assert!(server.requests()[3].last_text().contains("smaller pieces"));
    assert!(!project.path("out/half.html").exists());
}

#[test]
fn a_model_that_only_refuses_or_says_nothing_is_a_failure_and_no_finish() {
    for (reply, calls) in [(Reply::empty(), 3), (Reply::refusal("No."), 1)] {
        let server = ModelServer::answering(move |_| reply.clone());
        let ran = Project::with_picture().without_gate(&server, &[]).exits(4);
        assert_eq!(ran.json()["outcome"], "infrastructure_failure");
        assert_eq!(server.requests().len(), calls);
    }
}

#[test]
fn the_budgets_and_the_guard_end_an_agent_that_never_stops() {
    let project = Project::with_picture();
    let server = ModelServer::answering(|_| read("absent").usage(1_000_000, 0));
    let ran = project
        .without_gate(&server, &["--max-cost", "2.5", "--price", "openai/agent=1,4"])
        .exits(1);
    assert_eq!(ran.says("spent $3.0000").json()["outcome"], "budget_spent");
    assert_eq!(server.requests().len(), 3);

    let server = ModelServer::answering(|_| Reply::hang());
    project.without_gate(&server, &["--timeout", "1"]).exits(1).says("time limit");

    // A small context keeps the 500 requests short.
    let mut turn = 0;
    let server = ModelServer::answering(move |request| {
        turn += 1;
        match request.tool_results().len() {
            2 => Reply::error(400, "the context length is exceeded"),
            _ => read(&format!("absent-{turn}")),
        }
    });

    project.without_gate(&server, &[]).exits(1).says("guard of 500 turns");
    assert_eq!(server.requests().len(), 501);
}

#[test]
fn a_long_run_drops_old_images_and_output_but_keeps_the_request() {
    let project = Project::with_picture();
    let look = read("source.png").and_tool("read_file", json!({"path": "long.txt"}));
    let script = [vec![shell("seq 12000 > long.txt")], vec![look; 14], vec![finish()]].concat();
    let server = ModelServer::scripted(script);
    project.without_gate(&server, &[]).exits(0);

    let sent = server.requests();
    assert!(
        sent.iter().all(|it| (1..=9).contains(&it.images().len()) && it.text().len() < 310_000)
    );
    let results = results(&server);
    assert_eq!(results.len(), 29);
    assert!(results[1].contains("image was dropped") && results[2].contains("output was dropped"));
    assert!(results[28].starts_with("1\n2\n"));
    assert!(sent[15].text().starts_with(&sent[0].text()));
}

#[test]
fn a_model_with_a_small_context_is_shown_less() {
    let mut turns = 0;
    let server = ModelServer::answering(move |request| {
        if request.bytes.len() > 60_000 + request.images()[0].len() * 4 / 3 {
            return Reply::error(400, "This model's maximum context length is 16384 tokens");
        }
        turns += 1;
        if turns < 8 { write("a.txt", &"word ".repeat(3000)) } else { finish() }
    });
    Project::with_picture().without_gate(&server, &[]).exits(0).says("too long");
    assert!(server.requests().last().unwrap().text().contains("earlier turns were dropped"));
}

#[test]
fn a_killed_run_resumes_without_repeating_a_finished_call() {
    let project = Project::with_picture();
    let both =
        shell("echo once >> log").and_tool("shell", json!({"command": "touch begun; sleep 600"}));
    let server = ModelServer::scripted([both, Reply::hang(), finish()]);

    let child = project.using(&server, "openai/agent", &GATE_OFF).spawn().unwrap();
    let run = project.only_run();
    wait_until("the second command runs", || run.workspace().join("begun").exists());
    send(Signal::KILL, child.id());
    Ran::wait_for(child);

    let resume = || project.served(&server, &["jobs", "resume", run.id().as_str(), "--json"]);
    let child = resume().spawn().unwrap();
    server.wait_for(2);
    send(Signal::KILL, child.id());
    Ran::wait_for(child);
    Ran::of(&mut resume()).exits(0);

    assert_eq!(project.read("out/log"), "once\n");
    assert_each_has(&results(&server), &["code 0", "interrupted"]);
    let sent = server.requests();
    assert_eq!((sent.len(), &sent[1].body), (3, &sent[2].body));
}
