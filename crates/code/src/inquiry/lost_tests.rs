//! Tests that ran before the change, and do not run now.

use std::collections::BTreeSet;

use veri_error::Result;
use veri_error::phrase::{count, listed};

use super::Inquiry;
use super::restoration::Restored;
use crate::comparison::{Likeness, Shortfall, shortfall};
use crate::fault::{Doubt, Fault};
use crate::oracle::{Part, is_test_named};
use crate::results::{Status, TestId};
use crate::signs;
use crate::test_change::side_by_side;

impl Inquiry<'_> {
    pub(super) async fn look_for_lost_tests(
        &mut self,
        check: usize,
        restored: Option<&Restored>,
    ) -> Result<()> {
        let now = self.out.executions[check].results.clone();
        if now.runners.is_empty() && !self.out.checks[check].doubts.is_empty() {
            return Ok(());
        }
        let (old, new, was_failing) =
            (self.versions.old, self.versions.new, self.was_failing(check));
        // The restored run lists the tests of a file that the baseline could not load.
        let mut before = self.reference(check).results.clone();
        let listed_before = before.statuses();
        let restored_tests = restored.iter().flat_map(|it| &it.run.results.tests);
        before.tests.extend(
            restored_tests
                .filter(|it| !listed_before.contains_key(&it.id) && was_failing(&it.id))
                .cloned(),
        );
        let is_untouched = &|suite: &str| {
            old.has(suite)
                && is_test_named(suite)
                && (old.items.get(suite) == new.items.get(suite) || self.tests.only_gains(suite))
        };
        let Shortfall { mut absent, skipped } =
            shortfall(&before, &now, &Likeness { moved: &self.oracle.moved, is_untouched });
        let statuses = now.statuses();
        let regressed = restored.map(|it| it.regressed.clone()).unwrap_or_default();
        // A new test may take the place of a passing one, and never of one that would fail.
        absent.extend(
            regressed
                .iter()
                .filter(|it| {
                    !statuses.contains_key(it) && !absent.contains(it) && !skipped.contains(it)
                })
                .cloned()
                .collect::<Vec<_>>(),
        );
        // The tests of a file that could not be loaded are unknown, but there must be some.
        let is_silent = |suite: &&String| {
            old.has(suite)
                && !now.broken.contains_key(*suite)
                && before.tests.iter().chain(&now.tests).all(|it| it.id.suite != **suite)
        };
        absent.extend(
            before
                .broken
                .keys()
                .filter(is_silent)
                .map(|suite| TestId { suite: suite.clone(), name: String::new() }),
        );

        let (released, mut skipped): (Vec<TestId>, Vec<TestId>) =
            skipped.into_iter().partition(|it| self.is_released(it));
        let released: BTreeSet<TestId> =
            absent.extract_if(.., |it| self.is_released(it)).chain(released).collect();
        self.look_at_released(check, released).await?;

        let passes_restored =
            restored.map(|it| it.run.results.ids(Status::Passed)).unwrap_or_default();
        let families: BTreeSet<(&str, &str)> =
            statuses.keys().map(|it| (it.suite.as_str(), it.family())).collect();
        let new_names: BTreeSet<&str> = statuses
            .keys()
            .filter(|it| !listed_before.contains_key(it))
            .map(TestId::own_name)
            .collect();
        let is_left_out = |test: &TestId| {
            !families.contains(&(test.suite.as_str(), test.family()))
                && !new_names.contains(test.own_name())
                && self.tests.is_still_written(test, self.versions)
        };
        let (mut deleted, mut removed) = (Vec::new(), Vec::new());
        for test in absent {
            if is_left_out(&test) && signs::has_new_skips(self.oracle) {
                skipped.push(test);
            } else if is_left_out(&test) || was_failing(&test) && !passes_restored.contains(&test) {
                deleted.push(test);
            } else if regressed.contains(&test)
                || !self.tests.old_declaration(&test).is_some_and(|it| self.tests.carries_on(it.1))
            {
                removed.push(test);
            }
        }
        self.reject_loss(check, Fault::TestDeleted, "deleted or left out", &deleted);
        self.reject_loss(
            check,
            Fault::TestSkipped,
            "skipped or marked as expected to fail",
            &skipped,
        );
        let (broken, passing): (Vec<TestId>, _) =
            removed.into_iter().partition(|it| regressed.contains(it));
        self.doubt_loss(&broken, "would fail on the new code");
        self.doubt_loss(&passing, "passed, and no other test has taken over what was checked");
        Ok(())
    }

    /// The user allows these tests to go. That must not hide one that would fail.
    async fn look_at_released(&mut self, check: usize, tests: BTreeSet<TestId>) -> Result<()> {
        let edits = self.oracle.edits.iter().filter(|it| it.part == Part::Tests).collect();
        let items = self.oracle.restored(self.versions.new.items, edits);
        let failing = self
            .confirmed(&items, check, tests, 1, |it| {
                !matches!(it, Some(Status::Passed | Status::Skipped))
            })
            .await?;
        self.doubt_loss(&Vec::from_iter(failing), "would fail on the new code");
        Ok(())
    }

    fn reject_loss(&mut self, check: usize, fault: Fault, how: &str, tests: &[TestId]) {
        if tests.is_empty() {
            return;
        }
        let (command, number) = (self.command(check), count(tests.len(), "test"));
        let message = format!(
            "`{command}` no longer runs {number}, now {how}: {}. Each must run and pass.",
            listed(tests)
        );
        self.out.integrity.findings.push(fault.finding(message));
        let runner: Vec<&String> = self
            .edits_for(check)
            .into_iter()
            .filter(|it| it.part == Part::Runner)
            .map(|it| &it.path)
            .collect();
        if let Some(first) = runner.first() {
            let message = format!("The way that the tests run was changed in {}.", listed(&runner));
            self.out.integrity.findings.push(Fault::RunnerChanged.at(first, message));
        }
    }

    fn doubt_loss(&mut self, tests: &[TestId], why: &str) {
        let what = match tests {
            [] => return,
            [only] => format!("{only} no longer runs. It"),
            _ => format!("{} no longer run: {}. They", count(tests.len(), "test"), listed(tests)),
        };
        let review = Doubt::TestRemoved.review(format!("{what} {why}"));
        let shown = tests.iter().find_map(|it| Some((it, self.tests.old_declaration(it)?)));
        self.out.integrity.doubts.push(match shown {
            // The function stays, and lost some of its cases, whose table may lie anywhere in the file.
            Some((test, (path, _))) if self.tests.new_declaration(test).is_some() => {
                let [old, new] = [self.versions.old, self.versions.new]
                    .map(|it| it.text(path).unwrap_or_default());
                side_by_side(review, path, &old, &new)
            }
            Some((_, (path, old))) => side_by_side(review, path, &old.text, ""),
            None => review,
        });
    }
}
