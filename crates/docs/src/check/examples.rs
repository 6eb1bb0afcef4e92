//! Examples in code blocks: what they import from the project, and how they call it.
//!
//! They are read as a run of dotted names, since few are whole programs.

mod instances;
mod signatures;
mod strays;

use std::collections::{HashMap, HashSet};

use super::arguments::Call;
use super::example_code::{Chain, chains, source};
use super::outdated::{Spot, Usage};
use super::precedents::LONGEST_CALL;
use super::{Check, known};
use crate::code::{
    FileType, Import, Kind, Language, Outline, Presence, Resolution, Site, closing, imports,
    is_word, offsets,
};
use crate::markdown::Block;
use crate::markdown::span::is_distinctive;
use crate::report::Ruling::{self, Contradicted, NotCheckable, Verified};
use crate::report::Subject;

#[derive(Clone)]
enum Binding<'a> {
    Own(Resolution<'a>),
    /// A value of one of these types.
    Instance(Vec<Site<'a>>),
    Foreign,
    Local,
}

/// What the page's examples have imported and defined so far.
#[derive(Default)]
pub(super) struct Scope<'a> {
    bindings: HashMap<String, Binding<'a>>,
    defined: HashSet<String>,
}

impl<'a> Scope<'a> {
    pub(super) fn defines(&self, name: &str) -> bool {
        self.defined.contains(name)
    }

    pub(super) fn binds(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    pub(super) fn is_foreign(&self, name: &str) -> bool {
        matches!(self.bindings.get(name), Some(Binding::Foreign))
    }

    pub(super) fn bound(&self, name: &str) -> Resolution<'a> {
        match self.bindings.get(name) {
            Some(Binding::Own(resolution)) => resolution.clone(),
            Some(Binding::Instance(types)) => Resolution::Defined(types.clone()),
            _ => Resolution::Unknown,
        }
    }
}

/// One block as it is read.
struct Example<'s> {
    block: &'s Block,
    outline: &'s Outline,
    /// The code without its strings.
    bare: &'s str,
    /// The end of the arguments of the last call of something from outside.
    foreign_until: usize,
}

impl<'s> Example<'s> {
    fn spot(&self, offset: usize) -> Spot<'s> {
        Spot::Block(self.block, self.block.line + self.outline.line_at(offset) - 1)
    }

    /// What is between the brackets that open at an offset.
    fn bracketed(&self, offset: usize, open: char) -> Option<&'s str> {
        let inner = self.bare[offset..].strip_prefix(open)?;
        Some(&inner[..closing(&inner[..inner.floor_char_boundary(LONGEST_CALL)])?])
    }

    /// The variable that is given the value of a call: `a = f()`, `with f() as a`.
    fn variable(&self, chain: &Chain, after: usize) -> Option<&'s str> {
        let rest = self.bare[after..].split('\n').next()?;
        if let Some(name) = rest.strip_prefix(" as ") {
            return name.split(|it| !is_word(it)).next();
        }
        let before = self.bare[..chain.start]
            .trim_end_matches(['&', ' '])
            .trim_end_matches("new")
            .trim_end();
        let targets = before.strip_suffix('=')?.trim_end_matches(':').rsplit('\n').next()?;
        // Go gives an error after the value.
        let first = targets.split_once(',');
        if first.is_some() && self.outline.language != Language::Go {
            return None;
        }
        let target = first.map_or(targets, |it| it.0).split_whitespace().next_back()?;
        let is_chained = self.bare[after..].trim_start().starts_with('.');
        (rest.trim().trim_end_matches(';').is_empty() && !is_chained && target.chars().all(is_word))
            .then_some(target)
    }
}

