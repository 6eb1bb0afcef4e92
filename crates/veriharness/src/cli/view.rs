//! `veri view`: the store in a browser, or in one HTML file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, io};

use serde_json::{Value, json};
use veri_error::phrase::{count, nearby};
use veri_error::{Error, Result};
use veri_lab::Overview;
use veri_runner::{Access, CHECK};
use veri_store::{Run, Store, StoreError, Summary};
use veri_view::{Exported, Overwrite, Presentation, Presenter, Server, Subject, Viewer};
use veriharness::registry::REGISTRY;

use crate::exit::Exit;
use crate::location::Location;
use crate::options::find_project;
use crate::terminal::{note, say, warn};
use crate::{Format, launch, terminal};

const EXAMPLES: &str = "Examples:
  veri view
  veri view 3f9a --port 8080 --no-open
  veri view 3f9a --export report.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A run's id, or enough of its start or its end; or an experiment's id [default: the store]
    id: Option<String>,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Print the address, and start no browser
    #[arg(long)]
    no_open: bool,
    /// Write one file that opens with no server or network, and exit
    #[arg(long, value_name = "report.html", conflicts_with = "port")]
    export: Option<PathBuf>,
    /// Let --export replace a file that is not an earlier export
    #[arg(long, requires = "export")]
    force: bool,
    #[command(flatten)]
    pub(crate) location: Location,
}

pub(crate) async fn open(store: Store, arguments: Arguments, format: Format) -> Result<Exit> {
    let subject = arguments.id.as_deref().map_or(Ok(Subject::Store), |id| find(&store, id))?;
    let viewer = Viewer { store, presenter: Presenter { run: present, step: narrate } };
    match &arguments.export {
        Some(path) => {
            let overwrite =
                if arguments.force { Overwrite::AnyFile } else { Overwrite::EarlierExport };
            export(&viewer, &subject, path, overwrite, format)
        }
        None => serve(viewer, &subject, &arguments, format).await,
    }
}

fn name(store: &Store) -> String {
    store.origin().map_or_else(|| nearby(store.root()).display().to_string(), String::from)
}

fn find(store: &Store, id: &str) -> Result<Subject> {
    if let Some(experiment) = Overview::all(store)?.into_iter().find(|it| it.id == id) {
        return Ok(Subject::Experiment(experiment));
    }
    match store.run(id) {
        Err(StoreError::UnknownRun { .. }) => {
            let message = format!("no run or experiment {id:?} in {}", name(store));
            Err(Error::bad_input(message).help("`veri view` lists them"))
        }
        run => Ok(Subject::Run(run?.id().clone())),
    }
}

/// A kind from a later version, or from a program that uses the library, has only its attempts.
fn present(run: &Run, summary: &Summary) -> Result<Presentation, String> {
    let apply = apply_command(run, summary);
    let Some(kind) = REGISTRY.kind(&summary.kind) else {
        return Ok(Presentation { apply, ..Presentation::default() });
    };
    let exhibits = kind.exhibits(run).map_err(|error| error.message)?;
    let account = kind.account(run, summary).map_err(|error| error.message)?;
    let account = account.headline.into_iter().chain(account.lines).collect();
    Ok(Presentation { account, exhibits, apply })
}

/// A check's snapshot is the user's own folder, and only workers change a bucket's runs.
fn apply_command(run: &Run, summary: &Summary) -> Option<Vec<String>> {
    let store = run.store();
    if !summary.changes_project || summary.kind == CHECK || store.origin().is_some() {
        return None;
    }
    let mut words = Vec::from(["veri", "jobs", "apply", run.id().as_str()].map(String::from));
    if !store.root().ends_with(".veri") {
        words.extend(["--store".into(), store.root().display().to_string()]);
    }
    Some(words)
}

fn narrate(kind: &str, name: &str, data: &Value) -> Vec<String> {
    REGISTRY.kind(kind).map(|kind| kind.narrate(name, data)).unwrap_or_default()
}

async fn serve(
    viewer: Viewer,
    subject: &Subject,
    arguments: &Arguments,
    format: Format,
) -> Result<Exit> {
    let (root, port) = (name(&viewer.store), arguments.port.unwrap_or(0));
    let server = Server::bind(viewer, port).await.map_err(|error| {
        Error::bad_input(format!("cannot listen on port {port}: {error}"))
            .help("leave out --port, and a free one is used")
    })?;
    // Listening starts here, so that a Ctrl-C right after the address is already a clean end.
    let mut interrupt = launch::listen_for_ctrl_c()?;
    let address = server.address(subject);
    match format {
        Format::Json => terminal::json_line(&json!({"address": address})),
        Format::Text => say(&address),
    }
    note(format!("Showing {root} to whoever has that address. Ctrl-C stops."));
    if !arguments.no_open && io::stdout().is_terminal() {
        start_browser(&address);
    }
    tokio::select! {
        _ = interrupt.recv() => {}
        served = server.serve() => served.map_err(Error::infrastructure)?,
    }
    Ok(Exit::Success)
}

/// The address has been printed, so a browser that does not start is no failure.
fn start_browser(address: &str) {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty());
    let usual = if cfg!(target_os = "macos") {
        Some("open")
    } else {
        // With no display, xdg-open would put a text browser on this terminal.
        set("DISPLAY").or_else(|| set("WAYLAND_DISPLAY")).map(|_| "xdg-open")
    };
    let Some(program) = set("BROWSER").or(usual.map(Into::into)) else { return };
    let mut browser = tokio::process::Command::new(&program);
    // In a group of its own, the browser outlives a Ctrl-C.
    browser.arg(address).process_group(0);
    if let Err(error) =
        browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    {
        warn(format!("cannot start {}: {error}; open the address yourself", program.display()));
    }
}

fn export(
    viewer: &Viewer,
    subject: &Subject,
    path: &Path,
    overwrite: Overwrite,
    format: Format,
) -> Result<Exit> {
    let project = find_project()?;
    project.check_links(path, Access::Write)?;
    let secrets = project.secrets()?;
    viewer.store.with_secrets(|known| known.extend(&secrets));
    let Exported { runs, experiments, bytes, left_out, replaced } =
        viewer.export(subject, path, overwrite)?;
    if left_out > 0 {
        warn(format!("the file has no room for {}", count(left_out, "picture")));
    }
    match format {
        Format::Json => terminal::json(&json!({
            "path": path.to_string_lossy(), "runs": runs, "experiments": experiments,
            "bytes": bytes, "pictures_left_out": left_out, "replaced": replaced,
        })),
        Format::Text => say(format!(
            "{} {}: {}, {}, {} kB.",
            if replaced { "Replaced" } else { "Wrote" },
            path.display(),
            count(runs, "run"),
            count(experiments, "experiment"),
            bytes.div_ceil(1000)
        )),
    }
    Ok(Exit::Success)
}
