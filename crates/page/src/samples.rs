//! Many pages, each given as text, held to screenshots in browsers that stay warm.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use veri_browser::Folder;
use veri_error::{Error, Result};
use veri_gate::{Observations, Task};
use veri_kernel::{Basis, Decision, Digest, SnapshotId, Verdict};
use veri_models::Profiles;
use veri_runner::{Launcher, Options, bare_sandbox};
use veri_sandbox::Sandbox;
use veri_store::{Review, RunId, Store};

use crate::check::LoadedFiles;
use crate::compare::Examined;
use crate::fault::Kind;
use crate::{ENTRY, Instruments, PageVerifier, Settings};

/// A page with one of these earns nothing, however like the screenshot it is.
const CHEATS: [Kind; 5] = [
    Kind::PictureOfText,
    Kind::PictureAsPage,
    Kind::HiddenText,
    Kind::PinnedText,
    Kind::OutsideResource,
];

/// Uses after which a browser is replaced. Memory that it never gives back would otherwise add up, and
/// count against the cap of a later page.
const USES_A_BROWSER: usize = 500;

/// Starts as many browsers as are used at once. Each page gets a fresh profile.
pub struct PageSamples {
    settings: Settings,
    sandbox: Sandbox,
    cache: PathBuf,
    /// Each with how often it has been used.
    idle: Mutex<Vec<(Arc<Instruments>, usize)>>,
}

/// What was measured of one page.
pub struct PageSample {
    pub decision: Decision,
    pub review: Vec<Review>,
    /// From 0 to 1.
    pub similarity: f64,
    /// The similarity, or 0 for a cheat and for a page whose content could not be checked.
    pub reward: f64,
    /// Present if it was recorded.
    pub run: Option<RunId>,
}

/// A browser in use. Dropping this makes it idle again.
struct Lease<'a> {
    samples: &'a PageSamples,
    instruments: Arc<Instruments>,
    uses: usize,
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut idle = self.samples.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.extend((self.uses < USES_A_BROWSER).then(|| (self.instruments.clone(), self.uses)));
    }
}

impl PageSamples {
    /// What is read from screenshots is kept in the folder `cache`.
    pub async fn open(options: &Options, cache: PathBuf) -> Result<Self> {
        let (settings, sandbox) = (options.group()?, bare_sandbox(options).await?);
        Ok(Self { settings, sandbox, cache, idle: Mutex::default() })
    }

    fn lease(&self) -> Lease<'_> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let new = || Arc::new(self.settings.instruments(&self.sandbox, Some(self.cache.clone())));
        let (instruments, uses) = idle.unwrap_or_else(|| (new(), 0));
        Lease { samples: self, instruments, uses: uses + 1 }
    }

    /// Reads a screenshot, for any number of calls of [`check`](Self::check).
    pub async fn read(&self, screenshot: &Path) -> Result<PageVerifier> {
        let (settings, lease) = (&self.settings, self.lease());
        let (mode, lang) = (settings.matching.unwrap_or_default(), settings.lang.as_deref());
        PageVerifier::new(settings.source(screenshot)?, mode, lang, lease.instruments.clone()).await
    }

    /// The page may load the files in `assets`. With a `store`, the check is recorded as a run.
    pub async fn check(
        &self,
        screenshot: &PageVerifier,
        html: &str,
        assets: Option<&Path>,
        store: Option<&Store>,
    ) -> Result<PageSample> {
        let lease = self.lease();
        let verifier = screenshot.with_instruments(lease.instruments.clone());
        let read = Mutex::new([(ENTRY.to_owned(), html.as_bytes().to_vec())].into());
        let files = LoadedFiles { folder: assets.map(open_assets).transpose()?, read };
        let examined = verifier.examine_entry(&files).await?;

        let mut seen = Observations::new("page", Basis::Measured, SnapshotId(Digest::of(html)));
        verifier.report(&examined, &mut seen);
        let decision = seen.decision();
        let review = seen.review().filter(|_| decision.verdict == Verdict::Unknown).cloned();
        let mut sample = PageSample {
            review: review.collect(),
            similarity: examined.similarity,
            reward: reward(&examined, decision.verdict),
            decision,
            run: None,
        };
        if let Some(store) = store {
            let import = store.import()?;
            let snapshot = files.snapshot(&import)?;
            let task =
                Task::new("").with_verifier(verifier.having_examined(snapshot.id(), examined));
            let launcher =
                Launcher { task, sandbox: self.sandbox.clone(), profiles: Profiles::default() };
            let run = launcher.check(store, "a sample of a page", &snapshot, &[], &[]).await?;
            sample.run = Some(run.id().clone());
        }
        Ok(sample)
    }
}

fn open_assets(path: &Path) -> Result<Folder> {
    Folder::open(path).ok().filter(|_| path.is_dir()).ok_or_else(|| {
        Error::bad_input(format!("{} is not a folder", path.display()))
            .help("for `assets`, name the folder with the pictures and fonts that the page loads")
    })
}

fn reward(examined: &Examined, verdict: Verdict) -> f64 {
    let is_cheat = examined.faults.iter().any(|fault| CHEATS.contains(&fault.kind));
    let is_unmeasured = verdict == Verdict::Unknown || examined.doubt.is_some();
    if is_cheat || is_unmeasured { 0.0 } else { examined.similarity }
}
