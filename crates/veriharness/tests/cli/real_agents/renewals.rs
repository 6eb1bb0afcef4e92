//! Claude's login, whose refresh token works once and whose file is replaced at each renewal.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::Command;

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply};

use super::{Cli, model};
use crate::processes::wait_until;
use crate::project::{Project, Ran};

const LOGIN: &str = ".claude/.credentials.json";
const FAR_OFF: u64 = 4_000_000_000_000;

/// Replaces the file, as Claude Code does. `expiry` is in milliseconds.
fn log_in(project: &Project, generation: u8, expiry: u64) {
    let login = json!({
        "accessToken": format!("dummy-access-token-{generation}"), "refreshToken": format!("refresh-token-{generation}"),
        "expiresAt": expiry, "scopes": ["user:inference"],
    });
    let new = project
        .write(project.home().join(".claude/new"), json!({"claudeAiOauth": login}).to_string());
    fs::rename(new, project.home().join(LOGIN)).unwrap();
}

fn run(project: &Project, model: &ModelServer, out: &str) -> Command {
    let mut command = project.ungated_cli(Cli::claude().using, &["--out", out]);
    command.env("ANTHROPIC_BASE_URL", model.url());
    command
}

#[test]
fn a_run_takes_up_a_login_that_is_renewed_meanwhile_and_never_holds_its_refresh_token() {
    let project = Project::with_picture();
    let wait = "f=/run/veri/agent/.credentials.json; touch waiting; until grep -q token-2 $f; do sleep 0.1; done; cat $f";
    let model = model([Cli::claude().shell(wait), Reply::text("Done.")]);
    log_in(&project, 1, FAR_OFF);
    let child = run(&project, &model, "out").spawn().unwrap();
    let workspace = project.only_run().workspace();
    wait_until("the agent waits", || workspace.join("waiting").exists());
    log_in(&project, 2, FAR_OFF);
    Ran::wait_for(child).exits(0);

    let [first, second] = &model.requests()[..] else { panic!("{:?}", model.requests()) };
    assert_eq!(
        (first.key(), second.key()),
        (Some("dummy-access-token-1"), Some("dummy-access-token-2"))
    );
    let seen = second.tool_results().concat();
    assert!(seen.contains("dummy-access-token-2") && !seen.contains("refresh-token"), "{seen}");
    assert!(!project.has_stored("dummy-access-token-2"));
}

#[test]
fn runs_that_start_together_renew_an_expired_login_once() {
    let (project, model) =
        (Project::with_picture(), model([Reply::text("Done."), Reply::text("Done.")]));
    project.shell(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout ../key.pem -out ../home/cert.pem \
         -subj /CN=issuer -addext subjectAltName=DNS:platform.claude.com",
    );
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/real_agents/issuer.mjs");
    let mut issuer =
        project.program("node").args([script, "../key.pem", "../home/cert.pem"]).spawn().unwrap();
    let (mut printed, mut port) = (BufReader::new(issuer.stdout.take().unwrap()), String::new());
    printed.read_line(&mut port).unwrap();
    let variables = json!({
        "HTTPS_PROXY": format!("http://127.0.0.1:{}", port.trim()), "NO_PROXY": "127.0.0.1",
        "NODE_EXTRA_CA_CERTS": project.home().join("cert.pem"),
    });
    project
        .write(project.home().join(".claude/settings.json"), json!({"env": variables}).to_string());
    log_in(&project, 1, 1000);

    let ran =
        ["one", "two"].map(|out| run(&project, &model, out).spawn().unwrap()).map(Ran::wait_for);
    issuer.kill().unwrap();
    issuer.wait().unwrap();
    let mut renewals = String::new();
    printed.read_to_string(&mut renewals).unwrap();
    assert_eq!(renewals, "renewed\n", "{ran:?}");
    drop(ran.map(|it| it.exits(0)));
    assert!(model.requests().iter().all(|it| it.key() == Some("dummy-access-token-2")));
    let saved: Value = serde_json::from_str(&project.read(project.home().join(LOGIN))).unwrap();
    assert_eq!(saved["claudeAiOauth"]["refreshToken"], "refresh-token-2");
}
