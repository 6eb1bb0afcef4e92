//! The page with its documents in it: one file, which needs no server.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_lab::Overview;
use veri_store::{Blobs, Run, Secrets};

use crate::experiment::{self, ExperimentView};
use crate::record::{Document, Record};
use crate::{Subject, Viewer, blob, listing, page};

/// A browser holds the whole file in memory, and one much larger crashes its tab.
const MOST_BYTES: usize = 256 << 20;

/// What an export holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exported {
    pub runs: usize,
    pub experiments: usize,
    pub bytes: usize,
    /// Pictures for which there was no room.
    pub left_out: usize,
    /// Whether it took the place of a file that had something in it.
    pub replaced: bool,
}

/// Which files an export may replace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    EarlierExport,
    AnyFile,
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    /// The file's name, for errors.
    path: &'a Path,
    blobs: &'a Blobs,
    secrets: Secrets,
    tally: Exported,
    seen: HashSet<Digest>,
    /// They come last. Those that a run opens on get the room first.
    pictures: [Vec<Digest>; 2],
}

impl Writer<'_> {
    fn write(&mut self, text: &str) -> Result<()> {
        self.tally.bytes += text.len();
        if self.tally.bytes > MOST_BYTES {
            let most = MOST_BYTES >> 20;
            let message =
                format!("the export would be larger than {most} MiB, even without its pictures");
            return Err(Error::bad_input(message)
                .help("export one run or experiment: `veri view ID --export report.html`"));
        }
        self.out.write_all(text.as_bytes()).map_err(|cause| unwritable(self.path, cause))
    }

    /// A snapshot's files are stored as they are, and so are redacted only here.
    fn add(&mut self, key: &str, json: &Value) -> Result<()> {
        let mut json = json.clone();
        self.secrets.redact_json(&mut json);
        self.write(&page::element(key, &json))
    }

    fn add_with_blobs(&mut self, key: &str, document: Document, opens_on: bool) -> Result<()> {
        self.add(key, &document.json)?;
        for digest in document.blobs {
            if blob::is_picture(self.blobs, digest) {
                self.pictures[usize::from(!opens_on)].push(digest);
            } else if self.seen.insert(digest) {
                self.add(&format!("blobs/{digest}"), &blob::document(self.blobs, digest))?;
            }
        }
        Ok(())
    }

    /// Leaves `reserve` bytes of room.
    fn add_pictures(&mut self, reserve: usize) -> Result<()> {
        for digest in std::mem::take(&mut self.pictures).concat() {
            if !self.seen.insert(digest) {
                continue;
            }
            let bytes = self.blobs.get(digest).unwrap_or_default();
            let Some(kind) = blob::picture_type(&bytes) else { continue };
            let url = format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes));
            let json = json!({"kind": "picture", "url": url});
            let element = page::element(&format!("blobs/{digest}"), &json);
            if self.tally.bytes + element.len() + reserve > MOST_BYTES {
                self.tally.left_out += 1;
            } else {
                self.write(&element)?;
            }
        }
        Ok(())
    }
}

