//! What a page that is being used has under way, and what has gone wrong in it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::connection::Message;
use crate::site::is_loopback;

/// How long a request is waited for. A development server compiles a page or a script when it is
/// first asked for, and any other request may be a poll that never ends.
const CODE_TIME: Duration = Duration::from_secs(60);
const DATA_TIME: Duration = Duration::from_secs(10);
/// For the body of a script's request, which never ends if the script does not read it.
const BODY_TIME: Duration = Duration::from_secs(1);
/// A page that fails without end must not grow the list without end.
const MOST_INCIDENTS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incident {
    /// An exception that nothing caught, or a rejected promise that nothing handled.
    Exception {
        message: String,
        /// The script's path and line, if it has one.
        place: Option<String>,
    },
    /// A request to the site itself that failed.
    Request {
        /// From the site's root.
        path: String,
        /// The browser's word for what was asked for, such as `Script`, `Image` or `Fetch`.
        kind: String,
        failure: Failure,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Status(u16),
    /// The browser's error, such as `net::ERR_CONNECTION_REFUSED`.
    NoAnswer(String),
}

struct Request {
    address: String,
    /// The document that made it.
    loader: String,
    deadline: Instant,
}

#[derive(Default)]
pub(crate) struct Activity {
    pub(crate) base: String,
    requests: HashMap<String, Request>,
    incidents: Vec<Incident>,
    /// How many requests have begun.
    pub(crate) begun: u64,
    /// That of the tab's latest document.
    pub(crate) status: Option<u16>,
    pub(crate) main_frame: String,
}

impl Activity {
    /// `base` is what the addresses of the site's pages start with.
    pub(crate) fn at(base: String) -> Self {
        Self { base, ..Self::default() }
    }

    pub(crate) fn awaits_request(&self) -> bool {
        let now = Instant::now();
        self.requests.values().any(|it| it.deadline > now)
    }

    pub(crate) fn take_incidents(&mut self) -> Vec<Incident> {
        std::mem::take(&mut self.incidents)
    }

    pub(crate) fn note(&mut self, event: &Message) {
        let params = &event.params;
        let (id, kind) = (text(&params["requestId"]), text(&params["type"]));
        match event.method.as_str() {
            "Network.requestWillBeSent" => self.begin(id, kind, params),
            "Network.responseReceived" => self.note_response(id, kind, params),
            "Network.loadingFinished" => drop(self.requests.remove(id)),
            "Network.loadingFailed" => {
                let error = text(&params["errorText"]);
                let is_servers_fault =
                    error.contains("CONNECTION_") || error.ends_with("_RESPONSE");
                if let Some(request) = self.requests.remove(id).filter(|_| is_servers_fault) {
                    self.add_failed(&request.address, kind, Failure::NoAnswer(error.into()));
                }
            }
            // Nothing more is said of the requests of a document that has gone.
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                self.requests.retain(|_, it| it.loader == text(&params["frame"]["loaderId"]));
            }
            "Runtime.exceptionThrown" => self.note_exception(&params["exceptionDetails"]),
            _ => {}
        }
    }

    fn begin(&mut self, id: &str, kind: &str, params: &Value) {
        let (address, loader) = (text(&params["request"]["url"]), text(&params["loaderId"]));
        let time = match kind {
            "Document" | "Script" | "Stylesheet" => CODE_TIME,
            "Fetch" | "XHR" | "Image" | "Font" => DATA_TIME,
            _ => Duration::ZERO,
        };
        // A worker's script has no loader, and its end is told to the worker alone.
        if !loader.is_empty() && self.path_of(address).is_some() {
            self.begun += 1;
            let (address, loader) = (address.into(), loader.into());
            self.requests
                .insert(id.into(), Request { address, loader, deadline: Instant::now() + time });
        }
    }

    fn note_response(&mut self, id: &str, kind: &str, params: &Value) {
        let response = &params["response"];
        let status = response["status"].as_u64().unwrap_or_default() as u16;
        if kind == "Document" && text(&params["frameId"]) == self.main_frame {
            self.status = Some(status);
        }
        if let Some(request) = self.requests.get_mut(id).filter(|_| matches!(kind, "Fetch" | "XHR"))
        {
            request.deadline = Instant::now() + BODY_TIME;
        }
        // Vite answers so when it has found a new dependency, and then reloads the page.
        if status >= 400 && !text(&response["statusText"]).starts_with("Outdated") {
            self.add_failed(text(&response["url"]), kind, Failure::Status(status));
        }
    }

    fn note_exception(&mut self, details: &Value) {
        let thrown = &details["exception"];
        let message = match (&thrown["description"], &thrown["value"]) {
            (Value::String(text), _) | (_, Value::String(text)) => text,
            _ => text(&details["text"]),
        };
        let message =
            message.split("\n    at ").next().unwrap_or_default().replace(&self.base, "/");
        let frame = details["stackTrace"]["callFrames"].get(0).unwrap_or(details);
        let line = frame["lineNumber"].as_u64().unwrap_or_default() + 1;
        let place = self.path_of(text(&frame["url"])).map(|path| format!("{path}:{line}"));
        self.add(Incident::Exception { message, place });
    }

    fn add_failed(&mut self, address: &str, kind: &str, failure: Failure) {
        if let Some(path) = self.path_of(address) {
            self.add(Incident::Request { path, kind: kind.into(), failure });
        }
    }

    fn add(&mut self, incident: Incident) {
        if self.incidents.len() < MOST_INCIDENTS && !self.incidents.contains(&incident) {
            self.incidents.push(incident);
        }
    }

    /// An address of the site's own, from its root. That of a second server beside it stays whole.
    pub(crate) fn path_of(&self, address: &str) -> Option<String> {
        let plain = address.split(['?', '#']).next()?;
        let own = plain.strip_prefix(&self.base).map(|path| format!("/{path}"));
        let has_server = self.base.starts_with("http://localhost:");
        own.or_else(|| (has_server && is_loopback(plain)).then(|| plain.into()))
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
