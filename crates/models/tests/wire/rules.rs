//! What is sent keeps to the providers' rules, and the server that says so has teeth.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use veri_models::{ModelError, Rejection, Sampling, Tool, ToolResult};
use veri_testkit::{Reply, Wire};

use crate::*;

const CLAUDE: Route = ("anthropic/claude-opus-5-5", &[]);
const GPT: Route = ("openai/gpt-6-sol", &[]);

fn with_tool() -> Request {
    let schema = json!({"type": "object", "properties": {"at": {"type": "string"}}});
    let tools = vec![Tool { name: "look".into(), description: "Looks.".into(), schema }];
    Request { tools, cache: true, ..hello() }
}

fn looker() -> ModelServer {
    ModelServer::answering(|_| Reply::text("Looking.").and_tool("look", json!({})).thinking("hmm"))
}

async fn take_turn(model: &Model, request: &mut Request) {
    let said = model.call(request).await.unwrap().said;
    let result =
        ToolResult { call_id: said.calls().next().unwrap().id.clone(), text: "seen".into() };
    request.messages.extend([Message::Model(said), Message::Results(vec![result])]);
}

/// Sends `body` as it is, and gives the whole answer.
fn post(server: &ModelServer, path: &str, body: &Value) -> String {
    let mut stream = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    let (body, mut answer) = (body.to_string(), String::new());
    let head = format!("x-api-key: k\r\nanthropic-version: 1\r\ncontent-length: {}", body.len());
    write!(stream, "POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[tokio::test]
async fn the_server_turns_down_what_the_providers_do() {
    let huge = json!({"type": "image", "source": {"media_type": "image/png", "data": picture(8001, 1).base64()}});
    let loose = json!({"type": "json_schema", "strict": true, "schema": {"type": "object"}});
    let (gemini, ollama): (Route, Route) = (("google/gemini-4-carbon", &[]), ("ollama/m", &[]));
    #[rustfmt::skip]
    let changes = [
        (CLAUDE, "/messages/0/content/0/text", json!("Another start"), "bound to a different conversation"),
        (CLAUDE, "/messages/1/content/0/thinking", json!("edited"), "Invalid `signature`"),
        (CLAUDE, "/messages/2/content/0/tool_use_id", json!("other"), "unexpected `tool_use_id`"),
        (CLAUDE, "/messages", json!([{"role": "assistant", "content": "So"}]), "prefill"),
        (CLAUDE, "/stream", json!(false), "Streaming is required"),
        (CLAUDE, "/max_tokens", json!(200_000), "maximum allowed"),
        (CLAUDE, "/thinking", json!({"type": "disabled"}), "not supported"),
        (CLAUDE, "/temperature", json!(0), "deprecated"),
        (CLAUDE, "/tool_choice", json!({"type": "any"}), "forces tool use"),
        (CLAUDE, "/output_config", json!({"effort": "minimal"}), "effort level"),
        (CLAUDE, "/output_config", json!({"format": loose}), "additionalProperties"),
        (CLAUDE, "/messages", json!([{"role": "user", "content": [huge]}]), "8000 pixels"),
        (("anthropic/claude-opus-5", &[]), "/tools/0/input_schema/properties/reasoning", json!({}), "reasoning_extraction"),
        (("openrouter/anthropic/claude-opus-5.5", &[]), "/messages/0/content", json!("Other"), "bound to a different"),
        (GPT, "/reasoning", json!({"effort": "minimal"}), "does not support 'minimal'"),
        (GPT, "/max_output_tokens", json!(5), "below minimum"),
        (GPT, "/temperature", json!(0), "'temperature' is not supported"),
        (GPT, "/input/1/encrypted_content", json!("forged"), "could not be verified"),
        (GPT, "/tools/0/name", json!("a.b"), "Invalid tool name"),
        (GPT, "/text", json!({"format": loose}), "additionalProperties"),
        (CHAT, "/model", json!("gpt-5.6"), "use /v1/responses"),
        (CHAT, "/messages/2/role", json!("user"), "must be followed by tool messages"),
        (gemini, "/generationConfig/thinkingConfig", json!({"thinkingBudget": 1024}), "budget is not supported"),
        (gemini, "/generationConfig/thinkingConfig", json!({"thinkingLevel": "MINIMAL"}), "level MINIMAL"),
        (gemini, "/contents/1/parts/1", json!({"functionCall": {"name": "look"}}), "missing a thought_signature"),
        (ollama, "/options/num_ctx", json!(1), "exceeds the context length"),
    ];
    for (route, place, value, words) in changes {
        let (server, mut request) = (looker(), with_tool());
        let model = open(&server, route);
        take_turn(&model, &mut request).await;
        take_turn(&model, &mut request).await;
        assert_eq!(server.objections(), [""; 0]);
        let mut sent = server.requests().pop().unwrap();
        let slot = place.split('/').skip(1).fold(&mut sent.body, |node, step| {
            match step.parse::<usize>() {
                Ok(index) => &mut node[index],
                Err(_) => &mut node[step],
            }
        });
        *slot = value;
        let answer = post(&server, &sent.path, &sent.body);
        assert!(answer.contains(words) && server.objections().len() == 1, "{place}: {answer}");
    }
}

#[test]
fn the_server_drops_the_start_of_a_long_conversation_as_ollama_does() {
    let server = looker();
    let messages = ["The task", &"word ".repeat(4000), "Go on"]
        .map(|it| json!({"role": "user", "content": it}));
    assert!(
        post(&server, "/api/chat", &json!({"model": "m", "messages": messages}))
            .starts_with("HTTP/1.1 200")
    );
    assert_eq!(server.requests()[0].text(), "Go on");
}

#[tokio::test]
async fn every_option_of_every_listed_model_is_mapped_or_refused_before_the_call() {
    let table: Value = serde_json::from_str(include_str!("../../models.json")).unwrap();
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let (models, mut faults) = (models(&server, &[]), Vec::new());
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]});
    let request = Request { must_call: true, schema: Some(schema), ..with_tool() };
    for (name, row) in table["models"].as_object().unwrap() {
        let spec = format!("{}/{name}", row["maker"].as_str().unwrap()).parse().unwrap();
        for effort in Effort::ALL.iter().copied().map(Some).chain([None]) {
            let warm = Sampling { temperature: Some(0.5), ..Sampling::default() };
            let opened =
                models.open_with(&spec, effort, warm).or_else(|_| models.open(&spec, effort));
            match opened {
                Ok(model) => faults
                    .extend(model.call(&request).await.err().map(|it| format!("{effort:?}: {it}"))),
                Err(error) => assert!(row["efforts"] == json!([]) && effort.is_some(), "{error}"),
            }
        }
    }
    let terse = Sampling { output_tokens: Some(5), ..Sampling::default() };
    assert!(models.open_with(&GPT.0.parse().unwrap(), None, terse).is_err());
    assert!(faults.is_empty() && server.requests().len() > 500, "{}", faults.join("\n"));
}

