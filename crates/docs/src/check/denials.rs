//! "There is no `reset()`", "`Cache` has no `clear()`", "`setup.py` does not exist".

use super::sentence_context::Mention;
use super::{Check, known};
use crate::code::{Kind, Presence, Resolution};
use crate::markdown::span::{self, Name, is_distinctive};
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;
use crate::tree::Located;

/// Nouns that may follow a name and leave the denial about the name itself.
const NOUNS: &str = "function method class type constant helper file folder directory module attribute field property \
    parameter argument option script target struct enum";

/// Whether the sentence flatly denies that the thing exists, and the place of the word for what lacks it.
fn denial(mention: Mention) -> Option<Option<usize>> {
    let (sentence, start) = (mention.sentence, mention.list().start);
    let end = sentence.skip(mention.end(), NOUNS);
    let before = |back: usize, words: &str| sentence.is_at(start.wrapping_sub(back), words);
    let is_condition = sentence.tokens[..start].iter().any(|it| {
        it.is("if when unless where whenever until once while whether or ensure check sure")
    });
    let is_whole = |at: usize| {
        let Some(token) = sentence.tokens.get(at) else { return true };
        // A hyphen makes the name part of another word: "no `Server`-side cache".
        !token.text.starts_with('-')
            && (token.is(". ; , : — – ( ) | and so because yet here anywhere any anymore")
                || token.word.is_empty() && !token.is_code())
    };
    let no = (1..=2)
        .find(|&back| before(back, "no") && (back == 1 || before(1, NOUNS) || before(1, "such")));
    let found = match no {
        Some(back)
            if before(back + 1, "is are 's") && before(back + 2, "there")
                || before(back + 2, "is") && before(back + 1, "currently") =>
        {
            let named = sentence.skip(end + 1, "the");
            let is_here = sentence.is_at(named, "this repository repo project codebase code");
            match sentence.is_at(end, "in on") {
                true => Some(Some(named).filter(|_| !is_here)),
                false => is_whole(end).then_some(None),
            }
        }
        Some(back)
            if before(back + 1, "has have takes accepts defines exposes provides")
                && is_whole(end) =>
        {
            let subject = (0..start - back - 1)
                .rev()
                .find(|&at| !sentence.is_at(at, "class type function method"))?;
            Some(
                Some(subject)
                    .filter(|&at| !sentence.is_at(at, "repository repo project codebase we")),
            )
        }
        _ if sentence.is_at(end, "does do doesn't don't") => {
            let verb = sentence.skip(end + 1, "not");
            (sentence.is_at(verb, "exist")
                && (verb > end + 1 || sentence.is_at(end, "doesn't don't"))
                && is_whole(verb + 1)
                && start <= 2)
                .then_some(None)
        }
        _ => None,
    };
    found.filter(|_| !is_condition && sentence.section_exemption().is_none())
}

impl Check<'_, '_> {
    fn rule_on_denial(&self, mention: Mention, owner: Option<usize>) -> Option<Ruling> {
        let (repository, sentence, text) =
            (self.repository, mention.sentence, &mention.token().text);
        let exists = |place: String| {
            Contradicted(format!(
                "The page says that there is no `{text}`, but there is one: {place}."
            ))
        };
        let is_file = span::path(text).is_some() || text.ends_with("file");
        if is_file && owner.is_none() {
            return Some(match repository.tree.locate(text) {
                Located::File(_) | Located::Folder(_)
                    if self.is_about_repository
                        || self.page.path.eq_ignore_ascii_case("readme.md")
                        || text.trim_end_matches('/').contains('/') =>
                {
                    exists(text.into())
                }
                Located::Missing if repository.ending_with(text).is_empty() => {
                    Verified("the repository has none".into())
                }
                _ => return None,
            });
        }
        let name = Name::parse(text)?;
        let word = name.last();
        if sentence.is_at(mention.end(), "script target") {
            let files = crate::code::Runner::FILES.iter().flat_map(|it| repository.sites(it.0));
            return files
                .into_iter()
                .find(|it| it.definition.kind == Kind::Target && it.name() == word)
                .map(|it| exists(it.place()));
        }
        let resolution = match owner {
            Some(at) if let Some(sites) = self.callable_at(sentence, at) => {
                let signatures: Vec<_> =
                    sites.iter().flat_map(|&it| repository.signatures(it)).collect();
                match signatures.iter().find(|it| it.named(word).is_some()) {
                    Some(taker) if sentence.has("parameter argument takes accepts option") => {
                        return Some(exists(taker.site.place()));
                    }
                    None if sites.iter().all(|it| !it.definition.is_type()) => {
                        return Some(Verified(format!(
                            "{} has none",
                            signatures.first()?.site.place()
                        )));
                    }
                    _ => repository.member(&Resolution::Defined(sites), word),
                }
            }
            Some(at) => {
                let files =
                    Some(self.files_of(sentence.tokens.get(at)?)).filter(|it| !it.is_empty())?;
                let site = files
                    .iter()
                    .flat_map(|it| repository.sites(it))
                    .find(|it| it.name() == word && it.definition.is_visible());
                return Some(site.map_or(Verified(format!("{} defines none", files[0])), |it| {
                    exists(it.place())
                }));
            }
            None => self.resolve_name(&name),
        };
        match resolution {
            Resolution::Defined(sites) => {
                // One type may lack a method or a field that another has.
                let is_meant = |it: &&crate::code::Site| {
                    let is_free = it.definition.owner.is_none()
                        && (name.is_call || is_distinctive(word) || it.definition.is_type())
                        && !known::is_standard(word);
                    let is_only_method = name.is_call
                        && it.definition.kind == Kind::Function
                        && sites.len() == 1
                        && (is_distinctive(word) || self.cited.contains(&it.file));
                    crate::code::is_own_code(it.file)
                        && it.definition.kind != Kind::Key
                        && (owner.is_some() || name.parts.len() > 1 || is_free || is_only_method)
                };
                sites.iter().find(is_meant).map(|it| exists(it.place()))
            }
            Resolution::Lacking { owner, .. } => Some(Verified(format!("`{owner}` has none"))),
            _ => (repository.presence(word).0 <= Presence::InComment)
                .then(|| Verified("the code has none".into())),
        }
    }

    /// Whether the mention is a denial.
    pub(super) fn check_denial(&mut self, mention: Mention) -> bool {
        let Some(owner) = denial(mention) else { return false };
        let ruling = self
            .rule_on_denial(mention, owner)
            .unwrap_or(NotCheckable("it is not clear what is said to lack it".into()));
        self.rule_as(Subject::Denial, mention, &format!("no {}", mention.token().text), ruling);
        true
    }

    pub(super) fn is_denial(mention: Mention) -> bool {
        denial(mention).is_some()
    }
}
