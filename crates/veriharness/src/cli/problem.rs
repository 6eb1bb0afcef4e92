use std::fmt::Display;

use veri_kernel::Verdict;
use veri_lab::LabError;
use veri_sandbox::SandboxError;
use veri_store::{Outcome, StoreError};
use veri_table::TableError;

/// The process's exit codes. Scripts rely on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Rejected = 1,
    /// Nothing was started.
    BadInput = 2,
    Unknown = 3,
    Infrastructure = 4,
    Cancelled = 130,
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Accepted | Outcome::Ungated => Self::Success,
            Outcome::Exhausted | Outcome::BudgetSpent | Outcome::GaveUp => Self::Rejected,
            Outcome::Unknown => Self::Unknown,
            Outcome::InfrastructureFailure => Self::Infrastructure,
            Outcome::Cancelled => Self::Cancelled,
        }
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Accept => Self::Success,
            Verdict::Reject => Self::Rejected,
            Verdict::Unknown => Self::Unknown,
        }
    }
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a command could not do its job: what is wrong, where, and how to fix it.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    pub(crate) place: Option<String>,
    pub(crate) help: Option<String>,
}

impl Problem {
    pub(crate) fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), place: None, help: None }
    }

    pub(crate) fn bad_input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    pub(crate) fn infrastructure(message: impl Display) -> Self {
        Self::new(Exit::Infrastructure, message)
    }

    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    pub(crate) fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// The message and the help as one text, for a record.
    pub(crate) fn in_one_line(&self) -> String {
        self.help.as_ref().map_or(self.message.clone(), |help| format!("{}; {help}", self.message))
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let (exit, help) = match &error {
            StoreError::UnknownRun { .. } | StoreError::AmbiguousRun { .. } => {
                (Exit::BadInput, "`veri jobs list` shows the ids")
            }
            StoreError::Busy(_) => (Exit::BadInput, "`veri jobs attach` follows a running run"),
            StoreError::NewerFormat { .. } => (Exit::BadInput, "upgrade veri"),
            StoreError::Io { cause, .. } if cause.kind() == std::io::ErrorKind::StorageFull => {
                (Exit::Infrastructure, "free some space; `veri jobs prune` removes old runs")
            }
            _ => return Self::infrastructure(error),
        };
        Self::new(exit, error).help(help)
    }
}

impl From<LabError> for Problem {
    fn from(error: LabError) -> Self {
        match error {
            LabError::BadFile(error) => error.into(),
            LabError::Store(error) => error.into(),
            LabError::Busy(_) => Self::bad_input(error).help("wait for it to end"),
            LabError::Io { .. } | LabError::Elsewhere(_) => Self::infrastructure(error),
        }
    }
}

impl From<TableError> for Problem {
    fn from(error: TableError) -> Self {
        Self { place: Some(error.place()), help: error.help, ..Self::bad_input(error.message) }
    }
}

impl From<SandboxError> for Problem {
    fn from(error: SandboxError) -> Self {
        let exit = if matches!(error, SandboxError::Io(_)) {
            Exit::Infrastructure
        } else {
            Exit::BadInput
        };
        Self { help: error.help().map(String::from), ..Self::new(exit, error) }
    }
}
