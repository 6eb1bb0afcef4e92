//! `invoke_model`: what leaves, what comes back, and what is recorded.

use std::fs;

use veri_store::{CallResult, Caller, ModelCall};
use veri_testkit::Part;
use veriharness::{Digest, Event};

use super::*;
use crate::project::events;

const EYE: [&str; 2] = ["--profile", "vision_primary=anthropic/eye"];

fn invoke(capability: &str, more: Value) -> Reply {
    let inputs = [image_input("source.png", "reference"), image_input("./source.png", "candidate")];
    let mut call =
        json!({"capability": capability, "instruction": "Check the title.", "inputs": inputs});
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Reply::tool("invoke_model", call)
}

fn calls(project: &Project) -> Vec<ModelCall> {
    let call = |event| if let Event::ModelCall(call) = event { Some(*call) } else { None };
    events(&project.only_run()).into_iter().filter_map(call).collect()
}

#[test]
fn a_call_sees_its_labelled_images_and_nothing_of_the_conversation() {
    let project = Project::with_picture();
    let schema = json!({"type": "object", "properties": {"same": {"type": "boolean"}}, "required": ["same"]});
    let compare = invoke("visual_compare", json!({"output_kind": "json", "output_schema": schema}));
    let server = ModelServer::by_model([
        ("agent", vec![shell("echo private-remark"), compare.clone(), compare, finish()]),
        ("eye", vec![Reply::json(json!({"same": "yes"})), Reply::json(json!({"same": true}))]),
    ]);
    project.without_gate(&server, &EYE).exits(0);

    let source = project.given_source();
    let sent = &server.requests_to("eye")[0];
    let [Part::Text(first), Part::Image(a), Part::Text(second), Part::Image(b), Part::Text(brief)] =
        &sent.parts()[..]
    else {
        panic!("not two labelled images and a brief: {sent:?}")
    };
    assert!(
        first.contains("reference") && second.contains("candidate") && *a == source && *b == source
    );
    assert!(brief.contains("Check the title.") && brief.contains(&schema.to_string()));
    let all = sent.body.to_string();
    assert!(
        sent.tools().is_empty() && !all.contains("private-remark") && !all.contains("answer.html")
    );

    let [call, again] = &calls(&project)[..] else { panic!("two calls were due") };
    let result: Value = serde_json::from_str(&results(&server)[1]).unwrap();
    assert_eq!(result, json!({"status": "admitted", "result": {"same": true}, "call_id": call.id}));
    assert_eq!(
        (call.caller, call.agents_model, call.usage.input_tokens),
        (Caller::Agent, false, 200)
    );
    assert_eq!(call.inputs[0].digest, Digest::of(&source));
    assert_eq!(Some(call.snapshot), project.only_run().summary().unwrap().snapshot);
    assert_eq!((again.reused.as_ref(), server.requests_to("eye").len()), (Some(&call.id), 2));
}

#[test]
fn what_is_not_understood_is_an_error_and_nothing_is_sent() {
    let only = |input: Value| invoke("visual_inspect", json!({"inputs": [input]}));
    let (script, expected): (Vec<Reply>, Vec<&str>) = [
        (
            only(json!({"kind": "image", "path": "source.png", "label": "a"})),
            "unknown field `kind`",
        ),
        (only(json!("source.png")), "An image is declared as"),
        (only(json!({"type": "picture", "path": "source.png"})), "unknown variant"),
        (only(json!({"type": "text", "path": "source.png"})), "needs the type image"),
        (only(json!({"type": "text", "text": "source.png"})), "attaches nothing"),
        (only(image_input("absent.png", "a")), "no such file"),
        (
            invoke("visual_compare", json!({"inputs": [image_input("source.png", "a")]})),
            "at least 2",
        ),
        (invoke("ocr", json!({})), "visual_inspect"),
        (invoke("visual_locate", json!({"recipe": "grounded_ocr_v1"})), "visual_locate_v1"),
        (
            invoke("custom", json!({"output_schema": {"type": "verdict"}})),
            "not a usable JSON Schema",
        ),
        (invoke("custom", json!({"model_profile": "best"})), "vision_independent"),
        (invoke("custom", json!({"images": ["source.png"]})), "unknown field `images`"),
        (invoke("image_edit", json!({"output_kind": "json"})), "output_kind image"),
    ]
    .into_iter()
    .unzip();
    let server = ModelServer::by_model([("agent", [script, vec![finish()]].concat())]);
    Project::with_picture().without_gate(&server, &EYE).exits(0);
    assert_each_has(&results(&server), &expected);
    assert!(server.requests_to("eye").is_empty());
}

