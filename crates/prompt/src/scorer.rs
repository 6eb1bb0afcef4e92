//! The scorers that need no model.

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::number;

/// A share of the target. It forgives rounding in the last digits of a float, and nothing else.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scorer {
    Includes,
    Exact,
    Regex,
    Number,
    Judge,
}

#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub(crate) scorer: Scorer,
    pub(crate) ignore_case: bool,
    pub(crate) tolerance: f64,
    pub(crate) decimal_commas: bool,
}

impl Rule {
    /// Says what is wrong with a target, if this scorer cannot use it.
    pub(crate) fn check(self, target: &str) -> Result<(), String> {
        match self.scorer {
            Scorer::Regex => match self.pattern(target) {
                Ok(_) => Ok(()),
                Err(error) => {
                    let error = error.to_string();
                    let cause = error.rsplit("error: ").next().unwrap_or_default();
                    Err(format!("the target {target:?} is not a regular expression: {cause}"))
                }
            },
            Scorer::Number if number::only(target, self.decimal_commas).is_none() => {
                Err(format!("the target {target:?} is not a number"))
            }
            _ => Ok(()),
        }
    }

    /// `None` for the judge.
    pub(crate) fn passes(self, reply: &str, target: &str) -> Option<bool> {
        Some(match self.scorer {
            Scorer::Includes => includes(&self.plain(reply), &self.plain(target)),
            Scorer::Exact => self.plain(reply) == self.plain(target),
            Scorer::Regex => {
                let reply: String = reply.trim().nfc().collect();
                self.pattern(target).is_ok_and(|pattern| pattern.is_match(&reply))
            }
            Scorer::Number => {
                let given = number::all(reply, self.decimal_commas).last();
                given.zip(number::only(target, self.decimal_commas)).is_some_and(
                    |((given, ..), wanted)| {
                        (given - wanted).abs() <= self.tolerance + ROUNDING * wanted.abs()
                    },
                )
            }
            Scorer::Judge => return None,
        })
    }

    fn pattern(self, target: &str) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&target.nfc().collect::<String>())
            .case_insensitive(self.ignore_case)
            .build()
    }

    /// With one form for each accented letter, and one space for each run of white space.
    fn plain(self, text: &str) -> String {
        let text: String = text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
        if self.ignore_case { text.to_lowercase() } else { text }
    }
}

/// A target that starts or ends in a digit is not found inside a longer number: 4 is not in 14.
fn includes(reply: &str, target: &str) -> bool {
    fn goes_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        let is_digit = |character: Option<char>| character.is_some_and(|it| it.is_ascii_digit());
        let next = beyond.next();
        is_digit(edge) && (is_digit(next) || next == Some('.') && is_digit(beyond.next()))
    }
    reply.match_indices(target).any(|(at, _)| {
        !goes_on(target.chars().next(), reply[..at].chars().rev())
            && !goes_on(target.chars().next_back(), reply[at + target.len()..].chars())
    })
}

#[cfg(test)]
mod tests {
    use super::Scorer::*;
    use super::*;

    fn rule(scorer: Scorer) -> Rule {
        Rule { scorer, ignore_case: scorer == Includes, tolerance: 0.0, decimal_commas: false }
    }

    #[test]
    fn each_scorer_passes_what_it_should_and_no_more() {
        for (scorer, target, right, wrong) in [
            (Includes, "São Paulo", "It is SA\u{303}O\n paulo.", "Sao Paulo"),
            (Includes, "4", "14, or rather 4.", "14, 42, 4.5 or 0.4"),
            (Exact, "Paris", " Paris\n", "Paris, France"),
            (Exact, "Paris", "Paris", "paris"),
            (Regex, r"^\d{3}$", "123\n", "1234"),
            (Number, "1,200", "3 × 400 = $1,200.00.", "1,200 less 1 is 1,199"),
            (Number, "200", "100,100,200 or so: 200", "1,200"),
            (Number, "-5", "It fell to −5 °C", "pages 3-5"),
            (Number, "-5", "a loss: -$5", "5"),
            (Number, "0.5", "1/2", "so...5"),
            (Number, "1e3", "1000", "no idea"),
            (Number, "1000000000001", "1,000,000,000,001", "1,000,000,000,000"),
        ] {
            assert_eq!(rule(scorer).check(target), Ok(()));
            assert_eq!(rule(scorer).passes(right, target), Some(true), "{right}");
            assert_eq!(rule(scorer).passes(wrong, target), Some(false), "{wrong}");
        }
    }

    #[test]
    fn a_number_may_have_a_tolerance_and_a_decimal_comma() {
        let rule = Rule { tolerance: 0.01, decimal_commas: true, ..rule(Number) };
        for (reply, passes) in [("3,15", true), ("3.1416", true), ("3.16", false)] {
            assert_eq!(rule.passes(reply, "3,14"), Some(passes), "{reply}");
        }
    }

    #[test]
    fn a_target_that_its_scorer_cannot_use_is_refused() {
        assert!(rule(Regex).check("(a").unwrap_err().ends_with("unclosed group"));
        assert!(["ten", "1,5", "3 or 4"].iter().all(|it| rule(Number).check(it).is_err()));
    }
}
