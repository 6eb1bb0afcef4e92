//! What the code once had: in the commits before a tree, and before the change that is not yet committed.
//!
//! A search of the log is slow, and serves any number of words. So a first round of checks only
//! asks, [`History::search`] answers all at once, and the pages that asked are checked again.

mod log;
mod successor;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

pub(crate) use log::Log;

use self::log::Drop;
use self::successor::successor;
use crate::code::{
    Definition, FileType, Flag, Kind, Language, Outline, Presence, Repository, Runner,
    flag_spellings, is_own_code, offsets,
};
use crate::tree::{Located, Tree};

/// Renames of one name or path that are followed.
const MOST_RENAMES: usize = 4;

/// When something went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum When {
    /// In the change that is being compared.
    ThisChange,
    Uncommitted,
    Commit(String),
}

impl When {
    pub(crate) fn is_committed(&self) -> bool {
        matches!(self, Self::Commit(_))
    }
}

/// A file that had a word, and then had less of it.
#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub(crate) when: When,
    pub(crate) path: String,
    /// The definitions that went.
    pub(crate) definitions: Vec<Definition>,
    /// The functions that lost it as a parameter.
    pub(crate) parameter_of: Vec<String>,
    pub(crate) presence: Presence,
    /// What it is called today.
    pub(crate) successor: Option<String>,
}

/// A file or folder that went.
pub(crate) struct Move {
    pub(crate) when: When,
    pub(crate) from: String,
    /// Where it is today.
    pub(crate) to: Option<String>,
}

/// A file that differs from the tree's, as it was.
struct Edit {
    when: When,
    path: String,
    text: OnceCell<Option<String>>,
    outline: OnceCell<Outline>,
}

pub(crate) struct History<'a> {
    repository: &'a Repository<'a>,
    pub(crate) log: Option<&'a Log>,
    /// The version that a change started from.
    earlier: Option<&'a Tree>,
    edits: OnceCell<Vec<Edit>>,
    pending_losses: RefCell<HashMap<String, Vec<Loss>>>,
    losses: RefCell<HashMap<String, Rc<[Loss]>>>,
    /// For a name that replaced another, what it is called today.
    latest_names: RefCell<HashMap<String, Option<String>>>,
    unsearched: RefCell<BTreeSet<String>>,
    /// Whether the log is consulted. A page that a change left alone answers only for that change.
    pub(crate) uses_log: Cell<bool>,
    /// Set when a word is asked for that has not been searched for.
    pub(crate) is_incomplete: Cell<bool>,
}

fn blob_id(bytes: &[u8]) -> String {
    let mut hash = sha1_smol::Sha1::from(format!("blob {}\0", bytes.len()));
    hash.update(bytes);
    hash.digest().to_string()
}

fn is_tracked_for_names(path: &str) -> bool {
    let is_code = Language::of(path).is_some_and(|it| it.file_type() == FileType::Code);
    (is_code || Runner::of_file(path).is_some()) && is_own_code(path)
}

/// What code may have written for a word or a flag.
fn spellings(word: &str) -> Vec<String> {
    if word.starts_with("--") { flag_spellings(word).into() } else { vec![word.into()] }
}

/// A flag's successor is the new one that is declared where it was.
fn flag_loss(
    flag: &str,
    when: When,
    path: &str,
    old: &Outline,
    new: Option<&Outline>,
) -> Option<Loss> {
    let (then, now) = (old.flags(), new.map_or(&[][..], Outline::flags));
    let has = |flags: &[Flag], name: &str| flags.iter().any(|it| it.name == name);
    let at = then.iter().position(|it| it.name == flag).filter(|_| !has(now, flag))?;
    let kept = then[..at].iter().rposition(|it| has(now, &it.name));
    let start = kept
        .and_then(|at| now.iter().position(|it| it.name == then[at].name))
        .map_or(0, |at| at + 1);
    let successor =
        now.get(start + at - kept.map_or(0, |at| at + 1)).filter(|it| !has(then, &it.name));
    Some(Loss {
        when,
        path: path.into(),
        definitions: Vec::new(),
        parameter_of: Vec::new(),
        presence: Presence::InString,
        successor: successor.map(|it| it.name.clone()),
    })
}

