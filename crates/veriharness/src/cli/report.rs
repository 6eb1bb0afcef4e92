//! Where a run or a check stands, for a person or as JSON.

use serde_json::{Value, json};
use veri_error::Error;
use veri_error::phrase::{count, listed, nearby, word};
use veri_kernel::Verdict;
use veri_runner::{Account, CHECK};
use veri_store::{Application, Event, Outcome, Review, Run, Status, Summary, VerifierResult};
use veriharness::registry::REGISTRY;

use crate::exit::Exit;
use crate::terminal::{BAD, GOOD, UNSURE, say, say_with, warn};
use crate::{Format, terminal};

/// Findings in a run's summary, so that it fits on a screen. A check shows them all.
const FINDINGS_IN_SUMMARY: usize = 10;

/// Prints a run, and returns the exit code that its state stands for.
pub(crate) fn run(run: &Run, summary: Summary, format: Format) -> Exit {
    let summary = localised(summary);
    let account = account(run, &summary);
    account.warnings.iter().for_each(warn);
    if let Some(error) = failure_of_check(&summary) {
        terminal::complain(&error);
    }
    match format {
        Format::Json => terminal::json(&with_fields(&summary, account)),
        Format::Text if summary.kind == CHECK => describe_check(&summary, &account),
        Format::Text => describe(run, &summary, &account),
    }
    exit(&summary)
}

/// The JSON of a run or a check, as every front end gives it.
pub(crate) fn document(run: &Run, summary: Summary) -> Value {
    let summary = localised(summary);
    with_fields(&summary, account(run, &summary))
}

pub(crate) fn exit(summary: &Summary) -> Exit {
    match (summary.outcome, summary.status) {
        _ if summary.application == Some(Application::Pending) => Exit::NotApplied,
        (Some(outcome), _) => outcome.into(),
        (None, Status::Stale) => Exit::Infrastructure,
        (None, _) => Exit::Success,
    }
}

/// With its output's path as the user would type it.
pub(crate) fn localised(summary: Summary) -> Summary {
    Summary { output: summary.output.as_deref().map(nearby), ..summary }
}

/// A few words for a list.
pub(crate) fn outcome(summary: &Summary) -> String {
    match (summary.outcome, summary.application) {
        (_, Some(Application::Pending)) => "accepted, NOT applied".into(),
        (Some(Outcome::Exhausted), _) if summary.kind == CHECK => "rejected".into(),
        (Some(outcome), Some(Application::Undone)) => format!("{}, undone", word(outcome)),
        (Some(outcome), Some(_)) if outcome != Outcome::Accepted => {
            format!("{}, applied", word(outcome))
        }
        (outcome, _) => outcome.map_or("-".into(), word),
    }
}

fn failure_of_check(summary: &Summary) -> Option<Error> {
    let has_failed = summary.kind == CHECK && summary.status == Status::Failed;
    summary.reason.as_ref().filter(|_| has_failed).map(Error::infrastructure)
}

fn account(run: &Run, summary: &Summary) -> Account {
    let account = match REGISTRY.kind(&summary.kind) {
        Some(kind) => kind.account(run, summary),
        None if summary.kind == CHECK => veri_code::account_of_check(run, summary),
        None => Ok(Account::default()),
    };
    let mut account = account.map_err(|it| warn(it.message)).unwrap_or_default();
    crate::best_of::add_candidates(&mut account, run).unwrap_or_else(|it| warn(it.message));
    account
}

fn with_fields(summary: &Summary, account: Account) -> Value {
    let mut document = json!(summary);
    if summary.changes_project && summary.kind != CHECK {
        document["applied"] = (summary.application == Some(Application::Applied)).into();
    }
    if let Some(error) = failure_of_check(summary) {
        document["error"] = json!({"message": error.message});
    }
    account.fields.into_iter().for_each(|(name, value)| document[name] = value);
    document
}

fn describe_check(summary: &Summary, account: &Account) {
    account.lines.iter().for_each(say);
    match summary.verdict {
        Some(Verdict::Accept) => {
            say_with(
                GOOD,
                "Accepted",
                format!(
                    " ({}).{}",
                    summary.basis.map(word).unwrap_or_default(),
                    proof(summary).map(|it| format!(" {it}")).unwrap_or_default()
                ),
            );
        }
        Some(Verdict::Reject) => {
            say_with(
                BAD,
                "Rejected",
                format!(", with {}.", count(summary.findings.len(), "finding")),
            );
        }
        Some(Verdict::Unknown) => {
            say_with(UNSURE, "Unknown", why_unknown(summary));
            reason(summary);
        }
        None => say_with(UNSURE, "Not checked", "."),
    }
    evidence(summary, usize::MAX);
    summary.notes.iter().for_each(|note| say(format!("Note: {note}")));
}

