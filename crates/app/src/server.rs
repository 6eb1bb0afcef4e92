//! A project's own server, in a sandbox whose network only the browser shares.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use veri_error::phrase::listed;
use veri_error::{Error, Result};
use veri_sandbox::{Captured, Child, Exit, Network, Pipes, Sandbox};

use crate::failure::{Failure, FailureKind, plain};
use crate::launch::{OUTPUT_BYTES, shell};

const POLL: Duration = Duration::from_millis(25);
/// From the closing of a server's port to the end of its processes, and from that to its last words.
const ENDING_TIME: Duration = Duration::from_secs(5);
/// The exit code after SIGKILL, which no program sends to itself by mistake.
const KILLED: i32 = 137;

/// Dropping this ends it.
pub(crate) struct Server {
    child: Child,
    command: String,
    pub(crate) network: Network,
    pub(crate) port: u16,
    output: Arc<Mutex<Captured>>,
    reader: JoinHandle<()>,
    /// Development servers end when their stdin closes.
    _pipes: (ChildStdin, ChildStderr),
}

impl Server {
    /// Returns once it listens on its port, which is in `$PORT`.
    pub(crate) async fn start(
        sandbox: &Sandbox,
        command: &str,
        port: Option<u16>,
        time: Duration,
    ) -> Result<Result<Self, Failure>> {
        let network = Network::new(sandbox).await?;
        let port = port.map_or_else(|| network.free_port(), Ok)?;
        if network.is_listening(port) {
            return Err(Error::bad_input(format!(
                "something else listens on port {port}, and would be checked in the app's place"
            ))
            .help("end it, or have `serve` use $PORT"));
        }
        let started =
            shell(&sandbox.clone().with_network(&network), command).env("PORT", port.to_string());
        let (child, Pipes { stdin, mut stdout, stderr }) = started.spawn()?;
        let output = Arc::new(Mutex::new(Captured::new(OUTPUT_BYTES)));
        let kept = output.clone();
        let reader = tokio::spawn(async move {
            let mut buffer = vec![0; 16 << 10];
            while let Ok(count @ 1..) = stdout.read(&mut buffer).await {
                kept.lock().unwrap_or_else(PoisonError::into_inner).add(&buffer[..count]);
            }
        });
        let mut server = Self {
            child,
            command: command.into(),
            network,
            port,
            output,
            reader,
            _pipes: (stdin, stderr),
        };
        let start = Instant::now();
        while !server.network.is_listening(port) {
            if let Some(failure) = server.ending(POLL, "before it opened its port").await? {
                return Ok(Err(failure));
            } else if start.elapsed() > time {
                return Ok(Err(server.port_closed(time)));
            }
        }
        Ok(Ok(server))
    }

    pub(crate) fn output(&self) -> String {
        plain(&self.output.lock().unwrap_or_else(PoisonError::into_inner).text())
    }

    /// How it ended, if it has since it opened its port.
    pub(crate) async fn death(&mut self) -> Result<Option<Failure>> {
        let time = if self.network.is_listening(self.port) { Duration::ZERO } else { ENDING_TIME };
        self.ending(time, "while the app was in use").await
    }

    async fn ending(&mut self, within: Duration, when: &str) -> Result<Option<Failure>> {
        let Ok(code) = timeout(within, self.child.wait()).await else { return Ok(None) };
        let code = code.map_err(Error::infrastructure)?;
        let _ = timeout(ENDING_TIME, &mut self.reader).await;
        let exit = self.child.exceeded().map_or(Exit::Code(code), Exit::OverCap);
        if exit == Exit::Code(KILLED) {
            return Err(Error::infrastructure(format!(
                "the server `{}` was killed from outside",
                self.command
            )));
        }
        let what = format!("The server `{}` {exit} {when}", self.command);
        Ok(Some(Failure::of_command(FailureKind::ServerEnded, what, exit, &self.output())))
    }

    fn port_closed(&self, time: Duration) -> Failure {
        let mut what = format!(
            "The server `{}` did not open port {} within {} s",
            self.command,
            self.port,
            time.as_secs()
        );
        let others = self.network.open_ports();
        let help = match others.first() {
            Some(other) => {
                what += &format!("; it listens on {}", listed(&others));
                format!("have the command use $PORT, or add `port = {other}`")
            }
            None => {
                "have the command listen on $PORT; if it only needs longer, raise `start_timeout`"
                    .into()
            }
        };
        Failure::new(FailureKind::PortClosed, what, &self.output(), Some(&help))
    }
}
