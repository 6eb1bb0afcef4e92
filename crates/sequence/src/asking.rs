//! Puts one frame's questions to the models, and records each call.

use std::sync::{Mutex, PoisonError};

use futures_util::future::BoxFuture;
use veri_kernel::Digest;
use veri_models::{ModelError, Said};

use crate::Stop;
use crate::layout::Place;
use crate::pipeline::{Ask, Round};
use crate::question::{self, FrameInput, Question};
use crate::record::{Call, Cause, Failure, Shot, step};
use crate::render::render_slices;
use crate::stager::{Stager, short};
use crate::verify::CRITIC;

pub(crate) struct Asking<'a> {
    pub stager: &'a Stager,
    /// For the record, and for drawing the slices that are asked for. No question is given these.
    pub subject: &'a str,
    pub place: &'a Place,
    pub content: Digest,
    pub input: FrameInput<'a>,
    /// The slices that were asked for and drawn, by their numbers from 1.
    pub slices: Mutex<Vec<(usize, Shot)>>,
}

impl Asking<'_> {
    /// The slices that are drawn so far, with those that this round shows.
    async fn draw(&self, round: &Round<'_>) -> Result<Result<Vec<(usize, Shot)>, Failure>, Stop> {
        let drawn = || self.slices.lock().unwrap_or_else(PoisonError::into_inner);
        let mut wanted = round.slices_shown();
        wanted.retain(|number| drawn().iter().all(|(it, _)| it != number));
        if !wanted.is_empty() {
            match render_slices(self.stager.recorder(), self.place, self.content, &wanted).await? {
                Ok(shots) => drawn().extend(wanted.into_iter().zip(shots)),
                Err(error) => {
                    let message = format!("{} {error}", short(&self.place.files[0]));
                    return Ok(Err(Failure::new(Cause::File, message)));
                }
            }
        }
        Ok(Ok(drawn().clone()))
    }

    async fn call(&self, round: Round<'_>) -> Result<Result<Said, Failure>, Stop> {
        let (stager, recorder) = (self.stager, self.stager.recorder());
        let stages = &stager.setup.task.stages;
        let slices = self.draw(&round).await?;
        let question =
            Question::new(&round, stages, self.input, slices.as_deref().unwrap_or_default());
        let call = Call {
            subject: self.subject.into(),
            frame: self.input.frame,
            seat: round.seat.clone(),
            request: recorder.put_json(&question)?,
            reply: None,
            served_by: None,
            failure: None,
        };
        if let Err(failure) = slices {
            recorder.step(step::CALL, &Call { failure: Some(failure.clone()), ..call }, None)?;
            return Ok(Err(failure));
        }
        if let Some(reply) = stager.take_earlier_reply(&call) {
            return Ok(Ok(recorder.blobs().get_json(reply)?));
        }
        let critic = stager.readers.critic.as_ref().filter(|_| call.seat == CRITIC);
        let model = critic.unwrap_or(&stager.readers.model);
        let mut fitted = Vec::new();
        for picture in question.pictures() {
            fitted.push(stager.fit(picture, model, critic.is_some()).await?);
        }
        stager.readers.budget.check(recorder).map_err(Stop::Budget)?;
        let (call, usage, said) = match model.call(&question.request(fitted)).await {
            Ok(it) => {
                // The stored copy is redacted, and its words go into the results.
                let reply = recorder.put_json(&it.said)?;
                let said: Said = recorder.blobs().get_json(reply)?;
                let call = Call {
                    reply: Some(reply),
                    served_by: Some(it.served_by),
                    failure: question::read(&said, stages, round.offer).err(),
                    ..call
                };
                (call, Some(it.usage), Ok(said))
            }
            Err(error) => {
                let failure = Failure::new(cause(&error)?, &error);
                (Call { failure: Some(failure.clone()), ..call }, error.usage(), Err(failure))
            }
        };
        recorder.step(step::CALL, &call, usage)?;
        Ok(said)
    }
}

impl Ask for Asking<'_> {
    fn depth(&self) -> usize {
        self.input.depth
    }

    fn ask<'a>(&'a self, round: Round<'a>) -> BoxFuture<'a, Result<Result<Said, Failure>, Stop>> {
        Box::pin(self.call(round))
    }
}

fn cause(error: &ModelError) -> Result<Cause, Stop> {
    match error {
        ModelError::KeyRejected { .. } => Err(Stop::infrastructure(error)),
        ModelError::Unusable { .. } => Ok(Cause::Reply),
        ModelError::Unavailable { .. } => Ok(Cause::Outage),
        _ => Ok(Cause::Request),
    }
}
