//! The code of an example, and the dotted names in it.

use crate::code::{Language, is_word};
use crate::markdown::Block;

/// The language of a block with no tag, by a line that only one language has.
fn guessed(text: &str) -> Option<Language> {
    text.lines().find_map(|line| match line.trim().split(' ').collect::<Vec<_>>()[..] {
        ["from", _, "import", ..] => Some(Language::Python),
        ["const" | "let" | "var", .., last] if last.starts_with("require(") => Some(Language::Tsx),
        ["import", .., "from", last] if last.starts_with(['"', '\'']) => Some(Language::Tsx),
        ["package", "main"] | ["func", .., "{"] => Some(Language::Go),
        ["use", .., last] if last.ends_with(';') && line.contains("::") => Some(Language::Rust),
        _ => None,
    })
}

/// A block's language, and its code without a prompt's marks and output.
pub(super) fn source(block: &Block) -> Option<(Language, String)> {
    if block.text.lines().any(|it| it.starts_with(">>> ")) {
        let typed = block
            .text
            .lines()
            .map(|it| it.strip_prefix(">>> ").or(it.strip_prefix("... ")).unwrap_or_default());
        return Some((Language::Python, typed.collect::<Vec<_>>().join("\n")));
    }
    let language =
        if block.tag().is_empty() { guessed(&block.text) } else { Language::named(block.tag()) }?;
    let hidden = |line| {
        if language == Language::Rust {
            str::strip_prefix(line, "# ").unwrap_or(line)
        } else {
            line
        }
    };
    language
        .is_parsed()
        .then(|| (language, block.text.lines().map(hidden).collect::<Vec<_>>().join("\n")))
}

/// A dotted name in an example.
pub(super) struct Chain<'s> {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) parts: Vec<&'s str>,
    /// It follows a dot, so its owner is the value of an expression.
    pub(super) is_member: bool,
}

pub(super) fn chains(code: &str) -> Vec<Chain<'_>> {
    let (mut found, mut at) = (Vec::<Chain>::new(), 0);
    while let Some(start) = code[at..].find(is_word).map(|it| at + it) {
        at = code[start..].find(|it| !is_word(it)).map_or(code.len(), |it| start + it);
        let word = &code[start..at];
        match found.last_mut() {
            _ if word.starts_with(char::is_numeric) => {}
            Some(last) if matches!(&code[last.end..start], "." | "::" | "?.") => {
                last.parts.push(word);
                last.end = at;
            }
            _ => {
                let is_member =
                    code[..start].ends_with(['.', ':']) && !code[..start].ends_with("..");
                found.push(Chain { start, end: at, parts: vec![word], is_member });
            }
        }
    }
    found
}
