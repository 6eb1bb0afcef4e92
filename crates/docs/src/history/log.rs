//! What git's log says of words, paths and pages. Each kind of question costs one pass over the log.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::rc::Rc;

use veri_error::{Error, Result};
use veri_git::{Objects, Repository};

use crate::code::{FileType, Language, Runner, is_own_code, offsets, words};
use crate::text::{self, LARGEST_TEXT};
use crate::tree::Tree;

/// The newest commits that are read: some years of a very busy project.
const MOST_COMMITS: usize = 20_000;
/// Bytes of patches that one pass reads, which takes about half a minute.
const MOST_PATCH_BYTES: usize = 512 << 20;
/// Bytes of the longest line that is read. A longer one is generated.
const LONGEST_LINE: usize = 1000;
/// Files that are remembered for one word, among those that may have defined it and among the others.
const MOST_DROPS: usize = 4;
/// These keep git's own memory small.
const FRUGAL: [&str; 6] = [
    "-c",
    "core.deltaBaseCacheLimit=24m",
    "-c",
    "core.packedGitLimit=24m",
    "-c",
    "core.packedGitWindowSize=4m",
];
const DIFF_TREE: [&str; 7] =
    ["diff-tree", "--stdin", "-r", "--relative", "--no-ext-diff", "--no-textconv", "-l400"];

/// A commit that left a file with fewer lines that have a word.
#[derive(Clone, Debug)]
pub(super) struct Drop {
    pub(super) commit: String,
    pub(super) old_path: String,
    pub(super) new_path: String,
    /// One of the lines looks like a definition.
    may_define: bool,
}

/// A commit that deleted or renamed a file.
pub(super) struct Departure {
    pub(super) commit: String,
    pub(super) to: Option<String>,
    /// Commits since.
    pub(super) age: usize,
}

pub(crate) struct Log {
    git: Repository,
    /// One a line, the newest first.
    commits: String,
    is_shallow: bool,
    /// The clone has fetched the commits, but not their files.
    is_partial: bool,
    is_cut_short: RefCell<bool>,
    drops: RefCell<HashMap<String, Rc<[Drop]>>>,
    departures: OnceCell<BTreeMap<String, Departure>>,
    /// The paths of the departures, by each of their parts.
    departed_by_part: OnceCell<HashMap<String, Vec<Rc<str>>>>,
    objects: RefCell<Objects>,
    /// Checks cannot fail, so git's first failure waits here until they are done.
    failure: RefCell<Option<Error>>,
}

fn may_define(line: &str, word: &str) -> bool {
    let keywords =
        "def fn func function class struct enum trait interface type const static let var val";
    offsets(line, word).any(|at| {
        let (before, after) = (line[..at].trim(), line[at + word.len()..].trim_start());
        keywords.split(' ').any(|it| before.ends_with(it))
            || (before.is_empty() || before.ends_with([')', '.']))
                && after.starts_with([':', '=', '?', '('])
    })
}

impl Log {
    /// `None` if the tree is in no repository, or in one with no commit.
    pub(crate) fn open(tree: &Tree) -> Result<Option<Self>> {
        let Some(git) = tree.git.clone() else { return Ok(None) };
        let Some(head) = git.head()? else { return Ok(None) };
        let most = format!("--max-count={MOST_COMMITS}");
        let commits =
            git.output(&["rev-list", "--no-merges", "--date-order", &most, &head, "--"])?;
        let commits = String::from_utf8_lossy(&commits).into_owned();
        let promisor =
            ["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"];
        Ok(Some(Self {
            is_shallow: git.lookup(&["rev-parse", "--is-shallow-repository"])?.as_deref()
                == Some("true"),
            is_partial: git.lookup(&promisor)?.is_some(),
            is_cut_short: RefCell::new(commits.lines().count() == MOST_COMMITS),
            objects: RefCell::new(git.objects()?),
            git,
            commits,
            drops: RefCell::default(),
            departures: OnceCell::new(),
            departed_by_part: OnceCell::new(),
            failure: RefCell::default(),
        }))
    }

    /// What this clone cannot tell, and how to mend that.
    pub(crate) fn gap(&self) -> Option<String> {
        let lost = "a name or a path that went before that is only not checkable, and a page that went stale then is not listed";
        let commits = veri_error::phrase::count(self.commits.lines().count(), "commit");
        if self.is_partial {
            Some("This clone is partial: it lacks the files of earlier commits, so a name that the code once had is only not checkable, and no page is listed as stale. Clone without --filter.".into())
        } else if self.is_shallow {
            Some(format!(
                "This clone is shallow, and has only the last {commits}: {lost}. Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
            ))
        } else {
            self.is_cut_short
                .borrow()
                .then(|| format!("Only the newest part of the history was read: {lost}."))
        }
    }

