//! Where each provider is, and how it is spoken to.

use reqwest::Url;

use crate::support::Support;
use crate::wire::Api;
use crate::{BadSetup, ModelSpec, Provider, Sampling};

pub(crate) type Variables = dyn Fn(&str) -> Option<String> + Send + Sync;

pub(crate) struct Endpoint {
    pub api: Api,
    /// Ends in a slash.
    pub base: Url,
    pub key: String,
    pub key_variable: &'static str,
    /// The Responses API was chosen for the model's sake, at a gateway that may not have it.
    pub may_lack_responses: bool,
    /// Tokens, from the variable by which Ollama's server is given its context.
    pub ollama_context: Option<u64>,
}

const OLLAMA_PORT: u16 = 11434;

const API_CHOICE: &str = "VERI_OPENAI_API";

/// The variable for a provider's address, its default, and the variables for its key.
pub(crate) fn variables(
    provider: Provider,
) -> (&'static str, &'static str, &'static [&'static str]) {
    match provider {
        Provider::Anthropic | Provider::Claude => {
            ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", &["ANTHROPIC_API_KEY"])
        }
        Provider::Google => (
            "GOOGLE_GEMINI_BASE_URL",
            "https://generativelanguage.googleapis.com",
            &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        ),
        Provider::Ollama => ("OLLAMA_HOST", "127.0.0.1", &["OLLAMA_API_KEY"]),
        Provider::OpenAi | Provider::Codex => {
            ("OPENAI_BASE_URL", "https://api.openai.com", &["OPENAI_API_KEY"])
        }
        Provider::OpenRouter => {
            ("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"])
        }
    }
}

impl Endpoint {
    pub(crate) fn of(
        model: &ModelSpec,
        support: &Support,
        sampling: Sampling,
        variable: &Variables,
    ) -> Result<Self, BadSetup> {
        let (address, default, keys) = variables(model.provider);
        let base = base_url(model.provider, &variable(address).unwrap_or_else(|| default.into()))
            .ok_or(BadSetup::BadVariable {
            variable: address,
            expected: "an address that starts with http:// or https://",
        })?;
        let (key_variable, key) = match keys.iter().find_map(|name| Some((*name, variable(name)?)))
        {
            Some(found) => found,
            None if model.provider == Provider::Ollama => (keys[0], "ollama".into()),
            None => return Err(BadSetup::NoKey { model: model.clone(), variable: keys[0] }),
        };
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let expected = "one word of plain ASCII; look for a space or a curly quote in it";
            return Err(BadSetup::BadVariable { variable: key_variable, expected });
        }
        let choice = variable(API_CHOICE);
        let api = match (model.provider, choice.as_deref()) {
            (Provider::Anthropic | Provider::Claude, _) => Api::Anthropic,
            (Provider::Google, _) => Api::Gemini,
            (Provider::Ollama | Provider::OpenRouter, _) | (_, Some("chat")) => Api::Chat,
            (_, Some("responses")) => Api::Responses,
            (_, Some(_)) => {
                return Err(BadSetup::BadVariable {
                    variable: API_CHOICE,
                    expected: "chat or responses",
                });
            }
            (_, None) if base.host_str() == Some("api.openai.com") => Api::Responses,
            // Only chat completions take a seed, and only they can be relied on at other servers.
            (_, None) if sampling.seed.is_none() && (support.responses || is_openais(&base)) => {
                Api::Responses
            }
            (_, None) => Api::Chat,
        };
        let may_lack_responses = choice.is_none() && base.host_str() != Some("api.openai.com");
        let ollama_context =
            variable("OLLAMA_CONTEXT_LENGTH").and_then(|it| it.parse().ok()).filter(|it| *it > 0);
        Ok(Self { api, base, key, key_variable, may_lack_responses, ollama_context })
    }

    /// The address of `path` within the API, with any query that the user gave.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url
    }

    /// As [`url`](Self::url), for a path beside the API's version.
    pub(crate) fn beside(&self, path: &str) -> Url {
        let (mut url, api) = (self.base.clone(), self.base.path());
        url.set_path(&format!("{}{path}", api.strip_suffix("v1/").unwrap_or(api)));
        url
    }

    /// The address as it may be shown: without a password or a query.
    pub(crate) fn shown(&self) -> String {
        self.base.origin().ascii_serialization() + self.base.path().trim_end_matches('/')
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.base.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]"))
    }
}

/// OpenAI's regional addresses and Azure's, where a deployment's name need not tell its model.
fn is_openais(base: &Url) -> bool {
    let hosts = [".api.openai.com", ".openai.azure.com"];
    base.host_str().is_some_and(|host| hosts.iter().any(|it| host.ends_with(it)))
}

/// Reads an address as the provider's own SDK does, and forgives a version left out or put in.
fn base_url(provider: Provider, text: &str) -> Option<Url> {
    let bare = provider == Provider::Ollama && !text.contains("://");
    let mut url = Url::parse(&if bare { format!("http://{text}") } else { text.into() }).ok()?;
    if bare && url.port().is_none() && !text.ends_with(":80") {
        url.set_port(Some(OLLAMA_PORT)).ok()?;
    }
    let path = url.path().trim_end_matches('/').to_owned();
    let version = match provider {
        Provider::OpenAi | Provider::OpenRouter if !path.is_empty() => "",
        Provider::Google if !path.ends_with("/v1") => "/v1beta",
        _ => "/v1",
    };
    url.set_path(&format!("{}{version}/", path.strip_suffix(version).unwrap_or(&path)));
    matches!(url.scheme(), "http" | "https").then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_users_write_them() {
        for (provider, written, read) in [
            (Provider::Anthropic, "http://h:1", "http://h:1/v1/"),
            (Provider::Anthropic, "http://h:1/v1/", "http://h:1/v1/"),
            (Provider::Anthropic, "http://h:1/gateway", "http://h:1/gateway/v1/"),
            (Provider::Google, "http://h:1", "http://h:1/v1beta/"),
            (Provider::Ollama, "0.0.0.0", "http://0.0.0.0:11434/v1/"),
            (Provider::Ollama, "h:8080", "http://h:8080/v1/"),
            (Provider::OpenAi, "http://h:1", "http://h:1/v1/"),
            (Provider::OpenAi, "http://h:1/openai/v2?v=1", "http://h:1/openai/v2/?v=1"),
        ] {
            assert_eq!(base_url(provider, written).unwrap().as_str(), read);
        }
        assert_eq!(base_url(Provider::OpenAi, "localhost:8000/v1"), None);
    }

    #[test]
    fn the_responses_api_is_used_at_openai_and_for_a_model_that_needs_it() {
        for (address, name, api) in [
            ("https://api.openai.com/v1", "m", Api::Responses),
            ("https://eu.api.openai.com/v1", "m", Api::Responses),
            ("https://mine.openai.azure.com/openai/v1", "deployment", Api::Responses),
            ("https://gateway.example/v1", "azure/gpt-6-sol", Api::Responses),
            ("https://gateway.example/v1", "gpt-oss-120b", Api::Chat),
        ] {
            let variable = move |name: &str| match name {
                "OPENAI_API_KEY" => Some("k".to_owned()),
                "OPENAI_BASE_URL" => Some(address.to_owned()),
                _ => None,
            };
            let model = format!("openai/{name}").parse().unwrap();
            let endpoint =
                Endpoint::of(&model, &Support::of(&model), Sampling::default(), &variable);
            assert_eq!(endpoint.unwrap().api, api, "{name} at {address}");
        }
    }
}
