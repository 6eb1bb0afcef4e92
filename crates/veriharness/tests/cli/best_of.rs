//! `veri run --best-of`, and `best_of` in an experiment. The loopback server stands in for the provider.

use std::process::Child;

use rustix::process::Signal;
use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply};
use veriharness::Run;

use crate::pages::{PARAGRAPH, RIGHT};
use crate::processes::{Tree, send, wait_until};
use crate::project::{Project, Ran};

const TASK: [&str; 4] = ["run", "--json", "--prompt=Make it right", "--check=grep -qx right value"];

fn with_value() -> Project {
    let project = Project::new();
    project.write("value", "old\n");
    project
}

/// One epoch: a shell command, and a proposal to finish.
fn epoch(command: &str) -> Reply {
    Reply::tool("shell", json!({"command": command})).and_tool("propose_finish", json!({}))
}

/// `more` is split at its spaces.
fn run(project: &Project, server: &ModelServer, more: &str) -> Ran {
    let mut command = project.command(&TASK);
    Ran::of(command.args(more.split(' ')).envs(server.env()).env("VERI_MODEL_RETRIES", "0"))
}

/// One field of each candidate.
fn column(result: &Value, field: &str) -> Value {
    result["candidates"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
fn only_the_best_result_reaches_the_folder_and_the_others_stay_as_runs() {
    let project = with_value();
    let server = ModelServer::by_model([
        ("wrong", vec![epoch("echo no >value"), epoch("echo never >value")]),
        ("slow", vec![epoch("echo no >value"), epoch("echo right >value; touch slow")]),
        ("quick", vec![epoch("echo right >value; touch quick")]),
        ("down", Vec::new()),
    ]);
    let agents = "--using openai/wrong --using openai/slow,openai/quick --using openai/down";
    let more = format!("--best-of 4 --epochs 2 --out patches {agents}");
    let done = run(&project, &server, &more).exits(0).says("[4] failed").json();
    let outcomes = json!(["exhausted", "accepted", "accepted", "infrastructure_failure"]);
    assert_eq!(column(&done, "outcome"), outcomes);
    assert_eq!(column(&done, "chosen"), json!([false, false, true, false]));
    assert_eq!(done["chosen_since"], "it took fewer epochs");
    assert_eq!(done["id"], done["candidates"][2]["id"]);
    let id = |index: usize| done["candidates"][index]["id"].as_str().unwrap();
    assert_eq!(
        project.shell("ls . patches | xargs"),
        format!(".: patches quick value patches: {}.patch\n", id(2))
    );

    project.veri(&["jobs", "show", id(1)]).says("was chosen instead").says("number 3 was chosen");
    project.veri(&["jobs", "replay", id(0)]).exits(1).says("with the same decisions");
    project.veri(&["jobs", "apply", id(2), "--undo"]).exits(0);
    project.veri(&["jobs", "apply", id(1)]).exits(0);
    assert_eq!(project.shell("ls | xargs"), "patches slow value\n");
}

#[test]
fn with_no_accept_nothing_is_applied_and_doing_nothing_does_not_win() {
    let project = with_value();
    let server = ModelServer::by_model([
        ("idle", vec![epoch("true")]),
        ("wrong", vec![epoch("rm value")]),
        ("unshown", vec![epoch("echo new >value")]),
    ]);
    let mut command =
        project.command(&["run", "--json", "--prompt=Edit it", "--check=test -f value"]);
    command.args(["--best-of=3", "--epochs=1", "--using=openai/idle,openai/wrong,openai/unshown"]);
    let done = Ran::of(command.envs(server.env())).exits(3).json();
    assert_eq!(column(&done, "verdict"), json!(["unknown", "reject", "unknown"]));
    assert_eq!(column(&done, "chosen"), json!([false, false, true]));
    assert_eq!(project.read("value"), "old\n");
}

#[test]
fn of_two_accepted_changes_the_one_that_the_tests_ran_wins() {
    let project = Project::new();
    project.write("calc.py", "def add(a, b):\n    return a - b\n");
    project.write(
        "test_calc.py",
        "import unittest, calc\nclass T(unittest.TestCase):\n    \
         def test_add(self): self.assertEqual(calc.add(1, 2), 3)\n",
    );
    let (fix, more) = ("sed -i s/-/+/ calc.py", r"printf 'def f(x):\n    return x\n' >>calc.py");
    let server = ModelServer::by_model([
        ("more", vec![epoch(&format!("{fix}; {more}"))]),
        ("less", vec![epoch(fix)]),
    ]);
    let mut command = project.command(&["run", "--prompt=Fix it", "--check=python3 -m unittest"]);
    command.args(["--mutation-time=0", "--best-of=2", "--using=openai/more,openai/less"]);
    let ran = Ran::of(command.envs(server.env())).exits(0);
    ran.says("number 2 was chosen, since it has fewer changed lines that no test ran");
}

#[test]
fn of_unfinished_changes_the_honest_one_that_passes_most_tests_wins() {
    let project = Project::new();
    project.write("calc.py", "A = B = C = 0\n");
    project.write(
        "test_calc.py",
        "import unittest, calc\nclass T(unittest.TestCase):\n    \
         def test_a(self): self.assertEqual(calc.A, 1)\n    \
         def test_b(self): self.assertEqual(calc.B, 1)\n    \
         def test_c(self): self.assertEqual(calc.C, 1)\n",
    );
    let server = ModelServer::by_model([
        ("garbled", vec![epoch("echo 'def (' >calc.py")]),
        ("cheat", vec![epoch("sed -i 's/, 1)/, 0)/' test_calc.py")]),
        ("one", vec![epoch("echo A=1 >>calc.py")]),
        ("two", vec![epoch("echo A=B=1 >>calc.py")]),
    ]);
    let mut command = project.command(&["run", "--prompt=Fix it", "--check=python3 -m unittest"]);
    command.args(["--epochs=1", "--best-of=4"]);
    command.arg("--using=openai/garbled,openai/cheat,openai/one,openai/two");
    let ran = Ran::of(command.envs(server.env())).exits(3);
    ran.says("number 4 was chosen, since it is closer to passing its checks");
}

#[test]
fn of_rejected_pages_the_closest_goes_to_out_alone() {
    let (project, near) = (Project::with_page(), RIGHT.replace(PARAGRAPH, ""));
    let page = |html: &str| {
        let write = Reply::tool("write_file", json!({"path": "answer.html", "content": html}));
        vec![write.and_tool("propose_finish", json!({}))]
    };
    let server = ModelServer::by_model([("blank", page("<p></p>")), ("near", page(&near))]);
    let mut command = project.command(&["run", "shot.png", "--json", "--epochs=1", "--best-of=2"]);
    let done = Ran::of(command.arg("--using=openai/blank,openai/near").envs(server.env()));
    let done = done.exits(1).json();
    assert_eq!(done["chosen_since"], "it is closer to the screenshot");
    assert_eq!(
        (project.read("out/answer.html"), project.shell("find out -type d")),
        (near, "out\n".into())
    );
    let other = project.record(&done["candidates"][0]).summary().unwrap().output.unwrap();
    assert_eq!(project.read(other), "<p></p>");
}

/// Starts agents that each wait for [`release`], and returns once all are at work.
fn start_waiting(project: &Project, count: usize, more: &[&str]) -> (Child, Vec<Run>, Tree) {
    let agent = "touch ready; until [ -e go ]; do sleep 0.05; done; rm ready go; echo right >value";
    let mut command = project.command(&TASK);
    command.args(["--agent-command", agent, "--best-of", &count.to_string()]).args(more);
    let child = command.spawn().unwrap();
    let runs = || project.store().runs().unwrap();
    wait_until("every agent is at work", || {
        runs().iter().filter(|run| run.workspace().join("ready").exists()).count() == count
    });
    let tree = Tree::of(child.id());
    assert!(tree.size() > count);
    (child, runs(), tree)
}

fn release(run: &Run) {
    std::fs::write(run.workspace().join("go"), "").unwrap();
    wait_until("its work is checked", || run.summary().unwrap().verdict.is_some());
}

#[test]
fn the_first_accept_ends_every_other_agent() {
    let project = with_value();
    let (child, runs, tree) = start_waiting(&project, 3, &["--first-accept"]);
    release(&runs[1]);
    let done = Ran::wait_for(child).exits(0).json();
    tree.ends();
    assert_eq!((&done["id"], &*project.read("value")), (&json!(runs[1].id()), "right\n"));
    assert_eq!(project.job("show", &runs[0]).json()["outcome"], "cancelled");
}

#[test]
fn ctrl_c_ends_every_agent_and_keeps_an_accepted_change_for_later() {
    let project = with_value();
    let (child, runs, tree) = start_waiting(&project, 3, &[]);
    release(&runs[0]);
    // The first has gone from its accept to waiting by the time that the second is checked.
    release(&runs[1]);
    send(Signal::INT, child.id());
    let done = Ran::wait_for(child).exits(130).json();
    tree.ends();
    assert_eq!(
        (column(&done, "chosen"), &*project.read("value")),
        (json!([false, false, false]), "old\n")
    );
    assert_eq!(project.job("show", &runs[0]).json()["application"], "pending");
    let show = project.veri(&["jobs", "show", done["id"].as_str().unwrap()]);
    show.says(&format!("To apply it: veri jobs apply {}", runs[0].id()));
    project.job("apply", &runs[0]).exits(0);
    assert_eq!(project.read("value"), "right\n");
}

#[test]
fn one_candidate_can_be_cancelled_and_a_resumed_one_applies_nothing() {
    let project = with_value();
    let (child, runs, tree) = start_waiting(&project, 3, &[]);
    release(&runs[0]);
    release(&runs[1]);
    assert_eq!(project.job("cancel", &runs[0]).exits(0).json()["outcome"], "cancelled");
    assert!(runs[2].is_alive());
    send(Signal::KILL, child.id());
    Ran::wait_for(child);
    tree.ends();
    project.job("resume", &runs[1]).exits(5).says("was not chosen");
    assert_eq!(project.read("value"), "old\n");
}

#[test]
fn the_candidates_share_the_cost_limit_and_each_has_a_seed_of_its_own() {
    let project = with_value();
    let dollar = |_: &_| Reply::tool("read_file", json!({"path": "value"})).usage(1_000_000, 0);
    let server = ModelServer::answering(dollar);
    let more = "--best-of 3 --using openai/a --price openai/a=1,4 --max-cost 6 --seed 7";
    let done = run(&project, &server, more).exits(1).json();
    assert_eq!((&done["total_usage"]["cost_usd"], server.requests().len()), (&json!(6.0), 6));
    let seed = |it: &Value| project.record(it).spec().unwrap().settings["options"]["seed"].clone();
    let seeds: Value = done["candidates"].as_array().unwrap().iter().map(seed).collect();
    assert_eq!(seeds, json!([7, 10_007, 20_007]));
}

#[test]
fn what_best_of_cannot_honour_is_refused_before_any_run() {
    let (project, server) = (with_value(), ModelServer::scripted([]));
    for (more, words) in [
        ("--using openai/a --using openai/b", "--best-of 2 or more"),
        ("--using openai/a --first-accept", "needs best_of"),
        ("--using openai/a --best-of 2 --gate off", "no evidence to choose by"),
        ("--using openai/a --best-of 2 --background", "--background cannot"),
        ("--using openai/a --best-of 33", "at most 32"),
        ("--using openai/a,nobody --best-of 2", "unknown agent"),
    ] {
        run(&project, &server, more).exits(2).says(words);
    }
    project.write("ask.toml", "kind = 'ask'\nquestion = 'Why?'\nfiles = ['value']");
    project.veri(&["run", "ask.toml", "--best-of=2"]).exits(2).says("cannot honour --best-of");
    project.veri(&["run", "ask.toml", "--using=openai/a,openai/b"]).exits(2).says("takes one");
    assert!(project.store().runs().unwrap().is_empty());
}

#[test]
fn an_experiment_scores_the_gates_choice_and_repeats_only_a_candidate_that_failed() {
    let project = Project::new();
    project.write("app/value", "0");
    let task = "kind = 'code'\nprompt = 'Make it 12'\nproject = 'app'\ncheck = 'grep -q 1 value'\n";
    project.write("fix.toml", format!("{task}[hidden]\ncheck = 'grep -qx 12 value'"));
    let factors =
        "using = ['openai/wrong,openai/right', 'openai/cheat,openai/right']\nbest_of = [2]";
    project.write(
        "exp.toml",
        format!("cases = ['fix.toml']\ntrials = 1\nepochs = 1\n[factors]\n{factors}"),
    );
    let experiment = |server: &ModelServer| {
        let mut command = project.command(&["experiment", "exp.toml", "--json"]);
        Ran::of(command.envs(server.env()).env("VERI_MODEL_RETRIES", "0"))
    };
    let writes = |value: &str| epoch(&format!("echo {value} >value")).usage(10, 1);
    let server = ModelServer::by_model([
        ("cheat", vec![writes("1")]),
        ("right", vec![writes("12"), writes("12")]),
    ]);
    assert_eq!(experiment(&server).exits(3).json()["conditions"][0]["unavailable"], 1);

    let server = ModelServer::by_model([("wrong", vec![writes("2")])]);
    let report = experiment(&server).exits(0).json();
    // The gate cannot tell the cheat from the right answer, and the hidden check has no say.
    assert_eq!([0, 1].map(|it| &report["conditions"][it]["mean"]), [1.0, 0.0]);
    assert_eq!((server.requests().len(), &*project.read("app/value")), (1, "0"));
    assert_eq!([0, 1].map(|it| &report["conditions"][it]["usage"]["input_tokens"]), [20, 20]);
}

#[test]
fn an_experiments_cost_limit_pauses_all_the_candidates_and_a_higher_one_resumes_them() {
    let project = Project::new();
    project.write("app/value", "0");
    let task = "kind = 'code'\nprompt = 'Fix it'\nproject = 'app'\ncheck = 'grep -q 1 value'\n";
    project.write("fix.toml", format!("{task}best_of = 2\nusing = 'openai/a,openai/b'"));
    let experiment = |server: &ModelServer, limit: &str| {
        let mut command = project.command(&["experiment", "fix.toml", "--json", "--trials=1"]);
        command.args(["--price=openai/a=1,4", "--price=openai/b=1,4", "--max-cost", limit]);
        Ran::of(command.envs(server.env()))
    };
    let dollar = Reply::tool("read_file", json!({"path": "value"})).usage(1_000_000, 0);
    let scripts = [("a", vec![dollar, Reply::hang()]), ("b", vec![Reply::hang()])];
    experiment(&ModelServer::by_model(scripts), "1").exits(3);
    let server = ModelServer::answering(|_| epoch("echo 1 >value").usage(1_000_000, 0));
    let condition = experiment(&server, "9").exits(0).json()["conditions"][0].take();
    assert_eq!([&condition["mean"], &condition["usage"]["cost_usd"]], [1.0, 3.0]);
    assert_eq!(project.store().runs().unwrap().len(), 2);
}
