//! A run's conversation in one form, whichever agent had it.

use jiff::Timestamp;
use serde_json::{Value, json};
use veri_agents::{Picture, Turn};
use veri_error::Result;
use veri_kernel::{Digest, Verdict};
use veri_models::{Image, Piece, ToolCall};
use veri_runner::Score;
use veri_store::{Activity, Blobs, Ending, Entry, Event, Run, Usage};

use crate::Exchange;

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) id: String,
    pub(super) agent: String,
    pub(super) version: String,
    pub(super) model: Option<String>,
    /// Each with a name, a description and parameters. An agent CLI's are not known.
    pub(super) tools: Vec<Value>,
    pub(super) steps: Vec<Step>,
    /// The whole run's, isolated calls included.
    pub(super) usage: Option<Usage>,
    pub(super) extra: Value,
    pub(super) score: Option<Score>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Source {
    #[default]
    System,
    User,
    Agent,
}

#[derive(Default)]
pub(super) struct Step {
    pub(super) source: Source,
    pub(super) at: Option<Timestamp>,
    pub(super) content: Content,
    pub(super) reasoning: Option<String>,
    pub(super) calls: Vec<(ToolCall, Option<Content>)>,
    pub(super) usage: Option<Usage>,
    pub(super) epoch_result: EpochResult,
    /// What the harness did after it, which the agent did not see.
    pub(super) events: Vec<Value>,
}

/// What became of the work of a step's epoch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum EpochResult {
    /// The agent gave up, or was stopped.
    #[default]
    Unfinished,
    /// The agent finished, and no gate looked.
    Unchecked,
    Checked(Verdict),
}

#[derive(Default)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) images: Vec<Digest>,
}

fn content(text: String, pictures: &[Picture]) -> Content {
    Content { text, images: pictures.iter().map(|picture| picture.digest).collect() }
}

fn text(blobs: &Blobs, digest: Digest) -> Result<String> {
    Ok(String::from_utf8_lossy(&blobs.get(digest)?).into_owned())
}

impl Conversation {
    pub(super) fn of_call(
        id: String,
        model: Option<&str>,
        exchange: &Exchange,
        usage: Option<Usage>,
    ) -> Self {
        let mut conversation = Self {
            id,
            agent: "veri".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            model: model.map(String::from),
            usage,
            extra: json!({"target": exchange.target}),
            ..Self::default()
        };
        let system = exchange.system.iter().map(|text| (Source::System, text));
        for (source, text) in system.chain([(Source::User, &exchange.prompt)]) {
            conversation.add(source, None, content(text.clone(), &[]));
        }
        let (reasoning, answer) = veri_prompt::split_reasoning(&exchange.reply);
        let step = conversation.add(Source::Agent, None, content(answer.into(), &[]));
        (step.reasoning, step.epoch_result) = (reasoning.map(String::from), EpochResult::Unchecked);
        conversation
    }

    pub(super) fn of(run: &Run) -> Result<Self> {
        let (summary, blobs) = (run.summary()?, run.store().blobs());
        let extra = json!({
            "kind": summary.kind, "title": summary.title, "outcome": summary.outcome,
            "verdict": summary.verdict, "basis": summary.basis, "epochs": summary.epochs,
        });
        let mut this =
            Self { id: run.id().to_string(), usage: summary.usage, extra, ..Self::default() };
        let (mut is_builtin, mut unbilled, mut with_feedback) = (false, None, Vec::new());
        // The current epoch's number, and its first step. An epoch that is resumed starts again.
        let (mut current, mut first_step) = (0, 0);
        let is_gated = run.spec()?.gate;
        for Entry { at, event, .. } in run.entries()? {
            let at = Some(at);
            if let Event::Attempt(attempt) = &event {
                with_feedback = attempt.pictures_for_agent().collect();
            }
            match event {
                Event::Started { agent, versions, .. } => {
                    let kind = agent["kind"].as_str();
                    is_builtin = kind == Some("builtin");
                    this.agent = kind.filter(|_| !is_builtin).unwrap_or("veri").into();
                    let version =
                        agent["version"].as_str().or(versions.get("veri").map(String::as_str));
                    this.version = version.unwrap_or_default().into();
                    this.model = agent["model"].as_str().map(String::from);
                }
                Event::EpochStarted { epoch, instructions, message } => {
                    if epoch != current {
                        (current, first_step) = (epoch, this.steps.len());
                    }
                    if epoch == 1 {
                        this.add(Source::System, at, content(text(blobs, instructions)?, &[]));
                    }
                    if !is_builtin {
                        let images = match epoch {
                            1 => input_images(run)?,
                            // A plain command gets its feedback as text alone.
                            _ if this.agent == "command" => Vec::new(),
                            _ => std::mem::take(&mut with_feedback),
                        };
                        this.add(Source::User, at, Content { text: text(blobs, message)?, images });
                    }
                }
                Event::Transcript { piece } if is_builtin => {
                    this.turn(blobs.get_json(piece)?, at, unbilled.take(), blobs)?;
                }
                Event::Agent { activity: Activity::Usage(usage) } if is_builtin => {
                    unbilled = Some(usage)
                }
                Event::Agent { activity } if !is_builtin => this.activity(activity, at, blobs)?,
                Event::EpochEnded { ending: Ending::Finish, .. } if !is_gated => {
                    this.end_epoch(first_step, EpochResult::Unchecked)
                }
                Event::Attempt(attempt) => {
                    this.end_epoch(first_step, EpochResult::Checked(attempt.decision.verdict));
                    this.note(json!({
                        "type": "attempt", "number": attempt.number, "snapshot": attempt.snapshot,
                        "verdict": attempt.decision.verdict, "findings": attempt.decision.findings,
                    }))
                }
                event @ Event::ModelCall(_) => this.note(json!(event)),
                Event::Step { name, data, .. } if summary.epochs == 0 => {
                    this.add(Source::System, at, content(name.clone(), &[]));
                    this.note(json!({"type": "step", "name": name, "data": data}));
                }
                _ => {}
            }
        }
        Ok(this)
    }

