//! Which failures are worth another try, and when.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use regex::Regex;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use crate::chat::items;
use crate::endpoint::Endpoint;
use crate::{ModelError, ModelSpec};

/// Doubles at each retry, with jitter, up to the longest.
const FIRST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A provider that asks for more has run out of a daily quota, and the user should hear of it.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(300);
/// Characters. Enough for any provider's message, but not for a proxy's whole error page.
const LONGEST_MESSAGE: usize = 600;

pub(crate) async fn persist<T, F: Future<Output = Result<T, ModelError>>>(
    retries: usize,
    once: impl Fn() -> F,
) -> Result<T, ModelError> {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(LONGEST_WAIT);
    let mut waits = waits.with_max_times(retries).with_jitter().build();
    let mut made = 0;
    loop {
        made += 1;
        let mut result = once().await;
        let Err(ModelError::Unavailable { tries, retry_after, message, .. }) = &mut result else {
            return result;
        };
        *tries = made;
        match (waits.next(), *retry_after) {
            (_, Some(asked)) if asked > LONGEST_ASKED_WAIT => {
                message.push_str(&format!(" (it asks for a wait of {} s)", asked.as_secs()));
                return result;
            }
            (Some(wait), asked) => tokio::time::sleep(asked.unwrap_or(wait)).await,
            (None, _) => return result,
        }
    }
}

/// Sorts the failures of one model's calls.
pub(crate) struct Triage<'a> {
    pub model: &'a ModelSpec,
    pub endpoint: &'a Endpoint,
}

impl Triage<'_> {
    pub(crate) fn status(&self, status: u16, headers: &HeaderMap, body: &str) -> ModelError {
        static TOO_LONG: LazyLock<Regex> = LazyLock::new(|| {
            let words = "(?i)context.(length|size|window|limit)|prompt is too long|\
                         input token count|payload size exceeds";
            Regex::new(words).expect("a fixed pattern")
        });
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
        let words = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
        let model = self.model.clone();
        let message =
            format!("{} (HTTP {status} from {})", self.quote(words), self.endpoint.shown());
        // Anthropic's and OpenAI's own SDKs obey this header, and otherwise retry these statuses.
        let may_pass = match headers.get("x-should-retry").map(HeaderValue::as_bytes) {
            Some(b"true") => true,
            Some(b"false") => false,
            _ => matches!(status, 408 | 409 | 429 | 500..),
        };
        match status {
            // OpenRouter's moderation has flagged the input, and the key is fine.
            403 if json.pointer("/error/metadata/flagged_input").is_some() => {
                ModelError::BadRequest { model, message }
            }
            // Google answers a bad key with 400.
            _ if status == 401 || status == 403 || body.contains("API_KEY_INVALID") => {
                ModelError::KeyRejected { model, variable: self.endpoint.key_variable, message }
            }
            // OpenAI answers an empty account with 429.
            429 if body.contains("insufficient_quota") => ModelError::BadRequest { model, message },
            _ if may_pass => {
                let retry_after = asked_wait(headers, &json);
                ModelError::Unavailable { model, tries: 1, message, retry_after }
            }
            _ if status == 413 || TOO_LONG.is_match(words) => {
                ModelError::TooLong { model, message }
            }
            _ => ModelError::BadRequest { model, message },
        }
    }

    /// Gateways report the failure of the server behind them in the body of a 200.
    pub(crate) fn hidden_in(&self, body: &Value) -> Option<ModelError> {
        let failed = [body, &body["choices"][0]].into_iter().find(|it| !it["error"].is_null())?;
        let status = failed["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        Some(self.status(status.unwrap_or(502), &HeaderMap::new(), &failed.to_string()))
    }

    pub(crate) fn transport(&self, error: &reqwest::Error) -> ModelError {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
        let cause = match causes.skip(1).last() {
            _ if error.is_timeout() => "it timed out".to_owned(),
            Some(cause) => self.quote(&cause.to_string()),
            None => "the connection failed".to_owned(),
        };
        let message = format!("{cause} ({})", self.endpoint.shown());
        ModelError::Unavailable { model: self.model.clone(), tries: 1, message, retry_after: None }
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

fn asked_wait(headers: &HeaderMap, body: &Value) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until = |text| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let google = items(&body["error"]["details"]).find_map(|detail| detail["retryDelay"].as_str());
    (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
        .or_else(|| seconds(google?.strip_suffix('s')?))
}
