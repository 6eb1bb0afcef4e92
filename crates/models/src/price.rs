use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_store::Usage;

use crate::{BadSetup, ModelSpec, Provider};

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Each of these is the price of input where it is absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cache_read: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cache_write: Option<f64>,
}

impl FromStr for Price {
    type Err = BadSetup;

    fn from_str(text: &str) -> Result<Self, BadSetup> {
        let dollars =
            |text: &str| text.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0);
        let both = text.split_once(',').and_then(|(a, b)| dollars(a).zip(dollars(b)));
        let (input, output) = both.ok_or_else(|| BadSetup::BadPrice(text.into()))?;
        Ok(Self { input, output, ..Self::default() })
    }
}

/// Prices, each with the number of input tokens from which it applies, in rising order.
pub(crate) type Tiers = Vec<(u64, Price)>;

/// The list price. `scripts/update_prices.py` writes the table.
pub(crate) fn listed(model: &ModelSpec) -> Tiers {
    static TABLE: LazyLock<BTreeMap<String, Tiers>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../prices.json")).expect("a test reads the table")
    });
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"-(\d{4}-?\d\d-?\d\d|latest)$").expect("a fixed pattern"));
    if model.provider == Provider::Ollama {
        return vec![(0, Price::default())];
    }
    let name = model.to_string();
    TABLE
        .get(&name)
        .or_else(|| TABLE.get(&*RELEASE.replace(&name, "")))
        .cloned()
        .unwrap_or_default()
}

/// What a reply used, from its body in any provider's format. A reported cost wins over `tiers`.
pub(crate) fn usage(body: &Value, tiers: &Tiers) -> Usage {
    let counts = body.get("usage").or(body.get("usageMetadata")).unwrap_or(&Value::Null);
    let sum = |names: &[&str]| -> u64 {
        names.iter().filter_map(|name| counts.pointer(&format!("/{name}"))?.as_u64()).sum()
    };
    // Anthropic alone counts cached tokens apart from the input.
    let input_tokens = sum(&["prompt_tokens"]).max(sum(&[
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "promptTokenCount",
    ]));
    let output_tokens = sum(&["completion_tokens"]).max(sum(&[
        "output_tokens",
        "candidatesTokenCount",
        "thoughtsTokenCount",
    ]));
    let read = sum(&[
        "prompt_tokens_details/cached_tokens",
        "input_tokens_details/cached_tokens",
        "cache_read_input_tokens",
        "cachedContentTokenCount",
    ]);
    let written = sum(&[
        "prompt_tokens_details/cache_write_tokens",
        "input_tokens_details/cache_write_tokens",
        "cache_creation_input_tokens",
    ]);
    let tier = tiers.iter().rfind(|(from, _)| input_tokens >= *from).filter(|_| counts.is_object());
    let estimate = tier.map(|(_, price)| {
        let millionths = input_tokens.saturating_sub(read + written) as f64 * price.input
            + read as f64 * price.cache_read.unwrap_or(price.input)
            + written as f64 * price.cache_write.unwrap_or(price.input)
            + output_tokens as f64 * price.output;
        millionths / 1e6
    });
    Usage { input_tokens, output_tokens, cost_usd: counts["cost"].as_f64().or(estimate) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dated_release_has_its_familys_price_and_a_stranger_has_none() {
        let price = |name: &str| listed(&name.parse().unwrap());
        assert!(!price("anthropic/claude-haiku-4-5").is_empty());
        assert_eq!(
            price("anthropic/claude-haiku-4-5-20251001"),
            price("anthropic/claude-haiku-4-5")
        );
        assert_eq!(price("openai/gpt-5-mini-2025-08-07"), price("openai/gpt-5-mini"));
        assert_ne!(price("openai/gpt-5-mini"), price("openai/gpt-5"));
        assert_eq!(price("openai/gpt-5-home-made"), []);
    }

    #[test]
    fn every_format_is_charged_alike_for_the_same_tokens() {
        let price = Price { input: 2.0, output: 10.0, cache_read: Some(0.5), cache_write: None };
        let dearer = Price { input: 9.0, ..price };
        for body in [
            json!({"usage": {"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 100}}),
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 800}}}),
            json!({"usage": {"input_tokens": 1000, "output_tokens": 100,
                "input_tokens_details": {"cached_tokens": 800}}}),
            json!({"usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 800,
                "candidatesTokenCount": 40, "thoughtsTokenCount": 60}}),
        ] {
            let expected = Usage { input_tokens: 1000, output_tokens: 100, cost_usd: Some(0.0018) };
            assert_eq!(usage(&body, &vec![(0, price), (1001, dearer)]), expected, "{body}");
        }
    }

    #[test]
    fn a_reply_without_counts_has_no_cost_rather_than_none_to_pay() {
        assert_eq!(usage(&json!({}), &vec![(0, "1,1".parse().unwrap())]).cost_usd, None);
    }
}
