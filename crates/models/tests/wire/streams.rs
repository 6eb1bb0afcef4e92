use std::time::Duration;

use serde_json::{Value, json};
use veri_models::{Flaw, ModelError, Outage, Sampling};
use veri_testkit::Reply;

use crate::*;

const IMPATIENT: [(&str, &str); 2] = [("VERI_MODEL_TIMEOUT", "1"), ("VERI_MODEL_RETRIES", "0")];

async fn impatient(route: Route, reply: Reply) -> Result<veri_models::Reply, ModelError> {
    let server = ModelServer::scripted([reply]);
    let models = models(&server, &[route.1, &IMPATIENT].concat());
    models.open(&route.0.parse().unwrap(), None).unwrap().call(&hello()).await
}

/// Runs `test` for all routes at once.
async fn for_each<F: Future<Output = ()> + Send + 'static>(test: impl Fn(Route) -> F) {
    ROUTES.map(test).into_iter().collect::<tokio::task::JoinSet<()>>().join_all().await;
}

#[tokio::test]
async fn a_slow_reply_is_waited_for_and_a_silent_one_is_not() {
    for_each(async |route| {
        let slow = Reply::text("Grüße, 世界 and more").paced(Duration::from_millis(300));
        assert_eq!(impatient(route, slow).await.unwrap().said.text(), "Grüße, 世界 and more");
        let error = impatient(route, Reply::text("Half").then_stall()).await.unwrap_err();
        assert!(
            matches!(error, ModelError::Unavailable { outage: Outage::Silence, .. }),
            "{error}"
        );
    })
    .await;
}

#[tokio::test]
async fn a_stream_that_breaks_is_no_reply_but_is_paid_for() {
    for_each(async |route| {
        let words = Reply::text("abc".repeat(500));
        for broken in [words.clone().then_break(), words.clone().then_fail(529, "Overloaded")] {
            let server = ModelServer::scripted([broken, Reply::text("Whole").usage(100, 10)]);
            let reply = open(&server, route).call(&hello()).await.unwrap();
            assert_eq!(
                (reply.said.text().as_str(), reply.usage.output_tokens),
                ("Whole", 510),
                "{route:?}"
            );
        }
    })
    .await;
    let server = ModelServer::answering(|_| Reply::text("abc").then_break());
    let error = open(&server, ANTHROPIC).call(&hello()).await.unwrap_err();
    assert!(error.usage().unwrap().cost_usd > Some(0.0) && server.requests().len() == 3);
}

#[tokio::test]
async fn a_reply_that_never_ends_is_cut_off() {
    for (name, more) in ROUTES {
        let server = ModelServer::scripted([Reply::text("again ".repeat(100)).endless()]);
        let sampling = Sampling { output_tokens: Some(2000), ..Sampling::default() };
        let model =
            models(&server, more).open_with(&name.parse().unwrap(), None, sampling).unwrap();
        let error = model.call(&hello()).await.unwrap_err();
        assert!(matches!(error, ModelError::Unusable { flaw: Flaw::CutOff, .. }), "{error}");
        assert!((2000..10_000).contains(&error.usage().unwrap().output_tokens));
    }
}

fn events(events: &[Value]) -> Reply {
    let frames: String = events.iter().map(|it| format!("data: {it}\r\n\r\n")).collect();
    Reply::raw(200, "text/event-stream", &frames)
}

#[tokio::test]
async fn a_reply_that_google_pauses_is_continued() {
    let piece = |text, end: &str| {
        let content = json!({"parts": [{"text": text}]});
        let candidate =
            json!({"content": content, "finishReason": end, "continuationToken": "bW9yZQ=="});
        events(&[json!({"candidates": [candidate], "usageMetadata": {"candidatesTokenCount": 7}})])
    };
    let server = ModelServer::scripted([piece("Can", "CONTINUATION"), piece("berra", "STOP")]);
    let reply = open(&server, GOOGLE).call(&hello()).await.unwrap();
    assert_eq!((reply.said.text().as_str(), reply.usage.output_tokens), ("Canberra", 14));
    assert_eq!(server.requests()[1].body["continuationToken"], "bW9yZQ==");
}

#[tokio::test]
async fn calls_that_a_server_streams_under_one_index_stay_apart() {
    let call = |id, arguments| {
        let call =
            json!({"index": 0, "id": id, "function": {"name": "look", "arguments": arguments}});
        json!({"choices": [{"delta": {"tool_calls": [call]}}]})
    };
    let end = json!({"choices": [{"finish_reason": "tool_calls"}]});
    let server = ModelServer::scripted([events(&[
        call("a", "{\"at\":"),
        call("", "1}"),
        call("b", "{}"),
        end,
    ])]);
    let said = open(&server, CHAT).call(&hello()).await.unwrap().said;
    assert_eq!(
        said.calls().map(|it| &it.arguments).collect::<Vec<_>>(),
        [&json!({"at": 1}), &json!({})]
    );
}

#[tokio::test]
async fn what_a_server_turns_down_is_left_out_from_then_on() {
    let server = ModelServer::answering(|request| match request.body.get("stream_options") {
        Some(_) => Reply::error(422, "Extra inputs are not permitted: stream_options"),
        None => Reply::text("Hi"),
    });
    let model = open(&server, CHAT);
    for _ in 0..2 {
        assert!(model.call(&hello()).await.unwrap().usage.output_tokens > 0);
    }
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn an_ollama_that_takes_no_level_is_only_told_to_think() {
    let server = ModelServer::answering(|request| match request.body["think"].as_str() {
        Some(_) => Reply::error(400, "think value \"high\" is not supported for this model"),
        None => Reply::text("Hi"),
    });
    open_with(&server, ("ollama/m", &[]), Some(Effort::High)).call(&hello()).await.unwrap();
    let sent = server.requests().into_iter().map(|it| it.body["think"].clone());
    assert_eq!(sent.collect::<Vec<_>>(), [json!("high"), json!(true)]);
}
