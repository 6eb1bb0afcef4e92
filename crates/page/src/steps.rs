//! The verifier `steps` of a page task: what the page must do, besides how it must look.

use std::sync::Arc;

use async_trait::async_trait;
use veri_browser::Site;
use veri_error::Result;
use veri_flow::{FaultKind, Flow};
use veri_gate::{Description, Observations, Preparation, Start, Subject, Verifier};
use veri_kernel::Basis;

use crate::{Instruments, SnapshotFiles};

const INSTRUCTIONS: &str = include_str!("../prompts/steps_v1.md");

pub(crate) struct Steps {
    pub(crate) flow: Flow,
    pub(crate) instruments: Arc<Instruments>,
}

#[async_trait]
impl Verifier for Steps {
    fn describe(&self) -> Description {
        let text = INSTRUCTIONS.replacen("{{flow}}", &self.flow.in_words(), 1);
        Description::new("steps", Basis::Measured).with_instructions("page_steps_v1", text)
    }

    async fn prepare(&self, _start: &Start<'_>) -> Result<Preparation> {
        self.flow.check_selectors(self.instruments.browser()?).await?;
        Ok(Preparation::default())
    }

    async fn observe(&self, subject: &Subject<'_>, out: &mut Observations) -> Result<()> {
        let site = Site::Workspace(&SnapshotFiles(subject.snapshot));
        let mut walk = self.flow.walk(self.instruments.browser()?, site).await?;
        // The comparison names a missing file where that shows, and it is no fault elsewhere.
        walk.forget(FaultKind::FailedRequest);
        walk.observe(None, false, out);
        Ok(())
    }
}
