//! `--best-of`: the progress of several runs at once, and the table of them in each one's report.

use serde::Serialize;
use serde_json::json;
use veri_error::Result;
use veri_error::phrase::count;
use veri_gate::{Candidacy, Choice};
use veri_kernel::Verdict;
use veri_runner::{Account, BestOf, Candidate, OnFailure};
use veri_store::{Event, Outcome, Run, RunId, Summary, Usage};

use crate::progress::{Detail, Narrator};
use crate::terminal::note;
use crate::{launch, report};

/// Returns the run to report. Each line of progress starts with its candidate's number.
pub(crate) async fn carry_out(best_of: BestOf) -> Result<Run> {
    let mut ctrl_c = launch::listen_for_ctrl_c()?;
    for (number, candidate) in (1..).zip(best_of.candidates()) {
        let Candidate::Ready(recorder, prepared) = candidate else { continue };
        if number == 1 {
            launch::warn_if_unconfined(prepared);
        }
        let mut narrator = Narrator::new(recorder.run(), Detail::Brief);
        let mut tell = move |event: &Event| {
            let mut lines = narrator.tell(event);
            if let Event::Ended { outcome: Outcome::InfrastructureFailure, reason, .. } = event {
                lines.push(format!("failed: {}", reason.as_deref().unwrap_or_default()));
            }
            lines.iter().for_each(|line| note(format_args!("[{number}] {line}")));
        };
        recorder.events().iter().for_each(&mut tell);
        recorder.observe(move |entry| tell(&entry.event));
    }
    best_of.run(OnFailure::ChooseAmongTheRest, async { ctrl_c.recv().await.unwrap_or(()) }).await
}

/// One entry of a report's `candidates`.
#[derive(Serialize)]
struct Row {
    number: usize,
    id: RunId,
    using: Option<String>,
    outcome: Option<Outcome>,
    verdict: Option<Verdict>,
    epochs: u32,
    usage: Option<Usage>,
    chosen: bool,
}

/// If the run is a candidate, adds all the candidates that the store still has.
pub(crate) fn add_candidates(account: &mut Account, run: &Run) -> Result<()> {
    let Some(Candidacy { runs: ids, .. }) = Candidacy::of(run)? else { return Ok(()) };
    let read = |(number, id): (usize, &RunId)| {
        let run = run.store().existing(id)?;
        Some((number, run.summary().ok()?, run))
    };
    let runs: Vec<(usize, Summary, Run)> = (1..).zip(&ids).filter_map(read).collect();
    let choice = runs.iter().find_map(|(.., run)| Choice::of(run).ok().flatten());
    account.lines.push(match &choice {
        Some(Choice { number, why }) => {
            format!("Best of {}: number {number} was chosen, since {why}.", ids.len())
        }
        None => format!("Best of {}: none was chosen.", ids.len()),
    });
    let (mut rows, mut total) = (Vec::new(), None::<Usage>);
    for (number, summary, run) in runs {
        let using = run.spec()?.settings["options"]["using"].as_str().map(String::from);
        let (outcome, agent) = (report::outcome(&summary), using.as_deref().unwrap_or("a command"));
        let epochs = count(summary.epochs as usize, "epoch");
        let cost = summary.usage.and_then(|it| it.cost_usd).map(|it| format!(", ${it:.2}"));
        let cost = cost.unwrap_or_default();
        account
            .lines
            .push(format!("  [{number}] {}  {agent}: {outcome} ({epochs}{cost})", run.id()));
        if choice.is_none() && summary.changes_project && summary.outcome == Some(Outcome::Accepted)
        {
            account.lines.push(format!("      To apply it: veri jobs apply {}", run.id()));
        }
        if let Some(usage) = summary.usage {
            *total.get_or_insert_default() += usage;
        }
        let Summary { id, outcome, verdict, epochs, usage, .. } = summary;
        let chosen = choice.as_ref().is_some_and(|it| it.number == number);
        rows.push(Row { number, id, using, outcome, verdict, epochs, usage, chosen });
    }
    account.lines.extend(total.and_then(|it| it.cost_usd).map(|it| format!("  In all: ${it:.2}")));
    account.fields.insert("candidates".into(), json!(rows));
    account.fields.insert("chosen_since".into(), json!(choice.map(|it| it.why)));
    account.fields.insert("total_usage".into(), json!(total));
    Ok(())
}
