//! Choosing an agent CLI, and CLIs that misbehave. Scripts stand in for faults that the real ones,
//! in `real_agents`, cannot be made to show.

use std::process::Command;

use serde_json::json;
use veri_store::Activity;
use veriharness::Event;

use crate::project::{Project, Ran, events};

impl Project {
    /// `veri`, with the project's `bin` and the few programs that a sandbox needs as its whole PATH.
    fn with_own_path(&self, arguments: &[&str]) -> Command {
        self.write("bin/.keep", "");
        let path = std::env::var_os("PATH").unwrap();
        for name in ["bwrap", "bash", "cat", "sleep", "sed"] {
            let found =
                std::env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.exists());
            let _ = std::os::unix::fs::symlink(found.unwrap(), self.path("bin").join(name));
        }
        let mut command = self.command(arguments);
        command.env("PATH", self.path("bin")).env("OPENAI_API_KEY", "dummy");
        command
    }

    /// Runs with a script in the CLI's place. It passes the checks at the start, then runs `turn`.
    fn run_stand_in(&self, name: &str, turn: &str, more: &[&str]) -> Ran {
        let checks = r#"case "$*" in --version) echo 1.0; exit;; sandbox*) exit;;
            *'auth status') echo '{"loggedIn":true}'; exit;; esac"#;
        let folder = self
            .script(&format!("bin/{name}"), &format!("{checks}\n{turn}"))
            .parent()
            .unwrap()
            .to_owned();
        let mut run =
            self.command(&["run", "shot.png", "--json", "--gate", "off", "--using", name]);
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Ran::of(run.args(more).env("PATH", path).env("OPENAI_API_KEY", "dummy"))
    }
}

/// Claude Code's first message, with every tool that the harness may serve.
fn init() -> String {
    let names = ["propose_finish", "give_up", "invoke_model", "render", "crop"];
    let tools = names.map(|name| format!("mcp__veri__{name}"));
    format!(
        "echo '{}'",
        json!({"type": "system", "subtype": "init", "session_id": "s", "tools": tools})
    )
}

const SPEAKS: &str =
    r#"echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Hello"}]}}'"#;
const SUCCEEDS: &str = r#"echo '{"type":"result","subtype":"success","is_error":false}'"#;

#[test]
fn a_cli_that_is_not_installed_gets_the_command_that_installs_it() {
    let project = Project::with_picture();
    let listed = Ran::of(&mut project.with_own_path(&["agents"])).exits(0);
    listed.says("npm install -g @openai/codex").says("not tested against the real program");
    let mut run = project.with_own_path(&["run", "shot.png", "--using", "claude"]);
    Ran::of(&mut run)
        .exits(2)
        .says("claude is not installed")
        .says("npm install -g @anthropic-ai/claude-code");
    assert!(project.store().runs().unwrap().is_empty());
}

#[test]
fn what_an_adapter_cannot_honour_is_refused_before_the_run() {
    let cases = [
        ("using = 'codex'\nmax_cost = 1.0", "codex cannot honour the setting max_cost"),
        ("using = 'gemini'\neffort = 'high'", "gemini cannot honour the setting effort"),
        ("using = 'claude'\neffort = 'hihg'", "use one of low, medium"),
        ("using = 'codex'\nagent.tools = ['web']", "codex cannot honour the setting tools"),
        ("using = 'claude'\nagent.tools = ['browse']", "veri.toml:2"),
        ("using = 'claude'\nagent.skills = ['nowhere']", "has no SKILL.md"),
        ("using = 'claude'\nagent.mcp_servers.veri.command = 'true'", "the harness's own"),
        ("using = 'claude/'", "not the name of a model"),
        ("using = 'cluade'", "claude, codex"),
        ("using = 'acp'", "needs a command"),
        ("using = 'acp'\nagent.folders = ['~']", "cannot make your folders writable"),
        ("agent_command = 'true'\nagent.tools = []", "a command agent cannot honour"),
    ];
    for (settings, words) in cases {
        let project = Project::with_picture();
        project.write("veri.toml", settings);
        Ran::of(project.with_own_path(&["run", "shot.png"]).env("VERI_TRUST", "1"))
            .exits(2)
            .says(words);
        assert!(project.store().runs().unwrap().is_empty());
    }
}

