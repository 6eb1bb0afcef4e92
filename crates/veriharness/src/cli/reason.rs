//! `veri reason`: examine one candidate, or a corpus of fixtures.

use std::num::NonZeroU16;
use std::path::PathBuf;

use serde_json::json;
use veri_error::phrase::count;
use veri_error::{Error, Result};
use veri_kernel::Verdict;
use veri_models::{ModelSpec, Profile};
use veri_reason::eval::{Corpus, Live, Rate, Report, evaluate};
use veri_reason::resolution::Proposer;
use veri_reason::{Settings, TrustedCommand, remarks};
use veri_runner::{Access, Assignment, Options, models, pair, switch};

use crate::exit::Exit;
use crate::options::{ModelFlags, find_project};
use crate::terminal::{BAD, GOOD, UNSURE, say, say_with};
use crate::{Format, terminal};

#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  veri reason verify --input input.json --candidate candidate.json"
)]
pub(crate) enum Command {
    /// Examine a candidate's claims against an input's evidence
    #[command(
        after_help = "Example:\n  veri reason verify --input input.json --candidate candidate.json"
    )]
    Verify(Verify),
    /// Run a folder of fixtures
    #[command(
        after_help = "Examples:\n  veri reason eval fixtures/\n  veri reason eval fixtures/ --trials 5 --using openai/MODEL"
    )]
    Eval(Eval),
    /// Write the manifest that pins a folder of fixtures
    #[command(after_help = "Example:\n  veri reason pin fixtures/ 1.0")]
    Pin {
        /// The fixtures; corpus.json is written here
        folder: PathBuf,
        /// Your name for this state of them
        version: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The task, its evidence and its requirements (JSON)
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The claims and inferences (JSON)
    #[arg(long, value_name = "FILE")]
    candidate: PathBuf,
    /// A shell command that you trust. It gets VERI_KEY and VERI_VALUE, and prints supported,
    /// contradicted or unknown
    #[arg(long, value_name = "CMD")]
    verifier: Option<String>,
    /// Add a layer of policy (TOML)
    #[arg(long = "layer", value_name = "FILE")]
    layers: Vec<PathBuf>,
    /// Name an advisory judge
    #[arg(long = "profile", value_name = "judge=PROVIDER/MODEL", value_parser = pair::<Profile, ModelSpec>)]
    profiles: Vec<Assignment>,
    #[command(flatten)]
    gate: JudgeGate,
    /// Run the verifier without isolation
    #[arg(long, num_args = 0, default_missing_value = "true")]
    no_sandbox: Option<bool>,
}

#[derive(clap::Args)]
pub(crate) struct Eval {
    /// JSON files, in a folder for each suite
    folder: PathBuf,
    /// Repeat the cases that expect a verdict, with a new candidate from --using each time
    #[arg(long, value_name = "N")]
    trials: Option<NonZeroU16>,
    #[command(flatten)]
    models: ModelFlags,
    #[command(flatten)]
    gate: JudgeGate,
}

#[derive(clap::Args)]
struct JudgeGate {
    /// Make the judge abstain when a precondition is missing [default: on]
    #[arg(long, value_name = "on|off", value_parser = switch(), hide_possible_values = true)]
    judge_gate: Option<bool>,
}

pub(crate) async fn dispatch(command: Command, format: Format) -> Result<Exit> {
    match command {
        Command::Verify(arguments) => verify(arguments, format).await,
        Command::Eval(arguments) => eval(arguments, format).await,
        Command::Pin { folder, version } => {
            find_project()?.check_links(&folder.join("corpus.json"), Access::Write)?;
            let manifest = Corpus::find(&folder)?.pin(&folder, &version)?;
            match format {
                Format::Json => terminal::json(&manifest),
                Format::Text => say(format!(
                    "Pinned {} as version {version}.",
                    count(manifest.cases.len(), "case")
                )),
            }
            Ok(Exit::Success)
        }
    }
}

