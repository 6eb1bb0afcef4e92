//! An option that the user gave for a run, and that the run's job would ignore, is refused.

use serde_json::Value;
use veri_error::{Error, Result};

use crate::kind::Kind;
use crate::options::Options;
use crate::registry::Registry;
use crate::settings_file::SettingsFile;

/// The common options that every job honours. `no_sandbox` asks for less, which any job can give.
#[rustfmt::skip]
const ALWAYS: &[&str] = &[
    "using", "effort", "temperature", "seed", "max_output_tokens", "context_tokens", "max_cost", "profiles",
    "prices", "no_sandbox",
];

/// The options of a job that starts sandboxed processes.
pub const SANDBOX_OPTIONS: &[&str] =
    &["allow_read", "pass_env", "max_memory", "max_processes", "max_disk"];

/// The further options of a job with an agent under the gate. Any such job can be held to checks.
#[rustfmt::skip]
pub const GATE_OPTIONS: &[&str] = &[
    "agent_command", "timeout", "models", "agent", "gate", "policy", "epochs", "out", "verifier", "checks",
    "check_timeout", "check_network", "best_of", "first_accept",
];

fn honours(kind: &dyn Kind, key: &str, registry: &Registry) -> bool {
    ALWAYS.contains(&key)
        || kind.honours(key)
        || registry.group_of(key).is_some_and(|it| it.job == kind.name())
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(is_set),
        Value::Array(items) => !items.is_empty(),
        other => !other.is_null(),
    }
}

impl Options {
    /// Refuses an option that is set here and that none of `kinds` honours. These are the options of
    /// `file`, or else the flags.
    pub fn refuse_unhonoured(
        &self,
        kinds: &[&dyn Kind],
        file: Option<&SettingsFile>,
        registry: &Registry,
    ) -> Result<()> {
        let json = self.to_json()?;
        let mut set = json
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| is_set(value))
            .map(|it| it.0);
        let Some(key) = set.find(|key| !kinds.iter().any(|kind| honours(*kind, key, registry)))
        else {
            return Ok(());
        };
        let names = |kinds: &mut dyn Iterator<Item = &dyn Kind>| {
            let names: std::collections::BTreeSet<_> = kinds.map(|it| it.name()).collect();
            Vec::from_iter(names).join(" or ")
        };
        let flags = Self::add_flags(clap::Command::new(""), registry);
        let flag = flags
            .get_arguments()
            .find(|it| it.get_id() == key.as_str())
            .and_then(clap::Arg::get_long);
        let spelt = file.map_or(format!("--{}", flag.unwrap_or(key)), |_| format!("`{key}`"));
        let takers =
            names(&mut registry.kinds.iter().copied().filter(|it| honours(*it, key, registry)));
        let error = Error::bad_input(format!(
            "a {} task cannot honour {spelt}",
            names(&mut kinds.iter().copied())
        ))
        .help(format!("leave it out: it is for a task of kind {takers}"));
        Err(file.iter().fold(error, |error, file| error.at(file.place(&[key]))))
    }

    /// These options, which the user gave for one run of `kind`, as that run takes them.
    pub fn for_kind(
        self,
        kind: &dyn Kind,
        file: Option<&SettingsFile>,
        registry: &Registry,
    ) -> Result<Self> {
        self.refuse_unhonoured(&[kind], file, registry)?;
        Ok(self.taken_by(kind, registry))
    }

    /// As [`for_kind`](Self::for_kind), for options that runs of several kinds share.
    #[must_use]
    pub fn taken_by(mut self, kind: &dyn Kind, registry: &Registry) -> Self {
        // Such a job ignores the project's `checks`, so the run's own must be told apart from them.
        if !kind.takes_project_verifiers() && kind.honours("verifier") {
            self.expand_short_keys(registry);
        }
        self
    }
}
