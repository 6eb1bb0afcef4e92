use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::BrowserError;
use crate::connection::Connection;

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
}

impl Tab {
    pub(crate) async fn open(
        connection: &Connection,
        context: &Value,
        viewport: Viewport,
    ) -> Result<Self, BrowserError> {
        let blank = json!({"url": "about:blank", "browserContextId": context});
        let target = connection.call(None, "Target.createTarget", blank).await?;
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        let attached = connection.call(None, "Target.attachToTarget", attach).await?;
        let session = attached["sessionId"].as_str().unwrap_or_default().to_owned();
        let tab = Self { connection: connection.clone(), session, viewport, world: Value::Null };
        let metrics = json!({
            "width": viewport.width,
            "height": viewport.height,
            "deviceScaleFactor": viewport.scale,
            "mobile": false,
        });
        tokio::try_join!(
            tab.call("Page.enable", json!({})),
            tab.call("Log.enable", json!({})),
            tab.call("Inspector.enable", json!({})),
            tab.call(
                "Network.enable",
                json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
            ),
            tab.call("Emulation.setDeviceMetricsOverride", metrics),
        )?;
        Ok(tab)
    }

    /// Loads a page, and waits for its fonts, its pictures and the end of its animations.
    pub(crate) async fn load(&mut self, url: &str) -> Result<(), BrowserError> {
        self.call("Page.navigate", json!({"url": url})).await?;
        self.settle().await
    }

    /// Waits until the page is at rest again, as after a click.
    pub async fn settle(&mut self) -> Result<(), BrowserError> {
        /// A page that replaces itself takes our world with it.
        const MOST_REDIRECTS: usize = 5;
        let mut redirects = 0;
        loop {
            let tree = self.call("Page.getFrameTree", json!({})).await?;
            let frame = json!({"frameId": tree["frameTree"]["frame"]["id"]});
            let settled = async {
                let world = self.call("Page.createIsolatedWorld", frame).await?;
                self.world = world["executionContextId"].clone();
                self.run::<()>(include_str!("scripts/settle.js"), "settle()").await
            };
            match settled.await {
                Err(_) if redirects < MOST_REDIRECTS => redirects += 1,
                result => return result,
            }
        }
    }

    /// Stops the page's scripts and animations, so that it stays as it is.
    pub async fn freeze(&self) -> Result<(), BrowserError> {
        self.call("Emulation.setScriptExecutionDisabled", json!({"value": true})).await?;
        self.run("", "endAnimations()").await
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

    /// A PNG of the top `height` CSS pixels of the page, which may reach below the viewport.
    pub async fn screenshot(&self, height: u32) -> Result<Vec<u8>, BrowserError> {
        let mut capture = json!({"format": "png", "optimizeForSpeed": true});
        if height > self.viewport.height {
            capture["captureBeyondViewport"] = true.into();
            capture["clip"] =
                json!({"x": 0, "y": 0, "width": self.viewport.width, "height": height, "scale": 1});
        }
        let reply = self.call("Page.captureScreenshot", capture).await?;
        BASE64_STANDARD
            .decode(reply["data"].as_str().unwrap_or_default())
            .map_err(|error| BrowserError(format!("the screenshot is damaged: {error}")))
    }

    /// Clicks at a point, in CSS pixels.
    pub async fn click(&self, x: f64, y: f64) -> Result<(), BrowserError> {
        for step in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let event = json!({"type": step, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    /// Types into whatever has the focus.
    pub async fn type_text(&self, text: &str) -> Result<(), BrowserError> {
        self.call("Input.insertText", json!({"text": text})).await.map(drop)
    }

    /// Any command of the DevTools protocol.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value, BrowserError> {
        self.connection.call(Some(&self.session), method, params).await
    }
}
