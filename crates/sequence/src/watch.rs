//! Stages frames as a microscope writes them.
//!
//! The folder is polled, since network drives send no notice of changes. Nothing says that a file
//! is finished, so one is taken once it is whole and has stopped changing.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use veri_store::Activity;
use veri_volume::Error;

use crate::layout::{Layout, Lister, Place, Subject};
use crate::record::{Cause, Row, step};
use crate::render::{Stamp, content_hash, stamps};
use crate::stager::{Frame, short};
use crate::walk::{SUBJECTS_AT_ONCE, check_provider, frames_due, places_passed};
use crate::{Stager, Stop};

const POLL: Duration = Duration::from_millis(250);
/// A doubtful file gets this many settling times: one that is broken or has fewer slices than the
/// last though a later one has begun, or one whose number leaps.
const DOUBT: u32 = 5;
/// And this many where nothing shows that the microscope has moved on from a shallow stack.
const LONG_DOUBT: u32 = 60;
/// Leaps in a name's number that may be files yet to come. A larger one is a clock.
const GAPS: std::ops::Range<u64> = 2..10;
/// Between tries while a provider is down. An overnight recording must outlast an outage.
const OUTAGE_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct WatchTimes {
    /// How long a file must stay unchanged.
    pub settle: Duration,
    /// How long nothing may happen before the watch ends. Without it, the watch never does.
    pub idle: Option<Duration>,
}

/// `on_frame` is called after each frame is recorded.
pub(crate) async fn watch(
    stager: &Stager,
    mut lister: Lister,
    times: WatchTimes,
    on_frame: impl Fn() -> Result<(), Stop>,
) -> Result<(), Stop> {
    let mut watcher = Watcher {
        stager,
        times,
        seen: HashMap::new(),
        checked: HashMap::new(),
        broken: HashMap::new(),
        last_change: Instant::now(),
    };
    let (mut layout, mut listed) = (Layout::default(), None::<Instant>);
    let (mut under_way, mut busy) = (FuturesUnordered::new(), HashSet::new());
    loop {
        if listed.is_none_or(|at| at.elapsed() >= POLL) {
            lister = refresh(stager, lister, &mut layout).await?;
            for (name, subject) in &layout.subjects {
                watcher.observe(name, &subject.places)?;
            }
            listed = Some(Instant::now());
        }
        let is_ending = busy.is_empty()
            && times
                .idle
                .is_some_and(|idle| watcher.last_change.elapsed() >= idle.max(times.settle));
        for (subject, Subject { places, .. }) in &layout.subjects {
            if busy.len() < SUBJECTS_AT_ONCE
                && !busy.contains(subject)
                && let Some(frame) = watcher.ready(subject, places, is_ending)
            {
                busy.insert(subject.clone());
                under_way.push(stage(stager, frame));
            }
        }
        if is_ending && busy.is_empty() {
            return layout.doubts.iter().try_for_each(|doubt| stager.warn(doubt, doubt));
        }
        tokio::select! {
            Some(staged) = under_way.next() => {
                let subject = staged?;
                // The layout may have changed while the frame was with the model.
                layout.check_rows(&Vec::from_iter(stager.last(&subject))).map_err(Stop::Layout)?;
                busy.remove(&subject);
                watcher.last_change = Instant::now();
                on_frame()?;
            }
            () = tokio::time::sleep(POLL) => {}
        }
    }
}

/// Lays the files out again if they have changed, and records the layout when it has a new subject.
async fn refresh(stager: &Stager, mut lister: Lister, layout: &mut Layout) -> Result<Lister, Stop> {
    let staged = stager.files();
    let list = move || {
        let files = lister.files(&staged);
        let fresh =
            files.map(|files| (!lister.has_laid_out(&files)).then(|| lister.lay_out(&files)));
        (lister, fresh)
    };
    let (lister, fresh) = tokio::task::spawn_blocking(list).await.map_err(Stop::infrastructure)?;
    match fresh {
        // A network drive may be away for a moment.
        Err(error) => stager.warn(&error.message, &error.message)?,
        Ok(None) => {}
        Ok(Some(fresh)) => {
            let fresh = fresh.map_err(Stop::Layout)?;
            fresh.check_rows(&stager.rows()).map_err(Stop::Layout)?;
            if fresh.subjects.keys().any(|name| !layout.subjects.contains_key(name)) {
                stager.recorder().step(step::LAYOUT, &fresh.outline(), None)?;
            }
            fresh.left_out.iter().try_for_each(|why| stager.warn(why, why))?;
            *layout = fresh;
        }
    }
    Ok(lister)
}

