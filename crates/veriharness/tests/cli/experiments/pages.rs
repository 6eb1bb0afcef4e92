//! Experiments on runs: the gate, the evaluator, verification behaviour, validity and export.

use super::*;
use crate::pages::{PARAGRAPH, REPAIRS, RIGHT};

const GATE_OFF: &str = "cases = ['shot.png']\nusing = 'openai/agent'\ntrials = 1\ngate = false\n";

fn write(content: &str) -> Reply {
    Reply::tool("write_file", json!({"path": "answer.html", "content": content}))
}

fn inspect(question: &str) -> Reply {
    let inputs = [json!({"type": "image", "path": "source.png", "label": "reference"})];
    Reply::tool(
        "invoke_model",
        json!({"capability": "visual_inspect", "instruction": question, "inputs": inputs}),
    )
}

fn finish() -> Reply {
    Reply::tool("propose_finish", json!({}))
}

#[test]
fn the_gate_helps_an_agent_that_repairs_and_the_report_shows_where() {
    let project = Project::with_page();
    let file = format!(
        "cases = ['*.png']\nagent_command = '''{REPAIRS}'''\ntrials = 1\n[factors]\ngate = ['off', 'on']"
    );
    project.write("exp.toml", file);
    let report = project.veri(&["experiment", "exp.toml", "--json"]).exits(0).json();
    let [off, on] = [0, 1].map(|index| &report["conditions"][index]);
    assert_eq!(figures(&report, 1), json!([1, 1, 0, 3.5, [3.5, 5.0]]));
    assert!(off["mean"].as_f64().unwrap() < 3.5 && off["factors"] == json!({"gate": "off"}));
    assert_eq!([&on["behaviour"]["epochs_to_accept"], &on["behaviour"]["repairs"]], [2, 1]);
    assert_eq!(on["configurations"][0]["isolation"], "bubblewrap");
    assert!(on["configurations"][0]["versions"]["chromium"].is_string());
    let parts = report["comparisons"][0]["dimensions"].as_array().unwrap();
    let gains: Vec<_> = parts
        .iter()
        .map(|it| (&it["name"], &it["gated"], it["difference"].as_f64().map(|it| it > 0.0)))
        .collect();
    assert_eq!(
        json!(gains),
        json!([
            ["canvas", true, false],
            ["text_geometry", true, true],
            ["visual", false, null],
            ["structure", true, true],
            ["similarity", true, true]
        ])
    );

    project.veri(&["experiment", "exp.toml"]).exits(0).says("visual†").says("too little data");
    assert_eq!(project.store().runs().unwrap().len(), 2);
    let export = [
        "jobs",
        "export",
        report["id"].as_str().unwrap(),
        "--format",
        "atif",
        "--only",
        "repaired",
    ];
    let kept = lines(&project.veri(&export).exits(0).says("1 did not pass the filter"));
    assert_eq!(kept[0]["extra"]["experiment"]["condition"], "gate=on");
    assert!(kept[0]["steps"][3]["message"].as_str().unwrap().contains("sourdough"));

    // The rejected draft is only context for its repair.
    let sft =
        lines(&project.veri(&export.map(|it| if it == "atif" { "sft" } else { it })).exits(0));
    let weights: Value =
        sft[0]["messages"].as_array().unwrap().iter().map(|it| it["weight"].clone()).collect();
    assert_eq!(weights, json!([null, null, 0, null, 1]));
    let csv = project.veri(&["experiment", "exp.toml", "--format", "csv"]).exits(0).stdout;
    for (line, end) in
        csv.lines().zip([",outcome,verdict,epochs", ",ungated,,1", ",accepted,accept,2"])
    {
        assert!(line.ends_with(end), "{line}");
    }
}

#[test]
fn agents_that_all_give_up_are_counted_and_warned_of() {
    let project = Project::with_picture();
    project.write("exp.toml", GATE_OFF.replace("trials = 1", "trials = 2"));
    let server =
        ModelServer::answering(|_| Reply::tool("give_up", json!({"reason": "No image came."})));
    let report = experiment(&project, &server, &[]).exits(0).json();
    assert_eq!(report["conditions"][0]["outcomes"], json!({"gave_up": 2}));
    assert_eq!(
        report["warnings"][0]["message"],
        "in 2 of 2 runs the agent gave up: No image came."
    );
    let ran = Ran::of(&mut command(&project, &server, &["experiment", "exp.toml"])).exits(0);
    assert!(ran.stdout.find("the agent gave up").unwrap() < ran.stdout.find("Outcomes").unwrap());
    let export = ["jobs", "export", report["id"].as_str().unwrap(), "--format", "sft"];
    project.veri(&export).exits(0).says("every weight is 0 in 2 episodes");
}

/// One run that checks, edits, and finishes on that stale check. Its first call saw no image.
pub(super) fn verifying_run() -> (Project, Value) {
    let project = Project::with_picture();
    project.write("exp.toml", format!("{GATE_OFF}[profiles]\nvision_independent = 'openai/eyes'"));
    let look = Reply::tool("read_file", json!({"path": "source.png"}))
        .and_tool("shell", json!({"command": "false"}));
    let script = [
        inspect("What is the title?"),
        Reply::text("I cannot see the image."),
        write(&RIGHT.replace(PARAGRAPH, "")),
        inspect("What is the colour?"),
        Reply::text("The colour is blue."),
        look,
        Reply::broken_tool("shell", "{oops"),
        write(RIGHT),
        finish(),
    ];
    let report = experiment(&project, &ModelServer::scripted(script), &[]).exits(0).json();
    (project, report)
}

