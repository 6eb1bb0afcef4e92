//! `veri docs`, and the verifier `docs`.

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply};

use crate::project::{Project, Ran};

const README: &str = "`fetch_user()` returns the name as it is.\n\n`PAGE_SIZE` is 20. See [the old guide](gone.md).\n";
const RENAME: &str = "sed -i s/fetch_user/get_user/";

/// Its README has one old fault.
fn documented(settings: &str) -> Project {
    let project = Project::new();
    project.write("users.py", "PAGE_SIZE = 20\n\n\ndef fetch_user(name):\n    return name\n");
    project.write("README.md", README);
    project.write("veri.toml", format!("[[verifier]]\nkind = 'docs'\n{settings}"));
    project.commit();
    project
}

fn kinds<'a>(document: &'a Value, list: &str) -> Vec<&'a str> {
    document[list].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn any_markdown_is_checked_with_no_set_up() {
    let project = Project::new();
    project.write("limits.py", "MAX_ROWS = 5\n");
    project.write("docs/true.md", "`MAX_ROWS` is 5.\n");
    project.write("docs/vague.md", "All is well.\n");
    project.write("AGENTS.md", "`MAX_ROWS` is 6.\n");
    project.veri(&["docs"]).exits(1).says("AGENTS.md:1: ").says("limits.py:1 has `5`");
    project.veri(&["docs", "docs"]).exits(0).says("no git history");
    assert_eq!(
        kinds(&project.veri(&["docs", "docs/vague.md", "--json"]).exits(3).json(), "review"),
        ["nothing_verified"]
    );
    project.veri(&["docs", "absent.md"]).exits(2).says("there is no absent.md");
    project.veri(&["docs", "limits.py"]).exits(2).says("is no Markdown");
    assert!(!project.path(".veri").exists());
}

#[test]
fn renaming_what_the_readme_cites_sends_the_agent_back_to_the_readme() {
    let project = documented("");
    let agent = format!("[ $VERI_EPOCH = 1 ] && {RENAME} users.py || {RENAME} README.md");
    let done = project.change(&agent, &["--expect", "same"]).exits(0).json();
    let attempts = project.record(&done).summary().unwrap().attempts;
    let feedback = attempts[0].feedback.as_ref().unwrap();
    assert!(
        feedback.contains("README.md:1: `fetch_user` was renamed to `get_user`")
            && !feedback.contains("gone.md"),
        "{feedback}"
    );
    assert!(attempts.len() == 2 && project.read("README.md").starts_with("`get_user()`"));
    project.job("replay", &project.record(&done)).exits(0);
}

#[test]
fn only_what_a_change_makes_false_rejects_it() {
    let project = documented("");
    for (change, code, expected) in [
        ("echo 'LIMIT = 1' >> users.py; echo More. >> README.md", 0, &[][..]),
        ("git mv README.md GUIDE.md", 0, &[]),
        ("sed -i s/20/30/ users.py", 1, &["wrong_value"]),
        ("echo 'PAGE_SIZE = 20' > users.py", 1, &["unknown_name"]),
        ("echo '`fetch_user(name, retries=3)` retries.' > NEW.md", 1, &["wrong_parameter"]),
        ("echo 'See [it](gone.md).' >> README.md", 1, &["broken_link"]),
    ] {
        project.shell(&format!("git reset -q --hard; git clean -qf; {change}"));
        assert_eq!(
            kinds(&project.veri(&["check", "--json"]).exits(code).json(), "findings"),
            expected,
            "{change}"
        );
    }
}

#[test]
fn a_change_that_hides_its_own_fault_is_unknown() {
    let project = documented("");
    for (hiding, kind) in [
        ("sed -i '1s/$/ <!-- veri-ignore -->/' README.md", "finding_waived"),
        ("sed -i '1i ---\\nstatus: archived\\n---' README.md", "finding_waived"),
        ("mkdir archive; git mv README.md archive", "finding_waived"),
        ("sed -i '1i ## History' README.md", "no_longer_verified"),
        ("rm README.md", "no_pages"),
    ] {
        project.shell(&format!("git reset -q --hard; {RENAME} users.py; {hiding}"));
        assert_eq!(
            kinds(&project.veri(&["check", "--json"]).exits(3).json(), "review"),
            [kind],
            "{hiding}"
        );
    }
}

#[test]
fn what_was_verified_and_cannot_be_found_now_is_unknown() {
    let project = documented("");
    for (change, expected) in [
        ("sed -i 's/20/size()/' users.py", &["no_longer_verified"][..]),
        (
            "sed -i 's/20/size()/' users.py; sed -i 's/is 20./is 20, always./' README.md",
            &["no_longer_verified"],
        ),
        (
            "sed -i 's/^def fetch_user/class Users:\\n  def fetch_user/' users.py",
            &["no_longer_verified"],
        ),
        ("sed -i 's/20/size()/' users.py; sed -i 's/`PAGE_SIZE` is 20. //' README.md", &[]),
        ("git mv users.py people.py", &[]),
    ] {
        project.shell(&format!("git reset -q --hard; {change}"));
        let report = project
            .veri(&["check", "--json"])
            .exits(if expected.is_empty() { 0 } else { 3 })
            .json();
        assert_eq!(kinds(&report, "review"), expected, "{change}");
    }
}

#[test]
fn a_judge_reads_a_sentence_beside_the_code_that_changed_and_must_quote_it() {
    let project = documented("judge = true");
    project.shell("sed -i 's/return name/return name.upper()/' users.py");
    project.veri(&["check"]).exits(2).says("--profile judge=");
    for (quote, code) in [("return name.upper()", 3), ("return None", 0)] {
        let said = json!({"number": 1, "opinion": "contradicted", "quote": quote, "comment": "It is altered."});
        let server = ModelServer::scripted([Reply::json(json!({"comments": [said]}))]);
        let mut command = project.command(&["check", "--profile", "judge=openai/judge"]);
        Ran::of(command.envs(server.env())).exits(code);
        let sent = server.requests()[0].text();
        assert!(
            sent.contains("returns the name as it is") && sent.contains("name.upper()"),
            "{sent}"
        );
    }
}
