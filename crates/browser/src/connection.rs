//! The DevTools protocol over a pair of pipes. A debugging port would be open to any agent that has
//! the network, and the client libraries only speak to ports.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use veri_sandbox::{Captured, Child, Isolation, Pipes, Sandbox};

/// Chromium speaks on descriptors 3 and 4.
const REDIRECT: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#;
const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    // With `RasterInducingScroll`, a screenshot after a box was scrolled often shows it where it was before.
    "--disable-features=HttpsUpgrades,SpareRendererForSitePerProcess,Translate,OptimizationHints,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,RasterInducingScroll",
    "--block-new-web-contents",
    "--password-store=basic",
    "--use-mock-keychain",
    // A screenshot must never catch a picture that is still being decoded, or a half-drawn tile.
    "--disable-checker-imaging",
    "--disable-partial-raster",
    "--mute-audio",
    "--hide-scrollbars",
    "--force-color-profile=srgb",
    // Animated images stay on their first frame, so that two renders agree.
    "--blink-settings=imageAnimationPolicy=2",
    // WebRTC sends UDP to a numeric address without asking the resolver.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];
/// Sockets bypass request interception; this stops them where the sandbox is off.
const NO_HOSTS: &str = "--host-resolver-rules=MAP * ~NOTFOUND";
const BUT_LOOPBACK: &str = ", EXCLUDE localhost, EXCLUDE 127.0.0.1";
const LOG_BYTES: usize = 1200;
const LOG_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BrowserError(pub String);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Message {
    id: Option<u64>,
    error: Option<Value>,
    #[serde(default)]
    result: Value,
    #[serde(default)]
    pub(crate) method: String,
    #[serde(default)]
    pub(crate) params: Value,
    pub(crate) session_id: Option<String>,
}

/// The calls that await a reply; `None` once the browser has gone.
type Waiting = Arc<Mutex<Option<HashMap<u64, oneshot::Sender<Message>>>>>;

#[derive(Clone)]
pub(crate) struct Connection {
    next: Arc<AtomicU64>,
    waiting: Waiting,
    outbox: mpsc::UnboundedSender<Vec<u8>>,
}

impl Connection {
    pub(crate) async fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<Value, BrowserError> {
        let id = self.next.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        if let Some(waiting) = &mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner) {
            waiting.insert(id, sender);
        } else {
            drop(sender);
        }
        self.write(id, session, method, params);
        let reply = reply.await.map_err(|_| BrowserError("the browser exited".into()))?;
        match reply.error {
            Some(error) => Err(BrowserError(format!("{method} failed: {}", error["message"]))),
            None => Ok(reply.result),
        }
    }

    pub(crate) fn has_closed(&self) -> bool {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).is_none()
    }

    /// Sends a command whose reply does not matter.
    pub(crate) fn notify(&self, session: Option<&str>, method: &str, params: Value) {
        self.write(self.next.fetch_add(1, Ordering::Relaxed), session, method, params);
    }

    fn write(&self, id: u64, session: Option<&str>, method: &str, params: Value) {
        let mut message = json!({"id": id, "method": method});
        message["params"] = params;
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let mut bytes = message.to_string().into_bytes();
        bytes.push(0);
        // If the browser has gone, the reader fails every waiting call.
        let _ = self.outbox.send(bytes);
    }
}

/// One running Chromium. Dropping it ends all its processes.
pub(crate) struct Process {
    pub(crate) connection: Connection,
    pub(crate) events: mpsc::UnboundedReceiver<Message>,
    pub(crate) child: Child,
    log: JoinHandle<String>,
    _profile: Option<TempDir>,
}

impl Process {
    pub(crate) fn spawn(
        program: &Path,
        sandbox: &Sandbox,
        reaches_loopback: bool,
    ) -> Result<Self, BrowserError> {
        let failed = |error: &dyn std::fmt::Display| BrowserError(error.to_string());
        let profile = match sandbox.isolation() {
            Isolation::Bubblewrap => None,
            Isolation::None => Some(TempDir::new().map_err(|error| failed(&error))?),
        };
        let folder = profile.as_ref().map_or(Path::new("/tmp/chromium-profile"), TempDir::path);
        // The program's own libraries lie beside it, and the user's fonts in their home.
        let real = program.canonicalize().map_err(|error| failed(&error))?;
        let fonts = [".fonts", ".local/share/fonts", ".config/fontconfig"];
        let shown = [program.to_owned(), real.parent().unwrap_or(&real).to_owned()]
            .into_iter()
            .chain(fonts.map(|folder| sandbox.home().join(folder)))
            .filter(|path| path.exists() && path != sandbox.home() && path != Path::new("/tmp"));
        let (child, Pipes { mut stdin, stdout, stderr }) = shown
            .fold(sandbox.clone(), Sandbox::with_readable)
            .shell(REDIRECT)
            .arg("chromium")
            .arg(program)
            .args(FLAGS)
            .arg(format!("{NO_HOSTS}{}", if reaches_loopback { BUT_LOOPBACK } else { "" }))
            .arg(format!("--user-data-dir={}", folder.display()))
            // Chromium refuses to start its own sandbox as root.
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .spawn()
            .map_err(|error| failed(&error))?;

        let waiting: Waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let (outbox, mut outgoing) = mpsc::unbounded_channel::<Vec<u8>>();
        let (inbox, events) = mpsc::unbounded_channel();
        tokio::spawn(read(stdout, waiting.clone(), inbox));
        tokio::spawn(async move {
            while let Some(bytes) = outgoing.recv().await
                && stdin.write_all(&bytes).await.is_ok()
            {}
        });
        let log = tokio::spawn(async move {
            let mut log = Captured::new(LOG_BYTES);
            log.read(stderr).await;
            log.text()
        });
        let connection = Connection { next: Arc::default(), waiting, outbox };
        Ok(Self { connection, events, child, log, _profile: profile })
    }

    /// Ends the browser and returns what it printed.
    pub(crate) async fn final_log(mut self) -> String {
        self.child.kill().await;
        let log = tokio::time::timeout(LOG_WAIT, &mut self.log).await;
        log.ok().and_then(Result::ok).unwrap_or_default().trim().to_owned()
    }
}

async fn read(stdout: ChildStdout, waiting: Waiting, events: mpsc::UnboundedSender<Message>) {
    let mut frames = BufReader::with_capacity(1 << 16, stdout).split(0);
    while let Ok(Some(frame)) = frames.next_segment().await {
        let parse = |bytes: &[u8]| serde_json::from_slice::<Message>(bytes);
        let Ok(message) = parse(&frame).or_else(|_| parse(&without_lone_surrogates(&frame))) else {
            continue;
        };
        let Some(id) = message.id else {
            let _ = events.send(message);
            continue;
        };
        let mut waiting = waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(caller) = waiting.as_mut().and_then(|waiting| waiting.remove(&id)) {
            let _ = caller.send(message);
        }
    }
    waiting.lock().unwrap_or_else(PoisonError::into_inner).take();
}

/// A page's text can hold half of an emoji, which serde refuses as a JSON string.
fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    // Escaped backslashes and whole pairs are matched first, and kept.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")
            .expect("the pattern is valid")
    });
    ESCAPE.replace_all(json, |found: &Captures<'_>| {
        found.get(1).map_or(&br"\ufffd"[..], |kept| kept.as_bytes()).to_vec()
    })
}
