//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::{Item, Level, Report};
use crate::terminal::printable;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ENCODED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn write(report: &Report) -> String {
    let (errors, items): (Vec<&Item>, Vec<&Item>) =
        report.items.iter().partition(|it| it.level == Level::Error);
    let rules: BTreeSet<String> = items.iter().map(|it| it.rule()).collect();
    let rules: Vec<Value> = rules.iter().map(|id| json!({"id": id})).collect();
    let notifications: Vec<Value> =
        errors.iter().map(|it| json!({"level": "error", "message": message(it)})).collect();
    let mut run = json!({
        "tool": {"driver": {"name": "veri", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{
            "executionSuccessful": errors.is_empty(),
            "toolExecutionNotifications": notifications,
        }],
        "properties": {"verdict": report.verdict, "proof": report.proof, "notes": report.notes},
    });
    // An empty list would say that the check ran and found nothing.
    if errors.is_empty() {
        run["results"] = items.iter().map(|it| result(it, &report.subject)).collect();
    }
    let log = json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]});
    // In a log of GitHub Actions, these three characters start a command anywhere in a line.
    format!("{log:#}\n").replace("##[", r"#\u0023[")
}

/// GitHub refuses a result with no location, so `subject` stands in for a missing one.
fn result(item: &Item, subject: &str) -> Value {
    let (path, line) =
        item.place.as_ref().map_or((subject, None), |it| (it.path.as_str(), it.line));
    let uri = utf8_percent_encode(path, ENCODED_IN_PATH).to_string();
    let level = if item.level == Level::Review { "warning" } else { "error" };
    let location =
        json!({"artifactLocation": {"uri": uri}, "region": {"startLine": line.unwrap_or(1)}});
    json!({
        "ruleId": item.rule(),
        "level": level,
        "message": message(item),
        "locations": [{"physicalLocation": location}],
    })
}

/// Even in plain text, SARIF reads `{0}` as a placeholder and `[a](b)` as a link.
fn message(item: &Item) -> Value {
    let text = printable(&item.message).replace('{', "{{").replace('}', "}}").replace("](", "] (");
    json!({"text": text})
}
