//! An experiment's file: its cases, its factors and its baseline.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde::Deserialize;
use serde_json::Value;
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_runner::{Access, Options, Project, SettingsFile};

use crate::{Factor, Pin, label};

const KEYS: [&str; 5] = ["cases", "trials", "concurrency", "baseline", "factors"];
const DEFAULT_TRIALS: usize = 3;
/// Cells at once. Each takes a connection, and a process may have 1,024 files open unless it is given more.
const MOST_AT_ONCE: usize = 900;
/// Keys that say what the cases are, or that change no result.
const NO_FACTORS: [&str; 5] = ["kind", "dataset", "source", "out", "prices"];

#[derive(Default, Deserialize)]
struct Keys {
    cases: Vec<String>,
    trials: Option<NonZeroU32>,
    concurrency: Option<NonZeroU32>,
    baseline: Option<BTreeMap<String, toml::Value>>,
    #[serde(default)]
    factors: BTreeMap<String, Vec<toml::Value>>,
}

/// Where an experiment's cells are carried out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Local,
    /// On other machines, so this one needs no key and no agent CLI.
    Workers {
        most_at_once: usize,
    },
}

/// What one value of a factor sets.
pub(crate) struct Level {
    /// For the task files whose kind has a key of the factor's name.
    pub(crate) value: toml::Value,
    /// For the other cases, if the factor is an option.
    pub(crate) options: Option<Options>,
}

/// A file that `cases` names.
pub(crate) struct CaseFile {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
}

/// An experiment's file, or a task file taken as an experiment with one case.
pub struct ExperimentFile {
    pub(crate) file: SettingsFile,
    pub(crate) cases: Vec<CaseFile>,
    pub trials: Option<NonZeroU32>,
    pub concurrency: Option<NonZeroU32>,
    pub(crate) factors: Vec<Factor>,
    /// By factor, and then by value.
    pub(crate) levels: Vec<Vec<Level>>,
    baseline: Option<BTreeMap<String, Value>>,
    pub(crate) options: Options,
    /// Dollars, for the whole experiment.
    pub(crate) max_cost: Option<f64>,
}

/// The flags say `on` and `off`, so the file may too.
fn switch_as_bool(name: &str, value: &toml::Value) -> toml::Value {
    match (name, value.as_str()) {
        ("gate" | "policy" | "first_accept", Some(word @ ("on" | "off"))) => (word == "on").into(),
        _ => value.clone(),
    }
}

fn same(name: &str, a: &Value, b: &Value) -> bool {
    let plain =
        |value: &Value| toml::Value::try_from(value).ok().map(|it| switch_as_bool(name, &it));
    plain(a) == plain(b) || a.as_f64().is_some_and(|a| Some(a) == b.as_f64())
}

/// An experiment's id follows from where its file is, so that the same command finds the same results.
pub fn experiment_id(file: &Path, project: &Project) -> String {
    let path =
        file.canonicalize().or_else(|_| std::path::absolute(file)).unwrap_or_else(|_| file.into());
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.replace(|c: char| !c.is_alphanumeric(), "-");
    let within = path.strip_prefix(&project.root).unwrap_or(&path);
    format!(
        "{:.40}-{:.8}",
        stem.trim_start_matches('-'),
        Digest::of(within.as_os_str().as_encoded_bytes())
    )
}

impl ExperimentFile {
    pub fn read(path: &Path, flags: &Options, project: &Project) -> Result<Self> {
        project.check_links(path, Access::Read)?;
        let file = SettingsFile::read(path)?;
        let (keys, mut options, cases) = if file.has("kind") && !file.has("cases") {
            let id = file.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
            (Keys::default(), Options::default(), vec![CaseFile { id, path: file.path().into() }])
        } else {
            let options = project.file_options(&file, &KEYS)?;
            let keys: Keys = file.part(&KEYS)?;
            let cases = find_cases(&file, &keys.cases)?;
            project.require_for_file(&file, |grants| {
                cases.iter().for_each(|case| grants.add_if_outside("cases", &case.path));
                Ok(())
            })?;
            (keys, options, cases)
        };
        if flags.out.is_some() || options.out.is_some() {
            return Err(Error::bad_input(
                "an experiment keeps its results in the store, not in `out`",
            )
            .help("redirect --format csv, --format markdown or --json to a file"));
        }
        let max_cost = flags.max_cost.or(options.max_cost.take());
        let baseline =
            keys.baseline.map(|it| it.into_iter().map(|(name, it)| (name, json(&it))).collect());
        let mut this = Self {
            trials: keys.trials,
            concurrency: keys.concurrency,
            factors: Vec::new(),
            levels: Vec::new(),
            file,
            cases,
            baseline,
            options,
            max_cost,
        };
        let mut factors = Vec::from_iter(keys.factors);
        factors.sort_by_cached_key(|(name, _)| this.file.offset(&["factors", name]));
        factors
            .into_iter()
            .try_for_each(|(name, values)| this.add(name, &values, flags, project))?;
        Ok(this)
    }

