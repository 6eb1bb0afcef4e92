use serde_json::json;
use veri_kernel::{Digest, SnapshotId};
use veri_models::{
    Budget, Capability, Consultant, Content, Contract, Input, Profile, Profiles, Question, Schema,
};
use veri_store::{Caller, Event, Store};
use veri_testkit::{ModelServer, Reply};

use crate::*;

fn consultant(server: &ModelServer, route: Route) -> Consultant {
    let profiles = Profiles::new([].into(), Some(open(server, route)), Budget(None)).unwrap();
    assert!(profiles.named(Profile::VisionPrimary).is_none());
    profiles.any(Profile::VisionPrimary).unwrap()
}

fn question(capability: Capability, images: &[Image], contract: Contract) -> Question {
    let input = |(index, image): (usize, &Image)| Input {
        label: format!("view {index}"),
        content: Content::Image(image.clone()),
    };
    let inputs = images.iter().enumerate().map(input).collect();
    Question { capability, recipe: None, instruction: "Find the logo.".into(), inputs, contract }
}

fn locate(images: &[Image]) -> Question {
    let schema = Schema::new(json!({"type": "object", "required": ["bbox"]})).unwrap();
    question(Capability::Locate, images, Contract::Json(schema))
}

#[tokio::test]
async fn json_that_breaks_its_schema_is_retried_twice_and_no_more() {
    let server = ModelServer::scripted([
        Reply::text("Top left"),
        Reply::json(json!({"bbox": [1, 2, 3, 4]})),
    ]);
    let answer = consultant(&server, CHAT).ask(&locate(&[picture(9, 9)]), None).await.unwrap();
    assert_eq!(answer.result, Ok(json!({"bbox": [1, 2, 3, 4]})));
    assert!(server.requests()[1].last_text().contains("it is not JSON"));

    let server = ModelServer::answering(|_| Reply::json(json!({"box": []})));
    let answer = consultant(&server, CHAT).ask(&locate(&[picture(9, 9)]), None).await.unwrap();
    assert!(answer.result.unwrap_err().contains("\"bbox\" is a required property"));
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn a_model_that_cannot_tell_is_not_pressed() {
    let server = ModelServer::scripted([Reply::json(json!({"insufficient": "too blurred"}))]);
    let answer = consultant(&server, CHAT).ask(&locate(&[picture(9, 9)]), None).await.unwrap();
    assert!(answer.result.unwrap_err().contains("too blurred"));
}

#[tokio::test]
async fn a_box_comes_back_in_the_pixels_of_the_image_that_it_names() {
    let found = |bbox| Reply::json(json!({"image": "view 1", "bbox": bbox}));
    let server = ModelServer::scripted([found([100, 10, 200, 20]), found([100, 10, 200, 900])]);
    let (consultant, question) =
        (consultant(&server, CHAT), locate(&[picture(9, 9), picture(4096, 80)]));

    let answer = consultant.ask(&question, None).await.unwrap();
    assert_eq!(answer.result.unwrap()["bbox"], json!([200, 20, 400, 40]));
    assert!(server.requests()[0].text().contains("\"view 1\", an image of 2048×40"));
    assert!(
        consultant
            .ask(&question, None)
            .await
            .unwrap()
            .result
            .unwrap_err()
            .contains("not a box within")
    );
}

#[tokio::test]
async fn an_answer_is_reused_only_for_the_same_caller_and_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let recorder = Store::at(folder.path()).create().unwrap();
    let server = ModelServer::answering(|_| Reply::json(json!({"bbox": [0, 0, 1, 1]})));
    let snapshot = SnapshotId(Digest::of("any"));
    let ask = async |caller, width| {
        let occasion = veri_models::Occasion { recorder: &recorder, caller, snapshot };
        consultant(&server, CHAT).ask(&locate(&[picture(width, 80)]), Some(occasion)).await.unwrap()
    };

    let first = ask(Caller::Agent, 4096).await;
    assert_eq!(ask(Caller::Agent, 4096).await.reused, Some(first.call_id));
    assert_eq!(ask(Caller::Verifier, 4096).await.reused, None);
    assert_eq!(ask(Caller::Agent, 10).await.reused, None);
    assert_eq!(server.requests().len(), 3);
    let Event::ModelCall(call) = &recorder.events()[0] else { panic!("no call was recorded") };
    assert!(call.agents_model);
    assert_eq!(call.inputs[0].digest, picture(4096, 80).digest());
    assert_eq!(
        (call.inputs[0].size, call.inputs[0].sent_size),
        (Some((4096, 80)), Some((2048, 40)))
    );
}

#[tokio::test]
async fn images_are_generated_and_edited_and_support_nothing() {
    let (given, made) = (picture(7, 7), picture(5, 5));
    for route in [CHAT, GOOGLE, OPENROUTER] {
        let server = ModelServer::scripted([(); 2].map(|()| Reply::image(made.bytes().to_vec())));
        for (capability, images) in
            [(Capability::Generate, vec![]), (Capability::Edit, vec![given.clone()])]
        {
            let question = question(capability, &images, Contract::Image);
            let answer = consultant(&server, route).ask(&question, None).await.unwrap();
            assert_eq!(answer.image.unwrap().bytes(), made.bytes());
            assert!(answer.result.is_err());
        }
        let [generate, edit] = &server.requests()[..] else { panic!("two calls were due") };
        if route == CHAT {
            assert_eq!(
                (&*generate.path, &*edit.path),
                ("/v1/images/generations", "/v1/images/edits")
            );
            assert!(edit.bytes.windows(given.bytes().len()).any(|bytes| bytes == given.bytes()));
        } else {
            assert_eq!(edit.images(), [given.bytes()]);
            assert!(generate.body.to_string().to_lowercase().contains("modalities"));
        }
    }
}
