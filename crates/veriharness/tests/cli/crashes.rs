//! Runs under hardship: killed, out of disk, and crowded.

use std::collections::BTreeSet;
use std::process::Child;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use veri_store::Activity;
use veri_testkit::{ModelServer, Reply, Request};
use veriharness::{Event, Run, Status};

use crate::pages::{PARAGRAPH, RIGHT};
use crate::processes::{Tree, send, wait_until};
use crate::project::{Project, Ran, events};

const RUN_WITH_MODEL: [&str; 5] = ["run", "shot.png", "--using", "openai/scripted", "--json"];

/// Which of the conversation's model calls this is, from 0.
fn step(request: &Request) -> usize {
    request.tool_results().len()
}

/// Writes a wrong page, finishes, writes the right one and finishes. It keeps no state, so it gives
/// a repeated call the same answer.
fn repairing(request: &Request) -> Reply {
    let write =
        |page: &str| Reply::tool("write_file", json!({"path": "answer.html", "content": page}));
    match step(request) {
        0 => write(&RIGHT.replace(PARAGRAPH, "")),
        2 => write(RIGHT),
        _ => Reply::tool("propose_finish", json!({})),
    }
}

fn count(run: &Run, wanted: fn(&Event) -> bool) -> usize {
    events(run).iter().filter(|event| wanted(event)).count()
}

/// Kills the harness a little after its log has `length` events, and waits for its tree to end.
fn kill_at(mut harness: Child, run: &Run, length: usize, delay: Duration) {
    wait_until("the log is long enough", || {
        events(run).len() >= length || harness.try_wait().unwrap().is_some()
    });
    std::thread::sleep(delay);
    if harness.try_wait().unwrap().is_none() {
        // Stopped, it cannot start a process that the list would miss.
        send(Signal::STOP, harness.id());
        let tree = Tree::of(harness.id());
        harness.kill().unwrap();
        harness.wait().unwrap();
        tree.ends();
    }
    wait_until("the run is let go", || !run.is_alive());
}

#[test]
fn a_run_killed_at_seeded_points_resumes_to_the_same_end_and_repeats_no_finished_call() {
    let mut kills = 0;
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (project, server) = (Project::with_page(), ModelServer::answering(repairing));
        let start =
            |arguments: &[&str]| project.command(arguments).envs(server.env()).spawn().unwrap();
        let mut harness = start(&RUN_WITH_MODEL);
        let run = project.only_run();
        let (mut length, mut asked, mut finished) = (0, 0, 0);
        while run.summary().unwrap().outcome.is_none() {
            // Mostly between two writes to the log, and sometimes far into a render.
            let longest = random.choice([0, 0, 0, 5, 700]).unwrap();
            let delay = Duration::from_millis(random.u64(0..=longest));
            kill_at(harness, &run, length + random.usize(1..=3), delay);

            let requests = server.requests();
            assert!(requests[asked..].iter().all(|it| step(it) >= finished), "seed {seed}");
            (length, asked) = (events(&run).len(), requests.len());
            finished = count(&run, |it| {
                matches!(it, Event::Agent { activity: Activity::ToolCall { .. } })
            });
            kills += usize::from(run.summary().unwrap().status == Status::Stale);
            harness = start(&["jobs", "resume", run.id().as_str(), "--json"]);
        }

        let printed = Ran::wait_for(harness).exits(0).json();
        assert_eq!(printed["outcome"], "accepted");
        assert_eq!(printed["output"], "out/answer.html");
        assert_eq!(project.read("out/answer.html"), RIGHT);
        assert_eq!(count(&run, |it| matches!(it, Event::EpochStarted { .. })), 2, "seed {seed}");
        assert_eq!(veriharness::replay(&run).unwrap().attempts.len(), 2, "seed {seed}");
    }
    assert!(kills >= 12, "only {kills} kills interrupted a run");
}

