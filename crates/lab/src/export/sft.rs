//! The chat format of OpenAI's fine-tuning files, which most trainers read too.

use serde_json::{Value, json};
use veri_error::Result;
use veri_kernel::Digest;

use super::conversation::{Conversation, Source, functions, without_empty_fields};
use super::pictures::Pictures;

fn user(text: &str, images: &[Digest], pictures: &Pictures) -> Result<Value> {
    if images.is_empty() {
        return Ok(json!({"role": "user", "content": text}));
    }
    let mut parts = vec![json!({"type": "text", "text": text})];
    for image in images {
        parts.push(json!({"type": "image_url", "image_url": {"url": pictures.url(*image)?}}));
    }
    Ok(json!({"role": "user", "content": parts}))
}

/// `None` if the model said nothing. The transcript ends on its last words: no more can be learned.
pub(super) fn write(conversation: &Conversation, pictures: &Pictures) -> Result<Option<Value>> {
    let mut messages = Vec::new();
    for step in &conversation.steps {
        let text = &step.content.text;
        match step.source {
            Source::System => messages.push(json!({"role": "system", "content": text})),
            Source::User => messages.push(user(text, &step.content.images, pictures)?),
            Source::Agent => {
                let calls = step.calls.iter().map(|(call, _)| {
                    let function =
                        json!({"name": call.name, "arguments": crate::label(&call.arguments)});
                    json!({"id": call.id, "type": "function", "function": function})
                });
                let calls: Vec<Value> = calls.collect();
                // The format has weights for the assistant's messages alone, and only 0 and 1.
                let weight = u8::from(conversation.teaches(step));
                messages.push(without_empty_fields(json!({
                    "role": "assistant", "content": text, "tool_calls": calls, "weight": weight,
                })));
                let mut images = Vec::new();
                for (call, result) in &step.calls {
                    let text = result.as_ref().map_or("", |result| &result.text);
                    messages
                        .push(json!({"role": "tool", "tool_call_id": call.id, "content": text}));
                    images.extend(result.iter().flat_map(|result| &result.images));
                }
                // A tool's message cannot hold an image, so the model too was shown them in this way.
                if !images.is_empty() {
                    messages.push(user("The images from those tool calls:", &images, pictures)?);
                }
            }
        }
    }
    let last = messages.iter().rposition(|message| message["role"] == "assistant");
    Ok(last.map(|last| {
        without_empty_fields(
            json!({"messages": messages[..=last], "tools": functions(&conversation.tools)}),
        )
    }))
}
