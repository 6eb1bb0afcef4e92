//! `veri ask`.

use std::path::{Path, PathBuf};

use veri_ask::Answer;
use veri_error::Result;
use veri_models::{ModelSpec, Price, Profile};
use veri_runner::{Access, Options, Plan, Project, models, pair};

use crate::exit::Exit;
use crate::options::{ModelFlags, find_project};
use crate::terminal::say;
use crate::{Format, launch, terminal};

const EXAMPLES: &str = r#"Examples:
  veri ask "How did sales change?" reports/ --using openai/MODEL
  veri ask "How did sales change?" report.md sales.csv --candidate answer.json"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The question, in quotation marks
    question: String,
    /// PDF, DOCX, HTML, Markdown, text, CSV, spreadsheet or JSON files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check this proposed answer, and ask no model for one
    #[arg(long, value_name = "answer.json", conflicts_with_all = ["using", "background", "epochs", "max_cost"])]
    candidate: Option<PathBuf>,
    /// The most proposals that the model gets [default: 6]
    #[arg(long, value_name = "N")]
    epochs: Option<std::num::NonZeroU32>,
    /// Stop once the calls have cost this many US dollars
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
    /// A model's dollars for a million tokens of input and of output
    #[arg(long = "price", value_name = "PROVIDER/MODEL=IN,OUT", value_parser = pair::<ModelSpec, Price>)]
    prices: Vec<(ModelSpec, Price)>,
    /// Return at once, and leave the run going
    #[arg(long)]
    background: bool,
    #[command(flatten)]
    models: ModelFlags,
}

pub(crate) async fn start(arguments: Arguments, format: Format) -> Result<Exit> {
    let project = find_project()?;
    let flags = Options {
        epochs: arguments.epochs,
        max_cost: arguments.max_cost,
        prices: arguments.prices,
        ..arguments.models.options()
    };
    let plan = plan(&project, &arguments.question, &arguments.files, &flags)?;
    let Some(path) = arguments.candidate else {
        return launch::start(plan, &project, arguments.background, format).await;
    };
    crate::interruptible(async {
        let answer = check(&plan, &path).await?;
        match format {
            Format::Json => terminal::json(&answer),
            Format::Text => {
                say(&answer.text);
                answer.faults().for_each(|fault| say(format!("  - {fault}")));
                answer.advice.iter().for_each(say);
            }
        }
        Ok(answer.verdict.into())
    })
    .await
}

pub(crate) fn plan(
    project: &Project,
    question: &str,
    files: &[PathBuf],
    flags: &Options,
) -> Result<Plan> {
    files.iter().try_for_each(|path| project.check_links(path, Access::Read))?;
    let options = project.options(flags, &Options::default())?;
    Ok(Plan::new(project, veri_ask::input(question, &project.here, files)?, options))
}

/// Checks the answer in the file `candidate`.
pub(crate) async fn check(plan: &Plan, candidate: &Path) -> Result<Answer> {
    let options = Options { using: None, ..plan.settings.options.clone() };
    let judge = models::open(&options)?.named(Profile::Judge);
    veri_ask::check_candidate(&plan.input, candidate, judge.as_ref(), &terminal::notifier()).await
}
