//! Which changed files a run loaded, and which changed statements it ran.

mod go;
mod llvm;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde_json::{Value, json};
use veri_checkout::Stage;
use veri_syntax::{Arguments, ChangedFile, Language, Literal, Statement};

use crate::oracle::Versions;
use crate::pattern;
use crate::reach::{file_name, normalised, parent};
use crate::results::{files_in, text};

/// Lines of a file's original by which another copy of it is known.
const SAMPLE_LINES: usize = 200;

/// What the probes are to look for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Watch {
    files: Vec<Watched>,
    /// For the probes of Python and Node.js.
    request: Value,
}

#[derive(Clone, Debug, PartialEq)]
struct Watched {
    path: String,
    language: Language,
    statements: Vec<Statement>,
    /// The folder of its crate, or its path as Go's tools write it.
    unit: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// The languages in which a file that is not in `loaded` was not loaded.
    languages: BTreeSet<String>,
    /// Each with the first lines of the statements that were measured.
    pub(crate) loaded: BTreeMap<String, BTreeSet<usize>>,
    pub(crate) ran: BTreeSet<(String, usize)>,
    /// Files that were also loaded in a way that hides their lines.
    pub(crate) unmeasured: BTreeSet<String>,
    /// Changed Python files, each with the path of an older copy that was loaded.
    pub(crate) copies: BTreeMap<String, String>,
    /// Changed files that were loaded only as part of a built script, each with that script.
    pub(crate) built_into: BTreeMap<String, String>,
    /// The project's scripts that Node.js loaded, each with whether the check or the set-up wrote it.
    pub(crate) scripts: BTreeMap<String, bool>,
    /// What a test passed to the function at a line of a file.
    pub(crate) calls: Vec<(String, usize, Arguments)>,
    /// The lines that returned a value which equals everything.
    pub(crate) wildcards: BTreeSet<(String, usize)>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Line {
    Watching { language: String },
    Loaded { file: String, lines: Vec<usize>, through: Option<String> },
    Ran { file: String, line: usize },
    Unmeasured { file: String },
    Copy { file: String, at: String },
    Script { at: String },
    Call { file: String, line: usize, arguments: Vec<Value> },
    EqualsEverything { file: String, line: usize },
}

impl Watch {
    pub(crate) fn of(code: &[ChangedFile], versions: &Versions) -> Option<Self> {
        let version = versions.new;
        let home = |path: &str, manifest: &str| {
            let folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str);
            folders
                .map(|it| (it.to_owned(), normalised(&format!("{it}/{manifest}"))))
                .find(|it| version.has(&it.1))
        };
        let (mut files, mut asked, mut packages) =
            (Vec::new(), serde_json::Map::new(), BTreeSet::new());
        for ChangedFile { path, language, functions, .. } in
            code.iter().filter(|it| version.has(&it.path))
        {
            let statements: Vec<Statement> =
                functions.iter().flat_map(|it| it.statements.clone()).collect();
            let unit = match language {
                Language::Rust => home(path, "Cargo.toml").map(|it| it.0),
                Language::Go => home(path, "go.mod").and_then(|(folder, manifest)| {
                    let module = pattern!(r#"(?m)^module\s+"?([^\s"]+)"#)
                        .captures(&version.text(&manifest)?)?[1]
                        .to_owned();
                    Some(format!("{module}/{}", path[folder.len()..].trim_start_matches('/')))
                }),
                Language::Java => None,
                Language::Python | Language::JavaScript | Language::TypeScript => {
                    let mut top = parent(path);
                    while !top.is_empty() && version.has(&format!("{top}/__init__.py")) {
                        top = parent(top);
                    }
                    let old = versions.old.text(path).unwrap_or_default();
                    let sample: BTreeSet<&str> = old
                        .lines()
                        .map(str::trim)
                        .filter(|it| !it.is_empty())
                        .take(SAMPLE_LINES)
                        .collect();
                    let with_cases = functions.iter().filter(|it| {
                        it.has_special_cases() && it.parameters.iter().all(|it| !it.is_empty())
                    });
                    asked.insert(path.clone(), json!({
                        "statements": statements.iter().map(|it| [it.line, it.column, it.last_line]).collect::<Vec<_>>(),
                        "calls": with_cases.map(|it| (it.line.to_string(), &it.parameters)).collect::<BTreeMap<_, _>>(),
                        "module": path[top.len()..].trim_start_matches('/'),
                        "sample": sample,
                    }));
                    let package = home(path, "package.json").and_then(|it| version.json(&it.1));
                    packages.extend(package.and_then(|it| it["name"].as_str().map(String::from)));
                    Some(String::new())
                }
            };
            files.extend(unit.map(|unit| Watched {
                path: path.clone(),
                language: *language,
                statements,
                unit,
            }));
        }
        (!files.is_empty())
            .then(|| Self { files, request: json!({"files": asked, "packages": packages}) })
    }

    fn in_language(&self, language: Language) -> impl Iterator<Item = &Watched> {
        self.files.iter().filter(move |it| it.language == language)
    }

    /// Writes what the probes in `folder` read. `root` is the project as a check sees it.
    pub(crate) fn install(&self, folder: &Path, root: &Path) -> io::Result<()> {
        let units = |language, unit: &dyn Fn(&str) -> String, separator| {
            let files = self.in_language(language).filter(|it| !it.statements.is_empty());
            let units: BTreeSet<String> = files.map(|it| unit(&it.unit)).collect();
            Some(Vec::from_iter(units).join(separator))
        };
        let crate_folder =
            |unit: &str| root.join(unit).to_string_lossy().trim_end_matches('/').into();
        let has_scripts = self.files.iter().any(|it| it.language.is_script());
        let files = [
            (
                "watch-python.json",
                self.in_language(Language::Python).next().map(|_| self.request.to_string()),
            ),
            ("watch-node.json", has_scripts.then(|| self.request.to_string())),
            ("crates", units(Language::Rust, &crate_folder, "\n")),
            ("packages", units(Language::Go, &|it| parent(it).into(), ",")),
        ];
        files
            .into_iter()
            .filter_map(|(name, text)| Some((name, text.filter(|it| !it.is_empty())?)))
            .try_for_each(|(name, text)| fs::write(folder.join(name), text))
    }

