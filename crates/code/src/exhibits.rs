//! What a person is shown of the checks' runs.

use serde_json::json;
use veri_error::Result;
use veri_error::phrase::listed;
use veri_gate::Observations;
use veri_runner::Account;
use veri_store::{Exhibit, Run, Summary};

use crate::examination::Objections;
use crate::excerpt::ends;
use crate::execution::Execution;
use crate::fault::{Doubt, Fault};

const COLUMNS: [&str; 3] = ["check", "runner", "result"];

/// `integrity` is what speaks against the checks meaning what they did.
pub(crate) fn add(
    out: &mut Observations,
    checks: &[String],
    executions: &[Execution],
    integrity: &Objections,
) {
    let runs = || checks.iter().zip(executions);
    let has_tests = |run: &Execution| !run.results.tests.is_empty();
    let note = |run: &Execution| {
        let runs_tests = has_tests(run) || !executions.iter().any(has_tests);
        caveat(integrity, runs_tests).filter(|_| run.passed())
    };
    let has_notes = executions.iter().any(|run| note(run).is_some());
    let rows = runs().map(|(check, run)| {
        let cells = [check.clone(), listed(&run.results.runners), run.tally()];
        cells.into_iter().chain(has_notes.then(|| note(run).unwrap_or_default().into())).collect()
    });
    let columns =
        COLUMNS.into_iter().chain(has_notes.then_some("note")).map(String::from).collect();
    out.exhibit("Checks", Exhibit::Table { columns, rows: rows.collect() });
    for (check, run) in runs().filter(|it| !it.1.output.is_empty()) {
        let text = Exhibit::Text { text: ends(&run.output), spans: Vec::new() };
        out.exhibit(&format!("Output of {check}"), text);
    }
}

/// Why a check's pass does not mean what it seems to.
fn caveat(Objections { findings, doubts }: &Objections, runs_tests: bool) -> Option<&'static str> {
    let weakening =
        [Fault::TestWeakened, Fault::TestSkipped, Fault::TestDeleted, Fault::TestFocused];
    let (weakened, others): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| weakening.iter().any(|fault| fault.is_kind_of(it)));
    let changed = [Doubt::ExpectationChanged, Doubt::TestLoosened, Doubt::TestRemoved];
    let has_changed = doubts.iter().any(|it| changed.iter().any(|doubt| doubt.is_kind_of(it)));
    if runs_tests && !weakened.is_empty() {
        Some("These are the weakened tests, so their pass shows nothing.")
    } else if !others.is_empty() {
        Some("The change interferes with the checks, so this pass does not count.")
    } else {
        (runs_tests && has_changed).then_some("These are the changed tests, not the original ones.")
    }
}

/// What is printed for a check with no agent: each command of its `tests` verifiers, with a result
/// such as "12 passed, 1 skipped".
pub fn account_of_check(run: &Run, summary: &Summary) -> Result<Account> {
    let (mut account, mut checks) = (Account::default(), Vec::new());
    for blob in summary.attempts.iter().flat_map(|attempt| attempt.exhibits.values()) {
        if let Exhibit::Table { columns, rows } = run.store().blobs().get_json(*blob)?
            && columns.iter().take(COLUMNS.len()).eq(COLUMNS)
        {
            for [command, _, result] in rows.iter().filter_map(|row| row.first_chunk::<3>()) {
                account.lines.push(format!("{command}: {result}"));
                checks.push(json!({"command": command, "result": result}));
            }
        }
    }
    account.fields.extend(summary.changes_project.then(|| ("checks".into(), checks.into())));
    Ok(account)
}
