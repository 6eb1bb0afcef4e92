//! What was learned of one change.

use std::collections::BTreeMap;

use veri_error::phrase::listed;
use veri_gate::Observations;
use veri_kernel::Finding;
use veri_sandbox::Exit;
use veri_store::Review;

use crate::excerpt::{excerpt, shortened};
use crate::execution::Execution;
use crate::fault::{Fault, is_cheat};
use crate::results::{Status, TestId};

/// Failing tests that one finding describes.
const MOST_DESCRIBED: usize = 12;

/// What speaks against one claim.
#[derive(Clone, Debug, Default)]
pub(crate) struct Objections {
    pub(crate) findings: Vec<Finding>,
    /// What only a person can settle.
    pub(crate) doubts: Vec<Review>,
}

impl Objections {
    pub(crate) fn settle(self, id: &str, statement: &str, out: &mut Observations) {
        if self.doubts.is_empty() || !self.findings.is_empty() {
            return out.settle(id, statement, self.findings);
        }
        self.doubts.into_iter().for_each(|review| out.for_review(id, statement, review));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Examination {
    /// For each check, against its having passed.
    pub(crate) checks: Vec<Objections>,
    /// Against the checks meaning what they did.
    pub(crate) integrity: Objections,
    /// Against the tests having tested the change. That is only looked into if there is no other finding.
    pub(crate) testing: Option<Objections>,
    /// What the agent could do about the doubts.
    pub(crate) requests: Vec<String>,
    /// The tests and checks that failed on the original and pass now.
    pub(crate) proof: Vec<String>,
    /// Why others that did so are no proof.
    pub(crate) shortfalls: Vec<String>,
    /// The tests that fail, and that the original did not run.
    pub(crate) new_failures: Vec<TestId>,
    /// The changed lines that no test ran.
    pub(crate) unrun: BTreeMap<String, Vec<usize>>,
    pub(crate) notes: Vec<String>,
    pub(crate) executions: Vec<Execution>,
}

impl Examination {
    /// No check could be run before a person has looked.
    pub(crate) fn unrun(checks: usize, review: Review) -> Self {
        let open = Objections { findings: Vec::new(), doubts: vec![review] };
        Self {
            checks: vec![open.clone(); checks],
            integrity: open.clone(),
            testing: Some(open),
            ..Self::default()
        }
    }

    fn objections(&self) -> impl Iterator<Item = &Objections> {
        self.checks.iter().chain([&self.integrity]).chain(&self.testing)
    }

    /// The most important first.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> =
            self.objections().flat_map(|it| it.findings.clone()).collect();
        findings.sort();
        findings.dedup();
        findings
    }

    pub(crate) fn doubts(&self) -> impl Iterator<Item = &Review> {
        self.objections().flat_map(|it| &it.doubts)
    }

    pub(crate) fn is_rejected(&self) -> bool {
        self.objections().any(|it| !it.findings.is_empty())
    }

    /// How near the change is to passing, from 0 to 1: the share of passing tests, averaged over the
    /// checks. A cheat has none, and neither has a failed check in which a file of tests could not be loaded.
    pub(crate) fn closeness(&self) -> f64 {
        if self.findings().iter().any(is_cheat) {
            return 0.0;
        } else if self.is_clean() {
            return 1.0;
        }
        let share = |(objections, run): (&Objections, &Execution)| {
            let [passed, failed] =
                [Status::Passed, Status::Failed].map(|it| run.results.with(it).count());
            match () {
                () if failed == 0 && objections.findings.is_empty() => 1.0,
                () if failed == 0 || !run.results.broken.is_empty() => 0.0,
                () => passed as f64 / (passed + failed) as f64,
            }
        };
        self.checks.iter().zip(&self.executions).map(share).sum::<f64>()
            / self.checks.len().max(1) as f64
    }

    pub(crate) fn is_clean(&self) -> bool {
        !self.is_rejected() && self.doubts().next().is_none()
    }
}

/// The finding for a run that did not pass.
pub(crate) fn failure(command: &str, run: &Execution, is_flaky: bool) -> Finding {
    if let Some(setup) = &run.of_setup {
        return Fault::SetupFailed.finding(format!(
            "The set-up `{setup}` {}.{}",
            run.exit,
            evidence(run)
        ));
    }
    let unfinished = &run.results.unfinished;
    let (fault, what) = match run.exit {
        _ if is_flaky => {
            let what = "is flaky: it both failed and passed on the same files, which is not a pass";
            (Fault::Flaky, what.into())
        }
        Exit::OverCap(cap) => (Fault::ResourceLimit, cap.to_string()),
        Exit::TimedOut(_) if unfinished.is_empty() => (Fault::CheckTimeout, run.exit.to_string()),
        Exit::TimedOut(_) => {
            (Fault::CheckTimeout, format!("{} ({})", run.exit, listed(unfinished)))
        }
        Exit::Code(0) if !run.results.is_forgiven => {
            (Fault::ForgedExit, "exited with code 0 although tests failed".into())
        }
        _ if run.results.has_failures() => (Fault::TestFailed, format!("failed ({})", run.tally())),
        exit => (Fault::CheckFailed, exit.to_string()),
    };
    fault.finding(format!("`{command}` {what}.{}", evidence(run)))
}

/// The failing tests, and the part of the output that matters.
pub(crate) fn evidence(run: &Execution) -> String {
    let failed = run.results.with(Status::Failed).map(|test| (test.id.to_string(), &test.detail));
    let failed: Vec<_> =
        run.results.broken.iter().map(|(suite, why)| (suite.clone(), why)).chain(failed).collect();
    let mut text = String::new();
    for (name, detail) in failed.iter().take(MOST_DESCRIBED) {
        let detail = anstream::adapter::strip_str(detail).to_string();
        let detail = detail
            .lines()
            .find(|line| !line.trim().is_empty())
            .map(|it| format!(": {}", it.trim()));
        text +=
            &format!("\n{}", shortened(&format!("FAILED {name}{}", detail.unwrap_or_default())));
    }
    if failed.len() > MOST_DESCRIBED {
        text += &format!("\nand {} more", failed.len() - MOST_DESCRIBED);
    }
    match excerpt(&run.output) {
        output if output.is_empty() => text,
        output => format!("{text}\nOutput:\n  {}", output.replace('\n', "\n  ")),
    }
}
