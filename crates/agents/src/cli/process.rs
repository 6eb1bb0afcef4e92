//! A CLI's process, spoken to in lines of JSON.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use veri_sandbox::{Captured, Child, Command, Pipes};

use crate::AgentError;

/// A line may carry several images in base64.
const LINE_BYTES: usize = 64 * 1024 * 1024;
const STDERR_BYTES: usize = 16 * 1024;
/// How much of stderr an error quotes: the cause is at the end, often above a short stack.
const QUOTED_LINES: usize = 12;

/// A CLI saves its conversation as it exits, which takes well under a second.
const EXIT_TIME: Duration = Duration::from_secs(10);

pub(super) type Lines = FramedRead<ChildStdout, AnyDelimiterCodec>;

/// A process whose stdin and stdout somebody else holds.
pub(super) struct Running {
    child: Child,
    stderr: JoinHandle<Captured>,
}

impl Running {
    pub(super) fn spawn(command: Command) -> Result<(Self, ChildStdin, Lines), AgentError> {
        let (child, Pipes { stdin, stdout, stderr }) = command.spawn()?;
        let stderr = tokio::spawn(async {
            let mut captured = Captured::new(STDERR_BYTES);
            captured.read(stderr).await;
            captured
        });
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LINE_BYTES);
        Ok((Self { child, stderr }, stdin, FramedRead::new(stdout, codec)))
    }

    /// Lets the process exit by itself, ends it if it does not, and says how it went.
    pub(super) async fn stop(&mut self) -> String {
        let how = match timeout(EXIT_TIME, self.child.wait()).await {
            Ok(Ok(code)) => format!("it exited with code {code}"),
            _ => "it had to be stopped".into(),
        };
        self.child.kill().await;
        match timeout(EXIT_TIME, &mut self.stderr).await {
            Ok(Ok(stderr)) if !stderr.text().trim().is_empty() => {
                format!("{how}: {}", last_lines(&stderr))
            }
            _ => how,
        }
    }
}

pub(super) fn last_lines(stream: &Captured) -> String {
    let text = stream.text();
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")
}

pub(super) struct Process {
    running: Running,
    stdin: Option<ChildStdin>,
    lines: Lines,
    /// How it ended.
    end: Option<String>,
}

impl Process {
    pub(super) fn spawn(command: Command) -> Result<Self, AgentError> {
        let (running, stdin, lines) = Running::spawn(command)?;
        Ok(Self { running, stdin: Some(stdin), lines, end: None })
    }

    /// A process that has died is noticed by [`receive`](Self::receive), which also gets its last words.
    pub(super) async fn send(&mut self, line: impl std::fmt::Display) {
        let line = format!("{line}\n");
        if let Some(stdin) = &mut self.stdin {
            let _ = stdin.write_all(line.as_bytes()).await;
        }
    }

    pub(super) fn close_input(&mut self) {
        self.stdin = None;
    }

    /// The next message. A line that is not JSON comes as a string. The end of the output is an error.
    pub(super) async fn receive(&mut self) -> Result<Value, AgentError> {
        while let Some(line) = self.lines.next().await {
            let line = line
                .map_err(|error| AgentError::failed(format!("cannot read its output: {error}")))?;
            if !line.trim_ascii().is_empty() {
                return Ok(serde_json::from_slice(&line)
                    .unwrap_or_else(|_| String::from_utf8_lossy(&line).into()));
            }
        }
        Err(AgentError::failed(format!("before the turn was over, {}", self.stop().await)))
    }

    pub(super) async fn stop(&mut self) -> &str {
        self.close_input();
        if self.end.is_none() {
            self.end = Some(self.running.stop().await);
        }
        self.end.as_deref().unwrap_or_default()
    }
}
