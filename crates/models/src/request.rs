use std::borrow::Cow;

use serde_json::Value;

use crate::support::Support;
use crate::{Fitted, ModelError, ModelSpec, Rejection, Said};

/// Markup and code take about three bytes a token, prose about four.
pub const BYTES_PER_TOKEN: usize = 3;
/// Tokens. A fitted screenshot takes from 1,000 to 5,000, by provider.
pub const IMAGE_TOKENS: usize = 2_500;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub system: Option<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// Has the provider hold the reply to this JSON Schema. Providers take only plain schemas, so
    /// this is for the product's own.
    pub schema: Option<Value>,
    /// Says that the next request will start with all of this one, so that caching it pays.
    pub cache: bool,
    /// With `cache`: later requests will repeat only this many messages, and then go another way.
    pub repeated: Option<usize>,
    /// Has the provider hold the reply to a call of one of the tools, where it can.
    pub must_call: bool,
}

impl Request {
    fn images(&self) -> impl Iterator<Item = &Fitted> {
        let parts = self.messages.iter().flat_map(|message| match message {
            Message::User(parts) => &parts[..],
            _ => &[],
        });
        parts.filter_map(|part| if let Part::Image(image) = part { Some(image) } else { None })
    }

    /// An estimate.
    pub fn tokens(&self) -> u64 {
        let tools = self.tools.iter().map(|it| it.description.len() + it.schema.to_string().len());
        let messages = self.messages.iter().map(|message| match message {
            Message::User(parts) => {
                parts.iter().map(|it| if let Part::Text(text) = it { text.len() } else { 0 }).sum()
            }
            Message::Model(said) => said.bytes(),
            Message::Results(results) => results.iter().map(|it| it.text.len()).sum(),
        });
        let bytes: usize = self.system.iter().map(String::len).chain(tools).chain(messages).sum();
        (bytes.div_ceil(BYTES_PER_TOKEN) + self.images().count() * IMAGE_TOKENS) as u64
    }

    /// This request as the model can take it. Some servers would drop an image without a word.
    pub(crate) fn within(
        &self,
        model: &ModelSpec,
        support: &Support,
    ) -> Result<Cow<'_, Self>, ModelError> {
        let rejected = |rejection, message| ModelError::rejected(model, rejection, message);
        if !support.tools && !self.tools.is_empty() {
            return Err(rejected(Rejection::Tools, "this model calls no tools".into()));
        }
        let count = self.images().count();
        let limit = match support.images {
            Some(limit) => limit.among(count),
            None if count == 0 => return Ok(Cow::Borrowed(self)),
            None => return Err(rejected(Rejection::Images, "this model takes only text".into())),
        };
        if self.images().all(|image| limit.admits(image.sent())) {
            return Ok(Cow::Borrowed(self));
        }
        let mut smaller = self.clone();
        for message in &mut smaller.messages {
            let Message::User(parts) = message else { continue };
            for part in parts {
                let Part::Image(image) = part else { continue };
                let fitted = Fitted::new(image.sent(), limit);
                *image = fitted.map_err(|error| rejected(Rejection::Images, error.to_string()))?;
            }
        }
        Ok(Cow::Owned(smaller))
    }
}

#[derive(Clone, Debug)]
pub enum Message {
    User(Vec<Part>),
    Model(Said),
    /// One result for each call of the message before. Not every provider takes images here, so
    /// they follow in a user's message.
    Results(Vec<ToolResult>),
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Image(Fitted),
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
}
