//! What each provider documents that it turns down, in its own words.
//!
//! The rules for a model go by the version in its name. A name with none meets only the API's rules.

mod anthropic;
mod gemini;
mod ollama;
mod openai;

use std::io::Cursor;

use serde_json::Value;

use crate::request::items;
use crate::{Request, Wire};

pub(crate) use self::anthropic::asks_for_reasoning;
pub(crate) use self::ollama::truncate;

pub(crate) struct Objection {
    pub status: u16,
    pub message: String,
    /// The field at fault, which OpenAI names.
    pub param: Option<&'static str>,
}

type Ruling = Result<(), Objection>;

pub(crate) fn check(request: &Request) -> Ruling {
    if request.key().is_none() && request.wire != Wire::Ollama {
        let message = "No API key was provided.".into();
        return Err(Objection { status: 401, message, param: None });
    }
    let model = Model::of(request.model());
    match request.wire {
        Wire::Anthropic => anthropic::check(request, &model),
        Wire::Chat => openai::check_chat(request, &model),
        Wire::Gemini => gemini::check(request, &model),
        Wire::Images => Ok(()),
        Wire::Ollama => ollama::check(request),
        Wire::Responses => openai::check_responses(request, &model),
    }
}

/// Answers 400 if `is_broken`.
fn refuse(is_broken: bool, message: impl Into<String>) -> Ruling {
    if is_broken {
        Err(Objection { status: 400, message: message.into(), param: None })
    } else {
        Ok(())
    }
}

fn refuse_field(is_broken: bool, param: &'static str, message: impl Into<String>) -> Ruling {
    refuse(is_broken, message).map_err(|it| Objection { param: Some(param), ..it })
}

pub(crate) struct Model {
    /// Without a gateway's prefix.
    name: String,
    version: (u8, u8),
}

impl Model {
    pub(crate) fn of(name: &str) -> Self {
        let name = name.rsplit('/').next().unwrap_or(name).to_owned();
        // Only Claude's version may follow another word, and have a dash in it.
        let version =
            if name.starts_with("claude") { &name } else { name.split('-').nth(1).unwrap_or("") };
        // A date is too large to be read as a version.
        let mut numbers = version.split(['-', '.']).filter_map(|part| part.parse().ok());
        Self { version: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)), name }
    }

    /// Its version, if it is of this family.
    pub(crate) fn of_family(&self, family: &str) -> Option<(u8, u8)> {
        (self.name.starts_with(family) && self.version.0 > 0).then_some(self.version)
    }

    fn is_one_of(&self, words: &[&str]) -> bool {
        self.name.split('-').any(|word| words.contains(&word))
    }

    /// These always think, and bind their thinking to the conversation.
    pub(crate) fn is_newest_claude(&self) -> bool {
        let first = if self.is_one_of(&["fable", "mythos"]) { (5, 1) } else { (5, 5) };
        self.of_family("claude") >= Some(first)
    }
}

fn check_tool_names(request: &Request, longest: usize, also: &str) -> Ruling {
    let names = request.tools();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || also.contains(c);
    names.iter().try_for_each(|name| {
        let is_valid = (1..=longest).contains(&name.len()) && name.chars().all(is_allowed);
        refuse(!is_valid, format!("Invalid tool name '{name}': it does not match the pattern."))
    })
}

/// A schema and each schema within it.
fn schemas(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"].map(|it| schema[it].as_object());
    let listed = ["anyOf", "allOf", "oneOf"].into_iter().flat_map(|it| items(&schema[it]));
    let inner = named.into_iter().flatten().flat_map(|it| it.values());
    let inner = inner.chain(listed).chain(schema.get("items"));
    [schema].into_iter().chain(inner.flat_map(schemas)).collect()
}

fn is_open_object(schema: &Value) -> bool {
    schema["type"] == "object" && schema["additionalProperties"] != false
}

/// The media type and the longer side in pixels, if it is an image.
fn measure(bytes: &[u8]) -> Option<(&'static str, u32)> {
    let reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?;
    let kind = reader.format()?.to_mime_type();
    reader.into_dimensions().ok().map(|(width, height)| (kind, width.max(height)))
}

fn has_only_images_that_open(request: &Request) -> bool {
    request.images().iter().all(|bytes| measure(bytes).is_some())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