#[test]
fn the_default_agent_and_model_are_saved_and_the_flag_wins() {
    let project = Project::with_picture();
    let file =
        project.write(project.home().join(".config/veri/config.toml"), "# mine\nepochs = 3\n");
    project.veri(&["agents", "use", "gemini/old"]).exits(0);
    project.veri(&["agents", "model", "gemini", "new"]).exits(0);
    project.veri(&["agents", "use", "gemnii"]).exits(2);
    assert_eq!(
        project.read(file),
        "# mine\nepochs = 3\nusing = \"gemini\"\n\n[models]\ngemini = \"new\"\n"
    );

    let listed = Ran::of(&mut project.with_own_path(&["agents", "--json"])).exits(0).json();
    let default = listed.as_array().unwrap().iter().find(|agent| agent["default"] == true).unwrap();
    assert_eq!((&default["name"], &default["model"]), (&json!("gemini"), &json!("new")));
    Ran::of(&mut project.with_own_path(&["run", "shot.png"]))
        .exits(2)
        .says("gemini is not installed");
    Ran::of(&mut project.with_own_path(&["run", "shot.png", "--using", "codex"]))
        .says("codex is not installed");
}

#[test]
fn unknown_events_and_stray_lines_are_kept() {
    let project = Project::with_picture();
    let turn = format!(
        "{}\necho '{{\"type\":\"novelty\"}}'; echo 'not JSON'\n{SPEAKS}\n{SUCCEEDS}",
        init()
    );
    project.run_stand_in("claude", &turn, &[]).exits(0);
    for raw in [json!({"type": "novelty"}), json!("not JSON")] {
        assert!(
            events(&project.only_run())
                .contains(&Event::Agent { activity: Activity::Other { raw } })
        );
    }
}

#[test]
fn a_turn_that_did_not_really_succeed_is_an_infrastructure_failure() {
    let no_tools = r#"echo '{"type":"system","subtype":"init","tools":["Bash"]}'"#;
    let cases = [
        (
            "claude",
            format!("{}\n{SPEAKS}\necho out of memory >&2", init()),
            "exited with code 0: out of memory",
        ),
        ("claude", format!("{no_tools}\n{SPEAKS}\n{SUCCEEDS}"), "tools did not arrive"),
        ("claude", format!("{}\n{SUCCEEDS}", init()), "without a word"),
        ("codex", "echo broken >&2; exit 3".into(), "exited with code 3: broken"),
    ];
    for (name, turn, words) in cases {
        let ran = Project::with_picture().run_stand_in(name, &turn, &[]).exits(4).says(words);
        assert_eq!(ran.json()["outcome"], "infrastructure_failure");
    }
}

#[test]
fn a_cli_that_never_answers_is_stopped() {
    Project::with_picture()
        .run_stand_in("codex", "sleep 999", &["--timeout", "1"])
        .exits(4)
        .says("no answer in 1 s");
}

#[test]
fn an_acp_agent_that_dies_is_quoted() {
    let project = Project::with_picture();
    project.write("veri.toml", "agent.command = \"sh -c 'echo no licence >&2; exit 9'\"");
    project.trust();
    project
        .veri(&["run", "shot.png", "--gate", "off", "--using", "acp"])
        .exits(4)
        .says("code 9: no licence");
}

