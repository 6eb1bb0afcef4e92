//! What the model is shown of a transcript that may outgrow its context.
//!
//! The first message and the latest feedback always stay. Old images go first, then old tool
//! output, then whole turns. Each goes in a batch, since any change to the start of a conversation
//! empties the provider's cache of it.

use std::collections::HashMap;

use veri_kernel::Digest;
use veri_models::{BYTES_PER_TOKEN, Fitted, IMAGE_TOKENS, Image, Message, Model, Part, ToolResult};
use veri_store::Blobs;

use super::turn::{Picture, Turn};
use crate::AgentError;

/// Tokens. A longer conversation costs more at each turn, and this fits the 128,000 that most
/// models offer at least.
const USUAL_LIMIT: u64 = 100_000;
/// Images besides the first message's. At one more, all but the newest half are dropped.
const MOST_IMAGES: usize = 8;
/// Bytes. Output this short costs no more than the notice that would replace it.
const SHORT_OUTPUT: usize = 200;

const OUTPUT_DROPPED: &str =
    "[This output was dropped to save space. Get it again if you need it.]";
const IMAGE_DROPPED: &str =
    "[An image was dropped to save space. Look at it again if you need it.]";
const TURNS_DROPPED: &str =
    "[Your earlier turns were dropped to save space. The workspace holds your work: look there.]";

pub(super) struct Context {
    turns: Vec<Turn>,
    limit: usize,
    /// How many of the images after the first message are dropped.
    images_dropped: usize,
    /// The first turn whose output is whole, and the first turn that is shown at all.
    whole_from: usize,
    shown_from: usize,
    fitted: HashMap<Digest, Fitted>,
}

/// The most tokens of conversation to show, beside a prompt and tools of `overhead` tokens. A quarter
/// of the context is left for the reply, and for the error of the estimate.
pub(super) async fn limit(model: &Model, overhead: u64) -> usize {
    let room = model.context_tokens().await.map(|all| (all / 4 * 3).saturating_sub(overhead));
    let usual = (!model.has_context_set()).then_some(USUAL_LIMIT);
    usize::try_from(room.into_iter().chain(usual).min().unwrap_or(USUAL_LIMIT))
        .unwrap_or(usize::MAX)
}

impl Context {
    pub(super) fn new(limit: usize, turns: impl IntoIterator<Item = Turn>) -> Self {
        let mut context = Self {
            turns: Vec::new(),
            limit,
            images_dropped: 0,
            whole_from: 1,
            shown_from: 1,
            fitted: HashMap::new(),
        };
        turns.into_iter().for_each(|turn| context.push(turn));
        context
    }

    pub(super) fn turns(&self) -> &[Turn] {
        &self.turns
    }

    pub(super) fn push(&mut self, turn: Turn) {
        self.turns.push(turn);
        let images = self.turns[1..].iter().map(|turn| turn.pictures().len()).sum::<usize>();
        if images - self.images_dropped > MOST_IMAGES {
            self.images_dropped = images - MOST_IMAGES / 2;
            self.fitted.clear();
        }
        if self.tokens() > self.limit {
            self.trim();
        }
    }

    /// For a model that found the conversation too long. Says whether anything was left to drop.
    pub(super) fn shrink(&mut self) -> bool {
        let before = self.tokens();
        self.limit = before * 3 / 4;
        self.trim();
        self.tokens() < before
    }

    /// Drops down to half the limit, or else as far as the model's latest turn.
    fn trim(&mut self) {
        let is_over = |context: &Self| context.tokens() > context.limit / 2;
        let starts: Vec<usize> =
            (0..self.turns.len()).filter(|at| self.turns[*at].is_model()).collect();
        for &start in &starts {
            if start > self.whole_from && is_over(self) {
                self.whole_from = start;
            }
        }
        for &start in &starts {
            if start > self.shown_from && is_over(self) {
                self.shown_from = start;
            }
        }
    }

