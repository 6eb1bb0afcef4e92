//! What each model supports and costs. `scripts/update_models.py` writes the table.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::Regex;
use serde::Deserialize;

use crate::image::ImageLimit;
use crate::price::Tiers;
use crate::{Effort, ModelSpec, Price, Provider};

/// One row of the table. The default is for a model of which nothing is known: its options go as
/// the user gave them.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Support {
    /// Set for a model that the table lists by name.
    pub maker: Option<Provider>,
    /// The most tokens in a request, and in a reply.
    pub context: Option<u64>,
    pub output: Option<u64>,
    /// In rising order. A model that does not think has none.
    pub efforts: Vec<Effort>,
    pub thinking: Thinking,
    /// Whether it thinks when no effort is named.
    pub thinks: bool,
    pub temperature: Temperature,
    pub tools: bool,
    /// Whether it can be made to call a tool.
    pub forced_tool: bool,
    /// Whether the provider can hold its reply to a schema.
    pub schema: bool,
    /// Absent for a model that takes only text.
    pub images: Option<ImageLimit>,
    /// Its thinking is valid only after exactly the conversation that led to it.
    pub binds_thinking: bool,
    /// The first tool call of each of its turns must carry a signature.
    pub signs_calls: bool,
    /// It calls tools only in OpenAI's Responses API.
    pub responses: bool,
    /// It charges for writing OpenAI's cache, and takes breakpoints that say what to write.
    pub cache_breakpoints: bool,
    /// The day from which its maker no longer serves it.
    pub retires: Option<String>,
    pub prices: Tiers,
    /// Prices that its maker has announced, each with its start in seconds since 1970, earliest first.
    later_prices: Vec<(u64, Tiers)>,
}

/// How an effort is put to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thinking {
    /// By its name.
    Level,
    /// By its name, with Anthropic's adaptive thinking turned on.
    Adaptive,
    /// As a number of tokens.
    Budget,
}

/// When a model takes a temperature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Temperature {
    Always,
    WithoutThinking,
    Never,
}

