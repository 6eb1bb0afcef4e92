use std::time::Duration;

use serde_json::json;
use veri_models::{Effort, Message, Part, Request, Tool, ToolResult};
use veri_testkit::{KEY, ModelServer, Reply};

use crate::*;

#[tokio::test]
async fn a_conversation_with_tools_and_images_reaches_every_provider() {
    for route in ROUTES {
        let first = Reply::text("Looking.").and_tool("look", json!({"at": "x"})).thinking("hmm");
        let server = ModelServer::scripted([first, Reply::text("Done.").usage(700, 30)]);
        let model = open(&server, route);
        let image = picture(40, 30);
        let parts = vec![Part::Text("See".into()), Part::Image(model.fit(&image).unwrap())];
        let schema = json!({"type": "object", "properties": {"at": {"type": "string"}}});
        let mut request = Request {
            system: Some("Be brief.".into()),
            messages: vec![Message::User(parts)],
            tools: vec![Tool { name: "look".into(), description: "Looks.".into(), schema }],
            cache: true,
            ..Request::default()
        };

        let said = model.call(&request).await.unwrap().said;
        let call = said.calls().next().unwrap().clone();
        assert_eq!((call.name.as_str(), &call.arguments), ("look", &json!({"at": "x"})));
        // As after a resume, the message has been through the record.
        request.messages.push(Message::Model(serde_json::from_value(json!(said)).unwrap()));
        request
            .messages
            .push(Message::Results(vec![ToolResult { call_id: call.id, text: "seen".into() }]));
        let reply = model.call(&request).await.unwrap();

        assert_eq!(reply.said.text(), "Done.");
        assert_eq!((reply.usage.input_tokens, reply.usage.output_tokens), (700, 30));
        let sent = &server.requests()[1];
        assert_eq!(sent.model(), route.0.split_once('/').unwrap().1);
        assert_eq!(sent.key(), Some(if route.0.starts_with("ollama") { "ollama" } else { KEY }));
        assert_eq!(sent.system(), "Be brief.");
        assert_eq!(sent.images(), [image.bytes()]);
        assert_eq!((sent.tools(), sent.tool_results()), (vec!["look".into()], vec!["seen".into()]));
        let thought = if route.0.starts_with("ollama") { "hmm" } else { "c2lnbmVkOmhtbQ==" };
        assert!(sent.body.to_string().contains(thought), "{} lost its reasoning", route.0);
    }
}

#[tokio::test]
async fn effort_is_sent_in_each_providers_own_terms_and_only_when_asked() {
    for (route, place, value) in [
        (CHAT, "/reasoning_effort", "high"),
        (RESPONSES, "/reasoning/effort", "high"),
        (ANTHROPIC, "/output_config/effort", "high"),
        (ANTHROPIC, "/thinking/type", "adaptive"),
        (GOOGLE, "/generationConfig/thinkingConfig/thinkingLevel", "HIGH"),
    ] {
        let server = ModelServer::answering(|_| Reply::text("Hi"));
        open_with(&server, route, Some(Effort::High)).call(&hello()).await.unwrap();
        open(&server, route).call(&hello()).await.unwrap();
        let sent: Vec<_> =
            server.requests().iter().map(|it| it.body.pointer(place).cloned()).collect();
        assert_eq!(sent, [Some(json!(value)), None]);
    }
}

#[tokio::test]
async fn a_name_that_ends_like_an_effort_is_sent_whole() {
    for name in ["openai/qwen3-max", "anthropic/qwen3-max", "google/qwen3-max", "ollama/qwen3-max"]
    {
        let server = ModelServer::scripted([Reply::text("Hi")]);
        open(&server, (name, &[])).call(&hello()).await.unwrap();
        let sent = &server.requests()[0];
        assert_eq!(sent.model(), "qwen3-max");
        assert!(!["effort", "thinking"].iter().any(|word| sent.body.to_string().contains(word)));
    }
}

#[tokio::test]
async fn caching_is_asked_for_where_a_provider_needs_that() {
    for (route, place) in [
        (ANTHROPIC, "/system/0/cache_control"),
        (ANTHROPIC, "/messages/0/content/0/cache_control"),
        (RESPONSES, "/prompt_cache_key"),
        (OPENROUTER, "/cache_control"),
    ] {
        let server = ModelServer::answering(|_| Reply::text("Hi"));
        for cache in [true, false] {
            let request = Request { system: Some("Rules".into()), cache, ..hello() };
            open(&server, route).call(&request).await.unwrap();
            assert_eq!(
                server.requests().pop().unwrap().body.pointer(place).is_some(),
                cache,
                "{place}"
            );
        }
    }
}

#[tokio::test]
async fn only_the_messages_that_will_be_repeated_are_marked_for_caching() {
    let server = ModelServer::answering(|_| Reply::text("Hi"));
    let messages = [hello().messages, hello().messages].concat();
    let request = Request { messages, cache: true, repeated: Some(1), ..Request::default() };
    for (route, list, mark) in [
        (ANTHROPIC, "messages", "cache_control"),
        (OPENROUTER, "messages", "cache_control"),
        (("openai/gpt-5.6", &[]), "input", "prompt_cache_breakpoint"),
    ] {
        open(&server, route).call(&request).await.unwrap();
        let sent = server.requests().pop().unwrap().body;
        let marked = |index: usize| sent[list][index].to_string().contains(mark);
        assert_eq!((marked(0), marked(1), sent.get("cache_control")), (true, false, None));
    }
}

#[tokio::test]
async fn a_cost_is_reported_or_listed_or_unknown() {
    let server = ModelServer::answering(|request| match request.model() {
        "anthropic/m" => Reply::text("Hi").cost(0.25),
        _ => Reply::text("Hi"),
    });
    let cost = async |route| open(&server, route).call(&hello()).await.unwrap().usage.cost_usd;
    assert_eq!(cost(OPENROUTER).await, Some(0.25));
    assert!(cost(ANTHROPIC).await.unwrap() > 0.0);
    assert_eq!(cost(CHAT).await, None);
}

#[tokio::test]
async fn a_tool_call_whose_arguments_are_not_json_is_still_a_call() {
    for route in [CHAT, RESPONSES] {
        let server = ModelServer::scripted(["{\"a\": ", ""].map(|it| Reply::broken_tool("t", it)));
        for expected in [json!("{\"a\": "), json!({})] {
            let said = open(&server, route).call(&hello()).await.unwrap().said;
            assert_eq!(said.calls().next().unwrap().arguments, expected);
        }
    }
}

#[tokio::test]
async fn calls_past_the_concurrency_limit_wait_their_turn() {
    let delay = Duration::from_millis(200);
    let server = ModelServer::answering(move |_| Reply::text("Hi").after(delay));
    let model = open(&server, ("openai/m", &[("VERI_MODEL_CONCURRENCY", "1")]));
    let request = hello();
    let (first, second) = tokio::join!(model.call(&request), model.call(&request));
    assert!(first.is_ok() && second.is_ok());
    let sent = server.requests();
    assert!(sent[1].arrived - sent[0].arrived >= delay);
}
