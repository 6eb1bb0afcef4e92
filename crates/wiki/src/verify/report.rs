use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use veri_kernel::Verdict;

/// What a page can say about the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    FrontMatter,
    Link,
    Topic,
    File,
    Lines,
    Name,
    Value,
    Quote,
    Commit,
}

impl Subject {
    pub(crate) const ALL: [Self; 9] = [
        Self::FrontMatter,
        Self::Link,
        Self::Topic,
        Self::File,
        Self::Lines,
        Self::Name,
        Self::Value,
        Self::Quote,
        Self::Commit,
    ];

    /// For an agent: what to do about a false statement, where that is not plain.
    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::Name | Self::File => {
                " Correct it; or if it is another project's, an example or gone, say so in its sentence."
            }
            Self::Quote => " Copy the code exactly, or introduce the block as an example.",
            _ => "",
        }
    }

    /// The kind of finding that a false statement about it is.
    pub(crate) fn fault(self) -> &'static str {
        match self {
            Self::FrontMatter => "broken_front_matter",
            Self::Link => "broken_link",
            Self::Topic => "broken_topic",
            Self::File => "missing_file",
            Self::Lines => "wrong_lines",
            Self::Name => "unknown_name",
            Self::Value => "wrong_value",
            Self::Quote => "misquoted_code",
            Self::Commit => "unknown_commit",
        }
    }
}

/// What the repository says to one statement, with the evidence or the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ruling {
    Verified(String),
    Contradicted(String),
    NotCheckable(String),
}

/// One checkable thing that a page says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// The page's slug.
    pub page: String,
    /// From the repository's root.
    pub path: String,
    pub line: usize,
    /// The kind of finding for a contradiction; otherwise the subject.
    pub kind: String,
    pub subject: Subject,
    /// The name, path or value as the page has it.
    pub text: String,
    pub message: String,
    /// The whole sentence, for what is not checkable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// A judge's opinion of what is not checkable. It decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

/// A page whose code changed after the page was last checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stale {
    pub page: String,
    pub path: String,
    pub changes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub pages: usize,
    /// What the repository contradicts.
    pub findings: Vec<Statement>,
    pub stale: Vec<Stale>,
    pub not_checkable: Vec<Statement>,
    pub verified: Vec<Statement>,
    /// For each page's path, the files that it relies on.
    #[serde(skip)]
    pub(crate) reliance: BTreeMap<String, super::Reliance>,
}

impl Report {
    /// A stale page is not a false one, so it does not reject.
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.verified.is_empty()) {
            (false, _) => Verdict::Reject,
            (true, false) => Verdict::Accept,
            (true, true) => Verdict::Unknown,
        }
    }

    /// Leaves out every page but these.
    pub fn narrow(&mut self, slugs: &[String]) {
        for list in [&mut self.findings, &mut self.not_checkable, &mut self.verified] {
            list.retain(|it| slugs.contains(&it.page));
        }
        self.stale.retain(|it| slugs.contains(&it.page));
        self.pages = slugs.len();
    }
}
