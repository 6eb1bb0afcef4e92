//! Shell commands: the targets, scripts, modules, extras and flags that they name.

use super::outdated::{Spot, Usage};
use super::sentence_context::Mention;
use super::{Check, known, suggestion};
use crate::code::{Kind, Language, Presence, Resolution, Runner, is_word, offsets};
use crate::history::{Loss, Move};
use crate::markdown::span::{self, is_constant, is_distinctive};
use crate::markdown::{Block, beside};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;
use crate::tree::Located;

const SHELLS: [&str; 9] =
    ["", "sh", "bash", "zsh", "shell", "console", "shell-session", "terminal", "fish"];
/// Words before the command that is run.
const WRAPPERS: [&str; 10] =
    ["$", "%", ">", "sudo", "time", "env", "uv run", "poetry run", "npx", "pipx run"];
/// Programs whose first operand is a file.
const INTERPRETERS: [&str; 9] =
    ["python", "python3", "node", "bash", "sh", "pytest", "tsx", "ruby", "source"];

/// Words that address a contributor.
const CONTRIBUTING: &str = "contributing contribute contributors contributor";
/// Targets that a contributor runs, and a user of the project does not.
const CHORES: [&str; 8] =
    ["lint", "fmt", "format", "bench", "docs", "coverage", "typecheck", "test"];

/// The commands of a line, each as its words. What is quoted or commented out is left out.
fn commands(line: &str) -> Vec<Vec<&str>> {
    let line =
        line.split(" #").next().filter(|it| !it.trim_start().starts_with('#')).unwrap_or_default();
    let mut all = vec![Vec::new()];
    for (at, part) in line.split(['"', '\'']).enumerate() {
        for word in part.split_whitespace().filter(|_| at % 2 == 0 || !part.contains(' ')) {
            match word {
                "&&" | "||" | "|" | ";" => all.push(Vec::new()),
                word => {
                    all.last_mut().into_iter().for_each(|it| it.push(word.trim_end_matches(';')))
                }
            }
        }
    }
    all
}

/// Each target that a command names, with its runner. Yarn and pnpm also run programs that are no script.
fn targets<'s>(words: &[&'s str]) -> Vec<(Runner, &'s str)> {
    let is_name = |it: &&str| {
        it.starts_with(is_word) && it.chars().all(|it| is_word(it) || "-:.".contains(it))
    };
    let is_moved = words.iter().any(|it| {
        ["-C", "-f", "--prefix", "--filter", "-w", "--workspace", "-F", "-c"]
            .contains(&it.split('=').next().unwrap_or(it))
    });
    let (runner, names): (_, Vec<&str>) = match words {
        _ if is_moved => return Vec::new(),
        ["make", rest @ ..] => (
            Runner::Make,
            rest.iter()
                .copied()
                .take_while(|it| !it.starts_with(['>', '<']))
                .filter(|it| it.parse::<u32>().is_err())
                .collect(),
        ),
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name, ..]
        | ["npm", name @ "test", ..] => (Runner::Npm, vec![name]),
        ["just", name, ..] => (Runner::Just, vec![name]),
        ["tox", rest @ ..] => (
            Runner::Tox,
            rest.windows(2).filter(|it| it[0] == "-e").flat_map(|it| it[1].split(',')).collect(),
        ),
        _ => return Vec::new(),
    };
    names.into_iter().filter(is_name).map(|name| (runner, name)).collect()
}

/// One command as a page gives it.
struct Command<'s> {
    spot: Spot<'s>,
    words: &'s [&'s str],
    /// The block has changed to a folder that is not the repository's.
    is_elsewhere: bool,
}

