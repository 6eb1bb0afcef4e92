//! The files that are derived from the journal: every result as CSV, and the report.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;

use veri_error::Result;
use veri_error::phrase::word;
use veri_kernel::Digest;
use veri_store::Store;
use veri_table::Table;

use crate::experiment::FOLDER;
use crate::journal::{self, Configurations, Entry, Journal};
use crate::whole_file::replace;
use crate::{Experiment, Report, Style, label};

pub const RESULTS: &str = "results.csv";

/// Characters of a text in one cell. A spreadsheet holds 32,767, and the journal has the whole.
const LONGEST_CELL: usize = 30_000;

/// Text that a spreadsheet will not take for a formula, and a terminal not for a command.
fn inert(text: &str) -> Cow<'_, str> {
    let text = &text[..text.floor_char_boundary(LONGEST_CELL)];
    let is_odd = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let text =
        if text.contains(is_odd) { text.replace(is_odd, " ").into() } else { Cow::from(text) };
    let is_formula = |part: &str| {
        part.trim_start_matches([' ', '\t', '\n', '"']).starts_with(['=', '+', '-', '@'])
            && part.trim_end_matches(';').parse::<f64>().is_err()
    };
    // Where semicolons separate cells, each one in the text starts a cell.
    if !text.split_inclusive(';').any(is_formula) {
        return text;
    }
    text.split_inclusive(';')
        .flat_map(|part| [if is_formula(part) { "'" } else { "" }, part])
        .collect::<String>()
        .into()
}

impl Experiment {
    /// Writes `results.csv`, `report.json` and `report.md` into the experiment's folder.
    pub fn publish(&self, report: &Report) -> Result<()> {
        replace(&self.folder.join(RESULTS), |file| {
            // Without this mark Excel reads the file in a local encoding.
            file.write_all("\u{feff}".as_bytes())?;
            self.write_results(file)
        })?;
        replace(&self.folder.join("report.json"), |file| {
            Ok(serde_json::to_writer_pretty(file, report)?)
        })?;
        let markdown = report.render(Style::Markdown);
        replace(&self.folder.join("report.md"), |file| file.write_all(markdown.as_bytes()))
    }

    /// One row for each cell, in the form that [`compare`](crate::compare) reads.
    pub fn write_results(&self, out: &mut dyn Write) -> io::Result<()> {
        let (loaded, mut csv) = (self.loaded(), csv::Writer::from_writer(out));
        let dimensions = Self::dimension_names(&loaded);
        let mut header =
            ["condition", "case", "trial", "score", "low", "high"].map(String::from).to_vec();
        header.extend(self.design.factors.iter().map(|factor| format!("factor {}", factor.name)));
        header.extend(dimensions.iter().map(|(name, _)| format!("dimension {name}")));
        let rest =
            ["unavailable", "flags", "cost_usd", "reply", "target", "run", "configuration", "key"];
        let ending = ["outcome", "verdict", "epochs"];
        csv.write_record(header.iter().map(String::as_str).chain(rest).chain(ending))?;
        let number = |value: Option<f64>| value.map(|it| it.to_string()).unwrap_or_default();
        for (condition, name) in self.names.iter().enumerate() {
            let values = self.design.values(condition).0;
            for (cell, sample) in
                self.design.cells_of(condition).zip(self.samples(&loaded, condition))
            {
                let index = self.design.index(cell);
                let state = &loaded[index].state;
                let exchange =
                    self.exchange(&loaded[index]).map_err(io::Error::other)?.unwrap_or_default();
                let parts = state.score.iter().flat_map(|score| &score.dimensions);
                let part =
                    |name: &str| parts.clone().find(|it| it.name == name).and_then(|it| it.value);
                let flags = state.observed.iter().flat_map(|it| &it.flags).map(|it| it.words()[0]);
                let unavailable = state
                    .score
                    .as_ref()
                    .map_or(Some("not done yet"), |it| it.unavailable.as_deref());

                let mut row = vec![name.clone(), self.design.cases[cell.case].id.clone()];
                row.extend([(cell.trial + 1).to_string(), number(sample.value)]);
                row.extend([0, 1].map(|end| number(sample.bounds.map(|bounds| bounds[end]))));
                row.extend(values.iter().map(|(_, value)| label(value)));
                row.extend(dimensions.iter().map(|(name, _)| number(part(name))));
                row.extend([
                    unavailable.unwrap_or_default().to_owned(),
                    flags.collect::<Vec<_>>().join(" "),
                    number(state.usage.cost_usd),
                    exchange.reply,
                    exchange.target,
                    state.run.as_ref().map(ToString::to_string).unwrap_or_default(),
                    state.configuration.map(String::from).unwrap_or_default(),
                    self.keys[index].work.into(),
                ]);
                let observed = state.observed.as_deref();
                let ending = [
                    observed.and_then(|it| it.outcome).map(word),
                    observed.and_then(|it| it.verdict).map(word),
                    observed.and_then(|it| it.epochs).map(|epochs| epochs.to_string()),
                ];
                row.extend(ending.map(Option::unwrap_or_default));
                row.iter().try_for_each(|cell| csv.write_field(inert(cell).as_bytes()))?;
                csv.write_record(None::<&[u8]>)?;
            }
        }
        csv.flush()
    }
}

/// An experiment as it was last reported, for reading.
pub struct Stored {
    pub(crate) id: String,
    pub(crate) store: Store,
    folder: PathBuf,
}

impl Stored {
    pub fn find(store: &Store, id: &str) -> Option<Self> {
        let folder = store.root().join(FOLDER).join(id);
        let is_there = !id.contains('/') && folder.join(RESULTS).is_file();
        is_there.then(|| Self { id: id.into(), store: store.clone(), folder })
    }

    /// The results that the report used, in its order. The journal also holds results that were
    /// superseded.
    pub(crate) fn entries(&self) -> Result<(impl Iterator<Item = Result<Entry>>, Configurations)> {
        let table = Table::open(&self.folder.join(RESULTS), &["key"])?;
        let column = table.require("key")?;
        let mut keys: Vec<Digest> = Vec::new();
        for row in table {
            keys.extend(row?.get(column).parse::<Digest>());
        }
        let mut places = HashMap::new();
        let configurations = journal::read(&self.folder, |entry, place| {
            places.insert(entry.key, place);
        })?;
        let journal = Journal::open(&self.folder)?;
        let entries =
            keys.into_iter().filter_map(move |key| Some(journal.entry(*places.get(&key)?)));
        Ok((entries, configurations))
    }
}
