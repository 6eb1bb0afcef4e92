//! `veri sequence watch`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use veri_error::Result;
use veri_runner::Kind;
use veri_sequence::{Feed, SequenceKind, WatchRun, WatchTimes, layout_error, step};
use veri_store::Event;

use crate::exit::Exit;
use crate::options::{OptionFlags, find_project};
use crate::progress::{Detail, Narrator};
use crate::terminal::note;
use crate::{launch, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A task file with kind = "sequence"
    task: PathBuf,
    /// How long a file must stay unchanged to count as written
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    settle: Duration,
    /// End when no file has changed for this long [default: go on until Ctrl-C]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    idle: Option<Duration>,
    #[command(flatten)]
    options: OptionFlags,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|it: f32| Duration::try_from_secs_f32(it).ok());
    duration.filter(|it| it.as_secs() <= u64::from(u32::MAX)).ok_or("it is not a number of seconds")
}

pub(crate) async fn start(Arguments { task, settle, idle, options }: Arguments) -> Result<Exit> {
    let project = find_project()?;
    let watch =
        WatchRun::prepare(&project, &task, &options.to_options()?, WatchTimes { settle, idle })
            .await?;
    let mut ctrl_c = launch::listen_for_ctrl_c()?;
    let (recorder, prepared) = watch.queue(&project)?;
    let run = recorder.run();
    let (mut narrator, mut feed) = (Narrator::new(run, Detail::Brief), Feed::new(run)?);
    recorder.events().iter().take(1).for_each(|queued| drop(narrator.tell(queued)));
    recorder.observe(move |entry| match &entry.event {
        Event::Step { name, data, .. } if name == step::FRAME => {
            feed.lines(data).iter().for_each(|line| terminal::json_line(&json!(line)))
        }
        event => narrator.tell(event).into_iter().for_each(note),
    });
    prepared.drive(&recorder, async { ctrl_c.recv().await.unwrap_or(()) }).await?;
    layout_error(run)?.map_or(Ok(()), Err)?;
    let summary = crate::report::localised(run.summary()?);
    let account = SequenceKind.account(run, &summary)?;
    account.headline.iter().chain(&summary.reason).chain(&account.lines).for_each(note);
    note(format!("Record: veri jobs show {}", run.id()));
    Ok(summary.outcome.map_or(Exit::Infrastructure, Exit::from))
}
