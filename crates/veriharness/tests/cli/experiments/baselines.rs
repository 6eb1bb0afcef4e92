//! `baseline.lock` and the regression threshold.

use super::*;

/// It misses the odd rows if the prompt is terse or the model is small.
fn server() -> ModelServer {
    ModelServer::answering(|request| {
        let is_weak = request.text().contains("Terse") || request.model() == "small";
        if is_weak && row(request) % 2 == 1 { Reply::text("no") } else { right(request) }
    })
}

#[test]
fn a_regression_against_the_pin_fails_in_a_fresh_checkout() {
    let (project, server) = (with_rows(4, ONE_TRIAL), server());
    experiment(&project, &server, &["--max-regression", "0"])
        .exits(2)
        .says("nothing to compare with");
    experiment(&project, &server, &["--pin"]).exits(0);
    std::fs::remove_dir_all(project.path(".veri")).unwrap();

    project.write("task.toml", TASK.replace("{{", "Terse {{"));
    let report = experiment(&project, &server, &["--max-regression", "0.1"]).exits(1).json();
    assert_eq!(report["pinned"]["comparisons"][0]["difference"], -0.5);
    experiment(&project, &server, &["--max-regression", "0.5"]).exits(0);

    project.write("rows.csv", "input,target\nq8,a8");
    experiment(&project, &server, &["--max-regression", "0"])
        .exits(3)
        .says("not those in baseline.lock");
}

#[test]
fn with_another_model_the_baseline_is_run_again() {
    let file =
        format!("{ONE_TRIAL}[factors]\nprompt = ['{{{{ input }}}}', 'Terse {{{{ input }}}}']");
    let (project, server) = (with_rows(4, &file), server());
    experiment(&project, &server, &["--pin", "--max-regression", "0.1"])
        .exits(1)
        .says("nothing was pinned");
    experiment(&project, &server, &["--pin"]).exits(0);
    let pinned = project.read("baseline.lock");

    let ran = experiment(&project, &server, &["--using", "openai/small"]).exits(0);
    assert!(ran.stderr.contains("pins openai/model, and the model is now openai/small"));
    assert_eq!(server.requests_to("small").len(), 8);
    assert_eq!(ran.json()["comparisons"][0]["difference"], 0.0);
    assert_eq!(ran.json()["pinned"]["comparisons"].as_array().unwrap().len(), 1);
    assert_eq!(project.read("baseline.lock"), pinned);
}
