use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use veri_error::{Error, Result};

use crate::Stages;

/// The frame at which each stage begins, by its place in the order.
pub(crate) type Onsets = BTreeMap<usize, usize>;

/// What a person saw: for each subject, the frame at which each stage begins.
#[derive(Clone, Debug)]
pub struct Truth {
    pub(crate) subjects: BTreeMap<String, Onsets>,
    /// The file says that its numbers are places, whatever they look like.
    by_place: bool,
}

/// A JSON object that has each name once. Otherwise the last would win, unseen.
struct Entries<T>(BTreeMap<String, T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<String, T>()? {
            let name = name.trim();
            if self.0.insert(name.into(), value).is_some() {
                return Err(A::Error::custom(format!("{name:?} is listed twice")));
            }
        }
        Ok(self)
    }
}

impl Truth {
    pub fn read(path: &Path, stages: &Stages) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            /// A null is a stage that was not reached.
            transitions: Entries<Entries<Option<f64>>>,
            #[serde(default)]
            by_place: bool,
        }

        let File { transitions, by_place } = serde_json::from_str(&crate::variant::text(path)?)
            .map_err(|error| {
                Error::bad_input(format!("the truth cannot be read: {error}"))
                    .at(format_args!("{}:{}", path.display(), error.line()))
                    .help(r#"write {"transitions": {"SUBJECT": {"STAGE": FIRST_FRAME}}}"#)
            })?;
        let subjects = transitions.0.into_iter().map(|(subject, Entries(labels))| {
            let onsets = onsets(labels, stages)
                .map_err(|it| it.at(format_args!("{}, under {subject:?}", path.display())))?;
            Ok((subject, onsets))
        });
        Ok(Self { subjects: subjects.collect::<Result<_>>()?, by_place })
    }

    /// The latest stage begun at or before the frame.
    pub(crate) fn at(&self, subject: &str, frame: usize) -> Option<usize> {
        self.subjects
            .get(subject)?
            .iter()
            .rfind(|(_, onset)| **onset <= frame)
            .map(|(rank, _)| *rank)
    }

    /// Fails if the onsets look like the numbers in the files' names, and those are not the places.
    pub(crate) fn check_numbering(&self, subject: &str, names: &[u64]) -> Result<()> {
        let Some(onsets) = self.subjects.get(subject).filter(|_| !self.by_place) else {
            return Ok(());
        };
        let earliest = onsets.values().min().copied();
        let misread = onsets.values().find_map(|onset| {
            let place = names.iter().position(|it| *it == *onset as u64)?;
            let is_telling = *onset >= names.len() || place == 0 && Some(*onset) == earliest;
            (is_telling && place != *onset).then_some((onset, place))
        });
        let Some((onset, place)) = misread else { return Ok(()) };
        Err(Error::bad_input(format!(
            "the truth seems to have the numbers in {subject}'s file names: the file numbered {onset} is frame {place}"
        ))
        .help(r#"count the frames from 0, by their place in the order; if the truth does, add "by_place": true to it"#))
    }

    /// Fails if there are subjects, and it has none of them.
    pub fn check_subjects<'a>(&self, subjects: impl IntoIterator<Item = &'a String>) -> Result<()> {
        let subjects: Vec<&String> = subjects.into_iter().collect();
        if subjects.is_empty() || subjects.iter().any(|it| self.subjects.contains_key(*it)) {
            return Ok(());
        }
        let (theirs, ours) = (some_of(self.subjects.keys()), some_of(subjects));
        Err(Error::bad_input(format!(
            "the truth is for other subjects: it has {theirs}, and the frames are of {ours}"
        ))
        .help(
            "`veri sequence layout` shows the subjects' names, and {subject} in `frames` sets them",
        ))
    }
}

fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 5;
    let mut names: Vec<&str> = names.into_iter().map(String::as_str).collect();
    names.dedup();
    match names.len() {
        0 => "none".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

fn onsets(labels: BTreeMap<String, Option<f64>>, stages: &Stages) -> Result<Onsets> {
    let mut onsets = Onsets::new();
    for (label, onset) in labels {
        let rank = stages.find(&label)?;
        let Some(onset) = onset else { continue };
        let frame = frame_number(onset).ok_or_else(|| {
            Error::bad_input(format!("{label} begins at {onset}, which is no frame's number"))
        })?;
        if onsets.insert(rank, frame).is_some() {
            return Err(Error::bad_input(format!("the stage {label:?} begins twice")));
        }
    }
    let backwards = onsets.iter().zip(onsets.iter().skip(1)).find(|(a, b)| b.1 < a.1);
    if let Some(((early, at), (late, sooner))) = backwards {
        let (early, late) = (&stages.names()[*early], &stages.names()[*late]);
        return Err(Error::bad_input(format!(
            "{late} begins at frame {sooner}, before {early} at {at}"
        ))
        .help("list the stages in the order in which they happen"));
    }
    Ok(onsets)
}

pub(crate) fn frame_number(number: f64) -> Option<usize> {
    (number.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&number))
        .then_some(number as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn onsets_in_the_numbers_of_the_names_are_refused() {
        let is_refused = |onsets: [usize; 2], names: [u64; 4], by_place| {
            let subjects = [("e1".to_owned(), onsets.into_iter().enumerate().collect())].into();
            Truth { subjects, by_place }.check_numbering("e1", &names).is_err()
        };
        assert!(
            is_refused([1, 3], [1, 2, 3, 4], false) && is_refused([0, 20], [0, 10, 20, 30], false)
        );
        assert!(
            !is_refused([0, 2], [1, 2, 3, 4], false) && !is_refused([1, 9], [0, 1, 2, 3], false)
        );
        assert!(!is_refused([1, 3], [1, 2, 3, 4], true));
    }
}
