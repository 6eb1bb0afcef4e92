//! The list, live updates, the keyboard, and records that are damaged.

use std::fs;
use std::sync::mpsc;

use rustix::process::Signal;

use super::*;
use crate::processes::send;

const TITLES: &str = ".run-row .task strong";

#[test]
fn the_list_and_a_run_follow_the_store_and_work_by_keyboard() {
    let project = Project::new();
    let mut viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &viewer.address);
    tab.sees(".empty", "No runs yet").sees(".empty pre", "veri run").fits_a_phone();
    tab.click("nav a", "Experiments").sees(".empty", "veri experiment").click("nav a", "Runs");
    assert!(!project.path(".veri").exists(), "the viewer only reads");

    project.word_run("Never mended", "echo still > word", "1");
    let (release, replies) = mpsc::channel();
    let server = ModelServer::answering(move |_| replies.recv().unwrap_or_else(|_| finish()));
    let task = ["run", "--prompt", "Slow work", "--check", WORD_CHECK, "--using", "openai/m"];
    let slow = project.command(&task).envs(server.env()).spawn().unwrap();
    tab.lists(TITLES, &["Slow work", "Never mended"]).fits_a_phone();
    tab.lists(".run-row .badge", &["running", "rejected"]);

    tab.click(".filters button", "rejected").lists(TITLES, &["Never mended"]);
    tab.reload().lists(TITLES, &["Never mended"]).search("slow").sees(".empty", "No run matches");
    tab.click("a", "Show them all").lists(TITLES, &["Slow work", "Never mended"]);
    tab.press("j").press("j").press("k").press("Enter").sees(".round", "working");

    tab.press("2").sees(".transcript", "Epoch 1");
    release.send(write("word", "right\n")).unwrap();
    tab.click("summary", "write_file").sees(".folded", "right");
    release.send(finish()).unwrap();
    tab.sees(".heading .badge", "accepted").sees(".transcript", "The run ended");
    tab.sees(".folded", "right");
    Ran::wait_for(slow).exits(0);

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = tab.value(background);
    let dark = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
    tab.call("Emulation.setEmulatedMedia", dark);
    tab.until(&format!("{background} !== {light}"));
    assert_eq!(tab.press("t").reload().value(background), light);
    tab.press("?").sees("dialog", "light or dark").press("Escape");

    tab.press("u").lists(".run-row .badge", &["accepted", "rejected"]);
    project.veri(&["jobs", "prune", "--older-than", "0"]).exits(0);
    tab.sees(".empty", "No runs yet");

    send(Signal::INT, viewer.process.id());
    assert!(viewer.process.wait().unwrap().success());
    tab.sees("#link", "disconnected").go(&project.exported(&[])).sees(".empty", "No runs");
    tab.console.retain(|line| !line.contains("net::ERR_"));
}

#[test]
fn damage_is_named_and_hides_nothing_else() {
    let project = Project::new();
    let [gap, garbled, blobless, _] = ["Gap", "Garbled", "Blobless", "Whole"]
        .map(|name| project.word_run(name, &format!("echo {name} > word"), "1"))
        .map(|id| project.store().run(&id).unwrap());
    let log = fs::read_to_string(gap.log_path()).unwrap();
    let kept = log.split_inclusive('\n').filter(|line| !line.contains("\"epoch_ended\""));
    fs::write(gap.log_path(), kept.collect::<String>()).unwrap();
    fs::write(garbled.log_path(), b"\xff not a log").unwrap();
    let attempt = blobless.summary().unwrap().attempts.remove(0);
    fs::write(project.store().blobs().path(attempt.evidence), "[]").unwrap();
    fs::remove_file(project.store().blobs().path(attempt.exhibits["Change"])).unwrap();
    project.write(".veri/runs/.DS_Store", "");
    project.write(".veri/experiments/broken/report.json", "{");

    let viewer = project.view(&[]);
    let mut tab = Tab::open(&project, &viewer.address);
    for address in [viewer.address.clone(), project.exported(&[])] {
        tab.go(&address).sees(".heading", "4 runs").sees(".filters button", "damaged2");
        tab.click(".run-row", "Gap").sees(".notice", "This run is damaged");
        tab.tab("Transcript").sees(".transcript", "The command exited with 0");
        tab.press("u").click(".run-row", "Unreadable run").sees(".heading .badge", "damaged");
        tab.tab("Transcript").tab("Setup").sees(".empty", "cannot be read");
        tab.press("u").click(".run-row", "Blobless").sees(".notice", "The evidence is damaged");
        tab.sees(".notice", "“Change” cannot be shown").sees(".findings", "Blobless");
        tab.press("u").click(".run-row", "Whole").sees(".diff .added", "Whole");
        tab.click("nav a", "Experiments").click("td a", "broken");
        tab.sees(".notice", "This experiment is damaged");
    }
    tab.go(&format!("{}#/runs/nothing", project.exported(&[]))).sees(".empty", "No such run");
}

#[test]
fn an_export_has_its_subject_and_nothing_else() {
    let project = Project::new();
    let [wanted, other] = ["wanted-run", "private-run"]
        .map(|it| project.word_run(it, &format!("echo {it} > word"), "1"));
    let arguments = ["view", &wanted, "--export", "new/report.html", "--json"];
    let written = project.veri(&arguments).exits(0).json();
    let page = project.read("new/report.html");
    assert_eq!([&written["runs"], &written["bytes"]], [1, page.len()]);
    assert!(page.contains("wanted-run") && !page.contains("private-run") && !page.contains(&other));
}

#[test]
fn an_export_replaces_only_an_earlier_one_unless_forced() {
    let project = Project::new();
    let export = |more: &[&str]| project.veri(&[&["view", "--export"], more].concat());
    project.write("index.html", "<!doctype html><title>VeriHarness</title>mine");
    project.shell("ln -s index.html link.html");
    for path in ["index.html", "link.html"] {
        export(&[path]).exits(2).says("is not an export").says("--force");
    }
    assert!(project.read("index.html").ends_with("mine"));
    export(&["report.html"]).exits(0).says("Wrote report.html");
    export(&["report.html"]).exits(0).says("Replaced report.html");
    assert_eq!(export(&["index.html", "--force", "--json"]).exits(0).json()["replaced"], true);
    assert!(project.read("index.html").contains("<main"));
}

#[test]
fn bad_input_is_explained() {
    let project = Project::new();
    project.veri(&["view", "nothing"]).exits(2).says("no run or experiment \"nothing\"");
    project.veri(&["view", "--export", "."]).exits(2).says("cannot write .");
    project.veri(&["view", "--export", "a.html", "--port", "1"]).exits(2);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    project.veri(&["view", "--port", &port]).exits(2).says("leave out --port");
}
