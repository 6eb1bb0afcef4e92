//! Tries a change of wording before it is advised: both texts are set in type, and the change counts
//! only as far as it brings the words closer to the screenshot's ink.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::capture::specimens::{FACES, Specimens};
use crate::glyphs::{Glyphs, Strip};
use crate::spelling::{corrected, skeleton};

/// The columns of a strip that one letter takes.
const LETTER_COLUMNS: f32 = 12.0;
/// With more separate edits than this, the two are different words.
const MOST_EDITS: usize = 3;
/// The slant from which the ink is tried upright too. The stroke of a 7 leans as italics do.
const ITALIC: f32 = 0.1;

/// The characters of the page's text, and those of a reading that stand in their place.
type Edit = (Range<usize>, Range<usize>);

/// Some ink, and the page's text for it.
pub(super) struct Trial<'a> {
    specimens: &'a Specimens,
    /// As it is and, if it leans, upright.
    ink: Vec<Strip>,
    columns: usize,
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
        let ink = [0.0].into_iter().chain(slant).map(|it| ink.upright_strip(columns, it)).collect();
        let trial = Self { specimens, ink, columns, live, costs: Vec::new() };
        let costs = (0..FACES.len()).map(|face| trial.cost(live, face)).collect::<Option<_>>()?;
        Some(Self { costs, ..trial })
    }

    /// How unlike the ink the page's text is, in the face that suits it best.
    pub(super) fn own_cost(&self) -> f32 {
        self.costs.iter().copied().fold(f32::INFINITY, f32::min)
    }

    fn cost(&self, text: &str, face: usize) -> Option<f32> {
        let set = self.specimens.set(text, face)?.strip(self.columns);
        self.ink.iter().map(|ink| ink.elastic(&set)).reduce(f32::min)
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
        if edits.len() > MOST_EDITS || 2 * kept < text.len().max(read.len()) {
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

    fn in_letters(&self, cost: f32) -> f32 {
        cost * (self.columns as f32 / LETTER_COLUMNS).max(1.0)
    }
}
