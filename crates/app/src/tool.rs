//! The agent's tool `render`: the workspace as it stands, built and started as the verifier would.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use veri_agents::{ToolOutput, ToolSpec, Toolbox, Workspace, arguments};
use veri_error::Error;
use veri_flow::Render;
use veri_gate::{LiveWorkspace, Observations, PICTURES};
use veri_kernel::{Basis, Digest};
use veri_store::{Event, SCRATCH};

use crate::inspector::{Inspector, Plan};

pub(crate) struct RenderTool {
    pub(crate) inspector: Arc<Inspector>,
    pub(crate) live: LiveWorkspace,
}

fn cannot(error: Error) -> String {
    format!("Cannot render: {}.", error.message)
}

impl RenderTool {
    async fn render(&self, render: Render) -> Result<ToolOutput, String> {
        let (inspector, snapshot) = (&self.inspector, self.live.snapshot().map_err(cannot)?);
        let subject = self.live.subject(&snapshot);
        let flow =
            render.flow(&inspector.flow(subject.project, subject.files).await.map_err(cannot)?)?;
        let (items, mut of_setup) =
            (subject.items(), Observations::new("", Basis::Measured, snapshot.id()));
        let Some(copy) =
            inspector.setup.working_copy(&subject, &items, &mut of_setup).await.map_err(cannot)?
        else {
            let findings = of_setup.decision().findings.into_iter().map(|it| it.message);
            return Err(Vec::from_iter(
                findings.chain(of_setup.review().map(|it| it.message.clone())),
            )
            .join("\n"));
        };
        let plan = Plan { views: &[], flow: Some(&flow) };
        let seen = inspector.look(copy, &items, subject.project, plan).await.map_err(cannot)?;
        let failure = seen.failure.map(|it| it.message(""));
        let Some(walk) = seen.walk else { return Err(failure.unwrap_or_default()) };

        // A build may read any file. The picture goes stale with those that the agent is at work on.
        let changes = subject.changes().map_err(cannot)?.into_iter();
        let files =
            BTreeMap::from_iter(changes.map(|it| (it.path.clone(), snapshot.digest(&it.path))));
        let folder = if subject.project.is_some() { PICTURES } else { SCRATCH };
        let mut output = walk.answer(&flow, |png| self.save(folder, png, &files))?;
        output.text.extend(failure.map(|it| format!("\n{it}")));
        Ok(output)
    }

    fn save(
        &self,
        folder: &str,
        png: &[u8],
        files: &BTreeMap<String, Option<Digest>>,
    ) -> Result<String, String> {
        let (workspace, recorder) = (Workspace::of(&self.live.sandbox), &self.live.recorder);
        let picture = recorder.put_exact(png).map_err(|it| it.to_string())?;
        let path = format!("{folder}/render-{picture:.8}.png");
        workspace.write(&format!("{folder}/.gitignore"), b"*\n")?;
        workspace.write(&path, png)?;
        let sentence = format!("Saved {path}, which is no part of your change.");
        recorder
            .append(Event::Pictured { path, picture, files: files.clone() })
            .map_err(|it| it.to_string())?;
        Ok(sentence)
    }
}

#[async_trait]
impl Toolbox for RenderTool {
    fn specs(&self) -> Vec<ToolSpec> {
        vec![Render::spec(
            "Builds and starts the app from your files as they now stand, as the harness will.",
        )]
    }

    async fn call(&self, _name: &str, input: Value) -> ToolOutput {
        async { self.render(arguments(input)?).await }.await.unwrap_or_else(ToolOutput::error)
    }
}