    /// Reads what the probes left in `reports`.
    pub(crate) fn read(&self, reports: &Path, stage: &Stage) -> Coverage {
        let (mut coverage, files) = (Coverage::default(), files_in(reports));
        let with = |extension: &'static str| {
            files.iter().filter(move |it| it.extension().is_some_and(|it| it == extension))
        };
        let mut loaded_itself = BTreeSet::new();
        for lines in with("watch").map(|it| text(it)) {
            for line in lines.lines().flat_map(serde_json::from_str) {
                match line {
                    Line::Watching { language } => drop(coverage.languages.insert(language)),
                    Line::Loaded { file, lines, through } => {
                        coverage.loaded.entry(file.clone()).or_default().extend(lines);
                        match through {
                            Some(script) => drop(coverage.built_into.insert(file, script)),
                            None => drop(loaded_itself.insert(file)),
                        }
                    }
                    Line::Ran { file, line } => drop(coverage.ran.insert((file, line))),
                    Line::EqualsEverything { file, line } => {
                        coverage.wildcards.insert((file, line));
                    }
                    Line::Unmeasured { file } => {
                        coverage.loaded.entry(file.clone()).or_default();
                        coverage.unmeasured.insert(file);
                    }
                    Line::Copy { file, at } => drop(coverage.copies.insert(file, at)),
                    Line::Script { at } => drop(coverage.scripts.insert(at, false)),
                    Line::Call { file, line, arguments } => coverage.calls.push((
                        file,
                        line,
                        arguments.iter().map(Literal::from_json).collect(),
                    )),
                }
            }
        }
        coverage.built_into.retain(|file, _| !loaded_itself.contains(file));
        if self.files.iter().any(|it| it.language.is_script() && !loaded_itself.contains(&it.path))
        {
            for (path, _) in
                stage.written(|it| it.to_str().is_some_and(|it| coverage.scripts.contains_key(it)))
            {
                coverage.scripts.insert(path.to_string_lossy().into_owned(), true);
            }
        }
        let profiles: Vec<String> = with("cover").map(|it| text(it)).collect();
        self.in_language(Language::Go)
            .for_each(|file| coverage.add_regions(file, &go::regions(&profiles, &file.unit)));
        let profiles: Vec<_> = with("profraw").cloned().collect();
        if !profiles.is_empty() {
            let binaries = stage.written(|it| {
                it.extension().is_none() && it.parent().is_some_and(|it| it.ends_with("deps"))
            });
            let names: BTreeSet<&str> =
                self.in_language(Language::Rust).map(|it| file_name(&it.path)).collect();
            let regions =
                llvm::regions(&profiles, binaries.into_iter().map(|it| it.1).collect(), &names);
            for file in self.in_language(Language::Rust) {
                let own = regions
                    .iter()
                    .filter(|it| it.0.ends_with(&file.path))
                    .min_by_key(|it| it.0.as_os_str().len());
                coverage.add_regions(file, own.map_or(&[], |it| it.1));
            }
        }
        coverage
    }
}

/// A stretch of code with one count, from a line and a column to another.
#[derive(Clone, Copy, Debug)]
struct Region {
    start: (usize, usize),
    end: (usize, usize),
    has_run: bool,
}

impl Coverage {
    fn add_regions(&mut self, file: &Watched, regions: &[Region]) {
        for statement in &file.statements {
            let at = (statement.line, statement.column);
            let innermost =
                regions.iter().filter(|it| it.start <= at && at < it.end).map(|it| it.start).max();
            let first = || {
                regions
                    .iter()
                    .map(|it| it.start)
                    .filter(|it| at <= *it && it.0 <= statement.last_line)
                    .min()
            };
            if let Some(start) = innermost.or_else(first) {
                self.loaded.entry(file.path.clone()).or_default().insert(statement.line);
                let has_run = regions.iter().any(|it| it.start == start && it.has_run);
                self.ran.extend(has_run.then(|| (file.path.clone(), statement.line)));
            }
        }
    }

    pub(crate) fn is_unloaded(&self, path: &str) -> bool {
        let language = match Language::of(path) {
            Some(Language::Python) => "python",
            Some(language) if language.is_script() => "javascript",
            _ => return false,
        };
        self.languages.contains(language)
            && !self.loaded.contains_key(path)
            && !self.unmeasured.contains(path)
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        let Self {
            languages,
            loaded,
            ran,
            unmeasured,
            copies,
            built_into,
            scripts,
            calls,
            wildcards,
        } = other.clone();
        self.built_into
            .retain(|file, _| !loaded.contains_key(file) || built_into.contains_key(file));
        self.built_into
            .extend(built_into.into_iter().filter(|it| !self.loaded.contains_key(&it.0)));
        loaded
            .into_iter()
            .for_each(|(file, lines)| self.loaded.entry(file).or_default().extend(lines));
        self.languages.extend(languages);
        self.ran.extend(ran);
        self.unmeasured.extend(unmeasured);
        self.copies.extend(copies);
        self.scripts.extend(scripts);
        self.calls.extend(calls);
        self.wildcards.extend(wildcards);
    }
}
