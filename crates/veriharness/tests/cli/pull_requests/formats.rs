//! `--format` and `--report`, read back with parsers.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};

use crate::project::{Project, Ran};

/// Syntax of every format, as a failing test might print it.
const MARKUP: &str =
    "100%0A {0} <img src=x> ]]> &amp; [a](b) @all\n::add-mask::x\n ##[error]y\n```\n# z";

/// `veri check` with every format at once. The files go to the home.
fn check(project: &Project, folder: &str) -> Ran {
    let mut command = project.command(&["check", "--format=github"]);
    for format in ["junit", "sarif"] {
        command.arg(format!("--report={format}={}/{format}", project.home().display()));
    }
    command.env("GITHUB_STEP_SUMMARY", project.home().join("summary"));
    Ran::of(command.current_dir(project.path(folder)))
}

fn sarif(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("../home/sarif")).unwrap()["runs"][0].take()
}

/// The name and the text of each element that says that a case did not pass.
fn junit(project: &Project) -> Vec<(String, String)> {
    let xml = project.read("../home/junit");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|it| it.has_tag_name("testcase"));
    let problems = cases.filter_map(|case| case.first_element_child());
    problems.map(|it| (it.tag_name().name().into(), it.text().unwrap_or("").into())).collect()
}

/// The lines that the runner of GitHub Actions would take for commands.
fn commands(ran: &Ran) -> Vec<&str> {
    let lines = ran.stdout.lines().chain(ran.stderr.lines());
    lines.filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn a_finding_stays_text_in_every_format() {
    let (project, file) = (Project::new(), "a,b <c>.py");
    let message = format!("{MARKUP}\r\u{1b}\u{ffff}");
    let claims = [file, "p > a"].map(|id| json!({"id": id, "result": "fails", "message": message}));
    project.write("app/claims.json", json!({"claims": claims}).to_string());
    project.write(format!("app/{file}"), "");
    project.write("app/veri.toml", "[[verifier]]\nkind = 'program'\nrun = 'cat claims.json'");
    project.commit();
    let ran = check(&project, "app").exits(1);

    let [placed, unplaced] = commands(&ran)[..] else { panic!("{ran:?}") };
    assert!(placed.starts_with("::error title=program/claim_failed,file=app/a%2Cb <c>.py::"));
    assert!(placed.contains("100%250A") && placed.contains("@all%0A::add-mask"), "{placed}");
    assert!(unplaced.starts_with("::error title=program/claim_failed::"), "{unplaced}");

    let failures = junit(&project);
    assert_eq!(failures.len(), 2);
    assert!(failures.iter().all(|(name, text)| name == "failure" && text.contains(MARKUP)));

    let results = &sarif(&project)["results"];
    let uri = |index: usize| {
        &results[index]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    };
    assert_eq!([uri(0), uri(1)], ["app/a%2Cb%20%3Cc%3E.py", "app/veri.toml"]);
    let text = results[0]["message"]["text"].as_str().unwrap();
    assert!(text.contains("{{0}} <img src=x>") && !text.contains("](") && text.contains("##["));
    assert!(!(project.read("../home/sarif") + &project.read("../home/junit")).contains("##["));

    let (summary, mut prose, mut is_code) = (project.read("../home/summary"), String::new(), false);
    for event in Parser::new(&summary) {
        match event {
            Event::Start(tag) => is_code = matches!(tag, Tag::CodeBlock(_)),
            Event::Text(text) if !is_code => prose += &text,
            Event::Html(_) | Event::InlineHtml(_) => panic!("{summary}"),
            _ => {}
        }
    }
    assert!(summary.contains(MARKUP) && prose.contains("Rejected, with 2 findings"), "{summary}");
    assert!(!prose.contains(['@', 'z', '<']), "{prose}");
}

#[test]
fn the_reports_have_the_line_that_failed_what_needs_review_and_the_proof() {
    let project = Project::new();
    let test = |value: i32| {
        format!(
            "import unittest\nfrom calc import step\nclass T(unittest.TestCase):\n    \
             def test_step(self):\n        self.assertEqual([step(5), step(9)], [5 + {value}, 9 + {value}])\n"
        )
    };
    project.write("calc.py", "def step(a):\n    return a\n");
    project.write("test_calc.py", test(1));
    project.write("veri.toml", "checks = ['python3 -m unittest']\nmutation_time = 0");
    project.commit();
    check(&project, "").exits(1).says("::error title=tests/test_failed,file=test_calc.py,line=5::");

    project.write("calc.py", "def step(a):\n    return a + 1\n");
    assert!(commands(&check(&project, "").exits(0)).is_empty());
    assert_eq!((junit(&project), &sarif(&project)["results"]), (Vec::new(), &json!([])));
    let summary = project.read("../home/summary");
    assert!(summary.split("### Proof").nth(1).unwrap().contains("test_step"), "{summary}");

    project.write("calc.py", "def step(a):\n    return a + 2\n");
    project.write("test_calc.py", test(2));
    check(&project, "")
        .exits(3)
        .says("::warning title=tests/expectation_changed,file=test_calc.py");
    assert_eq!(
        (&*junit(&project)[0].0, &sarif(&project)["results"][0]["level"]),
        ("failure", &json!("warning"))
    );
    let summary = project.read("../home/summary");
    assert!(summary.split("### Needs review").nth(1).unwrap().contains("9 + 2"), "{summary}");
}

#[test]
fn a_check_that_cannot_start_never_looks_clean() {
    let project = Project::new();
    project.write("veri.toml", "\"a\\n::add-mask::x ##[error]\" = 1");
    let ran = check(&project, "").exits(2);
    let [only] = commands(&ran)[..] else { panic!("{ran:?}") };
    assert!(only.starts_with("::error title=veri/not_checked::"));
    assert_eq!(junit(&project)[0].0, "error");
    let run = sarif(&project);
    assert_eq!(
        (&run["invocations"][0]["executionSuccessful"], run.get("results")),
        (&json!(false), None)
    );

    assert_eq!(project.veri(&["check", "--format=sarif"]).exits(2).json()["version"], "2.1.0");
    project.veri(&["check", "--format=junit", "--json"]).exits(2).says("both want stdout");
    project.veri(&["check", "--report=junit=veri.toml/a"]).exits(2).says("no place for the report");
    project.shell("ln -s \"$HOME/mine\" report.xml");
    project.veri(&["check", "--report=junit=report.xml"]).exits(2).says("leads out of the project");
    assert!(!project.home().join("mine").exists());
}
