//! The paint test: a word is live only if making it transparent changes the pixels where it sits.
//! This holds against every way of hiding text, which a list of CSS properties would not.

use std::collections::{BTreeMap, BTreeSet};

use image::RgbImage;

use super::{Holder, Word};
use crate::bounds::{Bounds, BoxIndex};
use crate::colour::Colour;
use crate::ink::Ink;

/// The least change, of 255, that a reader would see as text.
const FAINTEST: f32 = 14.0;
/// Each group costs a screenshot. Real pages stack a menu or a few slides at most.
const MOST_GROUPS: usize = 4;

/// The box of a word's ink, if it has any.
pub(super) fn ink(word: &Word, shown: &RgbImage, textless: &RgbImage) -> Option<Bounds> {
    let pair = |x, y| (Colour::at(shown, x, y), Colour::at(textless, x, y));
    let ink = Ink::between(word.bounds.clip(Bounds::of(shown)), pair);
    let whole = ink.tight().filter(|_| ink.peak >= FAINTEST)?;
    // A form control's box is wider than its text, and may have an icon over its far end.
    let inked: Vec<i32> =
        (whole.left..whole.right).filter(|&x| ink.strokes_in_column(x) > 0).collect();
    let text = inked.chunk_by(|a, b| b - a <= 3 * whole.height()).max_by_key(|part| part.len())?;
    let part = Bounds { left: text[0], right: text[text.len() - 1] + 1, ..whole };
    let tight = if part == whole { whole } else { Ink::between(part, pair).tight()? };
    // A sliver of ink is a neighbour's, or all that a clip or a cover has left.
    let letters = word.text.chars().filter(|c| c.is_alphanumeric()).count() as i32;
    (letters == 0 || tight.height() >= 3 && tight.width() >= 3 * (letters - 1) / 2).then_some(tight)
}

/// Whether a word's ink stops short of either end of its box, as under an open menu. `tag` is that of its element.
pub(super) fn is_end_covered(
    word: &Word,
    ink: Bounds,
    holder: &Holder,
    tag: &str,
    scale: f64,
) -> bool {
    /// In ems: more than the space after a letter, and after a digit or a stop.
    const GAPS: [f64; 2] = [0.3, 0.5];
    // The box of generated text, or of a form control's, is wider than the text anyway.
    let has_own_box = !holder.font.is_empty() && !["input", "select", "textarea"].contains(&tag);
    let gap = if word.text.ends_with(char::is_alphabetic) { GAPS[0] } else { GAPS[1] };
    let is_blank = |width: i32, ems: f64| f64::from(width) > ems * f64::from(holder.size) * scale;
    has_own_box
        && (is_blank(word.bounds.right - ink.right, gap)
            || is_blank(ink.left - word.bounds.left, 1.0))
}

/// Where words lie on top of each other, one could take the credit for another's ink. Returns their
/// holders in sorted groups within which none overlap.
pub(super) fn overlapping_groups(words: &[Word], holders: &[Holder]) -> Vec<Vec<usize>> {
    /// Against a page that piles thousands of words on one spot.
    const MOST_NEIGHBOURS: usize = 64;
    let box_index = BoxIndex::new(words.iter().map(|word| word.bounds));
    let mut rivals: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    // Generated text has no element to show alone.
    let own = |word: &&Word| !holders[word.holder].font.is_empty();
    for word in words.iter().filter(own) {
        let near = box_index.touching(word.bounds).take(MOST_NEIGHBOURS).map(|index| &words[index]);
        for other in near.filter(own).filter(|other| other.holder != word.holder) {
            if 3 * word.bounds.clip(other.bounds).area() > word.bounds.area() {
                rivals.entry(word.holder).or_default().insert(other.holder);
                rivals.entry(other.holder).or_default().insert(word.holder);
            }
        }
    }
    let mut groups: Vec<Vec<usize>> = vec![Vec::new(); MOST_GROUPS];
    for (holder, rivals) in rivals {
        let free =
            |group: &&mut Vec<usize>| !rivals.iter().any(|it| group.binary_search(it).is_ok());
        if let Some(group) = groups.iter_mut().find(free) {
            group.push(holder);
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}
