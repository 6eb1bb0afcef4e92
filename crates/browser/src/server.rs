//! Answers a page's requests from its files or passes them to its server, and refuses the rest.

use std::collections::BTreeSet;
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::connection::{Connection, Message};
use crate::site::{self, Answer, WORKSPACE_ORIGIN, WORKSPACE_ROOT, below, is_loopback};
use crate::{BrowserError, Files, Site};

/// A page that asks for addresses without end must not grow the report without end.
const MOST_ADDRESSES: usize = 200;
/// A reply must fit Chromium's 100 MB pipe message in base64.
pub const LARGEST_FILE_BYTES: usize = 64 << 20;

/// A request that left the page's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refused {
    /// Another host, or a `file:` address.
    Remote(String),
    /// A path above the page's folder, as in `/x.png` or `../x.png`.
    Above {
        path: String,
        /// Whether it is a picture or font, which style sheets often name without need.
        decorative: bool,
    },
}

/// What a page asked for and did not get.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub refused: BTreeSet<Refused>,
    /// Paths among its own files that do not exist, or are too large to serve.
    pub missing: BTreeSet<String>,
}

pub(crate) struct Server<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) site: Site<'a>,
    /// The answer to `confirm` and `prompt`.
    pub(crate) accepts_dialogs: bool,
    pub(crate) traffic: Traffic,
}

impl Server<'_> {
    pub(crate) fn handle(&mut self, event: &Message) -> Result<(), BrowserError> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let params = &event.params;
        match event.method.as_str() {
            "Fetch.requestPaused" => self.answer(params)?,
            "Network.webSocketCreated" | "Network.webTransportCreated" => {
                let url = text(&params["url"]);
                if !(matches!(self.site, Site::Server { .. }) && is_loopback(&url)) {
                    self.refuse(Refused::Remote(url));
                }
            }
            // Chromium stops a `file:` request before anyone can intercept it, and only logs it.
            "Log.entryAdded" => {
                let logged = text(&params["entry"]["text"]);
                if let Some(url) = logged.strip_prefix("Not allowed to load local resource: ") {
                    self.refuse(Refused::Remote(url.to_owned()));
                }
            }
            "Page.javascriptDialogOpening" => self.connection.notify(
                event.session_id.as_deref(),
                "Page.handleJavaScriptDialog",
                json!({"accept": self.accepts_dialogs}),
            ),
            _ => {}
        }
        Ok(())
    }

    fn refuse(&mut self, request: Refused) {
        let remote = matches!(request, Refused::Remote(_));
        let alike = |other: &&Refused| matches!(other, Refused::Remote(_)) == remote;
        if self.traffic.refused.iter().filter(alike).count() < MOST_ADDRESSES {
            self.traffic.refused.insert(request);
        }
    }

    fn answer(&mut self, paused: &Value) -> Result<(), BrowserError> {
        let url = paused["request"]["url"].as_str().unwrap_or_default();
        let kind = paused["resourceType"].as_str().unwrap_or_default();
        let id = &paused["requestId"];
        let local = match self.site {
            Site::Workspace(files) => below(url, WORKSPACE_ORIGIN).map(|path| (files, path)),
            Site::Folder(files) => below(url, &self.site.base()).map(|path| (files, path)),
            Site::Server { .. } if is_loopback(url) => {
                self.connection.notify(None, "Fetch.continueRequest", json!({"requestId": id}));
                return Ok(());
            }
            Site::Server { .. } => None,
        };
        let Some((files, path)) = local else {
            // The browser's own requests, and those for a tab's icon, belong to no page.
            if kind != "Other" || paused["networkId"].is_string() && paused["frameId"].is_string() {
                self.refuse(Refused::Remote(url.to_owned()));
            }
            let failure = json!({"requestId": id, "errorReason": "Aborted"});
            self.connection.notify(None, "Fetch.failRequest", failure);
            return Ok(());
        };
        let answer = match self.site {
            Site::Workspace(_) => self.of_workspace(files, &path, kind),
            _ => site::answer(files, &path, kind == "Document"),
        };
        let answer =
            answer.map_err(|error| BrowserError(format!("cannot read {path}: {error}")))?;
        let (status, header, body) = match answer {
            Answer::File { status, path, body } if body.len() <= LARGEST_FILE_BYTES => {
                let media = match kind {
                    "Document" => mime_guess::from_path(path).first_or(mime_guess::mime::TEXT_HTML),
                    _ => mime_guess::from_path(path).first_or_octet_stream(),
                };
                // WebAssembly is refused under a type with a parameter.
                let charset = if media.subtype() == "wasm" { "" } else { "; charset=utf-8" };
                (status, ("Content-Type", format!("{media}{charset}")), body)
            }
            Answer::AddSlash => {
                let (folder, query) = url.split_at(url.find('?').unwrap_or(url.len()));
                (301, ("Location", format!("{folder}/{query}")), Vec::new())
            }
            _ => (404, ("Content-Type", "text/plain".into()), Vec::new()),
        };
        let reply = json!({
            "requestId": id,
            "responseCode": status,
            "responseHeaders": [{"name": header.0, "value": header.1}],
            "body": BASE64_STANDARD.encode(body),
        });
        self.connection.notify(None, "Fetch.fulfillRequest", reply);
        Ok(())
    }

    fn of_workspace(&mut self, files: &dyn Files, local: &str, kind: &str) -> io::Result<Answer> {
        let Some(path) = local.strip_prefix(WORKSPACE_ROOT) else {
            if kind != "Other" {
                let decorative = matches!(kind, "Image" | "Font");
                self.refuse(Refused::Above { path: format!("/{local}"), decorative });
            }
            return Ok(Answer::Missing);
        };
        let body = files.read(path)?.filter(|body| body.len() <= LARGEST_FILE_BYTES);
        if body.is_none() && self.traffic.missing.len() < MOST_ADDRESSES {
            self.traffic.missing.insert(path.to_owned());
        }
        Ok(body.map_or(Answer::Missing, |body| Answer::File {
            status: 200,
            path: path.into(),
            body,
        }))
    }
}
