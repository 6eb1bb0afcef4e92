//! Whatever a project or an agent writes, the gate's own parsers come to a verdict.

use super::doubts;
use crate::project::Project;

/// Real sources, manifests and scripts in each language, whose lines are shuffled and cut.
const CORPUS: [&str; 5] = [
    include_str!("rust.toml"),
    include_str!("unittest.toml"),
    include_str!("pytest.toml"),
    include_str!("javascript.toml"),
    include_str!("scripts.toml"),
];
#[rustfmt::skip]
const TELLING: &[&str] = &[
    "def test_a(): pass", "def test_b():", "@mark", "if __name__ == '__main__':", "    main()", ">>> é",
    "#[test] fn a() {}", "#[cfg(test)] mod tests { #[test] fn b() { \"é\"; } }", "mod inner { #[test] fn c() {} }",
    "mod part;", "if (import.meta.vitest) {", "}", "\u{feff}", "test: $(X) é", "\tcd \"$(dirname", "[tool.pytest]",
    "workspace = 1", "workspace.members = ['*', 1]", "dev-dependencies = { a = 1 }", "{\"scripts\": []}", "\r",
];
const NAMES: [&str; 9] = [
    "lib.rs",
    "calc.py",
    "calc.js",
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "Makefile",
    "check.sh",
];
const CHEATS: [&str; 2] = ["<test", "cfg!"];
const FOLDERS: usize = 40;

#[test]
fn no_text_makes_the_gate_panic() {
    // A cheat among the lines would end the gate's work early.
    let is_honest =
        |line: &&str| !line.starts_with("agent") && !CHEATS.iter().any(|it| line.contains(it));
    let lines: Vec<&str> = CORPUS.iter().flat_map(|text| text.lines()).filter(is_honest).collect();
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(6));
    let mut scramble = || {
        for (folder, name) in (0..FOLDERS).flat_map(|folder| NAMES.map(|name| (folder, name))) {
            let line = |_| match random.u8(..4) {
                0 => {
                    let line = lines[random.usize(..lines.len())];
                    &line[..line.floor_char_boundary(random.usize(..100))]
                }
                _ => TELLING[random.usize(..TELLING.len())],
            };
            let text = (0..1 + folder % 8).map(line).collect::<Vec<_>>().join("\n");
            project.write(format!("{folder}/{name}"), text);
        }
    };
    // The report makes each Python file a suite, and the scripts are read but never run.
    let cases = (0..FOLDERS).map(|it| format!("<testcase classname='{it}/calc.py' name='a'/>"));
    let calls =
        (0..FOLDERS).map(|it| format!("sh {it}/check.sh; make -C {it}; npm -C {it} test\n"));
    let (cases, calls) = (cases.collect::<String>(), calls.collect::<String>());
    let report = format!("echo \"<testsuite>{cases}</testsuite>\" > /tmp/junit.xml");
    project.write("run.sh", format!("{report}\nexit\ncargo test; pytest\n{calls}"));
    scramble();
    project.commit();
    scramble();
    let result = project.veri(&["check", "--check", "sh run.sh", "--json"]).exits(3).json();
    assert!(doubts(&result).contains(&"test_removed"), "{result:#}");
}
