//! Lists of parameters and arguments. They are read as text, since pages write them loosely.

use super::{Language, is_word, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    One,
    /// An argument that must be given by name: after Python's `*`, or in a destructured object.
    Keyword,
    /// `*args`, `...rest`.
    AnyCount,
    /// `**options`.
    AnyKeyword,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter<'a> {
    /// Empty if it is a pattern.
    pub(crate) name: &'a str,
    pub(crate) annotation: Option<&'a str>,
    pub(crate) default: Option<&'a str>,
    pub(crate) takes: Takes,
    /// TypeScript's `name?`.
    pub(crate) is_optional: bool,
}

/// Levels of destructuring whose keys count as parameters.
const DEEPEST_PATTERN: usize = 3;

/// Each mark that is in no bracket and no string, and any bracket that closes one from before the text.
fn outer_marks(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut quote, mut previous) = (Vec::new(), None, ' ');
    text.char_indices().filter(move |&(at, letter)| {
        let before = std::mem::replace(&mut previous, letter);
        if let Some(mark) = quote {
            quote = Some(mark).filter(|_| letter != mark || before == '\\');
            return false;
        }
        let is_closed = || text[at + 1..].split('\n').next().is_some_and(|it| it.contains(letter));
        match letter {
            // After these, an apostrophe starts one of Rust's lifetimes.
            '\'' if "&<".contains(before) || open.last() == Some(&'<') => {}
            '"' | '\'' | '`' if is_closed() => quote = Some(letter),
            '(' | '[' | '{' => open.push(letter),
            '<' if is_word(before) || before == ':' => open.push(letter),
            '>' if open.last() == Some(&'<') && !"-=".contains(before) => drop(open.pop()),
            ')' | ']' | '}' => {
                while open.pop_if(|it| *it == '<').is_some() {}
                return open.pop().is_none();
            }
            _ => return open.is_empty(),
        }
        false
    })
}

/// The offset of the bracket that closes the one just before the text.
pub(crate) fn closing(text: &str) -> Option<usize> {
    outer_marks(text).find(|it| ")]}".contains(it.1)).map(|it| it.0)
}

/// The items between the outer commas, each with its offset.
pub(crate) fn split_list(list: &str) -> Vec<(usize, &str)> {
    let commas = outer_marks(list).filter(|it| it.1 == ',').map(|it| it.0);
    let mut start = 0;
    let items = commas.chain([list.len()]).map(|end| {
        let item = list[std::mem::replace(&mut start, end + 1)..end].trim_start();
        (end - item.len(), item.trim_end())
    });
    items.filter(|it| !it.1.is_empty()).collect()
}

/// The text before and after the first outer `mark` that is no part of a longer operator.
fn split_at_mark(text: &str, mark: char) -> (&str, Option<&str>) {
    let is_alone = |at: usize| {
        !text[..at].ends_with(['=', '!', '<', mark])
            && !text[at + 1..].starts_with(['=', '>', mark])
    };
    match outer_marks(text).find(|&(at, letter)| letter == mark && is_alone(at)) {
        Some((at, _)) => (text[..at].trim(), Some(text[at + 1..].trim())),
        None => (text, None),
    }
}

pub(crate) fn parameters(language: Language, list: &str) -> Vec<Parameter<'_>> {
    let mut found = Vec::new();
    read(language, list, 0, &mut found);
    found
}

fn read<'a>(language: Language, list: &'a str, depth: usize, found: &mut Vec<Parameter<'a>>) {
    let mut is_by_name = depth > 0;
    for (_, item) in split_list(list) {
        let (declared, mut default) = split_at_mark(item, '=');
        let (declared, mut annotation) = split_at_mark(declared, ':');
        let is_typed_first = matches!(language, Language::Java | Language::Cpp | Language::CSharp);
        let starred =
            declared.strip_prefix('*').filter(|_| !is_typed_first && language != Language::Go);
        let is_spread = declared.contains("...") || declared.starts_with("params ");
        let takes = match starred {
            Some(rest) if rest.starts_with('*') => Takes::AnyKeyword,
            Some(_) => Takes::AnyCount,
            None if is_spread && depth > 0 => Takes::AnyKeyword,
            None if is_spread => Takes::AnyCount,
            None if language == Language::Ruby && annotation.is_some() => {
                default = annotation.take().filter(|it| !it.is_empty());
                Takes::Keyword
            }
            None if is_by_name => Takes::Keyword,
            None => Takes::One,
        };
        is_by_name |= language == Language::Python && takes == Takes::AnyCount;
        let name = match language {
            _ if declared.starts_with(['{', '[', '(']) => None,
            Language::Go => words(declared).next(),
            _ => words(declared).last(),
        };
        let is_receiver = found.is_empty()
            && matches!(name, Some("self" | "cls" | "this" | "void"))
            && !declared.contains('.');
        if is_receiver
            || matches!(declared, "*" | "/")
            || language == Language::Ruby && declared.starts_with('&')
        {
            continue;
        }
        found.push(Parameter {
            name: name.unwrap_or_default(),
            annotation,
            default,
            takes,
            is_optional: declared.ends_with('?'),
        });
        let keys = declared.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
        if let Some(keys) = keys.filter(|_| depth < DEEPEST_PATTERN) {
            read(language, keys, depth + 1, found);
        }
    }
}