impl<'a> Check<'a, '_> {
    /// The ruling on a name that an import or a dotted name of the project's own leads to.
    fn rule_on_resolved(
        &mut self,
        spot: Spot,
        resolution: &Resolution<'a>,
        word: &str,
    ) -> Option<Ruling> {
        Some(match resolution {
            Resolution::Defined(sites) => {
                self.rely_on(sites[0].file, sites[0].name());
                Verified(format!("{} defines it", sites[0].place()))
            }
            Resolution::Module(file) => Verified(format!("it is the module {file}")),
            Resolution::Package(..) => Verified("it is a package of the project".into()),
            Resolution::Lacking { owner, member, candidates } if !known::is_inherited(member) => {
                self.lacking(spot, owner, member, candidates)
            }
            Resolution::Lacking { .. } | Resolution::Unsure => {
                let unsure = NotCheckable("its owner may have more than the code shows".into());
                self.rule_on_stray(spot, word, Usage::Member).unwrap_or(unsure)
            }
            Resolution::Unknown => return None,
        })
    }

    fn check_import(&mut self, example: &Example, import: &Import) {
        let (repository, language, spot) =
            (self.repository, example.outline.language, example.spot(import.offset));
        let module = repository.module(language, &import.module);
        let item = import.item.as_deref().filter(|it| *it != "*");
        let resolution = item.map_or(module.clone(), |item| repository.member(&module, item));
        let text =
            item.map_or(import.module.clone(), |item| format!("{item} from {}", import.module));
        // Nothing can be imported by name that a package's code does not even mention.
        let is_unmentioned = |item: &str| {
            let reexports = |file: &str| {
                repository.outline(file).is_some_and(|it| {
                    it.code.lines().any(|it| it.starts_with("export * from") && !it.contains("./"))
                })
            };
            matches!(module, Resolution::Package(_, Language::Tsx))
                && repository.presence(item).0 <= Presence::InComment
                && !repository.ending_with("index.ts").into_iter().any(reexports)
        };
        let ruling = match item.filter(|it| is_unmentioned(it)) {
            Some(item) => self.once_defined(spot, item, Usage::Code).or_else(|| {
                let hint = super::suggestion(
                    item,
                    repository
                        .vocabulary()
                        .filter(|it| it.starts_with(&item[..item.ceil_char_boundary(1)])),
                );
                Some(spot.unless_exempt(Contradicted(format!(
                    "The package {} has no `{item}`.{hint}",
                    import.module
                ))))
            }),
            None if let Some(item) = item.filter(|_| language.is_like(Language::Tsx))
                && let Some(entry) = repository.entry_lacking(&import.module, item) =>
            {
                Some(spot.unless_exempt(Contradicted(format!("{entry} does not export `{item}`."))))
            }
            None => self.rule_on_resolved(spot, &resolution, item.unwrap_or(&import.local)),
        };
        let is_relative = import.module.starts_with('.')
            || ["crate", "self", "super"]
                .iter()
                .any(|it| import.module.split("::").next() == Some(it));
        let binding = match ruling {
            Some(ruling) => {
                self.rule(Subject::Import, spot.line(), &text, ruling);
                Binding::Own(resolution)
            }
            None if is_relative => Binding::Local,
            None => Binding::Foreign,
        };
        // `import a.b` binds `a`.
        let (name, binding) = match import.local.split_once('.') {
            Some((first, _)) if matches!(binding, Binding::Own(_)) => {
                (first, Binding::Own(repository.module(language, first)))
            }
            Some((first, _)) => (first, binding),
            None => (import.local.as_str(), binding),
        };
        self.examples.bindings.insert(name.into(), binding);
    }

    /// What the first part of a dotted name stands for, though the example may have left out its import.
    fn binding(&self, language: Language, chain: &Chain) -> Binding<'a> {
        let (repository, name) = (self.repository, chain.parts[0]);
        // `requests.Session` is a type of some package.
        let is_package = language == Language::Python
            && name.starts_with(char::is_lowercase)
            && !repository.is_module(name)
            && chain.parts.get(1).is_some_and(|it| it.starts_with(char::is_uppercase));
        if let Some(binding) = self.examples.bindings.get(name) {
            return binding.clone();
        }
        match repository.root(name, Some(language)) {
            _ if repository.package(name).is_none()
                && (known::is_library(name) || repository.depends_on(name)) =>
            {
                Binding::Foreign
            }
            Resolution::Unknown => {
                let mut sites = repository.own_definitions(name);
                sites.retain(|it| {
                    let is_declared =
                        it.definition.is_type() || it.definition.kind == Kind::Function;
                    is_declared
                        && it.definition.owner.is_none()
                        && it.outline.language.is_like(language)
                });
                let is_meant =
                    !sites.is_empty() && !known::is_standard(name) && language != Language::Go;
                match is_meant {
                    true => Binding::Own(Resolution::Defined(sites)),
                    false if is_package => Binding::Foreign,
                    false => Binding::Local,
                }
            }
            Resolution::Module(file)
                if file.ends_with(".py")
                    && (!file.contains("__init__") || repository.has_variable(name)) =>
            {
                Binding::Local
            }
            root => Binding::Own(root),
        }
    }

    fn check_chain(&mut self, example: &mut Example, chain: &Chain) {
        let (repository, language, spot) =
            (self.repository, example.outline.language, example.spot(chain.start));
        let (first, last) = (chain.parts[0], chain.parts[chain.parts.len() - 1]);
        let next = example.bare[chain.end..].trim_start_matches(' ');
        let arguments = example.bracketed(chain.end, '(');
        let is_set = next.starts_with(['=', ':']) && !next[1..].starts_with(['=', ':', '>'])
            || next.starts_with(":=");
        let before = example.bare[..chain.start].trim_end_matches(' ');
        let is_key = chain.parts.len() == 1
            && is_set
            && !next.starts_with(":=")
            && before.trim_end().ends_with(['(', ',', '{']);
        let is_declared = [
            "def", "class", "fn", "func", "function", "struct", "for", "as", "let", "const", "var",
        ]
        .iter()
        .any(|it| before.strip_suffix(it).is_some_and(|it| !it.ends_with(is_word)));
        if chain.parts.len() == 1
            && !chain.is_member
            && (is_declared || is_set && !is_key || example.rebinds(chain))
        {
            if !before.ends_with("as")
                || !matches!(self.examples.bindings.get(first), Some(Binding::Instance(_)))
            {
                self.examples.bindings.insert(first.into(), Binding::Local);
            }
            self.examples.defined.extend(next.starts_with(":=").then(|| first.into()));
            return;
        }
        let binding =
            if chain.is_member || is_key { Binding::Local } else { self.binding(language, chain) };
        let root = match binding {
            Binding::Foreign => {
                let variable =
                    arguments.and_then(|it| example.variable(chain, chain.end + it.len() + 2));
                self.examples.bindings.extend(variable.map(|it| (it.into(), Binding::Foreign)));
                example.foreign_until =
                    example.foreign_until.max(chain.end + arguments.map_or(0, str::len) + 3);
                return;
            }
            Binding::Local => {
                let is_foreign =
                    (is_key || chain.is_member) && chain.start <= example.foreign_until;
                for (at, part) in chain.parts.iter().enumerate().filter(|_| !is_foreign) {
                    let usage = match at == 0 && !chain.is_member && !is_key {
                        true if arguments.is_some() && chain.parts.len() == 1 => Usage::Code,
                        true if part.starts_with(char::is_uppercase) => Usage::Plain,
                        true => continue,
                        false if is_key => Usage::Member,
                        false => Usage::Attribute,
                    };
                    let is_called = arguments.is_some() && at + 1 == chain.parts.len();
                    let miscased = || is_called.then(|| self.miscased(spot, part)).flatten();
                    if let Some(ruling) = self
                        .rule_on_stray(spot, part, usage)
                        .or_else(miscased)
                        .filter(|_| !self.examples.defines(part))
                    {
                        self.rule(Subject::Name, spot.line(), part, ruling);
                    }
                }
                return;
            }
            Binding::Own(resolution) => resolution,
            Binding::Instance(_) if chain.parts.len() == 1 || known::is_library(first) => return,
            // `log` may be an earlier example's variable, or the package.
            Binding::Instance(_)
                if matches!(
                    repository.member(&repository.root(first, Some(language)), chain.parts[1]),
                    Resolution::Defined(_)
                ) =>
            {
                return;
            }
            Binding::Instance(types) => Resolution::Defined(types),
        };
        // A faulty import has been reported once.
        if matches!(root, Resolution::Lacking { .. }) {
            return;
        }
        // What an npm package's object has need not be the function of that name in its files.
        let is_exact = !matches!(root, Resolution::Package(_, Language::Tsx));
        let mut resolution =
            chain.parts[1..].iter().fold(root, |at, part| repository.member(&at, part));
        // Any code may give an object a new attribute.
        if matches!(resolution, Resolution::Lacking { .. })
            && is_set
            && chain.parts.len() > 1
            && language != Language::Go
            || self.examples.defines(last)
                && chain.parts.len() > 1
                && matches!(resolution, Resolution::Lacking { .. })
        {
            resolution = Resolution::Unsure;
        }
        let text = &example.bare[chain.start..chain.end];
        let is_bound = self.examples.bindings.contains_key(first)
            || chain.parts.len() > 1
            || is_distinctive(first);
        let mut found =
            self.rule_on_resolved(spot, &resolution, last).map(|it| (Subject::Name, it));
        if let Resolution::Lacking { member, .. } = &resolution {
            found = found.map(|it| (it.0, self.unless_used(&chain.parts, member, it.1)));
        }
        if let Resolution::Defined(sites) = &resolution {
            if let Some(arguments) = arguments {
                let arguments = &example.outline.code[chain.end + 1..][..arguments.len()];
                let call = Call {
                    name: last,
                    qualifier: chain.parts.iter().rev().nth(1).copied(),
                    arguments,
                    returns: None,
                    is_signature: false,
                    is_declared: false,
                    is_example: true,
                    is_certain: is_bound && is_exact,
                };
                // A method that is reached through its type is given its receiver too.
                let is_unbound = chain.parts.len() > 1
                    && chain.parts[chain.parts.len() - 2].starts_with(char::is_uppercase)
                    && sites[0].text().contains("self");
                found = self.compare_call(spot, &call, sites).filter(|_| !is_unbound).or(found);
            }
            self.check_fields(example, chain, sites);
            if is_bound {
                self.bind_instance(example, chain, sites);
            }
        }
        if let Some((subject, ruling)) =
            found.filter(|_| chain.parts.len() > 1 || arguments.is_some())
        {
            self.rule(subject, spot.line(), text, ruling);
        }
    }

    pub(super) fn check_example(&mut self, block: &Block) {
        let Some((language, code)) = source(block) else {
            let is_settings = Language::named(block.tag())
                .is_some_and(|it| it.file_type() == FileType::Data)
                && ["yaml", "yml", "toml", "ini", "env"].contains(&block.tag());
            if is_settings {
                self.check_settings(block);
            }
            return;
        };
        let outline = Outline::new(language, code);
        let bare = outline.without_strings();
        let mut example = Example { block, outline: &outline, bare: &bare, foreign_until: 0 };
        let shown = self.check_signatures(&example);
        self.check_comments(block, &outline);
        for (_, definition) in outline
            .definitions
            .iter()
            .enumerate()
            .filter(|it| it.1.kind != Kind::Key && !shown.contains(&it.0))
        {
            let parameters = outline.parameters(definition).into_iter().flatten().map(|it| it.name);
            let is_free = definition.owner.is_none() || definition.is_local;
            for name in parameters.chain(is_free.then_some(definition.name.as_str())) {
                self.examples.bindings.insert(name.into(), Binding::Local);
                self.examples.defined.insert(name.into());
            }
            // Setting an option is a use of it.
            let is_setting = definition.kind == Kind::Value
                && outline.code[definition.bytes.clone()].split_once('=').is_some_and(|(it, _)| {
                    it.contains('.') && !it.starts_with("self.") && !it.starts_with("this.")
                });
            self.examples.defined.extend((!is_setting).then(|| definition.name.clone()));
        }
        let imports = imports(language, &outline.code);
        imports.iter().for_each(|it| self.check_import(&example, it));
        let import_lines: HashSet<usize> =
            imports.iter().map(|it| outline.line_at(it.offset)).collect();
        for chain in chains(&bare) {
            let line = bare[..chain.start].rsplit('\n').next().unwrap_or_default();
            let is_import = import_lines.contains(&outline.line_at(chain.start))
                || offsets(line.trim_start(), "from").next() == Some(0)
                || line.starts_with("use ");
            // `#include <a.h>` names a file, and Rust's `#[tool(a = 1)]` is no call.
            let is_directive = line.trim_start().starts_with('#');
            if !is_import && !is_directive {
                self.check_chain(&mut example, &chain);
            }
        }
    }
}
