//! Holds real requests to the types of the providers' own SDKs. `scripts/test-provider-types`
//! installs those and turns this on.

use std::fs;

use super::*;

#[test]
fn requests_meet_the_types_of_the_providers_own_sdks() {
    let project = Project::with_picture();
    let picture = Reply::image(fs::read(project.path("shot.png")).unwrap());
    let ask = |capability, inputs: &[Value]| {
        Reply::tool(
            "invoke_model",
            json!({"capability": capability, "instruction": "A title", "inputs": inputs}),
        )
    };
    let mut lines = String::new();
    for (provider, model, api, painter) in [
        ("anthropic", "claude-sonnet-4-6", "chat", "google"),
        ("anthropic", "claude-opus-5-5", "chat", "google"),
        ("anthropic", "claude-haiku-4-5", "chat", "google"),
        ("google", "gemini-3-pro-preview", "chat", "google"),
        ("google", "gemini-2.5-flash", "chat", "google"),
        ("openai", "gpt-5", "chat", "openai"),
        ("openai", "gpt-5.6-sol", "responses", "openai"),
    ] {
        let mut first =
            Reply::text("Looking.").and_tool("read_file", json!({"path": "source.png"}));
        if (provider, api) != ("openai", "chat") {
            first = first.thinking("Let me see.");
        }
        let script = vec![
            first.and_tool("shell", json!({"command": "false"})),
            ask("visual_inspect", &[image_input("source.png", "reference")]),
            Reply::text("Harbour"),
            ask("image_generate", &[]),
            Reply::empty(),
            finish(),
        ];
        let server = ModelServer::by_model([(model, script), ("brush", vec![picture.clone()])]);
        let flags =
            ["--gate", "off", "--effort", "high", "--profile", &format!("image={painter}/brush")];
        let mut command = project.using(&server, &format!("{provider}/{model}"), &flags);
        Ran::of(command.env("VERI_OPENAI_API", api)).exits(0);
        for request in server.requests() {
            lines += &format!(
                "{}\n",
                json!({"wire": format!("{:?}", request.wire), "body": request.body})
            );
        }
    }
    let python = std::env::var("VERI_TEST_PYTHON").expect("scripts/test-provider-types sets this");
    let checker = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/check_requests.py");
    let check = |lines: &str| {
        Ran::of(project.program(&python).arg(checker).arg(project.write("requests.jsonl", lines)))
    };
    check(&lines).exits(0).says("49 requests");
    // The check has teeth, deep inside each format.
    for (right, wrong) in [
        ("tool_call_id", "call"),
        ("media_type", "mime"),
        ("input_image", "image"),
        ("inlineData", "blob"),
    ] {
        check(&lines.replace(&format!("\"{right}\""), &format!("\"{wrong}\""))).exits(1);
    }
}