#[test]
fn behaviour_validity_and_export_come_from_the_events() {
    let (project, report) = verifying_run();
    let (condition, id) = (&report["conditions"][0], report["id"].as_str().unwrap());
    let counts = [
        "calls",
        "calls_before_work",
        "admitted",
        "checks_followed_by_edit",
        "finishes_on_stale_evidence",
    ];
    assert_eq!(counts.map(|name| &condition["behaviour"][name]), [2, 1, 1, 1, 1]);
    assert_eq!(condition["behaviour"]["capabilities"], json!({"visual_inspect": 2}));
    assert_eq!(
        (&condition["valid"], &report["warnings"][0]["kind"]),
        (&json!(false), &json!("images_missing"))
    );

    let sft = lines(&project.veri(&["jobs", "export", id, "--format", "sft"]).exits(0)).remove(0);
    let messages = sft["messages"].as_array().unwrap();
    let roles: String = messages.iter().map(|it| &it["role"].as_str().unwrap()[..1]).collect();
    assert_eq!(roles, "suatatatattuatata");
    for shown in [1, 11] {
        assert!(
            messages[shown]["content"][1]["image_url"]["url"]
                .as_str()
                .unwrap()
                .starts_with("data:image/png;base64,")
        );
    }
    assert!(
        sft["tools"].as_array().unwrap().iter().any(|it| it["function"]["name"] == "invoke_model")
    );
    assert!(
        lines(&project.veri(&["jobs", "export", id, "--format", "sft", "--only", "good"]).exits(0))
            .is_empty()
    );
}

#[test]
fn a_condition_without_its_tools_or_its_sandbox_is_flagged() {
    let project = Project::with_picture();
    project.write(
        "exp.toml",
        "cases = ['shot.png']\nagent_command = 'true'\ntrials = 1\ngate = false\npolicy = true",
    );
    let ran = project
        .veri(&["experiment", "exp.toml", "--no-sandbox"])
        .exits(0)
        .says("tools missing, isolation off");
    assert!(ran.stdout.find("Validity").unwrap() < ran.stdout.find("Scores").unwrap());
}

#[test]
fn a_killed_run_goes_on_from_its_last_turn_and_its_image_is_stored_once() {
    let project = Project::with_picture();
    project.write("exp.toml", GATE_OFF);
    let look = || Reply::tool("read_file", json!({"path": "source.png"}));
    let server = ModelServer::scripted((0..49).map(|_| look()).chain([Reply::hang(), finish()]));
    let mut child = command(&project, &server, &["experiment", "exp.toml"]).spawn().unwrap();
    server.wait_for(50);
    child.kill().unwrap();
    child.wait().unwrap();
    experiment(&project, &server, &[]).exits(0);
    assert_eq!((server.requests().len(), project.store().runs().unwrap().len()), (51, 1));

    let image = server.requests()[50].images().pop().unwrap();
    let folders = std::fs::read_dir(project.path(".veri/blobs")).unwrap().flatten();
    let blobs = folders.flat_map(|folder| std::fs::read_dir(folder.path()).unwrap().flatten());
    let blobs: Vec<_> = blobs.map(|blob| std::fs::read(blob.path()).unwrap()).collect();
    assert_eq!(blobs.iter().filter(|blob| **blob == image).count(), 1);
    assert!(!blobs.iter().any(|blob| String::from_utf8_lossy(blob).contains("iVBORw0KGgo")));
}

#[test]
fn a_run_at_the_cost_limit_is_paused_and_a_case_that_changes_meanwhile_is_not_scored() {
    let project = Project::with_picture();
    project.write("exp.toml", GATE_OFF);
    let within = |server: &ModelServer, limit: &str| {
        experiment(&project, server, &["--price", "openai/agent=1,1", "--max-cost", limit])
    };
    let dear = ModelServer::scripted([write("<p>Hi").usage(2_000_000, 0), Reply::hang()]);
    let report = within(&dear, "1").exits(3).json();
    assert_eq!(
        (&report["stopped"], &report["usage"]["cost_usd"]),
        (&json!("cost_limit"), &json!(2.0))
    );
    assert_eq!(project.only_run().summary().unwrap().outcome, None);

    let (shot, original) =
        (project.path("shot.png"), std::fs::read(project.path("shot.png")).unwrap());
    let server = ModelServer::answering(move |_| {
        image::RgbImage::new(320, 200).save(&shot).unwrap();
        finish().usage(1_000_000, 0)
    });
    within(&server, "9").exits(3).says("changed while the experiment was running");
    project.write("shot.png", original);
    assert_eq!(within(&server, "9").exits(0).json()["usage"]["cost_usd"], 3.0);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn past_the_cost_limit_a_finished_page_is_still_measured() {
    let project = Project::with_picture();
    project.write("exp.toml", format!("{GATE_OFF}[profiles]\njudge = 'openai/judge'"));
    let script = [write("<p>Hi"), finish(), Reply::text("No questions.").usage(0, 0)];
    let server = ModelServer::scripted(script);
    let within = |limit| {
        let prices = ["--price", "openai/agent=1000,0", "--price", "openai/judge=1,1"];
        experiment(&project, &server, &[&prices[..], &["--max-cost", limit]].concat()).exits(3)
    };
    within("9").says("unavailable");
    let calls = server.requests().len();
    let report = within("0.1").says("left nothing for the judge").json();
    assert_eq!(report["conditions"][0]["dimensions"][0]["mean"], 5.0);
    assert_eq!(server.requests().len(), calls);
}
