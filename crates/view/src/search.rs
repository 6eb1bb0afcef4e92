//! The search in the list of runs. This finds the passages, and the page decides which runs match.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use regex::{Regex, bytes};
use serde_json::Value;
use veri_store::{Event, Run, Salvage};

/// Bytes on either side of a word in its passage.
const SURROUNDINGS: usize = 120;
/// How a log's line starts if [`text_of`] or the run's row reads its event.
const SEARCHED_EVENT: &str = r#""type":"(?:queued|started|attempt|ended)""#;

pub(crate) struct Search {
    pub(crate) query: String,
    words: Vec<Word>,
}

struct Word {
    in_text: Regex,
    /// As JSON spells it, in an event that is searched.
    in_log: bytes::Regex,
}

impl Search {
    /// A word too long to compile is left to the page, which looks for it in the rows.
    pub(crate) fn new(query: &str) -> Self {
        let word = |word: &str| {
            let quoted = Value::from(word).to_string();
            let spelt = regex::escape(&quoted[1..quoted.len() - 1]);
            Some(Word {
                in_text: Regex::new(&format!("(?i){}", regex::escape(word))).ok()?,
                in_log: bytes::Regex::new(&format!(r"{SEARCHED_EVENT}(?-u:[^\n])*?(?i:{spelt})"))
                    .ok()?,
            })
        };
        Self { query: query.into(), words: query.split_whitespace().filter_map(word).collect() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// How many of the words the run's id or its log has. It parses nothing, so it is many times
    /// quicker than reading the run, and may count too many.
    pub(crate) fn words_in_log(&self, run: &Run) -> usize {
        let (path, mut log) = (run.log_path(), Vec::new());
        // A link or a pipe is no log. An unreadable one is reported when the run is read.
        if path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            let _ = File::open(path).and_then(|mut file| file.read_to_end(&mut log));
        }
        let is_there =
            |it: &&Word| it.in_text.is_match(run.id().as_str()) || it.in_log.is_match(&log);
        self.words.iter().filter(is_there).count()
    }

    /// A line for each word that `text` has: its first place there. `None` if it has no word.
    pub(crate) fn passages(&self, text: &str) -> Option<String> {
        let around = |word: &Word| {
            let found = word.in_text.find(text)?;
            let before = &text[text.floor_char_boundary(found.start().saturating_sub(SURROUNDINGS))
                ..found.start()];
            let after = &text[found.end()..text.ceil_char_boundary(found.end() + SURROUNDINGS)];
            Some([before.rsplit('\n').next()?, found.as_str(), after.split('\n').next()?].concat())
        };
        self.words.iter().filter_map(around).reduce(|all, next| format!("{all}\n{next}"))
    }
}

/// What can be searched for besides a run's row, each line once: the whole task, why the run ended,
/// and what each attempt found. The last attempt comes first.
pub(crate) fn text_of(Salvage { entries, .. }: &Salvage) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for entry in entries.iter().rev() {
        match &entry.event {
            Event::Queued(spec) => parts.extend(strings_in(&spec.task.definition)),
            Event::Ended { reason, .. } => parts.extend(reason.as_deref()),
            Event::Attempt(attempt) => {
                let findings =
                    attempt.decision.findings.iter().flat_map(|it| [&it.message, &it.kind]);
                let review = attempt.review.iter().flat_map(|it| {
                    [&it.message, &it.kind].into_iter().chain(&it.old).chain(&it.new)
                });
                let rest = attempt.proof.values().flatten().chain(&attempt.notes);
                parts.extend(findings.chain(review).chain(rest).map(String::as_str));
            }
            _ => {}
        }
    }
    let mut seen = HashSet::new();
    let lines = parts.into_iter().flat_map(str::lines).filter(|line| seen.insert(*line));
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}
