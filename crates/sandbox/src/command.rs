use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use veri_error::Error;

use crate::child::STATUS_FD;
use crate::host::Variables;
use crate::usage::Meter;
use crate::{CapReport, Captured, Child, Exit, Network, Output, Pipes, Sandbox, SandboxError};

/// Without isolation, a process that left its group can hold the pipes open for ever.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// Bubblewrap's own limit.
const MOST_ARGUMENTS: usize = 9000;
const THREADS_A_PROCESS: u64 = 4;
/// Kernels before 5.14 count the user's threads outside the sandbox too, and a desktop has thousands.
const FEWEST_THREADS: u64 = 16_384;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    /// How much of each of stdout and stderr is kept: half from the start and half from the end.
    pub output_bytes: usize,
}

/// One process to start in a [`Sandbox`]. It has no network unless it is given one.
#[must_use]
pub struct Command {
    sandbox: Sandbox,
    program: PathBuf,
    arguments: Vec<OsString>,
    variables: Variables,
    writable: Vec<(PathBuf, PathBuf)>,
    readable: Vec<(PathBuf, PathBuf)>,
    network: bool,
    on_exceeded: Option<CapReport>,
}

impl Command {
    pub(crate) fn new(sandbox: Sandbox, program: &Path) -> Self {
        let (arguments, variables, writable) = Default::default();
        Self {
            sandbox,
            program: program.to_owned(),
            arguments,
            variables,
            writable,
            readable: Vec::new(),
            network: false,
            on_exceeded: None,
        }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.as_ref().to_owned(), value.as_ref().to_owned());
        self
    }

    /// Hands on those of the user's variables whose names are `wanted`.
    pub fn inherit(mut self, wanted: impl Fn(&str) -> bool) -> Self {
        self.variables.extend(self.sandbox.host.matching(wanted));
        self
    }

    pub fn network(mut self, allowed: bool) -> Self {
        self.network = allowed;
        self
    }

    /// Mounts `source` writable at `inside`, which must lie in a private folder such as `/run`.
    /// Without isolation this does nothing, and the process must use `source` itself.
    pub fn mount(mut self, source: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        self.writable.push((source.into(), inside.into()));
        self
    }

    /// As [`mount`](Self::mount), read-only.
    pub fn mount_read_only(
        mut self,
        source: impl Into<PathBuf>,
        inside: impl Into<PathBuf>,
    ) -> Self {
        self.readable.push((source.into(), inside.into()));
        self
    }

    /// `report` is set before the process is stopped at one of its caps.
    pub fn report_caps_to(self, report: CapReport) -> Self {
        Self { on_exceeded: Some(report), ..self }
    }

    /// Starts the process, from any thread of a Tokio runtime.
    pub fn spawn(self) -> Result<(Child, Pipes), SandboxError> {
        let program = self.sandbox.find(&self.program)?;
        let (mut line, meter) = self.confinement(&program)?.unzip();
        let line = line.get_or_insert_default();
        line.push(program.into());
        line.extend(self.arguments);
        let mut variables = self.sandbox.environment(self.network);
        variables.extend(self.variables);
        let folder = if self.sandbox.bubblewrap.is_some() {
            Path::new("/")
        } else {
            self.sandbox.working_folder()
        };
        Ok(Child::spawn(line, &variables, folder, meter, self.on_exceeded.unwrap_or_default())?)
    }

    /// Runs the process with `input` on its stdin. When this returns, its whole tree is gone.
    pub async fn run(self, input: &[u8], limits: Limits) -> Result<Output, SandboxError> {
        let (mut child, Pipes { mut stdin, stdout: out, stderr: err }) = self.spawn()?;
        let (mut stdout, mut stderr) =
            (Captured::new(limits.output_bytes), Captured::new(limits.output_bytes));
        let exit = {
            // A process need not read its input, so a failed write is no error.
            let feed = async move { drop(stdin.write_all(input).await) };
            let mut pipes =
                std::pin::pin!(async { tokio::join!(feed, stdout.read(out), stderr.read(err)) });
            let mut ending = std::pin::pin!(async {
                let code = timeout(limits.time, child.wait()).await;
                child.kill().await;
                code.map_or(Ok(Exit::TimedOut(limits.time)), |code| code.map(Exit::Code))
            });
            tokio::select! {
                _ = &mut pipes => ending.await,
                exit = &mut ending => {
                    let _ = timeout(DRAIN_TIME, pipes).await;
                    exit
                }
            }
        }?;
        let exit = child.exceeded().map_or(exit, Exit::OverCap);
        if matches!(exit, Exit::Code(_)) && child.failed_to_confine() {
            return Err(SandboxError::CannotConfine(stderr.text().trim().to_owned()));
        }
        Ok(Output { exit, stdout, stderr })
    }

    /// Unless there is no isolation: the command line up to the program, and the meter for its caps.
    fn confinement(&self, program: &Path) -> Result<Option<(Vec<OsString>, Meter)>, SandboxError> {
        let Some(bubblewrap) = &self.sandbox.bubblewrap else { return Ok(None) };
        let (mut mounts, caps) = (self.sandbox.mounts(program, self.network)?, self.sandbox.caps);
        self.writable.iter().for_each(|(source, inside)| mounts.write(source, inside));
        self.readable.iter().for_each(|(source, inside)| mounts.read_at(source, inside));

        let shared = self.sandbox.shared_network.as_ref().filter(|_| !self.network);
        let mut line = shared.map(Network::entrance).unwrap_or_default();
        line.extend([bubblewrap.into(), "--json-status-fd".into(), STATUS_FD.to_string().into()]);
        // Not the cgroups, which are read-only anyway: Java 17 crashes if it cannot find its own.
        let namespaces = ["user-try", "ipc", "pid", "uts"];
        line.extend(namespaces.map(|it| format!("--unshare-{it}").into()));
        line.extend(
            ["--cap-drop", "ALL", "--die-with-parent", "--new-session"].map(OsString::from),
        );
        line.extend((!self.network && shared.is_none()).then(|| "--unshare-net".into()));
        line.extend(
            mounts.arguments(self.sandbox.can_size_folders.then(|| caps.temporary_folder())),
        );
        line.extend(["--chdir".into(), self.sandbox.working_folder().into()]);
        // With its own init, bubblewrap exits while the program's children still run. With a shell as
        // process 1 it exits only after the kernel has ended them all, and the shell reaps orphans.
        line.extend(["--as-pid-1", "--", "/bin/sh", "-c"].map(OsString::from));
        // The kernel's limit, which counts threads, stops a fork bomb between two looks of the meter.
        // Bash calls it -u and dash -p.
        let threads = caps.processes.saturating_mul(THREADS_A_PROCESS).max(FEWEST_THREADS);
        let script = format!(
            r#"{{ ulimit -u {threads} || ulimit -p {threads}; }} 2>/dev/null; "$@"; exit $?"#
        );
        line.extend([script.into(), "sh".into()]);
        if line.len() + self.arguments.len() > MOST_ARGUMENTS {
            let error = Error::bad_input(
                "the project has more credential files and large ignored files than a sandbox can mount",
            );
            return Err(error
                .help("gather them in a few ignored folders, or move them out of the project")
                .into());
        }
        Ok(Some((line, Meter::new(caps, mounts.temporary_folders(), mounts.writable_folders()))))
    }
}
