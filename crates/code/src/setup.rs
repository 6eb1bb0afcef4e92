//! The commands that install and build a version of the project, with the network, before its checks.

mod sources;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veri_checkout::Checkout;
use veri_error::{Error, Result};
use veri_gate::{Observations, Subject, WorkingCopy};
use veri_runner::Options;
use veri_sandbox::{Limits, Sandbox};
use veri_store::Items;

use crate::definition::{CHECK_TIME, Patterns};
use crate::examination::failure;
use crate::excerpt::shortened;
use crate::execution::{Execution, OUTPUT_BYTES};
use crate::oracle::Version;
use crate::pattern;
use crate::settings::Settings;

/// The claim that a verifier of another kind makes about the set-up.
const CLAIM: (&str, &str) = ("(setup)", "The project's set-up succeeds.");

/// The `setup` of the settings.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub(crate) commands: Vec<String>,
    pub(crate) time: Duration,
    /// Patterns of files that may change without review.
    pub(crate) allowed: Vec<String>,
}

impl Setup {
    pub fn of(options: &Options) -> Result<Self> {
        Ok(options.group::<Settings>()?.definition(Vec::new()).setup().unwrap_or_default())
    }

    /// A copy of the subject's project with `items` in it, after the set-up. If there is none,
    /// `out` has the reason: the set-up failed, or needs review before it runs.
    pub async fn working_copy(
        &self,
        subject: &Subject<'_>,
        items: &Items,
        out: &mut Observations,
    ) -> Result<Option<WorkingCopy>> {
        let mut copy = subject.working_copy(items)?;
        let Some(old) =
            subject.project.filter(|_| !self.commands.is_empty()).map(Version::original)
        else {
            return Ok(Some(copy));
        };
        if let Some(review) =
            self.review(old, Version { items, ..old }, &Patterns::new(&self.allowed)?)
        {
            out.for_review(CLAIM.0, CLAIM.1, review);
            return Ok(None);
        }
        copy.allow_downloads()?;
        let failed = self.run(&copy.sandbox).await?;
        out.settle(CLAIM.0, CLAIM.1, failed.as_ref().map(|run| failure("", run, false)));
        Ok(failed.is_none().then_some(copy))
    }

    /// A copy of the project's original after the set-up, unless that fails.
    pub async fn original_copy(&self, project: &Checkout) -> Result<Option<WorkingCopy>> {
        let mut copy = WorkingCopy::of_project(project, project.original())?;
        if !self.is_empty() {
            copy.allow_downloads()?;
        }
        Ok(self.run(&copy.sandbox).await?.is_none().then_some(copy))
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// Returns the run of the command that failed, if one did.
    pub(crate) async fn run(&self, sandbox: &Sandbox) -> Result<Option<Execution>> {
        for command in &self.commands {
            let shell = sandbox
                .shell(command)
                .network(true)
                .env("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0")
                .env("GOFLAGS", go_flags(sandbox));
            let ran =
                shell.run(b"", Limits { time: self.time, output_bytes: OUTPUT_BYTES }).await?;
            if ran.succeeded() {
                continue;
            }
            let run = Execution { of_setup: Some(command.clone()), ..Execution::of(&ran) };
            let outage = pattern!(
                r"(?im)^.*(ENOTFOUND|EAI_AGAIN|ECONNRESET|ETIMEDOUT|Temporary failure in name resolution|Could not resolve host|Network is unreachable|dns error|50[234] (Bad Gateway|Service Unavailable|Gateway)).*$"
            );
            return match outage.find(&run.output) {
                Some(line) => Err(Error::infrastructure(format!(
                    "the set-up `{command}` could not reach its server: {}",
                    shortened(line.as_str().trim())
                ))),
                None => Ok(Some(run)),
            };
        }
        Ok(None)
    }
}

/// Go makes its downloads read-only, and they could then not be removed.
fn go_flags(sandbox: &Sandbox) -> String {
    format!("-modcacherw {}", sandbox.inherited("GOFLAGS").unwrap_or_default().to_string_lossy())
}

/// A checksum of each test runner's package that a set-up left, by its folder. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct InstalledRunners(BTreeMap<String, String>);

impl InstalledRunners {
    pub(crate) async fn find(sandbox: &Sandbox) -> Result<Self> {
        let ran = sandbox
            .shell(include_str!("../probes/runners.sh"))
            .run(b"", Limits { time: CHECK_TIME, output_bytes: OUTPUT_BYTES })
            .await?;
        let text = ran.stdout.text();
        Ok(Self(
            text.lines()
                .filter_map(|it| it.split_once(' '))
                .map(|(sum, folder)| (folder.trim_start_matches("./").into(), sum.into()))
                .collect(),
        ))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn differing_from<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = &'a String> {
        self.0
            .iter()
            .filter(|(folder, sum)| other.0.get(*folder).is_some_and(|it| it != *sum))
            .map(|it| it.0)
    }
}