    /// The turns that are shown, each with its text and those of its pictures that are kept.
    fn shown(&self) -> impl Iterator<Item = (&Turn, &str, &[Picture])> {
        let latest = self.turns.iter().rposition(|turn| matches!(turn, Turn::Message { .. }));
        let mut to_drop = self.images_dropped;
        self.turns.iter().enumerate().filter_map(move |(at, turn)| {
            let dropped = if at == 0 { 0 } else { turn.pictures().len().min(to_drop) };
            to_drop -= dropped;
            let pictures = &turn.pictures()[dropped..];
            let is_shown = at == 0 || at >= self.shown_from || Some(at) == latest;
            is_shown.then_some(match turn {
                Turn::Result { text, .. } if at < self.whole_from => {
                    (turn, if text.len() > SHORT_OUTPUT { OUTPUT_DROPPED } else { text }, &[][..])
                }
                Turn::Message { text, .. } | Turn::Result { text, .. } | Turn::Note { text } => {
                    (turn, text.as_str(), pictures)
                }
                Turn::Model { .. } => (turn, "", pictures),
            })
        })
    }

    fn tokens(&self) -> usize {
        let tokens = self.shown().map(|(turn, text, pictures)| {
            let said = if let Turn::Model { said, .. } = turn { said.bytes() } else { 0 };
            (said + text.len()) / BYTES_PER_TOKEN + pictures.len() * IMAGE_TOKENS
        });
        tokens.sum()
    }

    pub(super) fn fitted(
        &mut self,
        digest: Digest,
        model: &Model,
        blobs: &Blobs,
    ) -> Result<Fitted, AgentError> {
        if let Some(fitted) = self.fitted.get(&digest) {
            return Ok(fitted.clone());
        }
        let fitted = Image::new(blobs.get(digest)?).and_then(|image| model.fit(&image));
        let fitted =
            fitted.map_err(|error| AgentError::failed(format!("cannot send an image: {error}")))?;
        self.fitted.insert(digest, fitted.clone());
        Ok(fitted)
    }

    pub(super) fn messages(
        &mut self,
        model: &Model,
        blobs: &Blobs,
    ) -> Result<Vec<Message>, AgentError> {
        let pictures: Vec<Picture> = self.shown().flat_map(|(.., kept)| kept).copied().collect();
        for picture in pictures {
            self.fitted(picture.digest, model, blobs)?;
        }
        // All that lies between two of the model's turns becomes its results, then one message.
        let (mut messages, mut results, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_gap = self.turns.iter().take(self.shown_from).any(Turn::is_model);
        for (turn, text, kept) in self.shown() {
            let mut origin = "The image".to_owned();
            match turn {
                Turn::Model { said, .. } => {
                    flush(&mut messages, &mut results, &mut parts);
                    messages.push(Message::Model(said.clone()));
                }
                Turn::Result { call, is_error, pictures, .. } => {
                    let mark = if *is_error { "Error: " } else { "" };
                    let notice = if kept.len() < pictures.len() { IMAGE_DROPPED } else { "" };
                    let text = format!("{mark}{text}\n{notice}").trim_end().to_owned();
                    results.push(ToolResult { call_id: call.clone(), text });
                    origin = format!("The image from tool call {}", results.len());
                }
                Turn::Message { .. } | Turn::Note { .. } => parts.push(Part::Text(text.into())),
            }
            for picture in kept {
                parts.push(Part::Text(caption(&origin, picture)));
                parts.push(Part::Image(self.fitted[&picture.digest].clone()));
            }
            if std::mem::take(&mut has_gap) {
                parts.push(Part::Text(TURNS_DROPPED.into()));
            }
        }
        flush(&mut messages, &mut results, &mut parts);
        Ok(messages)
    }
}

fn flush(messages: &mut Vec<Message>, results: &mut Vec<ToolResult>, parts: &mut Vec<Part>) {
    if !results.is_empty() {
        messages.push(Message::Results(std::mem::take(results)));
    }
    if !parts.is_empty() {
        messages.push(Message::User(std::mem::take(parts)));
    }
}

fn caption(origin: &str, picture: &Picture) -> String {
    let ((width, height), (sent_width, sent_height)) = (picture.size, picture.sent_size);
    if picture.size == picture.sent_size {
        return format!("{origin}, {width}×{height} pixels:");
    }
    format!(
        "{origin} is {width}×{height} pixels, shown at {sent_width}×{sent_height}. Multiply what \
         you measure by {:.3}, and crop it to see detail:",
        f64::from(height) / f64::from(sent_height)
    )
}
