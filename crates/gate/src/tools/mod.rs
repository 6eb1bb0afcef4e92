//! The tools that the harness carries out for an agent. Neither the gate's switch nor the policy's
//! changes them.

mod invocation;
mod invoke;
pub(crate) mod recipe;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use veri_agents::{ToolOutput, ToolSpec, Toolbox, Workspace, arguments};
use veri_models::Profiles;
use veri_sandbox::Sandbox;
use veri_store::{Ending, Recorder};

use self::invoke::InvokeModel;
pub use self::invoke::files_shown_by;
use crate::{LiveWorkspace, Task};

pub(crate) fn toolbox(
    task: &Task,
    sandbox: &Sandbox,
    recorder: &Recorder,
    profiles: &Profiles,
) -> Arc<dyn Toolbox> {
    let (profiles, recorder) = (profiles.clone(), recorder.clone());
    let visible = task.suite.members().iter().filter(|it| !it.description.is_hidden);
    let mut of_task: Vec<Arc<dyn Toolbox>> = Vec::new();
    let live = LiveWorkspace {
        sandbox: sandbox.clone(),
        recorder: recorder.clone(),
        task: task.clone(),
        profiles: profiles.clone(),
    };
    for tools in visible.filter_map(|it| it.verifier.tools(&live)) {
        // Two verifiers of one kind offer tools of the same names, and the first one's serve.
        let taken: Vec<String> =
            of_task.iter().flat_map(|it| it.specs()).map(|it| it.name).collect();
        of_task.extend(tools.specs().iter().all(|it| !taken.contains(&it.name)).then_some(tools));
    }
    let invoke =
        InvokeModel { profiles, recorder, workspace: Workspace::of(sandbox), task: task.clone() };
    let own: [Arc<dyn Toolbox>; 2] = [Arc::new(invoke), Arc::new(Endings)];
    Arc::new(Vec::from_iter(own.into_iter().chain(of_task)))
}

/// The two ways for an agent to end an epoch.
struct Endings;

#[derive(Deserialize)]
struct GiveUp {
    reason: String,
}

#[async_trait]
impl Toolbox for Endings {
    fn specs(&self) -> Vec<ToolSpec> {
        let text = |description| json!({"type": "string", "description": description});
        vec![
            ToolSpec::new(
                "propose_finish",
                "Says that the work is done, as the workspace now stands. This ends your turn.",
                json!({"summary": text("What you made, and in which files.")}),
                &[],
            ),
            ToolSpec::new(
                "give_up",
                "Says that you cannot do the task. This ends the run. It is better than a false \
                 claim of success.",
                json!({"reason": text("What stands in the way.")}),
                &["reason"],
            ),
        ]
    }

    async fn call(&self, name: &str, input: Value) -> ToolOutput {
        let ending = match name {
            "propose_finish" => Ok(Ending::Finish),
            _ => arguments(input).map(|GiveUp { reason }| Ending::GaveUp { reason }),
        };
        let noted = |ending| ToolOutput::text("Noted. End your turn now.").ending(ending);
        ending.map_or_else(ToolOutput::error, noted)
    }
}
