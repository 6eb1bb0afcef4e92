//! Any program as an agent: it runs once an epoch, and its exit proposes finish.

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use veri_sandbox::{Exit, Limits, Sandbox};
use veri_store::{Activity, Ending, Event};

use crate::{Agent, AgentError, EPOCH_TIME, Epoch};

/// Enough of each stream to see what went wrong, and too little to fill a disk.
const OUTPUT_BYTES: usize = 1024 * 1024;

const LOOKUP: Limits = Limits { time: Duration::from_secs(60), output_bytes: 4096 };

/// Programs whose first argument is the script that is really meant.
const INTERPRETERS: &[&str] =
    &["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "bun", "php"];

pub struct CommandAgent {
    command: String,
    time: Duration,
}

impl CommandAgent {
    pub fn new(command: impl Into<String>) -> Self {
        Self { command: command.into(), time: EPOCH_TIME }
    }

    /// An epoch that takes longer ends with its budget spent.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self { time, ..self }
    }

    /// Refuses a command that plainly cannot start in a workspace that begins with `files`.
    pub async fn check(&self, sandbox: &Sandbox, files: &[String]) -> Result<(), AgentError> {
        if self.command.trim().is_empty() {
            return Err(AgentError::unusable(
                "the agent command is empty",
                "give --agent-command a shell command",
            ));
        }
        if let Some(program) = self.program() {
            let lookup = sandbox.command("sh").arg("-c").arg(r#"command -v -- "$0""#).arg(&program);
            if !lookup.run(b"", LOOKUP).await?.succeeded() {
                return Err(AgentError::unusable(
                    format!("the agent command starts with {program:?}, which is not on PATH"),
                    "check its spelling, install it, or give its full path",
                ));
            }
        }
        let Some(script) = self.script() else { return Ok(()) };
        let name = script.strip_prefix(".").unwrap_or(&script);
        if script.is_absolute() && script.exists()
            || files.iter().any(|file| Path::new(file) == name)
        {
            return Ok(());
        }
        Err(match script.canonicalize() {
            Ok(real) => AgentError::unusable(
                format!(
                    "the agent command runs in the run's workspace, where there is no {}",
                    script.display()
                ),
                format!("use its full path: {}", real.display()),
            ),
            Err(error) => AgentError::unusable(
                format!("the agent command names {}: {error}", script.display()),
                "give the full path of a program, or the name of one on PATH",
            ),
        })
    }

    /// The bare name that the command starts with, unless it has another way to go on without it.
    fn program(&self) -> Option<String> {
        let mut words = shlex::Shlex::new(&self.command);
        let is_name =
            |word: &String| word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let first = words.next().filter(is_name)?;
        let is_function = words.next().is_some_and(|word| word.starts_with('('));
        (!is_function && !self.command.contains("||")).then_some(first)
    }

    /// The file that the command runs, where that can be told without a shell.
    fn script(&self) -> Option<PathBuf> {
        let mut words = shlex::Shlex::new(&self.command);
        let first = words.next()?;
        let program = Path::new(&first).file_name()?.to_str()?;
        let word = if INTERPRETERS
            .contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        {
            words.next().filter(|word| !word.starts_with('-'))?
        } else {
            Some(first).filter(|word| word.contains('/'))?
        };
        (!word.contains(|c| "$`~*?[{(<>|&;=".contains(c))).then(|| word.into())
    }

    /// The user named this script, so it is shown even in a folder that is hidden.
    fn sandbox(&self, sandbox: Sandbox) -> Sandbox {
        self.script()
            .filter(|script| script.is_absolute())
            .into_iter()
            .fold(sandbox, Sandbox::with_readable)
    }

    fn ending(&self, timed_out: bool) -> Ending {
        if timed_out {
            Ending::BudgetSpent {
                reason: format!("the agent command {}", Exit::TimedOut(self.time)),
            }
        } else {
            Ending::Finish
        }
    }
}

#[async_trait]
impl Agent for CommandAgent {
    fn describe(&self) -> Value {
        json!({"kind": "command", "command": self.command, "epoch_seconds": self.time.as_secs()})
    }

    fn has_tools(&self) -> bool {
        false
    }

    async fn work(&mut self, epoch: Epoch) -> Result<Ending, AgentError> {
        let Epoch { number, instructions, message, sandbox, recorder, .. } = epoch;
        if let Some(timed_out) = earlier_exit(&recorder.events(), number) {
            return Ok(self.ending(timed_out));
        }
        let prompt = match instructions.trim() {
            instructions if number == 1 && !instructions.is_empty() => {
                format!("{instructions}\n\n{message}")
            }
            _ => message,
        };
        let command = self
            .sandbox(sandbox)
            .shell(&self.command)
            .env("VERI_EPOCH", number.to_string())
            .network(true);
        let output = command
            .run(prompt.as_bytes(), Limits { time: self.time, output_bytes: OUTPUT_BYTES })
            .await?;
        let code = match output.exit {
            Exit::Code(code) => Some(code),
            Exit::TimedOut(_) => None,
        };
        let (stdout, stderr) =
            (recorder.put(&output.stdout.bytes())?, recorder.put(&output.stderr.bytes())?);
        recorder.activity(Activity::Exited { code, timed_out: code.is_none(), stdout, stderr })?;
        Ok(self.ending(code.is_none()))
    }
}

/// If the command had ended in this epoch before the harness was interrupted: whether it timed out.
fn earlier_exit(events: &[Event], number: u32) -> Option<bool> {
    let before =
        |event: &&Event| !matches!(event, Event::EpochStarted { epoch, .. } if *epoch == number);
    events.iter().skip_while(before).find_map(|event| match event {
        Event::Agent { activity: Activity::Exited { timed_out, .. } } => Some(*timed_out),
        _ => None,
    })
}
