//! Agent CLIs that the user already has, behind one spec and one vocabulary of events.
//!
//! Each epoch is one process and one turn of a conversation that the CLI keeps in the run's agent
//! folder. So feedback and a resume after a crash take the same path, and nothing runs while the
//! gate looks at the workspace.

mod acp;
mod adapter;
mod claude;
mod codex;
mod home;
mod journal;
mod kind;
mod mcp;
mod model;
mod process;
mod relay;
mod renewal;
mod scratch;
mod setup;
mod spec;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use veri_sandbox::{Limits, Sandbox};
use veri_store::{Activity, Ending, Usage};

use self::adapter::{HANDSHAKE_TIME, Turn, TurnError};
use self::home::Home;
use self::journal::{History, Journal};
use self::mcp::ToolServer;
use self::renewal::Renewer;
use crate::{Agent, AgentError, Epoch};

pub use self::kind::Kind;
pub use self::model::CliModels;
pub use self::spec::{AgentSpec, Feature, McpServer, Subagent, Tool};

const PROBE: Limits = Limits { time: HANDSHAKE_TIME, output_bytes: 16 * 1024 };

/// What was found out about a CLI on this machine, inside the sandbox.
pub struct Status {
    /// Absent when it is not installed.
    pub version: Option<String>,
    /// Where its credentials come from. Absent when it has none.
    pub login: Option<String>,
    /// The model that its own settings name.
    pub model: Option<String>,
    /// A promise that it cannot keep here.
    pub caveat: Option<String>,
    /// Why it cannot be used.
    pub problem: Option<AgentError>,
}

impl Status {
    pub async fn of(kind: Kind, spec: &AgentSpec, sandbox: &Sandbox) -> Self {
        let mut status =
            Self { version: None, login: None, model: None, caveat: None, problem: None };
        status.problem = status.examine(kind, spec, sandbox).await.err();
        status
    }

    async fn examine(
        &mut self,
        kind: Kind,
        spec: &AgentSpec,
        sandbox: &Sandbox,
    ) -> Result<(), AgentError> {
        let program = kind.locate(spec, sandbox)?;
        self.version = Some(version(kind, program.clone(), sandbox).await?);
        let mut setup = kind.adapter().setup(sandbox, spec)?;
        // Probes run side by side, and two must not each spend the same refresh token.
        if setup.saves_by_renaming {
            setup.shared.clear();
        }
        let (_folder, home) = Home::temporary(sandbox, program, &setup)?;
        (self.login, self.caveat) = kind.adapter().probe(&home, &setup).await?;
        self.model = setup.model;
        match self.login {
            Some(_) => Ok(()),
            None => {
                Err(AgentError::unusable(format!("{kind} is not logged in"), kind.how_to_log_in()))
            }
        }
    }
}

async fn version(kind: Kind, program: PathBuf, sandbox: &Sandbox) -> Result<String, AgentError> {
    // An unknown program may not know the flag. Its version is recorded from the handshake.
    if kind == Kind::Acp {
        return Ok("unknown".into());
    }
    let output = sandbox.command(program).arg("--version").run(b"", PROBE).await?;
    let text = output.stdout.text();
    match text.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        Some(version) if output.succeeded() => Ok(version.into()),
        _ => Err(AgentError::unusable(
            format!(
                "{kind} does not start: `--version` {}. {}",
                output.exit,
                process::last_lines(&output.stderr)
            ),
            format!(
                "if it needs files in your home, name them with --allow-read; or {}",
                kind.how_to_install()
            ),
        )),
    }
}

pub struct CliAgent {
    kind: Kind,
    spec: AgentSpec,
    time: Duration,
    status: Status,
}

impl CliAgent {
    /// Refuses a spec that the adapter cannot honour, and a CLI that is missing or not logged in.
    /// `time` limits each epoch.
    pub async fn prepare(
        kind: Kind,
        spec: AgentSpec,
        time: Duration,
        sandbox: &Sandbox,
    ) -> Result<Self, AgentError> {
        spec.check(kind)?;
        let mut status = Status::of(kind, &spec, sandbox).await;
        status.problem.take().map_or(Ok(Self { kind, spec, time, status }), Err)
    }

