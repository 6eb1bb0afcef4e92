//! The numbers in a text, as people write them.

use std::sync::LazyLock;

use regex::Regex;

fn pattern(thousands: &str, point: &str) -> Regex {
    let whole = format!("(?:[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+(?-u:\\b)|[0-9]+)");
    let plain = format!("(?:{whole}(?:[{point}][0-9]+)?|\\.[0-9]+)(?:[eE][-+]?[0-9]+)?");
    Regex::new(&format!("([-−–][$€£]?)?({plain})(?:/([1-9][0-9]*))?")).expect("a fixed pattern")
}

/// From here on a float no longer tells whole numbers apart.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
/// A share of the target, so that rounding does not fail a number at the very edge of a tolerance.
const ROUNDING: f64 = 1e-15;

pub(crate) struct Number {
    value: f64,
    /// Without a sign or separators.
    digits: String,
    span: std::ops::Range<usize>,
}

impl Number {
    pub(crate) fn meets(&self, target: &Self, tolerance: f64) -> bool {
        let whole = |it: &Self| it.digits.bytes().all(|byte| byte.is_ascii_digit());
        if tolerance > 0.0 {
            return (self.value - target.value).abs() <= tolerance + ROUNDING * target.value.abs();
        }
        let needs_digits = target.value.abs() >= LARGEST_EXACT && whole(self) && whole(target);
        self.value == target.value && (!needs_digits || self.digits == target.digits)
    }
}

/// Each number in order. With `decimal_commas`, `1,5` is one and a
/// half; without, it is a 1 and a 5, and `1,500` is fifteen hundred.
pub(crate) fn all(text: &str, decimal_commas: bool) -> impl Iterator<Item = Number> {
    static POINT: LazyLock<Regex> = LazyLock::new(|| pattern(",\u{a0}\u{202f}'", "."));
    static COMMA: LazyLock<Regex> = LazyLock::new(|| pattern("\u{a0}\u{202f}'", ".,"));
    let pattern: &Regex = if decimal_commas { &COMMA } else { &POINT };
    pattern.captures_iter(text).filter_map(move |found| {
        let digits = found[2].chars().filter_map(|character| match character {
            ',' if decimal_commas => Some('.'),
            ',' | '\u{a0}' | '\u{202f}' | '\'' => None,
            other => Some(other),
        });
        let (whole, mut digits) = (found.get(0)?, digits.collect::<String>());
        // In "10-12" and "COVID-19" the dash is no sign, and in "so...5" the dot is no point.
        let before = text[..whole.start()].chars().next_back();
        let is_joined = before.is_some_and(|it| it.is_alphanumeric() || it == '.');
        if is_joined && digits.starts_with('.') {
            digits.remove(0);
        }
        let sign = if found.get(1).is_some() && !is_joined { -1.0 } else { 1.0 };
        let divisor = found.get(3).map_or(Ok(1.0), |it| it.as_str().parse::<f64>()).ok()?;
        Some(Number {
            value: sign * digits.parse::<f64>().ok()? / divisor,
            digits,
            span: whole.range(),
        })
    })
}

/// The one number that a text is, apart from a currency or a percent sign.
pub(crate) fn only(text: &str, decimal_commas: bool) -> Option<Number> {
    let number = all(text, decimal_commas).next()?;
    let mut rest = text[..number.span.start].chars().chain(text[number.span.end..].chars());
    let is_alone = rest.all(|it| it.is_whitespace() || "$€£%+".contains(it));
    (number.value.is_finite() && is_alone).then_some(number)
}
