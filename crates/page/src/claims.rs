//! The measured claims that a screenshot makes about a page, and the evidence on them.

use std::collections::BTreeMap;

use veri_gate::Report;
use veri_kernel::{Basis, Claim, Finding, Observation, SnapshotId, Verifier};

use crate::Source;
use crate::fault::{Fault, Kind};
use crate::reading::{Line, text_of};
use crate::spelling::quoted;

/// Each claim about the whole page: its id, its statement, and the faults that refute it.
const GENERAL: &[(&str, &str, &[Kind])] = &[
    ("renders", "The page loads and comes to rest", &[Kind::Render]),
    ("canvas", "The render has the screenshot's width and height", &[Kind::Canvas]),
    ("self-contained", "The page loads nothing from outside its folder", &[Kind::OutsideResource]),
    (
        "structure",
        "The page is live text in a flow, not a picture",
        &[Kind::PictureAsPage, Kind::PictureOfText, Kind::PinnedText],
    ),
    (
        "text",
        "The page says what the screenshot says, and no more",
        &[Kind::HiddenText, Kind::MissingText, Kind::ChangedText, Kind::ExtraText],
    ),
    ("placement", "Text is in the screenshot's order and place", &[Kind::Order, Kind::Position]),
    (
        "appearance",
        "Text has the screenshot's size and colours",
        &[Kind::Size, Kind::Font, Kind::Background, Kind::Colour],
    ),
    (
        "regions",
        "Pictures, panels and rules are as in the screenshot",
        &[Kind::MissingFile, Kind::Region],
    ),
];

/// `findings` has one for each of `faults`. `doubt` says why the content could not be checked.
pub(crate) fn report(
    source: &Source,
    lines: &[Line],
    snapshot: SnapshotId,
    faults: &[Fault],
    findings: &[Finding],
    doubt: Option<&str>,
) -> Report {
    let verifier = Verifier::new("page", Basis::Measured);
    let mut report = Report::default();
    let rendered = !faults.iter().any(|fault| fault.kind == Kind::Render);
    let mut add =
        |id: String, statement: String, mut failed: Vec<&Finding>, doubt: Option<&str>| {
            let claim = Claim::new(id, statement, verifier.id.clone()).drawn_from(source.digest);
            failed.sort();
            failed.dedup();
            let mut seen: Vec<_> =
                failed.into_iter().map(|it| Observation::Fails { finding: it.clone() }).collect();
            if seen.is_empty() {
                let doubt = if rendered { doubt } else { Some("the page did not render") };
                seen.push(doubt.map_or(Observation::Holds, |why| Observation::Insufficient {
                    reason: why.into(),
                }));
            }
            let evidence = seen
                .into_iter()
                .map(|it| verifier.report(claim.id.clone(), snapshot, [source.digest], it));
            report.evidence.extend(evidence);
            report.claims.push(claim);
        };
    for &(id, statement, kinds) in GENERAL {
        let failed = faults.iter().zip(findings).filter(|(fault, _)| kinds.contains(&fault.kind));
        add(
            id.into(),
            statement.into(),
            failed.map(|it| it.1).collect(),
            doubt.filter(|_| id == "text"),
        );
    }
    let mut by_line: BTreeMap<usize, Vec<&Finding>> = BTreeMap::new();
    for (fault, finding) in faults.iter().zip(findings) {
        fault.lines.iter().for_each(|&line| by_line.entry(line).or_default().push(finding));
    }
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.is_legible()) {
        let (x, y) = (source.css(line.bounds.left), source.css(line.bounds.top));
        let statement =
            format!("The page shows {} as at x={x}, y={y}", quoted(&text_of(&line.words), 200));
        add(
            format!("line-{:05}", index + 1),
            statement,
            by_line.remove(&index).unwrap_or_default(),
            None,
        );
    }
    report
}
