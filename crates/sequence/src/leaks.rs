//! Finds the references that come from a subject of the run, and so give its labels away.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use veri_kernel::Digest;
use veri_store::Blobs;

use crate::Stop;
use crate::likeness::Likeness;
use crate::record::Shot;
use crate::stager::Frame;
use crate::variant::Reference;

/// The files of the references that seem to come from this frame's subject.
pub(crate) fn leaking<'a>(
    references: &'a BTreeMap<Digest, Reference>,
    frame: &Frame,
    pictures: &[Shot],
    blobs: &Blobs,
) -> Result<Vec<&'a Path>, Stop> {
    let folder = frame.place.files[0].parent().and_then(|it| it.canonicalize().ok());
    let mut seen = Vec::new();
    for shot in pictures.iter().filter(|_| !references.is_empty()) {
        let pixels = image::load_from_memory(&blobs.get(shot.picture)?);
        seen.push(Likeness::of(&pixels.map_err(Stop::infrastructure)?));
    }
    let leaks = |(picture, Reference { file, likenesses, .. }): &(&Digest, &Reference)| {
        let is_inside = file
            .canonicalize()
            .ok()
            .zip(folder.as_ref())
            .is_some_and(|(it, folder)| it.starts_with(folder));
        let is_copy = pictures.iter().any(|it| it.picture == **picture)
            || likenesses.iter().any(|theirs| seen.iter().any(|it| it.matches(theirs)));
        is_inside || is_copy || names(file, frame)
    };
    Ok(references.iter().filter(leaks).map(|(_, reference)| reference.file.as_path()).collect())
}

/// Whether a path, where it parts from the frame's, has the subject's name as whole words and
/// numbers: `Embryo1` has `embryo_1`, and `e10` does not have `e1`.
fn names(file: &Path, frame: &Frame) -> bool {
    let words = |text: &str| {
        let letters: Vec<char> = text.to_lowercase().chars().collect();
        let class = |c: &char| (c.is_alphabetic(), c.is_numeric());
        let runs =
            letters.chunk_by(|a, b| class(a) == class(b)).filter(|run| run[0].is_alphanumeric());
        runs.map(|run| run.iter().collect()).collect::<Vec<String>>()
    };
    let shared = file.iter().zip(&frame.place.files[0]).take_while(|(a, b)| a == b).count();
    let (own, subject) = (file.iter().skip(shared).collect::<PathBuf>(), words(&frame.subject));
    !subject.is_empty()
        && words(&own.to_string_lossy()).windows(subject.len()).any(|it| it == subject)
}
