//! Finds each of the page's words in the screenshot, and compares what they say and how they look.

pub(super) mod badges;
mod bind;
mod colours;
mod copies;
pub(super) mod covered;
pub(super) mod empty_boxes;
mod extra;
mod faces;
mod letters;
mod locate;
mod neighbours;
pub(super) mod other_scripts;
mod pairs;
mod pictured;
pub(super) mod presence;
mod rereading;
mod rowmates;
pub(super) mod runs;
mod search;
pub(super) mod sequence;
mod slips;
mod strays;
pub(super) mod style;
pub(super) mod symbols;
mod trial;
mod unread;
mod weight;
pub(super) mod wording;

use self::bind::Stretch;
pub(super) use self::pairs::{Agreement, Likeness, Pair};
use super::Renderings;
use super::drift::Drift;
use crate::reading::{ReadWord, text_of};

/// The contrast, of 255, at which something is painted at a place.
pub(super) const MARKED: u8 = 30;

pub(super) struct Binding {
    stretches: Vec<Stretch>,
    pub(super) pairs: Vec<Pair>,
    pub(super) drift: Drift,
}

impl Binding {
    pub(super) fn new(renderings: &Renderings) -> Self {
        let (stretches, drift) = bind::bind(renderings);
        let mut pairs = pairs::pair(renderings, &stretches, &drift);
        let strays = strays::take(renderings, &mut pairs);
        unread::add(renderings, &mut pairs);
        strays::put_back(renderings, &mut pairs, strays);
        pairs.sort_by_key(|pair| pair.words[0]);
        Self { stretches, drift: pairs::drift(&pairs), pairs }
    }

    /// Takes the words whose dispute has been settled as anchors too.
    pub(super) fn settle(&mut self) {
        self.drift = pairs::drift(&self.pairs);
    }
}

impl Renderings {
    fn said(&self, stretch: &Stretch) -> &[ReadWord] {
        &self.reading.lines[stretch.line].words[stretch.said.clone()]
    }

    fn text(&self, stretch: &Stretch) -> String {
        text_of(self.said(stretch))
    }
}
