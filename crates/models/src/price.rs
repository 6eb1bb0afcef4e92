use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_store::Usage;

use crate::BadSetup;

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

impl Price {
    pub(crate) fn new(input: f64, output: f64) -> Self {
        Self { input, output, ..Self::default() }
    }
}

impl FromStr for Price {
    type Err = BadSetup;

    fn from_str(text: &str) -> Result<Self, BadSetup> {
        let dollars =
            |text: &str| text.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n >= 0.0);
        let both = text.split_once(',').and_then(|(a, b)| dollars(a).zip(dollars(b)));
        let (input, output) = both.ok_or_else(|| BadSetup::BadPrice(text.into()))?;
        Ok(Self::new(input, output))
    }
}

/// Prices, each with the number of input tokens from which it applies, in rising order.
pub(crate) type Tiers = Vec<(u64, Price)>;

/// What a reply used, from its body in any provider's format. A reported cost wins over `tiers`.
pub(crate) fn usage(body: &Value, tiers: &Tiers) -> Usage {
    // Ollama has its counts at the top.
    let counts = body.get("usage").or(body.get("usageMetadata")).unwrap_or(body);
    let sum = |names: &[&str]| {
        let count = |name: &&str| name.split('/').fold(counts, |it, step| &it[step]).as_u64();
        names.iter().filter_map(count).fold(0, u64::saturating_add)
    };
    // Anthropic alone counts cached tokens apart from the input.
    let input_tokens = sum(&["prompt_tokens", "prompt_eval_count"]).max(sum(&[
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "promptTokenCount",
    ]));
    let output_tokens = sum(&["completion_tokens", "eval_count"]).max(sum(&[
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
    // With the user's own key at the host, OpenRouter's `cost` is only its fee.
    let hosts_cost = counts["cost_details"]["upstream_inference_cost"].as_f64();
    let hosts_cost = hosts_cost.filter(|_| counts["is_byok"] == true).unwrap_or(0.0);
    let cost_usd = counts["cost"].as_f64().map(|cost| cost + hosts_cost);
    let counted = Usage { input_tokens, output_tokens, cost_usd };
    if counted.cost_usd.is_some() || counted == Usage::default() {
        return counted;
    }
    priced(counted, read, written, tiers)
}

/// `usage` at these prices, with so many of its input tokens `read` from the cache and `written` to it.
pub(crate) fn priced(usage: Usage, read: u64, written: u64, tiers: &Tiers) -> Usage {
    let tier = tiers.iter().rfind(|(from, _)| usage.input_tokens >= *from);
    let cost_usd = tier.map(|(_, price)| {
        let millionths = usage.input_tokens.saturating_sub(read).saturating_sub(written) as f64
            * price.input
            + read as f64 * price.cache_read.unwrap_or(price.input)
            + written as f64 * price.cache_write.unwrap_or(price.input)
            + usage.output_tokens as f64 * price.output;
        millionths / 1e6
    });
    Usage { cost_usd, ..usage }
}

/// What the provider had `counted` when a reply broke off, completed by estimates of the tokens.
pub(crate) fn completed(counted: Usage, input: u64, output: u64, tiers: &Tiers) -> Usage {
    let more = Usage {
        input_tokens: if counted.input_tokens == 0 { input } else { 0 },
        output_tokens: output.saturating_sub(counted.output_tokens),
        cost_usd: None,
    };
    sum(counted, priced(more, 0, 0, tiers))
}

/// The cost of both is unknown if that of either is.
pub(crate) fn sum(mut one: Usage, other: Usage) -> Usage {
    let is_unpriced = one.is_unpriced() || other.is_unpriced();
    one += other;
    Usage { cost_usd: one.cost_usd.filter(|_| !is_unpriced), ..one }
}

pub(crate) fn total(one: Option<Usage>, other: Option<Usage>) -> Option<Usage> {
    one.into_iter().chain(other).reduce(sum)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
    fn the_hosts_bill_is_added_to_openrouters_fee_only_with_the_users_own_key() {
        let cost = |is_byok: bool| {
            let details = json!({"upstream_inference_cost": 0.5});
            let counts = json!({"cost": 0.25, "is_byok": is_byok, "cost_details": details});
            usage(&json!({"usage": counts}), &Tiers::new()).cost_usd
        };
        assert_eq!([true, false].map(cost), [Some(0.75), Some(0.25)]);
    }

    #[test]
    fn a_reply_without_counts_has_no_cost_rather_than_none_to_pay() {
        assert_eq!(usage(&json!({}), &vec![(0, "1,1".parse().unwrap())]).cost_usd, None);
    }
}
