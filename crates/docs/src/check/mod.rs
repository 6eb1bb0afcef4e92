//! Holds each page to the repository.
//!
//! Each statement is verified, contradicted or not checkable. What the code lacks is contradicted
//! only if history shows that the code once had it, or the sentence places it in this code.

mod arguments;
mod bases;
mod commands;
mod commits;
mod denials;
mod example_code;
mod examples;
mod files;
mod flags;
mod known;
mod links;
mod manifests;
mod names;
mod outdated;
mod owners;
mod placement;
mod precedents;
mod quantity;
mod quotes;
mod requirements;
mod resolution;
mod rulings;
mod sentence_context;
mod stated;
mod values;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use veri_error::Result;

use self::rulings::{Rulings, Texts};
use self::sentence_context::Mention;
use crate::code::{Outline, Repository, Site, words};
use crate::history::{History, Log};
use crate::markdown::{Anchors, Form, Page, Pages, Prose, Sentence, Standing};
use crate::report::Ruling::NotCheckable;
use crate::report::{Excerpt, Report, Subject};
use crate::stale::{self, Reliance};
use crate::tree::Tree;

/// Times that a page is checked. Each may ask history something that the last one's answer raised.
const MOST_ROUNDS: usize = 3;
/// Words that a sentence needs, besides names, to say what code does.
const FEWEST_WORDS: usize = 2;

/// Checks the pages against a tree, and lists those that are stale.
pub fn check(pages: &dyn Pages, tree: &Tree) -> Result<Report> {
    let (repository, log) = (Repository::read(tree), Log::open(tree)?);
    let history = History::new(&repository, log.as_ref(), None);
    let (mut report, reliance) = check_with(pages, &repository, &history, &|_| true);
    match &log {
        Some(log) => report.stale = stale::find(pages, &reliance, &repository, log),
        None => report.notes.push(NO_HISTORY.into()),
    }
    report.notes.extend(log.as_ref().and_then(Log::gap));
    log.as_ref().map_or(Ok(()), Log::finish).map(|()| report)
}

const NO_HISTORY: &str = "There is no git history here, so a name that the code once had is only not checkable, and no page is listed as stale.";

/// `uses_log` says of a page's path whether the page answers for what went in earlier commits.
pub(crate) fn check_with<'a>(
    pages: &'a dyn Pages,
    repository: &'a Repository<'a>,
    history: &'a History<'a>,
    uses_log: &dyn Fn(&str) -> bool,
) -> (Report, Vec<Reliance<'a>>) {
    let shared = Shared {
        pages,
        repository,
        history,
        anchors: RefCell::default(),
        texts: Texts::default(),
        quoted: Default::default(),
        memo: Default::default(),
    };
    let mut results: Vec<Option<(Report, Reliance)>> = pages.paths().iter().map(|_| None).collect();
    for round in 1..=MOST_ROUNDS {
        for (path, result) in pages.paths().iter().zip(&mut results).filter(|it| it.1.is_none()) {
            history.uses_log.set(uses_log(path));
            let found = check_page(&shared, &pages.read(path));
            *result = Some(found).filter(|_| !history.is_incomplete.take() || round == MOST_ROUNDS);
        }
        if round < MOST_ROUNDS {
            history.search();
        }
    }
    let (mut report, mut reliance) =
        (Report { pages: results.len(), ..Report::default() }, Vec::new());
    for (page, relied) in results.into_iter().flatten() {
        report.findings.extend(page.findings);
        report.not_checkable.extend(page.not_checkable);
        report.verified.extend(page.verified);
        reliance.push(relied);
    }
    (report, reliance)
}

/// Whether a reason for not checking is that the page itself does not claim the thing.
pub(crate) fn is_exemption(reason: &str) -> bool {
    use sentence_context::ExemptReason::{Denial, Example, History, Outside, Proposal};
    [History, Denial, Proposal, Example, Outside].iter().any(|it| it.reason() == reason)
}

/// What the checks of all pages have in common.
struct Shared<'a> {
    pages: &'a dyn Pages,
    repository: &'a Repository<'a>,
    history: &'a History<'a>,
    /// By the path of the page that is linked to.
    anchors: RefCell<HashMap<String, Rc<Anchors>>>,
    texts: Texts,
    quoted: quotes::Files<'a>,
    memo: resolution::Memo<'a>,
}

/// The checking of one page.
struct Check<'a, 'p> {
    shared: &'p Shared<'a>,
    repository: &'a Repository<'a>,
    history: &'a History<'a>,
    page: &'p Page,
    prose: &'p Prose,
    /// Its reader works in this repository, so its paths and commands are none of a user's project.
    is_about_repository: bool,
    /// Its shell blocks have so far led the reader into another project.
    is_elsewhere: bool,
    /// The files that the page cites anywhere.
    cited: Vec<&'a str>,
    examples: examples::Scope<'a>,
    /// The definitions that the current sentence names.
    named: Vec<Site<'a>>,
    reliance: Reliance<'a>,
    rulings: Rulings<'p>,
}

