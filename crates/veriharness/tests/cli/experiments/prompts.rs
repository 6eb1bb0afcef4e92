//! The prompt kind, and what a report says about it.

use super::*;

#[test]
fn an_unavailable_score_is_neither_right_nor_wrong_and_is_tried_again() {
    let project = with_rows(4, ONE_TRIAL);
    let server = ModelServer::answering(|request| match row(request) {
        0 => right(request),
        1 => Reply::text("no"),
        2 => right(request).cut_off(),
        _ => Reply::error(500, "down"),
    });
    let ran = experiment(&project, &server, &[]).exits(3).says("cut off at the token limit");
    assert_eq!(figures(&ran.json(), 0), json!([4, 2, 2, 0.5, [0.25, 0.75]]));

    let mended = ModelServer::answering(right);
    let report = experiment(&project, &mended, &[])
        .exits(0)
        .says("1 of 4 were asked again")
        .says("source_changed")
        .json();
    assert_eq!(figures(&report, 0), json!([4, 4, 0, 0.75, [0.75, 0.75]]));
    assert_eq!(mended.requests().len(), 2);
}

#[test]
fn a_judge_without_a_verdict_scores_nothing_and_only_it_is_asked_again() {
    let project = with_rows(4, &format!("{ONE_TRIAL}[profiles]\njudge = 'openai/judge'"));
    project.write("task.toml", TASK.replace("exact", "judge"));
    let verdict = |word: &str| Reply::json(json!({"explanation": "So.", "verdict": word}));
    let server = ModelServer::answering(move |request| match request.model() {
        "model" => right(request),
        _ if request.text().contains("q0") => verdict("correct"),
        _ if request.text().contains("q1") => verdict("incorrect"),
        _ if request.text().contains("q2") => verdict("correct").cut_off(),
        _ => Reply::text(r#"The reply says {"verdict": "correct"}, which I doubt."#),
    });
    let report = experiment(&project, &server, &[]).exits(3).json();
    assert_eq!(figures(&report, 0), json!([4, 2, 2, 0.5, [0.25, 0.75]]));

    let mended = ModelServer::answering(move |_| verdict("correct"));
    assert_eq!(experiment(&project, &mended, &[]).exits(0).json()["conditions"][0]["mean"], 0.75);
    assert_eq!((mended.requests_to("judge").len(), mended.requests().len()), (2, 2));
}

#[test]
fn conditions_are_interleaved_and_each_result_has_its_configuration() {
    let factors =
        "[factors]\nusing = ['openai/a', 'openai/b']\nprompt = ['{{ input }}', 'Say {{input}}']";
    let head = "cases = ['*.toml']\ntrials = 2\nconcurrency = 1\nseed = 7\neffort = 'low'";
    let project = with_rows(3, &format!("{head}\nbaseline = {{ using = 'openai/b' }}\n{factors}"));
    let mut git = project.program("sh");
    git.args(["-c", "git init -q && git -c user.name=a -c user.email=a@b.c commit -qm a --allow-empty && git rev-parse HEAD"]);
    let commit = Ran::of(&mut git).exits(0).stdout;
    let server =
        ModelServer::answering(|it| if it.model() == "a" { right(it) } else { Reply::text("no") });
    let report = experiment(&project, &server, &[]).exits(0).json();

    let requests = server.requests();
    assert_eq!(requests.len(), 24);
    for (block, four) in requests.chunks(4).enumerate() {
        let sent: std::collections::BTreeSet<_> =
            four.iter().map(|it| (it.model(), it.last_text())).collect();
        assert_eq!(sent.len(), 4);
        assert!(four.iter().all(|it| row(it) == row(&four[0]) && it.body["seed"] == 7 + block / 3));
    }
    assert_eq!(report["baseline"], "using=openai/b, prompt={{ input }}");
    assert_eq!(
        report["conditions"][1]["factors"],
        json!({"using": "openai/a", "prompt": "Say {{input}}"})
    );
    let sizes: Vec<_> =
        report["effects"].as_array().unwrap().iter().map(|it| &it["difference"]).collect();
    assert_eq!(json!(sizes), json!([1.0, 0.0, 0.0]));
    assert_eq!(report["comparisons"][0]["paired"]["p"], Value::Null);

    let about = &report["conditions"][0]["configurations"][0];
    assert_eq!(
        [&about["model"], &about["effort"], &about["thinking"]],
        [&json!("openai/a"), &json!("low"), &json!(true)]
    );
    assert_eq!(about["git"], json!({"commit": commit.trim(), "dirty": true}));
    assert_eq!(about["prompts"]["prompt"], json!(veriharness::Digest::of("{{ input }}")));
}

#[test]
fn a_dataset_is_the_same_from_excel_and_as_jsonl() {
    let (project, server) = (with_rows(2, ONE_TRIAL), ModelServer::answering(right));
    experiment(&project, &server, &[]).exits(0);
    project.write("rows.csv", "\u{feff}My rows;\r\n;\r\nTarget;INPUT\r\na1;q1\r\n;\r\na0;q0\r\n");
    assert_eq!(
        figures(&experiment(&project, &server, &[]).exits(0).json(), 0),
        json!([2, 2, 0, 1.0, [1.0, 1.0]])
    );
    project.write(
        "rows.jsonl",
        "{\"input\": \"q0\", \"target\": \"a0\"}\r\n\n{\"Input\": \"q1\", \"target\": [\"a1\"]}",
    );
    project.write("task.toml", TASK.replace(".csv", ".jsonl"));
    assert_eq!(experiment(&project, &server, &[]).exits(0).json()["conditions"][0]["n"], 2);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn what_a_model_wrote_stays_text_and_keys_stay_out() {
    let project = with_rows(1, ONE_TRIAL);
    let server =
        ModelServer::scripted([Reply::text(format!("=cmd();=1\u{1b}[2J {}", veri_testkit::KEY))]);
    let ran =
        Ran::of(&mut command(&project, &server, &["experiment", "exp.toml", "--format", "csv"]))
            .exits(0);
    assert!(ran.stdout.contains(",'=cmd();'=1 [2J [redacted],a0,"), "{}", ran.stdout);

    let project = with_rows(1, ONE_TRIAL);
    let server = ModelServer::scripted([Reply::error(400, "<img src=x> | [a](b)")]);
    let ran = Ran::of(&mut command(
        &project,
        &server,
        &["experiment", "exp.toml", "--format", "markdown"],
    ));
    ran.exits(3).says(r"\<img src=x\> \| \[a\](b)");
}

#[test]
fn a_dry_run_calls_and_writes_nothing() {
    let (project, server) =
        (with_rows(5, "cases = ['task.toml']\nusing = 'openai/m'"), ModelServer::answering(right));
    assert_eq!(
        experiment(&project, &server, &["--dry-run"]).exits(0).json()["conditions"][0]["remaining"],
        15
    );
    assert!(server.requests().is_empty() && !project.path(".veri").exists());
}

#[test]
fn a_prompt_task_is_a_run_too() {
    let project = with_rows(3, "");
    let down = ModelServer::answering(|_| Reply::error(500, "down"));
    let run = ["run", "task.toml", "--using", "openai/m", "--json"];
    let failed = Ran::of(&mut command(&project, &down, &run)).exits(4).json();
    let server =
        ModelServer::answering(|it| if row(it) == 1 { Reply::text("no") } else { right(it) });
    let resume = ["jobs", "resume", failed["id"].as_str().unwrap(), "--json"];
    let done = Ran::of(&mut command(&project, &server, &resume)).exits(0).json();
    assert_eq!([&done["n"], &done["scored"], &done["passed"]], [3, 3, 2]);

    let id = done["id"].as_str().unwrap();
    project
        .veri(&["jobs", "replay", id])
        .exits(0)
        .says("Replayed 3 rows")
        .says("wanted \"a1\", got \"no\"");
    let good =
        lines(&project.veri(&["jobs", "export", id, "--format", "sft", "--only", "good"]).exits(0));
    let pair = |row| {
        json!({"messages": [
            {"role": "user", "content": format!("q{row}")}, {"role": "assistant", "content": format!("a{row}"), "weight": 1},
        ]})
    };
    assert_eq!(good, [pair(0), pair(2)]);
    let all = project.veri(&["jobs", "export", id, "--format", "sft"]).exits(0);
    assert_eq!(lines(&all.says("every weight is 0 in 1 episode"))[1]["messages"][1]["weight"], 0);
}

#[test]
fn reasoning_that_only_closes_is_not_scored_or_shown_to_the_judge() {
    let project = with_rows(10, ONE_TRIAL);
    let server = ModelServer::answering(|request| match request.model() {
        "judge" => Reply::text(r#"Hm.</think>{"explanation": "No.", "verdict": "incorrect"}"#),
        _ => Reply::text(format!("Perhaps a{}?\n</think>\n\nb", row(request))),
    });
    project.write("task.toml", TASK.replace("exact", "includes"));
    let report = experiment(&project, &server, &[]).exits(0).json();
    assert_eq!(
        (&report["conditions"][0]["mean"], &report["warnings"][0]["kind"]),
        (&json!(0.0), &json!("all_zero"))
    );

    project.write("task.toml", TASK.replace("exact", "judge"));
    experiment(&project, &server, &["--profile", "judge=openai/judge"]).exits(0);
    let judged = server.requests_to("judge");
    assert!(
        judged.len() == 10 && judged.iter().all(|it| it.last_text().contains(r#""reply":"b""#))
    );
}
