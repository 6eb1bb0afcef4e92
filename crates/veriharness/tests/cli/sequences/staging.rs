use serde_json::json;
use veri_store::Exhibit;
use veri_testkit::{ModelServer, Reply};
use veriharness::sequence::{self, Readers, Stager, Task, Variant};
use veriharness::{Budget, Models};

use super::{by_frame, column, command, frame, number, run, says, series};
use crate::project::{Ran, events};

#[test]
fn frames_go_in_natural_order_with_a_window_of_the_models_own_answers() {
    let project = series(&[12], "");
    let server =
        ModelServer::answering(|request| says(if number(request) < 9 { "egg" } else { "larva" }));
    let printed = run(&project, &server, &[]).exits(0).json();

    assert_eq!(column(&project, &printed, "file")[8..], ["t8.tif", "t9.tif", "t10.tif", "t11.tif"]);
    let requests = server.requests();
    assert_eq!(requests.len(), 12);
    assert!(!requests[0].text().contains("earlier answers for"));
    assert!(
        requests[11]
            .text()
            .contains("first:\n- frame 8: egg\n- frame 9: larva\n- frame 10: larva\n")
    );
    let tool = &requests[0].body["tools"][0]["function"];
    assert_eq!(
        tool["parameters"]["properties"]["stage"]["enum"],
        json!(["egg", "larva", "pupa", "adult"])
    );
    project.veri(&["sequence", "render", "embryos/e1/t10.tif", "--out", "views"]).exits(0);
    assert_eq!(
        requests[10].images(),
        [std::fs::read(project.path("views/three-view.png")).unwrap()]
    );
    assert_eq!(std::fs::read_dir(project.path("views")).unwrap().count(), 9);
}

#[test]
fn neither_the_truth_nor_a_files_name_changes_a_request() {
    let sent = |label: &str, onset: usize| {
        let project = series(&[], "truth = 'truth.json'\nfirst = 2\nevery = 2\n");
        project.write(
            "truth.json",
            json!({"transitions": {label: {"egg": 0, "pupa": onset}}}).to_string(),
        );
        for number in 0..5 {
            frame(1, number)
                .described(label)
                .save(project.path(format!("embryos/{label}/{number}_{label}.tif")));
        }
        let server = ModelServer::answering(|_| says("larva"));
        let printed = run(&project, &server, &[]).exits(0).json();
        assert_eq!(column(&project, &printed, "timepoint"), ["2", "4"]);
        assert!(!format!("{:?}", events(&project.record(&printed))).contains("transitions"));
        server.requests().into_iter().map(|request| request.body).collect::<Vec<_>>()
    };
    let requests = sent("pupa", 1);
    assert_eq!(requests, sent("adult", 4));
    assert!(!requests[0].to_string().contains("- frame"));
}