/// What a change to one file did to a word, if it took any of it away.
fn loss(word: &str, when: When, path: &str, old: &Outline, new: Option<&Outline>) -> Option<Loss> {
    if word.starts_with("--") {
        return flag_loss(word, when, path, old, new);
    }
    let remains = |gone: &Definition| {
        new.is_some_and(|it| it.named(word).any(|it| it.is_visible() && it.owner == gone.owner))
    };
    let definitions: Vec<Definition> =
        old.named(word).filter(|it| it.is_visible() && !remains(it)).cloned().collect();
    let takers = |outline: &Outline| -> BTreeSet<String> {
        let name = |it: &Definition| match it.name.as_str() {
            "__init__" | "constructor" | "initialize" => it.owner.clone().unwrap_or_default(),
            name => name.into(),
        };
        outline.taking(word).map(|it| name(it.0)).collect()
    };
    let parameter_of: Vec<String> =
        takers(old).difference(&new.map(takers).unwrap_or_default()).cloned().collect();
    let presence = old.presence(word);
    let is_less =
        presence >= Presence::InString && new.is_none_or(|it| it.presence(word) < presence);
    (is_less || !definitions.is_empty() || !parameter_of.is_empty()).then(|| Loss {
        when,
        path: path.into(),
        definitions,
        parameter_of,
        presence,
        successor: new.and_then(|new| successor(word, old, new)),
    })
}

impl<'a> History<'a> {
    pub(crate) fn new(
        repository: &'a Repository<'a>,
        log: Option<&'a Log>,
        earlier: Option<&'a Tree>,
    ) -> Self {
        let (edits, pending_losses, losses, latest_names, unsearched, is_incomplete) =
            Default::default();
        Self {
            repository,
            log,
            earlier,
            edits,
            pending_losses,
            losses,
            latest_names,
            unsearched,
            uses_log: Cell::new(true),
            is_incomplete,
        }
    }

    fn edits(&self) -> impl Iterator<Item = &Edit> {
        let tree = self.repository.tree;
        let edit = |when, path: String| Edit {
            when,
            path,
            text: OnceCell::new(),
            outline: OnceCell::new(),
        };
        let all = self.edits.get_or_init(|| {
            let changed = self.earlier.into_iter().flat_map(|it| it.changed_in(tree));
            let mut edits: Vec<Edit> =
                changed.map(|it| edit(When::ThisChange, it.into())).collect();
            for (path, id) in self.log.map(Log::head_files).unwrap_or_default() {
                let is_same = match self.earlier.unwrap_or(tree).place(&path) {
                    Some(place) => {
                        !is_tracked_for_names(&path)
                            || std::fs::read(place).is_ok_and(|it| blob_id(&it) == id)
                    }
                    None => {
                        tree.locate(&path) != Located::Missing
                            || self.earlier.is_some_and(|it| it.locate(&path) != Located::Missing)
                    }
                };
                edits.extend((!is_same).then(|| edit(When::Uncommitted, path)));
            }
            edits
        });
        all.iter()
    }

    fn is_consulted(&self, when: &When) -> bool {
        self.uses_log.get() || *when == When::ThisChange
    }

    /// A file as it was just before something went.
    pub(crate) fn text_before(&self, when: &When, path: &str) -> Option<String> {
        match when {
            When::ThisChange => self.earlier?.read(path).ok(),
            When::Uncommitted => self.log?.text("HEAD", path),
            When::Commit(id) => self.log?.text(&format!("{id}^"), path),
        }
    }

