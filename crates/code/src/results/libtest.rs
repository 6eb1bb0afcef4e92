//! Rust's test harness, under `cargo test` or nextest.

use std::collections::BTreeSet;

use super::{LIBTEST, Results, Status};
use crate::pattern;

/// `head` has the package's folder and the binary's name, `list` the tests that it was going to run.
pub(super) fn add(results: &mut Results, head: &str, list: &str, log: &str) {
    let parts = head.lines().map(|line| line.trim_start_matches('/')).filter(|it| !it.is_empty());
    let suite = parts.collect::<Vec<_>>().join(":");
    let mut due: BTreeSet<&str> = list.lines().filter_map(|it| it.strip_suffix(": test")).collect();
    results.runners.insert(LIBTEST.into());
    // A result is a word, perhaps a message of several lines, and the test's name.
    let mut open = None;
    for line in log.lines() {
        let status = open.take().or(match line.split([' ', ':']).next() {
            Some("ok") => Some(Status::Passed),
            Some("failed") => Some(Status::Failed),
            Some("ignored") => Some(Status::Skipped),
            _ => None,
        });
        let name = line.rsplit(' ').next().unwrap_or_default();
        match status {
            Some(status) if due.remove(name) => results.add(&suite, name, status, ""),
            _ => open = status,
        }
    }
    if let Some(first) = due.first() {
        results.unfinished.insert(format!("{LIBTEST}, before the end of {suite}::{first}"));
    } else if log.is_empty() && !list.is_empty() && !pattern!(r"(?m)^0 tests, ").is_match(list) {
        results.unfinished.insert(format!("{LIBTEST}, before it listed the tests of {suite}"));
    }
}

/// Rustdoc runs each example in a process of its own, whose output it does not pass on.
pub(super) fn add_doctests(results: &mut Results, output: &str) {
    let line = pattern!(
        r"(?m)^test (.+?) - (.*?) ?\(line \d+\)(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)"
    );
    for (_, [file, item, word]) in line.captures_iter(output).map(|found| found.extract()) {
        let status = match word {
            "ok" => Status::Passed,
            "FAILED" => Status::Failed,
            _ => Status::Skipped,
        };
        results.runners.insert(LIBTEST.into());
        results.add(&crate::reach::normalised(file), &format!("{item} (example)"), status, "");
    }
}