fn is_about_repository(page: &Page) -> bool {
    let names = "agents claude gemini contributing contribute development developing developers hacking architecture \
        maintaining maintainers releasing internals copilot design";
    let path = page.path.to_lowercase().replace('_', "-");
    let name = path.rsplit('/').next().unwrap_or(&path);
    // A manual's page on agents is not the file that instructs them.
    let is_shouted =
        !page.path.rsplit('/').next().is_some_and(|it| it.starts_with(char::is_lowercase));
    let is_named = words(name).any(|word| {
        names.split_whitespace().any(|it| it == word)
            && (is_shouted || !["agents", "claude", "gemini", "design"].contains(&word))
    });
    page.is_in_wiki || is_named || path.starts_with(".almanac/") || path.starts_with("almanac/")
}

fn check_page<'a>(shared: &Shared<'a>, page: &Page) -> (Report, Reliance<'a>) {
    let prose =
        if page.standing == Standing::Archived { Prose::default() } else { Prose::of(page) };
    let mut check = Check {
        shared,
        repository: shared.repository,
        history: shared.history,
        page,
        prose: &prose,
        is_about_repository: is_about_repository(page),
        is_elsewhere: false,
        cited: Vec::new(),
        examples: examples::Scope::default(),
        named: Vec::new(),
        reliance: BTreeMap::new(),
        rulings: Rulings::new(page, &prose.waivers, &shared.texts),
    };
    check.run();
    (check.rulings.finish(), check.reliance)
}

fn mentions(sentence: &Sentence) -> impl Iterator<Item = Mention<'_>> {
    (0..sentence.tokens.len()).map(move |at| Mention { sentence, at })
}

impl<'a> Check<'a, '_> {
    fn run(&mut self) {
        let (page, prose) = (self.page, self.prose);
        for (subject, line, text, ruling) in &page.rulings {
            self.rule(*subject, *line, text, ruling.clone());
        }
        let all = || prose.sentences.iter().flat_map(|it| mentions(it));
        if page.standing != Standing::Current {
            all().for_each(|it| self.check_link(it));
            let reason =
                "the page is a record of the past or a plan, so it is not held to today's code";
            return self.rule(Subject::Other, 1, &page.path, NotCheckable(reason.into()));
        }
        self.check_sources();
        // Files go first, since names are looked for in the files that the page cites.
        for mention in all() {
            self.check_link(mention);
            self.check_path(mention);
        }
        for block in &prose.blocks {
            self.check_example(block);
            self.check_script(block);
            self.check_manifest_block(block);
            self.check_quote(block);
            self.list_block(block);
        }
        prose.sentences.iter().for_each(|it| self.check_sentence(it));
    }

    fn check_sentence(&mut self, sentence: &Sentence) {
        self.check_default_line(sentence);
        for mention in mentions(sentence) {
            self.check_commit(mention);
            if mention.token().is_bare_constant() {
                self.check_value(mention);
            } else if mention.token().is_code() {
                let is_settled = self.check_denial(mention)
                    || self.check_command(mention)
                    || self.check_manifest_span(mention);
                if !is_settled {
                    self.check_name(mention);
                    self.check_base(mention);
                    self.check_value(mention);
                }
                self.check_spelling(mention);
                self.list_span(mention);
            }
        }
        self.check_requirements(sentence);
        self.list_behaviour(sentence);
    }

    /// That a name exists does not make the sentence true, so the rest of it is listed.
    fn list_behaviour(&mut self, sentence: &Sentence) {
        let named = std::mem::take(&mut self.named);
        let words = sentence
            .tokens
            .iter()
            .filter(|it| it.form == Form::Word && it.text.starts_with(char::is_alphabetic));
        let Some(first) =
            named.first().filter(|_| words.count() >= FEWEST_WORDS && !sentence.is_heading)
        else {
            return;
        };
        let excerpts = named.iter().map(|it| {
            let (first_line, last_line) = it.outline.lines_of(it.definition).into_inner();
            Excerpt { path: self.shared.texts.share(it.file), first_line, last_line }
        });
        let code = excerpts.collect::<BTreeSet<_>>().into_iter().collect();
        self.rulings.add_behaviour(first.name(), sentence, code);
    }

    /// The page relies on a definition, and the current sentence names it.
    fn rely_on_site(&mut self, site: Site<'a>) {
        self.named.push(site);
        self.rely_on(site.file, site.name());
    }

    fn rely_on(&mut self, file: &'a str, name: &str) {
        if let Some(names) = self.reliance.entry(file).or_insert_with(|| Some(BTreeSet::new())) {
            names.insert(self.shared.texts.share(name));
        }
    }

    fn outlines(
        &self,
        files: &[&'a str],
    ) -> impl Iterator<Item = (&'a str, &'a Outline)> + use<'a> {
        let repository = self.repository;
        Vec::from(files).into_iter().filter_map(move |file| repository.file(file))
    }
}

/// ` Did you mean `x`?`, if one of the candidates is a small edit away.
pub fn suggestion<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    /// The share of the longer text that needs no edit.
    const ALIKE: f64 = 0.6;
    /// Bytes of the longest text that is compared, since the time grows with their square.
    const LONGEST: usize = 200;
    let short =
        candidates.into_iter().filter(|it| it.len().max(wrong.len()) <= LONGEST && *it != wrong);
    let likeness = |name: &str| match name.eq_ignore_ascii_case(wrong) {
        true => 1.0,
        false => strsim::normalized_levenshtein(wrong, name),
    };
    let scored = short.map(|name| (likeness(name), name));
    let nearest =
        scored.filter(|it| it.0 >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)));
    nearest.map_or(String::new(), |(_, name)| format!(" Did you mean `{name}`?"))
}