impl Check<'_, '_> {
    fn rule_on_target(&self, command: &Command, runner: Runner, name: &str) -> Ruling {
        let (repository, spot, noun) = (self.repository, command.spot, runner.noun());
        let mut files = repository.task_files(runner);
        let is_above = |file: &str| {
            self.page.path.starts_with(&file[..file.rfind('/').map_or(0, |at| at + 1)])
        };
        files.sort_by_key(|it| {
            std::cmp::Reverse((is_above(it), if is_above(it) { it.len() } else { 0 }))
        });
        let all: Vec<_> = files
            .iter()
            .flat_map(|it| repository.sites(it))
            .filter(|it| it.definition.kind == Kind::Target)
            .collect();
        // A script of an example or of a test's fixture is not the one that is meant.
        let is_meant = |file: &str| {
            is_above(file)
                || crate::code::is_own_code(file)
                || self.page.text.contains(file.rsplit_once('/').map_or(file, |it| it.0))
        };
        if let Some(site) = all.iter().find(|it| it.name() == name && is_meant(it.file)) {
            return Verified(format!("{} defines it", site.place()));
        }
        let unsure = |reason: &'static str| NotCheckable(reason.into());
        let is_factor = |part: &str| {
            part.starts_with("py")
                || part.starts_with(char::is_numeric)
                || part == "ALL"
                || all.iter().any(|it| it.name().split('-').any(|it| it == part))
        };
        let is_own_example = self.prose.blocks.iter().any(|it| {
            it.text.contains(&format!("\"{name}\":"))
                || it.text.lines().any(|it| it.starts_with(&format!("{name}:")))
        });
        // A manual that shows such files teaches the reader to write one.
        let is_taught = !self.is_about_repository
            && matches!(runner, Runner::Make | Runner::Just)
            && self
                .prose
                .blocks
                .iter()
                .any(|it| ["just", "justfile", "make", "makefile"].contains(&it.tag()));
        if (command.is_elsewhere || is_taught) && !self.history.has_pending_loss(name)
            || is_constant(name)
            || is_own_example
            || known::is_placeholder(name)
        {
            return unsure("it is run in a project of the reader's");
        }
        let was_there = |it: &Loss| {
            Runner::of_file(&it.path) == Some(runner)
                && it.definitions.iter().any(|it| it.kind == Kind::Target)
        };
        let loss = self.history.loss(name, was_there);
        let is_open = files
            .iter()
            .filter(|it| is_above(it))
            .filter_map(|it| repository.outline(it))
            .any(|it| runner.is_open(&it.code));
        let is_beside =
            files.first().is_some_and(|it| beside(it, "") == beside(&self.page.path, ""))
                && self.page.path.to_lowercase().ends_with("readme.md");
        // On any other page, only work on the project itself is surely done here.
        let sentence = spot.sentence();
        let is_contributing = [Some(sentence), sentence.heading()]
            .into_iter()
            .flatten()
            .any(|it| it.has(CONTRIBUTING));
        let is_at_root =
            !self.page.path.contains('/') && (runner == Runner::Tox || CHORES.contains(&name));
        let is_ours = self.is_about_repository
            || (is_beside || is_at_root || is_contributing) && !sentence.has("your");
        match (loss, files.first().filter(|it| is_above(it))) {
            _ if is_open
                || runner == Runner::Tox
                    && name.split('-').all(is_factor)
                    && !self.history.has_pending_loss(name) =>
            {
                unsure("the file may give targets that it does not spell out")
            }
            (Some(loss), _)
                if is_ours || self.history.has_pending_loss(name) || name.contains([':', '-']) =>
            {
                self.outdated(spot, &format!("The {noun} `{name}`"), &loss)
            }
            (_, Some(file))
                if is_ours
                    && !all.iter().any(|it| it.name() == name)
                    && !(command.words[0] != "npm"
                        && runner == Runner::Npm
                        && !name.contains(':')
                        && repository.depends_on(name)) =>
            {
                let hint = suggestion(name, all.iter().map(|it| it.name()));
                spot.unless_exempt(Contradicted(format!("{file} has no {noun} `{name}`.{hint}")))
            }
            _ => unsure("the project has no such target, and the page does not place it here"),
        }
    }

    /// A file that any command is given, as in `pip install -r dev.txt`, if the repository has or had it.
    fn rule_on_operand(&self, spot: Spot, path: &str) -> Option<Ruling> {
        let is_here = self.is_about_repository || self.page.path.eq_ignore_ascii_case("readme.md");
        if !is_here || path.ends_with('/') || span::path(path).is_none_or(|it| it.path != path) {
            return None;
        }
        match self.repository.tree.locate(path) {
            found @ Located::File(_) if self.is_about_repository => {
                Some(Self::rule_on_located(&found))
            }
            Located::Missing if !self.repository.tree.ignores(path) => {
                let is_sure = |it: &Move| {
                    it.to.is_some() && (self.is_about_repository || !it.when.is_committed())
                };
                Some(
                    self.outdated_path(
                        Some(spot),
                        self.history.moved(path, false).filter(is_sure)?,
                    ),
                )
            }
            _ => None,
        }
    }

