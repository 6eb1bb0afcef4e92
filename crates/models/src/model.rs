use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use genai::chat::{ChatOptions, ChatResponse};
use genai::webc;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use veri_store::Usage;

use crate::endpoint::{Api, Endpoint, Variables};
use crate::price::{self, Tiers};
use crate::retry::{Triage, persist};
use crate::{
    BadImage, BadSetup, Effort, Fitted, Flaw, Image, ModelError, ModelSpec, Price, Provider, Reply,
    Request, chat,
};

/// Seconds for one try. Providers themselves end a request that is not streamed at ten minutes.
const TIMEOUT: (&str, usize) = ("VERI_MODEL_TIMEOUT", 600);
/// With the waits between them, these ride out about twenty seconds of outage.
const RETRIES: (&str, usize) = ("VERI_MODEL_RETRIES", 5);
/// Calls in flight at once, over all models.
const CONCURRENCY: (&str, usize) = ("VERI_MODEL_CONCURRENCY", 16);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// How a model draws its reply. What is absent is left to the provider.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
}

/// Opens models, which then share one limit on the calls in flight.
#[derive(Clone)]
pub struct Models {
    variable: Arc<Variables>,
    prices: BTreeMap<ModelSpec, Price>,
    timeout: Duration,
    retries: usize,
    slots: Arc<Semaphore>,
}

impl Models {
    pub fn from_environment() -> Result<Self, BadSetup> {
        Self::new(|name| std::env::var(name).ok())
    }

    /// Reads keys, addresses and limits through `variable`. An empty value counts as unset.
    pub fn new(
        variable: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Result<Self, BadSetup> {
        let variable = move |name: &str| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let number = |(name, default): (&'static str, usize), least: u16, expected| {
            let Some(text) = variable(name) else { return Ok(default) };
            let number = text.parse::<u16>().ok().filter(|number| *number >= least);
            number.map(usize::from).ok_or(BadSetup::BadVariable { variable: name, expected })
        };
        Ok(Self {
            timeout: Duration::from_secs(number(TIMEOUT, 1, "1 to 65535 seconds")? as u64),
            retries: number(RETRIES, 0, "a number from 0 to 65535")?,
            slots: Arc::new(Semaphore::new(number(CONCURRENCY, 1, "a number from 1 to 65535")?)),
            prices: BTreeMap::new(),
            variable: Arc::new(variable),
        })
    }

    /// These prices win over the list prices.
    pub fn with_prices(self, prices: BTreeMap<ModelSpec, Price>) -> Self {
        Self { prices, ..self }
    }

    /// Checks the key and the address without calling anything.
    pub fn open(&self, spec: &ModelSpec, effort: Option<Effort>) -> Result<Model, BadSetup> {
        self.open_with(spec, effort, Sampling::default())
    }

    pub fn open_with(
        &self,
        spec: &ModelSpec,
        effort: Option<Effort>,
        sampling: Sampling,
    ) -> Result<Model, BadSetup> {
        let endpoint = Endpoint::of(spec, &*self.variable)?;
        if sampling.seed.is_some() && !matches!(endpoint.api, Api::Chat | Api::Gemini) {
            return Err(BadSetup::NoSeed(spec.clone()));
        }
        // It fails only when a provider is installed already, which serves as well.
        #[expect(deprecated, reason = "ring lacks post-quantum keys, but builds far quicker")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("veriharness/", env!("CARGO_PKG_VERSION")))
            .timeout(self.timeout)
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would carry the key to wherever it points.
            .redirect(reqwest::redirect::Policy::none());
        if endpoint.is_local() {
            http = http.no_proxy();
        }
        if endpoint.is_local() && endpoint.base.scheme() == "http" {
            // A local server must work on a machine that has no certificates.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(|error| BadSetup::Client(format!("{error:?}")))?;
        let client = genai::Client::builder().with_reqwest(http.clone()).build();
        Ok(Model(Arc::new(Inner {
            client: client.map_err(|error| BadSetup::Client(error.to_string()))?,
            tiers: self.prices.get(spec).map_or_else(|| price::listed(spec), |it| vec![(0, *it)]),
            spec: spec.clone(),
            retries: self.retries,
            slots: Arc::clone(&self.slots),
            effort,
            sampling,
            spent: Mutex::default(),
            endpoint,
            http,
        })))
    }
}

/// One model at one provider. Cheap to clone.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub spec: ModelSpec,
    pub endpoint: Endpoint,
    pub http: reqwest::Client,
    pub tiers: Tiers,
    effort: Option<Effort>,
    sampling: Sampling,
    spent: Mutex<Usage>,
    client: genai::Client,
    retries: usize,
    slots: Arc<Semaphore>,
}

impl Model {
    pub fn spec(&self) -> &ModelSpec {
        &self.0.spec
    }

