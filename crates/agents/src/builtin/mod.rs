//! The built-in agent: ask the model, carry out its tool calls, show it the results, and repeat.
//!
//! Each step follows from the transcript alone, so a resumed epoch repeats no finished call.

mod context;
mod tools;
mod turn;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use veri_models::{Budget, Flaw, Model, ModelError, Request, Tool, ToolCall};
use veri_store::{Activity, Ending, Event, Lack, Recorder};

use self::context::Context;
use self::tools::{SHELL, WorkspaceTools};
use self::turn::Step;
pub use self::turn::{Picture, Turn};
use crate::{Agent, AgentError, EPOCH_TIME, Epoch, Image, ToolOutput, Toolbox};

/// Replies in one epoch. This is a guard against a runaway, far past any real piece of work.
const MOST_TURNS: usize = 500;
/// Unusable replies in a row that the model is told about. One more ends the run.
const MOST_FLAWS: usize = 2;
/// Times that a tool call may fail in the same words with no success between, before the model is
/// told so, and before the epoch ends.
const REPEATS_TO_WARN: usize = 3;
const MOST_REPEATS: usize = 5;

const REPEATED: &str = "This very call has now failed in the same way several times. Do something \
                        else, or give up: the run ends if you keep repeating it.";
const NOT_SHOWN: &str = "The result is an image, and you take only text.";

pub struct BuiltinAgent {
    model: Model,
    budget: Budget,
    time: Duration,
    /// The conversation as it was held. The record's copy is redacted, and a model that read a mask
    /// in a file would write it back there.
    context: Option<Context>,
}

impl BuiltinAgent {
    pub fn new(model: Model, budget: Budget) -> Self {
        Self { model, budget, time: EPOCH_TIME, context: None }
    }

    /// An epoch that takes longer ends with its budget spent.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self { time, ..self }
    }
}

#[async_trait]
impl Agent for BuiltinAgent {
    fn describe(&self) -> Value {
        let mut description = self.model.describe();
        description["kind"] = "builtin".into();
        description["epoch_seconds"] = self.time.as_secs().into();
        description["max_cost_usd"] = self.budget.0.into();
        description
    }

    async fn work(&mut self, epoch: Epoch) -> Result<Ending, AgentError> {
        let own: Arc<dyn Toolbox> = Arc::new(WorkspaceTools::new(&epoch.sandbox));
        let toolbox = vec![own, Arc::clone(&epoch.toolbox)];
        let context = match self.context.take() {
            Some(context) => context,
            None => {
                let limit = context::limit(&self.model, opening(&epoch, &toolbox).tokens()).await;
                Context::new(limit, epoch.recorder.transcript()?.into_iter().map(|(_, turn)| turn))
            }
        };
        let mut session = Session {
            model: &self.model,
            budget: self.budget,
            toolbox,
            context,
            recorder: &epoch.recorder,
            epoch: &epoch,
        };
        let ending = tokio::time::timeout(self.time, session.run()).await;
        self.context = Some(session.context);
        ending.unwrap_or_else(|_| {
            let reason = format!("the epoch reached its time limit of {:?}", self.time);
            Ok(Ending::BudgetSpent { reason })
        })
    }
}

/// A request with no messages yet.
fn opening(epoch: &Epoch, toolbox: &dyn Toolbox) -> Request {
    let tools = toolbox.specs().into_iter().map(|spec| Tool {
        name: spec.name,
        description: spec.description,
        schema: spec.schema,
    });
    Request {
        system: Some(epoch.instructions.clone()).filter(|text| !text.is_empty()),
        tools: tools.collect(),
        cache: true,
        ..Request::default()
    }
}

fn failed(error: &ModelError) -> AgentError {
    AgentError::Failed(
        error.help().map_or_else(|| error.to_string(), |help| format!("{error}; {help}")),
    )
}

/// One epoch's work.
struct Session<'a> {
    model: &'a Model,
    budget: Budget,
    toolbox: Vec<Arc<dyn Toolbox>>,
    context: Context,
    recorder: &'a Recorder,
    epoch: &'a Epoch,
}