#[test]
fn anything_but_one_call_with_a_stage_leaves_the_frame_unscored() {
    let project = series(&[8], "truth = 'truth.json'\n");
    project.write("truth.json", r#"{"transitions": {"e1": {"egg": 0}}}"#);
    let server = ModelServer::scripted([
        Reply::text("egg"),
        says("Egg"),
        Reply::tool("other", json!({"stage": "egg"})),
        says("egg").and_tool("classify_stage", json!({"stage": "pupa"})),
        Reply::broken_tool("classify_stage", "{\"stage\": \"egg"),
        says("egg").cut_off(),
        Reply::error(500, "down"),
        says("egg"),
    ]);
    let printed = run(&project, &server, &[]).exits(3).json();

    assert_eq!(column(&project, &printed, "predicted"), ["", "", "", "", "", "", "", "egg"]);
    assert_eq!(printed["findings"].as_array().unwrap().len(), 7);
    assert_eq!(
        (&printed["score"]["n"], &printed["score"]["bounds"]),
        (&json!(1), &json!([0.125, 1.0]))
    );
    assert!(!server.requests()[7].text().contains("- frame"));
    project.job("replay", &project.record(&printed)).exits(3);
}

#[test]
fn a_step_back_is_overruled_and_both_answers_are_kept() {
    let (project, server) = (series(&[3], ""), by_frame(&["pupa", "larva", "adult"]));
    let printed = run(&project, &server, &[]).exits(0).json();
    assert_eq!(column(&project, &printed, "predicted"), ["pupa", "pupa", "adult"]);
    assert_eq!(column(&project, &printed, "raw"), ["pupa", "larva", "adult"]);
    assert!(server.requests()[2].text().contains("frame 1: larva"));
    let exhibits = veri_sequence::exhibits(&project.record(&printed)).unwrap();
    let [(_, Exhibit::Timeline { stages, tracks })] = &exhibits[..] else { panic!("{exhibits:?}") };
    let second = &tracks[0].frames[1];
    assert_eq!((stages.len(), &*tracks[0].name, tracks[0].frames.len()), (4, "e1", 3));
    assert_eq!(
        (second.stage.as_deref(), second.overruled.as_deref()),
        (Some("pupa"), Some("larva"))
    );
    assert_eq!(
        [project.store().blobs().get(second.pictures[0].1).unwrap()],
        *server.requests()[1].images()
    );

    let ungated = run(&project, &server, &["--gate", "off"]).exits(0).json();
    assert_eq!(column(&project, &ungated, "predicted"), ["pupa", "larva", "adult"]);
    assert_eq!(column(&project, &printed, "predicted"), ["pupa", "pupa", "adult"]);
}

#[test]
fn a_critic_who_sees_no_answers_must_agree_to_each_step_forward() {
    let project = series(&[5], "");
    let server = ModelServer::by_model([
        ("m", ["egg", "adult", "larva", "pupa", "pupa"].map(says).into()),
        ("critic", vec![says("larva"), Reply::text("pupa"), says("adult")]),
    ]);
    let flags = ["--critic", "on", "--profile", "vision_independent=openai/critic"];
    let printed = run(&project, &server, &flags).exits(3).json();
    assert_eq!(column(&project, &printed, "predicted"), ["egg", "larva", "larva", "", "pupa"]);
    assert!(
        server
            .requests_to("critic")
            .iter()
            .all(|it| !it.text().contains("- frame") && !it.text().contains("I see"))
    );
    project.job("replay", &project.record(&printed)).exits(3);
}

#[test]
fn a_resume_after_an_outage_asks_only_for_what_was_lost() {
    let project = series(&[7], "");
    let failing = ModelServer::answering(|it| {
        if number(it) < 2 { says("egg") } else { Reply::error(503, "down") }
    });
    let failed = run(&project, &failing, &[]).exits(4).json();
    let server = ModelServer::answering(|_| says("larva"));
    let arguments = ["jobs", "resume", failed["id"].as_str().unwrap(), "--json"];
    let printed = Ran::of(&mut command(&project, &server, &arguments)).exits(0).json();
    assert_eq!(server.requests().iter().map(number).collect::<Vec<_>>(), [2, 3, 4, 5, 6]);
    assert_eq!(column(&project, &printed, "predicted")[1..3], ["egg", "larva"]);
}

#[test]
fn subjects_are_asked_about_at_once() {
    let (project, server) = (series(&[1, 1, 1], ""), ModelServer::answering(|_| Reply::hang()));
    let mut child =
        command(&project, &server, &["run", "task.toml", "--using", "openai/m"]).spawn().unwrap();
    server.wait_for(3);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(server.requests().iter().map(number).collect::<Vec<_>>(), [0, 0, 0]);
}

#[test]
fn the_cache_follows_a_files_content() {
    let (project, server) = (series(&[1], ""), by_frame(&["egg"]));
    run(&project, &server, &[]).exits(0);
    run(&project, &server, &[]).exits(0);
    frame(2, 7).save(project.path("embryos/e1/t0.tif"));
    run(&project, &server, &[]).exits(0);
    let images: Vec<_> = server.requests().iter().map(|it| it.images()).collect();
    assert!(images[0] == images[1] && images[1] != images[2]);
}

#[test]
fn a_models_words_stay_text_in_the_results() {
    let project = series(&[], "");
    frame(1, 0).save(project.path("embryos/<b>&/t0.tif"));
    let server = ModelServer::scripted([Reply::tool(
        "classify_stage",
        json!({"stage": "egg", "reasoning": "=1+1"}),
    )]);
    let printed = run(&project, &server, &[]).exits(0).json();
    assert_eq!(column(&project, &printed, "reasoning"), ["'=1+1"]);
    assert!(project.read("out/timeline.svg").contains("&lt;b&gt;&amp;"));
}

#[test]
fn a_key_in_a_reply_does_not_reach_the_results() {
    let project = series(&[1], "");
    let answer = json!({"stage": "egg", "evidence": format!("I see {}", veri_testkit::KEY)});
    let server = ModelServer::scripted([Reply::tool("classify_stage", answer)]);
    let printed = run(&project, &server, &[]).exits(0).json();
    let [reasoning] = &column(&project, &printed, "reasoning")[..] else { panic!("{printed}") };
    assert!(reasoning.starts_with("I see") && !reasoning.contains(veri_testkit::KEY));
}

#[tokio::test]
async fn the_library_stages_step_by_step_and_carries_on() {
    let (project, server) = (series(&[2], ""), by_frame(&["bean", "early"]));
    let variables = server.env();
    let models =
        Models::new(move |name| variables.iter().find(|it| it.0 == name).map(|it| it.1.clone()));
    let task = Task::default();
    let readers = Readers {
        variant: Variant::load("c-elegans".as_ref(), &task).unwrap(),
        model: models.unwrap().open(&"openai/m".parse().unwrap(), None).unwrap(),
        critic: None,
        verifies: true,
        budget: Budget(None),
    };
    for length in [1, 2] {
        let record = sequence::open(&project.store(), "tonight").unwrap();
        let stager = Stager::new(&task, readers.clone(), &record).unwrap();
        for number in 0..length {
            let row = stager
                .next("e1", &project.path(format!("embryos/e1/t{number}.tif")))
                .await
                .unwrap();
            assert_eq!((row.frame, row.staged.stage.as_deref()), (number, Some("bean")));
        }
    }
    assert_eq!(server.requests().len(), 2);
}
