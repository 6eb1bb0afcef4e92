//! Tries a change of wording before it is advised: both texts are set in type, and the change counts
//! only as far as it brings the words closer to the screenshot's ink.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::capture::specimens::{FACES, Specimens};
use crate::glyphs::{Glyphs, Strip};
use crate::spelling::{corrected, skeleton};

/// The columns of a strip that one letter takes.
const LETTER_COLUMNS: f32 = 12.0;
/// As a logarithm: how much wider or narrower another font sets a number.
const OTHER_FONT: f32 = 0.25;
/// With more separate edits than this, the two are different words.
const MOST_EDITS: usize = 3;
/// The slant from which the ink is tried upright too. The stroke of a 7 leans as italics do.
const ITALIC: f32 = 0.1;

/// The characters of the page's text, and those of a reading that stand in their place.
type Edit = (Range<usize>, Range<usize>);

/// Whether a text is a long run of letters and digits, as a hash or a key is.
fn is_identifier(text: &str) -> bool {
    const SHORTEST: usize = 16;
    text.len() >= SHORTEST
        && text.chars().all(|it| it.is_ascii_graphic())
        && text.contains(char::is_alphabetic)
        && text.chars().filter(char::is_ascii_digit).count() >= 4
}

/// Some ink, and the page's text for it.
pub(super) struct Trial<'a> {
    specimens: &'a Specimens,
    /// As it is and, if it leans, upright.
    ink: Vec<Strip>,
    columns: usize,
    /// The ink's proportions, if the page's text is a short number.
    short_aspect: Option<f32>,
    /// The page's text, and its cost in each face.
    live: &'a str,
    costs: Vec<f32>,
}

#[derive(Clone, Debug)]
pub(super) struct Advice {
    pub(super) text: String,
    /// How much closer it is than the page's text, where 1 is all the ink of a letter.
    pub(super) gain: f32,
    /// How unlike the ink it still is.
    pub(super) cost: f32,
}

impl<'a> Trial<'a> {
    /// `None` if the text cannot be set.
    pub(super) fn new(specimens: &'a Specimens, ink: &Glyphs, live: &'a str) -> Option<Self> {
        let (columns, slant) = (ink.columns(), Some(ink.slant()).filter(|&slant| slant > ITALIC));
        let is_short = live.len() <= 3 && live.contains(char::is_numeric);
        let short_aspect = is_short.then(|| ink.aspect());
        let ink = [0.0].into_iter().chain(slant).map(|it| ink.upright_strip(columns, it)).collect();
        let trial = Self { specimens, ink, columns, short_aspect, live, costs: Vec::new() };
        let costs = (0..FACES.len()).map(|face| trial.cost(live, face)).collect::<Option<_>>()?;
        Some(Self { costs, ..trial })
    }

    /// How unlike the ink the page's text is, in the face that suits it best.
    pub(super) fn own_cost(&self) -> f32 {
        self.costs.iter().copied().fold(f32::INFINITY, f32::min)
    }

    fn cost(&self, text: &str, face: usize) -> Option<f32> {
        let set = self.specimens.set(text, face)?;
        // A strip has one length for any text, so a 9 would fit the stroke of a 1.
        let stretch = self.short_aspect.map_or(0.0, |own| (set.aspect() / own).ln().abs());
        let set = set.strip(self.columns);
        let unlikeness = self.ink.iter().map(|ink| ink.elastic(&set)).reduce(f32::min)?;
        Some(unlikeness + 0.3 * (stretch - OTHER_FONT).max(0.0))
    }

    fn best_cost(&self, text: &str) -> Option<f32> {
        (0..FACES.len()).map(|face| self.cost(text, face)).reduce(|a, b| Some(a?.min(b?)))?
    }

