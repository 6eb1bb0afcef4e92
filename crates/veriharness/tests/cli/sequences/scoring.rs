use serde_json::json;
use veri_testkit::ModelServer;

use super::{by_frame, command, run, says, series};
use crate::project::{Project, Ran};

const TRUTH: &str = r#"{"transitions": {"e1": {"egg": 0, "larva": 2, "pupa": 4}, "e2": {"egg": 0, "larva": 1, "pupa": 4}}}"#;

fn score(project: &Project, file: &str) -> Ran {
    project.veri(&[
        "sequence",
        "score",
        file,
        "--truth",
        "truth.json",
        "--stages",
        "egg,larva,pupa,adult",
        "--json",
    ])
}

#[test]
fn a_run_and_its_csv_get_the_same_figures() {
    let project = series(&[6], "truth = 'truth.json'\n");
    project.write("truth.json", TRUTH);
    let server = by_frame(&["egg", "egg", "egg", "larva", "larva", "adult"]);
    let report = run(&project, &server, &[]).exits(0).json()["score"].take();

    assert_eq!(score(&project, "out/predictions.csv").exits(0).json(), report);
    for (key, value) in [
        ("accuracy", json!(0.5)),
        ("adjacent", json!(1.0)),
        ("per_stage", json!({"egg": 1.0, "larva": 0.5, "pupa": 0.0})),
        ("confusion", json!([[2, 0, 0, 0], [1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]])),
        ("transition_mae", json!(0.5)),
        ("transitions_missed", json!(1)),
    ] {
        assert_eq!(report[key], value, "{key}");
    }
    // Its own durations would score 1. Those of e2 are a frame early for the larva.
    assert_eq!(report["baselines"]["durations"]["accuracy"], json!(5.0 / 6.0));
    assert_eq!(report["baselines"]["commonest"]["accuracy"], json!(2.0 / 6.0));
}

#[test]
fn predictions_are_read_as_a_spreadsheet_saves_them_or_refused_by_line() {
    let project = Project::new();
    project.write("truth.json", format!("\u{feff}{TRUTH}"));
    project.write("p.csv", "\u{feff}Run 3;;\r\nSubject;Frame;Predicted\r\ne1;2;Larva\r\n;;\r\ne1;0;pupa\r\ne9;0;egg\r\n");
    let report = score(&project, "p.csv").exits(0).says("nothing for e9").json();
    assert_eq!(
        (&report["n"], &report["correct"], &report["backward_steps"]),
        (&json!(2), &json!(1), &json!(1))
    );
    for (rows, message) in [
        ("e1,0,egg\ne1,1,grub", "p.csv:3"),
        ("e1,0,egg\ne1,0,egg", "listed twice"),
        ("e1,0.5,egg", "whole frame number"),
        ("e9,0,egg", "other subjects"),
        ("", "no row"),
    ] {
        project.write("p.csv", format!("embryo,timepoint,predicted\n{rows}"));
        score(&project, "p.csv").exits(2).says(message);
    }
}

#[test]
fn variants_and_models_are_factors_and_a_leak_reaches_the_report() {
    let project = series(&[2], "truth = 'truth.json'\n");
    project.write("truth.json", TRUTH);
    project.write("leaky.toml", "[references]\negg = ['embryos/e1/t0.tif']");
    project.write(
        "exp.toml",
        "cases = ['task.toml']\ntrials = 2\n[factors]\nvariant = ['default', 'leaky.toml']\nusing = ['openai/a', 'openai/b']",
    );
    let server = ModelServer::answering(|it| {
        says(if it.images().len() == 2 || it.model() == "b" { "egg" } else { "pupa" })
    });
    let experiment = || {
        Ran::of(&mut command(&project, &server, &["experiment", "exp.toml", "--json", "--pin"]))
            .exits(0)
            .json()
    };
    let report = experiment();
    for condition in report["conditions"].as_array().unwrap() {
        let is_wrong = condition["factors"] == json!({"variant": "default", "using": "openai/a"});
        assert_eq!(condition["mean"], if is_wrong { 0.0 } else { 1.0 });
    }
    assert_eq!(report["warnings"].to_string().matches("leaks its labels").count(), 2);
    assert!(project.path("baseline.lock").exists());
    experiment();
    assert_eq!(server.requests().len(), 4 * 2 * 2);
}
