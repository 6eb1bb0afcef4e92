//! The programs that the page verifiers observe with.

use std::path::{Path, PathBuf};

use veri_browser::Browser;
use veri_error::{Error, Result};
use veri_sandbox::Sandbox;

use crate::reading::Tesseract;

const BROWSERS: &[&str] = &[
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const GET_CHROMIUM: &str = "install Chromium (`sudo apt install chromium`; on Ubuntu, Google Chrome's .deb), or name a working one in VERI_CHROMIUM";

/// A snap is a link to the program `snap`. Ubuntu's `chromium-browser` is a short script that starts one.
fn is_snap(program: &Path) -> bool {
    const LONGEST_SCRIPT: u64 = 16 * 1024;
    let is_short = program.metadata().is_ok_and(|it| it.len() < LONGEST_SCRIPT);
    program.canonicalize().is_ok_and(|real| real.ends_with("snap") || real.starts_with("/snap"))
        || is_short
            && std::fs::read_to_string(program).is_ok_and(|script| script.contains("/snap/bin/"))
}

/// A browser that stays warm, an OCR program, and a place to keep what was read from screenshots.
pub struct Instruments {
    browser: Result<Browser>,
    tesseract: Result<Tesseract>,
    pub(crate) cache: Option<PathBuf>,
}

impl Instruments {
    /// Looks for the programs that are not named on `PATH`. One that is missing is an error when it is used.
    pub fn find(
        chromium: Option<&Path>,
        tesseract: Option<&Path>,
        sandbox: &Sandbox,
        cache: Option<PathBuf>,
    ) -> Self {
        let locate = |title: &str, named: Option<&Path>, usual: &[&str], help: &str| {
            let found = match named {
                Some(path) => sandbox.find(path).map_err(|_| format!("at {}", path.display())),
                None => {
                    let found = || usual.iter().filter_map(|name| sandbox.find(name).ok());
                    found().find(|program| !is_snap(program)).ok_or_else(|| match found().next() {
                        Some(_) => {
                            "on PATH, but for a snap, which cannot start in the sandbox".into()
                        }
                        None => "on PATH".into(),
                    })
                }
            };
            found.map_err(|place| {
                Error::infrastructure(format!("{title} was not found {place}")).help(help)
            })
        };
        Self {
            browser: locate("Chromium", chromium, BROWSERS, GET_CHROMIUM)
                .map(|program| Browser::new(program, sandbox.clone())),
            tesseract: locate("Tesseract", tesseract, &["tesseract"], Tesseract::HELP)
                .map(Tesseract),
            cache,
        }
    }

    pub fn browser(&self) -> Result<&Browser> {
        self.browser.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn tesseract(&self) -> Result<&Tesseract> {
        self.tesseract.as_ref().map_err(Clone::clone)
    }

    /// This starts the browser, and so shows that it works.
    pub async fn chromium_version(&self) -> Result<String> {
        self.browser()?
            .version()
            .await
            .map_err(|error| Error::infrastructure(error.0).help(GET_CHROMIUM))
    }

    pub async fn tesseract_version(&self) -> Result<String> {
        self.tesseract()?.version().await
    }

    /// The languages that can be read, by their codes for `--lang`.
    pub async fn languages(&self) -> Result<Vec<String>> {
        self.tesseract()?.languages().await
    }
}
