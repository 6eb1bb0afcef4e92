//! Asks a server what a model supports, where the table does not say and the server can.

use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::support::Support;
use crate::wire::{Api, items, text};
use crate::{ModelSpec, Price, Provider};

/// The answer is a look-up, so a server that takes longer is not going to give it.
const PATIENCE: Duration = Duration::from_secs(10);
/// Bytes. Ollama's answer includes the model's licence and the list of its tensors.
const LONGEST_ANSWER: usize = 8 << 20;
/// Tokens. Ollama's own default is 4,096 on most machines, which an agent's first request fills.
const OLLAMA_CONTEXT: u64 = 32_768;

pub(crate) struct Discovery<'a> {
    pub model: &'a ModelSpec,
    pub endpoint: &'a Endpoint,
    pub http: &'a Client,
    /// The context that the user asked for.
    pub context: Option<u64>,
}

/// The server could not be reached, so asking again later may tell more.
pub(crate) struct Unreachable;

impl Discovery<'_> {
    /// Completes `support`, and returns the API to speak.
    pub(crate) async fn run(&self, support: &mut Support) -> Result<Api, Unreachable> {
        match (self.model.provider, self.endpoint.api) {
            (Provider::Ollama, _) => return self.ollama(support).await,
            _ if support.context.is_some() => {}
            (Provider::OpenRouter, _) => self.openrouter(support).await?,
            (Provider::OpenAi, Api::Chat) => self.llama_cpp(support).await?,
            _ => {}
        }
        Ok(self.endpoint.api)
    }

    /// Null if the server has no such page.
    async fn fetch(&self, request: RequestBuilder) -> Result<Value, Unreachable> {
        let mut response =
            match request.bearer_auth(&self.endpoint.key).timeout(PATIENCE).send().await {
                Ok(response) if response.status().is_success() => response,
                Err(error) if error.is_connect() => return Err(Unreachable),
                // A busy Ollama must not be taken for another server, which would be sent too much.
                Err(error) if error.is_timeout() && self.model.provider == Provider::Ollama => {
                    return Err(Unreachable);
                }
                _ => return Ok(Value::Null),
            };
        let mut body = Vec::new();
        while body.len() < LONGEST_ANSWER
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// Only Ollama's own API can set the context, and forbid it to drop the start of a conversation.
    async fn ollama(&self, support: &mut Support) -> Result<Api, Unreachable> {
        let version = self.fetch(self.http.get(self.endpoint.beside("api/version"))).await?;
        if !version["version"].is_string() {
            return Ok(Api::Chat);
        }
        let show = self.http.post(self.endpoint.beside("api/show"));
        let about = self.fetch(show.json(&json!({"model": self.model.name}))).await?;
        if about["capabilities"].is_array() {
            let can = |what: &str| items(&about["capabilities"]).any(|it| it == what);
            support.images = support.images.filter(|_| can("vision"));
            support.efforts.retain(|_| can("thinking"));
            support.tools = can("tools");
        }
        let info = &about["model_info"];
        let trained =
            info[format!("{}.context_length", text(&info["general.architecture"]))].as_u64();
        let in_modelfile = (text(&about["parameters"]).lines())
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
        let wanted = self.context.or(in_modelfile).or(self.endpoint.ollama_context);
        let context = wanted.unwrap_or(OLLAMA_CONTEXT).min(trained.unwrap_or(u64::MAX));
        (support.context, support.output) = (Some(context), Some(context / 2));
        Ok(Api::Ollama)
    }

    async fn llama_cpp(&self, support: &mut Support) -> Result<(), Unreachable> {
        let mut address = self.endpoint.beside("props");
        address.query_pairs_mut().append_pair("model", &self.model.name);
        let about = self.fetch(self.http.get(address)).await?;
        support.images = support.images.filter(|_| about["modalities"]["vision"] != false);
        support.context =
            about["default_generation_settings"]["n_ctx"].as_u64().filter(|it| *it > 0);
        Ok(())
    }

    async fn openrouter(&self, support: &mut Support) -> Result<(), Unreachable> {
        let address = self.endpoint.url(&format!("models/{}/endpoints", self.model.name));
        let about = &self.fetch(self.http.get(address)).await?["data"];
        let inputs = &about["architecture"]["input_modalities"];
        if inputs.is_array() && !items(inputs).any(|it| it == "image") {
            support.images = None;
        }
        let hosts = || items(&about["endpoints"]);
        let most = |field: &str| hosts().filter_map(|host| host[field].as_u64()).max();
        support.context = most("context_length");
        // The limit on the reply counts toward the context.
        let room = support.context.map(|context| context / 4);
        support.output = most("max_completion_tokens").into_iter().chain(room).min();
        let dearest = |field: &str| {
            let rates = hosts().filter_map(|it| text(&it["pricing"][field]).parse::<f64>().ok());
            rates.filter(|rate| *rate >= 0.0).reduce(f64::max).map(|rate| rate * 1e6)
        };
        if let Some((input, output)) = dearest("prompt").zip(dearest("completion")) {
            support.prices = vec![(0, Price::new(input, output))];
        }
        Ok(())
    }
}