#[test]
fn codex_is_denied_every_approval_and_input() {
    let project = Project::with_picture();
    let turn = r#"bridge=$(sed -n 's/^args = \["\(.*\)", "\(.*\)"\]/\1 \2/p' "$CODEX_HOME/config.toml")
        { echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}'
          echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
          echo '{"jsonrpc":"2.0","id":2,"method":"tools/list"}'; sleep 999; } | bash $bridge >/dev/null &
        read -r _; echo '{"id":1,"result":{}}'; read -r _
        read -r _; echo '{"id":2,"result":{"thread":{"id":"t"}}}'
        read -r _; echo '{"id":3,"result":{}}'
        for method in item/commandExecution/requestApproval item/tool/requestUserInput novelty; do
            echo '{"id":3,"method":"'$method'"}'; read -r answer; echo "$answer" >>answer.html
        done
        echo '{"method":"item/completed","params":{"item":{"type":"agentMessage","text":"Done."}}}'
        echo '{"method":"turn/completed","params":{"threadId":"t","turn":{"status":"completed"}}}'"#;
    let done = project.run_stand_in("codex", turn, &[]).exits(0).json();
    let answers = project.read(done["output"].as_str().unwrap());
    let answers: Vec<serde_json::Value> =
        answers.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(answers[0]["result"], json!({"decision": "decline"}));
    assert_eq!(answers[1]["result"], json!({"answers": {}}));
    assert_eq!(answers[2]["error"]["code"], -32601);
}

#[test]
fn keys_that_a_killed_run_left_in_the_temporary_folder_are_swept_away() {
    let project = Project::new();
    let leave = |name: &str| {
        let lock = std::fs::File::create(project.write(format!("tmp/{name}/veri-agent.lock"), ""))
            .unwrap();
        lock.set_modified(std::time::UNIX_EPOCH).unwrap();
        lock
    };
    let (_, in_use) = (leave("veri-agent-left"), leave("veri-agent-busy"));
    in_use.lock().unwrap();
    project.script("bin/gemini", "echo 1.0");
    Ran::of(project.with_own_path(&["agents"]).env("TMPDIR", project.path("tmp"))).exits(0);
    assert!(
        !project.path("tmp/veri-agent-left").exists()
            && project.path("tmp/veri-agent-busy").exists()
    );
}

#[test]
fn cursor_is_given_approvals_and_with_a_key_is_not_sent_to_a_browser() {
    // It turns the session down, with the methods that it was sent and the servers that are approved.
    let cursor = r#"[ "$1" = --version ] && echo 1.0 && exit
        while read -r line; do
            id=$(printf %s "$line" | sed -E 's/.*"id":("[^"]*"|[0-9]+).*/\1/')
            seen="$seen $(printf %s "$line" | sed -E 's/.*"method":"([^"]*)".*/\1/')"
            approved=$(sed 's/[]["]//g' "$CURSOR_DATA_DIR"/projects/*/mcp-approvals.json)
            case $line in
            *session/new*) answer='"error":{"code":-32603,"message":"saw'"$seen; approved $approved"'"}' ;;
            *) answer='"result":{"protocolVersion":1}' ;;
            esac
            echo '{"jsonrpc":"2.0","id":'"$id,$answer}"
        done"#;
    let project = Project::with_picture();
    project.script("bin/cursor-agent", cursor);
    let mut run = project.command(&["run", "shot.png", "--gate", "off", "--using", "cursor"]);
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let ran = Ran::of(run.env("PATH", path).env("CURSOR_API_KEY", "dummy")).exits(4);
    ran.says("saw initialize session/new; approved veri-");
}

#[test]
fn a_browser_that_is_a_snap_is_passed_over() {
    let project = Project::new();
    project.script("bin/chromium", "exec /snap/bin/chromium \"$@\"");
    let doctor = || Ran::of(project.with_own_path(&["doctor"]).env_remove("VERI_CHROMIUM"));
    doctor().exits(4).says("but for a snap").says("Google Chrome's .deb");
    project.script("bin/google-chrome", "exit 1");
    assert!(!doctor().stdout.contains("snap"));
}
