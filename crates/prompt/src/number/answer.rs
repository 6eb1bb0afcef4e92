//! Finds the place in a reply where the answer is: a box, a tag, a statement, or the last number.

use std::sync::LazyLock;

use regex::Regex;

use super::Number;
use super::expression::{Form, Parser, Value};
use super::notation::{Lexeme, Token, fixed, tokens};

/// Units that may touch their number. Any other letters that do are variables.
const JOINED_UNITS: [&str; 11] = ["cm", "mm", "km", "kg", "mg", "ml", "ft", "st", "nd", "rd", "th"];
/// Single letters that are units when they stand apart. Any other is a variable.
const LETTER_UNITS: &str = "msghlLNJWVAKCF";

/// The readings of a reply's answer. "1.5 million" has two, and an answer that is no number has none.
pub(crate) fn given(reply: &str, decimal_commas: bool) -> Vec<Number> {
    let tagged = reply.rsplit_once("<answer>").map(|(_, rest)| rest);
    let tagged = tagged.map(|rest| rest.split_once("</answer>").map_or(rest, |(inside, _)| inside));
    let text = tagged.unwrap_or(reply);
    if let Some(boxes) = last_boxes(text) {
        let is_one = boxes.iter().all(|it| it.trim() == boxes[0].trim());
        return if is_one { marked(boxes[0], decimal_commas) } else { Vec::new() };
    }
    let all = tokens(text, decimal_commas);
    let is_prose = |at| matches!(&all[at], Token { lexeme: Lexeme::Word(it), .. } if it.len() > 2 && !is_function(&all, at));
    if tagged.is_some() && !(0..all.len()).any(is_prose) {
        return marked(text, decimal_commas);
    }
    let stated = statement(text).and_then(|it| stated(it, decimal_commas));
    stated.unwrap_or_else(|| last_number(&all))
}

/// The readings of the clause that gives the answer. `None` if it does not show which number that is.
fn stated(clause: &str, decimal_commas: bool) -> Option<Vec<Number>> {
    static BOLD: LazyLock<Regex> = LazyLock::new(|| fixed(r" \*\*([^*]+)\*\*"));
    // The number and its unit, where words follow them.
    static LEADING: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^([^\p{L}=]*[0-9][^\p{L}=]* \p{L}{2,})[^=]*$"));
    if is_hedged(clause) {
        return Some(Vec::new());
    }
    let spelled = text2num::text2digits(
        clause.trim_matches(|it: char| !it.is_alphanumeric()),
        &text2num::Language::english(),
    );
    let parts = [&BOLD, &LEADING].map(|it| Some(it.captures(clause)?.get(1)?.as_str()));
    let all =
        [clause].into_iter().chain(parts.into_iter().flatten()).chain(spelled.as_deref().ok());
    all.map(|it| marked(it, decimal_commas)).find(|it| !it.is_empty())
}

/// Whether the text gives a bound, a range or a choice in place of one number.
fn is_hedged(text: &str) -> bool {
    static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
        fixed(concat!(
            r"(?i)^\W*(not|either|between|(less|more|fewer|greater) than|at (least|most)) ",
            r"|^\W*[0-9.]+( or |[-–]| to )[0-9.]+\W*(\p{L}+\W*)?$|\bor (more|less|fewer|greater)\b",
        ))
    });
    HEDGE.is_match(text)
}

/// The one number that a target is, apart from a currency, a percent sign or a unit in `\text`.
pub(crate) fn only(target: &str, decimal_commas: bool) -> Option<Number> {
    let target = last_boxes(target).filter(|it| it.len() == 1).map_or(target, |it| it[0]);
    let all = tokens(target.trim(), decimal_commas);
    let has_words = all.iter().any(|token| matches!(token.lexeme, Lexeme::Word(_)));
    let (value, scale) = single(&all).filter(|_| !has_words)?;
    let is_plain = value.form != Form::Unfinished && scale.is_none();
    (is_plain && value.number.value.is_finite()).then_some(value.number)
}

