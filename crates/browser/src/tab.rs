mod usage;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::BrowserError;
use crate::activity::Activity;
use crate::connection::Connection;

const SETTLE: &str = include_str!("scripts/settle.js");

/// A window without scrollbars, in CSS pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
    /// Device pixels to a CSS pixel.
    pub scale: f64,
}

/// A loaded page. Our scripts run in a world of their own, which the page's scripts cannot change.
pub struct Tab {
    connection: Connection,
    session: String,
    viewport: Viewport,
    world: Value,
    activity: Arc<Mutex<Activity>>,
    /// The time for one call, where the visit as a whole has no short limit.
    pub(crate) call_time: Duration,
    has_hung: AtomicBool,
}

impl Tab {
    pub(crate) async fn open(
        connection: &Connection,
        context: &Value,
        viewport: Viewport,
        activity: Arc<Mutex<Activity>>,
    ) -> Result<Self, BrowserError> {
        let blank = json!({"url": "about:blank", "browserContextId": context});
        let target = connection.call(None, "Target.createTarget", blank).await?;
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        let attached = connection.call(None, "Target.attachToTarget", attach).await?;
        let session = attached["sessionId"].as_str().unwrap_or_default().to_owned();
        let tab = Self {
            connection: connection.clone(),
            session,
            viewport,
            world: Value::Null,
            activity,
            call_time: Duration::MAX,
            has_hung: AtomicBool::new(false),
        };
        tokio::try_join!(
            tab.call("Page.enable", json!({})),
            tab.call("Log.enable", json!({})),
            tab.call("Inspector.enable", json!({})),
            tab.call(
                "Network.enable",
                json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
            ),
            tab.show_in(viewport),
        )?;
        Ok(tab)
    }

    pub fn viewport(&self) -> Viewport {
        self.viewport
    }

    pub async fn resize(&mut self, viewport: Viewport) -> Result<(), BrowserError> {
        if std::mem::replace(&mut self.viewport, viewport) != viewport {
            self.show_in(viewport).await?;
        }
        Ok(())
    }

    async fn show_in(
        &self,
        Viewport { width, height, scale }: Viewport,
    ) -> Result<Value, BrowserError> {
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": scale, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics).await
    }

    /// Loads a page, and waits for its fonts, its pictures and the end of its animations.
    pub(crate) async fn load(&mut self, path: &str) -> Result<(), BrowserError> {
        /// A page that replaces itself takes our world with it.
        const MOST_REDIRECTS: usize = 5;
        self.go(path).await?;
        let mut redirects = 0;
        loop {
            let settled = async {
                self.enter_world("").await?;
                self.run::<()>(SETTLE, "settle()").await
            };
            match settled.await {
                Err(_) if redirects < MOST_REDIRECTS => redirects += 1,
                result => return result,
            }
        }
    }

    /// Has our scripts run in a world of that name, in the document that the tab now shows. With an
    /// empty name the world is a new one.
    pub async fn enter_world(&mut self, name: &str) -> Result<(), BrowserError> {
        let tree = self.call("Page.getFrameTree", json!({})).await?;
        let frame = json!({"frameId": tree["frameTree"]["frame"]["id"], "worldName": name});
        self.world =
            self.call("Page.createIsolatedWorld", frame).await?["executionContextId"].take();
        Ok(())
    }

    /// Stops the page's scripts and animations, so that it stays as it is.
    pub async fn freeze(&self) -> Result<(), BrowserError> {
        self.call("Emulation.setScriptExecutionDisabled", json!({"value": true})).await?;
        self.end_animations().await
    }

    /// Lets the scripts of a page that is being used go on, with the timers that were due meanwhile.
    pub async fn thaw(&self) -> Result<(), BrowserError> {
        self.call("Emulation.setScriptExecutionDisabled", json!({"value": false})).await?;
        self.run("", "void dispatchEvent(new Event('veri-thaw'))").await
    }

    /// Takes finite animations to their end, and endless ones back to their start.
    pub async fn end_animations(&self) -> Result<(), BrowserError> {
        self.run(SETTLE, "endAnimations()").await
    }

    /// Evaluates `expression` after `script`, whose functions stay defined for later calls.
    pub async fn run<T: DeserializeOwned>(
        &self,
        script: &str,
        expression: &str,
    ) -> Result<T, BrowserError> {
        let evaluate = json!({
            "expression": format!("{script}\n;{expression}"),
            "contextId": self.world,
            "returnByValue": true,
            "awaitPromise": true,
        });
        let mut reply = self.call("Runtime.evaluate", evaluate).await?;
        if let Some(thrown) = reply.get("exceptionDetails") {
            let thrown = thrown["exception"]["description"].as_str().unwrap_or("a script failed");
            return Err(BrowserError(thrown.lines().next().unwrap_or_default().to_owned()));
        }
        serde_json::from_value(reply["result"]["value"].take())
            .map_err(|error| BrowserError(format!("a script gave an unexpected result: {error}")))
    }

    /// A PNG of the top `height` CSS pixels of the page. Of no more than the window's height, it
    /// is a picture of the window, wherever that is scrolled to.
    pub async fn screenshot(&self, height: u32) -> Result<Vec<u8>, BrowserError> {
        match height > self.viewport.height {
            true => self.screenshot_of([0, 0, self.viewport.width, height].map(f64::from)).await,
            false => self.capture(json!({})).await,
        }
    }

    /// A PNG of a box of the page, in CSS pixels from the page's top left corner.
    pub async fn screenshot_of(
        &self,
        [x, y, width, height]: [f64; 4],
    ) -> Result<Vec<u8>, BrowserError> {
        let clip = json!({"x": x, "y": y, "width": width, "height": height, "scale": 1});
        self.capture(json!({"captureBeyondViewport": true, "clip": clip})).await
    }

    async fn capture(&self, mut options: Value) -> Result<Vec<u8>, BrowserError> {
        (options["format"], options["optimizeForSpeed"]) = ("png".into(), true.into());
        let reply = self.call("Page.captureScreenshot", options).await?;
        BASE64_STANDARD
            .decode(reply["data"].as_str().unwrap_or_default())
            .map_err(|error| BrowserError(format!("the screenshot is damaged: {error}")))
    }

    /// Any command of the DevTools protocol.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, BrowserError> {
        self.call_within(self.call_time, method, params).await
    }

    async fn call_within(
        &self,
        time: Duration,
        method: &str,
        params: Value,
    ) -> Result<Value, BrowserError> {
        let call = self.connection.call(Some(&self.session), method, params);
        if !self.has_hung()
            && let Ok(reply) = tokio::time::timeout(time, call).await
        {
            return reply;
        }
        self.has_hung.store(true, Ordering::Relaxed);
        Err(BrowserError(
            "it stopped responding; look for a script or a request that never ends".into(),
        ))
    }

    /// Whether a call has gone unanswered. Every later one then fails at once.
    pub fn has_hung(&self) -> bool {
        self.has_hung.load(Ordering::Relaxed)
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
