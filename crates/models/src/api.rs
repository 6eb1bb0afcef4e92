//! A call of a model over HTTP, from the request to the whole reply.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use veri_store::Usage;

use crate::discovery::Discovery;
use crate::endpoint::Endpoint;
use crate::exchange::{Exchange, Failure};
use crate::progress::UsageIfDropped;
use crate::retry::persist;
use crate::support::Support;
use crate::triage::{ServerError, Triage};
use crate::tuning::Tuning;
use crate::wire::{self, Api, Call, Output};
use crate::{
    Effort, Flaw, Meter, ModelError, ModelSpec, Outage, Provider, Rejection, Reply, Request,
    Sampling, binding, price, progress,
};

/// Tokens. A lower limit, to suit a small balance, would cut off most of an agent's replies.
const LEAST_AFFORDABLE_OUTPUT: u64 = 2_000;
/// Requests for one reply, where Google pauses it and gives a token to go on with.
const MOST_CONTINUATIONS: usize = 16;

pub(crate) struct ApiModel {
    pub spec: ModelSpec,
    pub endpoint: Endpoint,
    pub http: reqwest::Client,
    pub limits: CallLimits,
    /// What the table says.
    pub listed: Support,
    pub effort: Option<Effort>,
    pub sampling: Sampling,
    /// What the table and the server say, and the API to speak.
    pub discovered: OnceCell<(Support, Api)>,
    pub concessions: Mutex<Concessions>,
}

#[derive(Clone)]
pub(crate) struct CallLimits {
    pub silence: Duration,
    pub retries: usize,
    pub slots: Arc<Semaphore>,
}

/// What this server has turned down, and is not sent again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Concessions {
    pub no_stream: bool,
    pub no_stream_options: bool,
    pub no_cache_options: bool,
    pub no_thinking_levels: bool,
    no_responses: bool,
    affordable_output: Option<u64>,
}

/// A reply in the form of one that was not streamed.
pub(crate) struct Received {
    pub api: Api,
    pub whole: Value,
    pub usage: Usage,
}

