//! Keeps a model's thinking only where the conversation before it is the one that led to it.
//!
//! Newer Claude models answer 400 to a thinking block whose system prompt, tools or earlier messages
//! have changed, as they do when old turns are dropped or a resume reads a redacted record. So each
//! reply carries a hash of all that came before it and of itself, and one whose hash no longer
//! matches is sent without its thinking.

use serde_json::json;
use veri_kernel::Digest;

use crate::{Message, Part, Piece, Request, Said};

/// The hash of a conversation as it was sent.
#[derive(Clone, Copy)]
pub(crate) struct Prefix(Digest);

impl Prefix {
    fn then(self, message: &Message) -> Self {
        let content = match message {
            Message::User(parts) => {
                let part = |part: &Part| match part {
                    Part::Text(text) => json!(text),
                    Part::Image(image) => json!([image.sent().digest()]),
                };
                json!({"user": parts.iter().map(part).collect::<Vec<_>>()})
            }
            Message::Model(said) => {
                let sent = said.0.iter().filter(|piece| !matches!(piece, Piece::Binding(_)));
                json!({"model": sent.collect::<Vec<_>>()})
            }
            Message::Results(results) => {
                let results = results.iter().map(|it| [&it.call_id, &it.text]);
                json!({"results": results.collect::<Vec<_>>()})
            }
        };
        Self(Digest::of(format!("{}{content}", self.0)))
    }

    /// Marks `said` as the reply to this conversation.
    pub(crate) fn bind(self, said: &mut Said) {
        if said.has_thinking() {
            let Self(hash) = self.then(&Message::Model(said.clone()));
            said.0.push(Piece::Binding(hash));
        }
    }
}

/// Takes out the thinking that no longer follows from what precedes it.
pub(crate) fn drop_unbound(request: &mut Request) -> Prefix {
    let tools = request.tools.iter().map(|it| json!([it.name, it.description, it.schema]));
    let start = json!([request.system, tools.collect::<Vec<_>>()]);
    let mut prefix = Prefix(Digest::of(start.to_string()));
    for message in &mut request.messages {
        let mut next = prefix.then(message);
        if let Message::Model(said) = message
            && said.has_thinking()
            && !said.0.contains(&Piece::Binding(next.0))
        {
            said.forget_thinking();
            next = prefix.then(message);
        }
        prefix = next;
    }
    prefix
}

/// Takes out all thinking, and says whether there was any.
pub(crate) fn drop_all(request: &mut Request) -> bool {
    let mut had_any = false;
    for message in &mut request.messages {
        if let Message::Model(said) = message {
            had_any |= said.has_thinking();
            said.forget_thinking();
        }
    }
    had_any
}
