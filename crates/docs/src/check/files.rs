//! Files, folders and line ranges, in code spans and in front matter.

use std::ops::RangeInclusive;

use super::outdated::Spot;
use super::sentence_context::{ExemptReason, Mention};
use super::{Check, known, suggestion};
use crate::code::{Presence, is_own_code, is_vendored, words};
use crate::markdown::{Form, Place, Sentence, Target, Token, beside, span};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;
use crate::tree::Located;

/// Verbs after which a path is something that a program makes or is given.
const AT_RUN_TIME: &str = "write writes written writing create creates created generate generates \
    generated emit emits emitted save saves saved output outputs produce produces install installs \
    installed copies copied scaffolds";
/// Words before a path that say that it is there to be found.
const POINTING: &str = "is are defined lives live implemented declared documented configured described found located kept";

/// Files that any project may have, so that a guide's reader may have one too.
const COMMON: [&str; 8] =
    ["main", "app", "index", "server", "config", "settings", "example", "script"];

/// The path that a token gives.
pub(super) fn place_of(token: &Token) -> Option<Place<'_>> {
    match &token.form {
        Form::Code => span::path(&token.text),
        Form::Link(link) if !token.is_address() => Some(Place::parse(&link.address)),
        _ => None,
    }
}

/// The lines of the file at `at`: its own, or those of `lines 3-9 of FILE` or `FILE (lines 3-9)`.
pub(super) fn lines_of(sentence: &Sentence, at: usize) -> Vec<RangeInclusive<usize>> {
    let spelled = |start: usize| {
        let word = |at: usize| sentence.tokens.get(at).map_or("", |it| it.text.as_str());
        let text = match sentence.is_at(start + 2, "to through - –") {
            true => format!("x:{}-{}", word(start + 1), word(start + 3)),
            false => format!("x:{}", word(start + 1)),
        };
        Some(Place::parse(&text).lines)
            .filter(|it| !it.is_empty() && sentence.is_at(start, "line lines"))
    };
    let before = || {
        [3, 5]
            .into_iter()
            .filter(|_| sentence.is_at(at.wrapping_sub(1), "of in"))
            .find_map(|back| spelled(at.checked_sub(back)?))
    };
    let own = place_of(&sentence.tokens[at]).map(|it| it.lines).filter(|it| !it.is_empty());
    own.or_else(before).or_else(|| spelled(sentence.skip(at + 1, ", ( at on"))).unwrap_or_default()
}

