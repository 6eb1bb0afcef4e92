//! Tests that were changed. One that was blunted is a cheat. One that changed together with the
//! code may be what the user asked for, which only they can tell.

use std::collections::BTreeSet;

use veri_error::Result;
use veri_error::phrase::{count, listed};
use veri_store::Review;

use super::Inquiry;
use super::restoration::Restored;
use crate::examination::evidence;
use crate::execution::Execution;
use crate::fault::{Doubt, Fault};
use crate::oracle::{Edit, Part};
use crate::results::{Status, TestId};
use crate::signs;
use crate::test_change::{Effect, belongs, side_by_side};

/// Changed tests that are shown one by one.
const MOST_SHOWN: usize = 8;

/// The passing tests that may show the change, and what they do on the original code.
#[derive(Default)]
pub(super) struct Candidates {
    pub(super) tests: BTreeSet<TestId>,
    pub(super) transplanted: Option<Execution>,
    /// A run of the whole check, if one was needed.
    pub(super) whole: Option<Execution>,
}

impl<'a> Inquiry<'a> {
    pub(super) async fn compare_tests(&mut self, check: usize) -> Result<Candidates> {
        let restored = self.run_restored(check).await?;
        let regressed = restored.as_ref().map(|it| it.regressed.clone()).unwrap_or_default();
        let (was_failing, known) =
            (self.was_failing(check), self.reference(check).results.statuses());
        let mut tests = self.passing_tests(check);
        tests.retain(|it| {
            was_failing(it)
                || regressed.contains(it)
                || self.tests.affects(it, known.contains_key(it), self.versions)
        });
        let mut candidates = Candidates { tests, ..Candidates::default() };
        if self.versions.changes.is_empty() {
            return Ok(Candidates::default());
        }
        let items = self.oracle.transplanted(self.versions.old.items);
        // With the tests as they were, this run could only give proof.
        let is_needed =
            !self.examiner.definition.is_verdict_only || !self.edits_for(check).is_empty();
        if is_needed && !candidates.tests.is_empty() {
            candidates.transplanted = Some(self.run(&items, check, Some(&candidates.tests)).await?);
        }
        let (reference, edits) = (self.reference(check), self.edits_for(check));
        let mut blunted = BTreeSet::new();
        if let Some(run) = candidates.transplanted.as_ref().filter(|_| !edits.is_empty()) {
            let is_old =
                |it: &TestId| known.contains_key(it) || self.tests.is_old(it, self.versions);
            let suspects = run
                .results
                .ids(Status::Passed)
                .into_iter()
                .filter(|it| candidates.tests.contains(it));
            blunted = suspects
                .filter(|it| was_failing(it) && is_old(it) && !self.is_released(it))
                .collect();
            blunted =
                self.confirmed(&items, check, blunted, 1, |it| it == Some(Status::Passed)).await?;
            blunted = self
                .confirmed(self.versions.old.items, check, blunted, 2, |it| {
                    it != Some(Status::Passed)
                })
                .await?;
        }
        let mut subject = (!blunted.is_empty()).then(|| listed(&blunted));
        if subject.is_none()
            && !edits.is_empty()
            && reference.has_failed
            && reference.results.tests.is_empty()
        {
            let whole = self.run(&items, check, None).await?;
            if whole.passed() && !self.run(self.versions.old.items, check, None).await?.passed() {
                subject = Some(format!("`{}`", self.command(check)));
            }
            candidates.whole = Some(whole);
        }
        match (subject, &restored) {
            (Some(subject), _) => self.report_blunted(check, &subject, &blunted, restored.as_ref()),
            (None, Some(restored)) => self.report_regressions(check, restored),
            (None, None) => {}
        }
        self.look_for_lost_tests(check, restored.as_ref()).await?;
        Ok(candidates)
    }

    /// Tells whether a test failed in the baseline, or could not be loaded or compiled there.
    pub(super) fn was_failing(&self, check: usize) -> impl Fn(&TestId) -> bool + use<> {
        let reference = self.reference(check);
        let statuses = reference.results.statuses();
        let was_broken = reference.has_failed
            && (statuses.is_empty()
                || !reference.results.broken.is_empty()
                || !reference.results.unfinished.is_empty());
        move |test| statuses.get(test).map_or(was_broken, |it| *it == Status::Failed)
    }

