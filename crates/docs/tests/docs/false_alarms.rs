//! True pages that an outline of the code seems to contradict, each beside a false one that is still found.

use crate::Repository;

/// The files, and a page on which only the last line is false.
fn only_the_last_line_is_false(files: &[(&str, &str)], path: &str, page: &str) {
    let repository = Repository::with(files);
    repository.write(path, page);
    let lines: Vec<usize> = repository.check().findings.iter().map(|it| it.line).collect();
    assert_eq!(lines, [page.lines().count()], "{:#?}", repository.findings());
}

#[test]
fn what_the_projects_own_code_writes_too_is_no_fault() {
    let files = [
        ("shop/__init__.py", "class Cart:\n    pass\n\n\ndef connect(host):\n    pass\n"),
        ("tests/test_a.py", "shop.connect('a', proxy=1)\nother.connect(port=1)\nCart.empty()\n"),
    ];
    let page = "```python\nimport shop\nshop.connect('b', proxy=2)\n```\n\n`Cart.empty()` is one.\n\n\
                Call `shop.connect('b', port=2)`.\n";
    only_the_last_line_is_false(&files, "README.md", page);
}

#[test]
fn a_caller_that_lags_behind_a_change_does_not_excuse_the_page() {
    let repository = Repository::with(&[
        ("shop/__init__.py", "def connect(host):\n    pass\n"),
        ("examples/a.py", "shop.connect('a')\n"),
        ("README.md", "```python\nimport shop\nshop.connect('b')\n```\n"),
    ]);
    repository.write("shop/__init__.py", "def connect(host, port):\n    pass\n");
    assert!(repository.findings().concat().contains("needs `port`"));
}

#[test]
fn a_plural_a_file_a_handler_and_one_of_several_results_are_no_faults() {
    let code = "class Model:\n    pass\n\n\ndef pre_save(senders):\n    pass\n\n\n\
                def load() -> Model:\n    pass\n\n\nclass ValidationResult:\n    pass\n";
    let page = "All `shop.Models` read `shop.toml`.\n\n`pre_save(sender: type, instance: Model)`\n\n\
                ```python\nfrom shop import load\nvalue, error = load()\nerror.messages()\n```\n\n\
                It has `errors: ValiationResult[]`.\n";
    only_the_last_line_is_false(&[("shop/__init__.py", code)], "README.md", page);
}

#[test]
fn each_language_has_more_than_an_outline_shows() {
    let files = [
        ("lib/web.rb", "module Web\n  def self.open(url = nil, options = {})\n  end\nend\n"),
        ("Bad.cs", "class BadInput : Exception {\n}\n"),
        ("Builder.java", "class Builder {\n  Mapper build() {}\n}\n"),
        ("timer.hpp", "class Timer {\n};\n"),
        ("lib.rs", "pub trait Handler {\n    methods!();\n}\npub fn tool_box(a: A, b: B) {}\n"),
    ];
    let page = "```ruby\nWeb.open('a', proxy: 1)\n```\n\n`BadInput.StackTrace` and `Handler::ping()`.\n\n\
                ```java\nMapper it = new Builder()\n  .build();\nit.write(1);\n```\n\n\
                ```cpp\n#include <Timer.hpp>\n```\n\n```rust\n#[tool_box(all)]\nfn a() { b() }\n```\n\n\
                `Builder.finish()` ends it.\n";
    only_the_last_line_is_false(&files, "README.md", page);
}

#[test]
fn a_link_is_followed_as_its_site_follows_it() {
    let files = [("docs/_sidebar.md", ""), ("docs/start.md", ""), ("docs/api/index.md", "")];
    let page = "## Count\n\n[a](start.md) [b](./#count)\n\n<!-- ALL-CONTRIBUTORS-LIST:START -->\n\
                <a href=\"#ideas-ann\">x</a>\n<!-- ALL-CONTRIBUTORS-LIST:END -->\n\n[c](./#sum)\n";
    only_the_last_line_is_false(&files, "docs/api/rows.md", page);
    only_the_last_line_is_false(&[], "README.md", "[a](https://a.com/b)\n[b](a.com/b)\n");
}

#[test]
fn a_name_that_went_is_no_fault_in_release_notes_or_as_something_else() {
    let page = "## 1.4.0 (2024-01-05)\n\n`fetch_user()` is faster.\n\n## Usage in 1.x\n\nCall `fetch_user()`.\n\n\
                ## 2.1 Usage\n\n```python\nurl.request_uri\nrun_tests()\n```\n\n\
                ```go\ntype App struct {\n  webClient *web.Client\n}\nfunc f() { app.webClient.Get() }\n```\n\nAsk `FakeClock`.\n\nCall `fetch_user()`.\n";
    let repository = Repository::with(&[
        ("app.py", "def fetch_user(request_uri):\n    pass\n"),
        ("tasks.rb", "def run_tests(a)\nend\n"),
        ("web.go", "package web\n\ntype webClient struct {\n}\n"),
        ("src/App.Tests.Unit/Clock.cs", "class FakeClock {\n}\n"),
        ("README.md", page),
    ]);
    repository.git("rm -qr app.py tasks.rb web.go src");
    repository.commit(&[]);
    let lines: Vec<usize> = repository.check().findings.iter().map(|it| it.line).collect();
    assert_eq!(lines, [page.lines().count()], "{:#?}", repository.findings());
}

#[test]
fn another_programs_flag_and_a_sample_of_settings_are_no_faults() {
    let page = "It passes `max_delete=25`.\n\n\
                Run `bench --out-dir x`.\n\nThis is in `app.json`:\n\n```json\n{\"theme\": 1}\n```\n\n\
                The default `max_connections` is 30.\n";
    let pool = "def open_pool(max_connections=20):\n    run('--max-delete')\n";
    let repository = Repository::with(&[
        ("pool.py", pool),
        ("old.py", "parser.add_argument('--out-dir')\ndef sync(max_delete):\n    pass\n"),
        ("app.json", "{\"port\": 1}\n"),
        ("benchmarks/package.json", r#"{"bin": {"bench": "a.js"}}"#),
        ("AGENTS.md", page),
    ]);
    repository.commit(&[("old.py", "")]);
    let lines: Vec<usize> = repository.check().findings.iter().map(|it| it.line).collect();
    assert_eq!(lines, [page.lines().count()], "{:#?}", repository.findings());
}

#[test]
fn a_built_page_a_diagram_and_a_pattern_of_names_are_no_faults() {
    let files = [("mkdocs.yml", ""), ("app/base.py", "class Base:\n    pass\n")];
    only_the_last_line_is_false(&files, "docs/a.md", "[a](api/base.md)\n[b](gone.md)\n");
    let page = "[a](server.md), `Base.ListXXX`. It is in `app/base.py`:\n\n```\nclass Base\n└─ Leaf\n```\n\n\
                `Base.reset()` ends it.\n";
    only_the_last_line_is_false(&files, "AGENTS.src.md", page);
}
