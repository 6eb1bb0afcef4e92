//! Variants that take several calls for one frame. The files are those of `examples/`.

use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply, Request};

use super::{TASK, column, command, run, says, series};
use crate::manual::repository;
use crate::models::smoke::CURRENT_MODELS;
use crate::project::{Project, Ran};

fn with_example(frames: usize, name: &str) -> Project {
    let project = series(&[frames], "variant = 'v.toml'");
    let file = repository().join(format!("examples/sequence/variants/{name}.toml"));
    project.write("v.toml", std::fs::read(file).unwrap());
    project
}

fn roles(request: &Request) -> String {
    request.body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["role"].as_str().unwrap()[..1])
        .collect()
}

fn view(slice: impl Into<Value>) -> Reply {
    Reply::tool("view_slice", json!({"slice": slice.into()}))
}

#[test]
fn a_further_turn_goes_on_with_the_conversation_and_its_answer_counts() {
    let project = with_example(2, "look-again");
    let server =
        ModelServer::scripted([says("egg"), says("larva"), says("larva"), Reply::text("Yes.")]);
    let printed = run(&project, &server, &[]).exits(3).json();
    assert_eq!(column(&project, &printed, "raw"), ["larva", ""]);
    let requests = server.requests();
    assert_eq!(requests.iter().map(roles).collect::<Vec<_>>(), ["su", "suatu", "su", "suatu"]);
    assert!(
        requests[1].last_text().contains("Look at the frame again")
            && requests[2].text().contains("frame 0: larva")
    );
    project.job("replay", &project.record(&printed)).exits(3);
}

#[test]
fn a_fresh_turn_is_taken_only_after_its_stages_and_sees_no_answer() {
    let project = with_example(2, "second-reader");
    project.write(
        "task.toml",
        TASK.replace("'egg', 'larva', 'pupa', 'adult'", "'comma', '1.5fold', '2fold', 'pretzel'")
            + "variant = 'v.toml'",
    );
    let server = ModelServer::scripted(["comma", "pretzel", "2fold"].map(says));
    let printed = run(&project, &server, &[]).exits(0).json();
    assert_eq!(column(&project, &printed, "raw"), ["comma", "2fold"]);
    let fresh = &server.requests()[2];
    assert!(
        roles(fresh) == "su"
            && fresh.system().contains("Count")
            && !fresh.text().contains("- frame")
    );
    assert!(fresh.text().contains("midplane, slice 3 of 4") && fresh.images().len() == 1);
}

#[test]
fn the_model_gets_the_slices_that_it_asks_for_until_it_has_had_its_share() {
    let project = with_example(2, "ask-for-slices");
    let three_more = view(1)
        .and_tool("view_slice", json!({"slice": 2}))
        .and_tool("view_slice", json!({"slice": 4}));
    let server = ModelServer::scripted([view(3), three_more, says("egg"), view(5)]);
    let printed =
        run(&project, &server, &[]).exits(3).says("asked for no slice from 1 to 4").json();
    assert_eq!(column(&project, &printed, "predicted"), ["egg", ""]);
    let requests = server.requests();
    let counts = |it: &Request| (it.images().len(), it.body["tools"].as_array().unwrap().len());
    assert_eq!(requests.iter().map(counts).collect::<Vec<_>>(), [(1, 2), (2, 2), (4, 1), (1, 2)]);
    project.veri(&["sequence", "render", "embryos/e1/t0.tif", "--out", "views"]).exits(0);
    assert_eq!(requests[1].images()[1], std::fs::read(project.path("views/midplane.png")).unwrap());
    assert!(requests[2].body.to_string().contains("no more slices"));
    assert_eq!(veri_sequence::rows(&project.record(&printed)).unwrap()[0].pictures.len(), 4);
    project.job("replay", &project.record(&printed)).exits(3);
}

#[test]
fn slices_and_turns_break_no_providers_rules() {
    let project = series(&[1], "variant = 'v.toml'");
    project.write("v.toml", "slices = 2\n[[turns]]\nprompt = 'Look again.'");
    for model in CURRENT_MODELS {
        // The tools change once the slices are used up, and thinking is bound to the tools.
        let replies = [view(1), view(2), says("egg"), says("larva")];
        let server = ModelServer::scripted(replies.map(|it| it.thinking("Let me see.")));
        let arguments = ["run", "task.toml", "--json", "--using", model];
        let ran = Ran::of(&mut command(&project, &server, &arguments));
        assert_eq!(server.objections(), [""; 0], "{model}");
        assert_eq!(column(&project, &ran.exits(0).json(), "raw"), ["larva"], "{model}");
    }
}

#[test]
fn a_resume_pays_for_no_turn_twice() {
    let project = with_example(1, "look-again");
    let failed =
        run(&project, &ModelServer::scripted([says("egg"), Reply::error(503, "down")]), &[])
            .exits(4)
            .json();
    let server = ModelServer::scripted([says("larva")]);
    let arguments = ["jobs", "resume", failed["id"].as_str().unwrap(), "--json"];
    let printed = Ran::of(&mut command(&project, &server, &arguments)).exits(0).json();
    assert_eq!(column(&project, &printed, "predicted"), ["larva"]);
    assert_eq!(server.requests().iter().map(roles).collect::<Vec<_>>(), ["suatu"]);
}