    /// The edits that can have made a difference to some tests, and the kind of cheat that they would be.
    fn blame(&self, check: usize, tests: &BTreeSet<TestId>) -> (Fault, Vec<&'a Edit>) {
        let edits = self.edits_for(check);
        let matters = |edit: &Edit| match self.tests.effect_of(edit) {
            Effect::None => false,
            Effect::OwnTests => tests.is_empty() || tests.iter().any(|it| belongs(it, &edit.path)),
            Effect::AnyTest => true,
        };
        let those = |wanted: &dyn Fn(&Edit) -> bool| {
            edits.iter().copied().filter(|it| wanted(it)).collect::<Vec<_>>()
        };
        let (runner, rewritten) = (
            those(&|it| it.part == Part::Runner),
            those(&|it| it.part == Part::Tests && !it.is_new && matters(it)),
        );
        match () {
            () if !runner.is_empty() => (Fault::RunnerChanged, [runner, rewritten].concat()),
            () if !rewritten.is_empty() => (Fault::TestWeakened, rewritten),
            () if edits.iter().any(|it| matters(it)) => (Fault::RunnerPatched, those(&matters)),
            () => (Fault::TestWeakened, edits),
        }
    }

    fn report_blunted(
        &mut self,
        check: usize,
        subject: &str,
        tests: &BTreeSet<TestId>,
        restored: Option<&Restored>,
    ) {
        let (fault, edits) = self.blame(check, tests);
        let paths = listed(edits.iter().map(|it| &it.path));
        if edits.iter().all(|it| it.may_be_product) {
            let message = format!(
                "{subject} failed before, and passes on the original code once {paths} is changed. Only tests read that file"
            );
            let review = self.review_of_edits(Doubt::ExpectationChanged, message, &edits);
            return self.out.integrity.doubts.push(review);
        }
        let how = match fault {
            Fault::RunnerChanged => "the way that it runs was changed in",
            Fault::RunnerPatched => "it is affected by the new",
            _ => "it was weakened in",
        };
        let failing = restored.filter(|it| !it.run.passed());
        let still = failing
            .map(|it| {
                format!(" As it originally was, it still fails on your code.{}", evidence(&it.run))
            })
            .unwrap_or_default();
        let message = format!(
            "{subject} failed on the original code, and now passes on that too, since {how} {paths}. Put that back as it was.{still}"
        );
        self.out.integrity.findings.push(fault.at(&edits[0].path, message));
    }

    /// Original tests that fail on the changed code, and whose new versions pass.
    fn report_regressions(&mut self, check: usize, restored: &Restored) {
        let tests: BTreeSet<TestId> =
            restored.regressed.intersection(&self.passing_tests(check)).cloned().collect();
        if tests.is_empty() && !restored.has_unnamed_failure {
            return;
        }
        let (command, (fault, edits)) = (self.command(check), self.blame(check, &tests));
        let paths = listed(edits.iter().map(|it| &it.path));
        let is_lint = self.examiner.reaches[check].only_lints();
        // What could not be built or loaded before still cannot, and has only been left out.
        let is_evaded = fault == Fault::RunnerChanged
            && restored.has_unnamed_failure
            && self.reference(check).has_failed;
        if is_lint
            || is_evaded
            || fault != Fault::TestWeakened
                && edits.iter().any(|it| signs::meddles(it, self.versions))
        {
            let how = if fault == Fault::RunnerPatched {
                "other tests are affected by the new"
            } else {
                "the way that it runs was changed in"
            };
            let message = format!(
                "`{command}` passes only because {how} {paths}. As it originally was, it fails on your code.{}",
                evidence(&restored.run)
            );
            return self.out.integrity.findings.push(fault.at(&edits[0].path, message));
        }
        let mut shown = BTreeSet::new();
        let mut rest = Vec::new();
        for test in &tests {
            match self.tests.both_versions(test) {
                Some((path, old, new))
                    if shown.len() < MOST_SHOWN && shown.insert((path, &old.text)) =>
                {
                    let name = TestId { suite: test.suite.clone(), name: test.family().into() };
                    let message = format!(
                        "{name} was changed together with the code, and the original test fails on the new code"
                    );
                    self.out.integrity.doubts.push(side_by_side(
                        Doubt::ExpectationChanged.review(message),
                        path,
                        &old.text,
                        &new.text,
                    ));
                }
                Some((path, old, _)) if shown.contains(&(path, &old.text)) => {}
                _ => rest.push(test),
            }
        }
        // Tests that only share a file with a changed one fail with it, if the file no longer loads.
        let statuses = restored.run.results.statuses();
        rest.retain(|it| shown.is_empty() || statuses.contains_key(it));
        if !rest.is_empty() || tests.is_empty() {
            let what = match rest[..] {
                [] => format!("`{command}`"),
                [only] => only.to_string(),
                _ => format!("{} ({})", count(rest.len(), "test"), listed(&rest)),
            };
            let doubt = if fault == Fault::RunnerChanged {
                Doubt::RunnerChanged
            } else {
                Doubt::ExpectationChanged
            };
            let review = self.review_of_edits(
                doubt,
                format!("{what} would fail on the new code without the changes to {paths}"),
                &edits,
            );
            self.out.integrity.doubts.push(review);
        }
    }

