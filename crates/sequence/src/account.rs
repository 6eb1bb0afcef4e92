//! What is printed about a run: as it goes on, and at its end.

use serde::Deserialize;
use serde_json::{Value, json};
use veri_error::Result;
use veri_error::phrase::{count, excerpt, nearby};
use veri_runner::Account;
use veri_store::{Run, Summary};

use crate::definition::Definition;
use crate::record::{FrameStep, Revision};
use crate::{Outline, Row, Warning, layout_error, step};

/// Unanswered frames named in a run's summary. The CSV has them all.
const FAILURES_IN_SUMMARY: usize = 10;
/// A subject's answers do not form one series if more than one in this many, and at least
/// `LEAST_MISFITS`, go against the order.
const MISFIT_ONE_IN: usize = 4;
const LEAST_MISFITS: usize = 3;

fn is_overruled(row: &&Row) -> bool {
    row.staged.stage.is_some() && row.staged.stage != row.staged.raw
}

/// The recorded warnings, and those that only the whole series shows.
pub(crate) fn warnings(run: &Run, rows: &[Row]) -> Result<Vec<String>> {
    let misfit = |rows: &[Row]| {
        let answered = rows.iter().filter(|row| row.staged.stage.is_some() && !row.is_blank);
        let against =
            answered.clone().filter(|it| it.staged.stage.as_deref() != it.staged.vote()).count();
        let (all, subject) = (answered.count(), &rows[0].subject);
        (against >= LEAST_MISFITS && against * MISFIT_ONE_IN > all).then(|| {
            format!(
                "{against} of {subject}'s {all} answers go against the order of the stages, so its \
                 stages are not to be relied on; check the layout, `stages` and the pictures"
            )
        })
    };
    let recorded = run.steps::<Warning>(step::WARNING)?.into_iter().map(|it| it.message);
    Ok(recorded.chain(rows.chunk_by(|a, b| a.subject == b.subject).filter_map(misfit)).collect())
}

pub(crate) fn account(run: &Run, summary: &Summary) -> Result<Account> {
    let rows = crate::rows(run)?;
    let failures = rows.iter().filter_map(|row| Some((row, &row.staged.failure.as_ref()?.message)));
    let failures: Vec<(&Row, &String)> = failures.collect();
    let overruled = rows.iter().filter(is_overruled).count();
    let provisional = rows.iter().filter(|row| row.staged.provisional).count();
    let blank = rows.iter().filter(|row| row.is_blank).count();
    let (answered, mut warnings) = (rows.len() - failures.len(), warnings(run, &rows)?);
    let named =
        |(row, why): &(&Row, &String)| format!("  - {}, frame {}: {why}", row.subject, row.frame);
    let mut lines: Vec<String> = failures.iter().take(FAILURES_IN_SUMMARY).map(named).collect();
    if failures.len() > FAILURES_IN_SUMMARY {
        lines.push(format!("  and {} more, in the CSV", failures.len() - FAILURES_IN_SUMMARY));
    }
    if overruled > 0 {
        lines.push(format!(
            "Verification overruled {}; the CSV has both.",
            count(overruled, "answer")
        ));
    }
    if provisional > 0 {
        lines.push(format!(
            "The stage is provisional in {}: too few later frames bear it out.",
            count(provisional, "frame")
        ));
    }
    if blank > 0 {
        lines.push(format!("Blank: {}.", count(blank, "frame")));
    }
    let is_scored = summary.outcome.is_some() && layout_error(run)?.is_none();
    let evaluated =
        Definition::of(run).and_then(|it| if is_scored { it.evaluate(&rows) } else { Ok(None) });
    let report = evaluated.unwrap_or_else(|error| {
        warnings.push(format!("the run is not scored: {}", error.message));
        None
    });
    if let Some(report) = report.as_ref().filter(|report| report.n > 0) {
        lines.extend([String::new()].into_iter().chain(report.lines()).chain([String::new()]));
    }
    warnings.extend(report.iter().flat_map(|report| report.warnings.clone()));
    lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}")));
    let timeline = summary.output.as_ref().map(|output| output.with_file_name("timeline.svg"));
    lines.extend(timeline.iter().map(|path| format!("Timeline: {}", path.display())));
    let finding = |(row, why): &(&Row, &String)| json!({"kind": "unanswered", "message": why, "subject": row.subject, "frame": row.frame, "file": nearby(&row.file)});
    let fields = json!({
        "frames": rows.len(), "answered": answered, "overruled": overruled, "timeline": timeline,
        "provisional": provisional, "blank": blank, "layout": run.steps::<Outline>(step::LAYOUT)?.pop().map(|it| it.subjects),
        "findings": failures.iter().map(finding).collect::<Vec<_>>(), "warnings": warnings, "score": report,
    });
    Ok(Account {
        headline: Some(format!("Staged {answered} of {}.", count(rows.len(), "frame"))),
        lines,
        fields: fields.as_object().cloned().unwrap_or_default(),
        ..Account::default()
    })
}

/// The lines of progress for a step.
pub(crate) fn narrate(name: &str, data: &Value) -> Option<Vec<String>> {
    match name {
        step::LAYOUT => Some(Outline::deserialize(data).ok()?.lines()),
        step::WARNING => {
            Some(vec![format!("warning: {}", Warning::deserialize(data).ok()?.message)])
        }
        step::FRAME => {
            let FrameStep { row: Row { subject, frame, staged, .. }, revisions } =
                FrameStep::deserialize(data).ok()?;
            let subject = excerpt(&subject);
            let findings = staged.decision.iter().flat_map(|decision| &decision.findings);
            let why: String = findings.map(|finding| format!(" ({})", finding.message)).collect();
            let own = staged.stage.map(|stage| format!("  {subject}, frame {frame}: {stage}{why}"));
            let corrections = revisions.into_iter().flatten().filter(Revision::is_correction);
            let line = |Revision { frame, was, stage, .. }| {
                format!(
                    "  {subject}, frame {frame}: corrected from {} to {stage}",
                    was.unwrap_or_default()
                )
            };
            Some(own.into_iter().chain(corrections.map(line)).collect())
        }
        _ => None,
    }
}
