//! Options come in layers: flags, the environment and files. This reads each layer and merges them.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args, Command, FromArgMatches};
use serde_json::Value;
use veri_error::phrase::nearby;
use veri_error::{Error, Result};

use crate::group::{Key, Role};
use crate::options::Options;
use crate::registry::Registry;
use crate::settings_file::{SettingsFile, suggestion};

/// The ways to name an agent. A layer that has one of them replaces all of them.
const AGENT_KEYS: [&str; 2] = ["using", "agent_command"];

/// The heading of the flags that `--help` lists last, after those of the jobs.
const LAST_HEADING: &str = "Isolation";

impl Options {
    /// Adds the common flags and those of every job to a command.
    pub fn add_flags(command: Command, registry: &Registry) -> Command {
        let command = Self::augment_args(command);
        let command = registry.groups.iter().fold(command, |it, group| (group.add_flags)(it));
        let last = command.get_arguments().filter(|it| it.get_help_heading() == Some(LAST_HEADING));
        let last: Vec<_> = last.map(|flag| flag.get_id().clone()).collect();
        // `mut_arg` moves a flag to the end.
        last.into_iter().fold(command, |command, id| command.mut_arg(id, |flag| flag))
    }

    /// Reads back what [`add_flags`](Self::add_flags) added.
    pub fn from_flags(flags: &ArgMatches, registry: &Registry) -> Result<Self> {
        let mut options = Self::from_arg_matches(flags).map_err(Error::bad_input)?;
        let agents = flags.get_many::<String>("using");
        options.using = agents.map(|it| it.map(String::as_str).collect::<Vec<_>>().join(","));
        for group in registry.groups {
            options.jobs.extend((group.read_flags)(flags)?);
        }
        Ok(options)
    }

    /// The programs that environment variables name.
    pub(crate) fn from_environment(registry: &Registry) -> Result<Self> {
        let mut options = Self::default();
        for key in registry.keys() {
            if let Role::Program { variable } = key.role
                && let Some(program) = std::env::var_os(variable).filter(|it| !it.is_empty())
            {
                options.jobs.insert(key.name.into(), text_of(Path::new(&program))?.into());
            }
        }
        Ok(options)
    }

    /// The options in a file that the user wrote: all of its keys but those in `others`.
    pub fn from_file(file: &SettingsFile, others: &[&str], registry: &Registry) -> Result<Self> {
        let (written, known) = (file.keys()?, Self::spellings(registry)?);
        let keys: Vec<&str> =
            written.iter().map(String::as_str).filter(|key| !others.contains(key)).collect();
        if let Some(unknown) = keys.iter().find(|key| !known.iter().any(|it| it == *key)) {
            let names = Self::names(registry)?;
            let help = suggestion(unknown, names.iter().map(String::as_str).chain(others.to_vec()))
                .unwrap_or_else(|| format!("use one of {}", quoted(&known)));
            let error = Error::bad_input(format!("unknown field `{unknown}`"));
            return Err(error.at(file.place_of_key(unknown)).help(help));
        }
        let common = keys.iter().copied().filter(|key| registry.group_of(key).is_none());
        let mut options: Self = file.part(&common.collect::<Vec<_>>())?;
        for group in registry.groups {
            let own: Vec<&str> = keys.iter().copied().filter(|key| group.has(key)).collect();
            if !own.is_empty() {
                options.jobs.extend((group.read_file)(file, &own)?);
            }
        }
        for (number, table) in options.verifier.iter().enumerate() {
            table.validate(number, file, registry)?;
        }
        options.anchored(file.folder(), registry)
    }

    /// As [`from_file`](Self::from_file), for a file that may have come with somebody else's project.
    pub(crate) fn from_project_file(
        file: &SettingsFile,
        others: &[&str],
        registry: &Registry,
    ) -> Result<Self> {
        let options = Self::from_file(file, others, registry)?;
        if options.no_sandbox == Some(true) {
            return Err(Error::bad_input("a project's file cannot turn the sandbox off")
                .at(nearby(file.path()).display())
                .help("pass --no-sandbox, or put no_sandbox = true in your own settings"));
        }
        if !options.agent.folders.is_empty() {
            return Err(Error::bad_input("a project's file cannot make your folders writable")
                .at(nearby(file.path()).display())
                .help("put `folders` under [agent] in your own settings"));
        }
        Ok(options)
    }