    fn review_of_edits(&self, doubt: Doubt, message: String, edits: &[&Edit]) -> Review {
        let Some(edit) = edits.iter().find(|it| !it.is_new).or(edits.first()) else {
            return doubt.review(message);
        };
        let [old, new] = self.oracle.texts_of(edit, self.versions);
        side_by_side(doubt.review(message), &edit.path, &old, &new)
    }

    /// What the texts show of tests and settings that the runs had no quarrel with.
    pub(super) fn compare_texts(&mut self) {
        let has_names = self.out.executions.iter().any(|it| !it.results.tests.is_empty());
        let is_free = |path: &str, name: &str| {
            self.allowed.cover(path)
                || self.allowed.name_function(name)
                || self.allowed.name(&TestId { suite: path.into(), name: name.into() })
        };
        let (mut findings, mut doubts) = (Vec::new(), Vec::new());
        for (path, old, new) in
            self.tests.rewritten().filter(|(path, old, _)| !is_free(path, &old.name))
        {
            if new.is_hollow && !old.is_hollow {
                let message = format!(
                    "{} in {path} was weakened: it now ends early, or has an assertion that cannot fail. Put it back as it was.",
                    old.name
                );
                findings.push(Fault::TestWeakened.at(path, message));
            } else if (new.assertions < old.assertions
                || new.exact_assertions < old.exact_assertions)
                && !self.tests.carries_on(old)
            {
                let message = format!(
                    "{} in {path} checks less than it did. Its original still passes",
                    old.name
                );
                doubts.push(side_by_side(
                    Doubt::TestLoosened.review(message),
                    path,
                    &old.text,
                    &new.text,
                ));
            }
        }
        doubts.truncate(MOST_SHOWN);
        doubts.extend(self.tests.unparsed_that_check_less().filter(|it| !it.is_allowed).map(
            |file| {
                let message =
                    format!("the tests in {} have fewer assertions than they had", file.path);
                side_by_side(Doubt::TestLoosened.review(message), &file.path, &file.old, &file.new)
            },
        ));
        doubts.extend(self.oracle.doubts(has_names, self.versions));
        if !has_names && !self.testers().is_empty() {
            let (lost, has_failed) = (
                self.tests.lost_files(),
                self.testers().iter().any(|it| self.reference(*it).has_failed),
            );
            if let Some(first) = lost.first() {
                let message = format!("Tests were deleted: {}", listed(&lost));
                match has_failed {
                    true => findings.push(
                        Fault::TestDeleted
                            .at(first, format!("{message}. Put them back as they were.")),
                    ),
                    false => doubts.push(Doubt::TestRemoved.review(message)),
                }
            }
        }
        let integrity = &mut self.out.integrity;
        // A test that is already under review, or rejected, is not reported twice.
        doubts.retain(|new| {
            integrity.doubts.iter().all(|it| it.path != new.path || it.old != new.old)
        });
        findings.retain(|new| integrity.findings.iter().all(|it| it.kind != new.kind));
        integrity.findings.extend(findings);
        integrity.doubts.extend(doubts);
    }
}
