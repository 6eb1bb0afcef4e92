//! The page task's tools, with the real browser.

use super::*;

const TOGGLE: &str = "<!doctype html><body style='margin:0;background:#00f'>\
    <input style='margin:9px' oninput=\"document.body.style.background=this.value\">\
    <button onclick=\"document.body.style.background='#f00'\">Go</button>";

fn render(steps: Value) -> Reply {
    Reply::tool("render", json!({"steps": steps}))
}

fn crop(path: &str, bbox: [u32; 4], more: Value) -> Reply {
    let mut input = json!({"path": path, "bbox": bbox});
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Reply::tool("crop", input)
}

#[test]
fn a_render_shows_the_state_after_a_click_or_typing_and_stays_out_of_the_result() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([
        render(json!([])),
        write("answer.html", TOGGLE),
        render(json!([])),
        render(json!([{"click": "button"}])),
        render(json!([{"fill": {"selector": "input", "text": "lime"}}])),
        render(json!([{"click": "#absent"}])),
        finish(),
    ]);
    project.without_gate(&server, &[]).exits(0);

    let expected =
        ["no answer.html", "Wrote", "320×200", "Saved", "Saved", "nothing on the page matches"];
    assert_each_has(&results(&server), &expected);
    let corner =
        |png: &Vec<u8>| image::load_from_memory(png).unwrap().to_rgb8().get_pixel(300, 180).0;
    let colours: Vec<_> = server.requests()[6].images()[1..4].iter().map(corner).collect();
    assert_eq!(colours, [[0, 0, 255], [255, 0, 0], [0, 255, 0]]);
    assert!(!project.path("out/.scratch").exists());
}

#[test]
fn a_crop_is_the_box_that_was_asked_for_or_an_error() {
    let project = Project::with_picture();
    let server = ModelServer::scripted([
        crop("source.png", [10, 20, 50, 40], json!({"save_as": "assets/logo.png"})),
        crop("source.png", [10, 20, 50, 40], json!({"zoom": 3})),
        crop("source.png", [10, 20, 500, 40], json!({})),
        crop("source.png", [10, 20, 50, 40], json!({"zoom": 100})),
        crop("source.png", [10, 20, 50, 40], json!({"save_as": "../logo.png"})),
        finish(),
    ]);
    project.without_gate(&server, &[]).exits(0);

    assert_each_has(
        &results(&server),
        &["40×20", "120×60", "within its 320×200", "zoom", "outside"],
    );
    let logo = image::open(project.path("out/assets/logo.png")).unwrap().to_rgb8();
    assert_eq!(logo.get_pixel(0, 0).0, [10, 20, 128]);
}

#[test]
fn a_result_about_a_render_goes_stale_with_the_page_and_one_about_the_source_does_not() {
    let inspect = |path| {
        let inputs = [image_input(path, "view")];
        Reply::tool(
            "invoke_model",
            json!({"capability": "visual_inspect", "instruction": "Its colour?", "inputs": inputs}),
        )
    };
    let server = ModelServer::answering(move |request| {
        let results = request.tool_results();
        match results.len() {
            _ if request.model() == "eye" => Reply::text("Blue"),
            0 => write("answer.html", TOGGLE),
            1 => render(json!([])),
            2 => {
                let path = results[1].split([' ', ',']).nth(1).unwrap();
                crop(path, [0, 0, 90, 90], json!({"save_as": "mine.png"}))
            }
            3 | 6 => inspect("mine.png"),
            4 | 7 => inspect("source.png"),
            5 => write("answer.html", "<p>Changed"),
            _ => finish(),
        }
    });
    Project::with_picture()
        .without_gate(&server, &["--profile", "vision_primary=openai/eye"])
        .exits(0);

    assert_each_has(
        &results(&server)[3..],
        &["admitted", "admitted", "Wrote", "\"stale\"", "admitted"],
    );
    assert_eq!(server.requests_to("eye").len(), 2);
}