impl<'a> Check<'a, '_> {
    /// What a path may stand for: from the page, from the root, or by its last parts.
    pub(super) fn locate(&self, path: &str, by_ending: bool) -> Vec<Located<'a>> {
        let tree = self.repository.tree;
        let exact = [beside(&self.page.path, path), beside("", path)]
            .into_iter()
            .flatten()
            .filter(|it| !it.is_empty());
        if let Some(found) = exact.map(|it| tree.locate(&it)).find(|it| *it != Located::Missing) {
            return vec![found];
        }
        let mut found = if by_ending { self.repository.ending_with(path) } else { Vec::new() };
        found.retain(|it| !is_vendored(it));
        for is_near in [&|it: &&str| self.cited.contains(it), &|it: &&str| is_own_code(it)]
            as [&dyn Fn(&&str) -> bool; 2]
        {
            if found.iter().any(is_near) {
                found.retain(is_near);
            }
        }
        found.into_iter().map(|it| tree.locate(it)).collect()
    }

    pub(super) fn resolve(&self, path: &str, by_ending: bool) -> Vec<&'a str> {
        let found = self.locate(path, by_ending).into_iter();
        found
            .filter_map(|it| if let Located::File(file) = it { Some(file) } else { None })
            .collect()
    }

    /// The files that a token names, cites or links to.
    pub(super) fn files_of(&self, token: &Token) -> Vec<&'a str> {
        match &token.form {
            Form::Citation => {
                let sources =
                    self.page.sources.iter().filter(|it| it.id.as_ref() == Some(&token.text));
                let paths = sources.filter_map(|it| {
                    if let Target::File(path) = &it.target { Some(path) } else { None }
                });
                paths.flat_map(|path| self.resolve(Place::parse(path).path, false)).collect()
            }
            Form::Link(link) => self.files_of_link(link),
            _ => place_of(token).map_or(Vec::new(), |it| self.resolve(it.path, true)),
        }
    }

    pub(super) fn cite(&mut self, files: &[&'a str]) {
        for &file in files {
            if !self.cited.contains(&file) {
                self.cited.push(file);
            }
        }
    }

    pub(super) fn check_sources(&mut self) {
        for source in &self.page.sources {
            match &source.target {
                Target::File(written) => {
                    let place = Place::parse(written);
                    let files = self.resolve(place.path, false);
                    self.cite(&files);
                    self.reliance.extend(files.iter().map(|&it| (it, None)));
                    let ruling = match self.locate(place.path, false).first() {
                        Some(found) => Self::rule_on_located(found),
                        None => self.missing(place.path),
                    };
                    self.rule(Subject::File, source.line, written, ruling);
                    self.check_lines(&files, &place.lines, source.line, None);
                }
                Target::Commit(id) => self.check_cited_commit(id, source.line),
                Target::Page(_) | Target::Outside => {}
            }
        }
    }

    pub(super) fn rule_on_located(found: &Located) -> Ruling {
        match found {
            Located::File(file) => Verified(format!("it is {file}")),
            Located::Folder(_) => Verified("it is a folder".into()),
            _ => NotCheckable(
                "it is in a submodule, or behind a link that leaves the project".into(),
            ),
        }
    }

    /// For a path from the root that must be there, and is not.
    pub(super) fn missing(&self, path: &str) -> Ruling {
        if path.contains(['*', '{', '<', '$']) {
            return NotCheckable("it is a pattern".into());
        } else if path.starts_with("..") || path.starts_with('~') {
            return NotCheckable(ExemptReason::Outside.reason().into());
        } else if self.repository.tree.ignores(path) {
            return NotCheckable("git ignores it, so a build or a run makes it".into());
        } else if let Some(moved) = self.history.moved(path, false) {
            return self.outdated_path(None, moved);
        }
        let (folder, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or(("", path));
        let hint = match self.repository.ending_with(name)[..] {
            [only] => format!(" Did you mean `{only}`?"),
            _ => suggestion(path, self.repository.tree.under(folder).take(500)),
        };
        Contradicted(format!("`{path}` is not in the repository.{hint}"))
    }

    pub(super) fn check_path(&mut self, mention: Mention) {
        let token = mention.token();
        let Some(Place { path, .. }) =
            place_of(token).filter(|_| token.is_code() && !Self::is_denial(mention))
        else {
            return;
        };
        // The label of a link to the web is a path in that place.
        let is_elsewhere = token.is_label
            && mention.sentence.tokens.get(mention.at + 1).is_some_and(Token::is_address);
        let is_common =
            !path.contains('/') && path.split_once('.').is_some_and(|it| COMMON.contains(&it.0));
        if is_common
            && !self.is_about_repository
            && !token.is_label
            && self.locate(path, false).is_empty()
            && self.history.moved(path, false).is_none()
            && !self.resolve(path, true).iter().any(|it| {
                self.cited.contains(it)
                    || self.page.path.rsplit_once('/').is_some_and(|page| it.starts_with(page.0))
            })
            && !self.sentence_names_code(mention)
        {
            let reason = "any project may have a file of this name, so it may be the reader's";
            return self.rule_on(Subject::File, mention, NotCheckable(reason.into()));
        }
        let found = if path.starts_with(['/', '~', '$', '@']) {
            Vec::new()
        } else {
            self.locate(path, true)
        };
        let ruling = match found.first() {
            Some(found) => Some(Self::rule_on_located(found)),
            None if is_elsewhere => None,
            None => self.rule_on_absent_path(Spot::Prose(mention), path),
        };
        let files = self.files_of(token);
        self.cite(&files);
        if let ([only], true) = (&files[..], self.page.is_in_wiki) {
            self.reliance.insert(only, None);
        }
        if let Some(ruling) = ruling {
            self.rule_on(Subject::File, mention, ruling);
            self.check_lines(
                &files,
                &lines_of(mention.sentence, mention.at),
                token.line,
                mention.exempt_reason(),
            );
        }
    }

    /// For a path that the tree lacks. It may be shortened, a file of the reader's, or no path at all.
    pub(super) fn rule_on_absent_path(&self, spot: Spot, path: &str) -> Option<Ruling> {
        let (repository, tree) = (self.repository, self.repository.tree);
        let (first, last) =
            (path.split('/').next()?, path.trim_end_matches('/').rsplit('/').next()?);
        let has_folder = path.trim_end_matches('/').contains('/');
        let is_rooted =
            has_folder && !first.is_empty() && matches!(tree.locate(first), Located::Folder(_));
        let (has_extension, is_source) = (
            last.rsplit_once('.').is_some_and(|it| it.1.starts_with(char::is_alphabetic)),
            span::is_source(path),
        );
        let is_host = first.contains('.') && first != last && !is_rooted && !first.starts_with('.');
        let is_module = || {
            ["ts", "js", "py", "rs", "md", "tsx"]
                .iter()
                .any(|it| !repository.ending_with(&format!("{path}.{it}")).is_empty())
        };
        let is_member = !has_folder
            && !is_source
            && path.starts_with(char::is_lowercase)
            && repository.presence(last.rsplit('.').next()?).0 == Presence::Defined
            && repository.presence(words(last).next()?).0 >= Presence::Used;
        if path.starts_with(['/', '~', '$', '@'])
            || is_host
            || !has_extension && is_module()
            || is_member && !self.is_about_repository
        {
            return None;
        }
        let in_code = || {
            let written =
                if is_source || !has_extension { path.trim_end_matches('/') } else { last };
            repository
                .holders(written)
                .filter(|it| is_own_code(it))
                .filter_map(|it| repository.outline(it))
                .any(|it| it.presence(written) >= Presence::InString)
        };
        // A test's made-up path, or a folder that the program makes.
        let is_in_any_string = || {
            let (whole, name) = (path.trim_end_matches('/'), format!("\"{last}\""));
            let mut files = repository.holders(whole).filter_map(|it| repository.outline(it));
            files.any(|it| {
                it.presence(whole) >= Presence::InString
                    || !has_extension && it.code.contains(&name)
            })
        };
        let unsure = |reason: &'static str| Some(NotCheckable(reason.into()));
        if path.contains(['*', '<', '{', '$']) || path.contains("...") {
            return unsure("it is a pattern");
        } else if tree.ignores(path) {
            return unsure("git ignores it, so a build or a run makes it");
        }
        // Any project may have a `main.py` or a `config.json`, so a name alone must be a rare one.
        let is_rare = has_folder
            || is_source
                && (self.is_about_repository || span::is_distinctive(&last.replace('-', "_")));
        let near = beside(&self.page.path, path).and_then(|it| self.history.moved(&it, false));
        let moved =
            near.or_else(|| self.history.moved(path, is_source || has_folder && has_extension));
        let is_pending = moved.as_ref().is_some_and(|it| !it.when.is_committed());
        if let Some(moved) = moved.filter(|it| {
            is_pending
                || (is_rare
                    || it.to.is_some() && it.from == path
                    || self.is_about_repository && path.ends_with('/'))
                    && (it.to.is_some() || !in_code())
                    // An example's `cmd/root.go` is the reader's, though one of ours once ended so.
                    && (it.from == path || spot.exempt_reason() != Some(ExemptReason::Example))
                    // A guide's `count.js` is the reader's too, though there was once such an example.
                    && (has_folder || it.from == path || self.is_about_repository || is_own_code(&it.from))
        }) {
            return Some(self.outdated_path(Some(spot), moved));
        }
        let Spot::Prose(mention) = spot else {
            let is_placed =
                self.is_about_repository && is_rooted && !known::is_placeholder(path) && !in_code();
            return is_placed.then(|| spot.unless_exempt(self.missing(path)));
        };
        let is_pointed = mention.follows(1, "see")
            || mention.follows(1, "in under at") && mention.follows(2, POINTING)
            || mention.token().text != path;
        // `a/b` is as often a branch, a media type or a package.
        if !has_extension && !(is_rooted && (path.ends_with('/') || is_pointed)) {
            return None;
        }
        let is_product =
            !has_folder && path.ends_with(".js") && path.starts_with(char::is_uppercase);
        let has_own_name = || self.sentence_names_code(mention);
        let is_placed = match self.is_about_repository {
            true => is_rooted || is_pointed && (is_source || has_folder),
            false => {
                is_rooted && (is_pointed || has_own_name()) && !mention.sentence.has("your you")
            }
        };
        match mention.exempt_reason() {
            Some(reason) => unsure(reason.reason()),
            None if known::is_placeholder(path) || mention.is_sample() => {
                unsure(ExemptReason::Example.reason())
            }
            None if is_product || path.starts_with("..") || mention.is_foreign(repository) => {
                unsure(ExemptReason::Outside.reason())
            }
            None if mention.sentence.tells_of_removal() => unsure(ExemptReason::History.reason()),
            None if !is_placed => {
                unsure("the repository never had it, and the sentence does not place it here")
            }
            None if is_in_any_string()
                || in_code()
                || mention.follows(4, AT_RUN_TIME)
                    && !(is_source && mention.follows(1, "by in from")) =>
            {
                unsure("it is not in the repository, but the program may make it or look for it")
            }
            None => Some(self.missing(path)),
        }
    }

    fn sentence_names_code(&self, mention: Mention) -> bool {
        (0..mention.sentence.tokens.len())
            .any(|at| self.callable_at(mention.sentence, at).is_some())
    }

    pub(super) fn check_lines(
        &mut self,
        files: &[&str],
        ranges: &[RangeInclusive<usize>],
        line: usize,
        exempt_reason: Option<ExemptReason>,
    ) {
        let lengths = files
            .iter()
            .filter_map(|&file| Some((self.repository.outline(file)?.code.lines().count(), file)));
        let Some((length, file)) = (!ranges.is_empty()).then(|| lengths.max()).flatten() else {
            return;
        };
        for range in ranges {
            let (from, to) = (*range.start(), *range.end());
            let text =
                if from == to { format!("{file}:{from}") } else { format!("{file}:{from}-{to}") };
            let ruling = match exempt_reason {
                _ if 0 < from && from <= to && to <= length => {
                    Verified(format!("the file has {length} lines"))
                }
                Some(exempt_reason) => NotCheckable(exempt_reason.reason().into()),
                None => Contradicted(format!(
                    "`{text}` is not within the file, which has {length} lines."
                )),
            };
            self.rule(Subject::Lines, line, &text, ruling);
        }
    }
}
