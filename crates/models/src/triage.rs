//! Sorts a provider's failures by what can be done about them.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::wire::{items, text};
use crate::{ModelError, ModelSpec, Outage, Rejection};

/// Characters. Enough for any provider's message, but not for a proxy's whole error page.
const LONGEST_MESSAGE: usize = 600;

/// An error that a server answered with.
pub(crate) struct ServerError {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    json: Value,
}

impl ServerError {
    pub(crate) fn new(status: u16, headers: HeaderMap, body: String) -> Self {
        Self { status, headers, json: serde_json::from_str(&body).unwrap_or_default(), body }
    }

    /// The error in an event of a stream, or in the body of a 200, where gateways report the failure
    /// of the server behind them.
    pub(crate) fn within(event: &Value) -> Option<Self> {
        let holders = [event, &event["choices"][0], &event["response"]];
        let error = holders.into_iter().map(|it| &it["error"]).find(|it| !it.is_null());
        let error = error.or((event["type"] == "error").then_some(event))?;
        let by_name = [&error["code"], &error["type"]].into_iter().find_map(|it| match text(it) {
            "rate_limit_error" | "rate_limit_exceeded" | "insufficient_quota" => Some(429),
            "authentication_error" => Some(401),
            "context_length_exceeded" => Some(400),
            name if name.starts_with("invalid_") || name.contains("policy") => Some(400),
            _ => None,
        });
        let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).or(by_name);
        let body = serde_json::json!({"error": error}).to_string();
        Some(Self::new(status.unwrap_or(502), HeaderMap::new(), body))
    }

    pub(crate) fn field(&self, name: &str) -> &str {
        text(&self.json["error"][name])
    }

    fn words(&self) -> &str {
        let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
        places.iter().find_map(|place| self.json.pointer(place)?.as_str()).unwrap_or(&self.body)
    }

    /// Whether its code or its words are about images, or it points at an image in the request that was `sent`.
    /// OpenAI gives the path in `param`, and Anthropic before a colon.
    fn is_about_an_image(&self, sent: &Value) -> bool {
        let leads_to_one = |path: &str| {
            let mut node = sent;
            path.split(['.', '[', ']']).filter(|step| !step.is_empty()).any(|step| {
                node = step.parse::<usize>().map_or(&node[step], |index| &node[index]);
                text(&node["type"]).contains("image")
            })
        };
        // OpenRouter, vLLM and llama.cpp say it only in words.
        static WORDS: LazyLock<Regex> = LazyLock::new(|| {
            let words = "(?i)image[ _](input|url)|multi-?modal|support (for )?(image|vision)";
            Regex::new(words).expect("a fixed pattern")
        });
        self.field("code").contains("image")
            || WORDS.is_match(self.words())
            || leads_to_one(self.field("param"))
            || self.words().split_once(": ").is_some_and(|(path, _)| leads_to_one(path))
    }

    fn is_about_length(&self) -> bool {
        // Anthropic, Google and Ollama have no code for it.
        static WORDS: LazyLock<Regex> = LazyLock::new(|| {
            let words = "(?i)context.(length|size|window|limit)|prompt is too long|\
                         input token count|payload size exceeds";
            Regex::new(words).expect("a fixed pattern")
        });
        self.status == 413
            || self.field("code") == "context_length_exceeded"
            || self.field("type") == "exceed_context_size_error"
            || WORDS.is_match(self.words())
    }

    fn asked_wait(&self) -> Option<Duration> {
        let header = |name| self.headers.get(name)?.to_str().ok();
        let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
        let until = |text| {
            let date = httpdate::parse_http_date(text).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        };
        let google = items(&self.json["error"]["details"]).find_map(|it| it["retryDelay"].as_str());
        (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000))
            .or_else(|| header("retry-after").and_then(|it| seconds(it).or_else(|| until(it))))
            .or_else(|| seconds(google?.strip_suffix('s')?))
    }
}

