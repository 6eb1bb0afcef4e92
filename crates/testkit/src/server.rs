use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::reply::{Ending, Fault};
use crate::wire::{self, Events};
use crate::{Reply, Request, Wire, http, rules};

/// The key that [`ModelServer::env`] gives every provider.
pub const KEY: &str = "sk-dummy-key-for-loopback-0123456789";

/// Long enough for a loaded machine; it only bounds a test that is failing anyway.
const PATIENCE: Duration = Duration::from_secs(180);

type Responder = Box<dyn FnMut(&Request) -> Reply + Send>;

/// A model server on a free loopback port, in threads of its own. Dropping it stops it.
pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    responder: Mutex<Responder>,
    requests: Mutex<Vec<Request>>,
    objections: Mutex<Vec<String>>,
    stopped: AtomicBool,
}

impl ModelServer {
    /// Gives these replies in order, and HTTP 400 once they are used up.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut script: VecDeque<Reply> = replies.into_iter().collect();
        Self::answering(move |_| script.pop_front().unwrap_or_else(unscripted))
    }

    /// Keeps one script for each model name.
    pub fn by_model<'a>(scripts: impl IntoIterator<Item = (&'a str, Vec<Reply>)>) -> Self {
        let mut scripts: BTreeMap<String, VecDeque<Reply>> =
            scripts.into_iter().map(|(model, script)| (model.to_owned(), script.into())).collect();
        Self::answering(move |request| {
            let script = scripts.get_mut(request.model());
            script.and_then(VecDeque::pop_front).unwrap_or_else(unscripted)
        })
    }

    /// Asks `responder` what to do with each request, one at a time.
    pub fn answering(responder: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let address = listener.local_addr().expect("the socket is bound");
        let shared = Arc::new(Shared {
            responder: Mutex::new(Box::new(responder)),
            requests: Mutex::default(),
            objections: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let state = Arc::clone(&shared);
        thread::spawn(move || {
            let running = |_: &TcpStream| !state.stopped.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(running) {
                let state = Arc::clone(&state);
                // A client that leaves early is not the server's fault.
                thread::spawn(move || drop(state.serve(&stream)));
            }
        });
        Self { address, shared }
    }

    /// `http://127.0.0.1:PORT`, with no path.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The variables that point every provider here, each with [`KEY`].
    pub fn env(&self) -> Vec<(&'static str, String)> {
        let addresses = [
            ("ANTHROPIC_BASE_URL", ""),
            ("GOOGLE_GEMINI_BASE_URL", ""),
            ("OLLAMA_HOST", ""),
            ("OPENAI_BASE_URL", "/v1"),
            ("OPENROUTER_BASE_URL", "/api/v1"),
        ];
        let keys = ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"];
        let addresses = addresses.map(|(name, path)| (name, self.url() + path));
        addresses.into_iter().chain(keys.map(|name| (name, KEY.to_owned()))).collect()
    }

    /// Every model call so far, in order of arrival. Token counts and probes are not model calls.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().expect("no thread panicked").clone()
    }

    pub fn requests_to(&self, model: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.model() == model).collect()
    }

    /// Each rule of a provider that a request has broken. Such a request uses up no reply.
    pub fn objections(&self) -> Vec<String> {
        self.shared.objections.lock().expect("no thread panicked").clone()
    }

    /// Blocks until `count` model calls have arrived.
    pub fn wait_for(&self, count: usize) {
        let start = Instant::now();
        while self.shared.requests.lock().expect("no thread panicked").len() < count {
            assert!(start.elapsed() < PATIENCE, "wanted {count} requests: {:#?}", self.requests());
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        drop(TcpStream::connect(self.address));
    }
}

fn unscripted() -> Reply {
    Reply::error(400, "the test's script has no reply for this request")
}

