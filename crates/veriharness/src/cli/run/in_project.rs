//! A screenshot with a prompt, in a project that has a front end: a change to that project.

use std::io::Write;
use std::path::Path;

use tempfile::NamedTempFile;
use veri_app::{SCREENSHOT, screenshot_route, verifiers_for_screenshot};
use veri_error::{Error, Result};
use veri_page::Settings;
use veri_runner::{Access, Input, Options, Project, VerifierTable};

pub(super) struct InProject {
    /// The screenshot as the agent gets it, until the run has recorded it.
    png: NamedTempFile,
    /// A sentence on it for the agent.
    request: String,
    route: String,
    page: Settings,
}

impl InProject {
    /// If the project has a front end, this takes the flags about the screenshot out of `flags`.
    pub(super) fn find(
        project: &Project,
        screenshot: &Path,
        route: Option<&str>,
        flags: &mut Options,
    ) -> Result<Option<Self>> {
        let declared = project.options(&Options::default(), &Options::default())?.verifier;
        let Some(route) = screenshot_route(&declared, &project.root, route)? else {
            return Ok(None);
        };
        project.check_links(screenshot, Access::Read)?;
        let page: Settings = flags.group()?;
        *flags = flags.clone().with_group(&Settings::default())?;
        let source = page.source(screenshot)?;
        let mut png = NamedTempFile::new().map_err(Error::infrastructure)?;
        png.write_all(source.png()).map_err(Error::infrastructure)?;
        let window = source.viewport();
        let request = format!(
            "The page at {route} must look like the picture {SCREENSHOT}, in a window of {} × {} CSS pixels. \
             Build it in this project, in the project's own way.",
            window.width, window.height
        );
        project.notifier.note(format!(
            "the screenshot is built in this project, as the page {route} (--route names another)"
        ));
        Ok(Some(Self { png, request, route, page }))
    }

    pub(super) fn input(&self, prompt: &str) -> Result<Input> {
        let title = veri_code::input(prompt.into())?.title;
        let input = veri_code::input(format!("{}\n\n{}", prompt.trim(), self.request))?;
        Ok(Input { title, ..input }.with_file(SCREENSHOT, self.png.path()))
    }

    pub(super) fn verifiers(
        &self,
        declared: &[VerifierTable],
        project: &Project,
    ) -> Result<Vec<VerifierTable>> {
        verifiers_for_screenshot(declared, &project.root, &self.route, &self.page)
    }
}
