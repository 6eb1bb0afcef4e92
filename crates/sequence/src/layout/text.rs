//! A layout for a person to check.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veri_error::phrase::{count, excerpt, nearby};

use super::group::file_name;
use super::{Layout, Place, Subject};

/// Subjects that get a line each. The JSON has them all.
const SUBJECTS_SHOWN: usize = 24;

/// A layout in brief. A run records it before its first call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub subjects: Vec<SubjectOutline>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubjectOutline {
    pub subject: String,
    pub frames: usize,
    /// Its first frame and its last: a file, with the time point if it holds several.
    pub first: String,
    pub last: String,
    /// More than 1 where each slice is a file.
    pub files_per_frame: usize,
    pub channel: Option<String>,
}

impl Layout {
    pub(crate) fn outline(&self) -> Outline {
        let outline = |(name, Subject { places, channel }): (&String, &Subject)| {
            let (first, last) = (&places[0], &places[places.len() - 1]);
            let frame = |file: String, place: &Place| match place.time() {
                Some(time) => format!("{file} (time {time})"),
                None => file,
            };
            let path = |place: &Place| nearby(&place.files[0]).display().to_string();
            let is_beside = first.files[0].parent() == last.files[0].parent();
            SubjectOutline {
                subject: name.clone(),
                frames: places.len(),
                first: frame(path(first), first),
                last: frame(if is_beside { file_name(&last.files[0]) } else { path(last) }, last),
                files_per_frame: places.iter().map(|it| it.files.len()).max().unwrap_or(1),
                channel: channel.clone(),
            }
        };
        Outline { subjects: self.subjects.iter().map(outline).collect() }
    }
}

impl Outline {
    pub fn lines(&self) -> Vec<String> {
        let frames = count(self.subjects.iter().map(|it| it.frames).sum(), "frame");
        let mut lines =
            vec![format!("layout: {}, {frames}", count(self.subjects.len(), "subject"))];
        for SubjectOutline { subject, frames, first, last, files_per_frame, channel } in
            self.subjects.iter().take(SUBJECTS_SHOWN)
        {
            let mut line = format!("  {}: {}, {first}", excerpt(subject), count(*frames, "frame"));
            line.extend((*frames > 1).then(|| format!(" to {last}")));
            line.extend(
                (*files_per_frame > 1)
                    .then(|| format!("; {files_per_frame} files of slices a frame")),
            );
            line.extend(channel.iter().map(|channel| format!("; channel {channel}")));
            lines.push(line);
        }
        if self.subjects.len() > SUBJECTS_SHOWN {
            let more = self.subjects.len() - SUBJECTS_SHOWN;
            lines.push(format!("  and {more} more, which `veri sequence layout --json` lists"));
        }
        lines
    }
}

/// Signs that a frame's place in the order may not be its number.
pub(super) fn doubts(subjects: &BTreeMap<String, Subject>) -> Vec<String> {
    const BY_PLACE: &str = "frames are numbered by their place in the order, not by their names";
    let leap = |pair: &[Place]| pair[1].counter?.checked_sub(pair[0].counter?);
    let counts_by_one = |places: &[Place]| {
        2 * places.windows(2).filter(|pair| leap(pair) == Some(1)).count() >= places.len() - 1
    };
    let counted =
        || subjects.iter().filter(|(_, it)| it.places.len() > 1 && counts_by_one(&it.places));
    let start = counted().filter_map(|(_, it)| it.places[0].counter).min();
    let doubt = |(name, Subject { places, .. }): (&String, &Subject)| {
        let file = |place: &Place| file_name(&place.files[0]);
        if let Some(pair) = places.windows(2).find(|pair| leap(pair) > Some(1)) {
            let (a, b) = (file(&pair[0]), file(&pair[1]));
            return Some(format!(
                "{name}: a file seems to be missing between {a} and {b}; {BY_PLACE}"
            ));
        }
        let late = || {
            format!("{name} starts at {}, later than another subject; {BY_PLACE}", file(&places[0]))
        };
        (places[0].counter > start).then(late)
    };
    let mut doubts: Vec<String> = counted().filter_map(doubt).collect();
    if subjects.len() > 1 && subjects.values().all(|it| it.places.len() == 1) {
        doubts.push("each subject has one frame; if some are times of one subject, say so with {time} in `frames`".into());
    }
    doubts
}