/// Sorts the failures of one model's calls.
pub(crate) struct Triage<'a> {
    pub model: &'a ModelSpec,
    pub endpoint: &'a Endpoint,
}

impl Triage<'_> {
    pub(crate) fn answered(&self, error: &ServerError, sent: &Value) -> ModelError {
        let (model, status) = (self.model.clone(), error.status);
        let message =
            format!("{} (HTTP {status} from {})", self.quote(error.words()), self.endpoint.shown());
        // Anthropic's and OpenAI's own SDKs obey this header, and otherwise retry these statuses.
        let may_pass = match error.headers.get("x-should-retry").map(HeaderValue::as_bytes) {
            Some(b"true") => true,
            Some(b"false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        let says = |words: &str| error.words().contains(words);
        let rejection = match status {
            // OpenRouter's moderation has flagged the input, and the key is fine.
            403 if error.json.pointer("/error/metadata/flagged_input").is_some() => {
                Rejection::Other
            }
            403 if error.field("code") == "model_not_found" => Rejection::NoSuchModel,
            _ if error.field("code") == "unsupported_country_region_territory"
                || says("location is not supported") =>
            {
                Rejection::Region
            }
            // llama.cpp answers these two with 500.
            500 if says("image input is not supported") => Rejection::Images,
            500 if says("requires --jinja") => Rejection::Tools,
            400 if says("--enable-auto-tool-choice") => Rejection::Tools,
            // Google answers a bad key with 400.
            _ if matches!(status, 401 | 403)
                || error.body.contains("API_KEY_INVALID")
                || says("API key not valid") =>
            {
                let credential = format!("the key in {}", self.endpoint.key_variable);
                return ModelError::KeyRejected { model, credential, message };
            }
            // OpenAI answers an empty account with 429.
            429 if error.body.contains("insufficient_quota") => Rejection::NoCredit,
            // Anthropic answers one with 400, and has no code for it.
            400 if says("credit balance is too low") => Rejection::NoCredit,
            _ if may_pass => {
                let outage = if status == 429 { Outage::RateLimit } else { Outage::Server };
                let retry_after = error.asked_wait();
                return ModelError::Unavailable {
                    model,
                    outage,
                    tries: 1,
                    message,
                    retry_after,
                    usage: None,
                };
            }
            402 => Rejection::NoCredit,
            _ if error.is_about_length() => return ModelError::TooLong { model, message },
            _ if error.is_about_an_image(sent) => Rejection::Images,
            404 => Rejection::NoSuchModel,
            _ if error.field("param") == "reasoning_effort" && sent.get("tools").is_some() => {
                Rejection::ToolsInChat
            }
            _ => Rejection::Other,
        };
        ModelError::rejected(self.model, rejection, message)
    }

    pub(crate) fn transport(&self, error: &reqwest::Error) -> ModelError {
        self.outage(Outage::Unreachable, &cause(error))
    }

    pub(crate) fn outage(&self, outage: Outage, cause: &str) -> ModelError {
        let message = format!("{} ({})", self.quote(cause), self.endpoint.shown());
        ModelError::unavailable(self.model, outage, message)
    }

    /// A server's words on one line, without the key, which some repeat.
    pub(crate) fn quote(&self, words: &str) -> String {
        /// A shorter key is a placeholder, and would match ordinary words.
        const SHORTEST_KEY: usize = 8;
        let key = &self.endpoint.key;
        let words =
            if key.len() < SHORTEST_KEY { words.into() } else { words.replace(key, "[redacted]") };
        let words =
            words.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
        words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_MESSAGE).collect()
    }
}

/// The innermost cause. The error's own words hold the address, and so perhaps a password.
pub(crate) fn cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    match causes.skip(1).last() {
        _ if error.is_timeout() => "it timed out".to_owned(),
        Some(cause) => cause.to_string(),
        None => "the connection failed".to_owned(),
    }
}