async fn verify(arguments: Verify, format: Format) -> Result<Exit> {
    let Verify { input, candidate, verifier, layers, profiles, gate, no_sandbox } = arguments;
    let project = find_project()?;
    [&input, &candidate].iter().try_for_each(|path| project.check_links(path, Access::Read))?;
    let flags = Options { profiles, no_sandbox, ..Options::default() }
        .with_group(&Settings { layers, judge_gate: gate.judge_gate })?;
    let options = Options { using: None, ..project.options(&flags, &Options::default())? };
    let profiles = models::open(&options)?;
    let verifier = verifier.as_ref().map(|script| TrustedCommand { script, folder: &project.here });
    let context = project.context(&options, &profiles);
    let (examination, advice) = veri_reason::verify(&input, &candidate, verifier, context).await?;
    if format == Format::Json {
        let mut document = json!(examination);
        document["advice"] = json!(advice);
        terminal::json(&document);
        return Ok(examination.verdict.into());
    }
    let (style, headline) = match examination.verdict {
        Verdict::Accept => (GOOD, "Accepted. "),
        Verdict::Reject => (BAD, "Rejected. "),
        Verdict::Unknown => (UNSURE, "Unknown. "),
    };
    say_with(style, headline, &examination.answer.text);
    let states = examination.artifact.claims.iter().map(|it| format!("{} {}", it.id, it.state));
    say(format!("Claims: {}", states.collect::<Vec<_>>().join(", ")));
    remarks(&examination, &advice, false).into_iter().for_each(say);
    Ok(examination.verdict.into())
}

async fn eval(arguments: Eval, format: Format) -> Result<Exit> {
    // Flags alone: a model in the settings must not turn a check of fixtures into a bill.
    let options = arguments.models.options();
    let profiles = models::open(&options)?;
    if options.using.is_some() && profiles.agent().is_none() {
        return Err(Error::bad_input(
            "--using takes a model API here, such as openai/MODEL, or claude or codex",
        ));
    }
    let live = Live {
        proposer: profiles.agent().cloned().map(Proposer),
        trials: arguments.trials.map(|it| it.get().into()),
        judge: profiles.named(Profile::Judge),
        gate: Settings { judge_gate: arguments.gate.judge_gate, ..Settings::default() }.gate(),
    };
    let report = evaluate(&Corpus::find(&arguments.folder)?, &live).await?;
    match format {
        Format::Json => terminal::json(&report),
        Format::Text => describe(&report),
    }
    Ok(match &report.trials {
        _ if report.suites.iter().any(|it| it.passed < it.cases) => Exit::Rejected,
        Some(trials) if trials.complete < trials.requested => Exit::Unknown,
        _ => Exit::Success,
    })
}

fn describe(report: &Report) {
    let rate = |it: &Rate| {
        let interval = it.interval.map(|[low, high]| format!(" (95%: {low:.2} to {high:.2})"));
        format!("{}/{}{}", it.count, it.of, interval.unwrap_or_default())
    };
    let ratio = |it: Option<f64>| it.map_or("none".into(), |it| format!("{it:.3}"));
    for suite in report.suites.iter().chain(&report.strata) {
        say(format!("{:<26}{}/{}", suite.name, suite.passed, suite.cases));
    }
    for (case, faults) in report.suites.iter().flat_map(|it| &it.failures) {
        say_with(BAD, case, format!(": {}", faults.join("; ")));
    }
    let same = &report.metamorphic;
    say(format!(
        "\nOf {} transforms, {} kept the verdict, {} the statuses, {} the hard findings and {} the soft.",
        same.transforms, same.verdict, same.statuses, same.hard_findings, same.soft_findings
    ));
    if let Some(it) = &report.resolution {
        let [recovered, unsafe_answers, covered] =
            [&it.recovery, &it.unsafe_answers, &it.claim_coverage].map(rate);
        say(format!("Resolution: recovered {recovered}, unsafe answers {unsafe_answers},"));
        say(format!(
            "  claims covered {covered}, exhausted {}; {} attempts, {} tokens, {} ms.",
            it.exhausted, it.cost.attempts, it.cost.added_tokens, it.cost.elapsed_ms
        ));
    }
    if let Some(it) = &report.calibration {
        say(format!(
            "Judges: {}/{} pairs agree, alpha {}.",
            it.agreeing_pairs,
            it.pairs,
            ratio(it.krippendorff_alpha)
        ));
        for it in &it.judges {
            let (precision, recall) = (ratio(it.precision), ratio(it.recall));
            say(format!(
                "  {}: precision {precision}, recall {recall}, decided {}/{}",
                it.judge, it.decided, it.cases
            ));
        }
    }
    if let Some(it) = &report.trials {
        say(format!(
            "Trials: {}/{} complete; all correct in {}.",
            it.complete,
            it.requested,
            rate(&it.all_correct)
        ));
        it.failures.iter().for_each(|why| say(format!("  not complete: {why}")));
        for (case, it) in it.cases.iter().filter(|(_, it)| it.correct.count < it.correct.of) {
            say(format!(
                "  {case}: correct {}, unsafe accepts {}",
                rate(&it.correct),
                rate(&it.unsafe_accepts)
            ));
        }
    }
    say(format!("Corpus: {}, {:.12}", report.version, report.score_compatibility_id));
}
