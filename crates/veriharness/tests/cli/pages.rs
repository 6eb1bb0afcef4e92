//! A small page, its screenshot, and agents that hand in versions of it.

use std::path::Path;

use crate::project::{Project, Ran};

pub(crate) const PARAGRAPH: &str = "<p>Fresh sourdough loaves arrive every morning</p>";
pub(crate) const RIGHT: &str = "<!doctype html><body style='margin:20px;font:20px sans-serif'>\
     <h1>Harbour Bakery</h1><p>Open from seven until three</p>\
     <p>Fresh sourdough loaves arrive every morning</p></body>";

/// Hands in `wrong.html` and then `right.html`, and keeps what it was told.
pub(crate) const REPAIRS: &str = r#"cat > "told-$VERI_EPOCH"
    if [ "$VERI_EPOCH" = 1 ]; then page=wrong; else page=right; fi
    cp "$VERI_PROJECT/$page.html" answer.html"#;
pub(crate) const NEVER_REPAIRS: &str =
    r#"cp "$VERI_PROJECT/wrong.html" answer.html; echo "<!-- $VERI_EPOCH -->" >> answer.html"#;
pub(crate) const IS_RIGHT: &str = r#"cp "$VERI_PROJECT/right.html" answer.html"#;

impl Project {
    /// A project with `right.html`, its screenshot `shot.png`, and `wrong.html`, which lacks a paragraph.
    pub(crate) fn with_page() -> Self {
        let project = Self::new();
        project.write("wrong.html", RIGHT.replace(PARAGRAPH, ""));
        project.screenshot(&project.write("right.html", RIGHT), 520, 400);
        project
    }

    /// A project with a `shot.png` that is quick to make, for runs that never look at it.
    pub(crate) fn with_picture() -> Self {
        let project = Self::new();
        let pixels = image::RgbImage::from_fn(320, 200, |x, y| [x as u8, y as u8, 128].into());
        pixels.save(project.path("shot.png")).unwrap();
        project
    }

    pub(crate) fn browser(&self) -> String {
        let names = std::env::var("VERI_CHROMIUM").into_iter();
        let mut names = names.chain(["chromium", "google-chrome"].map(String::from));
        let works = |name: &String| self.program(name).arg("--version").output().is_ok();
        names.find(works).expect("Chromium is installed")
    }

    /// Makes `shot.png` with the browser's own command line, not through the code under test.
    pub(crate) fn screenshot(&self, page: &Path, width: u32, height: u32) {
        let mut browser = self.program(&self.browser());
        browser.args(["--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run"]);
        browser.args(["--disable-background-networking", "--disable-component-update"]);
        browser.arg("--host-resolver-rules=MAP * ~NOTFOUND");
        browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        browser.arg(format!("--window-size={width},{height}"));
        browser.arg(format!("--screenshot={}", self.path("shot.png").display()));
        Ran::of(browser.arg(page)).exits(0);
    }
}
