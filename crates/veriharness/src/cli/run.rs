//! `veri run`.

use std::path::PathBuf;

use crate::launch::Plan;
use crate::options::Options;
use crate::problem::{Exit, Result};
use crate::project::Project;
use crate::{Format, tasks};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A screenshot to rebuild as a page (PNG, JPEG or WebP), or a task file (.toml)
    task: PathBuf,
    /// Return at once, and leave the run going
    #[arg(long, help_heading = "Run")]
    background: bool,
    #[command(flatten)]
    options: Options,
}

pub(crate) async fn start(arguments: Arguments, format: Format) -> Result<Exit> {
    let project = Project::find()?;
    let (input, file_options) = tasks::read(&arguments.task)?;
    let options = project.options(&arguments.options, &file_options)?;
    Plan::new(&project, input, options).start(&project, arguments.background, format).await
}
