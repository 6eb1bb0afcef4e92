//! Choosing models, and the prompt that they are given.

use veriharness::Event;

use super::*;
use crate::project::events;

#[test]
fn a_bad_choice_of_model_exits_2_before_anything_starts() {
    let (project, server) = (Project::with_picture(), ModelServer::scripted([]));
    for (using, more, words) in [
        ("opnai/m", &[][..], "openrouter"),
        ("openai", &[], "openai/MODEL"),
        ("openai/m", &["--effort", "hard"], "medium"),
        ("openai/m", &["--max-cost", "1"], "--price openai/m="),
        ("ollama/m", &["--max-cost", "0"], "above 0"),
        ("openai/m", &["--price", "openai/m=cheap"], "not a price"),
        ("openai/m", &["--profile", "vision=openai/m"], "vision_primary"),
        ("openai/m", &["--profile", "judge=gemini"], "anthropic, claude"),
        ("anthropic/claude-opus-5-5", &["--temperature", "0"], "cannot honour --temperature"),
        ("openai/gpt-4o", &["--effort", "high"], "it does not think"),
        ("openai/gpt-4o", &["--max-output-tokens", "99999"], "its limit is 16384"),
        ("claude", &["--context-tokens", "9000"], "only a model API"),
    ] {
        Ran::of(&mut project.using(&server, using, more)).exits(2).says(words);
    }
    for (using, more) in
        [("anthropic/m", &[][..]), ("ollama/m", &["--profile", "judge=anthropic/m"])]
    {
        let mut command = project.using(&server, using, more);
        Ran::of(command.env_remove("ANTHROPIC_API_KEY"))
            .exits(2)
            .says("ANTHROPIC_API_KEY is not set");
    }
    assert!(server.requests().is_empty() && !project.path(".veri/runs").exists());
}

#[test]
fn a_rejected_key_exits_4_at_once_with_the_providers_message() {
    let server = ModelServer::answering(|_| Reply::error(401, "Incorrect API key provided"));
    let ran = Project::with_picture().without_gate(&server, &[]).exits(4);
    ran.says("Incorrect API key provided").says("OPENAI_API_KEY");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn flags_win_over_the_settings_one_profile_at_a_time_and_all_is_recorded() {
    let (project, server) = (Project::with_picture(), ModelServer::scripted([finish()]));
    project
        .write("veri.toml", "effort = 'low'\n[profiles]\njudge = 'google/a'\nimage = 'google/b'\n");
    project.without_gate(&server, &["--profile", "judge=openai/c"]).exits(0);

    assert_eq!(server.requests()[0].body["reasoning_effort"], "low");
    let briefed =
        |event| if let Event::Briefed { profiles, .. } = event { Some(profiles) } else { None };
    let profiles = events(&project.only_run()).into_iter().find_map(briefed).unwrap();
    let models = ["judge", "image", "vision_primary"].map(|name| profiles[name]["model"].clone());
    assert_eq!(models, ["openai/c", "google/b", "openai/agent"]);
    assert_eq!(profiles["vision_primary"]["agents_model"], true);
}

#[test]
fn the_four_conditions_differ_by_the_policy_module_alone() {
    let project = Project::with_picture();
    let server = ModelServer::answering(|_| Reply::tool("give_up", json!({"reason": "Enough"})));
    let mut modules = Vec::new();
    for (gate, policy) in [("off", "off"), ("on", "off"), ("off", "on"), ("on", "on")] {
        let flags =
            ["--using", "openai/agent", "--gate", gate, "--policy", policy, "--json", "shot.png"];
        let ran = Ran::of(project.served(&server, &["run"]).args(flags)).exits(1);
        let printed = Ran::of(project.served(&server, &["prompt"]).args(flags)).exits(0).json();
        assert_eq!(printed["text"], server.requests().last().unwrap().system());

        let briefed =
            |event| if let Event::Briefed { modules, .. } = event { Some(modules) } else { None };
        let recorded = events(&project.record(&ran.json())).into_iter().find_map(briefed).unwrap();
        let named: Value =
            recorded.iter().map(|(name, hash)| json!({"name": name, "hash": hash})).collect();
        assert_eq!(printed["modules"], named);
        modules.push(recorded);
    }

    let sent = server.requests();
    assert_eq!((&sent[0].body, &sent[2].body), (&sent[1].body, &sent[3].body));
    assert_eq!(sent[0].body["tools"], sent[2].body["tools"]);
    let tools = ["shell", "write_file", "read_file", "invoke_model", "propose_finish", "give_up"];
    assert_eq!(sent[0].tools()[..6], tools);
    let (name, hash) = modules[2].remove(2);
    assert_eq!((name.as_str(), &modules[2]), ("verification_policy_v1", &modules[0]));
    let policy = String::from_utf8(project.store().blobs().get(hash).unwrap()).unwrap();
    assert_eq!(sent[2].system().replace(&format!("\n\n{}", policy.trim()), ""), sent[0].system());
    assert!(!sent[2].system().contains("{{"));
}

#[test]
fn a_command_agent_gets_the_policy_but_no_account_of_tools_that_it_lacks() {
    let project = Project::with_picture();
    project.run("cat > told", &["--gate", "off", "--policy", "on"]).exits(0);
    let told = project.read("out/told");
    assert!(told.contains("# Verification policy") && !told.contains("# Isolated model calls"));
}