#[test]
fn after_a_model_outage_resume_repeats_only_the_call_that_failed() {
    let project = Project::with_page();
    let failing = ModelServer::answering(|request| match step(request) {
        2 => Reply::error(401, "this key has expired"),
        _ => repairing(request),
    });
    let failed = Ran::of(project.command(&RUN_WITH_MODEL).envs(failing.env())).exits(4).json();

    let mended = ModelServer::answering(repairing);
    let mut resume = project.command(&["jobs", "resume", failed["id"].as_str().unwrap(), "--json"]);
    assert_eq!(Ran::of(resume.envs(mended.env())).exits(0).json()["epochs"], 2);
    assert_eq!(mended.requests().iter().map(step).collect::<Vec<_>>(), [2, 3]);
}

/// Mounts a small disk of its own over `disk`, and for each amount of free space starts a run, frees
/// the rest of the disk and resumes. Arguments: the `veri` binary, then the amounts in KiB.
const ON_A_SMALL_DISK: &str = r#"
    veri=$1; shift
    mkdir disk && mount -t tmpfs -o size=2m tmpfs disk || exit 1
    export VERI_STORE="$PWD/disk/store"
    for free; do
        head -c "$((2048 - free))K" /dev/zero > disk/ballast
        "$veri" run shot.png --gate off --out "out-$free" --json > "first-$free.json" \
            --agent-command 'seq 5000; seq 6000 > answer.html || echo full > /dev/stderr'
        echo $? > "exit-$free"
        rm disk/ballast
        for run in "$VERI_STORE"/runs/*; do
            "$veri" jobs resume "${run##*/}" --json > "second-$free.json"
        done
        rm -r "$VERI_STORE"
    done"#;

#[test]
fn a_full_disk_is_reported_and_the_run_resumes_once_there_is_room() {
    let project = Project::with_picture();
    let amounts: Vec<String> =
        [0, 8, 16, 24, 32, 48, 64, 96, 512].iter().map(u32::to_string).collect();
    let mut shell = project.program("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", ON_A_SMALL_DISK, "sh"]);
    Ran::of(shell.arg(env!("CARGO_BIN_EXE_veri")).args(&amounts)).exits(0);

    let mut seen = BTreeSet::new();
    for free in amounts {
        let [first, second] = ["first", "second"].map(|name| {
            serde_json::from_str::<Value>(&project.read(format!("{name}-{free}.json"))).unwrap()
        });
        let status = first["status"].as_str().unwrap_or("never queued");
        if status != "done" {
            assert_eq!(project.read(format!("exit-{free}")), "4\n");
            assert!(first.to_string().contains("No space left"), "{free} KiB: {first}");
        }
        if first["id"].is_string() {
            assert_eq!(second["outcome"], "ungated", "{free} KiB: {second}");
        }
        seen.insert(status.to_owned());
    }
    assert!(["never queued", "failed", "done"].iter().all(|it| seen.contains(*it)), "{seen:?}");
}

#[test]
fn twenty_runs_share_one_store_and_one_out_folder() {
    let project = Project::with_picture();
    let start = |number| {
        let agent = format!("seq 1000 > shared.txt; echo {number} > answer.html");
        project.run_command(&agent, &["--gate", "off"]).spawn().unwrap()
    };
    let children: Vec<_> = (0..20).map(start).collect();
    for _ in 0..5 {
        project.veri(&["jobs", "prune"]).exits(0);
        assert!(!project.veri(&["jobs", "list"]).exits(0).stdout.contains("stale"));
    }
    for (number, child) in children.into_iter().enumerate() {
        let printed = Ran::wait_for(child).exits(0).json();
        assert_eq!(project.read(printed["output"].as_str().unwrap()), format!("{number}\n"));
    }
    let runs = project.store().runs().unwrap();
    assert_eq!(runs.len(), 20);
    assert!(runs.iter().all(|run| veriharness::replay(run).unwrap().status == Status::Done));
}
