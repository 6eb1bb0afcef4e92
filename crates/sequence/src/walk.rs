//! Stages a finished series: the subjects at once, and each one's frames in order.

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::layout::{Layout, Place};
use crate::record::step;
use crate::stager::Frame;
use crate::{Stager, Stop};

/// As many as there are calls in flight by default.
pub(crate) const SUBJECTS_AT_ONCE: usize = 16;
/// Frames in a row that a provider may fail before the fault is taken to be its own.
const MOST_LOST: usize = 3;

pub(crate) async fn walk(stager: &Stager, layout: &Layout) -> Result<(), Stop> {
    stager.recorder().step(step::LAYOUT, &layout.outline(), None)?;
    layout.warnings().try_for_each(|doubt| stager.warn(doubt, doubt))?;
    let subjects: Vec<_> =
        layout.subjects.iter().map(|(name, it)| subject(stager, name, &it.places)).collect();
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

async fn subject(stager: &Stager, subject: &str, places: &[Place]) -> Result<(), Stop> {
    for frame in frames_due(stager, subject, places) {
        stager.record(stager.examine(&frame).await?)?;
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

/// How many of a subject's places lie up to its last staged frame.
pub(crate) fn places_passed(stager: &Stager, subject: &str, places: &[Place]) -> usize {
    stager.with_rows(subject, |rows| {
        let found = rows.values().rev().find_map(|row| {
            let is_passed = |it: &Place| it.time().unwrap_or(0) <= row.time.unwrap_or(0);
            places.iter().rposition(|place| place.files.contains(&row.file) && is_passed(place))
        });
        found.map_or(0, |index| index + 1)
    })
}

/// The frames of the window after the subject's last row. Counting on from that row keeps the
/// numbers right when earlier files have been moved away.
pub(crate) fn frames_due<'a>(
    stager: &Stager,
    subject: &'a str,
    places: &'a [Place],
) -> impl Iterator<Item = Frame> + use<'a> {
    let window = stager.setup.task.window;
    let numbers = stager.last(subject).map_or(0, |last| last.frame + 1)..;
    let due = numbers.zip(&places[places_passed(stager, subject, places)..]);
    due.filter(move |(number, _)| window.holds(*number)).map(|(number, place)| Frame {
        subject: subject.into(),
        number,
        place: place.clone(),
    })
}
