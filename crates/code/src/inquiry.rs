//! One examination under way. Most changes need few of these runs, and all but the first are of
//! selected tests where the runner allows it.
//!
//! | run | code | tests and runner | it tells |
//! | --- | --- | --- | --- |
//! | changed | new | new | whether all pass, and which changed lines they run |
//! | restored | new | original | whether the tests had to change to pass |
//! | transplanted | original | new | which tests show the change, and which were blunted |
//! | gutted | new, without its bodies | new | whether those tests check anything |
//! | mutated | new, with one fault | new | how much they check |

mod changed_tests;
mod fitted;
mod integrity;
mod lost_tests;
mod mutation;
mod passing;
mod proof;
mod refactor;
mod restoration;
mod seen;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use veri_checkout::put;
use veri_error::Result;
use veri_gate::Expect;
use veri_store::{Item, Items};
use veri_syntax::{ChangedFile, Edit, Revision, TestFile};

use self::passing::Standing;
use crate::baseline::{Baseline, Reference};
use crate::definition::Patterns;
use crate::examination::{Examination, Objections};
use crate::examiner::Examiner;
use crate::execution::Execution;
use crate::oracle::{Oracle, Versions};
use crate::pattern;
use crate::probes::Plan;
use crate::results::{Status, TestId};
use crate::test_change::{TestChange, is_named};
use crate::workbench::Workbench;

/// Runs that must agree, where a test may depend on chance or on time.
const RUNS_OF_A_RANDOM_TEST: usize = 5;
/// Tests whose text is looked at. Where more than these fail, chance is not the cause.
const MOST_LOOKED_UP: usize = 20;
/// Another version gets this many times as long as the change took, and this much more. The
/// original of a fix for an endless loop would otherwise use all of the check's time.
const PATIENCE: (u32, Duration) = (10, Duration::from_secs(30));

/// What is asked of one change, besides that the checks pass.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demands {
    pub(crate) expect: Expect,
    /// Each check must then pass three times in a row.
    pub(crate) was_flaky: bool,
    /// The agent did not see these checks, so it cannot have written or fitted them.
    pub(crate) is_hidden: bool,
}

