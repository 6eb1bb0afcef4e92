//! From the options to a sequence's loop, and from that loop to the run's end.

use std::path::Path;

use async_trait::async_trait;
use serde_json::Value;
use veri_error::{Error, Result};
use veri_models::Profile;
use veri_runner::{Conclusion, Context, Loop, Options};
use veri_store::{Outcome, Recorder};

use crate::definition::Definition;
use crate::record::{BadLayout, step};
use crate::settings::Settings;
use crate::{Readers, Results, Stager, Stop, Task, Variant, timeline};

pub(crate) fn variant(task: &Task, options: &Options) -> Result<Variant> {
    let Settings { variant, .. } = options.group()?;
    Variant::load(variant.as_deref().unwrap_or(Path::new("default")), task)
}

pub(crate) fn readers(
    task: &Task,
    Context { options, profiles, .. }: Context<'_>,
) -> Result<Readers> {
    let variant = variant(task, options)?;
    let model = profiles.agent().cloned().ok_or_else(|| {
        Error::bad_input(
            "a sequence is staged by a model API, claude or codex, and not by any other agent",
        )
        .help("pass --using PROVIDER/MODEL, with a model that takes images and calls tools")
    })?;
    let verifies = options.gate.unwrap_or(true);
    let critic = || {
        let named = profiles.named(Profile::VisionIndependent).map(|it| it.model().clone());
        named.ok_or_else(|| {
            Error::bad_input("the critic needs a model of its own")
                .help("pass --profile vision_independent=PROVIDER/MODEL")
        })
    };
    let critic =
        (verifies && options.group::<Settings>()?.critic == Some(true)).then(critic).transpose()?;
    Ok(Readers { variant, model, critic, verifies, budget: profiles.budget() })
}

pub(crate) struct Staging {
    pub(crate) definition: Definition,
    pub(crate) readers: Readers,
    /// Whether the last timeline is drawn over the truth.
    pub(crate) shows_truth: bool,
}

#[async_trait]
impl Loop for Staging {
    fn describe(&self) -> Value {
        self.readers.model.describe()
    }

    async fn run(&self, recorder: &Recorder) -> Result<Conclusion> {
        let Definition { task, watch, .. } = &self.definition;
        let stager =
            Stager::new(task, self.readers.clone(), recorder).map_err(Error::infrastructure)?;
        let results = Results::claim(recorder).map_err(Error::infrastructure)?;
        let write = |truth| {
            let rows = stager.rows();
            results.write(&rows, &timeline(&rows, &task.stages, truth))
        };
        write(None).map_err(Error::infrastructure)?;
        let staged = match watch {
            Some(times) => {
                crate::watch::watch(&stager, self.definition.lister()?, *times, || write(None))
                    .await
            }
            None => crate::walk::walk(&stager, &self.definition.layout(&stager.rows())?).await,
        };
        // The report says so if the truth has become unreadable.
        let truth = self.definition.truths().ok().flatten().filter(|_| self.shows_truth);
        write(truth.as_ref().map(|(truth, _)| truth)).map_err(Error::infrastructure)?;
        let rows = stager.rows();
        let (outcome, reason) = match staged {
            Err(Stop::Budget(reason)) => (Outcome::BudgetSpent, Some(reason)),
            Err(Stop::Layout(Error { message, help, .. })) => {
                recorder.step(
                    step::BAD_LAYOUT,
                    &BadLayout { message: message.clone(), help },
                    None,
                )?;
                (Outcome::Unknown, Some(message))
            }
            Err(stop) => (Outcome::InfrastructureFailure, Some(stop.to_string())),
            Ok(()) if rows.is_empty() => {
                (Outcome::Unknown, Some("there was no frame to stage".into()))
            }
            Ok(()) if rows.iter().any(|row| row.staged.stage.is_none()) => (Outcome::Unknown, None),
            // Verification puts answers in order. It cannot vouch for them, so nothing is accepted.
            Ok(()) => (Outcome::Ungated, None),
        };
        Ok(Conclusion { outcome, reason, output: Some(results.predictions()) })
    }
}
