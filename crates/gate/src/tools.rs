//! The tools that the harness carries out for an agent.

use std::sync::Arc;

use veri_agents::Toolbox;
use veri_sandbox::Sandbox;
use veri_store::Recorder;

use crate::Task;

pub(crate) fn toolbox(task: &dyn Task, sandbox: &Sandbox, recorder: &Recorder) -> Arc<dyn Toolbox> {
    Arc::new(Vec::from_iter(task.toolbox(sandbox, recorder)))
}