impl Session<'_> {
    async fn run(&mut self) -> Result<Ending, AgentError> {
        let mut flaws = 0;
        loop {
            match Step::after(self.context.turns(), self.epoch.number) {
                Step::Open => {
                    let (epoch, text) = (self.epoch.number, self.epoch.message.clone());
                    let pictures = self.keep(&self.epoch.images)?;
                    let offered = self.toolbox.specs().into_iter().map(|it| {
                        json!({"name": it.name, "description": it.description, "parameters": it.schema})
                    });
                    let tools = Some(self.recorder.put_json(&offered.collect::<Vec<_>>())?);
                    self.add(Turn::Message { epoch, text, pictures, tools })?;
                }
                Step::Ask { replies } if replies >= MOST_TURNS => {
                    let reason = format!("the epoch reached the guard of {MOST_TURNS} turns");
                    return Ok(Ending::BudgetSpent { reason });
                }
                Step::Ask { .. } => {
                    match turn::repeated_failure(self.context.turns()) {
                        Some((tool, times)) if times >= MOST_REPEATS => {
                            let reason = format!(
                                "the model made the same failing call of {tool} {times} times"
                            );
                            return Ok(Ending::BudgetSpent { reason });
                        }
                        Some((_, times)) if times >= REPEATS_TO_WARN => {
                            self.add(Turn::Note { text: REPEATED.into() })?;
                        }
                        _ => {}
                    }
                    if let Err(reason) = self.budget.check(self.recorder) {
                        return Ok(Ending::BudgetSpent { reason });
                    }
                    match self.ask().await? {
                        Ok(()) => flaws = 0,
                        Err(error) => self.recover(&error, &mut flaws)?,
                    }
                }
                Step::Call(call) => self.call(call).await?,
                Step::End(ending) => return Ok(ending),
            }
        }
    }

    async fn ask(&mut self) -> Result<Result<(), ModelError>, AgentError> {
        let messages = self.context.messages(self.model, self.recorder.blobs())?;
        let request = Request { messages, ..opening(self.epoch, &self.toolbox) };
        let reply = match self.model.call(&request).await {
            Ok(reply) => reply,
            Err(error) => return Ok(Err(error)),
        };
        let text = reply.said.text();
        self.recorder.activity(Activity::Usage(reply.usage))?;
        self.add(Turn::Model { said: reply.said, served_by: reply.served_by })?;
        if !text.is_empty() {
            self.recorder.activity(Activity::Text { text })?;
        }
        Ok(Ok(()))
    }

    /// Makes ready to ask again, where that can help.
    fn recover(&mut self, error: &ModelError, flaws: &mut usize) -> Result<(), AgentError> {
        if let Some(usage) = error.usage() {
            self.recorder.activity(Activity::Usage(usage))?;
        }
        let note = match error {
            // Its broken tries have spent the budget, which ends the epoch before the next call.
            ModelError::Unavailable { usage: Some(_), .. }
                if self.budget.check(self.recorder).is_err() =>
            {
                None
            }
            ModelError::TooLong { .. } if self.context.shrink() => None,
            ModelError::Unusable { flaw, .. } if *flaws < MOST_FLAWS => Some(match flaw {
                Flaw::Empty => "Your last reply was empty. Go on, or call propose_finish.",
                Flaw::CutOff => {
                    "Your last reply was cut off at the token limit, and nothing in it was done. \
                     Work in smaller pieces."
                }
                Flaw::Unparsable(_) => "Your last reply could not be read. Try again.",
                Flaw::Refused(_) => return Err(failed(error)),
            }),
            _ => return Err(failed(error)),
        };
        self.recorder.activity(Activity::Error { message: error.to_string() })?;
        let Some(note) = note else { return Ok(()) };
        *flaws += 1;
        self.add(Turn::Note { text: note.into() })
    }

    async fn call(&mut self, ToolCall { id, name, arguments }: ToolCall) -> Result<(), AgentError> {
        let had_begun = self.call_had_begun();
        if !had_begun {
            let (id, name, input) = (id.clone(), name.clone(), arguments.clone());
            self.recorder.activity(Activity::ToolCall { id, name, input })?;
        }
        let mut output = match arguments {
            // The other tools can safely be called twice.
            _ if had_begun && name == SHELL => ToolOutput::error(
                "The run was interrupted during this command. It may have done all, some or none \
                 of its work.",
            ),
            Value::Object(_) => self.toolbox.call(&name, arguments).await,
            other => ToolOutput::error(format!(
                "The arguments must be one JSON object. They began: {:.200}",
                other.as_str().map_or_else(|| other.to_string(), str::to_owned)
            )),
        };
        // A model that takes only text can still do the rest of a task.
        if !output.images.is_empty() && !self.model.takes_images().await {
            let message = format!("{} was not shown an image", self.model.spec());
            self.recorder.activity(Activity::Notice { message, lack: Some(Lack::Images) })?;
            output = ToolOutput {
                ending: output.ending,
                ..ToolOutput::error(format!("{}\n{NOT_SHOWN}", output.text))
            };
        }
        let ToolOutput { text, images, is_error, ending } = output;
        let pictures = self.keep(&images)?;
        self.add(Turn::Result {
            call: id.clone(),
            text: text.clone(),
            is_error,
            pictures,
            ending,
        })?;
        Ok(self.recorder.activity(Activity::ToolResult { id, text, is_error })?)
    }

    /// Whether a tool call was announced after the transcript's last piece, by a process now gone.
    fn call_had_begun(&self) -> bool {
        let events = self.recorder.events();
        let mut since =
            events.iter().rev().take_while(|it| !matches!(it, Event::Transcript { .. }));
        since.any(|event| matches!(event, Event::Agent { activity: Activity::ToolCall { .. } }))
    }

    fn keep(&mut self, images: &[Image]) -> Result<Vec<Picture>, AgentError> {
        let keep = |image: &Image| {
            let digest = self.recorder.put_exact(&image.bytes)?;
            let fitted = self.context.fitted(digest, self.model, self.recorder.blobs())?;
            Ok(Picture { digest, size: fitted.original_size(), sent_size: fitted.sent().size() })
        };
        images.iter().map(keep).collect()
    }

    fn add(&mut self, turn: Turn) -> Result<(), AgentError> {
        self.recorder.transcribe(&turn)?;
        self.context.push(turn);
        Ok(())
    }
}
