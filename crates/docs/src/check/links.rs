//! Links: to pages, to their headings, and to the repository's files and folders.

use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::files::lines_of;
use super::outdated::Spot;
use super::owners::Pin;
use super::sentence_context::Mention;
use super::{Check, known, suggestion};
use crate::code::{Ecosystem, Language, Resolution};
use crate::markdown::{Anchors, Form, Lead, Link, Place, Standing, beside, is_markdown};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;
use crate::tree::Located;

/// Files that show that a generator makes a site of the pages, with addresses of its own.
const SITES: [&str; 13] = [
    "pydoc-markdown.yml",
    "mkdocs.yml",
    "mkdocs.yaml",
    "docusaurus.config.js",
    "docusaurus.config.ts",
    ".vitepress",
    "_config.yml",
    "hugo.toml",
    "conf.py",
    "_toctree.yml",
    "_sidebar.md",
    "docs.json",
    "astro.config.mjs",
];

/// What the name of a page has if a script makes another page from it, as `api.src.md`.
const TEMPLATES: [&str; 5] = [".src.", ".in.", ".tpl.", ".tmpl.", ".template."];

enum Destination<'a> {
    Found(Located<'a>),
    /// With its path from the root.
    Missing(String),
    NoPage {
        hint: String,
    },
    /// A web address without `https://`, which a browser takes for a path.
    NoScheme,
    Unknown(&'static str),
}

impl<'a> Check<'a, '_> {
    /// The path in an address of this very repository on GitHub, on its main branch.
    fn own_path<'s>(&self, address: &'s str) -> Option<&'s str> {
        let rest = address.strip_prefix("https://github.com/")?;
        let [owner, name, "blob" | "tree", "main" | "master" | "HEAD", path] =
            rest.splitn(5, '/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let own = self
            .repository
            .manifests
            .iter()
            .take_while(|it| it.folder().is_empty())
            .find_map(|it| it.github())?;
        let is_top = self.repository.tree.git.as_ref().is_none_or(|it| it.prefix().is_empty());
        (is_top && own.eq_ignore_ascii_case(&format!("{owner}/{name}")))
            .then_some(path.trim_start_matches('/'))
    }

    /// A path, or the page that a site would serve for it.
    fn served(&self, path: &str) -> Option<Located<'a>> {
        let stem = path.trim_end_matches(".html");
        let pages = [".md", ".mdx", "/index.md", "/README.md", ".rst", ".ipynb"]
            .map(|it| format!("{stem}{it}"));
        let found = [path.to_owned()]
            .into_iter()
            .chain(pages)
            .map(|it| self.repository.tree.locate(it.trim_start_matches('/')));
        let found: Vec<_> = found.filter(|it| *it != Located::Missing).collect();
        found.iter().find(|it| matches!(it, Located::File(_))).or(found.first()).cloned()
    }

    fn is_in_site(&self) -> bool {
        let mut marks = SITES.iter().flat_map(|it| self.repository.ending_with(it));
        self.page.path.contains('/')
            && (marks.next().is_some()
                || self.page.path.contains("content/")
                || self.page.path.ends_with(".mdx"))
    }

    fn destination(&self, link: &Link) -> Destination<'a> {
        let (tree, from) = (self.repository.tree, self.page.path.as_str());
        let exact = |path: &str| match tree.locate(path) {
            Located::Missing => Destination::Missing(path.into()),
            found => Destination::Found(found),
        };
        match self.shared.pages.follow(from, link) {
            Lead::Path(path) => return exact(Place::parse(&path).path),
            Lead::OtherWiki => return Destination::Unknown("it leads to another wiki"),
            Lead::NoPage { hint } => {
                let path = Place::parse(link.address.split('|').next().unwrap_or_default()).path;
                return self
                    .locate(path, path.contains('.'))
                    .pop()
                    .map_or(Destination::NoPage { hint }, Destination::Found);
            }
            Lead::AsWritten => {}
        }
        let written = link.address.split(['#', '?']).next().unwrap_or_default();
        let written = percent_decode_str(written).decode_utf8_lossy();
        if let Some(path) = self.own_path(&written) {
            return exact(path);
        } else if written.is_empty() {
            return exact(from);
        } else if written
            .split('/')
            .next()
            .is_some_and(|it| it.split_once(':').is_some_and(|it| !it.0.contains('.')))
            || written.starts_with("//")
        {
            return Destination::Unknown("it leads outside the repository");
        } else if written.contains(['{', '$', '<', '*', '|']) || written.starts_with(['~', '@']) {
            return Destination::Unknown("it is a pattern");
        }
        let path = Place::parse(&written).path;
        let ancestors = || from.match_indices('/').map(|it| &from[..=it.0]).rev().chain([""]);
        if written.starts_with('/') {
            let found =
                ancestors().find_map(|folder| self.served(&format!("{folder}{}", &path[1..])));
            // No site has an address that ends in `.md`, so that is a page's path.
            let first = path[1..].split('/').next().unwrap_or_default();
            let is_misplaced = is_markdown(path)
                && self.repository.package(first).is_none()
                && path
                    .rsplit('/')
                    .next()
                    .is_some_and(|it| self.repository.ending_with(it).len() == 1)
                && self.repository.ending_with(&path[1..]).is_empty();
            let was_here = is_misplaced
                || self.history.moved(&path[1..], false).is_some() && !self.is_in_site();
            return found.map_or(
                if was_here {
                    Destination::Missing(path[1..].into())
                } else {
                    Destination::Unknown("it is an address on a site")
                },
                Destination::Found,
            );
        }
        let Some(whole) = beside(from, path) else {
            return Destination::Unknown("it leads outside the repository");
        };
        let is_file = whole.rsplit('/').next().is_some_and(|it| it.contains('.'))
            && !whole.ends_with(".html");
        // A site serves `a.md` as `a/`, so a link that it does not rewrite starts one folder further down.
        let as_folder = beside(&format!("{from}/index"), path)
            .filter(|_| !is_markdown(path) && self.is_in_site());
        // A wiki's authors, and those of a template, write a path from the root.
        let from_root = beside("", path).filter(|_| self.page.is_in_wiki || from.starts_with('.'));
        // Docsify follows every link from the top of its site.
        let is_top = |it: &&str| tree.locate(&format!("{it}_sidebar.md")) != Located::Missing;
        let from_top = ancestors().find(is_top).and_then(|it| beside(it, path));
        let readings = [Some(whole.clone()), as_folder, from_root.clone(), from_top];
        let found: Vec<_> = readings.iter().flatten().filter_map(|it| self.served(it)).collect();
        let has_anchor = |it: &&Located| match (it, link.address.split_once('#')) {
            (Located::File(file), Some((_, fragment))) if found.len() > 1 && is_markdown(file) => {
                self.anchors(file).has(fragment)
            }
            _ => false,
        };
        if let Some(found) = found.iter().find(has_anchor).or(found.first()) {
            return Destination::Found(found.clone());
        }
        let is_host = path
            .split('/')
            .next()
            .is_some_and(|it| [".com", ".org", ".io", ".dev"].iter().any(|end| it.ends_with(end)));
        // A translation falls back on the original's pages and pictures.
        let is_translated = || {
            let parts: Vec<&str> = whole.split('/').collect();
            let is_locale = |part: &str| {
                part.len() == 2 || part.len() <= 7 && part.as_bytes().get(2) == Some(&b'-')
            };
            let others = (0..parts.len() - 1).filter(|&at| is_locale(parts[at]));
            let is_in_translations =
                parts.iter().any(|it| ["i18n", "translations", "locales"].contains(it));
            is_in_translations && self.history.moved(&whole, false).is_none()
                || others
                    .flat_map(|at| {
                        [&[][..], &["en"]]
                            .map(|it| [&parts[..at], it, &parts[at + 1..]].concat().join("/"))
                    })
                    .any(|it| self.served(&it).is_some())
        };
        let is_rustdoc = from.contains("src/")
            && !is_file
            && self.repository.manifests.iter().any(|it| it.path.ends_with("Cargo.toml"));
        let has_namesake = || {
            !self
                .repository
                .ending_with(&format!(
                    "{}.md",
                    whole.trim_end_matches(".html").rsplit('/').next().unwrap_or_default()
                ))
                .is_empty()
        };
        // Doxygen finds a picture or a page by its name, in any folder that its settings list.
        let is_found_by_name = || {
            !self.repository.ending_with("Doxyfile").is_empty()
                && !self.repository.ending_with(path).is_empty()
                && !path.contains('/')
        };
        // A build adds whole folders to a site, and a template's links start from the page that is made of it.
        let is_built = || {
            let folder = whole.rsplit_once('/').map_or("", |it| it.0);
            let is_new_folder = self.is_in_site()
                && tree.locate(folder) == Located::Missing
                && self.history.moved(folder, false).is_none()
                && self.repository.ending_with(path).is_empty();
            (is_new_folder || TEMPLATES.iter().any(|it| from.contains(it)))
                && self.history.moved(&whole, false).is_none()
        };
        match () {
            _ if is_host && path.contains('/') && !self.is_in_site() => Destination::NoScheme,
            _ if is_found_by_name() || is_built() => {
                Destination::Unknown("the site's generator may serve it")
            }
            _ if is_host || is_rustdoc || whole.ends_with(".html") && !has_namesake() => {
                Destination::Unknown("it is an address on a site")
            }
            _ if self.is_in_site()
                && (is_translated()
                    || !is_file && self.history.moved(&format!("{whole}.md"), false).is_none()) =>
            {
                Destination::Unknown("the site's generator may serve it")
            }
            _ if known::is_placeholder(path)
                || ["url", "link"].contains(&&*path.to_lowercase()) =>
            {
                Destination::Unknown("the page gives it as an example")
            }
            _ => Destination::Missing(
                from_root
                    .filter(|it| self.page.is_in_wiki && self.history.moved(it, false).is_some())
                    .unwrap_or(whole),
            ),
        }
    }

    pub(super) fn files_of_link(&self, link: &Link) -> Vec<&'a str> {
        match self.destination(link) {
            Destination::Found(Located::File(file)) if !is_markdown(file) => vec![file],
            _ => Vec::new(),
        }
    }

    fn anchors(&self, file: &str) -> Rc<Anchors> {
        let read = || Rc::new(Anchors::of(&self.repository.tree.read(file).unwrap_or_default()));
        self.shared.anchors.borrow_mut().entry(file.into()).or_insert_with(read).clone()
    }

    fn rule_on_anchor(&self, file: &str, fragment: &str) -> Ruling {
        let anchors = self.anchors(file);
        let is_included =
            file.contains("src/") && self.repository.holders("include_str").next().is_some();
        if anchors.has(fragment) {
            Verified(format!("{file} has that heading"))
        } else if anchors.is_open || is_included || fragment.contains(['{', '/', '=']) {
            NotCheckable("a generator adds headings to that page".into())
        } else {
            let hint =
                suggestion(&fragment.to_lowercase(), anchors.plain.iter().map(String::as_str));
            Contradicted(format!("{file} has no heading with the anchor `#{fragment}`.{hint}"))
        }
    }

    /// For a link to a name in the published reference of one of the project's Go packages.
    fn rule_on_go_reference(&self, mention: Mention, address: &str) -> Option<Ruling> {
        let rest = ["https://pkg.go.dev/", "https://godoc.org/"]
            .iter()
            .find_map(|it| address.strip_prefix(it))?;
        let (path, name) = rest.split_once('#').filter(|it| {
            it.1.starts_with(char::is_uppercase) && self.page.standing == Standing::Current
        })?;
        let path = path.split('?').next()?;
        let module =
            &self.repository.manifests.iter().find(|it| it.ecosystem == Ecosystem::Go)?.name;
        // A link often leaves out the module's major version.
        let unversioned =
            module.trim_end_matches(char::is_numeric).strip_suffix("/v").unwrap_or(module);
        let inner = path.strip_prefix(module.as_str()).or(path.strip_prefix(unversioned))?;
        let package = self.repository.module(Language::Go, &format!("{module}{inner}"));
        let Resolution::Package(..) = package else { return None };
        match name.split('.').fold(package, |at, part| self.repository.member(&at, part)) {
            Resolution::Defined(sites) => {
                Some(Verified(format!("{} defines it", sites[0].place())))
            }
            Resolution::Lacking { owner, member, candidates } => {
                Some(self.lacking(Spot::Prose(mention), &owner, &member, &candidates))
                    .filter(|it| matches!(it, Ruling::Outdated(..)))
            }
            _ => None,
        }
    }

    pub(super) fn check_link(&mut self, mention: Mention) {
        let token = mention.token();
        let link = match &token.form {
            Form::Link(link) => link,
            Form::Citation
                if self.page.declares_sources
                    && !self.page.sources.iter().any(|it| it.id.as_ref() == Some(&token.text)) =>
            {
                let message =
                    format!("`[@{}]` cites no entry of the page's `sources`.", token.text);
                return self.rule_on(Subject::Link, mention, Contradicted(message));
            }
            _ => return,
        };
        let fragment =
            link.address.split('|').next().and_then(|it| it.split_once('#')).map_or("", |it| it.1);
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        if let Some(ruling) = self.rule_on_go_reference(mention, &link.address) {
            return self.rule(Subject::Name, token.line, &link.address, ruling);
        }
        let is_lines =
            fragment.strip_prefix('L').is_some_and(|it| it.starts_with(char::is_numeric));
        let (subject, ruling) = match self.destination(link) {
            Destination::Found(Located::File(file))
                if is_markdown(file) && !fragment.is_empty() && !is_lines =>
            {
                let fragment = if link.is_wikilink {
                    fragment.trim().replace(' ', "-")
                } else {
                    fragment.into()
                };
                (Subject::Link, self.rule_on_anchor(file, &fragment))
            }
            Destination::Found(found @ Located::File(file)) if !is_markdown(file) => {
                self.cite(&[file]);
                self.reliance.extend(self.page.is_in_wiki.then_some((file, None)));
                if self.page.standing == Standing::Current {
                    self.check_lines(
                        &[file],
                        &lines_of(mention.sentence, mention.at),
                        token.line,
                        mention.exempt_reason(),
                    );
                    // [Parse](a.go#L12) gives the line of a name.
                    if self
                        .repository
                        .outline(file)
                        .is_some_and(|it| it.named(&token.text).next().is_some())
                        && mention.exempt_reason().is_none()
                    {
                        let pin = Pin {
                            files: vec![file],
                            lines: lines_of(mention.sentence, mention.at),
                            defines: true,
                        };
                        self.check_position(mention, &token.text, &pin);
                    }
                }
                (Subject::File, Self::rule_on_located(&found))
            }
            Destination::Found(found) => (Subject::Link, Self::rule_on_located(&found)),
            Destination::NoPage { hint } => (
                Subject::Link,
                Contradicted(format!("The link to `{}` leads to no page.{hint}", link.address)),
            ),
            Destination::NoScheme => (
                Subject::Link,
                Contradicted(format!(
                    "The link to `{}` lacks `https://`, so it leads to a file that is not there.",
                    link.address
                )),
            ),
            // A record may well link to code that has gone since.
            Destination::Missing(path)
                if self.page.standing != Standing::Current && !is_markdown(&path) =>
            {
                return;
            }
            Destination::Missing(path)
                if is_markdown(&path)
                    || !link.is_wikilink
                        && !path.rsplit('/').next().is_some_and(|it| it.contains('.')) =>
            {
                (Subject::Link, self.missing(&path))
            }
            Destination::Missing(path) => (Subject::File, self.missing(&path)),
            Destination::Unknown(reason) => (Subject::Link, NotCheckable(reason.into())),
        };
        let text = &link.address;
        self.rule(subject, token.line, text, ruling);
    }
}