    fn add(
        &mut self,
        name: String,
        written: &[toml::Value],
        flags: &Options,
        project: &Project,
    ) -> Result<()> {
        let registry = project.registry;
        let bad =
            |message: String| Error::bad_input(message).at(self.file.place(&["factors", &name]));
        let (blank, flags) = (Options::default().completed(registry)?.to_json()?, flags.to_json()?);
        if NO_FACTORS.contains(&name.as_str()) {
            return Err(bad(format!("{name} cannot be a factor")));
        } else if written.is_empty() {
            return Err(bad(format!("the factor {name} has no values")));
        } else if name != "max_cost" && blank[&name].is_null() && !flags[&name].is_null() {
            return Err(bad(format!("{name} is a factor, so a flag cannot set it")));
        }
        let (values, mut levels): (Vec<Value>, _) =
            (written.iter().map(json).collect(), Vec::new());
        for (index, value) in written.iter().enumerate() {
            let place = || self.file.place(&["factors", &name, &index.to_string()]);
            if values[..index].iter().any(|earlier| same(&name, earlier, &values[index])) {
                return Err(
                    Error::bad_input(format!("the factor {name} has this value twice")).at(place())
                );
            }
            let read = || {
                project.file_options(&self.file.only(&name, &switch_as_bool(&name, value))?, &[])
            };
            let options =
                blank.get(&name).map(|_| read().map_err(|it| it.at(place()))).transpose()?;
            levels.push(Level { value: value.clone(), options });
        }
        self.factors.push(Factor { name, values });
        self.levels.push(levels);
        Ok(())
    }

    pub(crate) fn trials(&self) -> usize {
        self.trials.map_or(DEFAULT_TRIALS, |trials| trials.get() as usize)
    }

    pub(crate) fn concurrency(&self) -> Option<usize> {
        self.concurrency.map(|number| number.get() as usize)
    }

    pub(crate) fn check_concurrency(&self, placement: Placement) -> Result<()> {
        let open_files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        let most =
            open_files.map_or(usize::MAX, |it| it as usize / 1024 * MOST_AT_ONCE).max(MOST_AT_ONCE);
        let (most, help) = match placement {
            Placement::Workers { most_at_once } => {
                (most_at_once, "for more, split the cases over several files")
            }
            Placement::Local => (most, "for more, raise the limit on open files with `ulimit -n`"),
        };
        match self.concurrency() {
            Some(wanted) if wanted > most => {
                Err(Error::bad_input(format!("the concurrency can be at most {most}"))
                    .at(self.file.place(&["concurrency"]))
                    .help(help))
            }
            _ => Ok(()),
        }
    }

    /// Each factor's level in the baseline: the file's, or else the pinned one, or else its first.
    pub(crate) fn baseline(&self, pin: Option<&Pin>) -> Result<Vec<usize>> {
        let find = |factor: &Factor, wanted: &Value| {
            factor.values.iter().position(|it| same(&factor.name, it, wanted))
        };
        let Some(baseline) = &self.baseline else {
            let pinned = |factor: &Factor| find(factor, pin?.factors.get(&factor.name)?);
            return Ok(self.factors.iter().map(|factor| pinned(factor).unwrap_or(0)).collect());
        };
        let mut levels = vec![0; self.factors.len()];
        for (name, wanted) in baseline {
            let bad = |message: String| {
                Error::bad_input(message).at(self.file.place(&["baseline", name]))
            };
            let Some(index) = self.factors.iter().position(|factor| factor.name == *name) else {
                return Err(bad(format!("the baseline sets {name}, which is not under [factors]")));
            };
            levels[index] = find(&self.factors[index], wanted).ok_or_else(|| {
                let values: Vec<String> = self.factors[index].values.iter().map(label).collect();
                bad(format!("{name} is never {wanted}"))
                    .help(format!("use one of {:.200}", values.join(", ")))
            })?;
        }
        Ok(levels)
    }
}

fn json(value: &toml::Value) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// A file that two patterns match is one case.
fn find_cases(file: &SettingsFile, patterns: &[String]) -> Result<Vec<CaseFile>> {
    let (folder, mut cases, mut seen) = (file.folder(), Vec::new(), HashSet::new());
    let itself = file.path().canonicalize().ok();
    for (index, pattern) in patterns.iter().enumerate() {
        let bad = |message: String| {
            Error::bad_input(message).at(file.place(&["cases", &index.to_string()]))
        };
        let mut paths = vec![folder.join(pattern)];
        if !paths[0].is_file() {
            let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
            let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
            let found = glob::glob_with(&whole.to_string_lossy(), options)
                .map_err(|error| bad(format!("{pattern:?} is not a pattern: {}", error.msg)))?;
            paths = found.collect::<Result<_, _>>().map_err(|error| bad(error.to_string()))?;
            paths.retain(|it| {
                it.is_file() && !it.ends_with("veri.toml") && it.canonicalize().ok() != itself
            });
        }
        if paths.is_empty() {
            return Err(
                bad(format!("{pattern:?} matches no file")).help("paths are relative to this file")
            );
        }
        for path in paths.into_iter().filter(|path| seen.insert(path.canonicalize().ok())) {
            let id = path.strip_prefix(folder).unwrap_or(&path).display().to_string();
            cases.push(CaseFile { id, path });
        }
    }
    if cases.is_empty() {
        return Err(Error::bad_input("there are no cases").at(file.place(&["cases"])));
    }
    Ok(cases)
}
