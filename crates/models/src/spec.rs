use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::BadSetup;

/// Declares an enum whose variants users write as fixed words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $noun:literal { $($(#[$note:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$note])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::BadSetup;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                Self::ALL.iter().copied().find(|known| known.as_str() == word).ok_or_else(|| {
                    crate::BadSetup::Unknown { noun: $noun, word: word.into(), choices: [$($word),+].join(", ") }
                })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use words;

words!(Provider, "provider" {
    Anthropic = "anthropic",
    /// Claude Code, with its own login.
    Claude = "claude",
    /// Codex, with its own login.
    Codex = "codex",
    Google = "google",
    Ollama = "ollama",
    OpenAi = "openai",
    OpenRouter = "openrouter",
});

impl Provider {
    pub fn is_cli(self) -> bool {
        matches!(self, Self::Claude | Self::Codex)
    }
}

words!(
    /// How hard a model thinks before it answers.
    Effort, "effort" {
        None = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        ExtraHigh = "xhigh",
        Max = "max",
    }
);

/// `PROVIDER/MODEL`. The model's name may itself hold slashes. A CLI's may be empty, for its default.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ModelSpec {
    pub provider: Provider,
    pub name: String,
}

impl FromStr for ModelSpec {
    type Err = BadSetup;

    fn from_str(text: &str) -> Result<Self, BadSetup> {
        let (provider, name) = text.trim().split_once('/').unwrap_or((text.trim(), ""));
        // The two ways to drive Codex as an agent are one as a model.
        let provider: Provider =
            if provider == "codex-exec" { Provider::Codex } else { provider.parse()? };
        // Google's API takes the name as a part of the address, and lists it after `models/`.
        let in_address = provider == Provider::Google;
        let name = name.strip_prefix("models/").filter(|_| in_address).unwrap_or(name);
        let is_odd = |c: char| c.is_control() || in_address && " /?#%\\".contains(c);
        if name.is_empty() && !provider.is_cli() {
            Err(BadSetup::NoModel(provider))
        } else if name.contains(is_odd) || provider.is_cli() && name.starts_with('-') {
            Err(BadSetup::BadName(name.into()))
        } else {
            Ok(Self { provider, name: name.into() })
        }
    }
}

impl fmt::Display for ModelSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.name.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.provider, self.name)
    }
}

impl TryFrom<String> for ModelSpec {
    type Error = BadSetup;

    fn try_from(text: String) -> Result<Self, BadSetup> {
        text.parse()
    }
}

impl From<ModelSpec> for String {
    fn from(spec: ModelSpec) -> Self {
        spec.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_slashes() {
        let spec: ModelSpec = "openrouter/qwen/qwen3-max".parse().unwrap();
        assert_eq!((spec.provider, spec.name.as_str()), (Provider::OpenRouter, "qwen/qwen3-max"));
    }

    #[test]
    fn a_bad_spec_says_what_is_wrong() {
        let error = |text: &str| text.parse::<ModelSpec>().unwrap_err().to_string();
        assert!(
            error("opnai/gpt")
                .contains("anthropic, claude, codex, google, ollama, openai, openrouter")
        );
        assert!(error("openai").contains("openai/MODEL"));
        assert!(error("openai/").contains("openai/MODEL"));
        assert!(error("google/../files?x=").contains("cannot be a model's name"));
    }
}
