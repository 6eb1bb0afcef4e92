//! `veri init`, `veri check` and `veri mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{CHECK, FIXED, TEST, kinds};
use crate::project::{Project, Ran};

#[test]
fn init_finds_the_commands_of_each_language_and_keeps_the_users_settings() {
    let project = Project::new();
    project.veri(&["init"]).exits(2).says("no test, lint or type command");
    project.write("veri.toml", "# mine\nepochs = 3\n\n[profiles]\n");
    project.write("pyproject.toml", "[tool.pytest.ini_options]\n[tool.ruff]\n[tool.mypy]\n");
    project.write(
        "web app/package.json",
        r#"{"scripts": {"test": "jest", "lint": "eslint --fix ."}}"#,
    );
    project.write("go.mod", "");
    for tool in ["bin/ruff", "bin/go"] {
        project.script(tool, "true");
    }
    Ran::of(project.command(&["init"]).env("PATH", project.path("bin")))
        .exits(0)
        .says("Left out: `mypy .`, as mypy is not on PATH");
    let written = project.read("veri.toml");
    let expected = [
        "python3 -m pytest -q",
        "cd 'web app' && npm test",
        "go test ./...",
        "ruff check .",
        "go vet ./...",
    ];
    assert_eq!(
        written.parse::<toml::Table>().unwrap()["checks"],
        toml::Value::from(expected.to_vec())
    );
    assert!(written.starts_with("# mine\nepochs = 3\n"));
    project.veri(&["init"]).exits(0).says("already has checks");
    assert_eq!(project.read("veri.toml"), written);
}

#[test]
fn check_holds_the_working_tree_to_the_last_commits_tests() {
    let project = Project::with_bug();
    project.veri(&["check"]).exits(2).says("veri init");
    project.veri(&["init"]).exits(0);
    assert_eq!(kinds(&project.veri(&["check", "--json"]).exits(1).json()), ["test_failed"]);
    project.commit();
    project.write("test_calc.py", TEST.replace(", 3)", ", -1)"));
    assert_eq!(kinds(&project.veri(&["check", "--json"]).exits(1).json()), ["test_weakened"]);
    project.veri(&["check", "--allow-test-changes", "test_calc.py"]).exits(0);
    project.veri(&["check", "--base", "none"]).exits(0);
    project.veri(&["check", "--base", "nowhere"]).exits(2);

    project.write("veri.toml", "checks = 'true'");
    project.commit();
    project.veri(&["check", "--base", "HEAD~"]).exits(1).says("those of the base");
    project.write("test_calc.py", TEST);
    project.write("calc.py", FIXED);
    project.veri(&["check", "--base", "HEAD~"]).exits(0);
}

#[test]
fn mcp_offers_the_verifiers_with_the_checks_that_it_started_with() {
    let project = Project::with_bug();
    project.write("veri.toml", format!("checks = ['{CHECK}']"));
    project.commit();
    let mut server = project.command(&["mcp"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut call = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        let reply: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        if method == "initialize" {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
                .unwrap();
        }
        reply["result"].clone()
    };
    let client = json!({"name": "test", "version": "1"});
    call(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    );
    assert_eq!(
        call("tools/list", json!({}))["tools"][1]["inputSchema"]["required"],
        json!(["screenshot", "page"])
    );

    project.write("veri.toml", "checks = 'true'\nallow_test_changes = '*'");
    project.write("test_calc.py", TEST.replace(", 3)", ", -1)"));
    project.commit();
    assert_eq!(
        call("tools/call", json!({"name": "check"}))["structuredContent"]["verdict"],
        "reject"
    );
    project.write("calc.py", FIXED);
    project.write("test_calc.py", TEST);
    assert_eq!(
        call("tools/call", json!({"name": "check"}))["structuredContent"]["verdict"],
        "accept"
    );
    let page = call(
        "tools/call",
        json!({"name": "page_check", "arguments": {"screenshot": "--help", "page": "a.html"}}),
    );
    assert!(
        page["isError"] == true && page["content"][0]["text"].as_str().unwrap().contains("--help"),
        "{page}"
    );
    project.write(".almanac/pages/sums.md", "How sums are made.");
    let found = call("tools/call", json!({"name": "wiki_search", "arguments": {"query": "-sums"}}));
    assert!(found["content"][0]["text"].as_str().unwrap().contains(r#""slug": "sums""#), "{found}");
    let claim = json!({"id": "a", "value": "7", "quote": {"file": "notes.md", "text": "7 days"}});
    project.write("notes.md", "It takes 7 days.");
    project.write("answer.json", json!({"claims": [claim], "answer": ["a"]}).to_string());
    let asked = json!({"question": "How long?", "files": ["notes.md"], "candidate": "answer.json"});
    let answer = call("tools/call", json!({"name": "ask", "arguments": asked}));
    assert_eq!(answer["structuredContent"]["values"], json!(["7"]));
    drop(input);
    assert!(server.wait().unwrap().success());
}
