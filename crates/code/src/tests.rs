//! The `tests` verifier: commands that must pass, and must mean what they did before the change.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use veri_checkout::{Checkout, Omission};
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_gate::{Description, Observations, Preparation, Start, Subject, Verifier};
use veri_kernel::{Basis, Finding};
use veri_runner::{Built, Declared, VerifierSetup};

use crate::baseline::{BASELINE, Baseline, Baselines, Known};
use crate::definition::Definition;
use crate::examination::{Examination, Objections, failure};
use crate::examiner::{Examiner, refuse_unstartable};
use crate::execution::Execution;
use crate::fault::Fault;
use crate::inquiry::Demands;
use crate::settings::Settings;
use crate::{cannot_prepare, exhibits, pattern, standalone, vanishing};

pub(crate) const INSTRUCTIONS: &str = include_str!("../prompts/tests_v2.md");

/// A `[[verifier]]` table with `kind = "tests"`. What it leaves out comes from the run's settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestsTable {
    #[serde(deserialize_with = "veri_runner::one_or_more")]
    run: Vec<String>,
    timeout: Option<NonZeroU64>,
    network: Option<bool>,
    #[serde(default, deserialize_with = "veri_runner::one_or_more")]
    allow_test_changes: Vec<String>,
}

impl Declared for TestsTable {
    const KIND: &'static str = "tests";
    const SHORT_KEY: Option<&'static str> = Some("checks");

    fn build(self, setup: &VerifierSetup<'_>) -> Result<Built> {
        let mut definition = setup.options.group::<Settings>()?.definition(self.run);
        definition.time = self.timeout.map_or(definition.time, |it| Duration::from_secs(it.get()));
        definition.network = self.network.unwrap_or(definition.network);
        definition.allow_test_changes.extend(self.allow_test_changes);
        definition.validate()?;
        Ok(Built::Verifier(Arc::new(Tests::of(definition))))
    }
}

/// Runs shell commands on the snapshot, sandboxed and with no network. In a project it also runs the
/// original tests against the changed code.
pub struct Tests {
    definition: Definition,
    baselines: Baselines,
}

impl Tests {
    /// Each of `checks` must pass. They run in this order, from the workspace's root.
    pub fn new(checks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Settings::default().definition(checks.into_iter().map(Into::into).collect()))
    }

    pub(crate) fn of(definition: Definition) -> Self {
        Self { definition, baselines: Baselines::default() }
    }

    /// The most time for one run of one check.
    #[must_use]
    pub fn with_timeout(mut self, time: Duration) -> Self {
        self.definition.time = time;
        self
    }

    /// Lets the change edit or remove the tests that match these paths or names.
    #[must_use]
    pub fn allowing_changes_to(
        mut self,
        tests: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.definition.allow_test_changes.extend(tests.into_iter().map(Into::into));
        self
    }

    async fn take_baseline(&self, examiner: &Examiner<'_>) -> Result<Known> {
        let (baseline, runs) = examiner.run_original().await?;
        if runs.iter().any(|run| run.of_setup.is_some())
            && examiner.checkout.original() == examiner.checkout.current()
        {
            refuse_unstartable(&self.definition, &runs)?;
        }
        Ok(self.keep(examiner.checkout, baseline))
    }

    fn keep(&self, project: &Checkout, baseline: Baseline) -> Known {
        Baselines::save(project, &self.definition, &baseline);
        let known = Known { baseline, is_reused: false };
        self.baselines.hold(project, known.clone());
        known
    }

    async fn examine(&self, subject: &Subject<'_>, project: &Checkout) -> Result<Examination> {
        let (examiner, items) =
            (Examiner::new(project, &self.definition, &subject.stage)?, subject.items());
        let is_unchanged = items == *project.original();
        let Known { mut baseline, is_reused } = match self.baselines.get(project, &self.definition)
        {
            Some(known) if !(is_unchanged && known.is_reused) => known,
            _ if is_unchanged => Known { baseline: Baseline::default(), is_reused: false },
            _ => self.take_baseline(&examiner).await?,
        };
        // A failure of these very files counts too, should they pass now.
        let was_flaky = subject.earlier.iter().any(|earlier| {
            let is_same = earlier.snapshot == subject.snapshot.id();
            earlier.findings.iter().any(|it| {
                Fault::Flaky.is_kind_of(it)
                    || is_same
                        && (Fault::TestFailed.is_kind_of(it) || Fault::CheckFailed.is_kind_of(it))
            })
        });
        let demands = Demands { expect: subject.expect, was_flaky, is_hidden: false };
        let mut examination = examiner.examine(&baseline, &items, demands).await?;
        // Nobody is accused on the word of an earlier run's baseline.
        if is_reused
            && (!examination.integrity.findings.is_empty() || examination.doubts().next().is_some())
        {
            let fresh = self.take_baseline(&examiner).await?.baseline;
            if !fresh.agrees_with(&baseline) {
                (examination, baseline) = (examiner.examine(&fresh, &items, demands).await?, fresh);
            }
        }
        // A check may be newer than the original. If it starts in neither version, it is at fault.
        if !baseline.has_started() {
            refuse_unstartable(&self.definition, &examination.executions)?;
        }
        if examination.is_clean() {
            if self.definition.setup.is_empty() && !self.definition.is_verdict_only {
                Baselines::save(
                    &project.since(subject.snapshot.id())?,
                    &self.definition,
                    &baseline.after(&examination.executions),
                );
            }
            examination.notes.extend(was_flaky.then(|| {
                "a check was flaky earlier, and has now passed three times in a row".into()
            }));
        }
        if examination.checks.iter().any(|it| !it.findings.is_empty()) {
            examination
                .integrity
                .findings
                .extend(outside_change(subject, !self.definition.setup.is_empty()));
        }
        Ok(examination)
    }

    /// A workspace that is no project has no original tests.
    async fn examine_standalone(&self, subject: &Subject<'_>) -> Result<Examination> {
        let executions = standalone::run_checks(subject, &self.definition).await?;
        let objections = |(check, run): (&String, &Execution)| Objections {
            findings: Vec::from_iter((!run.passed()).then(|| failure(check, run, false))),
            doubts: Vec::new(),
        };
        let checks = self.definition.checks.iter().zip(&executions).map(objections).collect();
        Ok(Examination { checks, executions, ..Examination::default() })
    }
}

