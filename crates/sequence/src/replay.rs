//! Derives every frame's stage again from the recorded replies. It calls nothing.

use std::collections::HashMap;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use veri_store::{Event, Run};

use crate::pipeline::{Ask, Reply};
use crate::record::{Answer, Call, Row, Series, Setup, step};
use crate::variant::{Single, Variant};
use crate::{Stages, Stop, question, verify};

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
            let row: Row = serde_json::from_value(data).map_err(Stop::infrastructure)?;
            let rows = series.entry(row.subject.clone()).or_default();
            if let Some(content) = row.content {
                let recorded =
                    Recorded { run, stages: &setup.task.stages, calls: &calls, row: &row };
                let staged = verify::stage(
                    &setup,
                    &variant,
                    content,
                    verify::reached(rows, row.frame),
                    &recorded,
                );
                if staged.now_or_never().transpose()?.as_ref() != Some(&row.staged) {
                    return Err(disagreement(&row));
                }
            }
            rows.insert(row.frame, row);
            count += 1;
        }
    }
    Ok(count)
}

fn disagreement(Row { subject, frame, .. }: &Row) -> Stop {
    Stop::infrastructure(format!(
        "the recorded replies do not give the answer for {subject}, frame {frame}"
    ))
}

struct Recorded<'a> {
    run: &'a Run,
    stages: &'a Stages,
    calls: &'a HashMap<(String, usize, String), Call>,
    row: &'a Row,
}

impl Recorded<'_> {
    fn reply(&self, seat: String) -> Result<Reply, Stop> {
        match self.calls.get(&(self.row.subject.clone(), self.row.frame, seat)) {
            Some(Call { reply: Some(reply), .. }) => {
                Ok(question::answer(&self.run.store().blobs().get_json(*reply)?, self.stages))
            }
            Some(Call { failure: Some(failure), .. }) => Ok(Err(failure.clone())),
            _ => Err(disagreement(self.row)),
        }
    }
}

impl Ask for Recorded<'_> {
    fn ask<'a>(
        &'a self,
        seat: String,
        _: &'a Single,
        _: Vec<Answer>,
    ) -> BoxFuture<'a, Result<Reply, Stop>> {
        Box::pin(std::future::ready(self.reply(seat)))
    }
}
