//! `go test`.

use std::collections::BTreeSet;

use super::{GO, Results, Status};
use crate::pattern;

/// One package's binary: its folder, the lines of its results, and its exit code.
pub(super) fn add(results: &mut Results, folder: &str, log: &str, code: &str, has_ended: bool) {
    let suite = format!(".{}", folder.trim_end());
    let exited_well = code.trim() == "0";
    // A test that passes may print the failure of another program's tests.
    let has_failed = !exited_well || pattern!(r"(?m)^.?FAIL$").is_match(log);
    let mut running = BTreeSet::new();
    results.runners.insert(GO.into());
    let line = pattern!(r"(?:--- (?:PASS|FAIL|SKIP):|=== RUN) +(\S+)");
    for (whole, [name]) in line.captures_iter(log).map(|found| found.extract()) {
        let status = match &whole[4..7] {
            "RUN" => {
                running.insert(name);
                continue;
            }
            "PAS" => Status::Passed,
            "SKI" => Status::Skipped,
            _ if has_failed => Status::Failed,
            _ => continue,
        };
        running.remove(name);
        results.add(&suite, name, status, "");
    }
    if !has_ended {
        let within = running.last().map(|name| format!("::{name}")).unwrap_or_default();
        let what = format!("{GO}, in {suite}{within}");
        results.declined.extend(exited_well.then(|| what.clone()));
        results.unfinished.insert(what);
    }
}

/// Packages that have no test binary.
pub(super) fn add_packages(results: &mut Results, output: &str) {
    let line =
        pattern!(r"(?m)^(?:\? +|FAIL)\t(\S+)\s\[(no test files|build failed|setup failed)\]$");
    for (_, [package, why]) in line.captures_iter(output).map(|found| found.extract()) {
        results.runners.insert(GO.into());
        if why != "no test files" {
            results.broken.insert(package.to_owned(), why.to_owned());
        }
    }
}
