//! What is to be done on a site.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use veri_browser::{Browser, BrowserError, EmptyPage, Site, Tab, Viewport, VisitError};
use veri_error::{Error, Result};

use crate::walker::Walker;
use crate::{Design, Step, Walk};

/// How long a step waits for what it needs, once the page is at rest.
const USUAL_WAIT: Duration = Duration::from_secs(5);
/// A laptop's window, in CSS pixels.
const USUAL_WINDOW: Viewport = Viewport { width: 1280, height: 800, scale: 1.0 };
/// Each step keeps a picture. The flows of real test suites have a few dozen.
const MOST_STEPS: usize = 200;
const MOST_WIDTHS: usize = 12;

/// That of a window, in CSS pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct Width(pub u32);

impl TryFrom<u32> for Width {
    type Error = String;

    fn try_from(pixels: u32) -> Result<Self, String> {
        match pixels {
            200..=4000 => Ok(Self(pixels)),
            _ => Err(format!("a window is from 200 to 4000 px wide, and not {pixels}")),
        }
    }
}

/// A path from a site's root, with its slash.
pub fn site_path(text: &str) -> Result<String, String> {
    let (text, plain) = (text.trim(), text.split(['?', '#']).next().unwrap_or_default());
    if plain.contains("://") || plain.starts_with("//") || plain.starts_with("localhost:") {
        return Err(format!(
            "{text:?} is a whole address. Give only the path, such as \"/about\": the harness serves the site itself"
        ));
    }
    Ok(format!("/{}", text.trim_start_matches("./").trim_start_matches('/')))
}

#[derive(Clone)]
pub struct Flow {
    /// Where it starts.
    pub path: String,
    /// The file of the picture that the first page should look like.
    pub design: Option<String>,
    pub steps: Vec<Step>,
    /// At these, no page may scroll sideways.
    pub widths: Vec<Width>,
    pub wait: Duration,
    /// Where the steps start, in place of what follows from the designs and the widths.
    pub window: Option<Viewport>,
    /// By their files.
    pub designs: BTreeMap<String, Arc<dyn Design>>,
    /// If not, a design only says how large the window is.
    pub compares_designs: bool,
}

impl Flow {
    /// It only opens a page.
    pub fn at(path: String) -> Self {
        let (steps, widths, design, window, designs) = Default::default();
        Self {
            path,
            steps,
            widths,
            wait: USUAL_WAIT,
            design,
            window,
            designs,
            compares_designs: true,
        }
    }

    pub fn new(path: String, steps: Vec<Step>, widths: Vec<Width>) -> Result<Self, String> {
        if steps.len() > MOST_STEPS || widths.len() > MOST_WIDTHS {
            return Err(format!(
                "a flow has at most {MOST_STEPS} steps and {MOST_WIDTHS} widths; split it among several verifiers"
            ));
        }
        Ok(Self { steps, widths, ..Self::at(path) })
    }

    /// Its steps by their numbers. The design of the first page has the number 0.
    pub(crate) fn numbered(&self) -> Vec<(usize, Step)> {
        let first = self.design.clone().map(|file| (0, Step::Design { file, element: None }));
        first.into_iter().chain((1..).zip(self.steps.iter().cloned())).collect()
    }

    /// The files that [`designs`](Self::designs) must have.
    pub fn design_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (_, step) in self.numbered() {
            if let Step::Design { file, .. } = step
                && !files.contains(&file)
            {
                files.push(file);
            }
        }
        files
    }

    pub fn first_window(&self) -> Viewport {
        let of_design = self.numbered().into_iter().find_map(|(_, step)| match step {
            Step::Design { file, element: None } => Some(self.designs.get(&file)?.window()),
            _ => None,
        });
        let widest = self.widths.iter().max().map(|it| Viewport { width: it.0, ..USUAL_WINDOW });
        self.window.or(of_design).or(widest).unwrap_or(USUAL_WINDOW)
    }

    /// Its steps and widths in words, for an agent's instructions.
    pub fn in_words(&self) -> String {
        let mut lines = vec![match &self.design {
            Some(design) => format!("It opens {}, and compares the page with {design}.", self.path),
            None => format!("It opens {}.", self.path),
        }];
        lines.extend((1..).zip(&self.steps).map(|(number, step)| format!("{number}. {step}")));
        if !self.widths.is_empty() {
            let widths = Vec::from_iter(self.widths.iter().map(|it| it.0.to_string())).join(", ");
            lines.push(format!(
                "\nNo page may scroll sideways in a window of these widths: {widths} px."
            ));
        }
        lines.join("\n")
    }

    /// Takes the steps in a fresh profile. What the page does wrong is in the walk, and is no error.
    pub async fn walk(&self, browser: &Browser, site: Site<'_>) -> Result<Walk> {
        let mut walk = Walk::of(self);
        let record = &mut walk;
        let act = |tab: Tab| async move {
            if let Some(error) = self.bad_selector(&tab).await? {
                return Ok(Err(error));
            }
            Walker::new(self, tab, record).walk().await
        };
        match browser.browse(site, self.first_window(), act).await {
            Ok((done, traffic)) => {
                done?;
                walk.note_blocked(traffic);
            }
            Err(VisitError::Page(fault)) => walk.break_off(&fault),
            Err(VisitError::Browser(error)) => return Err(Error::infrastructure(error)),
        }
        Ok(walk)
    }

    /// Refuses a bad selector without a site. A walk refuses it too.
    pub async fn check_selectors(&self, browser: &Browser) -> Result<()> {
        let check = |tab: Tab| async move { self.bad_selector(&tab).await };
        let (error, _) = browser
            .browse(Site::Folder(&EmptyPage), USUAL_WINDOW, check)
            .await
            .map_err(Error::infrastructure)?;
        error.map_or(Ok(()), Err)
    }

    /// The browser alone knows which selectors are valid. The tab is still empty.
    async fn bad_selector(&self, tab: &Tab) -> Result<Option<Error>, BrowserError> {
        for (number, step) in self.numbered() {
            let Some(selector) = step.target().and_then(|it| it.meant_selector()) else { continue };
            let query =
                json!({"expression": format!("void document.querySelector({})", json!(selector))});
            if tab.call("Runtime.evaluate", query).await?.get("exceptionDetails").is_some() {
                return Ok(Some(
                    Error::bad_input(format!("in step {number}, {selector:?} is no CSS selector"))
                        .help(
                            r#"correct it or, for visible text, write { text = "…" } in its place"#,
                        ),
                ));
            }
        }
        Ok(None)
    }
}
