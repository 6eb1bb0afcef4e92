//! Holds the statistics to SciPy and ATIF to Harbor's models. `scripts/test-provider-types` installs
//! those and turns this on.

use super::*;

fn python(project: &Project, script: &str) -> Command {
    let mut command = project.program(&std::env::var("VERI_TEST_PYTHON").unwrap());
    command.arg(format!("{}/../../scripts/{script}", env!("CARGO_MANIFEST_DIR")));
    command
}

#[test]
fn the_statistics_agree_with_scipy() {
    Ran::of(python(&Project::new(), "check_statistics.py").arg(env!("CARGO_BIN_EXE_veri")))
        .exits(0);
}

#[test]
fn trajectories_pass_harbors_validator() {
    let export = |project: &Project, id: &Value, more: &[&str]| {
        let mut command =
            project.command(&["jobs", "export", id.as_str().unwrap(), "--format", "atif"]);
        let path = project.write("trajectories.jsonl", Ran::of(command.args(more)).exits(0).stdout);
        Ran::of(python(project, "check_atif.py").arg(path)).exits(0);
    };
    let (project, report) = pages::verifying_run();
    export(&project, &report["id"], &[]);
    export(&project, &report["id"], &["--images", "images"]);
    export(&project, &project.run("echo done", &["--gate", "off"]).exits(0).json()["id"], &[]);
    let project = with_rows(2, ONE_TRIAL);
    export(
        &project,
        &experiment(&project, &ModelServer::answering(right), &[]).exits(0).json()["id"],
        &[],
    );
}
