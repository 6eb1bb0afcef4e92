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
    let stated = statement(text).map(|it| marked(it, decimal_commas));
    stated.filter(|readings| !readings.is_empty()).unwrap_or_else(|| last_number(&all))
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
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"(?i)\banswer(?:\*\*)?(?: is\b:?|:)[*\s]*"));
    static END: LazyLock<Regex> = LazyLock::new(|| fixed(r"\n|[.;!]\**\s|,\s+\p{L}{3}|\s\("));
    static DOUBT: LazyLock<Regex> =
        LazyLock::new(|| fixed(r"(?i)\b(wait|actually|correction|instead|but|however|or|no)\b"));
    let rest = &text[OPENING.find_iter(text).last()?.end()..];
    let (clause, after) = rest.split_at(END.find(rest).map_or(rest.len(), |end| end.start()));
    (!DOUBT.is_match(after)).then_some(clause)
}

/// The readings of a text that is the answer and nothing else. It may be an equation, as in `x = 5`.
fn marked(text: &str, decimal_commas: bool) -> Vec<Number> {
    // Here a plain space between digits can only be a thousands separator.
    static SPACED: LazyLock<Regex> = LazyLock::new(|| fixed(r"([0-9]) ([0-9]{3})\b"));
    let text = (0..2).fold(text.trim().to_owned(), |it, _| SPACED.replace_all(&it, "$1'$2").into());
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
        if let Some(value) = parser.sum() {
            last = Some((value, parser.scale()));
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
