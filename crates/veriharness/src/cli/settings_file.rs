//! Reads `veri.toml`, the user's settings and task files, with errors that point at the line.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::options::Options;
use crate::problem::{Problem, Result};
use crate::terminal::nearby;

/// Bytes. Settings are a few lines; anything this large was named by mistake.
const LARGEST: u64 = 1 << 20;

pub(crate) struct SettingsFile {
    path: PathBuf,
    text: String,
}

impl SettingsFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Problem::bad_input(format!("cannot read {}: {cause}", nearby(path).display()))
        };
        let about = fs::metadata(path).map_err(|error| unreadable(&error))?;
        if !about.is_file() || about.len() > LARGEST {
            return Err(unreadable(&"it is not a file of at most 1 MiB"));
        }
        let bytes = fs::read(path).map_err(|error| unreadable(&error))?;
        let text = String::from_utf8(bytes)
            .map_err(|_| unreadable(&"it is not UTF-8").help("save it again as UTF-8"))?;
        Ok(Self { path: std::path::absolute(path).map_err(|error| unreadable(&error))?, text })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What the file's paths are relative to.
    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The keys in `own` as a `T`. The other keys are ignored.
    pub(crate) fn part<'a, T: Deserialize<'a>>(&'a self, own: &[&str]) -> Result<T> {
        self.parse(|key| own.contains(&key))
    }

    /// The options, which are all the keys not in `others`.
    pub(crate) fn options(&self, others: &[&str]) -> Result<Options> {
        Ok(self.parse::<Options>(|key| !others.contains(&key))?.anchored(self.folder()))
    }

    /// As [`options`](Self::options), for a file that may have come with somebody else's project.
    pub(crate) fn sandboxed_options(&self, others: &[&str]) -> Result<Options> {
        let options = self.options(others)?;
        if options.no_sandbox == Some(true) {
            return Err(Problem::bad_input("a project's file cannot turn the sandbox off")
                .at(nearby(&self.path).display())
                .help("pass --no-sandbox, or put no_sandbox = true in your own settings"));
        }
        if !options.agent.folders.is_empty() {
            return Err(Problem::bad_input("a project's file cannot make your folders writable")
                .at(nearby(&self.path).display())
                .help("put `folders` under [agent] in your own settings"));
        }
        Ok(options)
    }

    fn parse<'a, T: Deserialize<'a>>(&'a self, wanted: impl Fn(&str) -> bool) -> Result<T> {
        let whole = DeTable::parse(&self.text).map_err(|error| self.problem(&error))?;
        let span = whole.span();
        let part =
            whole.into_inner().into_iter().filter(|(key, _)| wanted(key.get_ref())).collect();
        T::deserialize(Deserializer::from(Spanned::<DeTable>::new(span, part)))
            .map_err(|error| self.problem(&error))
    }

    /// `file:line:column` of the value that `keys` lead to, or of the nearest thing above it. An
    /// item of an array is named by its number.
    pub(crate) fn place(&self, keys: &[&str]) -> String {
        let whole = DeTable::parse(&self.text).map(|it| DeValue::Table(it.into_inner()));
        let (mut value, mut start) = (whole.as_ref().ok(), 0);
        for key in keys {
            let inner = value.and_then(|value| match value {
                DeValue::Array(items) => items.get(key.parse::<usize>().ok()?),
                other => other.get(*key),
            });
            start = inner.map_or(start, |it| it.span().start);
            value = inner.map(Spanned::get_ref);
        }
        self.place_of(start)
    }

    fn place_of(&self, offset: usize) -> String {
        let before = self.text.get(..offset).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("{}:{line}:{column}", nearby(&self.path).display())
    }

    fn problem(&self, error: &toml::de::Error) -> Problem {
        let problem = match error.message().split_once(", expected one of ") {
            Some((what, known)) => Problem::bad_input(what).help(format!("use one of {known}")),
            None => Problem::bad_input(error.message()),
        };
        problem.at(self.place_of(error.span().map_or(0, |span| span.start)))
    }
}
