//! Reads one number from tokens: a literal, a fraction, a power, a root or a multiple of π.

use super::Number;
use super::notation::{Lexeme, Token};

/// Brackets within brackets, and tries at reading a part of one term. No answer takes more, and the
/// limits keep the time linear where brackets never close.
const MOST_DEPTH: usize = 12;
const MOST_TRIES: usize = 500;
const SCALES: [(&str, f64); 4] =
    [("thousand", 1e3), ("million", 1e6), ("billion", 1e9), ("trillion", 1e12)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Rational,
    /// A fraction with a slash, which a second slash would make a date or a path.
    Quotient,
    PowerOfTen,
    /// It has a root or π, so a sum or a product may be its simplest form.
    Irrational,
    /// Arithmetic that is still to be done, such as `3 + 4`. Its number is the last operand.
    Unfinished,
}

#[derive(Clone)]
pub(super) struct Value {
    pub(super) number: Number,
    pub(super) form: Form,
}

impl Value {
    fn new(value: f64, form: Form) -> Self {
        Self { number: Number::computed(value), form }
    }

    fn finished(&self) -> f64 {
        if self.form == Form::Unfinished { f64::NAN } else { self.number.value }
    }

    /// The result of an operation on two values, where that is a way to write one number.
    fn join(self, operator: char, right: Self) -> Self {
        let (a, b) = (self.finished(), right.finished());
        let value = match operator {
            '+' => a + b,
            '-' => a - b,
            '/' => a / b,
            _ => a * b,
        };
        match (self.form, operator, right.form) {
            (Form::Irrational, ..) | (.., Form::Irrational) => Self::new(value, Form::Irrational),
            (Form::Rational | Form::PowerOfTen, '/', _) => Self::new(value, Form::Quotient),
            (Form::Rational, '×', Form::PowerOfTen) => Self::new(value, Form::Rational),
            _ => Self { form: Form::Unfinished, ..right },
        }
    }
}

