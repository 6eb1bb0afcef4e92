//! Weighs each way in which a reading differs from the page's words. A change counts only if it is far
//! likelier than the page's spelling, and if the page's own ink is not read with the same change.

use similar::{Algorithm, DiffTag};

use super::{Rereading, edit_distance, spell};
use crate::bounds::Bounds;
use crate::compare::text::Agreement;
use crate::compare::text::locate::SAME_WORD;
use crate::lettering::{ICON, Lettering};
use crate::reading::text_of;
use crate::spelling::{counts, folded, has_same_meaning};

/// As logarithms: how much likelier than the page's spelling a change must be. The first is for one that
/// Tesseract or the pixels bear out, and the last for one that Tesseract speaks against.
const BORNE_OUT: f32 = 3.0;
const ALONE: f32 = 8.0;
const CONTRADICTED: f32 = 10.0;
/// The same, for letters in a word that has the shape of the page's.
const SAME_SHAPE: f32 = 11.0;
/// In pixels. Smaller type is read with more slips than its probabilities say.
const SMALL_TYPE: f32 = 10.5;
/// The most misfit of a reading, for each character, with which it can make a change alone.
const CLEAR: f32 = 0.16;

impl Rereading<'_> {
    /// Whether the letters go on to the end of what was read, so that there may be more of them.
    fn may_go_on(&self) -> bool {
        let own = &self.letters[self.own.clone()];
        // Where Tesseract read the page's words, it has found their ends.
        self.pair.agreement != Agreement::Same
            && own.iter().any(|it| counts(it.read) && self.lettering.is_at_end(it))
    }

    /// The page's text with those differences of the reading that are each `needed` likelier.
    fn advice(&self, needed: f32) -> String {
        let [live, said]: [Vec<char>; 2] =
            [&self.live, &self.said()].map(|it| it.chars().collect());
        let ops = similar::capture_diff_slices(Algorithm::Myers, &live, &said);
        let changes = ops.iter().filter(|op| op.tag() != DiffTag::Equal);
        let mut edits: Vec<_> = changes.map(|op| (op.old_range(), op.new_range())).collect();
        let changed: usize = edits.iter().map(|(old, new)| old.len().max(new.len())).sum();
        let swaps = (0..live.len()).filter(|&at| said.get(at) != Some(&live[at]));
        if 2 * changed > live.len().max(said.len()) + 1 {
            edits = vec![(0..live.len(), 0..said.len())];
        } else if live.len() == said.len() && swaps.clone().count() <= changed {
            // The shortest edit of "695" into "655" may drop the 9 and add a 5, and neither is a slip alone.
            edits = swaps.map(|at| (at..at + 1, at..at + 1)).collect();
        }
        let (best, mut advice) = (self.misfit(&self.said()), live.clone());
        for (old, new) in edits.into_iter().rev() {
            let undone = [&said[..new.start], &live[old.clone()], &said[new.end..]].concat();
            if self.misfit(&String::from_iter(undone)) - best >= needed {
                advice.splice(old, said[new].iter().copied());
            }
        }
        if advice.len() == live.len() {
            let is_twin =
                |a: char, b: char| ["Il", "O0"].iter().any(|it| it.contains(a) && it.contains(b));
            advice
                .iter_mut()
                .zip(&live)
                .filter(|(a, b)| is_twin(**a, **b))
                .for_each(|(a, b)| *a = *b);
        }
        // Small print or a rule after the words is read as dots.
        while advice.last() == Some(&'.') && live.last() != Some(&'.') {
            advice.pop();
        }
        String::from_iter(advice)
    }

    /// `pixels_differ` tells that the page has the screenshot's font, and yet other pixels here.
    pub(in crate::compare::text) fn agreement(&self, pixels_differ: bool) -> Agreement {
        let (pair, said) = (self.pair, self.said());
        if has_same_meaning(&said, &self.live) {
            return Agreement::Same;
        }
        let lead = self.misfit(&self.live) - self.misfit(&said);
        if lead < BORNE_OUT && self.is_legible() {
            return Agreement::Same;
        }
        let is_alike = pair.agreement == Agreement::Same
            || pair.cost <= SAME_WORD
            || lead < ALONE && self.is_legible();
        match self.change(lead, pixels_differ).or_else(|| self.change_before_cut()) {
            Some(text) => Agreement::Changed(text),
            None if is_alike && !self.is_icon_alone() => Agreement::Same,
            None => Agreement::Unsure,
        }
    }

    /// What the page should say, if that is plainly something else. `lead` is how much likelier the reading is.
    fn change(&self, lead: f32, pixels_differ: bool) -> Option<String> {
        let (pair, live) = (self.pair, &self.live);
        let is_contradicted = pair.agreement == Agreement::Same && !pixels_differ;
        let is_borne_out = |advice: &str| pixels_differ || self.is_read_first(advice);
        let (least, needed) = self.margins(is_contradicted, pixels_differ);
        let advice = Some(self.advice(least)).filter(|it| is_borne_out(it)).unwrap_or_else(|| {
            self.advice(if self.em < SMALL_TYPE { 2.0 * needed } else { needed })
        });
        // Tesseract reads letters well, and is weak at signs, digits and accents.
        let has_other_letters = !live.contains(char::is_numeric) && folded(&advice) != folded(live);
        let has_icon = self.letters[self.own.clone()].iter().any(|it| it.read == ICON);
        let is_clear = self.doubt() <= CLEAR || lead >= 3.0 * needed;
        let is_borne_out = is_borne_out(&advice);
        let is_changed = !has_same_meaning(&advice, live)
            && advice.contains(counts)
            && self.is_legible()
            && !(is_contradicted && has_other_letters)
            && (is_borne_out || !has_icon && is_clear && !self.may_go_on())
            && !(pair.on_one_row
                && self.is_misread_in_page(&advice, (!is_borne_out).then_some(needed)));
        is_changed.then_some(advice)
    }

    /// How much likelier a change must be: one that is borne out, and any other.
    fn margins(&self, is_contradicted: bool, pixels_differ: bool) -> (f32, f32) {
        // A box that cuts the tail off a letter misleads both readers, and the word has the page's shape all the same.
        if self.pair.cost <= SAME_WORD / 2.0
            && !pixels_differ
            && !self.live.contains(char::is_numeric)
        {
            return (SAME_SHAPE, SAME_SHAPE);
        }
        // Compression, too, blurs a comma or a tail alike for both.
        let least = if self.renderings.source.lossy { 2.0 * BORNE_OUT } else { BORNE_OUT };
        (least, if is_contradicted { CONTRADICTED } else { ALONE })
    }

    /// Whether Tesseract's reading is nearer to some advice than to the page's words.
    fn is_read_first(&self, advice: &str) -> bool {
        let first = text_of(self.pair.read(self.renderings));
        let apart = edit_distance(&first, advice);
        apart <= first.len() / 5 && apart < edit_distance(&first, &self.live)
            || has_same_meaning(&first, advice) && !has_same_meaning(&first, &self.live)
    }

    /// Whether the page's own ink reads more like the advice than like its words, or misfits them by over `most`.
    /// Where the page's words are cut off, covered or crowded, the screenshot's are so too.
    fn is_misread_in_page(&self, advice: &str, most: Option<f32>) -> bool {
        let (own, area, spelling) = self.page_reading();
        if has_same_meaning(&spelling, &self.live) {
            return false;
        }
        let frames = own.frames_in(area);
        let misfit = own.misfit(frames.clone(), &self.live);
        misfit > own.misfit(frames, advice)
            || most.is_some_and(|it| misfit > it + 0.3 * self.live.len() as f32)
    }

    /// The page's own ink, the part of it that has the words, and what that spells.
    fn page_reading(&self) -> (Lettering, Bounds, String) {
        let own = self.renderings.own_lettering(self.pair);
        let area = self.pair.render.grow((self.em / 10.0).ceil() as i32, 0);
        let mut letters = own.letters();
        letters.retain(|it| (area.left..area.right).contains(&it.x));
        (own, area, spell(&letters))
    }

    /// What was read, if the page cuts its words off and both readers agree on another start than the page shows.
    fn change_before_cut(&self) -> Option<String> {
        /// The letters that are compared at least, and those before a cut that are not.
        const FEWEST: usize = 4;
        const AT_CUT: usize = 2;
        let (said, first) = (self.said(), text_of(self.pair.read(self.renderings)));
        let is_cut = |text: &[char]| text.len() + AT_CUT <= folded(&self.live).len();
        let may_be_cut = self.pair.on_one_row && is_cut(&folded(&said));
        let shown = may_be_cut.then(|| folded(&self.page_reading().2)).filter(|it| is_cut(it))?;
        let texts = [shown, folded(&self.live), folded(&said), folded(&first)];
        let length =
            texts.iter().map(Vec::len).min()?.checked_sub(AT_CUT).filter(|&it| it >= FEWEST)?;
        let [shown, live, again, first] = texts.each_ref().map(|it| &it[..length]);
        // Where the start is cut off too, another font shows another part of the text.
        let is_elsewhere = texts[1].windows(length).any(|it| it == again);
        (shown == live && again == first && !is_elsewhere).then_some(said)
    }

    /// Beside faint text, the box that was found may be that of an icon.
    fn is_icon_alone(&self) -> bool {
        let Bounds { left, right, .. } = self.pair.source;
        let mut inside =
            self.letters.iter().filter(|it| it.read != ' ' && (left..right).contains(&it.x));
        inside.next().is_some_and(|it| it.read == ICON)
            && inside.next().is_none()
            && folded(&self.live).len() >= 2
    }
}
