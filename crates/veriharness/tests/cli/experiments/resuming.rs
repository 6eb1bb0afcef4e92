//! Stopping, carrying on, and knowing when an old result no longer counts.

use std::io::Write;

use super::*;

#[test]
fn after_a_kill_only_the_calls_in_flight_are_made_again() {
    let project = with_rows(40, &format!("{ONE_TRIAL}concurrency = 4"));
    let mut answered = 0;
    let server = ModelServer::answering(move |request| {
        answered += 1;
        if answered <= 25 { right(request) } else { Reply::hang() }
    });
    let mut child = command(&project, &server, &["experiment", "exp.toml"]).spawn().unwrap();
    server.wait_for(29);
    experiment(&project, &server, &[]).exits(2).says("is being run by another process");
    child.kill().unwrap();
    child.wait().unwrap();
    let folder =
        std::fs::read_dir(project.path(".veri/experiments")).unwrap().next().unwrap().unwrap();
    let mut journal =
        std::fs::File::options().append(true).open(folder.path().join("journal.jsonl")).unwrap();
    journal.write_all(br#"{"result":{"key":"12"#).unwrap();

    let server = ModelServer::answering(right);
    for _ in 0..2 {
        let report = experiment(&project, &server, &[]).exits(0).json();
        assert_eq!(figures(&report, 0), json!([40, 40, 0, 1.0, [1.0, 1.0]]));
        assert_eq!(server.requests().len(), 15);
    }
}

#[test]
fn what_changed_is_run_again_and_nothing_else() {
    let (project, server) = (with_rows(3, ONE_TRIAL), ModelServer::answering(right));
    let calls = |file: &str, from: &str, to: &str| {
        let before = server.requests().len();
        project.write(file, project.read(file).replace(from, to));
        let report = experiment(&project, &server, &[]).exits(0).json();
        (server.requests().len() - before, report["conditions"][0]["passed"].as_u64().unwrap())
    };
    assert_eq!(calls("exp.toml", "trials", "concurrency = 2\ntrials"), (3, 3));
    assert_eq!(calls("exp.toml", "concurrency = 2", "concurrency = 3"), (0, 3));
    assert_eq!(calls("rows.csv", "q1,", "q7,"), (1, 2));
    assert_eq!(calls("rows.csv", "a2", "A2"), (1, 1));
    assert_eq!(calls("task.toml", "exact", "includes"), (0, 2));
    assert_eq!(calls("rows.csv", "q0,a0", "q0,a0\nq0,a0"), (1, 3));
    assert_eq!(calls("task.toml", "{{ input", "Now {{ input"), (4, 3));
    assert_eq!(calls("exp.toml", "openai/model", "openai/other"), (4, 3));
    assert_eq!(calls("exp.toml", "trials = 1", "trials = 2"), (4, 6));
}

#[test]
fn the_cost_limit_stops_the_experiment_and_a_higher_one_carries_it_on() {
    let project = with_rows(30, ONE_TRIAL);
    let server = ModelServer::answering(|request| right(request).usage(1_000_000, 0));
    experiment(&project, &server, &["--max-cost", "5"]).exits(2).says("needs the price");
    let within = |limit| {
        experiment(&project, &server, &["--price", "openai/model=1,1", "--max-cost", limit])
    };
    for _ in 0..2 {
        let report = within("5").exits(3).json();
        assert_eq!(
            (&report["stopped"], &report["usage"]["cost_usd"]),
            (&json!("cost_limit"), &json!(5.0))
        );
        assert_eq!(report["conditions"][0]["unavailable"], 25);
    }
    assert_eq!(within("30").exits(0).json()["stopped"], Value::Null);
    assert_eq!(server.requests().len(), 30);
}

#[test]
fn a_condition_whose_model_is_down_is_left_and_the_other_goes_on() {
    let project = with_rows(
        120,
        "cases = ['task.toml']\ntrials = 1\n[factors]\nusing = ['openai/up', 'openai/down']",
    );
    let server = ModelServer::answering(|it| {
        if it.model() == "up" { right(it) } else { Reply::error(401, "no") }
    });
    let report = experiment(&project, &server, &["--concurrency", "2"]).exits(3).json();
    assert_eq!(
        (figures(&report, 0), figures(&report, 1)),
        (json!([120, 120, 0, 1.0, [1.0, 1.0]]), json!([120, 0, 120, null, [0.0, 1.0]]))
    );
    assert!(server.requests_to("down").len() <= 52);
}
