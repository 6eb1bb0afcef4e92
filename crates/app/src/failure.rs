//! Why an app did not run, and whether the settings may be to blame.

use veri_error::Error;
use veri_error::phrase::word;
use veri_kernel::Finding;
use veri_sandbox::Exit;

/// What a shell, npm and Python say of a command that is wrong or not installed.
const NO_SUCH_COMMAND: [&str; 5] = [
    "Missing script",
    "can't open file",
    "python3: No module named",
    "python: No module named",
    "command not found",
];
/// What a build says when it tries to download something.
const NO_NETWORK: [&str; 5] = [
    "ENOTFOUND",
    "EAI_AGAIN",
    "Could not resolve host",
    "Temporary failure in name resolution",
    "from Google Fonts",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailureKind {
    BuildFailed,
    NoSite,
    PortClosed,
    ServerEnded,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    /// A sentence without its stop.
    what: String,
    /// The part of the command's output that matters.
    output: String,
    /// How to correct the settings, if they are a likely cause.
    pub(crate) help: Option<String>,
}

pub(crate) fn plain(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}

impl Failure {
    pub(crate) fn new(kind: FailureKind, what: String, output: &str, help: Option<&str>) -> Self {
        Self {
            kind,
            what,
            output: veri_code::excerpt(&plain(output)),
            help: help.map(String::from),
        }
    }

    /// Of a command that ended when it should not have, or not as it should have.
    pub(crate) fn of_command(kind: FailureKind, what: String, exit: Exit, output: &str) -> Self {
        let says = |signs: &[&str]| signs.iter().any(|it| output.contains(it));
        let help = match exit {
            Exit::Code(0) => Some("a server must go on running, in the foreground"),
            Exit::TimedOut(_) => {
                Some("raise `timeout`; a command that keeps running goes in `serve`")
            }
            _ if matches!(exit, Exit::Code(126 | 127)) || says(&NO_SUCH_COMMAND) => Some(
                "correct the command, or install the project's dependencies, or name the command that does: setup = [\"npm ci\"]",
            ),
            _ if says(&NO_NETWORK) => {
                Some("it has no network here; a command that needs one goes in `setup`")
            }
            _ => None,
        };
        Self::new(kind, what, output, help)
    }

    /// Times, ports and process ids differ from one run to the next.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let words = |it: &Self| {
            format!("{}{}", it.what, it.output).replace(|it: char| it.is_ascii_digit(), "")
        };
        self.kind == other.kind && words(self) == words(other)
    }

    pub(crate) fn headline(&self) -> &str {
        &self.what
    }

    /// `more` is a further sentence, with its space.
    pub(crate) fn message(&self, more: &str) -> String {
        let output =
            if self.output.is_empty() { String::new() } else { format!("\n{}", self.output) };
        format!("{}.{more}{output}", self.what)
    }

    pub(crate) fn finding(&self, more: &str) -> Finding {
        Finding::new(word(self.kind), self.message(more))
    }

    /// For a failure that the original has too: the error, if the settings are a likely cause.
    pub(crate) fn as_bad_settings(&self, verifier: &str) -> Option<Error> {
        let error = Error::bad_input(format!(
            "the verifier {verifier} cannot start the app. {}",
            self.message("")
        ));
        self.help.as_ref().map(|help| error.help(help))
    }
}
