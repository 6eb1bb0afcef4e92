//! Using a page as a person does: going to addresses, waiting until it is at rest, the mouse and the keys.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Tab;
use crate::{BrowserError, Incident, Key};

/// A development server compiles a page when it is first asked for.
const NAVIGATION_TIME: Duration = Duration::from_secs(120);
/// How long a page may go on making requests, or replacing itself, before it is taken as it is.
const MOST_BUSY_TIME: Duration = Duration::from_secs(90);
/// Rounds of requests that are waited for. A page that polls has no last one.
const MOST_ROUNDS: usize = 12;
const POLL: Duration = Duration::from_millis(10);
/// Characters that are typed one by one. A longer text is pasted.
const MOST_TYPED: usize = 200;

impl Tab {
    /// Starts to follow the page's exceptions and timers.
    pub(crate) async fn watch(&self) -> Result<(), BrowserError> {
        let timers = json!({"source": include_str!("../scripts/timers.js")});
        let (tree, ..) = tokio::try_join!(
            self.call("Page.getFrameTree", json!({})),
            self.call("Runtime.enable", json!({})),
            self.call("Page.addScriptToEvaluateOnNewDocument", timers),
            self.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
        )?;
        let id = tree["frameTree"]["frame"]["id"].as_str().unwrap_or_default();
        self.activity().main_frame = id.into();
        Ok(())
    }

    /// Starts to load a path of the site, which may have a query.
    pub async fn go(&self, path: &str) -> Result<(), BrowserError> {
        let url = format!("{}{}", self.activity().base, path.trim_start_matches('/'));
        self.call_within(NAVIGATION_TIME, "Page.navigate", json!({"url": url})).await.map(drop)
    }

    /// Waits until the page has loaded, has no request under way and no timer of `timers` or less,
    /// and does not change from one frame to the next. A busy machine only makes this take longer.
    pub async fn rest(&mut self, timers: Duration) -> Result<(), BrowserError> {
        const SCRIPT: &str = include_str!("../scripts/rest.js");
        let (start, mut result) = (Instant::now(), Ok(()));
        let is_late = || start.elapsed() > MOST_BUSY_TIME;
        for _ in 0..MOST_ROUNDS {
            while self.activity().awaits_request() && !is_late() {
                tokio::time::sleep(POLL).await;
            }
            let begun = self.activity().begun;
            // This fails if the page replaces itself meanwhile.
            result = match self.enter_world("usage").await {
                Ok(()) => self.run(SCRIPT, &format!("rest({})", timers.as_millis())).await,
                failed => failed,
            };
            if self.has_hung() || is_late() || result.is_ok() && self.activity().begun == begun {
                break;
            }
        }
        result
    }

    /// What has gone wrong since this was last called.
    pub fn take_incidents(&self) -> Vec<Incident> {
        self.activity().take_incidents()
    }

    /// The HTTP status of the document that it shows.
    pub fn status(&self) -> Option<u16> {
        self.activity().status
    }

    /// The path of the document that it shows, or `None` if that is not one of the site's.
    pub async fn path(&self) -> Result<Option<String>, BrowserError> {
        let tree = self.call("Page.getFrameTree", json!({})).await?;
        let frame = &tree["frameTree"]["frame"];
        let address = frame["unreachableUrl"].as_str().or(frame["url"].as_str());
        Ok(self.activity().path_of(address.unwrap_or_default()))
    }

    /// Moves the mouse to a point of the window, in CSS pixels.
    pub async fn hover(&self, [x, y]: [f64; 2]) -> Result<(), BrowserError> {
        let event = json!({"type": "mouseMoved", "x": x, "y": y});
        self.call("Input.dispatchMouseEvent", event).await.map(drop)
    }

    pub async fn click(&self, [x, y]: [f64; 2]) -> Result<(), BrowserError> {
        for (step, buttons) in [("mousePressed", 1), ("mouseReleased", 0)] {
            let event = json!({
                "type": step, "x": x, "y": y, "button": "left", "buttons": buttons, "clickCount": 1,
            });
            self.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    pub async fn press(&self, key: &Key) -> Result<(), BrowserError> {
        for event in key.events() {
            self.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    /// Types into whatever has the focus.
    pub async fn type_text(&self, text: &str) -> Result<(), BrowserError> {
        if text.chars().count() > MOST_TYPED || text.contains(char::is_control) {
            return self.call("Input.insertText", json!({"text": text})).await.map(drop);
        }
        for character in text.chars() {
            self.press(&Key::of_character(character)).await?;
        }
        Ok(())
    }
}
