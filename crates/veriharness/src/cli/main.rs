//! The `veri` command: arguments, progress, printing and exit codes.
//!
//! It decides nothing. It hands the options to the runner, the lab or a job's crate, and prints what
//! they return.

mod agents;
mod apply;
mod ask;
mod best_of;
mod check;
#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
mod cluster;
mod code;
mod compare;
mod completions;
mod docs;
mod doctor;
mod examples;
mod exit;
mod experiment;
mod export;
mod hook;
mod init;
mod jobs;
mod launch;
mod location;
mod mcp;
mod options;
mod page;
mod progress;
mod prompt;
mod reason;
mod report;
mod run;
mod samples;
mod sequence;
mod terminal;
mod trust;
mod view;
mod wiki;
mod worker;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use serde_json::json;
use veri_error::{Error, Result};

use crate::exit::Exit;

/// How long the end of a command waits for work that cannot be interrupted.
const SHUTDOWN: Duration = Duration::from_secs(2);

/// An agent says that it is done; the harness checks.
#[derive(Parser)]
#[command(name = "veri", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document on stdout
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

const AFTER_HELP: &str = r#"Examples:
  veri examples
  veri run shot.png --using claude
  veri run --prompt "Fix the parser" --check "pytest -q" --using codex

Exit codes: 0 accepted or done, 1 rejected, 2 bad input, 3 unknown, 4 infrastructure failure,
5 accepted but not applied, 130 cancelled"#;

#[derive(clap::Subcommand)]
enum Command {
    /// Have an agent do a task, and check its work until the gate accepts it
    Run(Box<run::Arguments>),
    /// Check once, with no agent: the working tree, or a page against a screenshot
    Check(Box<check::Arguments>),
    /// Find the project's test, lint and type commands, and write them into veri.toml
    #[command(after_help = "Example:\n  veri init")]
    Init,
    /// Show what the project's settings ask for beyond the sandbox, and allow it
    Trust(trust::Arguments),
    /// Hold an interactive Claude Code or Codex to the project's checks
    #[command(after_help = "Example:\n  veri hook install claude")]
    Hook {
        #[command(subcommand)]
        command: Option<hook::Command>,
    },
    /// Offer the verifiers as tools to an MCP client, on stdio
    #[command(after_help = "Example:\n  claude mcp add veri -- veri mcp")]
    Mcp,
    /// Score a page against a screenshot with the offline evaluator
    #[command(after_help = "Example:\n  veri score shot.png answer.html")]
    Score(page::Comparison),
    /// Run cases under several conditions, and say whether the differences are real
    Experiment(Box<experiment::Arguments>),
    /// Carry out the runs of experiments that are submitted to Temporal
    Worker(Box<worker::Arguments>),
    /// Compare conditions in a CSV file of scores
    Compare(compare::Arguments),
    /// Check the README and any other Markdown against the code
    Docs(docs::Arguments),
    /// Keep a wiki about the project that is true to its code
    Wiki(wiki::Arguments),
    /// Print the system prompt that a run would use
    Prompt(Box<prompt::Arguments>),
    /// Answer a question from files, with every claim checked
    Ask(Box<ask::Arguments>),
    /// Examine claims against structured evidence, or run a corpus of fixtures
    #[command(subcommand)]
    Reason(reason::Command),
    /// Inspect, draw, watch and score microscopy time series
    #[command(subcommand)]
    Sequence(sequence::Command),
    /// List, follow, cancel, resume, apply, replay, fork, export and prune runs
    Jobs(jobs::Arguments),
    /// Look at runs and experiments in a browser, or export them as one HTML file
    View(view::Arguments),
    /// Show which agent CLIs work here and what each supports, or set the default
    #[command(after_help = "Examples:\n  veri agents\n  veri agents use claude")]
    Agents {
        #[command(subcommand)]
        command: Option<agents::Command>,
    },
    /// Say what is missing on this machine and how to install it, and try a model
    Doctor(doctor::Arguments),
    /// Write a folder with an example of each job
    Examples(examples::Arguments),
    /// Print a script that completes veri's commands and flags in a shell
    Completions(completions::Arguments),
    /// Finishes or takes back a change to a project whose process was killed
    #[command(hide = true)]
    Recover(apply::Recovery),
    /// Checks the pages and the code that the Python package sends on stdin
    #[command(hide = true)]
    Samples(samples::Arguments),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Text,
    Json,
}