pub(super) struct Parser<'a> {
    tokens: &'a [Token],
    pub(super) at: usize,
    depth: usize,
    tries: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, at: 0, depth: 0, tries: 0 }
    }

    pub(super) fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.at)
    }

    /// Takes the next token if it is one of these symbols.
    pub(super) fn take(&mut self, symbols: &str) -> Option<char> {
        let Lexeme::Symbol(symbol) = self.peek()?.lexeme else { return None };
        self.at += usize::from(symbols.contains(symbol));
        symbols.contains(symbol).then_some(symbol)
    }

    fn is_at(&self, commands: &[&str]) -> bool {
        let next = self.peek().map(|token| &token.lexeme);
        matches!(next, Some(Lexeme::Command(name)) if commands.contains(&name.as_str()))
    }

    /// Takes nothing if `read` fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        self.tries = if self.depth == 0 { 0 } else { self.tries + 1 };
        self.depth += 1;
        let is_spent = self.depth > 4 * MOST_DEPTH || self.tries > MOST_TRIES;
        let read = if is_spent { None } else { read(self) };
        self.depth -= 1;
        if read.is_none() {
            self.at = start;
        }
        read
    }

    /// The longest expression that starts here.
    pub(super) fn sum(&mut self) -> Option<Value> {
        let mut value = self.attempt(Self::signed)?;
        while let Some((sign, right)) = self.attempt(|it| Some((it.take("+-")?, it.product()?))) {
            value = value.join(sign, right);
        }
        Some(value)
    }

    /// The factor of a word such as "million", if one comes next.
    pub(super) fn scale(&self) -> Option<f64> {
        let (Lexeme::Word(words) | Lexeme::Text(words)) = &self.peek()?.lexeme else { return None };
        let word = words.split_whitespace().next()?;
        SCALES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, scale)| *scale)
    }

    fn signed(&mut self) -> Option<Value> {
        // In "COVID-19" the dash is no sign, nor is a list's in "- 5".
        let before = self.at.checked_sub(1).map(|at| &self.tokens[at].lexeme);
        let is_joined = !self.peek()?.is_spaced && matches!(before, Some(Lexeme::Word(_)));
        let is_in_math = matches!(before, Some(Lexeme::Symbol('=' | '{' | '(' | '≈')));
        let is_negative = self.take("+-") == Some('-');
        let is_apart = self.peek()?.is_spaced && !is_in_math && !self.is_at(&["frac", "sqrt"]);
        if is_negative && (is_joined || is_apart) {
            return None;
        }
        let mut value = self.product()?;
        if is_negative && value.form != Form::Unfinished {
            value.number.value = -value.number.value;
        }
        Some(value)
    }

    fn product(&mut self) -> Option<Value> {
        let mut value = self.power()?;
        let next = |it: &mut Self| {
            let implied = it.is_at(&["sqrt", "pi"]).then_some('×');
            let operator = implied.or_else(|| it.take("/×*"))?;
            let is_negative = it.take("-").is_some();
            let mut right = it.power()?;
            right.number.value *= if is_negative { -1.0 } else { 1.0 };
            Some((operator, right))
        };
        while let Some((operator, right)) = self.attempt(next) {
            value = value.join(operator, right);
        }
        Some(value)
    }

    fn power(&mut self) -> Option<Value> {
        let base = self.atom()?;
        // A subscript gives the base in which the digits are meant, and the digits are the answer.
        if self.take("_").is_some() {
            self.argument();
        }
        if self.take("^").is_none() {
            return Some(base);
        }
        let exponent = self.argument().finished();
        let form = match base.form {
            Form::Rational if base.number.value == 10.0 => Form::PowerOfTen,
            form if form == Form::Irrational || exponent.fract() != 0.0 => Form::Irrational,
            _ => Form::Rational,
        };
        Some(Value::new(base.finished().powf(exponent), form))
    }

    /// What a command or a script applies to. It is NaN if that is not a number.
    pub(super) fn argument(&mut self) -> Value {
        let read = self.attempt(|it| {
            let sign = if it.take("-").is_some() { -1.0 } else { 1.0 };
            it.atom().map(|atom| Value::new(sign * atom.finished(), atom.form))
        });
        read.unwrap_or_else(|| {
            let mut open = 0;
            while let Some(token) = self.peek() {
                match token.lexeme {
                    Lexeme::Symbol('{' | '(') => open += 1,
                    Lexeme::Symbol('}' | ')') => open -= 1,
                    Lexeme::Symbol('\n') => break,
                    _ => {}
                }
                self.at += 1;
                if open <= 0 {
                    break;
                }
            }
            Value::new(f64::NAN, Form::Irrational)
        })
    }

    fn atom(&mut self) -> Option<Value> {
        self.attempt(|it| {
            let token = it.peek()?;
            it.at += 1;
            match &token.lexeme {
                Lexeme::Number(number) => Some(it.mixed(number)),
                Lexeme::Symbol('{' | '(') => it.sum().filter(|_| it.take("})").is_some()),
                Lexeme::Command(name) => it.command(name),
                _ => None,
            }
        })
    }

    fn command(&mut self, name: &str) -> Option<Value> {
        Some(match name {
            "pi" => Value::new(std::f64::consts::PI, Form::Irrational),
            "frac" => {
                let (above, below) = (self.argument(), self.argument());
                let is_irrational =
                    above.form == Form::Irrational || below.form == Form::Irrational;
                let form = if is_irrational { Form::Irrational } else { Form::Rational };
                Value::new(above.finished() / below.finished(), form)
            }
            "sqrt" => {
                let degree = self.attempt(|it| {
                    it.take("[")?;
                    it.sum().filter(|_| it.take("]").is_some())
                });
                let under = self.argument().finished();
                let root = match degree.map_or(2.0, |it| it.finished()) {
                    2.0 => under.sqrt(),
                    3.0 => under.cbrt(),
                    degree => under.powf(degree.recip()),
                };
                Value::new(root, Form::Irrational)
            }
            "binom" | "dbinom" => {
                self.argument();
                self.argument();
                Value::new(f64::NAN, Form::Rational)
            }
            _ => return None,
        })
    }

    /// A number, with the proper fraction that may follow it, as in `2\frac{1}{2}` or `2 1/2`.
    fn mixed(&mut self, whole: &Number) -> Value {
        let integer = |it: &mut Self| {
            let Lexeme::Number(number) = &it.peek()?.lexeme else { return None };
            it.at += 1;
            number.whole_digits().map(|_| number.value)
        };
        let braced = |it: &mut Self| {
            it.take("{")?;
            integer(it).filter(|_| it.take("}").is_some())
        };
        let fraction = self.attempt(|it| {
            whole.whole_digits()?;
            let (above, below) = if it.is_at(&["frac"]) {
                it.at += 1;
                (braced(it)?, braced(it)?)
            } else {
                (integer(it)?, it.take("/").and_then(|_| integer(it))?)
            };
            (above < below).then_some((above, below))
        });
        match fraction {
            Some((above, below)) => {
                Value::new((whole.value * below + above) / below, Form::Rational)
            }
            None => Value { number: whole.clone(), form: Form::Rational },
        }
    }
}
