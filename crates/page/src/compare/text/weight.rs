//! When text has the wrong weight. Two measures must add up to it: the weight that the network reads in
//! the screenshot, and how much thicker the strokes of one picture are than the other's.

/// A weight that lies between regular and bold, as the network reads them.
pub(super) const MEDIUM: f32 = 530.0;
/// The least difference between what the network reads in the two pictures.
pub(super) const APART: f32 = 150.0;
/// What the network reads for regular text that nothing has thickened.
const REGULAR: f32 = 410.0;

/// How much heavier than regular a screenshot's regular text reads: dark text, and light text. Systems
/// and compression thicken text, and light text on a dark ground most.
#[derive(Clone, Copy)]
pub(super) struct Glow([f32; 2]);

impl Glow {
    /// `words` has, for those that are regular in the page, whether each is light, and its weight in the screenshot.
    pub(super) fn of(words: impl Iterator<Item = (bool, f32)>) -> Self {
        const FEWEST_WORDS: usize = 5;
        const USUAL: [f32; 2] = [0.0, 40.0];
        /// A page that has lost all its bold must not excuse itself.
        const MOST: [f32; 2] = [70.0, 150.0];
        let mut weights = [Vec::new(), Vec::new()];
        words.for_each(|(is_light, weight)| weights[usize::from(is_light)].push(weight));
        Self(std::array::from_fn(|side| {
            let own = &mut weights[side];
            own.sort_by(f32::total_cmp);
            match own.len() >= FEWEST_WORDS {
                true => (own[own.len() * 2 / 5] - REGULAR).clamp(0.0, MOST[side]),
                false => USUAL[side],
            }
        }))
    }

    pub(super) fn on(self, is_light: bool) -> f32 {
        self.0[usize::from(is_light)]
    }
}

/// What was measured of some words.
pub(super) struct Seen {
    /// In the screenshot.
    pub(super) weight: f32,
    pub(super) glow: f32,
    /// The page's strokes over the screenshot's, as a logarithm.
    pub(super) thickness: f32,
    pub(super) letters: f32,
    pub(super) is_italic: bool,
}

impl Seen {
    /// Whether the screenshot is plainly bold where the page's style is regular, or the reverse. Medium passes
    /// for either. The factors and limits were fitted to faithful pages, so that under 1 in 100 fails.
    pub(super) fn is_other_than(&self, declared: f32) -> bool {
        /// As a logarithm: how far medium is from either neighbour, at most.
        const STEP: f32 = 0.3;
        let Self { weight, glow, thickness, letters, is_italic } = *self;
        if declared > 500.0 {
            (450.0 - weight + glow / 2.0) / 100.0 + 2.0 * (thickness - STEP) - 1.0 / letters > 0.05
        } else {
            // The page may ask for a medium that its font lacks, and the network knows no medium italics.
            let least = if declared > 400.0 || is_italic { 0.6 } else { 0.2 };
            (weight - glow - 600.0) / 100.0 - 4.0 * (thickness + STEP) - 1.5 / letters > least
        }
    }
}

/// One text of a list.
pub(super) struct Item {
    pub(super) run: usize,
    /// In the page.
    pub(super) is_bold: bool,
    /// As in [`Seen`].
    pub(super) weight: f32,
    pub(super) thickness: f32,
    pub(super) letters: usize,
}

/// The runs of the items whose weight sets them apart from most of their list in the page, but not in the screenshot.
pub(super) fn odd_ones(mut items: Vec<Item>) -> Vec<usize> {
    const FEWEST_LETTERS: usize = 4;
    /// The most by which the network reads one weight otherwise, and the least change in thickness.
    const SAME: f32 = 30.0;
    const THICKER: f32 = 0.3;
    items.retain(|it| it.letters >= FEWEST_LETTERS);
    let is_mostly_bold = 2 * items.iter().filter(|it| it.is_bold).count() > items.len();
    let (usual, odd): (Vec<Item>, Vec<Item>) =
        items.into_iter().partition(|it| it.is_bold == is_mostly_bold);
    let mean = |of: fn(&Item) -> f32| usual.iter().map(of).sum::<f32>() / usual.len() as f32;
    let (weight, thickness) = (mean(|it| it.weight), mean(|it| it.thickness));
    let way = if is_mostly_bold { -1.0 } else { 1.0 };
    let is_wrong = |it: &&Item| {
        // It may be the others that are wrong, and their strokes are then the further from the screenshot's.
        way * (it.weight - weight) < SAME
            && way * (it.thickness - thickness) > THICKER
            && way * it.thickness > THICKER / 2.0
    };
    odd.iter().filter(is_wrong).map(|it| it.run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medium_passes_for_either_weight_and_one_letter_must_be_plainer() {
        let seen = |weight, thickness, letters| Seen {
            weight,
            glow: 0.0,
            thickness,
            letters,
            is_italic: false,
        };
        assert!(!seen(520.0, -0.25, 12.0).is_other_than(400.0));
        assert!(!seen(520.0, 0.25, 12.0).is_other_than(700.0));
        assert!(seen(660.0, -0.4, 12.0).is_other_than(400.0));
        assert!(seen(410.0, 0.4, 12.0).is_other_than(700.0));
        assert!(!seen(660.0, -0.4, 1.0).is_other_than(400.0));
    }

    #[test]
    fn a_bold_item_is_odd_only_if_the_screenshot_has_it_like_the_others() {
        let item =
            |run, is_bold, weight, thickness| Item { run, is_bold, weight, thickness, letters: 8 };
        let list = |last| vec![item(0, false, 520.0, -0.2), item(1, false, 510.0, -0.2), last];
        assert_eq!(odd_ones(list(item(2, true, 525.0, 0.25))), [2]);
        assert!(odd_ones(list(item(2, true, 620.0, 0.15))).is_empty());
    }

    #[test]
    fn glow_is_that_of_text_on_the_same_kind_of_ground() {
        let glow = Glow::of([(true, 510.0), (false, 405.0)].repeat(6).into_iter());
        assert_eq!([glow.on(true), glow.on(false)], [100.0, 0.0]);
    }
}
