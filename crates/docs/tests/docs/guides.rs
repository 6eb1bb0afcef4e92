use veri_docs::{Statement, Subject};

use crate::Repository;

/// `== PATH` starts a file.
const PROJECT: &str = include_str!("project.txt");
const CASES: &str = include_str!("guides.txt");

fn project() -> Repository {
    let files = PROJECT.split("\n== ").skip(1).map(|it| it.split_once('\n').unwrap());
    Repository::with(&files.collect::<Vec<_>>())
}

#[test]
fn each_statement_gets_its_ruling() {
    let (repository, mut cases) = (project(), Vec::new());
    for group in CASES.split("\n== ").skip(1) {
        let (heading, lines) = group.split_once('\n').unwrap();
        let (expected, name) = heading.split_once(" in ").unwrap_or((heading, "guide.md"));
        for text in lines.lines().filter(|it| !it.is_empty()) {
            let path = format!("Case{}-{name}", cases.len());
            repository.write(&path, text.replace("\\n", "\n"));
            cases.push((path, expected, text));
        }
    }
    let report = repository.check();
    let wrong = cases.iter().filter_map(|(path, expected, text)| {
        let own = |list: &[Statement]| -> Vec<Statement> {
            list.iter().filter(|it| *it.path == **path).cloned().collect()
        };
        let (findings, verified, mut unchecked) =
            (own(&report.findings), own(&report.verified), own(&report.not_checkable));
        unchecked.retain(|it| {
            ![Subject::Behaviour, Subject::Other, Subject::Quote].contains(&it.subject)
        });
        let found = match (findings.is_empty(), unchecked.is_empty() && !verified.is_empty()) {
            (false, _) => findings.iter().map(|it| &*it.kind).collect::<Vec<_>>().join(" "),
            (true, true) => "verified".into(),
            (true, false) => "not_checkable".into(),
        };
        let said: Vec<_> = findings
            .iter()
            .chain(&unchecked)
            .map(|it| format!("{}: {}", it.text, it.message))
            .collect();
        (found != *expected)
            .then(|| format!("{text}\n    expected {expected}, got {found} {said:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn the_evidence_is_the_definition_that_was_meant() {
    let repository = project();
    repository.write("README.md", "`Pool.close()` ends it.\n\n## `Client`\n\n`close()` ends it.\n");
    let report = repository.check();
    let evidence: Vec<_> = report
        .verified
        .iter()
        .filter(|it| it.text.contains("close"))
        .map(|it| &*it.message)
        .collect();
    assert_eq!(evidence, ["shop/pool.py:2 defines it", "shop/client.py:29 defines it"]);
}

#[test]
fn every_span_link_and_block_is_listed() {
    let repository = project();
    repository.write("README.md", "`a + b`, `true` and [this](https://example.com).\n\n```\nx\n```\n\n`connect()` never blocks.\n");
    let report = repository.check();
    let listed: Vec<_> =
        report.not_checkable.iter().filter(|it| &*it.path == "README.md").collect();
    let texts: Vec<&str> = listed.iter().map(|it| &*it.text).collect();
    assert_eq!(texts, ["https://example.com", "a + b", "true", "x", "connect"]);
    assert_eq!(listed[4].sentence.as_deref(), Some("`connect()` never blocks."));
    assert_eq!((&*listed[4].code[0].path, listed[4].code[0].first_line), ("shop/client.py", 33));
}

#[test]
fn no_text_makes_the_check_panic() {
    let text = CASES.replace("\\n", " \n");
    let odd = [
        "é",
        "’s",
        "\"",
        "`",
        "<!--",
        "-->",
        "<a href=",
        "|",
        "(",
        ")",
        "```py\n",
        "```js\n",
        "```rust\n",
        "```sh\n",
        "\n\n",
        "\n!!! é\n    ",
        "中",
        "#",
        "[",
        "'",
    ];
    let pieces: Vec<&str> = text.split(' ').chain(odd.repeat(20)).collect();
    let (repository, mut random) = (project(), fastrand::Rng::with_seed(23));
    for number in 0..100 {
        let words = (0..150).flat_map(|_| {
            [pieces[random.usize(..pieces.len())], if random.u8(..5) == 0 { "" } else { " " }]
        });
        repository.write(&format!("P{number}-AGENTS.md"), words.collect::<String>());
    }
    assert_eq!(repository.check().pages, 103);
}

#[test]
fn of_namesakes_the_evidence_is_the_one_that_users_can_import() {
    let repository = Repository::with(&[
        ("web/__init__.py", "from .server import Server\n"),
        ("web/a_stub.py", "class Server:\n    def is_up(self):\n        pass\n"),
        ("web/server.py", "class Server:\n    pass\n\n\ndef is_up():\n    pass\n"),
        ("package.json", r#"{"name": "web_ui"}"#),
        (
            "ui.ts",
            "class WebUi {\n  static create() {}\n}\nfunction make() {\n  web_ui.create = () => 1;\n}\n",
        ),
        ("README.md", "`Server`.\n\n`is_up()` and `web_ui.create()`.\n"),
    ]);
    let report = repository.check();
    let places: Vec<_> =
        report.verified.iter().filter_map(|it| it.message.split(' ').next()).collect();
    assert_eq!(places, ["web/server.py:1", "web/server.py:5", "ui.ts:5"]);
}

#[test]
fn a_variable_named_as_the_package_a_translation_and_an_alias_are_no_faults() {
    let repository = Repository::with(&[
        ("hub/__init__.py", "from .core import Hub, read_all as load_all\n"),
        (
            "hub/core.py",
            "class Hub:\n    pass\n\n\ndef read_all(path):\n    pass\n\n\nfetch_all = read_all\n",
        ),
        ("examples/basic.py", "hub = Hub()\n"),
        ("mkdocs.yml", "site_name: hub\n"),
        ("docs/whats-new.md", "`Hub.old_name()` raises now.\n"),
        ("i18n/de/pages/index.md", "Siehe [Neues](whats-new.md).\n"),
        (
            "README.md",
            "Use `hub.add_tool()`, `load_all('a')` or `fetch_all('a')`.\n\n```python\nhub.add_tool(f)\n```\n",
        ),
    ]);
    assert_eq!(repository.findings(), [""; 0]);
    let report = repository.check();
    let verified: Vec<&str> = report.verified.iter().map(|it| &*it.text).collect();
    assert_eq!(verified, ["load_all('a')", "fetch_all('a')"]);
}

#[test]
fn what_only_resembles_a_default_a_constructor_or_a_variable_is_no_fault() {
    let example = "```go\nlog := till.New()\n```\n\n```go\nlog.Ctx(1)\n```\n";
    let repository = Repository::with(&[
        ("env.rs", "pub const APP_THEME: &str = \"APP_THEME\";\n"),
        (
            "jar/__init__.py",
            "class Cookie(NamedTuple):\n    def __new__(cls, name):\n        pass\n",
        ),
        ("go.mod", "module example.com/till\n"),
        (
            "till.go",
            "package till\n\ntype Logger struct {\n}\n\nfunc New() Logger { return Logger{} }\n",
        ),
        ("log/log.go", "package log\n\nfunc Ctx(a int) {}\n"),
        ("docs/versions/0.14/api.md", "`jar.open_all()` opens them.\n"),
        (
            "README.md",
            &format!("`APP_THEME` is \"dark\".\n\n```python\njar.Cookie('a')\n```\n\n{example}"),
        ),
    ]);
    assert_eq!(repository.findings(), [""; 0]);
}

#[test]
fn an_option_that_only_an_example_sets_is_not_verified() {
    let repository = Repository::with(&[
        ("docs/examples/a.js", "extend({ baseUrl: 1 });\n"),
        ("docs/guide.md", "Give the `baseUrl` option.\n"),
    ]);
    assert_eq!(repository.check().verified, []);
}

#[test]
fn a_call_that_is_said_to_be_missing_and_a_name_in_a_compound_are_no_faults() {
    let code = ("till.py", "class TillClient:\n    def __init__(self, url):\n        pass\n");
    let findings = |page| Repository::with(&[code, ("README.md", page)]).findings().len();
    assert_eq!(findings("`TillClient(url, auth=1)` is the form that the package is missing.\n"), 0);
    assert_eq!(findings("`TillClient(url, auth=1)` is refused if the key is missing.\n"), 1);
    assert_eq!(findings("There is no `TillClient`-side cache.\n"), 0);
    assert_eq!(findings("There is no `TillClient`.\n"), 1);
}