/// The files that hold a frame's pixels. In an OME-Zarr folder, these are the frame's own chunks.
fn pixel_files(place: &Place) -> Vec<PathBuf> {
    let is_folder = place.files[0].is_dir();
    let chunks = is_folder.then(|| place.open().ok()).flatten().map(|it| it.files().to_vec());
    chunks.unwrap_or_else(|| place.files.clone())
}

/// Returns the subject.
async fn stage(stager: &Stager, frame: Frame) -> Result<String, Stop> {
    let stamp = || stamps(&pixel_files(&frame.place)).ok();
    loop {
        let before = stamp();
        let row = stager.examine(&frame).await?;
        match &row.staged.failure {
            Some(failure) if failure.cause == Cause::Outage => {
                let message = format!("{}; trying again", failure.message);
                stager.recorder().activity(Activity::notice(message))?;
                tokio::time::sleep(OUTAGE_PAUSE).await;
            }
            // It was not finished after all, and will be taken up when it has settled again.
            Some(_) if stamp() != before => return Ok(frame.subject.clone()),
            _ => {
                stager.record(row)?;
                return check_provider(stager, &frame.subject).map(|()| frame.subject.clone());
            }
        }
    }
}

struct Watcher<'a> {
    stager: &'a Stager,
    times: WatchTimes,
    /// Each file's stamp, and since when it has had it.
    seen: HashMap<PathBuf, (Option<Stamp>, Instant)>,
    /// For each subject, the stamps that its last frame had when it was compared with its row.
    checked: HashMap<String, Option<Vec<Stamp>>>,
    /// The stamps at which each frame that was given up on was last tried, by its first file.
    broken: HashMap<PathBuf, Option<Vec<Stamp>>>,
    /// When a file last changed, or a frame was last staged.
    last_change: Instant,
}

