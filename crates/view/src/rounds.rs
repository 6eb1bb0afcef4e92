//! A run's timeline: each epoch with the attempt that followed it.

use serde::Serialize;
use veri_kernel::{Digest, SnapshotId};
use veri_store::{Activity, Attempt, Caller, Ending, Entry, Event, Usage};

/// A task with a loop of its own has attempts and no epochs, and a run without the gate the reverse.
#[derive(Default, Serialize)]
pub(crate) struct Round<'a> {
    pub(crate) number: u32,
    /// Milliseconds since 1970.
    from: i64,
    to: i64,
    /// The blob that opened the epoch: the request, or the feedback.
    message: Option<Digest>,
    ending: Option<&'a Ending>,
    pub(crate) snapshot: Option<SnapshotId>,
    tool_calls: usize,
    /// What the agent spent, and what the verifiers did.
    usage: Option<Usage>,
    gate_usage: Option<Usage>,
    /// How the agent's command failed, if it did.
    pub(crate) crash: Option<Crash>,
    /// The errors that the agent reported.
    errors: Vec<&'a str>,
    /// Why verifiers could not run, once for each try.
    outages: Vec<&'a str>,
    pub(crate) attempt: Option<&'a Attempt>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Crash {
    pub(crate) code: i32,
    stderr: Digest,
}

impl Round<'_> {
    fn after(entry: &Entry) -> Self {
        Self { from: entry.at.as_millisecond(), ..Self::default() }
    }
}

pub(crate) fn rounds(entries: &[Entry]) -> Vec<Round<'_>> {
    let (mut done, mut round) = (Vec::new(), entries.first().map(Round::after).unwrap_or_default());
    for entry in entries {
        match &entry.event {
            // A resume starts the same epoch again.
            Event::EpochStarted { epoch, message, .. } if *epoch != round.number => {
                if round.message.is_some() {
                    done.push(std::mem::take(&mut round));
                }
                let from = entry.at.as_millisecond();
                round = Round { number: *epoch, message: Some(*message), from, ..round };
            }
            Event::Agent { activity: Activity::ToolCall { .. } } => round.tool_calls += 1,
            Event::Agent { activity: Activity::Exited { code, stderr, .. } } => {
                round.crash =
                    code.filter(|it| *it != 0).map(|code| Crash { code, stderr: *stderr });
            }
            Event::Agent { activity: Activity::Error { message } } => round.errors.push(message),
            Event::EpochEnded { ending, snapshot, .. } => {
                (round.ending, round.snapshot) = (Some(ending), Some(*snapshot));
            }
            Event::Interrupted { snapshot } => round.snapshot = Some(*snapshot),
            Event::VerifierUnavailable { error, .. } => round.outages.push(error),
            _ => {}
        }
        if let Some(used) = entry.event.usage() {
            let is_gates =
                matches!(&entry.event, Event::ModelCall(call) if call.caller == Caller::Verifier);
            let purse = if is_gates { &mut round.gate_usage } else { &mut round.usage };
            *purse.get_or_insert_default() += used;
        }
        round.to = entry.at.as_millisecond();
        if let Event::Attempt(attempt) = &entry.event {
            let ended = std::mem::replace(&mut round, Round::after(entry));
            done.push(Round { number: attempt.number, attempt: Some(attempt), ..ended });
        }
    }
    done.extend(Some(round).filter(|round| round.message.is_some()));
    done
}
