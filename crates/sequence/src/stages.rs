use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use veri_error::{Error, Result};

const C_ELEGANS: [&str; 8] =
    ["early", "bean", "comma", "1.5fold", "2fold", "pretzel", "hatching", "hatched"];
/// Providers take an enum of a few hundred values, and no staging table comes near that.
const MOST_STAGES: usize = 200;

/// The stages in the order in which they happen. The default is *C. elegans*'s.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Vec<String>", try_from = "Vec<String>")]
pub struct Stages(Vec<String>);

impl Stages {
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// A stage's place in the order, by its exact name.
    pub fn rank(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|stage| stage == name)
    }

    /// A file's name without the stage that it has as a whole word, in any case. It keeps a stage
    /// that is its only number, such as `t1`.
    pub(crate) fn unlabelled(&self, name: &str) -> String {
        let folded = name.to_ascii_lowercase();
        let joins = |a: Option<char>, b: Option<char>| {
            a.zip(b).is_some_and(|(a, b)| {
                a.is_alphabetic() && b.is_alphabetic() || a.is_numeric() && b.is_numeric()
            })
        };
        let without = |stage: &String| {
            let stage = stage.to_ascii_lowercase();
            let mut splits = folded
                .match_indices(&stage)
                .map(|(at, _)| (&name[..at], &name[at + stage.len()..]));
            let (before, after) = splits.find(|(before, after)| {
                !joins(before.chars().last(), stage.chars().next())
                    && !joins(stage.chars().last(), after.chars().next())
            })?;
            let rest = format!("{before}_{after}");
            (stage.contains(char::is_alphabetic) && rest.contains(char::is_numeric)).then_some(rest)
        };
        self.0.iter().filter_map(without).min_by_key(String::len).unwrap_or_else(|| name.into())
    }

    /// A stage's place for a label that a person typed, in any case.
    pub(crate) fn find(&self, label: &str) -> Result<usize> {
        let folded = label.trim().to_lowercase();
        self.0.iter().position(|stage| stage.to_lowercase() == folded).ok_or_else(|| {
            Error::bad_input(format!("{label:?} is not a stage"))
                .help(format!("use one of {}, or add it to the stages", self.0.join(", ")))
        })
    }
}

impl Default for Stages {
    fn default() -> Self {
        Self(C_ELEGANS.map(String::from).into())
    }
}

impl From<Stages> for Vec<String> {
    fn from(stages: Stages) -> Self {
        stages.0
    }
}

impl TryFrom<Vec<String>> for Stages {
    type Error = Error;

    fn try_from(names: Vec<String>) -> Result<Self> {
        if !(2..=MOST_STAGES).contains(&names.len()) {
            return Err(Error::bad_input(format!("there must be 2 to {MOST_STAGES} stages")));
        }
        let names: Vec<String> = names.iter().map(|name| name.trim().into()).collect();
        let mut seen = HashSet::new();
        for name in &names {
            if name.is_empty() || name.contains(char::is_control) {
                return Err(Error::bad_input(format!("{name:?} cannot be a stage's name")));
            }
            if !seen.insert(name.to_lowercase()) {
                return Err(Error::bad_input(format!("the stage {name:?} is listed twice")));
            }
        }
        Ok(Self(names))
    }
}
