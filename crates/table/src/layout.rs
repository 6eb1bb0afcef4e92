//! Finds the separator and the header from the start of a file.

use std::collections::BTreeMap;

use csv::ReaderBuilder;

use crate::same_name;

/// In order of preference. Text holds commas far more often than it holds the others.
const SEPARATORS: [u8; 4] = *b"\t;,|";
/// Rows that are looked at. No title is this long.
const SAMPLE_ROWS: usize = 200;

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) separator: u8,
    /// Rows with any text that come before the header.
    pub(crate) title_rows: usize,
}

pub(crate) fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

pub(crate) fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// The start of the file, split by one separator.
struct Sample {
    separator: u8,
    rows: Vec<Vec<String>>,
}

impl Sample {
    fn new(start: &[u8], separator: u8) -> Self {
        let rows = reader(separator).from_reader(start).into_byte_records().map_while(Result::ok);
        let rows = rows.filter(|row| !row.iter().all(is_blank)).take(SAMPLE_ROWS);
        let text = |cell: &[u8]| String::from_utf8_lossy(cell).trim().to_owned();
        Self { separator, rows: rows.map(|row| row.iter().map(text).collect()).collect() }
    }

    /// How many rows share the commonest width above 1.
    fn agreement(&self) -> usize {
        commonest(self.rows.iter().map(Vec::len).filter(|width| *width > 1)).1
    }

    /// A title fills one cell, or at most half of the columns that the rows usually do.
    fn title_rows(&self) -> usize {
        let extent = |row: &Vec<String>| row.iter().rposition(|it| !it.is_empty()).unwrap_or(0) + 1;
        let (usual, _) = commonest(self.rows.iter().map(extent));
        self.rows.iter().take_while(|row| 2 * extent(row) <= usual).count()
    }

    /// Whether it is one column of numbers with decimal commas, under its name.
    fn splits_numbers(&self) -> bool {
        let is_number = |cell: &String| cell.parse::<i64>().is_ok();
        self.separator == b','
            && matches!(&self.rows[..], [name, rest @ ..] if name.len() == 1
                && rest.iter().all(|row| row.len() <= 2 && row.iter().all(is_number)))
    }
}

/// The commonest value, the larger of two that are as common, and how often it occurs.
fn commonest(values: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::<usize, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default()
}

impl Layout {
    /// The header is the first row that has every `required` name. Failing that, shape decides.
    pub(crate) fn find(start: &[u8], required: &[&str]) -> Self {
        // Excel reads this first line as an instruction.
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\n', rest @ ..] = start {
            let layout = Self::among(vec![Sample::new(rest, *separator)], required);
            return Self { separator: *separator, title_rows: layout.title_rows + 1 };
        }
        Self::among(SEPARATORS.map(|separator| Sample::new(start, separator)).into(), required)
    }

    fn among(mut samples: Vec<Sample>, required: &[&str]) -> Self {
        samples.retain(|sample| !sample.splits_numbers());
        samples.sort_by_key(|sample| std::cmp::Reverse(sample.agreement()));
        let has_all = |row: &Vec<String>| {
            required.iter().all(|name| row.iter().any(|cell| same_name(cell, name)))
        };
        let named = samples.iter().filter(|_| !required.is_empty()).find_map(|sample| {
            Some(Self {
                separator: sample.separator,
                title_rows: sample.rows.iter().position(has_all)?,
            })
        });
        let shaped =
            samples.iter().find(|it| 2 * it.agreement() >= it.rows.len()).or(samples.first());
        named
            .or(shaped.map(|it| Self { separator: it.separator, title_rows: it.title_rows() }))
            .unwrap_or(Self { separator: b';', title_rows: 0 })
    }
}
