//! `veri doctor`: tries each part that a run needs, and says how to get those that do not work.

mod calls;
mod fix;
mod remedies;

use serde::Serialize;
use veri_error::phrase::word;
use veri_error::{Error, Result};
use veri_page::Instruments;
use veri_runner::{Options, agent, bare_sandbox, models, writable};
use veri_sandbox::{Isolation, Sandbox};

use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal::{BAD, GOOD, say, say_with};
use crate::{Format, terminal};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veri doctor\n  veri doctor --fix --job code\n  veri doctor --using claude\n  veri doctor --using openai/MODEL --effort low"
)]
pub(crate) struct Arguments {
    /// Install what is missing, after showing the commands and asking
    #[arg(long)]
    fix: bool,
    /// With --fix, ask nothing
    #[arg(long, short, requires = "fix")]
    yes: bool,
    /// Look only at what this job needs [default: every job]
    #[arg(long, value_enum)]
    job: Option<Job>,
    /// Make a few tiny calls of this model, which cost about a cent: PROVIDER/MODEL, claude or codex
    #[arg(long, value_name = "MODEL")]
    using: Option<String>,
    /// How hard the model thinks in those calls, such as low, medium or high
    #[arg(long, value_name = "LEVEL", requires = "using")]
    effort: Option<String>,
    /// Try everything without isolation
    #[arg(long, num_args = 0, default_missing_value = "true")]
    no_sandbox: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Job {
    /// The sandbox, which is all that the wiki needs too
    Code,
    /// The sandbox, a browser and OCR
    Page,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// What was found, or what is wrong.
    detail: String,
    help: Option<String>,
}

impl Check {
    fn new(name: &'static str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self { name, ok: true, detail, help: None },
            Err(Error { message, help, .. }) => Self { name, ok: false, detail: message, help },
        }
    }

    fn print(&self, format: Format) {
        let Self { name, ok, detail, help } = self;
        if format != Format::Json {
            let (style, label) = if *ok { (GOOD, "ok     ") } else { (BAD, "FAILED ") };
            say_with(style, label, format!("{name:8} {detail}"));
            help.iter().for_each(|help| say(format!("{:16}help: {help}", "")));
        }
    }
}

pub(crate) async fn examine(arguments: Arguments, format: Format) -> Result<Exit> {
    let project = find_project()?;
    let Arguments { fix, yes, job, using, effort, no_sandbox } = arguments;
    using.as_deref().map(agent::check_name).transpose()?;
    let flags = Options { using, effort, no_sandbox, ..Options::default() };
    let options = project.options(&flags, &Options::default())?;
    let shows_pages = job != Some(Job::Code);
    if fix {
        fix::install_missing(&options, shows_pages, yes).await?;
    }
    let root = project.store.root();
    let store = writable(root).map(|()| root.display().to_string()).map_err(|cause| {
        Error::infrastructure(cause).help("set VERI_STORE to a folder that you can write")
    });
    let sandbox = bare_sandbox(&options).await;
    // They are shown nothing but a blank page, so they can be tried even without isolation.
    let usable = match &sandbox {
        Ok(sandbox) => sandbox.clone(),
        Err(_) => Sandbox::start(Isolation::None).await?,
    };
    let page: veri_page::Settings = options.group()?;
    let instruments = page.instruments(&usable, None);
    let mut checks = vec![Check::new("sandbox", sandbox.map(|sandbox| word(sandbox.isolation())))];
    if shows_pages {
        checks.push(Check::new("browser", instruments.chromium_version().await));
        let lang = page.lang.as_deref().unwrap_or("eng");
        checks.push(Check::new("ocr", ocr(&instruments, lang).await));
    }
    let lacks_program = checks.iter().any(|check| !check.ok);
    checks.push(Check::new("store", store));
    checks.push(Check::new("agent", default_agent(&options, &usable).await));

    let is_ready = checks.last().is_some_and(|agent| agent.ok);
    checks.iter().for_each(|check| check.print(format));
    if lacks_program && !fix && format == Format::Text {
        terminal::note("`veri doctor --fix` offers to install what is missing.");
    }
    let mut usage = None;
    // A model that only the settings name is not called: that would be a bill that nobody asked for.
    if flags.using.is_some() && is_ready {
        usage = calls::make(&options, format, &mut checks).await?;
    }

    let ok = checks.iter().all(|check| check.ok);
    if format == Format::Json {
        terminal::json(&serde_json::json!({"ok": ok, "checks": checks, "usage": usage}));
    }
    Ok(if ok { Exit::Success } else { Exit::Infrastructure })
}

async fn default_agent(options: &Options, sandbox: &Sandbox) -> Result<String> {
    let Some(name) = options.using.as_ref().or(options.agent_command.as_ref()) else {
        return Ok("no default is set; `veri agents` shows which are ready".into());
    };
    let sandbox = options.allow_read.iter().fold(sandbox.clone(), Sandbox::with_readable);
    let several = options.candidates(&veri_code::CodeKind)?;
    for options in several.as_deref().unwrap_or(std::slice::from_ref(options)) {
        agent::choose(options, &sandbox, &[], &models::open(options)?).await?;
    }
    Ok(name.clone())
}

async fn ocr(instruments: &Instruments, wanted: &str) -> Result<String> {
    let (version, languages) =
        (instruments.tesseract_version().await?, instruments.languages().await?);
    match wanted.split('+').find(|code| !languages.iter().any(|language| language == code)) {
        None => Ok(format!("{version}, with {}", languages.join(", "))),
        Some(code) => Err(Error::infrastructure(format!("Tesseract has no language {code:?}"))
            .help(format!("sudo apt install tesseract-ocr-{}", code.replace('_', "-")))),
    }
}