impl Default for Support {
    fn default() -> Self {
        Self {
            maker: None,
            context: None,
            output: None,
            efforts: Effort::ALL.into(),
            thinking: Thinking::Level,
            thinks: false,
            temperature: Temperature::Always,
            tools: true,
            forced_tool: true,
            schema: true,
            images: Some(ImageLimit::default()),
            binds_thinking: false,
            signs_calls: false,
            responses: false,
            cache_breakpoints: false,
            retires: None,
            prices: Tiers::new(),
            later_prices: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
struct Table {
    /// Patterns of names, of which the first that matches applies to a model that is not listed.
    families: Vec<(String, Support)>,
    models: BTreeMap<String, Support>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../models.json")).expect("a test reads the table")
});

/// Pixels a side, past which Claude Code shrinks an image itself.
const CLAUDE_CODE_SIDE: f64 = 2000.0;

impl Support {
    pub(crate) fn of(model: &ModelSpec) -> Self {
        // A CLI's default model and its aliases, such as `opus`, are its maker's newest.
        let named_or = |newest| Self::named(&model.name).or_else(|| Self::named(newest));
        let mut support = match model.provider {
            Provider::Ollama => Some(Self {
                efforts: vec![Effort::None, Effort::Low, Effort::Medium, Effort::High],
                prices: vec![(0, Price::default())],
                ..Self::default()
            }),
            Provider::Claude => named_or("claude-"),
            Provider::Codex => named_or("gpt-9"),
            _ => Self::named(&model.name),
        }
        .unwrap_or_default()
        .priced_at(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
        if let (Provider::Claude, Some(limit)) = (model.provider, &mut support.images) {
            limit.side = limit.side.min(CLAUDE_CODE_SIDE);
        }
        // A gateway that speaks another maker's API has prices of its own. OpenRouter's are the makers'.
        let is_listed_price = match model.provider {
            Provider::Anthropic | Provider::Google | Provider::OpenAi => {
                support.maker == Some(model.provider) && !model.name.contains('/')
            }
            _ => true,
        };
        support.prices.retain(|_| is_listed_price);
        support
    }

    fn priced_at(mut self, seconds: u64) -> Self {
        if let Some((_, prices)) = self.later_prices.iter().rfind(|(start, _)| *start <= seconds) {
            self.prices.clone_from(prices);
        }
        self
    }

    /// Takes a name as gateways spell it too: `anthropic/claude-opus-4.7:beta`.
    fn named(name: &str) -> Option<Self> {
        static FAMILIES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
            let pattern =
                |(text, _): &(String, _)| Regex::new(text).expect("a test reads the table");
            TABLE.families.iter().map(pattern).collect()
        });
        static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("[-@]([0-9]{4}-?[0-9]{2}-?[0-9]{2}(-v[0-9])?|latest)$")
                .expect("a fixed pattern")
        });
        let name = name.rsplit('/').next()?.split(':').next()?.to_ascii_lowercase();
        let name = match name.find("claude-") {
            Some(start) => name[start..].replace('.', "-"),
            None => name,
        };
        if let Some(listed) = TABLE.models.get(&name) {
            return Some(listed.clone());
        }
        let plain = RELEASE.replace(&name, "");
        let family =
            || Some(&TABLE.families[FAMILIES.iter().position(|it| it.is_match(&plain))?].1);
        TABLE.models.get(&*plain).or_else(family).cloned()
    }

    /// The supported effort that is nearest to `asked` without passing it, or else the lowest. Only
    /// `none` turns thinking off.
    pub(crate) fn nearest(&self, asked: Effort) -> Option<Effort> {
        let usable = || self.efforts.iter().filter(|it| **it != Effort::None || asked == **it);
        usable().rfind(|it| **it <= asked).or_else(|| usable().next()).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(name: &str) -> Support {
        Support::of(&name.parse().unwrap())
    }

    #[test]
    fn a_dated_release_has_its_familys_price_and_a_stranger_has_none() {
        let price = |name| of(name).prices;
        assert!(!price("anthropic/claude-haiku-4-5").is_empty());
        assert!(!price("anthropic/claude-sonnet-5-6").is_empty());
        assert_eq!(
            price("anthropic/claude-haiku-4-5-20251001"),
            price("anthropic/claude-haiku-4-5")
        );
        assert_eq!(price("openai/gpt-5-mini-2025-08-07"), price("openai/gpt-5-mini"));
        assert_ne!(price("openai/gpt-5-mini"), price("openai/gpt-5"));
        assert_eq!(price("openai/gpt-5-home-made"), []);
        assert_eq!(price("openai/claude-haiku-4-5"), []);
    }

    #[test]
    fn an_announced_price_applies_from_its_start() {
        let row = r#"{"prices": [[0, {"input": 1, "output": 1}]],
            "later_prices": [[100, [[0, {"input": 2, "output": 2}]]]]}"#;
        let row: Support = serde_json::from_str(row).unwrap();
        let input = |seconds| row.clone().priced_at(seconds).prices[0].1.input;
        assert_eq!([99, 100].map(input), [1.0, 2.0]);
    }

    #[test]
    fn a_model_is_known_however_a_gateway_spells_it() {
        for name in [
            "openrouter/anthropic/claude-opus-5.5:nitro",
            "anthropic/us.anthropic.claude-opus-5-5",
            "openai/anthropic/Claude-Opus-5-5",
        ] {
            assert_eq!(of(name).maker, Some(Provider::Anthropic), "{name}");
        }
    }

    #[test]
    fn a_model_yet_to_come_is_as_strict_as_its_makers_newest() {
        let claude = of("anthropic/claude-opus-9");
        assert!(claude.binds_thinking && claude.temperature == Temperature::Never);
        assert_eq!(claude.nearest(Effort::None), Some(Effort::Low));
        assert!(of("openai/gpt-8-nova").responses && of("google/gemini-7-pro").signs_calls);
        assert!(!of("openai/gpt-oss-120b").responses);
    }

    #[test]
    fn every_row_has_its_efforts_and_its_prices_in_rising_order() {
        for (name, row) in &TABLE.models {
            assert!(row.efforts.is_sorted() && row.prices.is_sorted_by_key(|it| it.0), "{name}");
        }
    }
}
