//! The summary of a job. All that may come from the change is set as code, where Markdown, HTML,
//! mentions and links have no effect.

use veri_error::phrase::word;

use super::findings::{Item, Level, Report};
use crate::terminal::printable;

/// Entries of one list, and bytes of a message and of a name. GitHub drops a summary of over 1 MiB,
/// and these keep it below that even if each text needs a fence as long as itself.
const MOST_LISTED: usize = 30;
const LONGEST_MESSAGE: usize = 4000;
const LONGEST_NAME: usize = 500;

pub(super) fn write(report: &Report) -> String {
    let mut page = format!("## veri: {}\n", report.headline());
    for (level, title) in
        [(Level::Error, "Error"), (Level::Finding, "Findings"), (Level::Review, "Needs review")]
    {
        page += &section(title, report.items.iter().filter(|it| it.level == level).map(item));
    }
    let proof = report.proof.values().flatten();
    page += &section("Proof: failed before, and passes now", proof.map(|it| bullet(it)));
    if report.proof.is_empty() && report.verdict == Some(veri_kernel::Verdict::Accept) {
        page += "\nThere is no proof of a change: nothing failed before it and passes now.\n";
    }
    let verifiers = report.verifiers.iter().map(|it| match &it.waits_for {
        Some(other) => format!("- {} waits for {}\n", code(&it.name), code(other)),
        None => format!("- {}: {} ({})\n", code(&it.name), word(it.verdict), word(it.basis)),
    });
    page += &section("Verifiers", verifiers);
    page += &section("Checks", report.checks.iter().map(|it| bullet(it)));
    page + &section("Notes", report.notes.iter().map(|it| bullet(it)))
}

fn section(title: &str, mut entries: impl Iterator<Item = String>) -> String {
    let listed: String = entries.by_ref().take(MOST_LISTED).collect();
    match entries.count() {
        _ if listed.is_empty() => listed,
        0 => format!("\n### {title}\n\n{listed}"),
        more => format!("\n### {title}\n\n{listed}\nAnd {more} more, which `--json` lists.\n"),
    }
}

fn item(item: &Item) -> String {
    let place = item.place.as_ref().map(|it| format!(" at {}", code(&it.to_string())));
    let message = shortened(&item.message, LONGEST_MESSAGE);
    let fence = fence_for(&message, 3);
    let (rule, place) = (code(&item.rule()), place.unwrap_or_default());
    format!("{rule}{place}:\n\n{fence}text\n{message}\n{fence}\n\n")
}

fn bullet(text: &str) -> String {
    format!("- {}\n", code(text))
}

fn code(text: &str) -> String {
    let text = shortened(text, LONGEST_NAME).replace('\n', " ");
    let fence = fence_for(&text, 1);
    format!("{fence} {text} {fence}")
}

/// More backticks than the text has in a row, so that the text cannot close them.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn shortened(text: &str, bytes: usize) -> String {
    let text = printable(text);
    match text.len() > bytes {
        true => format!("{}…", &text[..text.floor_char_boundary(bytes)]),
        false => text,
    }
}