impl Watcher<'_> {
    /// Looks at the last staged frame and those after it, and at any files that are new before it.
    fn observe(&mut self, subject: &str, places: &[Place]) -> Result<(), Stop> {
        let done = places_passed(self.stager, subject, places).saturating_sub(1);
        let mut staged = None::<HashSet<PathBuf>>;
        for file in places[..done].iter().flat_map(|place| &place.files) {
            if self.seen.contains_key(file) {
                continue;
            }
            self.file_unchanged_for(file);
            let staged = staged.get_or_insert_with(|| self.stager.files().into_iter().collect());
            let window = self.stager.setup.task.window;
            if window.first == 0 && window.holds(1) && !staged.contains(file) {
                let message = format!(
                    "{} came after later frames were staged, and is left out, so their numbers may \
                     be too low; `veri run` stages the whole series",
                    short(file)
                );
                self.stager.warn(&message, &message)?;
            }
        }
        // An OME-Zarr array may have room for a thousand time points, which are written in order.
        let ahead = places[done..]
            .iter()
            .enumerate()
            .filter(|(at, it)| *at < 3 || it.time().is_none_or(|it| it == 0));
        ahead.for_each(|(_, place)| _ = self.unchanged_for(place));
        self.notice_mended(subject, &places[..done])
    }

    /// Later answers rest on a history without such a frame, so it cannot be staged now.
    fn notice_mended(&mut self, subject: &str, places: &[Place]) -> Result<(), Stop> {
        let broken: Vec<(PathBuf, Option<usize>)> = self.stager.with_rows(subject, |rows| {
            let unread = rows.values().rev().skip(1).filter(|row| row.content.is_none());
            unread.map(|row| (row.file.clone(), row.time)).collect()
        });
        for (file, time) in broken {
            let place = places.iter().find(|it| it.files.contains(&file) && it.time() == time);
            let Some(place) = place else { continue };
            let stamp = stamps(&place.files).ok();
            if self.broken.insert(file.clone(), stamp.clone()) != Some(stamp)
                && place.open().is_ok()
            {
                let message = format!(
                    "{} became whole after later frames were staged, and stays unanswered; \
                     `veri run` stages the whole series",
                    short(&file)
                );
                self.stager.warn(&message, &message)?;
            }
        }
        Ok(())
    }

    fn unchanged_for(&mut self, place: &Place) -> Duration {
        let each = pixel_files(place).into_iter().map(|file| self.file_unchanged_for(&file));
        each.min().unwrap_or_default()
    }

    fn file_unchanged_for(&mut self, file: &Path) -> Duration {
        let stamp = Stamp::of(file).ok();
        match self.seen.get(file) {
            Some((held, since)) if *held == stamp => since.elapsed(),
            _ => {
                self.last_change = Instant::now();
                self.seen.insert(file.into(), (stamp, self.last_change));
                Duration::ZERO
            }
        }
    }

    /// The subject's frame to stage now. At the watch's end, no file gets more time.
    fn ready(&mut self, subject: &str, places: &[Place], is_ending: bool) -> Option<Frame> {
        let (settle, last) = (self.times.settle, self.stager.last(subject));
        let passed = places[..places_passed(self.stager, subject, places)].last();
        // A TIFF of many time points changes with each, so that says nothing of the last one.
        let is_own = |(row, place): &(&Row, &Place)| {
            place.files.contains(&row.file)
                && (row.file.is_dir() || row.time.is_none() && row.file.exists())
        };
        if let Some((row, place)) = last.as_ref().zip(passed).filter(is_own) {
            if self.unchanged_for(place) <= settle {
                return None;
            }
            if self.was_rewritten(row, place) {
                return Some(Frame {
                    subject: subject.into(),
                    number: row.frame,
                    place: place.clone(),
                });
            }
        }
        let mut due = frames_due(self.stager, subject, places);
        let frame = due.next()?;
        let quiet = self.unchanged_for(&frame.place);
        if quiet <= settle {
            return None;
        }
        let is_overtaken = match due.next() {
            Some(next) if next.place.files[0].is_dir() => next.place.open().is_ok(),
            _ => places.last().is_some_and(|it| it.files != frame.place.files),
        };
        let usual = last.as_ref().and_then(|row| row.depth);
        let leap = passed.and_then(|before| frame.place.counter?.checked_sub(before.counter?));
        let opened = frame.place.open().map_err(|error| match error {
            Error::InSlice(_, error) => *error,
            error => error,
        });
        let settlings = match opened {
            _ if is_ending => 1,
            Ok(volume) if volume.lacks_chunks() || usual.is_some_and(|it| volume.depth() < it) => {
                if is_overtaken {
                    DOUBT
                } else {
                    LONG_DOUBT
                }
            }
            Ok(_) if leap.is_some_and(|leap| GAPS.contains(&leap)) => DOUBT,
            Ok(_) | Err(Error::TooLarge(_) | Error::Unsupported(_)) => 1,
            Err(_) if is_overtaken => DOUBT,
            Err(Error::Choice(_)) => LONG_DOUBT,
            Err(_) => return None,
        };
        (quiet > settle * settlings).then_some(frame)
    }

    /// A writer that paused for longer than the settling time has since gone on.
    fn was_rewritten(&mut self, row: &Row, place: &Place) -> bool {
        let (stamp, store) =
            (stamps(&pixel_files(place)).ok(), self.stager.recorder().run().store());
        self.checked.insert(row.subject.clone(), stamp.clone()) != Some(stamp)
            && place.open().is_ok_and(|it| {
                content_hash(store, &place.files[0], it.files()).ok() != row.content
            })
    }
}
