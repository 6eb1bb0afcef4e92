//! What a page says that a manifest says: the version, the oldest runtime, the licence, extras and any key.

use serde_json::Value;

use super::outdated::Spot;
use super::sentence_context::Mention;
use super::{Check, suggestion};
use crate::code::{Ecosystem, Manifest, is_word};
use crate::markdown::{Block, Form};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

/// The numbers of the first version in a text: `>=3.9,<4` has 3 and 9.
pub(super) fn version(text: &str) -> Vec<u32> {
    let start = text.trim_start_matches(|it: char| !it.is_ascii_digit());
    let digits =
        start.split(|it: char| !it.is_ascii_digit() && it != '.').next().unwrap_or_default();
    digits.split('.').map_while(|it| it.parse().ok()).collect()
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub(super) fn differs(manifest: &Manifest, what: &str, stated: &str, actual: &str) -> Ruling {
    Contradicted(format!(
        "The page says that {what} is {stated}, but {} has `{actual}`.",
        manifest.path
    ))
}

pub(super) fn has_it(manifest: &Manifest) -> Ruling {
    Verified(format!("{} has it", manifest.path))
}

impl<'a> Check<'a, '_> {
    /// The manifests of the package that the page is in, the nearest first.
    pub(super) fn manifests(&self) -> std::vec::IntoIter<&'a Manifest<'a>> {
        let above = self
            .repository
            .manifests
            .iter()
            .rev()
            .filter(|it| self.page.path.starts_with(it.folder()));
        above.collect::<Vec<_>>().into_iter()
    }

    /// `parts` of the version must agree: all that are given for a pin, and for a range those that a breaking release raises.
    pub(super) fn rule_on_version(
        &self,
        spot: Spot,
        package: &Manifest,
        written: &str,
        is_range: bool,
    ) -> Option<Ruling> {
        let (stated, actual) = (version(written), package.text("version")?);
        let own = version(actual);
        let parts = if is_range { own.iter().position(|it| *it > 0)? + 1 } else { own.len() }
            .min(stated.len());
        match stated[..parts].cmp(own.get(..parts).filter(|_| parts > 0)?) {
            std::cmp::Ordering::Equal => Some(has_it(package)),
            // A manifest often names the next release, or none.
            _ if actual.contains(['-', '+'])
                || actual.contains("dev")
                || own.iter().all(|it| *it == 0) =>
            {
                None
            }
            _ => Some(spot.unless_exempt(differs(
                package,
                &format!("the version of {}", package.text("name")?),
                written,
                actual,
            ))),
        }
    }

    fn rule_on_feature(&self, spot: Spot, package: &Manifest, name: &str) -> Option<Ruling> {
        let (known, noun) = (
            package.features()?,
            if package.ecosystem == Ecosystem::Cargo { "feature" } else { "extra" },
        );
        let is_same =
            |it: &&str| it.replace('_', "-").eq_ignore_ascii_case(&name.replace('_', "-"));
        let is_name = name.starts_with(is_word)
            && name.chars().all(|it| is_word(it) || it == '-')
            && !["default", "extra", "feature"].contains(&name.trim_end_matches(char::is_numeric))
            && !super::known::is_placeholder(name);
        is_name.then(|| match known.iter().any(is_same) {
            true => has_it(package),
            false => spot.unless_exempt(Contradicted(format!(
                "{} has no {noun} `{name}`.{}",
                package.path,
                suggestion(name, known)
            ))),
        })
    }

    /// `pip install own[extra]==1.2`, `cargo build --features fast`.
    pub(super) fn install_rulings(
        &self,
        spot: Spot,
        words: &[&str],
    ) -> Vec<(Subject, String, Ruling)> {
        let mut found = Vec::new();
        let is_install =
            words.iter().any(|it| ["install", "add", "i"].contains(it)) || words.len() == 1;
        for word in words.iter().filter(|_| is_install) {
            let (name, rest) = word.split_at(word.find(['[', '=']).unwrap_or(word.len()));
            let package = if name == "." {
                let own = self
                    .manifests()
                    .find(|it| it.ecosystem == Ecosystem::Python && !it.name.is_empty());
                own.filter(|_| self.is_about_repository || !self.page.path.contains('/'))
            } else {
                self.repository.package(name)
            };
            let Some(package) = package.filter(|it| it.ecosystem == Ecosystem::Python) else {
                continue;
            };
            for extra in rest
                .strip_prefix('[')
                .and_then(|it| it.split(']').next())
                .into_iter()
                .flat_map(|it| it.split(','))
            {
                found.extend(
                    self.rule_on_feature(spot, package, extra)
                        .map(|it| (Subject::Value, format!("{name}[{extra}]"), it)),
                );
            }
            let pinned = rest
                .split_once("==")
                .and_then(|it| self.rule_on_version(spot, package, it.1, false));
            found.extend(pinned.map(|it| (Subject::Value, (*word).into(), it)));
        }
        let features = words.windows(2).filter(|it| {
            words[0] == "cargo"
                && it[0] == "--features"
                && !words.contains(&"add")
                && !words.contains(&"install")
        });
        for name in features
            .flat_map(|it| it[1].split(','))
            .filter(|_| self.is_about_repository || !self.page.path.contains('/'))
        {
            let crates =
                self.repository.manifests.iter().filter(|it| it.ecosystem == Ecosystem::Cargo);
            let ruling = crates
                .filter_map(|it| self.rule_on_feature(spot, it, name))
                .min_by_key(Ruling::is_fault);
            found.extend(ruling.map(|it| (Subject::Value, format!("--features {name}"), it)));
        }
        found
    }

    /// `own = { version = "0.3", features = ["fast"] }`, where a page tells how to depend on the project.
    pub(super) fn check_manifest_block(&mut self, block: &Block) {
        for (line, text) in (block.line..).zip(block.text.lines()).filter(|_| block.tag() == "toml")
        {
            let Some((name, value)) =
                text.parse::<toml::Table>().ok().and_then(|it| it.into_iter().next())
            else {
                continue;
            };
            let Some(package) =
                self.repository.package(&name).filter(|it| it.ecosystem == Ecosystem::Cargo)
            else {
                continue;
            };
            let spot = Spot::Block(block, line);
            if let Some(written) = value.get("version").unwrap_or(&value).as_str()
                && let Some(ruling) = self.rule_on_version(spot, package, written, true)
            {
                self.rule(Subject::Value, line, &format!("{name} = {written}"), ruling);
            }
            for feature in value
                .get("features")
                .and_then(toml::Value::as_array)
                .into_iter()
                .flatten()
                .filter_map(toml::Value::as_str)
            {
                if let Some(ruling) = self.rule_on_feature(spot, package, feature) {
                    self.rule(Subject::Value, line, &format!("{name}/{feature}"), ruling);
                }
            }
        }
    }

    /// "`version` in `package.json` is 1.2", `requires-python = ">=3.9"`. Whether the span was such a key.
    pub(super) fn check_manifest_span(&mut self, mention: Mention) -> bool {
        let (sentence, text) = (mention.sentence, &mention.token().text);
        let spot = Spot::Prose(mention);
        if let Some((subject, text, ruling)) = self.install_rulings(spot, &[text]).pop() {
            self.rule_as(subject, mention, &text, ruling);
            return true;
        }
        let named: Vec<&str> = sentence
            .tokens
            .iter()
            .filter(|it| it.form != Form::Citation)
            .flat_map(|it| self.files_of(it))
            .collect();
        let pair = text.split_once(['=', ':']).filter(|it| !it.1.starts_with(['=', ':', '/']));
        let key = pair.map_or(text.as_str(), |it| it.0).trim().trim_matches('"');
        let is_wellknown = ["requires-python", "rust-version", "engines.node"].contains(&key);
        let manifests = self
            .repository
            .manifests
            .iter()
            .filter(|it| named.contains(&it.path))
            .chain(self.manifests().filter(|_| is_wellknown));
        let mut found = manifests
            .filter_map(|it| Some((it, it.lookup(key)?)))
            .filter(|it| !it.1.is_object() && !it.1.is_array());
        let Some((manifest, actual)) = found.next().filter(|_| !sentence.has("your you")) else {
            return false;
        };
        let after = sentence.skip(super::stated::after_name(mention), super::stated::LINKS);
        let is_linked = after > mention.at + 1 && !sentence.is_at(after - 1, ",");
        let following = sentence.tokens.get(after).filter(|it| {
            is_linked
                && (it.form != Form::Word || it.text.starts_with(char::is_numeric))
                && self.files_of(it).is_empty()
        });
        let Some(stated) = pair.map(|it| it.1).or(following.map(|it| it.text.as_str())) else {
            self.rule_on(Subject::Name, mention, has_it(manifest));
            return true;
        };
        let (stated, actual) = (stated.trim().trim_matches(['"', '\'', ',']), as_text(actual));
        let is_same = stated.replace(' ', "") == actual.replace(' ', "")
            || stated.starts_with(char::is_numeric)
                && version(&actual).starts_with(&version(stated));
        let is_advice = mention.follows(3, "set add change bump update")
            || stated.contains(['<', '…']) && !actual.contains('<')
            || stated.contains("...");
        let ruling = match () {
            _ if is_same => has_it(manifest),
            _ if is_advice
                || !self.is_about_repository && !is_wellknown && sentence.has("add set") =>
            {
                NotCheckable("it may be a value to give".into())
            }
            _ => spot.unless_exempt(differs(manifest, &format!("`{key}`"), stated, &actual)),
        };
        self.cover(sentence, after);
        self.rule_as(Subject::Value, mention, &format!("{key} = {stated}"), ruling);
        true
    }
}
