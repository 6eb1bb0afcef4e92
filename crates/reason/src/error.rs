use std::fmt::Display;

use veri_models::{ConsultError, ModelError};
use veri_store::StoreError;

/// Input that cannot be used: what is wrong, where, and how to mend it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}{}", help.as_ref().map(|it| format!("; {it}")).unwrap_or_default())]
pub struct BadInput {
    pub place: String,
    pub message: String,
    pub help: Option<String>,
}

impl BadInput {
    pub(crate) fn new(place: impl Display, message: impl Display) -> Self {
        Self { place: place.to_string(), message: message.to_string(), help: None }
    }

    pub(crate) fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Puts the name of its file before a place within it.
    pub fn in_file(self, file: impl Display) -> Self {
        Self { place: format!("{file}: {}", self.place), ..self }
    }
}

/// Why a run could not go on. It is never a verdict.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Consult(#[from] ConsultError),
    #[error("the state is not valid: {0}")]
    Invalid(#[from] BadInput),
    #[error("the verifier could not run: {0}")]
    Verifier(String),
    #[error("the record does not hold together: {0}")]
    Record(String),
}

impl Failure {
    /// A reply that is of no use is paid for all the same, so its cost goes into the record.
    pub(crate) fn of_call(error: ModelError, recorder: &veri_store::Recorder) -> Self {
        let recorded = error.usage().map(|it| recorder.activity(veri_store::Activity::Usage(it)));
        recorded.and_then(Result::err).map_or(error.into(), Self::from)
    }
}
