//! Arithmetic over data, and the test of whether its result comes from the data at all.
//!
//! Calculations and queries both become a [`Formula`]. One proves something only if each part that
//! names data moves when the data moves, and each constant is of a kind that arithmetic needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use num_traits::{One, Signed, ToPrimitive, Zero};
use veri_kernel::Digest;

use super::figure::{Exact, Figure, shortest, ten_to, whole};

/// Parts of one formula, with those of the claims that it uses. It bounds time and recursion.
pub(crate) const MOST_PARTS: usize = 400;
/// Bits of one exact number: over a thousand digits.
const LARGEST_NUMBER: u64 = 4096;
/// Any whole number up to this may be a count: of quarters, of months, of years in an average.
const SMALL_COUNT: i64 = 12;
/// Hours, days, weeks, minutes and seconds.
const CALENDAR: [i64; 7] = [24, 30, 52, 60, 360, 365, 3600];
/// Adding a value to itself more often than this is a way to multiply by a literal.
const MOST_REPEATS: usize = 3;
/// Uses of one value in all. A variance needs about as many.
const MOST_USES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Least,
    Greatest,
}

/// A value from the files.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Datum {
    /// Names the place. Two claims about one place are one datum.
    pub key: String,
    /// Not known for a column.
    pub figure: Option<Figure>,
    /// 1 for an amount, and 0 for a ratio.
    pub degree: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Formula {
    Datum(Arc<Datum>),
    Constant(Exact),
    Absolute(Arc<Formula>),
    Binary(Operator, Arc<Formula>, Arc<Formula>),
    /// An aggregate, or another named function that keeps the units of its argument.
    Function(String, Arc<Formula>),
}

/// What a formula is made of.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    /// The power of amounts in the result: 1 for a sum, 0 for a ratio.
    pub degree: i32,
    pub has_hundred: bool,
    /// It converts by 1,000 or a power of that.
    pub has_thousands: bool,
    /// The power of ten by which that divides.
    pub shift: i32,
    /// The most that any one datum passes through: counts, those of them that multiply, and addends.
    counts: u32,
    multipliers: u32,
    addends: u32,
}

impl Formula {
    pub(crate) fn datum(key: impl Into<String>, figure: Option<Figure>, degree: i32) -> Self {
        Self::Datum(Arc::new(Datum { key: key.into(), figure, degree }))
    }

    /// Constants are folded, so that 6 * 7 is judged as 42.
    pub(crate) fn binary(operator: Operator, left: Self, right: Self) -> Result<Self, String> {
        use Operator::{Add, Divide, Multiply, Subtract};
        Ok(match (operator, left, right) {
            (_, Self::Constant(a), Self::Constant(b)) => Self::Constant(apply(operator, a, b)?),
            (Add | Subtract, it, Self::Constant(zero)) if zero.is_zero() => it,
            (Add, Self::Constant(zero), it) if zero.is_zero() => it,
            (Multiply | Divide, it, Self::Constant(one)) if one.is_one() => it,
            (Multiply, Self::Constant(one), it) if one.is_one() => it,
            (_, left, right) if left.parts() + right.parts() >= MOST_PARTS => {
                return Err(format!("it has more than {MOST_PARTS} parts"));
            }
            (_, left, right) => Self::Binary(operator, left.into(), right.into()),
        })
    }

    pub(crate) fn negated(self) -> Result<Self, String> {
        Self::binary(Operator::Subtract, Self::Constant(whole(0)), self)
    }

    pub(crate) fn absolute(self) -> Self {
        match self {
            Self::Constant(number) => Self::Constant(number.abs()),
            Self::Absolute(_) => self,
            _ => Self::Absolute(self.into()),
        }
    }

    fn children(&self) -> Vec<&Self> {
        match self {
            Self::Datum(_) | Self::Constant(_) => Vec::new(),
            Self::Absolute(inner) | Self::Function(_, inner) => vec![inner],
            Self::Binary(_, left, right) => vec![left, right],
        }
    }

    pub(crate) fn parts(&self) -> usize {
        1 + self.children().into_iter().map(Self::parts).sum::<usize>()
    }

    /// Whether `test` holds of it, or of any part.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Each use of a datum.
    pub(crate) fn data(&self) -> Vec<&Datum> {
        match self {
            Self::Datum(datum) => vec![datum],
            _ => self.children().into_iter().flat_map(Self::data).collect(),
        }
    }

    pub(crate) fn value(&self, datum: &impl Fn(&Datum) -> Exact) -> Result<Exact, String> {
        match self {
            Self::Datum(it) => Ok(datum(it)),
            Self::Constant(number) => Ok(number.clone()),
            Self::Absolute(inner) => Ok(inner.value(datum)?.abs()),
            Self::Function(_, inner) => inner.value(datum),
            Self::Binary(operator, a, b) => apply(*operator, a.value(datum)?, b.value(datum)?),
        }
    }

