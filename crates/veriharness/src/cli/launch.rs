//! Carries a run out in this process or in the background, and prints how it ended.

use tokio::signal::unix::{Signal, SignalKind, signal};
use veri_error::{Error, Result};
use veri_runner::background::Detached;
use veri_runner::{BestOf, Launch, Plan, Prepared, Project, background};
use veri_store::{Recorder, Run};

use crate::exit::Exit;
use crate::progress::{Detail, Narrator};
use crate::terminal::{note, warn};
use crate::{Format, best_of, report};

/// The hidden command that a background child runs.
const ADOPT: [&str; 2] = ["jobs", "adopt"];

/// From now on, Ctrl-C goes to the returned stream and no longer ends the process.
pub(crate) fn listen_for_ctrl_c() -> Result<Signal> {
    signal(SignalKind::interrupt()).map_err(Error::infrastructure)
}

pub(crate) async fn start(
    plan: Plan,
    project: &Project,
    detach: bool,
    format: Format,
) -> Result<Exit> {
    let (run, exit) = match plan.settings.options.candidates(plan.input.kind)? {
        Some(_) if detach => {
            return Err(Error::bad_input("--background cannot honour best_of")
                .help("leave --background out, or pass --best-of 1"));
        }
        Some(each) => {
            let run = best_of::carry_out(BestOf::start(plan, each, project).await?).await?;
            let exit = report::run(&run, run.summary()?, format);
            (run, exit)
        }
        None => {
            let launch = plan.start(project).await?;
            let run = match &launch {
                Launch::Ready(recorder, _) => recorder.run().clone(),
                Launch::Ended(run, _) => run.clone(),
            };
            (run, carry_out(launch, detach, format).await?)
        }
    };
    if exit == Exit::Unknown && format == Format::Text && !detach {
        return crate::apply::offer(project, &run).await;
    }
    Ok(exit)
}

pub(crate) async fn resume(
    project: &Project,
    run: Run,
    detach: bool,
    format: Format,
) -> Result<Exit> {
    let launch = veri_runner::resume(project, run).await?;
    if let Launch::Ended(run, _) = &launch {
        let id = run.id();
        note(format!("Run {id} has ended. `veri jobs fork {id}` starts a new one from it."));
    }
    carry_out(launch, detach, format).await
}

pub(crate) async fn carry_out(launch: Launch, detach: bool, format: Format) -> Result<Exit> {
    match launch {
        Launch::Ended(run, summary) => Ok(report::run(&run, *summary, format)),
        Launch::Ready(recorder, prepared) if detach => in_background(recorder, *prepared, format),
        Launch::Ready(recorder, prepared) => in_foreground(recorder, *prepared, format).await,
    }
}

fn in_background(recorder: Recorder, prepared: Prepared, format: Format) -> Result<Exit> {
    let run = recorder.run().clone();
    Ok(match background::detach(recorder, prepared, &ADOPT)? {
        Detached::Started(summary) => {
            report::run(&run, summary, format);
            Exit::Success
        }
        Detached::Failed(summary) => report::run(&run, summary, format),
    })
}

/// With progress on stderr.
async fn in_foreground(recorder: Recorder, prepared: Prepared, format: Format) -> Result<Exit> {
    // Any other signal, such as a reboot sends, leaves the run stale, so that it can be resumed.
    let mut ctrl_c = listen_for_ctrl_c()?;
    let mut narrator = Narrator::new(recorder.run(), Detail::Brief);
    recorder.events().iter().flat_map(|event| narrator.tell(event)).for_each(note);
    recorder.observe(move |entry| narrator.tell(&entry.event).into_iter().for_each(note));
    warn_if_unconfined(&prepared);
    let summary = prepared.run(&recorder, async { ctrl_c.recv().await.unwrap_or(()) }).await?;
    Ok(report::run(recorder.run(), summary, format))
}

pub(crate) fn warn_if_unconfined(prepared: &Prepared) {
    if prepared.is_unconfined() {
        warn("there is no sandbox: the agent can read and change all that you can");
    }
}
