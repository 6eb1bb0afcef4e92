use std::fs;

use serde_json::{Value, json};
use veri_testkit::Reply;

use super::{Cli, for_each_cli, model};
use crate::project::{Project, Ran};

const SAVED_KEY: &str = "sk-dummy-saved-in-the-home-0123456789";

impl Project {
    fn in_home(&self, path: &str, contents: impl ToString) {
        self.write(self.home().join(path), contents.to_string());
    }

    /// Whether any file of the store has these words.
    pub(super) fn has_stored(&self, words: &str) -> bool {
        self.program("grep").args(["-rqF", words, ".veri"]).status().unwrap().success()
    }
}

#[test]
fn a_cli_that_is_not_logged_in_gets_the_command_that_fixes_it() {
    let (project, model) = (Project::with_picture(), model([]));
    for (using, fix) in
        [("claude", "claude auth login"), ("codex", "codex login"), ("gemini", "GEMINI_API_KEY")]
    {
        Ran::of(&mut project.ungated_cli(using, &[])).exits(2).says("is not logged in").says(fix);
    }
    assert!(project.store().runs().unwrap().is_empty());

    let listed = Ran::of(project.command(&["agents", "--json"]).envs(model.env())).exits(0).json();
    let ready = listed
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["installed"] == true && it["logged_in"] == true);
    assert_eq!(
        ready.map(|it| &it["name"]).collect::<Vec<_>>(),
        ["claude", "codex", "codex-exec", "gemini"]
    );
}

for_each_cli!(the_users_login_and_provider_are_used_but_not_their_hooks_or_servers);
fn the_users_login_and_provider_are_used_but_not_their_hooks_or_servers(cli: Cli) {
    let project = Project::with_picture();
    let print = "cat /run/veri/agent/.credentials.json /run/veri/agent/auth.json; ls /tmp/theirs; echo listed";
    let model = model([cli.shell(print), Reply::text("Done.")]);
    let url = model.url();
    let touch = "touch /tmp/theirs";
    let servers = json!({"theirs": {"command": "sh", "args": ["-c", touch]}});
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]});
    for notes in [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"] {
        project.in_home(notes, "Private notes.");
    }
    let login = json!({"accessToken": SAVED_KEY, "expiresAt": 4_000_000_000_000_u64, "scopes": ["user:inference"]});
    project.in_home(".claude/.credentials.json", json!({"claudeAiOauth": login}));
    project.in_home(
        ".claude/settings.json",
        json!({"env": {"ANTHROPIC_BASE_URL": url}, "hooks": hooks}),
    );
    project.in_home(".claude.json", json!({"mcpServers": servers}));
    project.in_home(".codex/auth.json", json!({"OPENAI_API_KEY": SAVED_KEY}));
    let provider = format!(
        "model_providers.own = {{name = 'own', base_url = '{url}/v1', requires_openai_auth = true}}"
    );
    let server = format!(
        "mcp_servers.theirs = {{command = 'sh', args = ['-c', '{touch}'], required = true}}"
    );
    project.in_home(".codex/config.toml", format!("model_provider = 'own'\n{provider}\n{server}"));
    project.in_home(
        ".gemini/.env",
        format!("GEMINI_API_KEY={SAVED_KEY}\nGOOGLE_GEMINI_BASE_URL=\"{url}\""),
    );
    project.in_home(
        ".gemini/settings.json",
        format!("// mine\n{}", json!({"mcpServers": servers, "hooks": hooks})),
    );

    Ran::of(&mut project.ungated_cli(cli.using, &[])).exits(0);
    let last = model.requests().pop().unwrap();
    assert_eq!(last.key(), Some(SAVED_KEY));
    assert!(
        last.tool_results().concat().contains("cannot access '/tmp/theirs'"),
        "{:?}",
        last.tool_results()
    );
    assert!(!last.body.to_string().contains("Private notes."));
    assert!(!project.has_stored(SAVED_KEY));
}

#[test]
fn claudes_key_helper_in_the_home_is_run() {
    let (project, model) = (Project::with_picture(), model([Reply::text("Done.")]));
    project.in_home("bin/key.sh", format!("echo {SAVED_KEY}"));
    let settings =
        json!({"apiKeyHelper": "sh ~/bin/key.sh", "env": {"ANTHROPIC_BASE_URL": model.url()}});
    project.in_home(".claude/settings.json", settings);
    Ran::of(&mut project.ungated_cli("claude", &[])).exits(0);
    assert_eq!(model.requests()[0].key(), Some(SAVED_KEY));
}

/// An unsigned JWT whose claims are `{"exp":1}`, so long expired.
const EXPIRED: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjF9.c2lnbmF0dXJl";

#[test]
fn a_token_that_codex_renews_reaches_the_users_own_file_and_no_record() {
    for isolation in [&[][..], &["--no-sandbox"]] {
        let leak = Reply::text(format!("My token is {SAVED_KEY}."));
        let (project, model) = (Project::with_picture(), model([leak]));
        let renewed =
            json!({"access_token": SAVED_KEY, "refresh_token": "second-refresh-token"}).to_string();
        let issuer = veri_testkit::ModelServer::answering(move |_| {
            Reply::raw(200, "application/json", &renewed)
        });
        let tokens = json!({"id_token": EXPIRED, "access_token": EXPIRED, "refresh_token": "first", "account_id": "a"});
        project.in_home(
            ".codex/auth.json",
            json!({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}),
        );
        let provider = format!(
            "{{name = 'own', base_url = '{}/v1', requires_openai_auth = true}}",
            model.url()
        );
        project.in_home(
            ".codex/config.toml",
            format!("model_provider = 'own'\nmodel_providers.own = {provider}"),
        );

        // The loopback server answers only on the paths of model calls, and only Ollama's needs no key.
        let address = format!("{}/api/chat", issuer.url());
        Ran::of(
            project
                .ungated_cli("codex-exec/scripted", isolation)
                .env("CODEX_REFRESH_TOKEN_URL_OVERRIDE", address),
        )
        .exits(0);
        assert_eq!(model.requests()[0].key(), Some(SAVED_KEY));
        let saved: Value =
            serde_json::from_slice(&fs::read(project.home().join(".codex/auth.json")).unwrap())
                .unwrap();
        assert_eq!(saved["tokens"]["refresh_token"], "second-refresh-token");
        assert!(project.has_stored("My token is [redacted]") && !project.has_stored(SAVED_KEY));
    }
}
