//! The page gate, with the real Chromium, Tesseract and bubblewrap.

mod apps;
mod cheats;
mod defects;
mod drafts;
mod examples;
mod habits;
mod invoice;
mod kiosk;
mod ledger;
mod monitor;
mod plans;
#[cfg(feature = "shared-data")]
mod real_apps;
mod roster;
mod screenshots;
mod status;
mod toolbar;

use std::collections::BTreeMap;
use std::sync::Arc;

use image::{ImageFormat, RgbImage};
use veri_browser::{Browser, Viewport, Visit};
use veri_kernel::{Decision, Verdict};
use veri_page::{ENTRY, Files, Instruments, Match, PageVerifier, Source};
use veri_sandbox::{Isolation, Sandbox};

const PAGE: &str = include_str!("page.html");
const BOTH: [Match; 2] = [Match::Exact, Match::Layout];

#[derive(Clone)]
struct Site(BTreeMap<String, Vec<u8>>);

impl Site {
    fn of(html: &str) -> Self {
        Self([(ENTRY.into(), html.into())].into())
    }

    fn with(mut self, name: &str, bytes: Vec<u8>) -> Self {
        self.0.insert(name.into(), bytes);
        self
    }
}

impl Files for Site {
    fn read(&self, path: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(self.0.get(path).cloned())
    }
}

fn edited(from: &str, to: &str) -> Site {
    assert!(PAGE.contains(from), "the page has no {from:?}");
    Site::of(&PAGE.replace(from, to))
}

/// A page with some texts replaced, and a further style sheet.
fn variant(html: &str, edits: &[(&str, &str)], css: &str) -> Site {
    let edit = |html: String, (from, to): &(&str, &str)| {
        assert!(html.contains(from), "the page has no {from:?}");
        html.replace(from, to)
    };
    Site::of(&format!("{}<style>{css}</style>", edits.iter().fold(html.into(), edit)))
}

fn styled(css: &str) -> Site {
    Site::of(&format!("{PAGE}<style>{css}</style>"))
}

fn encoded(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

struct Bench {
    camera: Browser,
    instruments: Arc<Instruments>,
    folder: tempfile::TempDir,
}

impl Bench {
    async fn new() -> Self {
        let sandbox = Sandbox::start(Isolation::Bubblewrap).await.unwrap();
        let folder = tempfile::tempdir().unwrap();
        let instruments =
            Arc::new(Instruments::find(None, None, &sandbox, Some(folder.path().into())));
        Self {
            camera: Browser::new(sandbox.find("chromium").unwrap(), sandbox),
            instruments,
            folder,
        }
    }

    async fn screenshot(&self, site: &Site, scale: f64) -> RgbImage {
        let visit = Visit {
            files: site,
            entry: ENTRY,
            viewport: Viewport { width: 800, height: 640, scale },
        };
        let (png, _) =
            self.camera.visit(visit, |tab| async move { tab.screenshot(0).await }).await.unwrap();
        image::load_from_memory(&png).unwrap().into_rgb8()
    }

    fn source(&self, file: &[u8], scale: Option<f64>) -> Source {
        let path = self.folder.path().join("shot");
        std::fs::write(&path, file).unwrap();
        Source::open(&path, scale).unwrap()
    }

    async fn task_of(&self, source: Source, mode: Match) -> PageVerifier {
        PageVerifier::new(source, mode, None, self.instruments.clone()).await.unwrap()
    }

    async fn task_for(&self, file: &[u8], scale: f64, mode: Match) -> PageVerifier {
        self.task_of(self.source(file, Some(scale)), mode).await
    }

    async fn task(&self, reference: &Site, mode: Match) -> PageVerifier {
        self.task_for(&encoded(&self.screenshot(reference, 1.0).await, ImageFormat::Png), 1.0, mode)
            .await
    }
}

async fn decide(task: &PageVerifier, site: &Site) -> Decision {
    task.check(site, ENTRY).await.unwrap().decision
}

/// Collects every failure of a table, so that one run shows them all.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    fn unless_accepted(&mut self, name: impl std::fmt::Debug, decision: &Decision) {
        if decision.verdict != Verdict::Accept {
            let messages: Vec<_> = decision.findings.iter().map(|it| &it.message).collect();
            self.0.push(format!("{name:?}: {:?} {messages:#?}", decision.verdict));
        }
    }

    fn unless_found(
        &mut self,
        name: impl std::fmt::Debug,
        decision: &Decision,
        kind: &str,
        words: &str,
    ) {
        if !decision.findings.iter().any(|it| it.kind == kind && it.message.contains(words)) {
            let messages: Vec<_> =
                decision.findings.iter().map(|it| format!("{}: {}", it.kind, it.message)).collect();
            self.0.push(format!("{name:?}: no {kind} with {words:?} in {messages:#?}"));
        }
    }

    /// `expected` has the kind of each finding, and words of its message.
    fn unless_all_found(&mut self, page: usize, decision: &Decision, expected: &[(&str, &str)]) {
        for (kind, words) in expected {
            self.unless_found(page, decision, kind, words);
        }
    }

    fn assert_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}