    /// The file of the tree that an edited one has become: itself, or a new one with most of its lines.
    fn became(&self, edit: &Edit) -> Option<&'a str> {
        let tree = self.repository.tree;
        if let Located::File(file) = tree.locate(&edit.path) {
            return Some(file);
        }
        let old = self.text_before(&edit.when, &edit.path)?;
        let lines: BTreeSet<&str> = old.lines().filter(|it| !it.trim().is_empty()).collect();
        let extension = edit.path.rsplit('.').next()?;
        let name = edit.path.rsplit('/').next()?;
        let rarest = crate::code::words(&old)
            .map(|it| (self.repository.holders(it).count(), it))
            .filter(|it| it.0 > 0)
            .min();
        let holders = rarest.into_iter().flat_map(|it| self.repository.holders(it.1));
        let beside = tree.under(edit.path.rsplit_once('/').map_or("", |it| it.0)).take(200);
        let candidates = self.repository.ending_with(name).into_iter().chain(holders).chain(beside);
        candidates.filter(|it| it.ends_with(extension)).find(|file| {
            let is_alike = |text: String| {
                2 * text.lines().filter(|it| lines.contains(it)).count() > lines.len()
            };
            tree.read(file).is_ok_and(is_alike) && self.text_before(&edit.when, file).is_none()
        })
    }

    fn uncommitted_losses(&self, word: &str) -> Vec<Loss> {
        if let Some(known) = self.pending_losses.borrow().get(word) {
            return known.clone();
        }
        let edits = self.edits().filter(|it| is_tracked_for_names(&it.path));
        let losses = edits.filter_map(|edit| {
            let text =
                edit.text.get_or_init(|| self.text_before(&edit.when, &edit.path)).as_ref()?;
            spellings(word).iter().find(|it| offsets(text, it).next().is_some())?;
            let old = edit.outline.get_or_init(|| Outline::of_file(&edit.path, text.clone()));
            let new = self.became(edit).and_then(|it| self.repository.outline(it));
            loss(word, edit.when.clone(), &edit.path, old, new)
        });
        let losses: Vec<Loss> = losses.collect();
        self.pending_losses.borrow_mut().insert(word.into(), losses.clone());
        losses
    }

    fn committed_loss(&self, word: &str, drop: &Drop) -> Option<Loss> {
        let (log, when) = (self.log?, When::Commit(drop.commit.clone()));
        let old = Outline::of_file(&drop.old_path, self.text_before(&when, &drop.old_path)?);
        let new =
            log.text(&drop.commit, &drop.new_path).map(|it| Outline::of_file(&drop.new_path, it));
        loss(word, when, &drop.old_path, &old, new.as_ref())
    }

    /// Follows a loss's successor through later renames in the same file, to a name that the code has.
    fn latest_name(&self, mut name: String, loss: &Loss) -> Option<String> {
        let is_target = loss.definitions.iter().any(|it| it.kind == Kind::Target);
        for _ in 0..MOST_RENAMES {
            let wanted = if loss.presence == Presence::Defined && !is_target {
                Presence::Defined
            } else {
                Presence::InString
            };
            if self.repository.presence(&name).0 >= wanted
                || name.starts_with("--") && !self.repository.flags(&name).is_empty()
            {
                return Some(name);
            }
            let committed = || {
                let (_, paths) = self.renames(&loss.path);
                let paths: Vec<String> = paths.iter().map(|it| format!(":(literal){it}")).collect();
                let drops =
                    self.log?.search(&BTreeSet::from([name.clone()]), &paths).remove(&name)?;
                drops.iter().find_map(|it| self.committed_loss(&name, it)?.successor)
            };
            name = self
                .uncommitted_losses(&name)
                .into_iter()
                .find_map(|it| it.successor)
                .or_else(committed)?;
        }
        None
    }

    /// The newest loss of a word that `fits`.
    pub(crate) fn loss(&self, word: &str, fits: impl Fn(&Loss) -> bool) -> Option<Loss> {
        let searched =
            |log: &Log| spellings(word).iter().map(|it| log.drops(it)).collect::<Option<Vec<_>>>();
        let drops = self.log.map_or(Some(Vec::new()), searched);
        if drops.is_none() && self.uses_log.get() {
            self.unsearched.borrow_mut().extend(spellings(word));
            self.is_incomplete.set(true);
        }
        let known = self.losses.borrow().get(word).cloned();
        let losses = known.unwrap_or_else(|| {
            let committed = drops
                .iter()
                .flatten()
                .flat_map(|it| it.iter())
                .filter_map(|it| self.committed_loss(word, it));
            let all = self.uncommitted_losses(word).into_iter().chain(committed);
            let all: Rc<[Loss]> = all.collect();
            self.losses.borrow_mut().insert(word.into(), all.clone());
            all
        });
        let fitting = || losses.iter().filter(|it| self.is_consulted(&it.when) && fits(it));
        let when = &fitting().next()?.when;
        // A rename touches many files. The one that defined the name is cited, and any may show the new name.
        let together = || fitting().filter(|it| it.when == *when);
        let newest = together().min_by_key(|it| it.definitions.is_empty())?;
        let successor =
            newest.successor.clone().or_else(|| together().find_map(|it| it.successor.clone()));
        let latest = |name: String| {
            let known = self.latest_names.borrow().get(&name).cloned();
            let latest = known.unwrap_or_else(|| self.latest_name(name.clone(), newest));
            self.latest_names.borrow_mut().insert(name, latest.clone());
            latest
        };
        Some(Loss { successor: successor.and_then(latest), ..newest.clone() })
    }

    /// Whether a change that is not yet committed took any of a word away. It costs no search of the log.
    pub(crate) fn has_pending_loss(&self, word: &str) -> bool {
        self.uncommitted_losses(word).iter().any(|it| self.is_consulted(&it.when))
    }

    /// A file as it was before each change to it that is not yet committed.
    pub(crate) fn pending_texts(&self, path: &str) -> Vec<String> {
        let edits = self.edits().filter(|it| it.path == path && self.is_consulted(&it.when));
        edits.filter_map(|it| self.text_before(&it.when, path)).collect()
    }

    /// A page as it was just before something went, under whichever name it had then.
    pub(crate) fn page_before(&self, when: &When, path: &str) -> Option<String> {
        let earlier = |path: &&str| {
            let departures = self.log.filter(|_| matches!(when, When::Commit(_)))?.departures();
            departures.iter().find(|it| it.1.to.as_deref() == Some(path)).map(|it| it.0.as_str())
        };
        std::iter::successors(Some(path), earlier)
            .take(MOST_RENAMES)
            .find_map(|it| self.text_before(when, it))
    }

    /// Answers the questions that have been asked so far.
    pub(crate) fn search(&self) {
        let wanted = self.unsearched.take();
        if let Some(log) = self.log.filter(|_| !wanted.is_empty()) {
            log.remember(log.search(&wanted, &log.code_patterns(self.repository.tree)));
            self.losses.borrow_mut().retain(|word, _| !wanted.contains(word));
        }
    }

    /// Where a path is today, and every path that it has had.
    fn renames(&self, path: &str) -> (Option<String>, Vec<String>) {
        let mut paths = vec![path.to_owned()];
        for _ in 0..MOST_RENAMES {
            let last = &paths[paths.len() - 1];
            if self.repository.tree.locate(last) != Located::Missing {
                return (Some(last.clone()), paths);
            }
            let committed = || self.log?.departures().get(last)?.to.clone();
            let uncommitted = self.edits().find(|it| it.path == *last);
            match uncommitted.map_or_else(committed, |it| self.became(it).map(String::from)) {
                Some(next) => paths.push(next),
                None => break,
            }
        }
        (None, paths)
    }

    /// The newest move of the file or folder at a path or, with `by_ending`, at one that ends so.
    pub(crate) fn moved(&self, path: &str, by_ending: bool) -> Option<Move> {
        let path = path.trim_end_matches('/');
        // The length of the part of a file's path that is meant.
        let fit = |file: &str| {
            let starts = file
                .match_indices(path)
                .map(|it| it.0)
                .filter(|&at| at == 0 || by_ending && file[..at].ends_with('/'));
            starts
                .map(|at| at + path.len())
                .find(|&end| end == file.len() || file[end..].starts_with('/'))
        };
        let is_gone = |file: &str| {
            fit(file).filter(|&end| self.repository.tree.locate(&file[..end]) == Located::Missing)
        };
        let uncommitted = self
            .edits()
            .filter(|it| self.is_consulted(&it.when))
            .find_map(|it| Some((it.when.clone(), &it.path, is_gone(&it.path)?)));
        let committed = || {
            let departures = self
                .log
                .filter(|_| self.uses_log.get())?
                .departures_through(path.rsplit('/').next()?);
            let fitting = departures
                .filter(|it| !by_ending || !crate::code::is_vendored(it.0))
                .filter_map(|(file, it)| Some((it, file, is_gone(file)?)));
            fitting
                .min_by_key(|it| it.0.age)
                .map(|(it, file, end)| (When::Commit(it.commit.clone()), file, end))
        };
        let (when, file, end) = uncommitted.or_else(committed).filter(|_| !path.is_empty())?;
        let to =
            self.renames(file).0.and_then(|it| it.strip_suffix(&file[end..]).map(String::from));
        Some(Move { when, from: file[..end].into(), to })
    }
}
