//! The scripts of the Action and of the pre-commit hook, in shallow clones of a repository on disk.

use std::collections::BTreeMap;
use std::path::Path;

use super::{STRICT, WEAK};
use crate::manual::repository;
use crate::project::{Project, Ran};

/// The project is the origin. Its `main` makes the checks strict after `feature` has branched off at
/// `fork`, and `feature` then breaks `value`. `merge` is their merge, as GitHub makes it.
fn origin() -> Project {
    let project = Project::new();
    project.write("veri.toml", WEAK);
    project.write("value", "right\n");
    project.shell(&format!(
        "git config --global user.name a; git config --global user.email a@b
        git init -qb main; git add -A; git commit -qm first
        git commit -qm second --allow-empty; git tag fork; git checkout -qb feature
        echo wrong >value; git commit -qam break
        for number in $(seq 55); do git commit -qm $number --allow-empty; done
        git checkout -q main; echo \"{STRICT}\" >veri.toml; git commit -qam strict
        git checkout -qb merge; git merge -q --no-edit feature; git checkout -q main"
    ));
    project
}

impl Project {
    fn commit_id(&self, revision: &str) -> String {
        self.shell(&format!("git rev-parse {revision}")).trim().into()
    }

    /// Makes `~/clone` with one commit, as actions/checkout does.
    fn clone_shallow(&self, branch: &str) {
        self.shell(&format!(
            "rm -rf ~/clone; git clone -q --depth=1 -b {branch} \"file://$PWD\" ~/clone"
        ));
    }

    /// Runs a script in the clone, and returns the outputs that it set too.
    fn step(&self, script: &str, variables: &[(&str, &str)]) -> (Ran, BTreeMap<String, String>) {
        let script = repository().join("scripts/pull-requests").join(script);
        let binaries = Path::new(env!("CARGO_BIN_EXE_veri")).parent().unwrap().display();
        let mut command = self.program(script.to_str().unwrap());
        command.env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        command.env("GITHUB_OUTPUT", self.write("../home/outputs", ""));
        let ran =
            Ran::of(command.current_dir(self.home().join("clone")).envs(variables.iter().copied()));
        let outputs = self.read("../home/outputs");
        let pairs = outputs.lines().filter_map(|line| line.split_once('='));
        (ran, pairs.map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[test]
fn the_action_finds_the_base_of_each_event_in_a_shallow_clone() {
    let project = origin();
    let [fork, main, feature, merge, pushed] =
        ["fork", "main", "feature", "merge", "feature~"].map(|it| project.commit_id(it));
    let pull_request = [
        ("PULL_REQUEST_HEAD", &*feature),
        ("PULL_REQUEST_BRANCH", "main"),
        ("GITHUB_SHA", &*merge),
    ];
    let push =
        |to, before| [("GITHUB_REF", to), ("PUSH_BEFORE", before), ("DEFAULT_BRANCH", "main")];
    let finds = |branch: &str, event: &[(&str, &str)], wanted: [&String; 2]| {
        project.clone_shallow(branch);
        let (ran, outputs) = project.step("base", event);
        ran.exits(0);
        assert_eq!([&outputs["original"], &outputs["settings"]], wanted, "{event:?}");
    };
    finds("merge", &pull_request, [&main, &main]);
    finds("feature", &pull_request, [&fork, &main]);
    finds("merge", &[("MERGE_GROUP_BASE", &main)], [&main, &main]);
    finds("main", &push("refs/heads/main", &*fork), [&fork, &fork]);
    finds("feature", &push("refs/heads/feature", &*pushed), [&fork, &main]);
    finds("feature", &[("INPUT_BASE", "origin/main")], [&fork, &main]);

    // As under pull_request_target, where the change is not checked out at all.
    project.clone_shallow("main");
    project.step("base", &pull_request).0.exits(2).says("neither the pull request nor its merge");
    for base in ["$(touch ran)", "--upload-pack=touch ran"] {
        project.step("base", &[("INPUT_BASE", base)]).0.exits(2).says("no branch of origin");
    }
    assert_eq!(project.shell("find .. -name ran"), "");
}

#[test]
fn the_action_holds_an_old_branch_to_todays_settings_and_passes_its_inputs_as_text() {
    let project = origin();
    project.clone_shallow("feature");
    let (_, base) = project.step("base", &[]);
    let check = |inputs: &[(&str, &str)]| {
        let base = [("ORIGINAL", &*base["original"]), ("SETTINGS", &*base["settings"])];
        let (ran, outputs) = project.step("check", &[&base[..], inputs].concat());
        (ran, outputs["verdict"].clone())
    };
    let text = "$(touch ran) `touch ran`; touch ran";
    let (ran, verdict) =
        check(&[("INPUT_PROMPT", text), ("INPUT_JUNIT", text), ("INPUT_UNKNOWN", "pass")]);
    ran.exits(1).says("::error title=tests/check_failed");
    assert_eq!((&*verdict, &*project.shell("find .. -name ran")), ("reject", ""));
    assert!(project.read(format!("../home/clone/{text}")).contains("<failure"));

    let unshown =
        [("INPUT_CHECKS", "test -f value\n\ntrue\n"), ("INPUT_ARGS", " --expect=change\n")];
    check(&unshown).0.exits(3).says("test -f value: ");
    let (ran, verdict) = check(&[&unshown[..], &[("INPUT_UNKNOWN", "pass")]].concat());
    assert_eq!((ran.code, &*verdict), (Some(0), "unknown"));
}

#[test]
fn the_hook_holds_a_commit_and_a_push_to_the_settings_before_them() {
    let project = origin();
    project.clone_shallow("main");
    project
        .shell(&format!("cd ~/clone; echo \"{WEAK}\" >veri.toml; echo wrong >value; git add -A"));
    project.step("pre-commit", &[]).0.exits(1).says("those of the base");

    project.clone_shallow("feature");
    project.shell("cd ~/clone; git commit -qm local --allow-empty");
    let main = project.commit_id("main");
    let push = |to| {
        project.step("pre-commit", &[("PRE_COMMIT_FROM_REF", &*main), ("PRE_COMMIT_TO_REF", to)]).0
    };
    push("HEAD").exits(1).says("grep -qx right value");
    push("HEAD~").exits(2).says("is not checked out");
}

#[test]
fn the_hook_checks_what_is_committed_or_pushed_and_not_what_lies_beside_it() {
    let project = origin();
    project.clone_shallow("main");
    let commit = || project.step("pre-commit", &[("GIT_INDEX_FILE", ".git/index")]).0;
    project.shell("cd ~/clone; git rm -q --cached value");
    commit().exits(1).says("grep -qx right value");
    project.shell("cd ~/clone; git add value; touch new; git add new; echo wrong >value");
    commit().exits(0);

    project.shell("cd ~/clone; git commit -qam break; echo right >value; git add value");
    let push =
        [("PRE_COMMIT_FROM_REF", &*project.commit_id("main")), ("PRE_COMMIT_TO_REF", "HEAD")];
    project.step("pre-commit", &push).0.exits(1).says("grep -qx right value");
}

#[test]
fn the_action_fails_a_change_that_kept_the_tests_from_running_although_unknown_may_pass() {
    let project = origin();
    project.clone_shallow("main");
    project.shell("cd ~/clone; echo wrong >value; echo offline=false >uv.toml");
    let inputs = [
        ("ORIGINAL", "HEAD"),
        ("SETTINGS", "HEAD"),
        ("INPUT_ARGS", "--setup=true"),
        ("INPUT_UNKNOWN", "pass"),
    ];
    project.step("check", &inputs).0.exits(3).says("the tests did not run on this change");
}