    async fn converse(
        &self,
        epoch: &Epoch,
        history: &History,
        journal: &Arc<Journal>,
    ) -> Result<(), AgentError> {
        let renewer = Renewer::new(self.kind, &self.spec, &epoch.sandbox)?;
        renewer.renew_if_due().await;
        // Read again for each epoch: the user's own CLI may have renewed the login since the last.
        let setup = self.kind.adapter().setup(&epoch.sandbox, &self.spec)?;
        setup.keep_secrets(&epoch.recorder);
        let program = self.kind.locate(&self.spec, &epoch.sandbox)?;
        let home =
            Home::open(&epoch.sandbox, program, epoch.recorder.run().agent_folder(), &setup)?;
        journal.watch(&home.logins);
        let tools = ToolServer::start(&home, epoch.toolbox.clone(), journal.clone()).await?;
        let mut turn = Turn {
            spec: &self.spec,
            home: &home,
            tools: &tools,
            journal,
            instructions: &epoch.instructions,
            message: history.message(epoch),
            images: &epoch.images,
            conversation: history.conversation.as_deref(),
            used: history.used,
            spent: history.spent,
            degraded: self.status.caveat.is_some(),
        };
        loop {
            let taken = renewer.during(self.kind.adapter().take_turn(&turn)).await;
            if let (Some(cap), None) = (home.exceeded.get(), journal.ending()) {
                return journal.end(Ending::OverCap { reason: format!("{} {cap}", self.kind) });
            }
            match taken {
                Ok(()) => return Ok(()),
                Err(TurnError::Failed(error)) => return Err(error),
                Err(TurnError::Lost(why)) if turn.conversation.take().is_some() => {
                    journal.notice(format!(
                        "{} starts a new conversation, with the task again: {why}",
                        self.kind
                    ))?;
                    (turn.message, turn.used) = (history.recap(epoch), Usage::default());
                }
                Err(TurnError::Lost(why)) => return Err(AgentError::Failed(why)),
            }
        }
    }
}

#[async_trait]
impl Agent for CliAgent {
    fn describe(&self) -> Value {
        let Status { version, login, model, caveat, .. } = &self.status;
        json!({
            "kind": self.kind.name(),
            "version": version,
            "model": self.spec.model.as_ref().or(model.as_ref()),
            "login": login,
            "caveat": caveat,
            "spec": self.spec,
            "epoch_seconds": self.time.as_secs(),
        })
    }

    async fn work(&mut self, epoch: Epoch) -> Result<Ending, AgentError> {
        let history = History::read(&epoch)?;
        if let Some(ending) = history.ending {
            return Ok(ending);
        }
        if let Some(limit) = self.spec.max_cost.filter(|limit| history.spent >= *limit) {
            return Ok(adapter::cost_spent(limit));
        }
        let journal = Arc::new(Journal::new(epoch.recorder.clone()));
        if let Some(caveat) = self.status.caveat.as_ref().filter(|_| epoch.number == 1) {
            journal.notice(caveat)?;
        }
        let (kind, seconds) = (self.kind, self.time.as_secs());
        let turn = tokio::time::timeout(self.time, self.converse(&epoch, &history, &journal)).await;
        journal.keep_renewed_tokens();
        let ending = match (turn, journal.ending()) {
            // What the agent declared stands, even if its closing words never came.
            (Ok(Err(AgentError::Failed(message))), Some(ending)) => {
                journal.record(Activity::Error { message })?;
                return Ok(ending);
            }
            (Ok(Err(AgentError::Failed(why))), None) => {
                return Err(AgentError::Failed(format!("{kind} failed: {why}")));
            }
            (Ok(Err(error)), _) => return Err(error),
            (_, Some(ending)) => return Ok(ending),
            (Ok(Ok(())), None) if journal.has_worked() => Ending::Finish,
            (Ok(Ok(())), None) => {
                return Err(AgentError::failed(format!("{kind} ended its turn without a word")));
            }
            (Err(_), None) if journal.has_worked() => Ending::BudgetSpent {
                reason: format!("{kind} was stopped at its time limit of {seconds} s"),
            },
            (Err(_), None) => {
                return Err(AgentError::failed(format!("{kind} gave no answer in {seconds} s")));
            }
        };
        journal.end(ending.clone())?;
        Ok(ending)
    }
}