    /// The name of every option, in the order of the record.
    pub fn names(registry: &Registry) -> Result<Vec<String>> {
        let blank = Self::default().completed(registry)?.to_json()?;
        Ok(blank.as_object().into_iter().flat_map(|it| it.keys().cloned()).collect())
    }

    /// The names and the aliases.
    fn spellings(registry: &Registry) -> Result<Vec<String>> {
        let with_alias = |name: String| {
            let key = registry.keys().find(|key| key.name == name);
            key.and_then(|key| key.alias).map(String::from).into_iter().chain([name])
        };
        Ok(Self::names(registry)?.into_iter().flat_map(with_alias).collect())
    }

    /// These options with every key of every job, set or not, in the registry's order. Records and
    /// hashes need this form. A key that no job has is an error.
    pub fn completed(self, registry: &Registry) -> Result<Self> {
        if let Some(unknown) = self.jobs.keys().find(|key| registry.group_of(key).is_none()) {
            let known = quoted(&Self::spellings(registry)?);
            return Err(Error::bad_input(format!(
                "unknown field `{unknown}`, expected one of {known}"
            )));
        }
        let mut jobs = serde_json::Map::new();
        for group in registry.groups {
            jobs.extend((group.complete)(&self.jobs)?);
        }
        Ok(Self { jobs, ..self })
    }

    /// Makes the paths absolute, taking them as relative to `folder`.
    pub(crate) fn anchored(mut self, folder: &Path, registry: &Registry) -> Result<Self> {
        for path in self.out.iter_mut().chain(&mut self.allow_read).chain(self.agent.paths()) {
            *path = anchor(path, folder);
        }
        for Key { name, role, .. } in registry.keys() {
            for text in self.texts_mut(name).filter(|text| role.is_path(text)) {
                *text = text_of(&anchor(Path::new(text), folder))?;
            }
        }
        Ok(self)
    }

    /// These options, with `lower` for whatever they leave unset. Lists and tables add up.
    pub fn over(&self, lower: &Self, registry: &Registry) -> Result<Self> {
        if self.max_cost.is_some_and(|limit| !limit.is_finite()) {
            return Err(Error::bad_input("the cost limit must be a number, such as 2.50"));
        }
        if self.temperature.is_some_and(|it| !(it.is_finite() && it >= 0.0)) {
            return Err(Error::bad_input("the temperature must be a number, 0 or more"));
        }
        let mut lower = lower.clone();
        self.replace_verifiers_of(&mut lower, registry);
        let [upper, mut merged] = [self.to_json()?, lower.to_json()?];
        if AGENT_KEYS.iter().any(|key| !upper[key].is_null()) {
            AGENT_KEYS.iter().filter_map(|key| merged.get_mut(key).map(Value::take)).for_each(drop);
        }
        for key in registry.keys().filter(|key| key.replaces) {
            if upper[key.name].as_array().is_some_and(|list| !list.is_empty()) {
                merged[key.name] = Value::Null;
            }
        }
        // Adding these lists up would widen a set of tools, or garble a command line.
        for (key, value) in upper["agent"].as_object().into_iter().flatten() {
            match value {
                Value::Array(_) if key == "tools" => merged["agent"][key] = Value::Null,
                Value::Object(named) => {
                    named.keys().for_each(|name| merged["agent"][key][name] = Value::Null)
                }
                _ => {}
            }
        }
        overlay(&mut merged, upper);
        serde_json::from_value::<Self>(merged).map_err(Error::bad_input)?.completed(registry)
    }
}

fn anchor(path: &Path, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(inside), Some(home)) => home.join(inside),
        _ => folder.join(path).components().collect(),
    }
}

/// Fails, as recording it would, if the path is not UTF-8.
fn text_of(path: &Path) -> Result<String> {
    serde_json::to_value(path).and_then(serde_json::from_value).map_err(Error::bad_input)
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn overlay(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Array(lower), Value::Array(mut upper)) => lower.append(&mut upper),
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                overlay(lower.entry(key).or_insert(Value::Null), value);
            }
        }
        (lower, upper) => *lower = upper,
    }
}
