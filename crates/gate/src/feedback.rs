//! Findings in words for the agent: what was expected, what was seen and where. There is no score.

use std::collections::BTreeMap;

use veri_kernel::{Finding, Reason};
use veri_store::{Attempt, Skip};

const TEMPLATE: &str = include_str!("../prompts/feedback_v1.md");

/// Lines of each list. Later findings often follow from the first, and would bury them.
const MOST_LISTED: usize = 25;

/// The feedback for findings that were made outside a run.
pub fn feedback(findings: &[Finding]) -> String {
    write(findings, &BTreeMap::new())
}

pub(crate) fn write(findings: &[Finding], skipped: &BTreeMap<String, Skip>) -> String {
    let mut text = list(findings.iter().map(|finding| finding.message.clone()));
    if !skipped.is_empty() {
        text += "\n\nThe check could not see these:\n\n";
        text += &list(skipped.iter().map(|(path, cause)| format!("{path:?}: {cause}.")));
    }
    TEMPLATE.replace("{{findings}}", &text)
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len() > MOST_LISTED;
    let mut lines: Vec<String> =
        items.take(MOST_LISTED).map(|item| format!("- {}", item.replace('\n', "\n  "))).collect();
    lines.extend(
        more.then(|| "- There are more, which will be listed once these are repaired.".into()),
    );
    lines.join("\n")
}

/// For the user: why an attempt could neither accept nor reject.
pub(crate) fn why_unknown(attempt: &Attempt) -> String {
    if !attempt.doubts.is_empty() {
        return attempt.doubts.join("\n");
    }
    let open = attempt.decision.reasons.iter().flat_map(|reason| match reason {
        Reason::Stale { claims } | Reason::Unchecked { claims } => claims.as_slice(),
        _ => &[],
    });
    match open.collect::<Vec<_>>()[..] {
        [] => "there was nothing to check".into(),
        [only] => format!("there is no usable evidence on the claim {only}"),
        [first, ref rest @ ..] => {
            format!("there is no usable evidence on the claim {first} and {} more", rest.len())
        }
    }
}