    pub(crate) fn degree(&self) -> i32 {
        match self {
            Self::Datum(datum) => datum.degree,
            Self::Constant(_) => 0,
            Self::Absolute(inner) | Self::Function(_, inner) => inner.degree(),
            Self::Binary(Operator::Multiply, a, b) => a.degree() + b.degree(),
            Self::Binary(Operator::Divide, a, b) => a.degree() - b.degree(),
            Self::Binary(_, a, b) => std::cmp::max_by_key(a.degree(), b.degree(), |it| it.abs()),
        }
    }

    /// Checks that the formula, which came to `result`, is no literal in disguise. The numbers in
    /// `given` are the user's own, from the question, and may be used like data.
    pub(crate) fn prove(&self, result: &Figure, given: &[Exact]) -> Result<Shape, String> {
        let data = self.data();
        if data.is_empty() {
            return Err("it is a bare literal: nothing in it comes from the files".into());
        }
        let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
        data.iter().for_each(|datum| *uses.entry(&datum.key).or_default() += 1);
        if uses.values().any(|count| *count > MOST_USES) {
            return Err(format!("it uses one value more than {MOST_USES} times"));
        }
        self.probe(&|datum| datum.key.clone(), true)?;
        let shape = Rules { given, terms: data.len() }.shape(self)?;

        // Equal values from two places can cancel too: a / b * 12 is just 12.
        let by_value = |datum: &Datum| match &datum.figure {
            Some(figure) => figure.number.abs().to_string(),
            None => datum.key.clone(),
        };
        let [first, second] = self.probe(&by_value, false)?;
        let is_plain = shape.counts + shape.addends == 0 && !shape.has_thousands && data.len() <= 4;
        let cancels = first == second && !is_plain;
        let bare = self.value(&|_| whole(1)).ok();
        let scales =
            shape.multipliers > 0 || shape.degree == 0 && (shape.counts > 0 || shape.has_thousands);
        let is_its_constants = scales && bare.is_some_and(|it| result.shows(&it));
        if (cancels || is_its_constants) && !result.number.is_zero() {
            return Err("the values in it cancel out, which leaves only its literals".into());
        }
        Ok(shape)
    }

    /// Its value with the data nudged in two ways. Data of one `name` is nudged alike.
    fn probe(&self, name: &impl Fn(&Datum) -> String, strict: bool) -> Result<[Exact; 2], String> {
        let nudged = |value: Exact, name: &str| {
            [0, 1].map(|round| &value * (whole(1) + noise(name, round) * ten_to(-3)))
        };
        let [first, second] = match self {
            Self::Constant(number) => return Ok([number.clone(), number.clone()]),
            Self::Datum(datum) => {
                let name = name(datum);
                let known = datum.figure.as_ref().map(|it| it.number.clone());
                nudged(known.filter(|it| !it.is_zero()).unwrap_or_else(|| noise(&name, 2)), &name)
            }
            Self::Absolute(inner) => inner.probe(name, strict)?.map(|it| it.abs()),
            Self::Function(function, inner) => {
                inner.probe(name, strict)?.map(|it| it * (whole(1) + noise(function, 0)))
            }
            Self::Binary(operator, a, b) => {
                let ([a, b], [c, d]) = (a.probe(name, strict)?, b.probe(name, strict)?);
                [apply(*operator, a, c)?, apply(*operator, b, d)?]
            }
        };
        if strict && first == second {
            return Err("a value in it cancels out, so that part is a literal in disguise".into());
        }
        Ok([first, second])
    }

    /// The terms of a sum, whatever their signs and brackets.
    fn terms(&self) -> Vec<&Self> {
        match self {
            Self::Binary(Operator::Add | Operator::Subtract, a, b) => {
                [a.terms(), b.terms()].concat()
            }
            _ => vec![self],
        }
    }

    fn is_percentage(&self) -> bool {
        let is_hundredth = |it: &Self| match it {
            Self::Datum(datum) => datum.figure.as_ref().is_some_and(|it| it.units.percent),
            Self::Binary(Operator::Divide, _, by) => **by == Self::Constant(whole(100)),
            _ => false,
        };
        self.degree() == 0 || is_hundredth(self)
    }
}

/// A number between 0 and 1 that is fixed by its arguments, and as good as random.
fn noise(name: &str, round: u8) -> Exact {
    let hash = Digest::of(format!("{round}{name}")).to_string();
    whole(i64::from_str_radix(&hash[..5], 16).unwrap_or(0) + 1) / whole(1 << 20)
}

fn apply(operator: Operator, a: Exact, b: Exact) -> Result<Exact, String> {
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide if b.is_zero() => return Err("it divides by zero".into()),
        Operator::Divide => a / b,
        Operator::Least => a.min(b),
        Operator::Greatest => a.max(b),
    };
    if result.numer().bits().max(result.denom().bits()) > LARGEST_NUMBER {
        return Err("its numbers grow too large to be exact".into());
    }
    Ok(result)
}

