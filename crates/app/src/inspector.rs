//! Looks at one version of the app: the change, the original, or the agent's workspace.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use tokio::sync::{Mutex, OnceCell};
use veri_browser::Viewport;
use veri_checkout::Checkout;
use veri_code::Setup;
use veri_error::{Error, Result};
use veri_flow::{Design, Flow, Portrait, Walk, Width, portraits};
use veri_gate::WorkingCopy;
use veri_kernel::{Digest, SnapshotId};
use veri_page::Instruments;
use veri_runner::{Options, bare_sandbox};
use veri_store::Items;

use crate::designs;
use crate::failure::Failure;
use crate::table::Definition;

const HOUR_MS: u64 = 3_600_000;

pub(crate) struct Inspector {
    pub(crate) definition: Definition,
    pub(crate) setup: Setup,
    options: Options,
    /// Where the clock of each page that is portrayed starts.
    clock_ms: u64,
    instruments: OnceCell<Arc<Instruments>>,
    designs: Mutex<BTreeMap<Digest, Arc<dyn Design>>>,
    original: Mutex<Option<(SnapshotId, Arc<Seen>)>>,
}

/// What is to be done with a version.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    /// Each path to portray, with its window.
    pub(crate) views: &'a [(String, Viewport)],
    pub(crate) flow: Option<&'a Flow>,
}

#[derive(Default)]
pub(crate) struct Seen {
    /// Why it did not start, or how its server died.
    pub(crate) failure: Option<Failure>,
    pub(crate) walk: Option<Walk>,
    /// One for each of the plan's views, if it started.
    pub(crate) portraits: Vec<Result<Portrait, String>>,
    pub(crate) server_output: String,
}

impl Inspector {
    pub(crate) fn new(definition: Definition, options: Options, setup: Setup) -> Self {
        let now =
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let (instruments, designs, original) = Default::default();
        Self {
            definition,
            setup,
            options,
            clock_ms: now - now % HOUR_MS,
            instruments,
            designs,
            original,
        }
    }

    /// The flow with its designs, which come from the user's project or else the task's `files`.
    pub(crate) async fn flow(
        &self,
        project: Option<&Checkout>,
        files: &BTreeMap<String, Vec<u8>>,
    ) -> Result<Flow> {
        let (mut flow, mut known) = (self.definition.flow.clone(), self.designs.lock().await);
        for name in flow.design_files() {
            let picture = designs::read(&name, project, files)?;
            let digest = Digest::of(&picture);
            let design = match known.get(&digest) {
                Some(design) => design.clone(),
                None => {
                    self.definition
                        .page
                        .design(&name, &picture, self.instruments(project).await?.clone())
                        .await?
                }
            };
            known.insert(digest, design.clone());
            flow.designs.insert(name, design);
        }
        if flow.widths.is_empty() {
            flow.widths.push(Width(flow.first_window().width));
        }
        Ok(flow)
    }

    /// Each unchanged path at each width.
    pub(crate) fn views(&self, flow: &Flow) -> Vec<(String, Viewport)> {
        let window = Flow::at(String::new()).first_window();
        let widths = std::collections::BTreeSet::from_iter(flow.widths.iter().map(|it| it.0));
        let of = |path: &String| {
            Vec::from_iter(widths.iter().map(|&width| (path.clone(), Viewport { width, ..window })))
        };
        self.definition.unchanged.iter().flat_map(of).collect()
    }

    pub(crate) async fn instruments(
        &self,
        project: Option<&Checkout>,
    ) -> Result<&Arc<Instruments>> {
        let find = || async {
            let (sandbox, cache) =
                (bare_sandbox(&self.options).await?, project.map(|it| it.store().cache()));
            Ok::<_, Error>(Arc::new(self.definition.page.instruments(&sandbox, cache)))
        };
        self.instruments.get_or_try_init(find).await
    }

    /// Builds and starts the version in `copy`, which holds `items`, carries out the plan, and ends it.
    pub(crate) async fn look(
        &self,
        copy: WorkingCopy,
        items: &Items,
        project: Option<&Checkout>,
        plan: Plan<'_>,
    ) -> Result<Seen> {
        let usual = self.instruments(project).await?.browser()?;
        let running = match self.definition.recipe.launch(copy, items, usual).await? {
            Ok(running) => running,
            Err(failure) => return Ok(Seen { failure: Some(failure), ..Seen::default() }),
        };
        let (browser, site) = running.site(usual);
        // These come first, since the steps may change what a server holds.
        let portraits = portraits(browser, site, plan.views, self.clock_ms).await?;
        let mut walk = match plan.flow {
            Some(flow) => Some(flow.walk(browser, site).await?),
            None => None,
        };
        let (server_output, failure) = running.end().await?;
        let mut faults = walk.iter_mut().flat_map(|it| &mut it.faults);
        if let Some(fault) = faults.find(|it| it.is_servers && failure.is_none()) {
            fault.detail =
                format!("\nThe server's output:\n{}", veri_code::excerpt(&server_output));
        }
        Ok(Seen { failure, walk, portraits, server_output })
    }

    /// Nothing is seen of an original whose set-up fails.
    pub(crate) async fn look_at_original(
        &self,
        project: &Checkout,
        plan: Plan<'_>,
    ) -> Result<Seen> {
        match self.setup.original_copy(project).await? {
            Some(copy) => self.look(copy, project.original(), Some(project), plan).await,
            None => Ok(Seen::default()),
        }
    }

    /// The original under the whole plan, which is carried out only once.
    pub(crate) async fn original(&self, project: &Checkout, plan: Plan<'_>) -> Result<Arc<Seen>> {
        let mut known = self.original.lock().await;
        if let Some((_, seen)) = known.as_ref().filter(|it| it.0 == project.original_id()) {
            return Ok(seen.clone());
        }
        let seen = Arc::new(self.look_at_original(project, plan).await?);
        Ok(known.insert((project.original_id(), seen)).1.clone())
    }
}
