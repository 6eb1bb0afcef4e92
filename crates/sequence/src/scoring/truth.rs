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
        }

        let File { transitions } =
            serde_json::from_str(&crate::variant::text(path)?).map_err(|error| {
                Error::bad_input(format!("the truth cannot be read: {error}"))
                    .at(format_args!("{}:{}", path.display(), error.line()))
                    .help(r#"write {"transitions": {"SUBJECT": {"STAGE": FIRST_FRAME}}}"#)
            })?;
        let subjects = transitions.0.into_iter().map(|(subject, Entries(labels))| {
            let onsets = onsets(labels, stages)
                .map_err(|it| it.at(format_args!("{}, under {subject:?}", path.display())))?;
            Ok((subject, onsets))
        });
        Ok(Self { subjects: subjects.collect::<Result<_>>()? })
    }

    /// The latest stage begun at or before the frame.
    pub(crate) fn at(&self, subject: &str, frame: usize) -> Option<usize> {
        self.subjects
            .get(subject)?
            .iter()
            .rfind(|(_, onset)| **onset <= frame)
            .map(|(rank, _)| *rank)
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
