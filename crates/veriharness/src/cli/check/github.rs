//! Workflow commands, which GitHub Actions shows as annotations.

use super::findings::{Item, Level, Report};
use crate::terminal::printable;

pub(super) fn write(report: &Report) -> String {
    report.items.iter().map(annotation).collect()
}

fn annotation(item: &Item) -> String {
    let command = if item.level == Level::Review { "warning" } else { "error" };
    let mut properties = format!("title={}", property(&item.rule()));
    if let Some(place) = &item.place {
        properties += &format!(",file={}", property(&place.path));
        properties.extend(place.line.map(|line| format!(",line={line}")));
    }
    format!("::{command} {properties}::{}\n", data(&item.message))
}

/// A command is one line, so a text with no line break cannot start another.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