#[tokio::test]
async fn thinking_is_kept_up_to_the_first_change_and_from_then_on() {
    for route in [CLAUDE, ("openrouter/anthropic/claude-opus-5.5", &[])] {
        let (server, mut request) = (looker(), with_tool());
        let model = open(&server, route);
        for turn in 0..5 {
            if let (3, Some(Message::Results(results))) = (turn, request.messages.get_mut(2)) {
                results[0].text = "dropped".into();
            }
            take_turn(&model, &mut request).await;
        }
        let blocks = server
            .requests()
            .into_iter()
            .map(|it| it.body.to_string().matches("\"signature\"").count());
        assert_eq!(blocks.collect::<Vec<_>>(), [0, 1, 2, 1, 2]);
        assert_eq!(server.objections(), [""; 0]);
    }
}

#[tokio::test]
async fn a_newer_gpt_is_called_through_responses_at_a_gateway_and_keeps_its_phase() {
    let (server, mut request) = (looker(), with_tool());
    let model = open(&server, GPT);
    take_turn(&model, &mut request).await;
    take_turn(&model, &mut request).await;
    let sent = server.requests().pop().unwrap();
    assert_eq!(
        (sent.wire, &sent.body["input"][2]["phase"]),
        (Wire::Responses, &json!("commentary"))
    );

    let server = ModelServer::answering(|request| match request.wire {
        Wire::Responses => Reply::error(404, "no such path"),
        _ => Reply::text("Hi"),
    });
    let model = open(&server, GPT);
    assert_eq!(model.call(&hello()).await.unwrap().said.text(), "Hi");
    let help = model.call(&with_tool()).await.unwrap_err().help().unwrap();
    assert!(help.contains("--effort none"), "{help}");
}

#[tokio::test]
async fn openrouter_is_asked_for_no_more_than_the_balance_covers() {
    let server = ModelServer::answering(|request| match request.body["max_tokens"].as_u64() {
        Some(..=5000) => Reply::text("Hi"),
        _ => Reply::error(402, "This request requires more credits, or fewer max_tokens."),
    });
    open(&server, OPENROUTER).call(&hello()).await.unwrap();
    let empty = ModelServer::answering(|_| Reply::error(402, "Insufficient credits"));
    let error = open(&empty, OPENROUTER).call(&hello()).await.unwrap_err();
    assert!(error.help().unwrap().contains("add credit"));
}

#[tokio::test]
async fn many_images_are_shrunk_to_what_claude_takes_of_many() {
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let model = open(&server, CLAUDE);
    let parts = vec![Part::Image(model.fit(&picture(2400, 2)).unwrap()); 21];
    model.call(&Request { messages: vec![Message::User(parts)], ..hello() }).await.unwrap();
    assert_eq!(server.requests()[0].images().len(), 21);
}

#[tokio::test]
async fn a_refusal_says_its_category_and_a_refused_image_its_cure() {
    let server = ModelServer::scripted([Reply::refusal("No.")]);
    let error = open(&server, CLAUDE).call(&hello()).await.unwrap_err();
    assert!(error.to_string().contains("refusal: general_harms"), "{error}");

    for (status, words) in
        [(404, "No endpoints found that support image input"), (400, "m is not a multimodal model")]
    {
        let server = ModelServer::scripted([Reply::error(status, words)]);
        let error = open(&server, OPENROUTER).call(&hello()).await.unwrap_err();
        assert!(
            matches!(error, ModelError::BadRequest { rejection: Rejection::Images, .. }),
            "{error}"
        );
    }
}
