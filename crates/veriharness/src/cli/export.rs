//! `veri jobs export`: a run or an experiment as data for training.

use std::path::PathBuf;

use veri_error::Result;
use veri_error::phrase::count;
use veri_lab::export::{Export, Format, Only, Tally};
use veri_runner::Access;
use veri_store::Store;

use crate::exit::Exit;
use crate::options::find_project;
use crate::terminal;
use crate::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run's id, or enough of its start or its end; or an experiment's id
    pub(crate) id: String,
    #[arg(long, value_enum)]
    format: Shape,
    /// Keep only some episodes
    #[arg(long, value_enum)]
    only: Option<Filter>,
    /// Copy images into this folder, and name them by their paths there
    #[arg(long, value_name = "DIR")]
    images: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    /// Harbor's trajectory format
    Atif,
    /// Chat messages, with tool calls and images
    Sft,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Filter {
    /// Accepted by the gate or passed by the evaluator, with nothing against it
    Good,
    /// Good, and evidence led to a repair that was then checked
    Repaired,
}

/// Prints one line of JSON for each episode.
pub(crate) fn run(
    store: &Store,
    Arguments { id, format, only, images }: Arguments,
) -> Result<Exit> {
    let project = find_project()?;
    images.iter().try_for_each(|path| project.check_links(path, Access::Write))?;
    let secrets = project.secrets()?;
    store.with_secrets(|known| known.extend(&secrets));
    let mut export = Export {
        format: match format {
            Shape::Atif => Format::Atif,
            Shape::Sft => Format::Sft,
        },
        only: only.map(|only| match only {
            Filter::Good => Only::Good,
            Filter::Repaired => Only::Repaired,
        }),
        images,
        emit: &mut |document| terminal::stream(|out| writeln!(out, "{document}")),
    };
    let Tally { exported, filtered, empty, unweighted } = export.by_id(store, &id)?;
    let left_out = [(filtered, "did not pass the filter"), (empty, "had no finished conversation")];
    let left_out = left_out
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, why)| format!("; {number} {why}"));
    note(format!("Exported {}{}.", count(exported, "episode"), left_out.collect::<String>()));
    if unweighted > 0 {
        terminal::warn(format!(
            "every weight is 0 in {}, whose work failed; --only good leaves such episodes out",
            count(unweighted, "episode")
        ));
    }
    Ok(Exit::Success)
}
