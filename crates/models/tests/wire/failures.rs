use std::time::Duration;

use serde_json::{Value, json};
use veri_models::{Flaw, ModelError, Models};
use veri_testkit::{KEY, ModelServer, Reply};

use crate::*;

async fn fail(route: Route, reply: Reply) -> (ModelError, usize) {
    let server = ModelServer::answering(move |_| reply.clone());
    (open(&server, route).call(&hello()).await.unwrap_err(), server.requests().len())
}

#[tokio::test]
async fn limits_outages_and_dropped_connections_are_retried() {
    let server = ModelServer::scripted([
        Reply::hang_up(),
        Reply::raw(200, "application/json", r#"{"error": {"code": 502, "message": "upstream"}}"#),
        Reply::error(529, "overloaded").header("retry-after-ms", "1"),
        Reply::error(503, "down").header("retry-after", "Thu, 01 Jan 2015 00:00:00 GMT"),
        Reply::error(429, "slow down").header("retry-after", "1"),
        Reply::text("Hi"),
    ]);
    assert_eq!(open(&server, CHAT).call(&hello()).await.unwrap().said.text(), "Hi");
    let sent = server.requests();
    assert!(sent[5].arrived - sent[4].arrived >= Duration::from_secs(1));
}

#[tokio::test]
async fn retries_are_bounded() {
    let (error, tries) = fail(GOOGLE, Reply::error(500, "down").header("retry-after", "0")).await;
    assert_eq!(tries, 6);
    assert!(error.to_string().contains("in 6 tries: down (HTTP 500"), "{error}");

    let (error, tries) =
        fail(CHAT, Reply::error(429, "quota").header("retry-after", "86400")).await;
    assert_eq!(tries, 1);
    assert!(error.to_string().contains("86400 s"), "{error}");
}

#[tokio::test]
async fn a_server_that_says_nothing_times_out() {
    let route: Route = ("openai/m", &[("VERI_MODEL_TIMEOUT", "1"), ("VERI_MODEL_RETRIES", "0")]);
    let (error, _) = fail(route, Reply::hang()).await;
    assert!(error.to_string().contains("timed out"), "{error}");
}

#[tokio::test]
async fn a_bad_key_or_a_bad_request_is_never_retried() {
    for route in [CHAT, RESPONSES, ANTHROPIC, GOOGLE] {
        let (error, tries) =
            fail(route, Reply::error(401, &format!("Bad key {KEY}\u{1b}[2J"))).await;
        assert!(matches!(error, ModelError::KeyRejected { .. }) && tries == 1);
        assert!(error.to_string().contains("Bad key [redacted] [2J"), "{error}");

        let (error, tries) = fail(route, Reply::error(400, "no such field")).await;
        assert!(matches!(error, ModelError::BadRequest { .. }) && tries == 1);
    }
    let broke = r#"{"error": {"message": "Top up", "code": "insufficient_quota"}}"#;
    assert_eq!(fail(CHAT, Reply::raw(429, "application/json", broke)).await.1, 1);
    let (error, _) = fail(ANTHROPIC, Reply::error(400, "Your credit balance is too low")).await;
    assert!(error.help().unwrap().contains("add credit"));
    let (error, _) = fail(ANTHROPIC, Reply::error(400, "prompt is too long: 210000 tokens")).await;
    assert!(matches!(error, ModelError::TooLong { .. }));
}

#[tokio::test]
async fn what_no_retry_can_mend_gets_its_own_cure_whatever_its_status() {
    for (status, code, message, cure) in [
        (403, "unsupported_country_region_territory", "Country not supported", "your region"),
        (400, "", "User location is not supported for the API use.", "your region"),
        (400, "", "API key not valid. Please pass a valid API key.", "a valid key"),
        (500, "", "image input is not supported - hint: provide the mmproj", "--mmproj"),
        (500, "", "tools param requires --jinja flag", "calls tools"),
        (400, "", "\"auto\" tool choice requires --enable-auto-tool-choice", "calls tools"),
    ] {
        let reply = body(status, json!({"error": {"code": code, "message": message}}));
        let (error, tries) = fail(CHAT, reply).await;
        assert!(tries == 1 && error.help().unwrap().contains(cure), "{error}");
    }
}

#[tokio::test]
async fn a_reply_that_fills_mistrals_context_is_cut_off() {
    let choice = json!({"message": {"content": "The ans"}, "finish_reason": "model_length"});
    let (error, _) = fail(CHAT, body(200, json!({"choices": [choice]}))).await;
    assert!(matches!(error, ModelError::Unusable { flaw: Flaw::CutOff, .. }), "{error}");
}

fn body(status: u16, json: Value) -> Reply {
    Reply::raw(status, "application/json", &json.to_string())
}

#[tokio::test]
async fn a_provider_that_says_whether_to_retry_is_obeyed() {
    let upstream = json!({"choices": [{"finish_reason": "error", "error": {"code": 502}}]});
    let server = ModelServer::scripted([
        body(200, upstream),
        Reply::error(409, "locked").header("retry-after", "0"),
        Reply::error(400, "odd").header("x-should-retry", "true").header("retry-after", "0"),
        Reply::text("Hi"),
    ]);
    assert_eq!(open(&server, CHAT).call(&hello()).await.unwrap().said.text(), "Hi");

    let spent = Reply::error(429, "monthly limit").header("x-should-retry", "false");
    assert_eq!(fail(ANTHROPIC, spent).await.1, 1);
}

#[tokio::test]
async fn flagged_input_is_not_blamed_on_the_key_and_a_heavy_request_is_too_long() {
    let flagged = json!({"error": {"message": "flagged", "metadata": {"flagged_input": "Hello"}}});
    assert!(matches!(fail(OPENROUTER, body(403, flagged)).await.0, ModelError::BadRequest { .. }));
    let heavy = Reply::error(400, "Request payload size exceeds the limit: 20971520 bytes.");
    assert!(matches!(fail(GOOGLE, heavy).await.0, ModelError::TooLong { .. }));
}

#[tokio::test]
async fn text_before_an_abnormal_stop_is_not_a_reply() {
    let content = json!({"role": "model", "parts": [{"text": "Paris"}]});
    let google = |why| json!({"candidates": [{"content": content, "finishReason": why}]});
    let message = json!({"role": "assistant", "content": "Paris"});
    let chat = |why| json!({"choices": [{"message": message, "finish_reason": why}]});
    let paused =
        json!({"content": [{"type": "text", "text": "Paris"}], "stop_reason": "pause_turn"});
    for (route, json) in [
        (GOOGLE, google("OTHER")),
        (GOOGLE, google("UNEXPECTED_TOOL_CALL")),
        (ANTHROPIC, paused),
        (CHAT, chat("abort")),
    ] {
        let (error, _) = fail(route, body(200, json)).await;
        assert!(matches!(error, ModelError::Unusable { flaw: Flaw::Unparsable(_), .. }), "{error}");
    }
    for (route, json) in [(GOOGLE, google("STOP")), (CHAT, chat("eos"))] {
        let server = ModelServer::scripted([body(200, json)]);
        assert_eq!(open(&server, route).call(&hello()).await.unwrap().said.text(), "Paris");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = ModelServer::scripted([Reply::text("Hi")]);
    let moved = Reply::error(307, "moved").header("location", &(elsewhere.url() + "/v1/messages"));
    assert!(matches!(fail(ANTHROPIC, moved).await.0, ModelError::BadRequest { .. }));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_reply_that_is_not_whole_is_an_error_of_its_own_kind() {
    let flaw = async |route, reply| match fail(route, reply).await {
        (ModelError::Unusable { flaw, .. }, 1) => flaw,
        other => panic!("{}: {other:?}", route.0),
    };
    for route in [CHAT, RESPONSES, ANTHROPIC, GOOGLE] {
        assert_eq!(flaw(route, Reply::empty()).await, Flaw::Empty);
        assert_eq!(flaw(route, Reply::text(" \n").thinking("hmm")).await, Flaw::Empty);
        assert_eq!(flaw(route, Reply::text("{\"match\": true}").cut_off()).await, Flaw::CutOff);
        assert!(matches!(flaw(route, Reply::refusal("No.")).await, Flaw::Refused(_)));
        assert!(matches!(
            flaw(route, Reply::raw(200, "text/html", "<p>")).await,
            Flaw::Unparsable(_)
        ));
    }
    assert_eq!(flaw(CHAT, Reply::broken_tool("t", "{\"a").cut_off()).await, Flaw::CutOff);
}

#[test]
fn a_missing_or_mangled_key_is_named_before_anything_is_sent() {
    for (key, problem) in [("", "is not set"), ("“sk-1”", "plain ASCII")] {
        let models = Models::new(move |name| (name == "ANTHROPIC_API_KEY").then(|| key.to_owned()));
        let error =
            models.unwrap().open(&"anthropic/m".parse().unwrap(), None).err().unwrap().to_string();
        assert!(error.contains("ANTHROPIC_API_KEY") && error.contains(problem), "{error}");
    }
}
