//! What one file defines, and in what way it has a word.

use std::cell::OnceCell;
use std::ops::{Range, RangeInclusive};

use super::{
    FileType, Flag, Import, Language, Parameter, Runner, lexer, offsets, parameters, parser,
};

/// Bytes that are worth a parse. A larger file is generated, and is only split into words.
const LARGEST_PARSED: usize = 1 << 20;

/// From the weakest sign that a name exists to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Presence {
    Absent,
    /// In a comment or a document.
    InComment,
    /// In a string or in data.
    InString,
    Used,
    Defined,
}

/// A stretch of a file that is not code.
pub(super) type Zone = (Range<usize>, Presence);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Type,
    /// A trait, an interface or a mixin: its members belong to other types too.
    Interface,
    /// Rust's `impl`, which adds members to a type but does not define it.
    Extension,
    /// A constant, a variable, a field or a variant.
    Value,
    /// A key of an object or a dictionary that is written out.
    Key,
    /// What `make`, `npm run` and their like take.
    Target,
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// The definition that this one is a member of.
    pub(crate) owner: Option<String>,
    pub(crate) bytes: Range<usize>,
    pub(crate) value: Option<Range<usize>>,
    /// What is between a function's brackets.
    pub(crate) parameters: Option<Range<usize>>,
    /// What a type extends, implements, embeds or derives.
    pub(crate) bases: Vec<String>,
    pub(crate) decorators: Vec<String>,
    /// It is inside a function's body, or in a module of tests.
    pub(crate) is_local: bool,
    /// It may have members that neither it nor its bases show.
    pub(crate) is_open: bool,
}

impl Definition {
    /// One of which only the name and the place are known.
    pub(super) fn plain(name: &str, kind: Kind, bytes: Range<usize>) -> Self {
        let (owner, value, parameters, bases, decorators) = Default::default();
        let name = name.into();
        Self {
            name,
            kind,
            owner,
            bytes,
            value,
            parameters,
            bases,
            decorators,
            is_local: false,
            is_open: true,
        }
    }

    pub(crate) fn is_type(&self) -> bool {
        matches!(self.kind, Kind::Type | Kind::Interface)
    }

    /// Whether code elsewhere can refer to it. An object that a function builds shows its keys.
    pub(crate) fn is_visible(&self) -> bool {
        self.kind != Kind::Extension && (!self.is_local || self.kind == Kind::Key)
    }
}

pub(crate) struct Outline {
    pub(crate) language: Language,
    /// The text, with spaces for its comments.
    pub(crate) code: String,
    pub(crate) definitions: Vec<Definition>,
    strings: Vec<Range<usize>>,
    /// The offset of each line break.
    breaks: OnceCell<Vec<u32>>,
    imports: OnceCell<Vec<Import>>,
    flags: OnceCell<Vec<Flag>>,
}

fn blanked(text: String, ranges: impl Iterator<Item = Range<usize>>) -> String {
    let mut bytes = text.into_bytes();
    for range in ranges {
        bytes[range].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b' ');
    }
    String::from_utf8(bytes).unwrap_or_default()
}

impl Outline {
    pub(crate) fn of_file(path: &str, text: String) -> Self {
        let language = Language::of(path).unwrap_or_else(|| {
            match text.lines().next().filter(|it| it.starts_with("#!")) {
                Some(line) if line.contains("python") => Language::Python,
                Some(line) if line.contains("node") => Language::Tsx,
                Some(_) => Language::Script,
                None => Language::Data,
            }
        });
        let mut outline = Self::new(language, text);
        if let Some(runner) = Runner::of_file(path) {
            outline.definitions.extend(runner.targets(path, &outline.code));
        }
        outline
    }

    pub(crate) fn new(language: Language, text: String) -> Self {
        let grammar = language.grammar().filter(|_| text.len() <= LARGEST_PARSED);
        let (zones, mut definitions) = match grammar.and_then(|it| parser::outline(&it, &text)) {
            Some(parsed) => parsed,
            None if language == Language::Prose => Default::default(),
            None if language.grammar().is_some() => lexer::outline(Language::Braces, &text),
            None => lexer::outline(language, &text),
        };
        definitions.shrink_to_fit();
        let of = |kind| zones.iter().filter(move |it| it.1 == kind).map(|it| it.0.clone());
        let code = blanked(text, of(Presence::InComment));
        let (strings, (breaks, imports, flags)) =
            (of(Presence::InString).collect(), Default::default());
        Self { language, code, definitions, strings, breaks, imports, flags }
    }

    pub(crate) fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| super::imports(self.language, &self.code))
    }

    pub(crate) fn flags(&self) -> &[Flag] {
        self.flags.get_or_init(|| super::flags::declared(self))
    }

    /// The code, with spaces for what is in its strings too.
    pub(crate) fn without_strings(&self) -> String {
        blanked(self.code.clone(), self.strings.iter().cloned())
    }

    pub(crate) fn line_at(&self, offset: usize) -> usize {
        let all = || self.code.match_indices('\n').map(|it| it.0 as u32).collect();
        self.breaks.get_or_init(all).partition_point(|&at| (at as usize) < offset) + 1
    }

    pub(crate) fn lines_of(&self, definition: &Definition) -> RangeInclusive<usize> {
        let first = self.line_at(definition.bytes.start);
        first..=first + self.code[definition.bytes.clone()].trim_end().matches('\n').count()
    }

    pub(crate) fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Definition> {
        self.definitions.iter().filter(move |it| it.name == name && it.kind != Kind::Extension)
    }

    pub(crate) fn is_in_string(&self, offset: usize) -> bool {
        let next = self.strings.get(self.strings.partition_point(|it| it.end <= offset));
        next.is_some_and(|it| it.start <= offset)
    }

    /// Comments are gone, so a word that only they have is absent.
    pub(crate) fn presence(&self, word: &str) -> Presence {
        let at = |offset| match self.language.file_type() {
            FileType::Code if !self.is_in_string(offset) => Presence::Used,
            FileType::Code | FileType::Data => Presence::InString,
            FileType::Prose => Presence::InComment,
        };
        match self.named(word).any(Definition::is_visible) {
            true => Presence::Defined,
            false => offsets(&self.code, word).map(at).max().unwrap_or(Presence::Absent),
        }
    }

    /// The value as it is written.
    pub(crate) fn expression(&self, definition: &Definition) -> Option<&str> {
        Some(self.code[definition.value.clone()?].trim().trim_end_matches([';', ',']))
    }

    pub(crate) fn parameters(&self, function: &Definition) -> Option<Vec<Parameter<'_>>> {
        Some(parameters(self.language, &self.code[function.parameters.clone()?]))
    }

    /// Each function that has a parameter of this name, with the parameter.
    pub(crate) fn taking<'a>(
        &'a self,
        name: &str,
    ) -> impl Iterator<Item = (&'a Definition, Parameter<'a>)> {
        let may_take = move |it: &&Definition| {
            !it.is_local && it.parameters.clone().is_some_and(|list| self.code[list].contains(name))
        };
        self.definitions.iter().filter(may_take).filter_map(move |function| {
            Some((function, self.parameters(function)?.into_iter().find(|it| it.name == name)?))
        })
    }
}
