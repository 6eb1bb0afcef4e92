//! Stages a finished series: the subjects at once, and each one's frames in order.

use std::path::{Path, PathBuf};

use futures_util::{StreamExt, TryStreamExt, stream};
use veri_volume::Tiff;

use crate::listing::natural;
use crate::stager::Frame;
use crate::{Listing, Stager, Stop};

/// As many as there are calls in flight by default.
pub(crate) const SUBJECTS_AT_ONCE: usize = 16;
/// Frames in a row that a provider may fail before the fault is taken to be its own.
const MOST_LOST: usize = 3;

pub async fn walk(stager: &Stager, listing: &Listing) -> Result<(), Stop> {
    listing
        .doubts(&stager.setup.task.stages)
        .iter()
        .try_for_each(|doubt| stager.warn(doubt, doubt))?;
    let subjects: Vec<_> =
        listing.subjects.iter().map(|(name, files)| subject(stager, name, files)).collect();
    stream::iter(subjects).buffer_unordered(SUBJECTS_AT_ONCE).try_collect::<()>().await?;
    let rows = stager.rows();
    let lost =
        rows.iter().find_map(|row| row.staged.failure.as_ref().filter(|it| it.is_providers()));
    match lost {
        Some(failure) if rows.iter().all(|row| row.staged.raw.is_none()) => {
            Err(Stop::infrastructure(&failure.message))
        }
        _ => Ok(()),
    }
}

async fn subject(stager: &Stager, subject: &str, files: &[PathBuf]) -> Result<(), Stop> {
    while let Some(frame) = next_frame(stager, subject, files) {
        stager.record(&stager.examine(&frame).await?)?;
        check_provider(stager, subject)?;
    }
    Ok(())
}

pub(crate) fn check_provider(stager: &Stager, subject: &str) -> Result<(), Stop> {
    stager.with_rows(subject, |rows| {
        let lost = rows
            .values()
            .rev()
            .map_while(|row| row.staged.failure.as_ref().filter(|it| it.is_providers()));
        match lost.take(MOST_LOST).collect::<Vec<_>>()[..] {
            ref all @ [last, ..] if all.len() == MOST_LOST => {
                Err(Stop::infrastructure(&last.message))
            }
            _ => Ok(()),
        }
    })
}

/// The first frame of the window after the subject's last row. Counting on from that row keeps the
/// numbers right when earlier files have been moved away.
pub(crate) fn next_frame(stager: &Stager, subject: &str, files: &[PathBuf]) -> Option<Frame> {
    let (task, last) = (&stager.setup.task, stager.last(subject));
    let times = |file: &Path| {
        let count = || Tiff::open(file).and_then(|tiff| tiff.time_points(&task.selection));
        // A file that cannot be read is one frame, which then fails and names it.
        if task.all_times { count().unwrap_or(1) } else { 1 }
    };
    let key = last.as_ref().map(|last| natural(&last.file, &task.stages));
    let start =
        key.map_or(0, |key| files.partition_point(|file| natural(file, &task.stages) < key));
    let places = files[start..].iter().flat_map(|file| {
        let done = last
            .as_ref()
            .filter(|last| last.file == *file)
            .map_or(0, |last| last.time.unwrap_or(0) + 1);
        (done..times(file)).map(move |time| (file, time))
    });
    let numbers =
        last.as_ref().map_or(0, |last| last.frame + 1)..=task.window.last.unwrap_or(usize::MAX);
    let (number, (file, time)) =
        numbers.zip(places).find(|(number, _)| task.window.holds(*number))?;
    Some(Frame {
        subject: subject.into(),
        number,
        file: file.clone(),
        time: task.all_times.then_some(time),
    })
}