impl Shared {
    fn serve(&self, stream: &TcpStream) -> io::Result<()> {
        let (path, headers, bytes) = http::read(stream)?;
        let Some(wire) = Wire::of(&path) else { return write(stream, &aside(&path), &[]) };
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut request = Request { wire, path, headers, body, bytes, arrived: Instant::now() };
        if let Err(objection) = rules::check(&request) {
            self.object(&objection.message);
            self.requests.lock().expect("no thread panicked").push(request);
            let body = wire::error(wire, objection.status, &objection.message, objection.param);
            return write(stream, &Response::json(objection.status, &body), &[]);
        }
        if rules::truncate(&mut request) {
            self.object("the oldest messages were dropped without a word");
        }
        let (reply, number) = self.reply_to(&request);
        thread::sleep(reply.delay);
        let response = match reply.fault.clone() {
            None => {
                let whole = wire::whole(&request, &reply.message, number);
                if request.streamed() {
                    return write_stream(stream, &request, &whole, &reply);
                }
                Response::json(200, &whole)
            }
            Some(Fault::Error { status, message }) => {
                Response::json(status, &wire::error(wire, status, &message, None))
            }
            Some(Fault::Raw { status, content_type, body }) => {
                Response { status, content_type, body }
            }
            Some(Fault::HangUp) => return Ok(()),
            Some(Fault::Hang) => return http::wait_until_closed(stream),
        };
        write(stream, &response, &reply.headers)
    }

    /// Gives the request's number too.
    fn reply_to(&self, request: &Request) -> (Reply, usize) {
        let mut responder = self.responder.lock().expect("the responder did not panic");
        let mut requests = self.requests.lock().expect("no thread panicked");
        requests.push(request.clone());
        if rules::asks_for_reasoning(request) {
            self.object("a schema asks for the model's reasoning");
            return (Reply::refusal_to_show_reasoning(), requests.len());
        }
        (responder(request), requests.len())
    }

    fn object(&self, why: &str) {
        self.objections.lock().expect("no thread panicked").push(why.to_owned());
    }
}

struct Response {
    status: u16,
    content_type: String,
    body: String,
}

impl Response {
    fn json(status: u16, body: &Value) -> Self {
        Self { status, content_type: "application/json".into(), body: body.to_string() }
    }
}

/// Answers what clients ask besides model calls.
fn aside(path: &str) -> Response {
    let body = match path {
        "/api/version" => json!({"version": "0.20.0"}),
        "/api/show" => wire::about_an_ollama_model(),
        _ if path.ends_with("/count_tokens") => json!({"input_tokens": 100}),
        _ if path.ends_with(":countTokens") => json!({"totalTokens": 100}),
        _ => {
            let message = format!("no such path: {path}");
            return Response::json(404, &wire::error(Wire::Chat, 404, &message, None));
        }
    };
    Response::json(200, &body)
}

fn write(mut stream: &TcpStream, response: &Response, more: &[(String, String)]) -> io::Result<()> {
    let Response { status, content_type, body } = response;
    stream.write_all((http::head(*status, content_type, Some(body.len()), more) + body).as_bytes())
}

fn write_stream(
    mut stream: &TcpStream,
    request: &Request,
    whole: &Value,
    reply: &Reply,
) -> io::Result<()> {
    let (wire, Events { words, ending }) = (request.wire, wire::events(request, whole));
    stream.set_nodelay(true)?;
    stream.write_all(http::head(200, wire::stream_type(wire), None, &reply.headers).as_bytes())?;
    let send = |event: &Value| {
        thread::sleep(reply.pace);
        http::write_chunk(stream, &wire::frame(wire, event))
    };
    words.iter().try_for_each(send)?;
    match &reply.ending {
        Ending::Proper => ending.iter().try_for_each(send)?,
        Ending::Break => return Ok(()),
        Ending::Stall => return http::wait_until_closed(stream),
        Ending::Error { status, message } => send(&wire::error(wire, *status, message, None))?,
        Ending::Never => words.last().into_iter().cycle().try_for_each(send)?,
    }
    http::write_chunk(stream, "")
}
