use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::reply::Fault;
use crate::wire::{self, Response};
use crate::{Reply, Request, Wire};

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
    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let (path, headers, bytes) = read(stream)?;
        let Some(wire) = Wire::of(&path) else { return write(stream, &aside(&path), &[]) };
        let body = serde_json::from_slice(&bytes).unwrap_or_default();
        let request = Request { wire, path, headers, body, bytes, arrived: Instant::now() };
        let (reply, number) = {
            let mut responder = self.responder.lock().expect("the responder did not panic");
            let mut requests = self.requests.lock().expect("no thread panicked");
            requests.push(request.clone());
            (responder(&request), requests.len())
        };
        thread::sleep(reply.delay);
        let response = match reply.fault {
            None => wire::message(&request, &reply.message, number),
            Some(Fault::Error { status, message }) => wire::error(wire, status, &message),
            Some(Fault::Raw { status, content_type, body }) => {
                Response { status, content_type, body }
            }
            Some(Fault::HangUp) => return Ok(()),
            Some(Fault::Hang) => return io::copy(&mut stream, &mut io::sink()).map(drop),
        };
        write(stream, &response, &reply.headers)
    }
}

/// Answers what agent CLIs ask besides model calls.
fn aside(path: &str) -> Response {
    if path.ends_with("/count_tokens") {
        Response::json(200, &json!({"input_tokens": 100}))
    } else if path.ends_with(":countTokens") {
        Response::json(200, &json!({"totalTokens": 100}))
    } else {
        wire::error(Wire::Chat, 404, &format!("no such path: {path}"))
    }
}

fn read(stream: &TcpStream) -> io::Result<(String, BTreeMap<String, String>, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 96];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<String, String> = (parsed.headers.iter())
        .map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into_owned()))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut bytes = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut bytes)?;
    let path = parsed.path.and_then(|path| path.split('?').next()).unwrap_or_default();
    Ok((path.to_owned(), headers, bytes))
}

fn write(mut stream: &TcpStream, response: &Response, more: &[(String, String)]) -> io::Result<()> {
    let Response { status, content_type, body } = response;
    let more: String = more.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    let head = format!("content-type: {content_type}\r\ncontent-length: {length}\r\n{more}");
    stream.write_all(
        format!("HTTP/1.1 {status} \r\n{head}connection: close\r\n\r\n{body}").as_bytes(),
    )
}
