//! `veri experiment`: cases × conditions × trials.

mod configuration;
mod file;
mod identity;
mod plan;
mod runner;
mod ticker;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use veri_lab::{Experiment, Limits, Pin, RESULTS};

use self::file::Outline;
use self::plan::Matrix;
use self::runner::Lab;
use crate::Format;
use crate::compare::{Layout, Threshold, print};
use crate::options::Options;
use crate::problem::{Exit, Problem, Result};
use crate::project::Project;
use crate::terminal::{self, count, nearby, note, say, warn};

/// Cells at once by default. An agent's run may hold a browser or a build, and a call holds nothing.
const RUNS_AT_ONCE: usize = 4;
const CALLS_AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[command(mut_arg("max_cost", |it| it.help("Stop the whole experiment once it has cost this many US dollars")))]
#[command(mut_arg("out", |it| it.hide(true)))]
pub(crate) struct Arguments {
    /// An experiment's file, or one task file. The same command run again resumes
    file: PathBuf,
    /// Check the input and say what would run, without running it
    #[arg(long)]
    dry_run: bool,
    /// How often each case runs under each condition [default: 3]
    #[arg(long, value_name = "N")]
    trials: Option<NonZeroU32>,
    /// How many run at once [default: 4, or 16 if all cases are prompts]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU32>,
    /// Write the baseline's scores to baseline.lock, for later experiments to be compared with
    #[arg(long, conflicts_with = "dry_run")]
    pin: bool,
    #[command(flatten)]
    threshold: Threshold,
    /// How to print the report; csv prints every result
    #[arg(
        long,
        value_enum,
        default_value = "text",
        conflicts_with = "json",
        help_heading = "Output"
    )]
    format: Layout,
    #[command(flatten)]
    options: Options,
}

pub(crate) async fn start(arguments: Arguments, format: Format) -> Result<Exit> {
    let project = Project::find()?;
    let mut outline = Outline::read(&arguments.file, &arguments.options)?;
    outline.trials = arguments.trials.or(outline.trials);
    outline.concurrency = arguments.concurrency.or(outline.concurrency);
    let (path, pin) = (outline.file.path().to_owned(), Pin::beside(outline.file.path())?);
    let git = configuration::Git::ask(outline.file.folder());
    let (matrix, design) =
        Matrix::new(&project, &outline, &arguments.options, pin.as_ref()).await?;
    if arguments.threshold.is_set() && design.conditions() == 1 && pin.is_none() {
        return Err(Problem::bad_input("--max-regression has nothing to compare with")
            .help("add [factors], or run once with --pin"));
    }
    let model_change = pin.as_ref().and_then(|pin| pin.model_change(&design.models));
    let open = if arguments.dry_run { Experiment::look } else { Experiment::open };
    let experiment =
        open(&project.store, &outline.id(&project), design, &|cell| matrix.keys(cell))?;
    model_change.iter().for_each(warn);
    if arguments.dry_run {
        return Ok(rehearse(&experiment, format));
    }

    let has_runs = matrix.has_runs();
    let concurrency =
        outline.concurrency().unwrap_or(if has_runs { RUNS_AT_ONCE } else { CALLS_AT_ONCE });
    // Scoring a run keeps a core busy for most of its time, and waits for a judge for the rest.
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let evaluators = if has_runs { concurrency.min(2 * cores()) } else { concurrency };
    let limits =
        Limits { concurrency, evaluators, cost: outline.max_cost.or(matrix.prompts_limit()) };
    let mut ctrl_c = signal(SignalKind::interrupt()).map_err(Problem::infrastructure)?;
    let (experiment, unread) = (Arc::new(experiment), matrix.unread_factors());
    let sources = matrix.sources.clone();
    let lab = Arc::new(Lab::new(matrix, project.store.clone(), git));
    let work = experiment.run(lab, limits, async { ctrl_c.recv().await.unwrap_or(()) });
    ticker::follow(&experiment, work).await?;

    let mut report = experiment.report(pin.as_ref());
    for name in unread {
        report.warn(
            "factor_unused",
            format!("prompt tasks do not read {name}, so any effect of it there is chance"),
        );
    }
    for (kind, message) in configuration::doubts(&report, &sources) {
        report.warn(kind, message);
    }
    arguments.threshold.apply(&mut report);
    experiment.publish(&report)?;
    if arguments.pin {
        match Pin::of(&experiment).filter(|_| report.is_fit_to_pin()) {
            Some(pin) => {
                pin.save_beside(&path).map(|()| note("Pinned the baseline in baseline.lock."))?
            }
            None => warn(
                "nothing was pinned: that takes a valid, wholly scored baseline and no regression",
            ),
        }
    }
    let exit = print(&report, arguments.format, format, Some(&experiment));
    note(format!("Every result: {}", nearby(&experiment.folder().join(RESULTS)).display()));
    Ok(exit)
}

/// Says what a run of the same command would do.
fn rehearse(experiment: &Experiment, format: Format) -> Exit {
    let design = experiment.design();
    let n = design.cases.len() * design.trials;
    let conditions = (0..design.conditions()).map(|condition| {
        let scored = design.cells_of(condition).filter(|cell| experiment.is_scored(*cell)).count();
        (condition, scored, experiment.estimate(condition))
    });
    if format == Format::Json {
        let conditions = conditions.map(|(condition, scored, estimate)| {
            let values = design.factors.iter().zip(design.levels(condition));
            let factors: serde_json::Map<_, _> =
                values.map(|(it, level)| (it.name.clone(), it.values[level].clone())).collect();
            json!({"condition": design.name(condition), "factors": factors, "n": n, "scored": scored,
                "remaining": n - scored, "estimated_cost_usd": estimate})
        });
        terminal::json(&json!({
            "id": experiment.id(), "dry_run": true, "cases": design.cases.len(), "trials": design.trials,
            "baseline": design.name(design.baseline), "conditions": conditions.collect::<Vec<_>>(),
            "comparisons": [],
        }));
        return Exit::Success;
    }
    let size = [
        (design.cases.len(), "case"),
        (design.conditions(), "condition"),
        (design.trials, "trial"),
    ];
    let size = size.map(|(number, noun)| count(number, noun)).join(" × ");
    say(format!("Experiment {}: {size} = {}", experiment.id(), design.size()));
    for (condition, scored, estimate) in conditions {
        let mark = if condition == design.baseline && design.conditions() > 1 {
            " (baseline)"
        } else {
            ""
        };
        let cost = estimate.filter(|_| scored < n).map(|cost| format!(", for about ${cost:.2}"));
        let (name, cost) = (design.name(condition), cost.unwrap_or_default());
        say(format!("  {name}{mark}: {scored} scored, {} to do{cost}", n - scored));
    }
    say("The input is good. Nothing was run.");
    Exit::Success
}