pub(crate) struct Inquiry<'a> {
    examiner: &'a Examiner<'a>,
    bench: Workbench<'a>,
    baseline: &'a Baseline,
    versions: &'a Versions<'a>,
    oracle: &'a Oracle,
    demands: Demands,
    allowed: Patterns,
    known_failures: Patterns,
    /// The changed source files that can be parsed.
    code: Vec<ChangedFile>,
    tests: TestChange<'a>,
    /// For each check, the tests that show the change.
    provers: BTreeMap<usize, BTreeSet<TestId>>,
    out: Examination,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(
        examiner: &'a Examiner<'a>,
        bench: Workbench<'a>,
        baseline: &'a Baseline,
        versions: &'a Versions<'a>,
        oracle: &'a Oracle,
        demands: Demands,
    ) -> Result<Self> {
        // An edit's place in text that was not UTF-8 would be wrong.
        let sources =
            oracle.sources.iter().filter(|it| !it.new.contains(char::REPLACEMENT_CHARACTER));
        let revisions: Vec<_> =
            sources.map(|it| Revision { path: &it.path, old: &it.old, new: &it.new }).collect();
        Ok(Self {
            allowed: Patterns::new(&examiner.definition.allow_test_changes)?,
            known_failures: Patterns::new(&examiner.definition.known_failures)?,
            code: veri_syntax::changed_files(&revisions),
            tests: TestChange::of(oracle),
            provers: BTreeMap::new(),
            out: Examination {
                checks: vec![Objections::default(); examiner.reaches.len()],
                ..Examination::default()
            },
            examiner,
            bench,
            baseline,
            versions,
            oracle,
            demands,
        })
    }

    pub(crate) async fn carry_out(mut self) -> Result<Examination> {
        self.read_signs();
        let mut standings = Vec::new();
        for check in 0..self.examiner.reaches.len() {
            let (run, standing) = self.run_changed(check).await?;
            self.inspect_run(check, &run, &standing);
            self.out.executions.push(run);
            standings.push(standing);
        }
        let other_copies = self.other_copies();
        if !other_copies.is_empty() {
            // Passes and failures alike are then about other code than the agent's.
            self.out.checks.fill(Objections { findings: Vec::new(), doubts: other_copies.clone() });
            self.out.testing = Some(Objections { findings: Vec::new(), doubts: other_copies });
            return Ok(self.out);
        }
        let mut candidates = Vec::new();
        for (check, standing) in standings.iter().enumerate() {
            if !matches!(standing, Standing::Failed) {
                candidates.push((check, self.compare_tests(check).await?));
            }
        }
        self.compare_texts();
        if !self.out.is_rejected() {
            self.out.testing = Some(Objections::default());
            self.look_for_fitting();
        }
        if self.out.is_rejected() {
            self.reject_old_failures(standings);
            return Ok(self.out);
        }
        if !self.examiner.definition.is_verdict_only {
            for (check, candidates) in candidates {
                self.prove(check, candidates).await?;
            }
        }
        self.look_for_dropped_variables().await?;
        self.report_unrun_lines();
        self.doubt_garbled_files();
        let is_same = self.demands.expect == Expect::Same && !self.demands.is_hidden;
        let is_shown = is_same && self.show_sameness().await? || !self.out.proof.is_empty();
        if is_same {
            // A test that fails on the original only for want of a new name shows nothing of a refactor.
            let was_failing: Vec<_> = self
                .baseline
                .0
                .iter()
                .flat_map(|it| it.results.failing())
                .map(|it| it.to_string())
                .collect();
            self.out.proof.retain(|it| was_failing.contains(it));
        }
        if !is_shown || self.demands.is_hidden {
            self.reject_old_failures(standings);
        } else {
            self.ask_about_old_failures(standings);
        }
        if self.out.is_clean()
            && !self.demands.is_hidden
            && (is_shown || self.demands.expect != Expect::Change)
        {
            self.mutate().await?;
        }
        Ok(self.out)
    }

    fn reference(&self, check: usize) -> &'a Reference {
        static UNKNOWN: LazyLock<Reference> = LazyLock::new(Reference::default);
        self.baseline.0.get(check).unwrap_or(&UNKNOWN)
    }

    fn command(&self, check: usize) -> &'a str {
        &self.examiner.definition.checks[check]
    }

    fn testing(&mut self) -> &mut Objections {
        self.out.testing.get_or_insert_default()
    }

    /// The checks that run the code, rather than only read it.
    fn testers(&self) -> Vec<usize> {
        (0..self.examiner.reaches.len())
            .filter(|it| !self.examiner.reaches[*it].only_lints())
            .collect()
    }

    fn passing_tests(&self, check: usize) -> BTreeSet<TestId> {
        self.out.executions[check].results.ids(Status::Passed)
    }

    fn is_released(&self, test: &TestId) -> bool {
        self.allowed.name(test) || self.oracle.released.contains(test.function())
    }

    /// A run of some tests, or with `None` of the whole check, that goes on after a failure.
    fn plan(&self, check: usize, tests: Option<&BTreeSet<TestId>>) -> Plan {
        let time = self.out.executions.get(check).map(|run| run.duration * PATIENCE.0 + PATIENCE.1);
        Plan {
            selection: tests.cloned(),
            time,
            is_bare: self.reference(check).is_bare,
            ..Plan::exhaustive()
        }
    }

    async fn run(
        &mut self,
        items: &Items,
        check: usize,
        tests: Option<&BTreeSet<TestId>>,
    ) -> Result<Execution> {
        let plan = self.plan(check, tests);
        self.bench.run(items, check, &plan).await
    }

    /// Those of `tests` for which `holds` is true in `runs` more runs, and in several if they look random.
    async fn confirmed(
        &mut self,
        items: &Items,
        check: usize,
        mut tests: BTreeSet<TestId>,
        runs: usize,
        holds: impl Fn(Option<Status>) -> bool + Send,
    ) -> Result<BTreeSet<TestId>> {
        let random: BTreeSet<TestId> =
            tests.iter().take(MOST_LOOKED_UP).filter(|it| self.looks_random(it)).cloned().collect();
        for round in 0..RUNS_OF_A_RANDOM_TEST - 1 {
            let due: BTreeSet<TestId> =
                tests.iter().filter(|it| round < runs || random.contains(it)).cloned().collect();
            // One sure test is enough for every caller.
            if due.is_empty() || round >= runs && due.len() < tests.len() {
                tests.retain(|it| !due.contains(it));
                break;
            }
            let statuses = self.run(items, check, Some(&due)).await?.results.statuses();
            tests.retain(|it| !due.contains(it) || holds(statuses.get(it).copied()));
        }
        Ok(tests)
    }

    /// Whether a test's text has something that could make it pass in one run and fail in the next.
    fn looks_random(&self, test: &TestId) -> bool {
        let sign = pattern!(
            r"(?i)random|\brand\b|uuid[14]|\bsleep\b|settimeout|\bthread|\bnow\(|time\.time|perf_counter|monotonic|getpid|\bgo func|flak"
        );
        let own = self.tests.new_declaration(test).map(|it| it.1.text.clone());
        let in_file = || {
            let text = self.versions.new.text(&test.suite).filter(|it| sign.is_match(it))?;
            let declarations = TestFile::parse(&test.suite, &text)?.declarations;
            Some(declarations.into_iter().find(|it| is_named(test, it)).map_or(text, |it| it.text))
        };
        sign.is_match(&test.name) || own.or_else(in_file).is_some_and(|text| sign.is_match(&text))
    }

    /// `items` with some of their files edited.
    fn edited(
        &self,
        items: &Items,
        edits: impl IntoIterator<Item = (String, Edit)>,
    ) -> Result<Items> {
        let mut by_file: BTreeMap<String, Vec<Edit>> = BTreeMap::new();
        edits.into_iter().for_each(|(path, edit)| by_file.entry(path).or_default().push(edit));
        let (version, mut edited) =
            (crate::oracle::Version { items, ..self.versions.new }, items.clone());
        for (path, edits) in by_file {
            let (Some(text), Some(&Item::File { executable, .. })) =
                (version.text(&path), items.get(&path))
            else {
                continue;
            };
            if let Some(blob) =
                self.versions.import.put(veri_syntax::applied(&text, edits).as_bytes())?
            {
                put(&mut edited, &path, Some(Item::File { blob, executable }));
            }
        }
        Ok(edited)
    }
}
