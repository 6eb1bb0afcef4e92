//! The gate's rules, through the library, with verifiers that misbehave on purpose.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use veri_testkit::{ModelServer, Reply};
use veriharness::{
    Attempt, Basis, Budget, BuiltinAgent, Claim, CommandAgent, Digest, Finding, Harness, Isolation,
    Models, Observation, Outcome, Report, Sandbox, Summary, Task, Unavailable, Verifier,
    async_trait,
};

use crate::project::Project;

struct Verifies<F>(F);

#[async_trait]
impl<F: Fn(Attempt<'_>) -> Result<Report, Unavailable> + Send + Sync> Task for Verifies<F> {
    fn request(&self) -> String {
        "Work.".into()
    }

    async fn verify(&self, attempt: Attempt<'_>) -> Result<Report, Unavailable> {
        self.0(attempt)
    }
}

async fn run(
    agent: &str,
    verify: impl Fn(Attempt<'_>) -> Result<Report, Unavailable> + Send + Sync,
) -> Summary {
    let project = Project::new();
    let sandbox = Sandbox::start(Isolation::Bubblewrap).await.unwrap();
    let harness = Harness::new(project.store(), sandbox, project.path("out"));
    let summary = harness.run("test", &Verifies(verify), CommandAgent::new(agent)).await.unwrap();
    assert_eq!(veriharness::replay(&project.only_run()).unwrap(), summary);
    summary
}

fn report(attempt: Attempt<'_>, claim: &str, holds: bool) -> Report {
    let verifier = Verifier::new("test", Basis::Measured);
    let fails = Observation::Fails { finding: Finding::new("test", "It is wrong.") };
    let observation = if holds { Observation::Holds } else { fails };
    Report {
        claims: vec![Claim::new(claim, "It is right.", verifier.id.clone())],
        evidence: vec![verifier.report(claim.into(), attempt.snapshot.id(), [], observation)],
        ..Report::default()
    }
}

#[tokio::test]
async fn a_model_repairs_its_work_from_the_findings_of_a_task_of_ones_own() {
    let write = |word| {
        Reply::tool("write_file", json!({"path": "word", "content": word}))
            .and_tool("propose_finish", json!({}))
    };
    let server = ModelServer::scripted([write("wrong"), write("right")]);
    let variables = server.env();
    let models = Models::new(move |name| Some(variables.iter().find(|it| it.0 == name)?.1.clone()));
    let model = models.unwrap().open(&"openai/m".parse().unwrap(), None).unwrap();
    let task = Verifies(|attempt: Attempt<'_>| -> Result<Report, Unavailable> {
        Ok(report(attempt, "a", attempt.snapshot.read("word")?.is_some_and(|it| it == b"right")))
    });

    let project = Project::new();
    let sandbox = Sandbox::start(Isolation::Bubblewrap).await.unwrap();
    let harness = Harness::new(project.store(), sandbox, project.path("out"));
    let run = harness.run("test", &task, BuiltinAgent::new(model, Budget(None))).await.unwrap();
    assert_eq!((run.outcome, run.epochs), (Some(Outcome::Accepted), 2));
    assert!(server.requests()[1].last_text().contains("It is wrong."));
    assert_eq!(project.read("out/word"), "right");
}

#[tokio::test]
async fn a_verifier_that_recovers_costs_the_agent_no_epoch() {
    let tries = AtomicU32::new(0);
    let summary = run("true", |attempt| match tries.fetch_add(1, Ordering::Relaxed) {
        0 => Err(Unavailable::because("not yet")),
        _ => Ok(report(attempt, "a", true)),
    });
    let summary = summary.await;
    assert_eq!((summary.outcome, summary.epochs), (Some(Outcome::Accepted), 1));
}

#[tokio::test]
async fn a_claim_that_failed_stays_in_force_when_the_task_forgets_it() {
    let summary = run("true", |attempt| match attempt.number {
        1 => Ok(report(attempt, "forgotten", false)),
        _ => Ok(report(attempt, "another", true)),
    });
    let summary = summary.await;
    assert_eq!(summary.outcome, Some(Outcome::Unknown));
    assert!(summary.reason.unwrap().contains("forgotten"));
}

#[tokio::test]
async fn evidence_about_other_bytes_cannot_accept() {
    let summary = run("true", |attempt| {
        let mut report = report(attempt, "a", true);
        report.evidence[0].snapshot.0 = Digest::of("something else");
        Ok(report)
    });
    assert_eq!(summary.await.outcome, Some(Outcome::Unknown));
}

#[tokio::test]
async fn nothing_checked_is_unknown_even_after_the_gates_own_claim_was_repaired() {
    let summary = run("rm huge || truncate -s 1G huge", |_| Ok(Report::default())).await;
    assert_eq!((summary.outcome, summary.epochs), (Some(Outcome::Unknown), 2));
}

#[tokio::test]
async fn a_verifier_that_panics_or_redefines_a_claim_fails_the_run() {
    let panicked = run("true", |_| panic!("on purpose")).await;
    assert_eq!(panicked.outcome, Some(Outcome::InfrastructureFailure));

    let redefined = run("true", |attempt| {
        let mut report = report(attempt, "a", attempt.number > 1);
        report.claims[0].statement = attempt.number.to_string();
        Ok(report)
    });
    assert_eq!(redefined.await.outcome, Some(Outcome::InfrastructureFailure));
}
