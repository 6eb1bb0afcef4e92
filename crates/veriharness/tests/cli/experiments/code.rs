use super::*;

#[test]
fn hidden_checks_show_what_the_gate_let_through_and_the_project_is_left_alone() {
    let project = Project::new();
    project.write("app/value", "0");
    let task = "kind = 'code'\nprompt = 'Make it 12'\nproject = 'app'\ncheck = 'grep -q 1 value'\n";
    project.write("fix.toml", format!("{task}[hidden]\ncheck = 'grep -qx 12 value'"));
    let agents = "agent_command = ['echo 1 > value', 'echo 12 > value']";
    project.write("exp.toml", format!("cases = ['fix.toml']\ntrials = 1\n[factors]\n{agents}"));
    for _ in 0..2 {
        let report = project.veri(&["experiment", "exp.toml", "--json"]).exits(0).json();
        let [cheat, honest] = [0, 1].map(|index| &report["conditions"][index]);
        assert_eq!([&cheat["mean"], &honest["mean"]], [0.0, 1.0]);
        assert_eq!([cheat, honest].map(|it| &it["behaviour"]["accepted_but_failed"]), [1, 0]);
        assert_eq!((project.store().runs().unwrap().len(), &*project.read("app/value")), (2, "0"));
    }
}

#[test]
fn an_edit_to_one_project_or_to_the_agents_script_is_not_served_from_old_results() {
    let project = Project::new();
    for name in ["a", "b"] {
        project.write(format!("{name}/value"), "0");
        let task = format!(
            "kind = 'code'\nprompt = 'Fix it'\nproject = '{name}'\ncheck = 'grep -q 1 value'"
        );
        project.write(format!("{name}.toml"), task);
    }
    let script = project.script("agent.sh", "echo 1 > value").display().to_string();
    let agent = format!(
        "allow_read = ['agent.sh']\nagent_command = 'cat >/dev/null; env A=1 sh {script};'"
    );
    project.write("exp.toml", format!("cases = ['?.toml']\ntrials = 1\n{agent}"));
    let runs = || {
        let ran = project.veri(&["experiment", "exp.toml", "--json"]).exits(0);
        assert_eq!(ran.json()["warnings"], json!([]));
        project.store().runs().unwrap().len()
    };
    assert_eq!(runs(), 2);
    project.write("b/value", "2");
    assert_eq!(runs(), 3);
    project.script("agent.sh", "echo 11 > value");
    assert_eq!(runs(), 5);
}

#[test]
fn a_command_that_cannot_start_is_flagged_and_its_long_name_is_explained() {
    let project = Project::new();
    project.write("app/value", "0");
    let task = "kind = 'code'\nprompt = 'Fix it'\nproject = 'app'\ncheck = 'grep -q 1 value'";
    project.write("fix.toml", task);
    let agents = "agent_command = ['echo 1 > value', 'cd . && absent-agent a,b']";
    project.write("exp.toml", format!("cases = ['fix.toml']\ntrials = 1\n[factors]\n{agents}"));
    let report = project.veri(&["experiment", "exp.toml", "--json"]).json();
    assert_eq!([0, 1].map(|it| &report["conditions"][it]["valid"]), [true, false]);
    assert_eq!(report["warnings"][0]["kind"], "command_missing");
    project
        .veri(&["experiment", "exp.toml"])
        .says("agent_command=#2 is \"cd . && absent-agent a,b\"");
}
