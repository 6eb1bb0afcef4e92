//! A running process tree, which cannot outlive its handle or the harness.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

use crate::host::Variables;
use crate::usage::Meter;
use crate::{CapReport, Exceeded, Isolation};

/// The guard's end of a socket to the harness. Bubblewrap reports on it too. `guard.sh` has the same number.
pub(crate) const STATUS_FD: RawFd = 9;
const GUARD: &str = include_str!("guard.sh");

/// Killed processes vanish in milliseconds, unless one is stuck in the kernel; that must not hang the harness.
const KILL_TIME: Duration = Duration::from_secs(5);

/// How often a tree's use is measured. A process can fill a few hundred megabytes in this time.
const LOOK: Duration = Duration::from_millis(100);
/// The first look, after which the pauses double. It must come before a short command has ended.
const FIRST_LOOK: Duration = Duration::from_millis(4);

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

/// Dropping this ends the whole tree, and waits until it is gone.
pub struct Child {
    guard: tokio::process::Child,
    group: Pid,
    isolation: Isolation,
    status: Arc<Mutex<Status>>,
    ended: bool,
}

/// What is known of a tree. The thread that holds it to its caps shares this.
struct Status {
    socket: UnixStream,
    /// What bubblewrap has written on the socket.
    reports: Vec<u8>,
    /// Absent without isolation, and once the tree has ended.
    meter: Option<Meter>,
    exceeded: CapReport,
}

impl Status {
    fn reported(&mut self, field: &str) -> Option<i32> {
        // This stops with `WouldBlock` once it has read what is there.
        let _ = self.socket.read_to_end(&mut self.reports);
        let reports =
            serde_json::Deserializer::from_slice(&self.reports).into_iter::<serde_json::Value>();
        reports.map_while(Result::ok).find_map(|report| report[field].as_i64()?.try_into().ok())
    }

    /// Ends the tree if it is over a cap. Returns whether there is still a tree to watch.
    fn enforce_caps(&mut self) -> bool {
        if self.reported("exit-code").is_some() {
            return false;
        }
        if let (Some(first), Some(meter)) = (self.reported("child-pid"), &mut self.meter)
            && let Some(cap) = meter.check(first)
        {
            self.exceeded.get_or_init(|| cap);
            if self.reported("exit-code").is_none() {
                let _ = kill(Pid::from_raw(first), Signal::SIGKILL);
            }
            return false;
        }
        self.meter.is_some()
    }
}

fn hold(status: &Mutex<Status>) -> MutexGuard<'_, Status> {
    status.lock().unwrap_or_else(PoisonError::into_inner)
}

/// On a thread of its own, which a busy runtime cannot hold up.
fn watch(status: &Arc<Mutex<Status>>) -> io::Result<()> {
    let (status, mut pause) = (Arc::downgrade(status), FIRST_LOOK);
    let look = move || {
        loop {
            std::thread::sleep(pause);
            pause = LOOK.min(pause * 2);
            if !status.upgrade().is_some_and(|status| hold(&status).enforce_caps()) {
                return;
            }
        }
    };
    std::thread::Builder::new().name("caps".into()).spawn(look).map(drop)
}

impl Child {
    /// A confined process has a `meter`.
    pub(crate) fn spawn(
        line: &[OsString],
        variables: &Variables,
        folder: &Path,
        meter: Option<Meter>,
        exceeded: CapReport,
    ) -> io::Result<(Self, Pipes)> {
        let (socket, guards_end) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        let mut command = tokio::process::Command::new("/bin/sh");
        let script: Vec<&str> = GUARD.lines().filter(|line| !line.starts_with('#')).collect();
        command.args(["-c", &script.join("\n"), "veri-guard"]).args(line);
        command.env_clear().envs(variables).current_dir(folder).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mapping = FdMapping { parent_fd: guards_end.into(), child_fd: STATUS_FD };
        command.as_std_mut().fd_mappings(vec![mapping]).map_err(io::Error::other)?;

        let mut guard = command.spawn()?;
        let (Some(id), Some(stdin), Some(stdout), Some(stderr)) =
            (guard.id(), guard.stdin.take(), guard.stdout.take(), guard.stderr.take())
        else {
            return Err(io::Error::other("the process started without its pipes"));
        };
        let group = Pid::from_raw(id.cast_signed());
        let isolation = if meter.is_some() { Isolation::Bubblewrap } else { Isolation::None };
        let status = Status { socket, reports: Vec::new(), meter, exceeded };
        let child = Self { guard, group, isolation, status: Arc::new(status.into()), ended: false };
        if isolation == Isolation::Bubblewrap {
            watch(&child.status)?;
        }
        Ok((child, Pipes { stdin, stdout, stderr }))
    }

    /// The host's id of the process at the top of the tree. All the others descend from it.
    pub fn pid(&self) -> u32 {
        self.group.as_raw().cast_unsigned()
    }

    /// Waits for the program's exit code, which is 128 + N after signal N, and ends what it left running.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.guard.wait().await?;
        self.kill_group();
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
    }

    pub async fn kill(&mut self) {
        self.start_killing();
        let _ = tokio::time::timeout(KILL_TIME, self.guard.wait()).await;
        self.kill_group();
    }

    /// The cap that the tree was stopped at, or that its files were over when it ended.
    pub fn exceeded(&self) -> Option<Exceeded> {
        hold(&self.status).exceeded.get().copied()
    }

    /// Bubblewrap reports an exit code only for a program that it got as far as starting.
    pub(crate) fn failed_to_confine(&self) -> bool {
        self.isolation == Isolation::Bubblewrap && self.reported("exit-code").is_none()
    }

    fn start_killing(&mut self) {
        if self.ended || self.reported("exit-code").is_some() {
            return;
        }
        // When process 1 of the sandbox dies, the kernel ends the rest, and only then does the guard exit.
        let running = matches!(self.guard.try_wait(), Ok(None));
        match self
            .reported("child-pid")
            .filter(|_| running && self.isolation == Isolation::Bubblewrap)
        {
            Some(first) => drop(kill(Pid::from_raw(first), Signal::SIGKILL)),
            None => self.kill_group(),
        }
    }

    /// Only once: afterwards the group's id may belong to somebody else.
    fn kill_group(&mut self) {
        if !std::mem::replace(&mut self.ended, true) {
            let _ = killpg(self.group, Signal::SIGKILL);
            let status = &mut *hold(&self.status);
            if let Some(cap) = status.meter.take().and_then(|mut meter| meter.check_files()) {
                status.exceeded.get_or_init(|| cap);
            }
        }
    }

    pub(crate) fn reported(&self, field: &str) -> Option<i32> {
        hold(&self.status).reported(field)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.start_killing();
        let deadline = Instant::now() + KILL_TIME;
        while matches!(self.guard.try_wait(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.kill_group();
    }
}