#[test]
fn every_recipe_and_capability_works() {
    let project = Project::with_picture();
    let (saw, bbox) = (["reference", "candidate"], [1, 2, 30, 40]);
    let verdict = json!({"saw": saw, "object": "title", "expected": "a", "observed": "b", "verdict": "mismatch"});
    let picture = Reply::image(fs::read(project.path("shot.png")).unwrap());
    let recipe = |capability, name: &str| invoke(capability, json!({"recipe": name}));
    let agent = vec![
        recipe("visual_inspect", "grounded_ocr_v1"),
        recipe("visual_locate", "visual_locate_v1"),
        recipe("visual_align", "visual_align_v1"),
        recipe("visual_compare", "visual_compare_appearance_v1"),
        recipe("visual_compare", "visual_compare_spatial_v1"),
        invoke("custom", json!({"inputs": [], "recipe": "", "output_schema": null})),
        recipe("image_edit", "background_inpaint_v1"),
        invoke("image_generate", json!({"inputs": []})),
        finish(),
    ];
    let eye = [
        json!({"saw": saw, "lines": [{"text": "Hi", "bbox": bbox}]}),
        json!({"saw": saw, "object": "title", "found": [{"description": "big", "bbox": bbox}]}),
        verdict.clone(),
        verdict.clone(),
        verdict,
        json!("Blue"),
    ];
    let scripts =
        [("agent", agent), ("eye", eye.map(Reply::json).into()), ("brush", vec![picture; 2])];
    let server = ModelServer::by_model(scripts);
    project.without_gate(&server, &[EYE, ["--profile", "image=google/brush"]].concat()).exits(0);

    assert_each_has(&results(&server), &[&["admitted"; 6][..], &["not evidence"; 2]].concat());
    assert!(server.requests_to("eye")[0].text().contains("Transcribe the text"));
    for call in &calls(&project)[6..] {
        assert!(matches!(call.result, CallResult::Artifact { .. }));
        assert!(project.path(format!("out/generated/{}.png", call.id)).exists());
    }
}

#[test]
fn a_reply_that_does_not_answer_is_insufficient_and_is_not_reused() {
    let project = Project::with_picture();
    let replies =
        ["I cannot see any image.", "I will compare the two and report back.", "A wide banner."];
    let eye =
        [replies.map(Reply::text).to_vec(), vec![Reply::text("They match").cut_off()]].concat();
    let agent = [vec![invoke("visual_compare", json!({})); 4], vec![finish()]].concat();
    let server = ModelServer::by_model([("agent", agent), ("eye", eye)]);
    project.without_gate(&server, &EYE).exits(0);

    assert_each_has(&results(&server), &["did not see", "only promised", "no verdict", "cut off"]);
    let calls = calls(&project);
    assert!(calls[..3].iter().all(|call| matches!(call.result, CallResult::Insufficient { .. })));
    assert!(matches!(calls[3].result, CallResult::Failed { .. }));
}

#[test]
fn a_profile_that_is_not_set_uses_the_agents_model_and_the_record_says_so() {
    let project = Project::with_picture();
    let ask = invoke("visual_inspect", json!({"model_profile": "vision_independent"}));
    let server = ModelServer::by_model([("agent", vec![ask, Reply::text("Harbour"), finish()])]);
    project.without_gate(&server, &[]).exits(0);

    assert_each_has(&results(&server), &["your own model"]);
    let call = &calls(&project)[0];
    assert_eq!(
        (&*call.profile, &*call.model, call.agents_model),
        ("vision_independent", "openai/agent", true)
    );
}
