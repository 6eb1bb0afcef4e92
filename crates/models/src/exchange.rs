//! One HTTP request, and its reply put together from the stream.

use std::num::NonZeroUsize;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use sse_core::{SseDecoder, SseEvent};
use tokio::time::{Instant, timeout};

use crate::Meter;
use crate::triage::{ServerError, cause};
use crate::wire::{Api, Growth};

/// Bytes on the wire. A reply of 128,000 tokens, each in an event of its own, is about a third of this.
const LONGEST_BODY: usize = 128 << 20;
/// Bytes that are kept of an error's body.
const LONGEST_ERROR: usize = 64 << 10;
/// Keep-alive events end a silence, but not for longer than this many silences in a row.
const MOST_SILENCES_WITHOUT_WORDS: u32 = 6;
/// Reading on to the end of the body lets the connection serve the next call.
const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

pub(crate) enum Failure {
    /// Nothing came back, and nothing is paid for.
    Transport(reqwest::Error),
    Answered(Box<ServerError>),
    Silent(Duration),
    /// The stream ended before the reply did.
    Broken(String),
    TooLong,
    Unreadable(String),
}

pub(crate) struct Exchange<'a> {
    api: Api,
    silence: Duration,
    most_tokens: u64,
    meter: &'a Meter,
    /// As much of the reply as has arrived, in the form of one that was not streamed.
    pub whole: Value,
    pub is_streamed: bool,
    is_complete: bool,
    last_words: Instant,
}

enum Framing {
    Events(SseDecoder),
    /// Ollama's: one JSON document on each line.
    Lines(Vec<u8>),
    /// Not a stream. Some servers answer so whatever was asked.
    Whole(Vec<u8>),
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(api: Api, silence: Duration, most_tokens: u64, meter: &'a Meter) -> Self {
        let (whole, last_words) = (json!({}), Instant::now());
        Self {
            api,
            silence,
            most_tokens,
            meter,
            whole,
            is_streamed: false,
            is_complete: false,
            last_words,
        }
    }

    pub(crate) async fn send(&mut self, request: RequestBuilder) -> Result<(), Failure> {
        let sent = timeout(self.silence, request.send()).await;
        let mut response =
            sent.map_err(|_| Failure::Silent(self.silence))?.map_err(Failure::Transport)?;
        if !response.status().is_success() {
            return Err(Failure::Answered(self.error_in(response).await.into()));
        }
        let kind = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let (kind, mut framing, mut length) = (kind.unwrap_or_default().to_owned(), None, 0);
        loop {
            let patience = if self.is_complete { TIME_TO_CLOSE } else { self.silence };
            let chunk = match timeout(patience, response.chunk()).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => return self.finish(framing),
                _ if self.is_complete => return Ok(()),
                Ok(Err(error)) => return Err(Failure::Broken(cause(&error))),
                Err(_) => return Err(Failure::Silent(self.silence)),
            };
            if self.is_complete {
                return Ok(());
            }
            length += chunk.len();
            self.take(framing.get_or_insert_with(|| Framing::of(&kind, &chunk)), &chunk)?;
            if length > LONGEST_BODY || !self.is_complete && self.meter.is_past(self.most_tokens) {
                return Err(Failure::TooLong);
            }
            if self.last_words.elapsed() > self.silence * MOST_SILENCES_WITHOUT_WORDS {
                return Err(Failure::Silent(self.last_words.elapsed()));
            }
        }
    }

    async fn error_in(&self, mut response: Response) -> ServerError {
        let mut body = Vec::new();
        while body.len() < LONGEST_ERROR
            && let Ok(Ok(Some(chunk))) = timeout(self.silence, response.chunk()).await
        {
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        ServerError::new(response.status().as_u16(), headers, String::from_utf8_lossy(&body).into())
    }

    fn take(&mut self, framing: &mut Framing, mut chunk: &[u8]) -> Result<(), Failure> {
        match framing {
            Framing::Events(decoder) => {
                while let Some(event) = decoder.next(&mut chunk) {
                    if let SseEvent::Message(event) = event.map_err(|_| Failure::TooLong)? {
                        self.event(event.data.as_bytes())?;
                    }
                }
            }
            Framing::Lines(line) => {
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") {
                        self.event(&std::mem::take(line))?;
                    }
                }
            }
            Framing::Whole(body) => body.extend_from_slice(chunk),
        }
        Ok(())
    }

    fn event(&mut self, data: &[u8]) -> Result<(), Failure> {
        self.is_streamed = true;
        match data.trim_ascii() {
            b"" => {}
            _ if self.is_complete => {}
            b"[DONE]" => self.is_complete = self.api == Api::Chat,
            data => {
                let broken = |error| Failure::Broken(format!("an event is not JSON: {error}"));
                self.absorb(serde_json::from_slice(data).map_err(broken)?)?;
            }
        }
        Ok(())
    }

    fn absorb(&mut self, event: Value) -> Result<(), Failure> {
        if let Some(error) = ServerError::within(&event) {
            return Err(Failure::Answered(error.into()));
        }
        let Growth { bytes, is_last } = self.api.absorb(&mut self.whole, event);
        if bytes > 0 {
            self.meter.add(bytes);
            self.last_words = Instant::now();
        }
        self.is_complete |= is_last;
        Ok(())
    }

    fn finish(&mut self, framing: Option<Framing>) -> Result<(), Failure> {
        match framing {
            Some(Framing::Whole(body)) => {
                let unreadable = |error| Failure::Unreadable(format!("it is not JSON: {error}"));
                match serde_json::from_slice(&body).map_err(unreadable)? {
                    // Google's stream, where a gateway has dropped the query that asks for events.
                    Value::Array(events) => {
                        events.into_iter().try_for_each(|it| self.absorb(it))?
                    }
                    whole => {
                        ServerError::within(&whole)
                            .map_or(Ok(()), |it| Err(Failure::Answered(it.into())))?;
                        (self.whole, self.is_complete) = (whole, true);
                    }
                }
            }
            // The last event may lack its line ends.
            Some(mut stream) => self.take(&mut stream, b"\n\n")?,
            None => {}
        }
        if self.is_complete || self.api.has_stop_reason(&self.whole) {
            Ok(())
        } else {
            Err(Failure::Broken("the stream ended before the reply did".into()))
        }
    }
}

impl Framing {
    fn of(content_type: &str, start: &[u8]) -> Self {
        let looks_like_events =
            [&b"data:"[..], b"event:", b":"].iter().any(|it| start.starts_with(it));
        if content_type.contains("event-stream") || looks_like_events {
            Self::Events(SseDecoder::with_limit(NonZeroUsize::MIN.saturating_add(LONGEST_BODY)))
        } else if content_type.contains("ndjson") {
            Self::Lines(Vec::new())
        } else {
            Self::Whole(Vec::new())
        }
    }
}
