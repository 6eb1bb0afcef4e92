//! A tab of Chromium, over the DevTools protocol. The product's own browser cannot be used here: it
//! is confined, and reaches neither loopback nor files.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::processes::{Tree, wait_until};
use crate::project::Project;

/// Chromium speaks on descriptors 3 and 4.
const REDIRECT: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: [&str; 11] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-extensions",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // A sandboxed frame stays in the tab's process, where its console is heard.
    "--disable-features=IsolateSandboxedIframes,SpareRendererForSitePerProcess,InitialWebUI,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup",
];

pub(super) struct Tab {
    browser: Child,
    messages: BufReader<ChildStdout>,
    session: Option<Value>,
    sent: u64,
    /// Errors, warnings and all else that was logged.
    pub(super) console: Vec<String>,
    /// The address of each request.
    pub(super) requests: Vec<String>,
}

impl Tab {
    pub(super) fn open(project: &Project, address: &str) -> Self {
        let mut command = project.program("sh");
        command.args(["-c", REDIRECT, "sh", &project.browser()]).args(FLAGS);
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!("--user-data-dir={}", project.home().join("chromium").display()));
        let mut browser = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let messages = BufReader::new(browser.stdout.take().unwrap());
        let (console, requests) = Default::default();
        let mut tab = Self { browser, messages, session: None, sent: 0, console, requests };

        let mut target = tab.call("Target.createTarget", json!({"url": "about:blank"}));
        target["flatten"] = true.into();
        tab.session = Some(tab.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            tab.call(&format!("{domain}.enable"), json!({}));
        }
        let probe = format!("if (window === top) {{ {} }}", include_str!("probe.js"));
        tab.call("Page.addScriptToEvaluateOnNewDocument", json!({"source": probe}));
        tab.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        tab.resize(1280).go(address);
        tab
    }

    /// The result, which is null if the command failed.
    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method});
        message["params"] = params;
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        let pipe = self.browser.stdin.as_mut().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.messages.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has exited");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            let params = &message["params"];
            match message["method"].as_str() {
                Some("Log.entryAdded" | "Runtime.exceptionThrown" | "Runtime.consoleAPICalled") => {
                    self.console.push(params.to_string());
                }
                Some("Network.requestWillBeSent") => {
                    self.requests.push(params["request"]["url"].as_str().unwrap().into());
                }
                None if message["id"] == self.sent => return message["result"].take(),
                _ => {}
            }
        }
    }

    pub(super) fn value(&mut self, expression: &str) -> Value {
        let asked = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", asked)["result"]["value"].take()
    }

    /// Waits until the page has settled and the expression is truthy, and gives its value.
    #[track_caller]
    pub(super) fn until(&mut self, expression: &str) -> Value {
        let mut value = Value::Null;
        // A frame's wait lets an address that has just changed be noticed, and spares the CPU.
        let settled = format!(
            "new Promise(requestAnimationFrame).then(() => probe.isSettled() && ({expression}) || null)"
        );
        wait_until(expression, || {
            value = self.value(&settled);
            let thrown = self.console.iter().find(|it| it.contains("exceptionDetails"));
            assert_eq!(thrown, None, "while waiting until {expression}");
            !value.is_null() && value != json!({})
        });
        value
    }

    /// Loads the address afresh.
    pub(super) fn go(&mut self, address: &str) -> &mut Self {
        self.value("document.title = ''");
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.call("Page.navigate", json!({"url": address}));
        self.until("true");
        self
    }

    pub(super) fn reload(&mut self) -> &mut Self {
        let address = self.value("location.href");
        self.go(address.as_str().unwrap())
    }

    pub(super) fn resize(&mut self, width: u32) -> &mut Self {
        let size = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        self
    }

    /// Waits for a visible element that has this text.
    #[track_caller]
    pub(super) fn sees(&mut self, selector: &str, text: &str) -> &mut Self {
        self.until(&format!("probe.matching({}, {}).length", json!(selector), json!(text)));
        self
    }

    /// Waits until the visible elements have these texts, and there are no others.
    #[track_caller]
    pub(super) fn lists(&mut self, selector: &str, texts: &[&str]) -> &mut Self {
        let (selector, texts) = (json!(selector), json!(texts));
        self.until(&format!("JSON.stringify(probe.texts({selector})) === JSON.stringify({texts})"));
        self
    }

    #[track_caller]
    pub(super) fn click(&mut self, selector: &str, text: &str) -> &mut Self {
        self.click_at(selector, text, 0.5)
    }

    /// `share` is how far across the element, from 0 to 1.
    #[track_caller]
    pub(super) fn click_at(&mut self, selector: &str, text: &str, share: f64) -> &mut Self {
        let at =
            self.until(&format!("probe.target({}, {}, {share})", json!(selector), json!(text)));
        for step in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": step, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
        self
    }

    pub(super) fn tab(&mut self, name: &str) -> &mut Self {
        self.click(".tabs a", name).sees(".tabs [aria-current]", name)
    }

    pub(super) fn press(&mut self, key: &str) -> &mut Self {
        self.until("true");
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Escape" => ("", 27),
            "ArrowRight" => ("", 39),
            _ => (key, 0),
        };
        for step in ["keyDown", "keyUp"] {
            let event =
                json!({"type": step, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
        self
    }

    pub(super) fn search(&mut self, words: &str) -> &mut Self {
        self.press("/").call("Input.insertText", json!({"text": words}));
        self
    }

    /// Opens every fold, and those within them.
    pub(super) fn unfold(&mut self) -> &mut Self {
        self.until("!probe.matching('details:not([open])').map((it) => (it.open = true)).length");
        self
    }

    /// Selects the text of the first element that matches.
    pub(super) fn select(&mut self, selector: &str) -> &mut Self {
        let element = format!("probe.matching({})[0]", json!(selector));
        self.sees(selector, "").value(&format!("getSelection().selectAllChildren({element})"));
        self
    }

    /// Checks that a phone's width needs no scrolling sideways, and none down to a verdict.
    #[track_caller]
    pub(super) fn fits_a_phone(&mut self) -> &mut Self {
        self.resize(360).until("innerWidth === 360");
        assert_eq!(self.value("document.documentElement.scrollWidth <= innerWidth"), true);
        let is_in_sight = "probe.matching(':not(.side) > .verdict h2').every((it) => \
            it.getBoundingClientRect().bottom + scrollY < innerHeight / 2 && it.getBoundingClientRect().right < innerWidth)";
        assert_eq!(self.value(is_in_sight), true);
        self.resize(1280).until("innerWidth === 1280");
        self
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        Tree::of(self.browser.id()).kill_those_named("");
        self.browser.wait().unwrap();
        assert!(self.console.is_empty() || std::thread::panicking(), "{:#?}", self.console);
    }
}
