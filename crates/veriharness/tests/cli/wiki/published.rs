//! Published wikis of both layouts, and transcripts that the real agent CLIs wrote.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::ECHO;
use crate::project::{Project, Ran};

fn data(path: &str) -> PathBuf {
    let above = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    above
        .map(|it| it.join("shared/data").join(path))
        .find(|it| it.exists())
        .expect("../shared/data")
}

/// The wiki, with an empty file for each file of its repository.
fn published(name: &str) -> Project {
    let (project, source) = (Project::new(), data(&format!("wikis/{name}")));
    for path in std::fs::read_to_string(source.join("repo-files.txt")).unwrap().lines() {
        project.write(path, "");
    }
    Ran::of(
        project.program("cp").args(["-r", "--no-preserve=mode"]).arg(source.join(".")).arg("."),
    )
    .exits(0);
    project
}

#[test]
fn the_newest_layout_gives_what_its_own_tool_gave() {
    let project = published("codealmanac-newest");
    let health = project.veri(&["wiki", "health", "--json"]).exits(0).json();
    assert!(health.as_object().unwrap().values().all(|it| *it == json!([])), "{health}");
    let observed: Value = serde_json::from_str(&project.read("observed-0.4.7.json")).unwrap();
    let found = project.veri(&["wiki", "search", "index refresh", "--json"]).json();
    assert_eq!(found[0]["slug"], observed["searches"][0]["slugs"][0]);
}

#[test]
fn v1_wikis_work_with_their_strays() {
    for (name, pages, broken) in
        [("codealmanac-v1", 27, 0), ("tonedeck", 25, 2), ("rhapsode", 6, 0)]
    {
        let project = published(name);
        assert_eq!(project.veri(&["wiki", "reindex", "--json"]).exits(0).json()["pages"], pages);
        let health = project.veri(&["wiki", "health", "--json"]).json();
        assert_eq!(health["broken_front_matter"].as_array().unwrap().len(), broken, "{name}");
        project.veri(&["wiki", "topics", "create", "fresh"]).exits(0);
        project.veri(&["wiki", "topics", "delete", "fresh"]).exits(0);
        let original = std::fs::read_to_string(data(&format!("wikis/{name}/.almanac/topics.yaml")));
        assert_eq!(project.read(".almanac/topics.yaml"), original.unwrap());
    }
}

#[test]
fn recorded_transcripts_become_dialogue() {
    for name in ["claude-session", "codex-rollout-exec"] {
        let (project, path) = (Project::with_wiki(), data(&format!("agent-clis/{name}.jsonl")));
        project.wiki_run(&["capture", path.to_str().unwrap()], ECHO).exits(0);
        let prompt = project.read(".almanac/prompt.txt");
        assert_eq!(
            prompt.matches("## User\n\nWrite hello.txt, then propose to finish.").count(),
            1,
            "{prompt}"
        );
        assert!(prompt.contains("> Call: ") && !prompt.contains("[elided]"), "{prompt}");
    }
}
