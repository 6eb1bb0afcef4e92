//! Model calls against the loopback server, with assertions on what was sent.

mod calls;
mod failures;
mod isolated;
mod rules;
mod streams;

use std::collections::BTreeMap;

use veri_models::{Effort, Image, Message, Model, Models, Part, Request};
use veri_testkit::ModelServer;

/// A provider, with the variable that picks its API if it has two.
type Route = (&'static str, &'static [(&'static str, &'static str)]);

const RESPONSES: Route = ("openai/gpt-5", &[("VERI_OPENAI_API", "responses")]);
const CHAT: Route = ("openai/m", &[]);
const ANTHROPIC: Route = ("anthropic/claude-sonnet-4-6", &[]);
const GOOGLE: Route = ("google/gemini-3-pro-preview", &[]);
const OPENROUTER: Route = ("openrouter/anthropic/m", &[]);
const ROUTES: [Route; 6] = [CHAT, RESPONSES, ANTHROPIC, GOOGLE, OPENROUTER, ("ollama/m:7b", &[])];

fn models(server: &ModelServer, more: &[(&'static str, &str)]) -> Models {
    let more = more.iter().map(|(name, value)| (*name, value.to_string()));
    let variables: BTreeMap<&str, String> = server.env().into_iter().chain(more).collect();
    Models::new(move |name| variables.get(name).cloned()).unwrap()
}

fn open_with(server: &ModelServer, (name, more): Route, effort: Option<Effort>) -> Model {
    models(server, more).open(&name.parse().unwrap(), effort).unwrap()
}

fn open(server: &ModelServer, route: Route) -> Model {
    open_with(server, route, None)
}

fn hello() -> Request {
    Request {
        messages: vec![Message::User(vec![Part::Text("Hello".into())])],
        ..Request::default()
    }
}

fn picture(width: u32, height: u32) -> Image {
    Image::from_pixels(&image::DynamicImage::new_luma8(width, height)).unwrap()
}
