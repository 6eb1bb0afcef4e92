//! Four tiny calls that show whether a model can do what the jobs ask of it.

use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use veri_error::{Error, Result};
use veri_store::Usage;

use crate::spec::words;
use crate::{
    Image, Message, Model, Part, Piece, Reply, Request, Said, Tool, ToolResult, evasion, price,
    schema, split_reasoning,
};

words!(Probe, "probe" {
    Text = "text",
    Image = "image",
    Tool = "tool",
    Schema = "schema",
});

/// Tokens over all probes, with the provider's own prompt for tools, and with some thinking.
const USUAL_TOKENS: Usage = Usage { input_tokens: 2_000, output_tokens: 1_000, cost_usd: None };
/// What a model that guesses says.
const GUESSES: [&str; 3] = ["red", "green", "blue"];
const COLOUR: (&str, Rgb<u8>) = ("yellow", Rgb([255, 235, 0]));
const SIDE: u32 = 128;

impl Probe {
    /// Requests over all probes: the tool's result is sent back.
    pub const CALLS: usize = 5;

    /// What all probes usually cost at the list price, if the model has one.
    pub fn usual_cost(model: &Model) -> Option<f64> {
        price::priced(USUAL_TOKENS, 0, 0, &model.0.support.prices).cost_usd
    }

    /// Says what was seen, or what is wrong and how to cure it.
    pub async fn run(self, model: &Model) -> Result<String> {
        let found = match self {
            Self::Text => text(model).await,
            Self::Image => image(model).await,
            Self::Tool => tool(model).await,
            Self::Schema => form(model).await,
        };
        found.map_err(|error| if error.help.is_some() { error } else { error.help(self.cure()) })
    }

    /// For a failure that has no cure of its own.
    fn cure(self) -> &'static str {
        match self {
            Self::Text => {
                "do as the provider's message says, if it gave one; or leave out --effort, or try \
                 another model"
            }
            Self::Image => {
                "pages and sequences need a model that sees images: choose one, or check that your \
                 gateway passes images on"
            }
            Self::Tool => {
                "the built-in agent and sequences need a model that calls tools: choose one, or \
                 turn tools on at your server (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice)"
            }
            Self::Schema => {
                "judges need JSON in a given form: choose a stronger model, or a server that can \
                 enforce a schema"
            }
        }
    }
}

async fn text(model: &Model) -> Result<String> {
    let reply = model.call(&asking("Reply with the one word: ready", None)).await?;
    Ok(format!("answered by {}", reply.served_by))
}

fn asking(text: &str, image: Option<Part>) -> Request {
    let parts = image.into_iter().chain([Part::Text(text.into())]).collect();
    Request { messages: vec![Message::User(parts)], ..Request::default() }
}

fn wrong(what: &str, said: &Said) -> Error {
    let words = veri_error::phrase::excerpt(&said.text());
    Error::infrastructure(format!("it {what}, and said {words:?}"))
}

fn sum_schema() -> Value {
    json!({
        "type": "object", "properties": {"sum": {"type": "integer"}},
        "required": ["sum"], "additionalProperties": false,
    })
}

async fn image(model: &Model) -> Result<String> {
    let (name, colour) = COLOUR;
    let picture = Image::from_pixels(&RgbImage::from_pixel(SIDE, SIDE, colour).into());
    let picture = picture.and_then(|it| model.fit(&it)).map_err(Error::infrastructure)?;
    let request =
        asking("What colour is this image? Reply with one word.", Some(Part::Image(picture)));
    let Reply { said, .. } = model.call(&request).await?;
    let answer = split_reasoning(&said.text()).1.to_lowercase();
    let names = |colour: &str| answer.split(|c: char| !c.is_alphabetic()).any(|it| it == colour);
    if names(name) && !GUESSES.into_iter().any(names) && evasion(&answer).is_none() {
        return Ok("it named the colour of a picture".into());
    }
    Err(wrong(&format!("did not see that a picture is {name}"), &said))
}

async fn tool(model: &Model) -> Result<String> {
    let (name, description) = ("report_sum".into(), "Reports a sum.".into());
    let mut request = Request {
        tools: vec![Tool { name, description, schema: sum_schema() }],
        must_call: true,
        cache: true,
        ..asking("Call the tool report_sum with the sum of 2 and 3.", None)
    };
    let Reply { said, .. } = model.call(&request).await?;
    if !said.calls().any(|call| call.name == "report_sum" && call.arguments["sum"].is_number()) {
        return Err(wrong("did not call the tool as asked", &said));
    }
    if model.spec().provider.is_cli() {
        return Ok("it gave a tool's arguments".into());
    }
    // The second turn is where a provider checks the thinking that is sent back.
    let results = said.0.iter().filter_map(|piece| match piece {
        Piece::Call(call) => {
            Some(ToolResult { call_id: call.id.clone(), text: "Thanks. Say: done".into() })
        }
        _ => None,
    });
    let results = Message::Results(results.collect());
    request.messages.extend([Message::Model(said), results]);
    request.must_call = false;
    match model.call(&request).await {
        Ok(_) | Err(crate::ModelError::Unusable { flaw: crate::Flaw::Empty, .. }) => {
            Ok("it called a tool, and took the result".into())
        }
        Err(error) => Err(error.into()),
    }
}

async fn form(model: &Model) -> Result<String> {
    let question =
        r#"Add 2 and 3. Reply with only a JSON object that has the integer field "sum"."#;
    let request = Request { schema: Some(sum_schema()), ..asking(question, None) };
    let Reply { said, .. } = model.call(&request).await?;
    if schema::json_in(&said.text()).is_ok_and(|answer| answer["sum"].is_number()) {
        return Ok("it kept to a JSON Schema".into());
    }
    Err(wrong("did not keep to a JSON Schema", &said))
}
