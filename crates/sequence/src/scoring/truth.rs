use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::{BadInput, Stages};

/// The frame at which each stage begins, by its place in the order.
pub(crate) type Onsets = BTreeMap<usize, usize>;

/// What a person saw: for each subject, the frame at which each stage begins.
#[derive(Clone, Debug)]
pub struct Truth {
    pub(crate) subjects: BTreeMap<String, Onsets>,
}

impl Truth {
    pub fn read(path: &Path, stages: &Stages) -> Result<Self, BadInput> {
        #[derive(Deserialize)]
        struct File {
            /// A null is a stage that was not reached.
            transitions: BTreeMap<String, BTreeMap<String, Option<f64>>>,
        }

        let File { transitions } =
            serde_json::from_str(&crate::variant::text(path)?).map_err(|error| {
                BadInput::new(format!("the truth cannot be read: {error}"))
                    .at(format_args!("{}:{}", path.display(), error.line()))
                    .help(r#"write {"transitions": {"SUBJECT": {"STAGE": FIRST_FRAME}}}"#)
            })?;
        let subjects = transitions.into_iter().map(|(subject, labels)| {
            let onsets = onsets(labels, stages)
                .map_err(|it| it.at(format_args!("{}, under {subject:?}", path.display())))?;
            Ok((subject.trim().to_owned(), onsets))
        });
        Ok(Self { subjects: subjects.collect::<Result<_, BadInput>>()? })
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
    pub fn check_subjects<'a>(
        &self,
        subjects: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), BadInput> {
        let subjects: Vec<&String> = subjects.into_iter().collect();
        if subjects.is_empty() || subjects.iter().any(|it| self.subjects.contains_key(*it)) {
            return Ok(());
        }
        let (theirs, ours) = (some_of(self.subjects.keys()), some_of(subjects));
        Err(BadInput::new(format!(
            "the truth is for other subjects: it has {theirs}, and the frames are of {ours}"
        ))
        .help("a subject has the name of its folder"))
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

fn onsets(labels: BTreeMap<String, Option<f64>>, stages: &Stages) -> Result<Onsets, BadInput> {
    let mut onsets = Onsets::new();
    for (label, onset) in labels {
        let rank = stages.find(&label)?;
        let Some(onset) = onset else { continue };
        let frame = frame_number(onset).ok_or_else(|| {
            BadInput::new(format!("{label} begins at {onset}, which is no frame's number"))
        })?;
        if onsets.insert(rank, frame).is_some() {
            return Err(BadInput::new(format!("the stage {label:?} begins twice")));
        }
    }
    let backwards = onsets.iter().zip(onsets.iter().skip(1)).find(|(a, b)| b.1 < a.1);
    if let Some(((early, at), (late, sooner))) = backwards {
        let (early, late) = (&stages.names()[*early], &stages.names()[*late]);
        return Err(BadInput::new(format!(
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