    /// Whether every commit that led to this one is there.
    pub(crate) fn is_whole(&self) -> bool {
        !self.is_shallow
    }

    pub(crate) fn finish(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn noting_failure<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            // In a partial clone git fails on what it has not fetched, and `gap` says so.
            if !self.is_partial {
                self.failure.borrow_mut().get_or_insert(error);
            }
            T::default()
        })
    }

    /// The text of a file in a commit.
    pub(crate) fn text(&self, commit: &str, path: &str) -> Option<String> {
        let read = self.objects.borrow_mut().file(&format!("{commit}:./{path}"), LARGEST_TEXT);
        text::decode(self.noting_failure(read)?)
    }

    /// The id of each file in the last commit.
    pub(super) fn head_files(&self) -> Vec<(String, String)> {
        let rows = self.noting_failure(self.git.fields(&["ls-tree", "-r", "-z", "HEAD"]));
        let files = rows.iter().filter(|it| it.starts_with("100")).filter_map(|row| {
            let (about, path) = row.split_once('\t')?;
            Some((path.into(), about.rsplit(' ').next()?.into()))
        });
        files.collect()
    }

    /// Whether each of these hexadecimal ids is a commit's.
    pub(crate) fn has_commit(&self, id: &str) -> bool {
        let asked = self
            .git
            .output_with_input(&["cat-file", "--batch-check=%(objecttype)"], &format!("{id}\n"));
        let answer = self.noting_failure(asked);
        matches!(answer.trim_ascii(), b"commit" | b"tag")
            || answer.trim_ascii().ends_with(b"ambiguous")
    }

    /// Shows `visit` each line of each commit's difference, with the commit.
    fn walk(&self, options: &[&str], mut visit: impl FnMut(&str, &str)) {
        let (mut commit, mut bytes) = (String::new(), 0);
        let read = self.git.read_lines(
            &[&FRUGAL[..], &DIFF_TREE, options].concat(),
            &self.commits,
            |line| {
                bytes += line.len();
                match std::str::from_utf8(line) {
                    Ok(id)
                        if matches!(id.len(), 40 | 64)
                            && line.iter().all(u8::is_ascii_hexdigit) =>
                    {
                        commit = id.into()
                    }
                    Ok(line) if line.len() <= LONGEST_LINE => visit(&commit, line),
                    _ => {}
                }
                if bytes > MOST_PATCH_BYTES {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            },
        );
        *self.is_cut_short.borrow_mut() |= bytes > MOST_PATCH_BYTES;
        self.noting_failure(read);
    }

    /// The last time that each path was deleted or renamed.
    pub(super) fn departures(&self) -> &BTreeMap<String, Departure> {
        self.departures.get_or_init(|| {
            let mut found = BTreeMap::new();
            let renames = if self.is_partial { "--no-renames" } else { "-M" };
            self.walk(&["--name-status", "--diff-filter=DR", renames], |commit, line| {
                let (mut paths, age) = (line.split('\t').skip(1).map(String::from), found.len());
                if let Some(path) = paths.next() {
                    found.entry(path).or_insert_with(|| Departure {
                        commit: commit.into(),
                        to: paths.next(),
                        age,
                    });
                }
            });
            found
        })
    }

    /// The departures whose path has a file or a folder of this name.
    pub(super) fn departures_through(
        &self,
        part: &str,
    ) -> impl Iterator<Item = (&String, &Departure)> + use<'_> {
        let by_part = self.departed_by_part.get_or_init(|| {
            let mut all = HashMap::<String, Vec<_>>::new();
            for path in self.departures().keys().map(|it| Rc::<str>::from(it.as_str())) {
                path.split('/').for_each(|it| all.entry(it.into()).or_default().push(path.clone()));
            }
            all
        });
        by_part
            .get(part)
            .into_iter()
            .flatten()
            .filter_map(|it| self.departures().get_key_value(&**it))
    }

    /// For each of these pages, the commits that changed it, the newest first, each with its path then.
    pub(crate) fn edits(&self, pages: &[&str]) -> HashMap<String, Vec<(String, String)>> {
        /// Edits of only its front matter that a page is followed back through.
        const MOST_EDITS: usize = 8;
        let mut names: HashMap<String, &str> = pages.iter().map(|&it| (it.into(), it)).collect();
        let mut found = HashMap::<String, Vec<_>>::new();
        let options =
            ["--name-status", "--root", "-M100%", "--", ":(icase)*.md", "*.mdx", "*.markdown"];
        self.walk(&options, |commit, line| match line.split('\t').collect::<Vec<_>>()[..] {
            [_, from, to] => {
                let page = names.remove(to);
                names.extend(page.map(|page| (from.into(), page)));
            }
            ["A" | "M", path] if let Some(&page) = names.get(path) => {
                let edits = found.entry(page.into()).or_default();
                edits.extend((edits.len() < MOST_EDITS).then(|| (commit.into(), path.into())));
            }
            _ => {}
        });
        found
    }

    /// `None` until the word has been searched for.
    pub(super) fn drops(&self, word: &str) -> Option<Rc<[Drop]>> {
        self.drops.borrow().get(word).cloned()
    }

    /// The patterns for the files of code that the project has or had.
    pub(super) fn code_patterns(&self, tree: &Tree) -> Vec<String> {
        let paths = tree
            .files()
            .chain(self.departures().keys().map(String::as_str))
            .filter(|it| is_own_code(it));
        let patterns = paths.filter_map(|path| match Language::of(path).map(Language::file_type) {
            Some(FileType::Code) => path.rsplit_once('.').map(|it| format!("*.{}", it.1)),
            _ => Runner::of_file(path).and(path.rsplit('/').next()).map(|name| format!("*{name}")),
        });
        let skipped = ["vendor", "node_modules", "third_party", "dist", "test", "tests"]
            .map(|it| format!(":(exclude){it}"));
        let patterns: BTreeSet<String> = patterns.collect();
        if patterns.is_empty() { Vec::new() } else { patterns.into_iter().chain(skipped).collect() }
    }

    /// Searches the files that match for the commits that dropped these words.
    pub(super) fn search(
        &self,
        wanted: &BTreeSet<String>,
        patterns: &[String],
    ) -> HashMap<String, Vec<Drop>> {
        let mut by_part = HashMap::<&str, Vec<&str>>::new();
        for word in wanted {
            by_part
                .entry(words(word).max_by_key(|it| it.len()).unwrap_or(word))
                .or_default()
                .push(word);
        }
        let mut found: HashMap<String, Vec<Drop>> =
            wanted.iter().map(|it| (it.clone(), Vec::new())).collect();
        let mut file = Drop {
            commit: String::new(),
            old_path: String::new(),
            new_path: String::new(),
            may_define: false,
        };
        // For the current file, each word's lines that were taken out less those put in, and the same for definitions.
        let mut balance = BTreeMap::<&str, [isize; 2]>::new();
        let mut close = |file: &Drop, balance: &mut BTreeMap<&str, [isize; 2]>| {
            for (word, [_, defining]) in
                std::mem::take(balance).into_iter().filter(|it| it.1.iter().any(|it| *it > 0))
            {
                let (drop, drops) = (
                    Drop { may_define: defining > 0, ..file.clone() },
                    found.entry(word.into()).or_default(),
                );
                let alike = || drops.iter().filter(|it| it.may_define == drop.may_define);
                if alike().count() < MOST_DROPS && alike().all(|it| it.old_path != drop.old_path) {
                    drops.push(drop);
                }
            }
        };
        let (mut in_header, mut is_read) = (false, false);
        let options: Vec<&str> = ["-p", "-U0", "-M", "--no-prefix", "--"]
            .into_iter()
            .chain(patterns.iter().map(String::as_str))
            .collect();
        if !self.is_partial && !patterns.is_empty() && !wanted.is_empty() {
            self.walk(&options, |commit, line| match line.split_at_checked(1) {
                Some(("d", _)) if line.starts_with("diff ") => {
                    close(&file, &mut balance);
                    (file.commit, in_header) = (commit.into(), true);
                }
                Some(("@", _)) => in_header = false,
                Some(("-", path)) if in_header => {
                    file.old_path = path.trim_start_matches("-- ").trim_end().into();
                    is_read = is_own_code(&file.old_path) && file.old_path != "/dev/null";
                }
                Some(("+", path)) if in_header => {
                    file.new_path = path.trim_start_matches("++ ").trim_end().into()
                }
                Some((sign @ ("-" | "+"), text)) if is_read => {
                    let step = if sign == "-" { 1 } else { -1 };
                    for &word in words(text).filter_map(|it| by_part.get(it)).flatten() {
                        if offsets(text, word).next().is_some() {
                            let [lines, defining] = balance.entry(word).or_default();
                            *lines += step;
                            *defining += if may_define(text, word) { step } else { 0 };
                        }
                    }
                }
                _ => {}
            });
        }
        close(&file, &mut balance);
        found
    }

    pub(super) fn remember(&self, found: HashMap<String, Vec<Drop>>) {
        self.drops.borrow_mut().extend(found.into_iter().map(|(word, drops)| (word, drops.into())));
    }
}