/// Which constants a formula may have, and where.
struct Rules<'a> {
    given: &'a [Exact],
    /// An average divides by as many as this.
    terms: usize,
}

impl Rules<'_> {
    fn shape(&self, formula: &Formula) -> Result<Shape, String> {
        use Operator::{Add, Divide, Multiply, Subtract};
        let mut shape = match formula {
            Formula::Binary(Add | Subtract, ..) => self.sum(formula)?,
            Formula::Binary(operator @ (Multiply | Divide), a, b) => match (&**a, &**b) {
                (Formula::Constant(factor), it) => self.scaled(it, factor.abs())?,
                (it, Formula::Constant(by)) if *operator == Divide => {
                    self.scaled(it, by.abs().recip())?
                }
                (it, Formula::Constant(factor)) => self.scaled(it, factor.abs())?,
                _ => self.all(formula.children())?,
            },
            Formula::Constant(number) if !number.is_zero() => return Err(foreign(number)),
            _ => self.all(formula.children())?,
        };
        if shape.counts > 2 || shape.multipliers > 1 || shape.addends > 2 {
            return Err("it has so many constants that they could make any result".into());
        }
        shape.degree = formula.degree();
        Ok(shape)
    }

    fn all(&self, parts: Vec<&Formula>) -> Result<Shape, String> {
        let mut all = Shape::default();
        for part in parts {
            let shape = self.shape(part)?;
            all.has_hundred |= shape.has_hundred;
            all.has_thousands |= shape.has_thousands;
            all.shift = std::cmp::max_by_key(all.shift, shape.shift, |it| it.abs());
            all.counts = all.counts.max(shape.counts);
            all.multipliers = all.multipliers.max(shape.multipliers);
            all.addends = all.addends.max(shape.addends);
        }
        Ok(all)
    }

    fn scaled(&self, formula: &Formula, factor: Exact) -> Result<Shape, String> {
        let mut shape = self.shape(formula)?;
        let multiplies = factor > whole(1);
        let size = if multiplies { factor.clone() } else { factor.recip() };
        let is_count = |size: &Exact, most: i64| {
            let size = size.is_integer().then(|| size.to_i64()).flatten();
            size.is_some_and(|it| it <= most || CALENDAR.contains(&it))
        };
        let is_given = |it: &Exact| {
            let share = it / whole(100);
            [it.clone(), whole(1) + &share, whole(1) - &share, share].contains(&factor)
                || *it == size
        };
        let most = if multiplies { SMALL_COUNT } else { SMALL_COUNT.max(self.terms as i64) };
        if size == whole(100) {
            shape.has_hundred = true;
        } else if let Some(power) = [3, 6, 9, 12].into_iter().find(|it| ten_to(*it) == size) {
            shape.has_thousands = true;
            shape.shift += if multiplies { -power } else { power };
        } else if self.given.iter().any(is_given) || is_count(&size, most) {
            shape.counts += u32::from(!size.is_one());
            shape.multipliers += u32::from(multiplies);
        } else {
            return Err(foreign(if size.is_integer() { &size } else { &factor }));
        }
        Ok(shape)
    }

    fn sum(&self, formula: &Formula) -> Result<Shape, String> {
        let (mut constants, mut terms) = (Vec::new(), Vec::new());
        for term in formula.terms() {
            match term {
                Formula::Constant(number) if number.is_zero() => {}
                Formula::Constant(number) => constants.push(number.abs()),
                _ => terms.push(term),
            }
        }
        if terms.iter().any(|a| terms.iter().filter(|b| a == *b).count() > MOST_REPEATS) {
            return Err("it adds one value to itself again and again".into());
        }
        let mut shape = self.all(terms.clone())?;
        let constant = match &constants[..] {
            [] => return Ok(shape),
            [constant] => constant,
            _ => return Err("it adds several constants, which could make any result".into()),
        };
        let is_year =
            |it: &Datum| it.figure.as_ref().map_or(it.key.contains("year"), Figure::is_year);
        let is_hundred = *constant == whole(100);
        let is_rest = |a: &Formula| *a == Formula::Constant(whole(100));
        let fits = self.given.contains(constant)
            // Growth is a ratio less one, or a percentage less a hundred.
            || (constant.is_one() || is_hundred) && terms.iter().all(|it| it.is_percentage())
            // What a share leaves of the whole.
            || matches!(formula, Formula::Binary(Operator::Subtract, a, _) if is_rest(a))
            // The years from one to another, both counted.
            || constant.is_one() && terms.len() == 2 && formula.data().into_iter().all(is_year);
        if !fits {
            return Err(foreign(constant));
        }
        shape.addends += 1;
        shape.has_hundred |= is_hundred;
        Ok(shape)
    }
}

fn foreign(number: &Exact) -> String {
    format!(
        "the literal {} comes neither from the files nor from the question. A constant may only \
         multiply or divide, as a small count, 100 or a power of 1000, or be the 1 beside a ratio",
        shortest(number, 6)
    )
}
