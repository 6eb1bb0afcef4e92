//! The page task at the command line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use veri_gate::{Attempt, Report, Task, Unavailable};
use veri_sandbox::Sandbox;
use veri_store::Store;

use crate::Format;
use crate::options::Options;
use crate::problem::{Exit, Problem, Result};

const ABSENT: &str = "this build has no page verifiers";

#[derive(Clone, Copy, Debug, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Match {
    /// Content, order, relative position, size and colour: for a screenshot made anywhere
    Layout,
    /// Absolute geometry too: for a screenshot rendered with this browser and these fonts
    Exact,
}

#[derive(clap::Args)]
pub(crate) struct Comparison {
    screenshot: PathBuf,
    page: PathBuf,
}

struct Unverified(Vec<u8>);

#[async_trait::async_trait]
impl Task for Unverified {
    fn request(&self) -> String {
        "Rebuild source.png as answer.html.".into()
    }

    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        [("source.png".into(), self.0.clone())].into()
    }

    fn images(&self) -> Vec<String> {
        vec!["source.png".into()]
    }

    async fn verify(&self, _: Attempt<'_>) -> Result<Report, Unavailable> {
        Err(Unavailable::because(ABSENT))
    }
}

pub(crate) async fn task(
    source: &Path,
    _: &Options,
    _: &Sandbox,
    _: &Store,
) -> Result<Box<dyn Task>> {
    Ok(Box::new(Unverified(std::fs::read(source).map_err(Problem::bad_input)?)))
}

pub(crate) async fn check(_: Comparison, _: Format) -> Result<Exit> {
    Err(Problem::infrastructure(ABSENT))
}

pub(crate) async fn score(_: Comparison, _: Format) -> Result<Exit> {
    Err(Problem::infrastructure(ABSENT))
}
