//! What the user can set. Each field is a flag, a key of the settings files and part of the record.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use veri_error::{Error, Result};
use veri_models::{BadSetup, ModelSpec, Price, Profile};
use veri_sandbox::Caps;

use crate::agent_table::AgentTable;
use crate::group::{JobSettings, from_values, to_values};
use crate::verifiers::VerifierTable;

/// The most epochs that an agent gets, unless the user says otherwise.
pub const DEFAULT_EPOCHS: u32 = 6;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The agent: claude, codex, gemini or cursor, each with an optional /MODEL (see `veri agents`);
    /// or a model API: anthropic, google, ollama, openai or openrouter, each with a /MODEL. Repeat it
    /// to give --best-of several
    #[arg(long, value_name = "AGENT", conflicts_with = "agent_command", help_heading = "Agent")]
    #[arg(action = clap::ArgAction::Append)]
    pub using: Option<String>,
    /// Make a shell command the agent: it runs in the workspace once an epoch, with the prompt (later
    /// the feedback) on stdin
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    pub agent_command: Option<String>,
    /// The most time that the agent gets for one epoch [default: 3600]
    #[arg(long, value_name = "SECONDS", help_heading = "Agent")]
    pub timeout: Option<NonZeroU64>,
    /// How hard the model thinks, such as low, medium or high
    #[arg(long, value_name = "LEVEL", help_heading = "Agent")]
    pub effort: Option<String>,
    /// The sampling temperature of a model API [default: the provider's]
    #[arg(long, value_name = "T", help_heading = "Agent")]
    pub temperature: Option<f64>,
    /// The sampling seed of a model API. An experiment adds 1 for each trial
    #[arg(long, value_name = "N", help_heading = "Agent")]
    pub seed: Option<u32>,
    /// The most tokens in one reply of a model API, thinking included [default: 64000, if it can]
    #[arg(long, value_name = "N", help_heading = "Agent")]
    pub max_output_tokens: Option<NonZeroU64>,
    /// The size of a model API's context, to which the built-in agent trims and which Ollama is given
    #[arg(long, value_name = "N", help_heading = "Agent")]
    pub context_tokens: Option<NonZeroU64>,
    /// Stop the agent once it has spent this many US dollars
    #[arg(long, value_name = "USD", help_heading = "Agent")]
    pub max_cost: Option<f64>,
    /// Each agent CLI's model, for when `using` names none.
    #[arg(skip)]
    pub models: BTreeMap<String, String>,
    #[arg(skip)]
    pub agent: AgentTable,

    /// Check the agent's work, and send it back with findings [default: on]
    #[arg(long, value_name = "on|off", value_parser = switch(), hide_possible_values = true, help_heading = "Run")]
    pub gate: Option<bool>,
    /// Ask the agent to verify its own work as it goes [default: off]
    #[arg(long, value_name = "on|off", value_parser = switch(), hide_possible_values = true, help_heading = "Run")]
    pub policy: Option<bool>,
    /// The most epochs that the agent gets [default: 6]
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub epochs: Option<NonZeroU32>,
    /// Run this many agents side by side, and deliver the best result by the gate's evidence. They
    /// share --max-cost equally
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub best_of: Option<NonZeroU32>,
    /// With --best-of, stop the other agents as soon as one is accepted
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = "Run")]
    pub first_accept: Option<bool>,
    /// The folder for the result. Nothing in it is ever replaced [default: out]
    #[arg(long, value_name = "DIR", help_heading = "Run")]
    pub out: Option<PathBuf>,

    /// Name the model of a profile: vision_primary (which also turns on judged claims),
    /// vision_independent, judge or image. claude and codex serve too, with your login
    #[arg(long = "profile", value_name = "NAME=PROVIDER/MODEL", help_heading = "Models")]
    #[arg(value_parser = pair::<Profile, ModelSpec>)]
    #[serde(serialize_with = "to_table", deserialize_with = "from_table")]
    pub profiles: Vec<Assignment>,
    /// Give a model's price, in dollars for a million tokens of input and of output
    #[arg(long = "price", value_name = "PROVIDER/MODEL=IN,OUT", help_heading = "Models")]
    #[arg(value_parser = pair::<ModelSpec, Price>)]
    #[serde(serialize_with = "to_table", deserialize_with = "from_table")]
    pub prices: Vec<(ModelSpec, Price)>,

    /// The `[[verifier]]` tables.
    #[arg(skip)]
    pub verifier: Vec<VerifierTable>,

    /// The jobs' own keys, which [`group`](Self::group) reads. Their position among the fields is
    /// part of an experiment's hashes.
    #[arg(skip)]
    #[serde(flatten)]
    pub jobs: Map<String, Value>,

    /// Let the agent read a file or folder that the sandbox would hide
    #[arg(long, value_name = "PATH", help_heading = "Isolation")]
    pub allow_read: Vec<PathBuf>,
    /// Hand one of your environment variables, such as a key, to the agent
    #[arg(long, value_name = "NAME", help_heading = "Isolation")]
    pub pass_env: Vec<String>,
    /// The most memory for the agent, or for one check, such as 8GiB [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", help_heading = "Isolation")]
    pub max_memory: Option<Size>,
    /// The most processes at once for the agent, or for one check [default: 4096]
    #[arg(long, value_name = "N", help_heading = "Isolation")]
    pub max_processes: Option<NonZeroU64>,
    /// The most that the agent may write in one epoch, or one check in one run [default: 100GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Isolation")]
    pub max_disk: Option<Size>,
    /// Run agents and pages without isolation
    #[arg(long, num_args = 0, default_missing_value = "true", help_heading = "Isolation")]
    pub no_sandbox: Option<bool>,
}

