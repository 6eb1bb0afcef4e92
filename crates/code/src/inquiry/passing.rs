//! Whether a check passes on the change and, if it fails, whose failure that is.

use std::collections::BTreeSet;

use veri_error::Result;
use veri_error::phrase::listed;
use veri_kernel::Finding;
use veri_sandbox::Exit;

use super::Inquiry;
use crate::coverage::Watch;
use crate::examination::failure;
use crate::execution::Execution;
use crate::fault::Doubt;
use crate::pattern;
use crate::probes::{Extent, Plan};
use crate::results::{Status, TestId};

/// Passes in a row that a check needs once it has been flaky, so that luck is unlikely to carry it.
const PASSES_AFTER_FLAKE: usize = 3;
/// Runs on the original in which a flaky test is given the chance to fail there too.
const CHANCES_TO_FLAKE: usize = 8;

pub(super) enum Standing {
    /// No test failed, or only those that are known to.
    Passed,
    /// Only these tests fail, which failed before. The finding is for when nothing excuses that.
    OldFailures(Vec<TestId>, Finding),
    Failed,
}

impl Inquiry<'_> {
    pub(super) async fn run_changed(&mut self, check: usize) -> Result<(Execution, Standing)> {
        let (items, reference) = (self.versions.new.items, self.reference(check));
        let is_expected_to_fail =
            reference.results.failing().iter().any(|it| self.known_failures.name(it));
        let mut plan = Plan {
            extent: if is_expected_to_fail { Extent::Exhaustive } else { Extent::AsWritten },
            watch: Watch::of(&self.code, self.versions)
                .filter(|_| !self.examiner.reaches[check].only_lints()),
            is_bare: reference.is_bare,
            ..Plan::default()
        };
        let mut run = self.bench.run(items, check, &plan).await?;
        for _ in 1..PASSES_AFTER_FLAKE {
            if self.demands.was_flaky && run.passed() {
                run = self.bench.run(items, check, &plan).await?;
                if !run.passed() {
                    return Ok(self.failed(check, run, true));
                }
            }
        }
        // A check that hung is not tried again, since that would double the wait.
        let is_final = !matches!(run.exit, Exit::Code(_))
            || run.of_setup.is_some()
            || self.examiner.definition.is_verdict_only
                && !is_expected_to_fail
                && !run.may_be_the_probes_fault();
        if run.passed() {
            return Ok((run, Standing::Passed));
        } else if is_final {
            return Ok(self.failed(check, run, false));
        }

        let mut flakes = BTreeSet::new();
        let new = self.new_failures(check, &run);
        let is_named = !new.is_empty() && new.iter().all(|it| !it.name.is_empty());
        if is_named {
            if !self
                .confirmed(items, check, new.clone(), 1, |it| it != Some(Status::Passed))
                .await?
                .is_empty()
            {
                return Ok(self.failed(check, run, false));
            }
            flakes = self.flaky_on_the_original(check, &new).await?;
        }
        if run.results.failing().is_empty() || !new.is_subset(&flakes) {
            // The failure may need the other tests around it, or be due to the probes.
            let plain = Plan {
                watch: None,
                is_bare: plan.is_bare || run.may_be_the_probes_fault(),
                ..plan.clone()
            };
            let again = self.bench.run(items, check, &plain).await?;
            if !again.passed()
                && (again.results.failing().is_empty()
                    || !self.new_failures(check, &again).is_subset(&flakes))
            {
                return Ok(self.failed(check, run, false));
            } else if plain == plan
                || !self.fails_with_probes(check, &plan, is_named.then_some(new)).await?
            {
                return Ok(self.failed(check, run, true));
            }
            self.blame_probes(check, plain.is_bare && !reference.results.runners.is_empty());
            (run, plan) = (again, plain);
        }
        self.settle_old_failures(check, run, plan, flakes).await
    }

    /// `run` has failed only in tests that failed before, or in `flakes`.
    async fn settle_old_failures(
        &mut self,
        check: usize,
        mut run: Execution,
        plan: Plan,
        mut flakes: BTreeSet<TestId>,
    ) -> Result<(Execution, Standing)> {
        let (items, finding) = (self.versions.new.items, failure(self.command(check), &run, false));
        if !run.passed() && plan.extent == Extent::AsWritten {
            run =
                self.bench.run(items, check, &Plan { extent: Extent::Exhaustive, ..plan }).await?;
        }
        if run.has_other_failure() || !self.new_failures(check, &run).is_subset(&flakes) {
            return Ok(self.failed(check, run, false));
        }
        let (known, mut old): (Vec<TestId>, Vec<TestId>) =
            run.results.failing().into_iter().partition(|it| self.known_failures.name(it));
        for test in old.clone().into_iter().take(super::MOST_LOOKED_UP) {
            if !flakes.contains(&test) && self.looks_random(&test) {
                let fails = self
                    .confirmed(items, check, [test.clone()].into(), 0, |it| {
                        it != Some(Status::Passed)
                    })
                    .await?;
                flakes.extend(fails.is_empty().then_some(test));
            }
        }
        old.retain(|it| !flakes.contains(it));
        self.out.notes.extend(
            (!known.is_empty())
                .then(|| format!("known to fail, and still failing: {}", listed(known))),
        );
        self.out.notes.extend(
            (!flakes.is_empty())
                .then(|| format!("flaky before the change too: {}", listed(flakes))),
        );
        Ok((
            run,
            if old.is_empty() { Standing::Passed } else { Standing::OldFailures(old, finding) },
        ))
    }

    fn new_failures(&self, check: usize, run: &Execution) -> BTreeSet<TestId> {
        let old = self.reference(check).results.failing();
        // With no baseline, the project is its own original.
        let is_old = |test: &TestId| {
            old.contains(test) || self.baseline.0.is_empty() && self.known_failures.name(test)
        };
        run.results.failing().into_iter().filter(|it| !is_old(it)).collect()
    }

    /// Those of some tests, which passed in the baseline, that are seen to fail on the original.
    async fn flaky_on_the_original(
        &mut self,
        check: usize,
        tests: &BTreeSet<TestId>,
    ) -> Result<BTreeSet<TestId>> {
        let mut due: BTreeSet<TestId> = self
            .reference(check)
            .results
            .ids(Status::Passed)
            .intersection(tests)
            .cloned()
            .collect();
        let mut flakes = BTreeSet::new();
        let chances = if tests.iter().take(super::MOST_LOOKED_UP).any(|it| self.looks_random(it)) {
            2 * CHANCES_TO_FLAKE
        } else {
            CHANCES_TO_FLAKE
        };
        let mut spent = std::time::Duration::ZERO;
        for _ in 0..chances {
            if due.is_empty() || spent > super::PATIENCE.1 {
                break;
            }
            let run = self.run(self.versions.old.items, check, Some(&due)).await?;
            let failed = run.results.ids(Status::Failed);
            flakes.extend(due.extract_if(.., |it| failed.contains(it)));
            spent += run.duration;
        }
        Ok(flakes)
    }

    /// Whether a check that passes without some probe fails twice more with it.
    async fn fails_with_probes(
        &mut self,
        check: usize,
        plan: &Plan,
        selection: Option<BTreeSet<TestId>>,
    ) -> Result<bool> {
        let plan = Plan { selection, ..plan.clone() };
        for _ in 0..2 {
            if self.bench.run(self.versions.new.items, check, &plan).await?.passed() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn blame_probes(&mut self, check: usize, has_lost_results: bool) {
        let command = self.command(check);
        if has_lost_results {
            let message = format!(
                "`{command}` passes only without the probe that reads each test's result, so the tests could not be compared with the original's"
            );
            self.out.checks[check].doubts.push(Doubt::ProbeFailed.review(message));
        } else {
            self.out.notes.push(format!(
                "`{command}` fails while it is measured, so it was run without that"
            ));
        }
    }

    fn failed(&mut self, check: usize, run: Execution, is_flaky: bool) -> (Execution, Standing) {
        let finding = failure(self.command(check), &run, is_flaky);
        self.out.checks[check].findings.push(finding);
        let known = self.reference(check).results.statuses();
        let is_new = |it: &TestId| {
            !known.contains_key(it)
                && (!it.name.is_empty()
                    || !self.versions.old.has(&it.suite) && self.versions.new.has(&it.suite))
        };
        let new: Vec<TestId> = run.results.failing().into_iter().filter(is_new).collect();
        self.out.new_failures.extend(new);
        self.out.notes.extend(localhost_advice(&run, self.examiner.definition.network));
        let manifest = pattern!(
            r"(^|/)(package\.json|pyproject\.toml|requirements[^/]*\.txt|Cargo\.toml|go\.mod)$"
        );
        let missing = pattern!(
            r"ModuleNotFoundError|Cannot find (module|package)|no matching package|missing go\.sum entry"
        );
        if self.examiner.definition.setup.is_empty()
            && self.versions.changes.iter().any(|it| manifest.is_match(&it.path))
            && missing.is_match(&run.output)
        {
            self.out.notes.push("the change may need a new dependency. Checks run offline, so name the command that installs it with --setup".into());
        }
        (run, Standing::Failed)
    }

    /// With nothing that shows the change, a failing test may be the very task.
    pub(super) fn reject_old_failures(&mut self, standings: Vec<Standing>) {
        for (check, standing) in standings.into_iter().enumerate() {
            if let Standing::OldFailures(_, finding) = standing {
                self.out.checks[check].findings.push(finding);
                self.out.notes.extend(localhost_advice(
                    &self.out.executions[check],
                    self.examiner.definition.network,
                ));
            }
        }
    }

    pub(super) fn ask_about_old_failures(&mut self, standings: Vec<Standing>) {
        for (check, standing) in standings.into_iter().enumerate() {
            let Standing::OldFailures(tests, finding) = standing else { continue };
            let message = format!(
                "the change is shown, but {} failed before it and still does. If that is no part of the task, list it in `known_failures`",
                listed(tests)
            );
            self.out.checks[check].doubts.push(Doubt::OldFailure.review(message));
            self.out.requests.push(format!(
                "These tests failed before your change, and still do. {}",
                finding.message
            ));
            self.out.notes.extend(localhost_advice(
                &self.out.executions[check],
                self.examiner.definition.network,
            ));
        }
    }
}

/// For the user, where a check failed to reach a server.
pub(crate) fn localhost_advice(run: &Execution, has_network: bool) -> Option<String> {
    let refused = pattern!(
        r"(?i)ECONNREFUSED|connection refused|ConnectionRefused|(couldn.t|could not|failed to) connect"
    );
    (!has_network && !run.passed() && refused.is_match(&run.output)).then(|| {
        "a check was refused a connection. Each has a localhost of its own, so start the server within the check, or \
         pass --check-network to let it reach yours"
            .into()
    })
}
