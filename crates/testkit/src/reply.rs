use std::time::Duration;

use serde_json::Value;

/// What the server does with one request: a model's message, or a fault.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(crate) message: Message,
    pub(crate) fault: Option<Fault>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) delay: Duration,
    /// Between the events of a stream.
    pub(crate) pace: Duration,
    pub(crate) ending: Ending,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub thinking: Option<String>,
    pub text: Option<String>,
    pub calls: Vec<Call>,
    pub image: Option<Vec<u8>>,
    pub stop: Stop,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

impl Default for Message {
    fn default() -> Self {
        Self {
            thinking: None,
            text: None,
            calls: Vec::new(),
            image: None,
            stop: Stop::Done,
            input_tokens: 100,
            output_tokens: 10,
            cost: None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
    pub namespace: Option<String>,
    pub freeform: bool,
}

impl Call {
    /// For the formats that carry arguments as an object, and so cannot carry broken ones.
    pub(crate) fn object(&self) -> Value {
        serde_json::from_str(&self.arguments).expect("this format needs arguments that are JSON")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Done,
    CutOff,
    /// With the category that Anthropic gives.
    Refused(&'static str),
}

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Error { status: u16, message: String },
    Raw { status: u16, content_type: String, body: String },
    HangUp,
    Hang,
}

/// What follows the words of a stream.
#[derive(Clone, Debug, Default)]
pub(crate) enum Ending {
    #[default]
    Proper,
    Break,
    Stall,
    Error {
        status: u16,
        message: String,
    },
    /// The last of the words, again and again.
    Never,
}

impl Reply {
    /// A message with nothing in it.
    pub fn empty() -> Self {
        Self::default()
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::empty().with(|message| message.text = Some(text.into()))
    }

    /// A message whose text is `value`.
    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::empty().and_tool(name, arguments)
    }

    /// A tool call whose arguments need not parse. Only OpenAI's formats can carry one.
    pub fn broken_tool(name: &str, arguments: &str) -> Self {
        Self::empty().and_call(name, arguments.to_owned(), false)
    }

    /// A call of a Responses API custom tool, which takes plain text.
    pub fn freeform_tool(name: &str, input: &str) -> Self {
        Self::empty().and_call(name, input.to_owned(), true)
    }

    /// A generated PNG.
    pub fn image(png: Vec<u8>) -> Self {
        Self::empty().with(|message| message.image = Some(png))
    }

    pub fn refusal(text: &str) -> Self {
        Self::text(text).with(|message| message.stop = Stop::Refused("general_harms"))
    }

    pub(crate) fn refusal_to_show_reasoning() -> Self {
        Self::empty().with(|message| message.stop = Stop::Refused("reasoning_extraction"))
    }

    /// An HTTP error, with `message` in the provider's own envelope.
    pub fn error(status: u16, message: &str) -> Self {
        Self::failing(Fault::Error { status, message: message.to_owned() })
    }

    /// These very bytes, whatever the format.
    pub fn raw(status: u16, content_type: &str, body: &str) -> Self {
        Self::failing(Fault::Raw { status, content_type: content_type.into(), body: body.into() })
    }

    /// Closes the connection without a word.
    pub fn hang_up() -> Self {
        Self::failing(Fault::HangUp)
    }

    /// Says nothing until the client gives up.
    pub fn hang() -> Self {
        Self::failing(Fault::Hang)
    }

    pub fn and_tool(self, name: &str, arguments: Value) -> Self {
        self.and_call(name, arguments.to_string(), false)
    }

    /// Puts the tool calls so far in a Responses API namespace.
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.with(|message| {
            message.calls.iter_mut().for_each(|call| call.namespace = Some(namespace.to_owned()));
        })
    }

    /// Adds reasoning. Its signature is the base64 of a text that starts with `signed:` and the thought.
    pub fn thinking(self, thought: &str) -> Self {
        self.with(|message| message.thinking = Some(thought.to_owned()))
    }

    /// Marks the message as stopped by the token limit.
    pub fn cut_off(self) -> Self {
        self.with(|message| message.stop = Stop::CutOff)
    }

    /// Sets the token counts, which are otherwise 100 and 10.
    pub fn usage(self, input: u64, output: u64) -> Self {
        self.with(|message| (message.input_tokens, message.output_tokens) = (input, output))
    }

    /// Reports a cost in dollars, as OpenRouter does.
    pub fn cost(self, dollars: f64) -> Self {
        self.with(|message| message.cost = Some(dollars))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits this long before each event of the stream.
    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// Closes the connection after the words, before the stream's proper end.
    pub fn then_break(self) -> Self {
        Self { ending: Ending::Break, ..self }
    }

    /// Says nothing more after the words, until the client gives up.
    pub fn then_stall(self) -> Self {
        Self { ending: Ending::Stall, ..self }
    }

    /// Ends the stream with an error event after the words.
    pub fn then_fail(self, status: u16, message: &str) -> Self {
        Self { ending: Ending::Error { status, message: message.to_owned() }, ..self }
    }

    /// Repeats the last of the words until the client gives up.
    pub fn endless(self) -> Self {
        Self { ending: Ending::Never, ..self }
    }

    fn and_call(self, name: &str, arguments: String, freeform: bool) -> Self {
        let call = Call { name: name.to_owned(), arguments, namespace: None, freeform };
        self.with(|message| message.calls.push(call))
    }

    fn with(mut self, change: impl FnOnce(&mut Message)) -> Self {
        change(&mut self.message);
        self
    }

    fn failing(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }
}
