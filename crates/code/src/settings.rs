//! The code task's settings.

use std::num::NonZeroU64;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use veri_error::{Error, Result};
use veri_gate::Expect;
use veri_runner::{JobSettings, Key, Project, Role};

use crate::definition::{CHECK_TIME, Definition, MUTATION_TIME};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[group(skip)]
pub struct Settings {
    /// A command that must pass, in place of those in veri.toml
    #[arg(long = "check", value_name = "CMD", help_heading = "Code")]
    #[serde(alias = "check", deserialize_with = "veri_runner::one_or_more")]
    pub checks: Vec<String>,
    /// Paths that the agent must not change
    #[arg(long, value_name = "GLOB", help_heading = "Code")]
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    pub protect: Vec<String>,
    /// Tests, by path or name, that the agent may change or remove
    #[arg(long, value_name = "GLOB", help_heading = "Code")]
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    pub allow_test_changes: Vec<String>,
    /// The most time for one run of one check [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Code")]
    pub check_timeout: Option<NonZeroU64>,
    /// Let the checks use the network
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = "Code")]
    pub check_network: Option<bool>,
    /// A command that installs or builds, with the network, before the checks
    #[arg(long, value_name = "CMD", help_heading = "Code")]
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    pub setup: Vec<String>,
    /// What must show the change [default: change for a run, any for a check]
    #[arg(long, value_name = "WHAT", help_heading = "Code")]
    pub expect: Option<Expect>,
    /// Tests, by path or name, that failed before and may go on failing
    #[arg(long = "known-failure", value_name = "GLOB", help_heading = "Code")]
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    pub known_failures: Vec<String>,
    /// The time for trying small faults in the changed lines; 0 tries none [default: 10]
    #[arg(long, value_name = "SECONDS", help_heading = "Code")]
    pub mutation_time: Option<u64>,
    /// The share of those faults, from 0 to 1, that the tests must notice
    #[arg(long, value_name = "SHARE", help_heading = "Code")]
    pub min_mutation_score: Option<f64>,
}

impl JobSettings for Settings {
    const JOB: &'static str = "code";
    const KEYS: &'static [Key] = &[
        Key { alias: Some("check"), replaces: true, ..Key::new("checks", Role::Command) },
        Key::plain("protect"),
        Key::plain("allow_test_changes"),
        Key::plain("check_timeout"),
        Key::new("check_network", Role::Permission),
        Key { replaces: true, ..Key::new("setup", Role::NetworkCommand) },
        Key::plain("expect"),
        Key::plain("known_failures"),
        Key::plain("mutation_time"),
        Key::plain("min_mutation_score"),
    ];

    fn validate(&self) -> Result<()> {
        match self.min_mutation_score {
            Some(share) if !(0.0..=1.0).contains(&share) => Err(Error::bad_input(format!(
                "min_mutation_score is {share}, and must be from 0 to 1"
            ))
            .help("for 80%, give 0.8")),
            Some(_) if self.mutation_time == Some(0) => {
                Err(Error::bad_input("min_mutation_score needs a mutation_time of more than 0"))
            }
            _ if self.setup.iter().any(|it| it.trim().is_empty() || it.contains('\0')) => {
                Err(Error::bad_input("a set-up command is empty")
                    .help("give a shell command, such as \"npm ci\""))
            }
            _ => Ok(()),
        }
    }
}

impl Settings {
    /// The most time for one run of one check.
    pub(crate) fn time(&self) -> Duration {
        self.check_timeout.map_or(CHECK_TIME, |it| Duration::from_secs(it.get()))
    }

    pub(crate) fn definition(&self, checks: Vec<String>) -> Definition {
        Definition {
            checks,
            protect: self.protect.clone(),
            allow_test_changes: self.allow_test_changes.clone(),
            time: self.time(),
            network: self.check_network == Some(true),
            setup: self.setup.clone(),
            known_failures: self.known_failures.clone(),
            mutation_time: self
                .mutation_time
                .map_or(MUTATION_TIME, |it| Duration::from_secs(it.min(u32::MAX.into()))),
            min_mutation_score: self.min_mutation_score,
            is_verdict_only: false,
        }
    }

    /// Rewrites flags that were typed below the project's root, so that they mean the same at the root.
    pub fn relative_to_root(mut self, project: &Project) -> Self {
        let inside =
            project.here.strip_prefix(&project.root).unwrap_or(Path::new("")).to_string_lossy();
        for pattern in self.protect.iter_mut().chain(&mut self.allow_test_changes) {
            if let Ok(relative) = Path::new(pattern).strip_prefix(&project.root) {
                *pattern = format!("/{}", relative.display());
            } else if !inside.is_empty() && pattern.trim_end_matches('/').contains('/') {
                *pattern = format!("{inside}/{}", pattern.trim_start_matches("./"));
            }
        }
        for check in self
            .checks
            .iter_mut()
            .chain(&mut self.setup)
            .filter(|it| !inside.is_empty() && !it.trim().is_empty())
        {
            *check = format!("cd '{}' && {check}", inside.replace('\'', r"'\''"));
        }
        self
    }
}
