//! `veri run`.

mod in_project;

use std::path::PathBuf;

use veri_error::{Error, Result};
use veri_runner::{Options, Plan, is_task_file};

use self::in_project::InProject;
use crate::exit::Exit;
use crate::options::{OptionFlags, find_project};
use crate::{Format, launch};

const EXAMPLES: &str = r#"Examples:
  veri run shot.png --using claude
  veri run --prompt "Fix the parser" --check "pytest -q" --using codex
  veri run pricing.png --prompt "Add this page" --route /pricing --using claude
  veri run --prompt "Fix the parser" --best-of 4 --using claude --using codex
  veri run task.toml --using openai/MODEL --max-cost 2 --background"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A screenshot to rebuild as a page (PNG, JPEG or WebP), or a task file (.toml)
    #[arg(required_unless_present = "prompt")]
    task: Option<PathBuf>,
    /// What to change in this project. With a screenshot: build it in the project's front end, if it has one
    #[arg(long, value_name = "TEXT", help_heading = "Code", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The page of the project's front end that the screenshot shows [default: /]
    #[arg(long, value_name = "PATH", help_heading = "Code", requires_all = ["task", "prompt"])]
    route: Option<String>,
    /// Return at once, and leave the run going
    #[arg(long, help_heading = "Run")]
    background: bool,
    #[command(flatten)]
    options: OptionFlags,
}

pub(crate) async fn start(arguments: Arguments, format: Format) -> Result<Exit> {
    let project = find_project()?;
    let mut flags = arguments.options.to_options()?;
    let design = match (&arguments.task, &arguments.prompt) {
        (Some(path), Some(_)) if !is_task_file(path) => {
            InProject::find(&project, path, arguments.route.as_deref(), &mut flags)?
        }
        _ => None,
    };
    if design.is_none() && arguments.route.is_some() {
        return Err(Error::bad_input("--route needs a screenshot, and a project with a front end")
            .help("declare the front end in veri.toml, as a verifier of the kind \"page\""));
    }
    let (input, file_options) = match (&arguments.task, arguments.prompt, &design) {
        (_, Some(prompt), Some(design)) => (design.input(&prompt)?, Options::default()),
        (Some(path), None, _) => project.read_task(path)?,
        (Some(path), Some(prompt), None) => {
            let (input, options) = project.read_task(path)?;
            (input.kind.with_prompt(input, &prompt)?, options)
        }
        (None, prompt, _) => (veri_code::input(prompt.unwrap_or_default())?, Options::default()),
    };
    // Other jobs' checks run in a workspace of their own, and not in the project.
    if input.kind.takes_project_verifiers() {
        let code = flags.group::<veri_code::Settings>()?.relative_to_root(&project);
        flags = flags.with_group(&code)?;
    }
    let flags = flags.for_kind(input.kind, None, project.registry)?;
    let mut options = project.options_for(input.kind, &flags, &file_options)?;
    let code: veri_code::Settings = options.group()?;
    if input.kind.name() == "code"
        && input.project.is_none()
        && code.checks.is_empty()
        && options.verifier.is_empty()
    {
        let checks = match veri_code::installed_checks(&project, &options).await {
            // The design is a check too.
            Err(error) if error.is_bad_input() && design.is_some() => Vec::new(),
            checks => checks?,
        };
        options = options.with_group(&veri_code::Settings { checks, ..code })?;
    }
    if let Some(design) = &design {
        options.verifier = design.verifiers(&options.verifier, &project)?;
    }
    launch::start(Plan::new(&project, input, options), &project, arguments.background, format).await
}
