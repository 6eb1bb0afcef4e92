//! Where each provider is, and how it is spoken to.

use reqwest::Url;

use crate::{BadSetup, ModelSpec, Provider};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Anthropic,
    Chat,
    Gemini,
    Responses,
}

pub(crate) type Variables = dyn Fn(&str) -> Option<String> + Send + Sync;

pub(crate) struct Endpoint {
    pub api: Api,
    /// Ends in a slash.
    pub base: Url,
    pub key: String,
    pub key_variable: &'static str,
}

const OLLAMA_PORT: u16 = 11434;

impl Endpoint {
    pub(crate) fn of(model: &ModelSpec, variable: &Variables) -> Result<Self, BadSetup> {
        let (address, default, keys): (_, _, &[&'static str]) = match model.provider {
            Provider::Anthropic => {
                ("ANTHROPIC_BASE_URL", "https://api.anthropic.com", &["ANTHROPIC_API_KEY"])
            }
            Provider::Google => (
                "GOOGLE_GEMINI_BASE_URL",
                "https://generativelanguage.googleapis.com",
                &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            ),
            Provider::Ollama => ("OLLAMA_HOST", "127.0.0.1", &["OLLAMA_API_KEY"]),
            Provider::OpenAi => ("OPENAI_BASE_URL", "https://api.openai.com", &["OPENAI_API_KEY"]),
            Provider::OpenRouter => {
                ("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"])
            }
        };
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
        let api = match model.provider {
            Provider::Anthropic => Api::Anthropic,
            Provider::Google => Api::Gemini,
            Provider::Ollama | Provider::OpenRouter => Api::Chat,
            Provider::OpenAi => openai_api(&base, variable)?,
        };
        Ok(Self { api, base, key, key_variable })
    }

    /// The address as it may be shown: without a password or a query.
    pub(crate) fn shown(&self) -> String {
        self.base.origin().ascii_serialization() + self.base.path().trim_end_matches('/')
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(self.base.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]"))
    }
}

/// OpenAI's newer models combine tools and reasoning only in the Responses API, while compatible
/// servers can be relied on only for chat completions.
fn openai_api(base: &Url, variable: &Variables) -> Result<Api, BadSetup> {
    const CHOICE: &str = "VERI_OPENAI_API";
    match variable(CHOICE).as_deref() {
        None if base.host_str() == Some("api.openai.com") => Ok(Api::Responses),
        None | Some("chat") => Ok(Api::Chat),
        Some("responses") => Ok(Api::Responses),
        Some(_) => Err(BadSetup::BadVariable { variable: CHOICE, expected: "chat or responses" }),
    }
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
    fn openai_itself_is_spoken_to_in_the_responses_api() {
        let key = |name: &str| (name == "OPENAI_API_KEY").then(|| "k".to_owned());
        let endpoint = Endpoint::of(&"openai/m".parse().unwrap(), &key).unwrap();
        assert_eq!(endpoint.api, Api::Responses);
    }
}
