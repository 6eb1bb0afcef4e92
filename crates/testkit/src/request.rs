use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

/// A provider's wire format. OpenRouter speaks `Chat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Chat,
    Responses,
    Images,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    pub(crate) fn of(path: &str) -> Option<Self> {
        [
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            ("/images/generations", Self::Images),
            ("/images/edits", Self::Images),
            ("/v1/messages", Self::Anthropic),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ]
        .into_iter()
        .find_map(|(ending, wire)| path.ends_with(ending).then_some(wire))
    }
}

/// One model call, as it arrived.
#[derive(Clone)]
pub struct Request {
    pub wire: Wire,
    /// Without the query.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Null if the body is not JSON.
    pub body: Value,
    pub bytes: Vec<u8>,
    pub arrived: Instant,
}

/// A piece of the conversation, whatever the format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Image(Vec<u8>),
    /// The name of a tool that the model called.
    ToolCall(String),
    ToolResult(String),
}

impl Request {
    pub fn model(&self) -> &str {
        let in_path = || self.path.rsplit_once("/models/")?.1.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// The key, from whichever header the format carries it in.
    pub fn key(&self) -> Option<&str> {
        let names = ["x-api-key", "x-goog-api-key", "authorization"];
        let value = names.iter().find_map(|name| self.headers.get(*name))?;
        Some(value.strip_prefix("Bearer ").unwrap_or(value))
    }

    pub fn streamed(&self) -> bool {
        let by_default = self.wire == Wire::Ollama || self.path.ends_with(":streamGenerateContent");
        self.body["stream"].as_bool().unwrap_or(by_default)
    }

    pub(crate) fn is_to_openrouter(&self) -> bool {
        self.path.starts_with("/api/v1/")
    }

    pub fn system(&self) -> String {
        let fields = ["system", "instructions", "systemInstruction"].map(|name| &self.body[name]);
        let messages = self.messages().filter(|message| is_system(message));
        text_of(&fields.into_iter().chain(messages).flat_map(parts_of).collect::<Vec<_>>())
    }

    /// The conversation in order, without the system prompt.
    pub fn parts(&self) -> Vec<Part> {
        self.messages().filter(|message| !is_system(message)).flat_map(parts_of).collect()
    }

    /// All the text of the conversation, tool results included.
    pub fn text(&self) -> String {
        text_of(&self.parts())
    }

    /// The text of the last message alone.
    pub fn last_text(&self) -> String {
        text_of(&self.messages().last().map(parts_of).unwrap_or_default())
    }

    /// The decoded bytes of every image, in order.
    pub fn images(&self) -> Vec<Vec<u8>> {
        let image = |part| if let Part::Image(bytes) = part { Some(bytes) } else { None };
        self.parts().into_iter().filter_map(image).collect()
    }

    pub fn tool_results(&self) -> Vec<String> {
        let result = |part| if let Part::ToolResult(text) = part { Some(text) } else { None };
        self.parts().into_iter().filter_map(result).collect()
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<String> {
        fn names(tool: &Value) -> Vec<String> {
            match tool["functionDeclarations"].as_array().or(tool["tools"].as_array()) {
                Some(group) => group.iter().flat_map(names).collect(),
                None => {
                    let name = tool["function"]["name"].as_str().or(tool["name"].as_str());
                    name.map(str::to_owned).into_iter().collect()
                }
            }
        }
        items(&self.body["tools"]).flat_map(names).collect()
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        ["messages", "input", "contents"].into_iter().flat_map(|name| items(&self.body[name]))
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {:.400}", self.path, self.model(), self.last_text())
    }
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn is_system(message: &Value) -> bool {
    message["role"] == "system" || message["role"] == "developer"
}

fn text_of(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) | Part::ToolResult(text) => Some(text.as_str()),
        Part::Image(_) | Part::ToolCall(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// Empty if it is not base64.
fn image_of(data: &str) -> Part {
    Part::Image(BASE64_STANDARD.decode(data).unwrap_or_default())
}

/// Reads a message, a block or a list of either. The formats' shapes do not collide.
fn parts_of(value: &Value) -> Vec<Part> {
    let at = |pointers: &[&str]| pointers.iter().find_map(|pointer| value.pointer(pointer));
    let kind = value["type"].as_str().unwrap_or_default();
    if let Some(text) = value.as_str().or(value["text"].as_str()) {
        return vec![Part::Text(text.to_owned())];
    }
    if let Some(list) = value.as_array() {
        return list.iter().flat_map(parts_of).collect();
    }
    let image =
        ["/image_url/url", "/image_url", "/source/data", "/inline_data/data", "/inlineData/data"];
    if let Some(data) = at(&image).and_then(Value::as_str) {
        return vec![image_of(data.split_once(',').map_or(data, |(_, data)| data))];
    }
    if let Some(response) = at(&["/functionResponse/response"]) {
        let text = response["content"].as_str().or(response["output"].as_str());
        return vec![Part::ToolResult(text.map_or_else(|| response.to_string(), str::to_owned))];
    }
    if let Some(name) = at(&["/function/name", "/functionCall/name", "/name"])
        && value.get("role").is_none()
    {
        return vec![Part::ToolCall(name.as_str().unwrap_or_default().to_owned())];
    }
    let inner = ["content", "parts", "output", "tool_calls"].iter().filter_map(|k| value.get(k));
    let mut parts: Vec<Part> = inner.flat_map(parts_of).collect();
    parts.extend(items(&value["images"]).filter_map(Value::as_str).map(image_of));
    if value["role"] == "tool" || kind == "tool_result" || kind.ends_with("_call_output") {
        let text = text_of(&parts);
        parts.retain(|part| matches!(part, Part::Image(_)));
        parts.insert(0, Part::ToolResult(text));
    }
    parts
}