#[async_trait]
impl Verifier for Tests {
    fn describe(&self) -> Description {
        let Definition { checks, allow_test_changes: allowed, known_failures, setup, .. } =
            &self.definition;
        let allowed = match allowed.is_empty() {
            true => String::new(),
            false => format!(" You may change or remove these tests: {}.", allowed.join(", ")),
        };
        let indented = |commands: &[String]| {
            commands.iter().map(|it| format!("    {it}")).collect::<Vec<_>>().join("\n")
        };
        let mut more = allowed;
        if !known_failures.is_empty() {
            more += &format!(
                " These are known to fail, and are no part of your task: {}.",
                known_failures.join(", ")
            );
        }
        if !setup.is_empty() {
            more += &format!(
                "\n\nBefore the checks it runs this, with the network, so you can add a dependency to the project's manifest:\n\n{}",
                indented(setup)
            );
        }
        let (start, end) = INSTRUCTIONS.split_once("{{checks}}").unwrap_or_default();
        let text = format!("{start}{}{}", indented(checks), end.replacen("{{more}}", &more, 1));
        Description::new("tests", Basis::Measured).with_instructions("tests_v2", text)
    }

    async fn prepare(&self, start: &Start<'_>) -> Result<Preparation> {
        self.definition.validate()?;
        let Some(project) = start.project else { return Ok(Preparation::default()) };
        let input = match start.name {
            "tests" => BASELINE.to_owned(),
            name => format!("{BASELINE}/{name}"),
        };
        let known = match (start.inputs.get(&input), self.baselines.get(project, &self.definition))
        {
            (Some(blob), _) => {
                Known { baseline: project.blobs().get_json(*blob)?, is_reused: false }
            }
            (None, Some(known)) => {
                (start.note)("the checks have been run on these very files before");
                known
            }
            (None, None) => {
                (start.note)("running the checks once, to learn what passes now");
                self.keep(
                    project,
                    Examiner::new(project, &self.definition, &start.stage)?.baseline().await?,
                )
            }
        };
        self.baselines.hold(project, known.clone());
        let baseline = known.baseline;
        if !start.inputs.contains_key(&input) {
            baseline
                .describe(&self.definition)
                .iter()
                .for_each(|line| (start.note)(&format!("  {line}")));
        }
        let blob = project.import().put(&serde_json::to_vec(&baseline).map_err(cannot_prepare)?)?;
        let holds_key =
            || Error::bad_input("a test's name contains a secret key").help("remove it");
        let before = baseline.describe(&self.definition).join("; ");
        Ok(Preparation {
            remark: Some(format!("Before your change: {before}.")),
            inputs: [(input, blob.ok_or_else(holds_key)?)].into(),
        })
    }

    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()> {
        let examination = match subject.project {
            Some(project) => self.examine(subject, project).await?,
            None => self.examine_standalone(subject).await?,
        };
        vanishing::observe(subject, &examination, out);
        if subject.project.is_some() {
            out.set_closeness(examination.closeness());
        }
        let Examination {
            checks,
            integrity,
            testing,
            requests,
            proof,
            shortfalls,
            unrun,
            notes,
            executions,
            ..
        } = examination;
        if !executions.is_empty() {
            exhibits::add(out, &self.definition.checks, &executions, &integrity);
        }
        for (number, (check, objections)) in (1..).zip(self.definition.checks.iter().zip(checks)) {
            objections.settle(&format!("check-{number}"), &format!("`{check}` passes."), out);
        }
        if subject.project.is_some() {
            integrity.settle(
                "checks-intact",
                "The checks mean what they did before the change.",
                out,
            );
        }
        testing
            .into_iter()
            .for_each(|it| it.settle("change-tested", "The tests have tested the change.", out));
        requests.into_iter().for_each(|it| out.request(it));
        proof.into_iter().for_each(|it| out.proof(it));
        shortfalls.into_iter().for_each(|it| out.shortfall_of_proof(it));
        unrun.into_iter().for_each(|(path, lines)| out.unrun_lines(&path, lines));
        notes.into_iter().for_each(|note| out.note(note));
        Ok(())
    }
}

/// Why the checks may have passed for the agent, and fail here.
fn outside_change(subject: &Subject<'_>, has_setup: bool) -> Option<Finding> {
    let litter = pattern!(
        r"(^|/)(\.coverage.*|coverage|htmlcov|.*\.(log|egg-info|tsbuildinfo)|\.hypothesis)($|/)"
    );
    let unseen = subject.left_out.iter();
    let unseen = unseen.filter(|it| matches!(it.omission, Omission::Ignored | Omission::Installed));
    let paths: Vec<_> =
        unseen.map(|it| it.path.to_string_lossy()).filter(|it| !litter.is_match(it)).collect();
    let message = format!(
        "The checks do not see your changes to dependencies or ignored files: {}. They use {}, so \
         the repair must be in the project's files.",
        listed(&paths),
        if has_setup { "what the set-up installs" } else { "the user's own" }
    );
    paths.first().map(|first| Fault::OutsideChange.at(first, message))
}
