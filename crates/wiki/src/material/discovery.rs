//! Finds the transcripts that Claude Code and Codex keep of conversations in a repository.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use walkdir::WalkDir;

use super::transcript::{Records, Speaker, turns};

/// Records at a transcript's start in which its folder and its first request appear.
const HEAD: usize = 200;

/// Words that only the harness's own first message has.
const OWN_RUN: [&str; 2] =
    [crate::writing::MARK, "You are an agent at work on an artifact in an isolated workspace"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum App {
    Claude,
    Codex,
}

/// The folders in which the agent CLIs keep their state.
#[derive(Clone, Debug)]
pub struct Homes {
    pub claude: PathBuf,
    pub codex: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub app: App,
    pub id: String,
    pub path: PathBuf,
    pub modified: SystemTime,
}

/// Whether this is the first message of one of the harness's runs.
pub(super) fn is_own(request: &str) -> bool {
    OWN_RUN.iter().any(|words| request.contains(words))
}

/// The id of a conversation that a person had in `root`.
fn identify(path: &Path, root: &Path) -> Option<String> {
    let (mut id, mut is_here) = (None, false);
    for record in Records::open(path, 0).ok()?.take(HEAD) {
        let meta = if record["type"] == "session_meta" { &record["payload"] } else { &record };
        let is_machine = meta["source"].get("subagent").is_some() || meta["originator"] == "veri";
        if let Some(folder) = meta["cwd"].as_str().filter(|_| !is_here).map(Path::new) {
            let real = folder.canonicalize().unwrap_or_else(|_| folder.into());
            let inside = real.strip_prefix(root).ok().filter(|_| !is_machine)?;
            is_here = inside.iter().all(|part| part != ".veri").then_some(true)?;
        }
        let named = if record["type"] == "session_meta" { &meta["id"] } else { &meta["sessionId"] };
        id = id.or(named.as_str().map(String::from));
        let request = turns(&record).into_iter().find(|(speaker, _)| *speaker == Speaker::User);
        if let Some((_, request)) = request.filter(|_| is_here) {
            let stem = || path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
            return id.or_else(stem).filter(|_| !is_own(&request));
        }
    }
    None
}

/// Newest first, without the harness's own runs and without subagents.
pub fn sessions(homes: &Homes, root: &Path) -> Vec<Session> {
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let places = [
        (App::Claude, homes.claude.join("projects"), 2),
        (App::Codex, homes.codex.join("sessions"), 4),
        (App::Codex, homes.codex.join("archived_sessions"), 4),
    ];
    let mut found = Vec::new();
    for (app, folder, depth) in places {
        for entry in WalkDir::new(folder).max_depth(depth).follow_links(true).into_iter().flatten()
        {
            let name = entry.file_name().to_string_lossy();
            if !entry.file_type().is_file()
                || !name.ends_with(".jsonl")
                || name.starts_with("agent-")
            {
                continue;
            }
            let modified = entry.metadata().ok().and_then(|it| it.modified().ok());
            if let Some((id, modified)) = identify(entry.path(), &root).zip(modified) {
                found.push(Session { app, id, path: entry.into_path(), modified });
            }
        }
    }
    found.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    found
}
