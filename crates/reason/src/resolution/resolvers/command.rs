use std::time::Duration;

use async_trait::async_trait;
use serde::Serialize;
use veri_sandbox::{Limits, Sandbox};

use crate::resolution::{Fetched, Request, Resolver};
use crate::runtime::{Case, Conclusion, Proposition, Receipt};

/// A thread's budget usually ends a command sooner.
const LIMITS: Limits = Limits { time: Duration::from_secs(600), output_bytes: 4 << 20 };

/// A shell command that the user named. A candidate's words reach it only as data: on stdin, and in
/// `VERI_KEY` and `VERI_VALUE`.
#[derive(Clone)]
pub struct Command {
    pub name: String,
    pub script: String,
    pub sandbox: Sandbox,
    pub network: bool,
}

impl Command {
    pub(super) fn process(&self) -> veri_sandbox::Command {
        self.sandbox.shell(&self.script).network(self.network)
    }

    async fn say(
        &self,
        input: &impl Serialize,
        about: Option<&Proposition>,
    ) -> Result<String, String> {
        let mut process = self.process();
        if let Some(Proposition { key, value }) = about {
            process = process.env("VERI_KEY", key).env("VERI_VALUE", value);
        }
        let input = serde_json::to_vec(input).map_err(|it| it.to_string())?;
        let output = process.run(&input, LIMITS).await.map_err(|it| it.to_string())?;
        match output.stderr.text().trim().lines().last() {
            _ if output.succeeded() && output.stdout.omitted() == 0 => Ok(output.stdout.text()),
            _ if output.succeeded() => Err("it printed more than 4 MiB".into()),
            Some(complaint) => Err(format!("it {}: {complaint:.300}", output.exit)),
            None => Err(format!("it {}", output.exit)),
        }
    }

    /// Runs it as a trusted verifier. It must say its conclusion: an exit code of 0 is not one.
    pub async fn verify(&self, proposition: &Proposition) -> Result<Option<Receipt>, String> {
        let conclusion = match self.say(proposition, Some(proposition)).await?.trim() {
            "supported" => Conclusion::Supported,
            "contradicted" => Conclusion::Contradicted,
            "unknown" => return Ok(None),
            other => {
                return Err(format!(
                    "it printed {other:.100?}, and not supported, contradicted or unknown"
                ));
            }
        };
        let verifier = format!("command {}", self.name);
        Ok(Some(Receipt {
            verifier,
            proposition: proposition.clone(),
            conclusion,
            evidence_ids: Vec::new(),
        }))
    }
}

#[async_trait]
impl Resolver for Command {
    async fn resolve(&self, request: &Request, _: &Case) -> Fetched {
        let said = self.say(request, request.target.proposition()).await;
        said.and_then(|said| super::interpret(&said, request, &self.name)).into()
    }
}
