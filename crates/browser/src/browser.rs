use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use serde_json::json;
use tokio::sync::Mutex;
use veri_sandbox::{Network, Sandbox};

use crate::activity::Activity;
use crate::connection::Process;
use crate::server::Server;
use crate::{BrowserError, EmptyPage, Files, Site, Tab, Traffic, Viewport, escaped, memory};

/// A cold start takes a second or two; this allows for a machine that is very busy.
const START_TIME: Duration = Duration::from_secs(60);
/// The time that a page has to load and come to rest. Real pages need under a second.
const LOAD_TIME: Duration = Duration::from_secs(20);
/// The time for looking at a loaded page, and how much more each million pixels earn.
const LOOK_TIME: Duration = Duration::from_secs(30);
const LOOK_TIME_PER_MEGAPIXEL: Duration = Duration::from_secs(3);
/// The time for one command to a page that is being used. Its work takes milliseconds.
const CALL_TIME: Duration = Duration::from_secs(30);
/// The browser's processes count about 0.7 GiB before any page; a bitmap is held several times over.
const MEMORY_BYTES: u64 = 3 << 30;
const MEMORY_BYTES_PER_PIXEL: u64 = 48;

/// Chromium, started on first use and kept warm. It shows one page at a time.
pub struct Browser {
    program: PathBuf,
    sandbox: Sandbox,
    reaches_loopback: bool,
    idle: Mutex<Option<Process>>,
}

/// A page to show.
#[derive(Clone, Copy)]
pub struct Visit<'a> {
    pub files: &'a dyn Files,
    pub entry: &'a str,
    pub viewport: Viewport,
}

#[derive(Debug, thiserror::Error)]
pub enum VisitError {
    /// The page's fault: the browser shows an empty page without trouble. The text completes "the page …".
    #[error("the page {0}")]
    Page(String),
    #[error(transparent)]
    Browser(#[from] BrowserError),
}

impl Browser {
    pub fn new(program: PathBuf, sandbox: Sandbox) -> Self {
        Self { program, sandbox, reaches_loopback: false, idle: Mutex::default() }
    }

    /// Another browser, which can show a [`Site::Server`] in that network.
    pub fn in_network(&self, network: &Network) -> Self {
        let sandbox = self.sandbox.clone().with_network(network);
        Self { reaches_loopback: true, ..Self::new(self.program.clone(), sandbox) }
    }

    /// The browser's name and version. This starts it.
    pub async fn version(&self) -> Result<String, BrowserError> {
        let mut idle = self.idle.lock().await;
        let process = self.warm(idle.take()).await?;
        let version = process.connection.call(None, "Browser.getVersion", json!({})).await?;
        *idle = Some(process);
        Ok(version["product"].as_str().unwrap_or_default().to_owned())
    }

    /// Loads a page in a fresh profile and lets `look` examine it.
    pub async fn visit<T, Look>(
        &self,
        visit: Visit<'_>,
        look: impl FnOnce(Tab) -> Look,
    ) -> Result<(T, Traffic), VisitError>
    where
        Look: Future<Output = Result<T, BrowserError>>,
    {
        let Visit { files, entry, viewport } = visit;
        let look_time = LOOK_TIME + LOOK_TIME_PER_MEGAPIXEL.mul_f64(pixels(viewport) / 1e6);
        let work = |mut tab: Tab| async move {
            within(LOAD_TIME, "finish loading", tab.load(&escaped(entry))).await?;
            within(look_time, "let itself be measured", look(tab)).await
        };
        self.attend(Showing { site: Site::Workspace(files), viewport, is_used: false }, work).await
    }

    /// Gives `act` an empty tab in a fresh profile, with which to use a site. Each of its commands
    /// has a time limit.
    pub async fn browse<T, Act>(
        &self,
        site: Site<'_>,
        viewport: Viewport,
        act: impl FnOnce(Tab) -> Act,
    ) -> Result<(T, Traffic), VisitError>
    where
        Act: Future<Output = Result<T, BrowserError>>,
    {
        let work = |mut tab: Tab| async move {
            tab.call_time = CALL_TIME + LOOK_TIME_PER_MEGAPIXEL.mul_f64(pixels(viewport) / 1e6);
            tab.watch().await?;
            act(tab).await.map_err(|error| VisitError::Page(format!("could not be used: {error}")))
        };
        self.attend(Showing { site, viewport, is_used: true }, work).await
    }

