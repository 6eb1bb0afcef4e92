use super::*;

#[test]
fn a_slip_is_named_with_its_file_and_line_before_any_call() {
    let factors = |text: &str| format!("{ONE_TRIAL}[factors]\n{text}");
    let server = ModelServer::answering(right);
    for (file, text, place, words) in [
        ("exp.toml", ONE_TRIAL.replace("trials", "trails"), "exp.toml:3", "did you mean `trials`"),
        ("exp.toml", ONE_TRIAL.replace("= 1", "= 0"), "exp.toml:3", "nonzero"),
        (
            "exp.toml",
            ONE_TRIAL.replace("']", "',\n'shots/*.png']"),
            "exp.toml:2",
            "matches no file",
        ),
        ("exp.toml", factors("polcy = [true]"), "exp.toml:5", "did you mean `policy`"),
        ("exp.toml", factors("gate = [true,\n'maybe']"), "exp.toml:6", "boolean"),
        ("exp.toml", factors("gate = [true, 'on']"), "exp.toml:5", "twice"),
        ("exp.toml", factors("no_sandbox = [true]"), "exp.toml:5", "cannot turn the sandbox off"),
        ("exp.toml", factors("scorer = ['exact', 'exat']"), "exp.toml:5", "exat"),
        ("exp.toml", factors("prompt = ['{{ inptu }}']"), "exp.toml:5", "inptu"),
        (
            "exp.toml",
            factors("gate = [true]\n[baseline]\ngate = false"),
            "exp.toml:7",
            "never false",
        ),
        ("task.toml", TASK.replace("exact", "exat"), "task.toml:4", "use one of"),
        ("task.toml", TASK.replace("prompt =", "promt ="), "task.toml:3", "did you mean `prompt`"),
        (
            "task.toml",
            TASK.replace("'{{ input }}'", "'''{{ input }}\n{{ contxt }}'''"),
            "task.toml:4",
            "contxt",
        ),
        ("task.toml", TASK.replace("input", "target"), "task.toml:3", "show the model the target"),
        ("task.toml", TASK.replace("{{ input }}", "{input}"), "task.toml:3", "double braces"),
        ("task.toml", TASK.replace("rows.csv", "row.csv"), "task.toml:2", "there is no file"),
        ("task.toml", TASK.replace("exact", "number"), "rows.csv:2", "not a number"),
        ("task.toml", TASK.replace("exact", "judge"), "task.toml", "needs a model"),
        ("rows.csv", "id,input,target\na,q0,a0\n\na,q1,a1".into(), "rows.csv:4", "duplicate id"),
        ("rows.csv", "input,target\nq0,a0\nq1,".into(), "rows.csv:3", "target is empty"),
    ] {
        let project = with_rows(2, ONE_TRIAL);
        project.write(file, text);
        experiment(&project, &server, &[]).exits(2).says(place).says(words);
        assert!(!project.path(".veri").exists());
    }
    assert!(server.requests().is_empty());
}
