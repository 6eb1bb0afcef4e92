use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};
use veri_store::Usage;

use crate::api::{ApiModel, CallLimits};
use crate::cli::CliModel;
use crate::endpoint::{Endpoint, Variables};
use crate::support::Support;
use crate::tuning::Tuning;
use crate::wire::Api;
use crate::{
    BadImage, BadSetup, Clis, Effort, Fitted, Image, ModelError, ModelSpec, Price, Provider,
    Rejection, Reply, Request, Sampling, progress,
};

/// Seconds without a byte that end a try. A model may think in silence for minutes, and a local one
/// may take as long to read a request.
const SILENCE: (&str, usize) = ("VERI_MODEL_TIMEOUT", 600);
/// With the waits between them, these ride out about twenty seconds of outage.
const RETRIES: (&str, usize) = ("VERI_MODEL_RETRIES", 5);
/// Calls in flight at once, over all models.
const CONCURRENCY: (&str, usize) = ("VERI_MODEL_CONCURRENCY", 16);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Tokens. OpenAI's Responses API takes no lower limit on a reply.
const LEAST_RESPONSES_OUTPUT: u64 = 16;

/// Opens models, which then share one limit on the calls in flight.
#[derive(Clone)]
pub struct Models {
    variable: Arc<Variables>,
    prices: BTreeMap<ModelSpec, Price>,
    limits: CallLimits,
    clis: Option<Arc<dyn Clis>>,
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
        let limits = CallLimits {
            silence: Duration::from_secs(number(SILENCE, 1, "1 to 65535 seconds")? as u64),
            retries: number(RETRIES, 0, "a number from 0 to 65535")?,
            slots: Arc::new(Semaphore::new(number(CONCURRENCY, 1, "a number from 1 to 65535")?)),
        };
        Ok(Self { limits, prices: BTreeMap::new(), variable: Arc::new(variable), clis: None })
    }

    /// These prices win over the list prices.
    pub fn with_prices(self, prices: BTreeMap<ModelSpec, Price>) -> Self {
        Self { prices, ..self }
    }

    /// Lets `claude` and `codex` be opened as models.
    pub fn with_clis(self, clis: impl Clis + 'static) -> Self {
        Self { clis: Some(Arc::new(clis)), ..self }
    }

    /// Checks the key, the address and the effort without calling anything.
    pub fn open(&self, spec: &ModelSpec, effort: Option<Effort>) -> Result<Model, BadSetup> {
        self.open_with(spec, effort, Sampling::default())
    }

    pub fn open_with(
        &self,
        spec: &ModelSpec,
        effort: Option<Effort>,
        sampling: Sampling,
    ) -> Result<Model, BadSetup> {
        let mut support = Support::of(spec);
        let price = self.prices.get(spec).copied();
        price.inspect(|price| support.prices = vec![(0, *price)]);
        let tuning = Tuning::new(spec, &support, effort, sampling)?;
        let limits = self.limits.clone();
        let route = if spec.provider.is_cli() {
            let clis = self.clis.clone().ok_or_else(|| BadSetup::NoClis(spec.clone()))?;
            Route::Cli(CliModel { spec: spec.clone(), clis, limits, tuning, price })
        } else {
            let endpoint = Endpoint::of(spec, &support, sampling, &*self.variable)?;
            if sampling.seed.is_some() && matches!(endpoint.api, Api::Anthropic | Api::Responses) {
                return Err(BadSetup::NoSeed(spec.clone()));
            }
            if endpoint.api == Api::Responses && tuning.output < LEAST_RESPONSES_OUTPUT {
                return Err(BadSetup::Unsupported {
                    model: spec.clone(),
                    option: "--max-output-tokens",
                    why: format!("it takes {LEAST_RESPONSES_OUTPUT} at least"),
                    help: "give a larger number".into(),
                });
            }
            Route::Api(Box::new(ApiModel {
                spec: spec.clone(),
                http: client(&endpoint)?,
                listed: support.clone(),
                discovered: OnceCell::new(),
                concessions: Mutex::default(),
                endpoint,
                limits,
                effort,
                sampling,
            }))
        };
        let (spec, spent) = (spec.clone(), Mutex::default());
        Ok(Model(Arc::new(Inner { spec, support, route, tuning, effort, sampling, spent })))
    }
}

fn client(endpoint: &Endpoint) -> Result<reqwest::Client, BadSetup> {
    // It fails only when a provider is installed already, which serves as well.
    #[expect(deprecated, reason = "ring lacks post-quantum keys, but builds far quicker")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut http = reqwest::Client::builder()
        .user_agent(concat!("veriharness/", env!("CARGO_PKG_VERSION")))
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
    http.build().map_err(|error| BadSetup::Client(format!("{error:?}")))
}

