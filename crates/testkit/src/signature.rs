//! Signs thinking, and checks what comes back. It keeps no state, so a run can go on at another server.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;

use crate::request::items;
use crate::rules::Model;
use crate::{Request, Wire};

/// Starts what a signature says of the conversation before it.
const BOUND: &str = "\nbound to ";

pub(crate) fn sign(request: &Request, thought: &str) -> String {
    let mut text = format!("signed:{thought}");
    if binds(request) {
        let mut prefix = Prefix::of(request);
        items(&request.body["messages"]).for_each(|message| prefix.add(message));
        text += &format!("{BOUND}{} after {}", prefix.content(), prefix.last_thinking);
    }
    BASE64_STANDARD.encode(text)
}

/// The thought that was signed, and what it was bound to. `None` if this server did not sign it.
pub(crate) fn read(signature: &Value) -> Option<(String, String)> {
    let text = String::from_utf8(BASE64_STANDARD.decode(signature.as_str()?).ok()?).ok()?;
    let text = text.strip_prefix("signed:")?;
    let (thought, binding) = text.rsplit_once(BOUND).unwrap_or((text, ""));
    Some((thought.into(), binding.into()))
}

fn binds(request: &Request) -> bool {
    matches!(request.wire, Wire::Anthropic | Wire::Chat)
        && Model::of(request.model()).is_newest_claude()
}

/// The place of the first thinking block that Claude would turn down, and why.
pub(crate) fn first_invalid(request: &Request) -> Option<(String, &'static str)> {
    let (mut prefix, binds) = (Prefix::of(request), binds(request));
    for (at, message) in items(&request.body["messages"]).enumerate() {
        for (index, block) in thinking(message) {
            let words = block.get("thinking").unwrap_or(&block["text"]);
            let why = match read(&block["signature"]).filter(|(thought, _)| words == thought) {
                None => "",
                Some((_, binding)) if binds && !prefix.admits(&binding) => {
                    ". The block is bound to a different conversation. Remove the block, or set \
                     `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\"."
                }
                Some(_) => continue,
            };
            return Some((format!("messages.{at}.content.{index}"), why));
        }
        if binds {
            prefix.add(message);
        }
    }
    None
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "reasoning.text"
}

fn thinking(message: &Value) -> impl Iterator<Item = (usize, &Value)> {
    let blocks = items(&message["content"]).chain(items(&message["reasoning_details"]));
    blocks.enumerate().filter(|(_, block)| is_thinking(block))
}

/// The system prompt, the tools and the messages so far, without their thinking or cache marks.
struct Prefix {
    hasher: DefaultHasher,
    /// A hash of the latest signature, or 0.
    last_thinking: u64,
}

impl Prefix {
    fn of(request: &Request) -> Self {
        let mut hasher = DefaultHasher::new();
        ["system", "tools"].iter().for_each(|name| feed(&request.body[name], &mut hasher));
        Self { hasher, last_thinking: 0 }
    }

    fn add(&mut self, message: &Value) {
        feed(message, &mut self.hasher);
        if let Some((_, block)) = thinking(message).last() {
            let mut hasher = DefaultHasher::new();
            block["signature"].as_str().hash(&mut hasher);
            self.last_thinking = hasher.finish();
        }
    }

    fn content(&self) -> u64 {
        self.hasher.finish()
    }

    /// The oldest thinking may be left out, but none between two blocks.
    fn admits(&self, binding: &str) -> bool {
        binding.split_once(" after ").is_some_and(|(content, earlier)| {
            content == self.content().to_string()
                && (self.last_thinking == 0 || earlier == self.last_thinking.to_string())
        })
    }
}

/// A text counts the same as a string and as a block.
fn feed(value: &Value, hasher: &mut DefaultHasher) {
    match value {
        _ if is_thinking(value) => {}
        _ if value["type"] == "text" => feed(&value["text"], hasher),
        Value::Object(fields) => {
            let counted = fields.iter().filter(|(name, _)| *name != "cache_control");
            counted.for_each(|(_, inner)| feed(inner, hasher));
        }
        Value::Array(list) => list.iter().for_each(|inner| feed(inner, hasher)),
        Value::String(text) => text.hash(hasher),
        other => other.to_string().hash(hasher),
    }
}
