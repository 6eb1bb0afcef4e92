//! Claude Code and Codex as plain models. Each call is a new process with an empty home and an empty
//! folder, and with no tools or instructions but the call's.

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::OnceCell;
use veri_error::{Error, Result};
use veri_models::{CliCall, CliReply, Clis, ModelError, Outage, Provider, Rejection};
use veri_sandbox::Sandbox;

use super::home::Home;
use super::process::Process;
use super::renewal::Renewer;
use super::{AgentSpec, Kind, Status, claude, codex};
use crate::AgentError;

/// Give this to [`Models::with_clis`](veri_models::Models::with_clis).
pub struct CliModels {
    start_sandbox: Box<dyn Fn() -> BoxFuture<'static, Result<Sandbox>> + Send + Sync>,
    sandbox: OnceCell<Sandbox>,
    claude_is_ready: OnceCell<()>,
    /// Codex's list of models, with their tools taken out.
    codex_catalog: OnceCell<String>,
}

impl CliModels {
    pub fn new(sandbox: Sandbox) -> Self {
        Self::on_demand(move || std::future::ready(Ok(sandbox.clone())))
    }

    /// The sandbox is started when a CLI is first needed, if one ever is.
    pub fn on_demand<F>(start_sandbox: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Sandbox>> + Send + 'static,
    {
        let (sandbox, claude_is_ready, codex_catalog) = Default::default();
        Self {
            start_sandbox: Box::new(move || start_sandbox().boxed()),
            sandbox,
            claude_is_ready,
            codex_catalog,
        }
    }

    async fn ready(&self, kind: Kind) -> Result<&Sandbox> {
        let sandbox = self.sandbox.get_or_try_init(&self.start_sandbox).await?;
        let spec = AgentSpec::default();
        let check = async { Status::of(kind, &spec, sandbox).await.problem.map_or(Ok(()), Err) };
        if kind == Kind::Claude {
            self.claude_is_ready.get_or_try_init(|| check).await?;
        } else {
            let catalog = async {
                check.await?;
                Renewer::new(kind, &spec, sandbox)?.renew_if_due().await;
                let setup = kind.adapter().setup(sandbox, &spec)?;
                let (_folder, home) =
                    Home::temporary(sandbox, kind.locate(&spec, sandbox)?, &setup)?;
                codex::model::catalog_without_tools(&home).await
            };
            self.codex_catalog.get_or_try_init(|| catalog).await?;
        }
        Ok(sandbox)
    }

    async fn call(&self, call: &CliCall<'_>, keys: &mut Vec<String>) -> Result<CliReply, Failure> {
        let (kind, spec) = (kind_of(call.model.provider), AgentSpec::default());
        let sandbox = self.ready(kind).await.map_err(Failure::NotReady)?;
        let renewer = Renewer::new(kind, &spec, sandbox)?;
        renewer.renew_if_due().await;
        let setup = kind.adapter().setup(sandbox, &spec)?;
        keys.extend(setup.keys().cloned());
        let (_folder, home) = Home::temporary(sandbox, kind.locate(&spec, sandbox)?, &setup)?;
        match self.codex_catalog.get().filter(|_| kind == Kind::Codex) {
            Some(catalog) => codex::model::reply(&home, catalog, call).await,
            None => renewer.during(claude::model::reply(&home, call)).await,
        }
    }
}

fn kind_of(provider: Provider) -> Kind {
    if provider == Provider::Claude { Kind::Claude } else { Kind::Codex }
}

#[async_trait]
impl Clis for CliModels {
    async fn check(&self, provider: Provider) -> Result<()> {
        self.ready(kind_of(provider)).await.map(drop)
    }

    async fn reply(&self, call: &CliCall<'_>) -> Result<CliReply, ModelError> {
        let mut keys = Vec::new();
        let result = self.call(call, &mut keys).await;
        let clean =
            |words: String| keys.iter().fold(words, |words, key| words.replace(key, "[redacted]"));
        let model = call.model;
        result.map_err(|failure| match failure {
            Failure::NotReady(Error { message, help, .. }) => {
                let message = [message].into_iter().chain(help).collect::<Vec<_>>().join("; ");
                ModelError::rejected(model, Rejection::Other, message)
            }
            Failure::Login(words) => ModelError::KeyRejected {
                model: model.clone(),
                credential: "the login".into(),
                message: clean(words),
            },
            Failure::TooLong(words) => {
                ModelError::TooLong { model: model.clone(), message: clean(words) }
            }
            Failure::Rejected(rejection, words) => {
                ModelError::rejected(model, rejection, clean(words))
            }
            Failure::Outage(outage, words) => ModelError::unavailable(model, outage, clean(words)),
        })
    }
}

/// Why a CLI gave no reply, with its own words.
pub(super) enum Failure {
    NotReady(Error),
    Login(String),
    TooLong(String),
    Rejected(Rejection, String),
    Outage(Outage, String),
}

impl Failure {
    /// Sorts a failure by the HTTP status behind it, if there was an answer.
    pub(super) fn of_status(status: Option<u64>, words: String) -> Self {
        match status {
            None => Self::Outage(Outage::Unreachable, words),
            Some(401 | 403) => Self::Login(words),
            Some(402) => Self::Rejected(Rejection::NoCredit, words),
            Some(404) => Self::Rejected(Rejection::NoSuchModel, words),
            Some(413) => Self::TooLong(words),
            Some(429) => Self::Outage(Outage::RateLimit, words),
            Some(500..) => Self::Outage(Outage::Server, words),
            Some(_) => Self::Rejected(Rejection::Other, words),
        }
    }

    /// An answer from a model that could look around is not the isolated one that was asked for.
    pub(super) fn has_tool(name: &str) -> Self {
        let words = format!(
            "the CLI gave the model the tool {name}, which this version of veri cannot turn off"
        );
        Self::Rejected(Rejection::Other, words)
    }
}

impl From<AgentError> for Failure {
    fn from(error: AgentError) -> Self {
        Self::Rejected(Rejection::Other, error.to_string())
    }
}

/// The CLI's next message, unless it falls silent.
pub(super) async fn next_message(
    process: &mut Process,
    call: &CliCall<'_>,
) -> Result<Value, Failure> {
    let patience = call.silence;
    let silent = |_| {
        Failure::Outage(
            Outage::Silence,
            format!("it timed out, silent for {} s", patience.as_secs()),
        )
    };
    Ok(tokio::time::timeout(patience, process.receive()).await.map_err(silent)??)
}
