//! Whether words have serifs or letters of one width. Both pictures are held against the same
//! specimens, and only a clear difference between the two results counts.

use std::collections::BTreeSet;

use super::Pair;
use super::letters::Letters;
use crate::capture::specimens::{FACES, Typeface};
use crate::compare::Renderings;
use crate::glyphs::Glyphs;

/// The words of a style that are tried, the longest first.
const MOST_WORDS: usize = 6;
/// Fewer letters than this tell too little.
const FEWEST_LETTERS: usize = 5;
/// In the screenshot's pixels.
const LARGE_DIGITS: i32 = 22;
const CLASSES: [Typeface; 3] = [Typeface::Sans, Typeface::Serif, Typeface::Monospace];

/// The screenshot's class of typeface and the page's, if they differ.
pub(super) fn difference(renderings: &Renderings, pairs: &[&Pair]) -> Option<[Typeface; 2]> {
    let Renderings { source, page, .. } = renderings;
    let mut words: Vec<(String, &Pair)> =
        pairs.iter().map(|pair| (page.text(&pair.words), *pair)).collect();
    // Large digits show their serifs as letters do.
    let is_large = pairs.iter().all(|it| it.source.height() >= LARGE_DIGITS);
    let latin = |text: &str| {
        text.chars()
            .filter(|it| it.is_ascii_alphabetic() || is_large && it.is_ascii_digit())
            .count()
    };
    // Many sans-serif faces give the capital I serifs, as a monospace does.
    words.retain(|(text, _)| latin(text) >= if is_large { 2 } else { 3 } && !text.contains('I'));
    words.sort_by(|a, b| latin(&b.0).cmp(&latin(&a.0)).then_with(|| a.0.cmp(&b.0)));
    words.dedup_by(|a, b| a.0 == b.0);
    let (mut costs, mut letters) = ([[0.0; 3]; 2], 0);
    for (text, pair) in words.iter().take(MOST_WORDS) {
        let set: Option<Vec<Glyphs>> =
            (0..FACES.len()).map(|face| page.specimens.set(text, face)).collect();
        let Some(set) = set else { continue };
        let columns = set[0].columns();
        let strips: Vec<_> = set.iter().map(|glyphs| glyphs.strip(columns)).collect();
        for (costs, (image, bounds)) in
            costs.iter_mut().zip([(&source.pixels, pair.source), (&page.render, pair.render)])
        {
            let glyphs = Glyphs::of(image, bounds);
            let ink = glyphs
                .upright_strip(columns, Some(glyphs.slant()).filter(|&it| it > 0.1).unwrap_or(0.0));
            for (cost, class) in costs.iter_mut().zip(CLASSES) {
                let own = strips.iter().zip(FACES).filter(|(_, face)| face.0 == class);
                let best = own
                    .map(|(strip, _)| ink.elastic(strip) + 0.25 * ink.rigid(strip))
                    .fold(f32::INFINITY, f32::min);
                *cost += best * latin(text) as f32;
            }
        }
        letters += latin(text);
    }
    if letters < FEWEST_LETTERS {
        return None;
    }
    let best = |costs: [f32; 3]| (0..3).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
    let [wanted, seen] = costs.map(best);
    let margins = [costs[0][seen] / costs[0][wanted], costs[1][wanted] / costs[1][seen]];
    // How many times worse each picture's class must fit the other picture.
    // A display face fits no specimen well, and few interfaces have serifs.
    let is_plainly_serif = CLASSES[seen] == Typeface::Serif && margins[1] >= 4.0;
    let needed = 1.15 + if is_plainly_serif { 0.5 } else { 2.0 } / letters as f32;
    // Without an I, capitals have the same shapes in a monospace as in a sans-serif. Only their pitch tells.
    let is_told = [wanted, seen].iter().any(|&it| CLASSES[it] == Typeface::Serif)
        || words.iter().take(MOST_WORDS).any(|it| it.0.contains(char::is_lowercase));
    (wanted != seen && is_told && margins.iter().all(|&margin| margin >= needed))
        .then(|| [CLASSES[wanted], CLASSES[seen]])
}

/// How far the distances between the screenshot's characters follow their usual widths. Unlike the
/// specimens' shapes, this tells monospace in numbers too. The browser knows the page's own pitch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pitch {
    /// Sums of squares: of the usual distances from even ones, and of the seen distances from each.
    usual: f32,
    from_even: f32,
    from_usual: f32,
    steps: usize,
}

impl Pitch {
    /// Each spelling counts once, since its copies are all measured with the same error.
    pub(super) fn of(renderings: &Renderings, pairs: &[&Pair]) -> Self {
        let mut seen = BTreeSet::new();
        let distinct = pairs.iter().filter(|pair| seen.insert(renderings.page.text(&pair.words)));
        let word = |pair: &&Pair| Self::of_word(renderings, pair);
        distinct.take(8 * MOST_WORDS).filter_map(word).fold(Self::default(), Self::with)
    }

    /// `None` unless each character stands apart.
    fn of_word(renderings: &Renderings, pair: &Pair) -> Option<Self> {
        let Renderings { source, page, .. } = renderings;
        let deviations = |steps: Vec<f32>| -> Vec<f32> {
            let mean = steps.iter().sum::<f32>() / steps.len() as f32;
            steps.into_iter().map(|step| step / mean - 1.0).collect()
        };
        // Tabular figures give a hyphen the width of a digit in any typeface.
        let is_tabular = |text: &str| text.chars().all(|it| it.is_ascii_digit() || it == '-');
        let text = Some(page.text(&pair.words))
            .filter(|it| it.len() >= FEWEST_LETTERS && !is_tabular(it))?;
        let widths: Vec<f32> =
            text.chars().map(|it| page.specimens.advance(it)).collect::<Option<_>>()?;
        let usual = deviations(widths.windows(2).map(|it| it[0] + it[1]).collect());
        // The box that was found by a narrower font's shape may leave out a sign that was read.
        let read = pair.read(renderings).iter().fold(pair.source, |all, it| all.union(it.bounds));
        let cut = |word| Letters::exactly(widths.len(), &source.pixels, word);
        let boxes = cut(pair.source).or_else(|| cut(read))?;
        let steps = boxes.windows(2).map(|it| it[1].left + it[1].right - it[0].left - it[0].right);
        let seen = deviations(steps.map(|step| step as f32).collect());
        Some(Self {
            usual: usual.iter().map(|it| it * it).sum(),
            from_even: seen.iter().map(|it| it * it).sum(),
            from_usual: seen.iter().zip(&usual).map(|(a, b)| (a - b).powi(2)).sum(),
            steps: seen.len(),
        })
    }

    fn with(self, other: Self) -> Self {
        Self {
            usual: self.usual + other.usual,
            from_even: self.from_even + other.from_even,
            from_usual: self.from_usual + other.from_usual,
            steps: self.steps + other.steps,
        }
    }

    /// `None` if neither pitch fits well, as when letters were cut in the wrong places.
    pub(super) fn is_monospace(self) -> Option<bool> {
        /// One price has about 0.1.
        const FEWEST_SQUARES: f32 = 0.25;
        /// One short word may be even by chance, or by its letter spacing.
        const FEWEST_STEPS: usize = 10;
        let is_enough = self.usual >= FEWEST_SQUARES && self.steps >= FEWEST_STEPS;
        let (near, far) =
            (self.from_even.min(self.from_usual), self.from_even.max(self.from_usual));
        (is_enough && near <= 0.4 * self.usual && 4.0 * near <= far)
            .then_some(self.from_even < self.from_usual)
    }
}
