//! From plain text, LaTeX and Unicode to one kind of token.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use super::Number;

pub(super) fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

#[derive(Clone, Debug)]
pub(super) enum Lexeme {
    Number(Number),
    /// A LaTeX command, without its backslash.
    Command(String),
    Word(String),
    /// Words in `\text{…}`, which are never a variable.
    Text(String),
    Symbol(char),
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) lexeme: Lexeme,
    /// Whether white space comes before it.
    pub(super) is_spaced: bool,
}

/// With a plain comma for each thousands separator of LaTeX's or of a typesetter's, and a point for
/// LaTeX's decimal comma.
pub(crate) fn plain_separators(text: &str) -> String {
    separators_as(text, ",")
}

fn separators_as(text: &str, thousands: &str) -> String {
    static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
        fixed(r"(\{,\}|,\\[!,]|\\[,;: ]|\\thinspace|[\u{a0}\u{2009}\u{202f}’']) ?([0-9]+)")
    });
    let replace = |found: &Captures| {
        let follows_digit =
            text[..found.get_match().start()].ends_with(|c: char| c.is_ascii_digit());
        match (&found[1], found[2].len()) {
            _ if !follows_digit => found[0].to_owned(),
            ("{,}", 3) => format!(",{}", &found[2]),
            ("{,}", _) => format!(".{}", &found[2]),
            (_, 3) => format!("{thousands}{}", &found[2]),
            _ => found[0].to_owned(),
        }
    };
    SEPARATOR.replace_all(text, replace).into_owned()
}

/// Rewrites each other way to write a thing as the one that the parser knows.
fn normalised(text: &str) -> String {
    static SUPERSCRIPT: LazyLock<Regex> = LazyLock::new(|| fixed("[⁺⁻⁰¹²³⁴-⁹]+"));
    static VULGAR: LazyLock<Regex> = LazyLock::new(|| fixed("[¼-¾⅐-⅞]"));
    static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rewrites = [
            ("[−–]", "-"),
            (r"(?i)\b(?:negative|(^|is )minus) ([0-9])", "$1-$2"),
            ("[⁄∕]", "/"),
            (r"\^ ?(\{ ?\\circ ?\}|\\circ)|°|\\degree|\^\{(\\text\{)?(st|nd|rd|th)\}+", " "),
            (r"\\[dtcs]frac|\\nicefrac", r"\frac"),
            (r"\\frac ?([0-9])", r"\frac{$1}"),
            (r"(\\frac ?\{[^{}]*\}) ?([0-9])", "$1{$2}"),
            (r"\\sqrt ?([0-9]+)", r"\sqrt{$1}"),
            (r"\{([^{}]+)\\over\b([^{}]+)\}", r"\frac{$1}{$2}"),
            // As programs write them.
            (r"([0-9)])\*\*([-0-9(])", "$1^$2"),
            (r"(^|[^\\\p{L}])sqrt ?\(", r"$1\sqrt("),
            (r"(^-?|[0-9*] ?)pi\b", r"$1\pi "),
            ("√", r"\sqrt "),
            ("π", r"\pi "),
            (r"\\times|\\cdot\b|[·⋅]", "×"),
            (r"([0-9]) ?[x*] ?10\^", "$1×10^"),
            (r"\\approx", "≈"),
            (r"\\%", "%"),
            (r"\\?\$|[€£¥₹`]|\*\*|\\!|\\(left|right|displaystyle|bf|rm)\b", ""),
            (r"\\[,;: ()\[\]]|\\q?quad|~", " "),
        ];
        rewrites.map(|(pattern, with)| (fixed(pattern), with)).into()
    });
    let plain = |found: &Captures| found[0].nfkc().collect::<String>();
    let text = separators_as(text, "'");
    let text = SUPERSCRIPT.replace_all(&text, |it: &Captures| format!("^{{{}}}", plain(it)));
    let text = VULGAR
        .replace_all(&text, |it: &Captures| format!(r"\frac{{{}}}", plain(it).replace('⁄', "}{")));
    // A full-width comma parts two numbers, and NFKC would make it a thousands separator.
    let text = text.replace('，', ", ").nfkc().collect::<String>();
    REWRITES.iter().fold(text, |text, (pattern, with)| pattern.replace_all(&text, *with).into())
}

fn token_pattern(thousands: &str, point: &str) -> Regex {
    let groups = format!("(?:,[0-9]{{2}})*(?:[{thousands}][0-9]{{3}})+");
    let whole = format!(r"(?:[1-9][0-9]{{0,2}}{groups}(?-u:\b)|[0-9]+)");
    let repeating = r"[0-9]*\.[0-9]*\\(?:overline|bar) ?\{[0-9]+\}";
    let plain = format!(r"(?:{whole}(?:[{point}][0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?");
    let style = r"\\(?:text[a-z]*|math[a-z]+|mbox|boldsymbol|operatorname) ?";
    fixed(&format!(
        r"(?<number>{repeating}|{plain})|{style}\{{(?<text>[^{{}}0-9]*)\}}|(?<style>{style})|\\(?<command>[a-zA-Z]+)|(?<word>\p{{L}}+)|(?<symbol>\S|\n)"
    ))
}

fn literal(text: &str, decimal_commas: bool) -> Number {
    if let Some((start, rest)) = text.split_once('\\') {
        // More digits than a float holds.
        const REPEATS: usize = 24;
        let period: String = rest.chars().filter(char::is_ascii_digit).collect();
        let digits = format!("0{start}{}", period.repeat(REPEATS));
        return Number::computed(digits.parse().unwrap_or(f64::NAN));
    }
    let digits = text.chars().filter_map(|character| match character {
        ',' if decimal_commas => Some('.'),
        ',' | '\'' => None,
        other => Some(other),
    });
    let digits: String = digits.collect();
    Number { value: digits.parse().unwrap_or(f64::NAN), digits: Some(digits) }
}

/// With `decimal_commas`, `1,5` is one and a half. Without, it is a 1 and a 5, and `1,500` is
/// fifteen hundred.
pub(super) fn tokens(text: &str, decimal_commas: bool) -> Vec<Token> {
    static POINT: LazyLock<Regex> = LazyLock::new(|| token_pattern(",'", "."));
    static COMMA: LazyLock<Regex> = LazyLock::new(|| token_pattern("'", ".,"));
    let (text, pattern) = (normalised(text), if decimal_commas { &*COMMA } else { &*POINT });
    let token = |found: Captures| {
        let before = &text[..found.get_match().start()];
        let part = |name| found.name(name).map(|it| it.as_str());
        // In "so...5" the dot is no point.
        let is_joined = before.ends_with(|it: char| it.is_alphanumeric() || it == '.');
        let number =
            part("number").map(|it| if is_joined { it.trim_start_matches('.') } else { it });
        let lexeme = (number.map(|it| Lexeme::Number(literal(it, decimal_commas))))
            .or_else(|| part("text").map(|it| Lexeme::Text(it.trim().into())))
            .or_else(|| part("command").map(|it| Lexeme::Command(it.into())))
            .or_else(|| part("word").map(|it| Lexeme::Word(it.into())))
            .or_else(|| part("symbol")?.chars().next().map(Lexeme::Symbol))?;
        Some(Token { lexeme, is_spaced: before.ends_with(char::is_whitespace) })
    };
    pattern.captures_iter(&text).filter_map(token).collect()
}