/// A number of bytes as the user wrote it, with a unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String", expecting = "a size in quotes, such as \"8GiB\"")]
pub struct Size(String, u64);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        /// Less than this is a slip, such as a number with no unit.
        const SMALLEST: u64 = 1_000_000;
        let bytes = text
            .parse::<bytesize::ByteSize>()
            .ok()
            .map(|it| it.as_u64())
            .filter(|it| *it >= SMALLEST);
        bytes
            .map(|it| Self(text.into(), it))
            .ok_or_else(|| format!("{text:?} is not a size of 1MB or more, such as 8GiB"))
    }
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Size> for String {
    fn from(size: Size) -> Self {
        size.0
    }
}

/// Parses a flag's `on` or `off`.
pub fn switch() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["on", "off"]).map(|word| word == "on")
}

impl Options {
    /// One job's settings.
    pub fn group<T: JobSettings>(&self) -> Result<T> {
        from_values(&self.jobs)
    }

    /// These options with one job's settings replaced.
    pub fn with_group<T: JobSettings>(mut self, settings: &T) -> Result<Self> {
        self.jobs.extend(to_values(settings)?);
        Ok(self)
    }

    /// The text that a job's key holds, or each text of its list.
    pub fn texts_mut(&mut self, key: &str) -> impl Iterator<Item = &mut String> {
        let values = match self.jobs.get_mut(key) {
            Some(Value::Array(items)) => items.as_mut_slice(),
            Some(value) => std::slice::from_mut(value),
            None => &mut [],
        };
        values.iter_mut().filter_map(|value| match value {
            Value::String(text) => Some(text),
            _ => None,
        })
    }

    pub(crate) fn caps(&self) -> Caps {
        let usual = Caps::default();
        Caps {
            memory: self.max_memory.as_ref().map_or(usual.memory, |size| size.1),
            processes: self.max_processes.map_or(usual.processes, u64::from),
            disk: self.max_disk.as_ref().map_or(usual.disk, |size| size.1),
        }
    }

    pub fn to_json(&self) -> Result<Value> {
        serde_json::to_value(self).map_err(Error::bad_input)
    }
}

/// The value of `--profile`.
pub type Assignment = (Profile, ModelSpec);

/// Reads a flag's `KEY=VALUE`.
pub fn pair<K, V>(text: &str) -> Result<(K, V), String>
where
    K: FromStr<Err = BadSetup>,
    V: FromStr<Err = BadSetup>,
{
    let (key, value) = text.split_once('=').ok_or("it has no `=`")?;
    key.parse::<K>().and_then(|key| Ok((key, value.parse()?))).map_err(|error| error.to_string())
}

/// Writes the pairs of a repeated flag as a table, in which the last of a key wins.
fn to_table<K: Serialize, V: Serialize, S: Serializer>(
    pairs: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

fn from_table<'de, K, V, D>(deserializer: D) -> Result<Vec<(K, V)>, D::Error>
where
    K: Deserialize<'de> + Ord,
    V: Deserialize<'de>,
    D: Deserializer<'de>,
{
    Ok(BTreeMap::<K, V>::deserialize(deserializer)?.into_iter().collect())
}
