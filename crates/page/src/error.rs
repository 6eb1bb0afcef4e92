/// Why a page task cannot start.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{problem}")]
pub struct SetupError {
    pub problem: String,
    pub help: Option<String>,
    /// Whether the user's input is at fault, and not the machine.
    pub bad_input: bool,
}

impl SetupError {
    pub(crate) fn input(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: Some(help.into()), bad_input: true }
    }

    pub(crate) fn machine(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { bad_input: false, ..Self::input(problem, help) }
    }
}
