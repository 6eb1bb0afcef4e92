use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use serde_json::json;

use super::FIX;
use crate::processes::{send, wait_until};
use crate::project::{Project, Ran};

/// A run whose agent does `work`, and then waits for the file `go` in the home.
fn start(project: &Project, work: &str) -> Child {
    let (home, agent) =
        (project.home().join("signals"), format!("{work}; until [ -e $0/go ]; do sleep .05; done"));
    std::fs::create_dir(&home).unwrap();
    let (home, run) =
        (home.to_str().unwrap(), ["run", "--json", "--prompt", "Fix", "--allow-read"]);
    let agent = agent.replace("$0", home);
    let child = project.command(&run).args([home, "--agent-command", &agent]).spawn().unwrap();
    let workspace = project.only_run().workspace();
    let is_fixed =
        || std::fs::read_to_string(workspace.join("a.txt")).is_ok_and(|it| it.contains("good"));
    wait_until("the agent has worked", is_fixed);
    child
}

fn finish(project: &Project, run: Child) -> Ran {
    project.write("../home/signals/go", "");
    Ran::wait_for(run)
}

#[test]
fn a_change_is_applied_and_taken_back_with_and_without_git() {
    for has_git in [true, false] {
        let project = Project::new();
        project.write("part/veri.toml", "checks = 'grep -q good a.txt'");
        project.write("part/old", "old");
        let private = project.write("part/a.txt", "bad\n1\n2\n3\n4\n");
        std::fs::set_permissions(&private, PermissionsExt::from_mode(0o600)).unwrap();
        has_git.then(|| project.commit());
        let veri = |arguments: &[&str]| {
            Ran::of(project.command(arguments).current_dir(project.path("part")))
        };
        let agent = "sed -i s/bad/good/ a.txt; rm old; mkdir new; echo new >new/file";
        let done =
            veri(&["run", "--json", "--prompt", "Fix", "--agent-command", agent]).exits(0).json();
        let id = done["id"].as_str().unwrap();

        project.write("part/a.txt", "good\n1\n2\n3\n4\nmine\n");
        veri(&["jobs", "apply", id, "--undo"]).exits(0);
        assert_eq!(
            project.shell("cd part; ls; cat a.txt old"),
            "a.txt\nold\nveri.toml\nbad\n1\n2\n3\n4\nmine\nold"
        );
        veri(&["jobs", "list"]).says("accepted, undone");
        veri(&["jobs", "apply", id]).exits(0).says("the merged result was checked too");
        assert_eq!(
            project.shell("cd part; ls; cat a.txt"),
            "a.txt\nnew\nveri.toml\ngood\n1\n2\n3\n4\nmine\n"
        );
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_merged_result_that_fails_is_not_applied_exits_5_and_survives_prune() {
    let project = Project::cloned();
    project.write(
        "veri.toml",
        "checks = 'grep -q good a.txt && ! { test -e mine && test -e theirs; }'",
    );
    let run = start(&project, &format!("touch theirs; {FIX}"));
    project.write("mine", "");
    let done = finish(&project, run).exits(5).says("the merged result is not accepted").json();
    assert_eq!([&done["verdict"], &done["applied"]], [&json!("accept"), &json!(false)]);
    assert_eq!(project.read("a.txt"), "bad\n");
    project.veri(&["jobs", "list"]).says("accepted, NOT applied");
    project.veri(&["jobs", "prune", "--older-than", "0"]).exits(0).says("Kept");

    let run = project.record(&done);
    project.job("apply", &run).exits(5);
    project.shell("rm mine");
    assert_eq!(project.job("apply", &run).exits(0).json()["applied"], true);
    assert_eq!(project.read("a.txt"), "good\n");
    project.job("replay", &run).exits(0);
}

#[test]
fn a_change_that_git_took_back_can_be_applied_again() {
    let project = Project::cloned();
    let run = project.record(&project.change(FIX, &[]).exits(0).json());
    project.job("apply", &run).exits(0).says("applied before");
    project.shell("git checkout -q .");
    project.job("apply", &run).exits(0);
    assert_eq!(project.read("a.txt"), "good\n");
}

#[test]
fn uncommitted_work_goes_only_on_the_users_word_and_can_be_had_back() {
    let project = Project::cloned();
    project.write("notes.md", "Unsaved thoughts.\n".repeat(20));
    let done = project.change(&format!("{FIX}; rm notes.md"), &[]).exits(5).says("notes.md").json();
    assert!(project.path("notes.md").exists());
    project.job("apply", &project.record(&done)).exits(0).says("replaced your uncommitted work");
    assert!(!project.path("notes.md").exists());
    project.veri(&["jobs", "apply", done["id"].as_str().unwrap(), "--undo"]).exits(0);
    assert_eq!(project.read("notes.md").lines().count(), 20);
}

#[test]
fn a_few_lines_of_uncommitted_work_are_not_wiped_out() {
    let project = Project::cloned();
    project.write("notes.md", "Two short\nthoughts.\n");
    project.change(&format!("{FIX}; echo Fixed. >notes.md"), &[]).exits(5).says("notes.md");
    project.commit();
    project.write("notes.md", "Two short\nthoughts.\n\nAnd two\nmore.\n");
    project.change(&format!("{FIX}; sed -i '4,$d' notes.md"), &[]).exits(5).says("notes.md");
    project.change(&format!("{FIX}; sed -i s/more/further/ notes.md"), &[]).exits(0);
}

#[test]
fn work_that_ctrl_c_cut_short_can_be_applied() {
    let project = Project::cloned();
    let run = start(&project, FIX);
    send(rustix::process::Signal::INT, run.id());
    let cancelled = Ran::wait_for(run).exits(130).says("veri jobs apply").json();
    assert_eq!(project.read("a.txt"), "bad\n");
    project.job("apply", &project.record(&cancelled)).exits(0).says("did NOT accept");
    assert_eq!(project.read("a.txt"), "good\n");
}

#[test]
fn an_edit_that_no_snapshot_can_hold_is_no_accept() {
    let project = Project::cloned();
    project.write("compose.yml", "pw: made_up_password_0123456789\n");
    project.write(".gitignore", "lib/\n");
    project.commit();
    let agent = format!("{FIX}; echo 'port: 1' >>compose.yml; mkdir lib; echo work >lib/new.py");
    let mut run = project.command(&["run", "--prompt", "Fix", "--agent-command", &agent]);
    Ran::of(run.env("DB_PASSWORD", "made_up_password_0123456789"))
        .exits(3)
        .says("compose.yml")
        .says("Left out: lib");
    assert_eq!(project.read("a.txt"), "bad\n");
}

#[test]
fn a_failure_of_git_or_of_the_agent_is_no_accept() {
    let project = Project::cloned();
    project.write("a.txt", "good\n");
    project.change("exit 3", &[]).exits(4).says("it changed nothing");
    project.write(".git/config", "[broken");
    project.veri(&["check"]).exits(2).says("bad config");
}

#[test]
fn a_cache_that_is_deleted_during_a_run_is_made_again() {
    let project = Project::cloned();
    let run = start(&project, FIX);
    project.shell("rm -r ~/.cache/veri");
    finish(&project, run).exits(0);
}