impl ApiModel {
    pub(crate) async fn support(&self) -> Cow<'_, (Support, Api)> {
        let discover = || async {
            let (model, endpoint, http) = (&self.spec, &self.endpoint, &self.http);
            let discovery =
                Discovery { model, endpoint, http, context: self.sampling.context_tokens };
            let mut support = self.listed.clone();
            let api = discovery.run(&mut support).await?;
            // The user's price wins.
            if !self.listed.prices.is_empty() {
                support.prices.clone_from(&self.listed.prices);
            }
            Ok::<_, crate::discovery::Unreachable>((support, api))
        };
        match self.discovered.get_or_try_init(discover).await {
            Ok(found) => Cow::Borrowed(found),
            Err(_) => Cow::Owned((self.listed.clone(), self.endpoint.api)),
        }
    }

    pub(crate) async fn reply(&self, request: &Request) -> Result<Reply, ModelError> {
        if !self.listed.binds_thinking {
            return self.read(self.receive(request, Output::Words).await?);
        }
        let mut request = request.clone();
        let mut prefix = binding::drop_unbound(&mut request);
        let mut received = self.receive(&request, Output::Words).await;
        // A gateway may rewrite a conversation on its way. A rejected request costs nothing.
        if matches!(
            received,
            Err(ModelError::BadRequest { rejection: Rejection::Other, usage: None, .. })
        ) && binding::drop_all(&mut request)
        {
            prefix = binding::drop_unbound(&mut request);
            received = self.receive(&request, Output::Words).await;
        }
        let mut reply = self.read(received?)?;
        prefix.bind(&mut reply.said);
        Ok(reply)
    }

    fn read(&self, Received { api, whole, usage }: Received) -> Result<Reply, ModelError> {
        let said = api.said(&whole);
        if said.text().is_empty() && said.calls().next().is_none() {
            return Err(self.unusable(Flaw::Empty, usage));
        }
        let served_by = whole["model"].as_str().or(whole["modelVersion"].as_str());
        let served_by = served_by.filter(|it| !it.is_empty()).unwrap_or(&self.spec.name).to_owned();
        Ok(Reply { said, usage, served_by })
    }

    /// A reply that was neither refused nor cut off. Its usage includes that of broken tries.
    pub(crate) async fn receive(
        &self,
        request: &Request,
        output: Output,
    ) -> Result<Received, ModelError> {
        let mut received = self.persist(|| self.attempt(request, output, None)).await?;
        for _ in 1..MOST_CONTINUATIONS {
            let Some(token) = wire::continuation(&received.whole) else { break };
            let limit = self.tuning(&self.support().await.0)?.output;
            if received.usage.output_tokens >= limit
                || progress::check_budget(received.usage).is_err()
            {
                break;
            }
            let more = self.persist(|| self.attempt(request, output, Some(token))).await;
            let more = more.map_err(|mut error| {
                error.set_usage(price::total(Some(received.usage), error.usage()));
                error
            })?;
            received.usage = price::sum(received.usage, more.usage);
            received.api.absorb(&mut received.whole, more.whole);
        }
        match wire::flaw(&received.whole) {
            Some(flaw) => Err(self.unusable(flaw, received.usage)),
            None => Ok(received),
        }
    }

    /// Retries, holding a slot only while a request is in flight.
    pub(crate) async fn persist<F: Future<Output = Result<Received, ModelError>>>(
        &self,
        once: impl Fn() -> F,
    ) -> Result<Received, ModelError> {
        let in_a_slot = || async {
            let _slot = self.limits.slots.acquire().await;
            once().await
        };
        let (mut received, lost) = persist(self.limits.retries, in_a_slot).await?;
        received.usage = lost.into_iter().fold(received.usage, price::sum);
        Ok(received)
    }

    fn tuning(&self, support: &Support) -> Result<Tuning, ModelError> {
        Tuning::new(&self.spec, support, self.effort, self.sampling)
            .map_err(|error| ModelError::rejected(&self.spec, Rejection::Other, error.to_string()))
    }

    async fn attempt(
        &self,
        request: &Request,
        output: Output,
        continuation: Option<&str>,
    ) -> Result<Received, ModelError> {
        let known = self.support().await;
        let (support, api) = (&known.0, known.1);
        // It cannot be told, without its answer, how much Ollama would silently drop.
        if self.spec.provider == Provider::Ollama && !self.discovered.initialized() {
            return Err(self.triage().outage(Outage::Unreachable, "no Ollama server answers"));
        }
        let request = request.within(&self.spec, support)?;
        let mut tuning = self.tuning(support)?;
        loop {
            let concessions = *self.concessions.lock().unwrap_or_else(PoisonError::into_inner);
            tuning.output = tuning.output.min(concessions.affordable_output.unwrap_or(u64::MAX));
            let api = if concessions.no_responses { Api::Chat } else { api };
            let (model, request) = (&self.spec, &*request);
            let call = Call { model, support, request, tuning, output, concessions, continuation };
            let body = api.body(&call);
            let post = api.post(&self.http, &self.endpoint, &call).json(&body);
            match self.exchange(api, post, support, request.tokens(), tuning.output).await {
                Ok(received) => return Ok(received),
                Err((Failure::Answered(error), None))
                    if self.concede(&error, api, &call, &body) => {}
                Err((failure, usage)) => return Err(self.failed(failure, usage, &body)),
            }
        }
    }

    /// A failure comes with an estimate of what it used, if the model had started to work.
    pub(crate) async fn exchange(
        &self,
        api: Api,
        post: RequestBuilder,
        support: &Support,
        input_tokens: u64,
        most_tokens: u64,
    ) -> Result<Received, (Failure, Option<Usage>)> {
        let meter = Meter::default();
        let mut exchange = Exchange::new(api, self.limits.silence, most_tokens, &meter);
        let guard = UsageIfDropped::new(|| meter.estimate(input_tokens, &support.prices));
        let result = meter.watch(&self.spec, exchange.send(post)).await;
        guard.dismiss();
        let Exchange { whole, is_streamed, .. } = exchange;
        let counted = price::usage(&whole, &support.prices);
        let estimate = || price::completed(counted, input_tokens, meter.tokens(), &support.prices);
        match result {
            // Some servers count nothing in a stream.
            Ok(()) if is_streamed && counted.input_tokens + counted.output_tokens == 0 => {
                Ok(Received { api, usage: estimate(), whole })
            }
            Ok(()) => Ok(Received { api, usage: counted, whole }),
            Err(failure @ (Failure::Transport(_) | Failure::Unreadable(_))) => Err((failure, None)),
            Err(failure @ Failure::Answered(_)) if meter.tokens() == 0 => Err((failure, None)),
            Err(failure) => Err((failure, Some(estimate()))),
        }
    }

    /// Gives up the part of `sent` that the server objects to, if the call can do without it.
    fn concede(&self, error: &ServerError, api: Api, call: &Call, sent: &Value) -> bool {
        let mut concessions = self.concessions.lock().unwrap_or_else(PoisonError::into_inner);
        let half = call.tuning.output / 2;
        match error.status {
            402 if self.spec.provider == Provider::OpenRouter
                && self.sampling.output_tokens.is_none()
                && sent.get("max_tokens").is_some()
                && half >= LEAST_AFFORDABLE_OUTPUT =>
            {
                concessions.affordable_output =
                    concessions.affordable_output.into_iter().chain([half]).min();
                progress::tell(&format!(
                    "the balance for {} is low, so a reply gets {half} tokens at most",
                    self.spec
                ));
            }
            404 | 405 if api == Api::Responses && self.endpoint.may_lack_responses => {
                concessions.no_responses = true;
            }
            // OpenAI streams some models only to organisations that it has verified.
            400 if error.field("param") == "stream" && sent["stream"] == true => {
                concessions.no_stream = true
            }
            // Some releases of Ollama take a level only from gpt-oss, and otherwise yes or no.
            400 if error.body.contains("think value") && sent["think"].is_string() => {
                concessions.no_thinking_levels = true;
                progress::tell(&format!(
                    "{} has no efforts, so it is only told to think",
                    self.spec
                ));
            }
            400 | 422
                if error.body.contains("stream_options")
                    && sent.get("stream_options").is_some() =>
            {
                concessions.no_stream_options = true;
            }
            400 | 422
                if error.body.contains("prompt_cache_") && !call.concessions.no_cache_options =>
            {
                concessions.no_cache_options = true;
            }
            _ => return false,
        }
        true
    }

    pub(crate) fn failed(
        &self,
        failure: Failure,
        usage: Option<Usage>,
        sent: &Value,
    ) -> ModelError {
        let triage = self.triage();
        let mut error = match failure {
            Failure::Transport(error) => triage.transport(&error),
            Failure::Answered(error) => triage.answered(&error, sent),
            Failure::Silent(time) => triage
                .outage(Outage::Silence, &format!("it timed out, silent for {} s", time.as_secs())),
            Failure::Broken(why) => triage.outage(Outage::BrokenReply, &why),
            Failure::TooLong => self.unusable(Flaw::CutOff, Usage::default()),
            Failure::Unreadable(why) => self.unusable(Flaw::Unparsable(why), Usage::default()),
        };
        error.set_usage(usage);
        error
    }

    fn triage(&self) -> Triage<'_> {
        Triage { model: &self.spec, endpoint: &self.endpoint }
    }

    pub(crate) fn unusable(&self, flaw: Flaw, usage: Usage) -> ModelError {
        let flaw = match flaw {
            Flaw::Refused(words) => Flaw::Refused(self.triage().quote(&words)),
            Flaw::Unparsable(words) => Flaw::Unparsable(self.triage().quote(&words)),
            other => other,
        };
        ModelError::Unusable { model: self.spec.clone(), flaw, usage }
    }
}
