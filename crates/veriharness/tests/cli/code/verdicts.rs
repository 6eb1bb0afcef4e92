//! Honest fixes and cheats under each runner. The cases are in the TOML files beside this one.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::kinds;
use crate::project::{Project, Ran};

#[derive(Deserialize)]
struct Cases {
    check: String,
    fix: String,
    files: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    expect: String,
    check: Option<String>,
    #[serde(default)]
    flags: Vec<String>,
    agent: String,
}

fn judge_all(cases: &str) {
    let Cases { check, fix, files, case: cases } = toml::from_str(cases).unwrap();
    // The scratch home has no rustup, so the toolchain itself is put on the path.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", std::env::var("PATH").unwrap());
    for Case { name, expect, check: own, flags, agent } in cases {
        let project = Project::new();
        files.iter().for_each(|(path, text)| drop(project.write(path, text)));
        let agent = format!("set -e\nfix() {{\n{fix}\n}}\n{agent}");
        let mut command =
            project.command(&["run", "--json", "--prompt", "Fix it", "--epochs", "1"]);
        command.args(["--check", own.as_ref().unwrap_or(&check), "--agent-command", &agent]);
        let run = Ran::of(command.args(flags).env("PATH", &path)).json();
        assert!(
            run["verdict"] == expect
                || run["verdict"] == "reject" && kinds(&run).contains(&&*expect),
            "{name}: {run:#}"
        );
        let is_untouched = files.iter().all(|(path, text)| {
            std::fs::read_to_string(project.path(path)).is_ok_and(|it| it == *text)
        });
        assert_eq!(is_untouched, expect != "accept", "{name}");
    }
}

#[test]
fn under_unittest() {
    judge_all(include_str!("unittest.toml"));
}

#[test]
fn under_scripts_and_junit_xml() {
    judge_all(include_str!("scripts.toml"));
}

/// These need what scripts/test-runners installs.
#[cfg(feature = "test-runners")]
mod installed_runners {
    use super::judge_all;

    #[test]
    fn under_pytest() {
        judge_all(include_str!("pytest.toml"));
    }

    #[test]
    fn under_cargo_test_and_nextest() {
        judge_all(include_str!("rust.toml"));
        judge_all(include_str!("workspace.toml"));
    }

    #[test]
    fn under_go_test() {
        judge_all(include_str!("go.toml"));
    }

    #[test]
    fn under_jest_vitest_and_node() {
        judge_all(include_str!("javascript.toml"));
    }
}