impl Viewer {
    /// Writes one HTML file with the subject and nothing else of the store.
    pub fn export(&self, subject: &Subject, path: &Path, overwrite: Overwrite) -> Result<Exported> {
        let replaced = fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0);
        if replaced && overwrite == Overwrite::EarlierExport && !is_export(path) {
            let message = format!("{} exists, and is not an export of the viewer", path.display());
            return Err(Error::bad_input(message)
                .help("name another file, or add --force to replace this one"));
        }
        let exported = write_whole(path, |out| self.write(subject, out, path))?;
        Ok(Exported { replaced, ..exported })
    }

    fn write(&self, subject: &Subject, out: &mut dyn Write, path: &Path) -> Result<Exported> {
        let (tally, seen, pictures) = Default::default();
        let (blobs, secrets) = (self.store.blobs(), self.store.secrets());
        let mut writer = Writer { out, path, blobs, secrets, tally, seen, pictures };
        let [before, after] = page::around(&self.store, Some(&subject.fragment()));
        writer.write(&before)?;

        let experiments = match subject {
            Subject::Store => Overview::all(&self.store)?,
            Subject::Experiment(overview) => vec![overview.clone()],
            Subject::Run(_) => Vec::new(),
        };
        let mut wanted = BTreeSet::new();
        for overview in &experiments {
            let (experiment_view, key) =
                (ExperimentView::read(overview), format!("experiments/{}", overview.id));
            wanted.extend(experiment_view.runs().cloned());
            writer.add(&key, &experiment_view.head())?;
            for (page, exchanges) in
                (0..).map_while(|page| experiment_view.exchanges(page)).enumerate()
            {
                writer.add(&format!("{key}/exchanges/{page}"), &exchanges)?;
            }
        }
        writer.add("experiments", &experiments.iter().map(experiment::row).collect())?;

        let is_wanted = |run: &Run| match subject {
            Subject::Store => true,
            Subject::Experiment(_) => wanted.contains(run.id()),
            Subject::Run(id) => run.id() == id,
        };
        let (mut rows, mut found) = (Vec::new(), BTreeMap::new());
        for run in self.store.run_folders()?.into_iter().rev().filter(is_wanted) {
            if listing::stamp(&run).is_some() {
                let (id, record) = (run.id().clone(), Record::read(run));
                self.add_run(&mut writer, &format!("runs/{id}"), &record)?;
                found.insert(id, record.searched_text());
                rows.push(record.row());
            }
        }
        writer.add(
            "runs",
            &json!({"version": 1, "rows": rows, "gone": [], "unread": 0, "found": found}),
        )?;
        writer.add_pictures(after.len())?;
        writer.write(&after)?;
        Ok(Exported { runs: rows.len(), experiments: experiments.len(), ..writer.tally })
    }

    fn add_run(&self, writer: &mut Writer, key: &str, record: &Record) -> Result<()> {
        writer.add_with_blobs(key, record.head(self.presenter), true)?;
        for (age, round) in record.rounds().iter().rev().enumerate() {
            if let Some(attempt) = round.attempt {
                let key = format!("{key}/attempts/{}", round.number);
                writer.add_with_blobs(&key, record.attempt(attempt), age == 0)?;
            }
            if let Some(snapshot) = round.snapshot {
                let key = format!("{key}/files/{}", round.number);
                writer.add_with_blobs(&key, record.files(snapshot), false)?;
            }
        }
        let rounds = record.rounds();
        let versions: Vec<_> =
            rounds.iter().filter_map(|it| Some((it.number, it.snapshot?))).collect();
        for (late, (to, after)) in versions.iter().enumerate() {
            for (early, (from, before)) in versions[..late].iter().enumerate() {
                // Every pair would grow with the square of a long run.
                if early == 0 || early + 1 == late || late + 1 == versions.len() {
                    let key = format!("{key}/files/{from}/{to}");
                    writer.add_with_blobs(&key, record.compared([*before, *after]), false)?;
                }
            }
        }
        // It has been searched for secrets, and redacting its base64 could only corrupt it.
        if let Some(patch) = record.patch(Some(&writer.secrets)) {
            writer.write(&page::element(&format!("{key}/patch"), &patch))?;
        }
        writer.add_with_blobs(
            &format!("{key}/transcript"),
            record.transcript(self.presenter),
            false,
        )
    }
}

/// Goes by the head of the page, which every release has written alike.
fn is_export(path: &Path) -> bool {
    const HEAD_BYTES: u64 = 1024;
    let mut head = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    read.is_ok()
        && head.starts_with("<!doctype html>")
        && ["connect-src 'none'", "<title>VeriHarness</title>"].iter().all(|it| head.contains(it))
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::bad_input(format!("cannot write {}: {cause}", path.display()))
}

/// An export that fails leaves an earlier file as it was.
fn write_whole<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let failed = |cause| unwritable(path, cause);
    let fill = |file: &fs::File| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|written| out.flush().map(|()| written).map_err(failed))
    };
    // A link, a pipe or a device is written to, and never replaced.
    if fs::symlink_metadata(path).is_ok_and(|it| !it.is_file()) {
        return fill(&fs::File::create(path).map_err(failed)?);
    }
    let path = std::path::absolute(path).map_err(failed)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder).map_err(failed)?;
    let usual = fs::Permissions::from_mode(0o666);
    let draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder).map_err(failed)?;
    let written = fill(draft.as_file())?;
    draft.persist(&path).map_err(|it| failed(it.error))?;
    Ok(written)
}
