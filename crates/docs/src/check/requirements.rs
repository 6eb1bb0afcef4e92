//! Sentences that give the project's oldest runtime, its version or its licence.

use super::Check;
use super::manifests::{differs, has_it, version};
use super::outdated::Spot;
use super::sentence_context::Mention;
use crate::code::{Ecosystem, Manifest};
use crate::markdown::Sentence;
use crate::report::Ruling::{self, NotCheckable};
use crate::report::Subject;

/// For each runtime: the words for it, its ecosystem, and the keys that give its oldest version.
const RUNTIMES: [(&str, Ecosystem, &[&str]); 4] = [
    ("python", Ecosystem::Python, &["requires-python", "dependencies/python"]),
    ("node node.js nodejs", Ecosystem::Npm, &["engines/node"]),
    ("rust rustc msrv", Ecosystem::Cargo, &["rust-version"]),
    ("go golang", Ecosystem::Go, &["go"]),
];
const LICENCES: [&str; 8] = ["mit", "apache", "bsd", "gpl", "agpl", "lgpl", "mpl", "isc"];

impl Check<'_, '_> {
    fn is_project_name(&self, word: &str) -> bool {
        let is_go_module = |it: &Manifest| {
            it.ecosystem == Ecosystem::Go && it.name.split('/').skip(2).any(|it| it == word)
        };
        self.repository.package(word).is_some()
            || self.repository.manifests.iter().take(1).any(is_go_module)
    }

    /// Whether a sentence starts with "The project" or with its name, which ties it to the manifest on any page.
    fn is_about_project(&self, sentence: &Sentence) -> bool {
        let at = sentence.skip(0, "the this");
        at == 1 && sentence.is_at(at, "project") && !self.page.path.contains('/')
            || sentence.tokens.get(at).is_some_and(|it| self.is_project_name(&it.text))
                && sentence.is_at(at + 1, "requires needs supports is")
    }

    /// "To build the docs, …", "… only for the linter": the runtime is needed for something else than the project.
    fn has_other_purpose(&self, Mention { sentence, at }: Mention) -> bool {
        let mut starts = [0]
            .into_iter()
            .chain(at..sentence.tokens.len())
            .filter(|&it| sentence.is_at(it, "to for"));
        starts.any(|start| {
            let purpose =
                || sentence.tokens[start + 1..].iter().take_while(|it| !it.is(", . ; : )"));
            purpose().count() > 1
                && !purpose().any(|it| {
                    it.is("it source project package library started")
                        || self.is_project_name(&it.text)
                })
        })
    }

    /// "Requires Python 3.9 or newer".
    fn check_runtime(&mut self, mention: Mention) {
        let sentence = mention.sentence;
        let Some((_, ecosystem, keys)) = RUNTIMES.iter().find(|it| mention.token().is(it.0)) else {
            return;
        };
        let at =
            sentence.skip(mention.at + 1, "version v is currently ( ) : > = ≥ of at least msrv");
        let Some(written) =
            sentence.tokens.get(at).map(|it| it.text.as_str()).filter(|it| {
                it.trim_start_matches(['v', '>', '=', ' ']).starts_with(char::is_numeric)
            })
        else {
            return;
        };
        let is_floor = sentence.is_at(at + 1, "+")
            || written.ends_with('+')
            || written.starts_with(">=")
            || sentence.is_at(at + 1, "or and")
                && sentence.is_at(at + 2, "later newer higher above greater up")
            || sentence.is_at(at - 1, "= ≥ least")
            || sentence.has("minimum msrv");
        // "In Python 3.11+, use…" tells of one feature, and not of what the project needs.
        let is_need = sentence.tokens[..=mention.at].iter().any(|it| it.is("requires require required requirement requirements needs need supports minimum msrv prerequisites"))
|| sentence.tokens[at..].iter().any(|it| it.is("required minimum msrv requirement"))
            || sentence.starts_item && mention.at == 0 && sentence.intro.as_deref().or(sentence.heading()).is_some_and(|it| it.has("requirements prerequisites requires"));
        let subject = &sentence.tokens[..mention.at];
        let is_about_part = self.has_other_purpose(mention)
            || subject
                .first()
                .is_some_and(|it| it.word.starts_with(char::is_numeric) || it.is("*"))
            || subject.iter().any(|it| {
                it.is_code() && self.repository.package(&it.text).is_none()
                    || it.is("if when which feature extra example integration plugin")
            });
        let is_front_page = self.is_about_repository
            || self.is_about_project(sentence)
            || ["readme", "index", "install", "start"]
                .iter()
                .any(|it| self.page.path.to_lowercase().contains(it));
        let found = self
            .manifests()
            .filter(|it| it.ecosystem == *ecosystem)
            .find_map(|it| Some((it, keys.iter().find_map(|key| it.text(key))?)));
        let Some((manifest, actual)) = found.filter(|_| is_floor && is_need) else {
            return;
        };
        let text = format!("{} {written}", mention.token().text);
        if is_about_part || !is_front_page {
            let reason = "the sentence may be about something else than what the project needs";
            return self.rule_as(Subject::Value, mention, &text, NotCheckable(reason.into()));
        }
        let (stated, own) = (version(written), version(actual));
        let parts = stated.len().min(own.len()).min(2);
        let name = &mention.token().text;
        let is_inner = self.page.path.matches('/').count() > manifest.path.matches('/').count()
            && !self.page.path.starts_with("doc");
        let ruling = match stated[..parts].cmp(&own[..parts]) {
            std::cmp::Ordering::Equal => has_it(manifest),
            // An example, or work on the project, may need more than its users do.
            std::cmp::Ordering::Greater
                if is_inner || self.is_about_repository && !self.page.is_in_wiki =>
            {
                NotCheckable("it is newer than the manifest asks for".into())
            }
            _ => Spot::Prose(mention).unless_exempt(differs(
                manifest,
                &format!("the oldest {name}"),
                written,
                actual,
            )),
        };
        self.cover(sentence, at);
        self.rule_as(Subject::Value, mention, &text, ruling);
    }

