use std::time::Duration;

use veri_store::Usage;

use crate::{ModelSpec, Profile, Provider, endpoint};

/// A model cannot be used as it was set up. Nothing was sent.
#[derive(Debug, thiserror::Error)]
pub enum BadSetup {
    #[error("unknown {noun} {word:?}; use one of {choices}")]
    Unknown { noun: &'static str, word: String, choices: String },
    #[error("no model is named, and there is no default; write {0}/MODEL")]
    NoModel(Provider),
    #[error("{0:?} cannot be a model's name")]
    BadName(String),
    #[error("{model} needs a key, and {variable} is not set")]
    NoKey { model: ModelSpec, variable: &'static str },
    #[error("{variable} must be {expected}")]
    BadVariable { variable: &'static str, expected: &'static str },
    #[error(
        "{0:?} is not a price; write INPUT,OUTPUT in dollars for a million tokens, such as 3,15"
    )]
    BadPrice(String),
    #[error("a cost limit needs the price of {0}, which is not known")]
    NoPrice(ModelSpec),
    #[error("{0} cannot take a seed: its API has none")]
    NoSeed(ModelSpec),
    #[error("{model} cannot honour {option}: {why}")]
    Unsupported { model: ModelSpec, option: &'static str, why: String, help: String },
    #[error("the profile {0} needs a model that takes images, and {1} takes none")]
    NoImages(Profile, ModelSpec),
    #[error("{0} is an agent CLI, and these `Models` were made without `with_clis`")]
    NoClis(ModelSpec),
    #[error("cannot set up an HTTP client: {0}")]
    Client(String),
}

impl BadSetup {
    /// What the user can do about it, where the message does not say.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::NoKey { variable, model } => {
                let login = match model.provider {
                    Provider::Anthropic => "; or use a Claude subscription, with --using claude",
                    Provider::OpenAi => "; or use a ChatGPT subscription, with --using codex",
                    _ => "",
                };
                Some(format!(
                    "export {variable}=YOUR_KEY (any value, if your server needs no key){login}"
                ))
            }
            Self::Unsupported { help, .. } => Some(help.clone()),
            Self::NoPrice(model) => {
                Some(format!("pass --price {model}=INPUT,OUTPUT, in dollars for a million tokens"))
            }
            _ => None,
        }
    }
}

/// Why a reply that did arrive is of no use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("is empty")]
    Empty,
    #[error("is a refusal: {0}")]
    Refused(String),
    #[error("cannot be read: {0}")]
    Unparsable(String),
    #[error("was cut off at the token limit")]
    CutOff,
}

/// Why a request was turned down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    NoSuchModel,
    NoCredit,
    /// The provider does not serve the place that the request came from.
    Region,
    /// The model takes no images, or not this one.
    Images,
    /// The model calls no tools.
    Tools,
    /// The model calls tools only in the Responses API.
    ToolsInChat,
    Other,
}

/// Why no reply came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    RateLimit,
    Unreachable,
    Silence,
    BrokenReply,
    Server,
}

/// A `usage` that may be absent is an estimate, for tries that broke off after the model had started.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{credential} was rejected for {model}: {message}")]
    KeyRejected { model: ModelSpec, credential: String, message: String },
    #[error("the request to {model} was rejected: {message}")]
    BadRequest { model: ModelSpec, rejection: Rejection, message: String, usage: Option<Usage> },
    #[error("the request is too long for {model}: {message}")]
    TooLong { model: ModelSpec, message: String },
    /// What happened on the last of `tries`.
    #[error("{model} did not answer in {tries} {}: {message}", if *.tries == 1 { "try" } else { "tries" })]
    Unavailable {
        model: ModelSpec,
        outage: Outage,
        tries: usize,
        message: String,
        retry_after: Option<Duration>,
        usage: Option<Usage>,
    },
    /// Such a reply is paid for all the same.
    #[error("the reply of {model} {flaw}")]
    Unusable { model: ModelSpec, flaw: Flaw, usage: Usage },
}

impl ModelError {
    pub fn rejected(model: &ModelSpec, rejection: Rejection, message: String) -> Self {
        Self::BadRequest { model: model.clone(), rejection, message, usage: None }
    }