    /// For the record. A null effort is the provider's default.
    pub fn describe(&self) -> Value {
        let Inner { spec, effort, endpoint, sampling, .. } = &*self.0;
        let mut about = json!({"model": spec, "effort": effort, "address": endpoint.shown()});
        sampling.temperature.into_iter().for_each(|it| about["temperature"] = it.into());
        sampling.seed.into_iter().for_each(|it| about["seed"] = it.into());
        about
    }

    /// Whether its replies will come with a cost. OpenRouter reports its own.
    pub fn is_priced(&self) -> bool {
        !self.0.tiers.is_empty() || self.0.spec.provider == Provider::OpenRouter
    }

    pub fn fit(&self, image: &Image) -> Result<Fitted, BadImage> {
        Fitted::new(image, &self.0.spec)
    }

    /// What [`call`](Self::call) has used since the model was opened, for calls that no run records.
    pub fn spent(&self) -> Usage {
        *self.0.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn call(&self, request: &Request) -> Result<Reply, ModelError> {
        let reply = self.reply(request).await;
        if let Some(usage) = reply.as_ref().map_or_else(ModelError::usage, |it| Some(it.usage)) {
            *self.0.spent.lock().unwrap_or_else(PoisonError::into_inner) += usage;
        }
        reply
    }

    async fn reply(&self, request: &Request) -> Result<Reply, ModelError> {
        let (body, parsed) = self.exchange(request, &self.options(request)).await?;
        let said = match parsed {
            Ok(response) => chat::said(response, &body),
            Err(cause) => chat::salvage(&body).ok_or_else(|| self.unusable(cause, &body))?,
        };
        if said.text().is_empty() && said.calls().next().is_none() {
            return Err(self.unusable(Flaw::Empty, &body));
        }
        let served_by = body["model"].as_str().or(body["modelVersion"].as_str());
        let served_by = served_by.unwrap_or(&self.0.spec.name).to_owned();
        Ok(Reply { said, usage: price::usage(&body, &self.0.tiers), served_by })
    }

    pub(crate) fn options(&self, request: &Request) -> ChatOptions {
        let Sampling { temperature, seed } = self.0.sampling;
        let options = chat::options(request, &self.0.spec, self.0.endpoint.api, self.0.effort);
        ChatOptions { temperature, seed, ..options }
    }

    /// The body of a whole reply, and what the client library made of it.
    pub(crate) async fn exchange(
        &self,
        request: &Request,
        options: &ChatOptions,
    ) -> Result<(Value, Result<ChatResponse, Flaw>), ModelError> {
        let Inner { spec, endpoint, client, .. } = &*self.0;
        let request = chat::request(request, endpoint.api);
        let once = || async {
            let target = chat::target(spec, endpoint);
            let (body, parsed) =
                match client.exec_chat(target, request.clone(), Some(options)).await {
                    Ok(mut response) => {
                        (response.captured_raw_body.take().unwrap_or_default(), Ok(response))
                    }
                    Err(genai::Error::ChatResponseGeneration { response_body, cause, .. }) => {
                        (*response_body, Err(Flaw::Unparsable(self.triage().quote(&cause))))
                    }
                    Err(error) => return Err(self.failure(error)),
                };
            self.triage().hidden_in(&body).map_or(Ok((body, parsed)), Err)
        };
        let (body, parsed) = self.persist(once).await?;
        match chat::flaw(&body) {
            Some(flaw) => Err(self.unusable(flaw, &body)),
            None => Ok((body, parsed)),
        }
    }

    /// Retries, holding a slot only while a request is in flight.
    pub(crate) async fn persist<T, F: Future<Output = Result<T, ModelError>>>(
        &self,
        once: impl Fn() -> F,
    ) -> Result<T, ModelError> {
        persist(self.0.retries, || async {
            let _slot = self.0.slots.acquire().await;
            once().await
        })
        .await
    }

    pub(crate) fn triage(&self) -> Triage<'_> {
        Triage { model: &self.0.spec, endpoint: &self.0.endpoint }
    }

    pub(crate) fn unusable(&self, flaw: Flaw, body: &Value) -> ModelError {
        let usage = price::usage(body, &self.0.tiers);
        ModelError::Unusable { model: self.0.spec.clone(), flaw, usage }
    }

    fn failure(&self, error: genai::Error) -> ModelError {
        let triage = self.triage();
        match error {
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    triage.status(status.as_u16(), &headers, &body)
                }
                webc::Error::Reqwest(error) => triage.transport(&error),
                other => {
                    self.unusable(Flaw::Unparsable(triage.quote(&other.to_string())), &Value::Null)
                }
            },
            other => {
                let message = triage.quote(&other.to_string());
                ModelError::BadRequest { model: self.0.spec.clone(), message }
            }
        }
    }
}
