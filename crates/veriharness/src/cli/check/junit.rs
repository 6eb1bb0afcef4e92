//! JUnit XML: a case for each finding, each thing to review, each proof and each other verifier.

use veri_error::phrase::excerpt;
use veri_kernel::Verdict;

use super::findings::{Level, Report};
use crate::terminal::printable;

struct Case {
    verifier: String,
    name: String,
    /// The element that says how it ended, and that element's attributes and text. `None` is a pass.
    problem: Option<(&'static str, String, String)>,
    /// Further attributes.
    place: String,
}

fn cases(report: &Report) -> Vec<Case> {
    let mut cases = Vec::new();
    let passed = |verifier: &str, name: String| Case {
        verifier: verifier.into(),
        name,
        problem: None,
        place: String::new(),
    };
    for (number, item) in (1..).zip(&report.items) {
        // Readers merge cases of one name, and take a skipped case for a pass, which unknown is not.
        let (element, name) = match item.level {
            Level::Finding => ("failure", format!("finding {number}: {}", item.kind)),
            Level::Review => ("failure", format!("needs review {number}: {}", item.kind)),
            Level::Error => ("error", item.kind.clone()),
        };
        let (kind, message) = (escaped(&item.kind), escaped(&excerpt(&item.message)));
        let attributes = format!(r#" type="{kind}" message="{message}""#);
        let mut case = passed(&item.verifier, name);
        case.problem = Some((element, attributes, escaped(&item.message)));
        if let Some(place) = &item.place {
            case.place = format!(r#" file="{}""#, escaped(&place.path));
            case.place.extend(place.line.map(|line| format!(r#" line="{line}""#)));
        }
        cases.push(case);
    }
    for verifier in &report.verifiers {
        if report.items.iter().all(|it| it.verifier != verifier.name) {
            let mut case = passed(&verifier.name, verifier.name.clone());
            if verifier.verdict != Verdict::Accept {
                let why = verifier.waits_for.as_ref().map(|other| format!("waits for {other}"));
                let why = escaped(why.as_deref().unwrap_or("cannot tell"));
                case.problem = Some(("skipped", format!(r#" message="{why}""#), String::new()));
            }
            cases.push(case);
        }
    }
    for (verifier, names) in &report.proof {
        cases.extend(names.iter().map(|name| passed(verifier, format!("proof: {name}"))));
    }
    cases
}

pub(super) fn write(report: &Report) -> String {
    let cases = cases(report);
    let [failures, errors, skipped] = ["failure", "error", "skipped"].map(|element| {
        cases.iter().filter(|case| case.problem.as_ref().is_some_and(|it| it.0 == element)).count()
    });
    let counts = format!(r#"tests="{}" failures="{failures}" errors="{errors}""#, cases.len());
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!(r#"<testsuites name="veri" {counts}>"#),
        format!(r#"  <testsuite name="veri check" {counts} skipped="{skipped}">"#),
    ];
    for Case { verifier, name, problem, place } in &cases {
        let (verifier, name) = (escaped(verifier), escaped(name));
        let start = format!(r#"    <testcase classname="{verifier}" name="{name}"{place}"#);
        lines.push(match problem {
            Some((element, attributes, text)) => {
                format!("{start}><{element}{attributes}>{text}</{element}></testcase>")
            }
            None => format!("{start}/>"),
        });
    }
    let said = [&[report.headline()][..], &report.checks, &report.notes].concat().join("\n");
    lines.push(format!("    <system-out>{}</system-out>", escaped(&said)));
    lines.push("  </testsuite>\n</testsuites>\n".into());
    lines.join("\n")
}

/// For an attribute or an element. With its line breaks and `#` encoded, no text is a workflow
/// command in a log either.
fn escaped(text: &str) -> String {
    let mut xml = String::new();
    for character in printable(text).chars() {
        match character {
            '&' | '<' | '>' | '"' | '#' | '\n' | '\t' => xml += &format!("&#{};", character as u32),
            // XML has no way to write these.
            '\u{fffe}' | '\u{ffff}' => xml.push(char::REPLACEMENT_CHARACTER),
            _ => xml.push(character),
        }
    }
    xml
}