async fn dispatch(command: Command, format: Format) -> Result<Exit> {
    match command {
        Command::Run(arguments) => run::start(*arguments, format).await,
        Command::Check(check) => interruptible(check::check(*check, format)).await,
        Command::Trust(arguments) => trust::allow(arguments, format).await,
        Command::Recover(places) => apply::recover(&places),
        Command::Samples(arguments) => samples::serve(arguments).await,
        Command::Init => init::write(format),
        Command::Hook { command } => interruptible(hook::dispatch(command, format)).await,
        Command::Mcp => interruptible(mcp::serve()).await,
        Command::Score(comparison) => interruptible(page::score(comparison, format)).await,
        Command::Experiment(arguments) if arguments.needs_cluster() => {
            cluster::experiment(*arguments, format).await
        }
        Command::Experiment(arguments) => experiment::start(*arguments, format).await,
        Command::Worker(arguments) => cluster::worker(*arguments, format).await,
        Command::Compare(arguments) => compare::run(arguments, format),
        Command::Docs(arguments) => interruptible(docs::check(arguments, format)).await,
        Command::Wiki(arguments) => wiki::dispatch(arguments, format).await,
        Command::Prompt(arguments) => interruptible(prompt::print(*arguments, format)).await,
        Command::Ask(arguments) => ask::start(*arguments, format).await,
        Command::Reason(command) => interruptible(reason::dispatch(command, format)).await,
        Command::Sequence(command) => sequence::dispatch(command, format).await,
        Command::Jobs(arguments) => match arguments.location.url() {
            Some(url) => cluster::jobs(&url, arguments.command, format).await,
            None => jobs::dispatch(arguments, format).await,
        },
        Command::View(arguments) => match arguments.location.url() {
            Some(url) => cluster::view(&url, arguments, format).await,
            None => view::open(arguments.location.project()?.store, arguments, format).await,
        },
        Command::Agents { command } => interruptible(agents::dispatch(command, format)).await,
        Command::Doctor(arguments) => interruptible(doctor::examine(arguments, format)).await,
        Command::Examples(arguments) => examples::write(arguments, format),
        Command::Completions(shell) => Ok(completions::print(shell, Arguments::command(), format)),
    }
}

/// Ctrl-C drops the work, which ends its processes and removes its temporary files.
async fn interruptible(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => Err(Error::new(veri_error::ErrorKind::Cancelled, "cancelled")),
        exit = work => exit,
    }
}

fn main() -> ExitCode {
    if std::env::var_os("GITHUB_ACTIONS").is_some() {
        terminal::disarm_workflow_commands();
    }
    let given = wiki::unaliased(std::env::args_os().collect());
    let arguments = Arguments::try_parse_from(given).unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") {
            terminal::json(&json!({"error": {"message": error.to_string()}}));
        }
        error.exit()
    });
    if let Ok(program) = std::env::current_exe() {
        veri_checkout::set_recovery_program(program, apply::RECOVER);
    }
    veri_models::print_progress_with(terminal::model_progress);
    let format = if arguments.json { Format::Json } else { Format::Text };
    let result =
        tokio::runtime::Runtime::new().map_err(Error::infrastructure).and_then(|runtime| {
            let result = runtime.block_on(dispatch(arguments.command, format));
            runtime.shutdown_timeout(SHUTDOWN);
            result
        });
    let exit = result.unwrap_or_else(|error| {
        terminal::complain(&error);
        if format == Format::Json {
            terminal::json(&terminal::error_document(&error));
        }
        Exit::from(&error)
    });
    ExitCode::from(exit as u8)
}