/// What is in the last box, and in those that are listed with it, as in `\boxed{1} or \boxed{2}`.
fn last_boxes(text: &str) -> Option<Vec<&str>> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| fixed(r"\\(boxed|fbox|framebox) *\{"));
    static LISTING: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"^(?:[ ,$]|\\[(),; ]|\\q?quad|\\text|[{}]|and|or)*$"));
    let (mut boxes, mut end) = (Vec::new(), 0);
    while let Some(opening) = OPENING.find_at(text, end) {
        let (rest, mut open) = (&text[opening.end()..], 1);
        let closes = |character| {
            open += i32::from(character == '{') - i32::from(character == '}');
            open == 0
        };
        let Some(length) = rest.find(closes) else { break };
        // An instruction that is repeated has an empty box.
        if !rest[..length].trim().is_empty() {
            if !LISTING.is_match(&text[end..opening.start()]) {
                boxes.clear();
            }
            boxes.push(&rest[..length]);
        }
        end = opening.end() + length + 1;
    }
    (!boxes.is_empty()).then_some(boxes)
}

/// The rest of the clause after the last "the answer is", unless the reply then thinks again.
fn statement(text: &str) -> Option<&str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        fixed(r#"(?i)\banswer(?:\*\*|")?(?: is\b:?|:)[*\s"]*|\bfinal answer\**\n[*\s]*"#)
    });
    // GSM8K's form. Any other such line is a heading.
    static HASHES: LazyLock<Regex> = LazyLock::new(|| fixed(r"(?m)^#### *([-$]?[0-9,.]*[0-9]) *$"));
    static END: LazyLock<Regex> =
        LazyLock::new(|| fixed(r#"\n|[.;!]\**\s|,\s+\p{L}{3}|\s\(|(?:,\s*)?""#));
    static DOUBT: LazyLock<Regex> = LazyLock::new(|| {
        fixed(
            r"(?i)\b(actually|correction|instead|mistake|wrong|oops|should be)\b|\bno[,.!]|\bwait\b[^.:]*",
        )
    });
    if let Some(line) = HASHES.captures_iter(text).last() {
        return Some(line.get(1)?.as_str());
    }
    let rest = &text[OPENING.find_iter(text).last()?.end()..];
    let (clause, after) = rest.split_at(END.find(rest).map_or(rest.len(), |end| end.start()));
    let is_check = |words: &str| ["verify", "check"].iter().any(|it| words.contains(it));
    DOUBT.find_iter(after).all(|it| is_check(it.as_str())).then_some(clause)
}

/// The readings of a text that is the answer and nothing else. It may be an equation, as in `x = 5`.
fn marked(text: &str, decimal_commas: bool) -> Vec<Number> {
    // Here a plain space between digits can only be a thousands separator.
    static SPACED: LazyLock<Regex> = LazyLock::new(|| fixed(r"([0-9]) ([0-9]{3})\b"));
    let text = (0..2).fold(text.trim().to_owned(), |it, _| SPACED.replace_all(&it, "$1'$2").into());
    if is_hedged(&text) || ["<=", ">=", "!="].iter().any(|it| text.contains(it)) {
        return Vec::new();
    }
    let all = tokens(&text, decimal_commas);
    let is = |token: &Token, sign: char| matches!(token.lexeme, Lexeme::Symbol(it) if it == sign);
    let sides: Vec<_> = all.split(|it| is(it, '=') || is(it, '≈')).map(single).collect();
    // Only the first side may be a name. `x = 1, y = 2` gives two numbers.
    if sides.iter().skip(1).any(Option::is_none) {
        return Vec::new();
    }
    // In `\frac{1}{3} ≈ 0.33` both sides are the answer.
    let count = 1 + usize::from(all.iter().any(|it| is(it, '≈')));
    let last = sides.into_iter().rev().take(count).flatten();
    last.filter(|(value, _)| value.form != Form::Unfinished).flat_map(readings).collect()
}

fn readings((Value { number, .. }, scale): (Value, Option<f64>)) -> Vec<Number> {
    let scaled = scale.map(|scale| Number::computed(number.value * scale));
    scaled.into_iter().chain([number]).collect()
}

/// The value and its scale, if the tokens are one expression with nothing but words around it.
fn single(all: &[Token]) -> Option<(Value, Option<f64>)> {
    let mut parser = Parser::new(all);
    let value = loop {
        if let Some(value) = parser.sum() {
            break value;
        }
        match &parser.peek()?.lexeme {
            Lexeme::Word(word) if word.len() > 1 && !is_function(all, parser.at) => {}
            Lexeme::Text(_) | Lexeme::Symbol('{' | ':' | '\n') => {}
            _ => return None,
        }
        parser.at += 1;
    };
    let scale = parser.scale();
    while let Some(Token { lexeme, is_spaced }) = parser.peek() {
        parser.at += 1;
        match lexeme {
            Lexeme::Symbol('^') => drop(parser.argument()),
            Lexeme::Text(_) | Lexeme::Symbol('%' | '.' | '}' | '\n') => {}
            Lexeme::Symbol('/') if parser.peek().is_some_and(is_unit_after_slash) => parser.at += 1,
            Lexeme::Word(word) if JOINED_UNITS.contains(&word.as_str()) || !word.is_ascii() => {}
            Lexeme::Word(word) if *is_spaced && (word.len() > 1 || LETTER_UNITS.contains(word)) => {
            }
            _ => return None,
        }
    }
    Some((value, scale))
}

/// Whether the word at this index has a bracket joined to it, as in `log(3)`.
fn is_function(all: &[Token], at: usize) -> bool {
    matches!(all.get(at + 1), Some(Token { lexeme: Lexeme::Symbol('('), is_spaced: false }))
}

fn is_unit_after_slash(token: &Token) -> bool {
    match &token.lexeme {
        Lexeme::Word(word) => word.len() > 1 || LETTER_UNITS.contains(word),
        other => matches!(other, Lexeme::Text(_)),
    }
}

fn last_number(all: &[Token]) -> Vec<Number> {
    let (mut parser, mut last) = (Parser::new(all), None);
    while parser.peek().is_some() {
        let start = parser.at;
        if let Some(value) = parser.sum() {
            if is_part_of_more(all, start) {
                last = None;
            } else if last.is_none() || !is_aside(all, start, parser.at) {
                last = Some((value, parser.scale())).filter(|_| !follows(all, start, &["not"]));
            }
        } else if parser.take("^").is_some() {
            // The 2 of cm^2 is no number, nor is the 1 of a_1.
            parser.argument();
        } else if parser.take("_").is_some() {
            let is_emphasis = all[parser.at - 1].is_spaced || parser.at == 1;
            if !is_emphasis {
                parser.argument();
            }
        } else {
            parser.at += 1;
        }
    }
    last.map(readings).unwrap_or_default()
}

/// Whether one of these words or commands comes just before the token at this index.
fn follows(all: &[Token], at: usize, words: &[&str]) -> bool {
    let before = at.checked_sub(1).map(|at| &all[at].lexeme);
    matches!(before, Some(Lexeme::Word(it) | Lexeme::Command(it)) if words.contains(&it.as_str()))
}

/// Whether the number at this index is a bound, an argument, or the end of `3:45` or `3,5`.
fn is_part_of_more(all: &[Token], at: usize) -> bool {
    let words = ["than", "pm", "ln", "log", "sin", "cos", "tan", "le", "leq", "ge", "geq", "neq"];
    follows(all, at, &words)
        || match &all[..at] {
            [.., Token { lexeme: Lexeme::Symbol('±' | '≤' | '≥' | '≠'), .. }] => true,
            [
                ..,
                Token { lexeme: Lexeme::Number(_), .. },
                Token { lexeme: Lexeme::Symbol(':' | ','), is_spaced: false },
            ] => !all[at].is_spaced,
            _ => false,
        }
}

/// Whether the number in these tokens is that of `CO2`, `m2`, a citation `[1]`, or "not 5".
fn is_aside(all: &[Token], start: usize, end: usize) -> bool {
    let lexeme = |at: Option<usize>| Some(&all.get(at?)?.lexeme);
    let is_digit = end == start + 1
        && matches!(&all[start].lexeme, Lexeme::Number(it) if it.whole_digits().is_some_and(|it| it.len() == 1));
    match (lexeme(start.checked_sub(1)), lexeme(Some(end))) {
        (Some(Lexeme::Symbol('[')), Some(Lexeme::Symbol(']'))) => is_digit,
        (Some(Lexeme::Word(word)), _) => {
            word == "not" || is_digit && word.is_ascii() && !all[start].is_spaced
        }
        _ => false,
    }
}
