//! The number that a reply gives as its answer, as people and models write numbers.

mod answer;
mod expression;
mod notation;

pub(crate) use answer::{given, only};
pub(crate) use notation::plain_separators;

/// From here on a float no longer tells whole numbers apart.
const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
/// A share of the target. It covers the rounding in a few operations, as in `1.1 × 10^{-3}`, and at
/// the very edge of a tolerance.
const ROUNDING: f64 = 1e-15;

#[derive(Clone, Debug)]
pub(crate) struct Number {
    /// NaN for an expression that has no value, such as `\frac{x}{4}`.
    value: f64,
    /// Without a sign or separators. A number that was computed has none.
    digits: Option<String>,
}

impl Number {
    fn computed(value: f64) -> Self {
        Self { value, digits: None }
    }

    fn whole_digits(&self) -> Option<&str> {
        self.digits.as_deref().filter(|it| it.bytes().all(|byte| byte.is_ascii_digit()))
    }

    pub(crate) fn meets(&self, target: &Self, tolerance: f64) -> bool {
        let is_written_out = self.digits.is_some() && target.digits.is_some();
        let are_whole = [self, target]
            .iter()
            .all(|it| it.value.fract() == 0.0 && it.value.abs() < LARGEST_EXACT);
        if tolerance > 0.0 || !(is_written_out || are_whole) {
            return (self.value - target.value).abs() <= tolerance + ROUNDING * target.value.abs();
        }
        let digits = self.whole_digits().zip(target.whole_digits());
        self.value == target.value
            && (target.value.abs() < LARGEST_EXACT || digits.is_none_or(|(a, b)| a == b))
    }
}