    /// "The current version is 1.2.0", "licensed under the MIT license".
    fn check_package_fact(&mut self, mention: Mention) {
        let (sentence, token, spot) = (mention.sentence, mention.token(), Spot::Prose(mention));
        let Some(package) = self.manifests().find(|it| !it.name.is_empty()) else { return };
        let is_front_page = self.is_about_repository || beside_manifest(&self.page.path, package);
        if token.is("version release") && mention.follows(2, "current latest") && is_front_page {
            let at = sentence.skip(mention.at + 1, "is :");
            let written = sentence.tokens.get(at).map_or("", |it| it.text.trim_start_matches('v'));
            // One folder may hold a package for each of several languages.
            let packages = self.manifests().filter(|it| {
                it.folder() == package.folder() && written.starts_with(char::is_numeric)
            });
            if let Some(ruling) = packages
                .filter_map(|it| self.rule_on_version(spot, it, written, false))
                .min_by_key(Ruling::is_fault)
            {
                self.cover(sentence, at);
                self.rule_as(Subject::Value, mention, &format!("version = {written}"), ruling);
            }
        }
        let family = |text: &str| {
            crate::code::words(&text.to_lowercase())
                .filter_map(|word| {
                    LICENCES.into_iter().find(|it| word.trim_end_matches(['v', '2', '3']) == *it)
                })
                .collect::<Vec<_>>()
        };
        let is_licensing = sentence.has("licensed released distributed") && sentence.has("under")
            || sentence.tokens.len() <= 3
                && !sentence.starts_item
                && sentence.heading().is_some_and(|it| it.has("license licence"));
        let is_others = sentence.has("portions parts code which from by based");
        let actual = package
            .text("license")
            .or(package.text("license/text"))
            .filter(|it| !family(it).is_empty());
        if let ([stated], Some(actual)) = (&family(&token.text)[..], actual)
            && is_licensing
            && !is_others
            && (beside_manifest(&self.page.path, package) || self.is_about_project(sentence))
            && !token.is_code()
        {
            let ruling = if family(actual).contains(stated) {
                has_it(package)
            } else {
                spot.unless_exempt(differs(package, "the licence", &token.text, actual))
            };
            self.rule_as(Subject::Value, mention, &format!("licence = {}", token.text), ruling);
        }
    }

    pub(super) fn check_requirements(&mut self, sentence: &Sentence) {
        let is_licence = sentence.has("under") || sentence.tokens.len() <= 3;
        for mention in super::mentions(sentence) {
            self.check_runtime(mention);
            if is_licence || mention.token().is("version release") {
                self.check_package_fact(mention);
            }
        }
    }
}

/// Whether a page is the README of a manifest's package.
fn beside_manifest(page: &str, manifest: &Manifest) -> bool {
    page.strip_prefix(manifest.folder()).is_some_and(|it| it.eq_ignore_ascii_case("readme.md"))
}
