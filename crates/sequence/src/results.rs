//! The files that a user gets. A run rewrites its own, and never replaces anybody else's.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use veri_store::Recorder;

use crate::record::step;
use crate::{Row, Stop};

const PREDICTIONS: &str = "predictions.csv";
const TIMELINE: &str = "timeline.svg";
/// A spreadsheet runs a cell that starts with one of these.
const FORMULA: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    folder: PathBuf,
}

impl Results {
    /// The run's `out` or, where that has results already, a folder in it named after the run.
    pub fn claim(recorder: &Recorder) -> Result<Self, Stop> {
        let out = recorder.run().spec()?.out;
        let earlier = recorder.steps::<Self>(step::RESULTS)?.pop();
        if let Some(earlier) =
            earlier.filter(|it| it.folder == out || it.folder.parent() == Some(&out))
        {
            return Ok(earlier);
        }
        fs::create_dir_all(&out).map_err(|error| failed(&out, &error))?;
        let claimed = match out.join(TIMELINE).symlink_metadata() {
            Ok(_) => Err(ErrorKind::AlreadyExists.into()),
            Err(_) => File::create_new(out.join(PREDICTIONS)),
        };
        let results = match claimed {
            Ok(_) => Self { folder: out },
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Self { folder: out.join(recorder.run().id().as_str()) }
            }
            Err(error) => return Err(failed(&out, &error)),
        };
        recorder.step(step::RESULTS, &results, None)?;
        Ok(results)
    }

    pub fn predictions(&self) -> PathBuf {
        self.folder.join(PREDICTIONS)
    }

    pub fn timeline(&self) -> PathBuf {
        self.folder.join(TIMELINE)
    }

    /// A reader sees each file whole, as it was or as it now is.
    pub fn write(&self, rows: &[Row], timeline: &str) -> Result<(), Stop> {
        let replace = |path: PathBuf, bytes: &[u8]| {
            fs::create_dir_all(&self.folder)?;
            let mode = Permissions::from_mode(0o666);
            let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(&self.folder)?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        let written = table(rows).and_then(|table| replace(self.predictions(), &table));
        written
            .and_then(|()| replace(self.timeline(), timeline.as_bytes()))
            .map_err(|error| failed(&self.folder, &error))
    }
}

fn failed(folder: &Path, error: &io::Error) -> Stop {
    Stop::infrastructure(format!("cannot write the results in {}: {error}", folder.display()))
}

fn table(rows: &[Row]) -> io::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record([
        "embryo",
        "timepoint",
        "predicted",
        "raw",
        "file",
        "error",
        "reasoning",
        "provisional",
        "blank",
    ])?;
    for Row { subject, frame, file, is_blank, staged, .. } in rows {
        let cells = [
            subject.as_str(),
            &frame.to_string(),
            staged.stage.as_deref().unwrap_or_default(),
            staged.raw.as_deref().unwrap_or_default(),
            &file.file_name().unwrap_or_default().to_string_lossy(),
            staged.failure.as_ref().map_or("", |failure| &failure.message),
            staged.reasoning.as_deref().unwrap_or_default(),
            &staged.provisional.to_string(),
            &is_blank.to_string(),
        ]
        .map(|cell| if cell.starts_with(FORMULA) { format!("'{cell}") } else { cell.into() });
        table.write_record(cells)?;
    }
    table.into_inner().map_err(|error| error.into_error())
}

/// A cell without the mark that kept a spreadsheet from running it.
pub(crate) fn unmarked(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA)).unwrap_or(cell)
}