    fn add(&mut self, source: Source, at: Option<Timestamp>, content: Content) -> &mut Step {
        self.steps.push_mut(Step { source, at, content, ..Step::default() })
    }

    fn end_epoch(&mut self, first_step: usize, result: EpochResult) {
        self.steps[first_step..].iter_mut().for_each(|step| step.epoch_result = result);
    }

    /// Whether a model should learn to write this step. Any other is only context for those that it
    /// should, as a rejected draft is for its repair.
    pub(super) fn teaches(&self, step: &Step) -> bool {
        let passed = self.score.as_ref().and_then(|score| score.passed);
        step.source == Source::Agent
            && match step.epoch_result {
                EpochResult::Checked(Verdict::Accept) | EpochResult::Unchecked => {
                    passed != Some(false)
                }
                EpochResult::Checked(Verdict::Unknown) => passed == Some(true),
                EpochResult::Checked(Verdict::Reject) | EpochResult::Unfinished => false,
            }
    }

    fn note(&mut self, event: Value) {
        self.steps.last_mut().into_iter().for_each(|step| step.events.push(event.clone()));
    }

    fn answer(&mut self, id: &str, result: Content) {
        let mut calls = self.steps.iter_mut().rev().flat_map(|step| &mut step.calls);
        if let Some((_, loaded)) = calls.find(|(call, loaded)| call.id == id && loaded.is_none()) {
            *loaded = Some(result);
        }
    }

    /// A piece of the built-in agent's transcript.
    fn turn(
        &mut self,
        turn: Turn,
        at: Option<Timestamp>,
        usage: Option<Usage>,
        blobs: &Blobs,
    ) -> Result<()> {
        match turn {
            Turn::Message { text, pictures, tools, .. } => {
                self.tools =
                    tools.map(|blob| blobs.get_json(blob)).transpose()?.unwrap_or_default();
                self.add(Source::User, at, content(text, &pictures));
            }
            Turn::Note { text } => _ = self.add(Source::User, at, content(text, &[])),
            Turn::Model { said, .. } => {
                let thoughts = said.0.iter().filter_map(|piece| match piece {
                    Piece::Reasoning(text) => Some(text.clone()),
                    _ => None,
                });
                let step = self.add(Source::Agent, at, content(said.text(), &[]));
                step.reasoning = thoughts.reduce(|all, more| all + "\n\n" + &more);
                step.calls = said.calls().map(|call| (call.clone(), None)).collect();
                step.usage = usage;
            }
            Turn::Result { call, text, is_error, pictures, .. } => {
                let text = if is_error { format!("Error: {text}") } else { text };
                self.answer(&call, content(text, &pictures));
            }
        }
        Ok(())
    }

    /// Something that an agent CLI or a command did.
    fn activity(&mut self, activity: Activity, at: Option<Timestamp>, blobs: &Blobs) -> Result<()> {
        match activity {
            Activity::Text { text } => _ = self.add(Source::Agent, at, content(text, &[])),
            Activity::Answer { value } => {
                _ = self.add(Source::Agent, at, content(value.to_string(), &[]))
            }
            Activity::Exited { stdout, .. } => {
                _ = self.add(Source::Agent, at, content(text(blobs, stdout)?, &[]))
            }
            Activity::ToolCall { id, name, input } => {
                let call = (ToolCall { id, name, arguments: input }, None);
                let is_open = |step: &&mut Step| {
                    step.source == Source::Agent
                        && step.calls.iter().all(|(_, result)| result.is_none())
                };
                match self.steps.last_mut().filter(is_open) {
                    Some(step) => step.calls.push(call),
                    None => self.add(Source::Agent, at, Content::default()).calls.push(call),
                }
            }
            Activity::ToolResult { id, text, .. } => self.answer(&id, content(text, &[])),
            Activity::Conversation { model: model @ Some(_), .. } => self.model = model,
            _ => {}
        }
        Ok(())
    }
}

fn input_images(run: &Run) -> Result<Vec<Digest>> {
    let mut images = Vec::new();
    for digest in run.spec()?.task.inputs.into_values() {
        images.extend(Image::is_one(&run.store().blobs().get(digest)?).then_some(digest));
    }
    Ok(images)
}

/// The format has no use for a field that is null or an empty list.
pub(super) fn without_empty_fields(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| {
            !value.is_null() && value.as_array().is_none_or(|it| !it.is_empty())
        });
    }
    object
}

/// Tools in the form of OpenAI's chat API, which both formats use.
pub(super) fn functions(tools: &[Value]) -> Vec<Value> {
    tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect()
}