/// One model at one provider. Cheap to clone.
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    spec: ModelSpec,
    pub support: Support,
    pub route: Route,
    pub tuning: Tuning,
    /// As the user asked for it.
    effort: Option<Effort>,
    sampling: Sampling,
    spent: Mutex<Usage>,
}

pub(crate) enum Route {
    Api(Box<ApiModel>),
    Cli(CliModel),
}

impl Model {
    pub fn spec(&self) -> &ModelSpec {
        &self.0.spec
    }

    /// For the record. A null effort is the provider's default.
    pub fn describe(&self) -> Value {
        let Inner { spec, effort, route, sampling, tuning, .. } = &*self.0;
        let mut about = json!({"model": spec, "effort": effort});
        if let Route::Api(api) = route {
            about["address"] = api.endpoint.shown().into();
        }
        if tuning.effort != *effort {
            about["effort_sent"] = json!(tuning.effort);
        }
        let Sampling { temperature, seed, output_tokens, context_tokens } = *sampling;
        temperature.inspect(|it| about["temperature"] = json!(it));
        seed.inspect(|it| about["seed"] = json!(it));
        output_tokens.inspect(|it| about["max_output_tokens"] = json!(it));
        context_tokens.inspect(|it| about["context_tokens"] = json!(it));
        about
    }

    /// Whether its replies will come with a cost. OpenRouter reports its own, and a CLI's is that of
    /// the model that turns out to answer.
    pub fn is_priced(&self) -> bool {
        let provider = self.0.spec.provider;
        !self.0.support.prices.is_empty() || provider == Provider::OpenRouter || provider.is_cli()
    }

    /// Fails if the CLI behind it is missing or not logged in. It calls no model.
    pub async fn check_ready(&self) -> veri_error::Result<()> {
        match &self.0.route {
            Route::Api(_) => Ok(()),
            Route::Cli(cli) => cli.clis.check(self.0.spec.provider).await,
        }
    }

    /// Reads what the table says, or the server if it says more.
    async fn supports<T>(&self, read: impl FnOnce(&Support) -> T) -> T {
        match &self.0.route {
            Route::Api(api) => read(&api.support().await.0),
            Route::Cli(_) => read(&self.0.support),
        }
    }

    pub async fn takes_images(&self) -> bool {
        self.supports(|support| support.images.is_some()).await
    }

    /// The most tokens that a conversation and its reply may have, if that is known.
    pub async fn context_tokens(&self) -> Option<u64> {
        let known = self.supports(|support| support.context).await;
        match (self.0.sampling.context_tokens, self.0.spec.provider) {
            (_, Provider::Ollama) if known.is_some() => known,
            (asked, _) => asked.or(known),
        }
    }

    /// Whether the user has said how large the context is to be.
    pub fn has_context_set(&self) -> bool {
        self.0.sampling.context_tokens.is_some()
    }

    pub fn fit(&self, image: &Image) -> Result<Fitted, BadImage> {
        self.fit_among(image, 1)
    }

    /// As [`fit`](Self::fit), for one of `count` images in a request.
    pub(crate) fn fit_among(&self, image: &Image, count: usize) -> Result<Fitted, BadImage> {
        Fitted::new(image, self.0.support.images.unwrap_or_default().among(count))
    }

    /// What [`call`](Self::call) has used since the model was opened, for calls that no run records.
    pub fn spent(&self) -> Usage {
        *self.0.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn call(&self, request: &Request) -> Result<Reply, ModelError> {
        let mut reply = match &self.0.route {
            Route::Api(api) => api.reply(request).await,
            Route::Cli(cli) => Box::pin(cli.reply(request, &self.0.support)).await,
        };
        if let Some(usage) = reply.as_ref().map_or_else(ModelError::usage, |it| Some(it.usage)) {
            *self.0.spent.lock().unwrap_or_else(PoisonError::into_inner) += usage;
        }
        match (&mut reply, &self.0.support.retires) {
            (Err(ModelError::BadRequest { rejection: Rejection::Images, .. }), _) => {
                progress::tell_of_refused_image(&self.0.spec);
            }
            (
                Err(ModelError::BadRequest { rejection: Rejection::NoSuchModel, message, .. }),
                Some(day),
            ) => {
                message.push_str(&format!("; its maker lists it as retired from {day}"));
            }
            _ => {}
        }
        reply
    }
}
