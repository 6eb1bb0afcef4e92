//! The four writing operations, as one task for the gate.

mod delivery;
mod inspection;
mod merge;
mod prompt;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use veri_checkout::{Checkout, Handover, Workspace};
use veri_gate::{Attempt, Report, Task, Unavailable, Workplace};
use veri_kernel::Digest;

pub use delivery::Changes;
pub use inspection::passes;
pub(crate) use prompt::MARK;
pub use prompt::fingerprint;

use crate::material::Bookmark;
use crate::wiki::{Layout, Wiki};

/// The folder of the workspace that has the material. It is never part of a result.
const MATERIAL: &str = ".almanac-material";

/// Files by their path from the repository's root.
type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Init,
    Capture,
    Ingest,
    Garden,
}

/// What one run is to do.
pub struct Assignment {
    pub operation: Operation,
    pub layout: Layout,
    /// By file name.
    pub material: BTreeMap<String, Vec<u8>>,
    /// Recorded as absorbed once the run is accepted.
    pub bookmarks: Vec<Bookmark>,
    /// The folder for what is derived from the wiki.
    pub state: PathBuf,
}

pub struct WikiTask {
    job: Arc<Job>,
    instructions: String,
    request: String,
    inputs: BTreeMap<String, Digest>,
}

struct Job {
    assignment: Assignment,
    checkout: Checkout,
    workspace: Workspace,
    patch_only: bool,
    /// The slugs of the stale pages that the agent was told of.
    reviewed: Vec<String>,
}

impl Layout {
    /// The paths that belong to the wiki even if git ignores them.
    pub fn kept(self) -> Vec<&'static str> {
        match self {
            Self::Flat => vec![self.pages_folder(), ".almanac/topics.yaml", ".almanac/README.md"],
            Self::Tree => vec![self.folder()],
        }
    }
}

impl WikiTask {
    /// What the names of the material's files start with, among a run's inputs.
    pub const MATERIAL_INPUT: &str = "material/";

    pub fn new(
        assignment: Assignment,
        checkout: Checkout,
        handover: Handover,
    ) -> Result<Self, Unavailable> {
        let wiki = Wiki { root: checkout.root().into(), layout: assignment.layout };
        let is_garden = assignment.operation == Operation::Garden;
        let survey = if is_garden {
            crate::verify(&wiki, &assignment.state, &|_| false)
        } else {
            Default::default()
        };
        let mut inputs = BTreeMap::from([(veri_store::ORIGINAL.into(), checkout.original_id().0)]);
        for (name, bytes) in &assignment.material {
            let blob = checkout
                .import()
                .put(bytes)?
                .ok_or_else(|| Unavailable(format!("{name} holds one of your keys")))?;
            inputs.insert(format!("{}{name}", Self::MATERIAL_INPUT), blob);
        }
        Ok(Self {
            instructions: prompt::instructions(assignment.layout),
            request: prompt::request(&assignment, &survey),
            inputs,
            job: Arc::new(Job {
                reviewed: survey.stale.into_iter().map(|it| it.page).collect(),
                patch_only: handover.patch_only,
                // The workspace only ever offers a patch: it could apply, but not merge.
                workspace: Workspace::new(
                    checkout.clone(),
                    Handover { patch_only: true, ..handover },
                ),
                assignment,
                checkout,
            }),
        })
    }
}

#[async_trait]
impl Task for WikiTask {
    fn instructions(&self) -> &str {
        &self.instructions
    }

    fn instructions_name(&self) -> &str {
        "wiki_purpose_v1+notability_v1+syntax_v1"
    }

    fn request(&self) -> String {
        self.request.clone()
    }

    fn inputs(&self) -> BTreeMap<String, Digest> {
        self.inputs.clone()
    }

    fn workplace(&self) -> Option<Arc<dyn Workplace>> {
        Some(self.job.clone())
    }

    async fn verify(&self, attempt: Attempt<'_>) -> Result<Report, Unavailable> {
        inspection::report(&self.job, attempt).await
    }
}
