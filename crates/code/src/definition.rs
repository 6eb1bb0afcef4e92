use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use veri_error::{Error, Result};

use crate::results::TestId;
use crate::setup::Setup;

/// The default limit on one run of one check: ample for most suites, and an end to one that hangs.
pub(crate) const CHECK_TIME: Duration = Duration::from_secs(10 * 60);

/// The default time for mutants: enough for the usual few changed lines, and little beside an agent's turn.
pub(crate) const MUTATION_TIME: Duration = Duration::from_secs(10);

/// What one `tests` verifier demands. It is fixed before an agent starts.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// Shell commands, run in this order from the project's root.
    pub(crate) checks: Vec<String>,
    /// Patterns of paths that must not change.
    pub(crate) protect: Vec<String>,
    /// Patterns of paths, and of tests' names, that may change.
    pub(crate) allow_test_changes: Vec<String>,
    pub(crate) time: Duration,
    pub(crate) network: bool,
    /// Shell commands that get the network, and run before the checks on each version.
    pub(crate) setup: Vec<String>,
    /// Patterns of tests that may go on failing.
    pub(crate) known_failures: Vec<String>,
    pub(crate) mutation_time: Duration,
    /// The share of mutants that the tests must notice.
    pub(crate) min_mutation_score: Option<f64>,
    /// Only the verdict is wanted. The runs that look for proof, or explain a failure, are left out.
    pub(crate) is_verdict_only: bool,
}

impl Definition {
    pub(crate) fn setup(&self) -> Option<Setup> {
        (!self.setup.is_empty()).then(|| Setup {
            commands: self.setup.clone(),
            time: self.time,
            allowed: self.allow_test_changes.clone(),
        })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.checks.is_empty() {
            let help = "pass --check \"COMMAND\", or run `veri init` to write veri.toml";
            return Err(Error::bad_input("no check is named").help(help));
        }
        if self.checks.iter().any(|check| check.trim().is_empty() || check.contains('\0')) {
            return Err(Error::bad_input("a check is empty")
                .help("give a shell command, such as \"pytest -q\""));
        }
        [&self.protect, &self.allow_test_changes, &self.known_failures]
            .into_iter()
            .try_for_each(|it| Patterns::new(it).map(drop))
    }
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder's covers all in it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Patterns {
    paths: GlobSet,
    names: Vec<regex::Regex>,
}

impl Patterns {
    pub(crate) fn new(patterns: &[String]) -> Result<Self> {
        let bad = |cause: &dyn std::fmt::Display| {
            Error::bad_input(format!("a pattern cannot be used: {cause}"))
                .help("give a path within the project, such as \"tests/data\" or \"*.snap\"")
        };
        let (mut paths, mut names) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let plain = pattern.trim_end_matches('/');
            let anchored = plain.trim_start_matches("./").trim_start_matches('/');
            if anchored.is_empty() || anchored.split('/').any(|part| part == "..") {
                return Err(bad(&format!("{pattern:?} names nothing in the project")));
            }
            let start = if plain.contains('/') { "" } else { "**/" };
            // A name such as `app/[id]` means itself too.
            for text in [anchored.to_owned(), globset::escape(anchored)] {
                for end in ["", "/**"] {
                    let glob = GlobBuilder::new(&format!("{start}{text}{end}"))
                        .literal_separator(true)
                        .build();
                    paths
                        .add(glob.map_err(|error| bad(&format!("{pattern:?}: {}", error.kind())))?);
                }
            }
            let name = regex::escape(pattern).replace(r"\*", ".*");
            let whole = format!(r"(^|::|\.| > ){name}($|::|\.| > |\[|/)");
            names.push(regex::Regex::new(&whole).map_err(|error| bad(&error))?);
        }
        Ok(Self { paths: paths.build().map_err(|error| bad(&error))?, names })
    }

    pub(crate) fn cover(&self, path: &str) -> bool {
        self.paths.is_match(path)
    }

    pub(crate) fn name(&self, test: &TestId) -> bool {
        let whole = format!("{}::{}", test.suite, test.name);
        self.cover(&test.suite) || self.names.iter().any(|name| name.is_match(&whole))
    }

    /// Whether one of them is the last part of a test's name.
    pub(crate) fn name_function(&self, function: &str) -> bool {
        self.names.iter().any(|name| {
            name.is_match(function) || name.as_str().contains(&format!("::{function}($"))
        })
    }
}
