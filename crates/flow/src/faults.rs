//! What goes wrong on a page, whatever the steps expect.

use serde::{Deserialize, Serialize};
use veri_browser::{BrowserError, Failure, Incident, Tab};
use veri_error::phrase::excerpt;

use crate::with_tree;

/// CSS pixels by which a page that was too wide may grow, and still have only its old fault.
const MORE_OVERFLOW: u32 = 8;
/// What a script fetches as one of the site's files. `/users/a@example.com` is none.
const FILE_ENDINGS: [&str; 14] = [
    "css", "csv", "geojson", "glb", "html", "js", "json", "md", "png", "svg", "txt", "wasm", "xml",
    "yaml",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    FailedRequest,
    Exception,
    BlankPage,
    SidewaysScroll,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    /// A sentence.
    pub message: String,
    /// Further lines for its finding.
    pub detail: String,
    /// What stays the same when the same fault is found in another version of the site.
    key: String,
    /// The CSS pixels by which a page is too wide.
    excess: u32,
    /// Whether the server's own output may say more.
    pub is_servers: bool,
    /// The name of a picture that shows it, and a box in that.
    pub(crate) picture: Option<(String, Option<[f64; 4]>)>,
}

/// How a page stands.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Health {
    /// Whether it has neither text nor a picture nor a control.
    pub(crate) is_empty: bool,
    pub(crate) overflow: Option<Overflow>,
    /// Its width and height in CSS pixels.
    pub(crate) size: [u32; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Overflow {
    excess: u32,
    element: String,
    /// Left, top, right and bottom, from the page's corner.
    r#box: [f64; 4],
    /// Whether the page cannot be scrolled sideways, so that the rest is lost.
    is_cut: bool,
}

impl Overflow {
    /// The area of the page that shows it, and itself with its box in a picture of that area.
    pub(crate) fn pictured(self, width: u32, height: u32, scale: f64) -> (Self, [f64; 4]) {
        let [left, top, right, bottom] = self.r#box;
        let from = (top - f64::from(height) / 4.0).max(0.0).floor();
        let (width, height) = (f64::from(width + self.excess.min(width)), f64::from(height));
        let shown = [left.max(0.0), top - from, right.min(width), (bottom - from).min(height)];
        (Self { r#box: shown.map(|side| side * scale), ..self }, [0.0, from, width, height])
    }
}

impl Health {
    pub(crate) async fn of(tab: &Tab) -> Result<Self, BrowserError> {
        tab.run(with_tree!("scripts/health.js"), "health()").await
    }
}

impl Fault {
    fn new(kind: FaultKind, key: String, message: String) -> Self {
        Self {
            kind,
            message,
            detail: String::new(),
            key,
            excess: 0,
            is_servers: false,
            picture: None,
        }
    }

    /// `when` starts the sentence. An answer that an API may well give, such as 401 to a wrong
    /// password, is no fault.
    pub(crate) fn of(incident: Incident, when: &str, was_asked_for: bool) -> Option<Self> {
        let (path, kind, failure) = match incident {
            Incident::Request { path, kind, failure } => (path, kind, failure),
            Incident::Exception { message, place } => {
                let place = place.map(|it| format!(" (at {})", excerpt(&it))).unwrap_or_default();
                let words = format!("{when}, a script threw {}{place}.", thrown(&message));
                return Some(Self::new(FaultKind::Exception, without_hashes(&message), words));
            }
        };
        let is_file = !path.contains("/api/")
            && path.rsplit_once('.').is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending));
        let (counts, what) = match &failure {
            // Leaving a page cuts off its streams.
            Failure::NoAnswer(error) => (kind != "EventSource", format!("got no answer ({error})")),
            Failure::Status(status) => {
                let counts = match kind.as_str() {
                    "Script" | "Stylesheet" | "Image" | "Font" | "Media" | "Manifest" => true,
                    "Document" => was_asked_for || matches!(status, 404 | 405 | 500..),
                    "Fetch" | "XHR" => *status >= 500 || *status == 404 && is_file,
                    _ => false,
                };
                let missing = *status == 404;
                (
                    counts,
                    if missing {
                        "was not found (404)".into()
                    } else {
                        format!("was answered with {status}")
                    },
                )
            }
        };
        let message = format!("{when}, the request for {} {what}.", excerpt(&path));
        let fault = Self::new(
            FaultKind::FailedRequest,
            format!("{} {what}", without_hashes(&path)),
            message,
        );
        let is_servers = !matches!(failure, Failure::Status(..500));
        (counts && !path.ends_with("/favicon.ico")).then_some(Self { is_servers, ..fault })
    }

    pub(crate) fn blank(path: &str, when: &str, picture: String) -> Self {
        let message = format!("{when}, the page {path} is blank.");
        Self {
            picture: Some((picture, None)),
            ..Self::new(FaultKind::BlankPage, path.into(), message)
        }
    }

    /// `state` is empty for a page as it loads.
    pub(crate) fn sideways(
        path: &str,
        state: &str,
        width: u32,
        overflow: Overflow,
        picture: String,
    ) -> Self {
        let Overflow { excess, element, r#box, is_cut } = overflow;
        let what = if is_cut { "is cut off at the side" } else { "scrolls sideways" };
        let message = format!(
            "In a window {width} px wide, {path} {what}{state}: {element} reaches {excess} px past the edge."
        );
        let fault = Self::new(FaultKind::SidewaysScroll, format!("{path} at {width} px"), message);
        Self { excess, picture: Some((picture, Some(r#box))), ..fault }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.key) == (other.kind, &other.key)
    }

    /// Whether this is `other`, and no worse.
    pub(crate) fn is_covered_by(&self, other: &Self) -> bool {
        self.is_like(other) && self.excess <= other.excess + MORE_OVERFLOW
    }

    /// What it is called as proof once it is gone. An exception or a request can be silenced, and
    /// so its absence shows no change.
    pub(crate) fn name_as_proof(&self) -> Option<String> {
        match self.kind {
            FaultKind::BlankPage => Some(format!("{} not being blank", self.key)),
            FaultKind::SidewaysScroll => Some(format!("the width of {}", self.key)),
            FaultKind::Exception | FaultKind::FailedRequest => None,
        }
    }
}

fn thrown(message: &str) -> String {
    /// Characters. A framework's message can be a page long.
    const LONGEST: usize = 400;
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{:?}", line.chars().take(LONGEST).collect::<String>())
}

/// A bundler puts a hash into each file's name, and renames variables to a letter or two.
fn without_hashes(text: &str) -> String {
    let is_hash = |word: &str| {
        word.len() >= 8 && word.chars().skip(1).any(|it| it.is_ascii_digit())
            || word.len() == 8 && word.chars().filter(char::is_ascii_uppercase).count() >= 2
    };
    let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
    let is_minified = |word: &str| {
        word.len() <= 2
            && !word.starts_with(|it: char| it.is_ascii_digit())
            && !text.starts_with('/')
    };
    words.filter(|it| !is_hash(it) && !is_minified(it)).collect::<Vec<_>>().join(" ")
}
