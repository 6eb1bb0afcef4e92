//! A task with one claim and one verifier. Run it with `cargo run --example own_task`.

use veriharness::{
    Attempt, Basis, Claim, CommandAgent, Finding, Harness, Isolation, Observation, Report, Sandbox,
    Store, Task, Unavailable, Verifier, async_trait,
};

struct Greeting;

#[async_trait]
impl Task for Greeting {
    fn request(&self) -> String {
        "Write the word hello in greeting.txt.".into()
    }

    async fn verify(&self, attempt: Attempt<'_>) -> Result<Report, Unavailable> {
        let verifier = Verifier::new("reader", Basis::Measured);
        let claim = Claim::new("greets", "greeting.txt says hello.", verifier.id.clone());
        let seen = attempt.snapshot.read("greeting.txt")?.unwrap_or_default();
        let observation = match String::from_utf8_lossy(&seen).trim() {
            "hello" => Observation::Holds,
            other => {
                let message = format!("greeting.txt should say \"hello\", and says {other:?}.");
                Observation::Fails { finding: Finding::new("wrong_greeting", message) }
            }
        };
        let evidence = verifier.report(claim.id.clone(), attempt.snapshot.id(), [], observation);
        Ok(Report { claims: vec![claim], evidence: vec![evidence], ..Report::default() })
    }
}

#[tokio::main]
#[expect(clippy::print_stdout)]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sandbox = Sandbox::start(Isolation::Bubblewrap).await?;
    let harness = Harness::new(Store::at(".veri"), sandbox, "out");
    let run =
        harness.run("greeting", &Greeting, CommandAgent::new("echo hello > greeting.txt")).await?;
    println!("{}: {:?}", run.id, run.outcome);
    Ok(())
}
