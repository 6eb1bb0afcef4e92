//! Watches the processes that a test has started.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use veriharness::{Event, Run};

use crate::project::events;

/// Only a hang takes this long, however loaded the machine is.
const PATIENCE: Duration = Duration::from_secs(240);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub(crate) fn send(signal: Signal, pid: u32) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// The process that last took a run up.
pub(crate) fn owner(run: &Run) -> u32 {
    let pid = |event| if let Event::Started { pid, .. } = event { Some(pid) } else { None };
    events(run).into_iter().rev().find_map(pid).unwrap()
}

struct Process {
    pid: u32,
    parent: u32,
    name: String,
    /// With the id, this names a process for good.
    started: String,
}

impl Process {
    fn living(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').collect();
        let (state, parent, started) = (fields[0], fields[1].parse().ok()?, fields[19].into());
        (state != "Z").then_some(Self { pid, parent, name: name.into(), started })
    }
}

/// A process and all below it, at one moment.
pub(crate) struct Tree(Vec<Process>);

impl Tree {
    pub(crate) fn of(root: u32) -> Self {
        let pids = fs::read_dir("/proc").unwrap().flatten();
        let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut others: Vec<Process> = pids.filter_map(Process::living).collect();
        let mut tree: Vec<Process> = Vec::new();
        let belongs = |it: &Process, tree: &[Process]| {
            it.pid == root || tree.iter().any(|member| member.pid == it.parent)
        };
        while let Some(index) = others.iter().position(|it| belongs(it, &tree)) {
            tree.push(others.swap_remove(index));
        }
        Self(tree)
    }

    pub(crate) fn kill_those_named(mut self, start: &str) {
        self.0.retain(|member| member.name.starts_with(start));
        for member in &self.0 {
            // It may have died with an earlier one.
            let _ = kill_process(Pid::from_raw(member.pid as i32).unwrap(), Signal::KILL);
        }
        self.ends();
    }

    #[cfg(feature = "servers")]
    pub(crate) fn has_one_named(&self, name: &str) -> bool {
        self.0.iter().any(|member| member.name == name)
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    #[track_caller]
    pub(crate) fn ends(self) {
        let lives =
            |it: &Process| Process::living(it.pid).is_some_and(|now| now.started == it.started);
        wait_until("every process has ended", || !self.0.iter().any(lives));
    }
}
