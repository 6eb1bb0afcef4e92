//! All printing. Results go to stdout and everything else to stderr.
//!
//! What is printed may come from an agent or a page, so control characters are shown, not sent. A
//! reader that has gone away, as `head` does, is no error.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use veri_error::Error;
use veri_runner::{Notice, Notifier};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const PLAIN: Style = Style::new();

static IS_IN_WORKFLOW: AtomicBool = AtomicBool::new(false);

/// From now on, no line for a person is one that GitHub Actions would take for a command.
pub(crate) fn disarm_workflow_commands() {
    IS_IN_WORKFLOW.store(true, Ordering::Relaxed);
}

fn inert(text: impl Display) -> String {
    let shown = printable(text);
    if !IS_IN_WORKFLOW.load(Ordering::Relaxed) {
        return shown;
    }
    // The runner obeys `::` at the start of a line, and `##[` anywhere in it.
    let disarmed = |line: &str| match line.chars().find(char::is_ascii_graphic) {
        Some(':') if line.contains("::") => format!("| {line}"),
        _ => line.to_owned(),
    };
    shown.split('\n').map(disarmed).collect::<Vec<_>>().join("\n").replace("##[", "## [")
}

/// The text with its control characters spelt out, but for line breaks and tabs.
pub(crate) fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().replace("\r\n", "\n").chars() {
        match character {
            '\n' | '\t' => shown.push(character),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_unicode());
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// A line of the result.
pub(crate) fn say(text: impl Display) {
    say_with(PLAIN, "", text);
}

pub(crate) fn say_with(style: Style, label: impl Display, text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{style}{}{style:#}{}", inert(label), inert(text));
}

/// A line of progress or advice.
pub(crate) fn note(text: impl Display) {
    note_with(PLAIN, "", text);
}

/// Asks for a yes or a no. `None` if stdin has ended.
pub(crate) fn confirm(question: &str) -> Option<bool> {
    note(format_args!("{question} [y/N]"));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).ok().filter(|bytes| *bytes > 0)?;
    Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// A note about a model call. Of the many calls that an experiment has under way, one speaks for all.
pub(crate) fn model_progress(text: &str) {
    const LEAST_BETWEEN: Duration = Duration::from_secs(5);
    static LAST: Mutex<Option<Instant>> = Mutex::new(None);
    if let Ok(mut last) = LAST.lock()
        && last.is_none_or(|it| it.elapsed() >= LEAST_BETWEEN)
    {
        *last = Some(Instant::now());
        if std::io::stderr().is_terminal() {
            status("");
        }
        note(text);
    }
}

/// Redraws the last line of a terminal.
pub(crate) fn status(text: &str) {
    let _ = write!(std::io::stderr(), "\r{}\x1b[K", inert(text));
}

/// Writes data whose own format keeps it inert. Data that was cut short must not pass for whole.
pub(crate) fn stream(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            complain(&Error::infrastructure(format!("cannot write the output: {error}")));
            std::process::exit(crate::exit::Exit::Infrastructure as i32);
        }
        _ => {}
    }
}

fn note_with(style: Style, label: &str, text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", inert(text));
}

pub(crate) fn warn(text: impl Display) {
    note_with(UNSURE, "warning", format_args!(": {text}"));
}

/// Prints the notes and warnings of the other crates.
pub(crate) fn notifier() -> Notifier {
    Notifier::new(|notice| match notice {
        Notice::Note(text) => note(text),
        Notice::Warning(text) => {
            // A command may read its project or its input more than once.
            static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
            if GIVEN.lock().is_ok_and(|mut given| given.insert(text.clone())) {
                warn(text);
            }
        }
    })
}

pub(crate) fn complain(error: &Error) {
    note_with(BAD, "error", format_args!(": {}", error.message));
    error.place.iter().for_each(|place| note(format_args!("  ┌ {place}")));
    error.help.iter().for_each(|help| note(format_args!("  help: {help}")));
}

/// The command's one JSON document.
pub(crate) fn json(document: &impl Serialize) {
    let text = serde_json::to_string_pretty(document).unwrap_or_else(|error| {
        serde_json::json!({"error": {"message": error.to_string()}}).to_string()
    });
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// One of a stream of JSON documents.
pub(crate) fn json_line(document: &serde_json::Value) {
    let _ = writeln!(std::io::stdout(), "{document}");
}

pub(crate) fn error_document(Error { message, place, help, .. }: &Error) -> serde_json::Value {
    serde_json::json!({"error": {"message": message, "place": place, "help": help}})
}
