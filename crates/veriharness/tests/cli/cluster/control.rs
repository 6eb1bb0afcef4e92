//! The limit on concurrency, leaving and attaching, cancelling, and draining.

use std::time::Duration;

use super::*;

#[test]
fn the_limit_holds_across_workers_and_a_cancelled_experiment_resumes() {
    let (cluster, mut seen) = (Cluster::start(2, with_rows(20)), 0);
    let server = ModelServer::answering(move |request| {
        seen += 1;
        if (6..=8).contains(&seen) { Reply::hang() } else { right(request) }
    });
    let _workers = ["a", "b"].map(|name| cluster.worker(name, &server, 4));
    let submitted = cluster.experiment(&["--background", "--concurrency", "3", "--heartbeat", "4"]);
    assert_eq!(submitted.exits(0).json()["status"], "running");
    server.wait_for(8);

    let mut command = cluster.submission(&[]);
    let mut attached = Daemon::start(Project::new(), &mut command);
    attached.says("under way already");
    attached.kill();
    let running = ["workflow", "count", "--query", "ExecutionStatus='Running'"];
    wait_until("it is listed", || cluster.temporal(&running).stdout.contains("Total: 1"));
    assert_eq!(cluster.experiment(&["--cancel"]).exits(0).json()["cancelled"], true);
    assert_eq!(server.requests().len(), 8, "more than three were under way");
    assert_eq!(cluster.experiment(&["--cancel"]).exits(0).json()["cancelled"], false);

    let report = cluster.experiment(&[]).exits(0).json();
    assert_eq!((&report["conditions"][0]["passed"], server.requests().len()), (&json!(20), 23));
}

#[test]
fn a_cancellation_ends_the_agents_processes_on_the_worker() {
    let project = Project::new();
    project.write("app/word", "wrong");
    project.write("task.toml", "kind = 'code'\nproject = 'app'\nprompt = 'Wait'\ncheck = 'true'");
    project.write("exp.toml", "cases = ['task.toml']\ntrials = 1\nagent_command = 'sleep 9876'");
    let (cluster, server) = (Cluster::start(3, project), ModelServer::scripted([]));
    let worker = cluster.worker("a", &server, 1);
    let submitter = cluster.submission(&["--heartbeat", "4"]).spawn().unwrap();
    let is_asleep = || Tree::of(worker.process.id()).has_one_named("sleep");
    wait_until("the agent is at work", is_asleep);
    assert_eq!(cluster.runs()[0]["status"], "running");
    send(Signal::INT, submitter.id());
    assert_eq!(Ran::wait_for(submitter).exits(130).json()["stopped"], "interrupted");
    wait_until("the agent has gone", || !is_asleep());
    wait_until("the run is left to be resumed", || cluster.runs()[0]["status"] == "stale");
}

#[test]
fn a_drained_worker_finishes_its_call_and_takes_no_other() {
    let cluster = Cluster::start(4, with_rows(64));
    let server = ModelServer::answering(|request| {
        right(request).after(Duration::from_secs(if is_from(request, "old") { 3 } else { 0 }))
    });
    let mut old = cluster.worker("old", &server, 1);
    let submitter = cluster.submission(&["--concurrency", "1"]).spawn().unwrap();
    server.wait_for(1);
    old.signal(Signal::TERM);
    old.says("Draining");
    let begun = server.requests().len();
    assert!(old.process.wait().unwrap().success());
    assert_eq!(server.requests().len(), begun);

    let _new = cluster.worker("new", &server, 1);
    let report = Ran::wait_for(submitter).exits(0).json();
    assert_eq!((&report["conditions"][0]["passed"], server.requests().len()), (&json!(64), 64));
}

#[test]
fn an_experiment_is_cancelled_with_its_worker_dead_and_its_file_gone() {
    let project = Project::new();
    project.write("app/word", "wrong");
    project.write("task.toml", "kind = 'code'\nproject = 'app'\nprompt = 'Wait'\ncheck = 'true'");
    project.write("exp.toml", "cases = ['task.toml']\ntrials = 1\nagent_command = 'sleep 9876'");
    let (cluster, server) = (Cluster::start(10, project), ModelServer::scripted([]));
    let mut worker = cluster.worker("a", &server, 1);
    cluster.experiment(&["--background", "--heartbeat", "2"]).exits(0).says("Sending 1 file");
    wait_until("the agent is at work", || Tree::of(worker.process.id()).has_one_named("sleep"));
    worker.signal(Signal::STOP);
    worker.kill();
    fs::remove_file(cluster.project.path("exp.toml")).unwrap();
    assert_eq!(cluster.experiment(&["--cancel"]).exits(0).json()["cancelled"], true);
    assert_eq!(cluster.runs()[0]["status"], "stale");
}
