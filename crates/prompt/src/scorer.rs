//! The scorers that need no model.

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::number;

/// Changes whenever a reply could get another score, so that stored replies are scored again.
pub(crate) const RULES: u32 = 2;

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
            Scorer::Includes => {
                let [reply, target] = [reply, target].map(number::plain_separators);
                includes(&self.plain(&reply), &self.plain(&target))
            }
            Scorer::Exact => self.plain(reply) == self.plain(target),
            Scorer::Regex => {
                let reply: String = reply.trim().nfc().collect();
                self.pattern(target).is_ok_and(|pattern| pattern.is_match(&reply))
            }
            Scorer::Number => {
                // How the dataset was saved says nothing of how the model writes.
                let mut readings = number::given(reply, false);
                if self.decimal_commas {
                    readings.extend(number::given(reply, true));
                }
                number::only(target, self.decimal_commas).is_some_and(|wanted| {
                    readings.iter().any(|given| given.meets(&wanted, self.tolerance))
                })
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

/// A target that starts or ends in a digit is not found inside another number: 4 is not in 14, in
/// 4,000, in -4 or in `\frac{3}{4}`.
fn includes(reply: &str, target: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let is_digit = |it: char| it.is_ascii_digit();
    let runs_in = |before: &str| {
        let follows_digit =
            |mark: char| before.strip_suffix(mark).is_some_and(|it| it.ends_with(is_digit));
        let is_negative =
            before.strip_suffix(['-', '−']).is_some_and(|it| !it.ends_with(char::is_alphanumeric));
        let numerator = before.strip_suffix("}{").map(|it| it.trim_end_matches(is_digit));
        before.ends_with(is_digit)
            || numerator.unwrap_or(before).ends_with("frac{")
            || is_negative
            || follows_digit('.')
            || follows_digit(',') && digits(target) == 3
    };
    let runs_on = |after: &str| {
        let beyond = |mark: char| after.strip_prefix(mark).map_or(0, digits);
        digits(after) > 0 || beyond('.') > 0 || beyond(',') == 3
    };
    reply.match_indices(target).any(|(at, _)| {
        !(digits(target) > 0 && runs_in(&reply[..at])
            || target.ends_with(is_digit) && runs_on(&reply[at + target.len()..]))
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
            (Includes, "200", "1, 200", "1,200 or -200 or 200,000"),
            (
                Includes,
                "200",
                r"\boxed{200}",
                r"7{,}200 or 7\,200 or \frac{200}{3} or \frac{3}{200}",
            ),
            (Includes, "7,200", r"\boxed{7{,}200}", r"17{,}200"),
            (Number, "1234567890123456", "1234567890123456", "1234567890123450"),
            (
                Number,
                "123456789012345678901",
                "123,456,789,012,345,678,901",
                "123456789012345678902",
            ),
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
    fn a_number_is_read_whole_and_no_part_of_it_passes() {
        for (reply, right, wrong) in [
            (r"So the total is $\boxed{7{,}200}$.", "7200", "200"),
            (r"\boxed{45\,000}", "45000", "0"),
            (r"\boxed{1,\!045,\!000}", "1045000", "45000"),
            (r"\boxed{45 000}", "45000", "0"),
            ("₹1,00,000", "100000", "0"),
            (r"3{,}14", "3.14", "14"),
            (r"It is \frac{3}{4}.", "0.75", "4"),
            (r"\boxed{-\dfrac34}", r"-\frac{6}{8}", "3/4"),
            (r"\boxed{2\frac{1}{2}}", "2.5", "1"),
            ("2 1/2 cups, or 2½", "2.5", "0.5"),
            (r"\boxed{2\sqrt{3}}", r"\sqrt{12}", "3"),
            (r"$\frac{1 + \sqrt{5}}{2}$", r"\frac12 + \frac{\sqrt5}{2}", "2"),
            (r"\boxed{9\pi}", "9π", "9"),
            (r"1.1 \times 10^{-3}", "0.0011", "-3"),
            ("6.02 × 10²³", "6.02e23", "23"),
            (r"\boxed{2^{10}}", "1024", "10"),
            ("<answer>5⁄11</answer>", "5/11", "11"),
            ("<answer>2**10</answer>", "1024", "210"),
            ("<answer>sqrt(3)</answer>", r"\sqrt3", "3"),
            (r"\boxed{4\sqrt{65}}", "4*sqrt(65)", "65"),
            ("It is 24 pi.", "24*pi", "24"),
            (r"\boxed{0.\overline{3}}", "1/3", "0.3"),
            (r"The area is 25 cm^2, or 25 cm².", "25", "2"),
            (r"\boxed{25 \text{ cm}^2}", r"25\text{ cm}^2", "2"),
            (r"\boxed{90^\circ}", r"90^{\circ}", "0"),
            (r"\boxed{\$18.50} for all 3", "18.5", "3"),
            (r"\boxed{\textbf{(C) } 12\%}", "12", "0.12"),
            (r"\boxed{x = -5}", "-5", "5"),
            (r"\boxed{\frac{1}{3} \approx 0.33}", "1/3", "3"),
            (r"Not \boxed{4}. On checking, \boxed{5}. Put it in \boxed{}.", "5", "4"),
            ("<answer>42</answer> after 3 steps", "42", "3"),
            ("**Final answer:** 42\n\nCheck: 42 / 6 = 7", "42", "7"),
            ("The answer is 5. Wait, it is 6.", "6", "5"),
            ("It costs $1.5 million.", "1500000", "15"),
            ("答案是１２", "12", "2"),
            ("Answer: 366 downloads over 3 months", "366", "3"),
            ("So the answer is **$18** for the 9 eggs.", "18", "9"),
            ("**Final Answer**\nShe pays **$64** for 16 glasses.", "64", "16"),
            ("### Final Answer\n\n42\n\nThis took 3 steps.", "42", "3"),
            ("#### 72\nI checked it 2 times.", "72", "2"),
            (r#"{"answer": 42, "confidence": 0.9}"#, "42", "0.9"),
            ("The answer is 15. However, 2 were spare.", "15", "2"),
            ("The answer is 15. But wait, let me verify: 15/3 = 5. Yes.", "15", "5"),
            ("The answer is 5 apples + 3 pears = 8.", "8", "5"),
            ("With 3 boxes of 4, the answer is twelve.", "12", "4"),
            ("The answer is negative 5.", "-5", "5"),
            ("The answer is minus 5.", "-5", "5"),
            ("It gives 44 g of CO₂ [1].", "44", "2"),
            ("It is 7, not 5.", "7", "5"),
        ] {
            assert_eq!(rule(Number).passes(reply, right), Some(true), "{reply}");
            assert_eq!(rule(Number).check(wrong), Ok(()));
            assert_eq!(rule(Number).passes(reply, wrong), Some(false), "{reply}");
        }
    }

    #[test]
    fn an_answer_that_is_not_one_number_meets_no_target() {
        for reply in [
            r"\boxed{x + 4}",
            r"\boxed{4x}",
            r"\boxed{(3, 4)}",
            r"\boxed{3 + 4}",
            r"\boxed{\pm 4}",
            r"\boxed{x = 3, y = 4}",
            r"$\boxed{3}$ or $\boxed{4}$",
            r"\boxed{B}, the 4th",
            r"It is \frac{x}{4}",
            "<answer>3, 4</answer>",
            "<answer>log(3)</answer>",
            r"\boxed{sin(4)}",
            r"\boxed{x >= 4}",
            r"\boxed{4 \text{ or more}}",
            "The answer is either 3 or 4.",
            "The answer is 3-4.",
            "The answer is not 4.",
            "With 3 boxes, it is less than 4.",
            "The answer is ±4.",
            r"The answer is $\ln 4$.",
            "The ratio is 3:4.",
        ] {
            for target in ["3", "4", "7"] {
                assert_eq!(rule(Number).passes(reply, target), Some(false), "{reply}");
            }
        }
    }

    #[test]
    fn brackets_without_end_are_read_in_good_time() {
        for opening in ["(", "{", r"\frac{", r"\sqrt[", "2^{", "1+(", r"\boxed{"] {
            let reply = format!("{}\n7", opening.repeat(500));
            assert_eq!(rule(Number).passes(&reply, "7"), Some(true), "{opening}");
        }
    }

    #[test]
    fn a_number_may_have_a_tolerance_and_a_decimal_comma() {
        let rule = Rule { tolerance: 0.01, decimal_commas: true, ..rule(Number) };
        assert_eq!(rule.passes("1,200", "1200"), Some(true));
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
