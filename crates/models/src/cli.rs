//! An agent CLI as a model: each call is a new conversation of one message, with no tools.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::Semaphore;
use veri_store::Usage;

use crate::api::CallLimits;
use crate::price::Tiers;
use crate::progress::UsageIfDropped;
use crate::support::Support;
use crate::tuning::Tuning;
use crate::wire::strict;
use crate::{
    Effort, Flaw, Message, Meter, ModelError, ModelSpec, Part, Piece, Price, Provider, Rejection,
    Reply, Request, Said, cli_tools, price, progress,
};

/// Each process takes some hundred megabytes, and a subscription is not made for many calls at once.
static PROCESSES: Semaphore = Semaphore::const_new(4);
/// A CLI that is given no instructions uses its own, which are a coding agent's.
const PLAIN_SYSTEM: &str = "Answer the user's message.";

/// Runs the agent CLIs that can serve as models.
#[async_trait]
pub trait Clis: Send + Sync {
    /// Fails if the CLI is missing or not logged in. It calls no model.
    async fn check(&self, provider: Provider) -> veri_error::Result<()>;

    /// The CLI does its own retries.
    async fn reply(&self, call: &CliCall<'_>) -> Result<CliReply, ModelError>;
}

pub struct CliCall<'a> {
    /// An empty name leaves the choice to the CLI.
    pub model: &'a ModelSpec,
    pub effort: Option<Effort>,
    pub system: String,
    pub parts: Vec<Part>,
    pub schema: Option<Value>,
    /// How long the CLI may print nothing.
    pub silence: Duration,
    /// Tokens after which the reply is cut off.
    pub most_tokens: u64,
    /// To be fed as the reply arrives.
    pub meter: &'a Meter,
    input_tokens: u64,
    /// The user's.
    price: Option<Price>,
    tries: Mutex<Tries>,
}

struct Tries {
    /// The name of the model that answers.
    model: String,
    /// What those that broke off have used.
    lost: Option<Usage>,
}

impl CliCall<'_> {
    /// Tells the user why the CLI waits.
    pub fn tell(&self, why: &str) {
        progress::tell(&format!("{} {why}", self.model));
    }

    /// Names the model that the CLI has chosen, whose prices apply.
    pub fn set_served_by(&self, name: &str) {
        self.tries().model = name.into();
    }

    /// Counts what has arrived as a try that broke off. An error says why the run may not pay for another.
    pub fn lose_reply(&self) -> Result<(), String> {
        let lost = self.estimate();
        self.meter.reset();
        self.tries().lost = lost;
        lost.map_or(Ok(()), progress::check_budget)
    }

    fn tries(&self) -> MutexGuard<'_, Tries> {
        self.tries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn prices(&self) -> Tiers {
        let served = ModelSpec { name: self.tries().model.clone(), ..self.model.clone() };
        self.price.map_or_else(|| Support::of(&served).prices, |price| vec![(0, price)])
    }

    /// What all tries have used so far.
    fn estimate(&self) -> Option<Usage> {
        let current = self.meter.estimate(self.input_tokens, &self.prices());
        price::total(self.tries().lost, current)
    }
}

pub struct CliReply {
    /// The reply, or what is wrong with it.
    pub text: Result<String, Flaw>,
    /// A cost is the CLI's own estimate.
    pub usage: Usage,
    /// How many of the input tokens came from the provider's cache.
    pub cached_tokens: u64,
    pub served_by: String,
}

pub(crate) struct CliModel {
    pub spec: ModelSpec,
    pub clis: Arc<dyn Clis>,
    pub limits: CallLimits,
    pub tuning: Tuning,
    /// The user's.
    pub price: Option<Price>,
}

impl CliModel {
    pub(crate) async fn reply(
        &self,
        request: &Request,
        support: &Support,
    ) -> Result<Reply, ModelError> {
        let request = request.within(&self.spec, support)?;
        let mut system = vec![request.system.clone().unwrap_or_else(|| PLAIN_SYSTEM.into())];
        if !request.tools.is_empty() && !request.must_call {
            let message = "a CLI that serves as a model is given no tools".to_owned();
            return Err(ModelError::rejected(&self.spec, Rejection::Tools, message));
        }
        system.extend(cli_tools::instructions(&request.tools));
        if request.messages.iter().any(|message| matches!(message, Message::Model(_))) {
            system.push(include_str!("../prompts/cli_history_v1.md").into());
        }
        let schema = cli_tools::answer_schema(&request.tools).or_else(|| request.schema.clone());
        let meter = Meter::default();
        let call = CliCall {
            model: &self.spec,
            // Claude Code has no effort that turns thinking off.
            effort: match (self.spec.provider, self.tuning.effort) {
                (Provider::Claude, Some(Effort::None)) => Some(Effort::Low),
                (_, effort) => effort,
            },
            system: system.join("\n\n"),
            parts: one_message(&request.messages),
            schema: match self.spec.provider {
                Provider::Codex => schema.as_ref().and_then(strict::for_openai),
                _ => schema.filter(|it| it["type"] == "object"),
            },
            silence: self.limits.silence,
            most_tokens: self.tuning.output,
            meter: &meter,
            input_tokens: request.tokens(),
            price: self.price,
            tries: Mutex::new(Tries { model: self.spec.name.clone(), lost: None }),
        };
        let _slots = (PROCESSES.acquire().await, self.limits.slots.acquire().await);
        let guard = UsageIfDropped::new(|| call.estimate());
        let reply = meter.watch(&self.spec, self.clis.reply(&call)).await;
        guard.dismiss();
        let CliReply { text, usage, cached_tokens, served_by } = reply.map_err(|mut error| {
            error.set_usage(call.estimate());
            error
        })?;
        let prices = call.prices();
        let usage = match usage.cost_usd {
            _ if usage.output_tokens == 0 => {
                price::completed(usage, call.input_tokens, meter.tokens(), &prices)
            }
            Some(_) if self.price.is_none() => usage,
            _ => price::priced(usage, cached_tokens, 0, &prices),
        };
        let usage = call.tries().lost.into_iter().fold(usage, price::sum);
        let text =
            text.and_then(|text| if text.trim().is_empty() { Err(Flaw::Empty) } else { Ok(text) });
        let text =
            text.map_err(|flaw| ModelError::Unusable { model: self.spec.clone(), flaw, usage })?;
        let piece = cli_tools::call_in(&text, &request.tools).unwrap_or(Piece::Text(text));
        Ok(Reply { said: Said(vec![piece]), usage, served_by })
    }
}

/// A CLI takes no earlier replies, so a conversation goes as the text of one message.
fn one_message(messages: &[Message]) -> Vec<Part> {
    let parts = messages.iter().flat_map(|message| match message {
        Message::User(parts) => parts.clone(),
        Message::Model(said) => {
            let calls = said.calls().map(|it| format!("A call of {}: {}", it.name, it.arguments));
            let words: Vec<String> = [said.text()].into_iter().chain(calls).collect();
            vec![Part::Text(format!("[Your reply]\n{}\n\n[User]", words.join("\n").trim()))]
        }
        Message::Results(results) => results.iter().map(|it| Part::Text(it.text.clone())).collect(),
    });
    parts.filter(|part| !matches!(part, Part::Text(text) if text.trim().is_empty())).collect()
}
