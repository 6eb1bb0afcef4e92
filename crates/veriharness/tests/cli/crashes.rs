//! Runs under hardship: killed, out of disk, and crowded.

use std::collections::BTreeSet;

use serde_json::Value;
use veriharness::Status;

use crate::project::{Project, Ran};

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
    let amounts: Vec<String> = (0..40).map(|step| (step * 4).to_string()).collect();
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
