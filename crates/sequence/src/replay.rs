//! Derives every frame's stage again from the recorded replies. It calls nothing.

use std::collections::{BTreeMap, HashMap};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use veri_models::Said;
use veri_store::{Event, Run};

use crate::pipeline::{Ask, Round};
use crate::record::{Call, Failure, FrameStep, Row, Series, Setup, Staged, step};
use crate::variant::Variant;
use crate::{Stop, verify};

/// Returns how many frames it went through. It fails where the record does not bear one out.
pub fn replay(run: &Run) -> Result<usize, Stop> {
    let Some(setup) = run.steps::<Setup>(step::SETUP)?.pop() else { return Ok(0) };
    let variant: Variant = run.store().blobs().get_json(setup.variant)?;
    let (mut series, mut calls, mut count) = (Series::new(), HashMap::new(), 0);
    for entry in run.entries()? {
        let Event::Step { name, data, .. } = entry.event else { continue };
        if name == step::CALL {
            let call: Call = serde_json::from_value(data).map_err(Stop::infrastructure)?;
            calls.insert((call.subject.clone(), call.frame, call.seat.clone()), call);
        } else if name == step::FRAME {
            let step: FrameStep = serde_json::from_value(data).map_err(Stop::infrastructure)?;
            let (row, rows) = (&step.row, series.entry(step.row.subject.clone()).or_default());
            let mut staged = row.staged.clone();
            if row.content.is_some() {
                let (recorded, reached) =
                    (Recorded { run, calls: &calls, row }, verify::reached(rows, row.frame));
                let answered = verify::answer(&setup, &variant, reached, &recorded).now_or_never();
                staged = answered.ok_or_else(|| disagreement(row))??;
            }
            if !agrees(&setup, rows, &step, staged)? {
                return Err(disagreement(row));
            }
            step.apply(rows);
            count += 1;
        }
    }
    Ok(count)
}

/// Whether the answer that the replies give leads to what the step records.
fn agrees(
    setup: &Setup,
    rows: &BTreeMap<usize, Row>,
    FrameStep { row, revisions }: &FrameStep,
    staged: Staged,
) -> Result<bool, Stop> {
    let Some(recorded) = revisions else {
        // The first release held each frame at the latest stage that any earlier one had reached.
        let reached = verify::reached(rows, row.frame).filter(|_| setup.verifies);
        let held = staged.vote().map(|vote| {
            let rank = |stage: &&str| setup.task.stages.rank(stage);
            reached.as_deref().into_iter().chain([vote]).max_by_key(rank).map(String::from)
        });
        let (stage, decision) = (held.flatten(), row.staged.decision.clone());
        return Ok(Staged { stage, decision, agreed: None, ..staged } == row.staged);
    };
    let mut again = Row { staged, ..row.clone() };
    Ok(verify::settle(setup, rows, &mut again)? == *recorded && again == *row)
}

fn disagreement(Row { subject, frame, .. }: &Row) -> Stop {
    Stop::infrastructure(format!(
        "the recorded replies do not give the answer for {subject}, frame {frame}"
    ))
}

struct Recorded<'a> {
    run: &'a Run,
    calls: &'a HashMap<(String, usize, String), Call>,
    row: &'a Row,
}

impl Recorded<'_> {
    fn reply(&self, seat: String) -> Result<Result<Said, Failure>, Stop> {
        match self.calls.get(&(self.row.subject.clone(), self.row.frame, seat)) {
            Some(Call { reply: Some(reply), .. }) => {
                Ok(Ok(self.run.store().blobs().get_json(*reply)?))
            }
            Some(Call { failure: Some(failure), .. }) => Ok(Err(failure.clone())),
            _ => Err(disagreement(self.row)),
        }
    }
}

impl Ask for Recorded<'_> {
    fn depth(&self) -> usize {
        self.row.depth.unwrap_or(1)
    }

    fn ask<'a>(&'a self, round: Round<'a>) -> BoxFuture<'a, Result<Result<Said, Failure>, Stop>> {
        Box::pin(std::future::ready(self.reply(round.seat)))
    }
}
