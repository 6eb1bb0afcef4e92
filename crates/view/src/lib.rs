//! The viewer: a store as one web page, served on loopback or written to a file.
//!
//! Both show the same JSON documents with the same script. The crate only reads, and it knows no
//! task's rules: what a task has to show reaches it as [`Exhibit`]s and as lines of plain text.

mod blob;
mod experiment;
mod export;
mod files;
mod listing;
mod page;
mod patch;
mod record;
mod rounds;
mod row;
mod search;
mod server;
mod transcript;

use serde_json::Value;
use veri_lab::Overview;
use veri_store::{Exhibit, Run, RunId, Store, Summary};

pub use export::{Exported, Overwrite};
pub use server::Server;

pub struct Viewer {
    pub store: Store,
    pub presenter: Presenter,
}

/// What the task packages have to say about their own runs.
#[derive(Clone, Copy)]
pub struct Presenter {
    /// An error is shown in the place of the presentation.
    pub run: fn(&Run, &Summary) -> Result<Presentation, String>,
    /// The lines that tell of one step.
    pub step: fn(kind: &str, name: &str, data: &Value) -> Vec<String>,
}

/// A run as a whole, in its task's own terms.
#[derive(Default)]
pub struct Presentation {
    /// What it came to.
    pub account: Vec<String>,
    /// By title.
    pub exhibits: Vec<(String, Exhibit)>,
    /// The words of the command that applies its change to the user's folder, if one can.
    pub apply: Option<Vec<String>>,
}

/// What the viewer opens on, and what an export holds.
pub enum Subject {
    Store,
    Run(RunId),
    Experiment(Overview),
}

impl Subject {
    /// Its address within the page.
    fn fragment(&self) -> String {
        let encoded =
            |id| percent_encoding::utf8_percent_encode(id, ESCAPED_IN_ADDRESSES).to_string();
        match self {
            Self::Store => String::new(),
            Self::Run(id) => format!("#/runs/{}", encoded(id.as_str())),
            Self::Experiment(overview) => format!("#/experiments/{}", encoded(&overview.id)),
        }
    }
}

const ESCAPED_IN_ADDRESSES: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