    pub fn unavailable(model: &ModelSpec, outage: Outage, message: String) -> Self {
        let model = model.clone();
        Self::Unavailable { model, outage, tries: 1, message, retry_after: None, usage: None }
    }

    /// What the failed call is paid for.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Unusable { usage, .. } => Some(*usage),
            Self::BadRequest { usage, .. } | Self::Unavailable { usage, .. } => *usage,
            Self::KeyRejected { .. } | Self::TooLong { .. } => None,
        }
    }

    pub(crate) fn set_usage(&mut self, total: Option<Usage>) {
        match self {
            Self::Unusable { usage, .. } => *usage = total.unwrap_or(*usage),
            Self::BadRequest { usage, .. } | Self::Unavailable { usage, .. } => *usage = total,
            Self::KeyRejected { .. } | Self::TooLong { .. } => {}
        }
    }

    /// What the user can do about it.
    pub fn help(&self) -> Option<String> {
        let (Self::KeyRejected { model, .. }
        | Self::BadRequest { model, .. }
        | Self::TooLong { model, .. }
        | Self::Unavailable { model, .. }
        | Self::Unusable { model, .. }) = self;
        let (provider, (address, _, keys)) = (model.provider, endpoint::variables(model.provider));
        Some(match self {
            Self::KeyRejected { .. } => match provider {
                Provider::Claude => "run `claude auth login`".into(),
                Provider::Codex => "run `codex login`".into(),
                _ => format!("set {} to a valid key that may use this model, at the server in {address}", keys[0]),
            },
            Self::BadRequest { rejection, .. } => match rejection {
                Rejection::NoSuchModel if provider == Provider::Ollama => format!("run `ollama pull {}`", model.name),
                Rejection::NoSuchModel if provider.is_cli() => {
                    format!("name a model that your plan has, or write only {provider} for its default")
                }
                Rejection::NoSuchModel => format!("check the model's name in the provider's list, and {address} if you set it"),
                Rejection::NoCredit if provider.is_cli() => "wait until your plan's limit is reset, or add credit".into(),
                Rejection::NoCredit => "add credit to the account, or raise the key's spending limit".into(),
                Rejection::Region => "use a provider that serves your region, or a local model".into(),
                Rejection::Images => "pages and sequences need a model that takes images (llama.cpp also needs --mmproj)".into(),
                Rejection::Tools => "the built-in agent and sequences need a model that calls tools, and a server that has them turned on".into(),
                Rejection::ToolsInChat => "set VERI_OPENAI_API=responses, or pass --effort none".into(),
                Rejection::Other => return None,
            },
            Self::TooLong { .. } if provider == Provider::Ollama => "raise --context-tokens, or send less".into(),
            Self::TooLong { .. } => "use a model or a server with a larger context, or send less".into(),
            Self::Unavailable { outage, .. } => match outage {
                Outage::RateLimit => "wait, lower VERI_MODEL_CONCURRENCY, or raise the account's rate limit".into(),
                Outage::Unreachable if provider == Provider::Ollama => format!("start `ollama serve`, or correct {address}"),
                Outage::Unreachable => format!("check the network, any proxy in HTTPS_PROXY, and {address} if you set it"),
                Outage::Silence => "if the model is only slow, raise VERI_MODEL_TIMEOUT".into(),
                Outage::BrokenReply => "try again; a proxy that ends long connections can cause this".into(),
                Outage::Server => "try again later, or look at the server's log or the provider's status page".into(),
            },
            Self::Unusable { flaw, .. } => match flaw {
                Flaw::CutOff => "raise --max-output-tokens, or lower --effort".into(),
                Flaw::Refused(_) => "reword the request, or use another model".into(),
                Flaw::Unparsable(_) => format!("check that {address} names the API itself, if you set it"),
                Flaw::Empty => return None,
            },
        })
    }
}

impl From<BadSetup> for veri_error::Error {
    fn from(error: BadSetup) -> Self {
        let converted = match error {
            BadSetup::Client(_) => Self::infrastructure(&error),
            _ => Self::bad_input(&error),
        };
        Self { help: error.help(), ..converted }
    }
}

impl From<ModelError> for veri_error::Error {
    fn from(error: ModelError) -> Self {
        Self { help: error.help(), ..Self::infrastructure(error) }
    }
}
