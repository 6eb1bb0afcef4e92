use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// A page can fill only a few hundred megabytes in this time, and most visits end before the second look.
const INTERVAL: Duration = Duration::from_millis(500);

/// Returns once the process `root` and its descendants hold more than `limit_bytes`.
pub(crate) async fn exceeds(root: u32, limit_bytes: u64) {
    let root = Pid::from_u32(root);
    let mut system = System::new();
    loop {
        tokio::time::sleep(INTERVAL).await;
        let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory);
        let parent = |pid: &Pid| system.process(*pid)?.parent();
        let held: u64 = system
            .processes()
            .iter()
            .filter(|(pid, _)| std::iter::successors(Some(**pid), parent).any(|up| up == root))
            .map(|(_, process)| process.memory())
            .sum();
        if held > limit_bytes {
            return;
        }
    }
}