    /// The page's text with those of a reading's differences that fit the ink better, one by one, so
    /// that the reading's own slips are not passed on.
    pub(super) fn towards(&self, read: &str) -> Option<Advice> {
        let advices = corrected(read, self.live).into_iter().filter_map(|it| self.with_edits(&it));
        advices.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    fn with_edits(&self, read: &str) -> Option<Advice> {
        let (mut text, read): (Vec<char>, Vec<char>) =
            (self.live.chars().collect(), read.chars().collect());
        let ops = similar::capture_diff_slices(Algorithm::Myers, &text, &read);
        let changes = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
        let mut edits: Vec<Edit> = changes.map(|op| (op.old_range(), op.new_range())).collect();
        let kept = text.len() - edits.iter().map(|edit| edit.0.len()).sum::<usize>();
        if is_identifier(self.live) && 3 * kept >= 2 * text.len().max(read.len()) {
            // The shortest edit of "695" into "655" may drop the 9 and add a 5, of which neither fits.
            let joined: Vec<char> = read.iter().copied().filter(|it| !it.is_whitespace()).collect();
            let differ = (0..text.len()).filter(|&at| joined.get(at) != Some(&text[at]));
            let swaps: Vec<Edit> = differ.map(|at| (at..at + 1, at..at + 1)).collect();
            return match joined.len() == text.len() && swaps.len() <= edits.len() {
                true => self.with_best_edits(&joined, &swaps),
                false => self.with_best_edits(&read, &edits),
            };
        } else if edits.len() > MOST_EDITS || 2 * kept < text.len().max(read.len()) {
            edits = vec![(0..text.len(), 0..read.len())];
        }
        let (mut cost, mut gain) = (self.own_cost(), f32::NEG_INFINITY);
        let whole = String::from_iter(&read);
        let whole_cost = self.best_cost(&whole)?;
        for (old, new) in edits.into_iter().rev() {
            let edited = [&text[..old.start], &read[new], &text[old.end..]].concat();
            let (before, after) = (String::from_iter(&text), String::from_iter(&edited));
            let Some(its) = self.best_cost(&after) else { continue };
            if skeleton(&before) != skeleton(&after) {
                gain = gain.max(self.in_letters(cost - its));
            }
            if its < cost {
                (text, cost) = (edited, its);
            }
        }
        // Letters that changed places fit only when all of them do.
        Some(match whole_cost < cost && skeleton(&whole) != skeleton(self.live) || gain <= 0.0 {
            true => Advice {
                gain: gain.max(self.in_letters(self.own_cost() - whole_cost)),
                text: whole,
                cost: whole_cost,
            },
            false => Advice { text: String::from_iter(text), gain, cost },
        })
    }

    /// The page's text with the edits that gain nearly as much as the best one. OCR slips several times
    /// in a long identifier, so that its whole reading is neither a fit nor good advice.
    fn with_best_edits(&self, read: &[char], edits: &[Edit]) -> Option<Advice> {
        let mut text: Vec<char> = self.live.chars().collect();
        let face = (0..FACES.len()).min_by(|&a, &b| self.costs[a].total_cmp(&self.costs[b]))?;
        let gain_of = |text: &str| Some(self.in_letters(self.own_cost() - self.cost(text, face)?));
        let gain = |(old, new): &Edit| {
            let edited = [&text[..old.start], &read[new.clone()], &text[old.end..]].concat();
            let edited = String::from_iter(edited);
            let gain = (skeleton(&edited) != skeleton(self.live)).then(|| gain_of(&edited));
            gain.flatten().unwrap_or(f32::NEG_INFINITY)
        };
        let gains: Vec<f32> = edits.iter().map(gain).collect();
        let best = gains.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        for ((old, new), _) in edits.iter().zip(gains).rev().filter(|it| it.1 > best.abs() / 2.0) {
            text.splice(old.clone(), read[new.clone()].iter().copied());
        }
        let text = String::from_iter(text);
        Some(Advice { cost: self.cost(&text, face)?, text, gain: best })
    }

    /// The best of the numbers that OCR reads least well: those with another sign or currency, with
    /// a further 1, or with another digit if there is only one.
    pub(super) fn other_number(&self, is_longer: bool) -> Option<Advice> {
        let digits = self.live.find(|c: char| c.is_ascii_digit())?;
        let (signs, number) = self.live.split_at(digits);
        let mut others: Vec<String> = Vec::new();
        for set in ["+-", "$€£¥"] {
            if let Some(own) = signs.chars().find(|&it| set.contains(it)) {
                others.extend(set.chars().map(|it| signs.replace(own, &it.to_string()) + number));
            }
        }
        others.extend(signs.strip_prefix(['+', '-']).map(|rest| rest.to_owned() + number));
        if is_longer {
            others.extend([format!("{signs}1{number}"), format!("{}1", self.live)]);
        }
        if self.live.matches(char::is_numeric).count() == 1 && number.len() == 1 {
            others.extend(('0'..='9').map(|digit| format!("{signs}{digit}")));
        }
        let advice = |text: String| {
            let cost = self.best_cost(&text)?;
            Some(Advice { text, gain: self.in_letters(self.own_cost() - cost), cost })
        };
        let others = others.into_iter().filter(|it| it != self.live);
        others.filter_map(advice).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }

    fn in_letters(&self, cost: f32) -> f32 {
        cost * (self.columns as f32 / LETTER_COLUMNS).max(1.0)
    }
}
