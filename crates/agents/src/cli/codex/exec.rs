//! `codex exec --json`: the prompt on stdin, and events on stdout.

use veri_store::{Activity, Usage};

use super::items::Items;
use super::{failure, image_files};
use crate::AgentError;
use crate::cli::adapter::{Turn, TurnError, handshake, text};
use crate::cli::process::Process;

pub(super) async fn take_turn(turn: &Turn<'_>) -> Result<(), TurnError> {
    let mut command = turn.home.command().arg("exec").args(turn.conversation.map(|_| "resume"));
    command = command.args(["--json", "--skip-git-repo-check"]);
    if let Some(schema) = super::output_schema(turn) {
        command =
            command.arg("--output-schema").arg(turn.home.write("schema.json", schema.to_string())?);
    }
    command = command.args(image_files(turn)?.into_iter().map(|file| format!("--image={file}")));
    let mut process = Process::spawn(command.arg("--").args(turn.conversation).arg("-"))?;
    process.send(turn.text()).await;
    process.close_input();
    handshake(start(&mut process, turn)).await?;

    let mut items = Items::new(turn);
    loop {
        let event = process.receive().await?;
        match text(&event["type"]) {
            "turn.started" => {}
            "item.started" => items.started(&event["item"])?,
            "item.completed" => items.completed(&event["item"])?,
            // It is retrying. A final error comes again as `turn.failed`.
            "error" => turn.journal.notice(text(&event["message"]))?,
            "turn.failed" => return Err(failure(&event["error"])),
            "turn.completed" => {
                // These are the whole conversation's totals.
                let before = turn.used;
                let total = |name: &str| event["usage"][name].as_u64().unwrap_or(0);
                turn.journal.record(Activity::Usage(Usage {
                    input_tokens: total("input_tokens").saturating_sub(before.input_tokens),
                    output_tokens: total("output_tokens").saturating_sub(before.output_tokens),
                    cost_usd: None,
                }))?;
                process.stop().await;
                return Ok(items.conclude()?);
            }
            _ => turn.journal.keep(event)?,
        }
    }
}

async fn start(process: &mut Process, turn: &Turn<'_>) -> Result<(), TurnError> {
    loop {
        match process.receive().await {
            Ok(event) if event["type"] == "thread.started" => {
                turn.journal.conversation(text(&event["thread_id"]), turn.spec.model.as_deref())?;
                return Ok(turn.await_tools().await?);
            }
            Ok(event) => turn.journal.keep(event)?,
            Err(AgentError::Failed(why)) if why.contains("thread/resume") => {
                return Err(TurnError::Lost(why));
            }
            Err(error) => return Err(error.into()),
        }
    }
}