fn describe(run: &Run, summary: &Summary, account: &Account) {
    let Summary { id, epochs, .. } = summary;
    let basis = summary.basis.map(word).unwrap_or_default();
    let (style, headline, rest) = match summary.outcome {
        _ if summary.application == Some(Application::Pending) => {
            (UNSURE, "Accepted, but NOT applied", ".".into())
        }
        Some(Outcome::Accepted) => (
            GOOD,
            "Accepted",
            format!(
                " in epoch {epochs} ({basis}).{}",
                proof(summary).map(|it| format!(" {it}")).unwrap_or_default()
            ),
        ),
        Some(Outcome::Exhausted) => {
            (BAD, "Not accepted", format!(" after {}.", count(*epochs as usize, "epoch")))
        }
        Some(Outcome::GaveUp) => (BAD, "Not accepted", ": the agent gave up.".into()),
        Some(Outcome::BudgetSpent) => {
            (BAD, "Not accepted", ": the agent's budget is spent.".into())
        }
        Some(Outcome::Unknown) => (UNSURE, "Unknown", why_unknown(summary).into()),
        Some(Outcome::Ungated) => {
            (UNSURE, "Finished", ", and not checked: the gate was off.".into())
        }
        Some(Outcome::InfrastructureFailure) => (BAD, "Infrastructure failure", ".".into()),
        Some(Outcome::Cancelled) => (UNSURE, "Cancelled", ".".into()),
        None if summary.status == Status::Stale => {
            (UNSURE, "Stale", ": its process is gone.".into())
        }
        None if *epochs == 0 => (UNSURE, "Started", format!(" run {id}.")),
        None => (UNSURE, "Running", format!(" epoch {epochs}.")),
    };
    let own = account.headline.as_ref().filter(|_| summary.status == Status::Done);
    match own {
        Some(headline) => say(headline),
        None => say_with(style, headline, rest),
    }
    reason(summary);
    later_application(run, summary).iter().for_each(|line| say(format!("  {line}")));
    evidence(summary, FINDINGS_IN_SUMMARY);
    account.lines.iter().for_each(say);
    summary.notes.iter().for_each(|note| say(format!("Note: {note}")));
    if let Some(output) = &summary.output {
        let mark = match summary.outcome {
            _ if own.is_some() => "",
            Some(Outcome::Accepted) => "",
            Some(Outcome::Ungated) => " (not checked)",
            Some(Outcome::Exhausted) if summary.better_attempt().is_some() => {
                " (the best attempt, NOT accepted)"
            }
            _ => " (the last snapshot, NOT accepted)",
        };
        say(format!("Result: {}{mark}", output.display()));
    }
    if let Some(usage) = summary.usage {
        let cost = usage.cost_usd.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
        say(format!("Tokens: {} in, {} out{cost}", usage.input_tokens, usage.output_tokens));
    }
    say(match summary.status {
        Status::Queued | Status::Running => format!("Follow: veri jobs attach {id}"),
        Status::Stale | Status::Failed => format!("Resume: veri jobs resume {id}"),
        Status::Done | Status::Cancelled => format!("Record: veri jobs logs {id}"),
    });
}

/// The sentence that names what failed before the change and passes now, if anything did.
pub(crate) fn proof(summary: &Summary) -> Option<String> {
    let names = summary.proof.values().flatten().map(|it| match it.starts_with('`') {
        true => it.as_str(),
        false => it.rsplit("::").next().unwrap_or(it),
    });
    let names: Vec<&str> = names.collect();
    (!names.is_empty()).then(|| format!("Shown by {}, which failed before.", listed(names)))
}

fn why_unknown(summary: &Summary) -> &'static str {
    if needs_review(summary) {
        ": this needs your review."
    } else {
        ": there is too little evidence."
    }
}

/// Whether there is an old and a new text for a person to compare.
pub(crate) fn needs_review(summary: &Summary) -> bool {
    summary.review.iter().any(|it| it.old.is_some())
}

/// Under a review's message, what it is about.
fn reason(summary: &Summary) {
    for line in summary.reason.iter().flat_map(|reason| reason.lines()) {
        say(format!("  {line}"));
        if let Some(Review { old: Some(old), new: Some(new), .. }) =
            summary.review.iter().find(|it| it.message == line)
        {
            old.lines().for_each(|it| say_with(BAD, "    - ", it));
            new.lines().for_each(|it| say_with(GOOD, "    + ", it));
        }
    }
    if summary.verdict == Some(Verdict::Unknown) {
        proof(summary).iter().for_each(|it| say(format!("  {it}")));
    }
}

/// What `veri jobs apply` has done since the run ended, which its reason cannot know.
fn later_application(run: &Run, summary: &Summary) -> Option<&'static str> {
    let was_applied = || {
        let entries = run.entries().unwrap_or_default();
        entries.iter().any(|it| matches!(it.event, Event::Ended { applied: Some(true), .. }))
    };
    match summary.application? {
        Application::Applied if run.receipt().is_some() && !was_applied() => {
            Some("Since then it has been applied.")
        }
        Application::Undone => Some("Since then it has been taken back."),
        Application::Applied | Application::Pending => None,
    }
}

/// Each verifier's result if there are several, and the first `most` findings.
fn evidence(summary: &Summary, most: usize) {
    let Summary { id, findings, verifiers, .. } = summary;
    let has_several = verifiers.len() > 1;
    if has_several {
        say(format!(
            "  Verifiers: {}",
            verifiers.iter().map(verifier).collect::<Vec<_>>().join(", ")
        ));
    }
    // The comparison picture marks each finding's boxes with its number.
    let is_numbered = !has_several && findings.iter().any(|it| it.boxes.contains_key("source"));
    for (number, finding) in (1..).zip(findings.iter().take(most)) {
        let name = if has_several { format!("[{}] ", finding.verifier) } else { String::new() };
        let bullet = if is_numbered { format!("{number}.") } else { "-".into() };
        say(format!("  {bullet} {name}{}", finding.message.replace('\n', "\n    ")));
    }
    if findings.len() > most {
        say(format!("  and {} more: veri jobs show {id} --json", findings.len() - most));
    }
}

fn verifier(VerifierResult { name, verdict, waits_for, .. }: &VerifierResult) -> String {
    match (waits_for, verdict) {
        (Some(other), _) => format!("{name} waits for {other}"),
        (None, Verdict::Accept) => format!("{name} accepts"),
        (None, Verdict::Reject) => format!("{name} rejects"),
        (None, Verdict::Unknown) => format!("{name} cannot tell"),
    }
}
