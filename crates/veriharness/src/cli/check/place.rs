//! The file and the line that a finding is about.

use std::fmt;
use std::path::Path;

use veri_git::top_of;
use veri_runner::real_path;
use veri_store::Snapshot;

pub(super) struct Place {
    /// From the top of the repository, as CI systems want it.
    pub(super) path: String,
    /// From 1.
    pub(super) line: Option<u32>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

/// A path in the project at `root`, given from the top of its repository.
pub(super) fn from_top(root: &Path, path: &Path) -> String {
    let whole = root.join(path);
    let top = real_path(top_of(root).unwrap_or(root));
    whole.strip_prefix(top).unwrap_or(path).to_string_lossy().into_owned()
}

/// The files that were checked. A selector or a word that names none of them is no place.
pub(super) struct Files<'a> {
    pub(super) snapshot: Option<Snapshot>,
    pub(super) root: &'a Path,
}

type Mention<'a> = (&'a str, Option<u32>);

impl Files<'_> {
    /// The file that `selector` names or, without one, the first that the message points into.
    pub(super) fn find(&self, selector: Option<&str>, message: &str) -> Option<Place> {
        let mentions = self.mentions(message);
        let with_line = |wanted: Option<&str>| {
            let fits = |it: &&Mention<'_>| it.1.is_some() && wanted.is_none_or(|path| path == it.0);
            mentions.iter().find(fits).copied()
        };
        let (path, line) = match selector.and_then(|it| self.selected(it)) {
            Some((path, None)) => with_line(Some(path)).unwrap_or((path, None)),
            Some(exact) => exact,
            None => with_line(None).or(mentions.first().copied())?,
        };
        Some(Place { path: from_top(self.root, Path::new(path)), line })
    }

    /// The path from the project's root, if the snapshot has such a file.
    fn known<'a>(&self, path: &'a str) -> Option<&'a str> {
        let inner = Path::new(path).strip_prefix(self.root).ok().and_then(Path::to_str);
        let path = inner.unwrap_or(path).trim_start_matches("./");
        self.snapshot.as_ref()?.digest(path).map(|_| path)
    }

    /// Reads `PATH` or `PATH:LINE`.
    fn selected<'a>(&self, selector: &'a str) -> Option<Mention<'a>> {
        self.known(selector).map(|path| (path, None)).or_else(|| {
            let (path, line) = selector.rsplit_once(':')?;
            Some((self.known(path)?, line_number(line)))
        })
    }

    /// Each `PATH:LINE`, `PATH::TEST` and Python's `"PATH", line LINE` in a text.
    fn mentions<'a>(&self, text: &'a str) -> Vec<Mention<'a>> {
        let is_separator = |it: char| it.is_whitespace() || "\"'`(),".contains(it);
        let words: Vec<&str> = text.split(is_separator).filter(|it| !it.is_empty()).collect();
        let mut found = Vec::new();
        for (index, word) in words.iter().copied().enumerate() {
            let (path, rest) = match word.trim_start_matches("file://").split_once(':') {
                Some(both) => both,
                None => match words[index + 1..] {
                    ["line", number, ..] => (word, number),
                    _ => continue,
                },
            };
            found.extend(self.known(path).map(|path| (path, line_number(rest))));
        }
        found
    }
}

/// The number that a text starts with.
fn line_number(text: &str) -> Option<u32> {
    let digits = text.split(|it: char| !it.is_ascii_digit()).next()?;
    digits.parse::<u32>().ok().filter(|line| *line > 0)
}
