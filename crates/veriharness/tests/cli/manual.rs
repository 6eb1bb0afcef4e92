//! The manual is true: `--help` has examples, and the commands and links in the docs work.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use veri_testkit::{ModelServer, Reply, Request};

use crate::project::{Project, Ran};

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page of the manual, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let root = glob::Pattern::escape(repository().to_str().unwrap());
    let patterns = ["*.md", "docs/*.md", "examples/README.md", "*/*/README.md"];
    let paths = patterns.iter().flat_map(|it| glob::glob(&format!("{root}/{it}")).unwrap());
    let paths = paths.map(Result::unwrap).filter(|path| !is_foreign(path));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn is_foreign(path: &Path) -> bool {
    ["node_modules", "target", "out"].iter().any(|it| path.starts_with(repository().join(it)))
}

fn shell_blocks(page: &str) -> impl Iterator<Item = String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.map(|block| block.replace("\\\n", " "))
}

/// The arguments that a line gives to `veri`. Of a synopsis, every option and its first choice.
fn arguments(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is left open: {line}"));
    let start = words.iter().rposition(|word| word == "veri")? + 1;
    let own = words[start..].iter().take_while(|it| !["|", ">", "&", "&&"].contains(&it.as_str()));
    Some(own.map(|it| it.trim_matches(['[', ']']).split('|').next().unwrap().to_owned()).collect())
}

/// What `veri` objects to in a line. It reads all that comes before `--help`, and starts nothing.
fn objection(project: &Project, line: &str) -> Option<String> {
    let ran = Ran::of(project.command(&[]).args(arguments(line)?).arg("--help"));
    (ran.code != Some(0)).then(|| format!("{line}\n{}", ran.stderr))
}

#[test]
fn every_command_has_an_example_that_it_accepts() {
    let project = Project::new();
    let (mut waiting, mut seen, mut faults) = (vec!["veri".to_owned()], 0, Vec::new());
    while let Some(name) = waiting.pop() {
        let help = Ran::of(project.command(&[]).args(name.split(' ').skip(1)).arg("--help"));
        let help = help.exits(0).stdout;
        let section = |title: &str| {
            let lines = help.lines().skip_while(|line| !line.starts_with(title)).skip(1);
            lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>()
        };
        let below = section("Commands:").into_iter().filter(|line| !line.starts_with("   "));
        let below = below.filter_map(|line| line.split_whitespace().next());
        waiting.extend(below.filter(|it| *it != "help").map(|it| format!("{name} {it}")));

        let examples = section("Example").join("\n").replace("\\\n", " ");
        if !examples.contains(&name) {
            faults.push(format!("`{name} --help` has no example"));
        }
        faults.extend(examples.lines().filter_map(|line| objection(&project, line)));
        seen += 1;
    }
    assert!(seen > 50, "only {seen} commands were found");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_command_in_the_docs_is_one_that_veri_accepts() {
    let project = Project::new();
    assert!(objection(&project, "veri run shot.png --epocs 2").is_some());
    assert!(objection(&project, "veri check a.png b.html [--match near|exact]").is_some());
    let blocks: String = pages().iter().flat_map(|(_, text)| shell_blocks(text)).collect();
    let faults: Vec<_> = blocks.lines().filter_map(|line| objection(&project, line)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_code_contradicts_nothing_in_the_manual_or_the_wiki() {
    let (project, pages) = (Project::new(), pages());
    let veri = |arguments: &[&str]| Ran::of(project.command(arguments).current_dir(repository()));
    let paths = pages.iter().map(|it| it.0.strip_prefix(repository()).unwrap().to_str().unwrap());
    let arguments: Vec<&str> = ["docs"].into_iter().chain(paths).collect();
    veri(&arguments).exits(0).says(&format!("in {} pages", pages.len()));
    veri(&["wiki", "verify"]).exits(0);
}

#[test]
fn the_reference_has_every_key_of_a_settings_file() {
    let project = Project::new();
    project.write("veri.toml", "nothing_like_a_key = 1");
    let refusal = project.veri(&["doctor", "--json"]).exits(2).json();
    let keys: Vec<_> = refusal["error"]["help"].as_str().unwrap().split('`').collect();
    assert!(keys.contains(&"epochs"), "{refusal}");
    let reference = fs::read_to_string(repository().join("docs/reference.md")).unwrap();
    for key in keys.iter().skip(1).step_by(2) {
        let forms = [format!("`{key}`"), format!("`[{key}]`"), format!("`[[{key}]]`")];
        assert!(forms.iter().any(|form| reference.contains(form)), "{key} is missing");
    }
}

/// Stands in for the model in each job of the examples.
fn model(request: &Request) -> Reply {
    let example = |path| fs::read_to_string(repository().join("examples").join(path)).unwrap();
    let has = |tool: &str| request.tools().iter().any(|it| it == tool);
    if has("classify_stage") {
        Reply::tool("classify_stage", json!({"stage": "one_cell", "evidence": "One ball."}))
    } else if has("render") {
        let page = example("pages/.reference/pricing/answer.html");
        Reply::tool("write_file", json!({"path": "answer.html", "content": page}))
            .and_tool("propose_finish", json!({}))
    } else if has("propose_finish") {
        Reply::tool("propose_finish", json!({}))
    } else if request.text().contains("How did sales change?") {
        Reply::text(example("ask/answer.json"))
    } else {
        Reply::text("Canberra")
    }
}

#[test]
fn the_commands_of_the_examples_exit_as_their_readme_says() {
    let project = Project::new();
    project.veri(&["examples"]).exits(0);
    let server = ModelServer::answering(model);
    let readme = project.read("examples/README.md");
    assert!(shell_blocks(&readme).count() > 5);
    for block in shell_blocks(&readme) {
        let mut lines = block.lines();
        let folder = project.path(lines.next().unwrap().strip_prefix("cd ").unwrap());
        for line in lines {
            let code = line.split_once("# exits ").map_or(0, |(_, it)| it[..1].parse().unwrap());
            let mut command = project.command(&[]);
            command.args(arguments(line).unwrap()).current_dir(&folder).envs(server.env());
            let ran = Ran::of(&mut command);
            assert_eq!(ran.code, Some(code), "{line}\n{}{}", ran.stdout, ran.stderr);
        }
    }
    assert!(project.read("examples/code/durations.py").contains("\"h\": 3600"));
    assert!(project.read("examples/code/test_durations.py").contains("7200"));
    project.veri(&["examples"]).exits(2).says("exists already");
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::new();
    project.write("veri.bash", project.veri(&["completions", "bash"]).exits(0).stdout);
    let complete = |words: &str, last: &str| {
        let script = format!(
            ". ./veri.bash; COMP_WORDS=({words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _veri veri {last} none; echo \"${{COMPREPLY[@]}}\""
        );
        Ran::of(project.program("bash").args(["-c", &script])).exits(0).stdout
    };
    assert_eq!(complete("veri", "doct"), "doctor\n");
    assert_eq!(complete("veri run", "--epo"), "--epochs\n");
}