    /// Each statement of a command, with its text.
    fn command_rulings(&self, command: &Command) -> Vec<(Subject, String, Ruling)> {
        let (repository, spot, mut words) = (self.repository, command.spot, command.words);
        let mut found = Vec::new();
        loop {
            let variable = words
                .first()
                .and_then(|it| it.split_once('='))
                .map(|it| it.0)
                .filter(|it| is_constant(it));
            let wrapper = WRAPPERS
                .iter()
                .chain(&["export"])
                .map(|it| it.split(' ').collect::<Vec<_>>())
                .find(|it| words.starts_with(it));
            if let Some(name) = variable
                .filter(|it| is_distinctive(it) && repository.presence(it).0 <= Presence::InComment)
            {
                found.extend(
                    self.once_defined(spot, name, Usage::Plain)
                        .map(|it| (Subject::Name, name.into(), it)),
                );
            }
            match wrapper.map(|it| it.len()).or(variable.map(|_| 1)) {
                Some(count) => words = &words[count..],
                None => break,
            }
        }
        let (Some(&program), command) = (words.first(), Command { words, ..*command }) else {
            return found;
        };
        for (runner, name) in targets(words) {
            let text = format!("{program} {name}");
            found.push((Subject::Target, text, self.rule_on_target(&command, runner, name)));
        }
        if let ["yarn" | "pnpm", name, ..] = words
            && (name.contains(':') || self.history.has_pending_loss(name))
        {
            found.push((
                Subject::Target,
                format!("{program} {name}"),
                self.rule_on_target(&command, Runner::Npm, name),
            ));
        }
        if let ["python" | "python3", "-m", module, ..] = words {
            let ruling = match repository.module(Language::Python, module) {
                Resolution::Module(file) => Some(Verified(format!("it is the module {file}"))),
                Resolution::Lacking { owner, member, candidates } => {
                    Some(self.lacking(spot, &owner, &member, &candidates))
                }
                _ => None,
            };
            found.extend(ruling.map(|it| (Subject::Import, (*module).into(), it)));
        }
        let operand = words
            .iter()
            .skip(1)
            .find(|it| !it.starts_with('-'))
            .filter(|_| INTERPRETERS.contains(&program) && !words.contains(&"-m"));
        for written in [
            Some(&program).filter(|it| {
                it.contains('/')
                    && (it.ends_with(".sh") || it.ends_with(".py") || !it[1..].contains('.'))
            }),
            operand,
        ]
        .into_iter()
        .flatten()
        .filter(|_| !command.is_elsewhere)
        {
            let Some(place) =
                span::path(written).filter(|it| it.path.contains('/') || span::is_source(it.path))
            else {
                continue;
            };
            let ruling = self
                .locate(place.path, true)
                .first()
                .map(Self::rule_on_located)
                .or_else(|| self.rule_on_absent_path(spot, place.path));
            found.extend(ruling.map(|it| (Subject::File, place.path.into(), it)));
        }
        for path in words.iter().skip(1).filter(|it| Some(*it) != operand && !command.is_elsewhere)
        {
            found.extend(
                self.rule_on_operand(spot, path).map(|it| (Subject::File, (*path).into(), it)),
            );
        }
        let flags = self.flag_rulings(spot, words).into_iter();
        found.extend(flags.map(|(flag, ruling)| (Subject::Name, flag.into(), ruling)));
        found.extend(self.install_rulings(spot, words));
        found
    }

    /// Whether the span is a command, and no name.
    pub(super) fn check_command(&mut self, mention: Mention) -> bool {
        let text = &mention.token().text;
        if !text.contains(' ') && !text.starts_with("--") || self.is_ruled(mention) {
            return false;
        }
        let all = commands(text);
        let each = all.iter().map(|words| Command {
            spot: Spot::Prose(mention),
            words,
            is_elsewhere: false,
        });
        let found: Vec<_> = each.flat_map(|it| self.command_rulings(&it)).collect();
        let is_command = !found.is_empty() && !text.starts_with("--");
        found
            .into_iter()
            .for_each(|(subject, text, ruling)| self.rule_as(subject, mention, &text, ruling));
        is_command
    }

    pub(super) fn check_script(&mut self, block: &Block) {
        if !SHELLS.contains(&block.tag()) {
            return;
        }
        let has_prompts = block.text.lines().any(|it| it.starts_with("$ "));
        for (line, text) in (block.line..)
            .zip(block.text.lines())
            .filter(|it| !has_prompts || it.1.starts_with("$ "))
        {
            // With no tag, a block may be prose or output: "make sure that", "just run".
            let is_prose = block.tag().is_empty()
                && !has_prompts
                && (text.split(' ').count() > 3
                    && text.starts_with(['m', 'j'])
                    && !text.contains(['-', '=', '#']));
            for words in commands(text).iter().filter(|_| !is_prose) {
                let is_scaffolding = words
                    .iter()
                    .take(4)
                    .any(|it| ["init", "create", "new"].contains(it) || it.starts_with("create-"));
                if is_scaffolding
                    && words
                        .iter()
                        .take(2)
                        .any(|it| ["npm", "npx", "yarn", "pnpm", "cargo", "uv"].contains(it))
                    || words.contains(&"clone")
                {
                    self.is_elsewhere = is_scaffolding;
                }
                if let Some(folder) = words.iter().skip_while(|it| **it != "cd").nth(1) {
                    let is_clone = offsets(&block.text, "clone").next().is_some()
                        || self.repository.package(folder).is_some();
                    self.is_elsewhere = self.locate(folder, true).is_empty()
                        && !is_clone
                        && *folder != ".."
                        && !self.is_about_repository;
                    continue;
                }
                for (subject, text, ruling) in self.command_rulings(&Command {
                    spot: Spot::Block(block, line),
                    words,
                    is_elsewhere: self.is_elsewhere,
                }) {
                    self.rule(subject, line, &text, ruling);
                }
            }
        }
    }
}
