//! Workers that die or come back late, and a store that restarts.

use std::time::Duration;

use super::*;

const CASES: usize = 4;

/// Three turns. The check needs the file of the first too, so a resumed run must have its workspace.
fn agent(request: &Request) -> Reply {
    match request.tool_results().len() {
        0 => write("first", "1"),
        1 if request.model() == "weak" && request.text().contains("case 0") => write("word", "no"),
        1 => write("word", "right"),
        _ => finish(),
    }
}

#[test]
fn a_killed_worker_a_late_one_and_a_restart_of_the_store_change_no_result() {
    let project = Project::new();
    project.write("app/word", "wrong");
    for case in 0..CASES {
        let task = "kind = 'code'\nproject = 'app'\ncheck = 'test -f first && grep -q right word'";
        project.write(format!("case{case}.toml"), format!("{task}\nprompt = 'Mend case {case}'"));
    }
    let design = "cases = ['case*.toml']\ntrials = 1\nepochs = 1\nconcurrency = 3\n";
    project.write("exp.toml", format!("{design}[factors]\nusing = ['openai/weak', 'openai/good']"));
    let mut cluster = Cluster::start(0, project);

    let is_second = |request: &Request| request.tool_results().len() == 1;
    let mut was_late = false;
    let server = ModelServer::answering(move |request| {
        if is_second(request) && is_from(request, "killed") {
            Reply::hang()
        } else if is_second(request) && is_from(request, "late") && !was_late {
            was_late = true;
            // If this reached the record, the table would show it.
            write("word", "late").after(Duration::from_secs(3))
        } else {
            agent(request)
        }
    });
    let second_turn_of = |worker| {
        let find = || server.requests().into_iter().find(|it| is_from(it, worker) && is_second(it));
        wait_until("a run is at its second turn", || find().is_some());
        find().unwrap()
    };

    let killed = cluster.worker("killed", &server, 1);
    let submitter = cluster.submission(&["--heartbeat", "4"]).spawn().unwrap();
    second_turn_of("killed");
    let mut late = cluster.worker("late", &server, 1);
    let held = second_turn_of("late");
    late.signal(Signal::STOP);
    killed.signal(Signal::KILL);

    let _steady = cluster.worker("steady", &server, 1);
    second_turn_of("steady");
    cluster.restart_store();
    wait_until("another worker has the late one's run", || {
        server.requests().iter().any(|it| is_from(it, "steady") && it.body == held.body)
    });
    late.signal(Signal::CONT);
    let report = Ran::wait_for(submitter).exits(0).json();
    late.signal(Signal::TERM);
    late.says("has stopped");

    let calls = server.requests();
    let openings = calls.iter().filter(|it| it.tool_results().is_empty()).count();
    assert_eq!(openings, 2 * CASES, "a run was begun twice");
    assert_eq!(table(&cluster.experiment(&[]).exits(0).json()), table(&report));
    assert_eq!(server.requests().len(), calls.len());
    let runs = cluster.runs();
    assert_eq!(runs.len(), 2 * CASES);
    assert_eq!(runs.iter().filter(|it| it["outcome"] == "accepted").count(), 2 * CASES - 1);
    assert_eq!([0, 1].map(|it| &report["conditions"][it]["mean"]), [0.75, 1.0]);
    assert_eq!(table(&report), table(&cluster.local(&ModelServer::answering(agent))));
}

#[test]
fn a_batch_of_calls_that_loses_its_worker_repeats_only_the_call_in_flight() {
    let (cluster, mut answered) = (Cluster::start(1, with_rows(160)), 0);
    let server = ModelServer::answering(move |request| {
        answered += 1;
        if answered == 15 { Reply::hang() } else { right(request) }
    });
    let first = cluster.worker("first", &server, 1);
    let submitter =
        cluster.submission(&["--heartbeat", "4", "--concurrency", "1"]).spawn().unwrap();
    server.wait_for(15);
    first.signal(Signal::KILL);
    let _second = cluster.worker("second", &server, 1);
    let report = Ran::wait_for(submitter).exits(0).json();
    assert_eq!(["n", "passed"].map(|it| &report["conditions"][0][it]), [160, 160]);
    assert_eq!(server.requests().len(), 161);
}