    async fn attend<T, Work>(
        &self,
        showing: Showing<'_>,
        work: impl FnOnce(Tab) -> Work,
    ) -> Result<(T, Traffic), VisitError>
    where
        Work: Future<Output = Result<T, VisitError>>,
    {
        // The process is put back only after a clean visit, so a failed or cancelled one ends it.
        let mut idle = self.idle.lock().await;
        let mut process = self.warm(idle.take()).await?;
        let fault = match show(&mut process, showing, work).await {
            Ok(seen) => {
                *idle = Some(process);
                return Ok(seen);
            }
            Err(VisitError::Page(fault)) => fault,
            Err(error) => return Err(error),
        };
        // A browser that was killed from outside looks like one that the page brought down.
        let exited = process.connection.has_closed();
        drop(process);
        if exited {
            return Err(BrowserError("Chromium exited while it showed the page".into()).into());
        }
        let mut process = self.warm(None).await?;
        let control = Showing { site: Site::Workspace(&EmptyPage), ..showing };
        let shoot = |mut tab: Tab| async move {
            within(LOAD_TIME, "finish loading", tab.load("")).await?;
            within(LOOK_TIME, "let itself be measured", tab.screenshot(0)).await
        };
        show(&mut process, control, shoot).await.map_err(|error| {
            BrowserError(format!("Chromium cannot show even an empty page: {error}"))
        })?;
        *idle = Some(process);
        Err(VisitError::Page(fault))
    }

    async fn warm(&self, idle: Option<Process>) -> Result<Process, BrowserError> {
        if let Some(process) = idle.filter(|process| !process.connection.has_closed()) {
            return Ok(process);
        }
        let failed = |cause: &dyn std::fmt::Display| {
            BrowserError(format!("cannot start Chromium ({}): {cause}", self.program.display()))
        };
        let process = Process::spawn(&self.program, &self.sandbox, self.reaches_loopback)
            .map_err(|error| failed(&error))?;
        let intercept = process.connection.call(None, "Fetch.enable", json!({}));
        let cause = match tokio::time::timeout(START_TIME, intercept).await {
            Ok(Ok(_)) => return Ok(process),
            Ok(Err(error)) => error.0,
            Err(_) => format!("it did not answer within {} s", START_TIME.as_secs()),
        };
        Err(failed(&format!("{cause}\n{}", process.final_log().await).trim_end()))
    }
}

#[derive(Clone, Copy)]
struct Showing<'a> {
    site: Site<'a>,
    viewport: Viewport,
    /// Whether somebody acts on the page, rather than only looks.
    is_used: bool,
}

fn pixels(Viewport { width, height, scale }: Viewport) -> f64 {
    f64::from(width) * f64::from(height) * scale * scale
}

async fn show<T, Work>(
    process: &mut Process,
    Showing { site, viewport, is_used }: Showing<'_>,
    work: impl FnOnce(Tab) -> Work,
) -> Result<(T, Traffic), VisitError>
where
    Work: Future<Output = Result<T, VisitError>>,
{
    let Process { connection, events, child, .. } = process;
    let connection = &*connection;
    let memory_bytes = MEMORY_BYTES + MEMORY_BYTES_PER_PIXEL * pixels(viewport) as u64;
    let activity = Arc::new(std::sync::Mutex::new(Activity::at(site.base())));
    let open = async {
        let context = connection.call(None, "Target.createBrowserContext", json!({})).await?;
        let tab =
            Tab::open(connection, &context["browserContextId"], viewport, activity.clone()).await?;
        Ok::<_, BrowserError>((context, tab))
    };
    let (context, tab) = tokio::time::timeout(START_TIME, open)
        .await
        .map_err(|_| BrowserError("Chromium did not open a tab".into()))??;
    // What is queued now was said about earlier pages.
    while events.try_recv().is_ok() {}

    let mut server =
        Server { connection, site, accepts_dialogs: is_used, traffic: Traffic::default() };
    let serve = async {
        while let Some(event) = events.recv().await {
            if event.method == "Inspector.targetCrashed" {
                break;
            }
            if is_used {
                activity.lock().unwrap_or_else(PoisonError::into_inner).note(&event);
            }
            if let Err(error) = server.handle(&event) {
                return error.into();
            }
        }
        VisitError::Page("crashed the browser tab, most likely by using too much memory".into())
    };
    let seen = tokio::select! {
        biased;
        () = memory::exceeds(child.pid(), memory_bytes) => {
            return Err(VisitError::Page(format!("used more than {} GiB of memory", memory_bytes >> 30)));
        }
        error = serve => return Err(error),
        seen = work(tab) => seen?,
    };
    let dispose = connection.call(None, "Target.disposeBrowserContext", context);
    within(LOAD_TIME, "close", dispose).await?;
    Ok((seen, server.traffic))
}

async fn within<T>(
    limit: Duration,
    deed: &str,
    step: impl Future<Output = Result<T, BrowserError>>,
) -> Result<T, VisitError> {
    let fault = match tokio::time::timeout(limit, step).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => format!("did not {deed}: {error}"),
        Err(_) => format!(
            "did not {deed} within {} s; look for a script that never ends",
            limit.as_secs()
        ),
    };
    Err(VisitError::Page(fault))
}
